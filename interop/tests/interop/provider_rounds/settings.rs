//! Providers whose settings are unknown until apply: one on the SDK, and the Go restapi.

use std::collections::BTreeSet;

use serde_json::json;

use crate::harness::{Cli, Project};
use crate::lab;
use crate::rest_api::{Objects, serve_watched};

const LAB: &str = r#"
    resource "terraform_data" "dir" { input = ".lab" }
    provider "lab" { dir = terraform_data.dir.output }
    resource "lab_record" "it" { name = "it" }
"#;

#[test]
fn a_data_source_waits_for_its_providers_settings() {
    let lookup = r#"
        data "lab_lookup" "all" {}
        output "names" { value = data.lab_lookup.all.names }
    "#;
    let project = lab::project(Cli::Trueform, &format!("{LAB}{lookup}"));
    project.terraform_refuses().has("`dir` is not known until apply");
    project.plans_changes().has("2 to add").has("Waiting for a later round: data.lab_lookup.all");
    project.apply().took_rounds(2).has("2 added");
    assert_eq!(project.output("names"), json!(["it"]));
    project.has_converged();
}

#[test]
fn an_existing_object_waits_and_its_drift_is_mended() {
    let project = lab::project(Cli::Trueform, LAB);
    project.apply().took_rounds(1).has("2 added");
    std::fs::remove_file(project.path(".lab/it.json")).unwrap();
    project.edit("\".lab\"", "\"./.lab\"");
    project.terraform_plan(2).has("lab_record was not refreshed").has("0 to add");
    lab::calls(&project);

    let plan = project.plans_changes();
    plan.has("Waiting for a later round: lab_record.it").lacks("was not refreshed");
    assert_eq!(lab::calls(&project), [""; 0]);
    project.apply().took_rounds(2).has("1 added, 1 changed, 0 destroyed");
    assert_eq!(lab::record(&project, "it")["name"], "it");
    project.has_converged();
}

#[test]
fn an_existing_object_is_never_read_without_a_credential() {
    let config = r#"
        variable "key" { default = "first" }
        resource "terraform_data" "key" { input = var.key }
        provider "restapi" {
          uri     = "URL"
          headers = { X-Token = terraform_data.key.output }
        }
        resource "restapi_object" "note" {
          path = "/notes"
          data = jsonencode({ id = "a", signed = var.key })
        }
    "#;
    let objects = Objects::default();
    let (sender, tokens) = std::sync::mpsc::channel();
    let address = serve_watched(objects.clone(), move |request| {
        let token = request.headers().iter().find(|header| header.field.equiv("X-Token"));
        sender.send(token.map_or("none".into(), |header| header.value.to_string())).unwrap();
    });
    let tokens_sent = || tokens.try_iter().collect::<BTreeSet<String>>();
    let url = format!("http://{address}");
    let mut project = Project::new(Cli::Trueform, &config.replace("URL", &url));
    // A provider with unknown settings may turn to its defaults.
    project.env.push(("REST_API_URI".into(), url));
    project.init();
    project.apply().has("2 added");
    assert_eq!(tokens_sent(), ["first".into()].into());

    project.write("terraform.tfvars", r#"key = "second""#);
    project.apply().took_rounds(2).has("0 added, 2 changed, 0 destroyed");
    assert_eq!(objects.lock().unwrap()["/notes/a"]["signed"], "second");
    project.has_converged();
    assert_eq!(tokens_sent(), ["second".into()].into());
}
