//! A delete that runs after its users have moved away never removes an object that stays.
//!
//! The cloud takes `web_1` and `WEB-1` for the path `web-1`, and a create there is an upsert.

use crate::project::Project;

/// Groups whose ids are their paths.
fn groups(paths: &[&str]) -> String {
    format!(
        "resource \"cloud_thing\" \"group\" {{\nfor_each = toset({paths:?})\npath = each.key\n}}\n"
    )
}

/// A user in the group at `path`, or in none.
fn user(name: &str, path: Option<&str>) -> String {
    let parent = path.map_or("null".into(), |path| format!("cloud_thing.group[{path:?}].id"));
    format!("resource \"cloud_user\" \"{name}\" {{\nname = \"{name}\"\nparent = {parent}\n}}\n")
}

/// Runs `test` on a project that has applied `text`, once for each route to a late delete.
fn on_both_routes(text: &str, test: impl Fn(&mut Project)) {
    for declares_in_use in [true, false] {
        let mut project = Project::default();
        project.cloud.world().declares_in_use = declares_in_use;
        project.apply(text).ok();
        test(&mut project);
    }
}

fn exists(project: &Project, path: &str) -> bool {
    project.cloud.world().things.contains_key(path)
}

fn in_web() -> String {
    groups(&["web-1"]) + &user("u", Some("web-1"))
}

const STEPS: &[&str] = &["state rm 'cloud_thing.group[\"web-1\"]'", "back in the configuration"];

#[test]
fn a_respelled_group_outlives_every_apply_and_its_user_stays_put() {
    for spelling in ["WEB-1", "web_1"] {
        on_both_routes(&in_web(), |project| {
            let respelled = groups(&[spelling]) + &user("u", None);
            for _ in 0..3 {
                let run = project.apply(&respelled).fails(STEPS);
                assert!(exists(project, "web-1") && !run.log.contains(&"update u".into()));
            }
            project.plan(&respelled).ok().says(&["may share one object"]);
        });
    }
}

