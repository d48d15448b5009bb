//! Reaching a PostgreSQL server, from a connection string and libpq's `PG*` variables.

use std::error::Error;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use postgres::config::Host;
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use trueform_os::user::postgres_password_file;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::conn_str::ConnStr;
use super::password_file;
use super::tls::TlsParameters;
use crate::reader::Reader;

const CONNECT_WITHIN: Duration = Duration::from_secs(30);
/// The waits between tries, while the server is full, starting or out of reach.
const CONNECT_PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];
const UNSUPPORTED_VARIABLES: [&str; 2] = ["PGSERVICE", "PGHOSTADDR"];
const UNSUPPORTED_PARAMETERS: [&str; 3] = ["service", "krbsrvname", "krbspn"];

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    /// It is read for each connection, since another program may renew the password in it.
    password_file: Option<PathBuf>,
}

impl Server {
    pub(super) fn new(settings: &Reader<'_>, conn_str: &str) -> Result<Self, Diagnostic> {
        let environment = settings.environment;
        if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|it| environment.get(it).is_some()) {
            let cause = format!("{name} is not supported. Unset it, and use conn_str");
            return Err(settings.invalid(cause));
        }
        let mut conn_str = ConnStr::split(conn_str, environment.get("PGPORT").as_deref())
            .map_err(|cause| settings.invalid(cause))?;
        if let Some(name) = UNSUPPORTED_PARAMETERS.iter().find(|it| conn_str.take(it).is_some()) {
            return Err(settings.invalid(format!("{name} is not supported in conn_str")));
        }
        let mut config =
            conn_str.rest.parse().map_err(|error| invalid_conn_str(settings, &error))?;
        fill_from_environment(settings, &mut config)?;

        let parameters = TlsParameters::take(settings, &mut conn_str);
        let is_socket = matches!(config.get_hosts(), [host] if !matches!(host, Host::Tcp(_)));
        let (negotiation, tls) =
            if is_socket { TlsParameters::plain() } else { parameters.resolve(settings)? };
        config.ssl_mode(negotiation);
        let tls = MakeRustlsConnect::new(tls.config().map_err(|cause| settings.invalid(cause))?);

        let named_file = conn_str.take("passfile").or_else(|| environment.get("PGPASSFILE"));
        let password_file = named_file.map(|path| settings.folder.join(path));
        let password_file = password_file.or_else(|| postgres_password_file(environment));

        let given = config.get_options().map(String::from);
        let options: Vec<_> = given.into_iter().chain(conn_str.server_settings()).collect();
        if !options.is_empty() {
            config.options(&options.join(" "));
        }
        Ok(Self { config, tls, password_file })
    }

    pub(super) fn connect(&self) -> Result<Client, StoreError> {
        for pause in CONNECT_PAUSES {
            match self.connect_once() {
                Err(StoreError::Unavailable(_)) => std::thread::sleep(pause),
                outcome => return outcome,
            }
        }
        self.connect_once()
    }

    pub(super) fn connect_once(&self) -> Result<Client, StoreError> {
        let mut config = self.config.clone();
        if config.get_password().is_none()
            && let Some(password) = self.password_from_file()
        {
            config.password(password);
        }
        config.connect(self.tls.clone()).map_err(store_error)
    }

    fn password_from_file(&self) -> Option<String> {
        let bytes = std::fs::read(self.password_file.as_ref()?).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "localhost",
        };
        let own_name = trueform_os::user::name_at_host();
        let user = self.config.get_user().or(own_name.split('@').next())?;
        let database = self.config.get_dbname().unwrap_or(user);
        password_file::find(&text, [host, &self.port().to_string(), database, user])
    }

    fn port(&self) -> u16 {
        self.config.get_ports().first().copied().unwrap_or(5432)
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
        let port = self.port();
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
    const BUSY: [SqlState; 2] = [SqlState::TOO_MANY_CONNECTIONS, SqlState::CANNOT_CONNECT_NOW];
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) if DENIALS.contains(refusal.code()) => {
            StoreError::Denied(refusal.message().into())
        }
        (Some(refusal), _) if BUSY.contains(refusal.code()) => {
            StoreError::Unavailable(refusal.message().into())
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
