//! What a plan has found so far.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_config::id_type;
use trueform_state::{InstanceAddress, ModuleAddress, ObjectAddress, Record};
use trueform_value::{Text, Value};
use typed_index_collections::TiVec;

use crate::cause::Cause;
use crate::plan::{Action, Change, OwedTrigger};
use crate::program::NodeId;
use crate::walk::RemoteObject;

/// The blocks whose changes something waits for, each with a value to name.
pub(super) type Needs = BTreeMap<NodeId, Cause>;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) changes: Changes,
    pub(super) drift: Vec<Change>,
    /// The arguments that it finds changed, by each name that a trigger may give their instance.
    pub(super) drifted: HashMap<InstanceAddress, HashSet<Text>>,
    pub(super) triggers: Vec<OwedTrigger>,
    /// The objects whose triggers were in doubt, and are now seen to have fired.
    pub(super) confirmed_triggers: Vec<ObjectAddress>,
    /// What the refresh makes of each object that it finds to differ from its record.
    pub(super) records: Vec<(ObjectAddress, Option<Arc<Record>>)>,
    pub(super) work: Work,
    /// The blocks with a write that does not rest only on unread data.
    pub(super) certain: HashSet<NodeId>,
    /// The blocks with a replacement that rests only on unread data, and the reads that decide it.
    pub(super) needless: HashMap<NodeId, Needs>,
    /// The blocks with a write that may use an ephemeral value: a create, whose provisioners run,
    /// or an update with one among its arguments.
    pub(super) may_use_secrets: HashSet<NodeId>,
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

    pub(super) fn iter(&self) -> impl Iterator<Item = &Change> {
        self.all.iter()
    }

    /// Puts in place of each change what `revision` makes of it, if anything.
    pub(super) fn revise(&mut self, revision: impl Fn(Change) -> Option<Change>) {
        for change in std::mem::take(self).all.into_iter().filter_map(revision) {
            self.insert(change);
        }
    }

    pub(super) fn in_address_order(mut self) -> Vec<Change> {
        self.all.sort_unstable_by(|a, b| a.address.cmp(&b.address));
        self.all.into()
    }
}

/// What each block has to do. A block with nothing to do is absent.
#[derive(Default)]
pub(super) struct Work {
    blocks: HashMap<NodeId, BlockWork>,
    has_reads: bool,
}

#[derive(Default)]
struct BlockWork {
    by_module: HashMap<ModuleAddress, ModuleWork>,
    writes: bool,
    deletes_first: bool,
    removes: bool,
}

#[derive(Default)]
struct ModuleWork {
    /// It includes an update or a replacement.
    alters: bool,
}

impl Work {
    pub(super) fn note(&mut self, node: NodeId, change: &Change) {
        let Change { action, address, .. } = change;
        if *action == Action::NoOp {
            return;
        }
        self.has_reads |= *action == Action::Read;
        let block = self.blocks.entry(node).or_default();
        block.writes |= !matches!(action, Action::Delete | Action::Forget);
        block.deletes_first |= *action == Action::DeleteThenCreate;
        block.removes |= change.is_removal();
        block.by_module.entry(address.instance.module.clone()).or_default().alters |=
            action.alters();
    }

    /// Whether any data source is left to the apply.
    pub(super) fn has_reads(&self) -> bool {
        self.has_reads
    }

    pub(super) fn has_any(&self, node: NodeId) -> bool {
        self.blocks.contains_key(&node)
    }

    /// Whether the block at `node` has a create, an update, a replacement or a read.
    pub(super) fn writes(&self, node: NodeId) -> bool {
        self.blocks.get(&node).is_some_and(|block| block.writes)
    }

    /// Whether the block at `node` has a replacement that begins with its delete.
    pub(super) fn deletes_first(&self, node: NodeId) -> bool {
        self.blocks.get(&node).is_some_and(|block| block.deletes_first)
    }

    /// Whether the block at `node` loses an instance.
    pub(super) fn removes(&self, node: NodeId) -> bool {
        self.blocks.get(&node).is_some_and(|block| block.removes)
    }

    /// The instances of its module in which the block at `node` has anything to do.
    pub(super) fn modules_of(&self, node: NodeId) -> impl Iterator<Item = &ModuleAddress> {
        self.blocks.get(&node).into_iter().flat_map(|block| block.by_module.keys())
    }

    pub(super) fn has_any_in(&self, node: NodeId, module: &ModuleAddress) -> bool {
        self.get(node, module).is_some()
    }

    /// Whether an instance of the block at `node` is updated or replaced in `module`.
    pub(super) fn alters_in(&self, node: NodeId, module: &ModuleAddress) -> bool {
        self.get(node, module).is_some_and(|work| work.alters)
    }

    fn get(&self, node: NodeId, module: &ModuleAddress) -> Option<&ModuleWork> {
        self.blocks.get(&node)?.by_module.get(module)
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
