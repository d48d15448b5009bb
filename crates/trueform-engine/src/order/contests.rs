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
use crate::leaves::Texts;
use crate::names::{Name, Suspicion, are_kindred, possible_names, strings_of};
use crate::plan::{Action, ChangeId};
use crate::pool::Pool;

id_type! {
    struct ContestId;
}

/// The objects that have one name, and those that take it.
#[derive(Default)]
pub(super) struct Contest {
    pub(super) deletes: BTreeSet<ChangeId>,
    pub(super) writes: BTreeSet<ChangeId>,
    /// See [`Name::is_likely`].
    pub(super) is_likely: bool,
}

/// For each list of places at which a type has names, the contest for each name.
type Index = BTreeMap<Vec<String>, HashMap<Texts, ContestId>>;

/// A contest for each name of each object that a plan deletes.
#[derive(Default)]
pub(crate) struct Contests {
    all: TiVec<ContestId, Contest>,
    by_type: BTreeMap<Text, Index>,
    /// The deletes that have succeeded or failed so far.
    ended: HashSet<ChangeId>,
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
            let Ok(schema) = pool.resource_schema(&change.provider.source, change.resource())
            else {
                continue;
            };
            let suspicion =
                if steps.prefers_last(change) { Suspicion::Low } else { Suspicion::High };
            let object = change.before.unmarked();
            for name in possible_names(&schema.block, type_name, &object, suspicion) {
                contests.add_delete(type_name, name, id);
            }
        }
        for (id, change) in writes {
            contests.add_write(steps, id, &change.after);
        }
        contests
    }

    fn add_delete(&mut self, type_name: &Text, Name { texts, is_likely }: Name, delete: ChangeId) {
        let index = self.by_type.entry(type_name.clone()).or_default();
        let names = index.entry(texts.keys().cloned().collect()).or_default();
        let id =
            *names.entry(texts).or_insert_with(|| self.all.push_and_get_key(Contest::default()));
        self.all[id].deletes.insert(delete);
        self.all[id].is_likely |= is_likely;
    }

    /// Enters a write in the contests for the names that `object` takes. It gives whether any of
    /// those is new to it, and has a delete that has not ended.
    pub(crate) fn add_write(&mut self, steps: &Steps<'_>, write: ChangeId, object: &Value) -> bool {
        let change = steps.plan.change(write);
        let type_name = &change.resource().type_name;
        let mut taken = self.matching(type_name, object);
        // An update takes no name that it has. A replacement that creates first cannot wait for it.
        if !taken.is_empty() && matches!(change.action, Action::Update | Action::CreateThenDelete) {
            let held = self.matching(type_name, &change.before);
            taken.retain(|id| !held.contains(id));
        }
        let mut must_wait = false;
        for id in taken {
            let contest = &mut self.all[id];
            if contest.writes.insert(write) {
                while contest.deletes.first().is_some_and(|delete| self.ended.contains(delete)) {
                    contest.deletes.pop_first();
                }
                must_wait |= !contest.deletes.is_empty();
            }
        }
        must_wait
    }

    pub(crate) fn note_ended(&mut self, delete: ChangeId) {
        self.ended.insert(delete);
    }

    /// The deletes of the objects whose names are likely to be taken.
    pub(crate) fn likely_deletes(&self) -> HashSet<ChangeId> {
        let likely = self.iter().filter(|contest| contest.is_likely);
        likely.flat_map(|contest| &contest.deletes).copied().collect()
    }

    /// Those that have a write.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Contest> {
        self.all.iter().filter(|contest| !contest.writes.is_empty())
    }

    fn matching(&self, type_name: &str, object: &Value) -> Vec<ContestId> {
        let kindred = self.by_type.iter().filter(|(other, _)| are_kindred(type_name, other));
        let mut indexes = kindred.flat_map(|(_, index)| index).peekable();
        if indexes.peek().is_none() {
            return Vec::new();
        }
        let strings = strings_of(&object.unmarked());
        let entry = |place: &String| Some((place.clone(), strings.get(place)?.clone()));
        let found = indexes.filter_map(|(places, names)| {
            names.get(&places.iter().map(entry).collect::<Option<Texts>>()?)
        });
        found.copied().collect()
    }
}
