//! One attribute or block, and how it is planned.

use std::sync::Arc;

use super::mapping::Mapping;
use super::meaning::same;
use super::{Function, Shape, owned};
use crate::{Result, Value};

/// One attribute or block. Each method is the [`#[tf]` option](derive@crate::Resource) of its name.
#[derive(Clone)]
#[must_use]
pub struct Field {
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) shape: Shape,
    pub(crate) role: Role,
    pub(crate) id: bool,
    pub(crate) parent: bool,
    pub(crate) unique: bool,
    /// It is one of several alternatives, of which exactly one is set.
    pub(crate) variant: bool,
    pub(crate) block: bool,
    pub(crate) once: bool,
    pub(crate) replace: Replace,
    pub(crate) fallback: Fallback,
    pub(crate) sentinel: Option<Value>,
    pub(crate) sticky: bool,
    pub(crate) stability: Stability,
    pub(crate) env: Option<String>,
    pub(crate) variadic: bool,
    pub(crate) deprecation: Option<String>,
    pub(crate) mapping: Mapping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    /// Set by the user for the SDK, and never sent to the API.
    Local,
}

type Comparison = Arc<dyn Fn(&Value, &Value) -> bool + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Replace {
    Never,
    Always,
    If(Comparison),
    /// If it is set where it was not, or the other way round.
    IfSwitched,
}

/// What an input is when the user leaves it out.
#[derive(Clone)]
pub(crate) enum Fallback {
    Null,
    Constant(Value),
    /// The server's choice, which the author may know.
    Server(Option<Value>),
}

/// When a value that the server chooses can change.
#[derive(Clone)]
pub(crate) enum Stability {
    AnyUpdate,
    Never,
    Follows(Vec<String>),
    Predicted(Vec<String>, Function<Result<Value>>),
}

impl Field {
    /// A value that the user sets. It is required unless it is nullable or has a default.
    pub fn input(name: impl Into<String>, shape: Shape) -> Self {
        let name = name.into();
        Self {
            mapping: Mapping::named(&name),
            name,
            doc: String::new(),
            shape,
            role: Role::Input,
            id: false,
            parent: false,
            unique: false,
            variant: false,
            block: false,
            once: false,
            replace: Replace::Never,
            fallback: Fallback::Null,
            sentinel: None,
            sticky: false,
            stability: Stability::AnyUpdate,
            env: None,
            variadic: false,
            deprecation: None,
        }
    }

    /// A value that the API sets.
    pub fn output(name: impl Into<String>, mut shape: Shape) -> Self {
        forget_own_inputs(&mut shape);
        Self { role: Role::Output, ..Self::input(name, shape) }
    }

    /// The description, in Markdown.
    pub fn doc(self, doc: impl Into<String>) -> Self {
        Self { doc: doc.into(), ..self }
    }

    /// This is the resource's id, or part of it.
    pub fn id(self) -> Self {
        Self { id: true, ..self }
    }

    /// This names the resource's parent, whose rename the resource follows in place.
    pub fn parent(self) -> Self {
        Self { parent: true, ..self }
    }

    /// This output, which is [stable](Self::stable), tells the object from any other with the same
    /// id under another parent.
    pub fn unique(self) -> Self {
        Self { unique: true, ..self.stable() }
    }

    /// This is one of several alternatives, of which [exactly one](super::Schema::exactly_one_of)
    /// is set. It counts as set even if it is empty.
    pub fn variant(self) -> Self {
        Self { variant: true, shape: self.shape.nullable().distinct_empty(), ..self }
    }

    /// Setting this, or no longer setting it, replaces the resource.
    pub fn replace_on_switch(self) -> Self {
        Self { replace: Replace::IfSwitched, ..self }
    }

    /// This object, or collection of objects, is written as blocks.
    pub fn block(self) -> Self {
        Self { block: true, ..self }
    }

    /// A change replaces the resource.
    pub fn replace(self) -> Self {
        Self { replace: Replace::Always, ..self }
    }

    /// A change replaces the resource if `test`, given the old value and the new, says so.
    pub fn replace_if(self, test: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static) -> Self {
        Self { replace: Replace::If(Arc::new(test)), ..self }
    }

