//! Where an author's read went, by which two names can be seen to lead to one object.

use super::Operation;
use crate::sync::lock;

/// The requests that the SDK's HTTP client had answered.
#[derive(Default)]
pub(crate) struct Trail {
    /// Where each ended.
    urls: Vec<String>,
    pub(crate) has_redirect: bool,
}

impl Trail {
    /// Whether the API redirected these requests to where those of `other` ended.
    pub(crate) fn leads_to(&self, other: &Self) -> bool {
        self.has_redirect && self.urls == other.urls
    }
}

impl Operation {
    /// The result of `read`, and where it went.
    pub(crate) async fn trailed<T>(&self, read: impl Future<Output = T>) -> (T, Trail) {
        *lock(&self.trail) = Some(Trail::default());
        let result = read.await;
        (result, lock(&self.trail).take().unwrap_or_default())
    }

    #[cfg(feature = "http")]
    pub(crate) fn note_answer(&self, url: &str, is_redirected: bool) {
        if let Some(trail) = &mut *lock(&self.trail) {
            trail.urls.push(url.to_owned());
            trail.has_redirect |= is_redirected;
        }
    }
}
