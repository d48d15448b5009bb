//! How often a remote store is written, and what follows a write whose reply is lost.

use std::sync::Arc;
use std::time::Duration;

use trueform_state::{Entry, Recorder, State};

use crate::remote::{Remote, Server, make};
use crate::support::object_with;

/// Returns when the store has had `count` more checks of its lock, which come a second apart.
fn await_checks(remote: &Remote, count: usize) {
    let wanted = remote.server().checks + count;
    remote.wait_until(|server| server.checks >= wanted);
}

async fn update(recorder: &Recorder, name: &str) {
    let (address, record) = object_with(name, &format!(r#"{{"id":"{name}","size":2}}"#));
    recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
}

fn stored(remote: &Arc<Remote>) -> State {
    State::from_json(remote.server().state.as_ref().unwrap()).unwrap()
}

#[test]
fn a_new_id_is_written_at_once_and_an_update_waits() {
    let remote = Remote::new();
    remote.run(async |recorder| {
        make(recorder, "a").await;
        remote.wait_until(|server| server.writes == 1);
        update(recorder, "a").await;
        await_checks(&remote, 2);
        assert_eq!(remote.server().writes, 1);
    });
    assert_eq!(remote.server().writes, 2);
}

#[test]
fn the_servers_interval_holds_back_a_new_id_until_the_run_is_told_to_stop() {
    let remote = Remote::new();
    remote.server().interval = Some(Duration::from_secs(600));
    remote.run(async |recorder| {
        make(recorder, "a").await;
        await_checks(&remote, 2);
        assert_eq!(remote.server().writes, 0);
        remote.outage_limit.stop();
        remote.wait_until(|server| server.writes == 1);
    });
}

#[test]
fn a_write_that_arrived_has_not_failed() {
    let remote = Remote::new();
    remote.server().lost_replies = 1;
    let diagnostics = remote.run(async |recorder| make(recorder, "a").await);
    assert!(diagnostics.is_empty(), "{diagnostics}");
    assert!(remote.outage_limit.notices.lock().unwrap().is_empty());
    assert_eq!(remote.server().writes, 1);
}

/// Some servers refuse a second state with the serial that they hold.
#[test]
fn a_write_that_arrived_just_before_an_outage_has_used_its_serial() {
    for ends_in_the_outage in [false, true] {
        let remote = Remote::new();
        remote.server().goes_down_after_a_write = true;
        let diagnostics = remote.run(async |recorder| {
            make(recorder, "a").await;
            remote.wait_for_pause();
            make(recorder, "b").await;
            remote.server().is_down = false;
            if !ends_in_the_outage {
                recorder.admit().await.unwrap();
            }
        });
        assert!(diagnostics.is_empty(), "{diagnostics}");
        assert_eq!((stored(&remote).serial, stored(&remote).objects.len()), (2, 2));
    }
}

#[test]
fn a_failed_write_is_not_repeated_over_another_runs_state() {
    let remote = Remote::new();
    let theirs = State { serial: 1, ..State::fresh() }.to_json().ok();
    let diagnostics = remote.run(async |recorder| {
        remote.server().is_down = true;
        make(recorder, "a").await;
        remote.wait_for_pause();
        *remote.server() = Server { state: theirs.clone(), ..Server::default() };
    });
    assert!(diagnostics.to_string().contains("another run has written it"), "{diagnostics}");
    assert!(remote.server().state == theirs && remote.rescue().exists());
}
