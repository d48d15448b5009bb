//! Modules, and the keys that tell instances apart.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value as Json;
use trueform_value::{Quoted, Text, Value};

/// Which instance of a resource or module.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub enum InstanceKey {
    /// The only one.
    #[default]
    None,
    /// Under `count`.
    Index(u64),
    /// Under `for_each`.
    Key(Text),
}

impl InstanceKey {
    /// Whether there is no key.
    pub fn is_none(&self) -> bool {
        *self == InstanceKey::None
    }

    /// The key that a known string or whole number stands for.
    pub fn from_value(value: &Value) -> Option<InstanceKey> {
        let index = || value.as_number()?.to_u64().map(InstanceKey::Index);
        value.as_text().cloned().map(InstanceKey::Key).or_else(index)
    }

    /// The key as `count.index` or `each.key` gives it.
    pub fn to_value(&self) -> Option<Value> {
        match self {
            InstanceKey::None => None,
            InstanceKey::Index(index) => Some(Value::number(*index)),
            InstanceKey::Key(key) => Some(Value::string(key.clone())),
        }
    }
}

impl<'de> Deserialize<'de> for InstanceKey {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Json::deserialize(from)? {
            Json::Null => Ok(InstanceKey::None),
            Json::String(key) => Ok(InstanceKey::Key(key.into())),
            other => (other.as_u64().map(InstanceKey::Index))
                .ok_or_else(|| de::Error::custom("an index_key is a string or a whole number")),
        }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InstanceKey::None => Ok(()),
            InstanceKey::Index(index) => write!(f, "[{index}]"),
            InstanceKey::Key(key) => write!(f, "[{}]", Quoted(key)),
        }
    }
}

/// A module in the configuration: the names of the calls that lead to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(Arc<[Text]>);

impl ModulePath {
    /// The call names, outermost first. The root has none.
    pub fn names(&self) -> &[Text] {
        &self.0
    }

    /// Whether this is the root module.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The module that this one calls `name`.
    pub fn child(&self, name: Text) -> ModulePath {
        self.0.iter().cloned().chain([name]).collect()
    }

    /// The same calls as an address in which none has a key.
    pub fn without_keys(&self) -> ModuleAddress {
        self.0.iter().map(|name| (name.clone(), InstanceKey::None)).collect()
    }

    /// What stands before the name of something inside: nothing, or the path and a dot.
    pub fn prefix(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| if self.is_root() { Ok(()) } else { write!(f, "{self}.") })
    }
}

impl FromIterator<Text> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Text>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for name in self.names() {
            write!(f, "{separator}module.{name}")?;
            separator = ".";
        }
        Ok(())
    }
}

/// One instance of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleAddress(Arc<[(Text, InstanceKey)]>);

impl ModuleAddress {
    /// The calls and their keys, outermost first. The root has none.
    pub fn steps(&self) -> &[(Text, InstanceKey)] {
        &self.0
    }

    /// Whether this is the root module.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// One instance of the module that this one calls `name`.
    pub fn child(&self, name: Text, key: InstanceKey) -> ModuleAddress {
        self.0.iter().cloned().chain([(name, key)]).collect()
    }

    /// The instance that holds this one and lies `depth` calls deep, or else this one.
    pub fn ancestor(&self, depth: usize) -> ModuleAddress {
        self.0.iter().take(depth).cloned().collect()
    }

    /// The module that this is an instance of.
    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// What stands before the name of something inside: nothing, or the address and a dot.
    pub fn prefix(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| if self.is_root() { Ok(()) } else { write!(f, "{self}.") })
    }
}

impl FromIterator<(Text, InstanceKey)> for ModuleAddress {
    fn from_iter<I: IntoIterator<Item = (Text, InstanceKey)>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for ModuleAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for (name, key) in self.steps() {
            write!(f, "{separator}module.{name}{key}")?;
            separator = ".";
        }
        Ok(())
    }
}
