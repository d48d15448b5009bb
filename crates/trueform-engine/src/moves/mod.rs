//! `moved` blocks, and the move that adding or removing `count` implies.

mod patterns;
mod statement;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_config::{Configuration, Repetition, id_type};
use trueform_state::{BlockAddress, InstanceAddress, InstanceKey, ObjectAddress, State};
use trueform_value::{Code, Diagnostic, Diagnostics};
use typed_index_collections::TiVec;

use patterns::{PatternIndex, exactly};
use statement::{Move, Unit};

use crate::graph::Graph;
use crate::selection::shell_word;

id_type! {
    /// A move's position in a list of them.
    struct MoveId;
}

/// The old address of each instance that has moved, by its new one.
pub(crate) type MovedFrom = BTreeMap<InstanceAddress, InstanceAddress>;

/// Has the stored dependencies of `state` follow these moves, which have been made in it.
pub(crate) fn follow(state: &mut State, moved_from: &MovedFrom) {
    state.follow_moves(moved_from.iter().map(|(to, from)| (from, to)));
}

/// The moves of a configuration, each after those that feed it.
pub(crate) struct Moves<'c> {
    configuration: &'c Configuration,
    moves: TiVec<MoveId, Move<'c>>,
    sources: PatternIndex<MoveId>,
    as_terraform: bool,
}

impl<'c> Moves<'c> {
    pub(crate) fn read(
        configuration: &'c Configuration,
        as_terraform: bool,
    ) -> Result<Self, Diagnostics> {
        let mut written = TiVec::new();
        for used in configuration.modules() {
            written.extend(used.module.moves.iter().map(|block| Move::new(&used.path, block)));
        }
        let mut errors = Diagnostics::new();
        for statement in &written {
            let is_real = statement.block.from != statement.block.to;
            if is_real && statement.source_is_declared(configuration) {
                errors.push(statement.still_declared());
            }
        }
        errors.extend(conflicts(&written));
        let order = errors.take(order(&written)).unwrap_or_default();
        let moves: TiVec<_, _> = order.into_iter().map(|id| written[id].clone()).collect();
        let sources = index_sources(&moves);
        errors.into_result(Self { configuration, moves, sources, as_terraform })
    }

    /// Moves the objects of `state`. It warns of each move that another object blocks.
    pub(crate) fn apply(&self, state: &mut State, diagnostics: &mut Diagnostics) -> MovedFrom {
        let mut moved_from = MovedFrom::new();
        // Each object waits for the next move that applies to where it then is.
        let mut waiting: BTreeMap<MoveId, BTreeSet<ObjectAddress>> = BTreeMap::new();
        for object in state.objects.keys() {
            if let Some(first) = self.applying_to(&object.instance).first() {
                waiting.entry(*first).or_default().insert(object.clone());
            }
        }
        while let Some((id, objects)) = waiting.pop_first() {
            let statement = &self.moves[id];
            // In Terraform, one object at the destination blocks a whole resource or module.
            let unit = if self.as_terraform { statement.unit() } else { Unit::Instance };
            let destination = |instance: &_| statement.destination(instance);
            let (free, blocked) = routes(state, objects.iter(), unit, destination);
            diagnostics.extend(blocked_warnings(statement, unit, &blocked));
            let arrived = free.iter().map(|route| &route.to);
            for object in arrived.chain(blocked.iter().map(|route| &route.from)) {
                let applying = self.applying_to(&object.instance);
                if let Some(next) = applying.into_iter().find(|next| *next > id) {
                    waiting.entry(next).or_default().insert(object.clone());
                }
            }
            relocate(state, &mut moved_from, free);
        }
        self.apply_implied(state, &mut moved_from);
        moved_from
    }

    /// Makes the moves that adding or removing `count` implies. Terraform makes none for a resource
    /// that any `moved` block names, nor for an object that has come from another block.
    fn apply_implied(&self, state: &mut State, moved_from: &mut MovedFrom) {
        let naming =
            self.moves.iter().filter(|it| self.as_terraform || it.unit() == Unit::Instance);
        let named = naming.flat_map(Move::resources).collect();
        let implied = |instance: &InstanceAddress| {
            let is_newcomer = |from: &InstanceAddress| from.block() != instance.block();
            if self.as_terraform && moved_from.get(instance).is_some_and(is_newcomer) {
                return None;
            }
            implied_destination(self.configuration, &named, instance)
        };
        let (free, _) = routes(state, state.objects.keys(), Unit::Instance, implied);
        relocate(state, moved_from, free);
    }

    /// Refuses a move away from one of the `declared` instances, now that their keys are known.
    /// `state` is as this plan's moves have left it.
    pub(crate) fn check_vacated<'i>(
        &self,
        declared: impl Iterator<Item = &'i InstanceAddress>,
        state: &State,
        moved_from: &MovedFrom,
    ) -> Result<(), Diagnostic> {
        let refused: Vec<_> =
            declared.filter_map(|it| Some((*self.applying_to(it).first()?, it))).collect();
        let Some(&(first, _)) = refused.iter().min() else { return Ok(()) };
        let has_object =
            |instance: &InstanceAddress| state.objects.contains_key(&instance.current());
        let mut undo = String::new();
        for (id, from) in refused {
            if let Some(to) = self.moves[id].destination(from)
                && has_object(&to)
                && !has_object(from)
                && !moved_from.contains_key(&to)
            {
                undo += &format!("\n  trueform state mv {} {}", shell_word(&to), shell_word(from));
            }
        }
        let mut error = self.moves[first].still_declared();
        if !undo.is_empty() {
            error.detail += "\nThe move may be stored already, as a round stores it while the \
                             instances are unknown. If so, and it was a mistake, undo it too:";
            error.detail += &undo;
        }
        Err(error)
    }

    /// The moves that apply to `instance`, in order.
    fn applying_to(&self, instance: &InstanceAddress) -> Vec<MoveId> {
        if self.moves.is_empty() {
            return Vec::new();
        }
        let mut near = self.sources.overlapping(&exactly(instance));
        near.retain(|&id| self.moves[id].destination(instance).is_some());
        near
    }
}

