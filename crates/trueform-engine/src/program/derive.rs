//! What follows from the finished graph: cycles, dependencies, and inherited settings.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic};

use super::build::Builder;
use super::{Link, Program, Task};

/// A loop is shown in full up to this many steps.
const MAX_STEPS_SHOWN: usize = 30;

/// The union of several lists of upstream resources, by the addresses of those lists.
type Merged = HashMap<Vec<*const usize>, Arc<[usize]>>;

impl Builder<'_, '_> {
    pub(super) fn derive(&mut self) {
        let program = &mut self.program;
        program.upstream = vec![Arc::default(); program.nodes.len()];
        let order = match program.graph.order() {
            Ok(order) => order,
            Err(cycles) => {
                return self.diagnostics.extend(cycles.iter().map(|c| program.explain_cycle(c)));
            }
        };
        let mut merged = Merged::default();
        for &node in &order {
            program.upstream[node] = program.resources_above(node, &mut merged);
        }
        let asks = |node: &usize| program.resource(*node).is_some_and(|r| r.create_before_destroy);
        let creates_first = program.graph.upstream(order.iter().copied().filter(asks));
        for node in order {
            let Some(mode) = program.resource(node).map(|found| found.config.name.mode) else {
                continue;
            };
            let read_after = if mode == Mode::Data { program.read_after(node) } else { Vec::new() };
            let own_references = program.own_references(node);
            if let Task::Resource(resource) = &mut program.nodes[node].task {
                resource.own_references = own_references;
                resource.create_before_destroy = creates_first[node] && mode == Mode::Managed;
                resource.read_after = read_after;
            }
        }
    }
}

impl Program<'_> {
    /// A list that adds nothing to one already made is shared, so long chains stay cheap.
    fn resources_above(&self, node: usize, merged: &mut Merged) -> Arc<[usize]> {
        let mut direct: Vec<usize> = self.graph.waits(node).iter().map(|(on, _)| *on).collect();
        direct.sort_unstable();
        direct.dedup();
        let mut lists: Vec<_> = direct.iter().map(|&on| &self.upstream[on]).collect();
        lists.retain(|list| !list.is_empty());
        lists.sort_by_key(|list| (list.len(), list.as_ptr()));
        lists.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let addresses: Vec<_> = lists.iter().map(|list| list.as_ptr()).collect();
        let mut above = lists.pop().cloned().unwrap_or_default();
        if !lists.is_empty() {
            let others = lists.into_iter().flat_map(|list| list.iter());
            above = merged.entry(addresses).or_insert_with(|| extended(above, others)).clone();
        }
        extended(above, direct.iter().filter(|&&on| self.block(on).is_some()))
    }

    /// A read waits for the managed resources that it refers to or depends on directly, and for
    /// all that lie behind the `depends_on` of a module around it. With conditions, it waits for
    /// everything.
    fn read_after(&self, node: usize) -> Vec<usize> {
        let is_managed =
            |node: usize| self.block(node).is_some_and(|at| at.resource.mode == Mode::Managed);
        let mut found = Vec::new();
        if let Some(lifecycle) = self.resource(node).map(|resource| &resource.config.lifecycle)
            && !(lifecycle.preconditions.is_empty() && lifecycle.postconditions.is_empty())
        {
            found.extend(self.upstream[node].iter());
        }
        let around = |&inner: &usize| Some(self.modules[self.nodes[inner].module].bounds?.0);
        for holder in std::iter::successors(Some(node), around) {
            for (on, link) in self.graph.waits(holder) {
                match link {
                    Link::DependsOn(_) if holder != node || self.block(*on).is_none() => {
                        found.extend(self.upstream[*on].iter().chain([on]))
                    }
                    Link::DependsOn(_) => found.push(*on),
                    Link::Reference(_) if holder == node => found.push(*on),
                    _ => {}
                }
            }
        }
        found.retain(|&other| is_managed(other));
        found.sort_unstable();
        found.dedup();
        found
    }

    fn explain_cycle(&self, cycle: &[usize]) -> Diagnostic {
        let steps = self.graph.shortest_loop(cycle);
        let next = steps.iter().cycle().skip(1).map(|(node, _)| *node);
        let mut detail = String::from("Each of these needs the next, so none can go first:");
        for ((node, link), next) in steps.iter().zip(next).take(MAX_STEPS_SHOWN) {
            let (node, next) = (self.describe(*node), self.describe(next));
            let _infallible = match link {
                Link::Reference(at) => write!(detail, "\n  {node} refers to {next} ({at})"),
                Link::DependsOn(at) => write!(detail, "\n  {node} depends on {next} ({at})"),
                Link::Provider => write!(detail, "\n  {node} uses {next}"),
                Link::Import | Link::Inside => write!(detail, "\n  {node} needs {next}"),
                Link::Whole => write!(detail, "\n  {node}, as a whole, includes {next}"),
            };
        }
        if let Some(more) = steps.len().checked_sub(MAX_STEPS_SHOWN).filter(|more| *more > 0) {
            detail += &format!("\n  ... and {more} more");
        }
        let mut error =
            Diagnostic::error(Code::Cycle, "Cycle", detail + "\nRemove one of these links.");
        error.span = steps.iter().find_map(|(_, link)| match link {
            Link::Reference(span) | Link::DependsOn(span) => Some(span.clone()),
            _ => None,
        });
        error
    }
}

/// The sorted `list` with `more` added, which is `list` itself if that adds nothing.
fn extended<'a>(list: Arc<[usize]>, more: impl Iterator<Item = &'a usize>) -> Arc<[usize]> {
    let mut all: Vec<usize> = more.filter(|it| list.binary_search(it).is_err()).copied().collect();
    if all.is_empty() {
        return list;
    }
    all.extend(list.iter());
    all.sort();
    all.dedup();
    all.into()
}
