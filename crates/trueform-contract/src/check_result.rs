//! What may become of a planned object.

use trueform_value::{Bound, Data, Path, Refinements, Type, Value};

use crate::pairing::SetIndex;
use crate::violation::{Breach, Rule, describe};
use crate::{Block, Violation};

/// Where `actual` departs from `planned`: what was known must be unchanged, and what was unknown
/// must fit its type and refinements.
///
/// `actual` may be a later plan, and so may still be unknown wherever `planned` was. A set may
/// shrink, because unknown elements can turn out to be equal.
pub fn check_result(schema: &Block, planned: &Value, actual: &Value) -> Vec<Violation> {
    let mut breaches = Vec::new();
    compare(planned, actual, &Path::root(), &mut breaches);
    describe(schema, breaches, &[planned, actual])
}

fn compare(planned: &Value, actual: &Value, path: &Path, out: &mut Vec<Breach>) {
    if has_same_parts(planned, actual) {
        for ((step, planned), (_, actual)) in planned.children().zip(actual.children()) {
            if !fits(planned, actual) {
                compare(planned, actual, &path.join(step), out);
            }
        }
    } else if !fits(planned, actual) {
        let rule = if planned.is_unknown() { Rule::FitsUnknown } else { Rule::KeepsPlan };
        let expected = planned.clone();
        let found = actual.clone();
        out.push(Breach { path: path.clone(), rule, expected, found });
    }
}

/// Whether both are compounds whose parts correspond in order.
fn has_same_parts(planned: &Value, actual: &Value) -> bool {
    match (planned.data(), actual.data()) {
        (Data::List(a), Data::List(b)) | (Data::Tuple(a), Data::Tuple(b)) => a.len() == b.len(),
        (Data::Map(a), Data::Map(b)) | (Data::Object(a), Data::Object(b)) => a.keys().eq(b.keys()),
        _ => false,
    }
}

fn fits(planned: &Value, actual: &Value) -> bool {
    match (planned.data(), actual.data()) {
        _ if planned.is_wholly_known() => planned.same_known(actual),
        (Data::Unknown(unknown), _) => {
            let untyped = *actual.ty() == Type::Dynamic;
            (untyped || actual.ty().conforms_to(unknown.ty()))
                && within(unknown.refinements(), actual)
        }
        (Data::Set(planned), Data::Set(actual)) => set_fits(planned, actual),
        _ => {
            has_same_parts(planned, actual)
                && planned.children().zip(actual.children()).all(|(a, b)| fits(a.1, b.1))
        }
    }
}

/// Every planned element must have become some actual one, and every actual one been planned.
fn set_fits(planned: &[Value], actual: &[Value]) -> bool {
    let mut index = SetIndex::new(actual);
    let mut explained = vec![false; actual.len()];
    let mut distinct: Vec<&Value> = planned.iter().collect();
    distinct.dedup();
    let survives = |element: &Value| {
        let mut found = false;
        for &at in index.candidates(element, |_, member| member.is_wholly_known()) {
            if !(found && explained[at]) && fits(element, &actual[at]) {
                (found, explained[at]) = (true, true);
            }
        }
        found
    };
    actual.len() <= planned.len()
        && distinct.into_iter().all(survives)
        && !explained.contains(&false)
}

fn within(limits: &Refinements, value: &Value) -> bool {
    let length =
        |length| length >= limits.min_length && limits.max_length.is_none_or(|max| length <= max);
    match value.data() {
        Data::Null(_) => !limits.not_null,
        Data::String(text) => {
            limits.prefix.as_ref().is_none_or(|prefix| text.starts_with(&**prefix))
        }
        Data::Number(number) => {
            let on = |bound: &Bound| bound.inclusive && *number == bound.value;
            limits.lower.as_ref().is_none_or(|bound| *number > bound.value || on(bound))
                && limits.upper.as_ref().is_none_or(|bound| *number < bound.value || on(bound))
        }
        // Its length is not settled until its elements are.
        Data::Set(_) if !value.is_wholly_known() => true,
        Data::List(items) | Data::Set(items) => length(items.len()),
        Data::Map(entries) => length(entries.len()),
        Data::Unknown(_) | Data::Bool(_) | Data::Tuple(_) | Data::Object(_) => true,
    }
}
