//! The blocks that are planned at once, as Terraform plans them, since their waits would not end.

use foldhash::HashSet;

use crate::program::NodeId;

/// Each walk asks the providers again. So after this many, nothing waits by choice.
const MAX_WALKS: usize = 3;

/// What the earlier walks of one plan have found.
#[derive(Default)]
pub(in crate::planning) struct Hurried {
    nodes: HashSet<NodeId>,
    walks: usize,
}

impl Hurried {
    /// Notes that a walk found no way forward while `nodes` waited.
    pub(in crate::planning) fn add(&mut self, nodes: Vec<NodeId>) {
        self.nodes.extend(nodes);
        self.walks += 1;
    }

    pub(super) fn has(&self, node: NodeId) -> bool {
        self.walks >= MAX_WALKS || self.nodes.contains(&node)
    }
}
