//! What the recorded scenarios leave out, run under Terraform and trueform and compared: each plan's
//! changes, each exit code, each state, and the API's calls.

use std::fs;

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};
use crate::lab;

const RECORD: &str = r#"
resource "lab_record" "it" {
  name    = "it"
  note    = "first"
  size_mb = 10
}
output "size" { value = lab_record.it.size_mb }
"#;

/// Runs `story` under both, and compares what it saw.
fn compare(config: &str, story: impl Fn(&mut Run)) {
    let seen = |cli| {
        let mut run = Run { project: lab::project(cli, config), seen: Vec::new() };
        story(&mut run);
        run.seen
    };
    let terraform = seen(Cli::Terraform);
    let trueform = seen(Cli::Trueform);
    for (step, (terraform, trueform)) in terraform.iter().zip(&trueform).enumerate() {
        assert!(terraform == trueform, "step {step}:\nTerraform {terraform}\ntrueform  {trueform}");
    }
}

struct Run {
    project: Project,
    seen: Vec<Json>,
}

impl Run {
    /// Saves a plan and applies it. Returns the planned change to the first resource.
    #[track_caller]
    fn apply(&mut self, flags: &[&str], exit_code: i32) -> Json {
        let project = &self.project;
        project.run(&[&["plan", "-out=saved"], flags].concat(), 0);
        let plan: Json =
            serde_json::from_str(&project.run(&["show", "-json", "saved"], 0).0).unwrap();
        project.run(&["apply", "saved"], exit_code);
        let state = project.state();
        let mut calls = lab::calls(project);
        calls.retain(|call| !call.starts_with("read"));
        // After a failure, Terraform stores what an output was planned to be, and trueform what it is.
        let outputs = (exit_code == 0).then_some(&state["outputs"]);
        self.seen.push(json!({
            "changes": plan["resource_changes"], "drift": plan["resource_drift"],
            "resources": state["resources"], "outputs": outputs, "calls": calls,
        }));
        plan["resource_changes"][0]["change"].clone()
    }

    fn attributes(&self) -> Json {
        self.project.instance("lab_record.it")["attributes"].clone()
    }

    fn tamper(&self, attribute: &str, value: Json) {
        let mut record = lab::record(&self.project, "it");
        record[attribute] = value;
        self.project.write(".lab/it.json", &record.to_string());
    }
}

#[test]
fn drift_in_place() {
    compare(RECORD, |run| {
        run.apply(&[], 0);
        run.tamper("size_mb", json!(99));
        run.apply(&["-refresh-only"], 0);
        assert_eq!(run.project.output("size"), 99);
        run.tamper("note", json!("by hand"));
        let change = run.apply(&[], 0);
        assert_eq!(
            (&change["actions"], &change["before"]["note"]),
            (&json!(["update"]), &json!("by hand"))
        );
        assert_eq!(lab::record(&run.project, "it")["size_mb"], 10);
        run.project.plans_nothing();
    });
}

#[test]
fn failed_updates_and_deletes() {
    compare(RECORD, |run| {
        run.apply(&[], 0);
        run.project.edit("\"first\"\n  size_mb = 10", "\"second\"\n  size_mb = 20");
        run.project.write(".lab/refuse-resize", "");
        run.apply(&[], 1);
        assert_eq!(
            (&run.attributes()["note"], &run.attributes()["size_mb"]),
            (&json!("second"), &json!(10))
        );
        fs::remove_file(run.project.path(".lab/refuse-resize")).unwrap();
        assert_eq!(run.apply(&["-refresh=false"], 0)["after"]["size_mb"], 20);

        run.project.write(".lab/refuse-delete", "");
        run.apply(&["-replace=lab_record.it"], 1);
        run.apply(&["-destroy"], 1);
        assert_eq!(run.attributes()["size_mb"], 20);
        fs::remove_file(run.project.path(".lab/refuse-delete")).unwrap();
        run.apply(&["-destroy"], 0);
        assert!(run.project.instances("lab_record.it").is_empty());
    });
}

#[test]
fn schema_upgrades() {
    compare(&RECORD.replace("= 10", "= 2048"), |run| {
        run.apply(&[], 0);
        let rewrite = |run: &Run, version: u8, attributes: Json| {
            let mut state = run.project.state();
            let instance = &mut state["resources"][0]["instances"][0];
            (instance["schema_version"], instance["attributes"]) = (version.into(), attributes);
            run.project.write("terraform.tfstate", &state.to_string());
        };
        rewrite(run, 0, json!({ "title": "it", "note": "first", "size_gb": 2, "dropped": true }));
        assert_eq!(run.apply(&["-refresh=false"], 0)["actions"], json!(["no-op"]));
        rewrite(run, 1, json!({ "name": "it", "note": "first", "size_gb": 2 }));
        assert_eq!(run.apply(&[], 0)["actions"], json!(["no-op"]));
        assert_eq!(run.project.instance("lab_record.it")["schema_version"], 2);

        rewrite(run, 1, json!({ "name": "it", "size_gb": "two" }));
        run.project
            .run(&["plan"], 1)
            .has("cannot upgrade from version 1: size_gb: must be a number");
        rewrite(run, 3, json!({ "name": "it" }));
        run.project.run(&["plan"], 1).has("newer");
    });
}

#[test]
fn nested_set_blocks() {
    let config = r#"
        resource "lab_record" "it" {
          name = "it"
          rule { port = 443 }
          rule { port = 443 }
          rule { port = 53 }
        }
        output "rules" { value = lab_record.it.rule[*].summary }
    "#;
    compare(config, |run| {
        run.apply(&[], 0);
        assert_eq!(run.project.output("rules"), json!(["443/tcp", "53/tcp"]));
        run.project.write("port.tf", r#"resource "terraform_data" "port" { input = 22 }"#);
        run.project.edit("port = 53 }", "port = terraform_data.port.output }");
        run.project.run(&["apply", "-auto-approve"], 0).has("+ port = (known after apply)");
        assert_eq!(run.project.output("rules"), json!(["22/tcp", "443/tcp"]));
        run.project
            .edit("port = terraform_data.port.output }", "\nport = 22\nprotocol = \"udp\"\n}");
        fs::remove_file(run.project.path("port.tf")).unwrap();
        run.project.run(&["state", "rm", "terraform_data.port"], 0);
        run.apply(&[], 0);
        assert_eq!(run.project.output("rules"), json!(["22/udp", "443/tcp"]));
        run.tamper("rule", json!([]));
        assert_eq!(run.apply(&[], 0)["after"]["rule"].as_array().unwrap().len(), 2);
        run.project.plans_nothing();
    });
}

#[test]
fn write_only_values() {
    let config = r#"
        variable "password" { ephemeral = true }
        resource "lab_record" "it" {
          name             = "it"
          password         = var.password
          password_version = 1
        }
    "#;
    compare(config, |run| {
        let apply = |run: &mut Run, password: &str| {
            run.project.env = vec![("TF_VAR_password".into(), password.into())];
            let change = run.apply(&[], 0);
            lab::assert_in_no_file(&run.project, password);
            (change["actions"][0].clone(), run.attributes()["password_length"].clone())
        };
        assert_eq!(apply(run, "first-secret"), (json!("create"), json!(12)));
        assert_eq!(apply(run, "a-longer-secret"), (json!("no-op"), json!(12)));
        run.project.edit("name ", "note = \"other\"\nname ");
        assert_eq!(apply(run, "a-longer-secret"), (json!("update"), json!(12)));
        run.project.edit("= 1", "= 2");
        assert_eq!(apply(run, "a-longer-secret"), (json!("update"), json!(15)));
    });
}
