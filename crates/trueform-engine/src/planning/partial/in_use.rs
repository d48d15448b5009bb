//! Keeping `-target` from deleting an object that another, which the plan leaves out, still uses.
//!
//! A block that a target needs is planned whole. Terraform makes its deletes whoever else depends
//! on them. Here only an object that is itself a target is deleted under its users.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use trueform_state::{Attributes, BlockAddress, InstanceAddress, Mode, ModuleAddress};
use trueform_state::{ObjectAddress, Record, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::leaves;
use crate::order::{Contests, Steps, untargeted_deletes};
use crate::plan::{Action, ChangeId, Plan, PlanMode};
use crate::pool::Pool;
use crate::program::{Coverage, Program};
use crate::selection::{Selection, Selector, shell_word, target_flags};

/// The most objects that one message names.
const MAX_NAMED: usize = 20;

/// Takes out of a targeted plan the deletes that nothing waits for, and those of objects in use. It
/// fails if a target cannot do without one of the latter. `replace` is what `-replace` names.
pub(in crate::planning) fn settle_targeted_deletes(
    pool: &Pool,
    program: &Program<'_>,
    plan: &mut Plan,
    replace: &[InstanceAddress],
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    if plan.mode != PlanMode::Normal || !matches!(plan.selection, Selection::Only(_)) {
        return Some(());
    }
    let steps = diagnostics.take(Steps::new(program, plan))?;
    let name_holders = Contests::new(pool, &steps).likely_deletes();
    let mut dropped = diagnostics.take(untargeted_deletes(program, plan, &name_holders))?;

    let mut search = Search::new(plan, replace, &dropped);
    let coverage = Coverage::new(program, &plan.selection);
    let is_covered = |instance: &InstanceAddress| {
        let node = program.node_of_instance(instance);
        node.is_some_and(|node| coverage.nodes.contains(node)) && coverage.has(instance)
    };
    let left_out = plan.prior_state.objects.keys().filter(|it| !is_covered(&it.instance));
    search.run(left_out.chain(dropped.iter().map(|&id| &plan.change(id).address)).collect());

    let mut errors = Diagnostics::new();
    let mut kept = Vec::new();
    for (id, users) in search.in_use() {
        let change = plan.change(id);
        if change.action == Action::DeleteThenCreate || name_holders.contains(&id) {
            errors.push(refusal(&change.address, &users));
        } else {
            kept.push((&change.address, users[0].clone()));
            dropped.insert(id);
        }
    }
    diagnostics.take(errors.into_result(()))?;
    diagnostics.extend(kept_warning(&kept));

    let changes = (0..).map(ChangeId::from).zip(std::mem::take(&mut plan.changes));
    let revised = changes
        .filter_map(|(id, it)| if dropped.contains(&id) { it.without_delete() } else { Some(it) });
    plan.changes = revised.collect();
    Some(())
}

/// The objects of one block: in one instance of its module, or in all.
type Reach<'p> = (BlockAddress, Option<&'p ModuleAddress>);

/// The deletes in one [`Reach`], and the users that may hold any of their objects.
#[derive(Default)]
struct Group<'p> {
    deletes: Vec<ChangeId>,
    users: Vec<&'p ObjectAddress>,
}

/// Finds the users that stay, for each delete of an object that is not a target.
struct Search<'p> {
    plan: &'p Plan,
    groups: HashMap<Reach<'p>, Group<'p>>,
    /// For each block with such a delete: the id of each of its objects, with its delete if any.
    ids: HashMap<BlockAddress, HashMap<String, Vec<Option<ChangeId>>>>,
    /// The users that hold the very id of a delete's object.
    holders: HashMap<ChangeId, Vec<&'p ObjectAddress>>,
}

impl<'p> Search<'p> {
    fn new(plan: &'p Plan, replace: &[InstanceAddress], dropped: &HashSet<ChangeId>) -> Self {
        let selector = Selector::new(&plan.selection);
        let replace: HashSet<_> = replace.iter().collect();
        let mut groups: HashMap<_, Group<'_>> = HashMap::default();
        let mut ids: HashMap<_, HashMap<_, Vec<_>>> = HashMap::default();
        let mut delete_of = HashMap::default();
        for (id, change) in plan.changes_with_ids().filter(|(_, it)| it.deletes_now()) {
            let instance = &change.address.instance;
            if dropped.contains(&id) || selector.chooses(instance) || replace.contains(instance) {
                continue;
            }
            for within in [None, Some(&instance.module)] {
                groups.entry((instance.block(), within)).or_default().deletes.push(id);
            }
            ids.entry(instance.block()).or_default();
            delete_of.insert(&change.address, id);
        }
        for (address, record) in &plan.prior_state.objects {
            if let Some(ids) = ids.get_mut(&address.instance.block())
                && let Some(id) = record.id()
            {
                ids.entry(id).or_default().push(delete_of.get(address).copied());
            }
        }
        Self { plan, groups, ids, holders: HashMap::default() }
    }

