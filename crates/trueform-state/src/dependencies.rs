//! What becomes of stored dependencies when the objects that they name have moved.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{BlockAddress, InstanceAddress, ObjectAddress, Record, State};

/// What a move does to the dependencies on the old address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnMove {
    /// They name the new one.
    Follow,
    /// They are dropped, as Terraform's `state mv` drops them.
    Drop,
}

/// The old address of each instance that has come from another block, by its new one.
type Arrivals<'m> = BTreeMap<&'m InstanceAddress, &'m InstanceAddress>;

/// Where the objects of one block have gone.
struct Departures {
    /// The blocks that have its objects now. It is among those itself if it has kept any.
    heirs: BTreeSet<BlockAddress>,
    /// If there are several: for each string in the objects, the heir that has it, unless two do.
    owners: BTreeMap<String, Option<BlockAddress>>,
}

impl Departures {
    /// `objects` are all that the block had, each with the block that has it now.
    fn new(objects: &[(BlockAddress, &Record)]) -> Self {
        let heirs: BTreeSet<_> = objects.iter().map(|(heir, _)| heir.clone()).collect();
        let mut owners = BTreeMap::new();
        for (heir, record) in objects.iter().filter(|_| heirs.len() > 1) {
            for text in record.strings() {
                let owner = owners.entry(text).or_insert_with(|| Some(heir.clone()));
                owner.take_if(|other| other != heir);
            }
        }
        Self { heirs, owners }
    }
}

impl State {
    /// Has the dependencies follow `moves`, which have been made. Each is an old and a new address.
    pub fn follow_moves<'m>(
        &mut self,
        moves: impl IntoIterator<Item = (&'m InstanceAddress, &'m InstanceAddress)>,
    ) {
        let between_blocks = moves.into_iter().filter(|(from, to)| from.block() != to.block());
        let arrivals: Arrivals<'_> = between_blocks.map(|(from, to)| (to, from)).collect();
        if arrivals.is_empty() {
            return;
        }
        let departures = self.departures(&arrivals);
        for record in self.objects.values_mut() {
            if record.dependencies.iter().any(|block| departures.contains_key(block)) {
                let dependencies = followed(record, &departures).into_iter().cloned().collect();
                Arc::make_mut(record).dependencies = dependencies;
            }
        }
        self.drop_circular_dependencies_on(self.merged_blocks(&arrivals));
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

    fn departures(&self, arrivals: &Arrivals<'_>) -> BTreeMap<BlockAddress, Departures> {
        let mut objects: BTreeMap<_, Vec<_>> =
            arrivals.values().map(|from| (from.block(), Vec::new())).collect();
        for (ObjectAddress { instance, .. }, record) in &self.objects {
            let origin = arrivals.get(instance).copied().unwrap_or(instance);
            if let Some(of_block) = objects.get_mut(&origin.block()) {
                of_block.push((instance.block(), &**record));
            }
        }
        objects.into_iter().map(|(block, objects)| (block, Departures::new(&objects))).collect()
    }

    /// Objects that have been merged into one block may have depended on each other, directly or
    /// through others. No tool could delete them if that stayed.
    fn drop_circular_dependencies_on(&mut self, merged: BTreeSet<BlockAddress>) {
        if merged.is_empty() {
            return;
        }
        let mut uses: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (address, record) in &self.objects {
            uses.entry(address.instance.block())
                .or_default()
                .extend(record.dependencies.iter().cloned());
        }
        let mut circular = BTreeSet::new();
        for heir in &merged {
            for user in reached_from(heir, &uses) {
                if uses.get_mut(&user).is_some_and(|used| used.remove(heir)) {
                    circular.insert((user, heir.clone()));
                }
            }
        }
        for (address, record) in &mut self.objects {
            let own = address.instance.block();
            record.drop_dependencies(|block| {
                merged.contains(block) && circular.contains(&(own.clone(), block.clone()))
            });
        }
    }

    /// The blocks that `arrivals` have joined, and whose objects come from more than one block.
    fn merged_blocks(&self, arrivals: &Arrivals<'_>) -> BTreeSet<BlockAddress> {
        let mut origins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for instance in self.objects.keys().map(|address| &address.instance) {
            let origin = arrivals.get(instance).copied().unwrap_or(instance);
            origins.entry(instance.block()).or_default().insert(origin.block());
        }
        origins.retain(|_, origins| origins.len() > 1);
        origins.into_keys().collect()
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
/// has stayed, and each other of which it holds a value that no other part has.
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
            Some(Departures { heirs, owners }) => {
                after.extend(heirs.get(block));
                after.extend(strings.iter().filter_map(|text| owners.get(text)?.as_ref()));
            }
        }
    }
    after
}

/// `start`, and all that it `uses`, directly or not.
fn reached_from(
    start: &BlockAddress,
    uses: &BTreeMap<BlockAddress, BTreeSet<BlockAddress>>,
) -> BTreeSet<BlockAddress> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if !reached.contains(block) {
            reached.insert(block.clone());
            pending.extend(uses.get(block).into_iter().flatten());
        }
    }
    reached
}
