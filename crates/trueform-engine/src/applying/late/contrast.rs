//! Deciding whether fresh reads show an old object to be none of those that stay.
//!
//! A provider hands back much of what it is given, such as its own settings and the reply to the
//! create. So a difference counts only where the values of both objects are known to come from the
//! API. Two kinds of read show that:
//!
//! - With the computed attributes left blank, such a value comes back.
//! - Under another object's id, it gives way to that object's.
//!
//! Each read keeps the object's own provider configuration and settings. A mixture of two objects'
//! could send a secret to the wrong server, or make a request that writes.

use foldhash::HashMap;
use trueform_value::Value;

use super::doubt::Doubt;
use super::family::Member;
use super::lineup::Lineup;
use super::names::{repeats, with_id_of, words};
use super::portrait::Portrait;
use super::readings::{ReadTarget, Reading};
use crate::applying::Applier;
use crate::applying::leaves::{self, Texts};
use crate::applying::release::id_of;

/// An old object is read this often before the others, and as often after them. Servers that take
/// turns to answer then show as a value that does not hold still.
const READS_IN_A_ROW: usize = 3;

/// An object that a fresh read has found.
struct Found<'a> {
    /// Its place in the list of deletes or of members.
    at: usize,
    target: ReadTarget<'a>,
    portrait: Portrait,
}

/// For each of `objects`, one of `others` that the evidence does not tell from it.
fn lookalikes<'f, 'a>(
    objects: &[Found<'a>],
    others: &'f [Found<'a>],
) -> Vec<Option<&'f Found<'a>>> {
    let lineup = Lineup::new(others.iter().map(|other| &other.portrait).collect());
    let lookalike = |object: &Found<'_>| lineup.find_alike(&object.portrait).map(|at| &others[at]);
    objects.iter().map(lookalike).collect()
}

