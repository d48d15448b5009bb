//! Leaving for a later round what cannot be planned yet.
//!
//! A block waits whole, in every instance of its module, and so does all that depends on it.
//!
//! 1. During the walk, `obstacles` decides whether a node waits, and for which blocks' changes.
//!    `unread` finds the replacements that rest only on data that has not been read.
//! 2. After it, `holds` finds what else must wait, so that no object is deleted while one that
//!    waits depends on it. It asks an `index` of the draft, `namesakes`, `sharing` and `exempt`.
//! 3. `way_forward` refuses a plan in which that holds back a change that is waited for, and
//!    gives its `advice`. Or it names the blocks that are `hurried` in a new walk.
//! 4. `withdrawal` takes what waits out of the draft, and `listing` describes it. `dependencies`
//!    mends the records of the objects that wait, for the rounds that order their deletes.
//!
//! The next round plans only the [`Remainder`](crate::plan::Remainder), and keeps the `newcomers`
//! of earlier rounds from being deleted under an old address.

mod advice;
mod dependencies;
mod exempt;
mod holds;
mod hurried;
mod index;
mod listing;
mod namesakes;
mod newcomers;
mod obstacles;
mod sharing;
mod unread;
mod way_forward;
mod withdrawal;

use std::collections::BTreeSet;

use trueform_state::Target;
use trueform_value::Diagnostics;

pub(super) use dependencies::prepare_order;
pub(super) use hurried::Hurried;
pub(super) use obstacles::Obstacles;

use super::Planner;
use super::draft::Needs;
use crate::cause::Cause;
use crate::plan::Round;
use crate::program::{NodeId, Program};
use holds::Held;
use index::Index;

/// Why what waits would wait for ever.
pub(super) enum Impasse {
    /// These nodes wait by choice. They can be planned at once, as Terraform plans them.
    Avoidable(Vec<NodeId>),
    Refused(Diagnostics),
}

impl Planner<'_> {
    /// Ends a walk that met no error. What waits leaves the draft, and is listed in `round`.
    pub(super) async fn close_round(&self, round: &mut Round) -> Result<(), Impasse> {
        let obstacles = self.obstacles.take();
        if obstacles.is_empty() {
            return Ok(());
        }
        let held = {
            let draft = self.draft.borrow();
            let index = Index::new(self, &draft, &obstacles);
            let held = Held::by(&index, obstacles.keys().copied());
            way_forward::check(&index, &obstacles, &held)?;
            held
        };
        let program = self.walk.program;
        let waiting = listing::list(program, &obstacles, &held);
        way_forward::check_progress(round, &waiting, &obstacles)?;
        round.waiting = waiting;
        round.targets = self.targets(obstacles.values().flat_map(|it| it.needs.keys().copied()));
        let replace = self.options.replace.iter();
        round.replace = replace.filter(|it| held.has(program, it)).cloned().collect();
        self.withdraw(&held).await;
        Ok(())
    }

    /// The targets that cover the changes of `nodes`. A target must give each module's key.
    fn targets(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<Target> {
        let work = &self.draft.borrow().work;
        let nodes: BTreeSet<_> = nodes.collect();
        let mut targets = BTreeSet::new();
        for node in nodes {
            let Some(block) = self.walk.program.target(node) else { continue };
            let modules = work.modules_of(node).cloned();
            targets.extend(modules.map(|module| Target { module, ..block.clone() }));
        }
        targets.into_iter().collect()
    }
}

/// The block at `node`, or the module that it expands, as something to wait for.
fn cause_at(program: &Program<'_>, node: NodeId) -> Option<Cause> {
    Some(Cause { resource: program.target(node)?, attribute: None })
}
