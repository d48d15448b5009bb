//! What a plan says in words about one change.

use trueform_contract::ImportKey;
use trueform_engine::{Action, Change, Handling, Reason, Repeat, shell_word};
use trueform_state::{InstanceAddress, InstanceKey};

use super::diff::quoted;

/// The object, and what will happen to it.
pub(super) fn headline(change: &Change) -> String {
    let address = &change.address;
    let predicate = match (change.action, change.reason) {
        (Action::NoOp, _) => match &change.previous_address {
            Some(old) => return format!("{old} has moved to {address}"),
            None => "will be imported",
        },
        (Action::Create, _) => "will be created",
        (Action::Read, _) => "will be read during apply",
        (Action::Update, _) => "will be updated in-place",
        (Action::Delete, _) => "will be destroyed",
        (Action::Forget, _) => "will be forgotten, and not destroyed",
        (_, Some(Reason::ReplaceBecauseTainted)) => "is tainted, so must be replaced",
        (_, Some(Reason::ReplaceByRequest)) => "will be replaced, as requested",
        (Action::DeleteThenCreate | Action::CreateThenDelete, _) => "must be replaced",
    };
    format!("{address} {predicate}")
}

/// Whatever explains a change, beyond its headline and its values.
pub(super) fn remarks(change: &Change) -> Vec<String> {
    let mut remarks = Vec::new();
    // tfcmt finds a move or an import only on the line after the headline.
    if let Some(old) = &change.previous_address
        && change.action != Action::NoOp
    {
        remarks.push(format!("moved from {old}"));
    }
    match &change.importing {
        Some(ImportKey::Id(id)) => remarks.push(format!("imported from {}", quoted(id))),
        Some(ImportKey::Identity(identity)) => remarks.push(format!("imported from {identity}")),
        None => {}
    }
    if let Some(reason) = change.reason
        && let Some(clause) = because(reason, &change.address.instance)
    {
        remarks.push(format!("because {clause}"));
    }
    if let Some(cause) = &change.cause {
        remarks.push(format!("first caused by the change to {cause}"));
    }
    if change.yields_to_untaint {
        remarks.push(untaint_remark(change));
    }
    if change.action != Action::NoOp {
        remarks.extend(change.repeats.iter().map(repeat_remark));
    }
    if change.address.deposed.is_some() {
        remarks.push("the old object of an earlier replacement".into());
    }
    if change.keeps_old {
        remarks.push("the old object stays until a later plan".into());
    }
    for user in &change.released_by {
        remarks.push(format!("only after {user} has let go of it"));
    }
    remarks
}

fn untaint_remark(change: &Change) -> String {
    let command = format!("trueform untaint {}", shell_word(&change.address));
    match change.reason {
        Some(Reason::ReplaceByTriggers) => {
            format!("owed since an earlier apply; to call it off: {command}")
        }
        _ => format!("it reads as configured; to keep it: {command}"),
    }
}

pub(super) fn repeat_remark(Repeat { path, handling }: &Repeat) -> String {
    match handling {
        Handling::HeldBack => format!("a replacement for {path} is held back"),
        Handling::Planned => format!("the change to {path} repeats an update that did not take"),
        Handling::Skipped => format!("an update of {path} is skipped"),
    }
}

/// Gives `None` for a reason that the headline or the values already show.
fn because(reason: Reason, instance: &InstanceAddress) -> Option<String> {
    let key = &instance.key;
    Some(match reason {
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest => return None,
        Reason::ReplaceByTriggers => "of replace_triggered_by".into(),
        Reason::DeleteBecauseNoResourceConfig | Reason::DeleteBecauseNoMoveTarget => {
            format!("the configuration has no {}", instance.block())
        }
        Reason::DeleteBecauseNoModule => format!("the configuration has no {}", instance.module),
        Reason::DeleteBecauseWrongRepetition if *key == InstanceKey::None => {
            "its block now has count or for_each".into()
        }
        Reason::DeleteBecauseWrongRepetition => format!("its block no longer has keys like {key}"),
        Reason::DeleteBecauseCountIndex => format!("count no longer reaches {key}"),
        Reason::DeleteBecauseEachKey => format!("for_each no longer has {key}"),
        Reason::ReadBecauseConfigUnknown => "some of its arguments are not known yet".into(),
        Reason::ReadBecauseDependencyPending => "it depends on something that will change".into(),
        Reason::ReadBecauseCheckNested => "a check uses it".into(),
    })
}
