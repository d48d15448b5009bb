//! The corners of our PostgreSQL provider, which do not depend on the CLI.

use std::process::Command;
use std::{fs, io};

use crate::harness::{Cli, Project, peers};
use crate::lab::assert_in_no_file;
use crate::postgres::Postgres;
use crate::postgres_provider::{
    ROLE, THEIRS, database, facts_of, project, required, server_with_templates, set, take_over,
};

fn grant(name: &str, arguments: &str) -> String {
    let common = "database = \"postgres\"\nschema = \"S s\"\nrole = \"ann\"";
    format!(
        "resource \"postgresql_grant\" {name:?} {{\n{common}\n{}\n}}\n",
        arguments.replace("; ", "\n")
    )
}

#[test]
fn what_the_server_would_change_is_refused_before_any_connection() {
    let role = |arguments: &str| format!("resource \"postgresql_role\" \"it\" {{\n{arguments}\n}}");
    let database = |argument| {
        format!("resource \"postgresql_database\" \"it\" {{\nname = \"a\"\n{argument}\n}}")
    };
    let project = Project::new(Cli::Trueform, "");
    project.write(
        "terraform.tf",
        include_str!("../../../providers/postgresql/examples/provider/provider.tf"),
    );
    project.init();
    for (config, error) in [
        (role(&format!("name = {:?}", "я".repeat(32))), "at most 63 bytes"),
        (role("name = \"pg_mine\""), "reserves"),
        (role("name = \"a\\u0000b\""), "NUL"),
        (role("name = \"a\"\nvalid_until = \"2030-01-01\""), "with its offset"),
        (role("name = \"a\"\npassword_wo = \"b\""), "together with `password_wo_version`"),
        (database("encoding = \"unicode\""), "must be one of UTF8"),
        (database("lc_ctype = \"a\\u0000\""), "NUL"),
        (grant("it", "object_type = \"table\"; privileges = [\"USAGE\"]"), "has only SELECT"),
        (grant("it", "object_type = \"column\"; privileges = []"), "must be set for `column`"),
        (grant("it", "object_type = \"table\"; privileges = [\"ALL ON x\"]"), "must be one of"),
    ] {
        project.write("main.tf", &config);
        project.run(&["validate"], 1).has(error);
    }
}