/// Adds to the evidence of each object, and says whether any of it is new.
fn add_evidence(objects: &mut [Found<'_>], evidence: Vec<Option<Texts>>) -> bool {
    let mut has_grown = false;
    for (object, evidence) in objects.iter_mut().zip(evidence) {
        has_grown |= object.portrait.add_evidence(evidence.unwrap_or_default());
    }
    has_grown
}

impl Applier<'_> {
    /// The doubts that fresh reads of `members` leave. `held` are the other objects that stay.
    pub(super) async fn compare_reads(
        &self,
        deletes: &[usize],
        members: &[&Member<'_>],
        held: &[&Member<'_>],
    ) -> Vec<(usize, Doubt)> {
        let name = |at: usize| members[at].address.to_string();
        let old_target = |at: usize| ReadTarget::before(&self.plan.changes[deletes[at]]);
        let read_old =
            || self.together((0..deletes.len()).map(|at| self.read_in_a_row(old_target(at))));
        let first = read_old().await;
        let readings = self.together(members.iter().map(|it| self.read_openly(it.target()))).await;
        let second = read_old().await;

        let mut unreadable = None;
        let mut staying = Vec::new();
        for (at, reading) in readings.into_iter().enumerate() {
            match reading {
                Reading::Found(portrait) => {
                    staying.push(Found { at, target: members[at].target(), portrait });
                }
                Reading::Gone => {}
                Reading::Failed => unreadable = Some(at),
            }
        }
        let mut doubts = Vec::new();
        let mut old = Vec::new();
        for (at, (first, second)) in first.into_iter().zip(second).enumerate() {
            match (first.steady(second), unreadable) {
                (Reading::Gone, _) => {}
                (Reading::Found(portrait), None) => {
                    old.push(Found { at, target: old_target(at), portrait });
                }
                _ => doubts.push((deletes[at], Doubt::Unreadable(name(unreadable.unwrap_or(0))))),
            }
        }
        if !old.is_empty() && !staying.is_empty() {
            self.gather_evidence(&mut old, &mut staying, held).await;
        }
        for (old, alike) in old.iter().zip(lookalikes(&old, &staying)) {
            doubts.extend(alike.map(|other| (deletes[old.at], Doubt::Alike(name(other.at)))));
        }
        doubts
    }

    async fn read_in_a_row(&self, target: ReadTarget<'_>) -> Reading {
        let mut reading = self.read_openly(target).await;
        for _ in 1..READS_IN_A_ROW {
            reading = reading.steady(self.read_quietly(target).await);
        }
        reading
    }

    async fn gather_evidence<'a>(
        &self,
        old: &mut [Found<'a>],
        staying: &mut [Found<'a>],
        held: &[&Member<'_>],
    ) {
        for objects in [&mut *old, &mut *staying] {
            let restored = self.together(objects.iter().map(|it| self.restored(it))).await;
            add_evidence(objects, restored);
        }
        // The members may all be out of an old object's reach, where its successor is not.
        let successors: HashMap<_, _> =
            held.iter().map(|member| (member.target().provider, member.value.as_ref())).collect();
        let successor = |old: &Found<'_>| successors.get(old.target.provider).copied().flatten();
        let displaced = old.iter().map(|it| self.displaced(it, successor(it)));
        let displaced = self.together(displaced).await;
        add_evidence(old, displaced);

        loop {
            let pairs = old.iter().zip(lookalikes(old, staying));
            let of_old = pairs.map(|(old, alike)| self.displaced(old, value_of(alike)));
            let of_old = self.together(of_old).await;
            let pairs = staying.iter().zip(lookalikes(staying, old));
            let of_staying = pairs.map(|(it, alike)| self.evidence_of_member(it, value_of(alike)));
            let of_staying = self.together(of_staying).await;

            let old_has_grown = add_evidence(old, of_old);
            let staying_has_grown = add_evidence(staying, of_staying);
            if !old_has_grown && !staying_has_grown {
                return;
            }
        }
    }

    /// The computed traits that come back when they are left blank. One that repeats the id, as an
    /// ARN does, may be what the provider reads by, and so may a secret.
    async fn restored(&self, object: &Found<'_>) -> Option<Texts> {
        let ReadTarget { address, provider, value } = object.target;
        let schema = self.run.engine.schema(&provider.source, &address.instance.resource)?;
        let (value, id) = (value?, words(id_of(value?)?));
        let may_go = |value: &Value| {
            let text = value.as_str().filter(|text| !leaves::is_document(text));
            !value.is_null()
                && value.deep_marks().is_empty()
                && !text.is_some_and(|text| repeats(&words(text), &id))
        };
        let attributes = schema.block.attributes().iter();
        let computed = attributes.filter(|(_, attribute)| !attribute.presence.is_configurable());
        let mut blanked: Vec<&str> = computed.map(|(name, _)| &**name).collect();
        blanked.retain(|name| value.get(name).is_some_and(may_go));
        if blanked.is_empty() {
            return None;
        }
        let blank = value.map_children(|step, own| match step.name() {
            Some(name) if blanked.contains(&name) => Value::null(own.ty().clone()),
            _ => own.clone(),
        });
        match self.read_quietly(ReadTarget { value: Some(&blank), ..object.target }).await {
            Reading::Found(read) => Some(object.portrait.restored_in(&read, &blanked)),
            Reading::Gone | Reading::Failed => None,
        }
    }

    /// The traits that give way when `object` is read under the id of `other`.
    async fn displaced(&self, object: &Found<'_>, other: Option<&Value>) -> Option<Texts> {
        match self.read_under(object, other?).await {
            Reading::Found(read) => Some(object.portrait.displaced_in(&read)),
            Reading::Gone | Reading::Failed => None,
        }
    }

    /// As [`Self::displaced`]. But where a member lives, as in another region, nothing may have the
    /// old id. It is then enough that the old object's values come from the API.
    async fn evidence_of_member(&self, member: &Found<'_>, old: Option<&Value>) -> Option<Texts> {
        match self.read_under(member, old?).await {
            Reading::Found(read) => Some(member.portrait.displaced_in(&read)),
            Reading::Gone => Some(member.portrait.all_traits()),
            Reading::Failed => None,
        }
    }

    async fn read_under(&self, object: &Found<'_>, other: &Value) -> Reading {
        let renamed = object.target.value.and_then(|value| with_id_of(value, other));
        self.read_quietly(ReadTarget { value: renamed.as_ref(), ..object.target }).await
    }
}

fn value_of<'a>(object: Option<&Found<'a>>) -> Option<&'a Value> {
    object?.target.value
}
