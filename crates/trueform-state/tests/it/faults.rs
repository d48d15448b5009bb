//! Every write, sync, rename and deletion of a run and of its recovery goes wrong in turn.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tempfile::TempDir;
use trueform_os::Disk;
use trueform_os::file::write_all_at;
use trueform_state::{Access, Entry, Ledger, LocalStore, Recorder, State};
use trueform_value::{Diagnostic, Diagnostics};

use crate::support::{FILE, OutageLimit, object, open_store};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// One call fails.
    Once,
    /// From one call on, nothing more can be written, but files can be renamed and deleted.
    FullDisk,
    /// From one call on, nothing happens.
    Kill,
}

struct FaultyDisk {
    fault: Fault,
    at: usize,
    calls: AtomicUsize,
}

impl FaultyDisk {
    fn new(fault: Fault, at: usize) -> Arc<Self> {
        Arc::new(Self { fault, at, calls: AtomicUsize::new(0) })
    }

    fn has_struck(&self) -> bool {
        self.calls.load(Ordering::SeqCst) > self.at
    }

    fn call(&self, needs_space: bool) -> io::Result<()> {
        let call = self.calls.fetch_add(1, Ordering::SeqCst);
        let fails = match self.fault {
            Fault::Once => call == self.at,
            Fault::FullDisk => call >= self.at && needs_space,
            Fault::Kill => call >= self.at,
        };
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Disk for FaultyDisk {
    /// In two halves, so that it can be cut off between them.
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (head, tail) = bytes.split_at(bytes.len() / 2);
        self.call(true).and_then(|()| write_all_at(file, head, offset))?;
        self.call(true).and_then(|()| write_all_at(file, tail, offset + head.len() as u64))
    }

    fn truncate(&self, file: &File, length: u64) -> io::Result<()> {
        self.call(false).and_then(|()| file.set_len(length))
    }

    fn sync(&self, _: &File) -> io::Result<()> {
        self.call(true)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.call(true)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call(false).and_then(|()| fs::rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.call(false).and_then(|()| if path.exists() { fs::remove_file(path) } else { Ok(()) })
    }
}

/// What a pretend cloud and a user know after a run.
#[derive(Default)]
struct Witness {
    /// Each object that exists, by name, with its id.
    existing: BTreeSet<(&'static str, &'static str)>,
    /// The names whose last operation was sent, and not reported as finished.
    unreported: BTreeSet<&'static str>,
    /// Each object whose create was reported as finished.
    reported: BTreeSet<(&'static str, &'static str)>,
    /// Everything that runs have said since.
    output: String,
}

fn open_on(
    folder: &Path,
    disk: &Arc<FaultyDisk>,
    witness: &mut Witness,
) -> Result<Ledger, Diagnostic> {
    let store = Arc::new(LocalStore::new(folder.join(FILE)).with_disk(disk.clone()));
    let access =
        Access::Locked { operation: "test", timeout: Duration::ZERO, is_cancelled: &|| false };
    let (ledger, diagnostics) = open_store(store, access)?;
    witness.output += &diagnostics.to_string();
    Ok(ledger)
}

/// Deletes `a`, creates it again and creates `b`, as far as `disk` allows.
fn run(disk: &Arc<FaultyDisk>, is_first: bool) -> (TempDir, Witness) {
    let folder = tempfile::tempdir().unwrap();
    let mut witness = Witness::default();
    if !is_first {
        let objects = [object("a", "old"), object("z", "idle")].into();
        let state = State { objects, serial: 1, ..State::fresh() };
        fs::write(folder.path().join(FILE), state.to_json().unwrap()).unwrap();
        witness.existing = [("a", "old"), ("z", "idle")].into();
    }
    let mut ledger = open_on(folder.path(), disk, &mut witness).unwrap();
    let work = async |recorder: &Recorder| {
        for (name, id) in [("a", None), ("a", Some("new")), ("b", Some("made"))] {
            let (address, record) = object(name, id.unwrap_or_default());
            recorder.commit(vec![Entry::Begin(address.clone(), "change")]).await.ok()?;
            witness.existing.retain(|(other, _)| *other != name);
            witness.existing.extend(id.map(|id| (name, id)));
            witness.unreported.insert(name);
            let outcome = Entry::Object(address.clone(), id.map(|_| record));
            recorder.commit(vec![Entry::End(address), outcome]).await.ok()?;
            witness.unreported.remove(name);
            witness.reported.retain(|(other, _)| *other != name);
            witness.reported.extend(id.map(|id| (name, id)));
        }
        Some(())
    };
    let limit = OutageLimit::of(Duration::ZERO);
    pollster::block_on(ledger.record(limit, work, &mut Diagnostics::new()));
    (folder, witness)
}

#[track_caller]
fn check_recovers(folder: &Path, mut witness: Witness, case: &str) {
    let sound = FaultyDisk::new(Fault::Once, usize::MAX);
    let ledger =
        open_on(folder, &sound, &mut witness).unwrap_or_else(|error| panic!("{case}: {error}"));
    let recovered = ledger.state().clone();
    ledger.close().unwrap();
    for name in ["a", "b", "z"] {
        let real = witness.existing.iter().find(|it| it.0 == name).map(|it| it.1);
        let stored = recovered.objects.get(&object(name, "").0).and_then(|record| record.id());
        let is_named = witness.output.contains(&format!("change x_y.{name}"));
        let is_excused = witness.unreported.contains(name) && is_named;
        assert!(
            stored.as_deref() == real || is_excused,
            "{case}: {name} is {stored:?}, not {real:?}"
        );
    }
    let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
    let whole = if bytes.is_empty() { State::default() } else { State::from_json(&bytes).unwrap() };
    assert_eq!(whole, recovered, "{case}");
    assert!(!folder.join(".terraform.tfstate.journal").exists(), "{case}");
}

/// Only a kill may leave the file cut off, and a file that reads as a state lacks nothing reported.
#[track_caller]
fn check_others_are_not_misled(folder: &Path, witness: &Witness, fault: Fault, case: &str) {
    let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
    let is_whole = bytes.is_empty() || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok();
    let can_stay_whole = fault != Fault::Kill && can_rename_over_open_file();
    assert!(is_whole || !can_stay_whole, "{case}: the file is cut off");
    let state = if bytes.is_empty() { Ok(State::default()) } else { State::from_json(&bytes) };
    let Ok(state) = state else { return };
    for (name, id) in &witness.reported {
        let stored = state.objects.get(&object(name, "").0).and_then(|record| record.id());
        assert_eq!(stored.as_deref(), Some(*id), "{case}");
    }
}

/// Windows can do this only on NTFS, and Wine 8 cannot. A file that a failed write has cut off then
/// stays so until the next command, as after a kill.
fn can_rename_over_open_file() -> bool {
    let folder = tempfile::tempdir().unwrap();
    let _open = File::create(folder.path().join("old")).unwrap();
    fs::write(folder.path().join("new"), "").unwrap();
    fs::rename(folder.path().join("new"), folder.path().join("old")).is_ok()
}

fn each_fault(fault: Fault) {
    for is_first in [true, false] {
        for at in 0.. {
            let disk = FaultyDisk::new(fault, at);
            let (folder, witness) = run(&disk, is_first);
            let case = format!("{fault:?} at {at}");
            check_others_are_not_misled(folder.path(), &witness, fault, &case);
            check_recovers(folder.path(), witness, &case);
            if !disk.has_struck() {
                assert!(at > 30, "a run makes only {at} calls");
                break;
            }
            for again in 0.. {
                let (folder, mut witness) = run(&FaultyDisk::new(fault, at), is_first);
                let disk = FaultyDisk::new(Fault::Kill, again);
                drop(open_on(folder.path(), &disk, &mut witness));
                let case = format!("{fault:?} at {at}, and recovery killed at {again}");
                check_recovers(folder.path(), witness, &case);
                if !disk.has_struck() {
                    break;
                }
            }
        }
    }
}

#[test]
fn a_call_that_fails_once() {
    each_fault(Fault::Once);
}

#[test]
fn a_disk_that_fills() {
    each_fault(Fault::FullDisk);
}

#[test]
fn a_kill() {
    each_fault(Fault::Kill);
}
