//! `trueform package` on a provider that wraps another.

use std::fs;

use super::postgresql::{EXAMPLE, unpack};
use super::{go_provider, wrapper_of};
use crate::harness::{Cli, Project, built};
use crate::registry::{Registry, Release};

/// What the SDK puts in the binary of a provider that wraps. Released binaries have it.
const MARK: &str = "trueform: this provider needs the folder `wrapped` beside it";

fn author() -> Project {
    let mut author = Project::new(Cli::Trueform, "");
    author.env.push(("TRUEFORM_SIGNING_KEY".into(), include_str!("../../keys/secret.asc").into()));
    author.env.push(("TRUEFORM_SIGNING_PASSPHRASE".into(), "for-tests-only".into()));
    author
}

#[test]
fn a_package_without_the_right_wrapped_binary_is_refused() {
    let author = author();
    let bare = built(EXAMPLE).display().to_string();
    author.run(&["package", "1.0.0", &bare], 1).has("is missing").has("Unpack that one's release");

    let binary = unpack(&author);
    fs::write(&binary, MARK).unwrap();
    let for_windows = format!("windows_amd64={}", binary.display());
    author.run(&["package", "1.0.0", &for_windows], 1).has("is not built for windows_amd64");
    author.write("release/wrapped/terraform-provider-other", "");
    author.run(&["package", "1.0.0", &for_windows], 1).has("would be wrapped");

    for (folder, wrapped) in [("a", "v1"), ("b", "v2.exe")] {
        author.write(&format!("{folder}/terraform-provider-acme"), MARK);
        author.write(&format!("{folder}/wrapped/terraform-provider-acme_{wrapped}"), "");
    }
    let builds = ["linux_arm64=a/terraform-provider-acme", "windows_386=b/terraform-provider-acme"];
    let mixed = author.run(&[&["package", "1.0.0"][..], &builds].concat(), 1);
    mixed.has("windows_386 wraps terraform-provider-acme_v2.");
    assert!(!author.path("dist").exists());
}

/// Both binaries are scripts, since real ones would take long to compress.
#[test]
fn each_cli_installs_both_binaries_and_runs_the_outer_one() {
    let author = author();
    let inner = "wrapped/terraform-provider-null_v3.0.0";
    let wrapper =
        wrapper_of("INNER".as_ref()).replace("'INNER'", &format!("\"${{0%/*}}/{inner}\""));
    author.write("terraform-provider-null", &format!("#!/bin/sh\n# {MARK}\nexec {wrapper}\n"));
    let go = go_provider("null");
    author.write(
        inner,
        &format!("#!/bin/sh\nreadlink /proc/$PPID/exe >parent\nexec '{}'\n", go.display()),
    );
    author.write("wrapped/LICENSE.txt", "terms");
    author.run(&["package", "4.0.0", "terraform-provider-null"], 0);

    let files = fs::read_dir(author.path("dist")).unwrap().map(Result::unwrap);
    let files =
        files.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()));
    let public_key = include_str!("../../keys/public.asc").into();
    let release = Release { files: files.collect(), public_key };
    let (_, zip) = release.files.iter().find(|(name, _)| name.ends_with(".zip")).unwrap();
    let zip = zip::ZipArchive::new(std::io::Cursor::new(zip)).unwrap();
    assert!(zip.index_for_name("wrapped/LICENSE.txt").is_some());

    let config = r#"
        terraform {
          required_providers {
            null = { source = "registry.example.com/me/null" }
          }
        }
        resource "null_resource" "it" {}
    "#;
    let registry = Registry::start();
    registry.publish("registry.example.com/me/null", "4.0.0", &release);
    for cli in [Cli::Terraform, Cli::Tofu, Cli::Trueform] {
        let mut user = Project::new(cli, config);
        user.env = registry.env();
        user.run(&["init"], 0);
        user.apply().has("1 added");
        assert!(user.read("parent").ends_with("terraform-provider-wrapper\n"));
    }
}
