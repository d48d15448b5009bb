//! Installing providers from registries and mirrors, and sharing the result between the CLIs.

use std::fs;

use serde_json::json;

use crate::harness::{Cli, Project, built};
use crate::registry::{Registry, Release, Reply, zip_of};

pub(crate) const SOURCE: &str = "registry.example.com/acme/sandbox";
pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";
const TERRAFORMS: &str = "registry.terraform.io/acme/sandbox";
const OPENTOFUS: &str = "registry.opentofu.org/acme/sandbox";

pub(crate) fn platform() -> String {
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{}_{arch}", std::env::consts::OS)
}

/// A script that runs the sandbox provider. `build` makes its bytes differ from other builds'.
pub(crate) fn package(build: &str) -> Vec<u8> {
    let program = built("terraform-provider-sandbox");
    let script = format!("#!/bin/sh\n# {build}\nexec '{}' \"$@\"\n", program.display());
    zip_of(&[("terraform-provider-sandbox", &script), ("LICENSE", "None")])
}

pub(crate) fn release(version: &str, build: &str) -> Release {
    let zips = [(&*platform(), package(build)), ("plan9_386", package(&format!("{build} there")))];
    Release::signed("sandbox", version, &zips)
}

pub(crate) fn project(cli: Cli, registry: &Registry, source: &str, versions: &str) -> Project {
    let config = format!(
        r#"terraform {{
             required_providers {{
               sandbox = {{ source = "{source}", version = "{versions}" }}
             }}
           }}
           resource "sandbox_queue" "jobs" {{ name = "jobs" }}"#
    );
    let mut project = Project::new(cli, &config);
    project.env = registry.env();
    project
}

/// A registry that has version 1.0.0 of [`SOURCE`].
pub(crate) fn registry() -> Registry {
    let registry = Registry::start();
    registry.publish(SOURCE, "1.0.0", &release("1.0.0", "first"));
    registry
}

/// The two public registries, with different builds of one version.
fn public_registries() -> Registry {
    let registry = Registry::start();
    registry.publish(TERRAFORMS, "1.0.0", &release("1.0.0", "built for Terraform"));
    registry.publish(OPENTOFUS, "1.0.0", &release("1.0.0", "built for OpenTofu"));
    registry
}

pub(crate) fn configure(project: &Project, settings: &str) {
    project.write("../.terraformrc", settings);
}

/// Leaves what a fresh clone of the project would have.
pub(crate) fn clone_again(project: &Project) {
    if project.path(".terraform").exists() {
        fs::remove_dir_all(project.path(".terraform")).unwrap();
    }
}

fn installed_script(project: &Project, source: &str) -> String {
    project.read(&format!(
        ".terraform/providers/{source}/1.0.0/{}/terraform-provider-sandbox",
        platform()
    ))
}

fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")
}

fn downloads(registry: &Registry) -> usize {
    registry.take_requests().iter().filter(|request| request.url.ends_with(".zip")).count()
}

under!([terraform, tofu, trueform]: the_newest_allowed_version_is_locked_until_an_upgrade,
    a_mirror_that_trueform_made_serves_as_a_folder_and_over_the_network,
    the_plugin_cache_spares_a_download, a_host_block_replaces_discovery,
    a_development_override_is_run_unchecked);

fn the_newest_allowed_version_is_locked_until_an_upgrade(cli: Cli) {
    let registry = Registry::start();
    for version in ["1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0"] {
        registry.publish(SOURCE, version, &release(version, version));
    }
    let project = project(cli, &registry, SOURCE, "~> 1.1");
    project.run(&["init", "-lockfile=readonly"], 1);
    project.run(&["init"], 0).has("v1.10.0");
    assert_eq!(project.read(LOCK_FILE).matches("\"zh:").count(), 2);
    project.apply();

    registry.publish(SOURCE, "1.12.0", &release("1.12.0", "later"));
    clone_again(&project);
    project.run(&["init", "-lockfile=readonly"], 0).has("v1.10.0");
    project.run(&["init", "-upgrade"], 0).has("v1.12.0");
    project.plans_nothing();
}

