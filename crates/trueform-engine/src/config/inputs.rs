//! The values of a root module's variables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_lang::{Constant, Expr, evaluate, parse_expression, parse_file};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Text, Value};

use super::values::only_attributes;
use super::{Configuration, Module, Variable};
use crate::Plan;
use crate::suggest::Speller;

/// One setting of a root variable. Of several for one name, the last wins.
#[derive(Clone, Debug)]
pub struct Input {
    /// The variable.
    pub name: Text,
    /// What it is set to.
    pub value: InputValue,
}

/// Where a setting came from, which decides how it is read and whether it may go unused.
#[derive(Clone, Debug)]
pub enum InputValue {
    /// From `-var` or a prompt. It is an error if there is no such variable.
    Flag(String),
    /// From `TF_VAR_`. It is ignored if there is no such variable.
    Environment(String),
    /// From a variable file. It is a warning if there is no such variable.
    File(Expr),
}

impl Input {
    /// The settings in a `.tfvars` or `.tfvars.json` file.
    pub fn from_file(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Vec<Input> {
        let (body, said) = parse_file(source);
        diagnostics.extend(said);
        let settings = only_attributes(&body, diagnostics).into_iter();
        settings.map(|set| Input { name: set.name, value: InputValue::File(set.value) }).collect()
    }

    fn evaluate(&self, variable: &Variable) -> Result<Value, Diagnostics> {
        let is_literal = variable.constraint.as_ref().is_none_or(|c| c.ty().is_primitive());
        let expr = match &self.value {
            InputValue::Flag(text) | InputValue::Environment(text) if is_literal => {
                return Ok(variable.accept(&Value::string(text.as_str()), None)?);
            }
            InputValue::Flag(text) | InputValue::Environment(text) => {
                parse_expression(&Source::new(format!("<value for var.{}>", self.name), text))
            }
            InputValue::File(expr) => Ok(expr.clone()),
        };
        let value = expr.and_then(|expr| Ok((evaluate(&expr, &Constant::default())?, expr)));
        let (value, expr) = value.map_err(|errors| {
            if variable.marks().is_empty() {
                return errors;
            }
            let summary = format!("Invalid value for variable {:?}", self.name);
            let detail = "It is not a valid literal expression. It is secret, so it is not shown.";
            Diagnostic::error(Code::InvalidVariable, summary, detail).at(&variable.span).into()
        })?;
        Ok(variable.accept(&value, Some(expr.span()))?)
    }
}

/// A value for each root variable, converted to its type and not yet marked.
#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<Text, Value>,
    given: BTreeSet<Text>,
}

impl Variables {
    /// From values that are already of their variables' types.
    pub fn from_values(values: impl IntoIterator<Item = (Text, Value)>) -> Self {
        Self { values: values.into_iter().collect(), given: BTreeSet::new() }
    }

    /// The value of one variable.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// Every value, in name order.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.values.iter()
    }

    pub(crate) fn was_given(&self, name: &str) -> bool {
        self.given.contains(name)
    }
}

/// Only the names: a value may be secret, and is not marked yet.
impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

impl Module {
    /// The values that `inputs` give to this root module's `const` variables.
    pub fn constants(&self, inputs: &[Input]) -> Result<BTreeMap<Text, Value>, Diagnostics> {
        let last: BTreeMap<_, _> = inputs.iter().map(|input| (&input.name, input)).collect();
        let given =
            self.variables.values().filter(|variable| variable.constant).filter_map(|variable| {
                let input = last.get(&variable.name)?;
                Some(input.evaluate(variable).map(|value| (variable.name.clone(), value)))
            });
        given.collect()
    }
}

impl Configuration {
    /// The root variables that have neither a default nor a setting in `inputs`.
    pub fn unset_variables(&self, inputs: &[Input]) -> Vec<&Variable> {
        let given: BTreeSet<_> = inputs.iter().map(|input| &input.name).collect();
        let variables = self.root().variables.values();
        variables.filter(|found| found.default.is_none() && !given.contains(&found.name)).collect()
    }

