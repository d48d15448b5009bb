//! The deletes that `-target` leaves alone.

use foldhash::HashSet;
use trueform_state::Mode;
use trueform_value::Diagnostic;

use super::{Lateness, Steps, order};
use crate::plan::{Action, Plan, PlanMode};
use crate::program::Program;
use crate::selection::{Selection, Selector};

/// A block that a target needs is planned whole, with the instances that it has lost. Such a delete
/// stays in the plan only if some other operation has to wait for it.
pub(crate) fn drop_untargeted_deletes(
    program: &Program<'_>,
    plan: &mut Plan,
) -> Result<(), Diagnostic> {
    let (PlanMode::Normal, Selection::Only(_)) = (plan.mode, &plan.selection) else {
        return Ok(());
    };
    let steps = Steps::new(program, plan)?;
    let selector = Selector::new(&plan.selection);
    let mut wanted = Vec::new();
    for (id, change) in plan.changes_with_ids() {
        let is_wanted =
            change.action != Action::Delete || selector.chooses(&change.address.instance);
        if change.resource().mode == Mode::Managed && is_wanted {
            wanted.extend(steps.write_of(id));
            wanted.extend(steps.delete_of(id));
        }
    }
    let needed = order(&steps, &Lateness::default())?.upstream(wanted);
    let dropped: HashSet<_> = plan
        .changes_with_ids()
        .filter(|(id, _)| steps.delete_of(*id).is_some_and(|step| !needed.contains(step)))
        .map(|(_, change)| change.address.clone())
        .collect();
    plan.changes.retain(|change| !dropped.contains(&change.address));
    Ok(())
}
