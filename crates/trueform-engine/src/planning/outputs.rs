//! Planning the root module's outputs.

use std::collections::BTreeSet;

use trueform_state::{Output, State};
use trueform_value::{Type, Value};

use crate::plan::{Action, OutputChange, Plan, PlanMode, PlanOptions};
use crate::record::stored_output;
use crate::selection::Selection;
use crate::walk::Walk;

pub(super) fn changes(walk: &Walk<'_>, options: &PlanOptions, state: &State) -> Vec<OutputChange> {
    let declared = &walk.program.configuration.root().outputs;
    let evaluated = walk.evaluator.outputs.borrow();
    let names: BTreeSet<_> = state.outputs.keys().chain(evaluated.keys()).collect();
    let null = || Value::null(Type::Dynamic);
    let mut changes = Vec::new();
    for name in names {
        let old = state.outputs.get(name);
        let new = evaluated.get(name);
        let is_sensitive = declared.get(name).is_some_and(|config| config.sensitive);
        let after = new.map(Value::unmarked);
        let action = match (&after, old) {
            // It was not evaluated, which is not to say that it is gone.
            (None, _) if options.selection != Selection::All => continue,
            (None, _) if declared.contains_key(name) && options.mode != PlanMode::Destroy => {
                continue;
            }
            (None, _) => Action::Delete,
            (Some(after), None) if after.is_null() => Action::NoOp,
            (Some(_), None) => Action::Create,
            (Some(after), Some(Output { value, sensitive, .. }))
                if after == value && *sensitive == is_sensitive =>
            {
                Action::NoOp
            }
            (Some(_), Some(_)) => Action::Update,
        };
        changes.push(OutputChange {
            name: name.clone(),
            action,
            before: old.map_or_else(null, |old| old.value.clone()),
            after: after.unwrap_or_else(null),
            sensitive: is_sensitive || old.is_some_and(|old| old.sensitive),
            is_concealed: old.is_some_and(|old| old.concealed)
                || new.is_some_and(|value| value.deep_marks().is_concealed()),
        });
    }
    changes
}

/// Puts in `state` each output whose value `plan` knows.
pub(super) fn store_known(plan: &Plan, state: &mut State) {
    for change in plan.outputs.iter().filter(|change| change.after.is_wholly_known()) {
        let declared = plan.configuration.root().outputs.get(&change.name);
        if let Some(output) = declared.and_then(|it| stored_output(&change.marked_after(), it)) {
            state.outputs.insert(change.name.clone(), output);
        }
    }
}
