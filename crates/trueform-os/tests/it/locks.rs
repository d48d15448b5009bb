use std::fs::{self, File, TryLockError};
use std::path::Path;

use tempfile::tempdir;
use trueform_os::file::{self, Access};
use trueform_os::lock;

fn open(path: &Path) -> File {
    file::open_or_create(path, Access::Private).unwrap()
}

fn is_refused(outcome: Result<(), TryLockError>) -> bool {
    matches!(outcome, Err(TryLockError::WouldBlock))
}

#[test]
fn the_state_lock_outlives_other_openings_of_its_file() {
    let root = tempdir().unwrap();
    let path = root.path().join("state");
    let holder = open(&path);
    lock::try_state(&holder).unwrap();
    drop(open(&path));
    drop(holder.try_clone().unwrap());
    assert!(is_refused(lock::try_state(&open(&path))));
}

/// Terraform takes a classic `fcntl` lock on the whole file.
#[cfg(unix)]
#[test]
fn the_state_lock_and_a_classic_one_exclude_each_other() {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;

    let whole_file =
        libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    let try_classic = |file: &File| fcntl(file, FcntlArg::F_SETLK(&whole_file));
    let root = tempdir().unwrap();

    let path = root.path().join("ours first");
    let ours = open(&path);
    lock::try_state(&ours).unwrap();
    assert!(try_classic(&open(&path)).is_err());

    let path = root.path().join("theirs first");
    let theirs = open(&path);
    try_classic(&theirs).unwrap();
    assert!(is_refused(lock::try_state(&open(&path))));
}

#[test]
fn an_advisory_lock_excludes_other_locks_but_not_readers() {
    let root = tempdir().unwrap();
    let path = root.path().join("journal");
    fs::write(&path, "text").unwrap();
    let holder = open(&path);
    lock::try_advisory(&holder).unwrap();
    assert!(is_refused(lock::try_advisory(&open(&path))));
    assert_eq!(fs::read(&path).unwrap(), b"text");
    lock::release_advisory(&holder).unwrap();
    lock::try_advisory(&open(&path)).unwrap();
}

#[test]
fn a_folder_can_be_locked() {
    let root = tempdir().unwrap();
    let holder = lock::open_folder(root.path()).unwrap();
    lock::try_advisory(&holder).unwrap();
    assert!(is_refused(lock::try_advisory(&lock::open_folder(root.path()).unwrap())));
}
