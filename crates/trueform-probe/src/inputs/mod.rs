//! Other values for an example's arguments, within what is safe to try.

mod bounds;
mod collections;
mod from_schema;
mod respellings;
mod restraint;
mod samples;
mod suggestions;
mod vary;

pub(crate) use from_schema::ExampleBuilder;
pub(crate) use restraint::Restraint;
pub(crate) use suggestions::explains;
pub(crate) use vary::{Variation, VariationKind, Varier};
