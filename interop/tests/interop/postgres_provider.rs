//! Our PostgreSQL provider on a real server, under every CLI.

use crate::harness::{Cli, Project};
use crate::lab::assert_in_no_file;
use crate::postgres::Postgres;

under!(
    [terraform, tofu, trueform]:
    every_resource_lives_and_dies,
    fifty_grants_on_one_schema,
    a_failed_update_hides_no_pending_change,
    passwords_can_be_write_only,
    the_go_providers_objects_are_taken_over,
    default_settles_and_replaces_nothing,
);

const OURS: &str = "trueform.local/examples/postgresql";
pub(crate) const THEIRS: &str = "registry.terraform.io/hashicorp/postgresql";

pub(crate) const ROLE: &str = "resource \"postgresql_role\" \"it\" { name = \"ann\" }\n";

pub(crate) fn set(project: &mut Project, name: &str, value: &str) {
    project.env.push((name.into(), value.into()));
}

pub(crate) fn required(source: &str) -> String {
    format!("terraform {{\nrequired_providers {{\npostgresql = {{ source = {source:?} }}\n}}\n}}")
}

pub(crate) fn project(cli: Cli, server: &Postgres, config: &str) -> Project {
    let mut project = Project::new(cli, config);
    project.write("terraform.tf", &required(OURS));
    project.env = server.env();
    project.init();
    project
}

/// Every name has quotes of both kinds, a space, a capital and letters that are not Latin.
const EVERYTHING: &str = r#"
    locals { odd = " \"Ж\" it's; --名\\" }
    resource "postgresql_role" "group" { name = "Group${local.odd}" }
    resource "postgresql_role" "member" { name = "Member${local.odd}" }
    resource "postgresql_role" "user" {
      name              = "User${local.odd}"
      login             = true
      connection_limit  = 5
      roles             = [postgresql_role.group.name]
      search_path       = ["$user", "A, b${local.odd}"]
      statement_timeout = 5000
      valid_until       = "2040-01-01T02:00:00+02:00"
      assume_role       = postgresql_role.group.name
    }
    resource "postgresql_grant_role" "it" {
      role              = postgresql_role.member.name
      grant_role        = postgresql_role.group.name
      with_admin_option = false
    }
    resource "postgresql_database" "it" {
      name             = "Db${local.odd}"
      owner            = postgresql_role.group.name
      encoding         = "utf-8"
      lc_collate       = "POSIX"
      connection_limit = 50
    }
    resource "postgresql_schema" "it" {
      database = postgresql_database.it.name
      name     = "Schema${local.odd}"
      owner    = postgresql_role.group.name # of the schema
    }
    resource "postgresql_extension" "it" {
      database = postgresql_database.it.name
      schema   = postgresql_schema.it.name
      name     = "hstore"
      version  = "1.7"
    }
    resource "postgresql_grant" "it" {
      database    = postgresql_database.it.name
      schema      = postgresql_schema.it.name
      role        = postgresql_role.user.name
      object_type = "schema"
      privileges  = ["USAGE"]
    }
    resource "postgresql_default_privileges" "it" {
      database    = postgresql_database.it.name
      schema      = postgresql_schema.it.name
      owner       = postgresql_role.group.name
      role        = postgresql_role.user.name
      object_type = "table"
      privileges  = ["SELECT"]
    }
"#;

