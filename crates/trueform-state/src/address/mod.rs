//! The names of things in a configuration and a state.

mod error;
mod module;
mod parse;
mod provider;
mod resource;
mod target;

pub use error::{AddressError, AddressFault};
pub use module::{InstanceKey, ModuleAddress, ModulePath};
pub use provider::{ProviderAddress, ProviderSource};
pub use resource::{BlockAddress, InstanceAddress, Mode, ObjectAddress, ResourceName};
pub use target::Target;

/// Stores an address as the text that it displays as.
macro_rules! serde_as_text {
    ($($address:ty),*) => {$(
        impl serde::Serialize for $address {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $address {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(ModuleAddress, BlockAddress, InstanceAddress, ProviderAddress, Target);
