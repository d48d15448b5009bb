//! Names that change hands, in the schemas of real providers.

use super::on_postgres;
use crate::harness::{Cli, Project};
use crate::postgres::Postgres;

#[test]
fn a_file_that_another_type_takes_over_is_there_afterwards() {
    let config = r#"
        resource "local_file" "site" {
          count    = 1
          filename = "site.conf"
          content  = "plain"
          provisioner "local-exec" {
            when    = destroy
            command = "sleep 1"
          }
        }"#;
    let project = Project::new(Cli::Trueform, config);
    project.init();
    project.apply();
    project.edit("= 1", "= 0");
    let secure = r#"
        resource "local_sensitive_file" "site" {
          filename = "./site.conf"
          content  = "secure"
        }"#;
    project.write("secure.tf", secure);
    project.apply();
    assert_eq!(project.read("site.conf"), "secure");
}

const GRANT: &str = r#"
variable "tables" { default = { old = ["first"] } }
resource "postgresql_grant" "read" {
  for_each    = var.tables
  database    = "postgres"
  role        = "reader"
  schema      = "public"
  object_type = "table"
  objects     = each.value
  privileges  = ["SELECT"]
  lifecycle { create_before_destroy = true }
}
"#;

#[test]
fn the_delete_of_an_old_grant_does_not_revoke_a_wider_new_one() {
    let server = Postgres::start();
    server.query("create role reader; create table first (); create table second ()");
    let project = on_postgres(Cli::Trueform, &server, GRANT);
    project.apply();
    project.edit(r#"old = ["first"]"#, r#"new = ["first", "second"]"#);
    project.apply();
    assert_eq!(server.query("select has_table_privilege('reader', 'first', 'select')"), "t");
}
