//! Planning the root module's outputs.

use std::collections::BTreeSet;

use trueform_state::{Output, State};
use trueform_value::{Marks, Type, Value};

use crate::run::Run;
use crate::{Action, OutputChange, PlanMode, PlanOptions, Selection};

pub(super) fn changes(run: &Run<'_>, options: &PlanOptions, state: &State) -> Vec<OutputChange> {
    let (declared, found) = (&run.program.configuration.root().outputs, run.outputs.borrow());
    let null = Value::null(Type::Dynamic);
    let names: BTreeSet<_> = state.outputs.keys().chain(found.keys()).collect();
    let changes = names.into_iter().filter_map(|name| {
        let old = state.outputs.get(name);
        let before = old.map_or(&null, |old| &old.value).clone();
        let (was_sensitive, is_sensitive) =
            (old.is_some_and(|old| old.sensitive), declared.get(name).is_some_and(|d| d.sensitive));
        let after = found.get(name).map(Value::unmarked);
        let action = match (&after, old) {
            (None, _) if options.selection != Selection::All => return None,
            (None, _) if declared.contains_key(name) && options.mode != PlanMode::Destroy => {
                return None;
            }
            (None, _) => Action::Delete,
            (Some(after), None) if after.is_null() => Action::NoOp,
            (Some(_), None) => Action::Create,
            (Some(after), Some(_)) if *after == before && was_sensitive == is_sensitive => {
                Action::NoOp
            }
            (Some(_), Some(_)) => Action::Update,
        };
        let is_concealed = old.is_some_and(|old| old.concealed)
            || found.get(name).is_some_and(|value| value.deep_marks().is_concealed());
        let (after, sensitive) = (after.unwrap_or(null.clone()), was_sensitive || is_sensitive);
        Some(OutputChange { name: name.clone(), action, before, after, sensitive, is_concealed })
    });
    changes.collect()
}

/// An output as a state holds it. A null one is not held.
pub(crate) fn stored_output(value: &Value, sensitive: bool) -> Option<Output> {
    let concealed = !sensitive && value.deep_marks().is_concealed();
    let value = value.unmarked().unknown_as_null();
    (!value.is_null()).then_some(Output { value, sensitive, concealed })
}

impl OutputChange {
    /// The planned value, with the mark that [`stored_output`] notes.
    pub(crate) fn marked_after(&self) -> Value {
        let marks = if self.is_concealed { Marks::CONCEALED } else { Marks::NONE };
        self.after.clone().with_marks(marks)
    }
}
