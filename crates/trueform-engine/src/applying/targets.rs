//! The deletes that `-target` leaves alone.

use trueform_state::Mode;
use trueform_value::Diagnostic;

use super::order::{Lateness, Steps};
use crate::program::{Program, Selector};
use crate::{Action, Plan, PlanMode, Selection};

/// A block that a target needs is planned whole, with the instances that it has lost. Such a delete
/// stays in the plan only if some other operation has to wait for it.
pub(super) fn drop_untargeted_deletes(
    program: &Program<'_>,
    plan: &mut Plan,
) -> Result<(), Diagnostic> {
    let (PlanMode::Normal, Selection::Only(_)) = (plan.mode, &plan.selection) else {
        return Ok(());
    };
    let steps = Steps::new(program, plan)?;
    let selector = Selector::new(&plan.selection);
    let wanted = plan.changes.iter().enumerate().filter(|(_, change)| {
        let instance = &change.address.instance;
        instance.resource.mode == Mode::Managed
            && (change.action != Action::Delete || selector.chooses(instance))
    });
    let wanted = wanted.flat_map(|(at, _)| [steps.write_of(at), steps.delete_of(at)]).flatten();
    let is_needed = steps.order(&Lateness::default())?.upstream(wanted);
    let stays = |at| steps.delete_of(at).is_none_or(|step| is_needed[step]);
    let mut stays = (0..plan.changes.len()).map(stays).collect::<Vec<_>>().into_iter();
    plan.changes.retain(|_| stays.next() == Some(true));
    Ok(())
}
