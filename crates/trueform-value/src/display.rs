//! Values as they appear inside messages.

use std::fmt::{self, Write};

use crate::{Data, Value};

/// Text as a quoted string of the configuration language.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut chars = self.0.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '$' | '%' if chars.peek() == Some(&'{') => write!(f, "{c}{c}")?,
                _ if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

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
                    if key.starts_with(char::is_alphabetic)
                        && key.chars().all(|c| c.is_alphanumeric() || c == '_')
                    {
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
