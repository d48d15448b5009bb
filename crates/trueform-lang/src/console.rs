//! Values and types as `console` and `output` show them.

use trueform_value::{Data, Type, Value, write_go_quoted};

use crate::syntax::ast::Kind;
use crate::{Expr, Scope, evaluate};

/// `value` over several lines, as Terraform's console prints it. Marked parts are hidden.
pub fn display_value(value: &Value) -> String {
    let mut text = String::new();
    write_value(value, 0, &mut text);
    text
}

/// What the console prints for `expr`. Only here can the whole expression be `type(VALUE)`, which
/// shows the value's type.
pub fn console_answer(
    expr: &Expr,
    scope: &dyn Scope,
) -> Result<String, trueform_value::Diagnostics> {
    if let Kind::Call(call) = expr.kind()
        && let ("type", [only], false) = (&*call.name, call.arguments.as_slice(), call.expand_last)
    {
        let mut text = String::new();
        write_type(evaluate(only, scope)?.ty(), 0, &mut text);
        return Ok(text);
    }
    Ok(display_value(&evaluate(expr, scope)?))
}

fn new_line(indent: usize, text: &mut String) {
    text.push('\n');
    text.extend(std::iter::repeat_n(' ', indent));
}

fn write_value(value: &Value, indent: usize, text: &mut String) {
    let conversion = match value.ty() {
        _ if value.is_unknown() => return text.push_str("(known after apply)"),
        _ if let Some(placeholder) = value.marks().placeholder() => {
            return text.push_str(placeholder);
        }
        Type::List(_) => "tolist(",
        Type::Set(_) => "toset(",
        Type::Map(_) => "tomap(",
        _ => "",
    };
    text.push_str(conversion);
    match value.data() {
        Data::Null(ty) => return write_null(ty, text),
        Data::String(string) => write_string(string, indent, text),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            text.push('[');
            for item in items.iter() {
                new_line(indent + 2, text);
                write_value(item, indent + 2, text);
                text.push(',');
            }
            if !items.is_empty() {
                new_line(indent, text);
            }
            text.push(']');
        }
        Data::Map(entries) | Data::Object(entries) => {
            text.push('{');
            for (key, item) in entries.iter() {
                new_line(indent + 2, text);
                write_string(key, indent + 2, text);
                text.push_str(" = ");
                write_value(item, indent + 2, text);
            }
            if !entries.is_empty() {
                new_line(indent, text);
            }
            text.push('}');
        }
        Data::Bool(_) | Data::Number(_) | Data::Unknown(_) => text.push_str(&value.to_string()),
    }
    text.push_str(if conversion.is_empty() { "" } else { ")" });
}

fn write_null(ty: &Type, text: &mut String) {
    text.push_str(&match ty {
        Type::Dynamic => "null".to_owned(),
        Type::Bool | Type::Number | Type::String => format!("to{ty}(null)"),
        Type::Tuple(_) | Type::Object(_) => format!("null /* {} */", ty.describe()),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            format!("null) /* of {} */", element.describe().replace("any type", "dynamic"))
        }
    });
}

/// A string of several lines is a heredoc, whose marker is none of them.
fn write_string(string: &str, indent: usize, text: &mut String) {
    if !string.contains('\n') {
        return write_go_quoted(string, text);
    }
    let mut marker = String::from("EOT");
    while string.split('\n').any(|line| line.trim() == marker) {
        marker.push('_');
    }
    text.push_str(if indent > 0 { "<<-" } else { "<<" });
    text.push_str(&marker);
    for line in string.split('\n').chain([marker.as_str()]) {
        new_line(indent, text);
        text.push_str(line);
    }
}

fn write_type(ty: &Type, indent: usize, text: &mut String) {
    let mut parts = |open, close: &str, parts: Vec<(String, &Type)>| {
        text.push_str(open);
        for (name, part) in &parts {
            new_line(indent + 4, text);
            text.push_str(name);
            write_type(part, indent + 4, text);
            text.push(',');
        }
        if !parts.is_empty() {
            new_line(indent, text);
        }
        text.push_str(close);
    };
    let (name, element) = match ty {
        Type::Tuple(types) => {
            return parts(
                "tuple([",
                "])",
                types.iter().map(|element| (String::new(), element)).collect(),
            );
        }
        Type::Object(object) => {
            let named = object.attributes.iter().map(|(name, ty)| (format!("{name}: "), ty));
            return parts("object({", "})", named.collect());
        }
        Type::Dynamic => return text.push_str("dynamic"),
        Type::Bool | Type::Number | Type::String => return text.push_str(&ty.to_string()),
        Type::List(element) => ("list(", element),
        Type::Set(element) => ("set(", element),
        Type::Map(element) => ("map(", element),
    };
    text.push_str(name);
    write_type(element, indent, text);
    text.push(')');
}
