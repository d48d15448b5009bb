//! A policy can find provisioners in a JSON plan. The expected text is Terraform's.

use serde_json::json;

use crate::Project;

#[test]
fn a_plan_lists_each_resources_provisioners() {
    let project = Project::new();
    project.write(
        "main.tf",
        r#"module "m" { source = "./m" }
           resource "terraform_data" "job" {
             provisioner "local-exec" { command = "echo hello" }
             provisioner "local-exec" {
               when        = destroy
               on_failure  = continue
               command     = "echo ${self.id}"
               environment = { A = "b" }
             }
           }
           resource "terraform_data" "none" {}"#,
    );
    let block =
        json!({ "provisioner": { "local-exec": { "command": "true", "when": "destroy" } } });
    let module = json!({ "resource": { "terraform_data": { "job": block } } });
    project.write("m/main.tf.json", &module.to_string());
    project.run("plan -out=saved");

    let root = &project.json("show -json saved")["configuration"]["root_module"];
    assert_eq!(
        root["resources"][0]["provisioners"],
        json!([
            { "type": "local-exec", "expressions": { "command": { "constant_value": "echo hello" } } },
            { "type": "local-exec", "expressions": {
                "command": { "references": ["self.id", "self"] },
                "environment": { "constant_value": { "A": "b" } },
            } },
        ])
    );
    assert_eq!(root["resources"][1].get("provisioners"), None);
    assert_eq!(
        root["module_calls"]["m"]["module"]["resources"][0]["provisioners"],
        json!([{ "type": "local-exec", "expressions": { "command": { "constant_value": "true" } } }])
    );
}