    /// A value for every root variable, from `inputs` and the defaults.
    pub fn variables(&self, inputs: &[Input], diagnostics: &mut Diagnostics) -> Option<Variables> {
        let mut said: Diagnostics = self.unset_variables(inputs).into_iter().map(unset).collect();
        let variables = self.partial_variables(inputs, &mut said);
        let failed = said.has_errors();
        diagnostics.extend(said);
        (!failed).then_some(variables)
    }

    /// Like [`Configuration::variables`], but one with no value is left out, and so is unknown.
    pub fn partial_variables(&self, inputs: &[Input], diagnostics: &mut Diagnostics) -> Variables {
        let declared = &self.root().variables;
        let defaults = declared.iter().filter_map(|(k, v)| Some((k.clone(), v.default.clone()?)));
        let mut variables = Variables::from_values(defaults);
        let last: BTreeMap<_, _> = inputs.iter().map(|input| (&input.name, input)).collect();
        let speller = Speller::default();
        for (name, input) in last {
            let detail = || {
                let hint = speller.did_you_mean(name, declared.keys());
                format!("The root module has no variable named {name:?}.{hint}")
            };
            match (declared.get(name), &input.value) {
                (Some(variable), _) => {
                    let value = diagnostics.take(input.evaluate(variable));
                    variables.values.extend(value.map(|value| (name.clone(), value)));
                    variables.given.insert(name.clone());
                    diagnostics.extend(variable.deprecated.as_ref().map(|why| {
                        Diagnostic::warning(
                            Code::Deprecated,
                            format!("Variable {name:?} is deprecated"),
                            why,
                        )
                    }));
                }
                (None, InputValue::Flag(_)) => {
                    diagnostics.push(Diagnostic::error(
                        Code::InvalidVariable,
                        "Value for undeclared variable",
                        detail(),
                    ));
                }
                (None, InputValue::File(expr)) => {
                    let detail = format!("{} It is set at {}.", detail(), expr.span());
                    diagnostics.push(Diagnostic::warning(
                        Code::InvalidVariable,
                        "Value for undeclared variable",
                        detail,
                    ));
                }
                (None, InputValue::Environment(_)) => {}
            }
        }
        variables
    }
}

impl Plan {
    /// Gives a saved plan its ephemeral variables again. Any other variable that `inputs` sets
    /// by a flag must have the value that it was planned with.
    pub fn supply_variables(
        &mut self,
        inputs: &[Input],
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let mut said = Diagnostics::new();
        let now = self.configuration.partial_variables(inputs, &mut said);
        let flags = inputs.iter().filter(|input| matches!(input.value, InputValue::Flag(_)));
        let flags: BTreeSet<_> = flags.map(|input| &input.name).collect();
        for (name, variable) in &self.configuration.root().variables {
            if variable.ephemeral {
                self.variables.values.extend(now.get(name).map(|v| (name.clone(), v.clone())));
                if self.ephemeral_variables.contains(name) && !now.was_given(name) {
                    said.push(unset(variable));
                }
            } else if flags.contains(name) && now.get(name) != self.variables.get(name) {
                let detail = format!(
                    "The plan was made with another value of {name:?}. Leave it out, or plan again."
                );
                said.push(Diagnostic::error(
                    Code::StalePlan,
                    "Variable differs from the saved plan",
                    detail,
                ));
            }
        }
        let failed = said.has_errors();
        diagnostics.extend(said);
        (!failed).then_some(())
    }
}

pub(super) fn unset(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    let detail = format!("Set it with -var {name}=VALUE, a variable file, or TF_VAR_{name}.");
    Diagnostic::error(Code::InvalidVariable, format!("No value for variable {name:?}"), detail)
        .at(&variable.span)
}
