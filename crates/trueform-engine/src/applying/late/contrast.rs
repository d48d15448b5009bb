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
use super::lookalikes::{ObservedObject, lookalikes};
use super::names::{repeats, with_id_of};
use super::readings::{ReadTarget, Reading};
use super::survivors::Survivor;
use crate::applying::Applier;
use crate::leaves::{self, Texts, words};
use crate::plan::ChangeId;
use crate::record::id_of;

/// An old object is read this often before the others, and as often after them. Servers that take
/// turns to answer then show as a value that does not hold still.
const READS_IN_A_ROW: usize = 3;

/// Adds to the evidence of each object, and says whether any of it is new.
fn add_evidence(objects: &mut [ObservedObject<'_>], evidence: Vec<Option<Texts>>) -> bool {
    let mut has_grown = false;
    for (object, evidence) in objects.iter_mut().zip(evidence) {
        has_grown |= object.observation.add_evidence(evidence.unwrap_or_default());
    }
    has_grown
}

impl Applier<'_> {
    /// The doubts that fresh reads of the `unheld` survivors leave. `held` are the other survivors.
    pub(super) async fn compare_reads(
        &self,
        deletes: &[ChangeId],
        unheld: &[&Survivor<'_>],
        held: &[&Survivor<'_>],
    ) -> Vec<(ChangeId, Doubt)> {
        let Some(first_unheld) = unheld.first() else { return Vec::new() };
        let old_target = |delete: ChangeId| ReadTarget::before(self.plan.change(delete));
        let read_old = || {
            self.in_parallel(deletes.iter().map(|&delete| self.read_in_a_row(old_target(delete))))
        };
        let before = read_old().await;
        let readings =
            self.in_parallel(unheld.iter().map(|it| self.read_openly(it.target()))).await;
        let after = read_old().await;

        let mut unreadable = None;
        let mut staying = Vec::new();
        for (survivor, reading) in unheld.iter().zip(readings) {
            match reading {
                Reading::Found(observation) => {
                    staying.push(ObservedObject { target: survivor.target(), observation });
                }
                Reading::Gone => {}
                Reading::Failed => unreadable = Some(survivor),
            }
        }

        let mut doubts = Vec::new();
        let mut old = Vec::new();
        let mut old_deletes = Vec::new();
        for (&delete, (before, after)) in deletes.iter().zip(before.into_iter().zip(after)) {
            match (before.steady(after), unreadable) {
                (Reading::Gone, _) => {}
                (Reading::Found(observation), None) => {
                    old.push(ObservedObject { target: old_target(delete), observation });
                    old_deletes.push(delete);
                }
                _ => {
                    let other = unreadable.unwrap_or(first_unheld);
                    doubts.push((delete, Doubt::Unreadable(other.address.to_string())));
                }
            }
        }

        if !old.is_empty() && !staying.is_empty() {
            self.gather_evidence(&mut old, &mut staying, held).await;
        }
        for (delete, alike) in old_deletes.into_iter().zip(lookalikes(&old, &staying)) {
            if let Some(other) = alike {
                doubts.push((delete, Doubt::Alike(other.target.address.to_string())));
            }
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
        old: &mut [ObservedObject<'a>],
        staying: &mut [ObservedObject<'a>],
        held: &[&Survivor<'_>],
    ) {
        for objects in [&mut *old, &mut *staying] {
            let restored = self.in_parallel(objects.iter().map(|it| self.restored(it))).await;
            add_evidence(objects, restored);
        }
        // The survivors may all be out of an old object's reach, where its successor is not.
        let successors: HashMap<_, _> = held
            .iter()
            .map(|survivor| (survivor.target().provider, survivor.value.as_ref()))
            .collect();
        let successor =
            |old: &ObservedObject<'_>| successors.get(old.target.provider).copied().flatten();
        let displaced = old.iter().map(|it| self.displaced(it, successor(it)));
        let displaced = self.in_parallel(displaced).await;
        add_evidence(old, displaced);

        loop {
            let pairs = old.iter().zip(lookalikes(old, staying));
            let of_old = pairs.map(|(old, alike)| self.displaced(old, value_of(alike)));
            let of_old = self.in_parallel(of_old).await;
            let pairs = staying.iter().zip(lookalikes(staying, old));
            let of_staying =
                pairs.map(|(it, alike)| self.evidence_of_survivor(it, value_of(alike)));
            let of_staying = self.in_parallel(of_staying).await;

            let old_has_grown = add_evidence(old, of_old);
            let staying_has_grown = add_evidence(staying, of_staying);
            if !old_has_grown && !staying_has_grown {
                return;
            }
        }
    }

    /// The computed traits that come back when they are left blank. One that repeats the id, as an
    /// ARN does, may be what the provider reads by, and so may a secret.
    async fn restored(&self, object: &ObservedObject<'_>) -> Option<Texts> {
        let ReadTarget { address, provider, value } = object.target;
        let schema = self
            .walk
            .context
            .pool
            .resource_schema(&provider.source, &address.instance.resource)
            .ok()?;
        let value = value?;
        let id = words(id_of(value)?);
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
            Reading::Found(read) => Some(object.observation.restored_in(&read, &blanked)),
            Reading::Gone | Reading::Failed => None,
        }
    }

    /// The traits that give way when `object` is read under the id of `other`.
    async fn displaced(&self, object: &ObservedObject<'_>, other: Option<&Value>) -> Option<Texts> {
        match self.read_under(object, other?).await {
            Reading::Found(read) => Some(object.observation.displaced_in(&read)),
            Reading::Gone | Reading::Failed => None,
        }
    }

    /// As [`Self::displaced`]. But where a survivor lives, as in another region, nothing may have the
    /// old id. It is then enough that the old object's values come from the API.
    async fn evidence_of_survivor(
        &self,
        survivor: &ObservedObject<'_>,
        old: Option<&Value>,
    ) -> Option<Texts> {
        match self.read_under(survivor, old?).await {
            Reading::Found(read) => Some(survivor.observation.displaced_in(&read)),
            Reading::Gone => Some(survivor.observation.all_traits()),
            Reading::Failed => None,
        }
    }

    async fn read_under(&self, object: &ObservedObject<'_>, other: &Value) -> Reading {
        let renamed = object.target.value.and_then(|value| with_id_of(value, other));
        self.read_quietly(ReadTarget { value: renamed.as_ref(), ..object.target }).await
    }
}

fn value_of<'a>(object: Option<&ObservedObject<'a>>) -> Option<&'a Value> {
    object?.target.value
}
