//! trueform's own notes on an object. They hold no secret, and other tools drop them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trueform_value::Path;

use crate::Target;

/// All that is noted about one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// Set once its `replace_triggered_by` has fired, until it is replaced.
    pub triggered: Option<Box<Triggered>>,
    /// For the source of a trigger, after an update that failed: a digest of what each argument was
    /// before. The record may hold what was planned, so only these can tell whether it has changed.
    pub before_update: BTreeMap<String, String>,
    /// A partial plan has left its delete for later, since it was in use.
    pub is_put_off: bool,
    /// The arguments that it did not take as they were sent.
    pub repeats: Vec<RepeatNote>,
    /// What its block had, when that was last applied.
    pub guards: Vec<Guard>,
    /// The parts that hold a secret which Terraform does not take for sensitive, in order.
    pub concealed: Vec<Path>,
    /// An instance that was created or imported beside it, and may be the same remote object.
    pub taken_over_by: Option<String>,
    /// Set once its users have begun to move away from it.
    pub released: Option<Box<Released>>,
}

/// A replacement that is owed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Triggered {
    /// The resource whose change fired the trigger, if that was recorded.
    pub by: Option<Target>,
    /// That change was begun, and only a refresh can tell whether it took effect.
    pub is_in_doubt: bool,
}

/// An argument whose value was sent, and then read back as another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepeatNote {
    /// Its path, such as `spec[0].size`. That holds only names from the schema.
    pub argument: String,
    /// A salt and a digest of the two values, with a colon between.
    pub digest: String,
    /// An update has sent it, and not only the create.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub updated: bool,
}

/// Something in a block that guards the delete of its objects, and that goes when the block does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    /// `prevent_destroy = true`.
    PreventDestroy,
    /// A provisioner with `when = destroy`.
    DestroyProvisioner,
}

/// What a later run must know to finish a late delete safely.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Released {
    /// A digest of each way in which its users held it.
    pub holds: Vec<String>,
    /// The instances that only a user's hold shows to be other objects. Empty if any may be one: they
    /// were too many to list, or another tool has dropped the note.
    pub suspects: Vec<String>,
}
