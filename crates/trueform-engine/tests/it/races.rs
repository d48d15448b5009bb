//! Steps that no dependency orders. The one that should come first is made slow, so that it would be
//! overtaken if nothing waited for it.

use crate::blocks::{applied, expand};
use crate::project::{Project, Run};

fn apply_with_slow(project: &Project, text: &str, slow: &str) -> Run {
    project.cloud.world().slow = Some(slow.into());
    project.apply(&expand(text))
}

/// A block that creates first, with one instance, which has `key` and `body`.
fn fleet(key: &str, body: &str) -> String {
    format!("fleet: for_each = toset([\"{key}\"]); creates first; {body}")
}

#[test]
fn an_object_is_deleted_before_another_takes_its_name() {
    for (old, new) in [
        ("old: name = \"site\"", "new: name = \"Site\""),
        ("old: path = \"a/b\"", "new: path = \"a/b\""),
        ("old: path = sensitive(\"a/b\")", "new: path = sensitive(\"a/b\")"),
    ] {
        let project = applied(old);
        let slow = if old.contains("name") { "delete site" } else { "delete old" };
        let run = apply_with_slow(&project, new, slow).ok();
        assert_eq!(run.log[0], slow);
        assert_eq!(project.cloud.world().things.len(), 1);
    }
}

#[test]
fn an_update_that_takes_a_name_waits_too() {
    let project = applied("old: name = \"site\"\nother:");
    let run = apply_with_slow(&project, "other: name = \"site\"", "delete site").ok();
    assert_eq!(run.log, ["delete site", "update site"]);
}

