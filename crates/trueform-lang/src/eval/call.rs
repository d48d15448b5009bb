//! Function calls, and the functions that take their arguments unevaluated.

use trueform_value::{Span, Type, Value};

use super::Attempt;
use super::{Evaluator, Rendering};
use crate::functions::{self, Failure};
use crate::limits::Exceeded;
use crate::syntax::ast::{Call, Kind};
use crate::unknown::{dynamic, present};
use crate::{Expr, Phase, TypeConstraint};

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, span: &Span) -> Value {
        let Some(phase) = self.scope.environment().phase else {
            let detail = "Only a constant value can be used here.";
            return self.fail("Function calls not allowed", detail, span);
        };
        if let Some((provider, function)) = call.provider_function() {
            let Some(arguments) = self.arguments(call) else { return dynamic() };
            return self.call_provider(provider, function, arguments, span);
        }
        let name = call.core_name();
        match (name, call.arguments.as_slice(), call.expand_last) {
            ("try", [_, ..], false) => return self.first_success(&call.arguments, span),
            ("can", [only], false) => return self.succeeds(only),
            ("convert", [value, ty], false) => return self.convert_to(value, ty),
            ("try" | "can" | "convert", ..) => {
                let detail = "Write try(VALUE, FALLBACK, ...), can(VALUE) or convert(VALUE, TYPE).";
                return self.fail("Wrong number of arguments", detail, span);
            }
            ("templatestring", [template, ..], _) if !is_reference(template) => {
                let detail = "The template must be a reference to a string from elsewhere, such as \
                              `local.template`. A string written here is a template already.";
                return self.fail("Invalid function argument", detail, template.span());
            }
            ("type", ..) if matches!(phase, Phase::Console | Phase::PlanConsole) => {
                let detail = "type(VALUE) must be the whole expression: a type is not a value.";
                return self.fail("Invalid use of type", detail, span);
            }
            _ => {}
        }
        let Some(function) = functions::find(name) else {
            let hint = trueform_value::did_you_mean(name, functions::names());
            let detail = format!("No function is named {name:?}.{hint}");
            return self.fail("Call to unknown function", detail, &call.name_span);
        };
        if let Some(reason) = self.rendering.and_then(|within| forbidden(name, within)) {
            return self.fail("Function not allowed in a template", reason, &call.name_span);
        }
        let Some(arguments) = self.arguments(call) else { return dynamic() };
        match self.recall_or_call(function, &arguments, span) {
            Ok(value) => value,
            Err(Failure::Limit(limit)) => self.stop(limit, span),
            Err(Failure::Inner(errors)) => self.or_unknown(Err(errors)),
            Err(Failure::Call(why)) => {
                self.fail("Error in function call", format!("{name} failed: {why}."), span)
            }
            Err(Failure::Argument(at, why)) => {
                let written = call.arguments.get(at).or(call.arguments.last());
                let detail = format!("Argument {} of {name} is unusable: {why}.", at + 1);
                self.fail("Invalid function argument", detail, written.map_or(span, Expr::span))
            }
        }
    }

    fn call_provider(
        &mut self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Value {
        self.count_effect();
        let result = self.scope.call_provider(provider, function, arguments, span);
        let first_error = result.as_ref().err().and_then(|errors| errors.first());
        match first_error.and_then(Exceeded::behind) {
            Some(limit) => self.stop(limit, span),
            None => self.or_unknown(result),
        }
    }

    /// `None` after an error, or if it is not known how many there are.
    fn arguments(&mut self, call: &Call) -> Option<Vec<Value>> {
        let before = self.errors.len();
        let mut values: Vec<Value> =
            call.arguments.iter().map(|argument| self.eval(argument)).collect();
        if call.expand_last {
            let last = values.pop()?;
            let may_expand =
                matches!(last.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_));
            if last.is_null() || !may_expand {
                let detail = "Only a list, set or tuple can be spread with `...`.";
                self.fail("Invalid expanding argument", detail, call.arguments.last()?.span());
            }
            values.extend(
                last.as_elements()?.iter().map(|item| item.clone().with_marks(last.marks())),
            );
        }
        if self.errors.len() > before || self.stopped {
            return None;
        }
        Some(values)
    }

    fn first_success(&mut self, attempts: &[Expr], span: &Span) -> Value {
        let mut failures = Vec::new();
        for attempt in attempts {
            let Attempt { value, errors } = self.catch(attempt);
            if errors.is_empty() {
                // A value that is not wholly known could still fail once it is.
                return if value.is_wholly_known() { value } else { dynamic() };
            }
            failures.extend(errors);
        }
        let causes: String =
            failures.iter().map(|failure| format!("\n- {}", failure.detail)).collect();
        self.fail("Error in function call", format!("Every argument of try failed:{causes}"), span)
    }

    fn succeeds(&mut self, attempt: &Expr) -> Value {
        let Attempt { value, errors } = self.catch(attempt);
        if errors.is_empty() && !value.is_wholly_known() {
            present(Type::Bool)
        } else {
            Value::bool(errors.is_empty())
        }
    }

    fn convert_to(&mut self, value_expr: &Expr, type_expr: &Expr) -> Value {
        let value = self.eval(value_expr);
        self.work += value.weight();
        let convert = |ty: TypeConstraint| {
            if value.is_unknown() {
                Ok(Value::unknown(ty.ty().without_optional()))
            } else {
                ty.convert(&value)
            }
        };
        match TypeConstraint::parse_strictly(type_expr).map(convert) {
            Ok(Ok(converted)) => converted.unmarked().with_marks(value.deep_marks()),
            Ok(Err(cause)) => {
                self.stop_if_past_limit(&cause, value_expr.span());
                let detail = format!("This does not convert to the given type: {cause}.");
                self.fail("Invalid function argument", detail, value_expr.span())
            }
            Err(errors) => self.or_unknown(Err(errors)),
        }
    }
}

fn is_reference(expr: &Expr) -> bool {
    match expr.kind() {
        Kind::Access(base, _) => is_reference(base),
        other => matches!(other, Kind::Reference(_)),
    }
}

/// Templates cannot nest, which also bounds their recursion.
fn forbidden(name: &str, within: Rendering) -> Option<String> {
    let reads_files = name.starts_with("file");
    if matches!(name, "templatefile" | "templatestring") {
        Some(format!("A template cannot call {name}. Pass the result in as a variable."))
    } else if within == Rendering::String && reads_files {
        Some(format!("A template given to templatestring cannot read files, as {name} does."))
    } else {
        None
    }
}
