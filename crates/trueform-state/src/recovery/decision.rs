//! Keeping or discarding the objects that only a journal has.

use std::collections::BTreeSet;
use std::io;

use foldhash::HashMap;
use trueform_os::Disk;
use trueform_value::{Code, Diagnostic};

use super::sameness::normalize_id;
use super::{Recovery, Unsaved, describe};
use crate::journal::{self, Entry, Line, digest};
use crate::{BlockAddress, InstanceAddress, ObjectAddress, Record, State};

/// What the user says of objects that only a journal has.
#[derive(Clone, Debug)]
pub struct Decision {
    /// What to do with them.
    pub choice: Choice,
    /// Their addresses in the journal. Empty for all of them.
    pub instances: Vec<InstanceAddress>,
    /// The resources of the configuration. An object of any other is kept only if it is named.
    pub declared: BTreeSet<BlockAddress>,
}

/// What to do with an object that only a journal has.
#[derive(Clone, Debug)]
pub enum Choice {
    /// Add it to the state.
    Keep,
    /// Add it to the state, at another address.
    KeepAs(InstanceAddress),
    /// Leave the state as it is. The object itself is not deleted.
    Discard,
}

/// What a decision did.
pub(crate) struct Decided {
    addresses: Vec<ObjectAddress>,
    /// A sentence on each object.
    pub(crate) report: Vec<String>,
}

impl Recovery {
    /// Carries out `decision` on `state`, which is not to be saved after an error.
    pub(crate) fn decide(
        &mut self,
        decision: &Decision,
        state: &mut State,
    ) -> Result<Decided, Diagnostic> {
        if matches!(decision.choice, Choice::Discard)
            && self.replayed.is_some_and(|count| count > 0)
        {
            let detail = "Nothing else has written the state, so the journal is part of it. Run \
                          `trueform recover`, and then `trueform state rm` for what should leave it.";
            return Err(refusal(detail.into()));
        }
        let addresses = self.chosen(decision, state)?;
        let slots = self.history.slots.iter();
        let successors: HashMap<_, _> =
            slots.filter_map(|(address, slot)| Some((slot.origin.as_ref()?, address))).collect();
        let mut report = Vec::new();
        for address in &addresses {
            let slot = &self.history.slots[address];
            let Some(record) = slot.new_object() else {
                report.push(self.decide_change(address, &decision.choice, state)?);
                continue;
            };
            let object = describe(Some(record));
            let place = match &decision.choice {
                Choice::Discard => {
                    report.push(format!("Discarded {address} ({object}). It was not deleted."));
                    continue;
                }
                Choice::Keep => {
                    report.extend(self.vacate(address, successors.get(address).copied(), state));
                    address.clone()
                }
                Choice::KeepAs(instance) => instance.current(),
            };
            check_free(address, record, &place, state)?;
            state.objects.insert(place.clone(), record.clone());
            report.push(format!("Kept {place} ({object})."));
        }
        for address in &addresses {
            self.unsaved.remove(address);
        }
        if self.unsaved.is_empty() {
            self.mismatch = None;
        }
        Ok(Decided { addresses, report })
    }

    /// Carries out `choice` on a change to an object that the state already has at `address`.
    fn decide_change(
        &self,
        address: &ObjectAddress,
        choice: &Choice,
        state: &mut State,
    ) -> Result<String, Diagnostic> {
        match choice {
            Choice::Discard => Ok(format!("Left {address} as the state has it.")),
            Choice::KeepAs(_) => Err(refusal(format!("{address} is already in the state."))),
            Choice::Keep => {
                let record = self.history.slots[address].record.clone();
                let verb = if record.is_some() { "Updated" } else { "Forgot" };
                Entry::Object(address.clone(), record).apply_to(state);
                Ok(format!("{verb} {address} in the state, as that run did."))
            }
        }
    }

