//! What the SDK remembers about an object, in its private state.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use super::pairing::Elements;
use crate::location::Location;
use crate::schema::meaning::is_empty;
use crate::schema::{Field, Kind, Schema, Shape};
use crate::{Error, Result, Value};

/// Version 2 adds `doubt`, `lacks_once`, `renaming_to` and `rename_is_overdue`.
const VERSION: u32 = 2;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memo {
    /// Present until the object has been seen ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pending: Option<Pending>,
    /// The state came from the API alone, and has not been through an apply since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) imported: bool,
    /// Another SDK wrote the state, and it has not been through an apply since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) inherited: bool,
    #[serde(skip_serializing_if = "Doubt::is_empty")]
    pub(crate) doubt: Doubt,
    /// The create has not handed over its `once` outputs. If it ends that way, they are lost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lacks_once: bool,
    /// The id, as JSON, that an update was to give the object. No read has shown it there yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) renaming_to: Option<String>,
    /// A refresh has since found the object under its old id, so another may have taken the new one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) rename_is_overdue: bool,
    /// The author's own private data.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) notes: Notes,
    /// It only helps a child to find its parent, so a provider that drops it needs no new version.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) former_names: FormerNames,
    /// The [`Label`]s of the server defaults that the user has overridden.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) configured: BTreeSet<String>,
}

/// JSON texts, by key.
pub(crate) type Notes = BTreeMap<String, String>;

/// What each id field has been, the latest first.
pub(crate) type FormerNames = BTreeMap<String, Vec<String>>;

/// How far an unfinished create got.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pending {
    /// The id is known, but the author's create did not return: some inputs may not have been sent.
    Creating,
    Waiting,
    Failed(String),
}

/// Under one key and always present, so that another SDK's private state can be told from ours.
#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    trueform: Option<Versioned<T>>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    memo: T,
}

impl Memo {
    pub(crate) fn decode(private: &[u8]) -> Result<Self> {
        let envelope = serde_json::from_slice::<Envelope<serde_json::Value>>(private);
        match envelope.ok().and_then(|envelope| envelope.trueform) {
            None => {
                Ok(Self { inherited: true, notes: framework_notes(private), ..Self::default() })
            }
            Some(Versioned { version: 1..=VERSION, memo }) => Ok(serde_json::from_value(memo)?),
            Some(_) => Err(Error::new(
                "a newer release of this provider wrote the object's state; upgrade the provider",
            )),
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        // The oldest version that holds it all, so that users can go back to an earlier provider.
        let is_settled = self.doubt.is_empty() && !self.lacks_once && self.renaming_to.is_none();
        let version = if is_settled { 1 } else { VERSION };
        let envelope = Envelope { trueform: Some(Versioned { version, memo: self }) };
        serde_json::to_vec(&envelope).unwrap_or_default()
    }

    /// Notes the id, as JSON, that the object may yet turn up under, or that there is none.
    pub(crate) fn await_rename(&mut self, to: Option<String>) {
        self.renaming_to = to;
        self.rename_is_overdue = false;
    }

    /// The memo of `state`, which applying `config` gave.
    pub(crate) fn after_apply(schema: &Schema, config: &Value, state: &Value) -> Self {
        let mut seen = Overrides::new();
        collect(schema, config, state, &Label::default(), &mut seen);
        let mut configured = BTreeSet::new();
        for (label, Sources { user, server }) in seen {
            if server.is_empty() {
                configured.insert(label);
            } else {
                // Elements that nothing else tells apart are told by their values.
                configured.extend(user.difference(&server).map(|value| format!("{label}={value}")));
            }
        }
        Self { configured, ..Self::default() }
    }

    /// Whether the state, which has `value` for the input `field`, knows nothing of it, as opposed
    /// to saying that it is unset.
    pub(crate) fn lacks_record(&self, field: &Field, value: &Value, at: &Location) -> bool {
        let shape = &field.shape;
        if shape.unreadable && self.imported || self.doubt.covers(at) {
            return is_empty(shape, value);
        }
        // No write leaves a required value null, so the provider has gained this input since.
        let is_whole = shape.unreadable || shape.leaf().schema().is_none();
        value.is_null() && is_whole && !shape.nullable && self.pending.is_none()
    }

    /// Whether the user, rather than the server, chose `value`.
    pub(crate) fn is_configured(&self, label: &Label, value: &Value) -> bool {
        self.configured.contains(&label.0)
            || self.configured.contains(&format!("{}={value}", label.0))
    }
}

/// The Plugin Framework keeps JSON texts in base64, and begins its own keys with a dot.
fn framework_notes(private: &[u8]) -> Notes {
    let all: Notes = serde_json::from_slice(private).unwrap_or_default();
    let decode = |(key, text): (String, String)| {
        let json = String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?;
        let is_authors = !key.starts_with('.') && Value::from_json(&json).is_ok();
        if is_authors { Some((key, json)) } else { None }
    };
    all.into_iter().filter_map(decode).collect()
}

/// Names a field in a way that survives the insertion and reordering of elements.
#[derive(Clone, Default)]
pub(crate) struct Label(String);

impl Label {
    pub(crate) fn field(&self, name: &str) -> Self {
        Self([&self.0, ".", name].concat())
    }

    pub(crate) fn entry(&self, key: &str) -> Self {
        Self(format!("{}[{}]", self.0, Value::from(key)))
    }

    pub(crate) fn element(&self, elements: Elements, at: usize, item: &Value) -> Self {
        if !is_tracked(elements.shape) {
            Self::default()
        } else if elements.arrangement.is_positional() {
            Self(format!("{}[{at}]", self.0))
        } else {
            Self(format!("{}[{}]", self.0, elements.key(item)))
        }
    }
}

fn is_tracked(shape: &Shape) -> bool {
    shape.has_field(&|field| field.has_undeclared_default())
}

type Overrides = BTreeMap<String, Sources>;

#[derive(Default)]
struct Sources {
    user: BTreeSet<Value>,
    server: BTreeSet<Value>,
}

fn collect(schema: &Schema, config: &Value, state: &Value, at: &Label, seen: &mut Overrides) {
    if config.is_null() {
        return;
    }
    for field in &schema.fields {
        let config = config.get(&field.name);
        let state = state.get(&field.name);
        let at = at.field(&field.name);
        if field.has_undeclared_default() {
            let sources = seen.entry(at.0.clone()).or_default();
            let source =
                if field.is_open(config) { &mut sources.server } else { &mut sources.user };
            source.insert(state.clone());
        }
        if is_tracked(&field.shape) {
            collect_within(&field.shape, config, state, &at, seen);
        }
    }
}

fn collect_within(shape: &Shape, config: &Value, state: &Value, at: &Label, seen: &mut Overrides) {
    match &shape.kind {
        Kind::Object(schema) => collect(schema, config, state, at, seen),
        Kind::List(shape, arrangement) => {
            let elements = Elements { shape, arrangement };
            let positions = if arrangement.set {
                elements.reply_positions(config.items(), state.items())
            } else {
                (0..config.items().len()).map(Some).collect()
            };
            for (index, (config, position)) in config.items().iter().zip(positions).enumerate() {
                let state = position
                    .and_then(|position| state.items().get(position))
                    .unwrap_or(&Value::Null);
                collect_within(shape, config, state, &at.element(elements, index, config), seen);
            }
        }
        Kind::Map(shape) => {
            for (key, config) in config.entries() {
                collect_within(shape, config, state.get(key), &at.entry(key), seen);
            }
        }
        _ => {}
    }
}
