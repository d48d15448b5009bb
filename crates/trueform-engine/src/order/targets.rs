//! The deletes that `-target` leaves alone.

use foldhash::HashSet;
use trueform_state::Mode;
use trueform_value::Diagnostic;

use super::{Lateness, Steps, order};
use crate::plan::{ChangeId, Plan, PlanMode};
use crate::program::Program;
use crate::selection::{Selection, Selector};

/// A block that a target needs is planned whole, with the instances that it has lost. These are the
/// deletes of that kind which no other operation has to wait for. To Terraform, the delete that
/// ends a replacement is of that kind too. It shows them all, and skips them in the apply.
///
/// The deletes of `name_holders` are waited for in any case.
pub(crate) fn untargeted_deletes(
    program: &Program<'_>,
    plan: &Plan,
    name_holders: &HashSet<ChangeId>,
) -> Result<HashSet<ChangeId>, Diagnostic> {
    let (PlanMode::Normal, Selection::Only(_)) = (plan.mode, &plan.selection) else {
        return Ok(HashSet::default());
    };
    let steps = Steps::new(program, plan)?;
    let selector = Selector::new(&plan.selection);
    let mut wanted = Vec::new();
    for (id, change) in plan.changes_with_ids() {
        if change.resource().mode != Mode::Managed {
            continue;
        }
        wanted.extend(steps.write_of(id));
        let ends_replacement = change.action.replaces() && !plan.as_terraform;
        let ends_earlier_replacement = change.address.deposed.is_some() && plan.round.number() > 1;
        if ends_replacement
            || ends_earlier_replacement
            || name_holders.contains(&id)
            || selector.chooses(&change.address.instance)
        {
            wanted.extend(steps.delete_of(id));
        }
    }
    let needed = order(&steps, &Lateness::default())?.upstream(wanted);
    let is_unneeded = |id: &ChangeId| steps.delete_of(*id).is_some_and(|it| !needed.contains(it));
    Ok(plan.changes_with_ids().map(|(id, _)| id).filter(is_unneeded).collect())
}
