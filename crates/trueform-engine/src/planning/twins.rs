//! Deletes of what seems to be the very object of another address, which stays.
//!
//! That comes about when an earlier apply made the create and not the delete, after a failure or
//! under `-target`.

use foldhash::{HashMap, HashSet};
use trueform_state::ProviderAddress;
use trueform_value::{Code, Diagnostic, Diagnostics, Text};

use crate::leaves::Texts;
use crate::names::Suspicion;
use crate::plan::{Action, Change, Plan};
use crate::pool::{Pool, has_remote_objects};
use crate::record::id_of;
use crate::selection::shell_word;

/// A provider configuration, a type, and an id in lower case. Two objects may share all three.
type Id<'p> = (&'p ProviderAddress, &'p Text, String);

/// A warning for each such delete. It is an error for one that trueform itself has put off, since
/// Terraform would have made that before the create.
pub(super) fn check_twins(pool: &Pool, plan: &Plan) -> Diagnostics {
    let deletes = plan.changes.iter().filter(|change| change.deletes_now());
    let deleted_ids: HashSet<_> = deletes.clone().filter_map(id).collect();
    let key = |change| {
        let id = id(change).filter(|id| deleted_ids.contains(id))?;
        Some((id, names(pool, change)?))
    };
    let stays =
        |it: &&Change| matches!(it.action, Action::NoOp | Action::Update) && it.importing.is_none();
    let staying: HashMap<_, _> =
        plan.changes.iter().filter(stays).filter_map(|it| Some((key(it)?, &it.address))).collect();
    if staying.is_empty() {
        return Diagnostics::new();
    }

    let mut diagnostics = Diagnostics::new();
    for delete in deletes {
        let old = &delete.address;
        let Some(&other) = key(delete).and_then(|key| staying.get(&key)) else { continue };
        let Some(record) = plan.prior_record(delete) else { continue };
        // The refresh has warned of one with that note.
        if other.instance == old.instance || record.notes.taken_over_by.is_some() {
            continue;
        }
        let mut detail = format!(
            "{other} has the id and the name of {old}. If they are one remote object, deleting the \
             one deletes the other."
        );
        if delete.is_removal() {
            detail +=
                &format!(" To forget the old address, run: trueform state rm {}", shell_word(old));
        }
        let diagnostic =
            if record.notes.is_put_off { Diagnostic::error } else { Diagnostic::warning };
        diagnostics.push(
            diagnostic(Code::DeleteInDoubt, "Two addresses may share one object", detail)
                .about(old),
        );
    }
    diagnostics
}

fn id(change: &Change) -> Option<Id<'_>> {
    let id = id_of(&change.before).filter(|_| has_remote_objects(&change.provider.source))?;
    Some((&change.provider, &change.resource().type_name, id.to_lowercase()))
}

fn names(pool: &Pool, change: &Change) -> Option<Vec<Texts>> {
    let names = change.old_names(pool, Suspicion::High)?;
    Some(names.into_iter().map(|name| name.texts).collect())
}
