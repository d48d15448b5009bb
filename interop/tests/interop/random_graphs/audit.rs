//! Judges one run by the order of its operations, and by the states before and after it.

use std::collections::BTreeSet;

use super::state::{Object, Objects};
use super::transcript::OperationKind::{Created, Deleted, Deleting, Updated};
use super::transcript::{Operation, Round};

pub(super) struct Run<'a> {
    pub(super) before: &'a Objects,
    pub(super) rounds: &'a [Round],
    pub(super) after: &'a Objects,
}

/// A round, and a position among its operations.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Moment {
    round: usize,
    position: usize,
}

impl Run<'_> {
    /// The state has every object that the run did not delete, and nothing was written twice.
    pub(super) fn assert_nothing_lost_or_repeated(&self) {
        let is_stored = |id: &str| self.after.iter().any(|object| object.id == id);
        for object in self.before {
            let is_deleted = self.deleted(object).is_some();
            assert!(is_deleted || is_stored(&object.id), "the state has lost {object:?}");
        }
        let mut written = BTreeSet::new();
        for (_, Operation { address, kind, id }) in self.operations() {
            if matches!(kind, Created | Updated) {
                assert!(written.insert(address), "{address} was written twice");
                assert!(is_stored(id), "the state lacks {address}, {id}");
            }
        }
    }

    pub(super) fn assert_nothing_deleted_in_use(&self) {
        for used in self.before {
            let Some(delete) = self.deleting(used) else { continue };
            for user in self.before {
                if self.deleted(user).is_some_and(|gone| gone < delete) {
                    continue;
                }
                assert!(
                    !user.holds(used) || self.lets_go(user, used, delete),
                    "{used:#?} was deleted while held by {user:#?}"
                );
                assert!(
                    !user.depends_on(used) || !self.changes_after_round(user, delete.round),
                    "{used:#?} was deleted, though it is a dependency of the waiting {user:#?}"
                );
            }
            let is_holder = |user: &&Object| user.holds(used) && self.written(user).is_some();
            let holder = self.after.iter().find(is_holder);
            assert!(holder.is_none(), "{used:#?} was deleted, and given to {holder:#?}");
        }
    }

    /// Whether a user gives up an object as early as Terraform's order has it do. That is before the
    /// delete if the object's replacement was created first, and otherwise in the same round.
    fn lets_go(&self, user: &Object, used: &Object, delete: Moment) -> bool {
        if self.written(user).is_some_and(|update| update < delete) {
            return true;
        }
        let mut planned = self.rounds[delete.round].planned.iter();
        match planned.find(|(address, _)| is_same_instance(address, &user.address)) {
            None => false,
            // Terraform drops an order between two providers' objects where it makes a cycle.
            Some(_) if user.provider() != used.provider() => true,
            Some(&(_, is_update)) => {
                let is_created_first = self.successor(used).is_some_and(|made| made < delete);
                is_update && !user.is_deposed && !is_created_first
            }
        }
    }

    fn changes_after_round(&self, object: &Object, round: usize) -> bool {
        let changes = [self.written(object), self.deleting(object)];
        changes.into_iter().flatten().any(|change| change.round > round)
    }

    /// The objects that were deleted in a later round than the first.
    pub(super) fn deleted_late(&self) -> impl Iterator<Item = &Object> {
        self.before.iter().filter(|it| self.deleting(it).is_some_and(|delete| delete.round > 0))
    }

    /// Whether the object was replaced in one round and deleted in another.
    pub(super) fn was_deposed_across_rounds(&self, object: &Object) -> bool {
        let moments = self.successor(object).zip(self.deleting(object));
        moments.is_some_and(|(made, delete)| made.round < delete.round)
    }

    fn operations(&self) -> impl Iterator<Item = (Moment, &Operation)> {
        self.rounds.iter().enumerate().flat_map(|(round, Round { operations, .. })| {
            let operations = operations.iter().enumerate();
            operations.map(move |(position, operation)| (Moment { round, position }, operation))
        })
    }

    fn first(&self, is_wanted: impl Fn(&Operation) -> bool) -> Option<Moment> {
        self.operations().find(|(_, operation)| is_wanted(operation)).map(|(moment, _)| moment)
    }

    /// When its create or update ended.
    fn written(&self, object: &Object) -> Option<Moment> {
        self.first(|it| matches!(it.kind, Created | Updated) && it.id == object.id)
    }

    /// When another object was created at its address.
    fn successor(&self, object: &Object) -> Option<Moment> {
        self.first(|it| it.kind == Created && is_same_instance(&it.address, &object.address))
    }

    /// When its delete began.
    fn deleting(&self, object: &Object) -> Option<Moment> {
        self.first(|it| it.kind == Deleting && it.id == object.id)
    }

    /// When its delete ended. The output does not say which of an instance's objects that was.
    fn deleted(&self, object: &Object) -> Option<Moment> {
        let start = self.deleting(object)?;
        let mut later = self.operations().filter(|(moment, _)| *moment > start);
        let end = later
            .find(|(_, it)| it.kind == Deleted && is_same_instance(&it.address, &object.address));
        end.map(|(moment, _)| moment)
    }
}

/// An object keeps its place when its resource gains or loses `count`.
pub(super) fn is_same_instance(one: &str, other: &str) -> bool {
    one.trim_end_matches("[0]") == other.trim_end_matches("[0]")
}
