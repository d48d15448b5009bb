//! Changes that never settle, on a real PostgreSQL server.

use serde_json::json;

use super::{DATABASE, on_postgres};
use crate::harness::{Cli, Project};
use crate::postgres::Postgres;
use crate::probing::{examples, probe};

/// Every object that a test has made. One that is made again has another number.
const OBJECTS: &str = "
    select oid from pg_database where oid > 16383 union select oid from pg_proc where oid > 16383
    union select oid from pg_roles where oid > 16383 union select oid from pg_publication
    union select oid from pg_namespace where oid > 16383 order by 1";

const FUNCTION: &str = r#"
resource "postgresql_function" "increment" {
  name     = "increment"
  returns  = "integer"
  language = "plpgsql"
  body     = "BEGIN RETURN i + 1; END;"
  arg {
    name = "i"
    type = "integer"
  }
}
"#;

/// Shows that Terraform loses an object of `config` to a second apply, and that trueform does not.
fn assert_only_terraform_loses(config: &str) {
    for cli in [Cli::Terraform, Cli::Trueform] {
        let server = Postgres::start();
        let project = on_postgres(cli, &server, config);
        project.apply();
        let first = server.query(OBJECTS);
        assert!(!first.is_empty());
        if cli == Cli::Terraform {
            project.apply().has("must be replaced");
            assert_ne!(server.query(OBJECTS), first, "Terraform keeps the object of {config}");
            continue;
        }
        for _ in 0..3 {
            project.apply().has("A replacement is held back").has("0 added").has("0 destroyed");
            assert_eq!(server.query(OBJECTS), first, "trueform loses the object of {config}");
        }
    }
}

/// A test for each way in which the probe has seen the function replaced on every apply.
macro_rules! respelt {
    ($($test:ident: $plain:literal => $respelt:literal,)*) => {$(
        #[test]
        fn $test() {
            assert_only_terraform_loses(&FUNCTION.replace($plain, $respelt));
        }
    )*};
}

respelt! {
    a_mode_in_lower_case: r#"name = "i""# => "name = \"i\"\nmode = \"in\"",
    a_type_in_upper_case: r#"type = "integer""# => r#"type = "INTEGER""#,
    a_language_in_upper_case: "plpgsql" => "PLPGSQL",
    an_empty_language: "plpgsql" => "",
    a_name_with_a_capital: r#"= "increment""# => r#"= "incrementX""#,
    a_result_in_upper_case: r#"returns  = "integer""# => r#"returns = "INTEGER""#,
}

#[test]
fn an_encoding_in_lower_case() {
    assert_only_terraform_loses(DATABASE);
}

#[test]
#[ignore = "takes two minutes: interop/run --ignored --nocapture whatever_the_probe"]
fn whatever_the_probe_finds_replaced_on_each_apply() {
    let server = Postgres::start();
    let mut project = examples("postgresql");
    project.env = server.env();
    let report = probe(&project, &["-time=280s"]);
    let mut count = 0;
    for finding in report.findings() {
        if finding["summary"].as_str().unwrap().contains("the next plan replaces the object") {
            println!("{}", finding["@message"]);
            let read = |name| {
                project.read(&format!("{}/{name}", finding["reproduction"].as_str().unwrap()))
            };
            assert_only_terraform_loses(&(read("common.tf") + &read("step-1/main.tf")));
            count += 1;
        }
    }
    assert!(count >= 6, "only {count} were found");
}

#[test]
fn another_argument_is_updated_in_place_and_drift_is_repaired() {
    let server = Postgres::start();
    let project = on_postgres(Cli::Trueform, &server, DATABASE);
    let limit = || server.query("select datconnlimit from pg_database where datname = 'shop'");
    project.apply();
    let first = server.query(OBJECTS);
    project.plans_nothing().has(r#"sent: "utf8" reads: "UTF8""#).has(r#"set encoding to "UTF8""#);

    project.edit("= 5", "= 9");
    project.run(&["plan", "-out=saved"], 0).has("a replacement for encoding is held back");
    let shown = project.run(&["show", "-json", "saved"], 0).json();
    let repeats = json!([{ "path": ["encoding"], "handling": "held_back" }]);
    assert_eq!(shown["resource_changes"][0]["repeats"], repeats);
    project.run(&["apply", "saved"], 0).has("0 added, 1 changed, 0 destroyed");
    assert_eq!(limit(), "9");

    server.query("alter database shop connection limit 7");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    assert_eq!((limit(), server.query(OBJECTS)), ("9".into(), first));
    project.edit("utf8", "SQL_ASCII");
    project.plans_changes().has("must be replaced").lacks("held back");
}

#[test]
fn an_edit_inside_the_same_nested_block_still_replaces() {
    let server = Postgres::start();
    let config = FUNCTION.replace(r#"type = "integer""#, r#"type = "INTEGER""#);
    let project = on_postgres(Cli::Trueform, &server, &config);
    project.apply();
    project.plans_nothing().has(r#"set arg[0].type to "integer""#);
    project.edit("i + 1", "i + 2");
    project.apply().has("0 added, 1 changed, 0 destroyed");
    assert_eq!(server.query("select increment(1)"), "3");
    project.edit(r#"name = "i""#, r#"name = "j""#);
    project.plans_changes().has("must be replaced");
}

/// The provider reads the name with quotes around it, and splits the default at its comma.
#[test]
fn an_update_does_not_send_back_what_the_provider_has_misread() {
    let with_default = "type = \"integer\"\ndefault = \"least(1, 2)\"";
    for config in [
        FUNCTION.replace(r#"= "increment""#, r#"= "incrementX""#),
        FUNCTION.replace(r#"type = "integer""#, with_default),
    ] {
        let server = Postgres::start();
        let project = on_postgres(Cli::Trueform, &server, &config);
        project.apply();
        let first = server.query(OBJECTS);
        project.edit("i + 1", "i + 2");
        project.apply().has("held back").has("0 added, 1 changed, 0 destroyed");
        assert_eq!(server.query(OBJECTS), first);
        assert!(server.query("select prosrc from pg_proc where oid > 16383").contains("i + 2"));
        project.plans_nothing();
    }
}

#[test]
fn an_update_is_marked_and_skipped_only_once_it_has_been_tried() {
    let config = r#"
        resource "postgresql_role" "guest" {
          name        = "guest"
          valid_until = "2099-01-01T00:00:00Z"
        }"#;
    let server = Postgres::start();
    let project = on_postgres(Cli::Trueform, &server, config);
    let skipping = |project: &Project, status| {
        project.run(&["plan", "-skip-repeats", "-detailed-exitcode"], status)
    };
    project.apply();
    skipping(&project, 2).lacks("repeat");
    project.apply();
    project.run(&["plan", "-out=saved"], 0).has("the change to valid_until repeats an update");
    project.run(&["apply", "-skip-repeats", "saved"], 1).has("-skip-repeats to `plan`");
    skipping(&project, 0).has("an update of valid_until is skipped");
    server.query("alter role guest valid until '2097-01-01'");
    skipping(&project, 2).lacks("repeat");
}
