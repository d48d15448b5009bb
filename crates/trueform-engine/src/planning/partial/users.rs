//! Finding the objects that stay and use one that a partial plan deletes.
//!
//! A state lists dependencies by block, and indirect ones too. A user counts as using every object
//! of such a block that is within its reach or whose id it holds, with two exceptions:
//!
//! - If its block depends on the other only through a third, it uses only those whose ids it holds.
//! - If it holds the object that has its own key, it uses only those of which it holds a value.
//!   To hold the key itself shows nothing, since any block may write `each.key`.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use trueform_state::{InstanceAddress, InstanceKey, ModuleAddress, ModulePath};
use trueform_state::{ObjectAddress, Record, Target};

use crate::plan::{ChangeId, Plan};
use crate::program::{NodeId, Program};
use crate::selection::Selector;

/// The most objects that one message names.
pub(super) const MAX_NAMED: usize = 20;

/// The deletes of one block in one instance of a module, and the users that may use any of them.
#[derive(Default)]
struct Group<'p> {
    deletes: Vec<ChangeId>,
    users: Vec<&'p ObjectAddress>,
}

/// A block with an object that is deleted, and is not a target.
#[derive(Default)]
struct UsedBlock<'p> {
    /// By each instance of a module that holds the objects, at any depth.
    groups: HashMap<ModuleAddress, Group<'p>>,
    /// For each string in its objects: the object that has it, unless several do.
    owners: HashMap<String, Option<&'p ObjectAddress>>,
    by_id: HashMap<String, Vec<&'p ObjectAddress>>,
    direct_users: HashSet<NodeId>,
    /// [`Program::shared_depth`], for each module that has been asked about.
    depths: HashMap<ModulePath, usize>,
}

/// The users of each object that is deleted, and is not a target.
pub(super) struct Users<'p> {
    program: &'p Program<'p>,
    plan: &'p Plan,
    deletes: HashMap<&'p ObjectAddress, ChangeId>,
    blocks: HashMap<NodeId, UsedBlock<'p>>,
    /// The users that hold something of a delete's own object.
    holders: HashMap<ChangeId, Vec<&'p ObjectAddress>>,
}

