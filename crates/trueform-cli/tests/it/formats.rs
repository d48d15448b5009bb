//! What a release stored opens whole. Each sample is a folder that a real run left behind.

use std::fs;

use crate::Project;

fn sample(name: &str) -> Project {
    let project = Project::new();
    project.copy_sample(name);
    project
}

/// The apply finishes the appliance that the sample's run began, and makes no other.
fn finishes_the_appliance(project: &Project, summary: &str) {
    let appliances = || {
        let files = project.path("cloud/sandbox_appliance").read_dir().unwrap();
        files.map(|file| file.unwrap().file_name()).collect::<Vec<_>>()
    };
    let before = appliances();
    let printed = project.run("apply -auto-approve");
    assert!(printed.contains(summary), "{printed}");
    assert_eq!(appliances(), before);
    project.run("plan -detailed-exitcode");
}

#[test]
fn state_version_4() {
    let project = sample("state-4");
    let stored = fs::read_to_string(project.path("terraform.tfstate")).unwrap();
    assert_eq!(project.json("state pull"), stored.parse::<serde_json::Value>().unwrap());
    project.run("plan -detailed-exitcode");
    assert!(!project.run("show").contains("not-a-real-secret"));
}

#[test]
fn saved_plan_version_1() {
    let project = sample("plan-1");
    let shown = project.run("show saved.plan");
    assert!(shown.contains("moved from terraform_data.note"), "{shown}");
    assert!(!shown.contains("another-made-up-one"), "{shown}");
    assert!(project.run("apply saved.plan").contains("2 added, 1 changed, 2 destroyed"));
    project.run("plan -detailed-exitcode -var=token=another-made-up-one");
}

/// The sample's run moved a volume to a new group, and failed before it deleted the old one.
#[test]
#[cfg_attr(windows, ignore = "needs sh")]
fn state_version_4_with_our_notes() {
    let project = sample("state-4-notes");
    let stored = fs::read_to_string(project.path("terraform.tfstate")).unwrap();
    assert_eq!(project.json("state pull"), stored.parse::<serde_json::Value>().unwrap());
    assert!(!project.run("show").contains("not-a-real-secret"));
    assert!(project.run("apply -auto-approve").contains("0 added, 0 changed, 1 destroyed"));
}

/// The sample's run applied a trigger, and failed before the replacement began.
#[test]
fn state_version_4_with_a_fired_trigger() {
    let project = sample("state-4-triggered");
    let stored = fs::read_to_string(project.path("terraform.tfstate")).unwrap();
    assert_eq!(project.json("state pull"), stored.parse::<serde_json::Value>().unwrap());
    assert!(project.run("apply -auto-approve").contains("1 added, 0 changed, 1 destroyed"));
}

/// The sample's run applied only the source of one trigger. Its plan does the same for another.
#[test]
fn state_version_4_with_guards_and_a_saved_plan_that_owes_a_replacement() {
    let project = sample("state-4-owed");
    let stored = fs::read_to_string(project.path("terraform.tfstate")).unwrap();
    assert_eq!(project.json("state pull"), stored.parse::<serde_json::Value>().unwrap());
    project.run("apply saved.plan");
    let planned = project.run("plan");
    for source in ["image", "kernel"] {
        assert!(planned.contains(&format!("the change to terraform_data.{source}")), "{planned}");
    }
    project.write("main.tf", "\n");
    let warned = project.command().arg("plan").output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&warned).contains("terraform_data.ledger had prevent_destroy"));
}

#[test]
fn saved_plan_version_2() {
    let project = sample("plan-2");
    assert!(!project.run("show saved.plan").contains("a-made-up-one"));
    project.write("name.txt", "edited\n");
    let refused = project.command().args(["apply", "saved.plan"]).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("name.txt has changed"));
    project.write("name.txt", "jobs\n");
    assert!(project.run("apply saved.plan").contains("2 added, 0 changed, 0 destroyed"));
}

/// The sample's round keeps an old object, and fires the trigger of one that waits.
#[test]
fn saved_plan_version_2_that_is_one_round() {
    let project = sample("plan-2-round");
    assert!(project.run("show saved.plan").contains("Waiting for a later round"));
    let first = project.command().args(["apply", "-out=next", "saved.plan"]).output().unwrap();
    assert_eq!(first.status.code(), Some(2));
    assert!(project.run("apply next").contains("1 added, 0 changed, 2 destroyed"));
}

/// The sample carries values that no later run could work out again.
#[test]
fn saved_plan_version_2_that_is_a_later_round() {
    let project = sample("plan-2-later-round");
    assert!(project.run("apply saved.plan").contains("1 added, 0 changed, 0 destroyed"));
    let outputs = project.json("output -json");
    assert_eq!(outputs["late"]["value"], outputs["early"]["value"]);
}

/// The sample's state file has the notice that it is behind the journal.
#[test]
fn journal_version_2() {
    let project = sample("journal-2");
    assert_eq!(project.run("state list"), "sandbox_appliance.slow\nsandbox_queue.first\n");
    finishes_the_appliance(&project, "0 added, 0 changed, 0 destroyed");
}

#[test]
fn journal_version_1() {
    let project = sample("journal-1");
    assert_eq!(project.run("state list"), "sandbox_appliance.slow\nsandbox_queue.first\n");
    finishes_the_appliance(&project, "0 added, 0 changed, 0 destroyed");
}

#[test]
fn checkpoint_version_1() {
    finishes_the_appliance(&sample("checkpoint-1"), "1 added, 0 changed, 0 destroyed");
}

#[test]
fn checkpoint_version_2() {
    finishes_the_appliance(&sample("checkpoint-2"), "1 added, 0 changed, 0 destroyed");
}

#[test]
fn private_state_version_1() {
    finishes_the_appliance(&sample("private-1"), "0 added, 1 changed, 0 destroyed");
}

/// The sample's run was killed while it waited for an appliance, which needed a group.
#[test]
fn probe_journal_version_1() {
    let project = sample("probe-journal-1");
    let count = |kind| project.path(format!("cloud/{kind}")).read_dir().unwrap().count();
    assert_eq!(count("sandbox_volume_group"), 1);
    let printed = project.run("probe -auto-approve -type=sandbox_volume_group");
    assert!(printed.contains("clear up 2 objects of an earlier run"), "{printed}");
    assert_eq!(count("sandbox_volume_group"), 0);
    assert!(
        printed.contains("Possibly left behind") && printed.contains("slowtfp7c3nz100"),
        "{printed}"
    );
    assert_eq!(fs::read(project.path(".terraform/probe-journal")).unwrap(), b"");
}
