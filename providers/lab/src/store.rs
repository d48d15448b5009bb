//! The API: a JSON file for each record, and a log of calls. Tests read and edit both.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use trueform::{Data, Error, Result, Value};

pub(crate) struct Store(PathBuf);

impl Store {
    pub(crate) fn open(dir: &str) -> Result<Self> {
        fs::create_dir_all(dir)?;
        Ok(Self(dir.into()))
    }

    /// Logs a call, and fails if a file such as `refuse-delete` names its first word.
    pub(crate) fn call(&self, call: &str) -> Result<()> {
        let mut log = File::options().create(true).append(true).open(self.0.join("calls"))?;
        log.write_all(format!("{call}\n").as_bytes())?;
        let verb = call.split(' ').next().unwrap_or(call);
        if self.0.join(format!("refuse-{verb}")).exists() {
            return Err(Error::new(format!("the lab refuses to {verb}")));
        }
        Ok(())
    }

    /// Whether a file such as `hold-a1` keeps a record from being listed for now.
    pub(crate) fn is_held(&self, name: &str) -> bool {
        self.0.join(format!("hold-{name}")).exists()
    }

    /// The largest disk that may be made, if the file `quota-gb` sets one.
    pub(crate) fn quota_gb(&self) -> Result<Option<u32>> {
        match fs::read_to_string(self.0.join("quota-gb")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text?.parse()?)),
        }
    }

    pub(crate) fn calls(&self) -> Result<String> {
        Ok(fs::read_to_string(self.0.join("calls"))?)
    }

    pub(crate) fn get<T: Data>(&self, name: &str) -> Result<Option<T>> {
        match fs::read_to_string(self.file(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Data::from_value(&Value::from_json(&text?)?),
        }
    }

    pub(crate) fn put(&self, name: &str, record: &impl Data) -> Result<()> {
        Ok(fs::write(self.file(name), record.to_value().to_string())?)
    }

    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.file(name))?)
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for file in fs::read_dir(&self.0)? {
            names.extend(file?.file_name().to_string_lossy().strip_suffix(".json").map(Into::into));
        }
        names.sort();
        Ok(names)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }
}
