//! What passes through to the wrapped provider, and back.

use serde_json::json;

use super::{go_provider, project};
use crate::harness::{Cli, Project, built};
use crate::lab;

under!([terraform, tofu, trueform]: both_protocols_pass_through);

/// `restapi` and the lab speak protocol 6, and the others 5.
#[test]
fn terraform_sees_the_same_schemas() {
    let names = ["local", "postgresql", "restapi", "time", "tls"];
    let mut binaries = Vec::from(names.map(|name| (name, go_provider(name))));
    binaries.push(("lab", built("terraform-provider-lab")));
    let wrapped = project(Cli::Terraform, &binaries, "");
    let wrapped = wrapped.run(&["providers", "schema", "-json"], 0).json();

    let blocks = names.map(|name| format!("provider {name:?} {{}}\n")).concat();
    let plain = lab::project(Cli::Terraform, &blocks);
    let plain = plain.run(&["providers", "schema", "-json"], 0).json();
    let plain = plain["provider_schemas"].as_object().unwrap();
    assert_eq!(plain.len(), binaries.len());
    for (source, schemas) in plain {
        let name = source.rsplit('/').next().unwrap();
        assert_eq!(wrapped["provider_schemas"][format!("trueform.local/wrapped/{name}")], *schemas);
    }
}

fn with_lab(cli: Cli, config: &str) -> Project {
    let binaries = [
        ("lab", built("terraform-provider-lab")),
        ("time", go_provider("time")),
        ("tls", go_provider("tls")),
    ];
    project(cli, &binaries, config)
}

fn both_protocols_pass_through(cli: Cli) {
    let config = r#"
        terraform {
          provider_meta "lab" { module = "acme/root" }
        }
        ephemeral "tls_private_key" "it" { algorithm = "ED25519" }
        resource "lab_record" "it" {
          name     = "it"
          note     = "first"
          password = ephemeral.tls_private_key.it.public_key_fingerprint_md5
        }
        resource "lab_disk" "old" {
          name    = "old"
          size_gb = 1
        }
        import {
          to = time_static.it
          id = "2020-02-12T06:36:13Z"
        }
        resource "time_static" "it" { triggers = {} }
        output "year" { value = provider::time::rfc3339_parse(time_static.it.rfc3339).year }
    "#;
    let mut project = with_lab(cli, config);
    project.apply().has("1 imported, 2 added").has("Use `lab_record`, with a `moved` block");
    assert_eq!(project.output("year"), 2020);
    let record = lab::record(&project, "it");
    assert_eq!((&record["made_by"], &record["password_length"]), (&json!("acme/root"), &json!(47)));

    project.edit("first", "second");
    project.edit("\"lab_disk\"", "\"lab_record\"");
    project.edit("size_gb = 1", "");
    project.write("moved.tf", "moved {\nfrom = lab_disk.old\nto = lab_record.old\n}");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    assert!(lab::calls(&project).contains(&"update it write 2".into()), "private data is kept");

    project.edit("ED25519", "none");
    project.env.push(("TF_LOG_PROVIDER".into(), "trace".into()));
    let failed = project.run(&["validate"], 1);
    failed.has("algorithm = \"none\"").has("Received request").has("tf_rpc");
}

#[test]
fn actions_queries_and_identities_pass_through() {
    let config = r#"
        action "lab_notify" "it" {
          config { message = "hello" }
        }
    "#;
    let project = with_lab(Cli::Terraform, config);
    project.run(&["apply", "-auto-approve", "-invoke=action.lab_notify.it"], 0).has("sending 1");

    project.write(".lab/a1.json", &json!({ "name": "a1", "size_mb": 7, "rule": [] }).to_string());
    let query = "list \"lab_record\" \"all\" {\nprovider = lab\nconfig { prefix = \"a\" }\n}";
    project.write("all.tfquery.hcl", query);
    project.run(&["query", "-generate-config-out=found.tf"], 0).has("name=a1");
    project.apply().has("1 imported, 0 added, 0 changed");
    assert_eq!(project.instance("lab_record.all_0")["identity"], json!({ "name": "a1" }));
}
