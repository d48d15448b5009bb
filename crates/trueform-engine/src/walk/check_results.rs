//! How each condition has come out, in the form that a state keeps.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;

use foldhash::HashMap;
use trueform_state::{CheckKind, CheckResult, CheckStatus, CheckedObject};

use crate::program::{NodeId, Program, Task};

/// The results so far, for each node that has conditions.
pub(crate) struct CheckResults(RefCell<BTreeMap<NodeId, CheckedBlock>>);

struct CheckedBlock {
    kind: CheckKind,
    name: String,
    condition_count: usize,
    /// By address. Absent until the block's instances are known.
    instances: Option<BTreeMap<String, InstanceResults>>,
}

#[derive(Default)]
struct InstanceResults {
    statuses: Vec<CheckStatus>,
    failures: Vec<String>,
}

impl CheckResults {
    pub(super) fn new(program: &Program<'_>) -> Self {
        let mut blocks = BTreeMap::new();
        for (id, node) in program.nodes.iter_enumerated() {
            let (kind, condition_count) = match &node.task {
                Task::Variable(variable) => (CheckKind::Var, variable.validations.len()),
                Task::Output(output) => (CheckKind::Output, output.preconditions.len()),
                Task::Check(check) => (CheckKind::Check, check.assertions.len()),
                Task::Resource(resource) => {
                    let lifecycle = &resource.config.lifecycle;
                    let count = lifecycle.preconditions.len() + lifecycle.postconditions.len();
                    (CheckKind::Resource, count)
                }
                _ => continue,
            };
            if condition_count > 0 {
                let name = program.describe(id);
                blocks.insert(id, CheckedBlock { kind, name, condition_count, instances: None });
            }
        }
        Self(RefCell::new(blocks))
    }

    /// Notes that the instances of `node` are known, even if there are none.
    pub(super) fn begin(&self, node: NodeId) {
        if let Some(block) = self.0.borrow_mut().get_mut(&node) {
            block.instances.get_or_insert_default();
        }
    }

    /// Makes it unknown again which instances `node` has.
    pub(crate) fn forget(&self, node: NodeId) {
        if let Some(block) = self.0.borrow_mut().get_mut(&node) {
            block.instances = None;
        }
    }

    /// Notes that `node` has these instances, whose conditions are unknown until they are noted.
    pub(super) fn expect(&self, node: NodeId, addresses: impl Iterator<Item = impl Display>) {
        if let Some(block) = self.0.borrow_mut().get_mut(&node) {
            let instances = block.instances.get_or_insert_default();
            for address in addresses {
                instances.entry(address.to_string()).or_default();
            }
        }
    }

    /// Notes how one condition of the instance at `address` came out.
    pub(super) fn note(
        &self,
        node: NodeId,
        address: String,
        status: CheckStatus,
        failure: Option<String>,
    ) {
        if let Some(block) = self.0.borrow_mut().get_mut(&node) {
            let results = block.instances.get_or_insert_default().entry(address).or_default();
            results.statuses.push(status);
            results.failures.extend(failure);
        }
    }

    /// In the order of the blocks' names. A block of which the walk has judged nothing has its
    /// result in `earlier`, if that has one.
    pub(crate) fn results(&self, earlier: &[CheckResult]) -> Vec<CheckResult> {
        let earlier: HashMap<_, _> = earlier.iter().map(|result| (&result.block, result)).collect();
        let result = |block: &CheckedBlock| match earlier.get(&block.name) {
            Some(&result)
                if block.instances.as_ref().is_none_or(BTreeMap::is_empty)
                    && result.objects.is_some() =>
            {
                result.clone()
            }
            _ => block.result(),
        };
        let mut results: Vec<_> = self.0.borrow().values().map(result).collect();
        results.sort_by(|a, b| a.block.cmp(&b.block));
        results
    }
}

impl CheckedBlock {
    fn result(&self) -> CheckResult {
        let objects: Option<Vec<_>> = self.instances.as_ref().map(|instances| {
            instances.iter().map(|(address, results)| self.object(address, results)).collect()
        });
        let status = match &objects {
            Some(objects) => worst(objects.iter().map(|object| object.status)),
            None => CheckStatus::Unknown,
        };
        CheckResult { kind: self.kind, block: self.name.clone(), status, objects }
    }

    fn object(&self, address: &str, results: &InstanceResults) -> CheckedObject {
        let mut status = worst(results.statuses.iter().copied());
        if results.statuses.len() < self.condition_count {
            status = status.max(CheckStatus::Unknown);
        }
        CheckedObject { address: address.into(), status, failures: results.failures.clone() }
    }
}

fn worst(statuses: impl Iterator<Item = CheckStatus>) -> CheckStatus {
    statuses.max().unwrap_or(CheckStatus::Pass)
}
