//! Functions on strings. Lengths and positions count grapheme clusters.

use trueform_value::{Type, Value};

use super::signature::{Call, NUMBER, Outcome, Parameter, STRING, bad_argument};
use super::{Library, string, strings};
use crate::bounded_text::BoundedText;
use crate::graphemes::graphemes;
use crate::limits::{check_count, check_size};
use crate::unknown::range;

pub(super) fn declare(library: &mut Library) {
    let mut unary = |name, body| {
        library.fixed(name, &[STRING], Type::String, body);
    };
    unary("chomp", |call| string(call.text(0).trim_end_matches(['\r', '\n'])));
    unary("lower", |call| string(call.text(0).chars().map(lower).collect::<String>()));
    unary("upper", |call| string(call.text(0).chars().map(upper).collect::<String>()));
    unary("title", title);
    unary("strrev", strrev);
    unary("trimspace", |call| string(call.text(0).trim()));

    let mut binary = |name, ty, body| {
        library.fixed(name, &[STRING, STRING], ty, body);
    };
    binary("trim", Type::String, |call| {
        string(call.text(0).trim_matches(|c| call.text(1).contains(c)))
    });
    binary("trimprefix", Type::String, |call| {
        string(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)))
    });
    binary("trimsuffix", Type::String, |call| {
        string(call.text(0).strip_suffix(call.text(1)).unwrap_or(call.text(0)))
    });
    binary("strcontains", Type::Bool, |call| Ok(Value::bool(call.text(0).contains(call.text(1)))));
    binary("split", Type::list(Type::String), split);

    library.fixed("startswith", &[STRING.unknown(), STRING], Type::Bool, startswith).selective();
    library.fixed("endswith", &[STRING, STRING], Type::Bool, endswith).selective();
    library.fixed("indent", &[NUMBER, STRING], Type::String, indent);
    library.fixed("join", &[STRING], Type::String, join).rest(Parameter::list(Type::String));
    library.fixed("substr", &[STRING, NUMBER, NUMBER], Type::String, substr).selective();
}

/// Unicode's simple mappings, which give one character for one.
fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn upper(c: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(c) + by).unwrap_or(c);
    let mut full = c.to_uppercase();
    match c {
        // Greek letters with an iota below, whose full mapping is two letters.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if full.len() == 1 => full.next().unwrap_or(c),
        _ => c,
    }
}

fn title_case(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    }
}

fn title(call: &mut Call) -> Outcome {
    let mut starts_word = true;
    let letters = call.text(0).chars().map(|c| {
        let separates = c.is_whitespace() || (c.is_ascii() && !c.is_alphanumeric() && c != '_');
        if std::mem::replace(&mut starts_word, separates) { title_case(c) } else { c }
    });
    string(letters.collect::<String>())
}

/// Each cluster's bytes are written backwards, and then the whole is turned round.
fn strrev(call: &mut Call) -> Outcome {
    let mut bytes = Vec::with_capacity(call.text(0).len());
    graphemes(call.text(0)).for_each(|cluster| bytes.extend(cluster.bytes().rev()));
    bytes.reverse();
    string(String::from_utf8_lossy(&bytes))
}

fn split(call: &mut Call) -> Outcome {
    let separator = call.text(0);
    let text = call.text(1);
    if separator.is_empty() {
        check_count(text.chars().count())?;
        return Ok(strings(text.chars().map(String::from)));
    }
    check_count(text.matches(separator).count() + 1)?;
    Ok(strings(text.split(separator)))
}

fn endswith(call: &mut Call) -> Outcome {
    Ok(Value::bool(call.text(0).ends_with(call.text(1))))
}

fn startswith(call: &mut Call) -> Outcome {
    let certain = range(&call.values[0]).prefix.unwrap_or_default();
    let prefix = call.text(1);
    Ok(if call.values[0].is_unknown() && certain.len() < prefix.len() {
        call.unknown()
    } else {
        Value::bool(certain.starts_with(prefix))
    })
}

fn indent(call: &mut Call) -> Outcome {
    let width = usize::try_from(call.integer(0)?).map_err(|_| bad_argument(0, "it is negative"))?;
    let text = call.text(1);
    check_size(width)?;
    replace_all(text, "\n", &format!("\n{}", " ".repeat(width)))
}

/// `text` with `replacement` in the place of each `wanted`.
pub(super) fn replace_all(text: &str, wanted: &str, replacement: &str) -> Outcome {
    let count = text.matches(wanted).count();
    let kept = text.len() - count * wanted.len();
    check_size(count.saturating_mul(replacement.len()).saturating_add(kept))?;
    let mut result = BoundedText::default();
    for (at, piece) in text.split(wanted).enumerate() {
        result.push_str(if at == 0 { "" } else { replacement });
        result.push_str(piece);
    }
    string(result.finish()?)
}

fn join(call: &mut Call) -> Outcome {
    if call.values.len() < 2 {
        return Err("it needs a separator and at least one list".into());
    }
    if !call.values.iter().all(Value::is_wholly_known) {
        return Ok(call.unknown());
    }
    let mut parts = Vec::new();
    for at in 1..call.values.len() {
        for item in call.items(at) {
            parts.push(item.as_str().ok_or_else(|| bad_argument(at, "an element is null"))?);
        }
    }
    let separators = parts.len().saturating_sub(1).saturating_mul(call.text(0).len());
    check_size(parts.iter().map(|part| part.len()).fold(separators, usize::saturating_add))?;
    string(parts.join(call.text(0)))
}

fn substr(call: &mut Call) -> Outcome {
    let offset = call.integer(1)?;
    let length = call.integer(2)?;
    let clusters = graphemes(call.text(0));
    let start = usize::try_from(offset).unwrap_or_else(|_| {
        clusters.clone().count().saturating_sub(offset.unsigned_abs() as usize)
    });
    // As in Terraform, a length of 0 after a negative offset takes the rest.
    let length = usize::try_from(length).ok().filter(|&length| length > 0 || offset >= 0);
    string(clusters.skip(start).take(length.unwrap_or(usize::MAX)).collect::<String>())
}
