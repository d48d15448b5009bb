//! Checking a configuration. Each rule runs as soon as its own inputs are known.

use super::inputs;
use super::pairing::all_differ;
use crate::location::{Location, Step};
use crate::schema::meaning::{Scope, fingerprint};
use crate::schema::{Constraint, Field, Kind, Schema, Shape, Test};
use crate::{Error, Value};

/// Everything that is wrong with `config`, which is as the user wrote it.
pub(crate) fn config(schema: &Schema, config: &Value) -> Vec<Error> {
    let mut errors = Vec::new();
    object(schema, config, &Location::default(), &mut errors);
    errors
}

/// A warning for each deprecated input that `config` sets.
pub(crate) fn deprecations(schema: &Schema, config: &Value) -> Vec<Error> {
    let mut warnings = Vec::new();
    for field in &schema.fields {
        let config = config.get(&field.name);
        if let Some(advice) = &field.deprecation
            && is_set(field, config) == Some(true)
        {
            warnings.push(Error::new(advice).at(&field.name));
        }
        let inner = deprecations_within(&field.shape, config);
        warnings.extend(inner.into_iter().map(|warning| warning.at(&field.name)));
    }
    warnings
}

fn deprecations_within(shape: &Shape, config: &Value) -> Vec<Error> {
    let under = |shape, (step, item)| {
        let found = deprecations_within(shape, item).into_iter();
        found.map(move |warning| warning.under(std::slice::from_ref(&step)))
    };
    match &shape.kind {
        _ if !shape.has_field(&|field| field.deprecation.is_some()) => Vec::new(),
        Kind::Object(schema) => deprecations(schema, config),
        Kind::List(shape, arrangement) => {
            let items = config.items().iter().enumerate();
            items.flat_map(|(at, item)| under(shape, (arrangement.step(at), item))).collect()
        }
        Kind::Map(shape) => {
            let entries = config.entries().iter();
            entries.flat_map(|(key, item)| under(shape, (Step::Key(key.clone()), item))).collect()
        }
        _ => Vec::new(),
    }
}

/// None while that is not known.
fn is_set(field: &Field, config: &Value) -> Option<bool> {
    match config {
        Value::Unknown => None,
        Value::Null => Some(false),
        blocks if field.block && field.shape.element().is_some() => {
            Some(blocks.children().next().is_some())
        }
        _ => Some(true),
    }
}

/// [`is_set`], for a path such as `network.subnet`. One element that sets it is enough.
fn is_path_set(schema: &Schema, path: &str, config: &Value) -> Option<bool> {
    let Some((name, rest)) = path.split_once('.') else {
        return is_set(schema.get(path)?, config.get(path));
    };
    is_set_within(&schema.get(name)?.shape, rest, config.get(name))
}

fn is_set_within(shape: &Shape, path: &str, config: &Value) -> Option<bool> {
    match &shape.kind {
        _ if *config == Value::Unknown => None,
        Kind::Object(schema) => is_path_set(schema, path, config),
        Kind::List(element, _) | Kind::Map(element) => {
            let mut any = Some(false);
            for item in config.children() {
                match is_set_within(element, path, item) {
                    Some(true) => return Some(true),
                    Some(false) => {}
                    None => any = None,
                }
            }
            any
        }
        _ => Some(false),
    }
}

/// The outermost attribute of a path such as `network.subnet`.
fn outermost(path: &str) -> &str {
    path.split_once('.').map_or(path, |(name, _)| name)
}

/// Everything that is wrong with one value.
pub(crate) fn alone(shape: &Shape, config: &Value) -> Vec<Error> {
    let mut errors = Vec::new();
    value(shape, config, &Location::default(), &mut errors);
    errors
}

