//! Locking, and counting the operations that wait.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

thread_local! {
    static WAITING: Arc<AtomicUsize> = Default::default();
}

/// Locks data that no panic can leave half written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
