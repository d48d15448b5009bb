//! One identity, whose token is renewed.

use std::cell::Cell;
use std::error::Error;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use google_cloud_auth::credentials::{CacheableResource, Credentials};
use google_cloud_auth::errors::CredentialsError;
use trueform_http::Retries;
use trueform_http::http::{Extensions, HeaderMap, Request, Response, StatusCode};
use trueform_os::Environment;

use super::source::{Options, Source};
use crate::block_on;
use crate::sign_in::{SignInError, with_causes};

/// The library's own requests have no time limit.
const TOKEN_WITHIN: Duration = Duration::from_secs(60);
/// Often there is no metadata server, and that must not take long to find out.
const METADATA_RETRIES: u32 = 3;
/// What the library adds to its errors, which tells a user nothing.
const PADDING: [&str; 5] = [
    " but future attempts may succeed",
    " and future attempts will not succeed",
    ". Subsequent calls with this credential might succeed.",
    ". Subsequent calls with this credential will also fail.",
    " cannot create the authentication headers",
];
/// How often one request is sent again with a new token. A fixed token never gets any better.
const RENEWALS_PER_REQUEST: u32 = 2;

/// Authorises requests.
pub struct Session {
    options: Options,
    source: Source,
    retries: Retries,
    /// The library renews these before they expire.
    held: Mutex<Option<Credentials>>,
}

impl Session {
    /// Chooses where the credentials will come from, and contacts nothing. A relative path starts
    /// from `folder`. `retries` is for the services that give out tokens.
    pub fn new(
        options: Options,
        folder: &Path,
        environment: &Environment,
        retries: Retries,
    ) -> Result<Self, SignInError> {
        // Terraform would send every request there.
        if environment.get("STORAGE_EMULATOR_HOST").is_some() {
            return Err(SignInError("STORAGE_EMULATOR_HOST is not supported. Unset it".into()));
        }
        let source = Source::choose(&options, folder, environment)?;
        Ok(Self { options, source, retries, held: Mutex::default() })
    }

    /// Adds the token to a request, and any project that pays for it.
    pub fn authorize(&self, request: &mut Request<&[u8]>) -> Result<(), SignInError> {
        let mut earlier = 0;
        loop {
            match self.headers() {
                Ok(headers) => {
                    request.headers_mut().extend(headers);
                    return Ok(());
                }
                Err(cause) if earlier < self.retries_after(&*cause) => {
                    std::thread::sleep(self.retries.wait(earlier, &HeaderMap::new()));
                    earlier += 1;
                }
                Err(cause) => return Err(self.failed(&*cause)),
            }
        }
    }

    /// For the replies to one request: whether each is final, or worth another try with a new token.
    pub fn finality(&self) -> impl Fn(&Response<Vec<u8>>) -> bool {
        let renewals = Cell::new(0);
        move |reply| {
            if reply.status() != StatusCode::UNAUTHORIZED {
                return true;
            }
            *self.held() = None;
            renewals.set(renewals.get() + 1);
            renewals.get() > RENEWALS_PER_REQUEST
        }
    }

    /// Credentials that fail are dropped, since the library would only repeat its error.
    fn headers(&self) -> Result<HeaderMap, Box<dyn Error + Send + Sync>> {
        let mut held = self.held();
        block_on(async {
            let credentials = match held.take() {
                Some(credentials) => credentials,
                None => {
                    // The library takes the process's algorithms. It is no fault if they are set.
                    let _ = (*trueform_http::cryptography()).clone().install_default();
                    self.source.open(&self.options)?
                }
            };
            let answer = tokio::time::timeout(TOKEN_WITHIN, credentials.headers(Extensions::new()));
            let CacheableResource::New { data, .. } = answer.await?? else {
                return Err("no token was given".into());
            };
            *held = Some(credentials);
            Ok(data)
        })?
    }

    fn retries_after(&self, cause: &(dyn Error + 'static)) -> u32 {
        match self.source {
            _ if !cause.downcast_ref().is_some_and(CredentialsError::is_transient) => 0,
            Source::Machine(_) => self.retries.count.min(METADATA_RETRIES),
            _ => self.retries.count,
        }
    }

    fn failed(&self, cause: &(dyn Error + 'static)) -> SignInError {
        let (origin, remedy) = self.source.origin_and_remedy();
        let purpose = self.options.impersonated.as_ref().map(|it| format!(" to act as {it}"));
        SignInError(format!(
            "there are no usable Google credentials{} {origin} ({}){remedy}",
            purpose.unwrap_or_default(),
            PADDING.iter().fold(with_causes(cause), |text, padding| text.replace(padding, ""))
        ))
    }

    fn held(&self) -> MutexGuard<'_, Option<Credentials>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
