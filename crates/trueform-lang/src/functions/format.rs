//! `format` and `formatlist`.

use trueform_value::{Notation, Number, Type, Value, convert};

use super::signature::{ANY, Call, Failure, Outcome, STRING, bad_argument};
use super::{Library, is_sequence, json, string};
use crate::bounded_text::BoundedText;
use crate::graphemes::graphemes;
use crate::limits::check_size;
use crate::unknown::{certain_length, has_known_length, starting_with};

pub(super) fn declare(library: &mut Library) {
    library.fixed("format", &[STRING], Type::String, format).rest(ANY.null().unknown());
    library
        .fixed("formatlist", &[STRING], Type::list(Type::String), formatlist)
        .rest(ANY.null().unknown());
}

fn format(call: &mut Call) -> Outcome {
    let template = call.text(0);
    let arguments = &call.values[1..];
    if arguments.iter().all(Value::is_wholly_known) {
        return string(expand(template, arguments)?);
    }
    Ok(starting_with(template.split_once('%').map_or("", |(start, _)| start)))
}

fn formatlist(call: &mut Call) -> Outcome {
    let template = call.text(0);
    let arguments = &call.values[1..];
    let mut rows = None;
    let mut certain = true;
    for (at, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_null()) {
        if !is_sequence(argument.ty()) {
            certain &= *argument.ty() != Type::Dynamic;
            continue;
        }
        certain &= has_known_length(argument);
        if certain_length(argument).is_some_and(|length| *rows.get_or_insert(length) != length) {
            return Err(bad_argument(at + 1, "the lists must all have the same length"));
        }
    }
    if !certain {
        return Ok(call.unknown());
    }
    let mut size = 0;
    let results = (0..rows.unwrap_or(1)).map(|row| {
        let pick =
            |argument: &Value| argument.as_elements().map_or(argument, |items| &items[row]).clone();
        let row: Vec<_> = arguments.iter().map(pick).collect();
        if !row.iter().all(Value::is_wholly_known) {
            return Ok(starting_with(""));
        }
        let text = expand(template, &row)?;
        size += text.len();
        check_size(size)?;
        string(text)
    });
    Ok(Value::list(&Type::String, results.collect::<Outcome<Vec<_>>>()?))
}

fn expand(template: &str, arguments: &[Value]) -> Outcome<String> {
    let mut text = BoundedText::default();
    let mut rest = template;
    let mut next = 0;
    let mut used = 0;
    while let Some((literal, after)) = rest.split_once('%') {
        text.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        rest = after;
        let verb = Verb::parse(&mut rest).ok_or_else(|| {
            bad_argument(0, "a `%` is not followed by a valid verb; write `%%` for a percent sign")
        })?;
        let at = verb.argument.unwrap_or(next);
        let argument = arguments.get(at).ok_or("there are more verbs than arguments")?;
        check_size(verb.width.max(verb.precision.unwrap_or(0)))?;
        text.push_str(&verb.apply(argument, at + 1)?);
        text.check()?;
        next = at + 1;
        used = used.max(next);
    }
    if used < arguments.len() {
        return Err(bad_argument(used + 1, "no verb uses it"));
    }
    text.push_str(rest);
    Ok(text.finish()?)
}