fn object(schema: &Schema, config: &Value, at: &Location, errors: &mut Vec<Error>) {
    let mut invalid = Vec::new();
    for field in schema.fields.iter().filter(|field| !field.is_output()) {
        let config = config.get(&field.name);
        let at = at.attr(&field.name);
        let before = errors.len();
        if config.is_null() && field.is_required() {
            let message = match &field.env {
                Some(variable) => format!("must be set, here or in {variable}"),
                None => "must be set".to_owned(),
            };
            errors.push(Error::new(message).under(at.steps()));
        } else if !field.is_sentinel(config) {
            value(&field.shape, config, &at, errors);
        }
        if errors.len() > before {
            invalid.push(field.name.as_str());
        }
    }
    for constraint in &schema.constraints {
        if !constraint.fields.iter().any(|name| invalid.contains(&outermost(name))) {
            errors.extend(breach(schema, constraint, config).map(|error| error.under(at.steps())));
        }
    }
}

fn value(shape: &Shape, config: &Value, at: &Location, errors: &mut Vec<Error>) {
    if matches!(config, Value::Null | Value::Unknown) {
        return;
    }
    let before = errors.len();
    let mut element = |shape: &Shape, item: &Value, step| {
        let at = at.join(step);
        if item.is_null() && !shape.nullable {
            errors.push(Error::new("must not be null").under(at.steps()));
        }
        value(shape, item, &at, errors);
    };
    match &shape.kind {
        Kind::List(shape, arrangement) => {
            for (index, item) in config.items().iter().enumerate() {
                element(shape, item, arrangement.step(index));
            }
        }
        Kind::Map(shape) => {
            for (key, item) in config.entries() {
                element(shape, item, Step::Key(key.clone()));
            }
        }
        Kind::Object(schema) => object(schema, config, at, errors),
        _ => {}
    }
    // Unknown elements of a set may turn out equal, so not even its size is known.
    let is_set = matches!(&shape.kind, Kind::List(_, arrangement) if arrangement.set);
    let complete = errors.len() == before && config.is_known();
    if is_set && complete && has_duplicate_objects(shape, config) {
        errors.push(Error::new("two elements of this set mean the same").under(at.steps()));
    }
    let mut rules = shape.rules.iter().filter(|r| complete || r.counts_only && !is_set).peekable();
    if rules.peek().is_some() {
        let filled = shape.map_objects(config, &|schema, object| {
            inputs::wanted(schema, &inputs::with_defaults(schema, object))
        });
        errors.extend(
            rules.find_map(|rule| (rule.check)(&filled).err()).map(|e| e.under(at.steps())),
        );
    }
}

/// Such elements would be planned as one, which the engine refuses.
fn has_duplicate_objects(set: &Shape, config: &Value) -> bool {
    let Some(element) = set.element().filter(|element| element.schema().is_some()) else {
        return false;
    };
    let filled = set.map_objects(config, &inputs::with_defaults);
    let meanings = filled.items().iter().map(|item| fingerprint(element, item, Scope::Inputs));
    !all_differ(&meanings.collect::<Vec<_>>())
}

fn breach(schema: &Schema, constraint: &Constraint, config: &Value) -> Option<Error> {
    let names = &constraint.fields;
    let state = |name: &String| is_path_set(schema, name, config);
    let set: Vec<_> = names.iter().filter(|name| state(name) == Some(true)).collect();
    let all_unset = names.iter().all(|name| state(name) == Some(false));
    let (first, others) = names.split_first()?;
    let (about, message) = match &constraint.test {
        Test::Conflicts if state(first)? => {
            let other = others.iter().find(|name| state(name) == Some(true))?;
            (first, format!("cannot be set together with `{other}`"))
        }
        Test::Requires if state(first)? => {
            let other = others.iter().find(|name| state(name) == Some(false))?;
            (first, format!("can be set only together with `{other}`"))
        }
        Test::ExactlyOne if set.len() > 1 || all_unset => {
            (set.get(1).copied().unwrap_or(first), format!("set exactly one of {}", list(names)))
        }
        Test::AtLeastOne if all_unset => (first, format!("set at least one of {}", list(names))),
        Test::Custom(check) => {
            let arguments =
                inputs::arguments(schema, names, &inputs::with_defaults(schema, config));
            if !arguments.is_known() {
                return None;
            }
            let error = check(&arguments).err()?;
            return Some(if error.is_located() { error } else { error.at(first) });
        }
        _ => return None,
    };
    let message = if about.contains('.') { format!("`{about}`: {message}") } else { message };
    Some(Error::new(message).at(outermost(about)))
}

pub(crate) fn list(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
