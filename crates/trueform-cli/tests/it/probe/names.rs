//! The probe touches nothing that it did not make.

use serde_json::{Value as Json, json};
use trueform_probe::Report;

use super::pretend_api::{cases, provider};
use super::pretend_provider::FakeProvider;
use crate::Project;

const URI: &str = "http://api.invalid";

fn probe(blocks: &str) -> (FakeProvider, Report) {
    let fake = FakeProvider::new();
    let report = fake.probe(&Project::new().path(""), &(provider(URI) + blocks));
    (fake, report)
}

/// Why the example that is called `it` was not probed.
fn refusal(report: &Report) -> Option<&str> {
    let coverage =
        report.coverage.iter().find(|coverage| coverage.example.ends_with(".it")).unwrap();
    coverage.skipped.as_deref().or(coverage.failure.as_deref())
}

#[test]
fn a_name_is_its_own_wherever_it_is_repeated_or_the_example_is_refused() {
    let mut unexpected = Vec::new();
    for case in cases(URI) {
        let fake = FakeProvider::new();
        let report = fake.probe(&Project::new().path(""), &case.hcl);
        assert_eq!(fake.api.trespasses(), [""; 0], "{}", case.heading);
        match (case.refusal, refusal(&report)) {
            (None, None) => assert!(fake.api.writes() > 10, "{}", case.heading),
            (Some(expected), Some(reason)) if reason.contains(expected) => {}
            (_, reason) => unexpected.push(format!("{}: {reason:?}", case.heading)),
        }
    }
    assert_eq!(unexpected, [""; 0]);
}

#[test]
fn blocks_maps_and_keys_keep_the_new_name_through_every_variation() {
    let (fake, report) = probe(
        r#"resource "restapi_site" "it" {
             name    = "shop"
             slug    = "shop"
             options = { shop = "on", route = "/sites/SHOP/home" }
             mount { alias = "shop" }
           }"#,
    );
    assert_eq!(refusal(&report), None);
    let asked = fake.asked.lock().unwrap();
    let written: Vec<_> = asked.iter().filter(|object| !object.is_null()).collect();
    assert!(written.len() > 50);
    for site in written {
        let name = site["name"].as_str().unwrap();
        assert!(name.starts_with("shoptfp") && site["slug"] == name, "{site}");
        assert_eq!(site["options"][name], "on", "{site}");
        assert_eq!(site["options"]["route"], format!("/sites/{}/home", name.to_uppercase()));
        // A variation may change the case of the name, which leaves it the probe's own.
        let is_name = |mount: &Json| {
            mount["alias"].as_str().is_some_and(|alias| alias.to_lowercase() == name)
        };
        assert!(site["mount"].as_array().unwrap().iter().any(is_name), "{site}");
    }
}

#[test]
fn a_name_does_not_make_every_object_the_probes_own() {
    let examples = [
        r#"resource "restapi_settings" "it" { name = "corp" }"#,
        "resource \"restapi_site\" \"it\" {\n name = \"7\"\n replicas = 7\n}",
        "resource \"restapi_site\" \"it\" {\n name = \"ann@corp.invalid\"\n slug = \"shop\"\n}",
        "resource \"restapi_site\" \"it\" {\n name = \"Ann Smith\"\n owner = \"ann-smith\"\n}",
    ];
    for example in examples {
        let (fake, report) = probe(example);
        assert!(refusal(&report).is_some_and(|reason| reason.contains("-as-written")), "{example}");
        assert_eq!(fake.api.writes(), 0, "{example}");
    }
}

#[test]
fn an_object_that_turns_out_to_have_an_id_as_written_is_not_destroyed() {
    let with_sku = |sku: &str| {
        let data = format!("jsonencode({{ sku = {sku}, name = \"Widget\" }})");
        format!("resource \"restapi_object\" \"it\" {{\npath = \"/users\"\ndata = {data}\n}}")
    };
    let with_owner = "resource \"restapi_site\" \"it\" {\nname = \"shop\"\nowner = \"new\"\n}";
    let examples = [
        (with_sku("\"new\""), "new"),
        (with_sku("\"NEW\""), "new"),
        (with_sku("1001"), "1001"),
        (with_owner.into(), "new"),
    ];
    for (example, id) in examples {
        let (fake, report) = probe(&example);
        assert!(refusal(&report).unwrap().contains("may not be the probe's"), "{example}");
        assert_eq!(fake.api.writes(), 1);
        assert_eq!(report.leftovers[0].id.as_deref(), Some(id));
    }
}

#[test]
fn an_earlier_runs_object_with_no_name_is_not_destroyed_in_another_account() {
    let (fake, report) = after_a_kill_elsewhere(&[]);
    assert_eq!(fake.api.trespasses(), [""; 0]);
    assert_eq!(report.leftovers[0].id.as_deref(), Some("7"));
    assert!(report.leftovers[0].reason.contains("another account"), "{:?}", report.leftovers);
}

#[test]
fn a_name_that_a_read_only_keeps_from_the_state_vouches_for_nothing() {
    let (fake, report) = after_a_kill_elsewhere(&["anntfp7c3nz000"]);
    assert_eq!(fake.api.trespasses(), [""; 0]);
    assert_eq!(report.leftovers[0].names, ["anntfp7c3nz000"]);
}

/// Probes with the journal of a run whose object had the id 7, as someone else's has here.
fn after_a_kill_elsewhere(names: &[&str]) -> (FakeProvider, Report) {
    let project = Project::new();
    let fake = FakeProvider::new();
    let data = json!({ "name": names.first() }).to_string();
    let attributes = json!({ "id": "7", "path": "/users", "data": data });
    let state = json!({
        "version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "one", "outputs": {},
        "resources": [{
            "mode": "managed", "type": "restapi_object", "name": "it",
            "provider": "provider[\"registry.terraform.io/hashicorp/restapi\"]",
            "instances": [{ "schema_version": 0, "attributes": attributes }],
        }],
    });
    let no_settings = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let entry = json!({ "number": 0, "entry": {
        "address": "restapi_object.it", "settings": no_settings, "names": names,
        "state": state.to_string(), "doubt": null,
    }});
    project
        .write(".terraform/probe-journal", &format!("{{\"trueform_probe_journal\":1}}\n{entry}\n"));
    let report =
        fake.probe(&project.path(""), r#"resource "restapi_object" "it" { path = "/users" }"#);
    assert!(!report.leftovers[0].reason.contains("provider settings"), "{:?}", report.leftovers);
    (fake, report)
}
