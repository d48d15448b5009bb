//! Files that let a create find the object that a killed one made.
//!
//! No request names the resource, so a file is found by the hash of its inputs, and identical
//! siblings share them out with OS locks. A file is JSON lines, of which the last whole one counts.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use trueform_os::file::{sync_data, sync_folder};
use trueform_os::lock;
use trueform_plugin::Engine;
use uuid::Uuid;

use crate::planning::inputs;
use crate::schema::meaning::{Scope, meaning};
use crate::schema::{Field, Schema, Shape};
use crate::{Error, Result, Value};

/// Version 1 has no `returned`.
const VERSION: u32 = 2;

/// How long the provider of a killed run may take to notice and exit.
const ORPHAN_TIMEOUT: Duration = Duration::from_secs(30);

/// The checkpoints of one provider configuration in one workspace, or of one type within that.
#[derive(Clone)]
pub(crate) struct Checkpoints {
    dir: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    version: u32,
    /// The process id of the engine whose create holds the file.
    run: u32,
    idempotency_key: String,
    /// The object's id, as JSON.
    id: Option<String>,
    /// The author's create returned, so it sent every input.
    #[serde(default)]
    returned: bool,
}

/// The checkpoint of one create. It has no file until there is something to remember.
pub(crate) struct Claim {
    path: PathBuf,
    /// Locked for as long as it is open.
    file: Option<Arc<File>>,
    record: Record,
    /// An earlier run wrote it.
    pub(crate) inherited: bool,
    /// This run has tried its create again after the author asked for the key.
    resent: bool,
    /// The engine did not confirm the checkpoint. It may be dying, though it is still this
    /// process's parent.
    pub(crate) unconfirmed: bool,
}

impl Checkpoints {
    pub(crate) fn new(
        data_dir: Option<&Path>,
        source: &str,
        schema: &Schema,
        config: &Value,
    ) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let data_dir = data_dir.map(Path::to_owned).or(variable("TF_DATA_DIR").map(PathBuf::from));
        let data_dir = data_dir.unwrap_or_else(|| ".terraform".into());
        let workspace = variable("TF_WORKSPACE").and_then(|name| name.into_string().ok());
        let workspace = workspace.or_else(|| fs::read_to_string(data_dir.join("environment")).ok());
        let workspace = workspace.as_deref().map_or("default", str::trim);
        let scope =
            digest(&Value::List(vec![workspace.into(), source.into(), visible(schema, config)]));
        Self { dir: data_dir.join("trueform-checkpoints").join(scope) }
    }

    pub(crate) fn of_type(&self, schema: &Schema) -> Self {
        Self { dir: self.dir.join(&schema.name) }
    }

    /// Takes over the checkpoint of a killed create with these inputs, or starts a new one.
    pub(crate) async fn claim(&self, schema: &Schema, config: &Value) -> Result<Claim> {
        let inputs = digest(&visible(schema, config));
        let give_up = Instant::now() + ORPHAN_TIMEOUT;
        loop {
            let mut held_by_other_run = None;
            for path in self.files(&inputs).map_err(|error| failure(&self.dir, error))? {
                match inspect(&path).map_err(|error| failure(&path, error))? {
                    Some((record, Some(file))) => {
                        let mut claim = Claim {
                            path,
                            file: Some(Arc::new(file)),
                            record: Record { version: VERSION, run: this_run(), ..record },
                            inherited: true,
                            resent: false,
                            unconfirmed: false,
                        };
                        return claim.save().await.map(|()| claim);
                    }
                    Some((record, None)) if record.run != this_run() => {
                        held_by_other_run = Some(path)
                    }
                    _ => {}
                }
            }
            match held_by_other_run {
                None => return Ok(self.fresh(&inputs)),
                Some(_) if Instant::now() < give_up => sleep(Duration::from_millis(25)).await,
                Some(path) => {
                    return Err(Error::new(format!(
                        "the provider of another run is still creating an object with these \
                         arguments, and holds {}. Let it finish or end it, then apply again.",
                        path.display()
                    )));
                }
            }
        }
    }

    fn fresh(&self, inputs: &str) -> Claim {
        let idempotency_key = Uuid::new_v4().to_string();
        let path = self.dir.join(format!("{inputs}-{idempotency_key}.json"));
        let record = Record {
            version: VERSION,
            run: this_run(),
            idempotency_key,
            id: None,
            returned: false,
        };
        Claim { path, file: None, record, inherited: false, resent: false, unconfirmed: false }
    }

    /// The id and the checkpoint of each object that an earlier run made and no create has claimed.
    pub(crate) fn unclaimed(&self) -> Vec<(String, PathBuf)> {
        let mut found = Vec::new();
        for path in self.files("").unwrap_or_default() {
            // Locking the file would keep it from a sibling that is about to claim it.
            if let Ok(Some(record)) = File::open(&path).and_then(|mut file| last_record(&mut file))
                && record.run != this_run()
                && let Some(id) = record.id
            {
                found.push((id, path));
            }
        }
        found
    }

    /// Forgets any checkpoint of an object that a state is known to hold.
    pub(crate) fn clear(&self, id: &Value) {
        for path in self.files("").unwrap_or_default() {
            let holds_id = |record: &Record| record.id.as_ref() == Some(&id.to_string());
            let peeked = File::open(&path).and_then(|mut file| last_record(&mut file));
            if peeked.is_ok_and(|record| record.as_ref().is_some_and(holds_id))
                && let Ok(Some((_, Some(_locked)))) = inspect(&path)
                && let Err(error) = fs::remove_file(&path)
            {
                tracing::warn!("{}", failure(&path, error));
            }
        }
    }

    fn files(&self, prefix: &str) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        let named = entries.iter().filter(|e| e.file_name().to_string_lossy().starts_with(prefix));
        Ok(named.map(fs::DirEntry::path).collect())
    }
}

