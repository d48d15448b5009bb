//! What a plan leaves for a later round, as the `deferred_changes` of its JSON form.

use std::collections::BTreeMap;

use serde::ser::{Serialize, SerializeStruct, Serializer};
use trueform_engine::{Action, Plan, Subject, WaitReason, Waiting};
use trueform_project::Session;
use trueform_state::{BlockAddress, InstanceAddress, InstanceKey, Mode, ObjectAddress};
use trueform_state::{ProviderSource, Record};
use trueform_value::{Type, Value};

use super::change::ResourceChange;

/// An entry of `deferred_changes`.
pub(super) struct DeferredChange<'a> {
    deferred: Deferred<'a>,
    before: Value,
}

impl<'a> DeferredChange<'a> {
    pub(super) fn new(deferred: Deferred<'a>, session: &Session<'_>) -> Self {
        let stored = deferred.record.and_then(|it| session.decode(&deferred.address, it).ok());
        Self { deferred, before: stored.map_or(Value::null(Type::Dynamic), |(_, value)| value) }
    }
}

impl Serialize for DeferredChange<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Deferred { address, provider, action, .. } = &self.deferred;
        let after = match action {
            Action::Delete => Value::null(Type::Dynamic),
            _ => Value::unknown(Type::Dynamic),
        };
        let change = ResourceChange::new(address, provider, *action, &self.before, &after);
        let mut entry = serializer.serialize_struct("DeferredChange", 2)?;
        entry.serialize_field("reason", self.deferred.reason())?;
        entry.serialize_field("resource_change", &change)?;
        entry.end()
    }
}

/// One object, or one block, that waits.
pub(super) struct Deferred<'a> {
    pub(super) waiting: &'a Waiting,
    /// For a block, it has no keys.
    pub(super) address: ObjectAddress,
    provider: &'a ProviderSource,
    /// The most that can be told so far: an object that exists may change in any way.
    action: Action,
    record: Option<&'a Record>,
}

/// Each delete that is put off, and each stored object of a block that waits. The block itself is
/// listed too if it has no objects, or may get more.
pub(super) fn list(plan: &Plan) -> Vec<Deferred<'_>> {
    if plan.round.waiting.is_empty() {
        return Vec::new();
    }
    let mut stored: BTreeMap<BlockAddress, Vec<_>> = BTreeMap::new();
    for (address, record) in &plan.prior_state.objects {
        stored.entry(address.instance.block()).or_default().push((address, &**record));
    }
    let mut list = Vec::new();
    for waiting in &plan.round.waiting {
        match &waiting.subject {
            Subject::Block(block, provider) => {
                let objects = stored.remove(block).unwrap_or_default();
                list_block(&mut list, plan, waiting, block, &provider.source, objects);
            }
            Subject::Delete(address) => {
                let record = plan.prior_state.objects.get(address);
                list.extend(
                    record.map(|it| Deferred::stored(waiting, address, it, Action::Delete)),
                );
            }
            Subject::Module(_) | Subject::Output(_) => {}
        }
    }
    list
}

fn list_block<'a>(
    list: &mut Vec<Deferred<'a>>,
    plan: &Plan,
    waiting: &'a Waiting,
    block: &BlockAddress,
    provider: &'a ProviderSource,
    objects: Vec<(&ObjectAddress, &'a Record)>,
) {
    let is_managed = block.resource.mode == Mode::Managed;
    let is_declared = plan.configuration.resource(block).is_some();
    let module = block.module.without_keys();
    let whole =
        InstanceAddress { module, resource: block.resource.clone(), key: InstanceKey::None };
    let is_listed = objects.iter().any(|(address, _)| address.instance == whole);
    if is_declared && !is_listed && block.resource.mode != Mode::Ephemeral {
        let action = if is_managed { Action::Create } else { Action::Read };
        list.push(Deferred { waiting, address: whole.current(), provider, action, record: None });
    }
    for (address, record) in objects {
        let action = if !is_managed {
            Action::Read
        } else if is_declared && address.deposed.is_none() {
            Action::Update
        } else {
            Action::Delete
        };
        list.push(Deferred::stored(waiting, address, record, action));
    }
}

impl<'a> Deferred<'a> {
    fn stored(
        waiting: &'a Waiting,
        address: &ObjectAddress,
        record: &'a Record,
        action: Action,
    ) -> Self {
        let provider = &record.provider.source;
        Self { waiting, address: address.clone(), provider, action, record: Some(record) }
    }

    /// One of the names that tools for Terraform's JSON plans know.
    pub(super) fn reason(&self) -> &'static str {
        match self.waiting.reason {
            WaitReason::Count | WaitReason::ForEach | WaitReason::Import => {
                "instance_count_unknown"
            }
            WaitReason::ProviderSettings => "provider_config_unknown",
            WaitReason::ProviderFailure | WaitReason::Deferred => "absent_prereq",
            WaitReason::UnreadData => "resource_config_unknown",
            WaitReason::Dependency
            | WaitReason::InUse
            | WaitReason::AfterDelete
            | WaitReason::Namesake
            | WaitReason::LateDelete
            | WaitReason::SharedSecret
            | WaitReason::BeforeImport => "deferred_prereq",
        }
    }
}
