//! A replacement whose trigger has fired, and that the same apply does not get to.

use trueform_engine::{PlanMode, PlanOptions, Selection};
use trueform_value::Value;

use crate::blocks::{applied, expand, only, planned};
use crate::cloud::with;
use crate::project::Project;

/// A server that follows an image, which has `body`.
fn following(body: &str) -> String {
    format!("image: {body}\nserver: follows image")
}

fn plans(project: &mut Project, text: &str) -> Vec<String> {
    project.plan_options = Default::default();
    planned(&project.plan(&expand(text)).ok())
}

#[test]
fn it_outlives_a_target_or_an_exclusion_and_is_made_once() {
    let without_server = Selection::Except(vec!["cloud_thing.server".parse().unwrap()]);
    for selection in [only(&["image"]), without_server] {
        let mut project = applied(&following("parent = 1"));
        let text = following("parent = 2");
        project.plan_options.selection = selection;
        assert_eq!(project.apply(&expand(&text)).ok().log, ["update image"]);

        project.plan_options = Default::default();
        let run = project.apply(&expand(&text)).ok();
        assert_eq!(run.log, ["delete server", "create server"]);
        let change = &run.plan.unwrap().changes[1];
        assert_eq!(change.cause.as_ref().unwrap().to_string(), "cloud_thing.image");
        assert!(change.yields_to_untaint);
        assert!(plans(&mut project, &text).is_empty());
    }
}

#[test]
fn it_outlives_a_source_that_is_deleted_and_then_fails_to_be_created() {
    let mut project = applied(&following("zone = 1"));
    project.plan_options.selection = only(&["image"]);
    project.cloud.world().failing = Some("create image".into());
    project.apply(&expand(&following("zone = 2"))).fails(&["said no"]);
    assert_eq!(
        plans(&mut project, &following("zone = 2")),
        ["Create image", "DeleteThenCreate server"]
    );
}

#[test]
fn an_update_that_fails_owes_it_only_if_it_took_effect() {
    let mut project = applied(&following("parent = 1"));
    project.plan_options.selection = only(&["image"]);
    project.cloud.world().failing = Some("update image".into());
    project.apply(&expand(&following("parent = 2"))).fails(&["said no"]);
    assert!(plans(&mut project, &following("parent = 1")).is_empty());

    project.cloud.world().failing = None;
    project.cloud.world().losing_reply = Some("update image".into());
    project.plan_options.selection = only(&["image"]);
    let text = following("parent = 2");
    project.apply(&expand(&text)).fails(&["connection broke"]);
    assert_eq!(plans(&mut project, &text), ["DeleteThenCreate server"]);

    // Once a refresh has stored the image, no later one would see that it changed.
    project.plan_options.mode = PlanMode::RefreshOnly;
    project.plan_options.selection = only(&["image"]);
    project.apply(&expand(&text)).ok();
    assert_eq!(plans(&mut project, &text), ["DeleteThenCreate server"]);
}

/// A project whose image has been updated to match `text`, with no word of whether that worked.
fn in_doubt(before: &str, text: &str) -> Project {
    let mut project = applied(before);
    project.plan_options.selection = only(&["image"]);
    project.cloud.world().losing_reply = Some("update image".into());
    project.apply(&expand(text)).fails(&["connection broke"]);
    project
}

#[test]
fn a_doubt_outlives_an_update_of_the_dependent_with_no_refresh() {
    let text = |parent: u8, echo: u8| {
        following(&format!("parent = {parent}")) + &format!("; echo = {echo}")
    };
    let mut project = in_doubt(&text(1, 1), &text(2, 1));
    project.plan_options = PlanOptions { skip_refresh: true, ..PlanOptions::default() };
    assert_eq!(project.apply(&expand(&text(1, 2))).ok().log, ["update server"]);
    assert_eq!(plans(&mut project, &text(2, 2)), ["DeleteThenCreate server"]);
}

#[test]
fn a_doubt_ends_with_an_update_that_finds_the_source_as_it_was() {
    let text = |parent: u8, echo: u8| {
        following(&format!("parent = {parent}")) + &format!("; echo = {echo}")
    };
    let mut project = applied(&text(1, 1));
    project.plan_options.selection = only(&["image"]);
    project.cloud.world().failing = Some("update image".into());
    project.apply(&expand(&text(2, 1))).fails(&["said no"]);
    let has_note =
        |project: &Project| project.state().objects.values().any(|it| it.notes.triggered.is_some());
    assert!(has_note(&project));
    project.plan_options.selection = Selection::All;
    assert_eq!(project.apply(&expand(&text(1, 2))).ok().log, ["update server"]);
    assert!(!has_note(&project));
}

