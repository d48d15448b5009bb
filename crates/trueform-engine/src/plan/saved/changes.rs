//! The changes, as a saved plan holds them.

use serde::{Deserialize, Serialize};
use trueform_contract::ImportKey;
use trueform_state::{InstanceAddress, ObjectAddress, ProviderAddress, StoredPath, Target};
use trueform_value::{Text, Value};

use super::values::{SavedBytes, SavedValue, paths, saved_paths};
use crate::cause::Cause;
use crate::plan::{Action, Change, Handling, OutputChange, PlanMode};
use crate::plan::{Reason, RelevantAttribute, Repeat};

/// Declares the saved form of one of the engine's enums, with the same variants. The conversions
/// are exhaustive, so a variant that is added to the engine must be given a place here too.
macro_rules! saved_enum {
    ($saved:ident for $engine:ident { $($variant:ident),* $(,)? }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $saved {
            $($variant,)*
        }

        impl From<$engine> for $saved {
            fn from(value: $engine) -> Self {
                match value {
                    $($engine::$variant => Self::$variant,)*
                }
            }
        }

        impl From<$saved> for $engine {
            fn from(value: $saved) -> Self {
                match value {
                    $($saved::$variant => Self::$variant,)*
                }
            }
        }
    };
}

pub(super) use saved_enum;

saved_enum!(SavedMode for PlanMode { Normal, Destroy, RefreshOnly });

saved_enum!(SavedAction for Action {
    NoOp,
    Create,
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    Forget,
});

saved_enum!(SavedHandling for Handling { HeldBack, Planned, Skipped });

saved_enum!(SavedReason for Reason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseNoModule,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
});

#[derive(Serialize, Deserialize)]
pub(super) struct SavedChange {
    address: ObjectAddress,
    previous_address: Option<InstanceAddress>,
    provider: ProviderAddress,
    action: SavedAction,
    reason: Option<SavedReason>,
    before: SavedValue,
    after: SavedValue,
    before_identity: SavedValue,
    after_identity: SavedValue,
    replace_paths: Vec<StoredPath>,
    cause: Option<SavedCause>,
    /// An id is a string, and an identity is an object. The member must be there, also when null.
    #[serde(deserialize_with = "Option::deserialize")]
    importing: Option<SavedValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    generated_config: Option<Text>,
    released_by: Vec<InstanceAddress>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keeps_old: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<SavedRepeat>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    yields_to_untaint: bool,
    private: SavedBytes,
}

#[derive(Serialize, Deserialize)]
struct SavedRepeat(StoredPath, SavedHandling);

impl From<Repeat> for SavedRepeat {
    fn from(Repeat { path, handling }: Repeat) -> Self {
        Self(StoredPath(path), handling.into())
    }
}

impl From<SavedRepeat> for Repeat {
    fn from(SavedRepeat(StoredPath(path), handling): SavedRepeat) -> Self {
        Self { path, handling: handling.into() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedCause {
    resource: Target,
    attribute: Option<Text>,
}

impl From<Cause> for SavedCause {
    fn from(Cause { resource, attribute }: Cause) -> Self {
        Self { resource, attribute }
    }
}

impl From<SavedCause> for Cause {
    fn from(SavedCause { resource, attribute }: SavedCause) -> Self {
        Self { resource, attribute }
    }
}

impl From<Change> for SavedChange {
    fn from(change: Change) -> Self {
        Self {
            address: change.address,
            previous_address: change.previous_address,
            provider: change.provider,
            action: change.action.into(),
            reason: change.reason.map(Into::into),
            before: SavedValue(change.before),
            after: SavedValue(change.after),
            before_identity: SavedValue(change.before_identity),
            after_identity: SavedValue(change.after_identity),
            replace_paths: saved_paths(change.replace_paths),
            cause: change.cause.map(Into::into),
            importing: change.importing.map(|key| match key {
                ImportKey::Id(id) => SavedValue(Value::string(id)),
                ImportKey::Identity(identity) => SavedValue(identity),
            }),
            generated_config: change.generated_config,
            released_by: change.released_by,
            keeps_old: change.keeps_old,
            repeats: change.repeats.into_iter().map(Into::into).collect(),
            yields_to_untaint: change.yields_to_untaint,
            private: SavedBytes(change.private),
        }
    }
}

impl From<SavedChange> for Change {
    fn from(saved: SavedChange) -> Self {
        Self {
            address: saved.address,
            previous_address: saved.previous_address,
            provider: saved.provider,
            action: saved.action.into(),
            reason: saved.reason.map(Into::into),
            before: saved.before.0,
            after: saved.after.0,
            before_identity: saved.before_identity.0,
            after_identity: saved.after_identity.0,
            replace_paths: paths(saved.replace_paths),
            cause: saved.cause.map(Into::into),
            importing: saved.importing.map(|SavedValue(key)| match key.as_str() {
                Some(id) => ImportKey::Id(id.into()),
                None => ImportKey::Identity(key),
            }),
            generated_config: saved.generated_config,
            released_by: saved.released_by,
            keeps_old: saved.keeps_old,
            repeats: saved.repeats.into_iter().map(Into::into).collect(),
            yields_to_untaint: saved.yields_to_untaint,
            private: saved.private.0,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedOutput {
    name: Text,
    action: SavedAction,
    before: SavedValue,
    after: SavedValue,
    sensitive: bool,
    #[serde(default)]
    is_concealed: bool,
}

impl From<OutputChange> for SavedOutput {
    fn from(change: OutputChange) -> Self {
        Self {
            name: change.name,
            action: change.action.into(),
            before: SavedValue(change.before),
            after: SavedValue(change.after),
            sensitive: change.sensitive,
            is_concealed: change.is_concealed,
        }
    }
}

impl From<SavedOutput> for OutputChange {
    fn from(saved: SavedOutput) -> Self {
        Self {
            name: saved.name,
            action: saved.action.into(),
            before: saved.before.0,
            after: saved.after.0,
            sensitive: saved.sensitive,
            is_concealed: saved.is_concealed,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedAttribute(InstanceAddress, StoredPath);

impl From<RelevantAttribute> for SavedAttribute {
    fn from(RelevantAttribute { resource, path }: RelevantAttribute) -> Self {
        Self(resource, StoredPath(path))
    }
}

impl From<SavedAttribute> for RelevantAttribute {
    fn from(SavedAttribute(resource, StoredPath(path)): SavedAttribute) -> Self {
        Self { resource, path }
    }
}
