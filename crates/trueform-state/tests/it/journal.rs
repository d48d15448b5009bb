use std::fs;
use std::sync::Arc;

use tempfile::TempDir;
use trueform_os::file::is_private;
use trueform_state::{Access, Entry, LocalStore, State};

use crate::support::{FILE, JOURNAL, create, ids, killed_after, object, open, open_store, record};

/// The files that a kill would leave after a run had replaced `a`, created `b` and begun `c`.
fn killed() -> TempDir {
    let begun = vec![Entry::Begin(object("c", "").0, "create")];
    let steps = [create(object("a", "new")), create(object("b", "made")), vec![begun]];
    killed_after(&[("a", "old")], steps.concat())
}

#[test]
fn finished_work_is_recovered_and_unfinished_work_is_named() {
    let folder = killed();
    let (ledger, diagnostics) = open(folder.path()).unwrap();
    assert_eq!(ids(&ledger), ["new", "made"]);
    let diagnostics = diagnostics.to_string();
    assert!(
        diagnostics.contains("create x_y.c") && !diagnostics.contains("x_y.b"),
        "{diagnostics}"
    );
    drop(ledger);
    let (ledger, diagnostics) = open(folder.path()).unwrap();
    assert_eq!((ids(&ledger).len(), diagnostics.len()), (2, 0));
}

#[test]
fn a_journal_cut_off_anywhere_after_its_header_gives_a_prefix_of_the_run() {
    let source = killed();
    let whole = fs::read(source.path().join(JOURNAL)).unwrap();
    let header = whole.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    let mut seen = Vec::new();
    for length in (header..=whole.len()).step_by(29) {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(source.path().join(FILE), folder.path().join(FILE)).unwrap();
        fs::write(folder.path().join(JOURNAL), &whole[..length]).unwrap();
        seen.push(ids(&open(folder.path()).unwrap().0).join(" "));
    }
    seen.dedup();
    assert_eq!(seen, ["old", "new", "new made"]);
}

#[test]
fn damage_in_the_middle_stops_the_run_and_deletes_nothing() {
    let folder = killed();
    let path = folder.path().join(JOURNAL);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("made", "mode")).unwrap();
    assert!(open(folder.path()).err().unwrap().detail.contains("is damaged"));
    assert!(path.exists());
}

#[test]
fn a_snapshot_that_was_stored_but_not_noted_is_not_taken_for_another_writers() {
    let folder = tempfile::tempdir().unwrap();
    let copy = tempfile::tempdir().unwrap();
    record(&mut open(folder.path()).unwrap().0, async |recorder| {
        let entry = |(address, record)| vec![Entry::Object(address, Some(record))];
        recorder.commit(entry(object("a", "saved"))).await.unwrap();
        recorder.publish().await;
        fs::copy(folder.path().join(FILE), copy.path().join(FILE)).unwrap();
        recorder.commit(entry(object("b", "later"))).await.unwrap();
        let journal = fs::read_to_string(folder.path().join(JOURNAL)).unwrap();
        let lines = journal.split_inclusive('\n').filter(|line| !line.contains("{\"saved\":"));
        fs::write(copy.path().join(JOURNAL), lines.collect::<String>()).unwrap();
    });
    assert_eq!(ids(&open(copy.path()).unwrap().0), ["saved", "later"]);
}

#[test]
fn an_operation_that_never_ended_is_named_by_its_run_and_by_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let warnings = record(&mut open(folder.path()).unwrap().0, async |recorder| {
        recorder.commit(vec![Entry::Begin(object("a", "").0, "create")]).await.unwrap();
    });
    assert!(warnings.to_string().contains("create x_y.a"));
    assert!(open(folder.path()).unwrap().1.to_string().contains("create x_y.a"));
    assert!(open(folder.path()).unwrap().1.is_empty());
}

#[test]
fn a_reader_sees_the_recovered_state_and_changes_nothing() {
    let folder = killed();
    let store = Arc::new(LocalStore::new(folder.path().join(FILE)));
    let (ledger, diagnostics) = open_store(store, Access::ReadOnly).unwrap();
    assert_eq!(ids(&ledger), ["new", "made"]);
    assert!(diagnostics.to_string().contains("create x_y.c"));
    drop(ledger);
    assert!(!fs::read_to_string(folder.path().join(FILE)).unwrap().contains("made"));
    assert!(folder.path().join(JOURNAL).exists());
}

#[test]
fn an_emptied_state_beside_a_journal_is_an_error() {
    let folder = killed();
    fs::write(folder.path().join(FILE), "").unwrap();
    assert!(open(folder.path()).err().unwrap().detail.contains("that run had reached 1"));
}

#[test]
fn a_run_without_the_lock_leaves_a_live_runs_journal_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (mut ledger, _) = open(folder.path()).unwrap();
    record(&mut ledger, async |recorder| {
        let (address, record) = object("a", "made");
        recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
        assert!(is_private(&folder.path().join(JOURNAL)).unwrap());
        let store = Arc::new(LocalStore::new(folder.path().join(FILE)));
        let (mut other, _) = open_store(store, Access::Unlocked).unwrap();
        assert_eq!(ids(&other), ["made"]);
        assert!(other.save(State::default()).unwrap_err().detail.contains("another run"));
        drop(other);
        assert!(folder.path().join(JOURNAL).exists());
    });
}
