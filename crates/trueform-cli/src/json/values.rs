//! The "values" representation, which a state and a plan's expected result share.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use trueform_state::{InstanceAddress, InstanceKey, Mode, ModuleAddress, ProviderSource};
use trueform_value::{Text, Value};

use super::value::{Mask, OutputValue, Plain};
use super::{as_text, is_default};

/// The outputs, and the resources in a tree of modules.
#[derive(Serialize)]
pub(super) struct Values<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs: Outputs<'a>,
    root_module: Module<'a>,
}

pub(super) type Outputs<'a> = BTreeMap<&'a Text, OutputValue>;

#[derive(Default, Serialize)]
struct Module<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    address: String,
    /// In the order of their addresses as text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    child_modules: Vec<Module<'a>>,
}

impl<'a> Values<'a> {
    /// The resources of each module stay in the order given.
    pub(super) fn new(outputs: Outputs<'a>, resources: Vec<Resource<'a>>) -> Self {
        let mut modules: BTreeMap<ModuleAddress, Module<'a>> = BTreeMap::new();
        for resource in resources {
            let module = resource.instance.address.module.clone();
            modules.entry(module).or_default().resources.push(resource);
        }
        // A module sorts after its parent, so taking them from the end finishes the children first.
        while let Some((address, mut module)) = modules.pop_last() {
            module.address = address.to_string();
            module.child_modules.sort_by(|a, b| a.address.cmp(&b.address));
            let Some((_, parent)) = address.steps().split_last() else {
                return Self { outputs, root_module: module };
            };
            modules.entry(parent.iter().cloned().collect()).or_default().child_modules.push(module);
        }
        Self { outputs, root_module: Module::default() }
    }
}

/// The fields that say which instance an entry is about.
#[derive(Serialize)]
pub(super) struct Instance<'a> {
    pub(super) address: &'a InstanceAddress,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "InstanceKey::is_none")]
    index: &'a InstanceKey,
    #[serde(serialize_with = "as_text")]
    provider_name: &'a ProviderSource,
}

impl<'a> Instance<'a> {
    pub(super) fn new(address: &'a InstanceAddress, provider: &'a ProviderSource) -> Self {
        Self {
            address,
            mode: address.resource.mode,
            type_name: &address.resource.type_name,
            name: &address.resource.name,
            index: &address.key,
            provider_name: provider,
        }
    }
}

/// One object.
#[derive(Serialize)]
pub(super) struct Resource<'a> {
    #[serde(flatten)]
    pub(super) instance: Instance<'a>,
    pub(super) schema_version: u64,
    /// Absent if no attribute is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) values: Option<Plain>,
    pub(super) sensitive_values: Mask,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) depends_on: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) tainted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deposed_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) identity_schema_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) identity: Option<Identity<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Identity<'a> {
    Stored(&'a RawValue),
    Planned(Plain),
}

impl<'a> Resource<'a> {
    pub(super) fn new(instance: Instance<'a>, schema_version: u64, value: &Value) -> Self {
        let mut attributes = value.as_entries().into_iter().flat_map(|all| all.iter());
        let knows_any = attributes.any(|(_, attribute)| !attribute.is_unknown());
        Self {
            instance,
            schema_version,
            values: if knows_any { Some(Plain(value.clone())) } else { None },
            sensitive_values: Mask::sensitive(value),
            depends_on: Vec::new(),
            tainted: false,
            deposed_key: None,
            identity_schema_version: None,
            identity: None,
        }
    }
}
