//! The functions of the built-in provider, `provider::terraform::NAME`.

use trueform_value::{Code, Data, Diagnostics, Quoted, Source, Type, Value, convert, is_bare_key};

use crate::limits::{self, Exceeded};
use crate::unknown::present;
use crate::{Constant, Expect, evaluate, format_source, is_identifier, parse_valid_file};

/// Why a call failed. It is shown as a lower-case phrase.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct TerraformFunctionError {
    code: Code,
    message: String,
}

impl TerraformFunctionError {
    /// The code that its diagnostic must have, so that `try` does not catch a limit.
    pub fn code(&self) -> Code {
        self.code
    }
}

impl From<Exceeded> for TerraformFunctionError {
    fn from(limit: Exceeded) -> Self {
        Self { code: limit.code(), message: limit.describe() }
    }
}

type Outcome<T = Value> = Result<T, TerraformFunctionError>;

fn invalid(message: impl Into<String>) -> TerraformFunctionError {
    TerraformFunctionError { code: Code::InvalidValue, message: message.into() }
}

/// Calls `encode_expr`, `encode_tfvars` or `decode_tfvars`. Marks carry over to the result, and
/// an unknown in the argument makes it unknown.
pub fn call_terraform_function(
    name: &str,
    arguments: &[Value],
) -> Result<Value, TerraformFunctionError> {
    let (function, ty): (fn(&Value) -> _, _) = match name {
        "encode_expr" => (encode_expr, Type::String),
        "encode_tfvars" => (encode_tfvars, Type::String),
        "decode_tfvars" => (decode_tfvars, Type::Dynamic),
        _ => return Err(invalid(format!("the terraform provider has no function named {name:?}"))),
    };
    let [argument] = arguments else { return Err(invalid("it takes exactly one argument")) };
    if argument.is_null() {
        return Err(invalid("the argument must not be null"));
    }
    let result = if argument.is_wholly_known() {
        function(argument)?
    } else if ty == Type::String {
        present(ty)
    } else {
        Value::unknown(ty)
    };
    Ok(result.with_marks(argument.deep_marks()))
}

fn encode_expr(value: &Value) -> Outcome {
    let mut text = String::from("x = ");
    write(value, 0, &mut text, &mut 0)?;
    Ok(Value::string(aligned(text)?.trim_start_matches("x = ")))
}

fn encode_tfvars(value: &Value) -> Outcome {
    let mut text = String::new();
    let mut indentation = 0;
    let entries = value.as_entries().ok_or_else(|| invalid("a map or object is required"))?;
    for (name, item) in entries.iter() {
        if !is_identifier(name) {
            return Err(invalid("every key must be a valid variable name"));
        }
        text += &format!("{name} = ");
        write(item, 0, &mut text, &mut indentation)?;
        text.push('\n');
    }
    Ok(Value::string(aligned(text)?))
}

fn aligned(text: String) -> Outcome<String> {
    check_length(text.len())?;
    format_source(&Source::new("", text)).map_err(|_| Exceeded::Depth.into())
}

fn check_length(bytes: usize) -> Result<(), Exceeded> {
    if bytes as u64 > limits::SOURCE_BYTES { Err(Exceeded::Source) } else { Ok(()) }
}

/// `indentation` counts the spaces that laying the text out will put at the starts of lines.
fn write(value: &Value, level: usize, text: &mut String, indentation: &mut usize) -> Outcome<()> {
    check_length(text.len() + *indentation + value.as_str().map_or(0, str::len))?;
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => text.push_str("null"),
        Data::Bool(flag) => *text += &flag.to_string(),
        Data::Number(number) if number.is_infinite() => {
            return Err(invalid("a number is infinite"));
        }
        Data::Number(number) => *text += &number.to_string(),
        Data::String(string) => *text += &Quoted(string).printable().to_string(),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            text.push('[');
            for (at, item) in items.iter().enumerate() {
                text.push_str(if at == 0 { "" } else { ", " });
                write(item, level, text, indentation)?;
            }
            text.push(']');
        }
        Data::Map(entries) | Data::Object(entries) => {
            text.push_str(if entries.is_empty() { "{" } else { "{\n" });
            for (at, (key, item)) in entries.iter().enumerate() {
                if is_bare_key(key, at) {
                    text.push_str(key);
                } else {
                    *text += &Quoted(key).printable().to_string();
                }
                text.push_str(" = ");
                *indentation += 2 * (level + 1);
                write(item, level + 1, text, indentation)?;
                text.push('\n');
            }
            text.push('}');
        }
    }
    Ok(())
}

fn decode_tfvars(value: &Value) -> Outcome {
    let is_secret = !value.marks().is_empty();
    let malformed = |errors: Diagnostics| {
        if let Some(limit) = errors.iter().find_map(Exceeded::behind) {
            return limit.into();
        }
        match errors.first() {
            Some(first) if !is_secret => {
                invalid(format!("invalid {}", first.to_string().trim_end_matches('.')))
            }
            _ => invalid("the text is not a valid variables file"),
        }
    };
    let converted = convert(value, &Type::String).ok();
    let text = converted.as_ref().and_then(Value::as_str);
    let text = text.ok_or_else(|| invalid("a string is required"))?;
    check_length(text.len())?;
    let body = parse_valid_file(&Source::new("tfvars", text)).map_err(malformed)?;
    // Only JSON syntax has errors at this stage.
    let content = body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
    if !content.blocks.is_empty() {
        return Err(invalid("a variables file cannot hold blocks"));
    }
    let mut entries = Vec::new();
    for attribute in content.attributes {
        let value = evaluate(&attribute.value, &Constant::default()).map_err(malformed)?;
        entries.push((attribute.name, value));
    }
    Ok(Value::object(entries))
}