/// The record in a file, with the file if it could be locked. None if it holds nothing.
fn inspect(path: &Path) -> io::Result<Option<(Record, Option<File>)>> {
    let mut file = match File::options().read(true).append(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let locked = match lock::try_advisory(&file) {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(error)) => return Err(error),
    };
    // Its holder may have finished and removed it between the open and the lock.
    if !path.try_exists()? {
        return Ok(None);
    }
    let Some(record) = last_record(&mut file)? else { return Ok(None) };
    Ok(Some((record, if locked { Some(file) } else { None })))
}

fn last_record(file: &mut File) -> io::Result<Option<Record>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let mut lines = bytes.rsplit(|&byte| byte == b'\n');
    match lines
        .find_map(|line| Some((serde_json::from_slice::<Versioned>(line).ok()?.version, line)))
    {
        None => Ok(None),
        Some((1..=VERSION, line)) => Ok(Some(serde_json::from_slice(line)?)),
        Some(_) => Err(io::Error::other("a newer release of this provider wrote it")),
    }
}

impl Claim {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn has_file(&self) -> bool {
        self.file.is_some()
    }

    pub(crate) fn id(&self) -> Option<Value> {
        Value::from_json(self.record.id.as_ref()?).ok()
    }

    pub(crate) async fn idempotency_key(&mut self) -> Result<String> {
        // Once the id is saved, the key is no longer all that stands between us and a duplicate.
        if self.file.is_none() && self.record.id.is_none() {
            self.save().await?;
        }
        Ok(self.record.idempotency_key.clone())
    }

    pub(crate) fn note_retry(&mut self) {
        self.resent |= self.has_file();
    }

    /// Whether the API may have seen the idempotency key before the last call to create.
    pub(crate) fn repeats_key(&self) -> bool {
        self.inherited || self.resent
    }

    pub(crate) fn set_id(&mut self, id: &Value) {
        self.record.id = Some(id.to_string());
    }

    pub(crate) fn has_returned(&self) -> bool {
        self.record.returned
    }

    pub(crate) fn set_returned(&mut self) {
        self.record.returned = true;
    }

    /// Forgets an object that no longer exists, and the key that would only find it again.
    pub(crate) async fn restart(&mut self) -> Result<()> {
        self.record.id = None;
        self.record.returned = false;
        self.record.idempotency_key = Uuid::new_v4().to_string();
        self.inherited = false;
        self.clear().await
    }

    /// Returns once the record would outlive the machine.
    pub(crate) async fn save(&mut self) -> Result<()> {
        // The newline comes first, to end a line that a kill has torn.
        let line = format!("\n{}", serde_json::to_string(&self.record)?);
        let open = self.file.clone();
        let append = move |path: &Path| {
            let file = open.clone().map_or_else(|| create_locked(path).map(Arc::new), Ok)?;
            (&*file).write_all(line.as_bytes())?;
            sync_data(&file)?;
            if open.is_none() {
                // The folder of the type, of the scope, of all checkpoints, and the data directory.
                path.ancestors().skip(1).take(4).try_for_each(sync_folder)?;
            }
            Ok(file)
        };
        self.file = Some(self.on_disk(append).await?);
        Ok(())
    }

    pub(crate) async fn clear(&mut self) -> Result<()> {
        let Some(locked) = self.file.take() else { return Ok(()) };
        let remove = move |path: &Path| {
            fs::remove_file(path)?;
            drop(locked);
            path.parent().map_or(Ok(()), sync_folder)
        };
        self.on_disk(remove).await
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.path.clone();
        tokio::task::spawn_blocking(move || work(&path).map_err(|error| failure(&path, error)))
            .await?
    }
}

fn create_locked(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().read(true).append(true).create_new(true).open(path)?;
    lock::advisory(&file)?;
    Ok(file)
}

/// The engine that started this one, if one did.
static ENGINE: OnceLock<Engine> = OnceLock::new();

/// Notes that this process is a plugin, which an engine or a wrapping provider has started.
pub(crate) fn remember_engine() {
    ENGINE.get_or_init(Engine::current);
}

/// Whether the engine has died, so that no reply will reach a state.
pub(crate) fn is_orphaned() -> bool {
    ENGINE.get().is_some_and(Engine::has_ended)
}

fn this_run() -> u32 {
    ENGINE.get().map_or_else(std::process::id, Engine::id)
}

/// What the inputs of `config` mean, less its secrets. Those that are unset are left out, so that
/// a release that adds an argument still finds the files of the one before.
fn visible(schema: &Schema, config: &Value) -> Value {
    let hidden = |field: &Field| field.shape.leaf().sensitive;
    let wanted = inputs::without(schema, &inputs::wanted(schema, config), &hidden);
    let meaning = meaning(&Shape::object(schema.clone()), &wanted, Scope::Inputs);
    let set = meaning.entries().iter().filter(|(name, _)| !wanted.get(name).is_null());
    Value::map(set.map(|(name, value)| (name, value.clone())))
}

fn digest(value: &Value) -> String {
    Sha256::digest(value.to_string()).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

fn failure(path: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot use the checkpoint at {}: {error}", path.display()))
}
