//! The example: the Go provider for PostgreSQL, with `postgresql_database` taken over.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use super::go_provider;
use crate::harness::{Cli, Project, built};
use crate::postgres::{PASSWORD, Postgres};

under!([terraform, tofu, trueform]: one_type_is_taken_over);

pub(super) const EXAMPLE: &str = "terraform-provider-postgresql_wrapper";

/// Lays the example out in the project's folder `release`, and gives the path of its binary.
pub(super) fn unpack(project: &Project) -> PathBuf {
    let binary = project.path("release/terraform-provider-postgresql");
    let theirs = go_provider("postgresql");
    let folder = project.path("release/wrapped");
    fs::create_dir_all(&folder).unwrap();
    symlink(&theirs, folder.join(theirs.file_name().unwrap())).unwrap();
    // Copied by another process: a file that this one held open could be busy when it is run.
    assert!(Command::new("cp").arg(built(EXAMPLE)).arg(&binary).status().unwrap().success());
    binary
}

const CONFIG: &str = r#"
    terraform {
      required_providers {
        postgresql = { source = "registry.terraform.io/hashicorp/postgresql" }
      }
    }
    provider "postgresql" {
      password          = "PASSWORD"
      database_username = "postgres"
      superuser         = true
      max_connections   = -1
    }
    resource "postgresql_role" "owner" {
      name             = "owner"
      connection_limit = 5
    }
    resource "postgresql_database" "bare" { name = "bare" }
    resource "postgresql_database" "app" {
      name     = "app"
      owner    = postgresql_role.owner.name
      encoding = "UTF8"
    }
    resource "postgresql_schema" "sales" {
      database = postgresql_database.app.name
      name     = "sales"
    }
    resource "postgresql_function" "one" {
      database = postgresql_database.app.name
      name     = "one"
      returns  = "integer"
      language = "sql"
      body     = "SELECT 1"
    }
    data "postgresql_schemas" "app" { database = postgresql_schema.sales.database }
    output "schemas" { value = sort(data.postgresql_schemas.app.schemas) }
"#;

fn one_type_is_taken_over(cli: Cli) {
    let server = Postgres::start();
    let mut project = Project::new(cli, &CONFIG.replace("PASSWORD", PASSWORD));
    project.env = server.env();
    project.env.retain(|(name, _)| name != "PGPASSWORD");
    project.init();
    project.apply().has("5 added");
    project.edit("\"UTF8\"", "\"utf8\"");
    project.plans_changes().has("postgresql_database.app must be replaced");
    project.edit("\"utf8\"", "\"UTF8\"");

    let command = format!("'{}'", unpack(&project).display());
    project.mirror("registry.terraform.io/hashicorp/postgresql", "2.0.0", &command);
    project.init_with(&["-upgrade"], 0).has("2.0.0");
    project.plans_nothing().lacks("Warning");

    let oid = || server.query("SELECT oid FROM pg_database WHERE datname = 'app'");
    let first_oid = oid();
    project.edit("\"UTF8\"", "\"utf8\"");
    project.edit("= 5", "= 6");
    let more = "resource \"postgresql_database\" \"new\" {\nname = \"new\"\nencoding = \"utf8\"\n}";
    project.write("more.tf", more);
    project.apply().has("1 added, 1 changed, 0 destroyed");
    project.plans_nothing();
    assert_eq!(oid(), first_oid);
    assert_eq!(server.query("SELECT rolconnlimit FROM pg_roles WHERE rolname = 'owner'"), "6");
    assert_eq!(project.output("schemas"), serde_json::json!(["public", "sales"]));

    // The Go half obeys this argument. Ours would pass over it, and so refuses.
    project.edit("superuser ", "ssl_mode = \"disable\"\nsuperuser ");
    project.run(&["plan"], 1).has("sets `ssl_mode`, which postgresql_database does not support");
    project.run(&["plan", "-target=postgresql_role.owner"], 0);
    project.edit("ssl_mode = \"disable\"", "");

    project.destroy().has("6 destroyed");
    assert_eq!(server.query("SELECT count(*) FROM pg_database WHERE oid > 16000"), "0");
}

#[test]
fn docs_and_the_schema_check_see_one_provider() {
    let author = Project::new(Cli::Trueform, "");
    let ours = unpack(&author).display().to_string();
    let theirs = go_provider("postgresql").display().to_string();
    author.run(&["schema-check", &theirs, &ours], 0).has("break nothing");
    author.run(&["docs", &ours], 0).has("+ resources/publication.md");
    assert!(author.read("docs/index.md").contains("aws_rds_iam_auth"));
    assert!(author.read("docs/resources/database.md").contains("A change renames the database"));

    author.write("release/wrapped/terraform-provider-other", "");
    author.run(&["docs", &ours], 1).has("has both terraform-provider-other and");
    fs::remove_dir_all(author.path("release/wrapped")).unwrap();
    author.run(&["docs", &ours], 1).has("Cannot find the wrapped provider").has("release/wrapped");
    fs::create_dir(author.path("release/wrapped")).unwrap();
    symlink(&ours, author.path("release/wrapped/terraform-provider-postgresql")).unwrap();
    author.run(&["docs", &ours], 1).has("is this provider itself");
}
