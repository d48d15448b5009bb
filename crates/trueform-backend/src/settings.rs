//! A backend's settings: which exist, their types, and their values.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::{Map, Value as Json};
use trueform_value::{Code, Diagnostic, Type, Value, convert, json};

use crate::{Backend, environment, http, local, pg, s3};

const KINDS: [&Kind; 4] = [&local::KIND, &http::KIND, &pg::KIND, &s3::KIND];

/// One type of backend.
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// Names with their shape. A dot puts one inside an object. Terraform's must all be here, also
    /// those that we refuse, since each counts in [`Declaration::hash`].
    pub(crate) settings: &'static [(Shape, &'static [&'static str])],
    pub(crate) only_in_opentofu: &'static [&'static str],
    pub(crate) unsupported: &'static [&'static str],
    pub(crate) open: fn(&Settings) -> Opened,
}

/// A backend, or a sentence on what is wrong with its settings.
pub(crate) type Opened = Result<Arc<dyn Backend>, String>;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Flag,
    Number,
    Set,
    Map,
}

impl Kind {
    fn named(name: &str) -> Result<&'static Kind, Diagnostic> {
        KINDS.into_iter().find(|kind| kind.name == name).ok_or_else(|| {
            let detail = format!("trueform has local, http, pg and s3 backends, and not {name:?}.");
            Diagnostic::error(Code::Unsupported, "Unsupported backend", detail)
        })
    }

    /// The type of each setting whose name starts with `prefix`, by the rest of its name.
    fn types(&self, prefix: &str) -> BTreeMap<&'static str, Type> {
        let all =
            self.settings.iter().flat_map(|(shape, names)| names.iter().map(move |it| (shape, it)));
        let within = all.filter_map(|(shape, name)| Some((shape, name.strip_prefix(prefix)?)));
        let typed = within.map(|(shape, name)| match (name.split_once('.'), shape) {
            (Some((object, _)), _) => {
                let members = self.types(&format!("{prefix}{object}."));
                let optional = members.keys().map(|&name| name.into()).collect();
                (object, Type::object_with_optional(members.into_iter().collect(), optional))
            }
            (None, Shape::Text) => (name, Type::String),
            (None, Shape::Flag) => (name, Type::Bool),
            (None, Shape::Number) => (name, Type::Number),
            (None, Shape::Set) => (name, Type::set(Type::String)),
            (None, Shape::Map) => (name, Type::map(Type::String)),
        });
        typed.collect()
    }

    /// Refuses a setting that does not exist or is not supported, and likewise for its members.
    fn check(&self, name: &str, members: &[&str]) -> Result<(), Diagnostic> {
        let mut all = self.settings.iter().flat_map(|(_, names)| *names);
        let is_object = all.clone().any(|it| it.split_once('.').is_some_and(|it| it.0 == name));
        if is_object {
            return members.iter().try_for_each(|it| self.check(&format!("{name}.{it}"), &[]));
        }
        let detail = if self.unsupported.contains(&name) {
            format!("trueform's {} backend does not support {name}.", self.name)
        } else if all.any(|known| *known == name) {
            return Ok(());
        } else {
            format!("trueform's {} backend has no setting {name}.", self.name)
        };
        Err(Diagnostic::error(Code::Unsupported, "Unsupported backend setting", detail))
    }
}

/// Settings as they are being gathered from a configuration and a command line.
#[derive(Clone)]
pub struct Declaration {
    kind: &'static Kind,
    values: BTreeMap<String, Value>,
}

impl Declaration {
    /// A backend of the type `kind`, with nothing set.
    pub fn new(kind: &str) -> Result<Self, Diagnostic> {
        Ok(Self { kind: Kind::named(kind)?, values: BTreeMap::new() })
    }

    /// Whether a command line gives this setting as an expression, rather than as plain text.
    pub fn is_compound(&self, name: &str) -> bool {
        self.kind.types("").get(name).is_some_and(|ty| !ty.is_primitive())
    }

