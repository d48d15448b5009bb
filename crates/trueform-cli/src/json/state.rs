//! The "values" representation of a state, and of what a plan would make of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};
use trueform_project::Session;
use trueform_state::{
    CheckKind, CheckResult, InstanceAddress, ModuleAddress, ProviderSource, State,
    TERRAFORM_VERSION,
};
use trueform_value::{Diagnostic, Value};

use super::value::{output, plain, sensitive_mask};
use super::{merged, sparse, without_nulls};

/// `session` must have loaded the schemas of the state's providers.
pub(crate) fn document(state: &State, session: &Session<'_>) -> Result<Json, Diagnostic> {
    if state.objects.is_empty() && state.outputs.is_empty() {
        return Ok(json!({ "format_version": "1.0" }));
    }
    let mut resources = Vec::new();
    for (address, record) in &state.objects {
        let (_, value) = session.decode(address, record)?;
        let identity = record.identity.as_ref();
        let dependencies: BTreeSet<_> =
            record.dependencies.iter().map(ToString::to_string).collect();
        let stored = sparse(json!({
            "depends_on": dependencies,
            "tainted": record.tainted,
            "deposed_key": address.deposed,
            "identity_schema_version": identity.map(|identity| identity.version),
            "identity": identity.and_then(|identity| identity.json.parse::<Json>().ok()),
        }));
        let entry =
            resource(&address.instance, &record.provider.source, record.schema_version, &value);
        resources.push((&address.instance.module, merged(entry, stored)));
    }
    let outputs = state.outputs.iter().map(|(name, stored)| (name.to_string(), output(stored)));
    let mut document = sparse(json!({
        "format_version": "1.0",
        "terraform_version": TERRAFORM_VERSION,
        "checks": checks(&state.checks),
    }));
    document["values"] = values(outputs.collect(), resources);
    Ok(document)
}

/// The members that say which instance an entry is about.
pub(super) fn identify(instance: &InstanceAddress, provider: &ProviderSource) -> Json {
    without_nulls(json!({
        "address": instance.to_string(),
        "mode": instance.resource.mode,
        "type": instance.resource.type_name,
        "name": instance.resource.name,
        "index": instance.key,
        "provider_name": provider.to_string(),
    }))
}

pub(super) fn resource(
    instance: &InstanceAddress,
    provider: &ProviderSource,
    schema_version: u64,
    value: &Value,
) -> Json {
    let mut entry = identify(instance, provider);
    entry["schema_version"] = schema_version.into();
    entry["values"] = plain(value);
    entry["sensitive_values"] = sensitive_mask(value);
    entry
}

/// What one module holds.
#[derive(Default)]
struct ModuleEntry {
    resources: Vec<Json>,
    children: Vec<Json>,
}

/// The outputs, and the resources in a tree of modules.
pub(super) fn values(outputs: Map<String, Json>, resources: Vec<(&ModuleAddress, Json)>) -> Json {
    let mut modules: BTreeMap<ModuleAddress, ModuleEntry> = BTreeMap::new();
    for (module, resource) in resources {
        modules.entry(module.clone()).or_default().resources.push(resource);
    }
    let mut root = json!({});
    // A module sorts after its parent, so taking them from the end finishes the children first.
    while let Some((address, mut entry)) = modules.pop_last() {
        entry.children.reverse();
        let module = sparse(Json::from_iter([
            ("address", address.to_string().into()),
            ("resources", Json::Array(entry.resources)),
            ("child_modules", Json::Array(entry.children)),
        ]));
        match address.steps().split_last() {
            Some((_, parent)) => {
                modules.entry(parent.iter().cloned().collect()).or_default().children.push(module);
            }
            None => root = module,
        }
    }
    let mut values = sparse(Json::from_iter([("outputs", outputs)]));
    values["root_module"] = root;
    values
}

pub(super) fn checks(results: &[CheckResult]) -> Json {
    results.iter().map(check).collect()
}

fn check(result: &CheckResult) -> Json {
    let instances = result.objects.iter().flatten().map(|object| {
        let problems = object.failures.iter().map(|message| json!({ "message": message }));
        sparse(json!({
            "address": { "to_display": object.address },
            "status": object.status,
            "problems": problems.collect::<Json>(),
        }))
    });
    let kind = match result.kind {
        CheckKind::Output => json!("output_value"),
        other => json!(other),
    };
    sparse(json!({
        "address": {
            "kind": kind,
            "name": result.block.rsplit('.').next(),
            "to_display": result.block,
        },
        "status": result.status,
        "instances": instances.collect::<Json>(),
    }))
}