#[test]
fn what_one_cli_installed_serves_the_others() {
    let registry = registry();
    let all = [Cli::Terraform, Cli::Trueform, Cli::Tofu];
    let locks = all.map(|installer| {
        let mut project = project(installer, &registry, SOURCE, ">= 0.9, != 0.9.5");
        project.run(&["init"], 0);
        let lock = project.read(LOCK_FILE);
        project.apply();
        registry.take_requests();
        for cli in all {
            project.cli = cli;
            project.plans_nothing();
        }
        project.cli = Cli::Trueform;
        project.run(&["init"], 0).has("Kept");
        assert_eq!((project.read(LOCK_FILE), registry.take_requests().len()), (lock.clone(), 0));
        without_comments(&lock)
    });
    assert_eq!(locks[0], locks[1]);
}

#[test]
fn the_default_source_is_opentofus_registry_under_terraforms_address() {
    let registry = public_registries();
    let mut project = project(Cli::Trueform, &registry, "acme/sandbox", "1.0.0");
    project.env.push(("TF_TOKEN_registry_terraform_io".into(), "for-terraform".into()));
    project.run(&["init"], 0).has("may not serve Terraform").has("terraform providers lock");
    for request in registry.take_requests() {
        assert!(
            !request.url.contains("terraform.io") && request.header("Authorization").is_none(),
            "{request:?}"
        );
    }
    assert!(installed_script(&project, TERRAFORMS).contains("built for OpenTofu"));
    project.apply();
    assert_eq!(project.state()["resources"][0]["provider"], format!("provider[\"{TERRAFORMS}\"]"));
    project.run(&["init"], 0).lacks("Warning");

    // Terraform runs what is here. Elsewhere it needs the command that the warning gave.
    project.cli = Cli::Terraform;
    project.plans_nothing();
    clone_again(&project);
    project.run(&["init"], 1).has("doesn't match any of the checksums");
    project.run(&["providers", "lock"], 0);
    for cli in [Cli::Terraform, Cli::Trueform] {
        project.cli = cli;
        clone_again(&project);
        project.run(&["init", "-lockfile=readonly"], 0);
        project.plans_nothing();
    }
}

#[test]
fn terraforms_lock_file_does_not_cover_another_build_until_it_is_added() {
    let registry = public_registries();
    let mut project = project(Cli::Terraform, &registry, "acme/sandbox", "1.0.0");
    project.run(&["init"], 0);
    project.apply();
    let lock = project.read(LOCK_FILE);

    project.cli = Cli::Trueform;
    project.plans_nothing();
    clone_again(&project);
    for flag in ["-upgrade=false", "-upgrade", "-lockfile=readonly"] {
        let printed = project.run(&["init", flag], 1);
        printed
            .has("does not cover this build")
            .has(&format!("trueform providers lock {TERRAFORMS}"));
        assert!(project.read(LOCK_FILE) == lock && !project.path(".terraform/providers").exists());
    }
    project.run(&["providers", "lock", TERRAFORMS], 0).has("did not cover").lacks("Warning");
    for (cli, build) in [(Cli::Trueform, "for OpenTofu"), (Cli::Terraform, "for Terraform")] {
        project.cli = cli;
        clone_again(&project);
        project.run(&["init"], 0);
        assert!(installed_script(&project, TERRAFORMS).contains(build));
        project.plans_nothing();
    }
}

#[test]
fn the_two_registries_builds_stay_apart_in_the_cache() {
    let registry = public_registries();
    let cache = tempfile::tempdir().unwrap();
    let projects = [Cli::Terraform, Cli::Trueform, Cli::Tofu].map(|cli| {
        let mut project = project(cli, &registry, "acme/sandbox", "1.0.0");
        project.env.push(("TF_PLUGIN_CACHE_DIR".into(), cache.path().display().to_string()));
        project.run(&["init"], 0);
        project
    });
    assert!(installed_script(&projects[0], TERRAFORMS).contains("built for Terraform"));
    assert!(installed_script(&projects[1], TERRAFORMS).contains("built for OpenTofu"));
    projects.iter().for_each(|project| drop(project.plans_changes()));
}

#[test]
fn an_opentofu_project_keeps_its_addresses() {
    let registry = public_registries();
    let mut project = project(Cli::Tofu, &registry, "acme/sandbox", "1.0.0");
    project.run(&["init"], 0);
    project.apply();

    // The lock file gives the host, to a saved plan too.
    project.cli = Cli::Trueform;
    project.edit("name = \"jobs\"", "name = \"tasks\"");
    project.run(&["plan", "-out=saved"], 0);
    project.run(&["apply", "saved"], 0);
    assert_eq!(project.state()["resources"][0]["provider"], format!("provider[\"{OPENTOFUS}\"]"));

    // Without one, the state does.
    clone_again(&project);
    fs::remove_file(project.path(LOCK_FILE)).unwrap();
    project.run(&["init"], 0).has(OPENTOFUS).lacks("terraform.io").lacks("Warning");
    for cli in [Cli::Trueform, Cli::Tofu] {
        project.cli = cli;
        project.plans_nothing();
    }
}

