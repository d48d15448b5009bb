//! Unary and binary operators.

use trueform_value::{Code, Diagnostic, Number, NumberError, Span, Type, Value, convert};

use super::Attempt;
use super::Evaluator;
use super::equality::equal;
use crate::limits::Exceeded;
use crate::syntax::ast::Operator;
use crate::unknown::{present, range};
use crate::{Expr, error};

/// An evaluated operand, whose errors count only if the operator needs it.
struct Operand {
    value: Value,
    errors: Vec<Diagnostic>,
    span: Span,
}

impl Evaluator<'_> {
    pub(super) fn negate(&mut self, operand: &Expr) -> Value {
        self.unary(operand, Type::Number, |value| Some(Value::number(value.as_number()?.negated())))
    }

    pub(super) fn not(&mut self, operand: &Expr) -> Value {
        self.unary(operand, Type::Bool, |value| Some(Value::bool(!value.as_bool()?)))
    }

    fn unary(&mut self, operand: &Expr, ty: Type, apply: fn(&Value) -> Option<Value>) -> Value {
        let value = self.eval(operand);
        match self.require(&value, &ty, "operand", operand.span()) {
            // As in Terraform, the result takes on the marks only once it is known.
            Some(value) => {
                apply(&value).map_or_else(|| present(ty), |result| result.with_marks(value.marks()))
            }
            None => Value::unknown(ty),
        }
    }

    pub(super) fn binary(&mut self, first: &Expr, rest: &[(Operator, Expr)], span: &Span) -> Value {
        let mut left = self.operand(first);
        for (operator, right) in rest {
            let right = self.operand(right);
            let covered = left.span.to(&right.span);
            let Attempt { value, errors } = self.operate(*operator, left, right, span);
            left = Operand { value, errors, span: covered };
        }
        self.errors.append(&mut left.errors);
        left.value
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        let Attempt { value, errors } = self.attempt(expr);
        Operand { value, errors, span: expr.span().clone() }
    }

    fn operate(
        &mut self,
        operator: Operator,
        mut left: Operand,
        mut right: Operand,
        span: &Span,
    ) -> Attempt {
        use Operator::*;
        let (operand_type, result_type) = match operator {
            Or | And => (Type::Bool, Type::Bool),
            Equal | NotEqual => (Type::Dynamic, Type::Bool),
            Less | LessOrEqual | Greater | GreaterOrEqual => (Type::Number, Type::Bool),
            Add | Subtract | Multiply | Divide | Remainder => (Type::Number, Type::Number),
        };
        let left_converts = self.convert_operand(&mut left, &operand_type);
        let right_converts = self.convert_operand(&mut right, &operand_type);
        let converted = left_converts && right_converts;
        self.work += left.value.weight().min(right.value.weight());
        let marks = left.value.deep_marks() | right.value.deep_marks();
        if converted
            && let Some(Attempt { value, errors }) = short_circuit(operator, &mut left, &mut right)
        {
            return Attempt { value: value.with_marks(marks), errors };
        }
        if converted && operand_type != Type::Dynamic {
            left.refuse_null();
            right.refuse_null();
        }
        let mut errors = left.errors;
        errors.append(&mut right.errors);
        if !errors.is_empty() {
            return Attempt { value: Value::unknown(result_type), errors };
        }
        let result = match apply(operator, &left.value, &right.value) {
            Ok(result) => result.unwrap_or_else(|| present(result_type)),
            Err(NumberError::OutOfRange) => self.stop(Exceeded::NumberRange, span),
            Err(cause) => {
                let detail = format!("Here {cause}.");
                errors.push(error(Code::InvalidValue, "Invalid arithmetic", detail, span));
                Value::unknown(result_type)
            }
        };
        Attempt { value: result.with_marks(marks), errors }
    }

    /// Whether it converts.
    fn convert_operand(&mut self, operand: &mut Operand, ty: &Type) -> bool {
        match convert(&operand.value, ty) {
            Ok(value) => operand.value = value,
            Err(cause) => {
                self.stop_if_past_limit(&cause, &operand.span);
                operand.refuse(cause);
                return false;
            }
        }
        true
    }
}

impl Operand {
    fn refuse_null(&mut self) {
        if self.value.is_null() {
            self.refuse("it is null");
        }
    }

    fn refuse(&mut self, problem: impl std::fmt::Display) {
        let detail = format!("This operand is unusable: {problem}.");
        self.errors.push(error(Code::InvalidValue, "Invalid operand", detail, &self.span));
    }
}

/// The result of `||` or `&&`, if one operand settles it or leaves it open. Only that operand's
/// errors count. As in Terraform, a null is false here.
fn short_circuit(operator: Operator, left: &mut Operand, right: &mut Operand) -> Option<Attempt> {
    let decisive = match operator {
        Operator::Or => true,
        Operator::And => false,
        _ => return None,
    };
    let truth = |operand: &Operand| {
        if operand.value.is_unknown() { None } else { Some(operand.value.as_bool() == Some(true)) }
    };
    let (value, decider) = match (truth(left), truth(right)) {
        (Some(known), _) if known == decisive => (Value::bool(decisive), left),
        (_, Some(known)) if known == decisive => (Value::bool(decisive), right),
        (None, None) if !left.errors.is_empty() => return None,
        (None, _) => (present(Type::Bool), left),
        (_, None) => (present(Type::Bool), right),
        (Some(_), Some(_)) => return None,
    };
    Some(Attempt { value, errors: std::mem::take(&mut decider.errors) })
}

/// `None` if the result is unknown.
fn apply(operator: Operator, a: &Value, b: &Value) -> Result<Option<Value>, NumberError> {
    let arithmetic = |compute: fn(&Number, &Number) -> Result<Number, NumberError>| {
        let (Some(a), Some(b)) = (a.as_number(), b.as_number()) else { return Ok(None) };
        Ok(Some(Value::number(compute(a, b)?)))
    };
    let logic = |compute: fn(bool, bool) -> bool| Some(compute(a.as_bool()?, b.as_bool()?));
    let or_equal = |strict: Option<bool>| match (strict, equal(a, b)) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (strict, same) => strict.and(same),
    };
    let truth = match operator {
        Operator::Add => return arithmetic(Number::plus),
        Operator::Subtract => return arithmetic(Number::minus),
        Operator::Multiply => return arithmetic(Number::times),
        Operator::Divide => return arithmetic(Number::divided_by),
        Operator::Remainder => return arithmetic(Number::remainder),
        Operator::Or => logic(|a, b| a || b),
        Operator::And => logic(|a, b| a && b),
        Operator::Equal => equal(a, b),
        Operator::NotEqual => equal(a, b).map(|same| !same),
        Operator::Less => less(a, b),
        Operator::Greater => less(b, a),
        Operator::LessOrEqual => or_equal(less(a, b)),
        Operator::GreaterOrEqual => or_equal(less(b, a)),
    };
    Ok(truth.map(Value::bool))
}

fn less(a: &Value, b: &Value) -> Option<bool> {
    if let (Some(a), Some(b)) = (a.as_number(), b.as_number()) {
        return Some(a.exact_cmp(b).is_lt());
    }
    let wholly_below = |low: &Value, high: &Value| {
        let (Some(top), Some(bottom)) = (range(low).upper, range(high).lower) else { return false };
        top.value.exact_cmp(&bottom.value).is_lt()
    };
    if wholly_below(a, b) {
        Some(true)
    } else if wholly_below(b, a) {
        Some(false)
    } else {
        None
    }
}
