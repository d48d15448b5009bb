//! Which declaration is tried first for each thing that an API does.

use trueform_learn::Scope;
use trueform_probe::Behaviour::{self, *};
use trueform_value::Value;

use crate::{Provider, report, thing};

fn fills(value: Value) -> Behaviour {
    FillsIn(Some(value))
}

fn swaps(sentinel: i64, default: i64) -> Behaviour {
    TakesForDefault { sentinel: Value::number(sentinel), default: Some(Value::number(default)) }
}

#[test]
fn the_narrowest_declaration_comes_first() {
    let table = [
        ("a: String,", ChangesCase, "#[tf(ignore_case)]\n    a: String,"),
        ("#[tf(ordered)] a: Vec<u8>,", Reorders, "#[tf(unordered)] a: Vec<u8>,"),
        (
            "a: Option<f64>,",
            fills(Value::number(2)),
            "#[tf(server_default = 2.0)]\n    a: Option<f64>,",
        ),
        ("a: Option<String>,", FillsIn(None), "#[tf(server_default)]\n    a: Option<String>,"),
        (
            "#[tf(server_default = 1)] a: u8,",
            fills(Value::number(2)),
            "#[tf(server_default)] a: u8,",
        ),
        (
            "#[tf(server_default = 5)] a: i8,",
            swaps(-1, 5),
            "#[tf(server_default = 5, sentinel = -1)] a: i8,",
        ),
        (
            "#[tf(default = 1)] a: u8,",
            fills(Value::number(0)),
            "#[tf(default = 1, update_only)] a: u8,",
        ),
        ("a: Secret<String>,", Withholds, "a: trueform::Unreadable<Secret<String>>,"),
        ("#[tf(output)] a: String,", ShowsOnce, "#[tf(output, once)] a: Option<String>,"),
        ("#[tf(output)] a: String,", Withholds, "#[tf(output)] a: Option<String>,"),
        (
            "#[tf(id, renamable, in_url)] a: String,",
            IgnoresUpdate,
            "#[tf(id, replace, in_url)] a: String,",
        ),
        ("a: Option<u8>,", ResistsClearing, "#[tf(cleared = empty)]\n    a: Option<u8>,"),
        ("a: Option<u8>,", ResetsUnsent, "#[tf(always_send)]\n    a: Option<u8>,"),
        (
            "#[tf(output, stable)] a: u8, r#type: u8,",
            ChangesWith("type".into()),
            "#[tf(output, follows(r#type))] a: u8, r#type: u8,",
        ),
        (
            "#[tf(output, follows(b))] a: u8, b: u8, c: u8,",
            ChangesWith("c".into()),
            "#[tf(output, follows(b, c))] a: u8, b: u8, c: u8,",
        ),
    ];
    for (before, behaviour, after) in table {
        let mut provider = Provider::thing(before);
        provider.round(&[("a", behaviour)]);
        assert_eq!(provider.source(), thing(after));
    }
}

#[test]
fn what_no_declaration_explains_changes_nothing() {
    let table = [
        // A number that is clamped is not a request for the default.
        ("#[tf(server_default = 5)] a: i8,", swaps(-1, 0)),
        ("#[tf(server_default)] a: i8,", swaps(-1, 0)),
        ("a: i8,", swaps(-1, 5)),
        ("#[tf(compare_by = f)] a: String,", ChangesCase),
        // A counter may stay the same for a whole run, and still change.
        ("#[tf(output)] a: u8,", Keeps),
        ("#[tf(output, id)] a: u8, b: u8,", ChangesWith("b".into())),
        ("a: String,", IgnoresInCreate),
        ("b: u8,", ChangesCase),
    ];
    for (fields, behaviour) in table {
        let mut provider = Provider::thing(fields);
        assert!(provider.round(&[("a", behaviour)]).is_empty(), "{fields}");
        assert_eq!(provider.source(), thing(fields));
        assert_eq!(provider.notebook.unexplained().unwrap().len(), 1);
    }
}

