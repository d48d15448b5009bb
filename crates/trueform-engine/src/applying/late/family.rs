//! The objects that a delete could remove by mistake: those of its type and provider configuration
//! that stay.

use foldhash::HashMap;
use trueform_state::{Mode, ObjectAddress, ProviderAddress};
use trueform_value::{Text, Value};

use crate::applying::Applier;
use crate::applying::release::id_of;
use crate::graph::Status;
use crate::object::decode_record;
use crate::{Action, Change};

pub(super) type FamilyKey<'a> = (&'a ProviderAddress, &'a Text);

#[derive(Default)]
pub(super) struct Family<'a> {
    /// The deletes that are being judged.
    pub(super) deletes: Vec<usize>,
    pub(super) members: Vec<Member<'a>>,
    /// The creates that have not begun.
    pub(super) creates: Vec<usize>,
}

/// An object that stays.
pub(super) struct Member<'a> {
    pub(super) address: &'a ObjectAddress,
    /// Absent if its create left nothing, or if its record cannot be decoded.
    pub(super) value: Option<Value>,
    /// This run has created or imported it.
    pub(super) is_new: bool,
}

impl Member<'_> {
    pub(super) fn id(&self) -> Option<&str> {
        id_of(self.value.as_ref()?)
    }
}

fn key<'a>(provider: &'a ProviderAddress, address: &'a ObjectAddress) -> FamilyKey<'a> {
    (provider, &address.instance.resource.type_name)
}

impl<'a> Applier<'a> {
    /// The family of each of `deletes`.
    pub(super) fn families(
        &self,
        deletes: impl Iterator<Item = usize>,
        status: &[Status],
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
        let is_managed = |address: &ObjectAddress| address.instance.resource.mode == Mode::Managed;
        for (at, change) in plan.changes.iter().enumerate() {
            if let Some(family) = families.get_mut(&key(&change.provider, &change.address))
                && is_managed(&change.address)
            {
                self.add_to_family(family, at, change, status);
            }
        }
        // A partial plan has no change for the objects that it leaves out.
        for (address, record) in &plan.prior_state.objects {
            if let Some(family) = families.get_mut(&key(&record.provider, address))
                && is_managed(address)
                && plan.changes.binary_search_by(|change| change.address.cmp(address)).is_err()
            {
                let resource = &address.instance.resource;
                let schema = self.run.engine.schema(&record.provider.source, resource);
                let value = schema.and_then(|schema| decode_record(&schema, record).ok());
                family.members.push(Member { address, value, is_new: false });
            }
        }
        families
    }

    fn add_to_family(
        &self,
        family: &mut Family<'a>,
        at: usize,
        change: &'a Change,
        status: &[Status],
    ) {
        let address = &change.address;
        let written = self.late.borrow().written.get(&at).cloned();
        match change.action {
            Action::Delete | Action::Read => {}
            Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete => {
                match self.write_status(at, status) {
                    Status::Waiting => family.creates.push(at),
                    Status::Done | Status::Failed => {
                        family.members.push(Member { address, value: written, is_new: true });
                    }
                }
            }
            Action::NoOp | Action::Update | Action::Forget => {
                let value = Some(written.unwrap_or_else(|| change.before.clone()));
                family.members.push(Member { address, value, is_new: change.importing.is_some() });
            }
        }
    }
}
