//! Terraform and OpenTofu read and write a state that holds our notes.

use serde_json::json;

use super::{DATABASE, on_postgres};
use crate::harness::Cli;
use crate::postgres::Postgres;

under!([terraform, tofu]: every_note_is_read_past_and_dropped);

const OTHERS: &str = r#"
terraform {
  required_providers {
    postgresql = { source = "registry.terraform.io/hashicorp/postgresql" }
  }
}
resource "terraform_data" "secret" { input = sensitive("hush") }
resource "terraform_data" "copy" { input = terraform_data.secret.output }
resource "terraform_data" "image" { input = "first" }
resource "terraform_data" "server" {
  lifecycle { replace_triggered_by = [terraform_data.image] }
  provisioner "local-exec" {
    when    = destroy
    command = "true"
  }
}
resource "terraform_data" "ledger" {
  lifecycle { prevent_destroy = true }
}
"#;

fn every_note_is_read_past_and_dropped(cli: Cli) {
    let server = Postgres::start();
    let mut project = on_postgres(Cli::Trueform, &server, &format!("{DATABASE}{OTHERS}"));
    project.apply();
    project.edit("first", "second");
    project.run(&["apply", "-auto-approve", "-target=terraform_data.image"], 0);
    // These take a late delete, a failed update or a delete that is put off to come about.
    let mut state = project.state();
    let copy = &mut state["resources"][1]["instances"][0];
    copy["trueform_taken_over_by"] = "terraform_data.other".into();
    copy["trueform_released"] = json!({ "holds": [], "suspects": [] });
    copy["trueform_before_update"] = json!({ "input": "salt:hash" });
    copy["trueform_put_off"] = true.into();
    project.write("terraform.tfstate", &state.to_string());
    let stored = project.read("terraform.tfstate");
    for note in ["concealed", "guards", "repeats", "triggered", "triggered_by"] {
        assert!(stored.contains(&format!("\"trueform_{note}\"")), "it lacks {note}: {stored}");
    }

    let objects = project.run(&["state", "list"], 0).0;
    let id = project.instance("terraform_data.server")["attributes"]["id"].clone();
    project.cli = cli;
    project.init();
    project.edit("utf8", "UTF8");
    project.edit("= 5", "= 9");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    assert!(!project.read("terraform.tfstate").contains("trueform_"));

    project.cli = Cli::Trueform;
    project.init();
    project.plans_nothing();
    assert_eq!(project.run(&["state", "list"], 0).0, objects);
    assert_eq!(project.instance("terraform_data.server")["attributes"]["id"], id);
}
