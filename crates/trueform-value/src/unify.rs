//! Finding one type that several can convert to.

use crate::{Fields, Type, can_convert};

/// The most specific type that all of `types` may convert to, if there is one.
///
/// Strings win over other primitives, lists over sets and tuples, and maps over objects whose
/// attributes differ. [`Type::Dynamic`] gives way to a primitive, but beside a compound type it
/// leaves the result undecided.
pub fn unify<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    unify_all(types.into_iter().collect())
}

fn unify_all(mut types: Vec<&Type>) -> Option<Type> {
    #[derive(PartialEq)]
    struct UnifiedWith(Type);
    types.dedup();
    match types[..] {
        [large, other] | [other, large] if large.derived().is_some() => {
            large.derive(UnifiedWith(other.clone()), || unify_afresh(vec![large, other]))
        }
        _ => unify_afresh(types),
    }
}

fn unify_afresh(mut types: Vec<&Type>) -> Option<Type> {
    types.sort();
    types.dedup();
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let decided: Vec<&Type> = types.iter().copied().filter(|ty| **ty != Type::Dynamic).collect();
    let first = decided.first()?;
    let all = |test: fn(&Type) -> bool| decided.iter().all(|ty| test(ty));
    let same_kind =
        decided.iter().all(|ty| std::mem::discriminant(*ty) == std::mem::discriminant(*first));
    if same_kind && !first.is_primitive() && decided.len() < types.len() {
        return Some(Type::Dynamic);
    }
    let parts = || unify_all(decided.iter().flat_map(|ty| parts_of(ty)).collect());
    // Tuples or objects first agree on an element among themselves, and then with the collections.
    let in_two_steps = || {
        let (open, fixed): (Vec<&Type>, Vec<&Type>) =
            decided.iter().partition(|ty| ty.element().is_some());
        let inner: Vec<_> = fixed.into_iter().flat_map(parts_of).collect();
        let inner = if inner.is_empty() { None } else { Some(unify_all(inner)?) };
        unify(open.into_iter().filter_map(Type::element).chain(&inner))
    };
    let structural = match first {
        Type::Set(_) if same_kind => parts().map(Type::set),
        Type::Tuple(_) if same_kind => unify_tuples(&decided),
        Type::Object(_) if same_kind => unify_objects(&decided),
        _ if all(|ty| matches!(ty, Type::List(_) | Type::Tuple(_))) => {
            in_two_steps().map(Type::list)
        }
        _ if all(|ty| matches!(ty, Type::Map(_) | Type::Object(_))) => {
            in_two_steps().map(Type::map)
        }
        _ => None,
    };
    let fits = |target: &Type| types.iter().all(|ty| can_convert(ty, target));
    let structural = structural.filter(fits);
    if structural.is_some() || (same_kind && !first.is_primitive()) {
        return structural;
    }
    let mut candidates = types.clone();
    candidates.sort_by_cached_key(|ty| preference(ty));
    candidates.into_iter().find(|candidate| fits(candidate)).cloned()
}

/// The types of the elements or attributes of `ty`.
pub(crate) fn parts_of(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(object) => object.attributes.values().collect(),
        _ => ty.element().into_iter().collect(),
    }
}

fn unify_tuples(tuples: &[&Type]) -> Option<Type> {
    let rows: Vec<Vec<&Type>> = tuples.iter().map(|ty| parts_of(ty)).collect();
    let width = rows.first()?.len();
    if rows.iter().any(|row| row.len() != width) {
        return unify(rows.into_iter().flatten()).map(Type::list);
    }
    let columns = (0..width).map(|at| unify(rows.iter().map(|row| row[at])));
    columns.collect::<Option<Vec<_>>>().map(Type::tuple)
}

fn unify_objects(objects: &[&Type]) -> Option<Type> {
    let rows: Vec<&Fields<Type>> = objects.iter().filter_map(|ty| ty.attributes()).collect();
    let first = rows.first()?;
    if rows.iter().any(|row| !row.keys().eq(first.keys())) {
        return unify(rows.iter().flat_map(|row| row.values())).map(Type::map);
    }
    let columns =
        first.try_map(|name, _| unify(rows.iter().filter_map(|row| row.get(name))).ok_or(()));
    columns.ok().map(Type::object)
}

/// Lower sorts first, as the better target.
fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String | Type::List(_) | Type::Map(_) => 0,
        Type::Bool | Type::Number | Type::Tuple(_) | Type::Object(_) => 1,
        Type::Set(_) => 2,
        Type::Dynamic => 3,
    };
    std::iter::once(rank).chain(ty.element().map(preference).unwrap_or_default()).collect()
}
