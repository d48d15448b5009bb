//! Recording the reply to a create or an update.

use std::sync::atomic::Ordering;

use trueform_contract::{Applied, Block, Object, Reply, Setback, normalize_legacy};
use trueform_state::Entry;
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::Applier;
use super::triggers::Progress;
use super::write::Write;
use super::write_checks::{WriteResult, hold_to_proposal};
use crate::digest;
use crate::record::RecordMetadata;
use crate::walk::Outcome;

impl Applier<'_> {
    /// Records whatever the provider left behind. It succeeds only if the object is finished.
    pub(super) async fn record(&self, write: &Write<'_>, reply: Reply<Applied>) -> Outcome<Object> {
        let Write { instance, change, prior, proposal, sink, .. } = write;
        let remote = &instance.remote;
        let mut errors = remote.errors_in(reply.diagnostics, &write.arguments);
        let Some(applied) = reply.value.filter(|it| it.object.value.as_entries().is_some()) else {
            return Err(self.record_nothing(write, errors).await);
        };

        let is_pending = applied.setback == Some(Setback::Pending);
        let mut object = applied.object;
        if applied.legacy_type_system {
            object.value = normalize_legacy(&remote.schema.block, &object.value);
        }
        if is_pending && !errors.has_errors() {
            let detail = "It exists and is recorded. The next apply will go on waiting for it.";
            errors.push(Diagnostic::error(Code::Pending, "The object is not ready yet", detail));
        }
        if !errors.has_errors() {
            let is_legacy = proposal.is_legacy || applied.legacy_type_system;
            let result =
                WriteResult { planned: &proposal.object.value, returned: &object.value, is_legacy };
            errors.take(hold_to_proposal(self.walk, &self.legacy_differences, instance, result));
        }
        object.value = remote.marked_like(&object.value, &proposal.object.value);
        object.identity = object.identity.or_else(|| prior.identity.clone());

        let has_failed = errors.has_errors();
        let creates = change.action.creates();
        let mut metadata = if creates && has_failed && !(is_pending && self.may_resume(&mut errors))
        {
            RecordMetadata { tainted: true, ..instance.metadata() }
        } else if creates || has_failed {
            sink.unfinished.clone()
        } else {
            write.finished_metadata()
        };
        // The older Go SDK returns what it planned beside an error, whatever became of it.
        let is_in_doubt = has_failed && !creates;
        let is_source = self.triggers.borrow().has_source(change);
        if is_source && is_in_doubt {
            note_earlier_arguments(
                &remote.schema.block,
                &prior.value,
                &object.value,
                &mut metadata,
            );
        }
        self.late.borrow_mut().note_written(write.id, &object.value);
        let mut entries = vec![Entry::End(remote.address.clone())];
        entries.extend(errors.take(sink.entries(&object, metadata)).unwrap_or_default());
        if is_source && !is_in_doubt && object.value.unmarked() != prior.value.unmarked() {
            entries.extend(self.triggers.borrow_mut().fire(change, Progress::Changed));
        }
        match self.journal.commit(entries).await {
            Ok(()) => errors.into_result(object),
            Err(more) => Err(errors.into_iter().chain(more).collect()),
        }
    }

    /// Whether a create that is still pending is left for the next apply to finish. Terraform taints
    /// it, unless the user has stopped the run.
    fn may_resume(&self, diagnostics: &mut Diagnostics) -> bool {
        let context = self.walk.context;
        if !context.as_terraform || context.interrupt.is_triggered() {
            return true;
        }
        let detail = "TRUEFORM_AS_TERRAFORM is set, so the next apply replaces it instead of \
                      waiting for it. To keep it, use `trueform untaint`.";
        diagnostics.push(Diagnostic::warning(Code::Pending, "The object is tainted", detail));
        false
    }

    /// Ends a write whose reply has no object. What was recorded before is all that is known, and it
    /// stays. The result is `errors`, with any others.
    async fn record_nothing(&self, write: &Write<'_>, mut errors: Diagnostics) -> Diagnostics {
        let remote = &write.instance.remote;
        if !errors.has_errors() {
            errors.push(remote.breach(Code::MissingResult, "returned no object and no error"));
        }
        let mut entries = vec![Entry::End(remote.address.clone())];
        if !write.sink.has_checkpoint.load(Ordering::SeqCst) {
            entries.extend(self.triggers.borrow().clear_after_failure(write.change));
        }
        errors.take(self.journal.commit(entries).await);
        errors
    }
}

/// Notes what `prior` had in each argument that the `result` of a failed update has changed. After
/// two failures in a row, that is what it had before the first.
fn note_earlier_arguments(
    schema: &Block,
    prior: &Value,
    result: &Value,
    metadata: &mut RecordMetadata,
) {
    let [prior, result] = [prior, result].map(|it| schema.arguments_of(it).unmarked());
    for (name, earlier) in prior.as_entries().into_iter().flat_map(|all| all.iter()) {
        if result.get(name) != Some(earlier)
            && let Some(digest) = digest::new(&[earlier])
        {
            metadata.before_update.entry(name.to_string()).or_insert(digest);
        }
    }
}
