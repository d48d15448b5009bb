//! Which other values the probe tries for an attribute. The rules are in `restraint.txt`.

use std::collections::BTreeSet;

use trueform_contract::{Attribute, Block, NestedBlock, Nesting, Presence};
use trueform_value::{Fields, Type, Value};

use crate::recorder::{Recorder, show};
use crate::table::{Row, rows};

#[test]
fn each_attribute_gets_only_the_values_that_its_rule_allows() {
    let mut faults = Vec::new();
    for row in rows(include_str!("restraint.txt")) {
        let tried = other_values(&row);
        let mut fault = |what: String| faults.push(format!("{}: {what}", row.heading));
        if let Some(only) = row.list("only") {
            if tried != only {
                fault(format!("it tried {}", Vec::from_iter(tried).join(" | ")));
            }
            continue;
        }
        let wanted = row.list("tries").unwrap();
        let forbidden = row.list("never").unwrap_or_default();
        for value in wanted.difference(&tried) {
            fault(format!("it did not try {value}"));
        }
        for value in &tried {
            let lacks_part = row.get("keeps").is_some_and(|part| !value.contains(part));
            if lacks_part || forbidden.contains(value) {
                fault(format!("it tried {value}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// What the provider is given for the row's attribute, apart from the example's value.
fn other_values(row: &Row) -> BTreeSet<String> {
    let (name, ty) = row.get("attribute").unwrap().split_once(' ').unwrap();
    let text = |presence| Attribute::new(Type::String, presence);
    let team = Block::of([
        ("id", text(Presence::Computed)),
        ("name", text(Presence::Required)),
        ("comment", text(Presence::Optional)),
    ]);
    let types = [("acme_job", schema(row, name, ty)), ("acme_team", team)];
    let mut recorder = Recorder::new(Block::default(), &types);
    recorder.refusal = row.get("refusal");
    let mut options = recorder.options();
    options.aggressive = row.get("flag") == Some("-aggressive");
    options.held.extend(row.get("hold").map(|path| format!("acme_job.{path}")));

    let mut hcl = format!("resource \"acme_job\" \"it\" {{\n{}\n}}\n", row.hcl);
    if let Some(arguments) = row.get("needs") {
        hcl +=
            &format!("resource \"acme_team\" \"it\" {{\n{}\n}}\n", arguments.replace("; ", "\n"));
    }
    let report = recorder.probe(&hcl, options);
    assert!(report.errors.is_empty(), "{}: {:?}", row.heading, report.coverage);

    let written = recorder.written("acme_job");
    let show_attribute = |config: &Value| {
        let shown = show(config.get(name).unwrap());
        match row.get("beside") {
            Some(other) => format!("{}..{shown}", show(config.get(other).unwrap())),
            None => shown,
        }
    };
    let mut values: BTreeSet<_> = written.iter().map(show_attribute).collect();
    values.remove(&show_attribute(&written[0]));
    values
}

fn schema(row: &Row, name: &str, ty: &str) -> Block {
    if let Some(inner) = ty.strip_prefix("block of ") {
        let (inner_name, inner_type) = inner.split_once(' ').unwrap();
        let block = schema(row, inner_name, inner_type);
        let nested = NestedBlock { nesting: Nesting::List, block, min_items: 0, max_items: None };
        let blocks = Fields::from_iter([(name, nested)]);
        return Block::new(Fields::default(), blocks, Default::default());
    }
    let ty = match ty {
        "string" => Type::String,
        "number" => Type::Number,
        "bool" => Type::Bool,
        "list(string)" => Type::list(Type::String),
        "map(string)" => Type::map(Type::String),
        other => panic!("{}: no type {other}", row.heading),
    };
    let mut attribute = Attribute::new(ty, Presence::Optional);
    attribute.docs.description = row.get("description").unwrap_or_default().into();
    let names = [name].into_iter().chain(row.get("beside"));
    Block::of(names.map(|name| (name, attribute.clone())))
}
