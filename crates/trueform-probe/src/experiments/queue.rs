//! The experiments that are still to be run on one example, the most promising first.

use std::collections::{BTreeMap, VecDeque};

use trueform_intercept::Fault;
use trueform_state::ResourceName;

use super::disturbances::Subject;
use crate::examples::Example;
use crate::inputs::{Variation, VariationKind};
use crate::term::{Arguments, with};

/// How many moves between configurations that differ in several arguments are tried at the end.
const MIXES: usize = 8;
/// How many more change one argument while all the others are set, to see what an update resets.
const FULL_MIXES: usize = 3;
const LAST_RANK: u8 = 6;

pub(super) enum Experiment {
    /// The example as it is, after this many attempts.
    Baseline(usize),
    Uniqueness,
    OutsideDelete,
    /// Judges an outside delete that went unnoticed, once more is known of the provider.
    MissedDelete,
    Move(Move),
    /// Moves the object to this spare, from the block that it is a copy of.
    Reparent(ResourceName),
    /// Renames an object that is made as written, to the name of its own that was refused.
    Rename(Box<Example>),
    Unknown {
        path: String,
        from: Option<Arguments>,
        later: Arguments,
    },
    Upgrade(Arguments),
    Interrupt,
    /// Finds the requests of an operation, and adds a fault of each kind for each.
    Survey(Subject),
    Disturb(Subject, Fault),
    /// Adds moves that combine the variations which worked.
    Mixes,
}

/// Creating an object as `to`, changing it to `from`, and changing it back.
pub(super) struct Move {
    pub(super) variation: Variation,
    /// If there is none, it is chosen when the move is run.
    pub(super) from: Option<Arguments>,
    pub(super) to: Arguments,
    /// How often `to` has been amended after a refusal.
    pub(super) repairs: u8,
}

pub(super) struct Queue {
    by_rank: BTreeMap<u8, VecDeque<Experiment>>,
    /// Every configuration that has been queued.
    seen: Vec<Arguments>,
    random: fastrand::Rng,
}

impl Queue {
    pub(super) fn new(seed: u64) -> Self {
        let mut queue = Self {
            by_rank: BTreeMap::new(),
            seen: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
        };
        queue.push(0, Experiment::Baseline(0));
        queue.push(LAST_RANK, Experiment::Mixes);
        queue
    }

    pub(super) fn rank(&self) -> Option<u8> {
        self.by_rank.keys().next().copied()
    }

    pub(super) fn len(&self) -> usize {
        self.by_rank.values().map(VecDeque::len).sum()
    }

    pub(super) fn clear(&mut self) {
        self.by_rank.clear();
    }

    pub(super) fn pop(&mut self) -> Option<Experiment> {
        let mut first = self.by_rank.first_entry()?;
        let experiment = first.get_mut().pop_front();
        if first.get().is_empty() {
            first.remove();
        }
        experiment
    }

    pub(super) fn push(&mut self, rank: u8, experiment: Experiment) {
        self.by_rank.entry(rank).or_default().push_back(experiment);
    }

    pub(super) fn push_first(&mut self, rank: u8, experiment: Experiment) {
        self.by_rank.entry(rank).or_default().push_front(experiment);
    }

    /// The attributes take turns, in an order that the seed decides.
    pub(super) fn add_variations(&mut self, example: &Arguments, variations: Vec<Variation>) {
        let mut places = BTreeMap::new();
        let mut turns = BTreeMap::new();
        let mut keyed = Vec::new();
        for variation in variations {
            let place =
                *places.entry(variation.path.clone()).or_insert_with(|| self.random.u64(..));
            let turn: &mut usize =
                turns.entry((variation.path.clone(), variation.rank)).or_default();
            *turn += 1;
            keyed.push(((*turn, place), variation));
        }
        keyed.sort_by_key(|(key, _)| *key);
        for (_, variation) in keyed {
            let to = variation.applied_to(example);
            if to == *example {
                self.add_unknowns(&variation, Some(example.clone()), example, 3);
            } else if self.is_new(&to) {
                let rank = variation.rank.min(LAST_RANK - 1);
                self.push(rank, Experiment::Move(Move { variation, from: None, to, repairs: 0 }));
            }
        }
    }

    pub(super) fn add_unknowns(
        &mut self,
        variation: &Variation,
        from: Option<Arguments>,
        to: &Arguments,
        rank: u8,
    ) {
        for (term, rank) in variation.later.iter().zip(rank..) {
            let later = with(to, &variation.member, Some(term.clone()));
            if self.is_new(&later) {
                let path = variation.path.clone();
                let from = from.clone();
                self.push(rank, Experiment::Unknown { path, from, later });
            }
        }
    }

    pub(super) fn add_mixes(
        &mut self,
        example: &Arguments,
        accepted: &BTreeMap<String, (Variation, Arguments)>,
    ) {
        let set = |base: &Arguments, variation: &Variation| {
            with(base, &variation.member, variation.term.clone())
        };
        let mut all: Vec<_> = accepted.values().collect();
        let full = all.iter().fold(example.clone(), |full, (variation, _)| set(&full, variation));
        self.random.shuffle(&mut all);
        for (variation, _) in all.iter().take(if all.len() > 2 { FULL_MIXES } else { 0 }) {
            let from = with(&full, &variation.member, example.get(&variation.member).cloned());
            self.add_mix(variation, from, full.clone());
        }
        for _ in 0..MIXES {
            self.random.shuffle(&mut all);
            let [(first, _), (second, _), others @ ..] = &all[..] else { return };
            let to = set(&set(example, second), first);
            let from = others.first().map_or(example, |(_, arguments)| arguments).clone();
            if first.member != second.member && self.is_new(&to) {
                self.add_mix(first, from, to);
            }
        }
    }

    fn add_mix(&mut self, variation: &Variation, from: Arguments, to: Arguments) {
        let variation = Variation { kind: VariationKind::Odd, ..variation.clone() };
        let mix = Move { variation, from: Some(from), to, repairs: u8::MAX };
        self.push(LAST_RANK, Experiment::Move(mix));
    }

    fn is_new(&mut self, arguments: &Arguments) -> bool {
        let is_new = !self.seen.contains(arguments);
        if is_new {
            self.seen.push(arguments.clone());
        }
        is_new
    }
}
