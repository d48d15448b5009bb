//! A state in a local file, under the lock that Terraform and OpenTofu respect.
//!
//! That lock is on the state file's own inode, so the file is written in place. A synced copy
//! beside it makes the write safe.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde::de::IgnoredAny;
use trueform_os::file::{self, Access, if_present, read_if_present};
use trueform_os::path::folder_of;
use trueform_os::{Disk, RealDisk, atomic, lock};

use crate::{LockInfo, Placement, State, StateStore, StoreError, stale_notice};

/// How much of a file's end is searched for its closing brace.
const TAIL_LENGTH: u64 = 4096;

/// A state file on this machine.
pub struct LocalStore {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    backup: Option<PathBuf>,
    held: Mutex<Held>,
}

/// What a store remembers from taking its lock until it takes it again.
#[derive(Debug, Default)]
struct Held {
    locked_file: Option<Arc<File>>,
    /// The file is there only because the lock needed it.
    was_absent: bool,
    has_written: bool,
    /// Files that were renamed over. Their locks still exclude whoever had already opened them.
    superseded: Vec<Arc<File>>,
}

impl LocalStore {
    /// The state at `path`. The first write copies what was there to `PATH.backup`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let backup = Some(path.with_added_extension("backup"));
        Self { disk: Arc::new(RealDisk), path, backup, held: Mutex::default() }
    }

    /// Puts the backup somewhere else, or nowhere.
    pub fn with_backup(self, backup: Option<PathBuf>) -> Self {
        Self { backup, ..self }
    }

    /// Writes through another disk.
    pub fn with_disk(self, disk: Arc<dyn Disk>) -> Self {
        Self { disk, ..self }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `.NAME.SUFFIX`, in the state's folder.
    fn beside(&self, suffix: &str) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().display();
        self.path.with_file_name(format!(".{name}.{suffix}"))
    }

    fn locked_file(&self) -> Option<Arc<File>> {
        self.held().locked_file.clone()
    }

    fn open(&self) -> io::Result<File> {
        fs::create_dir_all(folder_of(&self.path))?;
        file::open_or_create(&self.path, Access::Private)
    }

    /// The file, at its start. On Windows, a locked file can be read only through its lock.
    fn open_to_read(&self) -> io::Result<File> {
        if let Some(locked) = self.locked_file()
            && file::is_at(&locked, &self.path)?
        {
            let mut file = locked.try_clone()?;
            file.rewind()?;
            return Ok(file);
        }
        File::open(&self.path)
    }

    /// The file's bytes, of which a missing file has none.
    fn read_file(&self) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        let Some(mut file) = if_present(self.open_to_read())? else { return Ok(bytes) };
        match file.read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(error) if lock::blocked_read(&error) => Err(StoreError::Locked(self.holder()?)),
            Err(error) => Err(error.into()),
        }
    }

    /// The file's bytes, and the copy of a write that may have been cut off or be in progress.
    fn read_with_copy(&self) -> Result<(Vec<u8>, Option<Vec<u8>>), StoreError> {
        let stamp = || if_present(file::stamp(&self.path));
        loop {
            let before = stamp()?;
            let bytes = self.read_file()?;
            let copy = read_if_present(&self.beside("next"))?;
            // A reader has no lock, and a whole write may have passed in the meantime.
            if copy.is_some() || before == stamp()? {
                return Ok((bytes, copy));
            }
        }
    }

    /// What the holder of the lock has written about itself.
    fn holder(&self) -> io::Result<Option<Box<LockInfo>>> {
        let description = read_if_present(&self.beside("lock.info"))?;
        Ok(description.and_then(|bytes| LockInfo::from_json(&bytes)).map(Box::new))
    }

    /// Finishes a write that was cut off, so that the file is whole for other tools too.
    fn repair(&self) -> Result<(), StoreError> {
        let Some(file) = self.locked_file() else { return Ok(()) };
        if let (mut bytes, Some(whole)) = self.read_with_copy()? {
            if is_cut_off(&bytes) {
                self.overwrite(&file, &whole)?;
            } else {
                stale_notice::drop_padding(&mut bytes);
                self.disk.truncate(&file, bytes.len() as u64)?;
            }
            self.disk.remove(&self.beside("next"))?;
        }
        Ok(())
    }

    /// Writes in place. The file is first cut to one byte and not to none, because after a crash an
    /// empty file would pass for no state.
    fn overwrite(&self, file: &File, bytes: &[u8]) -> io::Result<()> {
        self.disk.truncate(file, 1)?;
        self.disk.write(file, bytes, 0)?;
        self.disk.sync(file)
    }

    /// The file to change, once the first change has been preceded by a backup.
    fn open_to_change(&self) -> Result<Arc<File>, StoreError> {
        self.check_lock()?;
        let file = match self.locked_file() {
            Some(locked) => locked,
            None => Arc::new(self.open()?),
        };
        let is_first_change = !self.held().has_written;
        if is_first_change {
            self.back_up()?;
        }
        self.held().has_written = true;
        Ok(file)
    }

    fn back_up(&self) -> io::Result<()> {
        let Some(backup) = &self.backup else { return Ok(()) };
        let (length, tail) = self.tail()?;
        // The run that marked a file as stale has already backed it up.
        if length > 0 && !stale_notice::is_in(&tail) {
            let contents = BufReader::with_capacity(1 << 18, self.open_to_read()?);
            atomic::write_durably(&*self.disk, backup, contents)?;
        }
        Ok(())
    }

    /// The file's length, and its last bytes.
    fn tail(&self) -> io::Result<(u64, Vec<u8>)> {
        let mut file = self.open_to_read()?;
        let length = file.metadata()?.len();
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(TAIL_LENGTH)))?;
        file.read_to_end(&mut tail)?;
        Ok((length, tail))
    }

    /// Adds all of `bytes` to the end of the file, or leaves it as it was.
    fn append(&self, file: &File, bytes: &[u8]) -> io::Result<()> {
        let length = file.metadata()?.len();
        let appended = self.disk.write(file, bytes, length);
        appended.or_else(|error| self.disk.truncate(file, length).and(Err(error)))
    }

    /// Pads the file with spaces to `length`, so that a full disk shows while it is still whole.
    fn reserve(&self, file: &File, length: usize) -> io::Result<()> {
        let present = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        self.append(file, &vec![b' '; length.saturating_sub(present)])
    }

    /// Renames the copy over a file that a failed write has cut off. That needs no room.
    fn swap_in(&self, copy: File) -> io::Result<()> {
        if self.path.is_symlink() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let mut held = self.held();
        if held.locked_file.is_some() {
            // On macOS and Windows, the copy's own advisory lock would be in the way.
            let _ = lock::release_advisory(&copy);
            lock::try_state(&copy)?;
        }
        self.disk.rename(&self.beside("next"), &self.path)?;
        if let Some(locked) = &mut held.locked_file {
            let old = std::mem::replace(locked, Arc::new(copy));
            held.superseded.push(old);
        }
        self.disk.sync_folder(folder_of(&self.path))
    }

    /// An empty file is no state, unless the backup shows that a crash emptied it.
    fn check_not_emptied(&self) -> Result<(), StoreError> {
        let Some(backup) = &self.backup else { return Ok(()) };
        let saved = read_if_present(backup)?.and_then(|bytes| State::from_json(&bytes).ok());
        match saved.map_or(0, |state| state.objects.len()) {
            0 => Ok(()),
            count => Err(StoreError::Other(format!(
                "it is empty, but {0} holds {count} objects. Copy {0} over it to \
                 restore them, or delete {0} to start afresh",
                backup.display()
            ))),
        }
    }
}

