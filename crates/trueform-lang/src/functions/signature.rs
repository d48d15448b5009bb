//! How a function is declared, and what happens to its arguments before it sees them.

use trueform_value::{
    Diagnostics, Fields, Marks, Number, NumberError, PathError, Span, Type, Value, convert,
};

use crate::eval::Evaluator;
use crate::limits::Exceeded;
use crate::unknown::{dynamic, not_null};
use crate::{Environment, Phase};

/// Why a call failed. A message is a lower-case phrase, and quotes an argument only through
/// [`Call::shown`].
#[derive(Clone)]
pub(crate) enum Failure {
    Argument(usize, String),
    Call(String),
    /// Errors in a template or other text, which have places of their own.
    Inner(Diagnostics),
    Limit(Exceeded),
}

pub(super) type Outcome<T = Value> = Result<T, Failure>;

pub(super) fn bad_argument(at: usize, why: impl ToString) -> Failure {
    Failure::Argument(at, why.to_string())
}

/// What is wrong with a text in some format, as a lower-case phrase that quotes none of it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Malformed(pub(super) &'static str);

impl From<&str> for Failure {
    fn from(why: &str) -> Self {
        Self::Call(why.to_owned())
    }
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Call(why)
    }
}

/// The path is left out: it may hold keys of an argument whose marks were taken off.
impl From<PathError> for Failure {
    fn from(cause: PathError) -> Self {
        Self::unless_past_limit(&cause, Self::Call(cause.message.clone()))
    }
}

impl Failure {
    /// `ordinary`, unless the conversion that failed with `cause` ran into a limit.
    pub(super) fn unless_past_limit(cause: &PathError, ordinary: Failure) -> Failure {
        if cause.is_past_limit { Self::Limit(Exceeded::NumberRange) } else { ordinary }
    }
}

impl From<Exceeded> for Failure {
    fn from(limit: Exceeded) -> Self {
        Self::Limit(limit)
    }
}

impl From<NumberError> for Failure {
    fn from(cause: NumberError) -> Self {
        match cause {
            NumberError::OutOfRange => Self::Limit(Exceeded::NumberRange),
            _ => Self::Call(cause.to_string()),
        }
    }
}

/// A parameter. Unless it says otherwise, a null argument is an error, an unknown one makes the
/// result unknown, and marks at any depth move from the argument to the result.
#[derive(Clone)]
pub(super) struct Parameter {
    pub(super) ty: Type,
    pub(super) null: bool,
    unknown: bool,
    untyped: bool,
    marked: bool,
}

pub(super) const ANY: Parameter = Parameter::of(Type::Dynamic);
pub(super) const NUMBER: Parameter = Parameter::of(Type::Number);
pub(super) const STRING: Parameter = Parameter::of(Type::String);

impl Parameter {
    pub(super) const fn of(ty: Type) -> Self {
        Self { ty, null: false, unknown: false, untyped: false, marked: false }
    }

    pub(super) fn list(element: Type) -> Self {
        Self::of(Type::list(element))
    }

    pub(super) fn null(self) -> Self {
        Self { null: true, untyped: true, ..self }
    }

    pub(super) fn unknown(self) -> Self {
        Self { unknown: true, ..self }
    }

    /// An argument of unknown type does not make the result's type unknown.
    pub(super) fn untyped(self) -> Self {
        Self { untyped: true, ..self }
    }

    pub(super) fn marked(self) -> Self {
        Self { marked: true, ..self }
    }

    /// The function sees the argument exactly as it is.
    pub(super) fn raw(self) -> Self {
        self.null().unknown().marked()
    }
}

pub(super) type Body = fn(&mut Call<'_, '_>) -> Outcome;

/// The type of a result. A computed one also checks the arguments, which may be unknown.
pub(super) enum Returns {
    Fixed(Type),
    Computed(fn(&[Value]) -> Outcome<Type>),
}

pub(crate) struct Function {
    name: &'static str,
    pub(super) parameters: Vec<Parameter>,
    pub(super) rest: Option<Parameter>,
    pub(super) returns: Returns,
    may_be_null: bool,
    impure: bool,
    selective: bool,
    body: Body,
}

impl Function {
    pub(super) fn new(
        name: &'static str,
        parameters: Vec<Parameter>,
        returns: Returns,
        body: Body,
    ) -> Self {
        Self {
            name,
            parameters,
            rest: None,
            returns,
            may_be_null: false,
            impure: false,
            selective: false,
            body,
        }
    }

    /// Takes any number of further arguments.
    pub(super) fn rest(&mut self, parameter: Parameter) -> &mut Self {
        self.rest = Some(parameter);
        self
    }

    /// An unknown result may turn out to be null.
    pub(super) fn may_be_null(&mut self) -> &mut Self {
        self.may_be_null = true;
        self
    }

    /// The result is unknown until apply.
    pub(super) fn impure(&mut self) -> &mut Self {
        self.impure = true;
        self
    }

