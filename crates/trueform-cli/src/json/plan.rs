//! A plan, as `show -json` prints it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;
use trueform_engine::{Action, Change, OutputChange, Plan, PlanMode, Reason, Selection};
use trueform_project::Session;
use trueform_state::{InstanceAddress, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Text, Type, Value};

use super::change::{self, Difference, ResourceChange};
use super::checks::{self, Check};
use super::configuration::{self, ConfigurationDocument};
use super::deferred::{self, DeferredChange};
use super::state::{self, StateDocument};
use super::value::{Mask, OutputValue, Plain};
use super::values::{Identity, Instance, Outputs, Resource, Values};

#[derive(Serialize)]
pub(crate) struct PlanDocument<'a> {
    format_version: &'static str,
    terraform_version: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a Text, Variable>,
    planned_values: Values<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_drift: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_changes: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deferred_changes: Vec<DeferredChange<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    output_changes: BTreeMap<&'a Text, Difference<'a>>,
    #[serde(skip_serializing_if = "StateDocument::is_empty")]
    prior_state: StateDocument<'a>,
    configuration: ConfigurationDocument<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relevant_attributes: Vec<RelevantAttribute<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check<'a>>,
    timestamp: Option<String>,
    applyable: bool,
    complete: bool,
    errored: bool,
}

#[derive(Serialize)]
struct Variable {
    value: Plain,
}

#[derive(Serialize)]
struct RelevantAttribute<'a> {
    resource: &'a InstanceAddress,
    attribute: Vec<Plain>,
}

/// `session` must have loaded the schemas of the plan's providers.
pub(crate) fn document<'a>(
    plan: &'a Plan,
    session: &Session<'_>,
) -> Result<PlanDocument<'a>, Diagnostic> {
    let output_changes = plan.outputs.iter().map(|it| (&it.name, change::output_change(it)));
    let relevant_attributes = plan.relevant_attributes.iter().map(|relevant| RelevantAttribute {
        resource: &relevant.resource,
        attribute: change::path(&relevant.path),
    });
    let deferred = deferred::list(plan).into_iter();
    let check = if plan.mode == PlanMode::Destroy { checks::unjudged } else { checks::check };
    Ok(PlanDocument {
        format_version: "1.2",
        terraform_version: TERRAFORM_VERSION,
        variables: variables(plan),
        planned_values: planned_values(plan, session),
        resource_drift: change::resource_changes(&plan.drift),
        resource_changes: change::resource_changes(&plan.changes),
        deferred_changes: deferred.map(|it| DeferredChange::new(it, session)).collect(),
        output_changes: output_changes.collect(),
        prior_state: prior_state(plan, session)?,
        configuration: configuration::document(&plan.configuration, session),
        relevant_attributes: relevant_attributes.collect(),
        checks: plan.checks.iter().map(check).collect(),
        timestamp: Timestamp::try_from(plan.timestamp).ok().map(|time| format!("{time:.0}")),
        applyable: plan.is_applyable(),
        complete: !plan.errored
            && plan.selection == Selection::All
            && plan.round.waiting.is_empty(),
        errored: plan.errored,
    })
}

/// Each variable as it was given, or else its default. What an ephemeral one was given is not kept.
fn variables(plan: &Plan) -> BTreeMap<&Text, Variable> {
    let mut variables = BTreeMap::new();
    for (name, declared) in &plan.configuration.root().variables {
        let given = if declared.ephemeral { None } else { plan.variables.as_given(name) };
        if let Some(value) = given.or(declared.default.as_ref()) {
            variables.insert(name, Variable { value: Plain(value.clone()) });
        }
    }
    variables
}

fn prior_state<'a>(plan: &'a Plan, session: &Session<'_>) -> Result<StateDocument<'a>, Diagnostic> {
    let forgets = plan.changes.iter().filter(|change| change.action == Action::Forget);
    let forgotten: BTreeMap<_, _> = forgets.map(|it| (&it.address, &it.before)).collect();
    let mut resources = Vec::new();
    for (address, record) in &plan.prior_state.objects {
        // A provider whose objects are all to be forgotten may be absent.
        let is_absent = session.provider_schema(&record.provider.source).is_none();
        let value = match forgotten.get(address) {
            Some(&before) => before.clone(),
            None if is_absent => Value::empty_object(),
            None => session.decode(address, record)?.1,
        };
        resources.push(state::resource(address, record, &value));
    }
    // Terraform gives an imported object its dependencies only once it matches its block.
    let is_unsettled =
        |change: &&Change| change.importing.is_some() && change.action != Action::NoOp;
    let unsettled: BTreeSet<_> =
        plan.changes.iter().filter(is_unsettled).map(|change| &change.address.instance).collect();
    for resource in resources.iter_mut().filter(|it| unsettled.contains(it.instance.address)) {
        resource.depends_on.clear();
    }
    Ok(StateDocument::new(prior_outputs(plan), resources, Vec::new()))
}

/// The stored outputs, with the new value of each that the plan already knows. That is odd for a
/// prior state, but it is what Terraform gives: see the scenario `json-outputs`.
fn prior_outputs(plan: &Plan) -> Outputs<'_> {
    let mut outputs = state::outputs(&plan.prior_state);
    let declared = &plan.configuration.root().outputs;
    for OutputChange { name, action, after, .. } in &plan.outputs {
        if *action == Action::Delete || !after.is_wholly_known() {
            continue;
        }
        if after.is_null() {
            outputs.remove(name);
        } else {
            let sensitive = declared.get(name).is_some_and(|output| output.sensitive);
            outputs.insert(name, OutputValue::new(after, sensitive));
        }
    }
    outputs
}

fn planned_values<'a>(plan: &'a Plan, session: &Session<'_>) -> Values<'a> {
    // An object that is forgotten stays in the list, with no values.
    let remains = |it: &&Change| it.action != Action::Delete && it.address.deposed.is_none();
    let mut changes: Vec<_> = plan.changes.iter().filter(remains).collect();
    changes.sort_by_cached_key(|change| change.address.instance.to_string());
    let resources = changes.into_iter().map(|change| planned_resource(change, session));
    let outputs = plan.outputs.iter().filter(|change| change.action != Action::Delete);
    let outputs = outputs.map(|change| (&change.name, planned_output(change)));
    Values::new(outputs.collect(), resources.collect())
}

fn planned_resource<'a>(change: &'a Change, session: &Session<'_>) -> Resource<'a> {
    let address = &change.address.instance;
    let source = &change.provider.source;
    let schema = session.schema(source, &address.resource);
    let version = schema.as_ref().map_or(0, |schema| schema.version);
    let mut resource = Resource::new(Instance::new(address, source), version, &change.after);
    // Terraform drops the schema's marks here. trueform keeps those that have something to hide.
    if change.action.replaces() && change.reason != Some(Reason::ReplaceBecauseTainted) {
        resource.sensitive_values = Mask::sensitive_unless_null(&change.after);
    }
    if let Some(identity) = schema.as_ref().and_then(|schema| schema.identity.as_ref())
        && let Some(planned) = Plain::unless_null(&change.after_identity)
    {
        resource.identity_schema_version = Some(identity.version);
        resource.identity = Some(Identity::Planned(planned));
    }
    resource
}

fn planned_output(change: &OutputChange) -> OutputValue {
    // A state holds no null output, so one that stays null has no type.
    let stays_null = change.action == Action::NoOp && change.after.is_null();
    let value = if stays_null { &Value::null(Type::Dynamic) } else { &change.after };
    OutputValue::new(value, change.sensitive)
}
