//! Values and `#[tf(...)]` attributes as Rust, laid out as rustfmt does by default.

use serde_json::Value as Json;

use crate::openapi::design::Declaration;

/// rustfmt's `max_width`.
pub(super) const WIDTH: usize = 100;
/// rustfmt's `attr_fn_like_width`.
const ARGUMENTS_WIDTH: usize = 70;

/// A string literal of ASCII alone, so that it looks like what it is.
pub(super) fn string(text: &str) -> String {
    let escape = |c: char| if c == '\'' { c.to_string() } else { c.escape_default().to_string() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn value(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), string)
}

fn option(declaration: &Declaration) -> String {
    match declaration {
        Declaration::Flag(name) => (*name).to_owned(),
        Declaration::Literal(name, json) => format!("{name} = {}", value(json)),
        Declaration::Expression(name, expression) => format!("{name} = {expression}"),
        Declaration::OneOf(all) => {
            format!("one_of = [{}]", all.iter().map(value).collect::<Vec<_>>().join(", "))
        }
    }
}

/// As many `#[tf(...)]` lines as `declarations` need.
pub(super) fn attributes(declarations: &[Declaration], indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for declaration in declarations {
        let option = option(declaration);
        match (lines.last_mut(), declaration) {
            (Some(line), _) if line.len() + ", ".len() + option.len() <= ARGUMENTS_WIDTH => {
                *line += &format!(", {option}");
            }
            (_, Declaration::OneOf(all))
                if indent.len() + "#[tf()]".len() + option.len() > WIDTH =>
            {
                lines.push(format!(
                    "one_of = [\n{}{indent}]",
                    filled(all, &format!("{indent}    "))
                ));
            }
            _ => lines.push(option),
        }
    }
    lines.iter().map(|line| attribute(line, indent)).collect()
}

/// rustfmt gives a lone string a line to itself, once the attribute is too long for one.
fn attribute(options: &str, indent: &str) -> String {
    let one_line = format!("{indent}#[tf({options})]");
    // On a field, it keeps room for a comma.
    let room = if indent.is_empty() { WIDTH } else { WIDTH - 1 };
    if one_line.len() > room && options.ends_with('"') {
        return format!("{indent}#[tf(\n{indent}    {options}\n{indent})]\n");
    }
    one_line + "\n"
}

fn filled(values: &[Json], indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for value in values.iter().map(value) {
        match lines.last_mut() {
            Some(line) if line.len() + value.len() + " ,".len() <= WIDTH => {
                *line += &format!(" {value},")
            }
            _ => lines.push(format!("{indent}{value},")),
        }
    }
    lines.join("\n") + "\n"
}

/// The attribute that declares a resource's routes.
pub(super) fn rest(path: &str, settings: &[Declaration]) -> String {
    if settings.is_empty() {
        return attributes(&[Declaration::Literal("rest", path.into())], "");
    }
    let path = Declaration::Literal("path", path.into());
    let settings: Vec<_> = [&path].into_iter().chain(settings).map(option).collect();
    let one_line = settings.join(", ");
    if one_line.len() <= ARGUMENTS_WIDTH {
        return format!("#[tf(rest({one_line}))]\n");
    }
    format!("#[tf(rest(\n    {}\n))]\n", settings.join(",\n    "))
}
