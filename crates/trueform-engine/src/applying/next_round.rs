//! Handing on to the next round what this one has left.

use super::Applier;
use crate::plan::{PlanOptions, Remainder, RemainingNodes, Subject};

impl Applier<'_> {
    /// How to plan what waits, once every step is done. `None` if nothing does.
    pub(super) fn next_round(&self) -> Option<PlanOptions> {
        let plan = self.plan;
        let round = &plan.round;
        if round.waiting.is_empty() {
            return None;
        }
        let program = self.walk.program;
        let subjects: Vec<_> = round.waiting.iter().map(|it| self.as_stored(&it.subject)).collect();
        let carried = RemainingNodes::new(program, &subjects).carried(program);
        let carried = program.nodes.keys().filter(|&node| carried.contains(node));
        let values = self.walk.evaluator.values_to_carry(carried);
        let mut created = round.remainder.as_ref().map(|it| it.created.clone()).unwrap_or_default();
        let creates = plan.changes.iter().filter(|change| change.action.creates());
        created.extend(creates.map(|change| change.address.instance.clone()));
        let remainder = Remainder {
            after: round.number(),
            timestamp: plan.timestamp,
            subjects,
            created,
            values,
        };
        Some(PlanOptions {
            skip_refresh: round.skip_refresh,
            skip_repeats: round.skip_repeats,
            selection: plan.selection.clone(),
            replace: round.replace.clone(),
            in_rounds: true,
            remainder: Some(remainder),
            ..PlanOptions::default()
        })
    }

    /// The old object of a replacement has been deposed by now.
    fn as_stored(&self, subject: &Subject) -> Subject {
        if let Subject::Delete(address) = subject
            && let Some(deposed) =
                self.plan.find_change(address).and_then(|it| self.deposed.get(&it))
        {
            return Subject::Delete(deposed.clone());
        }
        subject.clone()
    }
}
