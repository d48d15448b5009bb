//! Refusing a plan that imports an object, and deletes it under its old address. That address may
//! have another provider configuration, since two of them may reach one account.

use foldhash::HashMap;
use trueform_contract::Block;
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Value};

use crate::leaves::{self, Texts};
use crate::plan::{Change, Plan};
use crate::pool::Pool;
use crate::record::id_of;

pub(super) fn check_imports_survive(pool: &Pool, plan: &Plan) -> Result<(), Diagnostics> {
    let mut imports: HashMap<_, Vec<&Change>> = HashMap::default();
    for change in plan.changes.iter().filter(|change| change.importing.is_some()) {
        imports.entry(key(change)).or_default().push(change);
    }
    if imports.is_empty() {
        return Ok(());
    }
    let mut errors = Diagnostics::new();
    for deleted in plan.changes.iter().filter(|change| change.action.deletes()) {
        let Ok(schema) = pool.resource_schema(&deleted.provider.source, deleted.resource()) else {
            continue;
        };
        let mut candidates = imports.get(&key(deleted)).into_iter().flatten();
        let same = candidates.find(|imported| {
            imported.address != deleted.address
                && imported.provider.source == deleted.provider.source
                && is_one_object(&schema.block, imported, deleted)
        });
        errors.extend(same.map(|imported| refusal(imported, deleted)));
    }
    errors.into_result(())
}

/// The type, and the id in lower case.
fn key(change: &Change) -> (&str, Option<String>) {
    let id = id_of(&change.before).map(str::to_lowercase);
    (&change.resource().type_name, id)
}

/// Whether two objects with the same [`key`] are one. An id may be used again in another region or
/// under another path, and an argument then says so. Only strings count, since an import gives
/// switches such as `force_destroy` their defaults.
fn is_one_object(schema: &Block, one: &Change, other: &Change) -> bool {
    if !one.before_identity.is_null() && !other.before_identity.is_null() {
        return one.before_identity == other.before_identity;
    }
    if secrets_differ(&one.before, &other.before) {
        return false;
    }
    let is_argument =
        |name: &str| schema.attributes().get(name).is_none_or(|it| it.presence.is_configurable());
    let arguments = strings(&one.before, is_argument);
    let other_arguments = strings(&other.before, is_argument);
    let Some(id) = id_of(&one.before) else {
        let is_shared = |place| other_arguments.contains_key(place);
        return arguments.keys().any(is_shared) && !leaves::differ(&arguments, &other_arguments);
    };
    // A computed name that is built on the id, as an ARN is, says all that there is to say.
    let id = id.to_lowercase();
    let is_full_name =
        |texts: &[String]| matches!(texts, [name] if *name != id && name.contains(&id));
    let mut names = strings(&one.before, |name| !is_argument(name));
    let other_names = strings(&other.before, |name| !is_argument(name));
    names.retain(|place, texts| is_full_name(texts) && other_names.contains_key(place));
    let has_same_full_name = !names.is_empty() && !leaves::differ(&names, &other_names);
    has_same_full_name || !leaves::differ(&arguments, &other_arguments)
}

/// Some objects, such as generated passwords, all have one id and differ only in a secret.
fn secrets_differ(one: &Value, other: &Value) -> bool {
    one.marked_paths(Marks::SENSITIVE).iter().any(|path| {
        let secrets =
            [one, other].map(|it| it.at(path.steps())?.as_str().filter(|it| !it.is_empty()));
        matches!(secrets, [Some(one), Some(other)] if one != other)
    })
}

/// The strings in the `wanted` attributes, in lower case.
fn strings(object: &Value, wanted: impl Fn(&str) -> bool) -> Texts {
    leaves::texts(object, |name, leaf| {
        if leaf.is_string && wanted(name) { Some(leaf.text.to_lowercase()) } else { None }
    })
}

fn refusal(imported: &Change, deleted: &Change) -> Diagnostic {
    let new = &imported.address;
    let old = &deleted.address;
    let detail = format!(
        "The object that is imported as {new} is already in the state as {old}, which this plan \
         destroys.\nTo rename it, replace the import block with a moved block from {0} to {new}, or \
         run: trueform state rm '{0}'\nIf they are two objects after all, apply the destroy first, \
         and then add the import.",
        old.instance
    );
    let summary = "The plan would destroy an object that it imports";
    Diagnostic::error(Code::DestroyPrevented, summary, detail).about(new)
}
