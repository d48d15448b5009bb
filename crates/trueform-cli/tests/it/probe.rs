//! The probe, on the sandbox. `interop/` has it find faults.

mod findings;
mod names;
mod pretend_api;
mod pretend_provider;

use serde_json::{Value as Json, json};

use crate::{Project, SANDBOX};

const KINDS: [&str; 6] = ["appliance", "cluster", "queue", "server", "volume", "volume_group"];

fn examples(hcl: &str) -> Project {
    let project = Project::new();
    project.write("main.tf", &format!("{SANDBOX}{hcl}"));
    project
}

/// The `coverage` events of a run that finds nothing.
fn coverage(project: &Project, flags: &str) -> Vec<Json> {
    let printed = project.run(&format!("probe -auto-approve -json {flags}"));
    let events = printed.lines().map(|line| line.parse::<Json>().unwrap());
    events.filter(|event| event["type"] == "coverage").collect()
}

fn count(project: &Project, kind: &str) -> usize {
    project.path(format!(".sandbox/sandbox_{kind}")).read_dir().unwrap().count()
}

#[test]
fn a_type_with_no_example_is_built_from_its_schema() {
    let project = examples("");
    // An appliance would take real seconds to boot.
    let flags: Vec<_> = KINDS[1..].iter().map(|kind| format!("-type=sandbox_{kind}")).collect();
    let covered = coverage(&project, &flags.join(" "));
    assert_eq!(covered.len(), flags.len());
    for (coverage, kind) in covered.iter().zip(&KINDS[1..]) {
        assert!(coverage["stopped"].is_null() && coverage["varied"] != json!([]), "{coverage}");
        assert_eq!(count(&project, kind), 0);
    }
}

#[test]
fn no_provisioner_runs_and_a_held_attribute_stays() {
    let project = examples(
        r#"resource "sandbox_queue" "jobs" {
             name = "jobs"
             provisioner "local-exec" { command = "touch ran" }
             lifecycle { prevent_destroy = true }
           }"#,
    );
    let covered = coverage(&project, "-hold=sandbox_queue.limit");
    assert_eq!(covered[0]["varied"], json!(["name"]));
    assert_eq!(covered[0]["restrained"], json!(["limit"]));
    assert!(!project.path("ran").exists() && !project.path("terraform.tfstate").exists());
    assert_eq!(count(&project, "queue"), 0);
}

#[test]
fn a_dependency_that_no_read_can_miss_is_not_reported_as_left() {
    let project = examples(
        r#"resource "terraform_data" "limit" { input = 3 }
           resource "sandbox_queue" "jobs" {
             name  = "jobs"
             limit = terraform_data.limit.output
           }"#,
    );
    let printed = project.run("probe -auto-approve");
    assert!(printed.contains("No findings") && !printed.contains("Left behind"), "{printed}");
}

#[test]
fn a_create_that_hangs_is_cut_off_and_its_object_destroyed() {
    let project = examples(
        r#"resource "sandbox_appliance" "slow" {
             name         = "slow"
             boot_seconds = 600
           }"#,
    );
    let output = project.command().args(["probe", "-auto-approve", "-time=4s"]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{printed}");
    assert!(printed.contains("its create did not end in time"), "{printed}");
    assert_eq!(count(&project, "appliance"), 0, "{printed}");
}

#[test]
fn the_report_is_one_page_that_takes_the_place_of_no_file_of_the_users() {
    let project = examples(r#"resource "sandbox_volume_group" "data" { name = "data" }"#);
    project.write("probe-findings/report.md", "mine");
    coverage(&project, "-seed=0");
    let read = |name: &str| std::fs::read_to_string(project.path(name)).unwrap();
    assert_eq!(read("probe-findings/report.md"), "mine");
    let page = read("probe-findings/report-2.md");
    assert!(page.contains("No findings in"), "{page}");
    assert!(page.contains("## Coverage\n\n- **sandbox_volume_group.data:**"), "{page}");
}

#[test]
fn only_the_files_of_earlier_findings_are_removed() {
    let project = examples(r#"resource "sandbox_volume_group" "data" { name = "data" }"#);
    let [bare, annotated, copied] = ["01-a_b-crash", "02-a_b-id_lost", "01-a_b-crash.old"]
        .map(|name| format!("probe-findings/{name}"));
    for folder in [&bare, &annotated, &copied] {
        for file in ["reproduce", "README.md", "common.tf", "start/main.tf", "step-1/main.tf"] {
            project.write(&format!("{folder}/{file}"), "# Usage: reproduce CLI [INIT-ARGS...]\n");
        }
    }
    let notes = ["notes.md", "step-1/plan.txt"].map(|name| format!("{annotated}/{name}"));
    for name in &notes {
        project.write(name, "mine");
    }
    project.write("probe-findings/probe-secrets.tfvars.json", "{}");
    coverage(&project, "-seed=0");
    let entries = |folder: &str| project.path(folder).read_dir().map_or(0, Iterator::count);
    assert_eq!(["probe-findings", &bare, &annotated, &copied].map(entries), [3, 0, 2, 5]);
    assert!(project.path("probe-findings/report.md").exists());
    assert!(notes.iter().all(|name| project.path(name).exists()));
    assert_eq!(entries(&format!("{annotated}/step-1")), 1);
}
