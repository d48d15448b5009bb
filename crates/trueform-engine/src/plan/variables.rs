//! Giving a saved plan the variables that it could not hold.

use std::collections::BTreeSet;

use trueform_config::{Input, InputValue};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::Plan;

impl Plan {
    /// Gives a saved plan its ephemeral variables again. Any other variable that `inputs` sets
    /// by a flag must have the value that it was planned with.
    pub fn supply_variables(
        &mut self,
        inputs: &[Input],
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let flags = inputs.iter().filter(|input| matches!(input.value, InputValue::Flag(_)));
        let set_by_flag: BTreeSet<_> = flags.map(|input| &input.name).collect();
        diagnostics.attempt(|diagnostics| {
            let supplied = self.configuration.partial_variables(inputs, diagnostics);
            for (name, variable) in &self.configuration.root().variables {
                if variable.ephemeral {
                    if let Some(value) = supplied.get(name) {
                        self.variables.set(name.clone(), value.clone());
                        // The plan of a later round must ask for it too.
                        if supplied.was_given(name) {
                            self.variables.note_given(name.clone(), value.clone());
                        }
                    }
                    if self.ephemeral_variables.contains(name) && !supplied.was_given(name) {
                        diagnostics.push(variable.unset_error());
                    }
                } else if set_by_flag.contains(name)
                    && supplied.get(name) != self.variables.get(name)
                {
                    diagnostics.push(differs(name));
                }
            }
        })
    }
}

fn differs(name: &str) -> Diagnostic {
    let detail =
        format!("The plan was made with another value of {name:?}. Leave it out, or plan again.");
    Diagnostic::error(Code::StalePlan, "Variable differs from the saved plan", detail)
}
