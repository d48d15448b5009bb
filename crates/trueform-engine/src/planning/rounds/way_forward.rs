//! Refusing a plan whose waits would never end.

use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::advice::explain;
use super::holds::{Held, Why};
use super::index::Index;
use super::obstacles::Obstacle;
use super::{Impasse, Obstacles};
use crate::plan::{Round, Subject, WaitReason, Waiting};
use crate::program::NodeId;

/// Plays the rounds through, as far as this plan can see them. A wait ends once the changes that it
/// needs are not held back, and then it holds nothing back itself.
pub(super) fn check(index: &Index<'_>, obstacles: &Obstacles, held: &Held) -> Result<(), Impasse> {
    let is_unread = |node: &NodeId| obstacles[node].reason == WaitReason::UnreadData;
    let unread: Vec<_> = obstacles.keys().copied().filter(is_unread).collect();
    if has_namesakes(index, &unread) {
        return Err(Impasse::Avoidable(unread));
    }
    let mut left: Vec<NodeId> = obstacles.keys().copied().collect();
    let mut later;
    let mut held = held;
    loop {
        let count_before = left.len();
        let has_writes = has_free_writes(index, held);
        left.retain(|node| !obstacles[node].can_end(held, has_writes));
        if left.is_empty() {
            return Ok(());
        }
        if left.len() == count_before {
            break;
        }
        later = Held::by(index, left.iter().copied());
        held = &later;
    }
    let optional: Vec<_> = left.iter().copied().filter(|it| obstacles[it].is_optional()).collect();
    if !optional.is_empty() {
        return Err(Impasse::Avoidable(optional));
    }
    let errors = left.into_iter().flat_map(|node| explain(index, node, &obstacles[&node], held));
    Err(Impasse::Refused(errors.collect()))
}

/// Whether waiting for data would put off the delete of an object that a new one may be. Terraform's
/// plan may order the two through a third change, and a later round would have lost that order.
fn has_namesakes(index: &Index<'_>, unread: &[NodeId]) -> bool {
    let held = Held::by(index, unread.iter().copied());
    held.has_possible_namesake
        || held.nodes.values().any(|why| matches!(why, Why::Other(WaitReason::Namesake, _)))
}

/// Fails if as much is `waiting` as in the round before `round`.
pub(super) fn check_progress(
    round: &Round,
    waiting: &[Waiting],
    obstacles: &Obstacles,
) -> Result<(), Impasse> {
    let Some(remainder) = &round.remainder else { return Ok(()) };
    // A delete is put off only while a block waits.
    let counts = |subject: &&Subject| !matches!(subject, Subject::Delete(_));
    let now = waiting.iter().map(|it| &it.subject).filter(counts).count();
    if now < remainder.subjects.iter().filter(counts).count() {
        return Ok(());
    }
    let first_hand = waiting.iter().filter(|waiting| waiting.reason.is_first_hand());
    let list: String = first_hand.map(|waiting| format!("\n  {}", waiting.subject)).collect();
    let detail = format!(
        "As much waits as in the round before, so more rounds would not help:{list}\nUse values \
         that the configuration gives, or apply in steps with -target."
    );
    let summary = format!("Round {} makes no progress", round.number());
    let mut errors: Diagnostics = obstacles.values().flat_map(|it| it.errors.clone()).collect();
    errors.push(Diagnostic::error(Code::Waiting, summary, detail));
    Err(Impasse::Refused(errors))
}

impl Obstacle {
    fn can_end(&self, held: &Held, has_writes: bool) -> bool {
        if self.needs.is_empty() {
            return has_writes;
        }
        !self.needs.keys().any(|need| held.nodes.contains_key(need))
    }
}

/// Whether some object is created or updated while `held` waits.
fn has_free_writes(index: &Index<'_>, held: &Held) -> bool {
    let program = index.planner.walk.program;
    program.nodes.keys().any(|node| {
        index.draft.work.writes(node)
            && program.mode(node) == Some(Mode::Managed)
            && !held.nodes.contains_key(&node)
    })
}
