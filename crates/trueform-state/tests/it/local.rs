use std::fs;
use std::path::Path;

use trueform_os::file::{is_private, stamp};
use trueform_state::{Entry, State};

use crate::support::{FILE, JOURNAL, decide, ids, object, open, record, save};

#[test]
fn the_lock_excludes_a_second_user_and_names_the_first() {
    let folder = tempfile::tempdir().unwrap();
    let first = open(folder.path()).unwrap();
    let refusal = open(folder.path()).err().unwrap();
    assert!(refusal.detail.contains("OperationTypeApply"), "{refusal}");
    drop(first);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    open(folder.path()).unwrap();
}

#[test]
fn a_write_is_private_in_place_and_backed_up() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE);
    save(folder.path(), &[("a", "1")]);
    let first = fs::read(&path).unwrap();
    let before = stamp(&path).unwrap();
    save(folder.path(), &[]);
    assert_eq!(stamp(&path).unwrap().id, before.id);
    assert!(is_private(&path).unwrap());
    assert_eq!(fs::read(path.with_added_extension("backup")).unwrap(), first);
    let old = State::from_json(&first).unwrap();
    let new = open(folder.path()).unwrap().0;
    assert_eq!((new.state().serial, &new.state().lineage), (old.serial + 1, &old.lineage));
}

#[test]
fn a_write_that_was_cut_off_is_finished_from_its_copy() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE);
    save(folder.path(), &[("a", "1")]);
    let whole = fs::read(&path).unwrap();
    for length in [1, whole.len() / 2] {
        fs::write(folder.path().join(".terraform.tfstate.next"), &whole).unwrap();
        fs::write(&path, &whole[..length]).unwrap();
        assert_eq!(open(folder.path()).unwrap().0.state().objects.len(), 1);
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
}

#[test]
fn an_emptied_state_beside_a_backup_is_an_error_but_a_deleted_one_is_a_fresh_start() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), &[("a", "1")]);
    save(folder.path(), &[("a", "2")]);
    fs::write(folder.path().join(FILE), "").unwrap();
    for _ in 0..2 {
        assert!(open(folder.path()).err().unwrap().detail.contains("backup"));
    }
    fs::remove_file(folder.path().join(FILE)).unwrap();
    assert!(open(folder.path()).unwrap().0.state().objects.is_empty());
}

/// Whether Terraform would read the file, and find an object with this id in it.
fn others_would_find(folder: &Path, id: &str) -> Option<bool> {
    let text = fs::read_to_string(folder.join(FILE)).unwrap();
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    let is_version = !document["terraform_version"].as_str().unwrap().contains("trueform recover");
    is_version.then(|| text.contains(id))
}

#[test]
fn other_tools_find_what_was_reported_or_refuse_the_file() {
    for before in [&[][..], &[("a", "old")]] {
        let folder = tempfile::tempdir().unwrap();
        save(folder.path(), before);
        let original = fs::read(folder.path().join(FILE)).ok();
        record(&mut open(folder.path()).unwrap().0, async |recorder| {
            for name in ["first", "second", "third"] {
                let (address, record) = object(name, &format!("id-of-{name}"));
                recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
                assert_ne!(others_would_find(folder.path(), &format!("id-of-{name}")), Some(false));
            }
            recorder.publish().await;
            assert_eq!(others_would_find(folder.path(), "id-of-third"), Some(true));
        });
        assert_eq!(fs::read(folder.path().join("terraform.tfstate.backup")).ok(), original);
    }
}

#[test]
fn a_stale_file_that_has_lost_its_journal_is_used_only_when_the_user_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let copy = tempfile::tempdir().unwrap();
    save(folder.path(), &[("a", "old")]);
    record(&mut open(folder.path()).unwrap().0, async |recorder| {
        for attempt in 0.. {
            let (address, record) = object("b", &attempt.to_string());
            recorder.commit(vec![Entry::Object(address, Some(record))]).await.unwrap();
            fs::copy(folder.path().join(FILE), copy.path().join(FILE)).unwrap();
            let copied = State::from_json(&fs::read(copy.path().join(FILE)).unwrap());
            if copied.is_err_and(|error| error.to_string().contains("trueform recover")) {
                break;
            }
        }
    });
    let refusal = open(copy.path()).err().unwrap();
    assert!(refusal.detail.contains(JOURNAL), "{refusal}");
    decide(copy.path(), trueform_state::Choice::Discard, &[]).unwrap();
    assert_eq!(others_would_find(copy.path(), "old"), Some(true));
    assert_eq!(ids(&open(copy.path()).unwrap().0)[0], "old");
}
