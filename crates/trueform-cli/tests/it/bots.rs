//! The lines by which tfcmt and Atlantis read a plan, as `docs/tools.md` lists them.

use std::fs;

use regex_lite::Regex;

use crate::{Project, SANDBOX};

const BEFORE: &str = r#"
resource "sandbox_queue" "drifts" { name = "jobs" }
resource "terraform_data" "reader" { input = sandbox_queue.drifts.id }
resource "terraform_data" "goes" {}
resource "terraform_data" "old" { triggers_replace = 1 }
resource "terraform_data" "before" {}
resource "terraform_data" "triggered" {}
"#;

const AFTER: &str = r#"
resource "sandbox_queue" "drifts" { name = "jobs" }
resource "terraform_data" "reader" { input = sandbox_queue.drifts.id }
resource "terraform_data" "after" {}
resource "terraform_data" "found" { input = 1 }
resource "terraform_data" "new" {
  lifecycle { replace_triggered_by = [terraform_data.reader] }
}
resource "terraform_data" "triggered" {
  lifecycle { replace_triggered_by = [terraform_data.reader] }
}
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
moved {
  from = terraform_data.before
  to   = terraform_data.after
}
import {
  to = terraform_data.found
  id = "x"
}
"#;

/// Runs a command as Atlantis does, and gives both of its streams.
fn run(project: &Project, line: &str) -> String {
    let mut command = project.command();
    let output = command.args(line.split(' ')).env("TF_IN_AUTOMATION", "true").output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn applied(configuration: &str) -> Project {
    let project = Project::new();
    project.write("main.tf", &format!("{SANDBOX}{configuration}"));
    project.run("init -input=false -upgrade");
    project.run("apply -auto-approve");
    project
}

/// Each pattern must match whole lines, and after the one before it.
#[track_caller]
fn has_lines(text: &str, patterns: &[&str]) {
    let mut rest = text;
    for pattern in patterns {
        let found = Regex::new(&format!("(?m)^{pattern}$")).unwrap().find(rest);
        rest = &rest[found.unwrap_or_else(|| panic!("wanted {pattern:?} in:\n{text}")).end()..];
    }
}

#[test]
fn a_plan_has_the_drift_the_diff_and_the_summary() {
    let project = applied(BEFORE);
    fs::remove_dir_all(project.path(".sandbox")).unwrap();
    project.write("main.tf", &format!("{SANDBOX}{AFTER}"));
    let plan = run(&project, "plan -input=false -refresh -out default.tfplan");
    // Atlantis drops everything up to the last such line.
    let (_, shown) = plan.rsplit_once("Refreshing state...").unwrap();
    has_lines(
        shown,
        &[
            "Note: Objects have changed outside of Terraform",
            "  # sandbox_queue.drifts has been deleted",
            "Unless you have made equivalent changes to your configuration.*",
            "Terraform will perform the following actions:",
            "  # sandbox_queue.drifts will be created",
            r#"  \+ resource "sandbox_queue" "drifts" \{"#,
            r#"      \+ name += "jobs""#,
            "  # terraform_data.before has moved to terraform_data.after",
            r#"  # terraform_data.found will be updated in-place\n  # \(imported from "x"\)"#,
            "  # terraform_data.goes will be destroyed",
            r"  # terraform_data.new must be replaced\n  # \(moved from terraform_data.old\)",
            "  # terraform_data.reader will be updated in-place",
            "  # terraform_data.triggered must be replaced",
            r"Plan: 1 to import, 3 to add, 2 to change, 3 to destroy\.",
        ],
    );
    let apply = run(&project, "apply -input=false default.tfplan");
    has_lines(&apply, &["Apply complete! Resources: 1 imported, 3 added, .*"]);
}

#[test]
fn drift_that_the_plan_leaves_alone_is_shown_only_if_a_change_reads_it() {
    const QUEUE: &str = r#"resource "sandbox_queue" "it" {
  name = "jobs"
  lifecycle { ignore_changes = [name] }
}
"#;
    let project = applied(QUEUE);
    for file in fs::read_dir(project.path(".sandbox/sandbox_queue")).unwrap() {
        let path = file.unwrap().path();
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("jobs", "tasks")).unwrap();
    }
    for (attribute, is_shown) in [("name", true), ("id", false)] {
        project.write("a.tf", &format!("output \"a\" {{ value = sandbox_queue.it.{attribute} }}"));
        let plan = run(&project, "plan");
        assert_eq!(plan.contains("# sandbox_queue.it has changed"), is_shown, "{plan}");
    }
}

#[test]
fn a_plan_without_actions_says_so_or_lists_its_outputs() {
    let project = applied("");
    let nothing = r"No changes\. Your infrastructure matches the configuration\.";
    has_lines(&run(&project, "plan"), &[nothing]);
    project.write("outputs.tf", "output \"a\" { value = 1 }");
    has_lines(&run(&project, "plan"), &["Changes to Outputs:", r"  \+ a = 1"]);
}

#[test]
fn only_the_destroy_command_ends_in_other_words_than_an_apply() {
    const ONE: &str = r#"resource "terraform_data" "a" {}"#;
    let complete = r"Apply complete! Resources: 0 added, 0 changed, 1 destroyed\.";
    let project = applied(ONE);
    project.run("plan -destroy -out saved");
    has_lines(&run(&project, "apply saved"), &[complete]);
    has_lines(&run(&applied(ONE), "apply -destroy -auto-approve"), &[complete]);
    has_lines(&run(&applied(ONE), "destroy -auto-approve"), &["Destroy complete! .*"]);
}

#[test]
fn errors_and_warnings_start_a_line_after_the_plan() {
    let project = applied("");
    project.write("a.tf", r#"resource "terraform_data" "a" {}"#);
    has_lines(&run(&project, "plan -target=terraform_data.a"), &["Plan: 1 to .*", "Warning: .+"]);
    project.write("b.tf", r#"output "b" { value = file("missing") }"#);
    has_lines(&run(&project, "plan"), &["Error: .+"]);
}

#[test]
fn version_names_the_terraform_that_atlantis_looks_for() {
    has_lines(&Project::new().run("version"), &[r".*Terraform v1\.\d+\.\d+(\s.*)?"]);
}
