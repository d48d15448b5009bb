//! The "configuration" part of a JSON plan: blocks, with the constants and references in them.

use serde_json::{Map, Value as Json, json};
use trueform_config::{
    Configuration, ModuleId, ModuleUse, ProviderName, Provisioner, Repetition, Resource,
};
use trueform_contract::Block;
use trueform_lang::{Body, Constant, Expect, Expr, Traversal, evaluate};
use trueform_project::{Constraints, Session};

use super::provider_keys::ProviderKeys;
use super::value::plain;
use super::{merged, sparse};

pub(super) fn document(configuration: &Configuration, session: &Session<'_>) -> Json {
    let keys = ProviderKeys::new(configuration);
    let providers = keys.listed.iter().filter_map(|(module, name)| {
        let entry = provider(&configuration.modules()[*module], name, session);
        Some((keys.get(*module, name)?, entry))
    });
    let root = module(configuration, ModuleId::ROOT, &keys, session);
    merged(
        sparse(json!({ "provider_config": providers.collect::<Json>() })),
        Json::from_iter([("root_module", root)]),
    )
}

fn provider(used: &ModuleUse, name: &ProviderName, session: &Session<'_>) -> Json {
    let module = &used.module;
    let source = module.source_of(&name.local);
    let version = module.requirements.get(&name.local).and_then(|it| it.version.as_ref());
    let version = version.and_then(|(text, _)| text.parse::<Constraints>().ok());
    let schema = session.provider_schema(&source);
    let schema = schema.as_ref().map(|schema| &schema.provider.block);
    sparse(json!({
        "name": name.local,
        "full_name": source.to_string(),
        "alias": name.alias,
        "module_address": used.path.to_string(),
        "version_constraint": version.map(|version| version.to_string()),
        "expressions": module.providers.get(name).map(|block| body(&block.body, schema)),
    }))
}

fn module(
    configuration: &Configuration,
    id: ModuleId,
    keys: &ProviderKeys,
    session: &Session<'_>,
) -> Json {
    let used = &configuration.modules()[id];
    let resource = |resource: &Resource| {
        let schema =
            session.schema(&used.module.source_of(&resource.provider.local), &resource.name);
        let entry = json!({
            "address": resource.name.to_string(),
            "mode": resource.name.mode,
            "type": resource.name.type_name,
            "name": resource.name.name,
            "provider_config_key": keys.get(id, &resource.provider),
            "provisioners": resource.provisioners.iter().map(provisioner).collect::<Json>(),
            "schema_version": schema.as_ref().map_or(0, |schema| schema.version),
            "expressions": body(&resource.body, schema.as_ref().map(|schema| &schema.block)),
        });
        sparse(merged(entry, meta_arguments(&resource.repetition, &resource.depends_on)))
    };
    let calls = used.module.calls.iter().map(|(name, call)| {
        let arguments = call.arguments.iter().map(|(name, it)| (&**name, expression(&it.value)));
        let called = used.children.get(name).copied();
        let child = called.map(|id| &configuration.modules()[id]);
        let source = child.and_then(|child| child.source.as_ref());
        let mut entry = json!({
            "source": source.map(|it| &it.address),
            "version_constraint": source.and_then(|it| it.version.as_ref()).map(|(text, _)| text),
            "expressions": arguments.collect::<Json>(),
        });
        entry["module"] = called.map(|id| module(configuration, id, keys, session)).into();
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
