//! What a plan has found so far.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_config::id_type;
use trueform_state::{InstanceAddress, ModuleAddress, ObjectAddress, Record};
use trueform_value::Value;
use typed_index_collections::TiVec;

use crate::cause::Cause;
use crate::plan::{Action, Change};
use crate::program::NodeId;
use crate::walk::RemoteObject;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) changes: Changes,
    pub(super) drift: Vec<Change>,
    /// What the refresh makes of each object that it finds to differ from its record.
    pub(super) records: Vec<(ObjectAddress, Option<Arc<Record>>)>,
    pub(super) work: Work,
    /// A resource block for each import that had none.
    pub(super) generated: BTreeMap<InstanceAddress, String>,
}

id_type! {
    /// A change's position before the changes are sorted.
    struct DraftId;
}

/// One change for each object. They lie in the list that the plan will own, since they are large.
#[derive(Default)]
pub(super) struct Changes {
    all: TiVec<DraftId, Change>,
    ids: HashMap<ObjectAddress, DraftId>,
}

impl Changes {
    /// The change to the current object of `instance`.
    pub(super) fn get(&self, instance: &InstanceAddress) -> Option<&Change> {
        Some(&self.all[*self.ids.get(&instance.current())?])
    }

    /// The change to the instance that `cause` names.
    pub(super) fn behind(&self, cause: &Cause) -> Option<&Change> {
        self.get(&cause.resource.instance()?)
    }

    pub(super) fn insert(&mut self, change: Change) {
        match self.ids.entry(change.address.clone()) {
            Entry::Occupied(entry) => self.all[*entry.get()] = change,
            Entry::Vacant(entry) => {
                entry.insert(self.all.push_and_get_key(change));
            }
        }
    }

    pub(super) fn in_address_order(mut self) -> Vec<Change> {
        self.all.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        self.all.into()
    }
}

/// What each block has to do, by the instance of its module. A block with nothing to do is absent.
#[derive(Default)]
pub(super) struct Work(HashMap<NodeId, HashMap<ModuleAddress, ModuleWork>>);

#[derive(Default)]
struct ModuleWork {
    /// It includes an update or a replacement.
    alters: bool,
}

impl Work {
    pub(super) fn note(&mut self, node: NodeId, change: &Change) {
        if change.action != Action::NoOp {
            let module = change.address.instance.module.clone();
            let work = self.0.entry(node).or_default().entry(module).or_default();
            work.alters |= change.action.alters();
        }
    }

    pub(super) fn has_any(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    pub(super) fn has_any_in(&self, node: NodeId, module: &ModuleAddress) -> bool {
        self.get(node, module).is_some()
    }

    /// Whether an instance of the block at `node` is updated or replaced in `module`.
    pub(super) fn alters_in(&self, node: NodeId, module: &ModuleAddress) -> bool {
        self.get(node, module).is_some_and(|work| work.alters)
    }

    fn get(&self, node: NodeId, module: &ModuleAddress) -> Option<&ModuleWork> {
        self.0.get(&node)?.get(module)
    }
}

/// A change to the object of `remote`.
pub(super) fn change_of(
    remote: &RemoteObject<'_>,
    action: Action,
    before: Value,
    after: Value,
) -> Change {
    Change::new(remote.address.clone(), remote.provider_address.clone(), action, before, after)
}
