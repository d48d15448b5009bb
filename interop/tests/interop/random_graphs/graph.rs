//! The model of a configuration. Its blocks are called `b0`, `b1` and so on.
//!
//! A trigger holds only ids, and an id that is unknown in a plan always turns out to be new. So
//! which objects get replaced does not depend on how the work is split into rounds.

use std::collections::{BTreeMap, BTreeSet};

/// The number in a block's name.
pub(super) type Name = usize;

#[derive(Clone, Default)]
pub(super) struct Graph {
    pub(super) blocks: BTreeMap<Name, Block>,
    /// Each provider, and the block that gives its login, unless that is a constant.
    pub(super) providers: BTreeMap<Provider, Option<Name>>,
}

#[derive(Clone, Default)]
pub(super) struct Block {
    pub(super) kind: Kind,
    pub(super) shape: Shape,
    /// A change updates it, and the login that it gives.
    pub(super) input: usize,
    /// A change replaces it.
    pub(super) trigger: usize,
    /// How many instances it gives to a block that takes a count or keys from it.
    pub(super) size: usize,
    /// The blocks that it uses, and how. Those that the graph lacks do not count.
    pub(super) uses: BTreeMap<Name, Use>,
    pub(super) create_before_destroy: bool,
    pub(super) fault: Option<Fault>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    /// A `terraform_data`.
    #[default]
    Data,
    /// A module that holds a `terraform_data` called `head`.
    Module,
    /// A module that also holds a `tail`, whose count is the size of the head.
    ModuleWithTail,
    /// A resource of a provider. It gives others its id, but no size or login.
    Remote(Provider),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shape {
    #[default]
    Single,
    Count(usize),
    /// A `count` that is another block's size.
    CountFrom(Name),
    /// A `for_each` with as many keys as another block's size.
    KeysFrom(Name),
    /// A `for_each` over another block's ids.
    IdsOf(Name),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Input,
    InputThroughLocal,
    Trigger,
    DependsOn,
}

/// A provisioner that fails for as long as the project has a file called `fail`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    Create,
    Delete,
}

/// Each keeps its objects in the folder that its login leads to, and finds none with a stale login.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Provider {
    /// While its login is unknown, it skips a refresh with a warning.
    Sandbox,
    /// It takes an unknown login for an empty one, and so reports that every object is gone.
    Faulty,
}

impl Provider {
    pub(super) const ALL: [Self; 2] = [Self::Sandbox, Self::Faulty];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sandbox => "sandbox",
            Self::Faulty => "faulty",
        }
    }

    pub(super) fn resource_type(self) -> String {
        format!("{}_queue", self.name())
    }
}

impl Kind {
    pub(super) fn is_module(self) -> bool {
        matches!(self, Self::Module | Self::ModuleWithTail)
    }

    pub(super) fn provider(self) -> Option<Provider> {
        if let Self::Remote(provider) = self { Some(provider) } else { None }
    }
}

impl Shape {
    pub(super) fn source(self) -> Option<Name> {
        match self {
            Self::Single | Self::Count(_) => None,
            Self::CountFrom(source) | Self::KeysFrom(source) | Self::IdsOf(source) => Some(source),
        }
    }

    pub(super) fn has_count(self) -> bool {
        matches!(self, Self::Count(_) | Self::CountFrom(_))
    }
}

impl Graph {
    pub(super) fn address(&self, name: Name) -> String {
        match self.blocks[&name].kind {
            Kind::Data => format!("terraform_data.b{name}"),
            Kind::Module | Kind::ModuleWithTail => format!("module.b{name}"),
            Kind::Remote(provider) => format!("{}.b{name}", provider.resource_type()),
        }
    }

    /// The login that a block gives.
    pub(super) fn login(&self, name: Name) -> String {
        format!("-b{name}-{}", self.blocks[&name].input)
    }

    /// The blocks that give this one its count, its keys or its provider's login.
    pub(super) fn sources(&self, name: Name) -> impl Iterator<Item = Name> {
        let block = &self.blocks[&name];
        let login = block.kind.provider().and_then(|provider| self.providers[&provider]);
        block.shape.source().into_iter().chain(login)
    }

    /// A block and all that it depends on, directly or not. It is empty if there is no such block.
    pub(super) fn upstream(&self, name: Name) -> BTreeSet<Name> {
        let mut found = BTreeSet::new();
        let mut queue = vec![name];
        while let Some(name) = queue.pop() {
            if self.blocks.contains_key(&name) && found.insert(name) {
                queue.extend(self.blocks[&name].uses.keys());
                queue.extend(self.sources(name));
            }
        }
        found
    }
}

/// The block that an address belongs to, such as 3 for `module.b3[0].terraform_data.head`.
pub(super) fn block_of(address: &str) -> Option<Name> {
    let (_, rest) = address.split_once(".b")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}
