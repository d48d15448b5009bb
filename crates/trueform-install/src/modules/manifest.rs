//! The list of modules that Terraform and linters keep in the data directory.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use trueform_value::{Diagnostic, file_error};

use super::ModuleRequest;
use super::address::Address;
use crate::constraints::loose_version;
use crate::files::replace_file;
use crate::hosts::PUBLIC_HOSTS;

const PATH: &str = "modules/modules.json";

/// The contents of `modules/modules.json`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModuleManifest {
    /// The root module, whose key is empty, and every call.
    by_key: BTreeMap<String, ModuleRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ManifestFile {
    modules: Vec<ModuleRecord>,
}

impl FromIterator<ModuleRecord> for ModuleManifest {
    fn from_iter<I: IntoIterator<Item = ModuleRecord>>(records: I) -> Self {
        Self { by_key: records.into_iter().map(|record| (record.key.clone(), record)).collect() }
    }
}

/// Where the module of one call is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ModuleRecord {
    /// The names of the calls that lead to it, joined by dots.
    pub key: String,
    /// The `source` argument, in its normal form.
    pub source: String,
    /// The release, for a module from a registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Its directory, relative to the root module's.
    pub dir: String,
}

impl ModuleRecord {
    /// The record of a call whose source is a relative path.
    pub fn local(key: String, source: &str, dir: String) -> Self {
        let mut steps = Vec::new();
        for step in source.split(['/', '\\']).filter(|step| !["", "."].contains(step)) {
            match steps.last() {
                Some(&last) if step == ".." && last != ".." => {
                    steps.pop();
                }
                _ => steps.push(step),
            }
        }
        let source = match steps[..] {
            [".."] => "../".into(),
            ["..", ..] => steps.join("/"),
            _ => format!("./{}", steps.join("/")),
        };
        Self { key, source, version: None, dir }
    }
}

impl ModuleManifest {
    /// Reads the manifest in `data_directory`. An absent one is empty.
    pub fn read(data_directory: &Path) -> Result<Self, Diagnostic> {
        let path = data_directory.join(PATH);
        match std::fs::read(&path) {
            Ok(bytes) => match serde_json::from_slice(&bytes) {
                Ok(ManifestFile { modules }) => Ok(modules.into_iter().collect()),
                Err(cause) => Err(file_error(&path, cause)),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(file_error(&path, error)),
        }
    }

    /// Writes the manifest, unless there is none yet and no call to record.
    pub fn write(&self, data_directory: &Path) -> Result<(), Diagnostic> {
        let path = data_directory.join(PATH);
        if self.by_key.keys().all(String::is_empty) && !path.exists() {
            return Ok(());
        }
        let file = ManifestFile { modules: self.by_key.values().cloned().collect() };
        replace_file(&path, &serde_json::to_string(&file).map_err(|e| file_error(&path, e))?)
    }

    /// The record of the call `key`.
    pub fn get(&self, key: &str) -> Option<&ModuleRecord> {
        self.by_key.get(key)
    }

    /// Adds a record, in the place of any that has its key.
    pub fn insert(&mut self, record: ModuleRecord) {
        self.by_key.insert(record.key.clone(), record);
    }

    /// Drops the records whose keys fail `keep`.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.by_key.retain(|key, _| keep(key));
    }

    /// The module installed for a call, if it is still the one that the call asks for. `folder`
    /// is the root module's.
    pub fn find(&self, request: &ModuleRequest, folder: &Path) -> Option<&ModuleRecord> {
        let ModuleRequest { key, source, constraints, .. } = request;
        self.get(key).filter(|module| {
            let version = module.version.as_deref().and_then(loose_version);
            PUBLIC_HOSTS.iter().any(|host| Address::new(source, host).to_string() == module.source)
                && version.map_or(constraints.is_empty(), |version| constraints.allows(&version))
                && folder.join(&module.dir).is_dir()
        })
    }
}
