//! A journal whose state another writer has since changed.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;
use trueform_state::{Choice, Entry, ObjectAddress};

use crate::support::{
    FILE, JOURNAL, Object, create, decide, ids, killed_after, object, object_with, open,
    save_objects,
};

/// Changes the state as a writer that cannot see the journal would.
fn overtake(folder: &Path, objects: Vec<Object>) {
    fs::rename(folder.join(JOURNAL), folder.join("aside")).unwrap();
    save_objects(folder, objects);
    fs::rename(folder.join("aside"), folder.join(JOURNAL)).unwrap();
}

fn put((address, record): Object) -> Entry {
    Entry::Object(address, Some(record))
}

fn remove(name: &str) -> Entry {
    Entry::Object(object(name, "").0, None)
}

#[track_caller]
fn assert_goes_quietly(folder: &Path) {
    let before = fs::read(folder.join(FILE)).unwrap();
    let (ledger, diagnostics) = open(folder).unwrap();
    ledger.close().unwrap();
    assert!(diagnostics.is_empty(), "{diagnostics}");
    assert_eq!(fs::read(folder.join(FILE)).unwrap(), before);
    assert!(!folder.join(JOURNAL).exists());
}

/// Asking changes nothing, so a second run asks the same.
#[track_caller]
fn assert_waits(folder: &Path, listing: &str) {
    let before = fs::read(folder.join(FILE)).unwrap();
    for _ in 0..2 {
        let question = open(folder).err().unwrap();
        assert!(question.detail.contains(listing), "{question}");
    }
    assert_eq!(fs::read(folder.join(FILE)).unwrap(), before);
}

/// A run created `old` with `ours`, and another writer stored `theirs`.
fn created(ours: &str, theirs: Object) -> TempDir {
    let computed = vec![Entry::Computed("x_y".into(), vec!["etag".into(), "id".into()])];
    let folder = killed_after(&[], [vec![computed], create(object_with("old", ours))].concat());
    overtake(folder.path(), vec![theirs]);
    folder
}

#[test]
fn an_object_that_the_state_holds_under_any_address_is_already_recovered() {
    let ours = r#"{"etag":"1","id":"db","region":"north","tags":null}"#;
    for theirs in [ours, r#"{"etag":"2","id":"db","region":"north","tags":{}}"#] {
        for name in ["old", "renamed"] {
            assert_goes_quietly(created(ours, object_with(name, theirs)).path());
        }
    }
}

