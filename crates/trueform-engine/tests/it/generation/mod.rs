//! Generated configuration: what is left out of it, and how it is written.

mod picky;

use trueform_contract::Presence::{Computed, Optional, OptionalComputed, Required};
use trueform_contract::{Attribute, AttributeType, Block, Docs, NestedBlock, Nesting, Presence};
use trueform_engine::Action;
use trueform_value::{Source, Type, Value};

use self::picky::Picky;
use crate::cloud::with;

fn text(presence: Presence) -> Attribute {
    Attribute::new(Type::String, presence)
}

fn secret(presence: Presence) -> Attribute {
    Attribute { sensitive: true, ..text(presence) }
}

fn is_set(object: &Value, name: &str) -> bool {
    !object.get(name).unwrap().is_null()
}

/// As the older Go SDK does, it sees no change where only `is_alike` holds.
fn unless_alike(proposed: Value, prior: &Value, is_alike: fn(&Value, &Value) -> bool) -> Value {
    proposed.map_children(|step, new| {
        let old = prior.get(step.name().unwrap()).unwrap();
        if is_alike(old, new) { old } else { new }.clone()
    })
}

/// The body of the generated block, which must be formatted, and the warnings about it.
#[track_caller]
fn generate(picky: &Picky) -> (String, String) {
    let (plan, diagnostics) = picky.import_with("");
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    let block = plan.unwrap().generated_config;
    assert_eq!(trueform_lang::format_source(&Source::new("a.tf", &*block)).unwrap(), block);
    let body = block.strip_prefix("resource \"picky_thing\" \"it\" {").unwrap();
    (body.strip_suffix("}\n").unwrap().into(), diagnostics.to_string())
}

/// The generated block has this body, and plans only the import.
#[track_caller]
fn settles_as(picky: &Picky, expected: &str) {
    assert_eq!(generate(picky), (expected.into(), String::new()));
    let resource = format!("resource \"picky_thing\" \"it\" {{{expected}}}\n");
    let (plan, diagnostics) = picky.import_with(&resource);
    assert!(diagnostics.is_empty(), "{diagnostics}");
    assert_eq!(plan.unwrap().changes[0].action, Action::NoOp);
}

#[test]
fn an_empty_value_is_written_only_where_its_absence_is_a_change() {
    let block = Block::of([
        ("arn", text(Computed)),
        ("id", text(OptionalComputed)),
        ("note", text(Optional)),
        ("on_by_default", Attribute::new(Type::Bool, Optional)),
        ("size", Attribute::new(Type::Number, Required)),
    ]);
    let object = r#"{"arn": "a", "id": "1", "note": "", "on_by_default": false, "size": 0}"#;
    let mut picky = Picky::new(block, object);
    picky.plans = |proposed, prior| {
        unless_alike(proposed, prior, |old, new| old.as_str() == Some("") && new.is_null())
    };
    settles_as(&picky, "\n  on_by_default = false\n  size          = 0\n");
}

