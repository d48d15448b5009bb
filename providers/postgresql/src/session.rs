//! One connection, for one operation. None stays open to get in the way of dropping a database, and
//! dropping one rolls back whatever it had not committed.

use std::collections::BTreeSet;
use std::ops::Deref;

use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use trueform::{Context, Error, ErrorKind, Lock, Result};

use crate::config::Server;
use crate::sql::Name;

pub(crate) type Cx = Context<Server>;

const OLDEST_VERSION: i32 = 13;

/// No user's function can stand in for the catalog's, and times have one spelling.
const SETTINGS: &str =
    "SET search_path = pg_catalog, pg_temp; SET TimeZone = 'UTC'; SET DateStyle = 'ISO'";

pub(crate) struct Session {
    client: Client,
    /// The server's major version.
    pub(crate) version: i32,
    pub(crate) user: Name,
    is_superuser: bool,
    _permit: OwnedSemaphorePermit,
    _turn: Option<Lock>,
}

impl Session {
    /// A session for reading the provider's database, and the catalogs that all databases share.
    pub(crate) async fn shared(cx: &Cx) -> Result<Self> {
        Self::open(cx, &cx.database).await?.ok_or_else(|| missing("database", &cx.database))
    }

    /// A session for reading `database`, if there is one of that name.
    pub(crate) async fn open(cx: &Cx, database: &Name) -> Result<Option<Self>> {
        let permit = cx.connections.clone().acquire_owned().await?;
        let mut login = cx.login.clone();
        let connecting = login.dbname(database.text()).connect(cx.tls.clone());
        let Ok(connected) = tokio::time::timeout(cx.connect_timeout, connecting).await else {
            return Err(Error::new("the server did not answer within `connect_timeout`"));
        };
        let (client, connection) = match connected {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_DATABASE) => return Ok(None),
            connected => connected?,
        };
        tokio::spawn(connection);
        client.batch_execute(SETTINGS).await?;
        let sql = "SELECT current_setting('server_version_num')::int / 10000, rolname, rolsuper
                   FROM pg_roles WHERE rolname = current_user";
        let row = client.query_one(sql, &[]).await?;
        let version = row.try_get(0)?;
        let user = row.try_get(1)?;
        let is_superuser = row.try_get(2)?;
        if version < OLDEST_VERSION {
            return Err(Error::new(format!(
                "the server runs PostgreSQL {version}, and the provider needs {OLDEST_VERSION} or later"
            )));
        }
        Ok(Some(Self { client, version, user, is_superuser, _permit: permit, _turn: None }))
    }

    /// A session for writing. Writers take turns, since the server fails one of two that change the
    /// same row of a catalog. A missing database is [`ErrorKind::NotFound`].
    pub(crate) async fn writer(cx: &Cx, database: &Name) -> Result<Self> {
        let session = match Self::open(cx, database).await? {
            Some(session) => session,
            // If the provider's own database is missing, the role or the other database that is to be
            // written may still exist, and must not be taken for gone.
            None if *database == cx.database => return Err(missing("database", database)),
            None => return Err(missing("database", database).with_kind(ErrorKind::NotFound)),
        };
        // The roles that any other user borrows are shared by all databases.
        let turn = cx.lock(if session.is_superuser { database.text() } else { "" }).await;
        Ok(Self { _turn: Some(turn), ..session })
    }

    /// Runs `statements` in one transaction, with the rights of `owners`.
    pub(crate) async fn transact(&self, owners: &[&Name], statements: &[String]) -> Result<()> {
        self.batch_execute("BEGIN").await?;
        self.run_as(owners, statements).await?;
        Ok(self.batch_execute("COMMIT").await?)
    }

    /// Likewise, inside a transaction that has begun.
    pub(crate) async fn run_as(&self, owners: &[&Name], statements: &[String]) -> Result<()> {
        let borrowed = self.borrow(owners).await?;
        for statement in statements {
            self.batch_execute(statement).await?;
        }
        self.give_back(&borrowed).await
    }

    /// Runs a statement that no transaction may hold, with the rights of `owners`.
    pub(crate) async fn run_alone(&self, owners: &[&Name], statement: &str) -> Result<()> {
        let borrowed = self.borrow(owners).await?;
        let result = self.batch_execute(statement).await;
        let returned = self.give_back(&borrowed).await;
        result?;
        returned
    }

    /// Joins each of `roles` that the user needs to and may. That is how an administrator who is no
    /// superuser, as on a managed service, acts for an owner.
    async fn borrow(&self, roles: &[&Name]) -> Result<Vec<Name>> {
        if self.is_superuser || roles.is_empty() {
            return Ok(Vec::new());
        }
        let (full_member, may_join) = match self.version {
            ..16 => ("MEMBER", "me.rolcreaterole AND NOT r.rolsuper"),
            _ => ("SET", "pg_has_role(r.oid, 'MEMBER WITH ADMIN OPTION')"),
        };
        let sql = format!(
            "SELECT r.rolname FROM pg_roles r, pg_roles me, pg_database d
             WHERE me.rolname = current_user AND d.datname = current_database()
               AND (r.rolname = ANY($1) OR r.oid = d.datdba AND 'pg_database_owner' = ANY($1))
               AND r.rolname <> 'pg_database_owner' AND {may_join}
               AND NOT (pg_has_role(r.oid, 'USAGE') AND pg_has_role(r.oid, '{full_member}'))
               AND NOT EXISTS (SELECT FROM pg_auth_members
                               WHERE roleid = r.oid AND member = me.oid
                                 AND (grantor = me.oid OR {} < 16))",
            self.version
        );
        let names: BTreeSet<_> = roles.iter().map(|role| role.text()).collect();
        let mut borrowed = Vec::new();
        for row in self.query(&sql, &[&Vec::from_iter(names)]).await? {
            let role: Name = row.try_get(0)?;
            self.batch_execute(&format!("GRANT {role} TO CURRENT_USER")).await?;
            borrowed.push(role);
        }
        Ok(borrowed)
    }

    async fn give_back(&self, borrowed: &[Name]) -> Result<()> {
        for role in borrowed {
            self.batch_execute(&format!("REVOKE {role} FROM CURRENT_USER")).await?;
        }
        Ok(())
    }

    /// The name in the first column of the row that `sql` finds for `name`.
    pub(crate) async fn look_up(&self, sql: &str, name: &Name) -> Result<Option<Name>> {
        Ok(self.query_opt(sql, &[&name.text()]).await?.map(|row| row.try_get(0)).transpose()?)
    }

    pub(crate) async fn has_role(&self, role: &Name) -> Result<bool> {
        Ok(self.look_up("SELECT rolname FROM pg_roles WHERE rolname = $1", role).await?.is_some())
    }

    /// The schema's owner, if there is such a schema.
    pub(crate) async fn schema_owner(&self, schema: &Name) -> Result<Option<Name>> {
        let sql = "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = $1";
        self.look_up(sql, schema).await
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub(crate) fn missing(kind: &str, name: &Name) -> Error {
    Error::new(format!("there is no {kind} {name}"))
}

/// Each of the retryable errors leaves nothing done.
pub(crate) fn classify(error: &tokio_postgres::Error) -> ErrorKind {
    let Some(error) = error.as_db_error() else { return ErrorKind::Other };
    match *error.code() {
        SqlState::T_R_DEADLOCK_DETECTED
        | SqlState::T_R_SERIALIZATION_FAILURE
        | SqlState::TOO_MANY_CONNECTIONS
        | SqlState::CANNOT_CONNECT_NOW => ErrorKind::Retryable,
        SqlState::INTERNAL_ERROR if error.message().starts_with("tuple concurrently") => {
            ErrorKind::Retryable
        }
        _ => ErrorKind::Other,
    }
}
