//! An address as people write it, which may stand for many instances.

use std::fmt;

use trueform_value::Step;

use super::{
    AddressFault, BlockAddress, InstanceAddress, InstanceKey, Mode, ModuleAddress, ResourceName,
};

/// A module or a resource. With no last key, it stands for every instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The module itself, or the one that holds the resource.
    pub module: ModuleAddress,
    /// The resource and its key.
    pub resource: Option<(ResourceName, InstanceKey)>,
}

impl Target {
    /// The target that `steps` spell out, such as `.module .a [0] .TYPE .NAME`.
    pub fn from_steps(steps: &[Step]) -> Result<Target, AddressFault> {
        let (module, rest) = split_module(steps)?;
        let (mode, rest) = match rest {
            [] if !module.is_root() => return Ok(Target { module, resource: None }),
            [Step::Attr(word), rest @ ..] if &**word == "data" => (Mode::Data, rest),
            [Step::Attr(word), rest @ ..] if &**word == "ephemeral" => (Mode::Ephemeral, rest),
            [Step::Attr(word), rest @ ..] if &**word == "resource" => (Mode::Managed, rest),
            _ => (Mode::Managed, rest),
        };
        let [Step::Attr(type_name), Step::Attr(name), rest @ ..] = rest else {
            return Err(AddressFault::Resource);
        };
        let (key, []) = split_key(rest)? else {
            return Err(AddressFault::TrailingSteps);
        };
        let resource = ResourceName { mode, type_name: type_name.clone(), name: name.clone() };
        Ok(Target { module, resource: Some((resource, key)) })
    }

    /// The one instance that this names if read exactly, where no key means the only instance.
    pub fn instance(&self) -> Option<InstanceAddress> {
        let (resource, key) = self.resource.clone()?;
        Some(InstanceAddress { module: self.module.clone(), resource, key })
    }

    /// Whether `instance` is, or is inside, this target.
    pub fn contains(&self, instance: &InstanceAddress) -> bool {
        let wanted = self.module.steps();
        let found = instance.module.steps();
        match (&self.resource, wanted.split_last()) {
            (Some((resource, key)), _) => {
                wanted == found
                    && *resource == instance.resource
                    && (key.is_none() || *key == instance.key)
            }
            (None, None) => true,
            // With no key, the last call stands for all its instances.
            (None, Some(((name, key), outer))) => match found.strip_prefix(outer) {
                Some([(found_name, found_key), ..]) => {
                    name == found_name && (key.is_none() || key == found_key)
                }
                _ => false,
            },
        }
    }

    /// Whether some instance of `block` could be in this target.
    pub fn touches(&self, block: &BlockAddress) -> bool {
        let path = self.module.path();
        match &self.resource {
            Some((resource, _)) => *resource == block.resource && path == block.module,
            None => block.module.names().starts_with(path.names()),
        }
    }

    /// The same names with no keys.
    pub fn without_keys(&self) -> Target {
        let resource = self.resource.as_ref().map(|(name, _)| (name.clone(), InstanceKey::None));
        Target { module: self.module.path().without_keys(), resource }
    }

    /// Whether any step has a key.
    pub fn has_keys(&self) -> bool {
        let module_keys = self.module.steps().iter().map(|(_, key)| key);
        module_keys.chain(self.resource.iter().map(|(_, key)| key)).any(|key| !key.is_none())
    }
}

impl InstanceAddress {
    /// Every target that [contains](Target::contains) this instance, outermost first. Looking these
    /// few up in a set is quicker than asking each of many targets.
    pub fn enclosing(&self) -> Vec<Target> {
        let mut module = ModuleAddress::default();
        let mut targets = vec![Target { module: module.clone(), resource: None }];
        for (name, key) in self.module.steps() {
            if !key.is_none() {
                let every_instance = module.child(name.clone(), InstanceKey::None);
                targets.push(Target { module: every_instance, resource: None });
            }
            module = module.child(name.clone(), key.clone());
            targets.push(Target { module: module.clone(), resource: None });
        }
        if !self.key.is_none() {
            let resource = Some((self.resource.clone(), InstanceKey::None));
            targets.push(Target { module, resource });
        }
        targets.push(self.clone().into());
        targets
    }
}

impl BlockAddress {
    /// Every target with no keys that [touches](Target::touches) this block, outermost first.
    pub fn enclosing(&self) -> Vec<Target> {
        let module = self.module.without_keys();
        let resource = self.resource.clone();
        InstanceAddress { module, resource, key: InstanceKey::None }.enclosing()
    }
}

impl From<InstanceAddress> for Target {
    fn from(InstanceAddress { module, resource, key }: InstanceAddress) -> Self {
        Target { module, resource: Some((resource, key)) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.resource {
            Some((resource, key)) => write!(f, "{}{resource}{key}", self.module.prefix()),
            None => write!(f, "{}", self.module),
        }
    }
}

pub(super) fn split_module(mut steps: &[Step]) -> Result<(ModuleAddress, &[Step]), AddressFault> {
    let mut calls = Vec::new();
    while let [Step::Attr(word), rest @ ..] = steps
        && &**word == "module"
    {
        let [Step::Attr(name), rest @ ..] = rest else {
            return Err(AddressFault::Module);
        };
        let (key, rest) = split_key(rest)?;
        calls.push((name.clone(), key));
        steps = rest;
    }
    Ok((calls.into_iter().collect(), steps))
}

fn split_key(steps: &[Step]) -> Result<(InstanceKey, &[Step]), AddressFault> {
    match steps {
        [Step::Index(key), rest @ ..] => {
            Ok((InstanceKey::from_value(key).ok_or(AddressFault::KeyType)?, rest))
        }
        _ => Ok((InstanceKey::None, steps)),
    }
}
