//! A remote store in memory, which can fail.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tempfile::TempDir;
use trueform_state::{Entry, LockInfo, Placement, Recorder, StateStore, StoreError};
use trueform_value::Diagnostics;

use crate::support::{LOCKED, OutageLimit, ids, object, open_store};

#[derive(Default)]
pub(crate) struct Server {
    pub(crate) state: Option<Vec<u8>>,
    pub(crate) is_down: bool,
    /// The lock has ended with its connection.
    pub(crate) has_lapsed: bool,
    pub(crate) interval: Option<Duration>,
    /// How many of the first writes arrive, and still fail.
    pub(crate) lost_replies: usize,
    pub(crate) goes_down_after_a_write: bool,
    pub(crate) writes: usize,
    pub(crate) checks: usize,
}

pub(crate) struct Remote {
    server: Mutex<Server>,
    folder: TempDir,
    pub(crate) outage_limit: Arc<OutageLimit>,
}

impl Remote {
    pub(crate) fn new() -> Arc<Self> {
        let folder = tempfile::tempdir().unwrap();
        let outage_limit = OutageLimit::of(Duration::MAX);
        Arc::new(Self { server: Mutex::default(), folder, outage_limit })
    }

    pub(crate) fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    fn reach(&self) -> Result<MutexGuard<'_, Server>, StoreError> {
        let server = self.server();
        if server.is_down { Err(StoreError::Other("it is down".into())) } else { Ok(server) }
    }

    pub(crate) fn rescue(&self) -> PathBuf {
        self.folder.path().join("errored.tfstate")
    }

    pub(crate) fn wait_for_pause(&self) {
        self.wait_until(|_| !self.outage_limit.notices.lock().unwrap().is_empty());
    }

    pub(crate) fn wait_until(&self, condition: impl Fn(&Server) -> bool) {
        while !condition(&self.server()) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub(crate) fn run(self: &Arc<Self>, work: impl AsyncFnOnce(&Recorder)) -> Diagnostics {
        let (mut ledger, _) = open_store(self.clone(), LOCKED).unwrap();
        let mut diagnostics = Diagnostics::new();
        pollster::block_on(ledger.record(self.outage_limit.clone(), work, &mut diagnostics));
        diagnostics
    }

    pub(crate) fn ids(self: &Arc<Self>) -> Vec<String> {
        ids(&open_store(self.clone(), LOCKED).unwrap().0)
    }
}

impl StateStore for Remote {
    fn location(&self) -> String {
        "remote".into()
    }

    fn placement(&self) -> Option<Placement> {
        let journal = self.folder.path().join("journal");
        Some(Placement { journal, rescue: self.rescue(), is_remote: true })
    }

    fn lock(&self, _: &LockInfo) -> Result<(), StoreError> {
        self.reach().map(|mut server| server.has_lapsed = false)
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        self.server().checks += 1;
        if self.server().has_lapsed { Err(StoreError::LockLapsed) } else { Ok(()) }
    }

    fn unlock(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.reach()?.state.clone())
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.check_lock()?;
        let mut server = self.reach()?;
        server.state = Some(bytes.into());
        server.writes += 1;
        server.is_down = std::mem::take(&mut server.goes_down_after_a_write);
        if server.is_down || server.writes <= server.lost_replies {
            return Err(StoreError::Unavailable("it did not answer".into()));
        }
        Ok(())
    }

    fn requested_interval(&self) -> Option<Duration> {
        self.server().interval
    }
}

pub(crate) async fn make(recorder: &Recorder, name: &str) {
    let (address, record) = object(name, name);
    recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
}