/// `%[FLAGS][WIDTH][.PRECISION][[ARGUMENT]]LETTER`.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
            let taken;
            (taken, *rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
            taken
        }
        let number = |rest: &mut &str| match take(rest, |c| c.is_ascii_digit()) {
            "" => 0,
            digits => digits.parse().unwrap_or(usize::MAX),
        };
        let flags = take(rest, |c| "0#-+ ".contains(c));
        let width = number(rest);
        let precision = rest.strip_prefix('.').map(|after| {
            *rest = after;
            number(rest)
        });
        let mut argument = None;
        if let Some(after) = rest.strip_prefix('[').filter(|after| !after.starts_with('0')) {
            *rest = after;
            argument = Some(number(rest).checked_sub(1)?);
            *rest = rest.strip_prefix(']')?;
        }
        let letter = rest.chars().next().filter(|&c| "vtbdoxXeEfgGsq".contains(c))?;
        *rest = &rest[1..];
        Some(Self { flags, width, precision, argument, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, argument: &Value, at: usize) -> Outcome<String> {
        let unsuitable = |why: &dyn std::fmt::Display| {
            bad_argument(at, format!("it does not suit %{}: {why}", self.letter))
        };
        let ty = match self.letter {
            'v' => return Ok(self.padded(self.general(argument)?)),
            _ if argument.is_null() => return Err(unsuitable(&"it is null")),
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let value = convert(argument, &ty)
            .map_err(|why| Failure::unless_past_limit(&why, unsuitable(&why)))?;
        match (value.as_str(), value.as_number()) {
            (Some(text), _) => {
                let text = match self.precision {
                    Some(most @ 1..) => graphemes(text).take(most).collect(),
                    _ => text.to_owned(),
                };
                let quoted = self.letter == 'q';
                Ok(self.padded(if quoted { json::encode(&Value::string(text))? } else { text }))
            }
            (_, Some(number)) if "eEfgG".contains(self.letter) => Ok(self.float(number)),
            (_, Some(number)) => self.integer(number).ok_or_else(|| unsuitable(&"it is not whole")),
            _ => json::encode(&value),
        }
    }

    fn general(&self, value: &Value) -> Outcome<String> {
        match (value.as_str(), value.as_number()) {
            (Some(text), _) if !self.has('#') => Ok(text.to_owned()),
            (_, Some(number)) if !self.has('#') => Ok(number.format(Notation::General, None)),
            _ => json::encode(value),
        }
    }

    fn padded(&self, text: String) -> String {
        if self.width == 0 {
            return text;
        }
        let missing = self.width - graphemes(&text).take(self.width).count();
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') { text + &padding } else { padding + &text }
    }

    /// What stands before a number that is not negative.
    fn plus_sign(&self) -> &'static str {
        if self.has('+') {
            "+"
        } else if self.has(' ') {
            " "
        } else {
            ""
        }
    }

    /// Pads a number with zeros, which go between `lead` and `digits`.
    fn zero_padded(&self, lead: &str, digits: &str) -> String {
        let missing = self.width.saturating_sub(lead.len() + digits.len());
        format!("{lead}{}{digits}", "0".repeat(missing))
    }

    fn space_padded(&self, lead: &str, digits: &str) -> String {
        let spaces = " ".repeat(self.width.saturating_sub(lead.len() + digits.len()));
        if self.has('-') {
            format!("{lead}{digits}{spaces}")
        } else {
            format!("{spaces}{lead}{digits}")
        }
    }

    fn integer(&self, number: &Number) -> Option<String> {
        let (radix, prefix) = match self.letter {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'x' => (16, "0x"),
            'X' => (16, "0X"),
            _ => (10, ""),
        };
        let mut digits = number.to_integer()?.magnitude().to_str_radix(radix);
        if self.letter == 'X' {
            digits.make_ascii_uppercase();
        }
        if number.is_zero() && self.precision == Some(0) {
            return Some(String::new());
        }
        digits.insert_str(0, &"0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())));
        let sign =
            if number.is_sign_negative() && !number.is_zero() { "-" } else { self.plus_sign() };
        let lead = format!("{sign}{}", if self.has('#') { prefix } else { "" });
        if self.has('0') && !self.has('-') && self.precision.is_none() {
            Some(self.zero_padded(&lead, &digits))
        } else {
            Some(self.space_padded(&lead, &digits))
        }
    }

    fn float(&self, number: &Number) -> String {
        let (notation, precision) = match self.letter {
            'f' => (Notation::Plain, self.precision.or(Some(6))),
            'e' | 'E' => (Notation::Scientific, self.precision.or(Some(6))),
            _ => (Notation::General, self.precision),
        };
        let mut digits = number.abs().format(notation, precision);
        if self.letter.is_ascii_uppercase() {
            digits = digits.replace('e', "E");
        }
        let sign = if number.is_sign_negative() {
            "-"
        } else if !number.is_infinite() {
            self.plus_sign()
        } else if self.has(' ') {
            " "
        } else {
            "+"
        };
        let digits = digits.trim_start_matches('+');
        if self.has('0') && !number.is_infinite() {
            self.zero_padded(sign, digits)
        } else {
            self.space_padded(sign, digits)
        }
    }
}
