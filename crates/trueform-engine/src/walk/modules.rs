//! The instances of modules, which hold the values of their nodes.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::iter::repeat_with;
use std::rc::{Rc, Weak};

use foldhash::HashMap;
use trueform_config::ModuleId;
use trueform_state::{InstanceKey, ModuleAddress};
use trueform_value::{Text, Type, Value};
use typed_index_collections::TiVec;

use super::expansion::{Each, Expansion};
use crate::program::{Node, NodeId, Program, SlotId};

/// The instances of every module that a walk has expanded so far.
pub(crate) struct ModuleInstances {
    pub(super) root: Rc<ModuleInstance>,
    /// In address order.
    by_module: RefCell<TiVec<ModuleId, Vec<Rc<ModuleInstance>>>>,
}

impl ModuleInstances {
    pub(super) fn new(program: &Program<'_>) -> Self {
        let root = Rc::new(ModuleInstance::new(program, ModuleId::ROOT, ModuleAddress::default()));
        let mut by_module: TiVec<ModuleId, _> =
            program.configuration.modules().iter().map(|_| Vec::new()).collect();
        by_module[ModuleId::ROOT].push(root.clone());
        Self { root, by_module: RefCell::new(by_module) }
    }

    pub(crate) fn instances_of(&self, module: ModuleId) -> Vec<Rc<ModuleInstance>> {
        self.by_module.borrow()[module].clone()
    }

    /// The instance of `module` at `address`, if it has one.
    pub(crate) fn find(
        &self,
        module: ModuleId,
        address: &ModuleAddress,
    ) -> Option<Rc<ModuleInstance>> {
        let instances = &self.by_module.borrow()[module];
        let position = instances.binary_search_by(|instance| instance.address.cmp(address)).ok()?;
        Some(instances[position].clone())
    }

    /// The value of `node` in each instance of its module where it has been evaluated.
    pub(crate) fn values_of(
        &self,
        program: &Program<'_>,
        node: NodeId,
    ) -> Vec<(ModuleAddress, Value)> {
        let Node { module, slot, .. } = program.nodes[node];
        let value_in = |instance: &Rc<ModuleInstance>| {
            Some((instance.address.clone(), instance.values[slot].get()?.clone()))
        };
        self.by_module.borrow()[module].iter().filter_map(value_in).collect()
    }

    /// Makes the instances of `called` that the call `name` has in `caller`.
    pub(super) fn add_call(
        &self,
        program: &Program<'_>,
        caller: &Rc<ModuleInstance>,
        name: &Text,
        called: ModuleId,
        expansion: Expansion,
    ) {
        let instance = |each: &Each| {
            let address = caller.address.child(name.clone(), each.key.clone());
            let instance = ModuleInstance {
                each: each.clone(),
                parent: Rc::downgrade(caller),
                ..ModuleInstance::new(program, called, address)
            };
            (each.key.clone(), Rc::new(instance))
        };
        let instances = expansion.each.iter().map(instance).collect();
        let call = Call { expansion, instances, outline: OnceCell::new() };
        self.by_module.borrow_mut()[called].extend(call.instances.values().cloned());
        caller.calls.borrow_mut().insert(called, Rc::new(call));
    }
}

pub(crate) struct ModuleInstance {
    pub(crate) id: ModuleId,
    pub(crate) address: ModuleAddress,
    /// What `count` and `each` mean in the arguments of its call.
    pub(super) each: Each,
    parent: Weak<ModuleInstance>,
    values: TiVec<SlotId, OnceCell<Value>>,
    calls: RefCell<HashMap<ModuleId, Rc<Call>>>,
}

/// The instances that one call makes in one instance of its caller.
pub(super) struct Call {
    pub(super) expansion: Expansion,
    pub(super) instances: BTreeMap<InstanceKey, Rc<ModuleInstance>>,
    outline: OnceCell<Value>,
}

impl Call {
    /// The call's value with each instance unknown, which shows what keys it has.
    pub(super) fn outline(&self) -> Value {
        let unknowns = repeat_with(|| Some(Value::unknown(Type::Dynamic)));
        self.outline.get_or_init(|| self.expansion.assemble(unknowns)).clone()
    }
}

impl ModuleInstance {
    fn new(program: &Program<'_>, id: ModuleId, address: ModuleAddress) -> Self {
        let values = program.slots(id).iter().map(|_| OnceCell::new()).collect();
        Self { values, ..Self::without_values(id, address) }
    }

    /// An instance for a destroy provisioner, which may refer to no node. Its module may be gone.
    pub(crate) fn detached(program: &Program<'_>, address: ModuleAddress) -> Rc<Self> {
        let id = program.configuration.find(&address.path()).unwrap_or(ModuleId::ROOT);
        Rc::new(Self::without_values(id, address))
    }

    fn without_values(id: ModuleId, address: ModuleAddress) -> Self {
        Self {
            id,
            address,
            each: Each::default(),
            parent: Weak::new(),
            values: TiVec::new(),
            calls: RefCell::default(),
        }
    }

    /// The instances of `called` under this one, once its call has been expanded.
    pub(super) fn call(&self, called: ModuleId) -> Option<Rc<Call>> {
        self.calls.borrow().get(&called).cloned()
    }

    pub(super) fn parent(&self) -> Option<Rc<Self>> {
        self.parent.upgrade()
    }

    /// A node that was left out of the walk, or failed in a walk that carries on, is unknown.
    pub(super) fn get(&self, program: &Program<'_>, node: NodeId) -> Value {
        let value = self.values.get(program.nodes[node].slot).and_then(OnceCell::get);
        value.cloned().unwrap_or_else(|| Value::unknown(Type::Dynamic))
    }

    /// A node runs once, so its value is set once.
    pub(super) fn set(&self, program: &Program<'_>, node: NodeId, value: Value) {
        self.values[program.nodes[node].slot].get_or_init(|| value);
    }
}
