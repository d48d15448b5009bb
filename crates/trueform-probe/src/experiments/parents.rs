//! Moving an object from one that it refers to, to another of the same type.

use trueform_state::ResourceName;
use trueform_value::Text;

use super::Suite;
use super::moves::MoveOutcome;
use super::queue::Experiment;
use super::run::ExperimentRun;
use crate::examples::{Example, Reparented};
use crate::inputs::{Restraint, VariationKind, Varier};
use crate::policy::Policy;
use crate::term::{Arguments, Member};
use crate::trials::{Fixtures, Session, WatchedEngine};

impl Suite {
    pub(super) fn plan_reparentings(&mut self, session: &Session<'_>, policy: &Policy) {
        let example = &self.example;
        // With no name of its own, the object may go by its parent.
        if example.is_as_written() {
            return;
        }
        let varier = Varier::new(example, policy);
        let may_move = |name: &Text| {
            let member = Member::find(&example.schema.block, name);
            let restraint = member.and_then(|member| varier.restraint(member, name));
            restraint.is_none_or(|why| why == Restraint::Reference)
        };
        for Reparented { spare, arguments } in session.folder.reparentings(example) {
            let is_wanted = |name: &Text| session.options.varies(example, name);
            if changed(example, &arguments).all(may_move)
                && changed(example, &arguments).any(is_wanted)
            {
                self.queue.push(2, Experiment::Reparent(spare.name.clone()));
            }
        }
    }

    /// Makes the spare. It gives the arguments that refer to it, and one whose value they change.
    pub(super) async fn prepare_reparenting(
        &mut self,
        session: &Session<'_>,
        watched_engine: &mut WatchedEngine,
        fixtures: &mut Fixtures,
        spare: &ResourceName,
    ) -> Option<(Arguments, Text)> {
        let example = &self.example;
        let mut all = session.folder.reparentings(example).into_iter();
        let moved = all.find(|moved| moved.spare.name == *spare)?;
        if fixtures.add_spare(session, watched_engine, example, &moved).await.is_err() {
            self.coverage.gap(&format!("moves: no second {} could be made", spare.type_name));
            return None;
        }
        let values = |arguments| session.folder.resolved(arguments, Some(&fixtures.pins));
        let (old, new) = (values(&example.arguments), values(&moved.arguments));
        let member = changed(example, &moved.arguments).find(|it| old.get(*it) != new.get(*it))?;
        Some((moved.arguments.clone(), member.clone()))
    }

    pub(super) async fn reparent(
        &mut self,
        run: &mut ExperimentRun<'_>,
        to: &Arguments,
        member: &Text,
    ) {
        run.focus = Some(member.to_string());
        let paths = match run.round_trip(&run.example.arguments, to, VariationKind::Other).await {
            MoveOutcome::Accepted { .. } | MoveOutcome::Faulty => &mut self.coverage.varied,
            MoveOutcome::Refused(_) => &mut self.coverage.refused,
            MoveOutcome::CutOff => return,
        };
        paths.insert(member.to_string());
    }
}

fn changed<'a>(example: &'a Example, moved: &'a Arguments) -> impl Iterator<Item = &'a Text> {
    moved.keys().filter(|name| moved.get(*name) != example.arguments.get(*name))
}
