//! Showing that a late delete removes no object that stays.
//!
//! The API's refusal was protecting the old object. A new address may be the same remote object
//! under another id, as when a create is an upsert and names ignore case. So before any user moves,
//! each object of that type that stays must be shown to be another one.
//! None may have the old one's id, ignoring case, and then:
//!
//! | The object that stays | Is another one if |
//! |---|---|
//! | This run creates or imports it | A user that this run updates will hold it as the old one is held |
//! | It was there before | The same, or the API shows more of a difference than the id |

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use trueform_state::{BlockAddress, Mode, Notes, Released};

use super::doubt::Doubt;
use super::holds::{Holds, Way};
use super::survivors::{Survivor, TypeGroup, type_groups};
use crate::applying::Applier;
use crate::graph::Statuses;
use crate::order::{Fence, Lateness, Releases, StepId};
use crate::plan::{Action, Change, ChangeId};
use crate::record::id_of;
use crate::selection::Selection;

/// A note lists at most this many suspects, so that it stays small.
const MAX_SUSPECTS: usize = 16;

#[derive(Default)]
pub(super) struct Verdicts {
    pub(super) cleared: Lateness,
    /// For each cleared delete that only a user's hold makes safe, what a later run must know.
    pub(super) notes: HashMap<ChangeId, Released>,
    pub(super) doubts: BTreeMap<ChangeId, Doubt>,
}

/// What deletes that share one judgement of the survivors have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Protection {
    /// The ways in which their objects are held.
    ways: BTreeSet<Way>,
    /// An earlier run moved some users, so those that this run leaves alone count too.
    is_resumed: bool,
}

/// The survivors of one type, divided by whether they will have one [`Protection`].
#[derive(Default)]
struct Division<'g> {
    held: Vec<&'g Survivor<'g>>,
    holders: Vec<ChangeId>,
    unheld: Vec<&'g Survivor<'g>>,
}

