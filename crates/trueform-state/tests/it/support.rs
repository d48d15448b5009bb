//! States in temporary folders, and the runs that are killed in them.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;
use trueform_state::{
    Access, Attributes, Choice, Decision, Entry, Ledger, LocalStore, Notes, ObjectAddress, Record,
    Recorder, State, StateStore, Supervisor,
};
use trueform_value::{Diagnostic, Diagnostics};

pub(crate) const FILE: &str = "terraform.tfstate";
pub(crate) const JOURNAL: &str = ".terraform.tfstate.journal";

pub(crate) const LOCKED: Access<'_> = Access::Locked {
    operation: "OperationTypeApply",
    timeout: Duration::ZERO,
    is_cancelled: &|| false,
};

pub(crate) type Object = (ObjectAddress, Arc<Record>);

pub(crate) fn open(folder: &Path) -> Result<(Ledger, Diagnostics), Diagnostic> {
    open_store(Arc::new(LocalStore::new(folder.join(FILE))), LOCKED)
}

/// The ledger and its warnings, or the error.
pub(crate) fn open_store(
    store: Arc<dyn StateStore>,
    access: Access<'_>,
) -> Result<(Ledger, Diagnostics), Diagnostic> {
    let mut diagnostics = Diagnostics::new();
    match Ledger::open(store, access, &mut diagnostics) {
        Some(ledger) => Ok((ledger, diagnostics)),
        None => Err(only(diagnostics)),
    }
}

fn only(errors: Diagnostics) -> Diagnostic {
    let [error] = Vec::from_iter(errors).try_into().unwrap();
    error
}

/// Decides on the objects with these names, and returns what is said of them.
pub(crate) fn decide(folder: &Path, choice: Choice, names: &[&str]) -> Result<String, Diagnostic> {
    let instances = names.iter().map(|name| object(name, "").0.instance).collect();
    let store = Arc::new(LocalStore::new(folder.join(FILE)));
    let declared = ["a", "b", "old"].map(|name| object(name, "").0.instance.block()).into();
    let decision = Decision { choice, instances, declared };
    let mut diagnostics = Diagnostics::new();
    let report = Ledger::decide(store, LOCKED, &decision, &mut diagnostics);
    Ok(report.ok_or_else(|| only(diagnostics))?.join("\n"))
}

pub(crate) fn object(name: &str, id: &str) -> Object {
    object_with(name, &format!(r#"{{"id":"{id}"}}"#))
}

pub(crate) fn object_with(name: &str, attributes: &str) -> Object {
    let record = Record {
        provider: "provider[\"a.test/b/x\"]".parse().unwrap(),
        tainted: false,
        schema_version: 0,
        attributes: Attributes::Json(attributes.into()),
        sensitive: Vec::new(),
        identity: None,
        private: Vec::new(),
        dependencies: Arc::default(),
        create_before_destroy: false,
        notes: Notes::default(),
    };
    let instance = format!("x_y.{name}").parse().unwrap();
    (ObjectAddress { instance, deposed: None }, record.into())
}

pub(crate) fn ids(ledger: &Ledger) -> Vec<String> {
    ledger.state().objects.values().filter_map(|record| record.id()).collect()
}

pub(crate) fn save(folder: &Path, objects: &[(&str, &str)]) {
    save_objects(folder, objects.iter().map(|(name, id)| object(name, id)).collect());
}

pub(crate) fn save_objects(folder: &Path, objects: Vec<Object>) {
    let objects = objects.into_iter().collect();
    open(folder).unwrap().0.save(State { objects, ..State::default() }).unwrap();
}

/// Waits for an outage up to a limit, and keeps what it is told.
pub(crate) struct OutageLimit {
    pub(crate) limit: Mutex<Duration>,
    pub(crate) notices: Mutex<Vec<String>>,
    is_stopping: AtomicBool,
}

impl OutageLimit {
    pub(crate) fn of(limit: Duration) -> Arc<Self> {
        Arc::new(Self {
            limit: Mutex::new(limit),
            notices: Mutex::default(),
            is_stopping: false.into(),
        })
    }

    pub(crate) fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }
}

impl Supervisor for OutageLimit {
    fn keeps_waiting(&self, waited: Duration) -> bool {
        waited < *self.limit.lock().unwrap()
    }

    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    fn notice(&self, text: &str) {
        self.notices.lock().unwrap().push(text.into());
    }
}

/// Records a run that must be saved, and returns its warnings.
#[track_caller]
pub(crate) fn record(ledger: &mut Ledger, work: impl AsyncFnOnce(&Recorder)) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    pollster::block_on(ledger.record(OutageLimit::of(Duration::ZERO), work, &mut diagnostics));
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    diagnostics
}

/// The steps of a create.
pub(crate) fn create((address, record): Object) -> Vec<Vec<Entry>> {
    let end = vec![Entry::End(address.clone()), Entry::Object(address.clone(), Some(record))];
    vec![vec![Entry::Begin(address, "create")], end]
}

/// The files that a kill leaves when a run has taken `steps` from `before`, and saved none of them.
pub(crate) fn killed_after(before: &[(&str, &str)], steps: Vec<Vec<Entry>>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let copy = tempfile::tempdir().unwrap();
    save(folder.path(), before);
    if !before.is_empty() {
        fs::copy(folder.path().join(FILE), copy.path().join(FILE)).unwrap();
    }
    record(&mut open(folder.path()).unwrap().0, async |recorder| {
        for step in steps {
            recorder.commit(step).await.unwrap();
        }
        let journal = fs::read_to_string(folder.path().join(JOURNAL)).unwrap();
        let lines = journal.split_inclusive('\n').filter(|line| !line.contains("[{\"sav"));
        fs::write(copy.path().join(JOURNAL), lines.collect::<String>()).unwrap();
    });
    copy
}
