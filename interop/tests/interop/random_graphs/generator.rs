//! Makes a graph from a seed, and edits it at random.

use super::graph::{Block, Fault, Graph, Kind, Name, Provider, Shape, Use};

const BLOCKS: usize = 7;

/// What a plan may be unable to know.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknowns {
    Arguments,
    /// Counts, keys and the settings of providers too.
    Everything,
}

pub(super) struct Generator {
    pub(super) graph: Graph,
    random: fastrand::Rng,
    unknowns: Unknowns,
    /// A block may use only those before it here, which keeps the configuration valid.
    rank: Vec<Name>,
}

impl Generator {
    pub(super) fn new(seed: u64, unknowns: Unknowns) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut graph = Graph::default();
        for provider in Provider::ALL {
            if unknowns == Unknowns::Everything && random.u8(..10) < 3 {
                graph.providers.insert(provider, None);
            }
        }
        let mut generator = Self { graph, random, unknowns, rank: (0..BLOCKS).collect() };
        (0..BLOCKS - 2).for_each(|name| generator.add(name));
        generator.repair_sources();
        generator
    }

    pub(super) fn edit(&mut self) {
        self.graph.blocks.values_mut().for_each(|block| block.fault = None);
        for _ in 0..self.random.usize(2..6) {
            let name = self.random.usize(..BLOCKS);
            let choice = self.random.u8(..12);
            if !self.graph.blocks.contains_key(&name) {
                self.add(name);
            } else if self.unknowns == Unknowns::Everything && self.random.u8(..3) == 0 {
                self.edit_unknowns(name);
            } else {
                self.edit_block(name, choice);
            }
        }
        self.repair_sources();
    }

    fn block(&mut self, name: Name) -> &mut Block {
        self.graph.blocks.get_mut(&name).unwrap()
    }

    fn add(&mut self, name: Name) {
        let has_count = self.random.u8(..4) == 0;
        let shape = self.known_shape(has_count);
        let create_before_destroy = self.random.u8(..5) == 0;
        self.graph.blocks.insert(name, Block { shape, create_before_destroy, ..Block::default() });
        self.rewire(name);
        if self.unknowns == Unknowns::Everything {
            self.block(name).kind = self.kind();
            self.block(name).size = self.random.usize(1..3);
            self.block(name).fault = (self.random.u8(..12) == 0).then_some(Fault::Create);
            self.reshape(name);
        }
    }

    fn edit_block(&mut self, name: Name, choice: u8) {
        match choice {
            0 => self.block(name).input += 1,
            1..=3 => self.block(name).trigger += 1,
            4 => self.block(name).create_before_destroy ^= true,
            5 => {
                let has_count = self.random.bool();
                self.block(name).shape = self.known_shape(has_count);
            }
            6 | 7 => {
                let block = self.block(name);
                block.fault = Some(if choice == 6 { Fault::Create } else { Fault::Delete });
                block.trigger += 1;
            }
            8 => self.rewire(name),
            9 => {
                self.rank.swap(name, self.random.usize(..BLOCKS));
                self.graph.blocks.clone().into_keys().for_each(|name| self.rewire(name));
            }
            _ => drop(self.graph.blocks.remove(&name)),
        }
    }

    fn edit_unknowns(&mut self, name: Name) {
        match self.random.u8(..4) {
            0 => self.reshape(name),
            1 => self.block(name).input += 1,
            _ => self.block(name).size = [0, 1, 1, 2, 2, 3][self.random.usize(..6)],
        }
    }

    fn rewire(&mut self, name: Name) {
        let ways = [Use::Input, Use::InputThroughLocal, Use::Trigger, Use::DependsOn];
        let earlier = self.rank.iter().take_while(|other| **other != name);
        let uses = earlier.filter_map(|other| Some((*other, *ways.get(self.random.usize(..10))?)));
        self.block(name).uses = uses.collect();
    }

    fn kind(&mut self) -> Kind {
        let mut kinds = vec![Kind::Data; 5];
        kinds.extend([Kind::Module, Kind::ModuleWithTail]);
        for &provider in self.graph.providers.keys() {
            kinds.extend([Kind::Remote(provider); 4]);
        }
        self.random.choice(kinds).unwrap()
    }

    fn known_shape(&mut self, has_count: bool) -> Shape {
        if has_count { Shape::Count(self.random.usize(..3)) } else { Shape::Single }
    }

    /// The blocks that come before this one.
    fn earlier(&self, name: Name) -> Vec<Name> {
        let earlier = self.rank.iter().copied().take_while(|other| *other != name);
        earlier.filter(|other| self.graph.blocks.contains_key(other)).collect()
    }

    /// Takes one of the last two, which makes for long chains.
    fn choose_source(&mut self, candidates: &[Name]) -> Option<Name> {
        self.random.choice(candidates.iter().rev().take(2)).copied()
    }

    fn reshape(&mut self, name: Name) {
        let source = self.choose_source(&self.earlier(name));
        self.block(name).shape = match (source, self.random.u8(..10)) {
            (None, _) | (_, 0..=2) => Shape::Single,
            (_, 3) => Shape::Count(self.random.usize(1..3)),
            (Some(source), 4..=5) if self.gives_values(source) => Shape::CountFrom(source),
            (Some(source), 6..=7) if self.gives_values(source) => Shape::KeysFrom(source),
            (Some(source), _) => Shape::IdsOf(source),
        };
    }

    fn gives_values(&self, name: Name) -> bool {
        self.graph.blocks[&name].kind.provider().is_none()
    }

    /// Finds another source for whatever an edit has left without a fitting one.
    fn repair_sources(&mut self) {
        for (name, block) in self.graph.blocks.clone() {
            let Some(source) = block.shape.source() else { continue };
            let needs_values = block.shape != Shape::IdsOf(source);
            if !self.earlier(name).contains(&source) || needs_values && !self.gives_values(source) {
                self.reshape(name);
            }
        }
        for (provider, source) in self.graph.providers.clone() {
            let candidates = self.login_candidates(provider);
            if !source.is_some_and(|source| candidates.contains(&source)) {
                let source = self.choose_source(&candidates);
                self.graph.providers.insert(provider, source);
            }
        }
        // Where a login cannot be waited for, the plan is Terraform's, which loses this provider's
        // objects. A source that is replaced by creating first can always be waited for.
        if let Some(&Some(source)) = self.graph.providers.get(&Provider::Faulty) {
            self.block(source).create_before_destroy = true;
        }
    }

    /// The blocks that give a login, and come before every resource of the provider.
    fn login_candidates(&self, provider: Provider) -> Vec<Name> {
        let blocks = &self.graph.blocks;
        let present = self.rank.iter().copied().filter(|name| blocks.contains_key(name));
        let earlier = present.take_while(|name| blocks[name].kind != Kind::Remote(provider));
        earlier.filter(|name| self.gives_values(*name)).collect()
    }
}
