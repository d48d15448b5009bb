//! How far a dependency on a block reaches: into which instances of a module, and past which others.

use foldhash::HashSet;
use trueform_state::{Mode, ModulePath};
use typed_index_collections::TiVec;

use super::{NodeId, Program, Task};

impl Program<'_> {
    /// How many calls deep the module lies within whose instances alone something in the module at
    /// `user` can depend on the block at `used`.
    pub(crate) fn shared_depth(&self, user: &ModulePath, used: NodeId) -> usize {
        let Some(block) = self.block(used) else { return 0 };
        let names = user.names().iter().zip(block.module.names());
        let mut path = ModulePath::default();
        for (name, _) in names.take_while(|(one, other)| one == other) {
            let inner = path.child(name.clone());
            if self.feeds_back_into(used, &inner) {
                break;
            }
            path = inner;
        }
        path.names().len()
    }

    /// Whether `node`, which is inside the module at `path`, may reach other instances of that
    /// module: through an output of one that feeds a variable, or the settings of a provider.
    fn feeds_back_into(&self, node: NodeId, path: &ModulePath) -> bool {
        let Some(module) = self.configuration.find(path) else { return true };
        let is_variable = |it: &&NodeId| matches!(self.nodes[**it].task, Task::Variable(_));
        let mut entrances =
            self.slots(module).iter().filter(is_variable).chain(self.providers.values());
        entrances.any(|&entrance| self.upstream[entrance].binary_search(&node).is_ok())
    }

    /// The nodes that depend on `used` with no managed resource between. `waiters` are the graph's.
    pub(crate) fn direct_users(
        &self,
        used: NodeId,
        waiters: &TiVec<NodeId, Vec<NodeId>>,
    ) -> HashSet<NodeId> {
        let mut users = HashSet::default();
        let mut pending = waiters[used].clone();
        while let Some(node) = pending.pop() {
            if users.insert(node) && self.mode(node) != Some(Mode::Managed) {
                pending.extend(&waiters[node]);
            }
        }
        users
    }
}
