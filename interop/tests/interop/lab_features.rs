//! Each of the SDK's features beyond a resource's lifecycle, under every CLI that has it.

use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};
use crate::lab::{self, calls, project};

under!(
    [terraform, tofu, trueform]:
    functions,
    ephemeral_resources_are_renewed_and_closed,
    write_only_values_are_masked,
    state_upgrades,
    moves_between_types,
    a_framework_providers_state_is_taken_over,
    deprecations,
    private_data_and_local_settings,
    provider_meta,
    refreshes_share_calls,
    plans_are_reviewed_and_imports_resolved,
    unknown_provider_configuration,
);

// OpenTofu 1.11 has no identities.
under!([terraform, trueform]: identity);

const RECORD: &str = "resource \"lab_record\" \"it\" {\nname = \"it\"\n}\n";

fn functions(cli: Cli) {
    let config = r#"
        resource "terraform_data" "late" { input = "b" }
        output "path" { value = provider::lab::join_path(null, "a", terraform_data.late.output) }
        output "endpoint" { value = provider::lab::split_host("db:5432") }
    "#;
    let project = project(cli, config);
    project.apply().has("path = (known after apply)");
    assert_eq!(project.output("path"), "/srv/a/b");
    assert_eq!(project.output("endpoint"), json!({ "host": "db", "port": 5432 }));
    project.edit("db:5432", "db");
    project.edit("terraform_data.late.output", "\"\"");
    project.run(&["plan"], 1).has("address: must have a port").has("parts[1]: must be at least 1");
}

fn ephemeral_resources_are_renewed_and_closed(cli: Cli) {
    let config = r#"
        ephemeral "lab_token" "it" { ttl = "100ms" }
        resource "lab_record" "it" {
          name           = "it"
          password       = ephemeral.lab_token.it.secret
          await_renewals = 2
        }
    "#;
    let project = project(cli, config);
    project.run(&["plan", "-out=saved"], 0);
    calls(&project);
    project.run(&["apply", "saved"], 0);
    let calls = calls(&project);
    let last_renewal = calls.iter().rfind(|call| call.starts_with("renew")).unwrap();
    assert!(calls[0] == "open" && calls.contains(&"renew 2".into()), "{calls:?}");
    assert!(calls.iter().any(|call| call.starts_with("close")), "{calls:?}");
    assert_ne!(last_renewal, "renew 1");
    assert_eq!(lab::record(&project, "it")["password_length"], "fleeting-secret".len());
    lab::assert_in_no_file(&project, "fleeting-secret");
}

fn write_only_values_are_masked(cli: Cli) {
    let config = r#"
        variable "password" { ephemeral = true }
        resource "lab_record" "it" {
          name     = "it"
          password = var.password
        }
    "#;
    let mut project = project(cli, config);
    project.env.push(("TF_VAR_password".into(), "two words".into()));
    project.apply_fails().has("\"(sensitive value)\" has a space").lacks("two words");
    project.env[0].1 = "one-word".into();
    project.apply().lacks("one-word");
    assert_eq!(project.instance("lab_record.it")["attributes"]["password_length"], 8);
    project.plans_nothing();
    lab::assert_in_no_file(&project, "one-word");
}

fn identity(cli: Cli) {
    let project = project(cli, RECORD);
    project.apply();
    project.edit("= \"it\"", "= \"renamed\"");
    project.apply().has("0 added, 1 changed");
    assert_eq!(project.instance("lab_record.it")["identity"], json!({ "name": "renamed" }));

    project.run(&["state", "rm", "lab_record.it"], 0);
    let import =
        |name| format!("import {{\nto = lab_record.it\nidentity = {{ name = {name:?} }}\n}}");
    project.write("import.tf", &import("../x"));
    project.apply_fails().has("in the identity, name: must match");
    project.write("import.tf", &import("renamed"));
    project.apply().has("1 imported, 0 added, 0 changed");

    let mut state = project.state();
    state["resources"][0]["instances"][0]["identity_schema_version"] = json!(0);
    state["resources"][0]["instances"][0]["identity"] = json!({ "title": "renamed" });
    project.write("terraform.tfstate", &state.to_string());
    project.apply().has("0 added, 0 changed");
    assert_eq!(project.instance("lab_record.it")["identity"], json!({ "name": "renamed" }));
}

