//! Patterns in RE2's syntax, rewritten for the `regex` crate.
//!
//! The two differ where it is easy to miss: RE2's `\w`, `\d`, `\s` and `\b` are ASCII, its classes
//! neither nest nor combine, and a brace that starts no repetition is plain text.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use ::regex::{Regex, RegexBuilder};

use super::signature::Malformed;

const MOST_REPEATS: u32 = 1000;
/// Compiling costs far more than matching, and loops use one pattern many times.
const CACHED_PATTERNS: usize = 256;

type Translated<T> = Result<T, Malformed>;

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// The name of each capturing group, if it has one.
    pub(super) groups: Vec<Option<String>>,
}

pub(super) fn compile(pattern: &str) -> Translated<Arc<Pattern>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Arc<Pattern>>>> = LazyLock::new(Mutex::default);
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = cache().get(pattern) {
        return Ok(Arc::clone(known));
    }
    let mut translator = Translator { rest: pattern, out: String::new(), groups: Vec::new() };
    translator.run()?;
    let regex = RegexBuilder::new(&translator.out).size_limit(128 << 20).build();
    let regex = regex.map_err(|cause| match cause {
        ::regex::Error::CompiledTooBig(_) => Malformed("it is too large"),
        _ => Malformed("a bracket, a repetition or a class in it is malformed"),
    })?;
    let compiled = Arc::new(Pattern { regex, groups: translator.groups });
    let mut cache = cache();
    if cache.len() >= CACHED_PATTERNS {
        cache.clear();
    }
    cache.insert(pattern.to_owned(), Arc::clone(&compiled));
    Ok(compiled)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    groups: Vec<Option<String>>,
}

fn literal(c: char) -> String {
    format!("\\x{{{:x}}}", u32::from(c))
}

/// RE2 lets a flag be repeated, and the last mention counts.
fn last_mentions(flags: &str) -> String {
    let is_last = |&(at, c): &(usize, char)| c == '-' || !flags[at + 1..].contains(c);
    flags.char_indices().filter(is_last).map(|(_, c)| c).collect()
}

