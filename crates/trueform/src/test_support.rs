//! What `trueform-test` needs of the SDK. Not part of the public API.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Provider, Value};

thread_local! {
    static WAITING: Arc<AtomicUsize> = Default::default();
}

/// How many operations that this thread polled are between polls or retries, or queued for a lock.
/// While that is all of them, a test can skip time without cutting a call to an API short.
pub fn waiting() -> usize {
    WAITING.with(|count| count.load(Ordering::Relaxed))
}

/// Counts towards [`waiting`] for as long as `wait` takes.
pub(crate) async fn counted<T>(wait: impl Future<Output = T>) -> T {
    struct Guard(Arc<AtomicUsize>);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let guard = Guard(WAITING.with(Clone::clone));
    guard.0.fetch_add(1, Ordering::Relaxed);
    wait.await
}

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

/// An engine's value, as authors see it.
pub fn value(raw: &trueform_value::Value) -> Value {
    Value::from_raw(raw)
}
