//! What `trueform-test` needs of the SDK. Not part of the public API.

use crate::{Provider, Value};

pub use crate::sync::waiting;

/// The provider's source address.
pub fn source<C>(provider: &Provider<C>) -> &str {
    &provider.definition.source
}

/// `provider` with a delete that fails unless `read` then answers without an error, as a refresh
/// would need it to had the object been deleted elsewhere.
pub fn under_test<C>(mut provider: Provider<C>) -> Provider<C> {
    provider.definition.is_under_test = true;
    provider
}

/// `provider` with these values for the environment variables that its configuration reads.
pub fn with_variables<C>(mut provider: Provider<C>, variables: &[(String, String)]) -> Provider<C> {
    provider.definition.variables = variables.into();
    provider
}

/// An engine's value, as authors see it.
pub fn value(raw: &trueform_value::Value) -> Value {
    Value::from_raw(raw)
}
