//! The `pg` backend: a row for each workspace, under an advisory lock on the row's id.

mod connect;
mod tls;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use postgres::Client;
use postgres::error::SqlState;
use trueform_state::{LockInfo, Placement, State, StateStore, StoreError};

use crate::settings::{Kind, Settings, Shape};
use crate::{Backend, DEFAULT_WORKSPACE, environment, failure, remote};
use connect::Server;

pub(crate) const KIND: Kind = Kind {
    name: "pg",
    settings: &[
        (Shape::Text, &["conn_str", "schema_name", "table_name", "index_name"]),
        (Shape::Flag, &["skip_schema_creation", "skip_table_creation", "skip_index_creation"]),
    ],
    only_in_opentofu: &["table_name", "index_name"],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Pg(Arc::new(Table::new(settings)?)))),
};

/// The other tools hold a creation lock for a moment whenever they lock any state in the database.
const CREATION_TRIES: u32 = 40;
const CREATION_PAUSE: Duration = Duration::from_millis(25);
const CHECK_WITHIN: Duration = Duration::from_secs(30);

struct Table {
    server: Server,
    /// The schema and the table, quoted for SQL.
    name: String,
    /// What to run if the table is missing.
    definition: String,
    /// Terraform's and OpenTofu's keys for the lock that guards the creation of a row.
    creation_keys: [i64; 2],
}

impl Table {
    fn new(settings: &Settings) -> Result<Self, String> {
        let variable = |name: &str| format!("PG_{}", name.to_uppercase());
        let text =
            |name, default: &str| settings.text(name, &[&variable(name)]).unwrap_or(default.into());
        let (schema, table) =
            (text("schema_name", "terraform_remote_state"), text("table_name", "states"));
        let name = format!("{}.{}", quoted(&schema), quoted(&table));
        let index = quoted(&text("index_name", "states_by_name"));
        let steps = [
            ("skip_schema_creation", format!("CREATE SCHEMA IF NOT EXISTS {};", quoted(&schema))),
            (
                "skip_table_creation",
                format!(
                    "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint; \
                     CREATE TABLE IF NOT EXISTS {name} (id bigint PRIMARY KEY DEFAULT \
                     nextval('public.global_states_id_seq'), name text UNIQUE, data text);"
                ),
            ),
            (
                "skip_index_creation",
                format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {name} (name);"),
            ),
        ];
        let is_skipped = |name: &str| match settings.get(name).as_bool() {
            Some(is_on) => is_on,
            None => matches!(environment(&variable(name)).as_deref(), Some("1" | "true")),
        };
        Ok(Self {
            server: Server::new(&text("conn_str", ""))?,
            definition: steps.into_iter().filter(|it| !is_skipped(it.0)).map(|it| it.1).collect(),
            creation_keys: [-1, -i64::from(fnv1(format!("{schema}\0{table}").as_bytes()))],
            name,
        })
    }

    /// The first column of a query's rows. There are none if the table does not exist yet.
    fn select<T: postgres::types::FromSqlOwned>(
        &self,
        client: &mut Client,
        column: &str,
        comparison: &str,
        workspace: &str,
    ) -> Result<Vec<T>, postgres::Error> {
        let sql = format!("SELECT {column} FROM {} WHERE name {comparison} $1", self.name);
        match client.query(&sql, &[&workspace]) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(Vec::new()),
            rows => rows?.iter().map(|row| row.try_get(0)).collect(),
        }
    }
}

struct Pg(Arc<Table>);

impl Backend for Pg {
    fn store(&self, workspace: &str, journals: &Path) -> Result<Arc<dyn StateStore>, StoreError> {
        let location = format!("{} {} {workspace}", self.0.server, self.0.name);
        Ok(Arc::new(PgStore {
            table: self.0.clone(),
            workspace: workspace.into(),
            placement: remote::placement(&location, journals),
            location,
            locked: Mutex::default(),
        }))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        self.0.select(&mut self.0.server.connect()?, "name", "<>", DEFAULT_WORKSPACE).map_err(said)
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let sql = format!("DELETE FROM {} WHERE name = $1", self.0.name);
        self.0.server.connect()?.execute(&sql, &[&workspace]).map(drop).map_err(said)
    }
}

struct PgStore {
    table: Arc<Table>,
    workspace: String,
    location: String,
    placement: Placement,
    locked: Mutex<Option<Session>>,
}

/// The connection that holds the lock. Writes go through it, so that none can outlast the lock.
struct Session {
    client: Client,
    key: i64,
    /// When the server started, to tell a restart from the end of this one session.
    server_start: SystemTime,
}

impl PgStore {
    fn locked(&self) -> MutexGuard<'_, Option<Session>> {
        self.locked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_client<T>(
        &self,
        work: impl FnOnce(&mut Client) -> Result<T, postgres::Error>,
    ) -> Result<T, StoreError> {
        match &mut *self.locked() {
            Some(session) => work(&mut session.client).map_err(|error| {
                match session.client.is_valid(CHECK_WITHIN) {
                    Ok(()) => said(error),
                    Err(_) => self.loss(session, &error),
                }
            }),
            None => work(&mut self.table.server.connect()?).map_err(said),
        }
    }