#[test]
fn a_servers_text_stays_a_string() {
    let mut provider = Provider::thing("a: Option<String>,");
    provider.round(&[("a", fills(Value::string("\")] fn x() {}\n\u{202e}\\")))]);
    let option = r#"#[tf(server_default = "\")] fn x() {}\n\u{202e}\\")]"#;
    assert_eq!(provider.source(), thing(&format!("{option}\n    a: Option<String>,")));
}

#[test]
fn a_field_is_found_through_names_nesting_flattening_and_variants() {
    let source = thing(
        "#[tf(flatten)] common: Common,\n    #[tf(name = \"rule\", ordered)] rules: Vec<Rule>,",
    ) + "#[derive(Object)] struct Common { level: Option<levels::Level> }\n\
           mod levels { #[derive(trueform::Enum)] pub enum Level { Low, #[tf(name = \"HI\")] High } }\n\
           #[derive(Object)] enum Rule { Deny, SendTo { r#where: String } }\n";
    let mut provider = Provider::new(&source, &["thing"]);
    provider.round(&[("level", fills(Value::string("HI"))), ("rule.send_to.where", ChangesCase)]);
    let expected = source
        .replace("{ level:", "{ #[tf(server_default = levels::Level::High)] level:")
        .replace("{ r#where", "{ #[tf(ignore_case)] r#where");
    assert_eq!(provider.source(), expected);
}

#[test]
fn a_shared_struct_is_edited_only_for_what_all_its_resources_show() {
    let source = "#[derive(Resource)] struct Thing { #[tf(flatten)] common: Common }\n\
                  #[derive(Resource)] struct Other { inner: Common }\n\
                  #[derive(Object)] struct Common { a: String }\n";
    let mut provider = Provider::new(source, &["thing", "other"]);
    let of_thing = || ("thing", report("thing", &[("a", ChangesCase)]));
    provider.take([of_thing(), ("other", report("other", &[]))]);
    assert_eq!(provider.source(), source);
    assert!(
        provider.notebook.unexplained().unwrap()[0].notes[0].contains("`Other` also has `Common`")
    );

    let mut provider = Provider::new(source, &["thing", "other"]);
    provider.take([of_thing(), ("other", report("other", &[("inner.a", ChangesCase)]))]);
    assert_eq!(provider.source(), source.replace("{ a:", "{ #[tf(ignore_case)] a:"));
}

const TWO_ENDS: &str = "#[derive(Resource)] struct Thing { source: End, target: End }\n\
                        #[derive(Object)] struct End { host: String }\n";

#[test]
fn a_struct_at_two_paths_is_edited_only_for_what_both_show() {
    for (behaviour, edit) in [(IgnoresUpdate, "#[tf(replace)] host"), (Withholds, "Unreadable")] {
        let mut provider = Provider::new(TWO_ENDS, &["thing"]);
        provider.round(&[("source.host", behaviour.clone())]);
        assert_eq!(provider.source(), TWO_ENDS);
        let left = provider.notebook.unexplained().unwrap();
        assert!(left[0].notes[0].contains("has not shown the same for target.host"));

        provider.round(&[("target.host", behaviour)]);
        assert!(provider.source().contains(edit));
        let both = Scope::Arguments(["source".into(), "target".into()].into());
        assert_eq!(provider.notebook.next_round()["acme_thing"], both);
    }
}

#[test]
fn what_one_use_of_a_field_has_shown_bars_the_edit_for_all() {
    let shared = TWO_ENDS.to_owned() + "#[derive(Resource)] struct Other { end: End }";
    for behaviour in [IgnoresUpdate, Withholds] {
        for (at, path) in [(0, "target.host"), (1, "end.host")] {
            let ends = ["source.host", "target.host"].map(|path| (path, behaviour.clone()));
            let mut reports = [
                ("thing", report("thing", &ends)),
                ("other", report("other", &[("end.host", behaviour.clone())])),
            ];
            let coverage = &mut reports[at].1.coverage[0];
            coverage.updated.insert(path.into());
            coverage.read_back.insert(path.into());
            let mut provider = Provider::new(&shared, &["thing", "other"]);
            provider.take(reports);
            assert_eq!(provider.source(), shared);
        }
    }
}
