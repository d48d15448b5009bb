//! The settings that a user gives to a backend.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value as Json};
use trueform_os::Environment;
use trueform_value::{Code, Diagnostic, Type, Value, convert, did_you_mean, json};

use crate::backend::Backend;
use crate::kind::Kind;
use crate::reader::Reader;
use crate::{azurerm, gcs, http, kubernetes, local, pg, s3, tfe};

const KINDS: &[&Kind] = &[
    &local::KIND,
    &azurerm::KIND,
    &tfe::CLOUD,
    &gcs::KIND,
    &http::KIND,
    &kubernetes::KIND,
    &pg::KIND,
    &tfe::REMOTE,
    &s3::KIND,
];

/// The other types of backend that Terraform has.
const NOT_BUILT: &[&str] = &["consul", "cos", "inmem", "oci", "oss"];

/// Fails unless Terraform has a backend of this type, whether or not trueform does.
pub fn check_kind_exists(name: &str) -> Result<(), Diagnostic> {
    let all = || KINDS.iter().map(|kind| kind.name).chain(NOT_BUILT.iter().copied());
    if all().any(|known| known == name) {
        return Ok(());
    }
    let hint = did_you_mean(name, all());
    let detail = format!("No type of backend is named {name:?}.{hint}");
    Err(Diagnostic::error(Code::Backend, "Unknown backend type", detail))
}

fn kind_named(name: &str) -> Result<&'static Kind, Diagnostic> {
    check_kind_exists(name)?;
    KINDS.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
        let built: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
        let detail = format!("trueform has the backends {}, and not {name:?}.", built.join(", "));
        Diagnostic::error(Code::Unsupported, "Unsupported backend", detail)
    })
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
        Ok(Self { kind: kind_named(kind)?, values: BTreeMap::new() })
    }

    /// Whether a command line gives this setting as an expression, rather than as plain text.
    pub fn is_compound(&self, name: &str) -> bool {
        self.kind.types().get(name).is_some_and(|ty| !ty.is_primitive())
    }

    /// Whether a configuration gives this setting as a nested block.
    pub fn is_block(&self, name: &str) -> bool {
        self.kind.is_block(name)
    }

    /// Sets or replaces one setting. A block is an object, alone or in a list. No error repeats the
    /// value, which may be a secret.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let value = match value.as_elements() {
            Some([only]) if self.is_block(name) => only,
            _ => value,
        };
        if value.is_null() {
            self.values.remove(name);
            return Ok(());
        }
        let members = value.as_entries().into_iter().flat_map(|entries| entries.iter());
        let members = members.filter(|(_, value)| !value.is_null()).map(|(name, _)| &**name);
        self.kind.check(name, members)?;
        let Some(ty) = self.kind.types().remove(name) else {
            return Err(invalid(format!("{name} must be of type inside an object.")));
        };
        let converted = convert(&value.unmarked(), &ty)
            .map_err(|_| invalid(format!("{name} must be of type {}.", ty.describe())))?;
        self.values.insert(name.into(), converted);
        Ok(())
    }

    /// The number by which Terraform notices that a `backend` block has changed since `init`.
    pub fn hash(&self) -> u32 {
        let mut all = self.values.clone();
        for name in self.kind.types().into_keys() {
            if !self.kind.only_in_opentofu.contains(&name) {
                all.entry(name.into()).or_insert(Value::null(Type::Dynamic));
            }
        }
        let whole = Value::tuple([Value::string(self.kind.name), Value::object(all)]);
        crc32fast::hash(whole.sort_key().as_bytes())
    }

    /// What has been gathered.
    pub fn settings(&self) -> Result<Settings, Diagnostic> {
        let object = Value::object(self.values.clone());
        let mut types = self.kind.types();
        types.retain(|name, _| self.values.contains_key(*name));
        let encoded = json::encode(&object, &Type::object(types)).ok();
        let Some(values) = encoded.and_then(|encoded| serde_json::to_value(encoded).ok()) else {
            return Err(invalid("Every setting must be known and finite.".into()));
        };
        Settings::from_json(self.kind.name, &values)
    }
}

fn invalid(detail: String) -> Diagnostic {
    Diagnostic::error(Code::Backend, "Invalid backend setting", detail)
}

/// A type of backend, with the settings that it has been given.
#[derive(Clone)]
pub struct Settings {
    kind: &'static Kind,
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
        let kind = kind_named(kind)?;
        let mut values = values.clone();
        for (name, value) in values.as_object_mut().into_iter().flatten() {
            // OpenTofu records some blocks in a list, of one or none.
            if kind.is_block(name) && value.is_array() {
                *value = value.get(0).cloned().unwrap_or_default();
            }
        }
        let values = without_nulls(&values);
        for (name, value) in values.as_object().into_iter().flatten() {
            kind.check(
                name,
                value.as_object().into_iter().flat_map(Map::keys).map(String::as_str),
            )?;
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

    /// The backend that these describe, with `environment` filling in what they leave out. A
    /// relative path starts from `folder`. Nothing is contacted until the backend is used.
    pub fn open(
        &self,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Arc<dyn Backend>, Diagnostic> {
        (self.kind.open)(&Reader {
            kind: self.kind.name,
            values: &self.values,
            environment,
            folder,
        })
    }
}

fn without_nulls(json: &Json) -> Json {
    let Some(object) = json.as_object() else { return json.clone() };
    let set = object.iter().filter(|(_, value)| !value.is_null());
    Json::Object(set.map(|(name, value)| (name.clone(), without_nulls(value))).collect())
}
