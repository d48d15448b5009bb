//! From the draft that a walk leaves to a plan, with the state that its apply starts from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use trueform_state::State;

use super::draft::Draft;
use super::reversals::{self, EarlierDependencies};
use super::{outputs, relevant, rounds};
use crate::context::Inputs;
use crate::plan::{Plan, PlanOptions, Round};
use crate::walk::{Walk, files_relied_on};

/// The plan that a finished walk has drafted. `state` is the stored one, after moves.
pub(super) fn assemble(
    walk: &Walk<'_>,
    Inputs { configuration, variables, .. }: Inputs<'_>,
    options: &PlanOptions,
    mut state: State,
    draft: Draft,
    round: Round,
) -> Plan {
    let earlier = EarlierDependencies::of(&state, &draft);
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
    let mut plan = Plan {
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
    };
    if !plan.as_terraform {
        reversals::resolve(walk.program, &mut plan, &earlier);
    }
    rounds::prepare_order(walk.program, &mut plan.prior_state, &plan.round);
    plan
}
