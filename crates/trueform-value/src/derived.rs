//! What a large value or type remembers having been made of it.
//!
//! Many instances may share one collection, and each may convert or search it. Keeping the result
//! with the collection makes that linear in time and memory, and frees both together.
//!
//! Values and types never change, so a result stays right as long as it depends on nothing but its
//! source and its key. Each use has a key type of its own, so no two uses can be confused.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Below this many parts, working a result out again is cheaper than keeping it.
pub(crate) const LARGE: u64 = 256;
/// The most results that one value or type keeps. The one asked for longest ago gives way.
const MOST_RESULTS: usize = 16;

/// Each is a `(K, Option<T>)`: a request, and its result if it has been made twice.
type Requests = VecDeque<Box<dyn Any + Send>>;

#[derive(Default)]
pub(crate) struct Derived(OnceLock<Box<Mutex<Requests>>>);

impl Derived {
    /// `None` the first time that `key` is asked for, so that what is used once is never kept.
    /// After that, the result of `compute`, which runs once.
    pub(crate) fn if_repeated<K, T>(&self, key: K, compute: impl FnOnce() -> T) -> Option<T>
    where
        K: PartialEq + Send + 'static,
        T: Clone + Send + 'static,
    {
        // No lock is held during `compute`, which may derive something else from the same source.
        let earlier = self.take::<K, T>(&key);
        let result = earlier.map(|kept| kept.unwrap_or_else(compute));
        let mut requests = self.requests();
        requests.push_front(Box::new((key, result.clone())));
        requests.truncate(MOST_RESULTS);
        result
    }

    fn take<K: PartialEq + 'static, T: 'static>(&self, key: &K) -> Option<Option<T>> {
        let mut requests = self.requests();
        let at = requests.iter().position(|request| {
            request.downcast_ref::<(K, Option<T>)>().is_some_and(|(other, _)| other == key)
        })?;
        let request = requests.remove(at)?.downcast::<(K, Option<T>)>().ok()?;
        Some(request.1)
    }

    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.0.get_or_init(Box::default).lock().unwrap_or_else(PoisonError::into_inner)
    }
}
