//! Why a text is not an address.

/// Text that is not the kind of address wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid address: {fault}")]
pub struct AddressError {
    text: String,
    fault: AddressFault,
}

impl AddressError {
    pub(super) fn new(text: &str, fault: AddressFault) -> Self {
        Self { text: text.into(), fault }
    }
}

/// The rule that an address breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum AddressFault {
    #[error("a name is missing")]
    MissingName,
    #[error("names are separated by dots")]
    Separator,
    #[error("a key is written [0] or [\"name\"]; the shell may have removed quotes")]
    KeySyntax,
    #[error("a key is a string or a whole number")]
    KeyType,
    #[error("a module is written module.NAME")]
    Module,
    #[error("a resource is written TYPE.NAME")]
    Resource,
    #[error("a resource is required")]
    NotAResource,
    #[error("nothing may follow the resource's name and key")]
    TrailingSteps,
    #[error("a provider is written provider[\"HOST/NAMESPACE/NAME\"]")]
    Provider,
    #[error("a provider with an instance key is not supported")]
    ProviderKey,
    #[error("a provider source is [HOST/]NAMESPACE/NAME")]
    ProviderSource,
}
