//! Changes that would only repeat. The cloud stores some arguments in upper case, which the result
//! of a write does not show.

mod histories;

use trueform_engine::{Handling, Plan, PlanMode};
use trueform_value::Code;

use crate::blocks::{expand, planned};
use crate::cloud::text;
use crate::project::{Project, Run};

/// A project whose cloud respells `argument`, and in which `blocks` have been applied.
fn respelling(argument: &'static str, blocks: &str) -> Project {
    let project = Project::default();
    project.cloud.world().is_instant = true;
    project.cloud.world().upper_cases.push(argument);
    project.apply(&expand(blocks)).ok();
    project
}

/// The repeats of the first change.
fn repeats(run: &Run) -> Vec<(String, Handling)> {
    let repeats = run.plan.as_ref().unwrap().changes[0].repeats.iter();
    repeats.map(|repeat| (repeat.path.to_string(), repeat.handling)).collect()
}

fn notes(project: &Project) -> usize {
    project.state().objects.values().map(|record| record.notes.repeats.len()).sum()
}

const EAST: &str = "a: zone = \"east\"";

#[test]
fn a_replacement_is_held_back_and_every_plan_names_both_values_and_the_edit() {
    let project = respelling("zone", EAST);
    for _ in 0..3 {
        let run = project.apply(&expand(EAST)).ok();
        let run = run.says(&["sent:  \"east\"", "reads: \"EAST\"", "set zone to \"EAST\""]);
        assert_eq!(repeats(&run), [("zone".into(), Handling::HeldBack)]);
        assert!(run.log.is_empty());
    }
}

#[test]
fn only_such_an_object_has_a_note_and_the_edit_ends_it() {
    let project = respelling("zone", &format!("{EAST}\nb: zone = \"WEST\""));
    assert_eq!(notes(&project), 1);
    let run = project.apply(&expand("a: zone = \"EAST\"\nb: zone = \"WEST\"")).ok();
    assert!(run.diagnostics.is_empty() && run.log.is_empty());
    assert_eq!(notes(&project), 0);
}

#[test]
fn another_argument_is_updated_in_place_or_replaces_by_itself() {
    let project = respelling("zone", EAST);
    let edited = format!("{EAST}; parent = 1");
    assert_eq!(project.apply(&expand(&edited)).ok().log, ["update a"]);
    assert!(project.apply(&expand(&edited)).ok().log.is_empty());

    let replacing = expand(&format!("{edited}; tier = 2"));
    let run = project.apply(&replacing).ok();
    assert_eq!(run.log, ["delete a", "create a"]);
    assert_eq!(run.plan.unwrap().changes[0].replace_paths.len(), 1);
    assert!(project.apply(&replacing).ok().log.is_empty());
}

#[test]
fn such_an_update_sends_the_held_argument_as_before_and_its_users_see_it_as_it_reads() {
    let blocks = |parent: u8| {
        format!("{EAST}; parent = {parent}\nb: echo = [cloud_thing.a.zone, {parent}][0]")
    };
    let project = respelling("zone", &blocks(1));
    project.cloud.world().upper_cases.clear();
    assert_eq!(project.apply(&expand(&blocks(2))).ok().log, ["update a", "update b"]);
    let world = project.cloud.world();
    let held: Vec<_> =
        world.things.values().map(|it| [text(it, "zone"), text(it, "echo")]).collect();
    assert_eq!(held, [["east", ""], ["", "EAST"]]);
}

#[test]
fn replace_a_trigger_and_the_switch_still_replace() {
    let blocks = |revision| format!("{EAST}; follows b\nb: parent = {revision}");
    let mut project = respelling("zone", &blocks(1));
    assert_eq!(
        planned(&project.plan(&expand(&blocks(2))).ok()),
        ["DeleteThenCreate a", "Update b"]
    );
    project.as_terraform = true;
    assert_eq!(planned(&project.plan(&expand(&blocks(1))).ok()), ["DeleteThenCreate a"]);
    project.as_terraform = false;
    project.plan_options.replace = vec!["cloud_thing.a".parse().unwrap()];
    assert_eq!(planned(&project.plan(&expand(&blocks(1))).ok()), ["DeleteThenCreate a"]);
}

#[test]
fn untaint_is_offered_for_an_object_that_differs_only_by_a_repeat() {
    let project = respelling("zone", EAST);
    let mut state = project.state();
    state.taint(&"cloud_thing.a".parse().unwrap()).unwrap();
    project.store(state);
    let change = project.plan(&expand(EAST)).ok().plan.unwrap().changes.remove(0);
    assert!(change.action.replaces() && change.yields_to_untaint);
}

/// The sample was saved with an update of `parent`, while a replacement for `zone` was held back.
#[test]
fn a_saved_plan_and_a_note_of_version_2_are_understood() {
    let plan = Plan::from_bytes(include_bytes!("../../formats/repeats-2.plan"), "sample").unwrap();
    assert_eq!(plan.changes[0].repeats[0].handling, Handling::HeldBack);
    let project = respelling("zone", EAST);
    project.store(plan.prior_state);
    let run = project.plan(&expand(EAST)).ok();
    assert_eq!(repeats(&run), [("zone".into(), Handling::HeldBack)]);
}

#[test]
fn a_taint_still_replaces() {
    let blocks = |quirk| format!("{EAST}; quirk = \"{quirk}\"");
    let project = respelling("zone", "");
    project.apply(&expand(&blocks("half create"))).fails(&["never became ready"]);
    assert_eq!(planned(&project.plan(&expand(&blocks(""))).ok()), ["DeleteThenCreate a"]);
}

