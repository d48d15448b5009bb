//! The journal: what an apply has begun and finished since the state was last whole.
//!
//! Each line is the CRC-32 of a JSON text in eight hex digits, a space, and that text. The first
//! is a [`Header`]. Each later one is a step: [`Line`]s that count together or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use trueform_os::file::read_if_present;
use trueform_os::{Disk, atomic, lock};
use trueform_value::Text;

use crate::record_format::{RecordError, StoredInstance};
use crate::{Attributes, CheckResult, ObjectAddress, Output, ProviderAddress, Record, State};

/// Version 1 is a subset: it has no `saving` or `computed` records, and no `was_id`.
const VERSION: u32 = 2;

/// One thing that happened during an apply.
#[derive(Clone, Debug)]
pub enum Entry {
    /// An operation, named by a verb, is about to be sent to a provider.
    Begin(ObjectAddress, &'static str),
    /// The operation's outcome is known, and is in the entries beside this one.
    End(ObjectAddress),
    /// An object is now this, or is gone.
    Object(ObjectAddress, Option<Arc<Record>>),
    /// An output is now this, or is gone.
    Output(Text, Option<Output>),
    /// The conditions now stand like this.
    Checks(Vec<CheckResult>),
    /// These attributes of a resource type are neither arguments nor secrets, so two records of one
    /// object may differ in them.
    Computed(Text, Vec<Text>),
}

/// The verb of [`Entry::forget`].
pub(crate) const FORGET: &str = "forget";

impl Entry {
    /// The entries for an object that leaves the state and lives on. No refresh would show that.
    pub fn forget(address: &ObjectAddress) -> [Entry; 3] {
        [
            Entry::Begin(address.clone(), FORGET),
            Entry::End(address.clone()),
            Entry::Object(address.clone(), None),
        ]
    }

    /// Brings `state` up to date, and says how that changed it.
    pub(crate) fn apply_to(self, state: &mut State) -> Change {
        let has_changed = match self {
            Entry::Begin(..) | Entry::End(_) | Entry::Computed(..) => false,
            Entry::Object(address, None) => state.objects.remove(&address).is_some(),
            Entry::Object(address, Some(new)) => match state.objects.insert(address, new.clone()) {
                Some(old) if old == new => false,
                Some(old) if is_mere_update(&old, &new) => true,
                _ => return Change::Urgent,
            },
            Entry::Output(name, None) => state.outputs.remove(&name).is_some(),
            Entry::Output(name, Some(new)) => {
                state.outputs.insert(name, new.clone()).is_none_or(|old| old != new)
            }
            Entry::Checks(new) => std::mem::replace(&mut state.checks, new) != state.checks,
        };
        if has_changed { Change::Ordinary } else { Change::None }
    }
}

/// What it would cost to lose an entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    None,
    /// A refresh, or another apply, would make up for it.
    Ordinary,
    /// It holds a new id, or decides whether an object is deleted.
    Urgent,
}

fn is_mere_update(old: &Record, new: &Record) -> bool {
    old.tainted == new.tainted && old.notes == new.notes && old.stored_id() == new.stored_id()
}

/// The state that a journal starts from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: u32,
    pub(crate) location: String,
    /// The lineage that the state has, or is to be given.
    pub(crate) lineage: String,
    pub(crate) serial: u64,
    /// The fingerprint of the stored state; empty if there is none.
    pub(crate) fingerprint: String,
}

impl Header {
    /// For `state`, which is stored at `location` with this fingerprint.
    pub(crate) fn new(location: String, state: &State, fingerprint: &str) -> Header {
        Header {
            version: VERSION,
            location,
            lineage: state.lineage.clone(),
            serial: state.serial,
            fingerprint: fingerprint.into(),
        }
    }
}

/// A state that the run stores.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) serial: u64,
    pub(crate) fingerprint: String,
    /// How many of the journal's steps it includes.
    pub(crate) steps: usize,
}

pub(crate) type Step = Vec<Line>;

/// An [`Entry`] as it is stored, or the note of a snapshot.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    Begin {
        address: ObjectAddress,
        action: String,
    },
    End(ObjectAddress),
    Object {
        address: ObjectAddress,
        /// The [`digest`] and the id of what it replaces, by which recovery follows an object.
        was: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        was_id: Option<String>,
        now: Option<Box<(ProviderAddress, StoredInstance)>>,
    },
    Output(Text, Option<Output>),
    Checks(Vec<CheckResult>),
    Computed(Text, Vec<Text>),
    /// A write is about to be sent. It may reach the store although no `Saved` follows.
    Saving(Snapshot),
    Saved(Snapshot),
}