fn every_resource_lives_and_dies(cli: Cli) {
    let server = Postgres::start();
    let project = project(cli, &server, EVERYTHING);
    let names =
        ["Group", "Member", "User", "Db", "Schema"].map(|it| format!("{it} \"Ж\" it's; --名\\"));
    let [group, member, user, db, schema] = &names;
    let [q_group, q_member, q_user, q_db, q_schema] =
        names.each_ref().map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let facts = || {
        let sql =
            "SELECT rolconnlimit, datconnlimit, extversion, left(pg_get_userbyid(nspowner), 5),
              has_schema_privilege(r.oid, n.oid, 'CREATE'),
              (SELECT count(*) FROM pg_default_acl, aclexplode(defaclacl) WHERE grantee = r.oid),
              (SELECT bool_or(admin_option) FROM pg_auth_members WHERE roleid > 16000)
            FROM pg_roles r, pg_database, pg_extension JOIN pg_namespace n ON n.oid = extnamespace
            WHERE rolname LIKE 'User%' AND datname = current_database() AND extname = 'hstore'";
        server.query_in(db, sql)
    };
    project.apply().has("9 added");
    assert_eq!(facts(), "5|50|1.7|Group|t|1|f");

    for (from, to) in [
        ("= 5\n", "= 6\n"),
        ("= 50\n", "= 60\n"),
        ("1.7", "1.8"),
        ("group.name # of", "member.name # of"),
        ("[\"USAGE\"]", "[\"ALL\"]"),
        ("[\"SELECT\"]", "[\"SELECT\", \"INSERT\"]"),
        ("= false", "= true"),
    ] {
        project.edit(from, to);
    }
    project.apply().has("0 added, 7 changed, 0 destroyed");
    let updated = "6|60|1.8|Membe|t|2|t";
    assert_eq!(facts(), updated);
    project.plans_nothing();

    let imports = [
        ("role.group", group.clone()),
        ("role.member", member.clone()),
        ("role.user", user.clone()),
        ("grant_role.it", format!("{member}/{group}")),
        ("database.it", db.clone()),
        ("schema.it", format!("{db}.{schema}")),
        ("extension.it", format!("{db}.hstore")),
        ("grant.it", format!("{user}/{db}/schema/{schema}")),
        ("default_privileges.it", format!("{user}/{db}/{group}/table/{schema}")),
    ];
    let imports =
        imports.map(|(to, id)| format!("import {{\nto = postgresql_{to}\nid = {id:?}\n}}\n"));
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    std::fs::remove_file(project.path("terraform.tfstate.backup")).unwrap();
    project.write("imports.tf", &imports.concat());
    project.apply().has("9 imported, 0 added, 0 changed, 0 destroyed");
    project.write("imports.tf", "");
    project.plans_nothing();

    let defaults = format!("ALTER DEFAULT PRIVILEGES FOR ROLE {q_group} IN SCHEMA {q_schema}");
    let drift = format!(
        "ALTER ROLE {q_user} CONNECTION LIMIT 1; ALTER ROLE {q_user} SET statement_timeout = '5s';
         REVOKE ADMIN OPTION FOR {q_group} FROM {q_member}; ALTER DATABASE {q_db} CONNECTION LIMIT 9;
         ALTER SCHEMA {q_schema} OWNER TO postgres; ALTER EXTENSION hstore SET SCHEMA public;
         REVOKE CREATE ON SCHEMA {q_schema} FROM {q_user}; {defaults} GRANT DELETE ON TABLES TO {q_user}"
    );
    server.query_in(db, &drift);
    project.apply().has("0 added, 7 changed, 0 destroyed");
    assert_eq!(facts(), updated);

    let deletions = format!(
        "REVOKE {q_group} FROM {q_member}; DROP EXTENSION hstore;
         REVOKE ALL ON SCHEMA {q_schema} FROM {q_user}; {defaults} REVOKE ALL ON TABLES FROM {q_user}"
    );
    server.query_in(db, &deletions);
    project.plans_changes().has("4 to add, 0 to change, 0 to destroy");
    server.query_in(db, &format!("DROP SCHEMA {q_schema}"));
    project.plans_changes().has("5 to add, 0 to change, 0 to destroy");
    server.query(&format!("DROP DATABASE {q_db}"));
    server.query(&format!("DROP ROLE {q_user}"));
    project.apply().has("7 added, 0 changed, 0 destroyed");
    assert_eq!(facts(), updated);

    project.destroy().has("9 destroyed");
    let left = "SELECT rolname FROM pg_roles WHERE oid > 16000
                UNION SELECT datname FROM pg_database WHERE oid > 16000";
    assert_eq!(server.query(left), "");
}

fn fifty_grants_on_one_schema(cli: Cli) {
    let server = Postgres::start();
    server.query(&(0..50).map(|n| format!("CREATE ROLE r{n};")).collect::<String>());
    let config = r#"
        resource "postgresql_grant" "it" {
          count       = 50
          database    = "postgres"
          schema      = "public"
          role        = "r${count.index}"
          object_type = "schema"
          privileges  = ["CREATE"]
        }
    "#;
    let project = project(cli, &server, config);
    let holders = "SELECT count(*) FROM pg_namespace, aclexplode(nspacl) WHERE grantee > 16000";
    project.run(&["apply", "-auto-approve", "-parallelism=50"], 0).has("50 added");
    assert_eq!(server.query(holders), "50");
    project.run(&["destroy", "-auto-approve", "-parallelism=50", "-refresh=false"], 0);
    assert_eq!(server.query(holders), "0");
}

