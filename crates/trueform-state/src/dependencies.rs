//! What becomes of stored dependencies when the objects that they name have moved.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{BlockAddress, InstanceAddress, Record, State};

/// What a move does to the dependencies on the old address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnMove {
    /// They name the new one.
    Follow,
    /// They are dropped, as Terraform's `state mv` drops them.
    Drop,
}

/// Where the objects of one block have gone.
#[derive(Default)]
struct Departures {
    /// The blocks that have its objects now. It is among those itself if it has kept any.
    heirs: BTreeSet<BlockAddress>,
    /// The block that has each object which has left, by the object's id.
    by_id: BTreeMap<String, BlockAddress>,
}

impl State {
    /// Has the dependencies follow `moves`, which have been made. Each is an old and a new address.
    pub fn follow_moves<'m>(
        &mut self,
        moves: impl IntoIterator<Item = (&'m InstanceAddress, &'m InstanceAddress)>,
    ) {
        let departures = self.departures(moves);
        if departures.is_empty() {
            return;
        }
        for record in self.objects.values_mut() {
            if record.dependencies.iter().any(|block| departures.contains_key(block)) {
                let dependencies = followed(record, &departures).into_iter().cloned().collect();
                Arc::make_mut(record).dependencies = dependencies;
            }
        }
        self.drop_circular_dependencies_on(departures.into_values().flat_map(|it| it.heirs));
    }

    /// Drops the dependencies on each block that `departures` have left with no object.
    pub(crate) fn drop_dependencies_on_vacated<'m>(
        &mut self,
        departures: impl IntoIterator<Item = &'m InstanceAddress>,
    ) {
        let mut vacated: BTreeSet<_> = departures.into_iter().map(InstanceAddress::block).collect();
        for address in self.objects.keys() {
            vacated.remove(&address.instance.block());
        }
        for record in self.objects.values_mut() {
            record.drop_dependencies(|block| vacated.contains(block));
        }
    }

    fn departures<'m>(
        &self,
        moves: impl IntoIterator<Item = (&'m InstanceAddress, &'m InstanceAddress)>,
    ) -> BTreeMap<BlockAddress, Departures> {
        let mut departures: BTreeMap<_, Departures> = BTreeMap::new();
        let mut arrivals = BTreeSet::new();
        for (from, to) in moves.into_iter().filter(|(from, to)| from.block() != to.block()) {
            let of_block = departures.entry(from.block()).or_default();
            of_block.heirs.insert(to.block());
            let id = self.objects.get(&to.current()).and_then(|record| record.stored_id());
            of_block.by_id.extend(id.map(|id| (id, to.block())));
            arrivals.insert(to);
        }
        if departures.is_empty() {
            return departures;
        }
        for address in self.objects.keys().filter(|it| !arrivals.contains(&it.instance)) {
            let block = address.instance.block();
            if let Some(of_block) = departures.get_mut(&block) {
                of_block.heirs.insert(block);
            }
        }
        departures
    }

    /// Objects that have been merged into one block may have depended on each other, directly or
    /// through a third. No tool could delete them if that stayed.
    fn drop_circular_dependencies_on(&mut self, heirs: impl Iterator<Item = BlockAddress>) {
        let mut uses: BTreeMap<_, _> = heirs.map(|heir| (heir, BTreeSet::new())).collect();
        for (address, record) in &self.objects {
            if let Some(used) = uses.get_mut(&address.instance.block()) {
                used.extend(record.dependencies.iter().cloned());
            }
        }
        for (address, record) in &mut self.objects {
            let own = address.instance.block();
            record.drop_dependencies(|block| uses.get(block).is_some_and(|it| it.contains(&own)));
        }
    }
}

impl Record {
    /// Drops each dependency that `is_unwanted`. A record that has none stays shared.
    pub fn drop_dependencies(self: &mut Arc<Self>, is_unwanted: impl Fn(&BlockAddress) -> bool) {
        if self.dependencies.iter().any(&is_unwanted) {
            let kept = self.dependencies.iter().filter(|block| !is_unwanted(block));
            Arc::make_mut(self).dependencies = kept.cloned().collect();
        }
    }
}

/// What `record` depends on after the moves. If a block has been split, that is only the part which
/// has stayed, and those that have an object whose id it holds.
fn followed<'b>(
    record: &'b Record,
    departures: &'b BTreeMap<BlockAddress, Departures>,
) -> BTreeSet<&'b BlockAddress> {
    let strings = LazyCell::new(|| record.strings());
    let mut after = BTreeSet::new();
    for block in record.dependencies.iter() {
        match departures.get(block) {
            None => after.extend([block]),
            Some(Departures { heirs, .. }) if heirs.len() == 1 => after.extend(heirs),
            Some(Departures { heirs, by_id }) => {
                after.extend(heirs.get(block));
                after.extend(strings.iter().filter_map(|text| by_id.get(text)));
            }
        }
    }
    after
}
