//! A fresh clone whose lock file Terraform wrote, and OpenTofu's builds of HashiCorp's providers.

use std::fs;
use std::path::PathBuf;

use pgp::composed::{Deserializable, SignedPublicKey};
use pgp::types::KeyDetails;

use crate::harness::{Cli, Output, Project};
use crate::provider_installs::{LOCK_FILE, clone_again, package, platform, project, release};
use crate::registry::{Registry, Release};

/// As OpenTofu publishes it.
const OPENTOFU_KEY: &str = "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80";

struct FreshClone {
    project: Project,
    /// A copy of the CLI that has the release's key in place of OpenTofu's, with which no test can sign.
    trusting_cli: PathBuf,
    terraforms_lock: String,
    _registry: Registry,
}

impl FreshClone {
    fn new(namespace: &str, opentofus: &Release) -> Self {
        let registry = Registry::start();
        let source = format!("{namespace}/sandbox");
        let terraforms = release("1.0.0", "built for Terraform");
        registry.publish(&format!("registry.terraform.io/{source}"), "1.0.0", &terraforms);
        registry.publish(&format!("registry.opentofu.org/{source}"), "1.0.0", opentofus);
        let mut project = project(Cli::Terraform, &registry, &source, "1.0.0");
        project.run(&["init"], 0);
        project.cli = Cli::Trueform;
        clone_again(&project);

        let (key, _) = SignedPublicKey::from_string(&opentofus.public_key).unwrap();
        let script = format!("s/{OPENTOFU_KEY}/{:X}/", key.fingerprint());
        let trusting_cli = project.path("../trueform");
        let cli = Cli::Trueform.program();
        let copy = r#"LC_ALL=C sed "$0" "$1" > "$2" && chmod +x "$2""#;
        let arguments =
            ["-c", copy, &script, cli.to_str().unwrap(), trusting_cli.to_str().unwrap()];
        project.spawn_program("sh".as_ref(), &arguments).finish(0);
        Self {
            terraforms_lock: project.read(LOCK_FILE),
            project,
            trusting_cli,
            _registry: registry,
        }
    }

    #[track_caller]
    fn init(&self, flag: &str, exit_code: i32) -> Output {
        self.project.spawn_program(&self.trusting_cli, &["init", flag]).finish(exit_code)
    }

    #[track_caller]
    fn assert_refused(&self, printed: &Output) {
        printed.has("does not cover this build");
        assert_eq!(self.project.read(LOCK_FILE), self.terraforms_lock);
        assert!(!fs::exists(self.project.path(".terraform/providers")).unwrap());
    }
}

#[test]
fn a_build_that_opentofu_signed_is_added_beside_terraforms() {
    let mut clone = FreshClone::new("hashicorp", &release("1.0.0", "built for OpenTofu"));
    // To the real CLI, this is just a key that the registry lists.
    clone.assert_refused(&clone.project.run(&["init"], 1));
    clone.assert_refused(&clone.init("-lockfile=readonly", 1));

    clone.init("-upgrade=false", 0).has("Added OpenTofu's checksums").has("hashicorp/sandbox");
    let lock = clone.project.read(LOCK_FILE);
    let mut kept = clone.terraforms_lock.lines().filter(|line| !line.starts_with('#'));
    assert!(kept.all(|line| lock.contains(line)), "{lock}");
    assert_eq!(lock.matches("\"zh:").count(), 4, "{lock}");
    for cli in [Cli::Trueform, Cli::Terraform] {
        clone.project.cli = cli;
        clone_again(&clone.project);
        clone.project.run(&["init", "-lockfile=readonly"], 0).lacks("Added");
        clone.project.plans_changes();
    }
}

#[test]
fn that_signature_vouches_for_no_other_provider_or_version() {
    let zips = [(&*platform(), package("another"))];
    for (namespace, release) in [
        ("acme", Release::signed("sandbox", "1.0.0", &zips)),
        ("hashicorp", Release::signed("sandbox", "0.9.0", &zips)),
        ("hashicorp", Release::signed("other", "1.0.0", &zips)),
    ] {
        let clone = FreshClone::new(namespace, &release);
        clone.assert_refused(&clone.init("-upgrade=false", 1));
    }
}
