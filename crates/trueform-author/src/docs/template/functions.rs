//! The functions that a template can call.

use std::path::Path;

use serde_json::Value as Json;

use super::Datum::{self, Bool, List, Number, Text};
use super::plain::without_markup;
use crate::docs::markdown::fenced;
use crate::read_text;

pub(super) const NAMES: [&str; 17] = [
    "and",
    "codefile",
    "eq",
    "index",
    "len",
    "lower",
    "ne",
    "not",
    "or",
    "plainmarkdown",
    "prefixlines",
    "printf",
    "split",
    "tffile",
    "title",
    "trimspace",
    "upper",
];

/// `and` and `or` evaluate only as many of the `arguments` as they need.
pub(super) fn call(
    name: &str,
    arguments: impl Iterator<Item = Result<Datum, String>>,
    root: &Path,
) -> Result<Datum, String> {
    let mut values = Vec::new();
    for argument in arguments {
        let value = argument?;
        if name == "and" && !value.is_true() || name == "or" && value.is_true() {
            return Ok(value);
        }
        values.push(value);
    }
    let is_like = |a: &Datum, b: &Datum| std::mem::discriminant(a) == std::mem::discriminant(b);
    Ok(match (name, &values[..]) {
        ("and" | "or", [.., last]) => last.clone(),
        ("not", [value]) => Bool(!value.is_true()),
        ("eq", [first, others @ ..])
            if !others.is_empty() && others.iter().all(|other| is_like(first, other)) =>
        {
            Bool(others.contains(first))
        }
        ("ne", [a, b]) if is_like(a, b) => Bool(a != b),
        ("len", [Text(text)]) => count(text.len()),
        ("len", [List(items)]) => count(items.len()),
        ("index", [List(items), Number(index)]) => {
            let item = usize::try_from(*index).ok().and_then(|index| items.get(index));
            item.cloned()
                .ok_or_else(|| format!("a list of {} has no index {index}", items.len()))?
        }
        ("printf", [Text(format), values @ ..]) => Text(printf(format, values)?),
        ("lower", [Text(text)]) => Text(text.to_lowercase()),
        ("upper", [Text(text)]) => Text(text.to_uppercase()),
        ("title", [Text(text)]) => Text(title(text)),
        ("trimspace", [Text(text)]) => text.trim().into(),
        ("split", [Text(text), Text(separator)]) if !separator.is_empty() => {
            List(text.split(separator).map(Datum::from).collect())
        }
        ("prefixlines", [Text(prefix), Text(text)]) => {
            Text(Vec::from_iter(text.split('\n').map(|line| format!("{prefix}{line}"))).join("\n"))
        }
        ("plainmarkdown", [Text(text)]) => Text(without_markup(text)),
        ("tffile", [Text(path)]) => Text(code_block("terraform", path, root)?),
        ("codefile", [Text(language), Text(path)]) => Text(code_block(language, path, root)?),
        _ => return Err(format!("`{name}` takes {}", parameters(name))),
    })
}

fn parameters(function: &str) -> &'static str {
    match function {
        "and" | "or" => "one value or more",
        "not" => "one value",
        "eq" => "two values or more, all of one type",
        "ne" => "two values of one type",
        "len" => "a string or a list",
        "index" => "a list and a number",
        "printf" => "a format, and then its values",
        "split" => "a string, and a separator that is not empty",
        "prefixlines" => "a prefix and a string",
        "tffile" => "the path of a file",
        "codefile" => "a language and the path of a file",
        _ => "one string",
    }
}

fn count(length: usize) -> Datum {
    Number(length.try_into().unwrap_or(i64::MAX))
}

fn printf(format: &str, values: &[Datum]) -> Result<String, String> {
    let mut output = String::new();
    let mut values = values.iter();
    let mut characters = format.chars();
    while let Some(c) = characters.next() {
        if c != '%' {
            output.push(c);
            continue;
        }
        let verb = characters.next();
        if verb == Some('%') {
            output.push('%');
            continue;
        }
        output += &match (verb, values.next().ok_or("`printf` has too few values for its format")?)
        {
            (Some('q'), Text(text)) => Json::from(text.as_str()).to_string(),
            (Some('s'), value @ (Text(_) | List(_)))
            | (Some('d'), value @ Number(_))
            | (Some('t'), value @ Bool(_))
            | (Some('v'), value @ (Text(_) | List(_) | Number(_) | Bool(_))) => value.to_string(),
            _ => {
                return Err(
                    "`printf` supports only %s and %q for a string, %d for a number, %t for \
                            a bool, %v and %%"
                        .into(),
                );
            }
        };
    }
    match values.next() {
        Some(_) => Err("`printf` has too many values for its format".into()),
        None => Ok(output),
    }
}

/// An underscore or an apostrophe does not end a word, so `acme_queue` gives `Acme_queue`.
fn title(text: &str) -> String {
    let mut titled = String::new();
    let mut is_in_word = false;
    for c in text.chars() {
        if is_in_word {
            titled.extend(c.to_lowercase());
        } else {
            titled.extend(c.to_uppercase());
        }
        is_in_word = c.is_alphanumeric() || is_in_word && matches!(c, '_' | '\'');
    }
    titled
}

fn code_block(language: &str, path: &str, root: &Path) -> Result<String, String> {
    if path.is_empty() {
        let advice = "Put this inside a test such as `{{ if .HasExample }}`";
        return Err(format!("the path is empty, as that of a missing example is. {advice}"));
    }
    match read_text(&root.join(path)) {
        Ok(Some(code)) => Ok(fenced(language, code.trim_start_matches('\n'))),
        Ok(None) => {
            Err(format!("there is no file {path}, from the folder that the command runs in"))
        }
        Err(error) => Err(error.detail.trim_end_matches('.').to_owned()),
    }
}
