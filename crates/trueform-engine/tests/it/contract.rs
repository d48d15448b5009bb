//! Providers that break the contract are named, and lose no object by it.

use crate::project::Project;

fn thing(quirk: &str) -> String {
    format!("resource \"cloud_thing\" \"a\" {{\nname = \"quiet\"\nquirk = \"{quirk}\"\n}}\n")
}

#[test]
fn a_plan_that_overrides_the_configuration_is_refused() {
    let words = ["hashicorp/cloud", "name", "\"quiet\"", "\"other\""];
    assert!(Project::default().apply(&thing("misplan")).fails(&words).log.is_empty());
}

#[test]
fn a_result_that_differs_from_the_plan_is_an_error_and_is_still_stored() {
    let project = Project::default();
    project.apply(&thing("shout")).fails(&["hashicorp/cloud", "\"quiet\"", "\"QUIET\""]);
    assert_eq!(project.addresses(), ["cloud_thing.a!"]);
}

#[test]
fn outputs_take_the_real_result_of_a_legacy_provider() {
    let project = Project::default();
    project.apply(&(thing("legacy shout") + "output \"name\" { value = cloud_thing.a.name }")).ok();
    assert_eq!(project.state().outputs["name"].value.as_str(), Some("QUIET"));
}

#[test]
fn a_dependent_that_trips_over_a_legacy_provider_names_the_real_culprit() {
    let user = "resource \"terraform_data\" \"user\" { input = cloud_thing.a.name }";
    let run = Project::default().apply(&(thing("legacy shout") + user));
    let diagnostics =
        run.fails(&["terraform_data.user", "may be cloud_thing.a", "hashicorp/cloud"]).diagnostics;
    assert!(!diagnostics.to_string().contains("builtin/terraform"), "{diagnostics}");
}

#[test]
fn a_secret_that_a_provider_quotes_is_hidden() {
    let text =
        "resource \"cloud_thing\" \"a\" {\npassword = \"hunter2\"\nquirk = \"quote password\"\n}";
    Project::default().plan(text).fails(&["(sensitive value) is weak"]);
}
