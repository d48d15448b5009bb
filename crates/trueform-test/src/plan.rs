//! A plan, in the same form whichever engine made it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value as Json;
use trueform::Value;
use trueform_state::Mode;
use trueform_value::{Marks, Type, Value as Raw, json};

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
    before: Raw,
    after: Raw,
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

    /// The object at `address` as planned, with [`Value::Unknown`] for what only apply will tell.
    ///
    /// # Panics
    /// If the plan has no such object.
    #[track_caller]
    pub fn after(&self, address: &str) -> Value {
        let object = self.objects.get(address).ok_or("the plan has no such object");
        trueform::test_support::value(&super::must(address, object).after)
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = (&str, Action)> {
        self.objects.iter().filter_map(|(at, object)| Some((at.as_str(), object.action?)))
    }

    pub(super) fn from_engine(plan: &trueform_engine::Plan) -> Self {
        use trueform_engine::Action as Engine;
        let managed =
            plan.changes.iter().filter(|it| it.address.instance.resource.mode == Mode::Managed);
        let objects = managed.map(|change| {
            let action = match change.action {
                Engine::NoOp | Engine::Read => None,
                Engine::Create => Some(Action::Create),
                Engine::Update => Some(Action::Update),
                Engine::DeleteThenCreate | Engine::CreateThenDelete => Some(Action::Replace),
                Engine::Delete => Some(Action::Delete),
                Engine::Forget => Some(Action::Forget),
            };
            let (before, after) = (change.before.clone(), change.after.clone());
            (change.address.to_string(), Object { action, before, after })
        });
        Self { objects: objects.collect() }
    }

    /// From what `show -json` prints.
    pub(super) fn from_json(plan: &Json) -> Self {
        let listed = plan["resource_changes"].as_array().into_iter().flatten();
        let objects = listed.filter(|it| it["mode"] == "managed").map(|it| {
            let change = &it["change"];
            let action = match (change["actions"][0].as_str(), change["actions"][1].as_str()) {
                (_, Some(_)) => Some(Action::Replace),
                (Some("create"), _) => Some(Action::Create),
                (Some("update"), _) => Some(Action::Update),
                (Some("delete"), _) => Some(Action::Delete),
                (Some("forget"), _) => Some(Action::Forget),
                _ => None,
            };
            let before = decode(&change["before"], &Json::Null, &change["before_sensitive"]);
            let after =
                decode(&change["after"], &change["after_unknown"], &change["after_sensitive"]);
            let deposed = it["deposed"].as_str().map(|key| format!(" (deposed object {key})"));
            let address = it["address"].as_str().unwrap_or_default().to_owned();
            (address + &deposed.unwrap_or_default(), Object { action, before, after })
        });
        Self { objects: objects.collect() }
    }
}

/// A JSON plan gives a value as three trees of one shape.
fn decode(known: &Json, unknown: &Json, sensitive: &Json) -> Raw {
    let value = match known {
        _ if *unknown == true => Raw::unknown(Type::Dynamic),
        Json::Array(items) => Raw::tuple(
            items.iter().enumerate().map(|(at, item)| decode(item, &unknown[at], &sensitive[at])),
        ),
        Json::Object(members) => {
            let names =
                members.keys().chain(unknown.as_object().into_iter().flat_map(|u| u.keys()));
            Raw::object(names.map(|it| (&**it, decode(&known[it], &unknown[it], &sensitive[it]))))
        }
        plain => (serde_json::from_str(&plain.to_string()).ok())
            .and_then(|document| json::infer(&document).ok())
            .unwrap_or(Raw::null(Type::Dynamic)),
    };
    value.with_marks(if *sensitive == true { Marks::SENSITIVE } else { Marks::NONE })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes().next().is_none() {
            return writeln!(f, "No changes.");
        }
        for (address, Object { action, before, after }) in &self.objects {
            let Some(action) = action else { continue };
            writeln!(f, "{address}: {action:?}")?;
            for (name, new) in after.as_entries().into_iter().flat_map(|it| it.iter()) {
                if let Some(old) = before.get(name).filter(|old| *old != new) {
                    writeln!(f, "  {name}: {old} -> {new}")?;
                }
            }
        }
        Ok(())
    }
}
