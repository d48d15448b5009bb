use std::fs;
use std::io::Write;
use std::path::Path;

use tempfile::tempdir;
use trueform_os::file::{self, Access, is_private};
use trueform_os::{RealDisk, atomic, link, lock};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn private_files_and_folders_keep_others_out() {
    let root = tempdir().unwrap();
    let folder = root.path().join("outer/inner");
    file::create_private_folders(&folder).unwrap();
    file::create_private_folders(&folder).unwrap();
    assert!(is_private(&folder).unwrap());
    assert!(is_private(folder.parent().unwrap()).unwrap());

    let secret = root.path().join("secret");
    file::create_new(&secret, Access::Private).unwrap();
    assert!(is_private(&secret).unwrap());
    assert!(file::create_new(&secret, Access::Private).is_err());
}

#[test]
fn a_file_that_others_may_read_can_be_made_private() {
    let root = tempdir().unwrap();
    let path = root.path().join("plan");
    fs::write(&path, "").unwrap();
    file::make_executable(&path).unwrap();
    assert!(!is_private(&path).unwrap());
    file::make_private(&path).unwrap();
    assert!(is_private(&path).unwrap());
}

#[test]
fn a_path_may_be_long_and_in_any_script() {
    let root = tempdir().unwrap();
    let path = root.path().join("状態".repeat(30)).join("x".repeat(200)).join("é");
    atomic::write(&path, b"text", Access::Private).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"text");
}

#[test]
fn an_atomic_write_replaces_a_file_and_leaves_no_draft() {
    let root = tempdir().unwrap();
    let path = root.path().join("new/file");
    atomic::write(&path, b"a long text", Access::Shared).unwrap();
    atomic::write(&path, b"short", Access::Private).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"short");
    assert!(is_private(&path).unwrap());
    assert_eq!(names_in(&root.path().join("new")), ["file"]);
}

#[test]
fn an_atomic_write_that_fails_leaves_no_draft() {
    let root = tempdir().unwrap();
    fs::create_dir_all(root.path().join("folder/inside")).unwrap();
    assert!(atomic::write(&root.path().join("folder"), b"text", Access::Shared).is_err());
    assert_eq!(names_in(root.path()), ["folder"]);
}

#[test]
fn a_rewritten_file_keeps_its_permissions() {
    let root = tempdir().unwrap();
    for access in [Access::Private, Access::Shared] {
        let path = root.path().join(format!("{access:?}"));
        file::create_new(&path, access).unwrap();
        let was_private = is_private(&path).unwrap();
        atomic::rewrite(&path, b"text").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"text");
        assert_eq!(is_private(&path).unwrap(), was_private);
    }
    assert!(atomic::rewrite(&root.path().join("absent"), b"text").is_err());
}

#[test]
fn a_durable_write_is_private_and_locked_until_it_is_closed() {
    let root = tempdir().unwrap();
    let path = root.path().join("journal");
    fs::write(root.path().join("journal.part"), "left by a kill").unwrap();
    let written = atomic::write_durably(&RealDisk, &path, &b"text"[..]).unwrap();
    assert!(lock::is_held(&path));
    assert_eq!(fs::read(&path).unwrap(), b"text");
    assert!(is_private(&path).unwrap());
    assert_eq!(names_in(root.path()), ["journal"]);
    lock::release_advisory(&written).unwrap();
    assert!(!lock::is_held(&path));
}

#[test]
fn an_open_file_knows_when_its_name_leads_elsewhere() {
    let root = tempdir().unwrap();
    let path = root.path().join("state");
    let mut open = file::create_new(&path, Access::Private).unwrap();
    let empty = file::stamp(&path).unwrap();
    open.write_all(b"text").unwrap();
    let written = file::stamp(&path).unwrap();
    assert_eq!((written.id, written.size), (empty.id, 4));
    assert!(file::is_at(&open, &path).unwrap());

    fs::rename(&path, root.path().join("aside")).unwrap();
    assert!(!file::is_at(&open, &path).unwrap());
    fs::write(&path, "text").unwrap();
    assert!(!file::is_at(&open, &path).unwrap());
}

#[test]
fn a_linked_folder_shows_its_files_and_can_be_removed_without_them() {
    let root = tempdir().unwrap();
    let original = root.path().join("original");
    atomic::write(&original.join("inner/file"), b"text", Access::Shared).unwrap();
    let linked = original.join("link");
    link::link_or_copy_folder(&original, &linked).unwrap();
    assert_eq!(fs::read(linked.join("inner/file")).unwrap(), b"text");
    fs::remove_dir_all(&linked).unwrap();
    assert_eq!(names_in(&original), ["inner"]);
}