    /// An object that is found to be in use stays, and so is a user in its turn.
    fn run(&mut self, mut staying: Vec<&'p ObjectAddress>) {
        let mut is_kept = HashSet::default();
        while let Some(user) = staying.pop() {
            let Some(record) = self.plan.prior_state.objects.get(user) else { continue };
            for id in self.add_user(user, record) {
                if is_kept.insert(id) {
                    staying.push(&self.plan.change(id).address);
                }
            }
        }
    }

    /// Gives the deletes of what `user` uses, but perhaps not those that were given before. A state
    /// names whole blocks, so it uses every object of one, unless it holds the ids of some.
    fn add_user(&mut self, user: &'p ObjectAddress, record: &Record) -> Vec<ChangeId> {
        let own = user.instance.block();
        let blocks =
            record.dependencies.iter().filter(|it| **it != own && self.ids.contains_key(it));
        let blocks: Vec<_> = blocks.collect();
        if blocks.is_empty() || own.resource.mode != Mode::Managed {
            return Vec::new();
        }
        let strings = strings_in(record);
        let mut used = Vec::new();
        for block in blocks {
            let held = strings.iter().filter_map(|text| self.ids[block].get(text));
            let held: Vec<_> = held.flatten().collect();
            for &id in held.iter().copied().flatten() {
                self.holders.entry(id).or_default().push(user);
                used.push(id);
            }
            let within =
                if block.module == own.module { Some(&user.instance.module) } else { None };
            if held.is_empty()
                && let Some(group) = self.groups.get_mut(&(block.clone(), within))
            {
                if group.users.is_empty() {
                    used.extend(&group.deletes);
                }
                group.users.push(user);
            }
        }
        used
    }

    /// Each delete that has users, with some or all of them.
    fn in_use(&self) -> BTreeMap<ChangeId, Vec<Target>> {
        let held = self.holders.iter();
        let grouped =
            self.groups.values().flat_map(|it| it.deletes.iter().map(|id| (id, &it.users)));
        let mut in_use: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (&id, users) in held.chain(grouped).filter(|(_, users)| !users.is_empty()) {
            let users = users.iter().take(MAX_NAMED).map(|it| Target::from(it.instance.clone()));
            in_use.entry(id).or_default().extend(users);
        }
        in_use.into_iter().map(|(id, users)| (id, users.into_iter().collect())).collect()
    }
}

fn strings_in(record: &Record) -> BTreeSet<String> {
    let mut strings = BTreeSet::new();
    if let Attributes::Json(json) = &record.attributes {
        leaves::visit("", &Value::string(json.clone()), &mut |leaf| {
            strings.insert(leaf.text.to_owned());
        });
    }
    strings
}

fn refusal(object: &ObjectAddress, users: &[Target]) -> Diagnostic {
    let detail = format!(
        "A target needs the delete of {object}, and {} still uses that. Plan without -target, or \
         take in its users:\n  {}\nTo delete it under them, make it a target too:\n  -target={}",
        users[0],
        target_flags(users),
        shell_word(&object.instance),
    );
    Diagnostic::error(Code::PartialPlan, "A partial plan would delete an object in use", detail)
}

fn kept_warning(kept: &[(&ObjectAddress, Target)]) -> Option<Diagnostic> {
    if kept.is_empty() {
        return None;
    }
    let mut detail = String::from("Their deletes are left for a plan that covers their users:");
    for (object, user) in kept.iter().take(MAX_NAMED) {
        detail += &format!("\n  {object}, used by {user}");
    }
    if kept.len() > MAX_NAMED {
        detail += &format!("\n  and {} more", kept.len() - MAX_NAMED);
    }
    Some(Diagnostic::warning(Code::PartialPlan, "Some old objects stay", detail))
}
