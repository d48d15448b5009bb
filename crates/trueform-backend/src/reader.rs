//! Reading a backend's settings, with the environment variables that stand in for them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use serde_json::Value as Json;
use trueform_os::Environment;
use trueform_value::{Code, Diagnostic};

/// Each method takes a setting's name, in which a dot leads into an object. Some also take the
/// `variables` to try, in order, if the setting is absent.
pub(crate) struct Reader<'a> {
    /// The type of backend, for messages.
    pub(crate) kind: &'static str,
    pub(crate) values: &'a Json,
    pub(crate) environment: &'a Environment,
    /// What a relative path starts from.
    pub(crate) folder: &'a Path,
}

impl Reader<'_> {
    /// The error for settings that cannot be used. `cause` is a sentence with no full stop.
    pub(crate) fn invalid(&self, cause: impl Display) -> Diagnostic {
        let summary = format!("Invalid settings for the {} backend", self.kind);
        Diagnostic::error(Code::Backend, summary, format!("{cause}."))
    }

    pub(crate) fn get(&self, name: &str) -> &Json {
        name.split('.').fold(self.values, |object, member| &object[member])
    }

    /// An empty string counts as absent.
    pub(crate) fn text(&self, name: &str, variables: &[&str]) -> Option<String> {
        match self.get(name) {
            Json::String(text) if !text.is_empty() => Some(text.clone()),
            Json::Null | Json::String(_) => {
                variables.iter().find_map(|it| self.environment.get(it))
            }
            other => Some(other.to_string()),
        }
    }

    pub(crate) fn required(&self, name: &str, variables: &[&str]) -> Result<String, Diagnostic> {
        self.text(name, variables).ok_or_else(|| {
            self.invalid(format!(
                "{name} is required. Set it in the backend block, or with `init -backend-config`"
            ))
        })
    }

    pub(crate) fn parsed<T: FromStr>(
        &self,
        name: &str,
        variables: &[&str],
    ) -> Result<Option<T>, Diagnostic> {
        let parsed = self.text(name, variables).map(|text| text.parse());
        parsed.transpose().map_err(|_| self.invalid(format!("The value of {name} is not valid")))
    }

    /// A variable may spell it in any of the ways that Terraform takes.
    pub(crate) fn flag(&self, name: &str, variables: &[&str]) -> Result<Option<bool>, Diagnostic> {
        match self.text(name, variables).as_deref() {
            None => Ok(None),
            Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(Some(true)),
            Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(Some(false)),
            Some(_) => Err(self.invalid(format!("The value of {name} must be true or false"))),
        }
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
