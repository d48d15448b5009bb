//! Reading an object just after it is written, to note the arguments that it has not taken.
//!
//! A write's own result need not show that, since most providers must return what they planned. Only
//! the note comes of this read. The state holds what the write returned, as under Terraform.

use std::time::Duration;

use trueform_contract::{Object, check_result};
use trueform_state::RepeatNote;
use trueform_value::Value;

use super::write::Write;
use crate::pool::has_remote_objects;
use crate::walk::{Difference, ResourceInstance, differences, hold_back, propose};

/// The apply goes on without a note if a provider takes longer than this.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long an API is given to show an update that it still reads as if it had not been made.
const LAG: Duration = Duration::from_secs(3);

/// Whether a read of the instance's object could differ from what its write returns. Our SDK holds
/// each write to a read by itself.
pub(super) fn may_differ(instance: &ResourceInstance<'_>) -> bool {
    let is_on_our_sdk = !instance.remote.schema.declared.members.is_empty();
    !is_on_our_sdk && has_remote_objects(&instance.remote.provider_address.source)
}

/// The notes that the object should have, now that `write` has given `result`. `None` if the read
/// does not tell.
pub(super) async fn repeats(write: &Write<'_>, result: &Object) -> Option<Vec<RepeatNote>> {
    let old = &write.sink.unfinished.repeats;
    let read = async || tokio::time::timeout(PATIENCE, find_repeats(write, result)).await.ok()?;
    let mut repeats = read().await?;
    let may_lag = |it: &Difference| {
        let before = write.prior.value.at(it.path.steps()).map(Value::unmarked);
        before.as_ref() == Some(it.found()) && it.find_in(old).is_none()
    };
    if repeats.iter().any(may_lag) {
        tokio::time::sleep(LAG).await;
        let again = read().await?;
        repeats.retain(|it| again.contains(it));
    }

    let is_update = !write.prior.value.is_null();
    let note = |it: &Difference| match it.find_in(old) {
        Some(old) if old.updated || !was_sent(write, it) => Some(old.clone()),
        _ => it.note(is_update),
    };
    let ignored = old.iter().filter(|note| write.instance.ignores(&note.argument));
    let ignored =
        ignored.filter(|note| repeats.iter().all(|it| it.path.to_string() != note.argument));
    Some(repeats.iter().filter_map(note).chain(ignored.cloned()).collect())
}

/// A create sends every argument, and an update those that it changes.
fn was_sent(write: &Write<'_>, difference: &Difference) -> bool {
    let part = |object: &Value| object.at(difference.path.steps()).map(Value::unmarked);
    write.prior.value.is_null() || part(&write.prior.value) != part(&write.proposal.object.value)
}

/// The differences that the next plan would have, and that the object has been sent before.
async fn find_repeats(write: &Write<'_>, result: &Object) -> Option<Vec<Difference>> {
    let Write { instance, arguments, .. } = write;
    let (prior, planned) = (&write.prior.value, &write.proposal.object.value);
    let notes = &write.sink.unfinished.repeats;
    let found = instance.remote.read_quietly(result).await?;
    if found.value.is_null() {
        return None;
    }
    let schema = &instance.remote.schema.block;
    if notes.is_empty() && check_result(schema, planned, &found.value).is_empty() {
        return Some(Vec::new());
    }

    // An argument that an update did not send may have drifted, so only its old note counts.
    let is_repeat = |it: &Difference| was_sent(write, it) || it.find_in(notes).is_some();
    let next = propose(instance, &found, arguments).await.ok()?;
    let (next, mut repeats) = hold_back(instance, &found, arguments, next, is_repeat).await.ok()?;
    if !prior.is_null() && !next.replaces(&found.value) {
        repeats.extend(differences(schema, &found.value, &next).into_iter().filter(is_repeat));
    }
    Some(repeats)
}
