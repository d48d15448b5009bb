//! What `TRUEFORM_AS_TERRAFORM` adds to planning: Terraform's way to a destroy, and the refusal of
//! plans in which following Terraform could lose an object.

use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::{make_plan, outputs};
use crate::context::{Context, Inputs};
use crate::order::check_no_late_delete_begun;
use crate::plan::{Action, Change, Plan, PlanMode, PlanOptions};
use crate::selection::Selection;

/// Makes a normal plan with the same targets, and then plans the deletes from the state that it has
/// refreshed.
pub(super) async fn plan_destroy(
    context: &Context<'_>,
    inputs: Inputs<'_>,
    options: &PlanOptions,
    diagnostics: &mut Diagnostics,
) -> Option<Plan> {
    let mut state = inputs.state.clone();
    if !options.skip_refresh && !state.objects.is_empty() {
        let options =
            PlanOptions { mode: PlanMode::Normal, precedes_destroy: true, ..options.clone() };
        let refreshed = make_plan(context, inputs, &options, None, diagnostics).await;
        let refreshed = refreshed.filter(|plan| !plan.errored)?;
        state = refreshed.prior_state.clone();
        outputs::store_known(&refreshed, &mut state);
        // The second plan warns again of each move that is blocked.
        diagnostics.retain(|it| it.code != Code::Move);
    }

    let options = PlanOptions { skip_refresh: true, ..options.clone() };
    let inputs = Inputs { state: &state, ..inputs };
    let mut plan = make_plan(context, inputs, &options, None, diagnostics).await?;
    if options.selection == Selection::All {
        // Data sources leave the state only when the apply is done.
        state.objects.retain(|address, _| address.instance.resource.mode == Mode::Data);
        plan.prior_state.objects.extend(state.objects);
    }
    Some(plan)
}

/// Refuses each change that would lose an object, or might, if it were made as Terraform makes it.
pub(super) fn check_safe(plan: &Plan) -> Result<(), Diagnostics> {
    let forgets =
        |change: &&Change| plan.mode == PlanMode::Destroy && change.action == Action::Forget;
    let mut errors: Diagnostics = plan.changes.iter().filter(forgets).map(would_delete).collect();
    errors.take(check_no_late_delete_begun(plan, "TRUEFORM_AS_TERRAFORM"));
    errors.into_result(())
}

fn would_delete(Change { address, .. }: &Change) -> Diagnostic {
    let summary = "Cannot plan this as Terraform would";
    let detail = format!(
        "Terraform would delete {address}, although a removed block says that it must live on. To \
         forget it, use `trueform state rm`, or unset TRUEFORM_AS_TERRAFORM. To delete it, take \
         that block out."
    );
    Diagnostic::error(Code::DestroyPrevented, summary, detail).about(address)
}