#[test]
fn names_that_shift_along_a_count_are_given_up_first() {
    let things = |names: &str| {
        format!(
            "a: count = 2; name = {names}[count.index]; path = {names}[count.index]; zone = {names}[count.index]"
        )
    };
    let project = applied(&things(r#"["x", "y"]"#));
    apply_with_slow(&project, &things(r#"["y", "z"]"#), "delete y").ok();
    assert!(project.cloud.world().things.keys().eq(["y", "z"]));
}

#[test]
fn an_object_of_another_name_does_not_wait() {
    let project = applied("old:");
    project.cloud.world().awaiting = Some(["delete old", "create new"]);
    let run = project.apply(&expand("new:")).ok();
    assert_eq!(run.log, ["create new", "delete old"]);
}

#[test]
fn as_terraform_nothing_waits_for_a_name() {
    let mut project = applied("old: name = \"site\"");
    project.as_terraform = true;
    project.cloud.world().awaiting = Some(["delete site", "create site"]);
    let run = project.apply(&expand("new: name = \"site\"")).ok();
    assert_eq!(run.log, ["create site", "delete site"]);
}

#[test]
fn a_delete_that_is_refused_or_never_reached_blocks_no_create() {
    for failing in ["delete site", "delete user"] {
        let project = applied("old: name = \"site\"\nuser: uses old");
        project.cloud.world().failing = Some(failing.into());
        let run =
            project.apply(&expand("new: name = \"site\"\nnext: uses new")).fails(&["said no"]);
        assert!(run.log.ends_with(&[failing.into(), "create site".into(), "create next".into()]));
    }
}

#[test]
fn a_name_gives_way_to_a_cycle_with_a_warning() {
    let family = |block: &str| {
        format!("{block}: name = \"site\"; creates first\nuser: parent = cloud_thing.{block}.id")
    };
    let run = applied(&family("old")).apply(&expand(&family("new"))).ok();
    let run = run.says(&["may remove a new object", "from = cloud_thing.old"]);
    assert_eq!(run.log, ["create site", "update user", "delete site"]);
}

#[test]
fn a_name_gives_way_to_a_late_delete() {
    let family =
        |block: &str| format!("{block}: name = \"site\"\nuser: parent = cloud_thing.{block}.id");
    let project = Project::default();
    project.cloud.world().declares_in_use = true;
    project.apply(&expand(&family("old"))).ok();
    let run = project.apply(&expand(&family("new"))).ok();
    assert_eq!(run.log, ["create site", "update user", "delete site"]);
}

#[test]
fn a_new_key_is_created_before_an_old_one_is_deleted() {
    let project = applied(&fleet("blue", "name = each.key"));
    let run = apply_with_slow(&project, &fleet("green", "name = each.key"), "create green").ok();
    assert_eq!(run.log, ["create green", "delete blue"]);
}

#[test]
fn an_old_key_stays_if_the_new_one_fails_unless_in_terraforms_order() {
    for terraform_order in [false, true] {
        let mut project = applied(&fleet("blue", "name = each.key"));
        project.apply_options.terraform_order = terraform_order;
        project.cloud.world().failing = Some("create green".into());
        let run = project.apply(&expand(&fleet("green", "name = each.key"))).fails(&["said no"]);
        assert_eq!(run.log.contains(&"delete blue".into()), terraform_order);
    }
}

#[test]
fn a_name_outranks_a_new_key_even_if_the_plan_does_not_know_it() {
    let source = |revision| {
        format!(
            "resource \"terraform_data\" \"name\" {{\ninput = \"site\"\ntriggers_replace = {revision}\n}}\n"
        )
    };
    for name in ["\"site\"", "terraform_data.name.output"] {
        let body = format!("name = {name}; path = {name}");
        let project = applied(&(source(1) + &fleet("blue", &body)));
        let run =
            apply_with_slow(&project, &(source(2) + &fleet("green", &body)), "delete site").ok();
        assert_eq!(run.log, ["delete site", "create site"]);
        assert_eq!(project.cloud.world().things.len(), 1);
    }
}

#[test]
fn an_unknown_name_that_turns_out_to_be_another_does_not() {
    let text = |key| {
        format!("resource \"terraform_data\" \"name\" {{ input = \"{key}\" }}\n")
            + &fleet(key, "name = terraform_data.name.output")
    };
    let run = apply_with_slow(&applied(&text("blue")), &text("green"), "create green").ok();
    assert_eq!(run.log, ["create green", "delete blue"]);
}

/// `terraform_data.name`, whose output is "site" and is not known before the apply.
const UNKNOWN_SITE: &str = "resource \"terraform_data\" \"name\" { input = \"site\" }\n";

#[test]
fn a_name_that_the_plan_did_not_know_waits_for_its_delete_and_for_nothing_else() {
    let project = applied("old: name = \"site\"");
    project.cloud.world().awaiting = Some(["create other", "create site"]);
    let text = format!("{UNKNOWN_SITE}new: name = terraform_data.name.output\nother:");
    let run = apply_with_slow(&project, &text, "delete site").ok();
    assert_eq!(run.log, ["delete site", "create site", "create other"]);
}

#[test]
fn such_a_name_gives_way_to_a_cycle_with_a_warning_too() {
    let family = |block: &str, name: &str| {
        format!("{block}: name = {name}; creates first\nuser: parent = cloud_thing.{block}.id")
    };
    let project = applied(&family("old", "\"site\""));
    let text = UNKNOWN_SITE.to_owned() + &family("new", "terraform_data.name.output");
    let run = project.apply(&expand(&text)).ok().says(&["may remove a new object"]);
    assert_eq!(run.log, ["create site", "update user", "delete site"]);
}

#[test]
fn the_next_plan_warns_of_a_refused_delete_whose_name_has_been_taken() {
    let project = applied("old: name = \"site\"");
    let text = expand("new: name = \"site\"");
    project.cloud.world().failing = Some("delete site".into());
    project.apply(&text).fails(&["said no"]);
    project.plan(&text).ok().says(&["state rm 'cloud_thing.old'"]);
}

#[test]
fn a_swap_of_names_under_create_before_destroy_brings_a_warning() {
    let pair = |names: &str| {
        format!(
            "a: count = 2; creates first; name = {names}[count.index]; zone = {names}[count.index]"
        )
    };
    let project = applied(&pair(r#"["x", "y"]"#));
    project.plan(&expand(&pair(r#"["y", "x"]"#))).ok().says(&["may remove a new object"]);
    assert!(project.plan(&expand(&pair(r#"["v", "w"]"#))).diagnostics.is_empty());
}

#[test]
fn an_old_key_stays_while_a_tainted_new_one_fails_again() {
    let project = applied(&fleet("blue", "name = each.key"));
    let text = expand(&fleet("green", "name = each.key; quirk = \"half create\""));
    for _ in 0..2 {
        assert_eq!(project.apply(&text).fails(&["never became ready"]).log, ["create green"]);
    }
}