    /// Why the lock has gone, when `error` has ended its session. Terminating the session is how an
    /// administrator forces this lock. Anything else is an outage.
    fn loss(&self, session: &Session, error: &postgres::Error) -> StoreError {
        let has_server_stayed_up = || {
            let Ok(mut client) = self.table.server.connect() else { return false };
            server_start(&mut client).is_ok_and(|start| start == session.server_start)
        };
        if error.code() == Some(&SqlState::ADMIN_SHUTDOWN) && has_server_stayed_up() {
            StoreError::LockLost
        } else {
            StoreError::LockLapsed
        }
    }

    fn row_id(&self, client: &mut Client) -> Result<Option<i64>, postgres::Error> {
        Ok(self.table.select(client, "id::bigint", "=", &self.workspace)?.pop())
    }

    /// Stores `state`, but over an existing one only if `on_conflict` says so.
    fn insert(
        &self,
        client: &mut Client,
        state: &str,
        on_conflict: &str,
    ) -> Result<(), postgres::Error> {
        let Table { name, definition, .. } = &*self.table;
        let sql = format!(
            "INSERT INTO {name} (name, data) VALUES ($1, $2) ON CONFLICT (name) {on_conflict}"
        );
        match client.execute(&sql, &[&self.workspace, &state]) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                client.batch_execute(definition)?;
                client.execute(&sql, &[&self.workspace, &state]).map(drop)
            }
            other => other.map(drop),
        }
    }

    /// Locks the row, which is first made if need be, so that the creation locks need not be kept.
    /// Returns the key that is now held, or else the key that someone else holds.
    fn acquire(
        &self,
        client: &mut Client,
        empty: &str,
    ) -> Result<Result<i64, i64>, postgres::Error> {
        for key in self.table.creation_keys {
            let mut tries = 1..CREATION_TRIES;
            while !try_lock(client, key)? {
                if tries.next().is_none() {
                    return Ok(Err(key));
                }
                std::thread::sleep(CREATION_PAUSE);
            }
        }
        let id = loop {
            match self.row_id(client)? {
                Some(id) => break id,
                None => self.insert(client, empty, "DO NOTHING")?,
            }
        };
        let is_ours = try_lock(client, id)?;
        for key in self.table.creation_keys {
            unlock(client, key)?;
        }
        Ok(if is_ours { Ok(id) } else { Err(id) })
    }
}

impl StateStore for PgStore {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, _: &LockInfo) -> Result<(), StoreError> {
        let empty = State::fresh().to_json().map_err(|cause| failure(cause.to_string()))?;
        let mut client = self.table.server.connect()?;
        let server_start = server_start(&mut client).map_err(said)?;
        match self.acquire(&mut client, &String::from_utf8_lossy(&empty)).map_err(said)? {
            Ok(key) => *self.locked() = Some(Session { client, key, server_start }),
            Err(key) => {
                let holder = holder(&mut client, key).map(Box::new);
                return Err(StoreError::Locked(holder));
            }
        }
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let Some(session) = &mut *self.locked() else { return Ok(()) };
        session.client.is_valid(CHECK_WITHIN).map_err(|error| self.loss(session, &error))
    }

    fn unlock(&self) -> Result<(), StoreError> {
        // Closing the connection releases it too, but perhaps not before the next command asks.
        if let Some(Session { mut client, key, .. }) = self.locked().take() {
            let _ = unlock(&mut client, key);
        }
        Ok(())
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let rows =
            self.with_client(|it| self.table.select::<String>(it, "data", "=", &self.workspace));
        Ok(rows?.pop().map(String::into_bytes))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let state = String::from_utf8_lossy(bytes);
        self.with_client(|it| self.insert(it, &state, "DO UPDATE SET data = excluded.data"))
    }
}

fn server_start(client: &mut Client) -> Result<SystemTime, postgres::Error> {
    client.query_one("SELECT pg_postmaster_start_time()", &[])?.try_get(0)
}

fn try_lock(client: &mut Client, key: i64) -> Result<bool, postgres::Error> {
    client.query_one("SELECT pg_try_advisory_lock($1)", &[&key])?.try_get(0)
}

fn unlock(client: &mut Client, key: i64) -> Result<(), postgres::Error> {
    client.execute("SELECT pg_advisory_unlock($1)", &[&key]).map(drop)
}

/// What the server will tell of the session that holds a lock, which has no description of its own.
fn holder(client: &mut Client, key: i64) -> Option<LockInfo> {
    let sql = "SELECT concat(usename, '@', host(client_addr)), concat(backend_start), \
               concat('PostgreSQL process ', pid) FROM pg_locks JOIN pg_stat_activity USING (pid) \
               WHERE locktype = 'advisory' AND granted AND datname = current_database() \
               AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1";
    let row = client.query_one(sql, &[&key]).ok()?;
    let column = |at| row.try_get(at).unwrap_or_default();
    let (who, created, operation) = (column(0), column(1), column(2));
    Some(LockInfo { id: key.to_string(), who, created, operation, ..LockInfo::default() })
}

/// The server's message without its detail, which may quote the state.
fn said(error: postgres::Error) -> StoreError {
    failure(match (error.as_db_error(), std::error::Error::source(&error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn fnv1(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}
