//! The language's own blocks, each read into a type.

mod call;
mod condition;
mod lifecycle_layers;
mod provider;
mod refactor;
mod resource;
mod values;

pub use call::{ModuleCall, Repetition};
pub use condition::{Check, Condition};
pub use provider::{ProviderBlock, ProviderName, Requirement};
pub use refactor::{Import, Moved, Removed};
pub use resource::{IgnoreChanges, Lifecycle, Provisioner, Resource};
pub use values::{Local, Output, Variable};
