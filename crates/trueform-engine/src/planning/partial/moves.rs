//! The moves that a partial plan makes, and those that it leaves for a later one.

use std::collections::BTreeSet;

use trueform_state::{InstanceAddress, State};
use trueform_value::{Code, Diagnostic};

use crate::moves::{MovedFrom, follow};
use crate::plan::{Plan, PlanMode, PlanOptions};
use crate::planning::Planner;
use crate::planning::scope::Scope;
use crate::program::Program;
use crate::selection::{Selection, Selector};

/// Takes out of `moved_from` the moves that the plan has nothing to do with, and gives them. It
/// fails if the plan covers only part of a move. `state` is as all the moves have left it.
pub(in crate::planning) fn take_unrelated_moves(
    program: &Program<'_>,
    options: &PlanOptions,
    state: &State,
    moved_from: &mut MovedFrom,
    as_terraform: bool,
) -> Result<MovedFrom, Diagnostic> {
    if options.selection == Selection::All || moved_from.is_empty() {
        return Ok(MovedFrom::new());
    }
    // A destroy covers what depends on its targets, by their new addresses.
    let mut followed = state.clone();
    follow(&mut followed, moved_from);
    let scope = Scope::new(program, options, &followed);
    let selector = Selector::new(&options.selection);
    let has_targets = matches!(options.selection, Selection::Only(_));
    let is_named = |end: &InstanceAddress| has_targets && selector.chooses(end);
    let runs = |end| program.node_of_instance(end).is_some_and(|node| scope.evaluates(node));
    let is_covered = |end: &InstanceAddress| {
        program.node_of_instance(end).is_some_and(|node| scope.covers(node, &end.current()))
    };

    let mut unrelated = MovedFrom::new();
    let mut missed = BTreeSet::new();
    for (to, from) in &*moved_from {
        let unchosen = [to, from].into_iter().filter(|end| !selector.chooses(end));
        if as_terraform || is_named(to) || is_named(from) {
            missed.extend(unchosen);
        } else if !is_covered(to) && !runs(to) && !runs(from) {
            unrelated.insert(to.clone(), from.clone());
        } else if !has_targets || !(is_covered(to) || can_be_shown_alone(options, to, from)) {
            missed.extend(unchosen);
        }
    }
    if !missed.is_empty() {
        let list: String = missed.iter().map(|address| format!("\n  {address}")).collect();
        let detail = format!("Plan without -target or -exclude, or cover these as well:{list}");
        return Err(Diagnostic::error(
            Code::PartialPlan,
            "A partial plan leaves out a move",
            detail,
        ));
    }
    moved_from.retain(|to, _| !unrelated.contains_key(to));
    Ok(unrelated)
}

/// Whether a move can be made and shown although its object is not planned.
fn can_be_shown_alone(options: &PlanOptions, to: &InstanceAddress, from: &InstanceAddress) -> bool {
    options.mode == PlanMode::Normal && to.resource.type_name == from.resource.type_name
}

impl Planner<'_> {
    /// Adds a change for each object that is moved and not covered. A block that is evaluated sees
    /// such an object at its new address, so the move cannot be left for later.
    pub(in crate::planning) async fn show_uncovered_moves(&self) {
        if self.options.mode != PlanMode::Normal || self.options.selection == Selection::All {
            return;
        }
        let moved =
            self.state.objects.iter().filter(|it| self.moved_from.contains_key(&it.0.instance));
        for (address, record) in moved {
            if let Some(node) = self.walk.program.node_of_instance(&address.instance)
                && !self.scope.covers(node, address)
            {
                self.walk.reporter.take(self.leave_alone(node, address, record).await);
            }
        }
    }
}

/// Gives the objects of the `unrelated` moves their old addresses again, in a finished plan.
pub(in crate::planning) fn put_back(plan: &mut Plan, unrelated: &MovedFrom) {
    if unrelated.is_empty() {
        return;
    }
    let state = &mut plan.prior_state;
    let moved: Vec<_> = state
        .objects
        .extract_if(.., |address, _| unrelated.contains_key(&address.instance))
        .collect();
    for (mut address, record) in moved {
        address.instance = unrelated[&address.instance].clone();
        state.objects.insert(address, record);
    }
    for trigger in &mut plan.triggers {
        if let Some(old) = unrelated.get(&trigger.instance) {
            trigger.instance = old.clone();
        }
    }
}