fn index_sources(moves: &TiVec<MoveId, Move<'_>>) -> PatternIndex<MoveId> {
    PatternIndex::new(moves.iter_enumerated().map(|(id, statement)| (id, &statement.source)))
}

/// The errors for moves that go nowhere, and for two that share only one end.
fn conflicts(moves: &TiVec<MoveId, Move<'_>>) -> Diagnostics {
    let mut errors = Diagnostics::new();
    let mut first_from = HashMap::default();
    let mut first_to = HashMap::default();
    for statement in moves {
        let block = statement.block;
        if block.from == block.to {
            errors.push(statement.invalid(format!("{} is moved to itself.", block.from)));
        }
        let same_source = *first_from.entry(&statement.source).or_insert(statement);
        let same_target = *first_to.entry(&statement.target).or_insert(statement);
        for (other, address) in [(same_source, &block.from), (same_target, &block.to)] {
            if other.source != statement.source || other.target != statement.target {
                let detail = format!(
                    "The block at {} has {address} on the same side. An object has one source and \
                     one destination.",
                    other.block.span
                );
                errors.push(statement.invalid(detail).also_at(&other.block.span, "The other move"));
            }
        }
    }
    errors
}

/// A move waits for any that brings objects to its source. Where one address lies inside another,
/// a move into a module goes after that module's own arrival, and a move inside a module goes
/// before its departure.
fn order(moves: &TiVec<MoveId, Move<'_>>) -> Result<Vec<MoveId>, Diagnostics> {
    let sources = index_sources(moves);
    let mut graph = Graph::over(moves);
    for (earlier, statement) in moves.iter_enumerated() {
        for later in sources.overlapping(&statement.target) {
            if later != earlier && !moves[later].is_inside(statement) {
                graph.add_wait(later, earlier, ());
            }
        }
    }
    let explain = |cycle: Vec<MoveId>| {
        let blocks = cycle.iter().map(|&id| moves[id].block);
        let lines = blocks.map(|it| format!("\n  {} to {} ({})", it.from, it.to, it.span));
        let detail = format!("These moves go round in a loop:{}", lines.collect::<String>());
        Some(moves[*cycle.first()?].invalid(detail))
    };
    graph.order().map_err(|cycles| cycles.into_iter().filter_map(explain).collect())
}

/// Adding `count` makes the one instance the first, and removing it does the reverse, unless a
/// `moved` block has `named` an instance of the resource.
fn implied_destination(
    configuration: &Configuration,
    named: &BTreeSet<BlockAddress>,
    instance: &InstanceAddress,
) -> Option<InstanceAddress> {
    let block = instance.block();
    if named.contains(&block) {
        return None;
    }
    let key = match (&configuration.resource(&block)?.repetition, &instance.key) {
        (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
        (Repetition::Single, InstanceKey::Index(0)) => InstanceKey::None,
        _ => return None,
    };
    Some(InstanceAddress { key, ..instance.clone() })
}

/// Where an object is, and where it is to go.
struct Route {
    from: ObjectAddress,
    to: ObjectAddress,
}

/// The routes of the `objects` that have a `destination`: the free ones, and those whose end is in
/// a `unit` that already has an object.
fn routes<'o>(
    state: &State,
    objects: impl Iterator<Item = &'o ObjectAddress>,
    unit: Unit,
    destination: impl Fn(&InstanceAddress) -> Option<InstanceAddress>,
) -> (Vec<Route>, Vec<Route>) {
    let is_taken = |instance: &InstanceAddress| {
        // The objects of one unit lie together.
        let previous = state.objects.range(..instance.current()).next_back();
        let next = state.objects.range(instance.current()..).next();
        previous
            .into_iter()
            .chain(next)
            .any(|(other, _)| unit.holds_both(instance, &other.instance))
    };
    let routes = objects.filter_map(|from| {
        let instance = destination(&from.instance)?;
        let to = ObjectAddress { instance, deposed: from.deposed.clone() };
        Some(Route { from: from.clone(), to })
    });
    routes.partition(|route| !is_taken(&route.to.instance))
}

/// One warning for each instance, however many deposed objects it has.
fn blocked_warnings(statement: &Move<'_>, unit: Unit, blocked: &[Route]) -> Diagnostics {
    let instances: BTreeMap<_, _> =
        blocked.iter().map(|route| (&route.from.instance, &route.to.instance)).collect();
    let warning = |(from, to)| {
        let holder = match unit {
            Unit::Instance => "",
            Unit::Resource => "the resource of ",
            Unit::Module => "the module of ",
        };
        let detail =
            format!("{from} stays where it is, because {holder}{to} already has an object.");
        Diagnostic::warning(Code::Move, "Move is blocked", detail).at(&statement.block.span)
    };
    instances.into_iter().map(warning).collect()
}

fn relocate(state: &mut State, moved_from: &mut MovedFrom, routes: Vec<Route>) {
    for Route { from, to } in routes {
        if let Some(record) = state.objects.remove(&from) {
            state.objects.insert(to.clone(), record);
        }
        let origin = moved_from.remove(&from.instance).unwrap_or(from.instance);
        moved_from.entry(to.instance).or_insert(origin);
    }
}
