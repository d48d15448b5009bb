//! What a plan leaves for a later round, in words.

use std::collections::BTreeSet;

use trueform_engine::{Plan, Reason, Round, Subject, WaitReason, Waiting, target_flags};

use super::Paint;

/// A line names at most this many of the values that it waits for.
const MAX_NAMED: usize = 3;

pub(super) fn write_waiting(out: &mut String, round: &Round, paint: Paint) {
    if round.waiting.is_empty() {
        return;
    }
    *out += &format!("\n{}\n", paint.bold("Waiting for a later round:"));
    let modules = round.waiting.iter().filter_map(|waiting| match &waiting.subject {
        Subject::Module(module) => Some(module.path()),
        _ => None,
    });
    let modules: BTreeSet<_> = modules.collect();
    // A module's line stands for all that is in it.
    let is_covered = |waiting: &&Waiting| match &waiting.subject {
        Subject::Block(block, _) => modules.contains(&block.module),
        _ => false,
    };
    let mut lines: Vec<_> = round.waiting.iter().filter(|it| !is_covered(it)).collect();
    lines.sort_by_key(|waiting| !waiting.reason.is_first_hand());
    for line in lines {
        *out += &format!("  {}: {}\n", line.subject, why_waiting(line));
    }
    // Terraform does not wait for data. It plans the replacement.
    let needs_target =
        |it: &Waiting| it.reason.is_first_hand() && it.reason != WaitReason::UnreadData;
    if round.number() == 1 && round.waiting.iter().any(needs_target) {
        *out += &format!("\n{}\n", target_hint(round));
    }
}

/// A clause on why something waits.
pub(crate) fn why_waiting(waiting: &Waiting) -> String {
    let awaited = awaited(waiting);
    let why = match waiting.reason {
        WaitReason::Count => format!("its count needs {awaited}"),
        WaitReason::ForEach => format!("its for_each needs {awaited}"),
        WaitReason::Import => format!("an import to it needs {awaited}"),
        WaitReason::ProviderSettings => format!("its provider's settings need {awaited}"),
        WaitReason::ProviderFailure => format!("its provider needs the change to {awaited}"),
        WaitReason::Deferred if waiting.awaits.is_empty() => "its provider defers it".into(),
        WaitReason::Deferred => format!("its provider defers it, and it depends on {awaited}"),
        WaitReason::UnreadData => format!("whether it must be replaced depends on {awaited}"),
        WaitReason::Dependency => format!("it depends on {awaited}"),
        WaitReason::InUse if matches!(waiting.subject, Subject::Delete(_)) => {
            format!("{awaited} still uses it")
        }
        WaitReason::InUse => format!("it must be replaced, and {awaited} still uses it"),
        WaitReason::AfterDelete => format!("it is read after a delete in {awaited}"),
        WaitReason::Namesake => {
            format!("its object may be one of {awaited}, under a new address")
        }
        WaitReason::LateDelete => format!("a late delete must first know the objects of {awaited}"),
        WaitReason::SharedSecret => format!("it shares an ephemeral value with {awaited}"),
        WaitReason::BeforeImport => format!("it may delete an object that {awaited} imports"),
    };
    match &waiting.provider_error {
        Some(error) => format!("{why} (for now it says {error:?})"),
        None => why,
    }
}

fn awaited(waiting: &Waiting) -> String {
    let mut names: Vec<_> =
        waiting.awaits.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    if waiting.awaits.len() > MAX_NAMED {
        names.push(format!("{} more", waiting.awaits.len() - MAX_NAMED));
    }
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

fn target_hint(round: &Round) -> String {
    let flags =
        if round.targets.is_empty() { "-target".into() } else { target_flags(&round.targets) };
    format!("Terraform has no rounds. Here it would need a first apply with {flags}")
}

/// Follows the plan of a round that `apply` has not been given to carry out.
pub(crate) fn not_finished(plan: &Plan, is_saved: bool) -> String {
    let mut text = format!(
        "\nThe apply is not finished: round {} has not been reviewed, and so was not applied.",
        plan.round.number()
    );
    if is_saved {
        return text;
    }
    text += " To go on, make a new plan.";
    let requested = plan.changes.iter().filter(|it| it.reason == Some(Reason::ReplaceByRequest));
    for instance in requested.map(|change| &change.address.instance).chain(&plan.round.replace) {
        text += &format!("\n  It needs -replace for {instance}.");
    }
    text
}
