//! Changes that people make to a state by hand. Each either succeeds whole or changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use trueform_value::{Code, Diagnostic};

use crate::{
    InstanceAddress, InstanceKey, Mode, ObjectAddress, OnMove, ProviderSource, Record, State,
    Target,
};

/// The old and the new address of each instance that moves.
type Moves = BTreeMap<InstanceAddress, InstanceAddress>;
type Objects = BTreeMap<ObjectAddress, Arc<Record>>;

impl State {
    /// The instances inside any of `targets`, in order. It is an error if a target holds none.
    pub fn instances_in(
        &self,
        targets: &[Target],
    ) -> Result<BTreeSet<InstanceAddress>, Diagnostic> {
        let mut found = BTreeSet::new();
        if targets.is_empty() {
            return Ok(found);
        }
        let mut is_used: HashMap<_, _> =
            targets.iter().map(|target| (target.clone(), false)).collect();
        for instance in self.instances() {
            for target in instance.enclosing() {
                if let Some(is_used) = is_used.get_mut(&target) {
                    *is_used = true;
                    found.insert(instance.clone());
                }
            }
        }
        match targets.iter().find(|target| !is_used[target]) {
            Some(empty) => Err(absent(empty)),
            None => Ok(found),
        }
    }

    fn instances(&self) -> impl Iterator<Item = &InstanceAddress> {
        self.objects.keys().map(|address| &address.instance)
    }

    /// Drops the instances inside `targets`, deposed objects included, and returns them.
    pub fn forget(&mut self, targets: &[Target]) -> Result<BTreeSet<InstanceAddress>, Diagnostic> {
        let gone = self.instances_in(targets)?;
        self.objects.retain(|address, _| !gone.contains(&address.instance));
        Ok(gone)
    }

    /// Gives a module, resource or instance another address, and returns each instance's move.
    pub fn rename(
        &mut self,
        from: &Target,
        to: &Target,
        on_move: OnMove,
    ) -> Result<Moves, Diagnostic> {
        let (mut renamed, leaving, moves) = self.take_out(from, to)?;
        renamed.take_in(leaving, &moves, from, to)?;
        match on_move {
            OnMove::Follow => renamed.follow_moves(&moves),
            OnMove::Drop => renamed.drop_dependencies_on_vacated(moves.keys()),
        }
        *self = renamed;
        Ok(moves)
    }

    /// As [`State::rename`], but the objects leave this state for `other`.
    pub fn transfer(
        &mut self,
        from: &Target,
        to: &Target,
        other: &mut State,
        on_move: OnMove,
    ) -> Result<Moves, Diagnostic> {
        let (mut left, leaving, moves) = self.take_out(from, to)?;
        // The other state's own objects may mean other blocks by the old addresses.
        let mut leaving = State { objects: leaving, ..State::default() };
        if on_move == OnMove::Follow {
            leaving.follow_moves(&moves);
        }
        let mut arrived = other.clone();
        arrived.take_in(leaving.objects, &moves, from, to)?;
        left.drop_dependencies_on_vacated(moves.keys());
        (*self, *other) = (left, arrived);
        Ok(moves)
    }

    /// What would be left, the objects that would leave under their new addresses, and the moves.
    fn take_out(&self, from: &Target, to: &Target) -> Result<(State, Objects, Moves), Diagnostic> {
        let mut moves = Moves::new();
        for old in self.instances_in(std::slice::from_ref(from))? {
            let new = destination(&old, from, to).map_err(|why| cannot_move(from, to, why))?;
            moves.insert(old, new);
        }
        let mut left = self.clone();
        let mut leaving = Objects::new();
        for (address, record) in &self.objects {
            let Some(new) = moves.get(&address.instance) else { continue };
            left.objects.remove(address);
            let address = ObjectAddress { instance: new.clone(), deposed: address.deposed.clone() };
            leaving.insert(address, Arc::clone(record));
        }
        Ok((left, leaving, moves))
    }

    /// After an error, this state is of no use.
    fn take_in(
        &mut self,
        objects: Objects,
        moves: &Moves,
        from: &Target,
        to: &Target,
    ) -> Result<(), Diagnostic> {
        // One instance may join others in a resource, but two wholes are never merged.
        let is_single = from.instance().is_some_and(|only| moves.keys().eq([&only]));
        let whole =
            Target { resource: to.resource.clone().or(from.resource.clone()), ..to.clone() };
        let arrivals: BTreeSet<_> = moves.values().collect();
        let clashes = |other: &&InstanceAddress| {
            arrivals.contains(other) || (!is_single && whole.contains(other))
        };
        if let Some(taken) = self.instances().find(clashes) {
            return Err(cannot_move(from, to, format!("The state already holds {taken}.")));
        }

        self.objects.extend(objects);
        let mut providers = BTreeMap::new();
        for (ObjectAddress { instance, .. }, record) in &self.objects {
            let provider =
                providers.entry((&instance.module, &instance.resource)).or_insert(&record.provider);
            if **provider != record.provider {
                let block = instance.block();
                let why = format!("The instances of {block} would have different providers.");
                return Err(cannot_move(from, to, why));
            }
        }
        Ok(())
    }

