//! Internal to trueform: what an engine and a provider may expect of each other.
//!
//! That is schemas, the [`Provider`] trait, and the rules of planning and applying as pure
//! functions. Nothing here knows the wire protocol or the configuration language.

mod catalog;
mod check_plan;
mod check_result;
pub mod declared;
mod messages;
mod nested;
mod pairing;
mod propose;
mod provider;
mod schema;
mod schema_paths;
mod violation;
pub mod wrapping;

pub use async_trait::async_trait;
pub use catalog::{Capabilities, Catalog, Function, Parameter, ProviderSchema};
pub use check_plan::check_plan;
pub use check_result::check_result;
pub use messages::*;
pub use nested::normalize_legacy;
pub use propose::{propose, propose_unknown_read};
pub use provider::{Provider, Reply};
pub use schema::{
    Attribute, AttributeType, Block, Docs, IdentitySchema, Mode, NestedBlock, Nesting, Presence,
    Schema,
};
pub use violation::Violation;
