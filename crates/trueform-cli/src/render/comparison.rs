//! The outcome of `compare`.

use trueform_project::compare::{Aspect, Comparison, Difference, Side, Verdict};
use trueform_value::MASK;

use super::{Paint, count, printable};

/// How many characters of a value are shown.
const LONGEST: usize = 160;
/// How many of them come before the first that differs.
const LEAD: usize = 40;

/// `other` is what to call the other tool.
pub(crate) fn comparison(comparison: &Comparison, other: &str, paint: Paint) -> String {
    let width = other.chars().count().max("trueform".len());
    let names = ["trueform", other].map(|name| format!("{name:width$}"));
    let times = [comparison.our_time, comparison.their_time];
    let mut text = String::new();
    for (name, time) in names.iter().zip(times) {
        text += &format!("{name}  {:.2}s\n", time.as_secs_f64());
    }
    text.push('\n');
    text + &match &comparison.verdict {
        Verdict::Planned { differences, varying } => planned(differences, varying, &names, paint),
        Verdict::Refused { ours, theirs } => {
            refused(ours.is_some(), theirs.as_deref(), &printable(other))
        }
    }
}

fn planned(
    differences: &[Difference],
    varying: &[Difference],
    names: &[String; 2],
    paint: Paint,
) -> String {
    let mut text = String::new();
    for group in differences.chunk_by(|one, other| one.address == other.address) {
        text += &format!("{}\n", paint.bold(&printable(&group[0].address)));
        for difference in group {
            text += &format!("  {}\n", label(difference));
            let sides = shortened([&difference.ours, &difference.theirs].map(side));
            for (name, side) in names.iter().zip(sides) {
                text += &format!("    {name}  {}\n", printable(&side));
            }
        }
        text.push('\n');
    }
    if !varying.is_empty() {
        text += "These differ on every run of either tool, and do not count:\n";
        for difference in varying {
            text += &format!("  {}: {}\n", printable(&difference.address), label(difference));
        }
        text.push('\n');
    }
    let verdict = match differences.len() {
        0 => paint.green("The plans are the same."),
        number => paint.bold(&format!("The plans have {}.", count(number, "difference"))),
    };
    text + &verdict + "\n"
}

fn refused(we_refuse: bool, their_errors: Option<&[String]>, other: &str) -> String {
    let Some(errors) = their_errors else {
        return format!("{other} made a plan, but trueform refuses to.\n");
    };
    let mut text = if we_refuse {
        format!("Both tools refuse to plan. {other} says:\n")
    } else {
        format!("trueform made a plan, but {other} refuses to:\n")
    };
    text.extend(errors.iter().map(|error| format!("  {}\n", printable(error))));
    text + "Its own `plan` gives the details, which may hold secrets.\n"
}

/// Such as `tags.Name`, `size (before)` or `(action)`.
fn label(difference: &Difference) -> String {
    let path = printable(&difference.path.to_string());
    let aspect = match difference.aspect {
        Aspect::After if !path.is_empty() => return path,
        Aspect::After => "value",
        Aspect::Action => "action",
        Aspect::Reason => "reason",
        Aspect::Provider => "provider",
        Aspect::MovedFrom => "moved from",
        Aspect::Import => "import",
        Aspect::ReplacePaths => "forces replacement",
        Aspect::Before => "before",
        Aspect::Type => "type",
        Aspect::Read => "as read",
        Aspect::Drift => "drift",
        Aspect::Refreshed => "as refreshed",
        Aspect::Conditions => "conditions",
    };
    format!("{path} ({aspect})").trim_start().to_owned()
}

fn side(side: &Side) -> String {
    match side {
        Side::Absent => "(absent)".into(),
        Side::Secret => MASK.into(),
        Side::Marking { is_sensitive: true } => "(marked as sensitive)".into(),
        Side::Marking { is_sensitive: false } => "(not marked as sensitive)".into(),
        Side::Plain(value) => value.to_string(),
        Side::Elements(number) => format!("({})", count(*number, "element")),
        Side::Entries(number) => format!("({})", count(*number, "key")),
    }
}

/// Each long text cut down to the part around the first character at which the two differ.
fn shortened(texts: [String; 2]) -> [String; 2] {
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let start = common.saturating_sub(LEAD);
    texts.map(|text| {
        let length = text.chars().count();
        if length <= LONGEST {
            return text;
        }
        let part: String = text.chars().skip(start).take(LONGEST).collect();
        let before = if start > 0 { "..." } else { "" };
        let after = if start + LONGEST < length { "..." } else { "" };
        format!("{before}{part}{after}")
    })
}
