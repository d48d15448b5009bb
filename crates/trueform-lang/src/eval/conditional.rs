//! `CONDITION ? THEN : OTHERWISE`.

use std::cmp::Ordering;

use trueform_value::{Bound, PathError, Refinements, Type, Value, convert, unify};

use super::Attempt;
use super::Evaluator;
use crate::Expr;
use crate::unknown::{range, settled};

impl Evaluator<'_> {
    /// Both branches give the result its type and marks, but only the chosen one can fail.
    pub(super) fn conditional(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        let Attempt { value: yes, errors: yes_errors } = self.attempt(then);
        let Attempt { value: no, errors: no_errors } = self.attempt(otherwise);
        let Some(ty) = result_type(&yes, &no) else {
            let detail = format!(
                "The two results must convert to one type, but {}.",
                if (yes.deep_marks() | no.deep_marks()).is_empty() {
                    difference(yes.ty(), no.ty())
                } else {
                    "they do not".to_owned()
                }
            );
            let span = then.span().to(otherwise.span());
            return self.fail("Inconsistent conditional result types", detail, &span);
        };
        let test = self.eval(condition);
        let marks = test.marks() | yes.marks() | no.marks();
        if test.is_unknown() {
            return either(&yes, &no, ty).with_marks(marks);
        }
        let Some(test) = self.require(&test, &Type::Bool, "condition", condition.span()) else {
            return Value::unknown(ty);
        };
        let (chosen, other, mut errors, expr) = match test.as_bool() {
            Some(true) => (yes, no, yes_errors, then),
            _ => (no, yes, no_errors, otherwise),
        };
        self.errors.append(&mut errors);
        let result = convert_result(&chosen, other.ty(), &ty).unwrap_or_else(|cause| {
            let detail = format!("This does not convert to the type of the other result: {cause}.");
            self.fail("Inconsistent conditional result types", detail, expr.span());
            Value::unknown(ty)
        });
        result.with_marks(marks)
    }
}

fn result_type(yes: &Value, no: &Value) -> Option<Type> {
    let is_plain_null = |value: &Value| *value == Value::null(Type::Dynamic);
    match (yes.ty(), no.ty()) {
        (_, other) if is_plain_null(yes) => Some(other.clone()),
        (other, _) if is_plain_null(no) => Some(other.clone()),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (a, b) => unify([a, b]),
    }
}

/// Beside a list or map of undecided type, Terraform does not make the chosen result's tuples
/// into lists.
fn convert_result(chosen: &Value, other: &Type, ty: &Type) -> Result<Value, PathError> {
    if other == ty
        && matches!(ty, Type::List(element) | Type::Map(element) if **element == Type::Dynamic)
    {
        let mut types = chosen.children().map(|(_, part)| part.ty());
        let is_tuple = |ty: &Type| matches!(ty, Type::Tuple(_));
        if types.next().is_some_and(|first| types.any(|ty| is_tuple(ty) && ty != first)) {
            return Err(PathError::new("all elements must have the same type"));
        }
    }
    convert(chosen, ty)
}

/// Where two types that do not unify first part ways.
fn difference(a: &Type, b: &Type) -> String {
    if let (Some(first), Some(second)) = (a.attributes(), b.attributes()) {
        let mut names = first.keys().chain(second.keys());
        if let Some(name) = names.find(|name| !first.contains(name) || !second.contains(name)) {
            return format!("only one has the attribute {name:?}");
        }
        let mut pairs = first.iter().zip(second.values());
        if let Some(((name, a), b)) = pairs.find(|((_, a), b)| unify([*a, *b]).is_none()) {
            return format!("in attribute {name:?} {}", difference(a, b));
        }
    }
    match (a, b) {
        (Type::Tuple(a), Type::Tuple(b)) => {
            format!("the elements of these tuples (of {} and {}) do not", a.len(), b.len())
        }
        _ => format!("one is {} and the other {}", a.describe(), b.describe()),
    }
}

/// What is certain about a value that will be one of the two.
fn either(yes: &Value, no: &Value, ty: Type) -> Value {
    if yes.is_null() && no.is_null() {
        return Value::null(ty);
    }
    let a = range(yes);
    let b = range(no);
    let mut known = Refinements { not_null: a.not_null && b.not_null, ..Refinements::default() };
    if yes.ty() == no.ty() && ty == Type::Number {
        known.lower = outer(a.lower, b.lower, Ordering::Less);
        known.upper = outer(a.upper, b.upper, Ordering::Greater);
    } else if yes.ty() == no.ty() && ty.element().is_some() {
        known.min_length = a.min_length.min(b.min_length);
        if let (Some(a), Some(b)) = (a.max_length, b.max_length) {
            known.max_length = Some(a.max(b));
        }
    }
    settled(ty, known)
}

fn outer(a: Option<Bound>, b: Option<Bound>, outward: Ordering) -> Option<Bound> {
    let (Some(a), Some(b)) = (a, b) else { return None };
    Some(match a.value.cmp(&b.value) {
        Ordering::Equal => Bound { inclusive: a.inclusive || b.inclusive, ..b },
        order if order == outward => a,
        _ => b,
    })
}
