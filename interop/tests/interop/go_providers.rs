//! trueform with released Go providers that speak protocol 5, sharing a directory with Terraform.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project, peers};

const CHAIN: &str = r#"
terraform {
  required_providers {
    time = { source = "hashicorp/time" }
    tls  = { source = "hashicorp/tls", version = "~> 4.3, >= 4, != 4.1, <= 4.3.0" }
  }
}
resource "time_static" "made" {}
resource "random_pet" "host" {
  keepers = { made = time_static.made.rfc3339, edition = "first" }
}
resource "tls_private_key" "key" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "cert" {
  private_key_pem       = tls_private_key.key.private_key_pem
  validity_period_hours = 24
  allowed_uses          = ["server_auth"]
  subject { common_name = random_pet.host.id }
}
resource "local_file" "cert" {
  filename = "out/${random_pet.host.id}.pem"
  content  = tls_self_signed_cert.cert.cert_pem
}
resource "local_sensitive_file" "key" {
  filename = "out/key.pem"
  content  = tls_private_key.key.private_key_pem
}
output "file" { value = local_file.cert.filename }
output "year" { value = provider::time::rfc3339_parse("2020-01-02T03:04:05Z").year }
"#;

#[test]
fn terraform_and_trueform_take_turns_on_a_chain_of_providers() {
    let mut project = Project::new(Cli::Trueform, CHAIN);
    project.init();
    project.apply().has("6 added").lacks("PRIVATE KEY");
    let first = project.output("file");
    assert!(project.read(first.as_str().unwrap()).contains("BEGIN CERTIFICATE"));
    assert_eq!(project.output("year"), 2020);

    // Terraform needs no init of its own.
    project.cli = Cli::Terraform;
    project.plans_nothing();
    project.edit("\"first\"", "\"second\"");
    project.apply().has("3 added, 0 changed, 3 destroyed");

    project.cli = Cli::Trueform;
    project.plans_nothing();
    project.destroy().has("6 destroyed");
    assert_eq!(project.state()["resources"], json!([]));
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 0);
}

#[test]
fn the_lock_file_and_the_schemas_are_terraforms() {
    let [ours, theirs] = [Cli::Trueform, Cli::Terraform].map(|cli| {
        let project = Project::new(cli, CHAIN);
        project.write("more.tf", "provider \"restapi\" {}\nprovider \"postgresql\" {}\n");
        project.run(&["init", &format!("-plugin-dir={}", peers().join("plugins").display())], 0);
        let lock = project.read(".terraform.lock.hcl");
        let lock: Vec<_> = lock.lines().filter(|line| !line.starts_with('#')).collect();
        let schemas = project.run(&["providers", "schema", "-json"], 0);
        let mut schemas: Json = serde_json::from_str(&schemas.0).unwrap();
        // trueform does not run actions, so it does not describe them.
        let local = &mut schemas["provider_schemas"]["registry.terraform.io/hashicorp/local"];
        local.as_object_mut().unwrap().remove("action_schemas");
        (lock.join("\n"), schemas)
    });
    assert_eq!(ours.0, theirs.0);
    assert!(ours.1 == theirs.1, "the schemas differ");
}

/// A project whose `time` provider appends the id of each of its processes to `pids`, and keeps
/// its sockets in `tmp`.
fn watched(config: &str) -> Project {
    let mut project = Project::new(Cli::Trueform, config);
    let place = "registry.terraform.io/hashicorp/time/0.14.0";
    let only = |path| fs::read_dir(path).unwrap().next().unwrap().unwrap();
    let platform = only(peers().join("plugins").join(place));
    let script =
        format!("mirror/{place}/{}/terraform-provider-time", platform.file_name().display());
    let real = only(platform.path()).path();
    project.write(&script, &format!("#!/bin/sh\necho $$ >> pids\nexec '{}'\n", real.display()));
    fs::set_permissions(project.path(&script), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(project.path("tmp")).unwrap();
    project.env.push(("TMPDIR".into(), project.path("tmp").display().to_string()));
    project.run(&["init", "-plugin-dir=mirror"], 0);
    project
}

fn processes(project: &Project) -> Vec<Pid> {
    project.read("pids").lines().map(|line| Pid::from_raw(line.parse().unwrap())).collect()
}

fn assert_nothing_is_left(project: &Project) {
    for pid in processes(project) {
        assert_eq!(kill(pid, None), Err(Errno::ESRCH));
    }
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn one_process_serves_a_whole_apply_and_ends_with_it() {
    let project = watched(r#"resource "time_static" "a" { count = 3 }"#);
    project.apply();
    assert_eq!(processes(&project).len(), 1);
    project.edit("count = 3", "rfc3339 = \"yesterday\"");
    project.apply_fails();
    assert_nothing_is_left(&project);
}

#[test]
fn a_dead_or_stuck_provider_costs_only_its_unfinished_work() {
    let config = r#"
        resource "time_static" "quick" {}
        resource "time_sleep" "slow" {
          create_duration = "10m"
          depends_on      = [time_static.quick]
        }"#;
    for fate in [Signal::SIGKILL, Signal::SIGSTOP] {
        let project = watched(config);
        let running = project.spawn(&["apply", "-auto-approve"]);
        running.wait_until("slept", || running.output().contains("time_sleep.slow: Creating"));
        kill(processes(&project)[0], fate).unwrap();
        if fate == Signal::SIGSTOP {
            running.signal_group(Signal::SIGINT);
            running.wait_until("noticed", || running.output().contains("Interrupted"));
            running.signal_group(Signal::SIGINT);
        }
        running.finish(1).has(if fate == Signal::SIGKILL {
            "Provider crashed"
        } else {
            "Abandoning"
        });
        assert_nothing_is_left(&project);
        project.plans_changes().has("1 to add, 0 to change, 0 to destroy");
    }
}

#[test]
fn three_hundred_aliases_fit_the_usual_limit_on_open_files() {
    let alias = |at| {
        format!(
            "provider \"null\" {{ alias = \"a{at}\" }}\n\
             resource \"null_resource\" \"r{at}\" {{ provider = null.a{at} }}\n"
        )
    };
    let project = Project::new(Cli::Trueform, &(0..300).map(alias).collect::<String>());
    project.init();
    let trueform = Cli::Trueform.program();
    let script = ["-c", r#"ulimit -n 1024 && exec "$0" plan"#, trueform.to_str().unwrap()];
    project.spawn_program("sh".as_ref(), &script).finish(0).has("300 to add");
}