#[test]
fn the_note_outlives_a_refresh_a_plan_without_one_a_failed_update_and_a_move() {
    let mut project = respelling("zone", EAST);
    project.plan_options.skip_refresh = true;
    project.apply(&expand(EAST)).ok();
    project.plan_options.skip_refresh = false;
    project.plan_options.mode = PlanMode::RefreshOnly;
    project.apply(&expand(EAST)).ok();
    project.plan_options.mode = PlanMode::Normal;
    project.cloud.world().failing = Some("update a".into());
    project.apply(&expand(&format!("{EAST}; parent = 1"))).fails(&["said no"]);
    let moved =
        "b: name = \"a\"; zone = \"east\"\nmoved {\nfrom = cloud_thing.a\nto = cloud_thing.b\n}";
    assert!(project.apply(&expand(moved)).ok().log.is_empty());
}

#[test]
fn an_update_is_marked_once_an_update_has_tried_it_and_can_be_skipped() {
    let blocks = expand("a: parent = \"x\"");
    let mut project = respelling("parent", "a: parent = \"x\"");
    project.plan_options.skip_repeats = true;
    let run = project.apply(&blocks).ok();
    assert!(repeats(&run).is_empty() && run.log == ["update a"]);

    let run = project.apply(&blocks).ok().says(&["left out"]);
    assert_eq!(repeats(&run), [("parent".into(), Handling::Skipped)]);
    assert!(run.log.is_empty());

    project.plan_options.skip_repeats = false;
    let run = project.apply(&blocks).ok().says(&["-skip-repeats"]);
    assert_eq!(repeats(&run), [("parent".into(), Handling::Planned)]);
    assert_eq!(run.log, ["update a"]);
}

#[test]
fn an_update_that_is_made_anyway_sends_what_is_configured() {
    let blocks = |echo| expand(&format!("a: password = \"hush\"; echo = {echo}"));
    let mut project = respelling("password", "a: password = \"hush\"; echo = 1");
    project.apply(&blocks(1)).ok();
    project.plan_options.skip_repeats = true;
    let run = project.plan(&blocks(2)).ok();
    assert_eq!(text(&run.plan.unwrap().changes[0].after, "password"), "hush");
}

#[test]
fn no_secret_is_in_a_warning_or_a_note() {
    let blocks = "a: zone = sensitive(\"hush\"); password = \"hush\"";
    let project = respelling("zone", "");
    project.cloud.world().upper_cases.push("password");
    project.apply(&expand(blocks)).ok();
    project.apply(&expand(blocks)).ok();
    let run = project.plan(&expand(blocks)).ok();
    assert_eq!(run.diagnostics.iter().filter(|it| it.code == Code::Repeat).count(), 2);
    let noted = format!("{:?}", project.state().objects.values().next().unwrap().notes);
    assert!(!format!("{}{noted}", run.diagnostics).to_lowercase().contains("hush"));
}

#[test]
fn a_long_value_is_shown_from_where_it_differs() {
    let blocks = format!("a: zone = \"{}east{}\"", "1".repeat(5000), "2".repeat(5000));
    let run = respelling("zone", &blocks).plan(&expand(&blocks)).ok().says(&["1east2", "1EAST2"]);
    assert!(run.diagnostics.to_string().len() < 1500);
}

#[test]
fn a_read_that_fails_after_a_write_fails_nothing_and_loses_no_note() {
    let project = respelling("zone", "");
    project.cloud.world().fails_reads = true;
    assert!(project.apply(&expand(EAST)).diagnostics.is_empty());
    assert_eq!(project.addresses(), ["cloud_thing.a"]);

    let mut project = respelling("zone", EAST);
    project.apply(&expand(EAST)).ok();
    project.cloud.world().fails_reads = true;
    project.plan_options.skip_refresh = true;
    assert_eq!(project.apply(&expand(&format!("{EAST}; parent = 1"))).ok().log, ["update a"]);
    assert_eq!(notes(&project), 1);
}

#[test]
fn drift_that_an_update_did_not_see_is_not_taken_for_a_repeat() {
    let mut project = respelling("parent", EAST);
    project.cloud.world().tamper("zone", "west");
    project.plan_options.skip_refresh = true;
    let edited = expand(&format!("{EAST}; echo = 1"));
    project.apply(&edited).ok();
    project.cloud.world().tamper("zone", "west");
    project.plan_options.skip_refresh = false;
    assert_eq!(planned(&project.plan(&edited).ok()), ["DeleteThenCreate a"]);
}

#[test]
fn an_update_that_the_api_is_slow_to_show_is_no_repeat() {
    let project = respelling("zone", "a: parent = 1");
    project.cloud.world().lags = true;
    assert_eq!(project.apply(&expand("a: parent = 2")).ok().log, ["update a"]);
    assert_eq!(notes(&project), 0);
}

#[test]
fn the_note_outlasts_a_time_under_ignore_changes() {
    let project = respelling("zone", EAST);
    for parent in ["null", "1"] {
        let ignoring =
            format!("{EAST}; parent = {parent}; lifecycle {{ ignore_changes = [zone] }}");
        assert!(project.apply(&expand(&ignoring)).diagnostics.is_empty());
    }
    assert!(project.apply(&expand(&format!("{EAST}; parent = 1"))).ok().log.is_empty());
}

#[test]
#[cfg(unix)]
fn a_create_whose_provisioner_fails_has_its_note_all_the_same() {
    let project = respelling("zone", "");
    let failing = format!("{EAST}; provisioner \"local-exec\" {{; command = \"false\"; }}");
    project.apply(&expand(&failing)).fails(&["Provisioner failed"]);
    assert_eq!((project.addresses(), notes(&project)), (vec!["cloud_thing.a!".into()], 1));
}
