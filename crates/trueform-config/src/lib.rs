//! Internal to trueform: a configuration's files read into typed blocks, its tree of modules, and
//! what each name in it means.
//!
//! Nothing here starts a provider or needs a schema, and only constants are evaluated.

mod blocks;
mod call_checks;
mod configuration;
mod constants;
mod files;
mod id;
mod inheritance;
mod inputs;
mod loader;
mod module;
mod module_checks;
mod module_parser;
mod reader;
mod resolver;
mod speller;
mod symbols;
mod tofu_files;

pub use blocks::{
    Check, Condition, IgnoreChanges, Import, Lifecycle, Local, ModuleCall, Moved, Output,
    ProviderBlock, ProviderName, Provisioner, Removed, Repetition, Requirement, Resource, Variable,
};
pub use configuration::{Caller, Configuration, ModuleId, ModuleUse};
pub use files::{Disk, Files, ModuleSource, Snapshot};
pub use inheritance::ProviderSlot;
pub use inputs::{Input, InputValue, Variables};
pub use module::{Backend, Hosts, Module};
pub use reader::{MemberKind, missing_argument, wrong_labels, wrong_member};
pub use resolver::{Builtin, Referent, Resolved, Resolver};
pub use symbols::{Symbol, SymbolId, Symbols};
