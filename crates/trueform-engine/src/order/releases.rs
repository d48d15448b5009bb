//! Finding the updates that let go of an object which is to be deleted.
//!
//! An update *releases* an object when its prior value holds the object's id and its planned value
//! does not. Terraform deletes first, and fails for ever if the API refuses. Here such a delete may
//! be made *late*: by plan, if its type says that it must be, or on a second try, once refused.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

use super::{Lateness, Releases, Steps, drop_cyclic, order};
use crate::plan::{Action, Change, ChangeId, Plan};
use crate::pool::Pool;
use crate::program::Program;
use crate::record::id_of;
use crate::selection::Selection;

/// Refuses a plan whose order has a cycle. Then it notes in the plan the releases of each delete
/// that its type says must be late, and warns of each that cannot be.
pub(crate) fn plan_late_deletes(
    pool: &Pool,
    program: &Program<'_>,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let steps = diagnostics.take(Steps::new(program, plan))?;
    diagnostics.take(order(&steps, &Lateness::default()))?;
    let releases = find_releases(plan, |_, change| {
        !steps.deletes_last(change) && is_kept_while_referenced(pool, change)
    });
    if releases.is_empty() || plan.selection != Selection::All || plan.as_terraform {
        return Some(());
    }
    for (delete, updates) in drop_impossible(&steps, releases, diagnostics) {
        let users = updates.iter().map(|&update| plan.change(update).address.instance.clone());
        plan.change_mut(delete).released_by = users.collect();
    }
    Some(())
}

/// Whether the object of `change` is of a type that cannot be deleted while it is in use.
pub(crate) fn is_kept_while_referenced(pool: &Pool, change: &Change) -> bool {
    let schema = pool.resource_schema(&change.provider.source, change.resource());
    schema.is_ok_and(|schema| schema.kept_while_referenced)
}

/// Refuses Terraform's order for an object that an earlier apply has released, since the API no
/// longer protects it. `setting` is what asks for that order.
pub(crate) fn check_no_late_delete_begun(plan: &Plan, setting: &str) -> Result<(), Diagnostics> {
    let is_begun = |change: &&Change| {
        change.action.deletes()
            && plan.prior_record(change).is_some_and(|it| it.notes.released.is_some())
    };
    let refusal = |Change { address, .. }: &Change| {
        let summary = "Cannot keep Terraform's order";
        let detail = format!(
            "An earlier apply began a late delete of {address}. In Terraform's order, finishing it \
             could delete an object that stays. Apply once without {setting}."
        );
        Diagnostic::error(Code::DeleteInDoubt, summary, detail).about(address)
    };
    plan.changes.iter().filter(is_begun).map(refusal).collect::<Diagnostics>().into_result(())
}

/// Those of `releases` that can come before their delete. It warns of the others.
fn drop_impossible(
    steps: &Steps<'_>,
    releases: Releases,
    diagnostics: &mut Diagnostics,
) -> Releases {
    let plan = steps.plan;
    let mut late = Lateness { releases, fences: Vec::new() };
    let mut warn = |delete: ChangeId, obstacle: &str| {
        let address = &plan.change(delete).address;
        let summary = "The delete is likely to fail";
        let detail = format!("{address} cannot be deleted while it is in use, and {obstacle}");
        diagnostics.push(Diagnostic::warning(Code::DeleteInDoubt, summary, detail).about(address));
    };

    for (delete, _) in late.releases.extract_if(.., |id, _| plan.change(*id).action.replaces()) {
        let obstacle =
            "its users can move only once its replacement exists. Set create_before_destroy on it.";
        warn(delete, obstacle);
    }

    for delete in drop_cyclic(steps, &mut late) {
        let obstacle =
            "updating its users first would make a cycle. Move them in an apply of their own.";
        warn(delete, obstacle);
    }

    let staying: HashSet<_> =
        plan.changes.iter().filter_map(|it| TypedId::of(it, &it.after)).collect();
    let shares_id =
        |it: &Change| TypedId::of(it, &it.before).is_some_and(|id| staying.contains(&id));
    for (delete, _) in late.releases.extract_if(.., |id, _| shares_id(plan.change(*id))) {
        warn(delete, "its users will not be moved first, because an object that stays has its id.");
    }
    late.releases
}

/// An object's id in lower case, with its provider and its type.
#[derive(PartialEq, Eq, Hash)]
struct TypedId<'a> {
    provider: &'a ProviderSource,
    type_name: &'a Text,
    id: String,
}

impl<'a> TypedId<'a> {
    fn of(change: &'a Change, object: &Value) -> Option<Self> {
        Some(Self {
            provider: &change.provider.source,
            type_name: &change.resource().type_name,
            id: id_of(object)?.to_lowercase(),
        })
    }
}

/// The releases of each delete that `is_wanted`.
pub(crate) fn find_releases(
    plan: &Plan,
    is_wanted: impl Fn(ChangeId, &Change) -> bool,
) -> Releases {
    releases_among(plan.changes_with_ids(), is_wanted)
}

/// [`find_releases`], for changes that are not a plan yet.
pub(crate) fn releases_among<'c, Id: Copy + Ord>(
    changes: impl Iterator<Item = (Id, &'c Change)> + Clone,
    is_wanted: impl Fn(Id, &Change) -> bool,
) -> BTreeMap<Id, Vec<Id>> {
    let mut deletes_by_id: HashMap<&str, Vec<Id>> = HashMap::default();
    for (delete, change) in changes.clone() {
        if change.action.deletes()
            && let Some(id) = id_of(&change.before)
            && is_wanted(delete, change)
        {
            deletes_by_id.entry(id).or_default().push(delete);
        }
    }
    let mut releases: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
    if deletes_by_id.is_empty() {
        return releases;
    }
    for (update, change) in changes.filter(|(_, it)| it.action == Action::Update) {
        let held = strings_in(&change.before);
        let kept = strings_in(&change.after);
        for &delete in held.difference(&kept).filter_map(|id| deletes_by_id.get(id)).flatten() {
            releases.entry(delete).or_default().push(update);
        }
    }
    releases
}

fn strings_in(object: &Value) -> HashSet<&str> {
    let mut strings = HashSet::default();
    let mut pending = vec![object];
    while let Some(value) = pending.pop() {
        strings.extend(value.as_str());
        pending.extend(value.children().map(|(_, child)| child));
    }
    strings
}
