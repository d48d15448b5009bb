//! Reading a text through its escapes and encodings, to find a name or a secret in any spelling.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use regex::Regex;

use crate::words::pattern;

/// Escapes inside escapes are undone this many times.
const MAX_LAYERS: usize = 3;

/// The escapes of JSON, Go, Rust, URLs, HTML and HCL. Quoting again only adds backslashes.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<utf16>(?:\\+u[[:xdigit:]]{4})+)",
        r"|(?<bytes>(?:(?:\\+x|%)[[:xdigit:]]{2})+)",
        r"|(?<hex>\\+U[[:xdigit:]]{8}|\\+u\{[[:xdigit:]]+\}|&#[xX][[:xdigit:]]+;)",
        r"|&#(?<decimal>[0-9]+);",
        r"|\\+[abfnrtv]|&(?:amp|lt|gt|quot|apos);|\$\$\{|%%\{",
    ))
});

/// One way to read a text.
pub(crate) struct Reading {
    pub(crate) text: String,
    /// For each byte of `text`, the part of the original that it stands for.
    origins: Vec<Range<usize>>,
}

impl Reading {
    /// The text as it is, and then with each layer of escapes undone.
    pub(crate) fn all(text: &str) -> Vec<Self> {
        let mut literal = Self { text: String::new(), origins: Vec::new() };
        for (at, c) in text.char_indices() {
            literal.push(c.encode_utf8(&mut [0; 4]), at..at + c.len_utf8());
        }
        std::iter::successors(Some(literal), Self::unescaped).take(1 + MAX_LAYERS).collect()
    }

    /// The part of the original that `range`, which is not empty, stands for.
    pub(crate) fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start..self.origins[range.end - 1].end
    }

    fn unescaped(&self) -> Option<Self> {
        let mut next = Self { text: String::new(), origins: Vec::new() };
        let mut done = 0;
        for escape in ESCAPE.captures_iter(&self.text) {
            let range = escape.get(0)?.range();
            next.copy(self, done..range.start);
            done = range.end;
            next.push(&meaning_of(&escape), self.origin(range));
        }
        if done == 0 {
            return None;
        }
        next.copy(self, done..self.text.len());
        Some(next)
    }

    fn copy(&mut self, from: &Self, range: Range<usize>) {
        self.text += &from.text[range.clone()];
        self.origins.extend_from_slice(&from.origins[range]);
    }

    fn push(&mut self, text: &str, origin: Range<usize>) {
        self.text += text;
        self.origins.resize(self.text.len(), origin);
    }
}

fn meaning_of(escape: &regex::Captures<'_>) -> String {
    let groups = escape[0].split(|c: char| !c.is_ascii_hexdigit());
    let mut numbers = groups.filter_map(|digits| u32::from_str_radix(digits, 16).ok());
    let character = |code: Option<u32>| code.and_then(char::from_u32).into_iter().collect();
    if escape.name("utf16").is_some() {
        return String::from_utf16_lossy(&Vec::from_iter(numbers.map(|unit| unit as u16)));
    }
    if escape.name("bytes").is_some() {
        return String::from_utf8_lossy(&Vec::from_iter(numbers.map(|byte| byte as u8))).into();
    }
    if escape.name("hex").is_some() {
        return character(numbers.next());
    }
    if let Some(digits) = escape.name("decimal") {
        return character(digits.as_str().parse().ok());
    }
    let meaning = match &escape[0] {
        "&amp;" => "&",
        "&lt;" => "<",
        "&gt;" => ">",
        "&quot;" => "\"",
        "&apos;" => "'",
        "$${" => "${",
        "%%{" => "%{",
        // No control character is told from another.
        _ => "\n",
    };
    meaning.into()
}

/// Each part of `text` that could be base64 or hexadecimal, with the bytes that it would hold.
pub(crate) fn encoded_parts(text: &str) -> Vec<(Range<usize>, Vec<u8>)> {
    static STANDARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{2,}=*"));
    static URL_SAFE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_-]{2,}=*"));
    static HEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[[:xdigit:]]{2}){3,}"));
    let mut parts = Vec::new();
    for run in STANDARD.find_iter(text).chain(URL_SAFE.find_iter(text)) {
        parts.extend(from_base64(run.as_str()).map(|bytes| (run.range(), bytes)));
    }
    for run in HEX.find_iter(text) {
        let byte = |at: usize| u8::from_str_radix(&text[at..at + 2], 16).ok();
        parts.push((run.range(), run.range().step_by(2).filter_map(byte).collect()));
    }
    parts
}

/// Takes either alphabet, and a run that has been cut short.
fn from_base64(run: &str) -> Option<Vec<u8>> {
    /// Shorter runs are ordinary words far more often.
    const MIN_LENGTH: usize = 4;
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    if run.len() < MIN_LENGTH {
        return None;
    }
    let mut digits = run.trim_end_matches('=').replace('-', "+").replace('_', "/");
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    LENIENT.decode(digits).ok()
}
