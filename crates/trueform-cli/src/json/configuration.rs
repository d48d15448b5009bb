//! The "configuration" part of a JSON plan: blocks, with the constants and references in them.

use serde_json::{Map, Value as Json, json};
use trueform_config::{
    Configuration, ModuleCall, ModuleId, ModuleUse, Output, ProviderName, Provisioner, Repetition,
    Resource, Variable,
};
use trueform_contract::Block;
use trueform_lang::{Body, Constant, Expect, Expr, Traversal, evaluate};
use trueform_project::{Constraints, Session};
use trueform_value::Diagnostics;

use super::provider_keys::ProviderKeys;
use super::value::plain;
use super::{merged, sparse};

pub(super) fn document(configuration: &Configuration, session: &Session<'_>) -> Json {
    let writer = Writer { configuration, keys: ProviderKeys::new(configuration), session };
    let mut document = sparse(json!({ "provider_config": writer.providers() }));
    document["root_module"] = writer.module(ModuleId::ROOT);
    document
}

struct Writer<'a> {
    configuration: &'a Configuration,
    keys: ProviderKeys,
    session: &'a Session<'a>,
}

impl Writer<'_> {
    fn module_use(&self, id: ModuleId) -> &ModuleUse {
        &self.configuration.modules()[id]
    }

    fn providers(&self) -> Json {
        let entries = self.keys.listed.iter().filter_map(|(module, name)| {
            Some((self.keys.get(*module, name)?, self.provider(*module, name)))
        });
        entries.collect()
    }

    fn provider(&self, id: ModuleId, name: &ProviderName) -> Json {
        let ModuleUse { module, path, .. } = self.module_use(id);
        let source = module.source_of(&name.local);
        let constraints = module.requirements.get(&name.local).and_then(|requirement| {
            let (text, _) = requirement.version.as_ref()?;
            text.parse::<Constraints>().ok()
        });
        let schemas = self.session.provider_schema(&source);
        let schema = schemas.as_ref().map(|schemas| &schemas.provider.block);
        sparse(json!({
            "name": name.local,
            "full_name": source.to_string(),
            "alias": name.alias,
            "module_address": path.to_string(),
            "version_constraint": constraints.map(|constraints| constraints.to_string()),
            "expressions": module.providers.get(name).map(|block| body(&block.body, schema)),
        }))
    }

    fn module(&self, id: ModuleId) -> Json {
        let module = &self.module_use(id).module;
        let resources = module.resources.values().map(|block| self.resource(id, block));
        let calls = module.calls.iter().map(|(name, block)| (&**name, self.call(id, block)));
        let outputs = module.outputs.iter().map(|(name, block)| (&**name, output(block)));
        let variables = module.variables.iter().map(|(name, block)| (&**name, variable(block)));
        sparse(Json::from_iter([
            ("resources", resources.collect::<Json>()),
            ("module_calls", calls.collect()),
            ("outputs", outputs.collect()),
            ("variables", variables.collect()),
        ]))
    }

    fn resource(&self, id: ModuleId, resource: &Resource) -> Json {
        let source = self.module_use(id).module.source_of(&resource.provider.local);
        let schema = self.session.schema(&source, &resource.name);
        let entry = json!({
            "address": resource.name.to_string(),
            "mode": resource.name.mode,
            "type": resource.name.type_name,
            "name": resource.name.name,
            "provider_config_key": self.keys.get(id, &resource.provider),
            "provisioners": resource.provisioners.iter().map(provisioner).collect::<Json>(),
            "schema_version": schema.as_ref().map_or(0, |schema| schema.version),
            "expressions": body(&resource.body, schema.as_ref().map(|schema| &schema.block)),
        });
        sparse(merged(entry, meta_arguments(&resource.repetition, &resource.depends_on)))
    }

    fn call(&self, caller: ModuleId, call: &ModuleCall) -> Json {
        let arguments =
            call.arguments.iter().map(|(name, argument)| (&**name, expression(&argument.value)));
        let mut entry = meta_arguments(&call.repetition, &call.depends_on);
        entry["expressions"] = arguments.collect();
        if let Some(&called) = self.module_use(caller).children.get(&call.name) {
            entry["module"] = self.module(called);
            if let Some(source) = &self.module_use(called).source {
                entry["source"] = json!(source.address);
                entry["version_constraint"] = json!(source.version.as_ref().map(|(text, _)| text));
            }
        }
        sparse(entry)
    }
}

fn output(output: &Output) -> Json {
    let entry = json!({
        "expression": expression(&output.value),
        "sensitive": output.sensitive,
        "description": output.description,
    });
    sparse(merged(entry, meta_arguments(&Repetition::Single, &output.depends_on)))
}

fn variable(variable: &Variable) -> Json {
    let mut entry =
        sparse(json!({ "description": variable.description, "sensitive": variable.sensitive }));
    // A default is given even if it is null, false or empty.
    if let Some(default) = &variable.default {
        entry["default"] = plain(default);
    }
    entry
}

fn provisioner(provisioner: &Provisioner) -> Json {
    json!({ "type": "local-exec", "expressions": body(&provisioner.body, None) })
}

fn meta_arguments(repetition: &Repetition, depends_on: &[Traversal]) -> Json {
    let references = depends_on.iter().filter_map(|reference| prefixes(reference).next());
    let mut members = json!({ "depends_on": references.collect::<Json>() });
    match repetition {
        Repetition::Single => {}
        Repetition::Count(count) => members["count_expression"] = expression(count),
        Repetition::ForEach(each) => members["for_each_expression"] = expression(each),
    }
    members
}

fn body(body: &Body, schema: Option<&Block>) -> Json {
    let content = body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
    let mut members = Map::new();
    for attribute in &content.attributes {
        members.insert(attribute.name.to_string(), expression(&attribute.value));
    }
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
    match evaluate(expr, &Constant::default()) {
        Ok(value) => Json::from_iter([("constant_value", plain(&value))]),
        Err(_) => json!({}),
    }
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
