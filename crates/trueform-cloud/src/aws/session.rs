//! One identity in one region, whose credentials are renewed and whose clock is corrected.

use std::cell::Cell;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use trueform_http::http::header::DATE;
use trueform_http::http::{HeaderMap, Request, Response};
use trueform_http::{Client, Error, Retries};
use trueform_os::Environment;

use super::endpoints::{Endpoint, Endpoints, Service};
use super::fault::Fault;
use super::fetch::Fetcher;
use super::options::Options;
use super::profiles::{Context, Files};
use super::source::Chain;
use crate::block_on;
use crate::sign_in::SignInError;

const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);
/// The strictest services refuse a signature that is five minutes off.
const TOLERATED_SKEW: SignedDuration = SignedDuration::from_mins(4);
/// How often one request is sent again with new credentials. Fixed keys never get any better.
const RENEWALS_PER_REQUEST: u32 = 2;

/// Signs requests.
pub struct Session {
    fetcher: Fetcher,
    allowed_accounts: Vec<String>,
    forbidden_accounts: Vec<String>,
    held: Mutex<Option<Held>>,
    /// How far the service's clock is ahead of ours.
    skew: Mutex<SignedDuration>,
}

struct Held {
    credentials: Credentials,
    renew_at: Option<SystemTime>,
}

impl Session {
    /// Chooses where the credentials will come from, and contacts nothing. A relative path starts
    /// from `folder`. `client` and `retries` are for the services that give out credentials.
    pub fn new(
        options: Options,
        folder: &Path,
        environment: &Environment,
        client: Client,
        retries: Retries,
    ) -> Result<Self, SignInError> {
        let files = Files::new(&options, folder, environment);
        let profiles = files.read()?;
        let context = Context::new(&options, environment, &profiles)?;
        let endpoints = Endpoints::new(&options, &context)?;
        let chain = Chain::choose(&options, &context)?;
        Ok(Self {
            fetcher: Fetcher { chain, files, endpoints, client, retries },
            allowed_accounts: options.allowed_accounts,
            forbidden_accounts: options.forbidden_accounts,
            held: Mutex::default(),
            skew: Mutex::default(),
        })
    }

    /// Where S3 or DynamoDB is.
    pub fn endpoint(&self, service: Service) -> Endpoint {
        self.fetcher.endpoints.of(service)
    }

    /// Adds a signature to a request for S3 or DynamoDB.
    pub fn sign(&self, service: Service, request: &mut Request<&[u8]>) -> Result<(), Error> {
        let identity = self.credentials()?.into();
        let mut settings = SigningSettings::default();
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.fetcher.endpoints.region)
            .name(service.name())
            .time(self.now())
            .settings(settings);
        let parameters = parameters.build().map_err(|_| Error::Malformed)?.into();

        let headers = request.headers().iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body());
        let signed = SignableRequest::new(
            request.method().as_str(),
            request.uri().to_string(),
            headers,
            body,
        )
        .and_then(|signable| sign(signable, &parameters));
        let (additions, _) = signed.map_err(|_| Error::Malformed)?.into_parts();
        for (name, value) in additions.into_parts().0.iter().map(|it| (it.name(), it.value())) {
            request.headers_mut().insert(name, value.parse().map_err(|_| Error::Malformed)?);
        }
        Ok(())
    }

    /// For the replies to one request: whether each is final, or worth another try. It drops
    /// credentials that a reply calls expired, and sets the clock by one that shows it to be wrong.
    pub fn finality(&self) -> impl Fn(&Response<Vec<u8>>) -> bool {
        let renewals = Cell::new(0);
        move |reply| {
            let Some(fault) = Fault::of(reply) else { return true };
            let may_be_signature = matches!(reply.status().as_u16(), 400 | 401 | 403);
            let was_skewed = may_be_signature && self.correct_clock(reply.headers());
            if fault.is_expiry() {
                *locked(&self.held) = None;
                renewals.set(renewals.get() + 1);
                return renewals.get() > RENEWALS_PER_REQUEST;
            }
            !was_skewed && !fault.is_transient()
        }
    }

    /// Whether the reply's date was far enough from our clock to have spoilt the signature.
    fn correct_clock(&self, headers: &HeaderMap) -> bool {
        let date = headers.get(DATE).map(|it| DateTimeParser::new().parse_timestamp(it));
        let Some(Ok(date)) = date else { return false };
        let measured = date.duration_since(Timestamp::now());
        let mut skew = locked(&self.skew);
        let is_off = (measured - *skew).abs() > TOLERATED_SKEW;
        if is_off {
            *skew = measured;
        }
        is_off
    }

    /// The time by the service's clock.
    fn now(&self) -> SystemTime {
        let theirs = Timestamp::now().checked_add(*locked(&self.skew));
        theirs.and_then(SystemTime::try_from).unwrap_or_else(|_| SystemTime::now())
    }

    fn credentials(&self) -> Result<Credentials, SignInError> {
        let mut held = locked(&self.held);
        let now = self.now();
        if let Some(Held { credentials, renew_at }) = &*held
            && renew_at.is_none_or(|time| now < time)
        {
            return Ok(credentials.clone());
        }
        let fetched = block_on(self.fetch()).map_err(|cause| SignInError(cause.to_string()))?;
        let credentials = match (fetched, held.take()) {
            (Ok(new), _) => new,
            // A renewal that fails is tried again while the old credentials last.
            (Err(_), Some(old)) if old.credentials.expiry() > Some(self.now()) => old.credentials,
            (Err(error), _) => return Err(error),
        };
        let renew_at = credentials.expiry().map(|expiry| {
            let life = expiry.duration_since(now).unwrap_or_default();
            expiry - RENEW_BEFORE_EXPIRY.min(life / 2)
        });
        *held = Some(Held { credentials: credentials.clone(), renew_at });
        Ok(credentials)
    }

    /// Each new set is checked, since a file or a program may give those of another account.
    async fn fetch(&self) -> Result<Credentials, SignInError> {
        let credentials = self.fetcher.credentials().await?;
        let Self { allowed_accounts: allowed, forbidden_accounts: forbidden, .. } = self;
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(credentials);
        }
        let account = self.fetcher.account(credentials.clone()).await?;
        if forbidden.contains(&account) || !(allowed.is_empty() || allowed.contains(&account)) {
            return Err(SignInError(format!(
                "the credentials are for account {account}, which allowed_account_ids or \
                 forbidden_account_ids rules out"
            )));
        }
        Ok(credentials)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