fn state_upgrades(cli: Cli) {
    let project = project(cli, RECORD);
    project.apply();
    let mut state = project.state();
    state["resources"][0]["instances"] =
        json!([{ "schema_version": 0, "attributes": { "title": "it", "size_gb": 1 } }]);
    project.write("terraform.tfstate", &state.to_string());
    project.run(&["plan", "-refresh=false", "-detailed-exitcode"], 0);
    project.apply().has("0 added, 0 changed, 0 destroyed");
    assert_eq!(project.instance("lab_record.it")["schema_version"], 2);
}

fn moves_between_types(cli: Cli) {
    let disk = "resource \"lab_disk\" \"it\" {\nname = \"it\"\nsize_gb = 1\n}\n";
    let project = project(cli, disk);
    project.apply();
    project
        .write("main.tf", &format!("{RECORD}moved {{\nfrom = lab_disk.it\nto = lab_record.it\n}}"));
    project.apply().has("0 added, 0 changed, 0 destroyed");
    assert_eq!(project.instance("lab_record.it")["attributes"]["size_mb"], 1024);

    project
        .write("main.tf", &format!("{disk}moved {{\nfrom = lab_record.it\nto = lab_disk.it\n}}"));
    project.run(&["plan"], 1).has("it takes over no other type");
}

fn a_framework_providers_state_is_taken_over(cli: Cli) {
    let project = project(cli, "resource \"random_pet\" \"it\" {}");
    project.apply();
    let name = project.instance("random_pet.it")["attributes"]["id"].clone();
    let record = json!({ "name": name, "size_mb": 1024, "rule": [] });
    project.write(&format!(".lab/{}.json", name.as_str().unwrap()), &record.to_string());
    let config = RECORD.replace("= \"it\"", &format!("= {name}"));
    project.write(
        "main.tf",
        &format!("{config}moved {{\nfrom = random_pet.it\nto = lab_record.it\n}}"),
    );
    project.apply().has("0 added, 0 changed, 0 destroyed");
    project.plans_nothing();
}

fn deprecations(cli: Cli) {
    let project = project(cli, RECORD);
    project.run(&["validate"], 0).lacks("eprecated");
    project.edit("name", "label = \"old\"\nname");
    project.write("disk.tf", "resource \"lab_disk\" \"it\" {\nname = \"disk\"\nsize_gb = 1\n}");
    let warnings = project.run(&["validate"], 0);
    warnings.has("label = \"old\"").has("Use `note` instead.").has("Use `lab_record`, with a");
}

fn private_data_and_local_settings(cli: Cli) {
    let project = project(cli, &RECORD.replace("name", "note = \"a\"\nprotected = true\nname"));
    project.apply();
    project.edit("\"a\"", "\"b\"");
    project.apply();
    assert!(calls(&project).contains(&"update it write 2".into()));
    project.run(&["destroy", "-auto-approve"], 1).has("set this to false and apply first");

    project.edit("true", "false");
    project.apply().has("1 changed");
    assert!(calls(&project).iter().all(|call| call.starts_with("read")));
    project.destroy();
    assert!(calls(&project).contains(&"delete it after Some(2) writes".into()));
}

fn provider_meta(cli: Cli) {
    let project =
        Project::new(cli, &format!("{}{RECORD}module \"m\" {{ source = \"./m\" }}", lab::REQUIRED));
    let module = r#"
        terraform {
          provider_meta "lab" { module = "acme/m" }
        }
        resource "lab_record" "inner" { name = "inner" }
        data "lab_lookup" "all" {}
    "#;
    project.write("m/main.tf", &format!("{}{module}", lab::REQUIRED));
    project.init();
    project.apply();
    assert_eq!(lab::record(&project, "inner")["made_by"], "acme/m");
    assert_eq!(lab::record(&project, "it")["made_by"], Json::Null);
    assert_eq!(project.instance("lab_lookup.all")["attributes"]["asked_by"], "acme/m");
}

fn refreshes_share_calls(cli: Cli) {
    let project =
        project(cli, "resource \"lab_record\" \"it\" {\ncount = 30\nname = \"r${count.index}\"\n}");
    project.apply();
    std::fs::remove_file(project.path(".lab/r7.json")).unwrap();
    calls(&project);
    project.plans_changes().has("1 to add, 0 to change");
    let shared = calls(&project);
    assert!(shared.len() < 30 && shared.contains(&"read r7".into()), "{shared:?}");

    project.write(".lab/refuse-read-many", "");
    project.plans_changes().has("1 to add, 0 to change");
}

