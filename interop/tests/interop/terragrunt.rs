//! Terragrunt, with trueform as its binary.

use crate::harness::{Cli, Output, Project, built, peers};
use crate::provider_installs::{SOURCE, registry};
use crate::registry::{Registry, Reply, zip_of};

const ROOT: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_parent_terragrunt_dir()}/states/${path_relative_to_include()}.tfstate" }
}
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "provider \"sandbox\" { dir = \"${get_parent_terragrunt_dir()}/.sandbox\" }"
}"#;

const GROUP_UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../modules//group" }
inputs = { name = "blue" }"#;

const VOLUME_UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../modules//volume" }
dependency "group" {
  config_path  = "../group"
  mock_outputs = { id = "not-yet" }
}
inputs = { group = dependency.group.outputs.id, words = ["data", "1"] }"#;

const GROUP: &str = r#"
variable "name" { type = string }
resource "sandbox_volume_group" "this" { name = var.name }
output "id" { value = sandbox_volume_group.this.id }"#;

const VOLUME: &str = r#"
variable "group" { type = string }
variable "words" { type = list(string) }
module "label" {
  source = "registry.example.com/acme/label/any"
  words  = var.words
}
resource "sandbox_volume" "this" {
  name            = module.label.text
  volume_group_id = var.group
}"#;

const LABEL: &str = "variable \"words\" {}\noutput \"text\" { value = join(\"-\", var.words) }";

/// Two units, of which the second needs the first's output and a module from the registry.
fn stack(registry: &Registry) -> Project {
    let url = "https://registry.example.com/label.zip";
    registry.serve(url, Reply::bytes(zip_of(&[("main.tf", LABEL)])));
    registry.publish_module("registry.example.com/acme/label/any", "1.0.0", url);

    let mut project = Project::new(Cli::Trueform, "");
    let providers = format!(
        "terraform {{\nrequired_providers {{\nsandbox = {{ source = \"{SOURCE}\" }}\n}}\n}}"
    );
    project.write("root.hcl", ROOT);
    for (name, unit, module) in [("group", GROUP_UNIT, GROUP), ("volume", VOLUME_UNIT, VOLUME)] {
        project.write(&format!("{name}/terragrunt.hcl"), unit);
        project.write(&format!("modules/{name}/main.tf"), &format!("{providers}{module}"));
    }
    project.env = registry.env();
    let binary = built("trueform").display().to_string();
    let settings = [
        ("TG_TF_PATH", &*binary),
        ("TG_NON_INTERACTIVE", "true"),
        ("TG_NO_COLOR", "true"),
        ("TF_CLI_ARGS", ""),
    ];
    project.env.extend(settings.map(|(name, value)| (name.into(), value.into())));
    project
}

#[track_caller]
fn terragrunt(project: &Project, line: &str, exit_code: i32) -> Output {
    let args: Vec<_> = line.split(' ').collect();
    project.spawn_program(&peers().join("wrappers/bin/terragrunt"), &args).finish(exit_code)
}

#[test]
fn it_plans_applies_and_destroys_two_dependent_units() {
    let registry = registry();
    let project = stack(&registry);
    terragrunt(&project, "run --all -- plan -detailed-exitcode", 2).has("not-yet");
    terragrunt(&project, "run --all -- apply", 0).has("trueform: Apply complete");
    let groups = project.objects("sandbox_volume_group");
    let volumes = project.objects("sandbox_volume");
    assert_eq!((groups.len(), volumes.len()), (1, 1));
    assert_eq!(
        (&volumes[0]["volume_group_id"], &volumes[0]["name"]),
        (&groups[0]["id"], &"data-1".into())
    );
    assert!(project.read("volume/.terraform.lock.hcl").contains(SOURCE));
    terragrunt(&project, "run --all -- plan -detailed-exitcode", 0);

    project.write("volume/terragrunt.hcl", &VOLUME_UNIT.replace("\"1\"", "\"2\""));
    terragrunt(&project, "run --all --out-dir plans --json-out-dir plans -- plan", 0);
    assert!(project.read("plans/volume/tfplan.json").contains("data-2"));
    terragrunt(&project, "run --all --out-dir plans -- apply", 0);
    assert_eq!(project.objects("sandbox_volume")[0]["name"], "data-2");

    terragrunt(&project, "run --all -- destroy", 0);
    assert!(project.objects("sandbox_volume_group").is_empty());
}

#[test]
fn its_provider_cache_downloads_once_for_all_units() {
    let registry = registry();
    let project = stack(&registry);
    let cache = "--provider-cache --provider-cache-registry-names registry.example.com";
    terragrunt(&project, &format!("run --all {cache} -- apply"), 0);
    assert_eq!(project.objects("sandbox_volume").len(), 1);
    let requests = registry.take_requests();
    let is_package = |url: &str| url.contains("terraform-provider-") && url.ends_with(".zip");
    assert_eq!(requests.iter().filter(|request| is_package(&request.url)).count(), 1);
}
