//! The wrapped binary's process: its crashes, and its end.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{go_provider, project};
use crate::harness::{Cli, Project, Running, built, eventually};

under!(
    [terraform, tofu, trueform]:
    a_panic_is_shown_and_loses_no_object,
    a_go_provider_that_dies_in_a_delete_loses_no_object,
    a_crash_at_the_start_is_shown,
);
under!([terraform, trueform]: an_interrupt_stops_it, it_outlives_no_kill);

fn a_panic_is_shown_and_loses_no_object(cli: Cli) {
    let config = r#"
        provider "faulty" { dir = "api" }
        resource "faulty_queue" "it" {
          name   = "it"
          shards = 1
        }
    "#;
    let project = project(cli, &[("faulty", built("terraform-provider-faulty"))], config);
    project.apply();
    let before = project.instance("faulty_queue.it")["attributes"].clone();
    project.edit("shards = 1", "shards = 0");
    project
        .apply_fails()
        .has("Provider crashed")
        .has("The provider wrapped/terraform-provider-faulty did not answer")
        .has("panic: runtime error: integer divide by zero");
    assert_eq!(project.instance("faulty_queue.it")["attributes"], before);
}

fn sleeper(cli: Cli, argument: &str) -> Project {
    let config = format!("resource \"time_sleep\" \"it\" {{ {argument} = \"10m\" }}");
    let mut project = project(cli, &[("time", go_provider("time"))], &config);
    project.env.push(("TF_LOG_PROVIDER".into(), "trace".into()));
    project
}

/// Starts `command`, and waits until the Go provider says that it has been asked to write.
fn begin_to_write(project: &Project, command: &str) -> Running {
    let running = project.spawn(&[command, "-auto-approve"]);
    running.wait_until("began to write", || running.output().contains("ApplyResourceChange"));
    running
}

/// The processes of the project whose executable's name begins with `prefix`.
fn running(project: &Project, prefix: &str) -> Vec<Pid> {
    let mut processes = project.processes();
    processes.retain(|id| {
        let program = fs::read_link(format!("/proc/{id}/exe")).unwrap_or_default();
        program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    });
    processes
}

fn kill_each(project: &Project, prefix: &str) {
    let processes = running(project, prefix);
    assert!(!processes.is_empty(), "no {prefix} is running");
    for id in processes {
        kill(id, Signal::SIGKILL).unwrap();
    }
}

fn a_go_provider_that_dies_in_a_delete_loses_no_object(cli: Cli) {
    let project = sleeper(cli, "destroy_duration");
    project.apply();
    let destroy = begin_to_write(&project, "destroy");
    kill_each(&project, "terraform-provider-time");
    let failed = destroy.finish(1);
    failed
        .has("The provider wrapped/terraform-provider-time_v")
        .has("did not answer")
        .has("SIGKILL");
    assert_eq!(project.instance("time_sleep.it")["attributes"]["destroy_duration"], "10m");
}

/// A provider that is this shell script. It lasts as long as `folder`.
fn script(folder: &TempDir, text: &str) -> PathBuf {
    let source = folder.path().join("source");
    let program = folder.path().join("terraform-provider-script");
    fs::write(&source, format!("#!/bin/sh\n{text}\n")).unwrap();
    // Copied by another process: a file that this one held open could be busy when it is run.
    assert!(Command::new("install").arg(&source).arg(&program).status().unwrap().success());
    program
}

fn a_crash_at_the_start_is_shown(cli: Cli) {
    let folder = tempfile::tempdir().unwrap();
    let broken = script(&folder, "echo panic: no such region >&2; exit 2");
    let project = project(cli, &[("broken", broken)], "resource \"broken_x\" \"it\" {}");
    let failed = project.run(&["plan"], 1);
    failed.has("wrapped/terraform-provider-script could not be started").has("no such region");
}