impl<'p> Users<'p> {
    /// What `replace` names counts as a target. The `dropped` deletes do not count at all.
    pub(super) fn new(
        program: &'p Program<'p>,
        plan: &'p Plan,
        replace: &[InstanceAddress],
        dropped: &HashSet<ChangeId>,
    ) -> Self {
        let selector = Selector::new(&plan.selection);
        let replace: HashSet<_> = replace.iter().collect();
        let mut deletes = HashMap::default();
        let mut blocks: HashMap<_, UsedBlock<'_>> = HashMap::default();
        for (id, change) in plan.changes_with_ids().filter(|(_, it)| it.deletes_now()) {
            let instance = &change.address.instance;
            if dropped.contains(&id) || selector.chooses(instance) || replace.contains(instance) {
                continue;
            }
            let Some(node) = program.node_of_instance(instance) else { continue };
            deletes.insert(&change.address, id);
            let groups = &mut blocks.entry(node).or_default().groups;
            for depth in 0..=instance.module.steps().len() {
                groups.entry(instance.module.ancestor(depth)).or_default().deletes.push(id);
            }
        }
        for (address, record) in &plan.prior_state.objects {
            let node = program.node_of_instance(&address.instance);
            if let Some(block) = node.and_then(|node| blocks.get_mut(&node)) {
                block.add_object(address, record);
            }
        }
        let waiters = program.graph.waiters();
        for (&node, block) in &mut blocks {
            block.direct_users = program.direct_users(node, &waiters);
        }
        Self { program, plan, deletes, blocks, holders: HashMap::default() }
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
        let program = self.program;
        let own = program.node_of_instance(&user.instance);
        let strings = LazyCell::new(|| record.strings());
        let mut used = Vec::new();
        for &node in record.dependencies.iter().filter_map(|block| program.blocks.get(block)) {
            let Some(block) = self.blocks.get_mut(&node).filter(|_| Some(node) != own) else {
                continue;
            };
            let is_indirect = own.is_some_and(|own| {
                program.upstream[own].binary_search(&node).is_ok()
                    && !block.direct_users.contains(&own)
            });
            let mut held = block.with_own_ids_in(&strings);
            let uses_only_held = if is_indirect {
                held.extend(block.with_ids_in(&strings));
                true
            } else if block.has_counterpart_in(&strings, &user.instance) {
                held.extend(block.with_values_in(&strings));
                true
            } else {
                false
            };
            for &id in held.iter().filter_map(|object| self.deletes.get(object)) {
                self.holders.entry(id).or_default().push(user);
                used.push(id);
            }
            if uses_only_held {
                continue;
            }
            let module = &user.instance.module;
            let depth = block.depths.entry(module.path());
            let depth = *depth.or_insert_with_key(|path| program.shared_depth(path, node));
            if let Some(group) = block.groups.get_mut(&module.ancestor(depth)) {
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
        let groups = self.blocks.values().flat_map(|block| block.groups.values());
        let grouped = groups.flat_map(|it| it.deletes.iter().map(|id| (id, &it.users)));
        let mut in_use: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (&id, users) in self.holders.iter().chain(grouped).filter(|it| !it.1.is_empty()) {
            let users = users.iter().take(MAX_NAMED).map(|it| Target::from(it.instance.clone()));
            in_use.entry(id).or_default().extend(users);
        }
        in_use.into_iter().map(|(id, users)| (id, users.into_iter().collect())).collect()
    }
}

impl<'p> UsedBlock<'p> {
    fn add_object(&mut self, address: &'p ObjectAddress, record: &Record) {
        for text in record.strings() {
            self.owners.entry(text).and_modify(|owner| *owner = None).or_insert(Some(address));
        }
        if let Some(id) = record.id() {
            self.by_id.entry(id).or_default().push(address);
        }
    }

    fn with_ids_in(&self, strings: &BTreeSet<String>) -> BTreeSet<&'p ObjectAddress> {
        strings.iter().filter_map(|text| self.by_id.get(text)).flatten().copied().collect()
    }

    /// The objects whose ids are among `strings`, or are parts of one, as in a URL. An id that
    /// several have points to none.
    fn with_own_ids_in(&self, strings: &BTreeSet<String>) -> BTreeSet<&'p ObjectAddress> {
        let is_separator = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
        let texts = strings.iter().flat_map(|text| text.split(is_separator).chain([&**text]));
        let owners = texts.filter_map(|text| self.by_id.get(text));
        owners.filter(|owners| owners.len() == 1).flatten().copied().collect()
    }

    fn with_values_in(&self, strings: &BTreeSet<String>) -> BTreeSet<&'p ObjectAddress> {
        strings.iter().filter_map(|text| *self.owners.get(text)?).collect()
    }

    /// Whether `strings` hold a value, other than the key, of an object that has a key of `user`.
    fn has_counterpart_in(&self, strings: &BTreeSet<String>, user: &InstanceAddress) -> bool {
        strings.iter().any(|text| {
            let Some(Some(owner)) = self.owners.get(text) else { return false };
            let keys = shared_keys(&owner.instance, user);
            !keys.is_empty() && !keys.iter().any(|key| spells(text, key))
        })
    }
}

fn spells(text: &str, key: &InstanceKey) -> bool {
    match key {
        InstanceKey::None => false,
        InstanceKey::Index(index) => text == index.to_string(),
        InstanceKey::Key(name) => text == &**name,
    }
}

/// The keys that two instances have in common, beyond those of the module instances that hold both.
fn shared_keys(one: &InstanceAddress, other: &InstanceAddress) -> BTreeSet<InstanceKey> {
    let pairs = one.module.steps().iter().zip(other.module.steps());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let keys = |instance: &InstanceAddress| -> BTreeSet<InstanceKey> {
        let of_modules = instance.module.steps().iter().skip(shared).map(|(_, key)| key);
        of_modules.chain([&instance.key]).filter(|key| !key.is_none()).cloned().collect()
    };
    &keys(one) & &keys(other)
}