    /// Appends a step that cancels the decided objects, so that they are not asked about again.
    pub(crate) fn note(&self, decided: &Decided, disk: &dyn Disk) -> io::Result<()> {
        let lines = decided.addresses.iter().flat_map(|address| {
            [
                Line::End(address.clone()),
                Line::Object {
                    address: address.clone(),
                    was: String::new(),
                    was_id: None,
                    now: None,
                },
            ]
        });
        journal::append(&self.journal, disk, &lines.collect::<Vec<_>>())
    }

    fn chosen(&self, decision: &Decision, state: &State) -> Result<Vec<ObjectAddress>, Diagnostic> {
        let named: BTreeSet<_> = decision.instances.iter().map(InstanceAddress::current).collect();
        if let Some(absent) = named.iter().find(|address| !self.unsaved.contains_key(address)) {
            let detail = format!("{absent} is not among those that `trueform recover` lists.");
            return Err(refusal(detail));
        }
        if !named.is_empty() {
            return Ok(named.into_iter().collect());
        }
        if matches!(decision.choice, Choice::Keep) {
            for (address, unsaved) in &self.unsaved {
                check_safe_to_keep(address, unsaved, decision, state)?;
            }
        }
        Ok(self.unsaved.keys().cloned().collect())
    }

    /// Does to the record at `address` what the run did, if nobody has changed it since. The run
    /// put that object at `successor`, or else deleted it.
    fn vacate(
        &self,
        address: &ObjectAddress,
        successor: Option<&ObjectAddress>,
        state: &mut State,
    ) -> Option<String> {
        let occupant = state.objects.get(address)?.clone();
        let is_untouched = digest(Some(&occupant)) == self.history.slots[address].snapshot_digest;
        if !is_untouched || successor.is_some_and(|next| state.objects.contains_key(next)) {
            return None;
        }
        state.objects.remove(address);
        let object = describe(Some(&occupant));
        let Some(successor) = successor else {
            return Some(format!("Removed the old {address} ({object}), which that run replaced."));
        };
        state.objects.insert(successor.clone(), occupant);
        Some(format!("Moved the old {address} ({object}) to {successor}, as that run did."))
    }
}

/// Refuses an object that the next apply might destroy, so that the user must name it.
fn check_safe_to_keep(
    address: &ObjectAddress,
    unsaved: &Unsaved,
    decision: &Decision,
    state: &State,
) -> Result<(), Diagnostic> {
    let by_name = format!("keep it by name: trueform recover -keep '{address}'");
    if let Some(same_id_as) = &unsaved.same_id_as {
        return Err(refusal(format!(
            "{address} has the id of {same_id_as}. If they are one object, keeping both would have \
             an apply delete it, so discard it. If they are two, {by_name}"
        )));
    }
    if state.objects.contains_key(address) || decision.declared.contains(&address.instance.block())
    {
        return Ok(());
    }
    Err(refusal(format!(
        "The configuration lacks {address}, so the next apply would destroy it. If it has been \
         renamed, add -as=ADDRESS or discard it. To have it destroyed, {by_name}"
    )))
}

/// Fails unless the object that the journal has at `address` can be put at `place`.
fn check_free(
    address: &ObjectAddress,
    record: &Record,
    place: &ObjectAddress,
    state: &State,
) -> Result<(), Diagnostic> {
    let from = &address.instance.resource;
    let to = &place.instance.resource;
    if (from.mode, &from.type_name) != (to.mode, &to.type_name) {
        return Err(refusal(format!("{place} is not of the type of {address}.")));
    }
    let Some(occupant) = state.objects.get(place) else { return Ok(()) };
    let id = |record: &Record| record.stored_id().as_deref().map(normalize_id);
    let advice = if id(record) == id(occupant) {
        "They have one id. If they are one object, keeping both would have an apply delete it, so \
         discard the journal's. Only if they are two, keep it at a free address"
    } else {
        "Discard the journal's object, or keep it at a free address"
    };
    Err(refusal(format!(
        "The state already has {place} ({}). {advice}: trueform recover -keep -as=ADDRESS '{address}'",
        describe(Some(occupant))
    )))
}

fn refusal(detail: String) -> Diagnostic {
    Diagnostic::error(
        Code::Recovery,
        "Cannot recover as asked",
        format!("Nothing has been changed. {detail}"),
    )
}
