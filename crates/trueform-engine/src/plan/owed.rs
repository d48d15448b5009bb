//! A replacement that an apply must remember, once it has changed the source of its trigger.

use trueform_state::{InstanceAddress, InstanceKey};

/// An object whose `replace_triggered_by` names something that the plan changes.
#[derive(Clone, Debug)]
pub(crate) struct OwedTrigger {
    pub(crate) instance: InstanceAddress,
    /// With no key, it stands for every instance of its resource.
    pub(crate) cause: InstanceAddress,
}

impl OwedTrigger {
    /// The two ways in which a trigger can name `instance`: by its key, or with all of its resource.
    pub(crate) fn causes_for(instance: &InstanceAddress) -> [InstanceAddress; 2] {
        [instance.clone(), InstanceAddress { key: InstanceKey::None, ..instance.clone() }]
    }
}
