//! What the API is told of a state, beside its bytes.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use trueform_state::StoreError;

/// A larger state is uploaded after its version is made. A smaller one goes with it, so that no
/// kill can leave a version pending, which would keep the workspace from being unlocked.
const LARGEST_INLINE: usize = 2 << 20;

/// A state's place in its history.
#[derive(Clone, Deserialize)]
pub(super) struct Position {
    serial: u64,
    #[serde(default)]
    lineage: String,
}

impl Position {
    pub(super) fn of(state: &[u8]) -> Option<Self> {
        serde_json::from_slice(state).ok()
    }

    /// Whether the server takes this after `earlier` without being forced to.
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        self.lineage == earlier.lineage && self.serial > earlier.serial
    }
}

#[derive(Deserialize)]
struct Outputs<'a> {
    #[serde(borrow, default)]
    outputs: BTreeMap<String, Output<'a>>,
}

#[derive(Deserialize, Serialize)]
struct Output<'a> {
    #[serde(default)]
    sensitive: bool,
    #[serde(borrow)]
    value: &'a RawValue,
    #[serde(borrow)]
    r#type: &'a RawValue,
}

/// The request that makes a version of `state`, and that state's position.
pub(super) fn new_version(state: &[u8]) -> Result<(Json, Position), StoreError> {
    let unreadable = || StoreError::Other("the state to be written is not valid".into());
    let position = Position::of(state).ok_or_else(unreadable)?;
    let Outputs { outputs } = serde_json::from_slice(state).map_err(|_| unreadable())?;
    // Terraform's `output` reads these, and would otherwise have to wait for the server.
    let outputs = serde_json::to_vec(&outputs).map_err(|_| unreadable())?;
    let mut attributes = json!({
        "serial": position.serial,
        "lineage": position.lineage,
        "md5": checksum(state),
        "json-state-outputs": BASE64_STANDARD.encode(outputs),
    });
    if is_inline(state) {
        attributes["state"] = BASE64_STANDARD.encode(state).into();
    }
    Ok((json!({ "data": { "type": "state-versions", "attributes": attributes } }), position))
}

pub(super) fn checksum(state: &[u8]) -> String {
    format!("{:x}", Md5::digest(state))
}

pub(super) fn is_inline(state: &[u8]) -> bool {
    state.len() <= LARGEST_INLINE
}
