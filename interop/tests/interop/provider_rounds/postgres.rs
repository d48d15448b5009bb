//! The Go postgresql provider, logged in as a role that the same configuration manages.

use crate::harness::{Cli, Output, Project};
use crate::postgres::{self, Postgres};

const OLD: &str = "old-battery-staple";
const NEW: &str = "new-battery-staple";
const REFUSED: &str = r#"password authentication failed for user "app""#;

/// The default provider is the superuser, by the environment.
const LOGIN: &str = r#"
    variable "password" { sensitive = true }
    resource "postgresql_role" "app" {
      name            = "app"
      login           = true
      create_database = true
      password        = local.password
    }
    provider "postgresql" {
      alias     = "app"
      username  = postgresql_role.app.name
      password  = postgresql_role.app.password
      superuser = false
    }
"#;

const DATABASE: &str = r#"
    resource "postgresql_database" "shop" {
      provider = postgresql.app
      name     = "shop"
    }
"#;

const LOOKUP: &str = r#"
    data "postgresql_schemas" "visible" {
      provider = postgresql.app
      database = "postgres"
    }
    output "schemas" { value = data.postgresql_schemas.visible.schemas }
"#;

// Each of these makes `local.password` change with `var.password`.
const FROM_VARIABLE: &str = "locals { password = var.password }";
const FROM_TERRAFORM_DATA: &str = r#"
    resource "terraform_data" "password" { input = var.password }
    locals { password = terraform_data.password.output }
"#;
const FROM_RANDOM: &str = r#"
    resource "random_password" "app" {
      length  = 20
      special = false
      keepers = { version = var.password }
    }
    locals { password = random_password.app.result }
"#;

#[test]
fn a_new_role_creates_an_object_in_one_round_as_in_terraform() {
    let server = Postgres::start();
    let project = project(&server, &[FROM_VARIABLE, DATABASE]);
    project.terraform_plan(2).has("2 to add");
    project.apply().took_rounds(1).has("2 added");
    assert_eq!(owner(&server), "app");
    project.has_converged();
}

#[test]
fn a_known_password_is_set_and_changed() {
    set_and_change(FROM_VARIABLE, "0 added, 1 changed, 0 destroyed");
}

#[test]
fn an_unknown_password_is_set_and_changed() {
    set_and_change(FROM_TERRAFORM_DATA, "0 added, 2 changed, 0 destroyed");
}

#[test]
fn a_random_password_is_set_and_changed() {
    set_and_change(FROM_RANDOM, "1 added, 1 changed, 1 destroyed");
}

/// `totals` are those of the apply that changes the password.
fn set_and_change(source: &str, totals: &str) {
    let server = Postgres::start();
    let project = project(&server, &[source, DATABASE, LOOKUP]);
    project.terraform_refuses().has(REFUSED);
    let created = project.apply();
    created.took_rounds(2);
    assert_eq!(owner(&server), "app");
    assert_eq!(project.output("schemas")[0], "public");
    project.has_converged();
    let old = password(&project);

    set_password(&project, NEW);
    project.terraform_refuses().has(REFUSED);
    let changed = project.apply();
    changed.took_rounds(2).has(&format!("Apply complete! Resources: {totals}"));
    let new = password(&project);
    assert!(server.lets_in("app", &new) && !server.lets_in("app", &old));
    project.has_converged();

    let destroyed = project.destroy();
    assert_eq!(owner(&server), "");
    assert!(!server.lets_in("app", &new));
    for output in [created, changed, destroyed] {
        output.lacks(&old).lacks(&new).lacks(postgres::PASSWORD);
    }
}

#[test]
fn an_object_is_removed_as_the_password_changes() {
    let server = Postgres::start();
    let project = project(&server, &[FROM_VARIABLE, DATABASE]);
    project.apply();
    set_password(&project, NEW);
    project.edit(DATABASE, "");
    project.terraform_refuses().has(REFUSED);
    project.apply().took_rounds(2).has("0 added, 1 changed, 1 destroyed");
    assert_eq!(owner(&server), "");
    project.has_converged();
}

#[test]
fn a_wrong_password_that_no_change_could_mend_is_an_error_at_once() {
    let server = Postgres::start();
    let project = project(&server, &[FROM_VARIABLE, DATABASE]);
    project.apply();
    server.query("ALTER ROLE app PASSWORD 'changed-by-hand'");
    project.write("other.tf", r#"resource "postgresql_role" "other" { name = "other" }"#);
    let before = project.state();

    assert_refused(&project.run(&["plan"], 1)).lacks("Waiting for a later round");
    assert_refused(&project.apply_fails()).lacks("Round 1 complete");
    assert_eq!(project.state(), before);
}

#[test]
fn a_change_that_does_not_mend_the_login_ends_in_the_providers_error() {
    let server = Postgres::start();
    let project = project(&server, &[FROM_VARIABLE, DATABASE]);
    project.apply();
    let database = project.instance("postgresql_database.shop");
    project.edit("= postgresql_role.app.password", r#"= "not-${var.password}""#);
    project.edit("create_database = true", "create_database = false");

    assert_refused(&project.apply_fails()).has("Round 1 complete").lacks("Round 2 complete");
    assert_eq!(project.instance("postgresql_database.shop"), database);
}

#[track_caller]
fn assert_refused(output: &Output) -> &Output {
    output.has(REFUSED).has("postgresql_database.shop").lacks(OLD)
}

/// An initialised project with the role, its provider configuration and `parts`.
fn project(server: &Postgres, parts: &[&str]) -> Project {
    let mut project = Project::new(Cli::Trueform, &format!("{LOGIN}{}", parts.join("\n")));
    project.env = server.env();
    set_password(&project, OLD);
    project.init();
    project
}

fn set_password(project: &Project, password: &str) {
    project.write("terraform.tfvars", &format!("password = {password:?}"));
}

/// The role's password, as the state has it.
fn password(project: &Project) -> String {
    project.instance("postgresql_role.app")["attributes"]["password"].as_str().unwrap().into()
}

/// The database's owner, who is whoever created it; empty if it does not exist.
fn owner(server: &Postgres) -> String {
    server.query("SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = 'shop'")
}