    /// Marks one managed instance for replacement.
    pub fn taint(&mut self, instance: &InstanceAddress) -> Result<(), Diagnostic> {
        self.managed_record(instance)?.tainted = true;
        Ok(())
    }

    /// Clears that mark. A trigger that has fired asks for a replacement too, and is called off.
    pub fn untaint(&mut self, instance: &InstanceAddress) -> Result<(), Diagnostic> {
        let record = self.managed_record(instance)?;
        if !record.tainted && record.notes.triggered.is_none() {
            let detail = format!("{instance} is not tainted.");
            return Err(Diagnostic::error(Code::StateEdit, "Not tainted", detail));
        }
        record.tainted = false;
        record.notes.triggered = None;
        Ok(())
    }

    fn managed_record(&mut self, instance: &InstanceAddress) -> Result<&mut Record, Diagnostic> {
        let record = self.objects.get_mut(&instance.current()).ok_or_else(|| absent(instance))?;
        if instance.resource.mode != Mode::Managed {
            let detail = format!("{instance} is a data source, which is never replaced.");
            return Err(Diagnostic::error(Code::StateEdit, "Not a managed resource", detail));
        }
        Ok(Arc::make_mut(record))
    }

    /// Hands every object of the provider `from` to the provider `to`, and returns them.
    pub fn replace_provider(
        &mut self,
        from: &ProviderSource,
        to: &ProviderSource,
    ) -> Vec<ObjectAddress> {
        let mut affected = Vec::new();
        for (address, record) in &mut self.objects {
            if record.provider.source == *from {
                Arc::make_mut(record).provider.source = to.clone();
                affected.push(address.clone());
            }
        }
        affected
    }

    /// Checks that storing `next` in place of this state would lose no later work.
    pub fn check_successor(&self, next: &State) -> Result<(), Diagnostic> {
        if self.objects.is_empty() && self.outputs.is_empty() {
            return Ok(());
        }
        let cause = if next.lineage != self.lineage {
            format!("Its lineage is {:?}, and the stored one is {:?}", next.lineage, self.lineage)
        } else if next.serial < self.serial {
            format!("Its serial is {}, and the stored one is {}", next.serial, self.serial)
        } else if next.serial == self.serial && !next.same_contents(self) {
            format!("It differs from the stored state, but has the same serial, {}", self.serial)
        } else {
            return Ok(());
        };
        let detail = format!("{cause}. Add -force to overwrite the stored state anyway.");
        Err(Diagnostic::error(Code::StateEdit, "This state does not follow the stored one", detail))
    }
}

fn cannot_move(from: &Target, to: &Target, why: impl ToString) -> Diagnostic {
    Diagnostic::error(Code::StateEdit, format!("Cannot move {from} to {to}"), why.to_string())
}

fn absent(address: &impl std::fmt::Display) -> Diagnostic {
    let detail =
        format!("The state holds nothing at {address}. `trueform state list` shows what it holds.");
    Diagnostic::error(Code::StateEdit, "No such object", detail)
}

/// Why one address cannot become another.
#[derive(Debug, thiserror::Error)]
enum MoveError {
    #[error("It has keyed instances, so name the one to move.")]
    KeyNeeded,
    #[error("A module can only move to another module's address.")]
    ModuleToResource,
    #[error("An object cannot change its resource type.")]
    TypeChange,
}

/// Where `old`, which is inside `from`, goes when `from` becomes `to`.
fn destination(
    old: &InstanceAddress,
    from: &Target,
    to: &Target,
) -> Result<InstanceAddress, MoveError> {
    match (&from.resource, &to.resource) {
        (None, Some(_)) => Err(MoveError::ModuleToResource),
        (Some(_), None) => Ok(InstanceAddress { module: to.module.clone(), ..old.clone() }),
        (Some((was, named)), Some((resource, wanted))) => {
            if (was.mode, &was.type_name) != (resource.mode, &resource.type_name) {
                return Err(MoveError::TypeChange);
            }
            Ok(InstanceAddress {
                module: to.module.clone(),
                resource: resource.clone(),
                key: moved_key(&old.key, named, wanted)?,
            })
        }
        (None, None) => {
            let (outer, inner) = old.module.steps().split_at(from.module.steps().len());
            let mut steps = to.module.steps().to_vec();
            if let (Some((_, had)), Some((_, named)), Some((_, wanted))) =
                (outer.last(), from.module.steps().last(), steps.last_mut())
            {
                *wanted = moved_key(had, named, wanted)?;
            }
            Ok(InstanceAddress {
                module: steps.into_iter().chain(inner.iter().cloned()).collect(),
                ..old.clone()
            })
        }
    }
}

/// The new key of an instance that `had` one, in a move from the key `named` to the key `wanted`.
/// A move that names no key carries each instance's own key along.
fn moved_key(
    had: &InstanceKey,
    named: &InstanceKey,
    wanted: &InstanceKey,
) -> Result<InstanceKey, MoveError> {
    if had == named {
        Ok(wanted.clone())
    } else if wanted.is_none() {
        Ok(had.clone())
    } else {
        Err(MoveError::KeyNeeded)
    }
}
