//! The error for a wait that cannot end, with the steps that go on.

use trueform_value::{Code, Diagnostic, Diagnostics};

use super::holds::{Held, Why};
use super::index::Index;
use super::obstacles::Obstacle;
use crate::plan::WaitReason;
use crate::program::{NodeId, Program};
use crate::selection::{shell_word, target_flags};

/// The errors for an obstacle that cannot end.
pub(super) fn explain(
    index: &Index<'_>,
    node: NodeId,
    obstacle: &Obstacle,
    held: &Held,
) -> Diagnostics {
    let program = index.planner.walk.program;
    let mut errors = obstacle.errors.clone();
    let Some((need, cause)) = obstacle.needs.iter().find(|(it, _)| held.nodes.contains_key(it))
    else {
        return errors;
    };
    let behind = || program.with_upstream(*need);
    let mut lines =
        vec![format!("{} waits for {cause}, which cannot come first:", program.describe(node))];
    lines.extend(behind().filter_map(|node| hold_on(program, held, node)));

    let replaced = behind().filter(|node| held.users.contains_key(node));
    let replaced: Vec<_> = replaced.map(|node| program.describe(node)).collect();
    // Only an object that is itself a target is deleted while it is in use.
    let needs = obstacle.needs.keys().copied();
    let upstream = needs.clone().flat_map(|need| program.upstream[need].iter().copied());
    let deleters = upstream.filter(|&node| index.draft.work.deletes_first(node));
    let targets = target_flags(&index.planner.targets(needs.chain(deleters)));
    lines.push(if replaced.is_empty() {
        format!("If they may be applied apart, first apply with {targets}.")
    } else {
        let replaced = replaced.join(" and ");
        format!(
            "Set create_before_destroy on {replaced}. Or, to delete what is in use, first \
             apply with {targets}."
        )
    });
    if !index.planner.moved_from.is_empty() {
        lines.push("Before an apply with -target, make this plan's moves by hand:".into());
        lines.extend(index.planner.moved_from.iter().map(|(to, from)| {
            format!("  trueform state mv {} {}", shell_word(from), shell_word(to))
        }));
    }

    let detail = lines.join("\n");
    let mut error = Diagnostic::error(Code::Waiting, "No round can go first", detail);
    error.span = errors.iter().find_map(|error| error.span.clone());
    // The new error says all that these do.
    errors.retain(|error| error.code != Code::UnknownValue);
    errors.push(error);
    errors
}

/// A line on what holds `node` back, unless it only depends on something that waits.
fn hold_on(program: &Program<'_>, held: &Held, node: NodeId) -> Option<String> {
    let name = program.describe(node);
    let (reason, other) = match (held.users.get(&node), held.nodes.get(&node)?) {
        (Some(user), _) => (WaitReason::InUse, program.describe(*user)),
        (None, Why::Other(reason, other)) => (*reason, program.describe(*other)),
        (None, Why::Obstacle(_)) => return None,
    };
    Some(match reason {
        WaitReason::InUse => {
            format!("  Replacing {name} would delete it while {other} waits, and uses it.")
        }
        WaitReason::AfterDelete => {
            format!("  {name} is read after a delete in {other}, which waits.")
        }
        WaitReason::Namesake => {
            format!(
                "  A new object of {name} has the name or id of one of {other}, which waits. If \
                 they are one, add a moved block."
            )
        }
        WaitReason::SharedSecret => format!(
            "  {name} shares an ephemeral value with {other}, and each round would get another."
        ),
        _ => return None,
    })
}
