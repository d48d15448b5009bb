//! Signed requests to AWS, or to a service that speaks its protocols.

use std::sync::Arc;
use std::time::Duration;

use trueform_cloud::aws::{Fault, Service, Session};
use trueform_cloud::user_path;
use trueform_http::http::Request;
use trueform_http::{ProxyRules, Retries, Tls};
use trueform_os::Environment;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::options;
use crate::reader::Reader;
use crate::web::{Connection, Reply};

const DEFAULT_RETRIES: u32 = 5;
/// With the default number of tries, the waits outlast an outage of twelve seconds.
const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// One identity in one region.
#[derive(Clone)]
pub(super) struct Aws {
    pub(super) connection: Connection,
    pub(super) session: Arc<Session>,
}

/// One request, before it is signed.
pub(super) struct Call<'a> {
    pub(super) method: &'a str,
    pub(super) url: &'a str,
    pub(super) headers: &'a [(&'static str, String)],
    pub(super) body: &'a [u8],
}

impl Aws {
    pub(super) fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let connection = Connection::new(proxies(settings), tls(settings)?, retries(settings)?);
        let session = Session::new(
            options::read(settings)?,
            settings.folder,
            settings.environment,
            connection.client.clone(),
            connection.retries,
        );
        let session = session.map_err(|cause| settings.invalid(cause))?;
        Ok(Self { connection, session: Arc::new(session) })
    }

    /// The same identity, which tries a request again at most `count` times.
    pub(super) fn with_retries(&self, count: u32) -> Self {
        let mut this = self.clone();
        this.connection.retries.count = count.min(self.connection.retries.count);
        this
    }

    pub(super) fn call(&self, service: Service, call: &Call<'_>) -> Result<Reply, StoreError> {
        let make = || {
            let mut request = Request::builder().method(call.method).uri(call.url);
            for (name, value) in call.headers {
                request = request.header(*name, value);
            }
            let mut request = request.body(call.body)?;
            self.session.sign(service, &mut request)?;
            Ok(request)
        };
        self.connection.send_until(make, self.session.finality())
    }
}

/// The error for a `fault` that `server` answered with.
pub(super) fn refusal(server: &str, fault: &Fault) -> StoreError {
    let account = format!("{server} answered {fault}");
    if fault.is_transient() {
        StoreError::Unavailable(account)
    } else if fault.is_denial() {
        StoreError::Denied(account)
    } else {
        StoreError::Other(account)
    }
}

/// Each setting stands in for its variable. `http_proxy` serves HTTPS too, if nothing else does.
fn proxies(settings: &Reader<'_>) -> ProxyRules {
    let http = settings.text("http_proxy", &[]);
    let https = settings.text("https_proxy", &["HTTPS_PROXY", "https_proxy"]).or(http.clone());
    let given = [
        ("HTTP_PROXY", http),
        ("HTTPS_PROXY", https),
        ("NO_PROXY", settings.text("no_proxy", &[])),
    ];
    let given = given.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let variables = given.chain(settings.environment.variables.iter().cloned()).collect();
    ProxyRules::from_environment(&Environment { variables, ..Environment::default() })
}

fn tls(settings: &Reader<'_>) -> Result<Tls, Diagnostic> {
    let mut tls = Tls::default();
    if let Some(path) = settings.text("custom_ca_bundle", &["AWS_CA_BUNDLE"]) {
        let bundle =
            std::fs::read_to_string(user_path(&path, settings.folder, settings.environment));
        let bundle = bundle.map_err(|cause| settings.invalid(format!("{path}: {cause}")))?;
        tls.trust(&bundle).map_err(|cause| settings.invalid(cause))?;
    }
    if settings.is_on("insecure") {
        tls.skip_verification();
    }
    Ok(tls)
}

/// The two values of `retry_mode` come to the same, since only one request is made at a time.
fn retries(settings: &Reader<'_>) -> Result<Retries, Diagnostic> {
    if !matches!(settings.text("retry_mode", &[]).as_deref(), None | Some("standard" | "adaptive"))
    {
        return Err(settings.invalid("retry_mode must be standard or adaptive"));
    }
    let count = settings.parsed("max_retries", &[])?.unwrap_or(DEFAULT_RETRIES);
    Ok(Retries { count, first_wait: FIRST_WAIT, longest_wait: LONGEST_WAIT })
}