fn a_failed_update_hides_no_pending_change(cli: Cli) {
    let server = Postgres::start();
    let config = r#"
        resource "postgresql_role" "it" {
          name     = "ann"
          login    = true
          password = "first"
          roles    = []
        }
    "#;
    let project = project(cli, &server, config);
    project.apply();
    project.edit("ann", "anna");
    project.edit("first", "second");
    project.edit("[]", "[\"staff\"]");
    project.apply_fails().has("role \"staff\" does not exist");
    assert!(server.lets_in("ann", "first"));

    server.query("CREATE ROLE staff");
    let plan = project.run(&["apply", "-auto-approve", "-refresh=false"], 0);
    plan.has("\"ann\" -> \"anna\"").has("~ password").has("+ \"staff\"");
    assert!(server.lets_in("anna", "second"));
    project.plans_nothing();
}

fn passwords_can_be_write_only(cli: Cli) {
    let server = Postgres::with_settings(&["log_statement=all"]);
    let config = r#"
        variable "password" { ephemeral = true }
        resource "postgresql_role" "it" {
          name                = "ann"
          login               = true
          password_wo         = var.password
          password_wo_version = "1"
        }
    "#;
    let mut project = project(cli, &server, config);
    project.env.push(("TF_VAR_password".into(), "it's-the-first".into()));
    project.apply();
    project.env.last_mut().unwrap().1 = "it's-the-second".into();
    project.plans_nothing();
    assert!(server.lets_in("ann", "it's-the-first"));
    project.edit("\"1\"", "\"2\"");
    project.apply().lacks("-the-");
    assert!(server.lets_in("ann", "it's-the-second") && !server.lets_in("ann", "it's-the-first"));
    assert_in_no_file(&project, "-the-");
    assert!(server.log().contains("ALTER ROLE") && !server.log().contains("-the-"));
}

const FOR_BOTH: &str = r#"
    resource "postgresql_role" "bare" { name = "bare" }
    resource "postgresql_role" "group" { name = "A group" }
    resource "postgresql_role" "member" {
      name                = "member"
      password_wo         = "hidden"
      password_wo_version = "1"
      lifecycle { ignore_changes = [roles] }
    }
    resource "postgresql_role" "full" {
      name              = "full"
      login             = true
      password          = "a secret"
      roles             = [postgresql_role.group.name]
      search_path       = ["$user", "a b"]
      valid_until       = "2040-01-01 00:00:00+00"
      statement_timeout = 100
      assume_role       = postgresql_role.group.name
      skip_drop_role    = true
    }
    resource "postgresql_grant_role" "it" {
      role       = postgresql_role.member.name
      grant_role = postgresql_role.group.name
    }
    resource "postgresql_database" "bare" { name = "bare" }
    resource "postgresql_database" "full" {
      name       = "full"
      template   = "template1"
      owner      = postgresql_role.bare.name
      encoding   = "UTF8"
      lc_collate = "C"
    }
    resource "postgresql_schema" "bare" { name = "bare" }
    resource "postgresql_schema" "full" {
      name     = "full"
      database = postgresql_database.bare.name
      policy {
        usage = true
        role  = postgresql_role.bare.name
      }
      policy { create = true }
    }
    resource "postgresql_extension" "it" { name = "citext" }
    resource "postgresql_grant" "it" {
      for_each = {
        database = { privileges = ["CONNECT", "TEMPORARY"], objects = null, columns = null }
        schema   = { privileges = ["USAGE"], objects = [], columns = null }
        table    = { privileges = ["SELECT", "INSERT"], objects = [], columns = null }
        sequence = { privileges = ["USAGE"], objects = null, columns = null }
        function = { privileges = [], objects = ["f"], columns = null }
      }
      database    = "postgres"
      schema      = each.key == "database" ? "" : "s"
      role        = each.key == "function" ? "public" : postgresql_role.bare.name
      object_type = each.key
      objects     = each.value.objects
      privileges  = each.value.privileges
    }
    resource "postgresql_grant" "column" {
      database    = "postgres"
      schema      = "s"
      role        = postgresql_role.group.name
      object_type = "column"
      objects     = ["t"]
      columns     = ["a", "b"]
      privileges  = ["SELECT"]
    }
    resource "postgresql_default_privileges" "it" {
      for_each    = { anywhere = null, here = "s" }
      database    = "postgres"
      schema      = each.value
      owner       = "postgres"
      role        = postgresql_role.bare.name
      object_type = "table"
      privileges  = ["SELECT"]
    }
    output "ids" { value = [postgresql_role.full.id, postgresql_schema.full.id, postgresql_grant.column.id] }
"#;

pub(crate) fn take_over(project: &Project) {
    project.run(&["state", "replace-provider", "-auto-approve", THEIRS, OURS], 0);
    project.write("terraform.tf", &required(OURS));
    project.init();
}

