//! The files of a folder, to be put back after a command has changed them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

/// The contents of each file, and `None` for each folder. What `init` installs is left out.
pub(crate) struct Snapshot(BTreeMap<PathBuf, Option<Vec<u8>>>);

impl Snapshot {
    pub(crate) fn take(folder: &Path) -> io::Result<Self> {
        let is_own = |entry: &DirEntry| entry.file_name() != ".terraform";
        let mut entries = BTreeMap::new();
        for entry in WalkDir::new(folder).into_iter().filter_entry(is_own) {
            let path = entry?.into_path();
            let contents = if path.is_dir() { None } else { Some(fs::read(&path)?) };
            entries.insert(path, contents);
        }
        Ok(Self(entries))
    }

    pub(crate) fn restore(&self, folder: &Path) -> io::Result<()> {
        let now = Self::take(folder)?;
        // A folder sorts before what it holds.
        for (path, contents) in now.0.iter().rev().filter(|(path, _)| !self.0.contains_key(*path)) {
            match contents {
                Some(_) => fs::remove_file(path)?,
                None => fs::remove_dir_all(path)?,
            }
        }
        for (path, contents) in &self.0 {
            match contents {
                _ if now.0.get(path) == Some(contents) => {}
                Some(bytes) => fs::write(path, bytes)?,
                None => fs::create_dir(path)?,
            }
        }
        Ok(())
    }
}
