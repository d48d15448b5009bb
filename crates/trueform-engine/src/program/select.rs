//! Which nodes and instances a plan covers, under `-target` and `-exclude`.

use foldhash::HashSet;
use trueform_state::{BlockAddress, InstanceAddress, Target};

use super::{Program, Task};
use crate::Selection;

/// A [`Selection`], indexed so that a question about one address does not read every target.
pub(crate) struct Selector<'s> {
    selection: &'s Selection,
    targets: HashSet<&'s Target>,
    without_keys: HashSet<Target>,
}

impl<'s> Selector<'s> {
    pub(crate) fn new(selection: &'s Selection) -> Self {
        let targets = match selection {
            Selection::All => &[][..],
            Selection::Only(targets) | Selection::Except(targets) => targets,
        };
        let without_keys = targets.iter().map(Target::without_keys).collect();
        Self { selection, targets: targets.iter().collect(), without_keys }
    }

    /// Whether the flags themselves choose `instance`, whatever else may need it.
    pub(crate) fn chooses(&self, instance: &InstanceAddress) -> bool {
        let is_named = || instance.enclosing().iter().any(|target| self.targets.contains(target));
        match self.selection {
            Selection::All => true,
            Selection::Only(_) => is_named(),
            Selection::Except(_) => !is_named(),
        }
    }

    /// Whether some instance of `block` could be in a target.
    fn touches(&self, block: &BlockAddress) -> bool {
        block.enclosing().iter().any(|target| self.without_keys.contains(target))
    }
}

pub(crate) struct Coverage<'s> {
    selector: Selector<'s>,
    /// The nodes that run.
    pub(crate) nodes: Vec<bool>,
}

impl<'s> Coverage<'s> {
    pub(crate) fn new(program: &Program<'_>, selection: &'s Selection) -> Self {
        let selector = Selector::new(selection);
        let all = || 0..program.nodes.len();
        let touched = || {
            all().filter(|&node| {
                let block = match &program.nodes[node].task {
                    Task::Import(import) if import.provider.is_some() => Some(&import.config.block),
                    _ => program.block(node),
                };
                block.is_some_and(|block| selector.touches(block))
            })
        };
        let nodes = match selection {
            Selection::All => vec![true; program.nodes.len()],
            Selection::Only(_) => {
                let needed = program.graph.upstream(touched());
                let unneeded = all().filter(|&it| program.resource(it).is_some() && !needed[it]);
                let uses_unneeded = program.graph.downstream(unneeded);
                let follows = |&node: &usize| {
                    let is_met = !program.upstream[node].is_empty() && !uses_unneeded[node];
                    match program.nodes[node].task {
                        Task::Output(_) => is_met && program.nodes[node].module == 0,
                        Task::Check(_) => is_met,
                        _ => needed[node],
                    }
                };
                program.graph.upstream(all().filter(follows))
            }
            Selection::Except(_) => {
                let left_out = program.graph.downstream(touched());
                let mut nodes: Vec<bool> = left_out.iter().map(|is_out| !is_out).collect();
                // A block that loses only some instances still runs, unless it follows another.
                for node in touched() {
                    nodes[node] = program.graph.waits(node).iter().all(|(on, _)| !left_out[*on]);
                }
                nodes
            }
        };
        Self { selector, nodes }
    }

    /// Whether an instance of a block that runs is covered. A block that runs only because a
    /// target needs it is covered whole.
    pub(crate) fn has(&self, instance: &InstanceAddress) -> bool {
        let is_only = matches!(self.selector.selection, Selection::Only(_));
        self.selector.chooses(instance) || (is_only && !self.selector.touches(&instance.block()))
    }
}
