//! Deleting a parent that its child is moving away from.

use crate::project::Project;

/// A child in the parent `name`. `extra` goes in the parent's block.
fn family(name: &str, extra: &str) -> String {
    format!(
        "resource \"cloud_thing\" \"{name}\" {{\nname = \"{name}\"\n{extra}\n}}\n\
         resource \"cloud_thing\" \"child\" {{\nname = \"child\"\nparent = cloud_thing.{name}.id\n}}\n"
    )
}

fn started(declares_in_use: bool, extra: &str) -> Project {
    let project = Project::default();
    project.cloud.world().declares_in_use = declares_in_use;
    project.apply(&family("old", extra)).ok();
    project
}

#[test]
fn terraforms_order_fails_and_can_be_asked_for() {
    let mut project = started(true, "");
    project.apply_options.terraform_order = true;
    let run = project.apply(&family("new", "")).fails(&["it is in use"]);
    assert!(!run.log.contains(&"update child".into()), "{:?}", run.log);
}

#[test]
fn as_terraform_no_delete_is_late() {
    for declares_in_use in [true, false] {
        let mut project = started(declares_in_use, "");
        project.as_terraform = true;
        let run = project.apply(&family("new", "")).fails(&["it is in use"]);
        assert!(!run.log.contains(&"update child".into()), "{:?}", run.log);
        assert!(run.plan.unwrap().changes.iter().all(|change| change.released_by.is_empty()));
    }
}

#[test]
fn terraforms_order_is_refused_for_a_late_delete_that_was_begun() {
    let mut project = started(false, "quirk = \"fail delete\"");
    project.apply(&family("new", "")).fails(&["its users have moved"]);
    for as_terraform in [true, false] {
        project.as_terraform = as_terraform;
        project.apply_options.terraform_order = !as_terraform;
        let run = project.apply(&family("new", "")).fails(&["late delete of cloud_thing.old"]);
        assert!(run.log.is_empty(), "{:?}", run.log);
    }
}

#[test]
fn a_declared_type_is_released_first_and_the_plan_says_so() {
    let run = started(true, "").apply(&family("new", "")).ok();
    assert_eq!(run.log, ["create new", "update child", "delete old"]);
    let changes = run.plan.unwrap().changes;
    assert_eq!(changes[2].released_by, [changes[0].address.instance.clone()]);
}

#[test]
fn any_refused_delete_is_tried_again_after_its_release() {
    let project = started(false, "");
    let run = project.apply(&family("new", "")).ok();
    assert_eq!(run.log[2..], ["update child", "delete old"]);
    assert!(project.notices().contains("refused to delete cloud_thing.old"));
    assert_eq!(project.addresses(), ["cloud_thing.child", "cloud_thing.new"]);
}

#[test]
fn a_delete_that_fails_twice_is_reported_once() {
    let project = started(false, "quirk = \"fail delete\"");
    let run = project.apply(&family("new", "")).fails(&["the API said no"]);
    let summaries: Vec<_> = run.diagnostics.iter().map(|error| &*error.summary).collect();
    assert_eq!(summaries, ["API error", "The delete failed although its users have moved"]);
    assert_eq!(run.log.iter().filter(|line| *line == "delete old").count(), 2);
}

#[test]
fn nothing_is_retried_when_the_update_is_blocked_by_something_else_too() {
    let run = started(false, "").apply(&family("new", "quirk = \"fail create\""));
    assert_eq!(run.fails(&["it is in use", "the API said no"]).log.len(), 2);
}

#[test]
fn a_create_that_takes_over_the_object_trips_the_guard_on_both_routes() {
    for declares_in_use in [true, false] {
        let project = started(declares_in_use, "path = \"shared\"");
        let renamed = family("new", "path = \"shared\"");
        project.apply(&renamed).fails(&["cloud_thing.old", "cloud_thing.new", "state rm"]);
        assert!(project.cloud.world().things.contains_key("shared"));
        project.plan(&renamed).ok().says(&["may share one object"]);
    }
}

#[test]
fn replacing_a_parent_in_place_warns_that_it_needs_the_other_order() {
    started(true, "").plan(&family("old", "zone = \"z\"")).ok().says(&["create_before_destroy"]);
}

#[test]
fn a_release_that_would_make_a_cycle_is_dropped_with_a_warning() {
    let base = |name: &str| format!("resource \"cloud_thing\" \"base\" {{ name = \"{name}\" }}\n");
    let project = Project::default();
    project.cloud.world().declares_in_use = true;
    project.apply(&(base("one") + &family("old", "depends_on = [cloud_thing.base]"))).ok();
    let run = project.plan(&(base("two") + &family("new", "depends_on = [cloud_thing.base]")));
    let plan = run.ok().says(&["would make a cycle"]).plan.unwrap();
    assert!(plan.changes.iter().all(|change| change.released_by.is_empty()));
}

#[test]
fn a_provider_may_be_configured_from_an_object_that_is_replaced_with_its_own() {
    let text = |rev: u8| {
        format!(
            "resource \"terraform_data\" \"host\" {{ triggers_replace = {rev} }}\n\
             provider \"cloud\" {{ endpoint = terraform_data.host.id }}\n\
             resource \"cloud_thing\" \"a\" {{\nname = \"a\"\nzone = {rev}\n}}"
        )
    };
    let project = Project::default();
    project.apply(&text(1)).ok();
    assert_eq!(project.apply(&text(2)).ok().log, ["delete a", "create a"]);
}

#[test]
fn a_removed_object_that_created_first_is_deleted_before_its_replaced_dependency() {
    let pool = |zone| {
        format!("resource \"cloud_thing\" \"pool\" {{\nname = \"pool\"\nzone = {zone}\n}}\n")
    };
    let user = "resource \"cloud_user\" \"user\" {
                  name   = \"user\"
                  parent = cloud_thing.pool.id
                  lifecycle { create_before_destroy = true }
                }";
    let project = Project::default();
    project.apply(&(pool(1) + user)).ok();
    assert_eq!(project.apply(&pool(2)).ok().log, ["delete user", "delete pool", "create pool"]);
}
