//! Finding what [`Provider::classify`](crate::Provider::classify) says of an error.

use std::error::Error as StdError;
use std::sync::{Arc, Mutex, Weak};

use crate::sync::lock;
use crate::{Error, ErrorKind};

pub(crate) type Classifier =
    Box<dyn Fn(&(dyn StdError + 'static)) -> Option<ErrorKind> + Send + Sync>;

/// The classifiers of one provider.
pub(crate) struct Classifiers(Vec<Classifier>);

tokio::task_local! {
    /// Those of the provider whose method this task is running.
    static CURRENT: Arc<Classifiers>;
}

/// Those of every provider in this process. Only a test has more than one.
static RUNNING: Mutex<Vec<Weak<Classifiers>>> = Mutex::new(Vec::new());

impl Classifiers {
    pub(crate) fn register(classifiers: Vec<Classifier>) -> Arc<Self> {
        let classifiers = Arc::new(Self(classifiers));
        let mut running = lock(&RUNNING);
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&classifiers));
        classifiers
    }

    /// Runs an author's `call`, in which [`Error::kind`] then answers for this provider.
    pub(crate) async fn scope<T>(self: &Arc<Self>, call: impl Future<Output = T>) -> T {
        CURRENT.scope(self.clone(), call).await
    }

    /// The kind of the outermost cause of `error` that has one.
    pub(crate) fn kind_of(&self, error: &Error) -> Option<ErrorKind> {
        error
            .causes()
            .flat_map(|cause| self.0.iter().filter_map(move |classify| classify(cause)))
            .find(|kind| *kind != ErrorKind::Other)
    }
}

/// The kind of `error` for the code that is asking.
///
/// A task or a thread that the author started belongs to no provider, so it is given the answer of
/// those that are running, unless they disagree.
pub(crate) fn kind_here(error: &Error) -> Option<ErrorKind> {
    if let Ok(current) = CURRENT.try_with(Arc::clone) {
        return current.kind_of(error);
    }
    let running: Vec<_> = lock(&RUNNING).iter().filter_map(Weak::upgrade).collect();
    let mut kinds = running.iter().filter_map(|classifiers| classifiers.kind_of(error));
    let first = kinds.next()?;
    if kinds.all(|kind| kind == first) { Some(first) } else { None }
}
