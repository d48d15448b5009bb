//! Internal to trueform: addresses, the state and its file format, the journal, and stores.
//!
//! Nothing here knows the configuration language or any provider's schema.

mod address;
mod dependencies;
mod edit;
mod format;
mod journal;
mod ledger;
mod local;
mod model;
mod notes;
mod record_format;
mod recorder;
mod recovery;
mod stale_notice;
mod store;

pub use address::{
    AddressError, AddressFault, BlockAddress, InstanceAddress, InstanceKey, Mode, ModuleAddress,
    ModulePath, ObjectAddress, ProviderAddress, ProviderSource, ResourceName, Target,
};
pub use dependencies::OnMove;
pub use format::{FormatError, TERRAFORM_VERSION};
pub use journal::Entry;
pub use ledger::{Access, Ledger};
pub use local::LocalStore;
pub use model::{
    Attributes, CheckKind, CheckResult, CheckStatus, CheckedObject, Identity, MAX_STORED_DEPTH,
    Output, Record, State,
};
pub use notes::{Guard, Notes, Released, RepeatNote, Triggered};
pub use record_format::{RecordError, StoredPath};
pub use recorder::{Recorder, Supervisor};
pub use recovery::{Choice, Decision, abandoned_journals};
pub use store::{LockInfo, MemoryStore, Placement, StateStore, StoreError};
