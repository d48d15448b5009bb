//! What functions learn from the file system, so that a later run can tell whether it has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};
use trueform_os::path::{canonicalize, slashed};

use crate::functions::{list_files, locate};

/// One question to the file system, with its path as the configuration gave it.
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

    /// A digest of the answer as it is now, or an empty one if there is nothing to read. The first
    /// of `other_paths` that exists, or lies inside `base_dir`, is read in place of its own path.
    pub fn digest(&self, base_dir: &Path, other_paths: &[String]) -> String {
        let exists = |path: &str| locate(base_dir, path).is_some_and(|path| path.exists());
        let is_inside =
            |path: &str| !["..", "~"].iter().any(|prefix| Path::new(path).starts_with(prefix));
        let mut others = other_paths.iter().map(String::as_str);
        let path = others.find(|path| is_inside(path) || exists(path)).unwrap_or(self.path());
        // Only a regular file is opened, since reading a pipe would use up what it holds.
        let file = || locate(base_dir, path).filter(|path| path.is_file());
        let mut hasher = Sha256::new();
        let found = match self {
            Self::Contents(_) => file().is_some_and(|file| {
                File::open(file).and_then(|mut file| io::copy(&mut file, &mut hasher)).is_ok()
            }),
            Self::Existence(_) => file().is_some(),
            Self::Listing(_, pattern) => {
                let mut names = list_files(base_dir, path, pattern).unwrap_or_default();
                names.sort();
                hasher.update(names.join("\0"));
                true
            }
        };
        if found { format!("{:x}", hasher.finalize()) } else { String::new() }
    }

    /// Where an absolute path leads in another job, if it may have been made from one of `origins`.
    pub(crate) fn other_paths(&self, base_dir: &Path, origins: &BTreeSet<Origin>) -> Vec<String> {
        let path = Path::new(self.path());
        if path.is_relative() {
            return Vec::new();
        }
        let from = |origin: &Origin| match origin {
            Origin::Folder => Some(relative(path, &canonicalize(base_dir).ok()?)),
            Origin::Home => {
                Some(Path::new("~").join(path.strip_prefix(std::env::home_dir()?).ok()?))
            }
        };
        let paths = origins.iter().filter_map(from);
        paths.filter_map(|path| path.to_str().map(slashed)).collect()
    }
}

/// An absolute path that a configuration can ask for, and that is another in another job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// `abspath` and `path.cwd` give it.
    Folder,
    /// `pathexpand` gives it.
    Home,
}

fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// The answer that a read had when the plan was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileAnswer {
    /// From [`FileRead::digest`].
    pub digest: String,
    /// Where else to look for the file, if the plan is applied in another folder.
    pub other_paths: Vec<String>,
    /// The path is a secret.
    pub is_sensitive: bool,
    /// The plan did not use the answer, so the apply may write the file before it reads it.
    pub is_put_off: bool,
}

/// The reads of one run.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadLog {
    /// A plan adds to these, and an apply is held to them.
    pub(crate) answers: BTreeMap<FileRead, FileAnswer>,
    /// The reads of a plan since they were last taken.
    pub(crate) recent: Vec<FileRead>,
    /// Those that the run has asked for.
    pub(crate) origins: BTreeSet<Origin>,
    /// The plan is evaluating something only to learn which files the apply will read.
    pub(crate) is_looking_ahead: bool,
}