    /// It reads only a little of a large argument, so its result is not worth keeping.
    pub(super) fn selective(&mut self) -> &mut Self {
        self.selective = true;
        self
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn is_impure(&self) -> bool {
        self.impure
    }

    pub(crate) fn is_selective(&self) -> bool {
        self.selective
    }

    pub(crate) fn call(
        &self,
        given: &[Value],
        evaluator: &mut Evaluator<'_>,
        span: &Span,
    ) -> Outcome {
        self.check_count(given.len())?;
        if self.impure {
            evaluator.count_effect();
        }
        let parameters = || self.parameters.iter().chain(self.rest.iter().cycle());
        let mut values = Vec::with_capacity(given.len());
        for (at, (argument, parameter)) in given.iter().zip(parameters()).enumerate() {
            let value = convert(argument, &parameter.ty)
                .map_err(|why| Failure::unless_past_limit(&why, bad_argument(at, &why)))?;
            values.push(if parameter.marked { value } else { value.unmarked() });
        }
        let is_open =
            |(value, parameter): (&Value, &Parameter)| value.is_unknown() && !parameter.unknown;
        let phase = evaluator.scope.environment().phase;
        let waits = self.impure
            && matches!(phase, Some(Phase::Validate | Phase::Plan | Phase::PlanConsole));
        let open = waits || values.iter().zip(parameters()).any(is_open);
        let marks = (given.iter().zip(parameters()))
            .filter(|(_, parameter)| !parameter.marked)
            .fold(Marks::NONE, |marks, (value, _)| marks | value.deep_marks());
        for (at, (value, parameter)) in values.iter().zip(parameters()).enumerate() {
            if value.is_null() && !parameter.null {
                return Err(bad_argument(at, "it must not be null"));
            }
            if *value.ty() == Type::Dynamic && !parameter.untyped {
                return Ok(dynamic().with_marks(marks));
            }
        }
        let ty = match &self.returns {
            Returns::Fixed(ty) => ty.clone(),
            Returns::Computed(compute) => compute(&values)?,
        };
        let result = if open {
            Value::unknown(ty)
        } else {
            (self.body)(&mut Call { values: &values, given, ty, evaluator, span })?
        };
        Ok(if self.may_be_null { result } else { not_null(result) }.with_marks(marks))
    }

    fn check_count(&self, count: usize) -> Outcome<()> {
        let wanted = self.parameters.len();
        if count == wanted || (count > wanted && self.rest.is_some()) {
            return Ok(());
        }
        let at_least = if self.rest.is_some() { "at least " } else { "" };
        let plural = if wanted == 1 { "" } else { "s" };
        Err(format!("it takes {at_least}{wanted} argument{plural}, but was given {count}").into())
    }
}

/// A call whose arguments fit their parameters.
pub(super) struct Call<'a, 'b> {
    pub(super) values: &'a [Value],
    given: &'a [Value],
    /// The type of the result.
    pub(super) ty: Type,
    pub(super) evaluator: &'a mut Evaluator<'b>,
    pub(super) span: &'a Span,
}

impl<'a> Call<'a, '_> {
    /// The argument for a string parameter.
    pub(super) fn text(&self, at: usize) -> &'a str {
        self.values[at].as_str().unwrap_or_default()
    }

    /// The argument for a number parameter.
    pub(super) fn number(&self, at: usize) -> Outcome<&'a Number> {
        self.values[at].as_number().ok_or_else(|| bad_argument(at, "a number is required"))
    }

    pub(super) fn integer(&self, at: usize) -> Outcome<i64> {
        whole_number(self.values, at)
    }

    /// The elements of an argument that is a list, set or tuple.
    pub(super) fn items(&self, at: usize) -> &'a [Value] {
        self.values[at].as_elements().unwrap_or_default()
    }

    pub(super) fn entries(&self, at: usize) -> Outcome<&'a Fields<Value>> {
        self.values[at].as_entries().ok_or_else(|| bad_argument(at, "a map or object is required"))
    }

    /// An argument before it was converted and unmarked.
    pub(super) fn given(&self, at: usize) -> &'a Value {
        &self.given[at]
    }

    /// The type of the result's elements.
    pub(super) fn element_type(&self) -> &Type {
        self.ty.element().unwrap_or(&Type::Dynamic)
    }

    pub(super) fn unknown(&self) -> Value {
        Value::unknown(self.ty.clone())
    }

    /// An argument as a message may show it: hidden if any part is marked.
    pub(super) fn shown(&self, at: usize) -> Value {
        self.values[at].clone().with_marks(self.given[at].deep_marks())
    }

    /// `detail` about an argument's content, unless that is secret.
    pub(super) fn reveal(&self, at: usize, detail: impl ToString) -> String {
        if self.given[at].deep_marks().is_empty() {
            detail.to_string()
        } else {
            "details are hidden because the value is sensitive".to_owned()
        }
    }

    /// The result of a call that asks for this is never reused, since a file may change.
    pub(super) fn environment(&self) -> &Environment {
        self.evaluator.count_effect();
        self.evaluator.scope.environment()
    }
}

pub(super) fn whole_number(values: &[Value], at: usize) -> Outcome<i64> {
    let whole = values[at].as_number().and_then(Number::to_i64);
    whole.ok_or_else(|| bad_argument(at, "a whole number of at most 64 bits is required"))
}
