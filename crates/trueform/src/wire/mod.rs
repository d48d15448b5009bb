//! Schemas, values and ids in the forms that an engine sends and expects.

pub(crate) mod id;
pub(crate) mod identity;
pub(crate) mod schema;
pub(crate) mod value;
