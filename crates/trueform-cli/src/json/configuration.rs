//! The "configuration" part of a JSON plan: blocks, with the constants and references in them.

use std::collections::BTreeMap;

use serde::Serialize;
use trueform_config::{self as config, Configuration, ModuleId, ModuleUse, ProviderName};
use trueform_contract::Block;
use trueform_lang::Traversal;
use trueform_project::{Constraints, Session};
use trueform_state::{Mode, ProviderSource, ResourceName};
use trueform_value::Text;

use super::expression::{Expression, Expressions, expressions, prefixes};
use super::provider_keys::{Listed, ProviderKeys};
use super::value::Plain;
use super::{as_text, is_default};

#[derive(Serialize)]
pub(super) struct ConfigurationDocument<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    provider_config: BTreeMap<String, Provider>,
    root_module: Module<'a>,
}

#[derive(Serialize)]
struct Provider {
    name: String,
    #[serde(serialize_with = "as_text")]
    full_name: ProviderSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<Text>,
    #[serde(skip_serializing_if = "String::is_empty")]
    version_constraint: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    module_address: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expressions: Expressions,
}

#[derive(Default, Serialize)]
struct Module<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs: BTreeMap<&'a Text, Output<'a>>,
    /// The managed resources, and then the data sources. Ephemeral resources are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    module_calls: BTreeMap<&'a Text, ModuleCall<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a Text, Variable<'a>>,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
    expression: Expression,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
}

#[derive(Serialize)]
struct Resource<'a> {
    #[serde(serialize_with = "as_text")]
    address: &'a ResourceName,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    provider_config_key: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provisioners: Vec<Provisioner>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expressions: Expressions,
    schema_version: u64,
    #[serde(flatten)]
    repetition: Repetition,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
}

#[derive(Serialize)]
struct Provisioner {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expressions: Expressions,
}

#[derive(Default, Serialize)]
struct Repetition {
    #[serde(skip_serializing_if = "Expression::is_empty")]
    count_expression: Expression,
    #[serde(skip_serializing_if = "Expression::is_empty")]
    for_each_expression: Expression,
}

#[derive(Serialize)]
struct ModuleCall<'a> {
    source: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expressions: BTreeMap<&'a Text, Expression>,
    #[serde(flatten)]
    repetition: Repetition,
    module: Module<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version_constraint: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
}

#[derive(Serialize)]
struct Variable<'a> {
    /// A default is given even if it is null, false or empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Plain>,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
}

pub(super) fn document<'a>(
    configuration: &'a Configuration,
    session: &Session<'_>,
) -> ConfigurationDocument<'a> {
    let keys = ProviderKeys::new(configuration);
    let writer = Writer { configuration, keys: &keys, session };
    let providers = keys.listed().map(|(key, listed)| (key, writer.provider(listed)));
    ConfigurationDocument {
        provider_config: providers.collect(),
        root_module: writer.module(ModuleId::ROOT),
    }
}

struct Writer<'a, 'w> {
    configuration: &'a Configuration,
    keys: &'w ProviderKeys<'a>,
    session: &'w Session<'w>,
}

