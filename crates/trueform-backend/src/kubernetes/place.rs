//! The names and the labels of the objects that belong to one workspace.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use trueform_state::StoreError;

use super::api::Api;

pub(super) const IS_STATE: &str = "tfstate";
pub(super) const SUFFIX: &str = "tfstateSecretSuffix";
pub(super) const WORKSPACE: &str = "tfstateWorkspace";
const MANAGER: &str = "app.kubernetes.io/managed-by";
const LONGEST_LABEL: usize = 63;

pub(super) struct Place {
    pub(super) api: Arc<Api>,
    /// That of the state's first Secret. The names of the other objects are made from it.
    pub(super) name: String,
    /// It leaves out the user's labels, so that a change to them does not hide the state.
    pub(super) selector: String,
    labels: BTreeMap<String, String>,
}

impl Place {
    /// `labels` are the user's own.
    pub(super) fn new(
        api: Arc<Api>,
        workspace: &str,
        suffix: &str,
        mut labels: BTreeMap<String, String>,
    ) -> Result<Self, StoreError> {
        check_name("a workspace's name", workspace).map_err(StoreError::Other)?;
        labels.entry(MANAGER.into()).or_insert("terraform".into());
        for (label, value) in [(IS_STATE, "true"), (SUFFIX, suffix), (WORKSPACE, workspace)] {
            labels.insert(label.into(), value.into());
        }
        let selector = format!("{SUFFIX}={suffix},{WORKSPACE}={workspace}");
        Ok(Self { api, name: format!("tfstate-{workspace}-{suffix}"), selector, labels })
    }

    /// The metadata for writing the object `name`. It keeps all that the `old` object has, and so
    /// the server refuses the write if that object has changed since it was read.
    pub(super) fn metadata(&self, name: &str, old: Option<&Json>) -> Json {
        let old = old.and_then(|old| old["metadata"].as_object()).cloned();
        let mut metadata = Json::Object(old.unwrap_or_default());
        metadata["name"] = name.into();
        for map in ["labels", "annotations"] {
            if !metadata[map].is_object() {
                metadata[map] = json!({});
            }
        }
        for (label, value) in &self.labels {
            metadata["labels"][label] = value.as_str().into();
        }
        metadata
    }
}

/// Fails unless `name` can be both a label's value and a part of an object's name.
pub(super) fn check_name(what: &str, name: &str) -> Result<(), String> {
    let is_word = |word: &str| {
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        !word.is_empty() && word.trim_matches('-') == word && word.bytes().all(is_allowed)
    };
    if name.len() <= LONGEST_LABEL && name.split('.').all(is_word) {
        return Ok(());
    }
    Err(format!(
        "{what} may have only up to {LONGEST_LABEL} lower-case letters, digits, hyphens and dots, \
         with a letter or a digit at each end, as Kubernetes requires"
    ))
}