impl<'a> Translator<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn next(&mut self) -> Translated<char> {
        let c = self.rest.chars().next().ok_or(Malformed("it ends too soon"))?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn until(&mut self, closer: &str) -> Translated<&'a str> {
        let inside;
        (inside, self.rest) =
            self.rest.split_once(closer).ok_or(Malformed("a bracket is not closed"))?;
        Ok(inside)
    }

    fn run(&mut self) -> Translated<()> {
        let mut after_repetition = false;
        while !self.rest.is_empty() {
            let repetition = self.repetition()?;
            if after_repetition && repetition.is_some() {
                return Err(Malformed("a repetition is repeated"));
            }
            after_repetition = repetition.is_some();
            let piece = match repetition {
                Some(written) => written.to_owned(),
                None => self.atom()?,
            };
            self.out += &piece;
        }
        Ok(())
    }

    fn repetition(&mut self) -> Translated<Option<&'a str>> {
        let start = self.rest;
        if !["*", "+", "?"].iter().any(|operator| self.eat(operator)) {
            let Some(inside) = start.strip_prefix('{') else { return Ok(None) };
            let after = inside.trim_start_matches(|c: char| c == ',' || c.is_ascii_digit());
            let counts = &inside[..inside.len() - after.len()];
            let counts: Vec<_> = counts
                .strip_suffix(',')
                .filter(|least| !least.contains(','))
                .unwrap_or(counts)
                .split(',')
                .collect();
            let is_count =
                |count: &&str| *count == "0" || !(count.is_empty() || count.starts_with('0'));
            if !after.starts_with('}') || counts.len() > 2 || !counts.iter().all(is_count) {
                return Ok(None);
            }
            let is_allowed =
                |text: &&str| text.parse().is_ok_and(|count: u32| count <= MOST_REPEATS);
            if !counts.iter().all(is_allowed) {
                return Err(Malformed("a repetition's count is over 1000"));
            }
            self.rest = &after[1..];
        }
        self.eat("?");
        Ok(Some(&start[..start.len() - self.rest.len()]))
    }

    fn atom(&mut self) -> Translated<String> {
        if let Some(class) = self.named_class()? {
            return Ok(class);
        }
        if self.eat("\\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            return Ok(quoted.chars().map(literal).collect());
        }
        if let Some(anchor) = ["\\A", "\\z", "\\b", "\\B"].iter().find(|anchor| self.eat(anchor)) {
            return Ok(format!("(?-u:{anchor})"));
        }
        Ok(match self.next()? {
            '(' => self.group()?,
            '[' => self.class()?,
            '\\' => literal(self.escape()?),
            c @ (')' | '|' | '.' | '^' | '$') => c.into(),
            c => literal(c),
        })
    }

    fn group(&mut self) -> Translated<String> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.until(">")?;
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(Malformed("a group's name is invalid, or it looks behind"));
            }
            self.groups.push(Some(name.to_owned()));
        } else if self.eat("?") {
            let flags;
            let after = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            (flags, self.rest) = self.rest.split_at(self.rest.len() - after.len());
            return match self.next()? {
                ')' if flags.is_empty() => Ok(String::new()),
                end @ (':' | ')') => Ok(format!("(?{}{end}", last_mentions(flags))),
                _ => Err(Malformed(
                    "the only flags are i, m, s and U, and there is no looking ahead",
                )),
            };
        } else {
            self.groups.push(None);
        }
        Ok("(".into())
    }

    /// `\d`, `\pL` and the like.
    fn named_class(&mut self) -> Translated<Option<String>> {
        let members = match self.rest.as_bytes() {
            [b'\\', b'd' | b'D', ..] => "0-9",
            [b'\\', b's' | b'S', ..] => "\\t\\n\\f\\r ",
            [b'\\', b'w' | b'W', ..] => "0-9A-Za-z_",
            [b'\\', b'p' | b'P', ..] => "",
            _ => return Ok(None),
        };
        self.next()?;
        let mut negated = self.next()?.is_ascii_uppercase();
        let members = match members {
            "" if self.eat("{") => {
                negated ^= self.eat("^");
                format!("\\p{{{}}}", self.until("}")?)
            }
            "" => format!("\\p{{{}}}", self.next()?),
            ascii => ascii.to_owned(),
        };
        Ok(Some(format!("[{}{members}]", if negated { "^" } else { "" })))
    }

    fn class(&mut self) -> Translated<String> {
        const POSIX: &str =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let opening = if self.eat("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            if self.rest.starts_with("[:") && self.rest[2..].contains(":]") && self.eat("[:") {
                let name = self.until(":]")?;
                if !POSIX.split(' ').any(|known| known == name.trim_start_matches('^')) {
                    return Err(Malformed("it names a class that does not exist"));
                }
                members += &format!("[:{name}:]");
            } else if let Some(class) = self.named_class()? {
                members += &class;
            } else {
                members += &self.member()?;
                if !self.rest.starts_with("-]") && self.eat("-") {
                    members += &format!("-{}", self.member()?);
                }
            }
        }
        Ok(format!("{opening}{members}]"))
    }

    fn member(&mut self) -> Translated<String> {
        Ok(literal(if self.eat("\\") { self.escape()? } else { self.next()? }))
    }

    /// The character that the text after a backslash stands for.
    fn escape(&mut self) -> Translated<char> {
        const INVALID: Malformed =
            Malformed("it has an escape sequence that RE2 lacks, such as a backreference");
        let octal =
            self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (&self.rest[..octal], 8)
        } else if self.eat("x{") {
            let digits = self.until("}")?;
            return u32::from_str_radix(digits, 16).ok().and_then(char::from_u32).ok_or(INVALID);
        } else if self.eat("x") {
            (self.rest.get(..2).ok_or(INVALID)?, 16)
        } else {
            let c = self.next()?;
            return match "abtnvfr".find(c) {
                Some(at) if c != 'b' => Ok(char::from(7 + at as u8)),
                _ if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
                _ => Err(INVALID),
            };
        };
        self.rest = &self.rest[digits.len()..];
        u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or(INVALID)
    }
}
