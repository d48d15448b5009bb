//! Text as it was before it was escaped.
//!
//! Encoders differ in which characters they escape and how, so a secret has too many spellings to
//! list. Undoing the escapes in a message leaves one spelling to look for.

use std::ops::Range;

/// Reads one escape at the start of a text: its character, and its length in bytes.
pub(super) type Escape = fn(&str) -> Option<(char, usize)>;

pub(super) const ESCAPES: [Escape; 5] = [backslash, percent, form, quote, entity];

/// A text with one kind of escape undone.
pub(super) struct Unescaped {
    pub(super) text: String,
    /// For each byte of `text`, and for its end, an offset in the original.
    origins: Vec<usize>,
}

impl Unescaped {
    /// None if `original` has no such escape.
    pub(super) fn new(original: &str, escape: Escape) -> Option<Self> {
        let mut text = String::new();
        let mut origins = Vec::new();
        let mut at = 0;
        while let Some(plain) = original[at..].chars().next() {
            let (decoded, length) = escape(&original[at..]).unwrap_or((plain, plain.len_utf8()));
            text.push(decoded);
            origins.resize(text.len(), at);
            at += length;
        }
        origins.push(at);
        (text != original).then_some(Self { text, origins })
    }

    /// The part of the original that `range` of the text came from.
    pub(super) fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start]..self.origins[range.end]
    }
}

/// The escapes of JSON, of Rust's `{:?}` and `escape_ascii`, of Go's `%q` and of shells.
fn backslash(text: &str) -> Option<(char, usize)> {
    let escaped = match text.strip_prefix('\\')?.chars().next()? {
        'u' => return braced_code_point(text).or_else(|| utf16(text)),
        'U' => return code_point(text.get(2..10)?, 16).map(|decoded| (decoded, 10)),
        'x' => return utf8(text, "\\x"),
        '0' => '\0',
        'a' => '\u{7}',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\u{b}',
        itself if itself.is_ascii_punctuation() || itself == ' ' => itself,
        _ => return None,
    };
    Some((escaped, 2))
}

fn percent(text: &str) -> Option<(char, usize)> {
    utf8(text, "%")
}

/// A form or a query string also writes a space as `+`.
fn form(text: &str) -> Option<(char, usize)> {
    if text.starts_with('+') { Some((' ', 1)) } else { percent(text) }
}

/// A quote within quotes, as SQL, CSV and shells write it.
fn quote(text: &str) -> Option<(char, usize)> {
    spelt(text, &[(r"'\''", '\''), (r#"'"'"'"#, '\''), ("''", '\''), ("\"\"", '"')])
}

/// The character references of XML and HTML.
fn entity(text: &str) -> Option<(char, usize)> {
    let Some(rest) = text.strip_prefix("&#") else {
        let named =
            [("&amp;", '&'), ("&apos;", '\''), ("&gt;", '>'), ("&lt;", '<'), ("&quot;", '"')];
        return spelt(text, &named);
    };
    let number = &rest[..rest.bytes().take(9).position(|byte| byte == b';')?];
    let decoded = match number.strip_prefix(['x', 'X']) {
        Some(digits) => code_point(digits, 16),
        None => code_point(number, 10),
    };
    Some((decoded?, number.len() + "&#;".len()))
}

/// The first of `spellings` that `text` starts with.
fn spelt(text: &str, spellings: &[(&str, char)]) -> Option<(char, usize)> {
    let (spelling, decoded) = spellings.iter().find(|(spelling, _)| text.starts_with(spelling))?;
    Some((*decoded, spelling.len()))
}

fn code_point(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// Such as `\u{1f511}`.
fn braced_code_point(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_prefix("\\u{")?;
    let digits = rest.bytes().take(7).position(|byte| byte == b'}')?;
    Some((code_point(&rest[..digits], 16)?, digits + "\\u{}".len()))
}

/// Such as `\u00e9`, or a pair of surrogates.
fn utf16(text: &str) -> Option<(char, usize)> {
    let units = hex_units(text, "\\u", 4);
    let decoded = char::decode_utf16(units).next()?.ok()?;
    Some((decoded, decoded.len_utf16() * "\\u0000".len()))
}

/// One character whose bytes are each written as `prefix` and two digits.
fn utf8(text: &str, prefix: &str) -> Option<(char, usize)> {
    let bytes: Vec<_> = hex_units(text, prefix, 2).take(4).flat_map(u8::try_from).collect();
    let decoded = bytes.utf8_chunks().next()?.valid().chars().next()?;
    Some((decoded, decoded.len_utf8() * (prefix.len() + 2)))
}

/// The numbers at the start of `text` that are each written as `prefix` and so many `digits`.
fn hex_units(mut text: &str, prefix: &str, digits: usize) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let (unit, rest) = text.strip_prefix(prefix)?.split_at_checked(digits)?;
        text = rest;
        u16::from_str_radix(unit, 16).ok()
    })
}