#[test]
fn providers_lock_records_what_terraforms_does() {
    let registry = registry();
    let locks = [Cli::Terraform, Cli::Trueform].map(|cli| {
        let project = project(cli, &registry, SOURCE, "~> 1.0");
        project.run(&["providers", "lock", "-platform=plan9_arm"], 1);
        assert!(!project.path(LOCK_FILE).exists());
        project.run(&["providers", "lock", "-platform=plan9_386"], 0);
        let first = project.read(LOCK_FILE);
        project.run(&["providers", "lock"], 0);
        without_comments(&(first + &project.read(LOCK_FILE)))
    });
    assert_eq!(locks[0], locks[1]);
}

#[test]
fn a_read_only_lock_file_from_another_platform_is_enough() {
    let registry = registry();
    let project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
    project.run(&["providers", "lock", "-platform=plan9_386"], 0);
    let lock = project.read(LOCK_FILE);
    project.run(&["init", "-lockfile=readonly"], 0);
    project.plans_changes();
    assert_eq!(project.read(LOCK_FILE), lock);
}

fn a_mirror_that_trueform_made_serves_as_a_folder_and_over_the_network(cli: Cli) {
    let registry = registry();
    let mut project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
    project.run(&["providers", "mirror", "-platform=plan9_386", "mirror"], 0);
    project.run(&["providers", "mirror", "mirror"], 0);
    let web = Registry::start();
    for file in project.path("mirror").join(SOURCE).read_dir().unwrap().map(Result::unwrap) {
        let url = format!("https://mirror.example.com/all/{SOURCE}/{}", file.file_name().display());
        let bytes = fs::read(file.path()).unwrap();
        web.serve(
            &url,
            serde_json::from_slice(&bytes).map_or(Reply::bytes(bytes), |it| Reply::json(&it)),
        );
    }

    (project.cli, project.env) = (cli, web.env());
    let methods = [
        r#"filesystem_mirror { path = "mirror" }"#,
        r#"network_mirror { url = "https://mirror.example.com/all/" }"#,
    ];
    for method in methods {
        let others = r#"direct { exclude = ["registry.example.com/*/*"] }"#;
        configure(&project, &format!("provider_installation {{\n{others}\n{method}\n}}"));
        project.run(&["init"], 0);
        project.plans_changes();
        clone_again(&project);
        fs::remove_file(project.path(LOCK_FILE)).unwrap();
    }
    // With no settings, this folder is a mirror and takes the registry's place.
    configure(&project, "");
    fs::create_dir(project.path("terraform.d")).unwrap();
    fs::rename(project.path("mirror"), project.path("terraform.d/plugins")).unwrap();
    project.run(&["init"], 0);
    assert!(web.take_requests().iter().all(|it| it.url.starts_with("https://mirror.example.com/")));
}

