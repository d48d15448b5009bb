//! Calling a provider's function from inside an expression.

use trueform_value::{Code, Diagnostic, Marks, Value, convert, did_you_mean};

use crate::log;
use crate::pool::Started;

pub(super) fn call(
    started: &Started,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Diagnostic> {
    let fail = |code, detail: String| Diagnostic::error(code, "Error", detail);
    let functions = &started.schema.functions;
    let function = functions.get(name).ok_or_else(|| {
        let suggestion = did_you_mean(name, functions.names());
        fail(Code::InvalidReference, format!("The provider has no such function.{suggestion}"))
    })??;
    let fixed = function.parameters.len();
    if arguments.len() < fixed || (arguments.len() > fixed && function.variadic.is_none()) {
        let detail = format!("It takes {fixed} arguments, not {}.", arguments.len());
        return Err(fail(Code::InvalidValue, detail));
    }
    let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
    let mut marks = Marks::NONE;
    let mut must_wait = false;
    let mut unmarked = Vec::new();
    for (argument, parameter) in arguments.iter().zip(parameters) {
        let invalid = |code, why: &str| {
            fail(code, format!("The argument {:?} is wrong: {why}.", parameter.name))
        };
        let argument = convert(argument, &parameter.ty).map_err(|error| {
            let code =
                if error.is_past_limit { Code::NumberOutOfRange } else { Code::InvalidValue };
            invalid(code, &error.to_string())
        })?;
        if argument.is_null() && !parameter.allow_null {
            return Err(invalid(Code::InvalidValue, "it must not be null"));
        }
        marks |= argument.deep_marks();
        must_wait |= !argument.is_wholly_known() && !parameter.allow_unknown;
        unmarked.push(argument.unmarked());
    }
    if must_wait {
        return Ok(Value::unknown(function.returns.clone()).with_marks(marks));
    }
    // Evaluation is synchronous, so this thread waits while the connection's own tasks run.
    let provider = log::calls(started.provider.clone(), name);
    let call = provider.call(name, unmarked);
    let answer = pollster::block_on(tokio::task::unconstrained(call));
    answer.map(|value| value.with_marks(marks)).map_err(|error| {
        let hidden = "The call failed. The provider's message is not shown, since it may quote a \
                      secret argument.";
        let detail = if marks.is_empty() { error.message } else { hidden.into() };
        fail(error.code, detail)
    })
}
