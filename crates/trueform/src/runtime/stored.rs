//! Stored attributes, brought to the current schema from an older one, another type or another SDK.

use std::collections::BTreeMap;

use trueform_contract::{Stored, StoredAttributes};
use trueform_value::json::{self, Document};
use trueform_value::{Type, Value as Raw};

use crate::planning::{inputs, validate};
use crate::schema::{Conversion, Kind, Schema, Shape};
use crate::wire::schema::object_type;
use crate::wire::value::{inferred, to_raw};
use crate::{Error, Result, Value};

/// Attributes on their way to a schema.
pub(super) struct Attributes {
    stored: BTreeMap<String, Document>,
    /// What conversions have set. Unlike in a state, a dynamic value here is not paired with its type.
    converted: BTreeMap<String, Value>,
}

impl Attributes {
    pub(super) fn parse(stored: &Stored) -> Result<Self> {
        let StoredAttributes::Json(text) = &stored.attributes else {
            let message = "the state is from Terraform 0.11 or earlier; import the object again";
            return Err(Error::new(message));
        };
        Ok(Self { stored: serde_json::from_str(text)?, converted: BTreeMap::new() })
    }

    /// The attributes of `stored`, for finding the secrets in them. Null if it cannot be read.
    pub(super) fn peek(stored: &Stored) -> Value {
        match &stored.attributes {
            StoredAttributes::Json(text) => Value::from_json(text).unwrap_or_default(),
            StoredAttributes::Flat(_) => Value::Null,
        }
    }

    /// `stored` after each upgrade between its version and that of `schema`.
    pub(super) fn upgraded(schema: &Schema, stored: &Stored) -> Result<Self> {
        if stored.version > schema.version {
            return Err(Error::new(format!(
                "the state has version {} of this type's schema, and the provider has only version \
                 {}; use the provider that wrote it, or a newer one",
                stored.version, schema.version
            )));
        }
        let mut attributes = Self::parse(stored)?;
        for (from, upgrade) in schema.upgrades.range(stored.version..) {
            let failed = |error| Error::new(format!("cannot upgrade from version {from}: {error}"));
            attributes.convert(upgrade).map_err(failed)?;
        }
        Ok(attributes)
    }

    pub(super) fn convert(&mut self, conversion: &Conversion) -> Result<()> {
        let stored = self
            .stored
            .iter()
            .map(|(name, part)| Ok((name.clone(), Value::from_raw(&json::infer(part)?))));
        let mut all = stored.collect::<Result<BTreeMap<_, _>>>()?;
        all.extend(self.converted.clone());
        let Value::Map(set) = conversion(&Value::Map(all))? else {
            return Err(Error::new("the provider's conversion did not give an object"));
        };
        self.converted.extend(set);
        Ok(())
    }

    /// The attributes that `schema` lacks are dropped, and those that it has gained are null.
    pub(super) fn decode(self, schema: &Schema) -> Result<Raw> {
        let mut all = self.stored;
        for (name, value) in self.converted {
            let Some(field) = schema.get(&name) else { continue };
            all.insert(name, as_stored(&field.shape, &value)?);
        }
        let mut object = Document::Object(all);
        fit(schema, &mut object);
        let raw = json::decode(&object, &object_type(schema))?;
        let state = Value::from_raw(&raw);
        let state = inputs::without_write_only(schema, &state);
        Ok(to_raw(schema, &inputs::with_local_defaults(schema, &state), &[&raw]))
    }
}

fn as_stored(shape: &Shape, value: &Value) -> Result<Document> {
    Ok(match (&shape.kind, value) {
        (Kind::Dynamic, _) => {
            serde_json::from_str(json::encode(&inferred(value), &Type::Dynamic)?.get())?
        }
        (Kind::Object(schema), Value::Map(_)) => {
            let members = schema.fields.iter().map(|field| {
                Ok((field.name.clone(), as_stored(&field.shape, value.get(&field.name))?))
            });
            Document::Object(members.collect::<Result<_>>()?)
        }
        _ => serde_json::from_str(&value.to_string())?,
    })
}

fn fit(schema: &Schema, object: &mut Document) {
    if let Document::Object(entries) = object {
        entries.retain(|name, _| schema.get(name).is_some());
        for field in &schema.fields {
            if let Some(value) = entries.get_mut(&field.name) {
                fit_part(&field.shape, value);
            }
        }
    }
}

fn fit_part(shape: &Shape, value: &mut Document) {
    match (&shape.kind, &mut *value) {
        // SDKv2 has no single block, only a list of at most one.
        (Kind::Object(schema), Document::Array(items)) if items.len() <= 1 => {
            *value = items.pop().unwrap_or(Document::Null);
            fit(schema, value);
        }
        (Kind::Object(schema), object) => fit(schema, object),
        (Kind::List(element, _), Document::Array(items)) => {
            items.iter_mut().for_each(|item| fit_part(element, item));
        }
        (Kind::Map(element), Document::Object(entries)) => {
            entries.values_mut().for_each(|item| fit_part(element, item));
        }
        // No user can have written this one, so it is SDKv2's way of saying unset.
        (Kind::String, Document::String(text))
            if text.is_empty()
                && shape.nullable
                && !validate::alone(shape, &"".into()).is_empty() =>
        {
            *value = Document::Null;
        }
        _ => {}
    }
}
