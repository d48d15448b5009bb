//! The "configuration" part of a JSON plan: blocks, with the constants and references in them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};
use trueform_contract::Block;
use trueform_engine::Configuration;
use trueform_engine::config::{ModuleUse, ProviderName, Provisioner, Repetition, Resource};
use trueform_lang::{Body, Constant, Expect, Expr, Traversal, evaluate};
use trueform_project::{Constraints, Session};

use super::value::plain;
use super::{merged, sparse};

pub(super) fn document(configuration: &Configuration, session: &Session<'_>) -> Json {
    let mut providers = Map::new();
    let keys = provider_keys(configuration);
    for (used, keys) in configuration.modules().iter().zip(&keys) {
        let module = &used.module;
        for (name, key) in keys.iter().filter(|(name, key)| **key == own_key(used, name)) {
            providers.entry(key).or_insert_with(|| {
                let version =
                    module.requirements.get(&name.local).and_then(|it| it.version.as_ref());
                let version = version.and_then(|(text, _)| text.parse::<Constraints>().ok());
                let schema = session.provider_schema(&module.source_of(&name.local));
                let schema = schema.as_ref().map(|schema| &schema.provider.block);
                sparse(json!({
                    "name": name.local,
                    "full_name": module.source_of(&name.local).to_string(),
                    "alias": name.alias,
                    "module_address": used.path.to_string(),
                    "version_constraint": version.map(|version| version.to_string()),
                    "expressions": module.providers.get(name).map(|block| body(&block.body, schema)),
                }))
            });
        }
    }
    let root = module(configuration, 0, &keys, session);
    merged(
        sparse(json!({ "provider_config": providers })),
        Json::from_iter([("root_module", root)]),
    )
}

fn own_key(used: &ModuleUse, name: &ProviderName) -> String {
    let module = if used.path.is_root() { String::new() } else { format!("{}:", used.path) };
    let alias = name.alias.as_ref().map_or(String::new(), |alias| format!(".{alias}"));
    format!("{module}{}{alias}", name.local)
}

/// Each provider configuration that a module declares or uses, perhaps more than once.
fn provider_names(ModuleUse { module, .. }: &ModuleUse) -> impl Iterator<Item = ProviderName> {
    let required =
        module.requirements.keys().map(|it| ProviderName { local: it.clone(), alias: None });
    let implied = module.resources.values().map(|resource| resource.provider.clone());
    required.chain(module.providers.keys().cloned()).chain(implied)
}

/// The key of the provider configuration that each of one module's names stands for.
type ProviderKeys = BTreeMap<ProviderName, String>;

/// The keys of every module, in the order of [`Configuration::modules`].
fn provider_keys(configuration: &Configuration) -> Vec<ProviderKeys> {
    let mut all = Vec::new();
    for used in configuration.modules() {
        let keys = provider_names(used).collect::<BTreeSet<_>>().into_iter().map(|name| {
            let key = inherited_key(configuration, used, &name, &all);
            let key = key.unwrap_or_else(|| own_key(used, &name));
            (name, key)
        });
        let keys = keys.collect();
        all.push(keys);
    }
    all
}

/// The key that `name` has from the nearest caller that knows it, if any does.
fn inherited_key(
    configuration: &Configuration,
    used: &ModuleUse,
    name: &ProviderName,
    keys: &[ProviderKeys],
) -> Option<String> {
    let (caller, call) = used.caller.as_ref()?;
    if used.module.providers.contains_key(name) {
        return None;
    }
    let passed = call.providers.get(name).map_or(name, |(theirs, _)| theirs);
    let further_up =
        || inherited_key(configuration, &configuration.modules()[*caller], passed, keys);
    keys[*caller].get(passed).cloned().or_else(further_up)
}

