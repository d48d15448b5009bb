//! The values of a root module's variables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_lang::{Constant, Expr, evaluate, parse_expression, parse_file};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Span, Text, Type, Value};

use crate::blocks::Variable;
use crate::configuration::Configuration;
use crate::module::Module;
use crate::reader::only_attributes;
use crate::speller::Speller;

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
        let body = parse_file(source, diagnostics);
        let settings = only_attributes(&body, diagnostics).into_iter();
        settings.map(|set| Input { name: set.name, value: InputValue::File(set.value) }).collect()
    }

    /// The value that `variable` takes from this setting.
    fn evaluate(&self, variable: &Variable) -> Result<Value, Diagnostics> {
        let (given, origin) = self.as_given(variable)?;
        Ok(variable.accept(&given, origin.as_ref())?)
    }

    /// The value before it is converted to the variable's type, and where it is written.
    fn as_given(&self, variable: &Variable) -> Result<(Value, Option<Span>), Diagnostics> {
        let is_literal = variable.constraint.as_ref().is_none_or(|it| it.ty().is_primitive());
        let hide_secret = |errors: Diagnostics| {
            if variable.marks().is_empty() {
                return errors;
            }
            let summary = format!("Invalid value for variable {:?}", self.name);
            let detail = "It is not a valid literal expression. It is secret, so it is not shown.";
            Diagnostic::error(Code::InvalidVariable, summary, detail).at(&variable.span).into()
        };
        let expr = match &self.value {
            InputValue::Flag(text) | InputValue::Environment(text) if is_literal => {
                return Ok((Value::string(text.as_str()), None));
            }
            InputValue::Flag(text) | InputValue::Environment(text) => {
                let source = Source::new(format!("<value for var.{}>", self.name), text);
                parse_expression(&source).map_err(hide_secret)?
            }
            InputValue::File(expr) => expr.clone(),
        };
        let value = evaluate(&expr, &Constant::default()).map_err(hide_secret)?;
        Ok((value, Some(expr.span().clone())))
    }

    /// What to report of this setting when the root module has no such variable.
    fn undeclared(&self, root: &Module, speller: &Speller) -> Option<Diagnostic> {
        let summary = "Value for undeclared variable";
        let detail = || {
            let hint = speller.did_you_mean(&self.name, root.variables.keys());
            format!("The root module has no variable named {:?}.{hint}", self.name)
        };
        match &self.value {
            InputValue::Flag(_) => {
                Some(Diagnostic::error(Code::InvalidVariable, summary, detail()))
            }
            InputValue::File(expr) => {
                let detail = format!("{} It is set at {}.", detail(), expr.span());
                Some(Diagnostic::warning(Code::InvalidVariable, summary, detail))
            }
            InputValue::Environment(_) => None,
        }
    }
}

/// A value for each root variable, converted to its type and not yet marked.
#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<Text, Value>,
    /// What each [`Input`] gave, before it was converted.
    given: BTreeMap<Text, Value>,
}

impl Variables {
    /// From values that are already of their variables' types.
    pub fn from_values(values: impl IntoIterator<Item = (Text, Value)>) -> Self {
        Self { values: values.into_iter().collect(), given: BTreeMap::new() }
    }

    /// The value of one variable.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// Every value, in name order.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.values.iter()
    }

    /// Gives a variable a value that is already of its type.
    pub fn set(&mut self, name: Text, value: Value) {
        self.values.insert(name, value);
    }

    /// Whether an [`Input`] set this variable, as against its default.
    pub fn was_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// What a variable was given, before it was converted to its type. Failing that, its value.
    pub fn as_given(&self, name: &str) -> Option<&Value> {
        self.given.get(name).or_else(|| self.get(name))
    }

    /// Notes what a variable was given, before it was converted to its type.
    pub fn note_given(&mut self, name: Text, given: Value) {
        self.given.insert(name, given);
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
        let settings = last_settings(inputs);
        let mut constants = BTreeMap::new();
        for (name, variable) in self.variables.iter().filter(|(_, variable)| variable.constant) {
            if let Some(input) = settings.get(name) {
                constants.insert(name.clone(), input.evaluate(variable)?);
            }
        }
        Ok(constants)
    }
}

impl Configuration {
    /// The root variables that have neither a default nor a setting in `inputs`.
    pub fn unset_variables(&self, inputs: &[Input]) -> Vec<&Variable> {
        let given: BTreeSet<_> = inputs.iter().map(|input| &input.name).collect();
        let variables = self.root().variables.values();
        variables.filter(|it| it.default.is_none() && !given.contains(&it.name)).collect()
    }

    /// A value for every root variable, from `inputs` and the defaults.
    pub fn variables(&self, inputs: &[Input], diagnostics: &mut Diagnostics) -> Option<Variables> {
        diagnostics.attempt(|diagnostics| {
            diagnostics.extend(self.unset_variables(inputs).into_iter().map(Variable::unset_error));
            self.partial_variables(inputs, diagnostics)
        })
    }

    /// Like [`Configuration::variables`], but one with no value is left out, and so is unknown.
    pub fn partial_variables(&self, inputs: &[Input], diagnostics: &mut Diagnostics) -> Variables {
        let root = self.root();
        let mut variables = Variables::default();
        for (name, variable) in &root.variables {
            if let Some(default) = &variable.default {
                variables.set(name.clone(), default.clone());
            }
        }
        let speller = Speller::default();
        for (name, input) in last_settings(inputs) {
            let Some(variable) = root.variables.get(name) else {
                diagnostics.extend(input.undeclared(root, &speller));
                continue;
            };
            // A setting that cannot be read is reported here, and must not count as missing too.
            let mut given = Value::unknown(Type::Dynamic);
            if let Some((value, origin)) = diagnostics.take(input.as_given(variable)) {
                if let Some(accepted) = diagnostics.take(variable.accept(&value, origin.as_ref())) {
                    variables.set(name.clone(), accepted);
                }
                given = value;
            }
            variables.note_given(name.clone(), given);
            diagnostics.extend(variable.deprecation_warning());
        }
        variables
    }
}

/// The setting that counts, for each name.
fn last_settings(inputs: &[Input]) -> BTreeMap<&Text, &Input> {
    inputs.iter().map(|input| (&input.name, input)).collect()
}