#[test]
fn a_note_outweighs_reads_that_differ() {
    on_both_routes(&in_web(), |project| {
        let echoed = groups(&["web_1"]).replace("path =", "echo = \"new\"\npath =");
        project.apply(&in_web().replace("path =", "echo = \"old\"\npath =")).ok();
        for _ in 0..2 {
            project.apply(&(echoed.clone() + &user("u", None))).fails(STEPS);
        }
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn a_twin_that_terraform_made_before_it_failed_is_told_by_reads() {
    on_both_routes(&in_web(), |project| {
        let respelled = groups(&["web_1"]) + &user("u", None);
        project.as_terraform = true;
        project.apply(&respelled).fails(&["it is in use"]);
        project.as_terraform = false;
        project.apply(&respelled).fails(STEPS).says(&["they read the same"]);
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn an_object_that_reads_differently_needs_no_user() {
    let other = "resource \"cloud_thing\" \"other\" { zone = \"north\" }\n";
    on_both_routes(&(in_web().replace("path =", "zone = \"south\"\npath =") + other), |project| {
        project.apply(&(user("u", None) + other)).ok();
        assert!(!exists(project, "web-1"));
    });
}

#[test]
fn the_steps_for_two_objects_work() {
    on_both_routes(&in_web(), |project| {
        let wanted = groups(&["spare"]) + &user("u", None);
        project.apply(&wanted).fails(STEPS).says(&["it is in use"]);
        project.apply(&(groups(&["spare", "web-1"]) + &user("u", None))).ok();
        project.apply(&wanted).ok();
        assert!(exists(project, "spare") && !exists(project, "web-1"));
    });
}

#[test]
fn a_delete_that_the_api_allows_has_terraforms_outcome() {
    let named = |group: &str| format!("resource \"cloud_user\" \"u\" {{ name = {group} }}\n");
    let before = groups(&["old"]) + &named("cloud_thing.group[\"old\"].id");
    on_both_routes(&before, |project| {
        project.apply(&(groups(&["spare"]) + &named("\"none\""))).ok();
        assert!(!exists(project, "old"));
    });
}

#[test]
fn a_hold_of_another_kind_protects_nothing() {
    on_both_routes(&in_web(), |project| {
        let only_named = "resource \"cloud_user\" \"u\" { name = cloud_thing.group[\"web_1\"].id }";
        project.apply(&(groups(&["web_1"]) + only_named)).fails(STEPS);
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn a_twin_that_its_user_moves_to_outlives_that_user_leaving_later() {
    on_both_routes(&in_web(), |project| {
        project.apply(&(groups(&["web_1"]) + &user("u", Some("web_1")))).fails(&["it is in use"]);
        for _ in 0..2 {
            project.apply(&(groups(&["web_1"]) + &user("u", None))).fails(STEPS);
            assert!(exists(project, "web-1"));
        }
    });
}

#[test]
fn a_run_that_fails_between_two_users_leaves_the_twin_protected() {
    let before = groups(&["web-1", "b"]) + &user("u", Some("web-1")) + &user("v", Some("b"));
    on_both_routes(&before, |project| {
        let after = groups(&["x", "web_1"]) + &user("u", Some("x")) + &user("v", Some("web_1"));
        let failing = after.replace("name = \"v\"", "name = \"v\"\nquirk = \"fail update\"");
        let run = project.apply(&failing).fails(&["the API said no"]);
        assert!(run.log.contains(&"update u".into()), "{:?}", run.log);
        project.apply(&failing).fails(&["the API said no"]);
        project.apply(&after).fails(&["it is in use"]);
        assert!(exists(project, "web-1") && !exists(project, "b"));
    });
}

#[test]
fn a_late_delete_that_failed_is_finished_by_the_next_apply() {
    let other = "resource \"cloud_thing\" \"other\" { zone = \"north\" }\n";
    on_both_routes(&(in_web().replace("path =", "zone = \"south\"\npath =") + other), |project| {
        let moved = groups(&["green"]) + &user("u", Some("green")) + other;
        project.cloud.world().refuses_deletes = true;
        project.apply(&moved).fails(&["the API said no"]);
        project.cloud.world().refuses_deletes = false;
        assert_eq!(project.apply(&moved).ok().log, ["delete "]);
    });
}

#[test]
fn a_create_that_waits_for_the_user_may_be_the_same_object() {
    on_both_routes(&in_web(), |project| {
        let later = "resource \"cloud_thing\" \"later\" {\nname = \"later\"\npath = \"web_1\"\n\
                     depends_on = [cloud_user.u]\n}";
        project.apply(&(user("u", None) + later)).fails(STEPS);
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn a_partial_plan_makes_no_delete_late() {
    let twin = "resource \"cloud_thing\" \"twin\" { path = \"web_1\" }\n";
    on_both_routes(&in_web(), |project| {
        let targets = ["cloud_thing.group", "cloud_user.u"].map(|it| it.parse().unwrap());
        project.plan_options.selection = trueform_engine::Selection::Only(targets.into());
        project.apply(&(user("u", None) + twin)).fails(&["it is in use", "without -target"]);
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn a_difference_that_the_provider_only_echoes_shows_nothing() {
    on_both_routes(&in_web().replace("path =", "echo = \"old\"\npath ="), |project| {
        let respelled =
            groups(&["web_1"]).replace("path =", "echo = \"new\"\npath =") + &user("u", None);
        project.as_terraform = true;
        project.apply(&respelled).fails(&["it is in use"]);
        project.as_terraform = false;
        project.apply(&respelled).fails(STEPS).says(&["they read the same"]);
        assert!(exists(project, "web-1"));
    });
}

const ALIAS: &str = "provider \"cloud\" { alias = \"again\" }\n";

#[test]
fn another_provider_configuration_may_reach_the_same_object() {
    on_both_routes(&in_web(), |project| {
        let new =
            "resource \"cloud_thing\" \"new\" {\nprovider = cloud.again\npath = \"web-1\"\n}\n";
        project.apply(&(user("u", None) + ALIAS + new)).fails(STEPS);
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn an_idle_provider_configuration_is_read_through() {
    let other =
        "resource \"cloud_thing\" \"other\" {\nprovider = cloud.again\nzone = \"north\"\n}\n";
    let before = in_web().replace("path =", "zone = \"south\"\npath =") + ALIAS + other;
    on_both_routes(&before, |project| {
        project.apply(&(user("u", None) + ALIAS + other)).ok();
        assert!(!exists(project, "web-1"));
    });
}

#[test]
fn a_user_that_never_held_the_old_object_protects_nothing() {
    on_both_routes(&(in_web() + &user("v", None)), |project| {
        let after = groups(&["web_1"]) + &user("u", None) + &user("v", Some("web_1"));
        let run = project.apply(&after).fails(STEPS);
        assert!(!run.log.contains(&"update u".into()), "{:?}", run.log);
    });
}

#[test]
fn a_user_leaves_only_after_another_has_moved_to_the_new_object() {
    on_both_routes(&(in_web() + &user("v", Some("web-1"))), |project| {
        let mover = user("v", Some("web_1")).replace("parent", "quirk = \"fail update\"\nparent");
        let run = project.apply(&(groups(&["web_1"]) + &user("u", None) + &mover));
        assert!(!run.fails(&["the API said no"]).log.contains(&"update u".into()));
    });
}

fn import(id: &str) -> String {
    format!(
        "resource \"cloud_thing\" \"new\" {{ path = \"web-1\" }}\n\
         import {{\nto = cloud_thing.new\nid = \"{id}\"\n}}\n"
    )
}

#[test]
fn a_plan_that_destroys_what_it_imports_is_refused() {
    on_both_routes(&groups(&["web-1"]), |project| {
        for id in ["web-1", "WEB-1"] {
            project.plan(&import(id)).fails(&["cloud_thing.new", "group[\"web-1\"]", "moved"]);
        }
        let aliased = import("web-1").replace("{ path = \"web-1\" }", "{ provider = cloud.again }");
        project.plan(&(aliased + ALIAS)).fails(&["destroy an object that it imports"]);
        let forgotten = "removed {\nfrom = cloud_thing.group\nlifecycle { destroy = false }\n}";
        project.apply(&(import("web-1") + forgotten)).ok();
        assert!(exists(project, "web-1"));
    });
}

#[test]
fn an_import_under_another_spelling_needs_a_user() {
    on_both_routes(&in_web(), |project| {
        project.apply(&(import("web_1") + &user("u", None))).fails(STEPS);
        assert!(exists(project, "web-1"));
    });
}
