//! A provider for PostgreSQL 13 and later.

mod config;
mod database;
mod default_privileges;
mod extension;
mod grant;
mod grant_targets;
mod membership;
mod privileges;
mod role;
mod schema;
mod session;
mod sql;
mod tls;

use trueform::Provider;

/// The whole provider.
pub fn provider() -> Provider<impl Send + Sync + 'static> {
    with_databases()
        .resource::<default_privileges::DefaultPrivileges>()
        .resource::<extension::Extension>()
        .resource::<grant::Grant>()
        .resource::<membership::GrantRole>()
        .resource::<role::Role>()
        .resource::<schema::Schema>()
}

/// A provider with only `postgresql_database`.
pub fn databases_only() -> Provider<impl Send + Sync + 'static> {
    with_databases()
}

fn with_databases() -> Provider<config::Server> {
    Provider::new("trueform.local/examples/postgresql", async |config| config::Server::new(config))
        .classify(session::classify)
        .resource::<database::Database>()
}