#[test]
fn grants_cover_each_kind_of_object() {
    let server = Postgres::start();
    server.query(
        r#"CREATE ROLE ann; CREATE SCHEMA "S s"; SET search_path = "S s";
           CREATE TABLE "T""1" (a int, "B b" int); CREATE VIEW v AS SELECT 1; CREATE SEQUENCE n;
           CREATE FUNCTION "F f"(int) RETURNS int RETURN 1; CREATE FUNCTION "F f"(text) RETURNS int RETURN 1;
           CREATE PROCEDURE p() BEGIN ATOMIC END; CREATE TABLE other (a int, "B b" int);
           CREATE FOREIGN DATA WRAPPER "W"; CREATE SERVER "X" FOREIGN DATA WRAPPER "W""#,
    );
    let config = [
        ("tables", r#"object_type = "table"; objects = ["T\"1", "v"]; privileges = ["ALL"]"#),
        (
            "sequences",
            r#"object_type = "sequence"; privileges = ["USAGE"]; with_grant_option = true"#,
        ),
        ("function", r#"object_type = "function"; objects = ["F f(int4)"]; privileges = ["ALL"]"#),
        ("procedures", r#"object_type = "procedure"; privileges = ["EXECUTE"]"#),
        (
            "reads",
            r#"object_type = "column"; objects = ["other"]; columns = ["a", "B b"]; privileges = ["SELECT"]"#,
        ),
        (
            "writes",
            r#"object_type = "column"; objects = ["other"]; columns = ["a"]; privileges = ["UPDATE"]"#,
        ),
        (
            "wrapper",
            r#"object_type = "foreign_data_wrapper"; objects = ["W"]; privileges = ["USAGE"]"#,
        ),
        ("server", r#"object_type = "foreign_server"; objects = ["X"]; privileges = ["USAGE"]"#),
    ];
    let config: String = config.iter().map(|(name, arguments)| grant(name, arguments)).collect();
    let project = project(Cli::Trueform, &server, &config);
    let held = || {
        server.query(
            "SELECT string_agg(name || '=' || count, ' ' ORDER BY name) FROM (
               SELECT name, count(*) FROM (
                 SELECT relname::text, relacl FROM pg_class UNION ALL SELECT attname, attacl FROM pg_attribute
                 UNION ALL SELECT proname, proacl FROM pg_proc UNION ALL SELECT srvname, srvacl FROM pg_foreign_server
                 UNION ALL SELECT fdwname, fdwacl FROM pg_foreign_data_wrapper
               ) o (name, acl), aclexplode(acl) WHERE grantee = 'ann'::regrole GROUP BY name) counts",
        )
    };
    project.apply();
    assert_eq!(held(), "B b=1 F f=1 T\"1=8 W=1 X=1 a=2 n=1 p=1 v=8");
    project.plans_nothing();

    server.query(r#"CREATE SEQUENCE "S s".later; GRANT UPDATE ON "S s".n TO ann"#);
    project.edit(", \"v\"]", "]");
    project.edit("[\"UPDATE\"]", "[\"INSERT\", \"REFERENCES\"]");
    project.apply().has("consistent = false -> true").has("0 added, 3 changed, 0 destroyed");
    assert_eq!(held(), "B b=1 F f=1 T\"1=8 W=1 X=1 a=3 later=1 n=1 p=1");
    project.plans_nothing();

    project.edit("[\"X\"]", "[\"X\", \"Y\"]");
    project.apply_fails().has("there is no foreign_server \"Y\"");
    project.destroy();
    assert_eq!(held(), "");
}

#[test]
fn an_administrator_need_not_be_a_superuser() {
    let server = Postgres::start();
    server.query("CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD 'admin'");
    // As it is from PostgreSQL 15 on.
    server.query_in("template1", "ALTER SCHEMA public OWNER TO pg_database_owner");
    let config = r#"
        resource "postgresql_role" "it" {
          for_each = toset(["first", "second", "reader"])
          name     = each.key
        }
        resource "postgresql_database" "it" {
          name                   = "app"
          owner                  = postgresql_role.it["first"].name # of the database
          alter_object_ownership = true
          template               = "template1"
        }
        resource "postgresql_database" "other" {
          name  = "other"
          owner = postgresql_role.it["first"].name
        }
        resource "postgresql_schema" "it" {
          database = postgresql_database.it.name
          name     = "sales"
          owner    = postgresql_role.it["second"].name
        }
        resource "postgresql_grant" "it" {
          for_each    = toset([postgresql_schema.it.name, "public"])
          database    = postgresql_database.it.name
          schema      = each.key
          role        = postgresql_role.it["reader"].name
          object_type = "schema"
          privileges  = ["USAGE"]
        }
    "#;
    let mut project = project(Cli::Trueform, &server, config);
    set(&mut project, "PGUSER", "admin");
    set(&mut project, "PGPASSWORD", "admin");
    project.apply();
    project
        .write("more.tf", &grant("foreign", r#"object_type = "schema"; privileges = ["USAGE"]"#));
    server.query(r#"CREATE ROLE ann; CREATE SCHEMA "S s"; GRANT USAGE ON SCHEMA "S s" TO admin"#);
    project.apply_fails().has("make it a member of \"postgres\"");
    project.write("more.tf", "");
    server.query_in("app", "CREATE TABLE t (); ALTER TABLE t OWNER TO first");
    server.query("GRANT CREATE ON DATABASE other TO second");
    project.edit("\"first\"].name # of", "\"second\"].name # of");
    project.apply().has("0 added, 1 changed");
    let owners =
        "SELECT datdba::regrole FROM pg_database WHERE datname IN ('app', 'other') UNION ALL
                  SELECT relowner::regrole FROM pg_class WHERE relname = 't'";
    let mut owners: Vec<_> = server.query_in("app", owners).lines().map(String::from).collect();
    owners.sort();
    assert_eq!(owners, ["first", "second", "second"]);
    assert_eq!(server.query("SELECT has_database_privilege('second', 'other', 'CREATE')"), "t");
    assert_eq!(server.query("SELECT pg_has_role('admin', 'second', 'USAGE')"), "f");
    project.plans_nothing();
    project.destroy();
}

#[test]
fn destroying_a_role_drops_nothing_that_it_owns() {
    let server = Postgres::start();
    let config = r#"
        resource "postgresql_role" "it" {
          for_each       = toset(["ann", "admin"])
          name           = each.key
          login          = true
          superuser      = each.key == "admin"
          password       = "secret"
          skip_drop_role = each.key == "admin"
        }
    "#;
    let mut project = project(Cli::Trueform, &server, config);
    project.apply();
    server.query(
        "SET ROLE admin; CREATE TABLE t1 (); CREATE TABLE t2 (); ALTER TABLE t2 OWNER TO ann",
    );
    set(&mut project, "PGUSER", "admin");
    set(&mut project, "PGPASSWORD", "secret");
    project.destroy();
    let tables =
        "SELECT tablename, tableowner FROM pg_tables WHERE schemaname = 'public' ORDER BY 1";
    assert_eq!(server.query(tables), "t1|admin\nt2|admin");
}

#[test]
fn a_role_that_is_not_dropped_keeps_what_it_owns_only_if_that_is_asked_too() {
    let server = Postgres::start();
    let config = r#"
        resource "postgresql_role" "it" {
          for_each            = toset(["cleared", "kept"])
          name                = each.key
          skip_drop_role      = true
          skip_reassign_owned = each.key == "kept"
        }
    "#;
    let project = project(Cli::Trueform, &server, config);
    project.apply();
    server.query("CREATE SCHEMA AUTHORIZATION cleared; CREATE SCHEMA AUTHORIZATION kept");
    project.destroy();
    let owners = "SELECT rolname, nspowner::regrole FROM pg_roles, pg_namespace
                  WHERE nspname = rolname ORDER BY 1";
    assert_eq!(server.query(owners), "cleared|postgres\nkept|kept");
}

#[test]
fn removing_roles_revokes_only_those_that_it_listed() {
    let server = Postgres::start();
    server.query("CREATE ROLE staff; CREATE ROLE audit");
    let role = |arguments| {
        ROLE.replace("{ name = \"ann\" }", &format!("{{\nname = \"ann\"\n{arguments}\n}}"))
    };
    let held = || {
        server.query("SELECT roleid::regrole FROM pg_auth_members WHERE member = 'ann'::regrole")
    };
    let project = project(Cli::Trueform, &server, &role("roles = [\"staff\"]"));
    project.apply();
    server.query("GRANT audit TO ann");
    project.write("main.tf", &role("login = true"));
    project.apply().has("1 changed");
    assert_eq!(held(), "audit");
    project.plans_nothing();
    project.write("main.tf", &role("roles = []"));
    project.apply();
    assert_eq!(held(), "");
}

#[test]
fn an_empty_list_of_objects_never_widens_a_grant() {
    let server = Postgres::start();
    server.query(
        r#"CREATE ROLE ann; CREATE SCHEMA "S s"; CREATE TABLE "S s".t (); CREATE TABLE "S s".u ()"#,
    );
    let config = |objects: &str| {
        let arguments =
            format!(r#"object_type = "table"; privileges = ["SELECT"]; objects = {objects}"#);
        grant("it", &arguments) + "resource \"terraform_data\" \"late\" { input = [] }"
    };
    let refusal = "an empty list would cover every object";
    let project = project(Cli::Trueform, &server, &config("terraform_data.late.output"));
    project.apply_fails().has(refusal);
    project.write("main.tf", &config(r#"["t"]"#));
    project.apply();
    project.write("main.tf", &config("[]"));
    project.apply_fails().has(refusal);
    let may_read = || server.query(r#"SELECT has_table_privilege('ann', '"S s".u', 'SELECT')"#);
    assert_eq!(may_read(), "f");
    project.write("main.tf", &config("null"));
    project.apply();
    assert_eq!(may_read(), "t");
}

#[test]
fn a_rename_keeps_an_md5_password() {
    let server = Postgres::with_settings(&["password_encryption=md5"]);
    let project = project(
        Cli::Trueform,
        &server,
        &ROLE.replace("{ name = \"ann\" }", "{\nname = \"ann\"\npassword = \"pw\"\n}"),
    );
    project.apply();
    project.edit("ann", "anna");
    project.apply().has("0 added, 1 changed");
    let is_kept =
        "SELECT rolpassword = 'md5' || md5('pwanna') FROM pg_authid WHERE rolname = 'anna'";
    assert_eq!(server.query(is_kept), "t");
}

#[test]
fn a_change_from_default_must_name_what_the_database_has() {
    let server = server_with_templates();
    let project = project(Cli::Terraform, &server, "");
    let write = |arguments| project.write("main.tf", &database("it", arguments));
    write("template=model lc_ctype=DEFAULT tablespace_name=pg_default owner=default");
    project.apply();
    write("template=model lc_ctype=DEFAULT tablespace_name=DEFAULT owner=DEFAULT");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    assert_eq!(facts_of(&server, "it"), "postgres|UTF8|C.utf8|C.utf8|far");

    write("template=DEFAULT lc_ctype=DEFAULT");
    project.run(&["plan"], 1).has("made from another template");
    write("template=model lc_ctype=C");
    project.apply_fails().has("made with \"C.utf8\", which cannot change");
    project.plans_changes().has("1 to add, 0 to change, 1 to destroy");
    write("template=model lc_ctype=C.utf8");
    project.apply().has("0 added").has("0 destroyed");
    project.plans_nothing();
}

#[test]
fn databases_that_the_go_provider_made_with_default_are_taken_over() {
    let server = server_with_templates();
    let config = [
        database("upper", "encoding=DEFAULT lc_collate=DEFAULT tablespace_name=DEFAULT"),
        database(
            "lower",
            "encoding=default lc_ctype=default tablespace_name=default owner=default",
        ),
        database("empty", "encoding= lc_collate= lc_ctype= tablespace_name= owner= template="),
        database(
            "copy",
            "template=model encoding=DEFAULT lc_ctype=DEFAULT tablespace_name=DEFAULT",
        ),
        database("usual", "template=DEFAULT"),
    ];
    let mut project = Project::new(Cli::Terraform, &config.concat());
    project.write("terraform.tf", &required(THEIRS));
    project.env = server.env();
    project.init();
    project.apply().has("5 added");
    project.plans_changes().has("3 to destroy");

    take_over(&project);
    project.plans_nothing();
    project.edit("name = \"upper\"", "name = \"upper\"\nconnection_limit = 3");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    project.plans_nothing();
    project.edit("encoding = \"default\"", "encoding = \"LATIN1\"");
    project.plans_nothing();
}

/// A module for the server that refuses hashes, and quotes a password that it does not like.
const REFUSES_HASHES: &str = r#"
    #include "postgres.h"
    #include "fmgr.h"
    #include "commands/user.h"
    PG_MODULE_MAGIC;
    static check_password_hook_type next;
    static void check(const char *role, const char *text, PasswordType type, Datum end, bool endless) {
      if (type != PASSWORD_TYPE_PLAINTEXT) elog(ERROR, "hashes are refused");
      if (strstr(text, "common")) elog(ERROR, "%s is too common", text);
      next(role, text, type, end, endless);
    }
    void _PG_init(void) { next = check_password_hook; check_password_hook = check; }
"#;

#[test]
fn a_plain_password_reaches_a_server_that_refuses_hashes_and_not_its_log() {
    let files = tempfile::tempdir().unwrap();
    fs::write(files.path().join("module.c"), REFUSES_HASHES).unwrap();
    // The server's headers include this, which today's C libraries have merged into `locale.h`.
    fs::write(files.path().join("xlocale.h"), "").unwrap();
    let headers = ["include/server", "include"].map(|it| peers().join("servers").join(it));
    let mut compiler = Command::new("cc");
    compiler.args(headers.map(|folder| format!("-I{}", folder.display())));
    compiler.args(["-I.", "-shared", "-fPIC", "-omodule.so", "module.c"]).current_dir(&files);
    assert!(compiler.status().unwrap().success());
    let server = Postgres::with_settings(&[
        &format!("shared_preload_libraries=passwordcheck,{}/module.so", files.path().display()),
        "log_statement=all",
        "log_parameter_max_length_on_error=-1",
    ]);
    server.query("CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'first-user-1'");
    let config = r#"
        variable "password" { ephemeral = true }
        resource "postgresql_role" "it" {
          name                = "A \"%s\" n"
          login               = true
          password_wo         = var.password
          password_wo_version = "1"
        }
    "#;
    let mut project = project(Cli::Terraform, &server, config);
    set(&mut project, "PGUSER", "admin");
    set(&mut project, "PGPASSWORD", "first-user-1");
    set(&mut project, "TF_LOG_PROVIDER", "trace");
    let awkward = "-pw-'; \\' $$ %s \"Ж\"\n--";
    set(&mut project, "TF_VAR_password", awkward);
    project.apply_fails().has("hashes are refused");

    project.write("provider.tf", "provider \"postgresql\" { send_plain_passwords = true }");
    for (password, error) in [("-pw-", "too short"), ("-pw-common", "a reason that quotes it")] {
        set(&mut project, "TF_VAR_password", password);
        project.apply_fails().has(error).lacks("-pw-");
    }
    assert_eq!(server.query("SELECT rolname FROM pg_roles WHERE oid > 16000"), "admin");
    set(&mut project, "TF_VAR_password", awkward);
    project.apply().lacks("-pw-");
    assert!(server.lets_in("A \"%s\" n", awkward));
    project.plans_nothing();

    // The server warns of MD5, and a warning's context would quote the statement.
    server.query("ALTER ROLE admin SET password_encryption = md5");
    set(&mut project, "TF_VAR_password", "-pw-second");
    project.edit("\"1\"", "\"2\"");
    project.edit("A \\\"%s\\\" n", "ann");
    project.apply().has("0 added, 1 changed").lacks("-pw-");
    let is_set = "SELECT rolpassword FROM pg_authid WHERE rolname = 'ann'";
    assert!(server.log().contains("ALTER ROLE") && !server.log().contains("-pw-"));
    assert_eq!(server.query(is_set), server.query("SELECT 'md5' || md5('-pw-secondann')"));
    assert_in_no_file(&project, "-pw-");
}

#[test]
fn the_probe_finds_nothing() {
    let examples =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../providers/postgresql/examples/resources");
    let read = |it: io::Result<fs::DirEntry>| fs::read_to_string(it?.path().join("resource.tf"));
    let config: io::Result<String> = fs::read_dir(examples).unwrap().map(read).collect();
    let server = Postgres::start();
    let project = project(Cli::Trueform, &server, &config.unwrap());
    project.run(&["probe", "-auto-approve", "-time=10s"], 0).has("No findings");
}
