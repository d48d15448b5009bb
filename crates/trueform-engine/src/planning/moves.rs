//! `moved` blocks, and the move that adding or removing `count` implies.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_state::{
    BlockAddress, InstanceAddress, InstanceKey, Mode, ModulePath, ObjectAddress, State, Target,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Text};

use super::patterns::{Index, Pattern, exactly, overlap};
use crate::Configuration;
use crate::config::{Moved, Repetition};
use crate::graph::Graph;

/// The moves of a configuration, each after those that feed it.
pub(crate) struct Moves<'c> {
    all: Vec<Move<'c>>,
    sources: Index,
}

/// One block, in one use of its module. It applies in every instance of that module.
#[derive(Clone, Copy)]
struct Move<'c> {
    module: &'c ModulePath,
    block: &'c Moved,
}

impl Move<'_> {
    /// Whether the move takes every instance and keeps its key, rather than naming one instance.
    fn is_whole(&self) -> bool {
        [&self.block.from, &self.block.to].iter().all(|end| last_key(end).is_none())
    }

    fn pattern(&self, end: &Target) -> Pattern {
        let outer = self.module.names().iter().map(|name| (name.to_string(), None));
        let calls =
            end.module.steps().iter().map(|(name, key)| (name.to_string(), Some(key.clone())));
        let resource = end.resource.iter().map(|(name, key)| (name.to_string(), Some(key.clone())));
        let mut pattern: Pattern = outer.chain(calls).chain(resource).collect();
        if let Some(last) = pattern.last_mut().filter(|_| self.is_whole()) {
            last.1 = None;
        }
        pattern
    }

    /// Where this move takes `instance`, if it applies to it.
    fn destination(&self, instance: &InstanceAddress) -> Option<InstanceAddress> {
        let (Moved { from, to, .. }, steps) = (self.block, instance.module.steps());
        let (outer, inner) = steps.split_at_checked(self.module.names().len())?;
        outer.iter().map(|(name, _)| name).eq(self.module.names()).then_some(())?;
        let module = outer.iter().chain(to.module.steps()).cloned();
        if let (Some(old), Some(new)) = (&from.resource, &to.resource) {
            (old.0 == instance.resource && inner == from.module.steps()).then_some(())?;
            (old.1 == instance.key || self.is_whole()).then_some(())?;
            let key = if self.is_whole() { &instance.key } else { &new.1 }.clone();
            return Some(InstanceAddress {
                module: module.collect(),
                resource: new.0.clone(),
                key,
            });
        }
        let (call, path) = from.module.steps().split_last()?;
        let (found, rest) = inner.strip_prefix(path)?.split_first()?;
        (found.0 == call.0 && (self.is_whole() || found.1 == call.1)).then_some(())?;
        let mut module: Vec<(Text, InstanceKey)> = module.collect();
        if self.is_whole() {
            module.last_mut()?.1 = found.1.clone();
        }
        let module = module.into_iter().chain(rest.iter().cloned()).collect();
        Some(InstanceAddress { module, ..instance.clone() })
    }

    fn still_declared(&self) -> Diagnostic {
        let detail = format!(
            "{} is still declared, so it would be created anew. Take it out of the configuration, \
             or delete this block.",
            self.block.from
        );
        Diagnostic::error(Code::Move, "Invalid move", detail).at(&self.block.span)
    }

    /// Whether the block that `from` names is still there, as far as that shows without keys.
    fn source_is_declared(&self, configuration: &Configuration) -> bool {
        let from = &self.block.from;
        let path: ModulePath =
            self.module.names().iter().chain(from.module.path().names()).cloned().collect();
        let Some(used) = configuration.find(&path).map(|at| &configuration.modules()[at]) else {
            return false;
        };
        let repetition = match &from.resource {
            Some((name, _)) => used.module.resources.get(name).map(|found| &found.repetition),
            None => used.caller.as_ref().map(|(_, call)| &call.repetition),
        };
        let keys_outside = from.module.steps().iter().any(|(_, key)| !key.is_none());
        repetition.is_some_and(|repetition| {
            let is_single = matches!(repetition, Repetition::Single) && last_key(from).is_none();
            !keys_outside && (self.is_whole() || is_single)
        })
    }
}

