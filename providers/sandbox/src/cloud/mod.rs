//! The pretend cloud. It is as awkward as the real ones, and knows nothing of Terraform.

mod compute;
mod messaging;
mod storage;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use uuid::Uuid;

pub(crate) use compute::{Appliance, Cluster, PowerAction, PowerState, Server, Status};
pub(crate) use messaging::Queue;
pub(crate) use storage::{Volume, VolumeGroup};

/// A client of the pretend cloud, whose objects are the files `DIR/TYPE/ID.json`.
pub struct Cloud {
    dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there is no {kind} with the id {id:?}")]
    NotFound { kind: &'static str, id: String },
    #[error("volume group {group} still holds volume {volume}")]
    InUse { group: String, volume: String },
    #[error("the sandbox is unavailable for as long as {} exists", .0.display())]
    Outage(PathBuf),
    #[error("cannot use {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    #[error("{} is not a valid object; correct or delete it", .0.display())]
    Malformed(PathBuf, #[source] serde_json::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// One type of object.
pub(crate) trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    const ID_PREFIX: &'static str;

    fn name(&mut self) -> &mut String;
}

/// A file also holds its id, for people to see. Its name is what counts.
#[derive(Serialize)]
struct File<'a, T> {
    id: &'a str,
    #[serde(flatten)]
    record: &'a T,
}

impl Cloud {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub(crate) fn get<T: Record>(&self, id: &str) -> Result<Option<T>> {
        let Some(path) = self.path::<T>(id)? else { return Ok(None) };
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.map_err(failed_at(&path))?,
        };
        let record = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        record.map(Some).map_err(|error| Error::Malformed(path, error))
    }

    pub(crate) fn rename<T: Record>(&self, id: &str, name: &str) -> Result<()> {
        self.edit(id, |record: &mut T| name.clone_into(record.name()))
    }

    /// Returns the new id, or that of the first object to be made with this idempotency key.
    fn insert<T: Record>(&self, record: &T, key: Option<&str>) -> Result<String> {
        let seed = key.map_or_else(|| Uuid::new_v4().to_string(), str::to_owned);
        let id = format!("{}-{}", T::ID_PREFIX, digits(&seed, 12));
        if self.get::<T>(&id)?.is_none() {
            self.put(&id, record)?;
            tracing::info!(kind = T::KIND, id, "created");
        }
        Ok(id)
    }

    fn edit<T: Record>(&self, id: &str, change: impl FnOnce(&mut T)) -> Result<()> {
        let mut record = self.existing(id)?;
        change(&mut record);
        self.put(id, &record)
    }

    fn existing<T: Record>(&self, id: &str) -> Result<T> {
        self.get(id)?.ok_or_else(|| not_found::<T>(id))
    }

    /// Replaces the file whole, so that no reader sees half of it.
    fn put<T: Record>(&self, id: &str, record: &T) -> Result<()> {
        let path = self.path::<T>(id)?.ok_or_else(|| not_found::<T>(id))?;
        let draft = self.dir.join(format!(".{}", Uuid::new_v4()));
        let write = || {
            fs::create_dir_all(self.dir.join(T::KIND))?;
            fs::write(&draft, serde_json::to_string_pretty(&File { id, record })? + "\n")?;
            fs::rename(&draft, &path)
        };
        write().map_err(failed_at(&path))
    }

    fn remove<T: Record>(&self, id: &str) -> Result<()> {
        let path = self.path::<T>(id)?.ok_or_else(|| not_found::<T>(id))?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(not_found::<T>(id)),
            result => result.map_err(failed_at(&path)),
        }?;
        tracing::info!(kind = T::KIND, id, "deleted");
        Ok(())
    }

    fn ids<T: Record>(&self) -> Result<Vec<String>> {
        let folder = self.dir.join(T::KIND);
        let entries: Vec<_> = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect).map_err(failed_at(&folder))?,
        };
        let id = |entry: &fs::DirEntry| {
            Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned())
        };
        Ok(entries.iter().filter_map(id).collect())
    }

    /// Every request passes through here. An id that could name a file elsewhere has no path.
    fn path<T: Record>(&self, id: &str) -> Result<Option<PathBuf>> {
        let outage = self.dir.join("outage");
        if outage.exists() {
            return Err(Error::Outage(outage));
        }
        let is_plain =
            id.len() <= 200 && id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if !is_plain {
            return Ok(None);
        }
        Ok(Some(self.dir.join(T::KIND).join(format!("{id}.json"))))
    }
}

fn digits(seed: &str, count: usize) -> String {
    Sha256::digest(seed).iter().take(count / 2).map(|byte| format!("{byte:02x}")).collect()
}

fn not_found<T: Record>(id: &str) -> Error {
    Error::NotFound { kind: T::KIND, id: id.to_owned() }
}

fn failed_at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    |error| Error::Io(path, error)
}

macro_rules! record {
    ($type:ty, $kind:literal, $prefix:literal) => {
        impl $crate::cloud::Record for $type {
            const KIND: &'static str = $kind;
            const ID_PREFIX: &'static str = $prefix;

            fn name(&mut self) -> &mut String {
                &mut self.name
            }
        }
    };
}
use record;
