//! Planning: refresh each object, and decide what to do with it.

mod as_terraform;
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
mod rounds;
mod scope;
mod triggers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use trueform_contract::ImportKey;
use trueform_lang::Phase;
use trueform_state::{InstanceAddress, Mode, State};
use trueform_value::{Code, Diagnostic, Diagnostics};

use draft::Draft;
use import_conflicts::check_imports_survive;
use planner::Planner;
use reversals::EarlierDependencies;
use rounds::Hurried;
use scope::Scope;

use crate::context::{Context, Inputs};
use crate::moves::{Moves, follow};
use crate::order;
use crate::plan::{Action, Plan, PlanMode, PlanOptions, Round, Subject};
use crate::program::{self, Node, Program, Task};
use crate::selection::Selection;
use crate::validate::validate_program;
use crate::walk::{ImportRequest, Walk, WalkOptions, files_relied_on};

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

    let earlier = EarlierDependencies::of(&state, &draft);
    let mut plan = Plan { errored, ..assemble(&walk, inputs, options, state, draft, round) };
    if !plan.as_terraform {
        reversals::resolve(program, &mut plan, &earlier);
    }
    rounds::prepare_order(program, &mut plan.prior_state, &plan.round);
    if !options.precedes_destroy {
        warn_of_omissions(&plan, diagnostics);
        plan.errored =
            errored || settle_deletes(context, program, options, &mut plan, diagnostics).is_none();
        if !plan.errored {
            diagnostics.extend(partial::unmatched_addresses(program, &plan, inputs.state));
        }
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

/// The plan that a finished walk has drafted. `state` is the stored one, after moves.
fn assemble(
    walk: &Walk<'_>,
    Inputs { configuration, variables, .. }: Inputs<'_>,
    options: &PlanOptions,
    mut state: State,
    draft: Draft,
    round: Round,
) -> Plan {
    let Draft {
        changes, mut drift, records, triggers, confirmed_triggers, work, generated, ..
    } = draft;
    drift.sort_by(|a, b| a.address.cmp(&b.address));
    for (address, record) in records {
        match record {
            Some(record) => state.objects.insert(address, record),
            None => state.objects.remove(&address),
        };
    }
    for address in confirmed_triggers {
        let record = state.objects.get_mut(&address).map(Arc::make_mut);
        if let Some(note) = record.and_then(|record| record.notes.triggered.as_mut()) {
            note.is_in_doubt = false;
        }
    }
    let declared = configuration.root().variables.values();
    let given_ephemeral = declared.filter(|it| it.ephemeral && variables.was_given(&it.name));
    let mut changes = changes.in_address_order();
    for change in changes.iter_mut().filter(|change| change.importing.is_some()) {
        change.generated_config = generated.get(&change.address.instance).map(|it| it[..].into());
    }
    let outputs = outputs::changes(walk, options, &state);
    Plan {
        mode: options.mode,
        selection: options.selection.clone(),
        as_terraform: walk.context.as_terraform,
        relevant_attributes: relevant::attributes(walk, &changes, &outputs),
        changes,
        drift,
        outputs,
        checks: walk.evaluator.checks.results(round.earlier_checks(&state)),
        prior_state: state,
        generated_config: generated.into_values().collect::<Vec<_>>().join("\n"),
        configuration: configuration.clone(),
        variables: variables.clone(),
        ephemeral_variables: given_ephemeral.map(|variable| variable.name.clone()).collect(),
        workspace: walk.context.workspace.into(),
        state_location: String::new(),
        providers: BTreeMap::new(),
        files: files_relied_on(&walk.evaluator, |node| work.has_any(node)),
        round,
        triggers,
        errored: false,
        timestamp: walk.plan_time().unwrap_or_else(SystemTime::now),
    }
}

fn warn_of_omissions(plan: &Plan, diagnostics: &mut Diagnostics) {
    if plan.changes.iter().any(|change| change.action == Action::Forget) {
        let summary = "Some objects will no longer be managed";
        let detail = "The plan drops them from the state, and leaves them in place. To manage one \
                      again, import it.";
        diagnostics.push(Diagnostic::warning(Code::Forgotten, summary, detail));
    }
    if plan.selection != Selection::All {
        let detail = "It covers only some resources, so the configuration may ask for more.";
        diagnostics.push(Diagnostic::warning(Code::PartialPlan, "The plan is partial", detail));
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

/// Checks the deletes of a finished plan against its other operations, and orders them.
fn settle_deletes(
    context: &Context<'_>,
    program: &Program<'_>,
    options: &PlanOptions,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    if plan.as_terraform {
        diagnostics.take(as_terraform::check_safe(plan))?;
    }
    if !plan.changes.iter().any(|change| change.action.deletes()) {
        return Some(());
    }
    if !plan.as_terraform {
        partial::settle_targeted_deletes(
            context.pool,
            program,
            plan,
            &options.replace,
            diagnostics,
        )?;
    }
    diagnostics.extend(guards::lost_guards(program, plan));
    diagnostics.take(check_imports_survive(context.pool, plan))?;
    order::plan_late_deletes(context.pool, program, plan, diagnostics)?;
    if !plan.as_terraform {
        diagnostics.extend(order::races_lost_in_plan(context.pool, program, plan));
    }
    Some(())
}
