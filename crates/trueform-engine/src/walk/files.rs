//! Finding the files whose contents a plan rests on.
//!
//! A file counts if what was read from it reaches something that the apply stores. One that feeds
//! only provider blocks and ephemeral values, as a short-lived credential does, may change.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_config::ModuleId;
use trueform_lang::{Environment, FileAnswer, FileRead, note_later_reads};
use trueform_state::Mode;
use trueform_value::Value;

use super::{Evaluator, ResourceInstance};
use crate::graph::NodeSet;
use crate::program::{Link, NodeId, Task};

/// The reads of a plan, by the node that made them. Those with no node always count.
#[derive(Default)]
pub(super) struct FileReads(RefCell<HashMap<Option<NodeId>, BTreeSet<FileRead>>>);

impl FileReads {
    /// Takes the reads that `environment` has seen since the last call, as those of `node`.
    pub(super) fn collect(&self, environment: &Environment, node: Option<NodeId>) {
        let reads = environment.take_reads();
        if !reads.is_empty() {
            self.0.borrow_mut().entry(node).or_default().extend(reads);
        }
    }
}

/// The files that must be as they are now when the plan is applied. `has_work` says whether the
/// plan has anything for a node to do.
pub(crate) fn files_relied_on(
    evaluator: &Evaluator<'_>,
    has_work: impl Fn(NodeId) -> bool,
) -> BTreeMap<FileRead, FileAnswer> {
    evaluator.reads.collect(&evaluator.environment, None);
    let mut reads = evaluator.reads.0.take();
    if reads.is_empty() {
        return BTreeMap::new();
    }
    let stored = nodes_that_reach_the_state(evaluator, has_work);
    reads.retain(|node, _| node.is_none_or(|node| stored.contains(node)));
    let relied_on: BTreeSet<_> = reads.into_values().flatten().collect();
    let mut answers = evaluator.environment.file_answers();
    answers.retain(|read, _| relied_on.contains(read));
    answers
}

/// The nodes whose values the apply evaluates again and may store.
fn nodes_that_reach_the_state(
    evaluator: &Evaluator<'_>,
    has_work: impl Fn(NodeId) -> bool,
) -> NodeSet<NodeId> {
    let program = evaluator.program;
    let outputs = evaluator.outputs.borrow();
    let is_exempt = |node: NodeId| match &program.nodes[node].task {
        Task::Provider(_) => true,
        Task::Resource(resource) => match resource.config.name.mode {
            Mode::Managed => false,
            // The apply does not read it again.
            Mode::Data => !has_work(node),
            Mode::Ephemeral => true,
        },
        Task::Variable(variable) => variable.ephemeral,
        Task::Output(output) => output.ephemeral,
        _ => false,
    };
    let is_stored = |&node: &NodeId| match &program.nodes[node].task {
        Task::Resource(_) | Task::Expand(..) => !is_exempt(node),
        // An output that the plan knows keeps that value.
        Task::Output(output) if program.nodes[node].module == ModuleId::ROOT => {
            outputs.get(&output.name).is_some_and(|value| !value.is_wholly_known())
        }
        _ => false,
    };
    let carries_value = |_, on, link: &Link| program.passes_value(on, link) && !is_exempt(on);
    program.graph.upstream_along(program.nodes.keys().filter(is_stored), carries_value)
}

/// Notes the files that the provisioners of a create will read.
pub(crate) fn note_provisioner_reads(instance: &ResourceInstance<'_>, planned: &Value) {
    let scope = instance.eval_context().with_self(planned);
    for provisioner in instance.resource.create_provisioners() {
        provisioner.template.visit(&mut |expr, _| note_later_reads(expr, &scope));
    }
}
