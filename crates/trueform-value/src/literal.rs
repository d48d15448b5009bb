//! How the configuration language spells a string and a key.
//!
//! These rules are here, below the language, because addresses and messages follow them too.

use std::fmt::{self, Write};

/// Text as a quoted string, in which nothing is taken for a template.
pub struct Quoted<'a>(pub &'a str);

impl<'a> Quoted<'a> {
    /// The same string, with an escape for every character that [`is_printable`] rejects.
    ///
    /// [`is_printable`]: crate::is_printable
    pub fn printable(self) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| write_quoted(self.0, |c| !crate::is_printable(c), f))
    }
}

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_quoted(self.0, char::is_control, f)
    }
}

fn write_quoted(
    text: &str,
    needs_escape: impl Fn(char) -> bool,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    f.write_char('"')?;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            '$' | '%' if chars.peek() == Some(&'{') => write!(f, "{c}{c}")?,
            _ if !needs_escape(c) => f.write_char(c)?,
            ..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => write!(f, "\\U{:08x}", u32::from(c))?,
        }
    }
    f.write_char('"')
}

/// Whether the key at `position` in an object needs no quotes. A bare `for` at the start would
/// begin a `for` expression.
pub fn is_bare_key(key: &str, position: usize) -> bool {
    is_identifier(key) && !(position == 0 && key == "for")
}

/// Whether `text` can be written as a name, without quotes.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}

/// The length in bytes of the name that `text` begins with, or 0 if it begins with none.
#[inline]
pub fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    text.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}
