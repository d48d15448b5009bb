//! The objects that a delete could remove by mistake: those of its type that stay. Every provider
//! configuration counts, since two of them may reach one account.

use foldhash::HashMap;
use trueform_state::{Mode, ObjectAddress, ProviderAddress, ProviderSource};
use trueform_value::{Text, Value};

use super::readings::ReadTarget;
use crate::plan::{Action, Change, ChangeId, Plan};
use crate::record::id_of;

/// The objects of one resource type of one provider.
#[derive(Default)]
pub(super) struct TypeGroup<'a> {
    /// The deletes that are being judged.
    pub(super) deletes: Vec<ChangeId>,
    pub(super) survivors: Vec<Survivor<'a>>,
}

/// An object that stays.
pub(super) struct Survivor<'a> {
    pub(super) address: &'a ObjectAddress,
    provider: &'a ProviderAddress,
    /// Absent if its create has not begun, or left nothing.
    pub(super) value: Option<Value>,
    /// This run creates or imports it.
    pub(super) is_new: bool,
}

impl<'a> Survivor<'a> {
    /// `written` is what the change's create or update has left, if it has run.
    fn of(change: &'a Change, written: Option<&Value>) -> Option<Self> {
        let value = match change.action {
            Action::Delete | Action::Read => return None,
            Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete => written,
            Action::NoOp | Action::Update | Action::Forget => written.or(Some(&change.before)),
        };
        Some(Self {
            address: &change.address,
            provider: &change.provider,
            value: value.cloned(),
            is_new: change.action.creates() || change.importing.is_some(),
        })
    }

    pub(super) fn id(&self) -> Option<&str> {
        id_of(self.value.as_ref()?)
    }

    pub(super) fn target(&self) -> ReadTarget<'_> {
        ReadTarget { address: self.address, provider: self.provider, value: self.value.as_ref() }
    }
}

/// A group for each type that `deletes` have.
pub(super) fn type_groups<'a>(
    plan: &'a Plan,
    deletes: impl Iterator<Item = ChangeId>,
    written: &HashMap<ChangeId, Value>,
) -> Vec<TypeGroup<'a>> {
    let mut groups: HashMap<_, TypeGroup<'a>> = HashMap::default();
    for delete in deletes {
        groups.entry(type_of(plan.change(delete))).or_default().deletes.push(delete);
    }
    for (id, change) in plan.changes_with_ids() {
        if change.resource().mode == Mode::Managed
            && let Some(group) = groups.get_mut(&type_of(change))
        {
            group.survivors.extend(Survivor::of(change, written.get(&id)));
        }
    }
    groups.into_values().collect()
}

fn type_of(change: &Change) -> (&ProviderSource, &Text) {
    (&change.provider.source, &change.resource().type_name)
}
