//! Our half's view of a block whose schema is the wrapped provider's: `provider` or `provider_meta`.

use trueform_contract::Block;
use trueform_value::Type;

use crate::Value;
use crate::schema::{Kind, Schema, Shape};
use crate::wire::schema::ty;

/// The ways in which our schema cannot be read from a block of the wrapped provider's.
pub(super) struct Faults<'a> {
    block: &'a str,
    /// The dotted paths of the fields that the wrapped provider may lack.
    ignored: &'a [String],
    found: Vec<String>,
}

impl<'a> Faults<'a> {
    /// Each fault, as a sentence for the provider's author.
    pub(super) fn of(
        block: &'a str,
        own: &Schema,
        wrapped: &Block,
        ignored: &'a [String],
    ) -> Vec<String> {
        let mut faults = Self { block, ignored, found: Vec::new() };
        faults.check_object(own, wrapped.ty(), "");
        faults.found
    }

    fn check_object(&mut self, own: &Schema, wrapped: &Type, prefix: &str) {
        for field in &own.fields {
            let at = format!("{prefix}{}", field.name);
            match wrapped.attributes().and_then(|all| all.get(&field.name)) {
                Some(wrapped) => self.check_part(&field.shape, wrapped, &at),
                None if is_among(&at, self.ignored) && !field.is_required() => {}
                None => self.add(&at, "no such argument"),
            }
        }
    }

    fn check_part(&mut self, own: &Shape, wrapped: &Type, at: &str) {
        match (&own.kind, wrapped) {
            (Kind::Dynamic, _)
            | (Kind::Bool, Type::Bool)
            | (Kind::Number, Type::Number)
            | (Kind::String, Type::String) => {}
            (Kind::List(own, _), Type::List(wrapped) | Type::Set(wrapped))
            | (Kind::Map(own), Type::Map(wrapped)) => self.check_part(own, wrapped, at),
            (Kind::Object(own), Type::Object(_)) => {
                self.check_object(own, wrapped, &format!("{at}."))
            }
            // SDKv2 has no single block, only a list of at most one.
            (Kind::Object(_), Type::List(element) | Type::Set(element))
                if element.attributes().is_some() =>
            {
                self.check_part(own, element, at);
            }
            _ => self.add(at, &format!("{wrapped}, and not {}", ty(own))),
        }
    }

    fn add(&mut self, at: &str, what_it_has: &str) {
        self.found.push(format!("{}.{at}: the wrapped provider has {what_it_has}", self.block));
    }
}

/// Whether the dotted `path` is one of `paths`, or leads into one.
pub(super) fn is_among(path: &str, paths: &[String]) -> bool {
    let mut rests = paths.iter().filter_map(|outer| path.strip_prefix(outer));
    rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Makes a secret of each field that `wrapped` calls sensitive, so that it is masked in our logs
/// and errors whatever its Rust type.
pub(super) fn inherit_secrets(own: &mut Schema, wrapped: &Block) {
    for field in &mut own.fields {
        let attribute = wrapped.attributes().get(&field.name);
        let nested = wrapped.nested().find(|(name, ..)| ***name == *field.name);
        let is_secret = match (nested, field.shape.leaf_schema_mut()) {
            _ if attribute.is_some_and(|attribute| attribute.sensitive) => true,
            (Some((.., block)), Some(members)) => {
                inherit_secrets(members, block);
                false
            }
            (Some((.., block)), None) => block.has_attribute(&|attribute| attribute.sensitive),
            (None, _) => false,
        };
        if is_secret {
            field.shape = field.shape.clone().sensitive();
        }
    }
}

/// What our half makes of a block.
pub(super) struct Reading {
    /// An object of our own schema.
    pub(super) value: Value,
    /// The dotted paths of what the user set, and `value` has no room for.
    pub(super) unread: Vec<String>,
}

impl Reading {
    pub(super) fn of(own: &Schema, written: &Value) -> Self {
        let mut unread = Vec::new();
        let value = read_object(own, written, "", &mut unread);
        unread.sort();
        unread.dedup();
        Self { value, unread }
    }

    /// Fills each unset argument from `prepared`, where SDKv2 has put its defaults and what it took
    /// from the environment. Its empty string means unset.
    pub(super) fn fill_from(&mut self, own: &Schema, prepared: &Value) {
        let defaults = Self::of(own, prepared).value;
        for (name, default) in defaults.entries() {
            if self.value.get(name).is_null() && default.as_str() != Some("") {
                self.value.set(name, default.clone());
            }
        }
    }
}

fn read_object(own: &Schema, object: &Value, prefix: &str, unread: &mut Vec<String>) -> Value {
    for (name, value) in object.entries() {
        if own.get(name).is_none() && is_set(value) {
            unread.push(format!("{prefix}{name}"));
        }
    }
    own.rebuild(object, |field, value| {
        Some(read_part(&field.shape, value, &format!("{prefix}{}", field.name), unread))
    })
}

fn read_part(own: &Shape, value: &Value, at: &str, unread: &mut Vec<String>) -> Value {
    match (&own.kind, value) {
        (Kind::Object(_), Value::List(blocks)) => {
            if blocks.len() > 1 {
                unread.push(format!("{at}[1]"));
            }
            blocks.first().map_or(Value::Null, |block| read_part(own, block, at, unread))
        }
        (Kind::Object(schema), _) => read_object(schema, value, &format!("{at}."), unread),
        (Kind::List(element, _), Value::List(items)) => {
            Value::List(items.iter().map(|item| read_part(element, item, at, unread)).collect())
        }
        (Kind::Map(element), Value::Map(entries)) => Value::map(
            entries.iter().map(|(key, item)| (key, read_part(element, item, at, unread))),
        ),
        _ => value.clone(),
    }
}

/// Blocks that were not written are an empty collection.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::List(items) => !items.is_empty(),
        Value::Map(entries) => !entries.is_empty(),
        _ => true,
    }
}
