//! Headers that sign in, and tokens that expire.

use futures_util::future::BoxFuture;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use tokio::sync::Mutex;

use crate::secrets::Secrets;
use crate::{Error, Result, Secret};

/// No error repeats `value`, which may be a secret.
pub(super) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let parsed = HeaderName::try_from(name);
    let parsed =
        parsed.map_err(|_| Error::new(format!("{name:?} cannot be the name of a header")))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        Error::new(format!(
            "the value for the header {name} has a line break or another control character. If \
             it comes from a file, trim it."
        ))
    })?;
    value.set_sensitive(true);
    Ok((parsed, value))
}

type Fetch = Box<dyn Fn() -> BoxFuture<'static, Result<Secret<String>>> + Send + Sync>;

/// A bearer token that is fetched when it is needed.
pub(super) struct TokenSource {
    fetch: Fetch,
    current: Mutex<Option<HeaderValue>>,
}

impl TokenSource {
    pub(super) fn new(fetch: Fetch) -> Self {
        Self { fetch, current: Mutex::default() }
    }

    /// The `Authorization` header. Requests that were `refused` the same one share its renewal.
    pub(super) async fn header(
        &self,
        refused: Option<&HeaderValue>,
        secrets: &Secrets,
    ) -> Result<HeaderValue> {
        let mut current = self.current.lock().await;
        if let Some(value) = &*current
            && Some(value) != refused
        {
            return Ok(value.clone());
        }
        // An error that kept its kind would be taken for one about the object.
        let failed = |error| Error::new(format!("cannot get a token: {error}"));
        let token = (self.fetch)().await.map_err(failed)?;
        secrets.add(token.expose());
        let (_, value) = header(AUTHORIZATION.as_str(), &format!("Bearer {}", token.expose()))?;
        Ok(current.insert(value).clone())
    }
}
