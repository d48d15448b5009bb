//! Keeping `-target` from deleting an object that another, which the plan leaves out, still uses.
//!
//! A block that a target needs is planned whole. Terraform makes its deletes whoever else depends
//! on them. Here only an object that is itself a target is deleted under its users.

use std::sync::Arc;

use trueform_state::{InstanceAddress, ObjectAddress, Target};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::reuse::Reuse;
use super::users::{MAX_NAMED, Users};
use crate::order::{Contests, Steps, untargeted_deletes};
use crate::plan::{Action, ChangeId, Plan, PlanMode};
use crate::pool::Pool;
use crate::program::{Coverage, Program};
use crate::selection::{Selection, shell_word, target_flags};

/// Takes out of a targeted plan the deletes that nothing waits for, and those of objects in use. It
/// fails if a target cannot do without one of the latter. `replace` is what `-replace` names.
pub(in crate::planning) fn settle_targeted_deletes(
    pool: &Pool,
    program: &Program<'_>,
    plan: &mut Plan,
    replace: &[InstanceAddress],
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    if plan.mode != PlanMode::Normal || !matches!(plan.selection, Selection::Only(_)) {
        return Some(());
    }
    let steps = diagnostics.take(Steps::new(program, plan))?;
    let contests = Contests::new(pool, &steps);
    let name_holders = contests.likely().flat_map(|it| &it.deletes).copied().collect();
    let mut dropped = diagnostics.take(untargeted_deletes(program, plan, &name_holders))?;

    let mut users = Users::new(program, plan, replace, &dropped);
    let coverage = Coverage::new(program, &plan.selection);
    let is_covered = |instance: &InstanceAddress| {
        let node = program.node_of_instance(instance);
        node.is_some_and(|node| coverage.nodes.contains(node)) && coverage.has(instance)
    };
    let left_out = plan.prior_state.objects.keys().filter(|it| !is_covered(&it.instance));
    users.add_all(left_out.chain(dropped.iter().map(|&id| &plan.change(id).address)).collect());

    let reuse = Reuse::new(pool, program, plan, &contests);
    let mut errors = Diagnostics::new();
    let mut kept = Vec::new();
    let mut put_off = Vec::new();
    for (id, users) in users.of_each_delete() {
        let change = plan.change(id);
        if change.action == Action::DeleteThenCreate || reuse.is_possible(id) {
            errors.push(refusal(&change.address, &users));
        } else {
            kept.push((&change.address, users[0].clone()));
            dropped.insert(id);
            if change.is_removal() {
                put_off.push(change.address.clone());
            }
        }
    }
    diagnostics.take(errors.into_result(()))?;
    diagnostics.extend(kept_warning(&kept));

    for address in put_off {
        if let Some(record) = plan.prior_state.objects.get_mut(&address) {
            Arc::make_mut(record).notes.is_put_off = true;
        }
    }
    let changes = (0..).map(ChangeId::from).zip(std::mem::take(&mut plan.changes));
    let revised = changes
        .filter_map(|(id, it)| if dropped.contains(&id) { it.without_delete() } else { Some(it) });
    plan.changes = revised.collect();
    Some(())
}

fn refusal(object: &ObjectAddress, users: &[Target]) -> Diagnostic {
    let detail = format!(
        "A target needs the delete of {object}, and {} still uses that. Plan without -target, or \
         take in its users:\n  {}\nTo delete it under them, make it a target too:\n  -target={}",
        users[0],
        target_flags(users),
        shell_word(&object.instance),
    );
    Diagnostic::error(Code::PartialPlan, "A partial plan would delete an object in use", detail)
}

fn kept_warning(kept: &[(&ObjectAddress, Target)]) -> Option<Diagnostic> {
    if kept.is_empty() {
        return None;
    }
    let mut detail = String::from("Their deletes are left for a plan that covers their users:");
    for (object, user) in kept.iter().take(MAX_NAMED) {
        detail += &format!("\n  {object}, used by {user}");
    }
    if kept.len() > MAX_NAMED {
        detail += &format!("\n  and {} more", kept.len() - MAX_NAMED);
    }
    Some(Diagnostic::warning(Code::PartialPlan, "Some old objects stay", detail))
}
