//! A remote store that fails for a while.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use trueform_state::{Entry, Recorder, State};

use crate::remote::{Remote, Server, make};
use crate::support::{LOCKED, object, open_store};

fn is_paused(recorder: &Recorder) -> bool {
    pin!(recorder.admit()).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn new_operations_wait_while_those_in_progress_finish() {
    for has_lapsed in [false, true] {
        let remote = Remote::new();
        let diagnostics = remote.run(async |recorder| {
            *remote.server() =
                Server { state: None, is_down: true, has_lapsed, ..Server::default() };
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
        *remote.server() =
            Server { state: theirs, is_down: false, has_lapsed: true, ..Server::default() };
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
        *remote.server() =
            Server { state: theirs.clone(), is_down: false, has_lapsed: true, ..Server::default() };
        make(recorder, "a").await;
        remote.wait_for_pause();
        assert!(recorder.admit().await.unwrap_err().detail.contains("lost its lock"));
    });
    assert!(diagnostics.has_errors());
    assert_eq!(remote.server().state, theirs);
}
