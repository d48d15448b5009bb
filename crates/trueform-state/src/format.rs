//! Terraform's state file, version 4.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use trueform_value::Text;

use crate::record_format::{RecordError, StoredInstance};
use crate::{
    BlockAddress, CheckResult, InstanceAddress, Mode, ModuleAddress, ObjectAddress, Output,
};
use crate::{ProviderAddress, ResourceName, State, stale_notice};

/// The level of Terraform that trueform implements, as states and `version` report it.
pub const TERRAFORM_VERSION: &str = "1.15.5";

const VERSION: u64 = 4;

/// Why a state file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// It is not JSON of the right shape.
    #[error("it is damaged, or is not a state file: {}", trueform_value::json::describe_error(.0))]
    Malformed(#[from] serde_json::Error),
    /// It is of another version.
    #[error("it has format version {0}, and trueform reads only version 4")]
    Version(u64),
    /// It has the notice of a run that had not saved all its work.
    #[error(
        "it lacks work of an apply that is running or was killed. Run `trueform recover` where \
         that apply ran, and use the state that it leaves"
    )]
    Stale,
    /// It is OpenTofu's encrypted envelope.
    #[error("it is encrypted by OpenTofu, which trueform does not support")]
    Encrypted,
    /// One of its objects is wrong or unsupported.
    #[error("{address} cannot be read: {reason}")]
    Object {
        /// The object.
        address: String,
        /// What is the matter with it.
        reason: RecordError,
    },
}

#[derive(Serialize, Deserialize)]
struct File<'a, Dependencies> {
    version: u64,
    #[serde(default)]
    terraform_version: Cow<'a, str>,
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: Cow<'a, str>,
    #[serde(default)]
    outputs: Option<Cow<'a, BTreeMap<Text, Output>>>,
    resources: Option<Vec<StoredResource<Dependencies>>>,
    #[serde(default)]
    check_results: Option<Cow<'a, [CheckResult]>>,
}

#[derive(Serialize, Deserialize)]
struct StoredResource<Dependencies> {
    #[serde(default, skip_serializing_if = "ModuleAddress::is_root")]
    module: ModuleAddress,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: Text,
    name: Text,
    #[serde(default)]
    provider: Option<ProviderAddress>,
    #[serde(default = "Vec::new")]
    instances: Vec<StoredInstance<Dependencies>>,
}

/// The lists of dependencies that have been read, by their text. A state repeats whole lists and
/// single addresses many times, and each is parsed and held once.
#[derive(Default)]
struct KnownDependencies<'a> {
    lists: HashMap<&'a str, Arc<[BlockAddress]>>,
    addresses: HashMap<&'a str, BlockAddress>,
}

impl<'a> KnownDependencies<'a> {
    fn read(&mut self, list: &'a RawValue) -> serde_json::Result<Arc<[BlockAddress]>> {
        let place = match self.lists.entry(list.get()) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(place) => place,
        };
        let mut addresses = Vec::new();
        for text in Vec::<&RawValue>::deserialize(list)? {
            addresses.push(match self.addresses.entry(text.get()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(place) => place.insert(BlockAddress::deserialize(text)?).clone(),
            });
        }
        addresses.sort();
        Ok(place.insert(addresses.into()).clone())
    }
}

/// Enough of a file that failed to load to say why.
#[derive(Deserialize)]
struct Envelope {
    version: Option<u64>,
    encrypted_data: Option<IgnoredAny>,
}

impl State {
    /// Reads a state file. Nothing in it that would change a plan is ever skipped.
    pub fn from_json(bytes: &[u8]) -> Result<State, FormatError> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if stale_notice::is_in(bytes) {
            return Err(FormatError::Stale);
        }
        let file: File<'_, &RawValue> =
            serde_json::from_slice(bytes).map_err(|error| match serde_json::from_slice(bytes) {
                Ok(Envelope { encrypted_data: Some(_), .. }) => FormatError::Encrypted,
                Ok(Envelope { version: Some(other), .. }) if other != VERSION => {
                    FormatError::Version(other)
                }
                _ => FormatError::Malformed(error),
            })?;
        if file.version != VERSION {
            return Err(FormatError::Version(file.version));
        }
        let mut objects = Vec::new();
        let mut known = KnownDependencies::default();
        for stored in file.resources.unwrap_or_default() {
            let StoredResource { module, mode, type_name, name, provider, instances } = stored;
            let resource = ResourceName { mode, type_name, name };
            for instance in instances {
                let address = ObjectAddress {
                    instance: InstanceAddress {
                        module: module.clone(),
                        resource: resource.clone(),
                        key: instance.index_key.clone(),
                    },
                    deposed: instance.deposed.clone().filter(|key| !key.is_empty()),
                };
                let invalid = |reason| FormatError::Object { address: address.to_string(), reason };
                let read = |list| known.read(list).map_err(RecordError::Dependencies);
                let record = instance.into_record(provider.as_ref(), read).map_err(invalid)?;
                objects.push((address, Arc::new(record)));
            }
        }
        // A file is usually in order already, which makes this and building the map linear.
        objects.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some([(address, _), _]) = objects.array_windows().find(|[a, b]| a.0 == b.0) {
            let address = address.to_string();
            return Err(FormatError::Object { address, reason: RecordError::ListedTwice });
        }
        Ok(State {
            lineage: file.lineage.into_owned(),
            serial: file.serial,
            outputs: file.outputs.unwrap_or_default().into_owned(),
            objects: objects.into_iter().collect(),
            checks: file.check_results.unwrap_or_default().into_owned(),
        })
    }

    /// Writes a state file.
    pub fn to_json(&self) -> Result<Vec<u8>, FormatError> {
        let mut resources: Vec<StoredResource<_>> = Vec::new();
        let mut previous = None;
        for (address, record) in &self.objects {
            let InstanceAddress { module, resource, .. } = &address.instance;
            let instance = StoredInstance::new(address, record);
            match resources.last_mut() {
                Some(stored) if previous == Some((module, resource)) => {
                    stored.instances.push(instance)
                }
                _ => resources.push(StoredResource {
                    module: module.clone(),
                    mode: resource.mode,
                    type_name: resource.type_name.clone(),
                    name: resource.name.clone(),
                    provider: Some(record.provider.clone()),
                    instances: vec![instance],
                }),
            }
            previous = Some((module, resource));
        }
        let mut bytes = serde_json::to_vec_pretty(&File {
            version: VERSION,
            terraform_version: TERRAFORM_VERSION.into(),
            serial: self.serial,
            lineage: Cow::Borrowed(&self.lineage),
            outputs: Some(Cow::Borrowed(&self.outputs)),
            resources: Some(resources),
            check_results: if self.checks.is_empty() {
                None
            } else {
                Some(Cow::Borrowed(&self.checks))
            },
        })?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}
