//! Finding elements by their content, so that many searches of one collection take linear time.

use std::sync::Arc;

use trueform_value::Value;

use crate::eval::equality::equal;

/// A search of a list, set or tuple by the language's `==`.
pub(super) struct Search<'a> {
    sequence: &'a Value,
    wanted: &'a Value,
    index: Option<Index<'a>>,
    pub(super) first_equal: Option<usize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(sequence: &'a Value, wanted: &'a Value) -> Self {
        let items = sequence.as_elements().unwrap_or_default();
        let index = if wanted.is_wholly_known() { Index::if_repeated(sequence) } else { None };
        let is_equal = |at: &usize| equal(&items[*at], wanted) == Some(true);
        let first_equal = match &index {
            Some(index) => index.matches(wanted).iter().copied().find(is_equal),
            // Nothing is certain to equal a value that holds an unknown.
            None if !wanted.is_wholly_known() => None,
            None => (0..items.len()).find(is_equal),
        };
        Self { sequence, wanted, index, first_equal }
    }

    /// The first element before `end` that may yet turn out to be equal.
    pub(super) fn first_undecided(&self, end: usize) -> Option<usize> {
        if self.sequence.is_wholly_known() && self.wanted.is_wholly_known() {
            return None;
        }
        let items = self.sequence.as_elements().unwrap_or_default();
        let is_undecided = |at: &usize| equal(&items[*at], self.wanted).is_none();
        match &self.index {
            Some(index) => {
                index.open().iter().copied().take_while(|at| *at < end).find(is_undecided)
            }
            None => (0..end.min(items.len())).find(is_undecided),
        }
    }
}

/// The elements of a list, set or tuple, sorted for searching.
pub(super) struct Index<'a> {
    items: &'a [Value],
    positions: Arc<Positions>,
}

struct Positions {
    /// Those of the wholly known elements, by content and then by position.
    known: Vec<usize>,
    /// Those of the others, in order.
    open: Vec<usize>,
}

#[derive(PartialEq)]
struct Sorted;

impl<'a> Index<'a> {
    pub(super) fn of(sequence: &'a Value) -> Self {
        let items = sequence.as_elements().unwrap_or_default();
        Self { items, positions: sequence.derive(Sorted, || sort(items)) }
    }

    /// `None` until a large collection is searched again, since one search is quicker than a sort.
    fn if_repeated(sequence: &'a Value) -> Option<Self> {
        let items = sequence.as_elements().unwrap_or_default();
        Some(Self { items, positions: sequence.derive_if_repeated(Sorted, || sort(items))? })
    }

    /// The positions of the wholly known elements that hold what `wanted` does, in order.
    pub(super) fn matches(&self, wanted: &Value) -> &[usize] {
        let known = &self.positions.known;
        let start = known.partition_point(|&at| self.items[at].order(wanted).is_lt());
        let count = known[start..].partition_point(|&at| self.items[at].order(wanted).is_eq());
        &known[start..start + count]
    }

    /// The positions of the elements that hold an unknown, in order.
    fn open(&self) -> &[usize] {
        &self.positions.open
    }
}

fn sort(items: &[Value]) -> Arc<Positions> {
    let (mut known, open): (Vec<_>, _) =
        (0..items.len()).partition(|&at| items[at].is_wholly_known());
    known.sort_by(|&a, &b| items[a].order(&items[b]));
    Arc::new(Positions { known, open })
}
