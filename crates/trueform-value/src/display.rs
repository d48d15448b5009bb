//! Values as they appear inside messages.

use std::fmt::{self, Write};

use crate::{Data, Quoted, Value, is_bare_key};

/// One line in the language's syntax. Marked parts are hidden, so this is safe in any message.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(placeholder) = self.marks().placeholder() {
            return f.write_str(placeholder);
        }
        match self.data() {
            Data::Null(_) => f.write_str("null"),
            Data::Unknown(_) => f.write_str("(known after apply)"),
            Data::Bool(value) => write!(f, "{value}"),
            Data::Number(value) => write!(f, "{value}"),
            Data::String(text) => write!(f, "{}", Quoted(text)),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                f.write_char('[')?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
                }
                f.write_char(']')
            }
            Data::Map(entries) | Data::Object(entries) => {
                f.write_char('{')?;
                for (at, (key, item)) in entries.iter().enumerate() {
                    f.write_str(if at == 0 { " " } else { ", " })?;
                    if is_bare_key(key, at) {
                        write!(f, "{key} = {item}")?;
                    } else {
                        write!(f, "{} = {item}", Quoted(key))?;
                    }
                }
                f.write_str(if entries.is_empty() { "}" } else { " }" })
            }
        }
    }
}

/// Like `Display`, with the type. It hides marked parts too, so that no log can leak them.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.deep_marks().is_empty() {
            write!(f, "{self} :: {}", self.ty())
        } else {
            write!(f, "{self}")
        }
    }
}
