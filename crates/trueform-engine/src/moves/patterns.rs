//! Addresses with open keys, and an index that finds those which could meet.

use foldhash::HashMap;
use trueform_state::{InstanceAddress, InstanceKey};

/// An address as a list of steps: module calls, and then perhaps a resource.
pub(super) type Pattern = Vec<PatternStep>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PatternStep {
    pub(super) name: String,
    /// `None` stands for any key.
    pub(super) key: Option<InstanceKey>,
}

impl PatternStep {
    pub(super) fn exact(name: impl ToString, key: &InstanceKey) -> Self {
        Self { name: name.to_string(), key: Some(key.clone()) }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.name == other.name
            && (self.key.is_none() || other.key.is_none() || self.key == other.key)
    }
}

/// The pattern that matches only `instance`.
pub(super) fn exactly(instance: &InstanceAddress) -> Pattern {
    let calls = instance.module.steps().iter().map(|(name, key)| PatternStep::exact(name, key));
    calls.chain([PatternStep::exact(&instance.resource, &instance.key)]).collect()
}

/// Whether the shorter pattern could match the start of the longer.
pub(super) fn overlap(one: &Pattern, other: &Pattern) -> bool {
    one.iter().zip(other).all(|(one, other)| one.overlaps(other))
}

/// Some patterns, each under an id, as a tree of their steps.
pub(super) struct PatternIndex<Id> {
    ending_here: Vec<Id>,
    next: HashMap<String, HashMap<Option<InstanceKey>, Self>>,
}

impl<Id: Copy + Ord> PatternIndex<Id> {
    pub(super) fn new<'p>(patterns: impl Iterator<Item = (Id, &'p Pattern)>) -> Self {
        let mut root = Self::empty();
        for (id, pattern) in patterns {
            let mut node = &mut root;
            for PatternStep { name, key } in pattern.iter().cloned() {
                node = node.next.entry(name).or_default().entry(key).or_insert_with(Self::empty);
            }
            node.ending_here.push(id);
        }
        root
    }

    fn empty() -> Self {
        Self { ending_here: Vec::new(), next: HashMap::default() }
    }

    /// The ids of the patterns that [`overlap`] with `pattern`, in order.
    pub(super) fn overlapping(&self, pattern: &[PatternStep]) -> Vec<Id> {
        let mut found = Vec::new();
        let mut pending = vec![(self, pattern)];
        while let Some((node, steps)) = pending.pop() {
            found.extend(&node.ending_here);
            let [step, rest @ ..] = steps else {
                let children = node.next.values().flat_map(HashMap::values);
                pending.extend(children.map(|child| (child, steps)));
                continue;
            };
            let Some(by_key) = node.next.get(&step.name) else { continue };
            if step.key.is_none() {
                pending.extend(by_key.values().map(|child| (child, rest)));
            } else {
                let children = [by_key.get(&step.key), by_key.get(&None)];
                pending.extend(children.into_iter().flatten().map(|child| (child, rest)));
            }
        }
        found.sort_unstable();
        found
    }
}
