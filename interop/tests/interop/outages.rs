//! An outage, a signal or a kill spoils nothing, and misleads nobody afterwards.

use nix::sys::signal::Signal;

use crate::harness::{Cli, Project, Running, eventually};
use crate::stores::Store;

const QUICK_THEN_SLOW: &str = r#"
resource "terraform_data" "quick" { count = 3 }
resource "time_sleep" "slow" {
  depends_on      = [terraform_data.quick]
  create_duration = "10m"
}"#;

/// The create of `slow` outlasts the start of an outage, and its provisioner waits for `go`.
const PROVISIONED: &str = r#"
resource "terraform_data" "first" {}
resource "time_sleep" "slow" {
  depends_on      = [terraform_data.first]
  create_duration = "3s"
  provisioner "local-exec" {
    command = "touch provisioned; while [ -e main.tf -a ! -e go ]; do sleep 0.05; done"
  }
}
resource "terraform_data" "last" { input = time_sleep.slow.id }"#;

const PAUSED: &str = "New operations wait";

on!([http, pg, s3, gcs, azurerm, kubernetes]: two_signals_still_save_and_unlock);
on!([http, pg]: an_outage_only_pauses_a_run);

fn start_slow_create(project: &Project) -> Running {
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("began the create", || running.output().contains("slow: Creating"));
    running
}

fn an_outage_only_pauses_a_run(store: &Store) {
    let mut project = store.project(Cli::Trueform, PROVISIONED);
    project.env.push(("TF_HTTP_RETRY_MAX".into(), "0".into()));
    let running = start_slow_create(&project);
    store.set_available(false);
    running.wait_until("provisioned during the outage", || {
        running.output().contains(PAUSED) && project.path("provisioned").exists()
    });
    project.write("go", "");
    running
        .wait_until("finished the create", || running.output().contains("slow: Creation complete"));
    running.output().lacks("last: Creating");
    store.set_available(true);
    running.finish(0).has("3 added");
    store.project(Cli::Terraform, PROVISIONED).plans_nothing();
}

fn two_signals_still_save_and_unlock(store: &Store) {
    let project = store.project(Cli::Trueform, QUICK_THEN_SLOW);
    let mut running = start_slow_create(&project);
    running.signal(Signal::SIGINT);
    running.signal(Signal::SIGTERM);
    running.finish(1);
    store.project(Cli::Terraform, QUICK_THEN_SLOW).plans_changes().has("1 to add");
}

#[test]
fn after_a_kill_the_peers_find_what_was_reported_or_refuse_the_file() {
    for peer in [Cli::Terraform, Cli::Tofu] {
        let mut project = Project::new(peer, QUICK_THEN_SLOW);
        project.init();
        project.cli = Cli::Trueform;
        start_slow_create(&project).kill();
        project.cli = peer;
        let (code, output) = project.spawn(&["plan"]).wait();
        output.has(if code == Some(0) { "1 to add" } else { "trueform recover" });

        project.cli = Cli::Trueform;
        project.run(&["recover"], 0);
        project.cli = peer;
        project.plans_changes().has("1 to add");
    }
}

#[test]
fn go_providers_end_with_a_killed_cli() {
    let project = Project::new(Cli::Trueform, QUICK_THEN_SLOW);
    project.init();
    let mut running = start_slow_create(&project);
    assert!(project.processes().len() > 1, "no provider is running");
    running.kill();
    eventually("the provider exits", || project.processes().is_empty());
}
