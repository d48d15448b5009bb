//! The names that one object gives up and another takes, within one plan.
//!
//! Nothing in a configuration orders such a pair. If the write came first and the API took it for an
//! update, the delete would then remove the new object.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use trueform_config::id_type;
use trueform_value::{Text, Value};
use typed_index_collections::TiVec;

use super::Steps;
use super::name_index::NameIndex;
use crate::names::{Name, Suspicion, are_kindred, strings_of};
use crate::plan::{Action, ChangeId};
use crate::pool::Pool;

id_type! {
    struct ContestId;
}

/// The objects that have one name, and those that take it.
#[derive(Default)]
pub(crate) struct Contest {
    pub(crate) deletes: BTreeSet<ChangeId>,
    pub(crate) writes: BTreeSet<ChangeId>,
    /// See [`Name::is_likely`].
    pub(super) is_likely: bool,
}

/// A contest for each name of each object that a plan deletes.
#[derive(Default)]
pub(crate) struct Contests {
    all: TiVec<ContestId, Contest>,
    by_type: BTreeMap<Text, NameIndex<ContestId>>,
    by_delete: HashMap<ChangeId, Vec<ContestId>>,
}

impl Contests {
    /// With the writes whose names the plan knows.
    pub(crate) fn new(pool: &Pool, steps: &Steps<'_>) -> Self {
        let mut contests = Self::default();
        let plan = steps.plan;
        let writes =
            plan.changes_with_ids().filter(|(_, it)| it.action.creates() || it.action.alters());
        let written: HashSet<_> = writes.clone().map(|(_, it)| &it.resource().type_name).collect();
        for (id, change) in plan.changes_with_ids().filter(|(_, it)| it.deletes_now()) {
            let type_name = &change.resource().type_name;
            if !contests.by_type.contains_key(type_name)
                && !written.iter().any(|other| are_kindred(type_name, other))
            {
                continue;
            }
            let suspicion =
                if steps.prefers_last(change) { Suspicion::Low } else { Suspicion::High };
            for name in change.old_names(pool, suspicion).unwrap_or_default() {
                contests.add_delete(type_name, name, id);
            }
        }
        for (id, change) in writes {
            drop(contests.add_write(steps, id, &change.after));
        }
        contests
    }

    fn add_delete(&mut self, type_name: &Text, Name { texts, is_likely }: Name, delete: ChangeId) {
        let index = self.by_type.entry(type_name.clone()).or_insert_with(NameIndex::new);
        let id = index.get_or_insert(texts, || self.all.push_and_get_key(Contest::default()));
        self.by_delete.entry(delete).or_default().push(id);
        self.all[id].deletes.insert(delete);
        self.all[id].is_likely |= is_likely;
    }

    /// Enters a write in the contests for the names that `object` takes. It gives the deletes of
    /// those that it was not in yet.
    pub(crate) fn add_write<'c>(
        &'c mut self,
        steps: &Steps<'_>,
        write: ChangeId,
        object: &Value,
    ) -> impl Iterator<Item = ChangeId> + use<'c> {
        let change = steps.plan.change(write);
        let type_name = &change.resource().type_name;
        let mut taken = self.matching(type_name, object);
        // An update takes no name that it has. A replacement that creates first cannot wait for it.
        if !taken.is_empty() && matches!(change.action, Action::Update | Action::CreateThenDelete) {
            let held = self.matching(type_name, &change.before);
            taken.retain(|id| !held.contains(id));
        }
        taken.retain(|&id| self.all[id].writes.insert(write));
        let all = &self.all;
        taken.into_iter().flat_map(move |id| &all[id].deletes).copied()
    }

    /// Nothing need wait for a delete that has succeeded.
    pub(crate) fn remove_delete(&mut self, delete: ChangeId) {
        for id in self.by_delete.remove(&delete).unwrap_or_default() {
            self.all[id].deletes.remove(&delete);
        }
    }

    /// Those that have a write.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Contest> {
        self.all.iter().filter(|contest| !contest.writes.is_empty())
    }

    /// Those of them that are for a [likely](Name::is_likely) name.
    pub(crate) fn likely(&self) -> impl Iterator<Item = &Contest> {
        self.iter().filter(|contest| contest.is_likely)
    }

    fn matching(&self, type_name: &str, object: &Value) -> Vec<ContestId> {
        let kindred = self.by_type.iter().filter(|(other, _)| are_kindred(type_name, other));
        let mut indexes = kindred.map(|(_, index)| index).peekable();
        if indexes.peek().is_none() {
            return Vec::new();
        }
        let strings = strings_of(&object.unmarked());
        indexes.flat_map(|index| index.find(&strings)).collect()
    }
}
