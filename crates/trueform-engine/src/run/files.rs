//! Finding the files whose contents a plan rests on.
//!
//! A file counts if what was read from it reaches something that the apply stores. One that feeds
//! only provider blocks and ephemeral values, as a short-lived credential does, may change.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_lang::{FileAnswer, FileRead, note_later_reads};
use trueform_state::Mode;
use trueform_value::Value;

use super::{Run, Site};
use crate::program::{Link, Task};

/// The reads of a plan, by the node that made them. Those with no node always count.
pub(super) type ReadsByNode = HashMap<Option<usize>, BTreeSet<FileRead>>;

impl Run<'_> {
    /// Runs `evaluate`, and notes the files that it reads as those of `node`.
    pub(super) fn reading_for<T>(&self, node: usize, evaluate: impl FnOnce() -> T) -> T {
        self.attribute_reads(None);
        let outcome = evaluate();
        self.attribute_reads(Some(node));
        outcome
    }

    fn attribute_reads(&self, node: Option<usize>) {
        let reads = self.environment.take_reads();
        if !reads.is_empty() {
            self.reads.borrow_mut().entry(node).or_default().extend(reads);
        }
    }

    /// The files that must be as they are now when the plan is applied. `has_work` says whether
    /// the plan has anything for a node to do.
    pub(crate) fn files_relied_on(
        &self,
        has_work: impl Fn(usize) -> bool,
    ) -> BTreeMap<FileRead, FileAnswer> {
        self.attribute_reads(None);
        let reads = self.reads.take();
        if reads.is_empty() {
            return BTreeMap::new();
        }
        let is_stored = self.nodes_that_reach_the_state(has_work);
        let counted = reads.into_iter().filter(|(node, _)| node.is_none_or(|node| is_stored[node]));
        let counted: BTreeSet<_> = counted.flat_map(|(_, reads)| reads).collect();
        let mut answers = self.environment.file_answers();
        answers.retain(|read, _| counted.contains(read));
        answers
    }

    /// Marks each node whose value the apply evaluates again and may store.
    fn nodes_that_reach_the_state(&self, has_work: impl Fn(usize) -> bool) -> Vec<bool> {
        let (program, outputs) = (self.program, self.outputs.borrow());
        let is_exempt = |node: usize| match &program.nodes[node].task {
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
        let is_stored = |&node: &usize| match &program.nodes[node].task {
            Task::Resource(_) | Task::Expand(..) => !is_exempt(node),
            // An output that the plan knows keeps that value.
            Task::Output(output) if program.nodes[node].module == 0 => {
                outputs.get(&output.name).is_some_and(|value| !value.is_wholly_known())
            }
            _ => false,
        };
        let carries_value = |on: usize, link: &Link| match link {
            Link::Reference(_) => !is_exempt(on),
            Link::Whole => matches!(program.nodes[on].task, Task::Output(_)) && !is_exempt(on),
            Link::DependsOn(_) | Link::Provider | Link::Import | Link::Inside => false,
        };
        program.graph.upstream_along((0..program.nodes.len()).filter(is_stored), carries_value)
    }
}

impl Site<'_> {
    /// Notes the files that the provisioners of a create will read. `this` is the planned object.
    pub(crate) fn note_provisioners_files(&self, this: &Value) {
        let scope = self.place().with_this(this);
        for (_, template) in self.resource.provisioners.iter().filter(|(it, _)| !it.on_destroy) {
            template.visit(&mut Vec::new(), &mut |expr, _| note_later_reads(expr, &scope));
        }
    }
}
