//! The requests and replies of the [`Provider`](crate::Provider) trait.
//!
//! Values here carry no marks, and conform to the schema of the type that they belong to.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use trueform_value::Code;
use trueform_value::{Diagnostic, Path, Text, Value};

/// A remote object, as a provider describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// The attributes; null if there is no object.
    pub value: Value,
    /// Data that only the provider understands, and that is stored with the object.
    pub private: Vec<u8>,
    /// The object's identity, for a type that declares one.
    pub identity: Option<Value>,
}

impl Object {
    /// An object with no private data or identity.
    pub fn new(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

/// An object's attributes as a state holds them, perhaps under an older schema.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The schema version that they were written under.
    pub version: u64,
    /// The attributes.
    pub attributes: StoredAttributes,
}

/// The two encodings of [`Stored`] attributes.
#[derive(Clone, Debug)]
pub enum StoredAttributes {
    /// JSON text.
    Json(Text),
    /// The dotted keys of Terraform 0.11 and earlier.
    Flat(Vec<(String, String)>),
}

/// Asks what applying `config` would make of `prior`.
#[derive(Clone, Debug)]
pub struct PlanRequest {
    /// The resource type.
    pub type_name: Text,
    /// Its value is null for a create.
    pub prior: Object,
    /// Null for a delete. It may hold unknowns.
    pub config: Value,
    /// The engine's merge of `prior` and `config`.
    pub proposed: Value,
}

/// What a provider intends to do.
#[derive(Clone, Debug)]
pub struct Planned {
    /// The object after apply, with unknowns for what cannot be told yet.
    pub object: Object,
    /// The attributes which, if they change, need a new object.
    pub requires_replace: Vec<Path>,
    /// The provider's SDK cannot keep the contract exactly, so breaches are tolerated.
    pub legacy_type_system: bool,
}

/// Asks for a create, update or delete.
#[derive(Clone)]
pub struct ApplyRequest {
    /// The resource type.
    pub type_name: Text,
    /// Null for a create.
    pub prior: Value,
    /// As planned. Its value is null for a delete.
    pub planned: Object,
    /// Wholly known, and null for a delete.
    pub config: Value,
    /// Extension: present only under an engine that understands the extensions.
    pub observer: Option<Arc<dyn Observer>>,
    /// Extension: present only under the probe.
    pub scrutiny: Option<Scrutiny>,
}

/// Extension: the apply is an experiment, so the provider adds remarks on its API as warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scrutiny {
    /// The longest that it is worth waiting for a write to show, if that is known.
    pub patience: Option<Duration>,
}

/// Extension: how a provider speaks to the engine in the middle of an apply.
#[async_trait::async_trait]
pub trait Observer: Send + Sync {
    /// Says, in a few words for people, what the operation is doing now.
    fn progress(&self, message: &str);

    /// Hands over the object so far, whose private data must let a later plan and apply finish
    /// the work. When this returns `Ok`, the object would outlive a kill of either process.
    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic>;
}

/// What an apply left behind, whether or not it succeeded.
#[derive(Clone, Debug)]
pub struct Applied {
    /// The object now; its value is null if there is none.
    pub object: Object,
    /// As in [`Planned`].
    pub legacy_type_system: bool,
    /// Extension: why the operation did not finish, where the provider can tell.
    pub setback: Option<Setback>,
}

/// Extension: an unfinished operation that the engine can do something about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    /// The object exists but is not ready. It is saved untainted, and the next apply resumes.
    Pending,
    /// The API refused a delete because something still refers to the object.
    InUse,
}

/// How the user named an object to import.
#[derive(Clone, Debug)]
pub enum ImportKey {
    /// A string in the type's own syntax.
    Id(String),
    /// A value of the type's identity schema.
    Identity(Value),
}

/// An object that an import found, in enough detail to be read.
#[derive(Clone, Debug)]
pub struct Imported {
    /// Its resource type.
    pub type_name: Text,
    /// The object.
    pub object: Object,
}

/// Asks a provider to take over an object of another type.
#[derive(Clone, Debug)]
pub struct MoveRequest {
    /// The source address of the provider that it comes from.
    pub source_provider: String,
    /// The type that it has.
    pub source_type: Text,
    /// Its attributes.
    pub source: Stored,
    /// Its private data.
    pub source_private: Vec<u8>,
    /// Its identity.
    pub source_identity: Option<Stored>,
    /// The type that it is to have.
    pub target_type: Text,
}

/// What keeps an ephemeral resource open.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    /// Passed back to renew and close it.
    pub private: Vec<u8>,
    /// When it must be renewed, if ever.
    pub renew_at: Option<SystemTime>,
}

/// Why a function call failed.
#[derive(Clone, Debug)]
pub struct FunctionError {
    /// What kind of failure it is. `try` does not catch one that ran into a limit.
    pub code: Code,
    /// For the user.
    pub message: String,
    /// The position of the argument at fault.
    pub argument: Option<usize>,
}

impl FunctionError {
    /// A provider's own error, about no one argument.
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: Code::Provider, message: message.into(), argument: None }
    }
}

/// What an engine sends with each call about an object, beyond the request itself.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The `provider_meta` block of the object's module.
    pub meta: Option<Value>,
    /// The provider may put the work off to a later run.
    pub may_defer: bool,
}

/// Asks which objects of a resource type exist.
#[derive(Clone)]
pub struct ListRequest {
    /// The resource type.
    pub type_name: Text,
    /// The query's arguments, wholly known.
    pub config: Value,
    /// The most objects that are wanted.
    pub limit: usize,
    /// Takes objects as they are found. Without it, all of them are in the reply.
    pub sink: Option<Arc<dyn ListSink>>,
}

/// Where a provider may send each object of a query at once, in place of keeping it for the reply.
pub trait ListSink: Send + Sync {
    /// Passes an object on. After an error, the provider should send no more.
    fn send(&self, listed: Listed) -> Result<(), Diagnostic>;
}

/// An object that a query found.
#[derive(Clone, Debug)]
pub struct Listed {
    /// What to call it.
    pub name: String,
    /// The object, with its identity.
    pub object: Object,
}