fn last_key(end: &Target) -> &InstanceKey {
    let module_key = end.module.steps().last().map(|(_, key)| key);
    end.resource.as_ref().map(|(_, key)| key).or(module_key).unwrap_or(&InstanceKey::None)
}

impl<'c> Moves<'c> {
    pub(crate) fn read(configuration: &'c Configuration) -> Result<Self, Diagnostics> {
        let all = configuration.modules().iter().flat_map(|used| {
            used.module.moves.iter().map(|block| Move { module: &used.path, block })
        });
        let all: Vec<Move<'c>> = all.collect();
        let ends: Vec<_> =
            all.iter().map(|m| [&m.block.from, &m.block.to].map(|end| m.pattern(end))).collect();
        let declared = all
            .iter()
            .filter(|m| m.block.from != m.block.to && m.source_is_declared(configuration));
        let mut errors: Diagnostics = declared.map(Move::still_declared).collect();
        let mut refuse = |detail: String, block: &Moved| {
            errors.push(Diagnostic::error(Code::Move, "Invalid move", detail).at(&block.span));
        };
        let mut first_with = [HashMap::default(), HashMap::default()];
        for (at, found) in all.iter().enumerate() {
            let Moved { from, to, .. } = found.block;
            if from == to {
                refuse(format!("{from} is moved to itself."), found.block);
            }
            for (side, address) in [from, to].into_iter().enumerate() {
                let first = *first_with[side].entry(&ends[at][side]).or_insert(at);
                if ends[first] != ends[at] {
                    let detail = format!(
                        "The block at {} has {address} on the same side. An object has one \
                         source and one destination.",
                        all[first].block.span
                    );
                    refuse(detail, found.block);
                }
            }
        }

        // A move waits for any that brings objects to its source. Where one address lies inside
        // another, a move into a module goes after that module's own arrival, and a move inside a
        // module goes before its departure.
        let mut graph = Graph::with_nodes(all.len());
        let sources = Index::new(ends.iter().map(|[source, _]| source));
        for (earlier, [_, arrival]) in ends.iter().enumerate() {
            for later in sources.overlapping(arrival) {
                let is_inside = |inner: usize, outer: usize| {
                    ends[inner][0].len() > ends[outer][0].len()
                        && ends[outer].iter().all(|o| ends[inner].iter().all(|i| overlap(i, o)))
                };
                if later != earlier && !is_inside(later, earlier) {
                    graph.wait(later, earlier, ());
                }
            }
        }
        let order = graph.order().unwrap_or_else(|cycles| {
            for cycle in cycles {
                let blocks = cycle.iter().map(|&at| all[at].block);
                let list: String =
                    blocks.map(|m| format!("\n  {} to {} ({})", m.from, m.to, m.span)).collect();
                refuse(format!("These moves go round in a loop:{list}"), all[cycle[0]].block);
            }
            Vec::new()
        });
        errors.into_result(Self {
            all: order.iter().map(|&at| all[at]).collect(),
            sources: Index::new(order.iter().map(|&at| &ends[at][0])),
        })
    }

    /// The position of each move that applies to `instance`, in order.
    fn applying_to(&self, instance: &InstanceAddress) -> impl Iterator<Item = usize> {
        let near = (!self.all.is_empty()).then(|| self.sources.overlapping(&exactly(instance)));
        near.into_iter().flatten().filter(|&at| self.all[at].destination(instance).is_some())
    }

