//! Which name an example's object gets, or why it is not made. The rules are in `naming.txt`.

use trueform_contract::{Attribute, Block, NestedBlock, Nesting, Presence};
use trueform_value::{Fields, Type, Value};

use crate::recorder::{Recorder, show};
use crate::table::{Row, rows};

const STRINGS: &str = "name display_name slug key username email user_id owner database \
    description data path update_path destroy_path create_method url filename";
const TYPES: [&str; 6] =
    ["acme_site", "acme_user", "acme_team", "acme_file", "acme_settings", "acme_default_network"];

#[test]
fn an_object_has_a_name_of_its_own_or_is_not_made() {
    let mut faults = Vec::new();
    for row in rows(include_str!("naming.txt")) {
        let outcome = first_object(&row);
        let is_expected = match (&outcome, row.get("refused")) {
            (Ok(made), None) => Some(made.as_str()) == row.get("made"),
            (Err(reason), Some(expected)) => reason.contains(expected),
            _ => false,
        };
        if !is_expected {
            faults.push(format!("{}: {outcome:?}", row.heading));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The arguments with which the row's last block is first made, or why it is not made at all.
fn first_object(row: &Row) -> Result<String, String> {
    let last_block = row.hcl.rsplit("resource \"").next().unwrap();
    let type_name = last_block.split('"').next().unwrap();
    let mut recorder = provider(row);
    recorder.stop_at = Some(type_name.into());
    let mut options = recorder.options();
    options.types = vec![type_name.into()];
    options.held.extend(row.get("hold").map(|path| format!("{type_name}.{path}")));
    if row.get("flag") == Some("-as-written") {
        options.as_written = vec![type_name.into()];
    }

    let report = recorder.probe(&row.hcl, options);
    let Some(config) = recorder.written(type_name).into_iter().next() else {
        let coverage = &report.coverage[0];
        return Err(coverage.skipped.clone().or(coverage.failure.clone()).unwrap());
    };
    let entries = config.as_entries().unwrap().iter();
    let set = entries.filter(|(_, value)| !value.is_null());
    Ok(show(&Value::object(set.map(|(name, value)| (name.clone(), value.clone())))))
}

fn provider(row: &Row) -> Recorder {
    let optional = |ty| Attribute::new(ty, Presence::Optional);
    let id = ("id", Attribute::new(Type::String, Presence::Computed));
    let mut attributes = vec![
        id.clone(),
        ("replicas", optional(Type::Number)),
        ("labels", optional(Type::map(Type::String))),
        ("password", Attribute { sensitive: true, ..optional(Type::String) }),
    ];
    attributes.extend(STRINGS.split_whitespace().map(|name| (name, optional(Type::String))));
    let mut types = Vec::from(TYPES.map(|name| (name, Block::of(attributes.clone()))));
    let team_id = ("team_id", Attribute::new(Type::String, Presence::Required));
    types.push(("acme_membership", Block::of([id, team_id])));
    let block = Block::of([("name", optional(Type::String))]);
    let metadata = NestedBlock { nesting: Nesting::List, block, min_items: 1, max_items: Some(1) };
    let blocks = Fields::from_iter([("metadata", metadata)]);
    types.push(("acme_pod", Block::new(Fields::default(), blocks, Default::default())));

    let settings = match row.get("flag") {
        Some("no account") => Block::default(),
        _ => Block::of([("token", optional(Type::String))]),
    };
    Recorder::new(settings, &types)
}
