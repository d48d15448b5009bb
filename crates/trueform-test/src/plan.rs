//! A plan, in the same form whichever engine made it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value as Json;
use trueform_state::Mode;
use trueform_value::{Marks, Type, Value, json};

use crate::failure::must;

/// What a plan does to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// It is created.
    Create,
    /// It is updated in place.
    Update,
    /// It is deleted and another is created, in either order.
    Replace,
    /// It is deleted.
    Delete,
    /// It leaves the state, but is not deleted.
    Forget,
}

/// What an apply would do to the managed objects. It is displayed as a list of changes.
#[derive(Clone, Debug)]
pub struct Plan {
    objects: BTreeMap<String, Object>,
}

#[derive(Clone, Debug)]
struct Object {
    action: Option<Action>,
    before: Value,
    after: Value,
}

impl Plan {
    /// Checks that the plan makes these changes and no others, so `&[]` asks for an empty one.
    ///
    /// # Panics
    /// If it does not.
    #[track_caller]
    pub fn expect(&self, changes: &[(&str, Action)]) -> &Self {
        let wanted: BTreeMap<_, _> = changes.iter().copied().collect();
        assert!(self.changes().eq(wanted.clone()), "expected the changes {wanted:?}, but:\n{self}");
        self
    }

    /// The object at `address` as planned, with [`trueform::Value::Unknown`] for what only apply will tell.
    ///
    /// # Panics
    /// If the plan has no such object.
    #[track_caller]
    pub fn after(&self, address: &str) -> trueform::Value {
        let object = self.objects.get(address).ok_or("the plan has no such object");
        trueform::test_support::value(&must(address, object).after)
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, Action)> {
        self.objects.iter().filter_map(|(address, object)| Some((address.as_str(), object.action?)))
    }

    pub(crate) fn from_engine(plan: &trueform_engine::Plan) -> Self {
        let mut objects = BTreeMap::new();
        for change in &plan.changes {
            if change.address.instance.resource.mode != Mode::Managed {
                continue;
            }
            let object = Object {
                action: action_from_engine(change.action),
                before: change.before.clone(),
                after: change.after.clone(),
            };
            objects.insert(change.address.to_string(), object);
        }
        Self { objects }
    }

    /// From what `show -json` prints.
    pub(crate) fn from_json(plan: &Json) -> Self {
        let mut objects = BTreeMap::new();
        for entry in plan["resource_changes"].as_array().into_iter().flatten() {
            if entry["mode"] != "managed" {
                continue;
            }
            let mut address = entry["address"].as_str().unwrap_or_default().to_owned();
            if let Some(key) = entry["deposed"].as_str() {
                address += &format!(" (deposed object {key})");
            }
            let change = &entry["change"];
            let object = Object {
                action: action_from_json(&change["actions"]),
                before: decode(&change["before"], &Json::Null, &change["before_sensitive"]),
                after: decode(
                    &change["after"],
                    &change["after_unknown"],
                    &change["after_sensitive"],
                ),
            };
            objects.insert(address, object);
        }
        Self { objects }
    }
}

fn action_from_engine(action: trueform_engine::Action) -> Option<Action> {
    use trueform_engine::Action as Planned;
    match action {
        Planned::NoOp | Planned::Read => None,
        Planned::Create => Some(Action::Create),
        Planned::Update => Some(Action::Update),
        Planned::DeleteThenCreate | Planned::CreateThenDelete => Some(Action::Replace),
        Planned::Delete => Some(Action::Delete),
        Planned::Forget => Some(Action::Forget),
    }
}

fn action_from_json(actions: &Json) -> Option<Action> {
    // Only a replacement has two actions.
    if actions[1].is_string() {
        return Some(Action::Replace);
    }
    match actions[0].as_str()? {
        "create" => Some(Action::Create),
        "update" => Some(Action::Update),
        "delete" => Some(Action::Delete),
        "forget" => Some(Action::Forget),
        _ => None,
    }
}

/// A JSON plan gives a value as three trees of one shape.
fn decode(known: &Json, unknown: &Json, sensitive: &Json) -> Value {
    let value = match known {
        _ if *unknown == true => Value::unknown(Type::Dynamic),
        Json::Array(items) => {
            let item = |index: usize| decode(&items[index], &unknown[index], &sensitive[index]);
            Value::tuple((0..items.len()).map(item))
        }
        Json::Object(members) => {
            // An unknown member is only in the second tree.
            let unknown_names = unknown.as_object().into_iter().flat_map(|members| members.keys());
            let member = |name: &str| decode(&known[name], &unknown[name], &sensitive[name]);
            Value::object(members.keys().chain(unknown_names).map(|name| (&**name, member(name))))
        }
        primitive => decode_primitive(primitive).unwrap_or(Value::null(Type::Dynamic)),
    };
    value.with_marks(if *sensitive == true { Marks::SENSITIVE } else { Marks::NONE })
}

fn decode_primitive(primitive: &Json) -> Option<Value> {
    json::infer(&serde_json::from_str(&primitive.to_string()).ok()?).ok()
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes().next().is_none() {
            return writeln!(f, "No changes.");
        }
        for (address, Object { action, before, after }) in &self.objects {
            let Some(action) = action else { continue };
            writeln!(f, "{address}: {action:?}")?;
            for (name, new) in after.as_entries().into_iter().flat_map(|entries| entries.iter()) {
                if let Some(old) = before.get(name)
                    && old != new
                {
                    writeln!(f, "  {name}: {old} -> {new}")?;
                }
            }
        }
        Ok(())
    }
}
