//! Turning a panic in an author's code into an error.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use trueform_value::Code;

use super::{Error, Result};

/// Runs code that calls an author's functions.
pub(crate) fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(crate) fn panicked(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(format!("the provider panicked, which is a bug in it: {message}"))
        .with_code(Code::ProviderCrashed)
}
