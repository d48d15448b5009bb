//! Set operations.

use trueform_value::{Marks, Type, Value, convert, unify};

use super::Library;
use super::search::Index;
use super::signature::{ANY, Call, Outcome, Parameter, bad_argument};
use crate::limits::{self, Exceeded};
use crate::unknown::certain_length;

pub(super) fn declare(library: &mut Library) {
    let set = || Parameter::of(Type::set(Type::Dynamic));
    library
        .computed("setintersection", &[set()], common_type, |call| filter(call, Keep::InAllOthers))
        .rest(set());
    library.computed("setsubtract", &[set(), set()], common_type, |call| {
        filter(call, Keep::InNoOther)
    });
    library.computed("setunion", &[set()], common_type, union).rest(set());
    library.computed("setproduct", &[], product_type, product).rest(ANY.unknown().marked());
}

/// An empty set of undecided type has no say in the result's.
fn common_type(arguments: &[Value]) -> Outcome<Type> {
    let blank = Value::set(&Type::Dynamic, []);
    let elements: Vec<_> = arguments
        .iter()
        .filter(|set| **set != blank)
        .filter_map(|set| set.ty().element())
        .collect();
    if elements.is_empty() {
        return Ok(blank.ty().clone());
    }
    Ok(Type::set(unify(elements).ok_or("the elements must convert to one type")?))
}

fn converted(call: &Call) -> Outcome<Vec<Value>> {
    let sets = call.values.iter().enumerate();
    sets.map(|(at, set)| convert(set, &call.ty).map_err(|why| bad_argument(at, why.message)))
        .collect()
}

fn elements(set: &Value) -> &[Value] {
    set.as_elements().unwrap_or_default()
}

fn union(call: &mut Call) -> Outcome {
    limits::check_count(call.values.iter().map(|set| elements(set).len()).sum())?;
    Ok(Value::set(call.element_type(), converted(call)?.iter().flat_map(elements).cloned()))
}

/// Which elements of the first set are in the result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    InAllOthers,
    InNoOther,
}

fn filter(call: &mut Call, keep: Keep) -> Outcome {
    let sets = converted(call)?;
    if !sets.iter().all(Value::is_wholly_known) {
        return Ok(call.unknown());
    }
    let first = elements(&sets[0]);
    let smaller = sets[1..].iter().map(elements).find(|other| 2 * other.len() < first.len());
    let mut kept = match smaller {
        // A few elements are looked up in a large set without reading all of it.
        Some(few) if keep == Keep::InAllOthers => {
            let index = Index::of(&sets[0]);
            few.iter().flat_map(|item| index.matches(item)).map(|&at| first[at].clone()).collect()
        }
        _ => first.to_vec(),
    };
    for other in &sets[1..] {
        let members = Index::of(other);
        kept.retain(|item| match keep {
            Keep::InAllOthers => !members.matches(item).is_empty(),
            Keep::InNoOther => members.matches(item).is_empty(),
        });
    }
    Ok(Value::set(call.element_type(), kept))
}

fn factor_type(at: usize, factor: &Value) -> Outcome<Type> {
    match factor.ty() {
        Type::List(element) | Type::Set(element) => Ok((**element).clone()),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(types.iter()).ok_or_else(|| bad_argument(at, "its elements must share a type"))
        }
        _ => Err(bad_argument(at, "a list or set is required")),
    }
}

fn product_type(arguments: &[Value]) -> Outcome<Type> {
    if arguments.len() < 2 {
        return Err("it needs at least two arguments".into());
    }
    let types = arguments.iter().enumerate().map(|(at, factor)| factor_type(at, factor));
    let row = Type::tuple(types.collect::<Outcome<Vec<_>>>()?);
    let any_set = arguments.iter().any(|argument| matches!(argument.ty(), Type::Set(_)));
    Ok(if any_set { Type::set(row) } else { Type::list(row) })
}

fn product(call: &mut Call) -> Outcome {
    let marks = call.values.iter().fold(Marks::NONE, |marks, argument| marks | argument.marks());
    let count = call
        .values
        .iter()
        .try_fold(1usize, |all, argument| Some(all.saturating_mul(certain_length(argument)?)));
    let Some(count) =
        count.filter(|&count| count == 0 || !call.values.iter().any(Value::is_unknown))
    else {
        return Ok(call.unknown().with_marks(marks));
    };
    limits::check_count(count.saturating_mul(call.values.len()))?;
    let mut factors = Vec::new();
    if count > 0 {
        for (at, factor) in call.values.iter().enumerate() {
            let ty = factor_type(at, factor)?;
            let items = elements(factor).iter().map(|item| convert(item, &ty));
            factors.push(items.collect::<Result<Vec<_>, _>>()?);
        }
    }
    let rows = (0..count).map(|row| {
        let mut stride = count;
        Value::tuple(factors.iter().map(|factor| {
            stride /= factor.len();
            factor[row / stride % factor.len()].clone()
        }))
    });
    let rows: Vec<_> = rows.collect();
    // The rows share their strings, but sorting a set of them would write each out.
    if rows.iter().map(Value::size).fold(0, u64::saturating_add) > limits::VALUE_SIZE {
        return Err(Exceeded::Size.into());
    }
    if rows.windows(2).any(|pair| pair[0].ty() != pair[1].ty()) {
        return Err("the elements of each argument must share a type".into());
    }
    let product = match &call.ty {
        Type::Set(row) => Value::set(row, rows),
        _ => Value::list(call.element_type(), rows),
    };
    Ok(product.with_marks(marks))
}
