//! Finding, among many names, those whose every part an object has.

use std::collections::BTreeMap;

use foldhash::HashMap;
use trueform_config::id_type;
use typed_index_collections::TiVec;

use crate::leaves::Texts;

id_type! {
    struct BranchId;
}

/// A tree in which each branch adds one place of a name, and its texts. A search follows only what
/// the object has, so its cost does not grow with the number of names.
pub(super) struct NameIndex<T> {
    /// The first is the root.
    branches: TiVec<BranchId, Branch<T>>,
}

struct Branch<T> {
    /// For the name that ends here.
    item: Option<T>,
    next: BTreeMap<String, HashMap<Vec<String>, BranchId>>,
}

impl<T> Branch<T> {
    fn new() -> Self {
        Self { item: None, next: BTreeMap::new() }
    }
}

impl<T: Copy> NameIndex<T> {
    pub(super) fn new() -> Self {
        Self { branches: vec![Branch::new()].into() }
    }

    /// The item of `name`, which `make` gives if it has none yet.
    pub(super) fn get_or_insert(&mut self, name: Texts, make: impl FnOnce() -> T) -> T {
        let mut branch = BranchId::from(0);
        for (place, texts) in name {
            let unused = self.branches.next_key();
            branch = *self.branches[branch]
                .next
                .entry(place)
                .or_default()
                .entry(texts)
                .or_insert(unused);
            if branch == unused {
                self.branches.push(Branch::new());
            }
        }
        *self.branches[branch].item.get_or_insert_with(make)
    }

    /// The item of each name that is wholly among `strings`.
    pub(super) fn find(&self, strings: &Texts) -> Vec<T> {
        let mut found = Vec::new();
        let mut pending = vec![BranchId::from(0)];
        while let Some(branch) = pending.pop() {
            let Branch { item, next } = &self.branches[branch];
            found.extend(item);
            let follow = |place: &String| next.get(place)?.get(strings.get(place)?);
            if next.len() < strings.len() {
                pending.extend(next.keys().filter_map(follow));
            } else {
                pending.extend(strings.keys().filter_map(follow));
            }
        }
        found
    }
}