    /// Moves the objects of `state`, and gives the old address of each instance by its new one.
    pub(super) fn apply(
        &self,
        configuration: &Configuration,
        state: &mut State,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<InstanceAddress, InstanceAddress> {
        let mut moved_from = BTreeMap::new();
        // Each object waits for the next move that applies to where it then is.
        let mut waiting: Vec<BTreeSet<ObjectAddress>> = vec![BTreeSet::new(); self.all.len()];
        let enlist = |waiting: &mut [BTreeSet<_>], object: &ObjectAddress, first| {
            if let Some(next) = self.applying_to(&object.instance).find(|&at| at >= first) {
                waiting[next].insert(object.clone());
            }
        };
        state.objects.keys().for_each(|object| enlist(&mut waiting, object, 0));
        for (at, found) in self.all.iter().enumerate() {
            let objects = std::mem::take(&mut waiting[at]);
            let (free, blocked) = routes(state, objects.iter(), |at| found.destination(at));
            blocked.iter().for_each(|[from, _]| enlist(&mut waiting, from, at + 1));
            let stuck: BTreeMap<_, _> =
                blocked.into_iter().map(|[from, to]| (from.instance, to.instance)).collect();
            for (from, to) in stuck {
                let detail =
                    format!("{from} stays where it is, because {to} already has an object.");
                diagnostics.push(
                    Diagnostic::warning(Code::Move, "Move is blocked", detail)
                        .at(&found.block.span),
                );
            }
            free.iter().for_each(|[_, to]| enlist(&mut waiting, to, at + 1));
            relocate(state, &mut moved_from, free);
        }
        let named = self.resources_named_by_key();
        let (free, _) =
            routes(state, state.objects.keys(), |at| implied(configuration, &named, at));
        relocate(state, &mut moved_from, free);
        moved_from
    }

    /// Refuses a move away from one of the `declared` instances, now that their keys are known.
    pub(super) fn check_vacated<'i>(
        &self,
        declared: impl Iterator<Item = &'i InstanceAddress>,
    ) -> Result<(), Diagnostic> {
        let first = declared.flat_map(|instance| self.applying_to(instance)).min();
        first.map_or(Ok(()), |at| Err(self.all[at].still_declared()))
    }

    /// The resources at either end of a move that names an instance.
    fn resources_named_by_key(&self) -> BTreeSet<BlockAddress> {
        let mut named = BTreeSet::new();
        for found in self.all.iter().filter(|found| !found.is_whole()) {
            for end in [&found.block.from, &found.block.to] {
                let Some((resource, _)) = &end.resource else { continue };
                let inner = end.module.path();
                let module = found.module.names().iter().chain(inner.names()).cloned().collect();
                named.insert(BlockAddress { module, resource: resource.clone() });
            }
        }
        named
    }
}

/// Adding `count` makes the one instance the first, and removing it does the reverse, unless a
/// `moved` block has `named` the resource.
fn implied(
    configuration: &Configuration,
    named: &BTreeSet<BlockAddress>,
    instance: &InstanceAddress,
) -> Option<InstanceAddress> {
    if instance.resource.mode != Mode::Managed {
        return None;
    }
    let block = instance.block();
    let module = &configuration.modules()[configuration.find(&block.module)?].module;
    let key = match (&module.resources.get(&instance.resource)?.repetition, &instance.key) {
        (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
        (Repetition::Single, InstanceKey::Index(0)) => InstanceKey::None,
        _ => return None,
    };
    (!named.contains(&block)).then(|| InstanceAddress { key, ..instance.clone() })
}

/// Where an object is, and where it is to go.
type Route = [ObjectAddress; 2];

/// The routes of the `objects` that have a `destination`: the free ones, and those whose end
/// already has an object.
fn routes<'o>(
    state: &State,
    objects: impl Iterator<Item = &'o ObjectAddress>,
    destination: impl Fn(&InstanceAddress) -> Option<InstanceAddress>,
) -> (Vec<Route>, Vec<Route>) {
    let is_taken = |to: &InstanceAddress| {
        state.objects.range(to.current()..).next().is_some_and(|(at, _)| at.instance == *to)
    };
    let all = objects.filter_map(|from| {
        let instance = destination(&from.instance)?;
        Some([from.clone(), ObjectAddress { instance, deposed: from.deposed.clone() }])
    });
    all.partition(|[_, to]| !is_taken(&to.instance))
}

fn relocate(
    state: &mut State,
    moved_from: &mut BTreeMap<InstanceAddress, InstanceAddress>,
    routes: Vec<Route>,
) {
    for [from, to] in routes {
        let record = state.objects.remove(&from);
        state.objects.extend(record.map(|record| (to.clone(), record)));
        let origin = moved_from.remove(&from.instance).unwrap_or(from.instance);
        moved_from.entry(to.instance).or_insert(origin);
    }
}
