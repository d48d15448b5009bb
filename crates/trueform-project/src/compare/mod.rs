//! Planning a project with another tool and with trueform, and finding where the plans differ.
//!
//! Neither tool locks or writes the state. What either must write goes in a private folder outside
//! the project, which is removed afterwards.

mod difference;
mod other_tool;
mod outline;
mod own_plan;
mod scratch;
mod variation;

use std::path::Path;
use std::time::Duration;

use trueform_engine::{Plan, PlanOptions};
use trueform_state::State;
use trueform_value::{Code, Diagnostic, Diagnostics, Redaction};

pub use self::difference::{Difference, Side};
pub use self::outline::Aspect;

use self::other_tool::OtherTool;
use self::outline::Outline;
use self::own_plan::OwnPlanner;
use self::scratch::Scratch;
use self::variation::Round;
use crate::project::Project;
use crate::session::Session;

/// Long enough for `plantimestamp()` to give another value.
const CLOCK_STEP: Duration = Duration::from_secs(1);

/// Writes a plan as `show -json` prints it.
pub type PlanToJson<'a> = &'a dyn Fn(&Plan, &Session<'_>) -> Result<String, Diagnostics>;

/// How two tools fared on one project. It holds no secret.
pub struct Comparison {
    /// How long trueform's first plan took.
    pub our_time: Duration,
    /// How long the other tool's first plan took.
    pub their_time: Duration,
    /// What came of them.
    pub verdict: Verdict,
}

/// What came of planning with two tools.
pub enum Verdict {
    /// Both made a plan.
    Planned {
        /// Where the plans really differ, in address order.
        differences: Vec<Difference>,
        /// Where they differ only as two runs of either tool do.
        varying: Vec<Difference>,
    },
    /// At least one refused to.
    Refused {
        /// trueform's errors, if it refused.
        ours: Option<Diagnostics>,
        /// The summary and the place of each of the other tool's errors, if it refused.
        theirs: Option<Vec<String>>,
    },
}

/// Plans with `program` and then with trueform. If the plans differ, each plans once more, which
/// shows what differs on every run. A relative path to `program` starts from the user's directory.
pub fn compare(
    project: &Project,
    program: &Path,
    options: &PlanOptions,
    to_json: PlanToJson<'_>,
) -> Result<Comparison, Diagnostics> {
    let scratch = Scratch::new(project)?;
    let ours = OwnPlanner::new(project, &scratch, options, to_json)?;
    let theirs = OtherTool::new(project, &scratch, program, options, ours.answers())?;
    let mut secrets = ours.secret_inputs();
    let first_state = ours.read_state();

    let mut plan_with_both = || {
        let their_attempt = theirs.plan()?;
        let our_attempt = ours.plan(&mut secrets)?;
        check_not_interrupted(project)?;
        check_unchanged(first_state.as_ref(), ours.read_state().as_ref())?;
        Ok::<_, Diagnostics>((our_attempt, their_attempt))
    };
    let (our_attempt, their_attempt) = plan_with_both()?;
    let (our_time, their_time) = (our_attempt.time, their_attempt.time);
    let rounds = match into_round(our_attempt, their_attempt) {
        Ok(first) if first.agrees() => Ok(None),
        Ok(first) => {
            std::thread::sleep(CLOCK_STEP);
            let (our_attempt, their_attempt) = plan_with_both()?;
            into_round(our_attempt, their_attempt).map(|second| Some((first, second)))
        }
        Err(refusal) => Err(refusal),
    };
    let verdict = match rounds {
        Ok(None) => Verdict::Planned { differences: Vec::new(), varying: Vec::new() },
        Ok(Some((first, second))) => {
            first.add_secrets(&mut secrets);
            second.add_secrets(&mut secrets);
            let (differences, varying) = variation::sort_out(&first, &second, &secrets);
            Verdict::Planned { differences, varying }
        }
        Err(refusal) => refusal.into_verdict(&secrets),
    };
    Ok(Comparison { our_time, their_time, verdict })
}

/// One plan by one tool, whose errors are of the type `E`.
struct Attempt<E> {
    time: Duration,
    result: Result<Outline, E>,
}

/// The errors of each tool that made no plan, which may still hold secrets.
struct Refusal {
    ours: Option<Diagnostics>,
    theirs: Option<Vec<String>>,
}

impl Refusal {
    fn into_verdict(self, secrets: &Redaction) -> Verdict {
        let mask = |errors: Vec<String>| errors.iter().map(|error| secrets.mask(error)).collect();
        Verdict::Refused { ours: self.ours, theirs: self.theirs.map(mask) }
    }
}

fn into_round(ours: Attempt<Diagnostics>, theirs: Attempt<Vec<String>>) -> Result<Round, Refusal> {
    match (ours.result, theirs.result) {
        (Ok(ours), Ok(theirs)) => Ok(Round { ours, theirs }),
        (ours, theirs) => Err(Refusal { ours: ours.err(), theirs: theirs.err() }),
    }
}

fn check_not_interrupted(project: &Project) -> Result<(), Diagnostic> {
    if project.control.interrupt().is_triggered() {
        return Err(other_tool::interrupted());
    }
    Ok(())
}

/// With no lock, an apply may come between two plans, which would then differ for that reason.
fn check_unchanged(before: Option<&State>, now: Option<&State>) -> Result<(), Diagnostic> {
    match (before, now) {
        (Some(before), Some(now)) if !before.same_contents(now) => Err(Diagnostic::error(
            Code::StalePlan,
            "The state changed during the comparison",
            "Another run has written it. Compare again once that has finished.",
        )),
        _ => Ok(()),
    }
}
