//! `ignore_changes`: putting stored values in the place of configured ones.

use trueform_config::IgnoreChanges;
use trueform_contract::Block;
use trueform_value::{Data, Marks, Path, Step, Type, Value};

use crate::secrets::{is_equally_sensitive, part_at};

/// `wanted`, with each ignored part as `prior` has it.
pub(super) fn apply(
    ignored: &IgnoreChanges,
    schema: &Block,
    prior: &Value,
    wanted: &Value,
) -> Value {
    match ignored {
        _ if prior.is_null() => wanted.clone(),
        IgnoreChanges::All => schema.arguments_of(prior),
        IgnoreChanges::Paths(paths) => {
            let mut paths: Vec<_> = paths.iter().map(|(path, _)| path).collect();
            paths.retain(|path| {
                let name = path.steps().first().and_then(Step::name).unwrap_or_default();
                schema.attributes().get(name).is_none_or(|it| it.presence.is_configurable())
            });
            paths.sort_by(|a, b| a.order(b));
            let paths: Vec<_> = paths.iter().map(|path| path.steps()).collect();
            if paths.is_empty() || prior.deep_marks().is_empty() {
                return keep(&paths, prior, wanted);
            }
            // `prior` has the marks that the schema gives, and `lost_marks` must find them in both.
            keep(&paths, prior, &schema.mark_sensitive(wanted))
        }
    }
}

/// [`apply`], with the quirks that Terraform has in reading a path and in marking what it keeps.
pub(super) fn apply_as_terraform(
    ignored: &IgnoreChanges,
    schema: &Block,
    prior: &Value,
    wanted: &Value,
) -> Value {
    let IgnoreChanges::Paths(written) = ignored else {
        return apply(ignored, schema, prior, wanted);
    };
    let mut paths = Vec::new();
    let mut to_mark = Vec::new();
    for (path, span) in written {
        let (whole, key) = match path.steps() {
            [whole @ .., Step::Index(key)] if key.as_str().is_some() => (whole, Some(key)),
            whole => (whole, None),
        };
        let (Some(old), Some(new)) = (strictly_at(prior, whole), strictly_at(wanted, whole)) else {
            continue;
        };
        if key.is_some() && matches!(new.ty(), Type::Map(_)) {
            paths.push((path.clone(), span.clone()));
        } else if old.unmarked() != new.unmarked() || !is_equally_sensitive(&old, &new) {
            // A key into anything but a map stands for the whole value.
            let path: Path = whole.iter().cloned().collect();
            if old.marks().is_sensitive() {
                to_mark.push(path.clone());
            }
            paths.push((path, span.clone()));
        }
    }
    let kept = apply(&IgnoreChanges::Paths(paths), schema, prior, wanted);
    kept.mark_paths(&to_mark, Marks::SENSITIVE)
}

/// `wanted`, with the parts at `paths` as `prior` has them.
pub(crate) fn keep_paths(paths: &[Path], prior: &Value, wanted: &Value) -> Value {
    let mut paths: Vec<_> = paths.iter().map(Path::steps).collect();
    paths.sort_by(|a, b| Step::order_all(a, b));
    keep(&paths, prior, wanted)
}

/// [`part_at`], unless `steps` have a `.name` into a map or a `["key"]` into an object.
pub(crate) fn strictly_at(value: &Value, steps: &[Step]) -> Option<Value> {
    for (length, step) in steps.iter().enumerate() {
        if let (Step::Attr(_), Type::Map(_)) | (Step::Index(_), Type::Object(_)) =
            (step, value.at(&steps[..length])?.ty())
        {
            return None;
        }
    }
    part_at(value, steps)
}

/// `paths` are sorted. They are followed together, so that each collection is rebuilt only once.
fn keep(paths: &[&[Step]], prior: &Value, wanted: &Value) -> Value {
    match paths.first() {
        None => return wanted.clone(),
        Some([]) => return prior.clone(),
        Some(_) => {}
    }
    let Type::Map(element) = wanted.ty() else { return keep_inside(paths, prior, wanted) };
    let mut keys = Vec::new();
    let mut deeper = Vec::new();
    for &path in paths {
        match path {
            [last] => keys.extend(last.name()),
            _ => deeper.push(path),
        }
    }
    keep_entries(&keys, element, prior, &keep_inside(&deeper, prior, wanted))
}

/// Follows each of the sorted `paths`, none of them empty, into the part that both values have.
fn keep_inside(paths: &[&[Step]], prior: &Value, wanted: &Value) -> Value {
    if paths.is_empty() || matches!(wanted.data(), Data::Set(_)) {
        return wanted.clone();
    }
    let is_uniform = wanted.ty().element().is_some();
    wanted.map_children(|step, new| {
        let start = paths.partition_point(|path| path[0].order(step).is_lt());
        let below = paths[start..].iter().take_while(|path| path[0].order(step).is_eq());
        let below: Vec<_> = below.map(|path| &path[1..]).collect();
        let old = if below.is_empty() { None } else { prior.at(std::slice::from_ref(step)) };
        let Some(old) = old else { return new.clone() };
        let old = old.clone().with_marks(lost_marks(prior, wanted));
        let fits = |kept: &Value| !is_uniform || kept.ty() == new.ty();
        let kept = keep(&below, &old, new);
        if fits(&kept) {
            return kept;
        }
        // The elements of a collection share a type, so a path that would change it is passed over.
        below.iter().fold(new.clone(), |so_far, &path| {
            let kept = keep(&[path], &old, &so_far);
            if fits(&kept) { kept } else { so_far }
        })
    })
}

/// A map's key is ignored whether it is changed, added or removed. `keys` are sorted.
fn keep_entries(keys: &[&str], element: &Type, prior: &Value, wanted: &Value) -> Value {
    let old = keys.iter().filter_map(|key| prior.as_entries()?.entry(key));
    let old: Vec<_> = old.filter(|(_, old)| old.ty() == element).collect();
    if keys.is_empty() || wanted.is_unknown() || (wanted.is_null() && old.is_empty()) {
        return wanted.clone();
    }
    let others = wanted.as_entries().cloned().unwrap_or_default().into_iter();
    let others = others.filter(|(name, _)| keys.binary_search(&&**name).is_err());
    let lost = lost_marks(prior, wanted);
    let old = old.into_iter().map(|(key, old)| (key.clone(), old.clone().with_marks(lost)));
    Value::map(element, others.chain(old)).with_marks(wanted.marks())
}

/// The marks that a part must take with it from the container `prior` into `wanted`, to stay hidden.
/// It must take no others: what is marked is stored, so one more mark would plan an update.
fn lost_marks(prior: &Value, wanted: &Value) -> Marks {
    prior.marks().without(wanted.marks())
}