impl Line {
    /// The stored form of `entry`, which is about to be applied to `state`.
    pub(crate) fn new(entry: &Entry, state: &State) -> Line {
        match entry.clone() {
            Entry::Begin(address, action) => Line::Begin { address, action: action.into() },
            Entry::End(address) => Line::End(address),
            Entry::Object(address, now) => {
                let was = state.objects.get(&address).map(|record| &**record);
                Line::Object {
                    was: digest(was),
                    was_id: was.and_then(Record::stored_id),
                    now: now.map(|now| {
                        Box::new((now.provider.clone(), StoredInstance::new(&address, &now)))
                    }),
                    address,
                }
            }
            Entry::Output(name, output) => Line::Output(name, output),
            Entry::Checks(checks) => Line::Checks(checks),
            Entry::Computed(type_name, names) => Line::Computed(type_name, names),
        }
    }
}

/// Stands for an object's attributes and taint; empty if there is no object.
pub(crate) fn digest(record: Option<&Record>) -> String {
    let Some(record) = record else { return String::new() };
    let hash = match &record.attributes {
        Attributes::Json(json) => Sha256::digest(json.as_bytes()),
        Attributes::Flat(flat) => Sha256::digest(serde_json::json!(flat).to_string()),
    };
    format!("{hash:.32x}{}", if record.tainted { " tainted" } else { "" })
}

/// Stands for the bytes of a stored state.
pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Takes a [`fingerprint`] on another core while `work` runs. Without SHA instructions it would add
/// a tenth to a command, each time.
pub(crate) fn fingerprint_during<T>(bytes: &[u8], work: impl FnOnce() -> T) -> (String, T) {
    let taken = OnceLock::new();
    let take = || taken.get_or_init(|| fingerprint(bytes));
    thread::scope(|scope| {
        // If the thread cannot start, this one takes the fingerprint afterwards.
        let _ = thread::Builder::new().spawn_scoped(scope, take);
        let done = work();
        (take().clone(), done)
    })
}

/// Why a journal cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum JournalError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {0} is damaged")]
    Damaged(usize),
    #[error("it has format version {0}, which needs a newer trueform")]
    Version(u32),
    #[error("for {address}, {reason}")]
    Object { address: String, reason: RecordError },
}

/// A journal being written.
pub(crate) struct Journal {
    disk: Arc<dyn Disk>,
    file: File,
    length: u64,
    steps: usize,
    unsynced: Vec<u8>,
}

impl Journal {
    pub(crate) fn create(path: &Path, disk: Arc<dyn Disk>, header: &Header) -> io::Result<Journal> {
        let mut first = Vec::new();
        frame(header, &mut first)?;
        let file = atomic::write_durably(&*disk, path, &first[..])?;
        Ok(Journal { disk, file, length: first.len() as u64, steps: 0, unsynced: Vec::new() })
    }

    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    pub(crate) fn push(&mut self, step: &[Line]) -> io::Result<()> {
        self.steps += 1;
        frame(&step, &mut self.unsynced)
    }

    /// Makes everything pushed so far durable.
    pub(crate) fn sync(&mut self) -> io::Result<()> {
        if self.unsynced.is_empty() {
            return Ok(());
        }
        let bytes = std::mem::take(&mut self.unsynced);
        self.disk.write(&self.file, &bytes, self.length)?;
        self.length += bytes.len() as u64;
        self.disk.sync(&self.file)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // A child that is between fork and exec shares the lock, and would keep it after the close.
        let _ = lock::release_advisory(&self.file);
    }
}

/// Appends `item` to `out` as one line, with its checksum.
fn frame(item: &impl Serialize, out: &mut Vec<u8>) -> io::Result<()> {
    let json = serde_json::to_string(item)?;
    writeln!(out, "{:08x} {json}", crc32fast::hash(json.as_bytes()))
}

fn unframe<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    let is_intact = u32::from_str_radix(sum, 16).ok()? == crc32fast::hash(json.as_bytes());
    if !is_intact {
        return None;
    }
    serde_json::from_str(json).ok()
}

/// Adds a step to a journal whose run has ended, in place of a last line that was cut off.
pub(crate) fn append(path: &Path, disk: &dyn Disk, step: &[Line]) -> io::Result<()> {
    let mut bytes = std::fs::read(path)?;
    bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1));
    frame(&step, &mut bytes)?;
    atomic::write_durably(disk, path, &bytes[..])?;
    Ok(())
}

/// The journal at `path`, if there is one. A last line that was cut off is left out: it was never
/// synced, so no operation was started or reported because of it.
pub(crate) fn read(path: &Path) -> Result<Option<(Header, Vec<Step>)>, JournalError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Some(bytes) = read_if_present(path)? else { return Ok(None) };
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let Versioned { version } = unframe(first).ok_or(JournalError::Damaged(1))?;
    if version > VERSION {
        return Err(JournalError::Version(version));
    }
    let header = unframe(first).ok_or(JournalError::Damaged(1))?;
    let mut steps = Vec::new();
    for (number, line) in (2..).zip(lines) {
        if line.ends_with(b"\n") {
            steps.push(unframe(line).ok_or(JournalError::Damaged(number))?);
        }
    }
    Ok(Some((header, steps)))
}
