//! Two attributes that are the ends of one range, made equal or made to cross.

use trueform_value::{Type, Value};

use crate::meaning::Meaning;
use crate::term::{Arguments, Member, Term};
use crate::words::words;

/// Each word of an upper end, with the words that a lower end has in its place. A value that the
/// upper end caps, as `max_ttl` does `ttl`, counts as a lower end.
const ENDS: [(&str, &[&str]); 8] = [
    ("max", &["min", "default", ""]),
    ("maximum", &["minimum", "default", ""]),
    ("upper", &["lower"]),
    ("high", &["low"]),
    ("end", &["start", "begin"]),
    ("to", &["from"]),
    ("until", &["from", "since"]),
    ("after", &["before"]),
];

/// The lower end where the example sets none.
const LOW_NUMBER: i64 = 2;
const LOW_TIME: &str = "2036-02-03T04:05:06Z";

/// The attribute that is the lower end, if `upper` is an upper one.
pub(super) fn lower_end(upper: Member<'_>) -> Option<Member<'_>> {
    let name = words(upper.name);
    let ty = upper.attribute()?.ty();
    let (word, others) = ENDS.iter().find(|(word, _)| name.iter().any(|each| each == word))?;
    others.iter().find_map(|other| {
        let renamed = name.iter().map(|each| if each == word { *other } else { each });
        let renamed: Vec<_> = renamed.filter(|each| !each.is_empty()).collect();
        let lower = Member::find(upper.owner, &renamed.join("_"))?;
        let fits = lower.presence().is_configurable() && lower.attribute()?.ty() == ty;
        if fits { Some(lower) } else { None }
    })
}

/// A value for `lower`, and values for the upper end that equal it and that lie below it. It is the
/// upper end that moves, so that no more is asked for than the example does.
pub(super) fn meeting(lower: Member<'_>, arguments: &Arguments) -> Option<(Term, Vec<Term>)> {
    let written = arguments.get(lower.name);
    let number = |number: i64| Term::Plain(Value::number(number));
    if lower.attribute()?.ty() == Type::Number {
        let low = match written {
            Some(term) => term.as_plain()?.as_number()?.to_i64()?,
            None => LOW_NUMBER,
        };
        return Some((number(low), vec![number(low), number(low.checked_sub(1)?)]));
    }
    let text = match written {
        Some(term) => Some(term.as_str()?),
        None => None,
    };
    let (low, below) = match Meaning::guess(lower, text) {
        Meaning::Time => {
            let low = text.unwrap_or(LOW_TIME);
            let day_before = low.get(..10)?.parse::<jiff::civil::Date>().ok()?.yesterday().ok()?;
            (low, format!("{day_before}{}", &low[10..]))
        }
        Meaning::Duration => (text.unwrap_or("1s"), "0.5s".into()),
        _ => return None,
    };
    Some((Term::text(low), vec![Term::text(low), Term::text(below)]))
}
