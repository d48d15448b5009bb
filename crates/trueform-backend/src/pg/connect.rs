//! Reaching a PostgreSQL server, from a connection string and libpq's `PG*` variables.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::conn_str::ConnStr;
use super::tls::{self, Check, IdentityFiles};
use crate::reader::Reader;

const CONNECT_WITHIN: Duration = Duration::from_secs(30);
const UNSUPPORTED_VARIABLES: [&str; 3] = ["PGSERVICE", "PGHOSTADDR", "PGPASSFILE"];

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    pub(super) fn new(settings: &Reader<'_>, conn_str: &str) -> Result<Self, Diagnostic> {
        let environment = settings.environment;
        if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|it| environment.get(it).is_some()) {
            let cause = format!("{name} is not supported. Unset it, and use conn_str");
            return Err(settings.invalid(cause));
        }
        let ConnStr { rest, tls_parameters } =
            ConnStr::split(conn_str, environment.get("PGPORT").as_deref())
                .map_err(|cause| settings.invalid(cause))?;
        let mut config = rest.parse().map_err(|error| invalid_conn_str(settings, &error))?;
        fill_from_environment(settings, &mut config)?;

        let parameter = |name: &str| {
            let variable = format!("PG{}", name.to_uppercase());
            tls_parameters.get(name).cloned().or_else(|| environment.get(&variable))
        };
        let is_socket = matches!(config.get_hosts(), [host] if !matches!(host, Host::Tcp(_)));
        // The other tools' driver defaults to `require`, where libpq has `prefer`.
        let mode = parameter("sslmode").unwrap_or("require".into());
        let roots = parameter("sslrootcert");
        let (negotiation, check) = match mode.as_str() {
            _ if is_socket => (SslMode::Disable, Check::Nothing),
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            other => return Err(settings.invalid(format!("There is no sslmode {other:?}"))),
        };
        config.ssl_mode(negotiation);
        let identity = match (parameter("sslcert"), parameter("sslkey")) {
            (Some(chain), Some(key)) => Some(IdentityFiles { chain, key }),
            _ => None,
        };
        let tls = MakeRustlsConnect::new(tls::config(settings, check, roots, identity)?);
        Ok(Self { config, tls })
    }

    pub(super) fn connect(&self) -> Result<Client, StoreError> {
        self.config.connect(self.tls.clone()).map_err(store_error)
    }
}

/// Names the database, with no secret.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            // The driver has this variant only there.
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(f, "postgres://{host}:{port}/{database}")
    }
}

/// The server's message without its detail, which may quote the state.
pub(super) fn store_error(error: postgres::Error) -> StoreError {
    const DENIALS: [SqlState; 3] = [
        SqlState::INSUFFICIENT_PRIVILEGE,
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
        SqlState::INVALID_PASSWORD,
    ];
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) if DENIALS.contains(refusal.code()) => {
            StoreError::Denied(refusal.message().into())
        }
        (Some(refusal), _) => StoreError::Other(refusal.message().into()),
        (None, Some(cause)) => StoreError::Unavailable(format!("{error}: {cause}")),
        (None, None) => StoreError::Unavailable(error.to_string()),
    }
}

fn invalid_conn_str(settings: &Reader<'_>, error: &postgres::Error) -> Diagnostic {
    let summary = "conn_str is not a valid connection string";
    // The driver's other causes quote parts of the string, which may be a password.
    match error.source().map(ToString::to_string) {
        Some(cause) if cause.contains(" option `") => {
            settings.invalid(format!("{summary}: {cause}"))
        }
        _ => settings.invalid(summary),
    }
}

/// Fills in what the connection string leaves out.
fn fill_from_environment(settings: &Reader<'_>, config: &mut Config) -> Result<(), Diagnostic> {
    let variable = |name| settings.environment.get(name);
    if config.get_hosts().is_empty() {
        config.host(&variable("PGHOST").unwrap_or("localhost".into()));
    }
    if let ([], Some(port)) = (config.get_ports(), variable("PGPORT")) {
        config.port(port.parse().map_err(|_| settings.invalid("PGPORT is not a port number"))?);
    }
    if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
        config.user(&user);
    }
    if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
        config.password(password);
    }
    if let (None, Some(database)) = (config.get_dbname(), variable("PGDATABASE")) {
        config.dbname(&database);
    }
    if let (None, Some(options)) = (config.get_options(), variable("PGOPTIONS")) {
        config.options(&options);
    }
    if config.get_application_name().is_none() {
        config.application_name(&variable("PGAPPNAME").unwrap_or("trueform".into()));
    }
    if config.get_connect_timeout().is_none() {
        let seconds = variable("PGCONNECT_TIMEOUT").and_then(|text| text.parse().ok());
        config.connect_timeout(match seconds {
            None | Some(0) => CONNECT_WITHIN,
            Some(seconds) => Duration::from_secs(seconds),
        });
    }
    // A link that has died must show as a lost lock in minutes, and not hours.
    config.keepalives_idle(Duration::from_secs(30)).tcp_user_timeout(Duration::from_secs(120));
    Ok(())
}