#[test]
fn its_last_words_show_no_secret_of_its_configuration() {
    let config = r#"
        provider "tls" {
          proxy {
            url      = "http://127.0.0.1:1"
            username = "ann"
            password = "hunter2"
          }
        }
        resource "tls_private_key" "first" {
          algorithm = "ED25519"
          provisioner "local-exec" { command = "kill -KILL $(cat pid)" }
        }
        resource "tls_private_key" "second" { algorithm = tls_private_key.first.algorithm }
    "#;
    let folder = tempfile::tempdir().unwrap();
    let run = format!("'{}' & echo $! >pid; wait", go_provider("tls").display());
    let talkative = script(&folder, &format!("{run}; echo panic: ann:hunter2 >&2"));
    let failed = project(Cli::Terraform, &[("tls", talkative)], config).apply_fails();
    failed.has("panic: ann:(sensitive value)").lacks("hunter2");
}

/// The appliance exists, and its create is still waiting for it.
fn apply_until_an_appliance_boots() -> (Project, Running) {
    let config = "resource \"sandbox_appliance\" \"it\" {\nname = \"a\"\nboot_seconds = 600\n}";
    let sandbox = [("sandbox", built("terraform-provider-sandbox"))];
    let mut project = project(Cli::Terraform, &sandbox, config);
    project.env.push(("TF_LOG_PROVIDER".into(), "info".into()));
    let apply = project.spawn(&["apply", "-auto-approve"]);
    apply.wait_until("waited", || apply.output().contains("to become ready"));
    (project, apply)
}

#[test]
fn a_wrapped_provider_on_the_sdk_adopts_what_a_killed_run_made() {
    let (project, mut apply) = apply_until_an_appliance_boots();
    apply.kill();
    eventually("every process has ended", || project.processes().is_empty());
    project.tamper("sandbox_appliance", "created_at", 0);
    project.apply().has("Adopted an object");
    assert_eq!(project.objects("sandbox_appliance").len(), 1);
}

#[test]
fn it_adopts_what_it_finished_before_its_wrapper_noticed_the_kill() {
    let (project, mut apply) = apply_until_an_appliance_boots();
    let checkpoints = || {
        let files = WalkDir::new(project.path(".terraform/trueform-checkpoints")).into_iter();
        String::from_iter(files.flatten().filter_map(|file| fs::read_to_string(file.path()).ok()))
    };
    let unfinished = checkpoints();

    // The system hangs up on a group that has a stopped process, unless a member has a parent
    // outside it.
    let mut member = Command::new("cat");
    let mut member =
        member.stdin(Stdio::piped()).process_group(apply.pid().as_raw()).spawn().unwrap();
    let wrappers = running(&project, "terraform-provider-wrapper");
    let signal_wrappers = |signal| wrappers.iter().for_each(|&id| kill(id, signal).unwrap());
    signal_wrappers(Signal::SIGSTOP);
    apply.kill();
    project.tamper("sandbox_appliance", "created_at", 0);
    eventually("the create has ended", || checkpoints() != unfinished);
    signal_wrappers(Signal::SIGCONT);
    member.wait().unwrap();
    eventually("every process has ended", || project.processes().is_empty());

    project.apply().has("Adopted an object");
    assert_eq!(project.objects("sandbox_appliance").len(), 1);
}

fn an_interrupt_stops_it(cli: Cli) {
    let project = sleeper(cli, "create_duration");
    let mut apply = begin_to_write(&project, "apply");
    apply.signal_group(Signal::SIGINT);
    let (code, output) = apply.wait();
    assert!(code.is_some(), "{}", output.0);
    output.has("context canceled").lacks("crashed");
    eventually("every process has ended", || project.processes().is_empty());
}

fn it_outlives_no_kill(cli: Cli) {
    let project = sleeper(cli, "create_duration");
    let apply = begin_to_write(&project, "apply");
    kill_each(&project, "terraform-provider-wrapper");
    apply.finish(1);
    eventually("every process has ended", || project.processes().is_empty());

    let project = sleeper(cli, "create_duration");
    begin_to_write(&project, "apply").kill();
    eventually("every process has ended", || project.processes().is_empty());
}
