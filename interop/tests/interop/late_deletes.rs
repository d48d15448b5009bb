//! Case 3 under trueform: where Terraform deletes too early, one apply succeeds. Where Terraform's
//! order is the right one, it is kept.

use crate::harness::{Cli, Project, SANDBOX};
use crate::postgres::Postgres;

under!(
    [trueform, built_in]:
    changed_key_inside_a_module,
    removed_block,
    several_groups_at_once,
);

/// Runs `scenario` under Terraform, whose apply must then fail with `refusal`, and under `cli`,
/// whose apply must succeed. The scenario applies a first configuration and writes a second.
fn only_trueform_succeeds(cli: Cli, refusal: &str, scenario: impl Fn(Cli) -> Project) -> Project {
    scenario(Cli::Terraform).apply_fails().has(refusal);
    let project = scenario(cli);
    project.run(&["apply", "-auto-approve", "-terraform-order"], 1).has(refusal);
    let project = scenario(cli);
    project.apply();
    project.plans_nothing();
    project
}

#[track_caller]
fn assert_groups(project: &Project, wanted: &[&str]) {
    let groups = project.objects("sandbox_volume_group");
    let mut names: Vec<_> = groups.iter().map(|group| group["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, wanted);
    for volume in project.objects("sandbox_volume") {
        assert!(groups.iter().any(|group| group["id"] == volume["volume_group_id"]));
    }
}

const STORAGE: &str = r#"
variable "groups" { type = list(string) }
resource "sandbox_volume_group" "it" {
  for_each = toset(var.groups)
  name     = each.key
}
resource "sandbox_volume" "it" {
  count           = 2 * length(var.groups)
  name            = "volume-${count.index}"
  volume_group_id = sandbox_volume_group.it[element(var.groups, count.index)].id
}"#;

fn changed_key_inside_a_module(cli: Cli) {
    let project = only_trueform_succeeds(cli, "still holds volume", |cli| {
        let call = "module \"storage\" {\nsource = \"./storage\"\ncount = 2\n\
                    groups = [\"b1-${count.index}\"]\n}";
        let project = Project::new(cli, call);
        project.write("storage/main.tf", &format!("{SANDBOX}{STORAGE}"));
        project.init();
        project.apply();
        project.edit("b1", "b2");
        project
    });
    assert_groups(&project, &["b2-0", "b2-1"]);
}

fn removed_block(cli: Cli) {
    let config = r#"
        resource "sandbox_volume_group" "b1" { name = "b1" }
        resource "sandbox_volume" "it" {
          name            = "data"
          volume_group_id = sandbox_volume_group.b1.id
        }"#;
    let project = only_trueform_succeeds(cli, "still holds volume", |cli| {
        let project = Project::sandbox(cli, config);
        project.apply();
        project.edit("b1", "b2");
        project
    });
    assert_groups(&project, &["b2"]);
}

fn several_groups_at_once(cli: Cli) {
    let project = only_trueform_succeeds(cli, "still holds volume", |cli| {
        let project = Project::sandbox(cli, STORAGE);
        project.write("terraform.tfvars", r#"groups = ["a", "b", "c"]"#);
        project.apply();
        project.write("terraform.tfvars", r#"groups = ["x", "y", "z"]"#);
        project
    });
    assert_groups(&project, &["x", "y", "z"]);
}

#[test]
fn a_database_moves_to_a_new_owner_while_the_old_one_is_removed() {
    let config = r#"
        terraform {
          required_providers {
            postgresql = { source = "hashicorp/postgresql" }
          }
        }
        resource "postgresql_role" "old" {
          name                = "old"
          skip_reassign_owned = true
        }
        resource "postgresql_database" "app" {
          name  = "app"
          owner = postgresql_role.old.name
        }"#;
    for cli in [Cli::Terraform, Cli::Trueform] {
        let server = Postgres::start();
        let mut project = Project::new(cli, config);
        project.env.extend(server.env());
        project.init();
        project.apply();
        project.edit("old", "fresh");
        if cli == Cli::Terraform {
            project.apply_fails().has("cannot be dropped");
            project.apply_fails().has("cannot be dropped");
            continue;
        }
        project.apply().has("refused to delete postgresql_role.old").has("1 changed, 1 destroyed");
        let owner = "select pg_get_userbyid(datdba) from pg_database where datname = 'app'";
        assert_eq!(server.query(owner), "fresh");
        assert_eq!(server.query("select count(*) from pg_roles where rolname = 'old'"), "0");
        project.plans_nothing();
    }
}

/// Updating first would create the file, and then delete it under its old name.
#[test]
fn a_rename_without_moved_keeps_terraforms_result() {
    let config = r#"
        resource "local_file" "old" {
          filename = "kept.txt"
          content  = "old"
        }
        resource "terraform_data" "user" { input = local_file.old.id }"#;
    for cli in [Cli::Terraform, Cli::Trueform] {
        let project = Project::new(cli, config);
        project.init();
        project.apply();
        project.edit("old", "new");
        // Nothing orders the create after the delete, so one at a time makes the outcome certain.
        let output = project.run(&["apply", "-auto-approve", "-parallelism=1"], 0);
        let at = |text| output.0.find(text).unwrap_or_else(|| panic!("{text}: {}", output.0));
        assert!(at("local_file.old: Destruction complete") < at("terraform_data.user: Modifying"));
        if cli == Cli::Trueform {
            assert_eq!(project.read("kept.txt"), "new");
        }
    }
}

/// The user depends on the parent and on the removed object, which depends on the parent.
#[test]
fn a_changed_parent_keeps_terraforms_order() {
    let config = |parent: u8, removed: &str, used: &str| {
        format!(
            "resource \"terraform_data\" \"parent\" {{ input = {parent} }}\n{removed}\n\
             resource \"terraform_data\" \"user\" {{ input = [terraform_data.parent.output, {used}] }}"
        )
    };
    let removed = r#"resource "terraform_data" "removed" { input = terraform_data.parent.id }"#;
    for cli in [Cli::Terraform, Cli::Trueform] {
        let project = Project::new(cli, &config(1, removed, "terraform_data.removed.id"));
        project.apply();
        project.write("main.tf", &config(2, "", ""));
        let output = project.apply();
        let steps = ["removed: Destruction complete", "parent: Modifying", "user: Modifying"];
        assert!(steps.map(|step| output.0.find(step).unwrap()).is_sorted(), "{}", output.0);
    }
}
