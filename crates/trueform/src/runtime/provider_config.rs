//! The provider's own configuration, and its defaults from the environment.

use crate::planning::{inputs, validate};
use crate::schema::{Field, Kind, Schema};
use crate::{Error, Result, Value};

/// `config` with unknowns for whatever the environment may yet set, so that validating it needs
/// no credentials.
pub(super) fn before_environment(schema: &Schema, config: &Value) -> Value {
    fill(schema, config, &|_, _| Value::Unknown)
}

/// `config` with what the environment sets, where `overrides` come before the process's own.
pub(super) fn with_environment(
    schema: &Schema,
    config: &Value,
    overrides: &[(String, String)],
) -> Value {
    fill(schema, config, &|field, variable| {
        let text = match overrides.iter().find(|(name, _)| name == variable) {
            Some((_, text)) => Some(text.clone()),
            None => std::env::var(variable).ok().filter(|text| !text.is_empty()),
        };
        text.map_or(Value::Null, |text| parse(field, text))
    })
}

fn fill(schema: &Schema, config: &Value, source: &dyn Fn(&Field, &str) -> Value) -> Value {
    schema.rebuild(config, |field, value| match &field.env {
        Some(variable) if value.is_null() => Some(source(field, variable)),
        _ => Some(field.shape.map_objects(value, &|schema, object| fill(schema, object, source))),
    })
}

/// Text that does not parse stays text, for validation to refuse.
fn parse(field: &Field, text: String) -> Value {
    match (&field.shape.kind, text.as_str()) {
        (Kind::String, _) => text.into(),
        (Kind::Bool, "1") => true.into(),
        (Kind::Bool, "0") => false.into(),
        _ => Value::from_json(&text).unwrap_or(text.into()),
    }
}

/// What `connect` is given, from a configuration with its environment.
pub(super) fn complete(schema: &Schema, config: &Value) -> Result<Value> {
    if let Some(field) = schema.fields.iter().find(|field| !config.get(&field.name).is_known()) {
        return Err(Error::new(format!(
            "its `{}` is not known until apply. Apply what it depends on first, with -target.",
            field.name
        )));
    }
    let errors: Vec<_> = validate::config(schema, config).iter().map(Error::to_string).collect();
    if errors.is_empty() {
        Ok(inputs::with_defaults(schema, config))
    } else {
        Err(Error::new(errors.join("; ")))
    }
}
