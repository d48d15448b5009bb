//! Planning: refresh each object, and decide what to do with it.

mod as_terraform;
mod assembly;
mod causes;
mod data;
mod decision;
mod draft;
mod generate;
mod guards;
mod import;
mod import_conflicts;
mod managed;
mod outputs;
mod owed;
mod partial;
mod planner;
mod prevent_destroy;
mod refresh;
mod relevant;
mod removal;
mod repeats;
mod reversals;
mod review;
mod rounds;
mod scope;
mod triggers;
mod twins;

use std::time::SystemTime;

use trueform_contract::ImportKey;
use trueform_lang::Phase;
use trueform_state::{InstanceAddress, Mode, State};
use trueform_value::{Code, Diagnostic, Diagnostics};

use assembly::assemble;
use planner::Planner;
use review::review;
use rounds::Hurried;
use scope::Scope;

use crate::context::{Context, Inputs};
use crate::moves::{Moves, follow};
use crate::plan::{Plan, PlanMode, PlanOptions, Subject};
use crate::program::{self, Node, Program, Task};
use crate::validate::validate_program;
use crate::walk::{ImportRequest, Walk, WalkOptions};

pub(crate) async fn plan(
    context: &Context<'_>,
    inputs: Inputs<'_>,
    options: &PlanOptions,
    diagnostics: &mut Diagnostics,
) -> Option<Plan> {
    diagnostics.take(check_options(options))?;
    if context.as_terraform && options.mode == PlanMode::Destroy {
        return as_terraform::plan_destroy(context, inputs, options, diagnostics).await;
    }
    // A provider keeps what it has learnt of its server, such as the kinds that a cluster has, and
    // the round before may have changed that.
    for subject in options.remainder.iter().flat_map(|remainder| &remainder.subjects) {
        if let Subject::Block(_, provider) = subject {
            context.pool.retire(provider).await;
        }
    }
    make_plan(context, inputs, options, None, diagnostics).await
}

/// The `import` command: a plan that refreshes nothing, and passes over `import` blocks.
pub(crate) async fn import_one(
    context: &Context<'_>,
    inputs: Inputs<'_>,
    address: &InstanceAddress,
    id: &str,
    diagnostics: &mut Diagnostics,
) -> Option<State> {
    let target = address.current();
    if address.resource.mode != Mode::Managed || inputs.state.objects.contains_key(&target) {
        let detail = format!(
            "{address} is not a managed resource, or already has an object. To import another in \
             its place, first use `trueform state rm`."
        );
        diagnostics.push(Diagnostic::error(Code::Import, "Cannot import here", detail));
        return None;
    }
    let options =
        PlanOptions { mode: PlanMode::RefreshOnly, skip_refresh: true, ..PlanOptions::default() };
    let request =
        ImportRequest { address: address.clone(), key: ImportKey::Id(id.into()), block: None };
    let plan = make_plan(context, inputs, &options, Some(request), diagnostics).await?;
    if plan.errored {
        return None;
    }

    let mut state = inputs.state.clone();
    outputs::store_known(&plan, &mut state);
    for (address, record) in plan.prior_state.objects {
        if address == target || address.instance.resource.mode == Mode::Data {
            state.objects.insert(address, record);
        }
    }
    Some(state)
}

fn check_options(options: &PlanOptions) -> Result<(), Diagnostic> {
    let conflict = |detail| Err(Diagnostic::error(Code::Usage, "Conflicting options", detail));
    match options.mode {
        PlanMode::RefreshOnly if options.skip_refresh => {
            conflict("-refresh-only with -refresh=false would leave nothing to do.")
        }
        PlanMode::RefreshOnly | PlanMode::Destroy if !options.replace.is_empty() => {
            conflict("-replace cannot be used with -destroy or -refresh-only.")
        }
        _ => Ok(()),
    }
}

