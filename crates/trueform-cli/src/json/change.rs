//! The change to one object or one output, in a JSON plan.

use serde::Serialize;
use trueform_contract::ImportKey;
use trueform_engine::{Action, Change, OutputChange, Reason, Repeat};
use trueform_state::{InstanceAddress, ModuleAddress, ObjectAddress, ProviderSource};
use trueform_value::{Path, Step, Value};

use super::value::{Mask, Plain};
use super::values::Instance;

#[derive(Serialize)]
pub(super) struct ResourceChange<'a> {
    #[serde(flatten)]
    instance: Instance<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<&'a InstanceAddress>,
    #[serde(skip_serializing_if = "ModuleAddress::is_root")]
    module_address: &'a ModuleAddress,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a str>,
    change: Difference<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_reason: Option<&'static str>,
    /// trueform's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<RepeatedArgument>,
}

#[derive(Serialize)]
struct RepeatedArgument {
    path: Vec<Plain>,
    handling: &'static str,
}

#[derive(Serialize)]
pub(super) struct Difference<'a> {
    actions: &'static [&'static str],
    before: Plain,
    /// Absent if it is unknown as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Plain>,
    after_unknown: Mask,
    before_sensitive: Mask,
    after_sensitive: Mask,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<Vec<Plain>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Importing<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_config: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before_identity: Option<Plain>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_identity: Option<Plain>,
}

/// How an imported object was found.
#[derive(Serialize)]
pub(super) struct Importing<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<Plain>,
}

impl<'a> Importing<'a> {
    /// An identity is given as the provider has completed it.
    fn of(change: &'a Change) -> Option<Self> {
        let mut importing = Self::without_identity(change)?;
        if let Some(ImportKey::Identity(given)) = &change.importing {
            let found = Plain::unless_null(&change.before_identity);
            importing.identity = Some(found.unwrap_or_else(|| Plain(given.clone())));
        }
        Some(importing)
    }

    /// The form that an event has.
    pub(super) fn without_identity(change: &'a Change) -> Option<Self> {
        let id = match change.importing.as_ref()? {
            ImportKey::Id(id) => Some(id.as_str()),
            ImportKey::Identity(_) => None,
        };
        Some(Self { id, identity: None })
    }
}

/// Those of the root module come first, then those one call deep, and so on.
pub(super) fn resource_changes(changes: &[Change]) -> Vec<ResourceChange<'_>> {
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|change| change.address.instance.module.steps().len());
    changes.into_iter().map(resource_change).collect()
}

fn resource_change(change: &Change) -> ResourceChange<'_> {
    let Change { address, provider, action, before, after, .. } = change;
    let repeated =
        |it: &Repeat| RepeatedArgument { path: path(&it.path), handling: it.handling.name() };
    let plain = ResourceChange::new(address, &provider.source, *action, before, after);
    ResourceChange {
        previous_address: change.previous_address.as_ref(),
        change: Difference {
            replace_paths: change.replace_paths.iter().map(path).collect(),
            importing: Importing::of(change),
            generated_config: generated_config(change),
            before_identity: Plain::unless_null(&change.before_identity),
            after_identity: Plain::unless_null(&change.after_identity),
            ..plain.change
        },
        action_reason: change.reason.map(Reason::name),
        repeats: change.repeats.iter().map(repeated).collect(),
        ..plain
    }
}

impl<'a> ResourceChange<'a> {
    /// A change of which only the action and the values are known.
    pub(super) fn new(
        address: &'a ObjectAddress,
        provider: &'a ProviderSource,
        action: Action,
        before: &Value,
        after: &Value,
    ) -> Self {
        let nothing = Value::empty_object();
        Self {
            instance: Instance::new(&address.instance, provider),
            previous_address: None,
            module_address: &address.instance.module,
            deposed: address.deposed.as_deref(),
            change: Difference {
                after_unknown: Mask::unknown(if after.is_wholly_known() {
                    &nothing
                } else {
                    after
                }),
                ..difference(action, before, after)
            },
            action_reason: None,
            repeats: Vec::new(),
        }
    }
}

/// The block that was written for an import, without its last line ending.
pub(super) fn generated_config(change: &Change) -> Option<&str> {
    change.generated_config.as_deref().map(str::trim_end)
}

pub(super) fn output_change(change: &OutputChange) -> Difference<'_> {
    Difference {
        before_sensitive: Mask::whole(change.sensitive),
        after_sensitive: Mask::whole(change.sensitive),
        ..difference(change.action, &change.before, &change.after)
    }
}

fn difference<'a>(action: Action, before: &Value, after: &Value) -> Difference<'a> {
    Difference {
        actions: match action {
            Action::NoOp => &["no-op"],
            Action::Create => &["create"],
            Action::Read => &["read"],
            Action::Update => &["update"],
            Action::DeleteThenCreate => &["delete", "create"],
            Action::CreateThenDelete => &["create", "delete"],
            Action::Delete => &["delete"],
            Action::Forget => &["forget"],
        },
        before: Plain(before.clone()),
        after: if after.is_unknown() { None } else { Some(Plain(after.clone())) },
        after_unknown: if after.is_wholly_known() {
            Mask::whole(false)
        } else {
            Mask::unknown(after)
        },
        before_sensitive: Mask::sensitive(before),
        after_sensitive: Mask::sensitive(after),
        replace_paths: Vec::new(),
        importing: None,
        generated_config: None,
        before_identity: None,
        after_identity: None,
    }
}

/// A name or a key for each step.
pub(super) fn path(path: &Path) -> Vec<Plain> {
    let step = |step: &Step| match step {
        Step::Attr(name) => Plain(Value::string(name.clone())),
        Step::Index(key) => Plain(key.clone()),
    };
    path.steps().iter().map(step).collect()
}