impl Applier<'_> {
    /// Clears or doubts each of `candidates`. It changes nothing.
    pub(super) async fn judge(
        &self,
        candidates: &Releases,
        statuses: &Statuses<StepId>,
    ) -> Verdicts {
        // What a partial plan leaves out may declare any of these objects under another address.
        if self.plan.selection != Selection::All {
            let doubts = candidates.keys().map(|&delete| (delete, Doubt::Partial)).collect();
            return Verdicts { doubts, ..Verdicts::default() };
        }
        let groups =
            type_groups(self.plan, candidates.keys().copied(), &self.late.borrow().written);
        let old_ids =
            candidates.keys().filter_map(|&delete| id_of(&self.plan.change(delete).before));
        let survivors = groups.iter().flat_map(|group| &group.survivors);
        let ids = old_ids.chain(survivors.filter_map(Survivor::id)).collect();
        let holds = self.holds(self.users(candidates).into_iter(), &ids, statuses).await;

        let mut verdicts = Verdicts::default();
        for group in &groups {
            if let Some(block) = self.block_that_waits(group) {
                let doubt = |&delete| (delete, Doubt::Waiting(block.to_string()));
                verdicts.doubts.extend(group.deletes.iter().map(doubt));
                continue;
            }
            for (protection, deletes) in self.by_protection(group, &holds, &mut verdicts) {
                let division = self.divide(group, &protection, &holds);
                let deletes = self.clear(deletes, &division, &mut verdicts).await;
                for &delete in &deletes {
                    verdicts.cleared.releases.insert(delete, candidates[&delete].clone());
                    if let Some(note) = note(&protection, &division) {
                        verdicts.notes.insert(delete, note);
                    }
                }
                verdicts.cleared.fences.push(Fence { deletes, holders: division.holders });
            }
        }
        verdicts
    }

    /// A block of the group's type that is left for a later round, so that its objects are unknown.
    fn block_that_waits(&self, group: &TypeGroup<'_>) -> Option<&BlockAddress> {
        self.plan.round.block_like(self.plan.change(*group.deletes.first()?).resource())
    }

    fn notes_on(&self, delete: ChangeId) -> Notes {
        self.record_to_delete(delete).map(|record| record.notes.clone()).unwrap_or_default()
    }

    /// The changes whose objects may hold one that stays. Only those that held an old object are
    /// known to be of a kind that the API heeds, until an earlier run has moved them.
    fn users(&self, candidates: &Releases) -> Vec<ChangeId> {
        let releasers: HashSet<_> = candidates.values().flatten().collect();
        let is_resumed = candidates.keys().any(|&delete| self.notes_on(delete).released.is_some());
        let is_user = |id: &ChangeId, change: &Change| match change.action {
            _ if change.resource().mode != Mode::Managed => false,
            Action::Update => is_resumed || releasers.contains(id),
            Action::NoOp => is_resumed,
            _ => false,
        };
        let users = self.plan.changes_with_ids().filter(|(id, change)| is_user(id, change));
        users.map(|(id, _)| id).collect()
    }

    /// Groups the deletes by what protects the objects that stay. A delete is left out if an object
    /// that stays has the same id.
    fn by_protection(
        &self,
        group: &TypeGroup<'_>,
        holds: &Holds,
        verdicts: &mut Verdicts,
    ) -> BTreeMap<Protection, Vec<ChangeId>> {
        let survivors = group.survivors.iter();
        let by_id: HashMap<_, _> =
            survivors.filter_map(|it| Some((it.id()?.to_lowercase(), it.address))).collect();
        let mut alike: BTreeMap<_, Vec<ChangeId>> = BTreeMap::new();
        for &delete in &group.deletes {
            let id = id_of(&self.plan.change(delete).before).unwrap_or_default();
            if let Some(other) = by_id.get(&id.to_lowercase()) {
                verdicts.doubts.insert(delete, Doubt::SameId(other.to_string()));
                continue;
            }
            let mut ways = holds.before.get(id).cloned().unwrap_or_default();
            let released = self.notes_on(delete).released;
            let is_resumed = released.is_some();
            ways.extend(released.into_iter().flat_map(|released| released.holds));
            alike.entry(Protection { ways, is_resumed }).or_default().push(delete);
        }
        alike
    }

    /// Nothing shows which of the ways the API enforces, so a survivor must be held in all of them.
    fn divide<'g>(
        &self,
        group: &'g TypeGroup<'g>,
        protection: &Protection,
        holds: &Holds,
    ) -> Division<'g> {
        let mut division = Division::default();
        for survivor in &group.survivors {
            let holders = self.holders_of(survivor, protection, holds).unwrap_or_default();
            if holders.is_empty() {
                division.unheld.push(survivor);
            } else {
                division.held.push(survivor);
                division.holders.extend(holders);
            }
        }
        division
    }

    /// The users that will hold `survivor`, if between them they hold it in each of the ways.
    fn holders_of(
        &self,
        survivor: &Survivor<'_>,
        protection: &Protection,
        holds: &Holds,
    ) -> Option<Vec<ChangeId>> {
        let counts = |user: &ChangeId| {
            protection.is_resumed || self.plan.change(*user).action == Action::Update
        };
        let mut holders = Vec::new();
        for way in &protection.ways {
            let users = holds.after.get(&(survivor.id()?.to_owned(), way.clone()))?;
            if !users.iter().any(counts) {
                return None;
            }
            holders.extend(users.iter().copied().filter(counts));
        }
        Some(holders)
    }

    /// Those of `deletes` whose objects are none of the survivors that no user will hold.
    async fn clear(
        &self,
        mut deletes: Vec<ChangeId>,
        division: &Division<'_>,
        verdicts: &mut Verdicts,
    ) -> Vec<ChangeId> {
        let unheld = &division.unheld;
        if unheld.is_empty() {
            return deletes;
        }
        let new = unheld.iter().find(|survivor| survivor.is_new);
        let suspects = Suspects::new(division);
        for &delete in &deletes {
            let doubt = match new {
                Some(new) => Some(Doubt::New(new.address.to_string())),
                None => suspects.unheld_in(&self.notes_on(delete)).map(Doubt::Noted),
            };
            if let Some(doubt) = doubt {
                verdicts.doubts.insert(delete, doubt);
            }
        }
        deletes.retain(|delete| !verdicts.doubts.contains_key(delete));
        if !deletes.is_empty() {
            verdicts.doubts.extend(self.compare_reads(&deletes, unheld, &division.held).await);
            deletes.retain(|delete| !verdicts.doubts.contains_key(delete));
        }
        deletes
    }
}

/// The survivors by address, for looking up those that notes name.
struct Suspects {
    held: HashSet<String>,
    unheld: BTreeSet<String>,
}

impl Suspects {
    fn new(division: &Division<'_>) -> Self {
        let name = |survivor: &&Survivor<'_>| survivor.address.to_string();
        Self {
            held: division.held.iter().map(name).collect(),
            unheld: division.unheld.iter().map(name).collect(),
        }
    }

    /// A survivor that an earlier run may have created, and that no user will hold. Reads cannot
    /// clear such a one. Where a note cannot say which survivors those are, any may be.
    fn unheld_in(&self, notes: &Notes) -> Option<String> {
        let any = || self.unheld.first();
        let named_or_any = |name: &String| self.unheld.get(name).or_else(any);
        let found = match (&notes.taken_over_by, &notes.released) {
            (Some(name), _) => named_or_any(name),
            (None, Some(released)) if released.suspects.is_empty() => any(),
            (None, Some(released)) => {
                let mut suspects = released.suspects.iter();
                suspects.find(|name| !self.held.contains(*name)).and_then(named_or_any)
            }
            (None, None) => None,
        };
        found.cloned()
    }
}

/// Nothing needs noting if reads have cleared every survivor.
fn note(protection: &Protection, division: &Division<'_>) -> Option<Released> {
    let suspects = match division.held.len() {
        0 => return None,
        1..=MAX_SUSPECTS => division.held.iter().map(|it| it.address.to_string()).collect(),
        _ => Vec::new(),
    };
    Some(Released { holds: protection.ways.iter().cloned().collect(), suspects })
}
