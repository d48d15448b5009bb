//! Declared objects as an API's JSON, and the SDK's types under serde.

mod body;
pub(crate) mod exposure;
mod plain;
pub(crate) mod reply;

pub(crate) use body::{Body, Purpose};
pub use exposure::Exposed;

use crate::Data;
use crate::schema::Shape;

/// A type that has `#[tf(serde)]`. Only the derives implement this.
pub trait Mapped: Data {
    /// Its shape, which is built once.
    fn mapped() -> &'static Shape;
}
