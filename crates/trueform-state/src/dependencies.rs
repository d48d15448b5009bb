//! What becomes of stored dependencies when the objects that they name have moved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{BlockAddress, InstanceAddress, State};

/// What a move does to the dependencies on the old address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnMove {
    /// They name the new one.
    Follow,
    /// They are dropped, as Terraform's `state mv` drops them.
    Drop,
}

/// For each block that has lost objects, the blocks that have them now. It is among those itself if
/// it has kept any.
type Successors = BTreeMap<BlockAddress, BTreeSet<BlockAddress>>;

impl State {
    /// Has the dependencies follow `moves`, which have been made. Each is an old and a new address.
    pub fn follow_moves<'m>(
        &mut self,
        moves: impl IntoIterator<Item = (&'m InstanceAddress, &'m InstanceAddress)>,
    ) {
        let successors = self.successors(moves);
        if successors.is_empty() {
            return;
        }
        let uses = self.uses_of_successors(&successors);
        for (address, record) in &mut self.objects {
            if !record.dependencies.iter().any(|block| successors.contains_key(block)) {
                continue;
            }
            let own = address.instance.block();
            // Two blocks that have been merged may each have objects that depend on the other.
            let is_circular = |block| uses.get(block).is_some_and(|used| used.contains(&own));
            let mut followed = after_moves(&record.dependencies, &successors);
            followed.retain(|&block| {
                *block != own && (!is_circular(block) || record.dependencies.contains(block))
            });
            let dependencies = followed.into_iter().cloned().collect();
            Arc::make_mut(record).dependencies = dependencies;
        }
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
            if record.dependencies.iter().any(|block| vacated.contains(block)) {
                let kept = record.dependencies.iter().filter(|block| !vacated.contains(block));
                Arc::make_mut(record).dependencies = kept.cloned().collect();
            }
        }
    }

    fn successors<'m>(
        &self,
        moves: impl IntoIterator<Item = (&'m InstanceAddress, &'m InstanceAddress)>,
    ) -> Successors {
        let mut successors = Successors::new();
        let mut arrivals = BTreeSet::new();
        for (from, to) in moves.into_iter().filter(|(from, to)| from.block() != to.block()) {
            successors.entry(from.block()).or_default().insert(to.block());
            arrivals.insert(to);
        }
        if successors.is_empty() {
            return successors;
        }
        for address in self.objects.keys().filter(|it| !arrivals.contains(&it.instance)) {
            let block = address.instance.block();
            if let Some(heirs) = successors.get_mut(&block) {
                heirs.insert(block);
            }
        }
        successors
    }

    /// For each of the successors, the blocks that its objects depend on after the moves.
    fn uses_of_successors(&self, successors: &Successors) -> Successors {
        let heirs = successors.values().flatten();
        let mut uses: Successors = heirs.map(|heir| (heir.clone(), BTreeSet::new())).collect();
        for (address, record) in &self.objects {
            if let Some(used) = uses.get_mut(&address.instance.block()) {
                used.extend(after_moves(&record.dependencies, successors).into_iter().cloned());
            }
        }
        uses
    }
}

fn after_moves<'b>(
    blocks: &'b [BlockAddress],
    successors: &'b Successors,
) -> BTreeSet<&'b BlockAddress> {
    let mut after = BTreeSet::new();
    for block in blocks {
        match successors.get(block) {
            Some(heirs) => after.extend(heirs),
            None => after.extend([block]),
        }
    }
    after
}
