//! Finding the objects that stay and use one that a partial plan deletes.
//!
//! A state lists dependencies by block, so a user counts as using every object of such a block. The
//! exception is the common case of two blocks with the same keys: a user that holds the object of
//! its own key uses only those objects of which it holds something.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use trueform_state::{Attributes, BlockAddress, InstanceAddress, InstanceKey, ModuleAddress};
use trueform_state::{ObjectAddress, Record, Target};
use trueform_value::Value;

use crate::leaves;
use crate::plan::{ChangeId, Plan};
use crate::selection::Selector;

/// The most objects that one message names.
pub(super) const MAX_NAMED: usize = 20;

/// The objects of one block: in one instance of its module, or in all.
type Reach<'p> = (BlockAddress, Option<&'p ModuleAddress>);

/// The deletes in one [`Reach`], and the users that may use any of their objects.
#[derive(Default)]
struct Group<'p> {
    deletes: Vec<ChangeId>,
    users: Vec<&'p ObjectAddress>,
}

/// For each string in the objects of one block: the object that has it, unless several do.
type Owners<'p> = HashMap<String, Option<&'p ObjectAddress>>;

/// The users of each object that is deleted, and is not a target.
pub(super) struct Users<'p> {
    plan: &'p Plan,
    deletes: HashMap<&'p ObjectAddress, ChangeId>,
    groups: HashMap<Reach<'p>, Group<'p>>,
    /// For each block that has such a delete.
    owners: HashMap<BlockAddress, Owners<'p>>,
    /// The users that hold something of a delete's own object.
    holders: HashMap<ChangeId, Vec<&'p ObjectAddress>>,
}

impl<'p> Users<'p> {
    /// What `replace` names counts as a target. The `dropped` deletes do not count at all.
    pub(super) fn new(
        plan: &'p Plan,
        replace: &[InstanceAddress],
        dropped: &HashSet<ChangeId>,
    ) -> Self {
        let selector = Selector::new(&plan.selection);
        let replace: HashSet<_> = replace.iter().collect();
        let mut deletes = HashMap::default();
        let mut groups: HashMap<_, Group<'_>> = HashMap::default();
        let mut owners: HashMap<_, Owners<'_>> = HashMap::default();
        for (id, change) in plan.changes_with_ids().filter(|(_, it)| it.deletes_now()) {
            let instance = &change.address.instance;
            if dropped.contains(&id) || selector.chooses(instance) || replace.contains(instance) {
                continue;
            }
            deletes.insert(&change.address, id);
            for within in [None, Some(&instance.module)] {
                groups.entry((instance.block(), within)).or_default().deletes.push(id);
            }
            owners.entry(instance.block()).or_default();
        }
        for (address, record) in &plan.prior_state.objects {
            let Some(owners) = owners.get_mut(&address.instance.block()) else { continue };
            for text in strings_in(record) {
                owners.entry(text).and_modify(|owner| *owner = None).or_insert(Some(address));
            }
        }
        Self { plan, deletes, groups, owners, holders: HashMap::default() }
    }

    /// An object that is found to be in use stays too, and so is a user in its turn.
    pub(super) fn add_all(&mut self, mut staying: Vec<&'p ObjectAddress>) {
        let mut in_use = HashSet::default();
        while let Some(user) = staying.pop() {
            let Some(record) = self.plan.prior_state.objects.get(user) else { continue };
            for id in self.add(user, record) {
                if in_use.insert(id) {
                    staying.push(&self.plan.change(id).address);
                }
            }
        }
    }

    /// Gives the deletes of what `user` uses, but perhaps not those that were given before.
    fn add(&mut self, user: &'p ObjectAddress, record: &Record) -> Vec<ChangeId> {
        let own = user.instance.block();
        let has_deletes = |block: &&BlockAddress| **block != own && self.owners.contains_key(block);
        let blocks: Vec<_> = record.dependencies.iter().filter(has_deletes).collect();
        if blocks.is_empty() {
            return Vec::new();
        }
        let strings = strings_in(record);
        let mut used = Vec::new();
        for block in blocks {
            let held = strings.iter().filter_map(|text| *self.owners[block].get(text)?);
            let held: BTreeSet<_> = held.collect();
            let within =
                if block.module == own.module { Some(&user.instance.module) } else { None };
            if held.iter().any(|it| share_a_key(&it.instance, &user.instance)) {
                for &id in held.iter().filter_map(|object| self.deletes.get(object)) {
                    self.holders.entry(id).or_default().push(user);
                    used.push(id);
                }
            } else if let Some(group) = self.groups.get_mut(&(block.clone(), within)) {
                if group.users.is_empty() {
                    used.extend(&group.deletes);
                }
                group.users.push(user);
            }
        }
        used
    }

    /// Each delete that has users, with some or all of them.
    pub(super) fn of_each_delete(&self) -> BTreeMap<ChangeId, Vec<Target>> {
        let grouped =
            self.groups.values().flat_map(|it| it.deletes.iter().map(|id| (id, &it.users)));
        let mut in_use: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (&id, users) in self.holders.iter().chain(grouped).filter(|it| !it.1.is_empty()) {
            let users = users.iter().take(MAX_NAMED).map(|it| Target::from(it.instance.clone()));
            in_use.entry(id).or_default().extend(users);
        }
        in_use.into_iter().map(|(id, users)| (id, users.into_iter().collect())).collect()
    }
}

/// Whether two instances have a key in common, beyond those of the module instances that hold both.
fn share_a_key(one: &InstanceAddress, other: &InstanceAddress) -> bool {
    let pairs = one.module.steps().iter().zip(other.module.steps());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let keys = |instance: &InstanceAddress| -> BTreeSet<InstanceKey> {
        let of_modules = instance.module.steps().iter().skip(shared).map(|(_, key)| key);
        of_modules.chain([&instance.key]).filter(|key| !key.is_none()).cloned().collect()
    };
    !keys(one).is_disjoint(&keys(other))
}

fn strings_in(record: &Record) -> BTreeSet<String> {
    let mut strings = BTreeSet::new();
    if let Attributes::Json(json) = &record.attributes {
        leaves::visit("", &Value::string(json.clone()), &mut |leaf| {
            if leaf.is_string {
                strings.insert(leaf.text.to_owned());
            }
        });
    }
    strings
}