fn the_go_providers_objects_are_taken_over(cli: Cli) {
    let server = Postgres::start();
    server.query(
        "CREATE SCHEMA s; CREATE TABLE s.t (a int, b int); CREATE TABLE s.u ();
         CREATE FUNCTION s.f(int) RETURNS int RETURN 1",
    );
    let mut project = Project::new(cli, FOR_BOTH);
    project.write("terraform.tf", &required(THEIRS));
    project.env = server.env();
    project.init();
    // In parallel, its grants fail with "tuple concurrently updated".
    project.run(&["apply", "-auto-approve", "-parallelism=1"], 0).has("18 added");

    take_over(&project);
    project.plans_nothing().has("an empty list covers every object");
    project.apply().has("0 added, 0 changed, 0 destroyed");
    project.edit("template   = \"template1\"", "");
    project.plans_nothing();
    server.query_in("bare", "REVOKE USAGE ON SCHEMA \"full\" FROM bare");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    project.edit("login             = true", "");
    project.edit("policy { create = true }", "");
    project.apply().has("0 added, 2 changed, 0 destroyed");
    project.destroy().has("18 destroyed");
    assert_eq!(server.query("SELECT rolname FROM pg_roles WHERE oid > 16000"), "full");
}

/// A server whose `template0` has LATIN1, and whose database `model` differs from it in every way.
pub(crate) fn server_with_templates() -> Postgres {
    let server = Postgres::with_settings(&["allow_in_place_tablespaces=on"]);
    for statement in [
        "UPDATE pg_database SET encoding = pg_char_to_encoding('LATIN1') WHERE datname = 'template0'",
        "CREATE ROLE \"default\"",
        "CREATE TABLESPACE far LOCATION ''",
        "CREATE DATABASE model TEMPLATE template0 ENCODING UTF8 LOCALE 'C.utf8' TABLESPACE far",
    ] {
        server.query(statement);
    }
    server
}

/// Each argument is `NAME=VALUE`, with spaces between them.
pub(crate) fn database(name: &str, arguments: &str) -> String {
    let arguments = arguments.split_whitespace().map(|it| it.replace('=', " = \"") + "\"\n");
    let arguments = String::from_iter(arguments);
    format!("resource \"postgresql_database\" {name:?} {{\nname = {name:?}\n{arguments}}}\n")
}

/// The owner, encoding, locales and tablespace of a database.
pub(crate) fn facts_of(server: &Postgres, name: &str) -> String {
    server.query(&format!(
        "SELECT pg_get_userbyid(datdba), pg_encoding_to_char(encoding), datcollate, datctype, spcname
         FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = '{name}'"
    ))
}

fn default_settles_and_replaces_nothing(cli: Cli) {
    let server = server_with_templates();
    let all = |word: &str| {
        let names = ["encoding", "lc_collate", "lc_ctype", "tablespace_name"];
        names.map(|name| format!("{name}={word} ")).concat()
    };
    let named = "template=model encoding=utf-8 lc_collate=C.utf8 lc_ctype=C.utf8";
    let (pristine, copy) = ("postgres|LATIN1|C|C|pg_default", "postgres|UTF8|C.utf8|C.utf8|far");
    let cases = [
        ("upper", all("DEFAULT") + "template=DEFAULT owner=DEFAULT", pristine),
        (
            "lower",
            all("default") + "template=default owner=default",
            "default|LATIN1|C|C|pg_default",
        ),
        ("empty", all("") + "template= owner=", "postgres|UTF8|C|C|pg_default"),
        ("copy", all("DEFAULT") + "template=model", copy),
    ];
    let fixed = String::from_iter(cases.iter().map(|(name, it, _)| database(name, it)));
    let project = project(cli, &server, &database("it", named));
    project.write("fixed.tf", &fixed);
    project.apply().has("5 added");
    for (name, _, facts) in cases {
        assert_eq!(facts_of(&server, name), facts, "{name}");
    }
    project.plans_nothing();

    for arguments in [&all("DEFAULT"), named] {
        let arguments = arguments.replace("tablespace_name=DEFAULT", "");
        project.write("main.tf", &database("it", &arguments));
        project.apply().has("0 added, 1 changed, 0 destroyed");
        assert_eq!(facts_of(&server, "it"), copy);
        project.plans_nothing();
    }
    project.write("fixed.tf", &fixed.replace("\"DEFAULT\"", "\"\""));
    project.apply().has("0 added, 2 changed, 0 destroyed");
    assert_eq!(facts_of(&server, "upper"), pristine);
    project.edit("C.utf8", "C");
    project.plans_changes().has("1 to add, 0 to change, 1 to destroy");
}
