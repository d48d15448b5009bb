//! Where trueform plans otherwise than Terraform on purpose, and the switch that turns that off.
//! The scenarios in `conformance/need-as-terraform.txt` have Terraform's own results.

use trueform_engine::{Action, PlanMode, Selection};

use crate::project::{Project, Run};

fn data(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\nfrom = terraform_data.{from}\nto = terraform_data.{to}\n}}\n")
}

fn applied(text: &str) -> Project {
    let project = Project::default();
    project.apply(text).ok();
    project
}

/// The action on each object, in address order.
fn actions(run: Run) -> Vec<Action> {
    run.ok().plan.unwrap().changes.iter().map(|change| change.action).collect()
}

fn only(name: &str) -> Selection {
    Selection::Only(vec![format!("terraform_data.{name}").parse().unwrap()])
}

#[test]
fn an_ignored_path_means_the_same_however_it_is_spelt() {
    for (shape, path) in [("tomap", "input.a"), ("", "input[\"a\"]")] {
        let text = |a: u8, b: u8| {
            let input = format!("input = {shape}({{ a = {a}, b = {b} }})");
            data("a", &format!("{input}\nlifecycle {{ ignore_changes = [{path}] }}"))
        };
        let project = applied(&text(1, 1));
        assert_eq!(actions(project.plan(&text(2, 1))), [Action::NoOp], "{path}");
        assert_eq!(actions(project.plan(&text(1, 2))), [Action::Update], "{path}");
    }
}

#[test]
fn a_change_of_sensitivity_fires_no_trigger() {
    let follower = data("b", "lifecycle { replace_triggered_by = [terraform_data.a.input] }");
    let project = applied(&(data("a", "input = 1") + &follower));
    let run = project.plan(&(data("a", "input = sensitive(1)") + &follower));
    assert_eq!(actions(run), [Action::Update, Action::NoOp]);
}

#[test]
fn a_move_is_followed_by_the_one_that_count_implies() {
    let project = applied(&data("a", ""));
    let run = project.apply(&(data("b", "count = 1") + &moved("a", "b")));
    assert_eq!(actions(run), [Action::NoOp]);
    assert_eq!(project.addresses(), ["terraform_data.b[0]"]);
}

#[test]
fn only_the_keys_that_are_taken_stay_behind() {
    let project = applied(&(data("a", "count = 2") + &data("b", "count = 1")));
    let run = project.plan(&(data("b", "count = 2") + &moved("a", "b"))).says(&["a[0] stays"]);
    assert_eq!(actions(run), [Action::Delete, Action::NoOp, Action::NoOp]);
}

#[test]
fn a_targeted_plan_does_what_it_shows_and_minds_every_dependent() {
    let text = |count: u8, version: u8| {
        data("base", &format!("count = {count}\ntriggers_replace = {version}"))
            + &data(
                "top",
                "depends_on = [terraform_data.base]\nlifecycle { create_before_destroy = true }",
            )
    };
    let mut project = applied(&text(2, 1));
    project.plan_options.selection = only("top");
    assert_eq!(actions(project.apply(&text(1, 1))), [Action::NoOp, Action::NoOp]);

    project.apply(&text(2, 2)).ok();
    assert!(project.addresses().iter().all(|address| !address.ends_with('~')));

    project.plan_options.selection = only("base");
    assert_eq!(actions(project.plan(&text(2, 3))), [Action::CreateThenDelete; 2]);
}

#[test]
fn a_destroy_never_deletes_what_must_live_on() {
    let mut project = applied("resource \"cloud_thing\" \"a\" {}");
    let removed = "removed {\nfrom = cloud_thing.a\nlifecycle { destroy = false }\n}";
    project.plan_options.mode = PlanMode::Destroy;
    project.as_terraform = true;
    project.apply(removed).fails(&["Terraform would delete cloud_thing.a", "state rm"]);
    assert_eq!(project.addresses(), ["cloud_thing.a"]);

    project.as_terraform = false;
    assert_eq!(actions(project.apply(removed)), [Action::Forget]);
    assert_eq!(project.cloud.world().things.len(), 1);
}

#[test]
fn as_terraform_a_create_that_is_not_ready_is_tainted() {
    let mut project = Project::default();
    project.as_terraform = true;
    project.cloud.world().is_slow = true;
    project.apply("resource \"cloud_thing\" \"a\" {}").fails(&["not ready yet", "untaint"]);
    assert_eq!(project.addresses(), ["cloud_thing.a!"]);
}
