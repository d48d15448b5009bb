//! Deletes of what seems to be the very object of another address, which stays.
//!
//! That comes about when an earlier apply made the create and not the delete, after a failure or
//! under `-target`.

use foldhash::{HashMap, HashSet};
use trueform_state::{Mode, ObjectAddress, ProviderAddress, Record, Target};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::leaves::Texts;
use crate::names::{Suspicion, are_kindred, possible_names};
use crate::plan::{Change, Plan};
use crate::pool::{Pool, has_remote_objects};
use crate::record::{decode_record, id_of};
use crate::selection::{Selection, shell_word};

/// What two addresses have in common if they hold one object.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'p> {
    provider: &'p ProviderAddress,
    /// In lower case.
    id: String,
    names: Vec<Texts>,
}

/// A warning for each such delete. It is an error for one that trueform itself has put off, since
/// Terraform would have made that before the create, unless a `-target` names that very instance.
pub(super) fn check_twins(pool: &Pool, plan: &Plan) -> Diagnostics {
    let deletes: Vec<_> = plan.changes.iter().filter(|change| change.deletes_now()).collect();
    let staying = staying_objects(pool, plan, &deletes);
    let mut diagnostics = Diagnostics::new();
    if staying.is_empty() {
        return diagnostics;
    }
    let targets: HashSet<_> = match &plan.selection {
        Selection::Only(targets) => targets.iter().filter_map(Target::instance).collect(),
        Selection::All | Selection::Except(_) => HashSet::default(),
    };
    for delete in deletes {
        let old = &delete.address;
        // The refresh has warned of one that is taken over.
        let record = plan.prior_record(delete).filter(|it| it.notes.taken_over_by.is_none());
        let Some(record) = record else { continue };
        let Some(alike) = likeness(pool, old, record).and_then(|it| staying.get(&it)) else {
            continue;
        };
        let is_twin = |other: &&&ObjectAddress| {
            other.instance != old.instance && are_kindred(type_of(other), type_of(old))
        };
        if let Some(other) = alike.iter().find(is_twin) {
            let is_refused = record.notes.is_put_off && !targets.contains(&old.instance);
            diagnostics.push(report(delete, other, is_refused));
        }
    }
    diagnostics
}

/// The objects that have the id of one of the `deletes` and stay, also those that a partial plan
/// leaves out. Imports have a check of their own.
fn staying_objects<'p>(
    pool: &Pool,
    plan: &'p Plan,
    deletes: &[&Change],
) -> HashMap<Likeness<'p>, Vec<&'p ObjectAddress>> {
    let remote = deletes.iter().filter(|it| has_remote_objects(&it.provider.source));
    let ids: HashSet<_> =
        remote.filter_map(|it| id_of(&it.before)).map(str::to_lowercase).collect();
    if ids.is_empty() {
        return HashMap::default();
    }
    let has_such_an_id = |record: &Record| {
        has_remote_objects(&record.provider.source)
            && record.stored_id().is_some_and(|id| ids.contains(&id.to_lowercase()))
    };
    let passed_over =
        plan.changes.iter().filter(|it| it.action.deletes() || it.importing.is_some());
    let passed_over: HashSet<_> = passed_over.map(|change| &change.address).collect();

    let mut staying: HashMap<_, Vec<_>> = HashMap::default();
    for (address, record) in &plan.prior_state.objects {
        if address.deposed.is_none()
            && address.instance.resource.mode == Mode::Managed
            && !passed_over.contains(address)
            && has_such_an_id(record)
            && let Some(likeness) = likeness(pool, address, record)
        {
            staying.entry(likeness).or_default().push(address);
        }
    }
    staying
}

fn likeness<'p>(pool: &Pool, address: &ObjectAddress, record: &'p Record) -> Option<Likeness<'p>> {
    let provider = &record.provider;
    let schema = pool.resource_schema(&provider.source, &address.instance.resource).ok()?;
    let object = decode_record(&schema, record).ok()?.unmarked();
    let id = id_of(&object)?.to_lowercase();
    let names = possible_names(&schema.block, type_of(address), &object, Suspicion::High);
    Some(Likeness { provider, id, names: names.into_iter().map(|name| name.texts).collect() })
}

fn type_of(address: &ObjectAddress) -> &str {
    &address.instance.resource.type_name
}

fn report(delete: &Change, other: &ObjectAddress, is_refused: bool) -> Diagnostic {
    let old = &delete.address;
    let word = shell_word(old);
    let mut detail = format!(
        "{other} has the id and the name of {old}. If they are one remote object, deleting the \
         one deletes the other."
    );
    if delete.is_removal() {
        detail += &format!(" To forget the old address, run: trueform state rm {word}");
    }
    if is_refused {
        detail += &format!("\nIf they are two, delete the old one with: -target={word}");
    }
    let diagnostic = if is_refused { Diagnostic::error } else { Diagnostic::warning };
    diagnostic(Code::DeleteInDoubt, "Two addresses may share one object", detail).about(old)
}
