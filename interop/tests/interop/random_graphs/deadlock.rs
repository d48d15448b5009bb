//! Whether waiting leaves no way forward, judged from the graph and from Terraform's result.
//!
//! It takes a module for one block, so it may see a deadlock that trueform can get round.

use std::collections::BTreeSet;

use super::audit::is_same_instance;
use super::graph::{Graph, Kind, Name, block_of};
use super::state::{Object, Objects};

type Blocks = BTreeSet<Name>;

/// A change to be made. The ids in both states have been given names.
pub(super) struct Change<'a> {
    pub(super) graph: &'a Graph,
    pub(super) before: &'a Objects,
    pub(super) wanted: &'a Objects,
}

impl Change<'_> {
    /// Whether some replacements delete what objects use, and those objects wait for no more than
    /// the same replacements.
    pub(super) fn has_deadlock(&self) -> bool {
        let replaced = self.before.iter().filter(|object| self.is_replaced(object));
        let mut stuck: Blocks =
            replaced.map(Object::block).filter(|block| self.deletes_first(*block)).collect();
        loop {
            let held = self.held_by_waiting_for(&stuck);
            if held == stuck {
                return !stuck.is_empty();
            }
            stuck = held;
        }
    }

    fn is_replaced(&self, object: &Object) -> bool {
        let successor =
            self.wanted.iter().find(|it| is_same_instance(&it.address, &object.address));
        !object.is_deposed && successor.is_some_and(|it| object.is_tainted || it.id != object.id)
    }

    /// `create_before_destroy` spreads to everything upstream.
    fn deletes_first(&self, name: Name) -> bool {
        let mut blocks = self.graph.blocks.iter();
        !blocks.any(|(user, it)| it.create_before_destroy && self.follows(*user, &[name].into()))
    }

    /// Those of the replacements that cannot be done while the values that follow them are awaited.
    fn held_by_waiting_for(&self, replacements: &Blocks) -> Blocks {
        let is_awaited =
            |source: Name| self.is_written(source) && self.follows(source, replacements);
        let awaits = |name: &Name| {
            let head = (self.graph.blocks[name].kind == Kind::ModuleWithTail).then_some(*name);
            self.graph.sources(*name).chain(head).any(is_awaited)
        };
        let lacks_login = |object: &Object| {
            let mut providers = self.graph.providers.iter();
            providers.any(|(it, source)| object.is_of(*it) && source.is_some_and(is_awaited))
        };
        let mut waiting: Blocks = self.graph.blocks.keys().copied().filter(awaits).collect();
        loop {
            let users = self.before.iter();
            let users = users.filter(|it| self.follows(it.block(), &waiting) || lacks_login(it));
            let held = replacements & &users.flat_map(|user| self.used_by(user)).collect();
            if held.is_subset(&waiting) {
                return held;
            }
            waiting.extend(held);
        }
    }

    /// What an object depends on, by the state or by the configuration.
    fn used_by(&self, object: &Object) -> Blocks {
        let mut used = self.graph.upstream(object.block());
        used.remove(&object.block());
        used.extend(object.dependencies.iter().filter_map(|address| block_of(address)));
        used
    }

    /// Whether the block is one of the others, or is downstream of one.
    fn follows(&self, name: Name, others: &Blocks) -> bool {
        !self.graph.upstream(name).is_disjoint(others)
    }

    fn is_written(&self, name: Name) -> bool {
        let is_stored = |wanted: &Object| {
            let mut stored = self.before.iter().filter(|it| !it.is_tainted);
            stored.any(|it| it.id == wanted.id && it.values == wanted.values)
        };
        self.wanted.iter().any(|wanted| wanted.block() == name && !is_stored(wanted))
    }
}