fn module(
    configuration: &Configuration,
    at: usize,
    keys: &[ProviderKeys],
    session: &Session<'_>,
) -> Json {
    let used = &configuration.modules()[at];
    let resource = |resource: &Resource| {
        let schema =
            session.schema(&used.module.source_of(&resource.provider.local), &resource.name);
        let entry = json!({
            "address": resource.name.to_string(),
            "mode": resource.name.mode,
            "type": resource.name.type_name,
            "name": resource.name.name,
            "provider_config_key": keys[at].get(&resource.provider),
            "provisioners": resource.provisioners.iter().map(provisioner).collect::<Json>(),
            "schema_version": schema.as_ref().map_or(0, |schema| schema.version),
            "expressions": body(&resource.body, schema.as_ref().map(|schema| &schema.block)),
        });
        sparse(merged(entry, meta_arguments(&resource.repetition, &resource.depends_on)))
    };
    let calls = used.module.calls.iter().map(|(name, call)| {
        let arguments = call.arguments.iter().map(|(name, it)| (&**name, expression(&it.value)));
        let place = used.children.get(name).copied();
        let child = place.map(|at| &configuration.modules()[at]);
        let source = child.and_then(|child| child.source.as_ref());
        let mut entry = json!({
            "source": source.map(|it| &it.address),
            "version_constraint": source.and_then(|it| it.version.as_ref()).map(|(text, _)| text),
            "expressions": arguments.collect::<Json>(),
        });
        entry["module"] = place.map(|at| module(configuration, at, keys, session)).into();
        (&**name, sparse(merged(entry, meta_arguments(&call.repetition, &call.depends_on))))
    });
    let outputs = used.module.outputs.iter().map(|(name, output)| {
        let entry = json!({
            "expression": expression(&output.value),
            "sensitive": output.sensitive,
            "description": output.description,
        });
        (&**name, sparse(merged(entry, meta_arguments(&Repetition::Single, &output.depends_on))))
    });
    let variables = used.module.variables.iter().map(|(name, variable)| {
        let entry =
            sparse(json!({ "description": variable.description, "sensitive": variable.sensitive }));
        (&**name, merged(entry, variable.default.iter().map(|it| ("default", plain(it))).collect()))
    });
    sparse(Json::from_iter([
        ("resources", used.module.resources.values().map(resource).collect::<Json>()),
        ("module_calls", calls.collect()),
        ("outputs", outputs.collect()),
        ("variables", variables.collect()),
    ]))
}

fn provisioner(provisioner: &Provisioner) -> Json {
    json!({ "type": "local-exec", "expressions": body(&provisioner.body, None) })
}

fn meta_arguments(repetition: &Repetition, depends_on: &[Traversal]) -> Json {
    let mut members = json!({ "depends_on": depends_on.iter().filter_map(|it| prefixes(it).next()).collect::<Json>() });
    match repetition {
        Repetition::Single => {}
        Repetition::Count(count) => members["count_expression"] = expression(count),
        Repetition::ForEach(each) => members["for_each_expression"] = expression(each),
    }
    members
}

fn body(body: &Body, schema: Option<&Block>) -> Json {
    let (content, _already_reported) = body.content(&|_| Expect::Attribute);
    let mut members: Map<_, _> =
        content.attributes.iter().map(|it| (it.name.to_string(), expression(&it.value))).collect();
    for block in content.blocks.iter().filter(|block| &*block.kind != "dynamic") {
        let nested = schema.and_then(|schema| schema.blocks().get(&block.kind));
        let inner = self::body(&block.body, nested.map(|nested| &nested.block));
        if nested.is_some_and(|nested| nested.nesting.is_single()) {
            members.insert(block.kind.to_string(), inner);
        } else if let Json::Array(siblings) = members.entry(&*block.kind).or_insert(json!([])) {
            siblings.push(inner);
        }
    }
    members.into()
}

fn expression(expr: &Expr) -> Json {
    let references: Vec<String> = expr.references().iter().flat_map(prefixes).collect();
    if !references.is_empty() {
        return json!({ "references": references });
    }
    let constant = evaluate(expr, &Constant::default()).ok();
    constant.iter().map(|value| ("constant_value", plain(value))).collect()
}

/// A reference, and then each shorter form of it that still names something.
fn prefixes(reference: &Traversal) -> impl Iterator<Item = String> {
    let shortest = match &*reference.root {
        "self" => 0,
        "data" | "ephemeral" => 2,
        _ => 1,
    };
    (shortest..=reference.steps.len()).rev().map(|length| {
        let steps = reference.steps[..length].iter().map(ToString::to_string);
        reference.root.to_string() + &steps.collect::<String>()
    })
}
