//! Where `login` puts a host's token, and `logout` takes it from.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};
use trueform_os::file::if_present;
use trueform_os::{Environment, RealDisk, atomic, user};
use trueform_value::{Code, Diagnostic, file_error};

use super::credentials::{token_variable, token_variable_name};
use super::helper::{Helper, NOT_INSTALLED};
use super::{CONFIG_VARIABLES, Settings};
use crate::hosts::normal_host;

/// The place for one host's token. `Display` names it.
pub struct TokenKeeper<'a> {
    host: &'a str,
    place: Place<'a>,
}

enum Place<'a> {
    File(PathBuf),
    Helper(&'a Helper),
}

/// The file that Terraform's `login` writes too.
fn credentials_file(environment: &Environment) -> Option<PathBuf> {
    Some(user::cli_config_folder(environment)?.join("credentials.tfrc.json"))
}

impl Settings {
    /// Where the token of `host` is kept, or would be. One that a person wrote is left to them.
    pub fn token_keeper<'a>(&'a self, host: &'a str) -> Result<TokenKeeper<'a>, Diagnostic> {
        let refuse = |detail| Diagnostic::error(Code::Setting, "Cannot change the token", detail);
        let own_file = credentials_file(&self.environment);
        let files = self.credentials.files_with(host);
        if let Some(file) = files.iter().find(|file| Some(*file) != own_file.as_ref()) {
            let file = file.display();
            return Err(refuse(format!("{file} has a credentials block for {host}. Remove it.")));
        }
        let place = match (&self.credentials.helper, own_file) {
            (Some(Helper { name, program: None, .. }), _) if files.is_empty() => {
                return Err(refuse(format!("{name} should keep it, but {NOT_INSTALLED}.")));
            }
            (Some(helper), _) if files.is_empty() => Place::Helper(helper),
            (_, Some(file)) => Place::File(file),
            (_, None) => return Err(refuse("There is no home folder to keep it in.".into())),
        };
        Ok(TokenKeeper { host, place })
    }
}

impl TokenKeeper<'_> {
    /// The variable, if one is set, because of which a token kept here would not be used.
    pub fn overridden_by(&self, environment: &Environment) -> Option<String> {
        if token_variable(environment, self.host).is_some() {
            return Some(token_variable_name(self.host));
        }
        let Place::File(_) = self.place else { return None };
        CONFIG_VARIABLES.into_iter().find(|name| environment.get(name).is_some()).map(Into::into)
    }

    /// Keeps `token` in place of any other.
    pub fn store(&self, token: &str) -> Result<(), Diagnostic> {
        match &self.place {
            Place::File(path) => replace(path, self.host, Some(token)).map(drop),
            Place::Helper(helper) => helper.store(self.host, token),
        }
    }

    /// Removes the token. It gives `false` if there is known to have been none.
    pub fn forget(&self) -> Result<bool, Diagnostic> {
        match &self.place {
            Place::File(path) => replace(path, self.host, None),
            Place::Helper(helper) => helper.forget(self.host).map(|()| true),
        }
    }
}

impl fmt::Display for TokenKeeper<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::File(path) => path.display().fmt(f),
            Place::Helper(helper) => f.write_str(&helper.name),
        }
    }
}

/// Changes the entry of `host` and nothing else, and tells whether there was one.
fn replace(path: &Path, host: &str, token: Option<&str>) -> Result<bool, Diagnostic> {
    let text = if_present(fs::read_to_string(path)).map_err(|cause| file_error(path, cause))?;
    let mut document: Map<String, Json> = match text.unwrap_or_default().trim_matches(is_blank) {
        "" => Map::new(),
        text => serde_json::from_str(text).map_err(|cause| {
            file_error(path, format!("it is not a JSON object (line {})", cause.line()))
        })?,
    };
    let Json::Object(hosts) = document.entry("credentials").or_insert(json!({})) else {
        return Err(file_error(path, "its \"credentials\" is not an object"));
    };
    let before = hosts.len();
    hosts.retain(|name, _| normal_host(name) != host);
    let had_entry = hosts.len() < before;
    match token {
        Some(token) => hosts.insert(host.into(), json!({ "token": token })),
        None if had_entry => None,
        None => return Ok(false),
    };
    // A link to the file stays a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let text = format!("{:#}\n", Json::Object(document));
    atomic::write_durably(&RealDisk, &target, text.as_bytes())
        .map_err(|cause| file_error(path, cause))?;
    Ok(had_entry)
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}
