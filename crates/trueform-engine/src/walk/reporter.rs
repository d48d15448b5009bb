//! What a walk tells its caller: events as they happen, and diagnostics at the end.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashSet;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::Outcome;
use crate::event::{Event, Operation};
use crate::host::Host;

pub(crate) struct Reporter {
    host: Arc<dyn Host>,
    diagnostics: RefCell<Diagnostics>,
}

impl Reporter {
    pub(super) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, diagnostics: RefCell::default() }
    }

    pub(crate) fn report(&self, diagnostics: impl Into<Diagnostics>) {
        self.diagnostics.borrow_mut().extend(diagnostics.into());
    }

    /// The success of `outcome`. Its failure is reported.
    pub(crate) fn take<T>(&self, outcome: Outcome<T>) -> Option<T> {
        self.diagnostics.borrow_mut().take(outcome)
    }

    /// Sends the events for the start and the end of `work`. `id_after` finds the object's id in
    /// the result.
    pub(crate) async fn announce<T>(
        &self,
        operation: Operation<'_>,
        work: impl Future<Output = Outcome<T>>,
        id_after: impl Fn(&T) -> Option<&str>,
    ) -> Outcome<T> {
        let began = Instant::now();
        self.host.event(Event::Started(operation));
        let outcome = work.await;
        let elapsed = began.elapsed();
        self.host.event(match &outcome {
            Ok(result) => Event::Finished(Operation { id: id_after(result), ..operation }, elapsed),
            Err(_) => Event::Failed(operation, elapsed),
        });
        outcome
    }

    /// Moves what was reported to `diagnostics`, without duplicates. `None` if it had an error.
    pub(super) fn hand_over(&self, diagnostics: &mut Diagnostics) -> Option<()> {
        let mut reported = self.diagnostics.take();
        let has_failed = reported.has_errors();
        let mut seen: HashSet<_> = diagnostics.iter().map(DuplicateKey::of).collect();
        reported.retain(|diagnostic| seen.insert(DuplicateKey::of(diagnostic)));
        diagnostics.extend(reported);
        if has_failed { None } else { Some(()) }
    }
}

/// What two diagnostics share when one merely says the other again.
#[derive(PartialEq, Eq, Hash)]
struct DuplicateKey {
    summary: String,
    detail: String,
    place: Option<(String, Range<usize>)>,
    /// Left out for a warning that a block with many instances gives alike for each of them.
    address: Option<String>,
}

impl DuplicateKey {
    fn of(diagnostic: &Diagnostic) -> Self {
        let span = diagnostic.span.as_ref();
        let is_about_instance = diagnostic.is_error()
            || matches!(diagnostic.code, Code::ConditionFailed | Code::Repeat | Code::Unguarded);
        Self {
            summary: diagnostic.summary.clone(),
            detail: diagnostic.detail.clone(),
            place: span.map(|span| (span.source().name().into(), span.range())),
            address: if is_about_instance { diagnostic.address.clone() } else { None },
        }
    }
}
