//! Providers start whatever SDK they are on, and whatever the surroundings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::harness::{Cli, Project, SANDBOX, peers};

under!([terraform, trueform]: a_python_provider_lives_a_whole_life, tls_can_be_turned_off);
under!([terraform, tofu, trueform]: a_provider_on_our_sdk_starts_under_a_long_tmpdir);

const NOTE: &str = r#"
terraform {
  required_providers {
    notes = { source = "trueform.local/examples/notes" }
  }
}
resource "notes_note" "it" {
  path = "note.txt"
  text = "one"
}
"#;
const OF_OUR_SDK: &str = "resource \"sandbox_queue\" \"it\" { name = \"jobs\" }\n";
const OF_GO: &str = "resource \"null_resource\" \"it\" {}\n";

/// It signs with an RSA key of 1,024 bits.
fn a_python_provider_lives_a_whole_life(cli: Cli) {
    let project = Project::new(cli, NOTE);
    let python = peers().join("python/bin/python");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("python/provider.py");
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let program =
        format!("mirror/trueform.local/examples/notes/0.1.0/{os}_{arch}/terraform-provider-notes");
    project.write(&program, &format!("#!/bin/sh\nexec {python:?} {source:?}\n"));
    fs::set_permissions(project.path(&program), fs::Permissions::from_mode(0o755)).unwrap();
    project.run(&["init", "-plugin-dir=mirror"], 0);

    project.apply().has("1 added");
    project.plans_nothing();
    project.edit("\"one\"", "\"three\"");
    project.apply().has("1 changed");
    assert_eq!(project.read("note.txt"), "three");
    assert_eq!(project.instance("notes_note.it")["attributes"]["first_size"], 3);
    project.destroy().has("1 destroyed");
    assert!(!project.path("note.txt").exists());
}

fn tls_can_be_turned_off(cli: Cli) {
    // Go providers log this when they are given a certificate.
    const WITH_TLS: &str = "configuring server automatic mTLS";
    let mut project = Project::sandbox(cli, &format!("{OF_OUR_SDK}{OF_GO}"));
    project.env.push(("TF_LOG".into(), "info".into()));
    project.plans_changes().has(WITH_TLS);
    project.env.push(("TF_DISABLE_PLUGIN_TLS".into(), "1".into()));
    project.apply().has("2 added").lacks(WITH_TLS).lacks("tls=true");
}

fn a_provider_on_our_sdk_starts_under_a_long_tmpdir(cli: Cli) {
    apply_under_a_long_tmpdir(cli, &format!("{SANDBOX}{OF_OUR_SDK}"));
}

#[test]
fn a_go_provider_starts_under_a_long_tmpdir() {
    apply_under_a_long_tmpdir(Cli::Trueform, OF_GO);
}

/// The folder's path alone is too long for a socket.
fn apply_under_a_long_tmpdir(cli: Cli, config: &str) {
    let mut project = Project::new(cli, config);
    let folder = project.path(&"x".repeat(120));
    fs::create_dir(&folder).unwrap();
    project.env.push(("TMPDIR".into(), folder.display().to_string()));
    project.init();
    project.apply().has("1 added");
}