#[test]
fn an_equal_id_alone_does_not_show_that() {
    let ours = r#"{"id":"db","region":"north"}"#;
    let elsewhere = object_with("renamed", r#"{"id":"db","region":"south"}"#);
    let mut other_account = object_with("renamed", ours);
    Arc::make_mut(&mut other_account.1).provider = "provider[\"a.test/b/x\"].two".parse().unwrap();
    for theirs in [elsewhere, other_account] {
        let folder = created(ours, theirs);
        assert_waits(folder.path(), "x_y.old: id \"db\" in the journal (x_y.renamed has this id");
        let refusal = decide(folder.path(), Choice::Keep, &[]).unwrap_err();
        assert!(refusal.detail.contains("keep it by name"), "{refusal}");
        decide(folder.path(), Choice::Keep, &["old"]).unwrap();
        assert_eq!(ids(&open(folder.path()).unwrap().0), ["db", "db"]);
    }
}

#[test]
fn with_no_id_every_attribute_counts() {
    let folder = created(r#"{"etag":"1"}"#, object_with("renamed", r#"{"etag":"2"}"#));
    assert_waits(folder.path(), "x_y.old: an object in the journal");
}

#[test]
fn what_the_other_writer_saw_is_left_as_that_writer_left_it() {
    let mut tainted = object("a", "1");
    Arc::make_mut(&mut tainted.1).tainted = true;
    let updated = |name| put(object_with(name, r#"{"id":"1","size":2}"#));
    let runs = [
        vec![vec![updated("a")]],
        vec![vec![put(tainted)]],
        vec![vec![remove("a")]],
        vec![vec![remove("a"), put(object("b", "1"))]],
        vec![vec![remove("a"), updated("b")], vec![put(object_with("b", r#"{"id":"1","x":3}"#))]],
    ];
    for steps in runs {
        let untouched = vec![object("a", "1"), object("z", "theirs")];
        for theirs in [untouched, vec![object("renamed", "1")], vec![]] {
            let folder = killed_after(&[("a", "1")], steps.clone());
            overtake(folder.path(), theirs);
            assert_goes_quietly(folder.path());
        }
    }
}

#[test]
fn an_object_that_took_the_place_of_a_known_one_is_listed() {
    let elsewhere = object_with("a", r#"{"id":"1","region":"south"}"#);
    let renamed_by_an_update = vec![vec![put(object("a", "2"))]];
    let replaced_under_the_same_id = [vec![vec![remove("a")]], create(elsewhere)].concat();
    for steps in [renamed_by_an_update, replaced_under_the_same_id] {
        let folder = killed_after(&[("a", "1")], steps);
        overtake(folder.path(), vec![object("a", "1"), object("z", "theirs")]);
        assert_waits(folder.path(), "in the journal, id \"1\" in the state");
        assert!(
            decide(folder.path(), Choice::Keep, &[]).unwrap().contains("Removed the old x_y.a")
        );
        assert_eq!(ids(&open(folder.path()).unwrap().0).len(), 2);
    }
}

#[test]
fn keeping_a_successor_deposes_what_its_run_had_deposed() {
    let (address, old) = object("a", "old");
    let aside = ObjectAddress { deposed: Some("0badf00d".into()), ..address };
    let steps = vec![vec![put((aside.clone(), old)), put(object("a", "new"))]];
    let folder = killed_after(&[("a", "old")], steps);
    overtake(folder.path(), vec![object("a", "old"), object("z", "theirs")]);
    decide(folder.path(), Choice::Keep, &[]).unwrap();
    let (ledger, _) = open(folder.path()).unwrap();
    assert_eq!(ids(&ledger), ["new", "old", "theirs"]);
    assert!(ledger.state().objects.contains_key(&aside));
}

fn two_unsaved() -> TempDir {
    let steps = [create(object("a", "first")), create(object("b", "second"))].concat();
    let folder = killed_after(&[], steps);
    overtake(folder.path(), vec![object("b", "theirs")]);
    folder
}

#[test]
fn discarding_leaves_the_state_alone_and_names_each_object() {
    let folder = two_unsaved();
    let report = decide(folder.path(), Choice::Discard, &[]).unwrap();
    assert!(report.contains("\"first\"") && report.contains("\"second\""), "{report}");
    assert_eq!(ids(&open(folder.path()).unwrap().0), ["theirs"]);
}

#[test]
fn keeping_never_displaces_another_writers_object() {
    let folder = two_unsaved();
    assert!(decide(folder.path(), Choice::Keep, &[]).unwrap_err().detail.contains("-as=ADDRESS"));
    assert_waits(folder.path(), "x_y.a: id \"first\"");

    decide(folder.path(), Choice::Keep, &["a"]).unwrap();
    assert_waits(folder.path(), "journal:\n  x_y.b: id \"second\" in the journal, id \"theirs\"");
    let other_type = Choice::KeepAs("x_z.c".parse().unwrap());
    assert!(decide(folder.path(), other_type, &["b"]).is_err());
    decide(folder.path(), Choice::KeepAs("x_y.c".parse().unwrap()), &["b"]).unwrap();
    assert_eq!(ids(&open(folder.path()).unwrap().0), ["first", "theirs", "second"]);
}

#[test]
fn what_was_discarded_is_not_asked_about_again() {
    let folder = two_unsaved();
    decide(folder.path(), Choice::Discard, &["a"]).unwrap();
    assert_waits(folder.path(), "journal:\n  x_y.b:");
    assert!(decide(folder.path(), Choice::Keep, &["a"]).is_err());
}

#[test]
fn a_state_of_another_lineage_waits_even_if_no_object_is_in_doubt() {
    let folder = killed_after(&[("a", "1")], vec![vec![remove("a")]]);
    fs::remove_file(folder.path().join(FILE)).unwrap();
    overtake(folder.path(), vec![object("z", "theirs")]);
    assert_waits(folder.path(), "lineage");
    decide(folder.path(), Choice::Discard, &[]).unwrap();
    assert_goes_quietly(folder.path());
}

#[test]
fn a_forget_or_an_update_that_the_other_writer_has_not_seen_is_listed() {
    let (address, _) = object("a", "1");
    let issued = put(object_with("a", r#"{"id":"1","key":"shown once"}"#));
    let update = vec![Entry::Begin(address.clone(), "update"), Entry::End(address.clone()), issued];
    let forget = Entry::forget(&address).to_vec();
    for (step, listing, left) in [(update, "changed", 2), (forget, "forgotten", 1)] {
        let folder = killed_after(&[("a", "1")], vec![step]);
        overtake(folder.path(), vec![object("a", "1"), object("z", "theirs")]);
        assert_waits(folder.path(), &format!("x_y.a: {listing} in the journal"));
        decide(folder.path(), Choice::Keep, &[]).unwrap();
        assert_eq!(ids(&open(folder.path()).unwrap().0).len(), left);
        let stored = fs::read_to_string(folder.path().join(FILE)).unwrap();
        assert_eq!(stored.contains("shown once"), left == 2);
    }
}

#[test]
fn keeping_everything_refuses_whatever_the_next_apply_might_destroy() {
    let replaced = create(object_with("a", r#"{"id":"1","size":2}"#));
    let respelled = create(object("old", "orders-db"));
    let undeclared = create(object("dropped", "9"));
    for (steps, cause) in [(respelled, "has the id of x_y.new"), (undeclared, "lacks x_y.dropped")]
    {
        let steps = [vec![vec![remove("a")]], replaced.clone(), steps].concat();
        let folder = killed_after(&[("a", "1")], steps);
        overtake(folder.path(), vec![object("a", "1"), object("new", "Orders_db")]);
        let refusal = decide(folder.path(), Choice::Keep, &[]).unwrap_err();
        assert!(refusal.detail.contains(cause), "{refusal}");
    }
}

#[test]
fn a_journal_that_no_other_writer_has_passed_cannot_be_discarded() {
    let folder = killed_after(&[], create(object("a", "1")));
    assert!(decide(folder.path(), Choice::Discard, &[]).unwrap_err().detail.contains("state rm"));
    assert_eq!(ids(&open(folder.path()).unwrap().0), ["1"]);
}
