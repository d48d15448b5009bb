//! Reaching a PostgreSQL server, from a connection string and libpq's `PG*` variables.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use regex_lite::{Captures, Regex};
use tokio_postgres_rustls::MakeRustlsConnect;
use trueform_state::StoreError;

use super::{said, tls};
use crate::environment;

/// The parameters that the `postgres` crate leaves to us.
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
const CONNECT_WITHIN: Duration = Duration::from_secs(30);
const UNSUPPORTED_VARIABLES: [&str; 3] = ["PGSERVICE", "PGHOSTADDR", "PGPASSFILE"];

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    pub(super) fn new(conn_str: &str) -> Result<Self, String> {
        if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|it| environment(it).is_some()) {
            return Err(format!("{name} is not supported. Unset it, and use conn_str"));
        }
        let (rest, given) = split_tls_parameters(conn_str)?;
        let mut config: Config = rest.parse().map_err(|error: postgres::Error| {
            // Other causes quote parts of the string, which may be a password.
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            let cause = cause.filter(|it| it.contains(" option `")).map(|it| format!(": {it}"));
            format!("conn_str is not a valid connection string{}", cause.unwrap_or_default())
        })?;
        fill_from_environment(&mut config)?;

        let parameter = |name: &str| {
            given.get(name).cloned().or_else(|| environment(&format!("PG{}", name.to_uppercase())))
        };
        let is_socket = matches!(config.get_hosts(), [host] if !matches!(host, Host::Tcp(_)));
        // The other tools' driver defaults to `require`, where libpq has `prefer`.
        let mode = parameter("sslmode").unwrap_or("require".into());
        let roots = parameter("sslrootcert");
        let (negotiation, check) = match mode.as_str() {
            _ if is_socket => (SslMode::Disable, tls::Check::Nothing),
            "disable" => (SslMode::Disable, tls::Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, tls::Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, tls::Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, tls::Check::Issuer),
            "verify-full" => (SslMode::Require, tls::Check::IssuerAndName),
            other => return Err(format!("There is no sslmode {other:?}")),
        };
        config.ssl_mode(negotiation);
        let identity = parameter("sslcert").zip(parameter("sslkey"));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::config(check, roots, identity)?) })
    }

    pub(super) fn connect(&self) -> Result<Client, StoreError> {
        self.config.connect(self.tls.clone()).map_err(said)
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

fn fill_from_environment(config: &mut Config) -> Result<(), String> {
    let unless = |is_set: bool, name: &str| environment(name).filter(|_| !is_set);
    if config.get_hosts().is_empty() {
        config.host(&environment("PGHOST").unwrap_or("localhost".into()));
    }
    if let Some(port) = unless(!config.get_ports().is_empty(), "PGPORT") {
        config.port(port.parse().map_err(|_| "PGPORT is not a port number")?);
    }
    if let Some(user) = unless(config.get_user().is_some(), "PGUSER") {
        config.user(&user);
    }
    if let Some(password) = unless(config.get_password().is_some(), "PGPASSWORD") {
        config.password(password);
    }
    if let Some(database) = unless(config.get_dbname().is_some(), "PGDATABASE") {
        config.dbname(&database);
    }
    if let Some(options) = unless(config.get_options().is_some(), "PGOPTIONS") {
        config.options(&options);
    }
    if config.get_application_name().is_none() {
        config.application_name(&environment("PGAPPNAME").unwrap_or("trueform".into()));
    }
    if config.get_connect_timeout().is_none() {
        let seconds = environment("PGCONNECT_TIMEOUT").and_then(|it| it.parse().ok());
        config.connect_timeout(
            seconds.filter(|&it| it > 0).map_or(CONNECT_WITHIN, Duration::from_secs),
        );
    }
    // A link that has died must show as a lost lock in minutes, and not hours.
    config.keepalives_idle(Duration::from_secs(30)).tcp_user_timeout(Duration::from_secs(120));
    Ok(())
}

/// Takes the TLS parameters out of a URL, or out of a list of `name=value`.
fn split_tls_parameters(conn_str: &str) -> Result<(String, BTreeMap<String, String>), String> {
    let mut found = BTreeMap::new();
    let mut take = |name: &str, value: String| {
        TLS_PARAMETERS.contains(&name).then(|| found.insert(name.to_owned(), value)).is_some()
    };
    let rest = if conn_str.starts_with("postgres://") || conn_str.starts_with("postgresql://") {
        let (base, query) = conn_str.split_once('?').unwrap_or((conn_str, ""));
        let kept = query.split('&').filter(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or_default();
            !take(name, percent_decode_str(value).decode_utf8_lossy().into())
        });
        format!("{}?{}", with_default_port(base), kept.collect::<Vec<_>>().join("&"))
    } else {
        let pair = Regex::new(r"(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)*)")
            .map_err(|it| it.to_string())?;
        let kept = pair.replace_all(conn_str, |pair: &Captures<'_>| {
            let is_taken = take(&pair[1], pair[2].trim_matches('\'').into());
            if is_taken { String::new() } else { pair[0].into() }
        });
        kept.into()
    };
    Ok((rest, found))
}

/// The `postgres` crate gives 5432 to a URL with no port, so `PGPORT` must go in before it parses.
fn with_default_port(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let host_start = rest.find('@').map_or(0, |at| at + 1);
    let host_end = rest[host_start..].find('/').map_or(rest.len(), |at| host_start + at);
    let host = &rest[host_start..host_end];
    match environment("PGPORT") {
        Some(port) if !host.is_empty() && (host.ends_with(']') || !host.contains(':')) => {
            format!("{scheme}://{}:{port}{}", &rest[..host_end], &rest[host_end..])
        }
        _ => url.into(),
    }
}
