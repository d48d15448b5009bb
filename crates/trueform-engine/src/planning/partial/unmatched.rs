//! The addresses in `-target` and `-exclude` that stand for nothing, as a misspelt one does.

use foldhash::HashSet;
use trueform_state::{Mode, State, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, did_you_mean};

use crate::plan::{Plan, Subject};
use crate::program::Program;
use crate::selection::Selection;

/// A warning for each. `stored` is the state that `plan` was made from.
pub(in crate::planning) fn unmatched_addresses(
    program: &Program<'_>,
    plan: &Plan,
    stored: &State,
) -> Diagnostics {
    let (flag, targets) = match &plan.selection {
        Selection::All => return Diagnostics::new(),
        Selection::Only(targets) => ("-target", targets),
        Selection::Except(targets) => ("-exclude", targets),
    };
    let objects = stored.objects.keys().chain(plan.prior_state.objects.keys());
    let objects = objects.chain(plan.changes.iter().map(|change| &change.address));
    let instances: HashSet<_> = objects.flat_map(|address| address.instance.enclosing()).collect();

    // The instances of these blocks have not been worked out, so any key may be right.
    let unexpanded = program.blocks.keys().filter(|block| {
        block.resource.mode == Mode::Ephemeral || matches!(plan.selection, Selection::Except(_))
    });
    let unexpanded = unexpanded.chain(plan.round.subjects().filter_map(Subject::block));
    let unexpanded: HashSet<_> = unexpanded.flat_map(|block| block.enclosing()).collect();

    // A later round judges only the keys that the round before could not.
    let waited = plan.round.remainder.as_ref().map(|remainder| {
        let blocks = remainder.subjects.iter().filter_map(Subject::block);
        blocks.flat_map(|block| block.enclosing()).collect::<HashSet<_>>()
    });
    let is_judged = |target: &Target| {
        waited.as_ref().is_none_or(|it| target.has_keys() && it.contains(&target.without_keys()))
    };
    let is_unmatched = |target: &&Target| {
        !instances.contains(*target)
            && !unexpanded.contains(&target.without_keys())
            && is_judged(target)
    };
    let unmatched: Vec<_> = targets.iter().filter(is_unmatched).collect();
    if unmatched.is_empty() {
        return Diagnostics::new();
    }

    let blocks = program.blocks.keys().flat_map(|block| block.enclosing());
    let mut known: Vec<_> =
        blocks.chain(instances.iter().cloned()).map(|it| it.to_string()).collect();
    known.sort_unstable();
    known.dedup();
    let warning = |target: &Target| {
        let hint = did_you_mean(&target.to_string(), &known);
        let detail =
            format!("{flag} names {target}, where no instance is stored or planned.{hint}");
        Diagnostic::warning(Code::Usage, "An address matches nothing", detail)
    };
    unmatched.into_iter().map(warning).collect()
}