#[test]
fn a_destroy_of_something_else_that_reads_the_source_does_not_hide_its_change() {
    const OTHER: &str = "\nother: provider = cloud.inner\n\
                         provider \"cloud\" {\nalias = \"inner\"\nendpoint = cloud_thing.image.id\n}";
    let text = |parent: u8| following(&format!("parent = {parent}")) + OTHER;
    let mut project = in_doubt(&text(1), &text(2));
    project.plan_options.mode = PlanMode::Destroy;
    project.plan_options.selection = only(&["other"]);
    assert_eq!(project.apply(&expand(&text(2))).ok().log, ["delete other"]);
    assert_eq!(plans(&mut project, &text(2)), ["Create other", "DeleteThenCreate server"]);
}

#[test]
fn a_refused_update_that_returns_its_plan_owes_it_only_if_the_source_then_differs() {
    for (found, wanted) in [("1", &[][..]), ("2", &["DeleteThenCreate server"])] {
        let mut project = applied(&following("path = \"image\"; parent = 1"));
        project.plan_options.selection = only(&["image"]);
        project.cloud.world().pretending = Some("update image".into());
        let text = |parent| following(&format!("path = \"image\"; parent = {parent}"));
        project.apply(&expand(&text("2"))).fails(&["said no"]);
        project.plan_options.skip_refresh = true;
        project.plan_options.selection = Selection::All;
        project.apply(&expand(&text("2"))).ok();

        let mut world = project.cloud.world();
        let image = with(&world.things["image"], "parent", Value::string(found));
        world.things.insert("image".into(), image);
        drop(world);
        assert_eq!(plans(&mut project, &text(found)), wanted);
    }
}

#[test]
fn two_refusals_in_a_row_and_an_argument_that_is_never_read_owe_nothing() {
    let text = |parent: u8, echo: u8| {
        format!("image: parent = {parent}; echo = {echo}\nserver: follows image.parent")
    };
    let mut project = applied(&text(1, 1));
    project.plan_options.selection = only(&["image"]);
    project.cloud.world().pretending = Some("update image".into());
    project.apply(&expand(&text(2, 2))).fails(&["said no"]);
    project.plan_options.skip_refresh = true;
    project.apply(&expand(&text(3, 2))).fails(&["said no"]);
    assert!(plans(&mut project, &text(1, 2)).is_empty());
}

#[test]
fn a_key_fires_however_it_is_spelt_unless_as_terraform() {
    for (key, fires_for_terraform) in [("[\"a\"]", true), (".a", false)] {
        let text =
            |value: u8| format!("image: keys = {{ a = {value} }}\nserver: follows image.keys{key}");
        let mut project = applied(&text(1));
        assert_eq!(plans(&mut project, &text(2)), ["Update image", "DeleteThenCreate server"]);
        project.as_terraform = true;
        assert_eq!(plans(&mut project, &text(2)).len() == 2, fires_for_terraform);
    }
}

#[test]
fn as_terraform_nothing_is_noted() {
    let mut project = applied(&following("parent = 1"));
    project.plan_options.selection = only(&["image"]);
    project.as_terraform = true;
    project.apply(&expand(&following("parent = 2"))).ok();
    project.as_terraform = false;
    assert!(plans(&mut project, &following("parent = 2")).is_empty());
}

#[test]
fn only_the_instances_whose_sources_have_changed_owe_it() {
    let text = |revision: u8| {
        format!(
            "image: count = 2; parent = {revision}\nserver: count = 2; follows image[count.index]"
        )
    };
    let mut project = applied(&text(1));
    project.plan_options.selection = only(&["image[1]"]);
    project.apply(&expand(&text(2))).ok();
    let half = text(1).replace("parent = 1", "parent = count.index + 1");
    assert_eq!(plans(&mut project, &half), ["DeleteThenCreate server[1]"]);
}

#[test]
fn a_note_does_not_bring_back_an_object_that_has_been_deleted() {
    let project = applied(&following("parent = 1"));
    project.cloud.world().failing = Some("create server".into());
    project.apply(&expand(&following("parent = 2"))).fails(&["said no"]);
    assert_eq!(project.addresses(), ["cloud_thing.image"]);
}

#[test]
fn a_source_that_is_created_again_brings_a_warning_and_a_new_one_does_not() {
    let mut project = applied(&following("path = \"image\""));
    let text = expand(&following("path = \"image\""));
    project.cloud.world().things.remove("image");
    let run = project.plan(&text).ok().says(&["-replace=cloud_thing.server"]);
    assert_eq!(planned(&run), ["Create image"]);

    project.plan_options.mode = PlanMode::RefreshOnly;
    project.apply(&text).ok();
    project.plan_options.mode = PlanMode::Normal;
    project.plan(&text).ok().says(&["-replace=cloud_thing.server"]);

    assert!(applied("server:").plan(&text).diagnostics.is_empty());
}