    /// Sets or replaces one setting. No error repeats its value, which may be a secret.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        if value.is_null() {
            self.values.remove(name);
            return Ok(());
        }
        let members = value.as_entries().into_iter().flat_map(|entries| entries.iter());
        let members = members.filter(|(_, value)| !value.is_null()).map(|(name, _)| &**name);
        self.kind.check(name, &members.collect::<Vec<_>>())?;
        let ty = self.kind.types("").remove(name);
        let invalid = || {
            let wanted = ty.as_ref().map_or("inside an object".into(), Type::describe);
            Diagnostic::error(
                Code::Backend,
                "Invalid backend setting",
                format!("{name} must be of type {wanted}."),
            )
        };
        let converted = ty.as_ref().and_then(|ty| convert(&value.unmarked(), ty).ok());
        self.values.insert(name.into(), converted.ok_or_else(invalid)?);
        Ok(())
    }

    /// The number by which Terraform notices that a `backend` block has changed since `init`.
    pub fn hash(&self) -> u32 {
        let unset = (self.kind.types("").into_iter())
            .filter(|(name, _)| !self.kind.only_in_opentofu.contains(name))
            .map(|(name, _)| (name.to_owned(), Value::null(Type::Dynamic)));
        let all: BTreeMap<_, _> = unset.chain(self.values.clone()).collect();
        let whole = Value::tuple([Value::string(self.kind.name), Value::object(all)]);
        crc32fast::hash(whole.sort_key().as_bytes())
    }

    /// What has been gathered.
    pub fn settings(&self) -> Result<Settings, Diagnostic> {
        let object = Value::object(self.values.clone());
        let values = json::encode(&object, object.ty()).ok();
        let values =
            values.and_then(|values| serde_json::to_value(values).ok()).ok_or_else(|| {
                Diagnostic::error(
                    Code::Backend,
                    "Invalid backend setting",
                    "Every setting must be known and finite.",
                )
            })?;
        Settings::from_json(self.kind.name, &values)
    }
}

/// A type of backend, with the settings that it has been given.
#[derive(Clone)]
pub struct Settings {
    pub(crate) kind: &'static Kind,
    /// An object with no nulls at any depth.
    values: Json,
}

/// The local backend, which serves a configuration that names none.
impl Default for Settings {
    fn default() -> Self {
        Self { kind: &local::KIND, values: Map::new().into() }
    }
}

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        self.kind.name == other.kind.name && self.values == other.values
    }
}

impl Settings {
    /// Reads what an `init` recorded, whichever tool ran it.
    pub fn from_json(kind: &str, values: &Json) -> Result<Self, Diagnostic> {
        let (kind, values) = (Kind::named(kind)?, without_nulls(values));
        for (name, value) in values.as_object().into_iter().flatten() {
            let members = value.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            kind.check(name, &members.collect::<Vec<_>>())?;
        }
        Ok(Self { kind, values })
    }

    /// The type of backend.
    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    /// The values, as `init` records them. They may hold secrets.
    pub fn as_json(&self) -> &Json {
        &self.values
    }

    pub(crate) fn get(&self, name: &str) -> &Json {
        name.split('.').fold(&self.values, |object, member| &object[member])
    }

    /// A setting as text, or else the first of `variables` that is set.
    pub(crate) fn text(&self, name: &str, variables: &[&str]) -> Option<String> {
        match self.get(name) {
            Json::String(text) if !text.is_empty() => Some(text.clone()),
            Json::Null | Json::String(_) => variables.iter().find_map(|name| environment(name)),
            other => Some(other.to_string()),
        }
    }

    pub(crate) fn required(&self, name: &str, variables: &[&str]) -> Result<String, String> {
        self.text(name, variables).ok_or_else(|| {
            format!(
                "{name} is required. Set it in the backend block, or with `init -backend-config`"
            )
        })
    }

    pub(crate) fn parsed<T: FromStr>(
        &self,
        name: &str,
        variables: &[&str],
    ) -> Result<Option<T>, String> {
        let parsed = self.text(name, variables).map(|text| text.parse());
        parsed.transpose().map_err(|_| format!("The value of {name} is not valid"))
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        *self.get(name) == true
    }

    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        serde_json::from_value(self.get(name).clone()).unwrap_or_default()
    }

    pub(crate) fn map(&self, name: &str) -> BTreeMap<String, String> {
        serde_json::from_value(self.get(name).clone()).unwrap_or_default()
    }
}

fn without_nulls(json: &Json) -> Json {
    let Some(object) = json.as_object() else { return json.clone() };
    let set = object.iter().filter(|(_, value)| !value.is_null());
    Json::Object(set.map(|(name, value)| (name.clone(), without_nulls(value))).collect())
}
