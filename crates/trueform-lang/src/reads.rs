//! What functions learn from the file system, so that a later run can tell whether it has changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::functions::{list_files, locate};

/// One question to the file system. A path is as the configuration gave it, but relative if it is
/// inside the folder that paths start from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileRead {
    /// What a file holds.
    Contents(String),
    /// Whether a file exists.
    Existence(String),
    /// Which files in a folder match a pattern.
    Listing(String, String),
}

impl FileRead {
    /// The file or the folder.
    pub fn path(&self) -> &str {
        match self {
            Self::Contents(path) | Self::Existence(path) | Self::Listing(path, _) => path,
        }
    }

    /// A digest of the answer as it is now. It is empty if there is nothing to read.
    pub fn digest(&self, base_dir: &Path) -> String {
        let mut hasher = Sha256::new();
        let file = || locate(base_dir, self.path()).filter(|path| path.is_file());
        let found = match self {
            // Only a regular file is opened, since reading a pipe would use up what it holds.
            Self::Contents(_) => file().and_then(|path| {
                File::open(path)
                    .and_then(|mut file| io::copy(&mut file, &mut hasher))
                    .map(drop)
                    .ok()
            }),
            Self::Existence(_) => file().map(drop),
            Self::Listing(folder, pattern) => {
                list_files(base_dir, folder, pattern).map(|mut all| {
                    all.sort();
                    hasher.update(all.join("\0"));
                })
            }
        };
        found.map(|()| format!("{:x}", hasher.finalize())).unwrap_or_default()
    }
}

/// The answer that a read first had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileAnswer {
    /// From [`FileRead::digest`].
    pub digest: String,
    /// The path is a secret.
    pub is_sensitive: bool,
}

/// The reads of one run.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadLog {
    /// A plan adds to these, and an apply is held to them.
    pub(crate) answers: BTreeMap<FileRead, FileAnswer>,
    /// The reads of a plan since they were last taken.
    pub(crate) recent: Vec<FileRead>,
}