impl<'a> Writer<'a, '_> {
    fn module_use(&self, id: ModuleId) -> &'a ModuleUse {
        &self.configuration.modules()[id]
    }

    fn provider(&self, listed: &Listed) -> Provider {
        let Listed { module, name, source, is_declared } = listed;
        let ModuleUse { module, path, .. } = self.module_use(*module);
        let mut provider = Provider {
            name: name.to_string(),
            full_name: source.clone(),
            alias: None,
            version_constraint: String::new(),
            module_address: path.to_string(),
            expressions: Expressions::new(),
        };
        if *is_declared {
            provider.version_constraint = version_constraint(module, source);
        }
        if let Some(block) = module.providers.get(name) {
            let schemas = self.session.provider_schema(source).unwrap_or_default();
            let ProviderName { local, alias } = name;
            provider.name = local.to_string();
            provider.alias.clone_from(alias);
            provider.expressions = expressions(&block.body, &schemas.provider.block);
        }
        provider
    }

    fn module(&self, id: ModuleId) -> Module<'a> {
        let module = &self.module_use(id).module;
        let of_mode = |mode| module.resources.values().filter(move |it| it.name.mode == mode);
        let resources = of_mode(Mode::Managed).chain(of_mode(Mode::Data));
        let calls = module.calls.iter().map(|(name, block)| (name, self.call(id, block)));
        Module {
            outputs: module.outputs.iter().map(|(name, block)| (name, output(block))).collect(),
            resources: resources.map(|block| self.resource(id, block)).collect(),
            module_calls: calls.collect(),
            variables: module.variables.iter().map(|(name, it)| (name, variable(it))).collect(),
        }
    }

    fn resource(&self, id: ModuleId, resource: &'a config::Resource) -> Resource<'a> {
        let source = self.module_use(id).module.source_of(&resource.provider.local);
        let schema = self.session.schema(&source, &resource.name).unwrap_or_default();
        Resource {
            address: &resource.name,
            mode: resource.name.mode,
            type_name: &resource.name.type_name,
            name: &resource.name.name,
            provider_config_key: self.keys.key(id, &resource.provider),
            provisioners: resource.provisioners.iter().map(provisioner).collect(),
            expressions: expressions(&resource.body, &schema.block),
            schema_version: schema.version,
            repetition: repetition(&resource.repetition),
            depends_on: depends_on(&resource.depends_on),
        }
    }

    fn call(&self, caller: ModuleId, call: &'a config::ModuleCall) -> ModuleCall<'a> {
        let called = self.module_use(caller).children.get(&call.name).copied();
        let source = called.and_then(|called| self.module_use(called).source.as_ref());
        let version = source.and_then(|source| source.version.as_ref());
        let arguments = call.arguments.iter().map(|(name, it)| (name, Expression::new(&it.value)));
        ModuleCall {
            source: source.map_or("", |source| &source.address),
            expressions: arguments.collect(),
            repetition: repetition(&call.repetition),
            module: called.map(|called| self.module(called)).unwrap_or_default(),
            version_constraint: version.map(|(text, _)| text.as_str()),
            depends_on: depends_on(&call.depends_on),
        }
    }
}

/// All that `module` itself asks of the provider's version, under any of its local names.
fn version_constraint(module: &config::Module, source: &ProviderSource) -> String {
    let mut all = Constraints::default();
    for (text, _) in module.needs().remove(source).unwrap_or_default() {
        all.merge(text.parse().unwrap_or_default());
    }
    all.to_string()
}

fn output(output: &config::Output) -> Output<'_> {
    Output {
        sensitive: output.sensitive,
        expression: Expression::new(&output.value),
        depends_on: depends_on(&output.depends_on),
        description: output.description.as_deref().unwrap_or_default(),
    }
}

fn variable(variable: &config::Variable) -> Variable<'_> {
    Variable {
        default: variable.default.clone().map(Plain),
        description: variable.description.as_deref().unwrap_or_default(),
        sensitive: variable.sensitive,
    }
}

fn provisioner(provisioner: &config::Provisioner) -> Provisioner {
    // It has no nested blocks, which are all that a schema is needed for.
    let expressions = expressions(&provisioner.body, &Block::default());
    Provisioner { kind: "local-exec", expressions }
}

fn repetition(repetition: &config::Repetition) -> Repetition {
    let mut fields = Repetition::default();
    match repetition {
        config::Repetition::Single => {}
        config::Repetition::Count(expr) => fields.count_expression = Expression::new(expr),
        config::Repetition::ForEach(expr) => fields.for_each_expression = Expression::new(expr),
    }
    fields
}

fn depends_on(references: &[Traversal]) -> Vec<String> {
    references.iter().filter_map(|reference| prefixes(reference).next()).collect()
}
