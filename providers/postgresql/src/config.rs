//! The provider's arguments, and the server that they describe.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres_rustls::MakeRustlsConnect;
use trueform::tls::{Check, ClientIdentity};
use trueform::{Enum, Error, Object, Result, Secret};

use crate::sql::Name;
use crate::tls;

/// Each of these would send libpq to another server than we would reach, or check it more.
const UNSUPPORTED_VARIABLES: [&str; 5] =
    ["PGSERVICE", "PGHOSTADDR", "PGSSLCRL", "PGCHANNELBINDING", "PGREQUIREAUTH"];

/// Manages roles, databases, schemas, extensions and privileges on PostgreSQL 13 or later.
#[derive(Object)]
pub(crate) struct Config {
    /// The server's name or address, or the folder of its Unix socket.
    #[tf(env = "PGHOST", default = "localhost")]
    host: String,
    /// The server's port.
    #[tf(env = "PGPORT", default = 5432)]
    port: u16,
    /// The database to connect to for whatever names none.
    #[tf(env = "PGDATABASE", default = "postgres")]
    database: Name,
    /// The role to log in as.
    #[tf(env = "PGUSER", default = "postgres")]
    username: String,
    /// Its password.
    #[tf(env = "PGPASSWORD")]
    password: Option<Secret<String>>,
    /// Whether to use TLS, and what to check of the server's certificate, as in libpq.
    #[tf(env = "PGSSLMODE", default = SslMode::Require)]
    sslmode: SslMode,
    /// The authorities to trust: a PEM file, the PEM text itself, or `system` for this machine's. With
    /// it, `require` checks the issuer too. With `system`, the server's name is always checked.
    #[tf(env = "PGSSLROOTCERT")]
    sslrootcert: Option<String>,
    /// A certificate to log in with. Without this block, `PGSSLCERT` and `PGSSLKEY` name its files.
    #[tf(block)]
    clientcert: Option<ClientCert>,
    /// Whether to send roles' passwords as they are written, for a service that refuses hashed ones
    /// or checks their strength. Whoever can read the connection can then read them.
    #[tf(default)]
    send_plain_passwords: bool,
    /// How many seconds to wait for a connection. 0 sets no limit.
    #[tf(env = "PGCONNECT_TIMEOUT", default = 180)]
    connect_timeout: u32,
    /// How many connections may be open at once. 0 or -1 sets no limit.
    #[tf(default = 20, range = -1..)]
    max_connections: i32,
    /// How to connect. The cloud vendors' own drivers are not supported.
    #[tf(one_of = ["postgres"])]
    scheme: Option<String>,
    #[tf(deprecated = "Remove it. The provider asks the server.")]
    superuser: Option<bool>,
    #[tf(deprecated = "Remove it. The provider asks the server.")]
    expected_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Enum)]
#[tf(rename_all = "kebab-case")]
pub(crate) enum SslMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Object)]
pub(crate) struct ClientCert {
    /// The PEM file of the certificate.
    cert: String,
    /// The PEM file of its key.
    key: Secret<String>,
    /// Whether `cert` and `key` hold the PEM text itself.
    #[tf(default)]
    sslinline: bool,
}

/// How to reach the server. Each operation opens a [`Session`](crate::session::Session) of its own.
pub(crate) struct Server {
    pub(crate) login: tokio_postgres::Config,
    pub(crate) tls: MakeRustlsConnect,
    pub(crate) database: Name,
    pub(crate) sends_plain_passwords: bool,
    pub(crate) connect_timeout: Duration,
    pub(crate) connections: Arc<Semaphore>,
}

impl Server {
    pub(crate) fn new(config: Config) -> Result<Self> {
        if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|name| variable(name).is_some()) {
            return Err(Error::new(format!("{name} is not supported; unset it")));
        }
        let roots = config.sslrootcert.as_deref().filter(|path| !path.is_empty());
        let (negotiation, check) = match config.sslmode {
            _ if config.host.starts_with('/') => (Negotiation::Disable, Check::Nothing),
            SslMode::Disable => (Negotiation::Disable, Check::Nothing),
            SslMode::Prefer => (Negotiation::Prefer, Check::Nothing),
            SslMode::Require if roots.is_none() => (Negotiation::Require, Check::Nothing),
            // Anyone can get a certificate from a public authority, so only its name means anything.
            _ if roots == Some(tls::SYSTEM) => (Negotiation::Require, Check::IssuerAndName),
            SslMode::Require | SslMode::VerifyCa => (Negotiation::Require, Check::Issuer),
            SslMode::VerifyFull => (Negotiation::Require, Check::IssuerAndName),
        };
        let tls = tls::connector(check, roots, identity(config.clientcert)?)?;

        let mut login = tokio_postgres::Config::new();
        login.host(config.host).port(config.port).user(config.username).ssl_mode(negotiation);
        login.application_name(variable("PGAPPNAME").unwrap_or(env!("CARGO_PKG_NAME").into()));
        if let Some(password) = config.password {
            login.password(password.into_exposed());
        }
        if let Some(options) = variable("PGOPTIONS") {
            login.options(options);
        }
        Ok(Self {
            login,
            tls,
            database: config.database,
            sends_plain_passwords: config.send_plain_passwords,
            connect_timeout: match config.connect_timeout {
                0 => Duration::MAX,
                seconds => Duration::from_secs(seconds.into()),
            },
            connections: Arc::new(Semaphore::new(match usize::try_from(config.max_connections) {
                Ok(0) | Err(_) => Semaphore::MAX_PERMITS,
                Ok(most) => most.min(Semaphore::MAX_PERMITS),
            })),
        })
    }
}

fn identity(block: Option<ClientCert>) -> Result<Option<ClientIdentity>> {
    let (chain, key) = match block {
        Some(ClientCert { cert, key, sslinline: true }) => (cert, key.into_exposed()),
        Some(ClientCert { cert, key, sslinline: false }) => {
            (tls::read("clientcert.cert", &cert)?, tls::read("clientcert.key", key.expose())?)
        }
        None => match (variable("PGSSLCERT"), variable("PGSSLKEY")) {
            (Some(cert), Some(key)) => {
                (tls::read("PGSSLCERT", &cert)?, tls::read("PGSSLKEY", &key)?)
            }
            (None, None) => return Ok(None),
            _ => return Err(Error::new("set both PGSSLCERT and PGSSLKEY, or neither")),
        },
    };
    Ok(Some(ClientIdentity { chain, key }))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
