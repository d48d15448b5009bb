//! Providers, and their configurations.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use trueform_value::Text;

use super::{AddressError, AddressFault, ModulePath};

/// The name of a provider: `HOST/NAMESPACE/NAME`, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource {
    /// The registry that names it.
    pub host: Text,
    /// Its publisher.
    pub namespace: Text,
    /// Its own name, which its resource types start with.
    pub name: Text,
}

impl ProviderSource {
    /// The host of a source that names none.
    pub const DEFAULT_HOST: &str = "registry.terraform.io";

    /// The provider of `terraform_data` and `terraform_remote_state`.
    pub fn builtin() -> Self {
        static BUILTIN: LazyLock<ProviderSource> = LazyLock::new(|| ProviderSource {
            host: "terraform.io".into(),
            namespace: "builtin".into(),
            name: "terraform".into(),
        });
        BUILTIN.clone()
    }

    /// The provider that a local name stands for when nothing declares it.
    pub fn implied(name: &str) -> Self {
        if name == "terraform" {
            return Self::builtin();
        }
        Self { host: Self::DEFAULT_HOST.into(), namespace: "hashicorp".into(), name: name.into() }
    }
}

/// `[[HOST/]NAMESPACE/]NAME`.
impl FromStr for ProviderSource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let lower = text.to_lowercase();
        let made_of = |part: &str, extra: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_alphanumeric() || extra.contains(c))
        };
        let (host, namespace, name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [name] => (Self::DEFAULT_HOST, "hashicorp", name),
            [namespace, name] => (Self::DEFAULT_HOST, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => ("", "", ""),
        };
        if made_of(host, "-.:") && made_of(namespace, "-_") && made_of(name, "-") {
            Ok(Self { host: host.into(), namespace: namespace.into(), name: name.into() })
        } else {
            Err(AddressError::new(text, AddressFault::ProviderSource))
        }
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

/// One configuration of a provider: `module.a.provider["SOURCE"].alias`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddress {
    /// The module that holds the `provider` block.
    pub module: ModulePath,
    /// The provider.
    pub source: ProviderSource,
    /// Absent for the default configuration.
    pub alias: Option<Text>,
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}provider[\"{}\"]", self.module.prefix(), self.source)?;
        match &self.alias {
            Some(alias) => write!(f, ".{alias}"),
            None => Ok(()),
        }
    }
}
