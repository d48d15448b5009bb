//! Interrupting a run, and meeting another run's lock.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{Project, SANDBOX};

struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    /// Starts a command and waits until it prints `cue`.
    fn until(project: &Project, line: &str, cue: &str) -> Self {
        let mut command = project.command();
        command
            .args(line.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut running = Self { child, stdout };
        running.wait_for(cue);
        running
    }

    fn wait_for(&mut self, cue: &str) {
        let mut lines = (&mut self.stdout).lines();
        assert!(lines.any(|line| line.unwrap().contains(cue)), "it never printed {cue}");
    }

    fn send(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    /// Sends `signal`, and waits for the command to end.
    fn end(mut self, signal: Signal) -> Ended {
        self.send(signal);
        let mut printed = String::new();
        self.stdout.read_to_string(&mut printed).unwrap();
        Ended { status: self.child.wait().unwrap().code(), printed }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Ended {
    status: Option<i32>,
    /// What came after the last cue.
    printed: String,
}

#[test]
fn a_signal_saves_a_slow_create_and_starts_nothing_new() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let project = Project::new();
        project.write("providers.tf", SANDBOX);
        project.write(
            "main.tf",
            r#"resource "sandbox_appliance" "slow" {
                 name         = "slow"
                 boot_seconds = 600
               }
               resource "terraform_data" "user" { input = sandbox_appliance.slow.address }"#,
        );
        let running = Running::until(&project, "apply -auto-approve", "Creating...");
        let objects =
            || project.path(".sandbox/sandbox_appliance").read_dir().map_or(0, Iterator::count);
        while objects() == 0 {
            std::thread::yield_now();
        }
        let Ended { status, printed } = running.end(signal);
        assert_eq!(status, Some(1));
        assert!(
            printed.contains("Interrupted") && !printed.contains("terraform_data"),
            "{printed}"
        );
        assert_eq!(project.run("state list"), "sandbox_appliance.slow\n");
        assert_eq!(objects(), 1);
        assert!(project.run("plan").contains("sandbox_appliance.slow will be updated in-place"));
    }
}

#[test]
fn the_lock_is_held_at_the_prompt_and_released_by_a_signal() {
    let project = Project::new();
    project.write("main.tf", r#"resource "terraform_data" "a" {}"#);
    let asking = Running::until(&project, "apply", "Only 'yes'");
    for line in ["plan -lock-timeout=300ms", "force-unlock any"] {
        let refused = project.command().args(line.split(' ')).output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("it is locked by"), "{line}");
    }
    assert!(project.run("plan -lock=false").contains("1 to add"));
    assert_eq!(asking.end(Signal::SIGINT).status, Some(1));
    assert!(project.run("plan").contains("1 to add"));
}

/// One finished operation, and one whose command runs until the file `stop` exists.
const STUCK: &str = r#"
resource "terraform_data" "done" {}
resource "terraform_data" "stuck" {
  input = terraform_data.done.id
  provisioner "local-exec" {
    command = "trap '' INT TERM; echo $((6 * 7)) waits; while [ -e main.tf -a ! -e stop ]; do sleep 0.05; done"
  }
}"#;

#[test]
fn a_second_signal_exits_and_loses_nothing_finished() {
    let project = Project::new();
    project.write("main.tf", STUCK);
    let mut running = Running::until(&project, "apply -auto-approve", "42 waits");
    running.send(Signal::SIGINT);
    running.wait_for("Interrupted");
    assert_eq!(running.end(Signal::SIGTERM).status, Some(1));
    let plan = project.run("plan");
    assert!(plan.contains("stuck is tainted") && plan.contains("1 to add"), "{plan}");
}

#[test]
fn a_closed_standard_output_does_not_end_an_apply() {
    let project = Project::new();
    project.write("main.tf", STUCK);
    let mut command = project.command();
    let mut child =
        command.args(["apply", "-auto-approve"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("42 waits")));
    drop(lines);
    project.write("stop", "");
    assert!(child.wait().unwrap().success());
    assert!(project.run("plan").contains("No changes"));
}

#[test]
fn a_requested_replacement_that_had_begun_outlives_a_kill() {
    for (signal, next) in
        [(Signal::SIGKILL, "1 added, 0 changed, 1 destroyed"), (Signal::SIGINT, "0 added")]
    {
        let project = Project::new();
        project.write("providers.tf", SANDBOX);
        project.write(
            "main.tf",
            r#"resource "sandbox_appliance" "a" {
                 name         = "a"
                 boot_seconds = 0
                 lifecycle { create_before_destroy = true }
               }"#,
        );
        project.run("apply -auto-approve");
        project.write(".sandbox/outage", "");
        let line = "apply -auto-approve -refresh=false -replace=sandbox_appliance.a";
        Running::until(&project, line, "unavailable").end(signal);
        std::fs::remove_file(project.path(".sandbox/outage")).unwrap();
        let printed = project.run("apply -auto-approve");
        assert!(printed.contains(next), "{printed}");
    }
}
