//! Changing one declaration in a file's text, and nothing around it.

use std::ops::Range;

use super::options::Options;
use super::outline::Item;

/// rustfmt's default.
const WIDTH: usize = 100;

/// One change to a field, or to the struct of its resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// Gives the field `option`, in place of one of the same name or the one called `replaces`.
    Set { option: String, replaces: Option<&'static str> },
    /// Gives the resource this option.
    SetOnResource(&'static str),
    /// Puts this type around the field's.
    Wrap(&'static str),
}

impl Change {
    pub(crate) fn set(option: impl Into<String>) -> Self {
        Self::Set { option: option.into(), replaces: None }
    }

    pub(crate) fn replace(old: &'static str, option: impl Into<String>) -> Self {
        Self::Set { option: option.into(), replaces: Some(old) }
    }

    /// `text` with this change to `item`, or to its field at `field`. A second time changes nothing.
    pub(super) fn apply(&self, text: &str, item: &Item, field: usize) -> String {
        let (range, new) = match (self, item.fields.get(field)) {
            (Self::SetOnResource(option), _) => set(text, &item.options, item.start, option, None),
            (Self::Set { option, replaces }, Some(field)) => {
                set(text, &field.options, field.start, option, *replaces)
            }
            (Self::Wrap(wrapper), Some(field)) if !field.has_layer(wrapper) => {
                let old = &text[field.type_range.clone()];
                (field.type_range.clone(), format!("{}<{old}>", path_of(wrapper, text)))
            }
            _ => return text.into(),
        };
        [&text[..range.start], &new, &text[range.end..]].concat()
    }
}

/// What to replace, and with what, so that the thing which begins at `start` has `option`.
fn set(
    text: &str,
    options: &Options,
    start: usize,
    option: &str,
    replaces: Option<&str>,
) -> (Range<usize>, String) {
    let name = option.split([' ', '(']).next().unwrap_or(option);
    if let Some(old) = options.get(name).or_else(|| options.get(replaces?)) {
        return (old.range.clone(), option.into());
    }
    if let Some(last) = options.last() {
        let attribute = &text[options.last_attribute.clone()];
        let indent = before_on_line(text, options.last_attribute.start);
        let width = indent.chars().count() + attribute.chars().count() + ", ".len() + option.len();
        if width <= WIDTH && !attribute.contains('\n') {
            return (last.range.end..last.range.end, format!(", {option}"));
        }
    }
    let indent = before_on_line(text, start);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if indent.trim().is_empty() { format!("{newline}{indent}") } else { " ".into() };
    (start..start, format!("#[tf({option})]{gap}"))
}

fn before_on_line(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

/// How `text` can name `wrapper` with no new import.
fn path_of(wrapper: &str, text: &str) -> String {
    let is_imported = text.split("use trueform::").skip(1).any(|rest| {
        let import = rest.split(';').next().unwrap_or_default();
        import.split(|c: char| !c.is_alphanumeric()).any(|word| word == wrapper)
    });
    if wrapper == "Option" || is_imported { wrapper.into() } else { format!("trueform::{wrapper}") }
}
