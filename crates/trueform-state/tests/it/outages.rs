//! A remote store that fails for a while.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Waker};
use std::time::Duration;

use tempfile::TempDir;
use trueform_state::{Entry, LockInfo, Placement, Recorder, State, StateStore, StoreError};
use trueform_value::Diagnostics;

use crate::support::{LOCKED, OutageLimit, ids, object, open_store};

#[derive(Default)]
struct Server {
    state: Option<Vec<u8>>,
    is_down: bool,
    /// The lock has ended with its connection.
    has_lapsed: bool,
}

struct Remote {
    server: Mutex<Server>,
    folder: TempDir,
    outage_limit: Arc<OutageLimit>,
}

impl Remote {
    fn new() -> Arc<Self> {
        let folder = tempfile::tempdir().unwrap();
        let outage_limit = OutageLimit::of(Duration::MAX);
        Arc::new(Self { server: Mutex::default(), folder, outage_limit })
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    fn reach(&self) -> Result<MutexGuard<'_, Server>, StoreError> {
        let server = self.server();
        if server.is_down { Err(StoreError::Other("it is down".into())) } else { Ok(server) }
    }

    fn rescue(&self) -> PathBuf {
        self.folder.path().join("errored.tfstate")
    }

    fn wait_for_pause(&self) {
        while self.outage_limit.notices.lock().unwrap().is_empty() {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn run(self: &Arc<Self>, work: impl AsyncFnOnce(&Recorder)) -> Diagnostics {
        let (mut ledger, _) = open_store(self.clone(), LOCKED).unwrap();
        let mut diagnostics = Diagnostics::new();
        pollster::block_on(ledger.record(self.outage_limit.clone(), work, &mut diagnostics));
        diagnostics
    }

    fn ids(self: &Arc<Self>) -> Vec<String> {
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
        self.reach().map(|mut server| server.state = Some(bytes.into()))
    }
}

async fn make(recorder: &Recorder, name: &str) {
    let (address, record) = object(name, name);
    recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
}

fn is_paused(recorder: &Recorder) -> bool {
    pin!(recorder.admit()).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn new_operations_wait_while_those_in_progress_finish() {
    for has_lapsed in [false, true] {
        let remote = Remote::new();
        let diagnostics = remote.run(async |recorder| {
            *remote.server() = Server { state: None, is_down: true, has_lapsed };
            make(recorder, "a").await;
            remote.wait_for_pause();
            assert!(is_paused(recorder));
            make(recorder, "b").await;
            remote.server().is_down = false;
            recorder.admit().await.unwrap();
            let stored = State::from_json(remote.server().state.as_ref().unwrap()).unwrap();
            assert_eq!(stored.objects.len(), 2);
        });
        assert!(diagnostics.is_empty(), "{diagnostics}");
    }
}

#[test]
fn the_last_save_is_tried_again_too() {
    let remote = Remote::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            remote.wait_for_pause();
            remote.server().is_down = false;
        });
        let diagnostics = remote.run(async |recorder| {
            remote.server().is_down = true;
            make(recorder, "a").await;
        });
        assert!(diagnostics.is_empty(), "{diagnostics}");
    });
    assert!(remote.server().state.is_some() && !remote.rescue().exists());
}

#[test]
fn a_run_that_gives_up_starts_nothing_and_keeps_everything() {
    let remote = Remote::new();
    let diagnostics = remote.run(async |recorder| {
        remote.server().is_down = true;
        make(recorder, "a").await;
        remote.wait_for_pause();
        *remote.outage_limit.limit.lock().unwrap() = Duration::ZERO;
        assert!(recorder.admit().await.unwrap_err().detail.contains("it is down"));
        make(recorder, "b").await;
    });
    assert!(diagnostics.to_string().contains("errored.tfstate"), "{diagnostics}");
    let rescued = State::from_json(&std::fs::read(remote.rescue()).unwrap()).unwrap();
    // With a higher serial, pushing it would silently undo what another writer stores meanwhile.
    assert_eq!((rescued.objects.len(), rescued.serial), (2, 1));
    remote.server().is_down = false;
    assert_eq!(remote.ids(), ["a", "b"]);
}

#[test]
fn a_run_that_another_writer_overtook_never_claims_to_have_saved() {
    let remote = Remote::new();
    let base = State { objects: [object("a", "a")].into(), serial: 1, ..State::fresh() };
    remote.server().state = base.to_json().ok();
    let diagnostics = remote.run(async |recorder| {
        let theirs = State { serial: 2, ..base.clone() }.to_json().ok();
        *remote.server() = Server { state: theirs, is_down: false, has_lapsed: true };
        recorder.commit(vec![Entry::Object(object("a", "").0, None)]).await.unwrap();
    });
    assert!(diagnostics.to_string().contains("errored.tfstate"), "{diagnostics}");
}

#[test]
fn a_store_that_has_gone_back_to_where_the_run_began_is_not_replayed_onto() {
    let remote = Remote::new();
    remote.run(async |recorder| {
        recorder.commit(vec![Entry::Begin(object("b", "").0, "create")]).await.unwrap();
        make(recorder, "a").await;
    });
    remote.server().state = None;
    let question = open_store(remote.clone(), LOCKED).err().unwrap();
    assert!(question.detail.contains("does not follow"), "{question}");
}

#[test]
fn a_lapsed_lock_is_lost_if_another_writer_came_in_between() {
    let remote = Remote::new();
    let theirs = State { objects: [object("z", "theirs")].into(), serial: 1, ..State::fresh() };
    let theirs = theirs.to_json().ok();
    let diagnostics = remote.run(async |recorder| {
        *remote.server() = Server { state: theirs.clone(), is_down: false, has_lapsed: true };
        make(recorder, "a").await;
        remote.wait_for_pause();
        assert!(recorder.admit().await.unwrap_err().detail.contains("lost its lock"));
    });
    assert!(diagnostics.has_errors());
    assert_eq!(remote.server().state, theirs);
}
