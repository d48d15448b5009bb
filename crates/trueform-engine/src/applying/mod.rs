//! Applying: carry out a plan's operations in order, and record each as it finishes.

mod applier;
mod checkpoints;
mod delete;
mod finishing;
mod freshness;
mod held_back;
mod journal;
mod late;
mod next_round;
mod outage;
mod provision;
mod races;
mod read_back;
mod triggers;
mod write;
mod write_checks;
mod write_result;

use std::sync::Arc;

use foldhash::HashSet;
use trueform_lang::Phase;
use trueform_state::{Entry, Ledger, Recorder, State};
use trueform_value::{Code, Diagnostic, Diagnostics};

use applier::Applier;
pub(crate) use freshness::check_fresh;
use outage::OutagePolicy;

use crate::context::Context;
use crate::order::{Steps, check_no_late_delete_begun, untargeted_deletes};
use crate::plan::{Action, Plan, PlanMode, PlanOptions, Tally};
use crate::program;
use crate::record::stored_output;
use crate::selection::Selection;
use crate::walk::{Walk, WalkOptions};

/// How to apply.
#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// Keep Terraform's order even where it fails: never run an update ahead of the delete of an
    /// object that it lets go of.
    pub terraform_order: bool,
    /// Read no object back after its write, and so note no repeats. Later plans then show every
    /// fault of the provider.
    pub skip_read_back: bool,
}

/// What an apply did. The diagnostics say whether that was everything.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// The operations that succeeded.
    pub tally: Tally,
    /// How to plan what waited, if anything did. It is of use only if the apply has succeeded.
    pub next_round: Option<PlanOptions>,
}

/// `None` if the apply could not begin, and so has changed nothing.
pub(crate) async fn apply(
    context: &Context<'_>,
    plan: &Plan,
    ledger: &mut Ledger,
    options: &ApplyOptions,
    diagnostics: &mut Diagnostics,
) -> Option<Applied> {
    diagnostics.take(check_fresh(context, plan, ledger.state()))?;
    if options.terraform_order {
        diagnostics.take(check_no_late_delete_begun(plan, "-terraform-order"))?;
    }
    // A plan is applied as it was made, or its writes would not come out as it showed them.
    let context = &Context { as_terraform: plan.as_terraform, ..*context };
    let program =
        &program::build(context, &plan.configuration, &plan.state_in_play(), diagnostics).await?;
    let skipped = if plan.as_terraform {
        diagnostics.take(untargeted_deletes(program, plan, &HashSet::default()))?
    } else {
        HashSet::default()
    };
    let steps = &diagnostics.take(Steps::new(program, plan))?;
    let walk_options = WalkOptions {
        phase: Phase::Apply,
        plan_time: Some(plan.timestamp),
        is_lenient: plan.mode != PlanMode::Normal,
        has_strict_checks: false,
        has_strict_counts: false,
        may_wait: false,
    };
    let walk = Walk::new(context, program, &plan.variables, walk_options);
    walk.evaluator.environment.hold_to(plan.files.clone());
    if let Some(remainder) = &plan.round.remainder {
        walk.evaluator.carry(&remainder.values);
    }

    let opening = opening_entries(plan, ledger.state());
    let work = async |recorder: &Recorder| {
        let applier = Applier::new(&walk, plan, steps, recorder, options, &skipped);
        tokio::select! {
            biased;
            () = context.interrupt.abandoned() => {}
            outcome = applier.run(opening) => {
                walk.reporter.take(outcome);
            }
        }
        applier.report_refusals();
        Applied { tally: applier.tally.take(), next_round: applier.next_round() }
    };
    let mut saving = Diagnostics::new();
    let applied = ledger.record(Arc::new(OutagePolicy::new(context)), work, &mut saving).await;
    walk.finish(diagnostics).await;
    diagnostics.extend(saving);
    if plan.selection != Selection::All {
        let summary = "The apply was partial";
        let detail = "Other changes may be pending. To see them, plan without -target or -exclude.";
        diagnostics.push(Diagnostic::warning(Code::PartialPlan, summary, detail));
    }
    Some(applied)
}

/// What the plan does to the state with no provider's help: its refresh, moves, imports and
/// forgetting, and the outputs that need no evaluation.
fn opening_entries(plan: &Plan, stored: &State) -> Vec<Entry> {
    let stored = &stored.objects;
    let planned = &plan.prior_state.objects;
    // Most often the two are alike, and one pass then shows it without a lookup for each object.
    let alike = stored.iter().zip(planned).take_while(|(was, now)| was == now).count();
    let mut entries = Vec::new();
    for (address, record) in planned.iter().skip(alike) {
        if stored.get(address) != Some(record) {
            entries.push(Entry::Object(address.clone(), Some(record.clone())));
        }
    }
    for address in stored.keys().skip(alike).filter(|address| !planned.contains_key(address)) {
        entries.push(Entry::Object(address.clone(), None));
    }
    for change in plan.changes.iter().filter(|change| change.action == Action::Forget) {
        entries.extend(Entry::forget(&change.address));
    }
    for change in &plan.outputs {
        if change.action == Action::Delete || plan.mode == PlanMode::RefreshOnly {
            let declared = plan.configuration.root().outputs.get(&change.name);
            let output = declared.and_then(|config| stored_output(&change.marked_after(), config));
            entries.push(Entry::Output(change.name.clone(), output));
        }
    }
    entries
}
