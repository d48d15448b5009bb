//! The output that programs read.

use serde_json::{Value as Json, json};

use crate::{Project, SANDBOX};

fn project() -> Project {
    let project = Project::new();
    project.write(
        "main.tf",
        r#"variable "key" {
             default   = "hunter2"
             sensitive = true
           }
           module "outer" {
             source = "./outer"
             count  = 1
           }
           resource "terraform_data" "a" { triggers_replace = [var.key, module.outer[0].id] }
           output "key" {
             value     = var.key
             sensitive = true
           }"#,
    );
    project.write(
        "outer/main.tf",
        "module \"inner\" { source = \"./inner\" }\noutput \"id\" { value = module.inner.id }",
    );
    project.write(
        "outer/inner/main.tf",
        "resource \"terraform_data\" \"b\" {}\noutput \"id\" { value = terraform_data.b.id }",
    );
    project
}

#[test]
fn a_plan_says_what_is_unknown_and_what_is_sensitive() {
    let project = project();
    project.run("plan -out=saved");
    let plan = project.json("show -json saved");
    let expected = json!({
        "actions": ["create"],
        "before": null,
        "after": { "input": null, "output": null, "triggers_replace": ["hunter2", null] },
        "after_unknown": { "id": true, "triggers_replace": [false, true] },
        "before_sensitive": false,
        "after_sensitive": { "triggers_replace": [true, false] },
    });
    assert_eq!(plan["resource_changes"][0]["change"], expected);
    let inner = &plan["planned_values"]["root_module"]["child_modules"][0]["child_modules"][0];
    assert_eq!(inner["resources"][0]["address"], "module.outer[0].module.inner.terraform_data.b");
    assert_eq!(
        plan["configuration"]["root_module"]["resources"][0]["expressions"]["triggers_replace"],
        json!({ "references": ["var.key", "module.outer[0].id", "module.outer[0]"] })
    );
}

#[test]
fn an_apply_streams_one_event_a_line_and_no_secret() {
    let project = project();
    let stream = project.run("apply -json -auto-approve");
    assert!(!stream.contains("hunter2"));
    let events: Vec<Json> =
        stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "version planned_change planned_change change_summary outputs apply_start \
                    apply_complete apply_start apply_complete change_summary outputs";
    assert_eq!(kinds.join(" "), expected);
    let stored = &project.json("show -json")["values"];
    assert_eq!(stored["outputs"], project.json("output -json"));
    assert_eq!(
        stored["root_module"]["resources"][0]["sensitive_values"],
        json!({ "triggers_replace": [true, false] })
    );
}

#[test]
fn schemas_and_versions_are_described() {
    let project = Project::new();
    project.write("providers.tf", SANDBOX);
    let schemas = project.json("providers schema -json");
    let types = &schemas["provider_schemas"]["trueform.local/examples/sandbox"]["resource_schemas"];
    let host = &types["sandbox_cluster"]["block"]["block_types"]["host"];
    assert_eq!(host["nesting_mode"], "list");
    assert_eq!(host["block"]["attributes"]["zone"]["required"], true);
    assert_eq!(project.json("version -json")["trueform_version"], env!("CARGO_PKG_VERSION"));
    assert!(project.run("-version").starts_with("Terraform v1."));
}

fn project_with_rounds() -> Project {
    let project = Project::new();
    project.write(
        "main.tf",
        r#"variable "size" { default = 1 }
           resource "terraform_data" "size" { input = var.size }
           resource "terraform_data" "zone" { count = var.size == 1 ? 1 : 0 }
           resource "terraform_data" "node" {
             count      = terraform_data.size.output
             input      = sensitive("hunter2")
             depends_on = [terraform_data.zone]
           }"#,
    );
    project
}

#[test]
fn a_plan_lists_what_waits_and_is_not_complete() {
    let project = project_with_rounds();
    project.run("apply -auto-approve");
    project.run("plan -out=saved -var=size=2");
    let plan = project.json("show -json saved");
    assert_eq!([&plan["complete"], &plan["applyable"]], [false, true]);
    assert_eq!(plan["resource_changes"].as_array().unwrap().len(), 1);
    let deferred = plan["deferred_changes"].as_array().unwrap();
    let outline = |entry: &Json| {
        let change = &entry["resource_change"];
        json!([change["address"], change["change"]["actions"], entry["reason"]])
    };
    assert_eq!(
        deferred.iter().map(outline).collect::<Vec<_>>(),
        [
            json!(["terraform_data.node", ["create"], "instance_count_unknown"]),
            json!(["terraform_data.node[0]", ["update"], "instance_count_unknown"]),
            json!(["terraform_data.zone[0]", ["delete"], "deferred_prereq"]),
        ]
    );
    assert_eq!(deferred[1]["resource_change"]["change"]["before_sensitive"]["input"], true);
}

#[test]
fn a_stream_has_a_plan_for_each_round_and_one_summary_of_the_apply() {
    let stream = project_with_rounds().run("apply -json -auto-approve");
    let events = stream.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let outline = |event: Json| match event["type"].as_str().unwrap() {
        "change_summary" => Some(json!([event["changes"]["operation"], event["changes"]["add"]])),
        "deferred_change" => Some(json!([event["resource"]["addr"], event["reason"]])),
        _ => None,
    };
    assert_eq!(
        events.filter_map(outline).collect::<Vec<_>>(),
        [
            json!(["terraform_data.node", "instance_count_unknown"]),
            json!(["plan", 2]),
            json!(["plan", 1]),
            json!(["apply", 3]),
        ]
    );
}