#[test]
fn of_two_arguments_that_exclude_each_other_the_one_that_is_needed_stays() {
    let cases = [
        (OptionalComputed, OptionalComputed, "\n  zone = \"a\"\n"),
        (Optional, OptionalComputed, "\n  zone = \"a\"\n"),
        (OptionalComputed, Optional, "\n  zone_id = \"z1\"\n"),
    ];
    for (zone, zone_id, expected) in cases {
        let block = Block::of([("zone", text(zone)), ("zone_id", text(zone_id))]);
        let mut picky = Picky::new(block, r#"{"zone": "a", "zone_id": "z1"}"#);
        picky.refuses = |it| match is_set(it, "zone") && is_set(it, "zone_id") {
            true => vec!["zone", "zone_id"],
            false => vec![],
        };
        settles_as(&picky, expected);
    }
}

#[test]
fn a_refused_value_in_a_nested_block_goes_and_the_block_stays() {
    let days = Attribute::new(Type::Number, OptionalComputed);
    let block = Block::of([("days", days), ("tier", text(Required))]);
    let backup = NestedBlock { nesting: Nesting::Set, block, min_items: 0, max_items: None };
    let blocks = [("backup", backup)].into_iter().collect();
    let object = r#"{"backup": [{"days": 0, "tier": "a"}, {"days": 7, "tier": "b"}]}"#;
    let mut picky = Picky::new(Block::new(Default::default(), blocks, Docs::default()), object);
    picky.refuses = |it| {
        let backups = it.get("backup").unwrap().children();
        let zeros = backups.filter(|(_, it)| it.get("days") == Some(&Value::number(0)));
        zeros.map(|_| "backup").collect()
    };
    let expected = r#"
  backup {
    days = 7
    tier = "b"
  }

  backup {
    tier = "a"
  }
"#;
    settles_as(&picky, expected);
}

#[test]
fn what_is_deprecated_or_derived_goes_unless_it_is_needed() {
    let docs = Docs { deprecation: Some(String::new()), ..Docs::default() };
    let labels = |presence| Attribute::new(Type::map(Type::String), presence);
    let block = Block::of([
        ("all_labels", labels(OptionalComputed)),
        ("labels", labels(Optional)),
        ("old", Attribute { docs: docs.clone(), ..text(OptionalComputed) }),
        ("older", Attribute { docs, ..text(Optional) }),
    ]);
    let object = r#"{"all_labels": {"for": "${a}", "b": "2"}, "labels": {"for": "${a}"},
                     "old": "x", "older": "y"}"#;
    let expected = "\n  labels = {\n    \"for\" = \"$${a}\"\n  }\n  older = \"y\"\n";
    settles_as(&Picky::new(block, object), expected);
}

#[test]
fn a_document_is_encoded_where_that_plans_the_same() {
    let object = r#"{"policy": "{ \"b\": [1, \"${x}\"], \"a\": {} }"}"#;
    let mut picky = Picky::new(Block::of([("policy", text(Required))]), object);
    settles_as(&picky, "\n  policy = \"{ \\\"b\\\": [1, \\\"$${x}\\\"], \\\"a\\\": {} }\"\n");

    picky.plans = |proposed, prior| {
        unless_alike(proposed, prior, |old, new| {
            let parse = |it: &Value| it.as_str().unwrap().parse::<serde_json::Value>().unwrap();
            parse(old) == parse(new)
        })
    };
    settles_as(&picky, "\n  policy = jsonencode({\n    a = {}\n    b = [1, \"$${x}\"]\n  })\n");
}

#[test]
fn a_secret_is_not_written_and_the_user_is_asked_for_it() {
    let login = Block::of([("password", secret(Required)), ("user", text(Required))]);
    let logins = Attribute { kind: AttributeType::Nested(Nesting::Set, login), ..text(Optional) };
    let block = Block::of([("key", secret(OptionalComputed)), ("logins", logins)]);
    let object = r#"{"key": "hunter1", "logins": [{"password": "hunter2", "user": "ann"}]}"#;
    let (body, warnings) = generate(&Picky::new(block, object));
    let expected = r#"
  logins = [
    {
      password = null # sensitive
      user     = "ann"
    },
  ]
"#;
    assert_eq!(body, expected);
    assert!(
        warnings.contains("set logins.password.") && !warnings.contains("hunter"),
        "{warnings}"
    );
}

#[test]
fn a_refused_value_stays_if_its_absence_would_change_the_object() {
    let mut picky = Picky::new(Block::of([("rule", text(Optional))]), r#"{"rule": "odd"}"#);
    picky.refuses = |it| if is_set(it, "rule") { vec!["rule"] } else { vec![] };
    let (body, warnings) = generate(&picky);
    assert_eq!(body, "\n  rule = \"odd\"\n");
    assert!(warnings.contains("that the provider accepts. Check rule."), "{warnings}");
}

#[test]
fn a_change_that_no_block_avoids_is_named() {
    let block = Block::of([("mode", text(Optional)), ("name", text(Optional))]);
    let mut picky = Picky::new(block, r#"{"mode": null, "name": "a"}"#);
    picky.plans = |proposed, _| with(&proposed, "mode", Value::string("default"));
    let (body, warnings) = generate(&picky);
    assert_eq!(body, "\n  name = \"a\"\n");
    assert!(warnings.contains("The next plan changes mode."), "{warnings}");
}