    /// The value when the user sets none.
    pub fn default(self, value: Value) -> Self {
        Self { fallback: Fallback::Constant(value), ..self }
    }

    /// The server chooses when the user does not. Give its choice if that is always the same.
    pub fn server_default(self, choice: Option<Value>) -> Self {
        Self { fallback: Fallback::Server(choice), ..self }
    }

    /// A value with which the user asks for the server's default.
    pub fn sentinel(self, value: Value) -> Self {
        Self { sentinel: Some(value), ..self }
    }

    /// While the user sets no value, an object keeps the one that it has. The default is only for a
    /// new object.
    pub fn sticky(self) -> Self {
        Self { sticky: true, ..self }
    }

    /// The server's value does not change for as long as its object lives.
    pub fn stable(self) -> Self {
        Self { stability: Stability::Never, ..self }
    }

    /// The server's value, or a write-only one, changes only when one of these inputs beside it does.
    pub fn follows(self, inputs: &[&str]) -> Self {
        Self { stability: Stability::Follows(owned(inputs)), ..self }
    }

    /// The output is what `predict` makes of an object of these inputs beside it.
    pub fn predict(
        self,
        inputs: &[&str],
        predict: impl Fn(&Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { stability: Stability::Predicted(owned(inputs), Arc::new(predict)), ..self }
    }

    /// Only the reply to a write has this output. It is carried forward, and is null after an import.
    pub fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// The environment variable that sets this argument of a provider when the user does not.
    pub fn env(self, variable: impl Into<String>) -> Self {
        Self { env: Some(variable.into()), ..self }
    }

    /// Only the derive needs this, since a function has no untyped form.
    #[doc(hidden)]
    pub fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    /// Users who set or use this are warned, with `advice`.
    pub fn deprecated(self, advice: impl Into<String>) -> Self {
        Self { deprecation: Some(advice.into()), ..self }
    }

    /// Whether a change to this is nothing to the API.
    pub(crate) fn is_local(&self) -> bool {
        self.role == Role::Local || self.shape.local
    }

    pub(crate) fn is_output(&self) -> bool {
        self.role == Role::Output
    }

    pub(crate) fn replaces(&self) -> bool {
        !matches!(self.replace, Replace::Never)
    }

    /// Whether any change to this can be made in place.
    pub(crate) fn can_change(&self) -> bool {
        !matches!(self.replace, Replace::Always)
    }

    pub(crate) fn has_server_default(&self) -> bool {
        matches!(self.fallback, Fallback::Server(_))
    }

    /// Whether only a record of the past can tell the server's choice from the user's.
    pub(crate) fn has_undeclared_default(&self) -> bool {
        matches!(self.fallback, Fallback::Server(None))
    }

    pub(crate) fn is_sentinel(&self, value: &Value) -> bool {
        !value.is_null() && self.sentinel.as_ref().is_some_and(|s| same(&self.shape, s, value))
    }

    /// Whether `value` leaves the choice to the server.
    pub(crate) fn is_open(&self, value: &Value) -> bool {
        self.has_server_default() && (value.is_null() || self.is_sentinel(value))
    }

    pub(crate) fn is_predicted(&self) -> bool {
        matches!(self.stability, Stability::Predicted(..))
    }

    /// Whether the server's value lasts as long as its object.
    pub(crate) fn is_for_life(&self) -> bool {
        match self.stability {
            Stability::Never => true,
            Stability::AnyUpdate => self.id || self.once || matches!(self.replace, Replace::Always),
            Stability::Follows(_) | Stability::Predicted(..) => false,
        }
    }

    pub(crate) fn is_required(&self) -> bool {
        !self.is_output() && !self.shape.nullable && matches!(self.fallback, Fallback::Null)
    }

    /// Whether a reply from the API says nothing about this field.
    pub(crate) fn is_carried(&self) -> bool {
        self.shape.unreadable || self.role == Role::Local
    }
}

/// Drops the options that only a resource's own inputs have, so that an output can hold resources.
fn forget_own_inputs(shape: &mut Shape) {
    for field in shape.leaf_schema_mut().into_iter().flat_map(|schema| &mut schema.fields) {
        field.sticky = false;
        field.parent = false;
    }
}
