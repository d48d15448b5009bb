//! The planned change to one object, or to one output.

use serde::{Deserialize, Serialize};
use trueform_contract::ImportKey;
use trueform_state::{InstanceAddress, ObjectAddress, ProviderAddress, Target};
use trueform_value::{Path, Text, Type, Value};

use super::file::{stored_bytes, stored_import, stored_paths, stored_value};

/// What happens to an object or an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Nothing.
    NoOp,
    /// It is created.
    Create,
    /// A data source is read during the apply.
    Read,
    /// It is updated in place.
    Update,
    /// It is replaced in the usual order.
    DeleteThenCreate,
    /// It is replaced under `create_before_destroy`.
    CreateThenDelete,
    /// It is deleted.
    Delete,
    /// It leaves the state, but is not deleted.
    Forget,
}

impl Action {
    /// Whether this is a replacement, in either order.
    pub fn replaces(self) -> bool {
        matches!(self, Action::DeleteThenCreate | Action::CreateThenDelete)
    }

    /// Whether a new object is made.
    pub fn creates(self) -> bool {
        self == Action::Create || self.replaces()
    }

    /// Whether an object is deleted.
    pub fn deletes(self) -> bool {
        self == Action::Delete || self.replaces()
    }
}

/// Why an action was chosen. It serialises as the `action_reason` of Terraform's JSON plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The object is tainted.
    ReplaceBecauseTainted,
    /// The provider cannot change [`Change::replace_paths`] in place.
    ReplaceBecauseCannotUpdate,
    /// `-replace`.
    ReplaceByRequest,
    /// `replace_triggered_by`.
    ReplaceByTriggers,
    /// Its block is gone.
    DeleteBecauseNoResourceConfig,
    /// Its module instance is gone.
    DeleteBecauseNoModule,
    /// Its kind of key no longer fits the block.
    DeleteBecauseWrongRepetition,
    /// Its index is past `count`.
    DeleteBecauseCountIndex,
    /// Its key is not in `for_each`.
    DeleteBecauseEachKey,
    /// It was moved to an address that has no block.
    DeleteBecauseNoMoveTarget,
    /// The data source's arguments are not all known yet.
    ReadBecauseConfigUnknown,
    /// Something that the data source depends on has a change pending.
    ReadBecauseDependencyPending,
    /// The data source belongs to a `check`, which is judged again after the apply.
    ReadBecauseCheckNested,
}

/// The planned change to one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// The object.
    pub address: ObjectAddress,
    /// Where it was, if it has moved.
    pub previous_address: Option<InstanceAddress>,
    /// The provider configuration that makes the change.
    pub provider: ProviderAddress,
    /// What happens.
    pub action: Action,
    /// Why, where that is not plain from the values.
    pub reason: Option<Reason>,
    /// The object now, or null. Every sensitive part is marked, the schema's included.
    #[serde(with = "stored_value")]
    pub before: Value,
    /// The object afterwards, or null; marked likewise.
    #[serde(with = "stored_value")]
    pub after: Value,
    /// The object's identity now, or null.
    #[serde(with = "stored_value")]
    pub before_identity: Value,
    /// Its identity afterwards, or null if the provider does not say.
    #[serde(with = "stored_value")]
    pub after_identity: Value,
    /// The attributes that force a replacement.
    #[serde(with = "stored_paths")]
    pub replace_paths: Vec<Path>,
    /// What in another resource set off this replacement, traced back to where it began.
    pub cause: Option<Cause>,
    /// How the object was found, if this plan imports it.
    #[serde(with = "stored_import")]
    pub importing: Option<ImportKey>,
    /// For a delete: the updates that run first, because they let go of this object.
    pub released_by: Vec<InstanceAddress>,
    /// For a delete: what the provider planned to be given back.
    #[serde(with = "stored_bytes")]
    pub(crate) private: Vec<u8>,
}

fn no_identity() -> Value {
    Value::null(Type::Dynamic)
}

impl Change {
    pub(crate) fn new(
        address: ObjectAddress,
        provider: ProviderAddress,
        action: Action,
        before: Value,
        after: Value,
    ) -> Self {
        Self {
            address,
            previous_address: None,
            provider,
            action,
            reason: None,
            before,
            after,
            before_identity: no_identity(),
            after_identity: no_identity(),
            replace_paths: Vec::new(),
            cause: None,
            importing: None,
            released_by: Vec::new(),
            private: Vec::new(),
        }
    }

    pub(crate) fn identified(self, before: Option<Value>, after: Option<Value>) -> Self {
        let [before_identity, after_identity] =
            [before, after].map(|identity| identity.unwrap_or_else(no_identity));
        Self { before_identity, after_identity, ..self }
    }

    /// Whether the change is worth approving: an action, a move or an import. Reading a check's
    /// own data source again is not.
    pub fn is_noteworthy(&self) -> bool {
        let is_idle =
            self.action == Action::NoOp || self.reason == Some(Reason::ReadBecauseCheckNested);
        !is_idle || self.previous_address.is_some() || self.importing.is_some()
    }
}

/// Another resource, or one of its attributes, as the origin of something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The resource; it has no key where the reference computes one.
    pub resource: Target,
    /// The attribute, if one is singled out.
    pub attribute: Option<Text>,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.resource)?;
        self.attribute.iter().try_for_each(|name| write!(f, ".{name}"))
    }
}

/// The planned change to one root output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputChange {
    /// The output.
    pub name: Text,
    /// Create, update, delete or nothing.
    pub action: Action,
    /// Its value now, or null. It has no marks.
    #[serde(with = "stored_value")]
    pub before: Value,
    /// Its value afterwards, or null. It has no marks.
    #[serde(with = "stored_value")]
    pub after: Value,
    /// It is sensitive before or afterwards, so neither value is shown.
    pub sensitive: bool,
    /// It is not declared sensitive, but holds a secret that is hidden on screen.
    #[serde(default)]
    pub is_concealed: bool,
}
