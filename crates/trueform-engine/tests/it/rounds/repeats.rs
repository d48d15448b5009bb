//! Rounds do together what one apply would: nothing twice, and nothing is forgotten.

use std::collections::BTreeSet;

use super::{applied, keys, project, thing, users};
use crate::cloud;

#[test]
fn what_a_round_has_dealt_with_is_not_read_or_changed_again() {
    let text = thing("build", "zone = uuid()")
        + &thing("idle", "")
        + "resource \"cloud_user\" \"user\" { count = length(cloud_thing.build.id) * 0 + 1 }";
    let project = project();
    let run = project.apply(&text).ok();
    assert_eq!((run.rounds, run.log.len()), (2, 3));
    assert!(project.cloud.world().reads.is_empty());
}

#[test]
fn each_replace_flag_acts_once_in_the_round_of_its_instance() {
    let text = |names| keys(names) + &users("") + &thing("early", "");
    let mut project = applied(&text(&["a"]));
    let addresses = ["cloud_thing.early", "cloud_user.user[\"a\"]"];
    project.plan_options.replace = addresses.map(|it| it.parse().unwrap()).into();
    let run = project.apply(&text(&["a", "a"])).ok();
    assert_eq!(run.log, ["delete early", "create early", "delete a", "create a"]);
    assert!(run.diagnostics.is_empty(), "{}", run.diagnostics);
}

#[test]
fn a_trigger_that_fires_while_its_object_waits_outlives_the_run() {
    let text = |names, release| {
        keys(names)
            + &users("lifecycle { replace_triggered_by = [cloud_thing.release[each.key].echo] }")
            + &format!(
                "resource \"cloud_thing\" \"release\" {{
                   for_each = {{ a = {release}, b = 1 }}
                   name     = \"release\"
                   echo     = each.value
                 }}"
            )
    };
    let project = applied(&text(&["a", "b"], 1));
    let edited = text(&["b", "a"], 2);
    assert_eq!(project.apply_one_round(&edited).ok().log, ["update release"]);
    assert_eq!(project.apply(&edited).ok().log, ["delete a", "create a"]);
    assert!(project.apply(&edited).ok().log.is_empty());
}

#[test]
fn the_time_and_an_impure_local_value_are_the_same_in_every_round() {
    let stamp = "echo = \"${local.run} ${plantimestamp()}\"";
    let second = "resource \"cloud_user\" \"third\" {
                    count = length(cloud_user.user[\"a\"].id) * 0 + 1\n";
    let text = keys(&["a"])
        + &users(stamp)
        + &thing("first", stamp)
        + &format!("{second}{stamp}\n}}\nlocals {{ run = uuid() }}");
    let project = project();
    let run = project.apply(&text).ok();
    assert_eq!(run.rounds, 3);
    assert_eq!(run.last_plan.unwrap().timestamp, run.plan.unwrap().timestamp);
    let world = project.cloud.world();
    let stamps: BTreeSet<_> = world.things.values().map(|it| cloud::text(it, "echo")).collect();
    assert_eq!((world.things.len(), stamps.len()), (3, 1));
}

#[test]
fn a_provider_is_given_the_impure_value_that_an_earlier_round_stored() {
    let text = keys(&["a"])
        + &users("provider = cloud.inner")
        + "locals { host = uuid() }
           resource \"cloud_thing\" \"server\" { name = local.host }
           provider \"cloud\" {
             alias    = \"inner\"
             endpoint = \"at ${cloud_thing.server.id != \"\" ? local.host : \"\"}\"
           }";
    assert_eq!(project().apply(&text).ok().rounds, 2);
}

#[test]
fn a_module_has_the_same_instances_in_every_round() {
    let call = "module \"m\" {
                  source   = \"./m\"
                  for_each = { only = uuid() }
                  run      = each.value
                }\n-- m/main.tf\nvariable \"run\" {}\n";
    let project = project();
    let inside = keys(&["a"]) + &users("echo = var.run") + &thing("first", "echo = var.run");
    assert_eq!(project.apply(&(call.to_owned() + &inside)).ok().rounds, 2);
    let world = project.cloud.world();
    let runs: BTreeSet<_> = world.things.values().map(|it| cloud::text(it, "echo")).collect();
    assert_eq!((world.things.len(), runs.len()), (2, 1));
}

#[test]
fn an_output_and_a_condition_that_did_not_wait_keep_their_results() {
    let condition = "precondition {\ncondition = local.fine\nerror_message = \"No.\"\n}";
    let text = keys(&[])
        + &users("")
        + &thing("early", &format!("lifecycle {{\n{condition}\n}}"))
        + "locals { fine = true }\noutput \"run\" { value = uuid() }";
    let project = project();
    assert!(!project.apply(&text).ok().last_plan.unwrap().has_changes());
    assert_eq!(project.state().checks[0].status, trueform_state::CheckStatus::Pass);
}

#[test]
fn a_value_that_stays_unknown_ends_the_rounds() {
    let text =
        keys(&["a"]) + &users("").replace("keys.output", "keys.output[*] == [] ? [] : [uuid()]");
    let run = project().apply(&text).fails(&["The plan needs the value of for_each"]);
    assert_eq!(run.rounds, 1);
}

#[test]
fn a_target_is_reached_in_rounds_and_nothing_else_is() {
    let mut project = project();
    let target = "cloud_user.user".parse().unwrap();
    project.plan_options.selection = trueform_engine::Selection::Only(vec![target]);
    let text = keys(&["a"]) + &users("") + &thing("after", "depends_on = [cloud_user.user]");
    let run = project.apply(&text).ok();
    assert_eq!(super::waiting(&run), ["cloud_user.user: ForEach"]);
    assert_eq!(run.log, ["create a"]);
}
