//! What an author declared, for documentation and other tools.

use std::collections::BTreeMap;

use trueform_contract::declared::{self, Declarations, Declared, Replaces};

use super::definition::ResourceType;
use crate::planning::validate::list;
use crate::schema::{Constraint, Fallback, Field, Kind, Replace, Schema, Shape, Stability, Test};
use crate::wire::id::ImportSyntax;

pub(super) fn of(schema: &Schema) -> Declarations {
    let mut members = BTreeMap::new();
    collect(schema, "", Replaces::Never, &mut members);
    Declarations { members, ..Declarations::default() }
}

pub(super) fn of_resource(resource: &ResourceType) -> Declarations {
    let schema = &resource.schema;
    let enclosing = if resource.updatable { Replaces::Never } else { Replaces::Always };
    let mut members = BTreeMap::new();
    collect(schema, "", enclosing, &mut members);
    Declarations {
        import: ImportSyntax::of(schema).ok().map(|syntax| syntax.template),
        import_note: resource.handler.import_doc().map(|doc| match doc {
            "" => "The provider may accept other forms of `id` too.".to_owned(),
            doc => doc.to_owned(),
        }),
        members,
        upgrades: schema.upgrades.keys().copied().collect(),
        moves: schema.moves.keys().map(|(name, _)| name.clone()).collect(),
        lag: schema.lag,
        outlives_delete: schema.outlives_delete,
    }
}

/// `enclosing` says whether a change to what holds `schema` replaces the resource.
fn collect(
    schema: &Schema,
    prefix: &str,
    enclosing: Replaces,
    all: &mut BTreeMap<String, Declared>,
) {
    for field in &schema.fields {
        let path = format!("{prefix}{}", field.name);
        let is_compared =
            !field.is_output() && !field.is_local() && !field.shape.write_only && !field.parent;
        let replaces = match field.replace {
            _ if enclosing == Replaces::Always && is_compared => Replaces::Always,
            Replace::Always => Replaces::Always,
            Replace::If(_) | Replace::IfSwitched => Replaces::Sometimes,
            Replace::Never => Replaces::Never,
        };
        if let Some(inner) = field.shape.leaf().schema() {
            collect(inner, &format!("{path}."), replaces, all);
        }
        let default = match &field.fallback {
            _ if field.shape.holds_secret() => None,
            Fallback::Constant(value) | Fallback::Server(Some(value)) => Some(value.to_string()),
            Fallback::Null | Fallback::Server(None) => None,
        };
        let layers = std::iter::successors(Some(&field.shape), |shape| shape.element());
        let own = layers.flat_map(|shape| &shape.rules).filter_map(|rule| rule.declared.clone());
        let declared = Declared {
            default,
            env: field.env.clone(),
            replaces,
            is_sticky: field.sticky,
            is_unreadable: field.shape.unreadable,
            rules: own.collect(),
            notes: notes(field),
        };
        all.insert(path, declared);
    }
    for constraint in &schema.constraints {
        for name in &constraint.fields {
            if let Some(declared) = all.get_mut(&format!("{prefix}{name}")) {
                declared.rules.extend(between(constraint, name));
            }
        }
    }
}

fn between(constraint: &Constraint, name: &String) -> Option<declared::Rule> {
    let all = &constraint.fields;
    let (first, others) = constraint.fields.split_first()?;
    let text = match constraint.test {
        Test::Conflicts if first == name => format!("cannot be set together with {}", list(others)),
        Test::Requires if first == name => {
            format!("can be set only together with {}", list(others))
        }
        Test::ExactlyOne if all.contains(name) => format!("set exactly one of {}", list(all)),
        Test::AtLeastOne if all.contains(name) => format!("set at least one of {}", list(all)),
        _ => return None,
    };
    Some(declared::Rule { text, test: declared::Test::Other })
}

fn notes(field: &Field) -> Vec<String> {
    let Shape { kind, write_only, local, unreadable, .. } = &field.shape;
    let mut notes = Vec::new();
    if field.has_undeclared_default() {
        notes.push("The server chooses if this is unset.".to_owned());
    }
    if field.parent {
        notes.push("It follows a rename. To move to another parent, use `-replace`.".to_owned());
    }
    if field.sticky {
        notes.push("Removing it leaves the object as it is.".to_owned());
    }
    notes.extend(field.sentinel.iter().map(|value| format!("`{value}` asks for the default.")));
    if *write_only && let Stability::Follows(inputs) = &field.stability {
        notes.push(format!("To send a new value, also change {}.", list(inputs)));
    }
    if *unreadable && !write_only && !local {
        notes.push("It cannot be read back, so a change made elsewhere goes unnoticed.".to_owned());
    }
    if field.once {
        notes.push("It is shown only once, and is null after an import.".to_owned());
    }
    if matches!(kind, Kind::List(_, arrangement) if !arrangement.ordered && !arrangement.set) {
        notes.push("The order does not matter.".to_owned());
    }
    notes
}
