//! The objects that a delete could remove by mistake: those of its type that stay. Every provider
//! configuration counts, since two of them may reach one account.

use foldhash::HashMap;
use trueform_state::{Mode, ObjectAddress, ProviderAddress, ProviderSource};
use trueform_value::{Text, Value};

use super::readings::ReadTarget;
use crate::applying::Applier;
use crate::applying::release::id_of;
use crate::{Action, Change};

pub(super) type FamilyKey<'a> = (&'a ProviderSource, &'a Text);

#[derive(Default)]
pub(super) struct Family<'a> {
    /// The deletes that are being judged.
    pub(super) deletes: Vec<usize>,
    pub(super) members: Vec<Member<'a>>,
}

/// An object that stays.
pub(super) struct Member<'a> {
    pub(super) address: &'a ObjectAddress,
    provider: &'a ProviderAddress,
    /// Absent if its create has not begun, or left nothing.
    pub(super) value: Option<Value>,
    /// This run creates or imports it.
    pub(super) is_new: bool,
}

impl Member<'_> {
    pub(super) fn id(&self) -> Option<&str> {
        id_of(self.value.as_ref()?)
    }

    pub(super) fn target(&self) -> ReadTarget<'_> {
        ReadTarget { address: self.address, provider: self.provider, value: self.value.as_ref() }
    }
}

fn key<'a>(provider: &'a ProviderAddress, address: &'a ObjectAddress) -> FamilyKey<'a> {
    (&provider.source, &address.instance.resource.type_name)
}

impl<'a> Applier<'a> {
    /// The family of each of `deletes`.
    pub(super) fn families(
        &self,
        deletes: impl Iterator<Item = usize>,
    ) -> HashMap<FamilyKey<'a>, Family<'a>> {
        let plan = self.plan;
        let mut families: HashMap<_, Family<'a>> = HashMap::default();
        for delete in deletes {
            let change = &plan.changes[delete];
            families
                .entry(key(&change.provider, &change.address))
                .or_default()
                .deletes
                .push(delete);
        }
        for (at, change) in plan.changes.iter().enumerate() {
            if let Some(family) = families.get_mut(&key(&change.provider, &change.address))
                && change.address.instance.resource.mode == Mode::Managed
            {
                family.members.extend(self.member(at, change));
            }
        }
        families
    }

    fn member(&self, at: usize, change: &'a Change) -> Option<Member<'a>> {
        let written = self.late.borrow().written.get(&at).cloned();
        let (value, is_new) = match change.action {
            Action::Delete | Action::Read => return None,
            Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete => (written, true),
            Action::NoOp | Action::Update | Action::Forget => {
                (written.or_else(|| Some(change.before.clone())), change.importing.is_some())
            }
        };
        Some(Member { address: &change.address, provider: &change.provider, value, is_new })
    }
}