fn the_plugin_cache_spares_a_download(cli: Cli) {
    let registry = registry();
    for filler in [Cli::Terraform, Cli::Trueform] {
        let mut project = project(filler, &registry, SOURCE, "1.0.0");
        fs::create_dir(project.path("../cache")).unwrap();
        configure(&project, r#"plugin_cache_dir = "$HOME/cache""#);
        project.run(&["init"], 0);
        clone_again(&project);
        project.cli = cli;
        project.run(&["init"], 0);
        assert_eq!(downloads(&registry), 1);
        project.plans_changes();
    }
}

#[test]
fn providers_lock_uses_the_plugin_cache_only_if_asked() {
    let registry = registry();
    for cli in [Cli::Terraform, Cli::Trueform] {
        let project = project(cli, &registry, SOURCE, "1.0.0");
        fs::create_dir(project.path("../cache")).unwrap();
        configure(&project, r#"plugin_cache_dir = "$HOME/cache""#);
        project.run(&["init"], 0);
        let locked = project.read(LOCK_FILE);
        assert_eq!(downloads(&registry), 1);
        project.run(&["providers", "lock", "-enable-plugin-cache"], 0);
        assert_eq!(downloads(&registry), 0);
        project.run(&["providers", "lock"], 0);
        assert_eq!(downloads(&registry), 1);
        assert_eq!(project.read(LOCK_FILE), locked);
    }
}

#[test]
fn runs_that_share_a_cache_do_not_disturb_each_other() {
    let registry = registry();
    let cache = tempfile::tempdir().unwrap();
    let projects = [(); 8].map(|()| {
        let mut project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
        project.env.push(("TF_PLUGIN_CACHE_DIR".into(), cache.path().display().to_string()));
        project
    });
    for running in projects.each_ref().map(|project| project.spawn(&["init"])) {
        running.finish(0).lacks("outside the cache");
    }
    projects.iter().for_each(|project| drop(project.plans_changes()));
    assert_eq!(cache.path().read_dir().unwrap().count(), 1);

    // An entry that has been changed is neither run nor replaced.
    let licence = cache.path().join(format!("{SOURCE}/1.0.0/{}/LICENSE", platform()));
    fs::write(&licence, "Some").unwrap();
    projects[0].run(&["plan"], 1).has("checksum does not match");
    projects[0].run(&["init"], 0).has("outside the cache");
    projects[0].plans_changes();
    assert_eq!(fs::read_to_string(licence).unwrap(), "Some");
}

fn a_host_block_replaces_discovery(cli: Cli) {
    let registry = registry();
    let mut project = project(cli, &registry, TERRAFORMS, "1.0.0");
    let services = json!({ "providers.v1": "https://registry.example.com/v1/providers/" });
    let settings = json!({ "host": { "registry.terraform.io": { "services": services } } });
    project.write("../.terraform.d/hosts.tfrc.json", &settings.to_string());
    project.env.push(("TF_TOKEN_registry_terraform_io".into(), "secret".into()));
    project.run(&["init"], 0).lacks("may not serve");
    let first = registry.take_requests().remove(0);
    assert!(
        first.url.ends_with("/versions")
            && first.header("Authorization").unwrap() == "Bearer secret"
    );
}

fn a_development_override_is_run_unchecked(cli: Cli) {
    let registry = Registry::start();
    let project = project(cli, &registry, "acme/sandbox", "9.9.9");
    let folder = built("").display().to_string();
    let settings = format!("dev_overrides {{\n\"acme/sandbox\" = \"{folder}\"\n}}\ndirect {{}}");
    configure(&project, &format!("provider_installation {{\n{settings}\n}}"));
    if cli != Cli::Tofu {
        project.run(&["init"], 0);
    }
    project.apply().has("development overrides are in effect");
    assert!(registry.take_requests().is_empty());
}

#[test]
fn a_cached_schema_is_read_without_starting_the_provider() {
    let registry = Registry::start();
    let publish = |version| {
        let program = built("terraform-provider-sandbox");
        let script = format!("#!/bin/sh\necho {version} >> starts\nexec '{}'\n", program.display());
        let zips = [(&*platform(), zip_of(&[("terraform-provider-sandbox", &script)]))];
        registry.publish(SOURCE, version, &Release::signed("sandbox", version, &zips));
    };
    publish("1.0.0");
    let mut project = project(Cli::Trueform, &registry, SOURCE, ">= 1");
    project.env.push(("TRUEFORM_SCHEMA_CACHE".into(), "all".into()));
    project.run(&["init"], 0);
    let schema = project.run(&["providers", "schema", "-json"], 0).0;
    let starts_for_schema = |project: &Project| {
        project.write("starts", "");
        assert_eq!(project.run(&["providers", "schema", "-json"], 0).0, schema);
        project.read("starts").lines().count()
    };
    assert_eq!(starts_for_schema(&project), 0);
    project.apply();
    assert_eq!(project.read("starts"), "1.0.0\n");

    // It is passed over if it is damaged, is another package's, or a feature may be switched on.
    let cache = project.path(".terraform/trueform/schemas-1").join(SOURCE);
    let mut bytes = fs::read(&cache).unwrap();
    let at = bytes.windows(5).position(|it| it == b"limit").unwrap();
    bytes[at] = b'L';
    fs::write(&cache, bytes).unwrap();
    assert_eq!([starts_for_schema(&project), starts_for_schema(&project)], [1, 0]);
    publish("1.1.0");
    project.run(&["init", "-upgrade"], 0);
    assert_eq!([starts_for_schema(&project), starts_for_schema(&project)], [1, 0]);
    project.env.push(("SANDBOX_BETA".into(), "1".into()));
    assert_eq!(starts_for_schema(&project), 1);
}
