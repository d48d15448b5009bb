//! A record on disk of every object that the probe has made and not yet destroyed.
//!
//! Each line is JSON. The first gives the format's version, and each other the latest that is
//! known of one object. A line is synced before the call that it announces is made.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trueform_os::file::{self, Access};
use trueform_os::lock;
use trueform_value::{Code, Diagnostic};

use crate::report::Leftover;

const HEADER: &str = r#"{"trueform_probe_journal":1}"#;

/// One object.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Its example's address.
    pub(crate) address: String,
    /// A digest of the provider settings that it was made with.
    pub(crate) settings: String,
    /// Every name of its own that it has had, or may have been given.
    pub(crate) names: Vec<String>,
    /// The id that the proxy saw the API give it, if its provider may not have kept that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    /// The state file that holds it, if any does.
    pub(crate) state: Option<String>,
    /// Why it may exist though the state does not hold it.
    pub(crate) doubt: Option<String>,
}

impl Entry {
    pub(crate) fn type_name(&self) -> &str {
        self.address.split('.').next().unwrap_or_default()
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    number: usize,
    /// Absent once the object is gone.
    entry: Option<Entry>,
}

#[derive(Default)]
struct Contents {
    entries: BTreeMap<usize, Entry>,
    next: usize,
    leftovers: Vec<Leftover>,
    failure: Option<Diagnostic>,
}

pub(crate) struct Journal {
    /// It is locked for as long as it is open.
    file: Option<(PathBuf, File)>,
    contents: RefCell<Contents>,
}

impl Journal {
    /// With no path, nothing outlasts the process.
    pub(crate) fn open(path: Option<&Path>) -> Result<Self, Diagnostic> {
        let Some(path) = path else { return Ok(Self { file: None, contents: RefCell::default() }) };
        let (file, contents) = Self::read(path).map_err(|cause| unusable(path, &cause))?;
        Ok(Self { file: Some((path.into(), file)), contents: contents.into() })
    }

    fn read(path: &Path) -> io::Result<(File, Contents)> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = file::open_or_create(path, Access::Private)?;
        lock::try_advisory(&file)
            .map_err(|_| io::Error::other("another probe is running in this folder"))?;
        let mut bytes = Vec::new();
        let mut contents = Contents::default();
        file.read_to_end(&mut bytes)?;
        // A line that a kill cut short announced a call that was never made.
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        file.set_len(bytes.len() as u64)?;
        file.seek(SeekFrom::End(0))?;
        let text = String::from_utf8(bytes).map_err(io::Error::other)?;
        match text.lines().next() {
            None => writeln!(file, "{HEADER}")?,
            Some(HEADER) => {}
            Some(_) => return Err(io::Error::other("it is damaged, or of a later trueform")),
        }
        file::sync_folder(folder)?;
        for line in text.lines().skip(1) {
            contents.enter(serde_json::from_str(line)?);
        }
        Ok((file, contents))
    }

    /// The objects that are not known to be gone, oldest first.
    pub(crate) fn entries(&self) -> Vec<(usize, Entry)> {
        self.contents.borrow().entries.clone().into_iter().collect()
    }

    /// A number for one more object.
    pub(crate) fn reserve(&self) -> usize {
        let mut contents = self.contents.borrow_mut();
        contents.next += 1;
        contents.next - 1
    }

    /// It is false if the entry may not outlast a kill, and nothing more should then be made.
    pub(crate) fn note(&self, number: usize, entry: Option<Entry>) -> bool {
        let line = Line { number, entry };
        let mut contents = self.contents.borrow_mut();
        if let Some((path, file)) = &self.file {
            let append = |mut file: &File| -> io::Result<()> {
                file.write_all((serde_json::to_string(&line)? + "\n").as_bytes())?;
                // A line that says an object is gone needs no sync: without it, the object is only
                // looked for again.
                if line.entry.is_some() {
                    file::sync_data(file)?;
                }
                Ok(())
            };
            if contents.failure.is_none() {
                contents.failure = append(file).err().map(|cause| unusable(path, &cause));
            }
        }
        contents.enter(line);
        contents.failure.is_none()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.contents.borrow().failure.is_some()
    }

    /// Trials of an example that has no name of its own all speak of the same object.
    pub(crate) fn report_leftover(&self, leftover: Leftover) {
        let leftovers = &mut self.contents.borrow_mut().leftovers;
        if !leftovers.contains(&leftover) {
            leftovers.push(leftover);
        }
    }

    /// What may have been left behind.
    pub(crate) fn leftovers(&self) -> Vec<Leftover> {
        self.contents.borrow().leftovers.clone()
    }

    /// Forgets what can only be listed, now that it has been. The rest is for the next run.
    ///
    /// It fails if any line could not be written.
    pub(crate) fn close(self) -> Result<(), Diagnostic> {
        let earlier_failure = self.contents.borrow().failure.clone();
        for (number, entry) in self.entries() {
            if entry.state.is_none() {
                self.note(number, None);
            }
        }
        let emptied = match &self.file {
            Some((path, file)) if self.entries().is_empty() => {
                file.set_len(0).map_err(|cause| unusable(path, &cause))
            }
            _ => Ok(()),
        };
        earlier_failure.map_or(emptied, Err)
    }
}

impl Contents {
    fn enter(&mut self, Line { number, entry }: Line) {
        self.next = self.next.max(number.saturating_add(1));
        match entry {
            Some(entry) => self.entries.insert(number, entry),
            None => self.entries.remove(&number),
        };
    }
}

fn unusable(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(
        Code::Probe,
        "Cannot use the probe's journal",
        format!("{}: {cause}.", path.display()),
    )
}
