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
use trueform_state::{Mode, Notes, Released};

use super::doubt::Doubt;
use super::family::{Family, Member};
use super::holds::{Holds, Way};
use crate::applying::Applier;
use crate::applying::order::{Fence, Lateness, Releases};
use crate::applying::release::id_of;
use crate::graph::Status;
use crate::{Action, Change, Selection};

/// A note lists at most this many suspects, so that it stays small.
const MAX_SUSPECTS: usize = 16;

#[derive(Default)]
pub(super) struct Verdicts {
    pub(super) cleared: Lateness,
    /// For each cleared delete that only a user's hold makes safe, what a later run must know.
    pub(super) notes: HashMap<usize, Released>,
    pub(super) doubts: BTreeMap<usize, Doubt>,
}

/// What deletes that share one judgement of their family have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Protection {
    /// The ways in which their objects are held.
    ways: BTreeSet<Way>,
    /// An earlier run moved some users, so those that this run leaves alone count too.
    is_resumed: bool,
}

/// A family, divided by one [`Protection`].
#[derive(Default)]
struct Division<'f> {
    held: Vec<&'f Member<'f>>,
    holders: Vec<usize>,
    unheld: Vec<&'f Member<'f>>,
}

impl Applier<'_> {
    /// Clears or doubts each of `candidates`. It changes nothing.
    pub(super) async fn judge(&self, candidates: &Releases, status: &[Status]) -> Verdicts {
        // What a partial plan leaves out may declare any of these objects under another address.
        if self.plan.selection != Selection::All {
            let doubts = candidates.keys().map(|&delete| (delete, Doubt::Partial)).collect();
            return Verdicts { doubts, ..Verdicts::default() };
        }
        let families = self.families(candidates.keys().copied());
        let old_ids = candidates.keys().filter_map(|&at| id_of(&self.plan.changes[at].before));
        let members = families.values().flat_map(|family| &family.members);
        let ids = old_ids.chain(members.filter_map(Member::id)).collect();
        let holds = self.holds(self.users(candidates).into_iter(), &ids, status).await;

        let mut verdicts = Verdicts::default();
        for family in families.values() {
            for (protection, deletes) in self.by_protection(family, &holds, &mut verdicts) {
                let division = self.divide(family, &protection, &holds);
                let deletes = self.clear(deletes, &division, &mut verdicts).await;
                for &delete in &deletes {
                    verdicts.cleared.releases.insert(delete, candidates[&delete].clone());
                    verdicts.notes.extend(note(&protection, &division).map(|note| (delete, note)));
                }
                verdicts.cleared.fences.push(Fence { deletes, holders: division.holders });
            }
        }
        verdicts
    }

    fn notes_on(&self, delete: usize) -> Notes {
        self.record_to_delete(delete).map(|record| record.notes.clone()).unwrap_or_default()
    }

    /// The changes whose objects may hold one that stays. Only those that held an old object are
    /// known to be of a kind that the API heeds, until an earlier run has moved them.
    fn users(&self, candidates: &Releases) -> Vec<usize> {
        let changes = &self.plan.changes;
        let releasers: HashSet<_> = candidates.values().flatten().collect();
        let is_resumed = candidates.keys().any(|&delete| self.notes_on(delete).released.is_some());
        let is_user = |at: &usize| match changes[*at].action {
            _ if changes[*at].address.instance.resource.mode != Mode::Managed => false,
            Action::Update => is_resumed || releasers.contains(at),
            Action::NoOp => is_resumed,
            _ => false,
        };
        (0..changes.len()).filter(is_user).collect()
    }

    /// Groups the family's deletes, but for those whose id an object that stays has too.
    fn by_protection(
        &self,
        family: &Family<'_>,
        holds: &Holds,
        verdicts: &mut Verdicts,
    ) -> BTreeMap<Protection, Vec<usize>> {
        let members = family.members.iter();
        let by_id: HashMap<_, _> =
            members.filter_map(|it| Some((it.id()?.to_lowercase(), it.address))).collect();
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for &delete in &family.deletes {
            let id = id_of(&self.plan.changes[delete].before).unwrap_or_default();
            if let Some(other) = by_id.get(&id.to_lowercase()) {
                verdicts.doubts.insert(delete, Doubt::SameId(other.to_string()));
                continue;
            }
            let mut ways = holds.before.get(id).cloned().unwrap_or_default();
            let released = self.notes_on(delete).released;
            let is_resumed = released.is_some();
            ways.extend(released.into_iter().flat_map(|released| released.holds));
            groups.entry(Protection { ways, is_resumed }).or_default().push(delete);
        }
        groups
    }

    /// Nothing shows which of the ways the API enforces, so a member must be held in all of them.
    fn divide<'f>(
        &self,
        family: &'f Family<'f>,
        protection: &Protection,
        holds: &Holds,
    ) -> Division<'f> {
        let counts = |user: &Change| protection.is_resumed || user.action == Action::Update;
        let holders_of = |member: &Member<'_>| {
            let by_way = protection.ways.iter().map(|way| {
                let users = holds.after.get(&(member.id()?.to_owned(), way.clone()))?.iter();
                let users: Vec<_> = users.filter(|&&at| counts(&self.plan.changes[at])).collect();
                (!users.is_empty()).then_some(users)
            });
            by_way.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
        };
        let mut division = Division::default();
        for member in &family.members {
            let holders = holders_of(member);
            if holders.is_empty() {
                division.unheld.push(member);
            } else {
                division.held.push(member);
                division.holders.extend(holders);
            }
        }
        division
    }

    /// Those of `deletes` whose objects are none of the members that no user will hold.
    async fn clear(
        &self,
        mut deletes: Vec<usize>,
        division: &Division<'_>,
        verdicts: &mut Verdicts,
    ) -> Vec<usize> {
        let unheld = &division.unheld;
        if unheld.is_empty() {
            return deletes;
        }
        let new = unheld.iter().find(|member| member.is_new);
        let suspects = Suspects::new(division);
        for &delete in &deletes {
            let doubt = match new {
                Some(new) => Some(Doubt::New(new.address.to_string())),
                None => suspects.unheld_in(&self.notes_on(delete)).map(Doubt::Noted),
            };
            verdicts.doubts.extend(doubt.map(|doubt| (delete, doubt)));
        }
        deletes.retain(|delete| !verdicts.doubts.contains_key(delete));
        if !deletes.is_empty() {
            verdicts.doubts.extend(self.compare_reads(&deletes, unheld, &division.held).await);
            deletes.retain(|delete| !verdicts.doubts.contains_key(delete));
        }
        deletes
    }
}

/// The members of a family by address, for looking up those that notes name.
struct Suspects {
    held: HashSet<String>,
    unheld: BTreeSet<String>,
}

impl Suspects {
    fn new(division: &Division<'_>) -> Self {
        let name = |member: &&Member<'_>| member.address.to_string();
        Self {
            held: division.held.iter().map(name).collect(),
            unheld: division.unheld.iter().map(name).collect(),
        }
    }

    /// A member that an earlier run may have created, and that no user will hold. Reads cannot
    /// clear such a one. Where a note cannot say which members those are, any may be.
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

/// Nothing needs noting if reads have cleared every member.
fn note(protection: &Protection, division: &Division<'_>) -> Option<Released> {
    let suspects = match division.held.len() {
        0 => return None,
        1..=MAX_SUSPECTS => division.held.iter().map(|it| it.address.to_string()).collect(),
        _ => Vec::new(),
    };
    Some(Released { holds: protection.ways.iter().cloned().collect(), suspects })
}
