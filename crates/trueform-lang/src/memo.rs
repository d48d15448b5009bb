//! The results of costly steps of evaluation, kept for whoever takes the same step next.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use trueform_value::Value;

/// A memo is emptied once it holds more than this, counted in parts of values.
const CAPACITY: u64 = 1 << 24;
/// What a step counts for, apart from its values.
const STEP_WEIGHT: u64 = 64;

/// Results of type `T`, by the operation and its inputs.
///
/// A result is handed back only for an equal operation on [identical](Value::is_identical) inputs.
/// It is kept only when its step is taken for the second time, so a step that differs for each
/// instance holds no values.
#[derive(Clone)]
pub(crate) struct Memo<Operation, T> {
    hasher: RandomState,
    /// The hash of each step that has been taken.
    seen: HashSet<u64>,
    /// By the hash of the step. Of two steps with one hash, the later is kept.
    kept: HashMap<u64, (Step<Operation>, T)>,
    weight: u64,
}

/// An operation on particular inputs.
#[derive(Clone)]
pub(crate) struct Step<Operation> {
    hash: u64,
    operation: Operation,
    inputs: Vec<Value>,
}

/// What a [`Memo`] knows of a step.
pub(crate) enum Recall<Operation, T> {
    Known(T),
    /// It has been taken before, so its result is worth passing to [`Memo::keep`].
    Repeated(Step<Operation>),
    New,
}

impl<Operation: Hash + Eq, T: Clone> Memo<Operation, T> {
    pub(crate) fn recall(
        &mut self,
        operation: Operation,
        inputs: &[Value],
    ) -> Recall<Operation, T> {
        let mut hasher = self.hasher.build_hasher();
        operation.hash(&mut hasher);
        inputs.iter().for_each(|input| input.hash_identity(&mut hasher));
        let hash = hasher.finish();

        if let Some((step, result)) = self.kept.get(&hash)
            && step.operation == operation
            && step.inputs.len() == inputs.len()
            && step.inputs.iter().zip(inputs).all(|(a, b)| a.is_identical(b))
        {
            return Recall::Known(result.clone());
        }
        if self.seen.contains(&hash) {
            return Recall::Repeated(Step { hash, operation, inputs: inputs.to_vec() });
        }
        self.make_room(1);
        self.seen.insert(hash);
        Recall::New
    }

    /// `weight` is that of the value in `result`.
    pub(crate) fn keep(&mut self, step: Step<Operation>, result: T, weight: u64) {
        let inputs: u64 = step.inputs.iter().map(Value::weight).sum();
        self.make_room(STEP_WEIGHT + inputs + weight);
        self.kept.insert(step.hash, (step, result));
    }

    fn make_room(&mut self, weight: u64) {
        if self.weight > CAPACITY {
            self.seen.clear();
            self.kept.clear();
            self.weight = 0;
        }
        self.weight += weight;
    }
}

impl<Operation, T> Default for Memo<Operation, T> {
    fn default() -> Self {
        Self {
            hasher: RandomState::default(),
            seen: HashSet::default(),
            kept: HashMap::default(),
            weight: 0,
        }
    }
}
