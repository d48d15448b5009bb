//! A secret stays hidden when a Go provider quotes or escapes it, and hiding one troubles no peer.

use crate::harness::{Cli, Project};

fn assert_hidden(resource: &str, secret: &str) {
    let config = format!("variable \"secret\" {{ sensitive = true }}\n{resource}");
    let mut project = Project::new(Cli::Trueform, &config);
    project.env.push(("TF_VAR_secret".into(), secret.into()));
    project.init();
    for form in ["-no-color", "-json"] {
        project.run(&["plan", form], 1).has("(sensitive value)").lacks("hush");
    }
}

#[test]
fn quoted_as_go_quotes_a_string() {
    let resource = r#"resource "tls_private_key" "it" { algorithm = var.secret }"#;
    for secret in ["hush\"hush", "hush\nhush", "hush\\hush\u{7f}"] {
        assert_hidden(resource, secret);
    }
}

#[test]
fn escaped_as_go_writes_json() {
    let data = r#"
        data "external" "echo" {
          program = ["sh", "-c", "cat >&2; exit 1"]
          query   = { password = var.secret }
        }"#;
    assert_hidden(data, "hush&<hush>\u{2028}é");
}

#[test]
fn quoted_from_a_state_that_it_cannot_decode() {
    let project = Project::new(Cli::Trueform, r#"resource "null_resource" "it" {}"#);
    project.init();
    project.apply();
    let mut state = project.state();
    state["resources"][0]["instances"][0]["attributes"]["triggers"] = "hush".into();
    project.write("terraform.tfstate", &state.to_string());
    project.run(&["plan"], 1).has("(sensitive value)").lacks("hush");
}

#[test]
fn terraform_plans_no_change_to_what_is_concealed() {
    let config = r#"
        resource "terraform_data" "source" { input = sensitive("hush") }
        resource "terraform_data" "copy" { input = terraform_data.source.output }
        output "copy" { value = terraform_data.copy.output }"#;
    let mut project = Project::new(Cli::Trueform, config);
    project.apply().lacks("hush");
    assert!(project.read("terraform.tfstate").contains("trueform_concealed"));
    project.cli = Cli::Terraform;
    project.plans_nothing();
}
