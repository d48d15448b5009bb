//! An instance, as events name it.

use serde::Serialize;
use trueform_state::{InstanceAddress, InstanceKey, ModuleAddress};

#[derive(Serialize)]
pub(super) struct Resource<'a> {
    addr: &'a InstanceAddress,
    module: &'a ModuleAddress,
    /// The address within its module.
    resource: String,
    implied_provider: &'a str,
    resource_type: &'a str,
    resource_name: &'a str,
    resource_key: &'a InstanceKey,
}

impl<'a> Resource<'a> {
    pub(super) fn new(instance: &'a InstanceAddress) -> Self {
        let InstanceAddress { module, resource, key } = instance;
        Self {
            addr: instance,
            module,
            resource: format!("{resource}{key}"),
            implied_provider: resource.type_name.split('_').next().unwrap_or_default(),
            resource_type: &resource.type_name,
            resource_name: &resource.name,
            resource_key: key,
        }
    }
}
