//! The SDK's decisions, as pure functions of a schema and values.

pub(crate) mod doubt;
pub(crate) mod hook;
pub(crate) mod ignored;
pub(crate) mod inherited;
pub(crate) mod inputs;
pub(crate) mod memo;
pub(crate) mod once;
pub(crate) mod pairing;
pub(crate) mod plan;
pub(crate) mod reconcile;
mod replacement;
pub(crate) mod validate;
mod walk;
