//! Deciding whether fresh reads show an old object to be none of those that stay.
//!
//! A provider hands back much of what it is given, such as its own settings and the reply to the
//! create. So a difference counts only at a place that the API is shown to supply: there, a read of
//! the old object puts back its own value when it is given the other object's.

use foldhash::HashSet;

use super::doubt::Doubt;
use super::family::Member;
use super::readings::{Lineup, ReadTarget, Reading, traits, with_values_of};
use crate::Change;
use crate::applying::Applier;
use crate::applying::leaves::{self, Texts};
use crate::applying::release::id_of;

/// The objects that stay, as they read now.
struct Staying<'a> {
    members: Vec<(&'a Member<'a>, &'a Texts)>,
    lineup: Lineup<'a>,
    /// The places that the API has been shown to supply.
    supplied: HashSet<String>,
}

impl Applier<'_> {
    /// The doubts that fresh reads leave. The old objects are read before the others and after.
    pub(super) async fn compare_reads(
        &self,
        deletes: &[usize],
        members: &[&Member<'_>],
    ) -> Vec<(usize, Doubt)> {
        let old = deletes.iter().map(|&at| ReadTarget::before(&self.plan.changes[at]));
        let first = self.read_all(old.clone()).await;
        let readings = self.read_all(members.iter().map(|member| member.target())).await;
        let second = self.read_all(old).await;

        let mut unreadable = None;
        let mut present = Vec::new();
        for (&member, reading) in members.iter().zip(&readings) {
            match reading {
                Reading::Traits(traits) => present.push((member, traits)),
                Reading::Gone => {}
                Reading::Failed => unreadable = Some(member),
            }
        }
        let lineup = Lineup::new(present.iter().map(|(_, traits)| *traits).collect());
        let mut staying = Staying { members: present, lineup, supplied: HashSet::default() };
        let mut doubts = Vec::new();
        for (&delete, (first, second)) in deletes.iter().zip(first.into_iter().zip(second)) {
            let name = |member: &Member<'_>| member.address.to_string();
            let doubt = match (first.steady(second), unreadable) {
                (Reading::Gone, _) => None,
                (_, Some(other)) => Some(Doubt::Unreadable(name(other))),
                (Reading::Failed, None) => Some(Doubt::Unreadable(name(members[0]))),
                (Reading::Traits(traits), None) => {
                    let alike = self.find_alike(&self.plan.changes[delete], &traits, &mut staying);
                    alike.await.map(|other| Doubt::Alike(name(other)))
                }
            };
            doubts.extend(doubt.map(|doubt| (delete, doubt)));
        }
        doubts
    }

    /// A member that differs from the old object in nothing that the API supplies.
    async fn find_alike<'a>(
        &self,
        old: &Change,
        old_traits: &Texts,
        staying: &mut Staying<'a>,
    ) -> Option<&'a Member<'a>> {
        let mut tried = None;
        loop {
            let mut evidence = old_traits.clone();
            evidence.retain(|place, _| staying.supplied.contains(place));
            let at = staying.lineup.find_alike(&evidence)?;
            let (member, its_traits) = staying.members[at];
            if tried.replace(at) == Some(at) || !leaves::differ(old_traits, its_traits) {
                return Some(member);
            }
            staying.supplied.extend(self.supplied_places(old, old_traits, member).await);
        }
    }

    /// The places at which a read of the old object corrects the values of `other`.
    async fn supplied_places(
        &self,
        old: &Change,
        old_traits: &Texts,
        other: &Member<'_>,
    ) -> Vec<String> {
        let Some(other) = &other.value else { return Vec::new() };
        let mixed = with_values_of(&old.before, other);
        let target = ReadTarget { value: Some(&mixed), ..ReadTarget::before(old) };
        let Reading::Traits(read) = self.read_one(target).await else { return Vec::new() };
        let given = traits(&mixed, id_of(&old.before));
        let corrected = read.into_iter().filter(|(place, texts)| {
            old_traits.get(place) == Some(texts) && given.get(place).is_some_and(|it| it != texts)
        });
        corrected.map(|(place, _)| place).collect()
    }
}
