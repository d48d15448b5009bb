//! Plans and errors say where things come from.

use crate::project::Project;

#[test]
fn a_replacement_names_its_first_cause_through_locals_and_modules() {
    let text = |zone: u8| {
        format!(
            r#"
resource "cloud_thing" "net" {{ zone = {zone} }}
resource "cloud_thing" "subnet" {{
  count = 2
  zone  = cloud_thing.net.id
}}
module "app" {{
  source = "./app"
  count  = 2
  subnet = cloud_thing.subnet[count.index].id
}}
-- app/main.tf
variable "subnet" {{}}
locals {{ zone = "in ${{var.subnet}}" }}
resource "cloud_thing" "host" {{ zone = local.zone }}
"#
        )
    };
    let project = Project::default();
    project.apply(&text(1)).ok();
    let changes = project.plan(&text(2)).ok().plan.unwrap().changes;
    let causes: Vec<_> =
        changes.iter().map(|c| c.cause.as_ref().map(ToString::to_string)).collect();
    assert_eq!(causes[0], None);
    assert_eq!(causes[1..], vec![Some("cloud_thing.net.id".to_owned()); 4]);
}

#[test]
fn an_unknown_count_names_the_attribute_that_it_waits_for() {
    let text = r#"
resource "cloud_thing" "seed" { name = "known" }
locals { size = length(cloud_thing.seed.name) + length(cloud_thing.seed.id) }
resource "cloud_thing" "many" { count = local.size }
"#;
    Project::default().plan(text).fails(&["cloud_thing.seed.id", "-target=cloud_thing.seed"]);
}

#[test]
fn a_cycle_is_shown_as_its_shortest_loop() {
    let text = r#"
locals {
  a = local.b
  b = [local.c, cloud_thing.x.id]
  c = local.a
}
resource "cloud_thing" "x" { depends_on = [local.b] }
"#;
    let words = ["local.b refers to cloud_thing.x (main.tf:4)", "cloud_thing.x depends on local.b"];
    let diagnostics = Project::default().plan(text).fails(&words).diagnostics;
    assert!(!diagnostics.to_string().contains("local.c"), "{diagnostics}");
}

#[test]
fn one_run_reports_every_fault_and_suggests_names() {
    let text = r#"
variable "region" { default = "eu" }
resource "cloud_thing" "a" { nmae = "x" }
resource "cloud_think" "b" {}
output "c" { value = [var.regoin, cloud_thing.a.zome, cloud_think.b.id] }
"#;
    let hints = ["mean \"name\"", "mean \"cloud_thing\"", "mean \"region\"", "mean \"zone\""];
    assert_eq!(Project::default().plan(text).fails(&hints).diagnostics.len(), 4);
}
