//! One workspace's row, and the advisory lock on it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use postgres::Client;
use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use trueform_state::{LockInfo, Placement, State, StateStore, StoreError};

use super::connect::store_error;
use super::{Table, pooler};
use crate::backend::LocalFiles;
use crate::remote;

/// The other tools hold a creation lock for a moment whenever they lock any state in the database.
const CREATION_TRIES: u32 = 40;
const CREATION_PAUSE: Duration = Duration::from_millis(25);
const CHECK_WITHIN: Duration = Duration::from_secs(30);

pub(super) struct PgStore {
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
    /// The server process that took it.
    process: i32,
    /// When the server started, to tell a restart from the end of this one session.
    server_start: SystemTime,
}

/// How an attempt to lock ended, with the key of the advisory lock.
enum Acquisition {
    Taken(i64),
    HeldByAnother(i64),
}

impl PgStore {
    pub(super) fn new(table: Arc<Table>, workspace: &str, files: &LocalFiles) -> Self {
        let location = format!("{} {} {workspace}", table.server, table.name);
        Self {
            table,
            workspace: workspace.into(),
            placement: remote::placement(&location, files),
            location,
            locked: Mutex::default(),
        }
    }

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
                    Ok(()) => store_error(error),
                    Err(_) => self.loss(session, &error),
                }
            }),
            None => work(&mut self.table.server.connect()?).map_err(store_error),
        }
    }

    /// Why the lock has gone, when `error` has ended its session. Terminating the session is how an
    /// administrator forces this lock. Anything else is an outage.
    fn loss(&self, session: &Session, error: &postgres::Error) -> StoreError {
        let has_server_stayed_up = || {
            let Ok(mut client) = self.table.server.connect_once() else { return false };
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
        let name = &self.table.name;
        let sql = format!(
            "INSERT INTO {name} (name, data) VALUES ($1, $2) ON CONFLICT (name) {on_conflict}"
        );
        let row: [(&(dyn ToSql + Sync), _); 2] =
            [(&self.workspace, Type::TEXT), (&state, Type::TEXT)];
        match client.execute_typed(&sql, &row) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                self.table.create(client)?;
                client.execute_typed(&sql, &row).map(drop)
            }
            other => other.map(drop),
        }
    }

    /// Locks the row, which is first made if need be, so that the creation locks need not be kept.
    fn acquire(&self, client: &mut Client, empty: &str) -> Result<Acquisition, postgres::Error> {
        for key in self.table.creation_keys {
            if !wait_for_lock(client, key)? {
                return Ok(Acquisition::HeldByAnother(key));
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
        Ok(if is_ours { Acquisition::Taken(id) } else { Acquisition::HeldByAnother(id) })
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
        let empty =
            State::fresh().to_json().map_err(|cause| StoreError::Other(cause.to_string()))?;
        let mut client = self.table.server.connect()?;
        let process = pooler::own_session(&self.table.server, &mut client)?;
        let server_start = server_start(&mut client).map_err(store_error)?;
        match self.acquire(&mut client, &String::from_utf8_lossy(&empty)).map_err(store_error)? {
            Acquisition::Taken(key) => {
                *self.locked() = Some(Session { client, key, process, server_start })
            }
            Acquisition::HeldByAnother(key) => {
                let holder = holder(&mut client, key).map(Box::new);
                return Err(StoreError::Locked(holder));
            }
        }
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let Some(session) = &mut *self.locked() else { return Ok(()) };
        let client = &mut session.client;
        match client.is_valid(CHECK_WITHIN).and_then(|()| pooler::session_of(client)) {
            Ok(process) if process == session.process => Ok(()),
            Ok(_) => Err(StoreError::LockLost),
            Err(error) => Err(self.loss(session, &error)),
        }
    }

    fn unlock(&self) -> Result<(), StoreError> {
        // Closing the connection releases it too, but perhaps not before the next command asks.
        if let Some(Session { mut client, key, .. }) = self.locked().take() {
            let _ = unlock(&mut client, key);
        }
        Ok(())
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let rows = self.with_client(|client| {
            self.table.select::<String>(client, "data", "=", &self.workspace)
        });
        Ok(rows?.pop().map(String::into_bytes))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let state = String::from_utf8_lossy(bytes);
        self.with_client(|client| self.insert(client, &state, "DO UPDATE SET data = excluded.data"))
    }
}

fn server_start(client: &mut Client) -> Result<SystemTime, postgres::Error> {
    client.query_one("SELECT pg_postmaster_start_time()", &[])?.try_get(0)
}

fn try_lock(client: &mut Client, key: i64) -> Result<bool, postgres::Error> {
    client.query_one("SELECT pg_try_advisory_lock($1)", &[&key])?.try_get(0)
}

/// Like [`try_lock`], for a lock that others hold only for a moment.
fn wait_for_lock(client: &mut Client, key: i64) -> Result<bool, postgres::Error> {
    for _ in 1..CREATION_TRIES {
        if try_lock(client, key)? {
            return Ok(true);
        }
        std::thread::sleep(CREATION_PAUSE);
    }
    try_lock(client, key)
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
    let column = |index| row.try_get(index).unwrap_or_default();
    Some(LockInfo {
        id: key.to_string(),
        who: column(0),
        created: column(1),
        operation: column(2),
        ..LockInfo::default()
    })
}
