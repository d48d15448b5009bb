//! `variable`, `locals` and `output` blocks.

use trueform_lang::{Block, Constant, Expr, Traversal, TypeConstraint, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Path, Span, Text, Type, Value};

use super::{Condition, call};
use crate::reader::{Reader, Shape, name_label};

/// An input of a module.
#[derive(Debug)]
pub struct Variable {
    /// Its label.
    pub name: Text,
    /// Shown when asking for a value.
    pub description: Option<String>,
    /// Its `type`, if it has one.
    pub constraint: Option<TypeConstraint>,
    /// Its default, already converted.
    pub default: Option<Value>,
    /// Whether null is a value; if not, null gives the default.
    pub nullable: bool,
    /// Its value is never shown.
    pub sensitive: bool,
    /// Its value is never stored.
    pub ephemeral: bool,
    /// Module sources and versions may use it.
    pub constant: bool,
    /// The warning for whoever sets it.
    pub deprecated: Option<String>,
    /// Its `validation` blocks.
    pub validations: Vec<Condition>,
    /// Its header.
    pub span: Span,
}

impl Variable {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<Variable> {
        const SHAPE: Shape = Shape {
            attributes: &[
                "description",
                "type",
                "default",
                "nullable",
                "sensitive",
                "ephemeral",
                "deprecated",
                "const",
            ],
            blocks: &[("validation", 0)],
        };
        let name = name_label(block, 0, diagnostics)?;
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        if call::is_reserved(&name) {
            let detail = format!("{name:?} has a meaning of its own in a module block.");
            reader.error("Reserved variable name", detail, &block.header);
        }
        let constraint = reader.expr("type").map(|expr| TypeConstraint::parse(&expr));
        let validations = Condition::read_validations(&mut reader, &name);
        let mut variable = Variable {
            name,
            description: reader.text("description").map(|(text, _)| text),
            constraint: constraint.and_then(|parsed| reader.diagnostics.take(parsed)),
            default: None,
            nullable: reader.flag("nullable").unwrap_or(true),
            sensitive: reader.flag("sensitive").unwrap_or(false),
            ephemeral: reader.flag("ephemeral").unwrap_or(false),
            deprecated: reader.text("deprecated").map(|(text, _)| text),
            constant: reader.flag("const").unwrap_or(false),
            validations,
            span: block.header.clone(),
        };
        if variable.constant && !variable.marks().is_empty() {
            let detail = "A const variable can end up in a path or a URL, so it cannot be \
                          sensitive or ephemeral.";
            reader.error("Secret constant", detail, &block.header);
        }
        if let Some(expr) = reader.expr("default") {
            let default = evaluate(&expr, &Constant::default())
                .and_then(|value| Ok(variable.accept(&value, Some(expr.span()))?));
            variable.default = diagnostics.take(default);
        }
        Some(variable)
    }

    /// The value that the module sees when it is given `value`, which was written at `origin`.
    pub fn accept(&self, value: &Value, origin: Option<&Span>) -> Result<Value, Diagnostic> {
        let invalid = |problem: String| {
            // Showing the line that holds a secret would show the secret.
            let span = match origin {
                Some(origin) if self.marks().is_empty() => origin,
                _ => &self.span,
            };
            let summary = format!("Invalid value for variable {:?}", self.name);
            Diagnostic::error(Code::InvalidVariable, summary, problem).at(span)
        };
        if value.is_null() && !self.nullable {
            let problem = "It is not nullable and has no default to use instead of null.";
            return self.default.clone().ok_or_else(|| invalid(problem.into()));
        }
        let Some(constraint) = &self.constraint else { return Ok(value.clone()) };
        constraint.convert(value).map_err(|mut error| {
            if !self.marks().is_empty() {
                error.path = Path::root();
            }
            invalid(format!("It does not fit the type declared at {}: {error}.", self.span))
        })
    }

    /// The error for a root variable that needs a value and has none.
    pub fn unset_error(&self) -> Diagnostic {
        let name = &self.name;
        let summary = format!("No value for variable {name:?}");
        let detail = format!("Set it with -var {name}=VALUE, a variable file, or TF_VAR_{name}.");
        Diagnostic::error(Code::InvalidVariable, summary, detail).at(&self.span)
    }

    /// The warning for whoever sets it, if it is deprecated.
    pub(crate) fn deprecation_warning(&self) -> Option<Diagnostic> {
        let advice = self.deprecated.as_ref()?;
        let summary = format!("Variable {:?} is deprecated", self.name);
        Some(Diagnostic::warning(Code::Deprecated, summary, advice))
    }

    /// Any value of its type.
    pub fn unknown(&self) -> Value {
        unknown(self.constraint.as_ref())
    }

    /// The marks that its value carries.
    pub fn marks(&self) -> Marks {
        marks(self.sensitive, self.ephemeral)
    }
}

/// A member of a `locals` block.
#[derive(Debug)]
pub struct Local {
    /// Its name.
    pub name: Text,
    /// Its expression.
    pub value: Expr,
    /// Its name in the source.
    pub span: Span,
}

/// A result of a module.
#[derive(Debug)]
pub struct Output {
    /// Its label.
    pub name: Text,
    /// What it is.
    pub description: Option<String>,
    /// Its expression.
    pub value: Expr,
    /// Its `type`, if it has one.
    pub constraint: Option<TypeConstraint>,
    /// Its value is never shown.
    pub sensitive: bool,
    /// Its value is never stored.
    pub ephemeral: bool,
    /// The warning for whoever uses it.
    pub deprecated: Option<String>,
    /// What its users must also wait for.
    pub depends_on: Vec<Traversal>,
    /// Its `precondition` blocks.
    pub preconditions: Vec<Condition>,
    /// Its header.
    pub span: Span,
}

impl Output {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<Output> {
        const SHAPE: Shape = Shape {
            attributes: &[
                "description",
                "value",
                "type",
                "sensitive",
                "ephemeral",
                "deprecated",
                "depends_on",
            ],
            blocks: &[("precondition", 0)],
        };
        let name = name_label(block, 0, diagnostics)?;
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        let constraint = reader.expr("type").map(|expr| TypeConstraint::parse(&expr));
        Some(Output {
            name,
            description: reader.text("description").map(|(text, _)| text),
            constraint: constraint.and_then(|parsed| reader.diagnostics.take(parsed)),
            sensitive: reader.flag("sensitive").unwrap_or(false),
            ephemeral: reader.flag("ephemeral").unwrap_or(false),
            deprecated: reader.text("deprecated").map(|(text, _)| text),
            depends_on: reader.traversals("depends_on"),
            preconditions: Condition::read_all(&mut reader, "precondition"),
            value: reader.required("value")?,
            span: block.header.clone(),
        })
    }

    /// Any value of its type.
    pub fn unknown(&self) -> Value {
        unknown(self.constraint.as_ref())
    }

    /// The marks that its value carries.
    pub fn marks(&self) -> Marks {
        marks(self.sensitive, self.ephemeral)
    }
}

fn unknown(constraint: Option<&TypeConstraint>) -> Value {
    Value::unknown(constraint.map_or(Type::Dynamic, |it| it.ty().without_optional()))
}

fn marks(sensitive: bool, ephemeral: bool) -> Marks {
    let mark = |is_set, mark| if is_set { mark } else { Marks::NONE };
    mark(sensitive, Marks::SENSITIVE) | mark(ephemeral, Marks::EPHEMERAL)
}