/// Only trueform has a later round in which to read the data source.
fn unknown_provider_configuration(cli: Cli) {
    let config = r#"
        resource "terraform_data" "dir" { input = ".lab" }
        provider "lab" { dir = terraform_data.dir.output }
    "#;
    let project = project(cli, &format!("{config}{RECORD}"));
    project.apply().has("2 added");
    let replace = ["apply", "-auto-approve", "-replace=terraform_data.dir"];
    project.run(&replace, 0).has("lab_record was not refreshed").has("1 added, 0 changed");
    project.write("data.tf", "data \"lab_lookup\" \"all\" {}");
    if cli == Cli::Trueform {
        project.run(&replace, 0).took_rounds(2).has("data.lab_lookup.all: Read complete");
    } else {
        project.run(&replace, 1).has("`dir` is not known until apply").has("-target");
    }
}

const ACTION: &str = r#"
    variable "key" {
      ephemeral = true
      default   = "hush-hush"
    }
    action "lab_notify" "it" {
      config {
        message = "hello"
        times   = 2
        key     = var.key
      }
    }
    resource "lab_record" "it" {
      name = "it"
      lifecycle {
        action_trigger {
          events  = [after_create]
          actions = [action.lab_notify.it]
        }
      }
    }
"#;

#[test]
fn terraform_runs_actions() {
    let project = project(Cli::Terraform, ACTION);
    project.apply().has("sending 2 of 2 with (sensitive value)").lacks("hush-hush");
    assert_eq!(calls(&project), ["create it", "notify hello 9", "notify hello 9"]);
    project.write(".lab/refuse-notify", "");
    let invoke = ["apply", "-auto-approve", "-invoke=action.lab_notify.it"];
    project.run(&invoke, 1).has("the lab refuses to notify");
    project.edit("\"hello\"", "\"\"");
    project.run(&["validate"], 1).has("message: must be at least 1");
}

fn plans_are_reviewed_and_imports_resolved(cli: Cli) {
    let project = project(cli, "resource \"lab_disk\" \"it\" {\nname = \"it\"\nsize_gb = 8\n}\n");
    project.write(".lab/quota-gb", "4");
    project.run(&["plan"], 1).has("size_gb: exceeds the quota of 4");
    project.write(".lab/quota-gb", "8");
    project.run(&["plan", "-out=saved"], 0);
    project.write(".lab/quota-gb", "7");
    project.run(&["apply", "saved"], 1).has("size_gb: exceeds the quota of 7");
    assert!(!project.path(".lab/it.json").exists());

    project.write(".lab/it.json", r#"{"size_mb":8192}"#);
    project.run(&["import", "lab_disk.it", "#1"], 0);
    project.plans_nothing();
}

const QUERY: &str = r#"
    list "lab_record" "found" {
      provider         = lab
      include_resource = true
      limit            = 2
      config { prefix = "a" }
    }
"#;

#[test]
fn terraform_queries_and_imports_what_it_finds() {
    let project = project(Cli::Terraform, "");
    for name in ["a1", "a2", "a3", "b1"] {
        let record = json!({ "name": name, "size_mb": 7, "rule": [] });
        project.write(&format!(".lab/{name}.json"), &record.to_string());
    }
    project.write("all.tfquery.hcl", QUERY);
    let found = project.run(&["query", "-generate-config-out=found.tf"], 0);
    found.has("name=a1").has("name=a2").lacks("a3").lacks("b1");
    let pages = calls(&project).into_iter().filter(|call| call.starts_with("list"));
    assert_eq!(Vec::from_iter(pages), [r#"list after """#, r#"list after "a1""#]);
    project.apply().has("2 imported, 0 added, 0 changed");
    project.write(".lab/refuse-list", "");
    project.run(&["query"], 1).has("the lab refuses to list");
}

#[test]
fn an_interrupt_ends_a_query_between_its_pages() {
    let project = project(Cli::Terraform, "");
    for name in ["a1", "a2"] {
        let record = json!({ "name": name, "size_mb": 7, "rule": [] });
        project.write(&format!(".lab/{name}.json"), &record.to_string());
    }
    project.write("all.tfquery.hcl", QUERY);
    project.write(".lab/hold-a2", "");
    project.write(".lab/calls", "");
    let mut query = project.spawn(&["query"]);
    query.wait_until("asked for a second page", || project.read(".lab/calls").contains("a1"));
    query.signal_group(Signal::SIGINT);
    query.wait().1.has("interrupted while waiting for the page");
}

#[test]
fn trueform_refuses_actions_and_queries_by_name() {
    let project = project(Cli::Trueform, RECORD);
    project.write("all.tfquery.hcl", QUERY);
    project.run(&["query"], 1).has("does not support").has("query");
    project.write("main.tf", ACTION);
    project.run(&["plan"], 1).has("\"action\"").has("\"action_trigger\"");
}