async fn make_plan(
    context: &Context<'_>,
    inputs: Inputs<'_>,
    options: &PlanOptions,
    import: Option<ImportRequest>,
    diagnostics: &mut Diagnostics,
) -> Option<Plan> {
    let Inputs { configuration, variables, .. } = inputs;
    let mut state = inputs.state.clone();
    let moves = diagnostics.take(Moves::read(configuration, context.as_terraform))?;
    let mut moved_from = moves.apply(&mut state, diagnostics);
    if let Some(ImportRequest { address: to, .. }) = &import
        && let Some(from) = moved_from.get(to)
    {
        let detail = format!("The object of {from} is about to move to {to}. Apply that first.");
        diagnostics.push(Diagnostic::error(Code::Import, "Cannot import here", detail));
        return None;
    }

    let mut program = program::draft(context, configuration, &state, diagnostics).await?;
    if context.as_terraform {
        // Terraform overlooks the dependents that a partial plan leaves out.
        program::pass_on_create_before_destroy(&mut program, &options.selection);
    }
    let program = &program;
    // The first round has validated it, with the files as they were then.
    if options.remainder.is_none() || program.has_errors {
        validate_program(context, program, diagnostics).await?;
    }
    diagnostics.take(program.plan_errors.clone().into_result(()))?;
    diagnostics.take(configuration.check_root_aliases())?;

    let unrelated_moves = diagnostics.take(partial::take_unrelated_moves(
        program,
        options,
        &state,
        &mut moved_from,
        context.as_terraform,
    ))?;
    if !context.as_terraform {
        follow(&mut state, &moved_from);
    }

    let walk_options = walk_options(context, program, options);
    let mut hurried = Hurried::default();
    let (walk, (draft, round)) = loop {
        let scope = Scope::new(program, options, &state);
        let walk = Walk::new(context, program, variables, walk_options);
        let planner = Planner::new(&walk, options, scope, &state, &moves, &moved_from, &hurried);
        match planner.run(import.clone()).await {
            Ok(planned) => break (walk, planned),
            Err(nodes) => hurried.add(nodes),
        }
        walk.finish(diagnostics).await?;
    };
    let errored = walk.finish(diagnostics).await.is_none();
    // An object that a failure has kept from taking on its new type cannot be shown under it.
    let changes_type =
        moved_from.iter().any(|(to, from)| to.resource.type_name != from.resource.type_name);
    if errored && (changes_type || context.interrupt.is_triggered()) {
        return None;
    }

    let mut plan = Plan { errored, ..assemble(&walk, inputs, options, state, draft, round) };
    if !options.precedes_destroy {
        review(context, program, options, inputs.state, &mut plan, diagnostics);
    }
    partial::put_back(&mut plan, &unrelated_moves);
    Some(plan)
}

fn walk_options(
    context: &Context<'_>,
    program: &Program<'_>,
    options: &PlanOptions,
) -> WalkOptions {
    let timestamp = options.remainder.as_ref().map_or_else(SystemTime::now, |it| it.timestamp);
    WalkOptions {
        phase: Phase::Plan,
        plan_time: Some(timestamp),
        is_lenient: options.mode != PlanMode::Normal || options.precedes_destroy,
        has_strict_checks: options.strict_checks || context.as_terraform,
        has_strict_counts: context.as_terraform && options.mode != PlanMode::Destroy,
        may_wait: may_wait(context, program, options),
    }
}

/// Whether this plan may leave work for a later round. Only a normal plan makes anything known.
fn may_wait(context: &Context<'_>, program: &Program<'_>, options: &PlanOptions) -> bool {
    // A plan with such an import fails, or is made for the configuration that it writes.
    let lacks_block =
        |node: &Node<'_>| matches!(&node.task, Task::Import(it) if it.provider.is_some());
    options.in_rounds
        && options.mode == PlanMode::Normal
        && !context.as_terraform
        && !program.nodes.iter().any(lacks_block)
}
