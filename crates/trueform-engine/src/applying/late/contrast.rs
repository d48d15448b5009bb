//! Deciding whether fresh reads show an old object to be none of those that stay.
//!
//! A provider hands back much of what it is given, such as its own settings and the reply to the
//! create. So a difference counts only at a place that the API vouches for in both objects. To find
//! those places, each object is read with the other's values. The API vouches for a value that such
//! a read puts back, and for one without which the object is not found.

use futures_util::{StreamExt, stream};
use trueform_value::{Text, Value};

use super::doubt::Doubt;
use super::family::Member;
use super::lineup::Lineup;
use super::readings::{ReadTarget, Reading, traits, with_values_of};
use crate::applying::Applier;
use crate::applying::leaves::{self, Texts};
use crate::applying::release::id_of;

/// An object that a fresh read has found.
struct Found<'a> {
    /// Its place in the list of deletes or of members.
    at: usize,
    target: ReadTarget<'a>,
    traits: Texts,
    /// The traits that the API has vouched for.
    evidence: Texts,
}

impl<'a> Found<'a> {
    fn new(at: usize, target: ReadTarget<'a>, traits: Texts) -> Self {
        Self { at, target, traits, evidence: Texts::new() }
    }
}

/// For each of `objects`, one of `others` that the evidence does not tell from it.
fn lookalikes<'f, 'a>(
    objects: &[Found<'a>],
    others: &'f [Found<'a>],
) -> Vec<Option<&'f Found<'a>>> {
    let lineup = Lineup::new(others.iter().map(|other| &other.evidence).collect());
    let lookalike = |object: &Found<'_>| lineup.find_alike(&object.evidence).map(|at| &others[at]);
    objects.iter().map(lookalike).collect()
}

/// Adds to the evidence of each object, and says whether any of it is new.
fn add_evidence(objects: &mut [Found<'_>], evidence: Vec<Texts>) -> bool {
    let mut has_grown = false;
    for (object, evidence) in objects.iter_mut().zip(evidence) {
        let before = object.evidence.len();
        object.evidence.extend(evidence);
        has_grown |= object.evidence.len() > before;
    }
    has_grown
}

impl Applier<'_> {
    /// The doubts that fresh reads leave.
    pub(super) async fn compare_reads(
        &self,
        deletes: &[usize],
        members: &[&Member<'_>],
    ) -> Vec<(usize, Doubt)> {
        let name = |at: usize| members[at].address.to_string();
        let old_target = |at: usize| ReadTarget::before(&self.plan.changes[deletes[at]]);
        let old_readings = self.read_all((0..deletes.len()).map(old_target)).await;
        let readings = self.read_all(members.iter().map(|member| member.target())).await;

        let mut unreadable = None;
        let mut staying = Vec::new();
        for (at, reading) in readings.into_iter().enumerate() {
            match reading {
                Reading::Traits(traits) => {
                    staying.push(Found::new(at, members[at].target(), traits));
                }
                Reading::Gone => {}
                Reading::Failed => unreadable = Some(at),
            }
        }
        let mut doubts = Vec::new();
        let mut old = Vec::new();
        for (at, reading) in old_readings.into_iter().enumerate() {
            match (reading, unreadable) {
                (Reading::Gone, _) if self.is_gone(old_target(at)).await => {}
                (Reading::Traits(traits), None) => old.push(Found::new(at, old_target(at), traits)),
                _ => doubts.push((deletes[at], Doubt::Unreadable(name(unreadable.unwrap_or(0))))),
            }
        }
        self.gather_evidence(&mut old, &mut staying).await;
        for (old, alike) in old.iter().zip(lookalikes(&old, &staying)) {
            doubts.extend(alike.map(|other| (deletes[old.at], Doubt::Alike(name(other.at)))));
        }
        doubts
    }

    /// Reads each object with the values of its lookalike, until that shows nothing new.
    async fn gather_evidence<'a>(&self, old: &mut [Found<'a>], staying: &mut [Found<'a>]) {
        loop {
            let of_old = self.evidence_against(old, staying).await;
            let of_staying = self.evidence_against(staying, old).await;
            let old_has_grown = add_evidence(old, of_old);
            let staying_has_grown = add_evidence(staying, of_staying);
            if !old_has_grown && !staying_has_grown {
                return;
            }
        }
    }

    /// For each of `objects`, what the API vouches for against a lookalike among `others`.
    async fn evidence_against<'a>(
        &self,
        objects: &[Found<'a>],
        others: &[Found<'a>],
    ) -> Vec<Texts> {
        let pairs = objects.iter().zip(lookalikes(objects, others));
        let tests = pairs.map(|(object, other)| async move {
            let evidence = match other {
                Some(other) => self.vouched_for(object, other).await,
                None => None,
            };
            evidence.unwrap_or_default()
        });
        stream::iter(tests).buffered(self.run.engine.parallelism.max(1)).collect().await
    }

    /// The traits of `object` that the API vouches for when it is given the values of `other`.
    async fn vouched_for(&self, object: &Found<'_>, other: &Found<'_>) -> Option<Texts> {
        let (own, others) = (object.target.value?, other.target.value?);
        if !leaves::differ(&object.traits, &other.traits) {
            return None;
        }
        let attributes = own.as_entries()?.iter();
        let differing = attributes.filter(|(name, value)| others.get(name) != Some(value));
        let mut borrowed: Vec<&Text> = differing.map(|(name, _)| name).collect();
        if let Some(corrected) = self.corrected(object, others, &borrowed).await {
            return Some(corrected);
        }
        // Some of the values say where the object is, as a path or a region does.
        let mut locating = Vec::new();
        for &name in &borrowed {
            if self.corrected(object, others, &[name]).await.is_none() {
                locating.push(name);
            }
        }
        borrowed.retain(|name| !locating.contains(name));
        // This read also shows that the others did not fail because the API is down.
        let mut evidence = self.corrected(object, others, &borrowed).await?;
        let is_locating = |place: &str| locating.iter().any(|name| leaves::is_in(place, name));
        let location = object.traits.iter().filter(|(place, _)| is_locating(place));
        evidence.extend(location.map(|(place, texts)| (place.clone(), texts.clone())));
        Some(evidence)
    }

    /// The traits that a read puts back when `object` has the `borrowed` attributes of `other`.
    /// `None` if that read finds no object. A clock or a request's id is never put back.
    async fn corrected(
        &self,
        object: &Found<'_>,
        other: &Value,
        borrowed: &[&Text],
    ) -> Option<Texts> {
        let own = object.target.value?;
        let mixed = with_values_of(own, other, borrowed);
        let target = ReadTarget { value: Some(&mixed), ..object.target };
        let Reading::Traits(mut read) = self.read_quietly(target).await else { return None };
        let given = traits(&mixed, id_of(own));
        read.retain(|place, texts| {
            object.traits.get(place) == Some(texts) && given.get(place) != Some(texts)
        });
        Some(read)
    }
}
