//! Faults that show only once another resource takes a value from the object.

use trueform_contract::Presence;
use trueform_value::Value;

use super::run::ExperimentRun;
use crate::report::Severity;
use crate::term::Arguments;
use crate::trials::{Breach, Check, Config, ErrorPattern, Script, Write};

impl ExperimentRun<'_> {
    /// The older Go SDK may store another spelling of an argument than it planned, and then hide
    /// the difference from later plans. A resource that was planned with the first spelling fails.
    ///
    /// `write` is the last of the route, and the plan after it is empty.
    pub(super) fn check_respelled_inputs(
        &mut self,
        to: &Arguments,
        write: &Write,
        before: Option<&Value>,
    ) {
        let Some((_, earlier)) = self.route.split_last() else { return };
        let earlier = earlier.to_vec();
        for mismatch in self.departures_from_plan(to, write, before) {
            if mismatch.presence == Presence::Computed
                || mismatch.is_trivial()
                || self.known.never_settling.contains(&mismatch.member)
            {
                continue;
            }
            let path = mismatch.path.clone();
            let (wanted, got) = self.contrast(&mismatch);
            let summary = format!(
                "{}, {path} is {got} though it was planned as {wanted}, so a resource that uses it fails.",
                self.summary_start(None)
            );
            let config = Config { arguments: to.clone(), dependent: Some(mismatch.member.clone()) };
            let check = Check::ApplyFails(config, ErrorPattern::Breach(Breach::ChangedPlan));
            let script = Script::after(&earlier, check);
            self.note_symptom(mismatch.kind(), Severity::Medium, Some(path), summary, script);
        }
    }
}