impl StateStore for LocalStore {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn placement(&self) -> Option<Placement> {
        let rescue = self.path.with_file_name("errored.tfstate");
        Some(Placement { journal: self.beside("journal"), rescue, is_remote: false })
    }

    fn disk(&self) -> Arc<dyn Disk> {
        self.disk.clone()
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        let was_absent = !self.path.exists();
        let file = self.open()?;
        match lock::try_state(&file) {
            // The last holder deletes a file that is still empty, which may have been this one.
            Ok(()) if file::is_at(&file, &self.path)? => {}
            Ok(()) | Err(TryLockError::WouldBlock) => {
                return Err(StoreError::Locked(self.holder()?));
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        // The description excludes nobody, and a full disk must not keep a recovery from starting.
        let _ = fs::write(self.beside("lock.info"), info.to_json());
        *self.held() = Held { locked_file: Some(Arc::new(file)), was_absent, ..Held::default() };
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let Some(file) = self.locked_file() else { return Ok(()) };
        if file::is_at(&file, &self.path)? { Ok(()) } else { Err(StoreError::LockLost) }
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let is_ours = self.check_lock().is_ok();
        let Some(file) = self.held().locked_file.take() else { return Ok(()) };
        if !is_ours {
            return Ok(());
        }
        if_present(fs::remove_file(self.beside("lock.info")))?;
        if self.held().was_absent && file.metadata()?.len() == 0 {
            self.disk.remove(&self.path)?;
        }
        Ok(())
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let is_locked = self.held().locked_file.is_some();
        if is_locked && self.beside("next").exists() {
            self.repair()?;
        }
        match self.read_with_copy()? {
            (bytes, Some(whole)) if is_cut_off(&bytes) => {
                // If the lock is free, its writer is dead. A reader that may not write leaves it.
                if !is_locked && self.lock(&LockInfo::new("repair", self.location())).is_ok() {
                    let _ = self.repair();
                    let _ = self.unlock();
                }
                Ok(Some(whole))
            }
            (mut bytes, _) if !bytes.is_empty() => {
                stale_notice::drop_padding(&mut bytes);
                Ok(Some(bytes))
            }
            _ if self.path.exists() && !self.held().was_absent => {
                self.check_not_emptied().map(|()| None)
            }
            _ => Ok(None),
        }
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let file = self.open_to_change()?;
        let copy = atomic::write_durably(&*self.disk, &self.beside("next"), bytes)?;
        if let Err(error) = self.reserve(&file, bytes.len()) {
            self.disk.remove(&self.beside("next"))?;
            return Err(error.into());
        }
        match self.overwrite(&file, bytes) {
            Ok(()) => Ok(self.disk.remove(&self.beside("next"))?),
            Err(error) => self.swap_in(copy).map_err(|_| error.into()),
        }
    }

    /// Appends the stale notice. The closing brace before it becomes a comma only once the
    /// notice is durable, so a crash at any point leaves a file from which it can be removed.
    fn mark_stale(&self) -> Result<(), StoreError> {
        let file = self.open_to_change()?;
        let (length, tail) = self.tail()?;
        if length == 0 {
            return Ok(self.append(&file, stale_notice::IN_PLACE_OF_NO_STATE)?);
        }
        if stale_notice::is_in(&tail) {
            return Ok(());
        }
        let Some(brace) = stale_notice::closing_brace(&tail) else {
            return Err(StoreError::Other("it does not end as a state file does".into()));
        };
        self.append(&file, stale_notice::NOTICE)?;
        let brace = length - (tail.len() - brace) as u64;
        let joined = self.disk.sync(&file).and_then(|()| self.disk.write(&file, b",", brace));
        Ok(joined.or_else(|error| self.disk.truncate(&file, length).and(Err(error)))?)
    }
}

/// Whether a write was cut off. An empty file does not count, because our writes never leave one.
fn is_cut_off(bytes: &[u8]) -> bool {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    !bytes.is_empty() && IgnoredAny::deserialize(&mut reader).is_err()
}
