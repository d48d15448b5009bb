//! Whether an old object may be the very one that a plan creates under another address.
//!
//! Such a delete cannot be left for later, since it would then remove the new object.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use trueform_value::Text;

use crate::leaves::attribute_of;
use crate::names::{Suspicion, are_kindred};
use crate::order::Contests;
use crate::plan::{Change, ChangeId, Plan};
use crate::pool::Pool;
use crate::program::Program;

pub(super) struct Reuse<'r> {
    pool: &'r Pool,
    plan: &'r Plan,
    /// The deletes of the objects whose names the plan knows to be taken.
    contested: HashSet<ChangeId>,
    /// For each type, the arguments that are set and not known in some create.
    unknown: BTreeMap<&'r Text, BTreeSet<&'r str>>,
}

impl<'r> Reuse<'r> {
    pub(super) fn new(
        pool: &'r Pool,
        program: &Program<'_>,
        plan: &'r Plan,
        contests: &Contests,
    ) -> Self {
        let mut unknown: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for change in plan.changes.iter().filter(|change| change.action.creates()) {
            let arguments = unknown_arguments(program, change);
            unknown.entry(&change.resource().type_name).or_default().extend(arguments);
        }
        let contested = contests.iter().flat_map(|contest| &contest.deletes).copied().collect();
        Self { pool, plan, contested, unknown }
    }

    pub(super) fn is_possible(&self, delete: ChangeId) -> bool {
        let change = self.plan.change(delete);
        // A replacement that creates first deletes afterwards in any plan.
        change.is_removal()
            && (self.contested.contains(&delete) || self.may_lose_name_to_unknown(change))
    }

    fn may_lose_name_to_unknown(&self, change: &Change) -> bool {
        let type_name = &change.resource().type_name;
        let names = change.old_names(self.pool, Suspicion::Low).unwrap_or_default();
        let likely = names.iter().filter(|name| name.is_likely);
        let arguments: Vec<_> =
            likely.flat_map(|it| it.texts.keys()).map(|it| attribute_of(it)).collect();
        let mut kindred = self.unknown.iter().filter(|(other, _)| are_kindred(type_name, other));
        kindred.any(|(_, unknown)| arguments.iter().any(|argument| unknown.contains(argument)))
    }
}

fn unknown_arguments<'c>(program: &Program<'_>, change: &'c Change) -> Vec<&'c str> {
    let node = program.node_of_instance(&change.address.instance);
    let Some(resource) = node.and_then(|node| program.resource(node)) else { return Vec::new() };
    let mut unknown = Vec::new();
    for (name, value) in change.after.as_entries().into_iter().flat_map(|all| all.iter()) {
        if !value.is_wholly_known() {
            resource.template.visit_member(name, &mut |_, _| unknown.push(&**name));
        }
    }
    unknown
}
