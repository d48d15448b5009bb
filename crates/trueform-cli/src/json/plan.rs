//! A plan, as `show -json` prints it.

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use trueform_contract::ImportKey;
use trueform_engine::{Action, Change, OutputChange, Plan, Reason, Selection};
use trueform_project::Session;
use trueform_state::{Output, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Path, Step, Type, Value};

use super::value::{output, plain, sensitive_mask, unknown_mask};
use super::{configuration, merged, sparse, state};

/// `session` must have loaded the schemas of the plan's providers.
pub(crate) fn document(plan: &Plan, session: &Session<'_>) -> Result<Json, Diagnostic> {
    let variables =
        plan.variables.iter().map(|(name, value)| (&**name, json!({ "value": plain(value) })));
    let output_changes = plan.outputs.iter().map(|change| (&*change.name, output_change(change)));
    let prior = state::document(&plan.prior_state, session)?;
    let timestamp = Timestamp::try_from(plan.timestamp).ok();
    // Built member by member, because `json!` would copy each large part.
    let large = [
        ("variables", variables.collect()),
        ("planned_values", planned_values(plan, session)),
        ("resource_drift", plan.drift.iter().map(resource_change).collect()),
        ("resource_changes", plan.changes.iter().map(resource_change).collect()),
        ("output_changes", output_changes.collect()),
        ("prior_state", if prior.get("values").is_some() { prior } else { Json::Null }),
        ("configuration", configuration::document(&plan.configuration, session)),
        ("checks", state::checks(&plan.checks)),
    ];
    let small = json!({
        "format_version": "1.2",
        "terraform_version": TERRAFORM_VERSION,
        "timestamp": timestamp.map(|time| format!("{time:.0}")),
        "applyable": plan.has_changes(),
        "complete": plan.selection == Selection::All,
        "errored": false,
    });
    Ok(merged(sparse(large.into_iter().collect()), small))
}

fn planned_values(plan: &Plan, session: &Session<'_>) -> Json {
    let remains = |action| !matches!(action, Action::Delete | Action::Forget);
    let resources = plan
        .changes
        .iter()
        .filter(|change| remains(change.action) && change.address.deposed.is_none())
        .map(|change| (&change.address.instance.module, planned_resource(change, session)));
    let outputs = plan
        .outputs
        .iter()
        .filter(|change| remains(change.action))
        .map(|change| (change.name.to_string(), planned_output(plan, change)));
    state::values(outputs.collect(), resources.collect())
}

fn planned_resource(change: &Change, session: &Session<'_>) -> Json {
    let instance = &change.address.instance;
    let source = &change.provider.source;
    let schema = session.schema(source, &instance.resource);
    let version = schema.as_ref().map_or(0, |schema| schema.version);
    let mut entry = state::resource(instance, source, version, &change.after);
    if let Some(identity) = schema.as_ref().and_then(|schema| schema.identity.as_ref())
        && !change.after_identity.is_null()
    {
        entry["identity_schema_version"] = identity.version.into();
        entry["identity"] = plain(&change.after_identity);
    }
    entry
}

fn planned_output(plan: &Plan, change: &OutputChange) -> Json {
    let declared = plan.configuration.root().outputs.get(&change.name);
    let sensitive = declared.map_or(change.sensitive, |output| output.sensitive);
    if !change.after.is_wholly_known() {
        return json!({ "sensitive": sensitive });
    }
    // A state holds no null output, so one that stays null has no type.
    let stays_null = change.action == Action::NoOp && change.after.is_null();
    let value = if stays_null { Value::null(Type::Dynamic) } else { change.after.clone() };
    output(&Output { value, sensitive, concealed: false })
}

fn resource_change(change: &Change) -> Json {
    let instance = &change.address.instance;
    let mut values = difference(change.action, &change.before, &change.after);
    values["after_unknown"] =
        if change.after.is_wholly_known() { json!({}) } else { unknown_mask(&change.after) };
    values["before_sensitive"] = sensitive_mask(&change.before);
    values["after_sensitive"] = sensitive_mask(&change.after);
    let rare = sparse(json!({
        "replace_paths": change.replace_paths.iter().map(path).collect::<Json>(),
        "before_identity": plain(&change.before_identity),
        "after_identity": plain(&change.after_identity),
        "importing": change.importing.as_ref().map(importing),
    }));
    let context = sparse(json!({
        "module_address": instance.module.to_string(),
        "previous_address": change.previous_address.as_ref().map(ToString::to_string),
        "deposed": change.address.deposed,
        "action_reason": change.reason.map(Reason::name),
    }));
    let mut entry = merged(state::identify(instance, &change.provider.source), context);
    entry["change"] = merged(values, rare);
    entry
}

pub(super) fn importing(key: &ImportKey) -> Json {
    match key {
        ImportKey::Id(id) => json!({ "id": id }),
        ImportKey::Identity(identity) => json!({ "identity": plain(identity) }),
    }
}

fn output_change(change: &OutputChange) -> Json {
    let mut entry = difference(change.action, &change.before, &change.after);
    entry["after_unknown"] =
        if change.after.is_wholly_known() { false.into() } else { unknown_mask(&change.after) };
    entry["before_sensitive"] = change.sensitive.into();
    entry["after_sensitive"] = change.sensitive.into();
    entry
}

fn difference(action: Action, before: &Value, after: &Value) -> Json {
    let actions: &[&str] = match action {
        Action::NoOp => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Delete => &["delete"],
        Action::Forget => &["forget"],
    };
    let mut entry = json!({ "actions": actions });
    entry["before"] = plain(before);
    if !after.is_unknown() {
        entry["after"] = plain(after);
    }
    entry
}

fn path(path: &Path) -> Json {
    let step = |step: &Step| match step {
        Step::Attr(name) => json!(name),
        Step::Index(key) => plain(key),
    };
    path.steps().iter().map(step).collect()
}
