//! The functions of the built-in provider, `provider::terraform::NAME`.

use trueform_value::{Data, Quoted, Source, Value, is_bare_key};

use crate::limits::{self, Exceeded};
use crate::syntax::parser::limit_behind;
use crate::{Constant, Expect, evaluate, format_source, is_identifier, parse_file};

/// Calls `encode_expr`, `encode_tfvars` or `decode_tfvars`. Marks carry over to the result, and
/// an unknown in the argument makes it unknown. An error is a lower-case phrase.
pub fn call_terraform_function(name: &str, arguments: &[Value]) -> Result<Value, String> {
    use trueform_value::Type;
    let (function, ty): (fn(&Value) -> _, _) = match name {
        "encode_expr" => (encode_expr, Type::String),
        "encode_tfvars" => (encode_tfvars, Type::String),
        "decode_tfvars" => (decode_tfvars, Type::Dynamic),
        _ => return Err(format!("the terraform provider has no function named {name:?}")),
    };
    let [argument] = arguments else { return Err("it takes exactly one argument".into()) };
    if argument.is_null() {
        return Err("the argument must not be null".into());
    }
    let result = match argument.is_wholly_known() {
        true => function(argument)?,
        false if ty == Type::String => crate::unknown::present(ty),
        false => Value::unknown(ty),
    };
    Ok(result.with_marks(argument.deep_marks()))
}

fn encode_expr(value: &Value) -> Result<Value, String> {
    let mut text = String::from("x = ");
    write(value, 0, &mut text, &mut 0)?;
    Ok(Value::string(aligned(text)?.trim_start_matches("x = ")))
}

fn encode_tfvars(value: &Value) -> Result<Value, String> {
    let mut text = String::new();
    let mut indentation = 0;
    for (name, item) in value.as_entries().ok_or("a map or object is required")?.iter() {
        if !is_identifier(name) {
            return Err("every key must be a valid variable name".into());
        }
        text += &format!("{name} = ");
        write(item, 0, &mut text, &mut indentation)?;
        text.push('\n');
    }
    Ok(Value::string(aligned(text)?))
}

fn aligned(text: String) -> Result<String, String> {
    check_length(text.len())?;
    format_source(&Source::new("", text)).map_err(|_| Exceeded::Depth.describe())
}

fn check_length(bytes: usize) -> Result<(), String> {
    if bytes as u64 > limits::SOURCE_BYTES { Err(Exceeded::Source.describe()) } else { Ok(()) }
}

/// `indentation` counts the spaces that laying the text out will put at the starts of lines.
fn write(
    value: &Value,
    level: usize,
    text: &mut String,
    indentation: &mut usize,
) -> Result<(), String> {
    check_length(text.len() + *indentation + value.as_str().map_or(0, str::len))?;
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => text.push_str("null"),
        Data::Bool(flag) => *text += &flag.to_string(),
        Data::Number(number) if number.is_infinite() => return Err("a number is infinite".into()),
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

fn decode_tfvars(value: &Value) -> Result<Value, String> {
    let secret = !value.marks().is_empty();
    let invalid = |errors: trueform_value::Diagnostics| match (
        errors.iter().find_map(limit_behind),
        errors.first(),
    ) {
        (Some(limit), _) => limit.describe(),
        (None, Some(first)) if !secret => {
            format!("invalid {}", first.to_string().trim_end_matches('.'))
        }
        _ => "the text is not a valid variables file".to_owned(),
    };
    let text = trueform_value::convert(value, &trueform_value::Type::String);
    let text =
        text.ok().and_then(|value| value.as_text().cloned()).ok_or("a string is required")?;
    check_length(text.len())?;
    let (body, errors) = parse_file(&Source::new("tfvars", &*text));
    let (content, _) = errors.into_result(body).map_err(invalid)?.content(&|_| Expect::Attribute);
    if !content.blocks.is_empty() {
        return Err("a variables file cannot hold blocks".into());
    }
    let entries = content.attributes.into_iter().map(|attribute| {
        Ok((attribute.name, evaluate(&attribute.value, &Constant::default()).map_err(invalid)?))
    });
    Ok(Value::object(entries.collect::<Result<Vec<_>, String>>()?))
}
