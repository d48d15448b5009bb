//! The values that a diagnostic shows beside the expression that failed.

use crate::{Data, Quoted, Type, Value};

/// The most characters of a string that are shown.
const MAX_SHOWN: usize = 500;

/// A value that a failed expression read. It is never a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct UsedValue {
    name: String,
    value: Value,
}

impl UsedValue {
    /// `None` if the value is a secret, or if nothing is known of it.
    pub fn new(name: String, value: Value) -> Option<Self> {
        let is_blank = value.is_unknown() && *value.ty() == Type::Dynamic;
        if is_blank || !value.marks().is_empty() { None } else { Some(Self { name, value }) }
    }

    /// The reference, such as `var.size`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What follows the name in a sentence, such as `is "large"`.
    ///
    /// Of a collection it gives only the shape, since the expression may have needed little of it,
    /// and the rest may hold secrets that nobody has marked.
    pub fn statement(&self) -> String {
        let kind = self.value.ty().describe();
        match self.value.data() {
            Data::Unknown(_) => format!("is a {kind}"),
            Data::String(text) => match text.char_indices().nth(MAX_SHOWN) {
                Some((end, _)) => format!("starts with {}", Quoted(&text[..end])),
                None => format!("is {}", Quoted(text)),
            },
            Data::Null(_) | Data::Bool(_) | Data::Number(_) => format!("is {}", self.value),
            Data::Object(entries) => match entries.keys().next() {
                None => "is object with no attributes".into(),
                Some(only) if entries.len() == 1 => {
                    format!("is object with 1 attribute {}", Quoted(only))
                }
                Some(_) => format!("is object with {} attributes", entries.len()),
            },
            Data::Map(entries) => with_length(&kind, entries.len()),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                with_length(&kind, items.len())
            }
        }
    }
}

fn with_length(kind: &str, length: usize) -> String {
    match length {
        0 => format!("is empty {kind}"),
        1 => format!("is {kind} with 1 element"),
        _ => format!("is {kind} with {length} elements"),
    }
}
