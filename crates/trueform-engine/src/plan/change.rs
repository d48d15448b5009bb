//! The planned change to one object, or to one output.

use trueform_contract::ImportKey;
use trueform_state::{InstanceAddress, ObjectAddress, ProviderAddress, ResourceName};
use trueform_value::{Marks, Path, Text, Type, Value};

use super::{Handling, Repeat};
use crate::cause::Cause;
use crate::names::{Name, Suspicion, possible_names};
use crate::pool::Pool;

/// What happens to an object or an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// Whether an object is updated or replaced, which is what sets a trigger off.
    pub(crate) fn alters(self) -> bool {
        self == Action::Update || self.replaces()
    }

    /// Whether an object is deleted.
    pub fn deletes(self) -> bool {
        self == Action::Delete || self.replaces()
    }
}

/// Why an action was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl Reason {
    /// The `action_reason` of Terraform's JSON plan.
    pub fn name(self) -> &'static str {
        match self {
            Reason::ReplaceBecauseTainted => "replace_because_tainted",
            Reason::ReplaceBecauseCannotUpdate => "replace_because_cannot_update",
            Reason::ReplaceByRequest => "replace_by_request",
            Reason::ReplaceByTriggers => "replace_by_triggers",
            Reason::DeleteBecauseNoResourceConfig => "delete_because_no_resource_config",
            Reason::DeleteBecauseNoModule => "delete_because_no_module",
            Reason::DeleteBecauseWrongRepetition => "delete_because_wrong_repetition",
            Reason::DeleteBecauseCountIndex => "delete_because_count_index",
            Reason::DeleteBecauseEachKey => "delete_because_each_key",
            Reason::DeleteBecauseNoMoveTarget => "delete_because_no_move_target",
            Reason::ReadBecauseConfigUnknown => "read_because_config_unknown",
            Reason::ReadBecauseDependencyPending => "read_because_dependency_pending",
            Reason::ReadBecauseCheckNested => "read_because_check_nested",
        }
    }
}

/// The planned change to one object.
#[derive(Clone, Debug)]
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
    pub before: Value,
    /// The object afterwards, or null; marked likewise.
    pub after: Value,
    /// The object's identity now, or null.
    pub before_identity: Value,
    /// Its identity afterwards, or null if the provider does not say.
    pub after_identity: Value,
    /// The attributes that force a replacement.
    pub replace_paths: Vec<Path>,
    /// What in another resource set off this replacement, traced back to where it began.
    pub cause: Option<Cause>,
    /// How the object was found, if this plan imports it.
    pub importing: Option<ImportKey>,
    /// The block that was written for it, if it is imported and had none.
    pub generated_config: Option<Text>,
    /// For a delete: the updates that run first, because they let go of this object.
    pub released_by: Vec<InstanceAddress>,
    /// For a replacement that creates first: the old object stays, deposed, for a later plan.
    pub keeps_old: bool,
    /// The arguments whose change would only repeat.
    pub repeats: Vec<Repeat>,
    /// For a replacement: `untaint` would call it off. The object is tainted and reads as it is
    /// configured, or its trigger fired in an earlier apply.
    pub yields_to_untaint: bool,
    /// For a delete: what the provider planned to be given back.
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
            generated_config: None,
            released_by: Vec::new(),
            keeps_old: false,
            repeats: Vec::new(),
            yields_to_untaint: false,
            private: Vec::new(),
        }
    }

    pub(crate) fn with_identities(self, before: Option<Value>, after: Option<Value>) -> Self {
        Self {
            before_identity: before.unwrap_or_else(no_identity),
            after_identity: after.unwrap_or_else(no_identity),
            ..self
        }
    }

    pub(crate) fn resource(&self) -> &ResourceName {
        &self.address.instance.resource
    }

    /// What is left of it once its delete is put off, if anything. The old object of a replacement
    /// that creates first stays deposed, and a move is still shown.
    pub(crate) fn without_delete(self) -> Option<Self> {
        if self.action == Action::CreateThenDelete {
            return Some(Self { keeps_old: true, ..self });
        }
        self.previous_address.as_ref()?;
        let after = self.before.clone();
        Some(Self { action: Action::NoOp, reason: None, after, ..self })
    }

    /// Whether its values are known at all. An object that is forgotten has none if its provider's
    /// schema for them is not to be had, and `before` is then an empty object.
    pub fn has_attributes(&self) -> bool {
        self.before != Value::empty_object()
    }

    /// The arguments that it leaves as the object has them, whatever is configured.
    pub(crate) fn kept_arguments(&self) -> Vec<Path> {
        let kept = self.repeats.iter().filter(|it| it.handling != Handling::Planned);
        kept.map(|repeat| repeat.path.clone()).collect()
    }

    /// Whether it deletes the current object of an instance that is gone.
    pub(crate) fn is_removal(&self) -> bool {
        self.action == Action::Delete && self.address.deposed.is_none()
    }

    /// Each thing that could be the name of the old object. `None` if its schema is not loaded.
    pub(crate) fn old_names(&self, pool: &Pool, suspicion: Suspicion) -> Option<Vec<Name>> {
        let resource = self.resource();
        let schema = pool.resource_schema(&self.provider.source, resource).ok()?;
        let object = self.before.unmarked();
        Some(possible_names(&schema.block, &resource.type_name, &object, suspicion))
    }

    /// Whether an object is deleted in this round.
    pub(crate) fn deletes_now(&self) -> bool {
        self.action.deletes() && !self.keeps_old
    }

    /// Whether the change is worth approving: an action, a move or an import. Reading a check's
    /// own data source again is not.
    pub fn is_noteworthy(&self) -> bool {
        let is_idle =
            self.action == Action::NoOp || self.reason == Some(Reason::ReadBecauseCheckNested);
        !is_idle || self.previous_address.is_some() || self.importing.is_some()
    }
}

/// The planned change to one root output.
#[derive(Clone, Debug)]
pub struct OutputChange {
    /// The output.
    pub name: Text,
    /// Create, update, delete or nothing.
    pub action: Action,
    /// Its value now, or null. It has no marks.
    pub before: Value,
    /// Its value afterwards, or null. It has no marks.
    pub after: Value,
    /// It is sensitive before or afterwards, so neither value is shown.
    pub sensitive: bool,
    /// It is not declared sensitive, but holds a secret that is hidden on screen.
    pub is_concealed: bool,
}

impl OutputChange {
    /// The planned value, with the mark that a state notes.
    pub(crate) fn marked_after(&self) -> Value {
        let marks = if self.is_concealed { Marks::CONCEALED } else { Marks::NONE };
        self.after.clone().with_marks(marks)
    }
}
