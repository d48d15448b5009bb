//! Finding the updates that let go of an object which is to be deleted.
//!
//! An update *releases* an object when its prior value holds the object's id and its planned value
//! does not. Terraform deletes first, and fails for ever if the API refuses. Here such a delete may
//! be made *late*: by plan, if its type says that it must be, or on a second try, once refused.

use foldhash::{HashMap, HashSet};
use trueform_state::{ObjectAddress, ProviderSource};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

use super::imports::check_imports_survive;
use super::order::{Lateness, Releases, Steps};
use super::targets::drop_untargeted_deletes;
use crate::program::Program;
use crate::{Action, Change, Engine, Plan, Selection};

/// Settles the order of a new plan: finds its late deletes, and refuses it if it has a cycle.
pub(crate) fn prepare(
    engine: &Engine,
    program: &Program<'_>,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    if !plan.changes.iter().any(|change| change.action.deletes()) {
        return Some(());
    }
    diagnostics.take(drop_untargeted_deletes(program, plan))?;
    diagnostics.take(check_imports_survive(engine, plan))?;
    let steps = diagnostics.take(Steps::new(program, plan))?;
    diagnostics.take(steps.order(&Lateness::default()))?;
    let releases = find(plan, |_, change| {
        let schema = engine.schema(&change.provider.source, &change.address.instance.resource);
        !steps.deletes_last(change) && schema.is_some_and(|schema| schema.kept_while_referenced)
    });
    if releases.is_empty() || plan.selection != Selection::All {
        return Some(());
    }
    let mut late = Lateness { releases, fences: Vec::new() };
    let mut warn = |delete: usize, remedy: &str| {
        let address = &plan.changes[delete].address;
        let detail = format!("{address} cannot be deleted while it is in use, and {remedy}");
        diagnostics.push(
            Diagnostic::warning(Code::DeleteInDoubt, "The delete is likely to fail", detail)
                .about(address),
        );
    };
    for (delete, _) in late.releases.extract_if(.., |at, _| plan.changes[*at].action.replaces()) {
        warn(
            delete,
            "its users can move only once its replacement exists. Set create_before_destroy on it.",
        );
    }
    for delete in steps.drop_cyclic(&mut late) {
        warn(
            delete,
            "updating its users first would make a cycle. Move them in an apply of their own.",
        );
    }
    let staying = staying_ids(plan);
    let has_namesake =
        |change| family_id(change, &change.before).is_some_and(|id| staying.contains(&id));
    for (delete, _) in late.releases.extract_if(.., |at, _| has_namesake(&plan.changes[*at])) {
        warn(delete, "its users will not be moved first, because an object that stays has its id.");
    }
    for (delete, updates) in late.releases {
        let updates = updates.iter().map(|&update| plan.changes[update].address.instance.clone());
        plan.changes[delete].released_by = updates.collect();
    }
    Some(())
}

type FamilyId = (ProviderSource, Text, String);

/// The id of `object` in lower case, with the provider and the type of its change.
fn family_id(change: &Change, object: &Value) -> Option<FamilyId> {
    let type_name = change.address.instance.resource.type_name.clone();
    Some((change.provider.source.clone(), type_name, id_of(object)?.to_lowercase()))
}

/// The ids that the plan already knows, of the objects that it leaves.
fn staying_ids(plan: &Plan) -> HashSet<FamilyId> {
    plan.changes.iter().filter_map(|change| family_id(change, &change.after)).collect()
}

/// The releases of each delete that is `wanted`.
pub(super) fn find(plan: &Plan, wanted: impl Fn(usize, &Change) -> bool) -> Releases {
    fn strings<'v>(value: &'v Value, found: &mut HashSet<&'v str>) {
        found.extend(value.as_str());
        value.children().for_each(|(_, child)| strings(child, found));
    }
    let mut by_id: HashMap<&str, Vec<usize>> = HashMap::default();
    for (at, change) in plan.changes.iter().enumerate() {
        if let Some(id) =
            id_of(&change.before).filter(|_| change.action.deletes() && wanted(at, change))
        {
            by_id.entry(id).or_default().push(at);
        }
    }
    let mut releases = Releases::new();
    let updates =
        plan.changes.iter().enumerate().filter(|(_, change)| change.action == Action::Update);
    for (update, change) in updates.filter(|_| !by_id.is_empty()) {
        let (mut held, mut kept) = (HashSet::default(), HashSet::default());
        strings(&change.before, &mut held);
        strings(&change.after, &mut kept);
        for &delete in held.difference(&kept).filter_map(|id| by_id.get(id)).flatten() {
            releases.entry(delete).or_default().push(update);
        }
    }
    releases
}

pub(super) fn id_of(object: &Value) -> Option<&str> {
    object.get("id")?.as_str().filter(|id| !id.is_empty())
}

pub(crate) fn takeover_warning(address: &ObjectAddress, other: &str) -> Diagnostic {
    let detail = format!(
        "{other} may be the same remote object as {address}, and then deleting the one would \
         delete the other. If so, run: trueform state rm '{}'",
        address.instance
    );
    Diagnostic::warning(Code::DeleteInDoubt, "Two addresses may share one object", detail)
        .about(address)
}
