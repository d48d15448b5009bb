//! Lining up two sequences, so that an insertion does not show as a change to all that follows.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use trueform_value::Value;

/// Past this, the rest of two long sequences is lined up roughly, which is only less tidy.
const TIMEOUT: Duration = Duration::from_millis(200);

/// Where one item is in the sequence before and in the sequence after.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Both { before: usize, after: usize },
    Removed(usize),
    Added(usize),
}

impl Position {
    pub(super) fn before(self) -> Option<usize> {
        match self {
            Self::Both { before, .. } | Self::Removed(before) => Some(before),
            Self::Added(_) => None,
        }
    }

    pub(super) fn after(self) -> Option<usize> {
        match self {
            Self::Both { after, .. } | Self::Added(after) => Some(after),
            Self::Removed(_) => None,
        }
    }
}

/// What to make of items that take the place of others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replaced {
    /// Each is a change to the one that it displaces.
    Paired,
    /// They have nothing to do with each other.
    Apart,
}

pub(super) fn align<T: Hash + Ord>(before: &[T], after: &[T], replaced: Replaced) -> Vec<Position> {
    let deadline = Some(Instant::now() + TIMEOUT);
    let mut positions = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, before, after, deadline) {
        let (tag, old, new) = step.as_tag_tuple();
        let paired = tag == DiffTag::Equal || replaced == Replaced::Paired;
        let shared = if paired { old.len().min(new.len()) } else { 0 };
        for offset in 0..shared {
            positions
                .push(Position::Both { before: old.start + offset, after: new.start + offset });
        }
        positions.extend(old.skip(shared).map(Position::Removed));
        positions.extend(new.skip(shared).map(Position::Added));
    }
    positions
}

pub(super) fn align_values<'a>(
    before: &'a [Value],
    after: &'a [Value],
    replaced: Replaced,
) -> Vec<Position> {
    if before.is_empty() || after.is_empty() {
        let removed = (0..before.len()).map(Position::Removed);
        return removed.chain((0..after.len()).map(Position::Added)).collect();
    }
    // Values cannot be hashed, so each distinct one is given a number that can.
    let mut numbers = BTreeMap::new();
    let mut number = |value: &'a Value| {
        let next = numbers.len();
        *numbers.entry(ByContent(value)).or_insert(next)
    };
    let before: Vec<usize> = before.iter().map(&mut number).collect();
    let after: Vec<usize> = after.iter().map(&mut number).collect();
    align(&before, &after, replaced)
}

struct ByContent<'a>(&'a Value);

impl Ord for ByContent<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.order(other.0)
    }
}

impl PartialOrd for ByContent<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByContent<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByContent<'_> {}
