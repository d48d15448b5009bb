//! Writing a file whole or not at all: a draft is filled beside it, and renamed over it.

use std::fs::{self, File};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use crate::file::{self, Access};
use crate::path::folder_of;
use crate::{Disk, RealDisk, lock};

/// Puts a file at `path`, making its folder if need be. Of several writers at once, the last wins.
/// Neither a kill nor a full disk leaves part of a file, but nothing is synced.
pub fn write(path: &Path, contents: &[u8], access: Access) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    let draft = Draft::new(&RealDisk, unique_name_beside(path), |at| file::create_new(at, access))?;
    draft.commit(path, contents, Durability::Cached)?;
    Ok(())
}

/// As [`write()`], for a user's own file. It must exist and be writable, it keeps its permissions,
/// and a link to it stays a link.
pub fn rewrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let original = File::options().write(true).open(&path)?;
    let create = |at: &Path| file::create_like(at, &original);
    let draft = Draft::new(&RealDisk, unique_name_beside(&path), create)?;
    drop(original);
    draft.commit(&path, contents, Durability::Cached)?;
    Ok(())
}

/// Puts a private file at `path` that outlives a crash of the machine. The caller must be its only
/// writer. The file comes back open, with an advisory lock that it had before it got its name.
pub fn write_durably(disk: &dyn Disk, path: &Path, contents: impl BufRead) -> io::Result<File> {
    // One fixed name, so that kills do not leave copies of secrets lying about.
    let name = path.with_added_extension("part");
    fs::create_dir_all(folder_of(path))?;
    disk.remove(&name)?;
    let draft = Draft::new(disk, name, |at| file::create_new(at, Access::Private))?;
    // Where the file system has no locks, only the check for a run that is still going is lost.
    let _ = lock::try_advisory(&draft.file);
    draft.commit(path, contents, Durability::Synced)
}

#[derive(Clone, Copy, PartialEq)]
enum Durability {
    Cached,
    Synced,
}

struct Draft<'a> {
    disk: &'a dyn Disk,
    path: PathBuf,
    file: File,
}

impl<'a> Draft<'a> {
    fn new(
        disk: &'a dyn Disk,
        path: PathBuf,
        create: impl FnOnce(&Path) -> io::Result<File>,
    ) -> io::Result<Self> {
        let file = create(&path)?;
        Ok(Self { disk, path, file })
    }

    /// Fills the draft and renames it to `target`, or else removes it.
    fn commit(
        self,
        target: &Path,
        contents: impl BufRead,
        durability: Durability,
    ) -> io::Result<File> {
        let filled = self.fill(contents, durability);
        if let Err(error) = filled.and_then(|()| self.disk.rename(&self.path, target)) {
            self.disk.remove(&self.path)?;
            return Err(error);
        }
        if durability == Durability::Synced {
            self.disk.sync_folder(folder_of(target))?;
        }
        Ok(self.file)
    }

    fn fill(&self, mut contents: impl BufRead, durability: Durability) -> io::Result<()> {
        let mut offset = 0;
        while let part @ [_, ..] = contents.fill_buf()? {
            self.disk.write(&self.file, part, offset)?;
            let length = part.len();
            contents.consume(length);
            offset += length as u64;
        }
        match durability {
            Durability::Cached => Ok(()),
            Durability::Synced => self.disk.sync(&self.file),
        }
    }
}

fn unique_name_beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".tmp{:016x}", fastrand::u64(..)))
}
