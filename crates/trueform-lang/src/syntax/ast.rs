//! The tree of an expression.
//!
//! Chains of operators and of accessors are flat, so a tree is only as deep as its text is nested.

use std::fmt;
use std::sync::Arc;

use trueform_value::{Span, Step, Value};

use super::json::JsonString;
use crate::Text;

/// An expression in either syntax. Clones share one tree.
#[derive(Clone)]
pub struct Expr(Arc<(Kind, Span)>);

impl Expr {
    pub(crate) fn new(kind: Kind, span: Span) -> Self {
        Self(Arc::new((kind, span)))
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.0.0
    }

    /// Where the expression is written.
    pub fn span(&self) -> &Span {
        &self.0.1
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({:?})", self.span())
    }
}

/// A name followed by steps that need no evaluation, such as `var.zones[0]`.
#[derive(Clone, Debug)]
pub struct Traversal {
    /// The first name.
    pub root: Text,
    /// What follows it.
    pub steps: Vec<Step>,
    /// Where the whole is written.
    pub span: Span,
}

pub(crate) enum Kind {
    Literal(Value),
    Reference(Traversal),
    Access(Expr, Vec<Accessor>),
    Parenthesized(Expr),
    Negate(Expr),
    Not(Expr),
    /// Operators of one precedence, applied from the left.
    Binary(Expr, Vec<(Operator, Expr)>),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// An object key that is written like a reference. One name alone stands for itself.
    BareKey(Traversal),
    For(Box<For>),
    Call(Box<Call>),
    Template(Vec<Part>),
    /// A template that is one interpolation and nothing else, and so keeps the value's type.
    Interpolation(Expr),
    JsonString(Box<JsonString>),
    JsonObject(Vec<(Expr, Expr)>),
}

pub(crate) enum Accessor {
    Step(Step, Span),
    Index(Expr, Span),
    /// Applies the accessors to each element.
    Splat(Vec<Accessor>, Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// `for KEY, VALUE in COLLECTION`.
pub(crate) struct Loop {
    pub(crate) key: Option<Text>,
    pub(crate) value: Text,
    pub(crate) collection: Expr,
}

pub(crate) struct For {
    pub(crate) each: Loop,
    /// Present when the result is an object.
    pub(crate) key: Option<Expr>,
    pub(crate) value: Expr,
    /// Whether `...` gathers the values of equal keys.
    pub(crate) grouped: bool,
    pub(crate) condition: Option<Expr>,
}

pub(crate) struct Call {
    /// With its namespace, as in `provider::aws::arn_parse`.
    pub(crate) name: Text,
    pub(crate) name_span: Span,
    pub(crate) arguments: Vec<Expr>,
    /// Whether `...` spreads the last argument.
    pub(crate) expand_last: bool,
}

impl Call {
    /// The name without `core::`, which any built-in function may be given.
    pub(crate) fn core_name(&self) -> &str {
        self.name.strip_prefix("core::").unwrap_or(&self.name)
    }

    /// The provider's local name and the function's, if this calls a provider.
    pub(crate) fn provider_function(&self) -> Option<(&str, &str)> {
        let (provider, function) = self.name.strip_prefix("provider::")?.split_once("::")?;
        if function.contains("::") { None } else { Some((provider, function)) }
    }
}

pub(crate) enum Part {
    Text(String),
    /// An interpolation, or an `if` directive as a conditional between two templates.
    Value(Expr),
    Repeat(Loop, Expr),
}
