//! Provider schemas, as `providers schema -json` prints them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use trueform_contract::{self as contract, AttributeType, Catalog, Nesting, Presence};
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, Text};

use super::is_default;
use super::value::JsonType;

type ByName<T> = BTreeMap<Text, T>;

#[derive(Serialize)]
pub(crate) struct SchemasDocument {
    format_version: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Serialize)]
struct Provider {
    provider: Schema,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    resource_schemas: ByName<Schema>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    data_source_schemas: ByName<Schema>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    ephemeral_resource_schemas: ByName<Schema>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    list_resource_schemas: ByName<Schema>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    functions: ByName<Function>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    resource_identity_schemas: ByName<Identity>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    action_schemas: ByName<Action>,
}

#[derive(Serialize)]
struct Schema {
    version: u64,
    block: Block,
}

#[derive(Serialize)]
struct Action {
    block: Block,
}

#[derive(Serialize)]
struct Block {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: ByName<Attribute>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    block_types: ByName<BlockType>,
    #[serde(flatten)]
    docs: Docs,
}

#[derive(Serialize)]
struct BlockType {
    nesting_mode: &'static str,
    block: Block,
    #[serde(skip_serializing_if = "is_default")]
    min_items: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_items: Option<usize>,
}

#[derive(Serialize)]
struct Attribute {
    #[serde(flatten)]
    kind: AttributeKind,
    #[serde(flatten)]
    docs: Docs,
    #[serde(skip_serializing_if = "is_default")]
    required: bool,
    #[serde(skip_serializing_if = "is_default")]
    optional: bool,
    #[serde(skip_serializing_if = "is_default")]
    computed: bool,
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
    #[serde(skip_serializing_if = "is_default")]
    write_only: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum AttributeKind {
    Type(JsonType),
    NestedType { attributes: ByName<Attribute>, nesting_mode: &'static str },
}

#[derive(Serialize)]
struct Docs {
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    description_kind: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    deprecated: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    deprecation_message: String,
}

#[derive(Serialize)]
struct Identity {
    version: u64,
    attributes: ByName<IdentityAttribute>,
}

#[derive(Serialize)]
struct IdentityAttribute {
    #[serde(rename = "type")]
    ty: JsonType,
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(skip_serializing_if = "is_default")]
    required_for_import: bool,
    #[serde(skip_serializing_if = "is_default")]
    optional_for_import: bool,
}

#[derive(Serialize)]
struct Function {
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    summary: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    deprecation_message: String,
    return_type: JsonType,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variadic_parameter: Option<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(skip_serializing_if = "is_default")]
    is_nullable: bool,
    #[serde(rename = "type")]
    ty: JsonType,
}

pub(crate) fn document(
    providers: &BTreeMap<ProviderSource, Arc<contract::ProviderSchema>>,
) -> Result<SchemasDocument, Diagnostic> {
    let mut provider_schemas = BTreeMap::new();
    for (source, schemas) in providers {
        provider_schemas.insert(source.to_string(), provider(schemas)?);
    }
    Ok(SchemasDocument { format_version: "1.0", provider_schemas })
}

fn provider(all: &contract::ProviderSchema) -> Result<Provider, Diagnostic> {
    let schemas = |catalog| each(catalog, |entry| Some(schema(entry)));
    Ok(Provider {
        provider: schema(&all.provider),
        resource_schemas: schemas(&all.resources)?,
        data_source_schemas: schemas(&all.data_sources)?,
        ephemeral_resource_schemas: schemas(&all.ephemeral_resources)?,
        list_resource_schemas: schemas(&all.lists)?,
        functions: each(&all.functions, |entry| Some(function(entry)))?,
        resource_identity_schemas: each(&all.resources, identity)?,
        action_schemas: each(&all.actions, |entry| Some(Action { block: block(&entry.block) }))?,
    })
}

/// Each entry of `catalog` that `describe` has something to say of.
fn each<T: Send + Sync + 'static, D>(
    catalog: &Catalog<T>,
    describe: impl Fn(&T) -> Option<D>,
) -> Result<ByName<D>, Diagnostic> {
    let mut entries = ByName::new();
    for name in catalog.names() {
        if let Some(entry) = catalog.get(name).transpose()?
            && let Some(described) = describe(&entry)
        {
            entries.insert(name.clone(), described);
        }
    }
    Ok(entries)
}

fn schema(schema: &contract::Schema) -> Schema {
    Schema { version: schema.version, block: block(&schema.block) }
}

fn block(members: &contract::Block) -> Block {
    let block_types = members.blocks().iter().map(|(name, nested)| {
        let block_type = BlockType {
            nesting_mode: nesting(nested.nesting),
            block: block(&nested.block),
            min_items: nested.min_items,
            max_items: nested.max_items,
        };
        (name.clone(), block_type)
    });
    Block {
        attributes: attributes(members),
        block_types: block_types.collect(),
        docs: docs(members.docs()),
    }
}

fn attributes(members: &contract::Block) -> ByName<Attribute> {
    members.attributes().iter().map(|(name, member)| (name.clone(), attribute(member))).collect()
}

fn attribute(attribute: &contract::Attribute) -> Attribute {
    Attribute {
        kind: match &attribute.kind {
            AttributeType::Plain(ty) => AttributeKind::Type(JsonType(ty.clone())),
            AttributeType::Nested(mode, members) => AttributeKind::NestedType {
                attributes: attributes(members),
                nesting_mode: nesting(*mode),
            },
        },
        docs: docs(&attribute.docs),
        required: attribute.presence == Presence::Required,
        optional: matches!(attribute.presence, Presence::Optional | Presence::OptionalComputed),
        computed: attribute.presence.is_computed(),
        sensitive: attribute.sensitive,
        write_only: attribute.write_only,
    }
}

fn identity(schema: &contract::Schema) -> Option<Identity> {
    let identity = schema.identity.as_ref()?;
    let attributes = identity.block.attributes().iter().map(|(name, attribute)| {
        let described = IdentityAttribute {
            ty: JsonType(attribute.ty()),
            description: attribute.docs.description.clone(),
            required_for_import: attribute.presence == Presence::Required,
            optional_for_import: attribute.presence != Presence::Required,
        };
        (name.clone(), described)
    });
    Some(Identity { version: identity.version, attributes: attributes.collect() })
}

fn function(function: &contract::Function) -> Function {
    Function {
        description: function.docs.description.clone(),
        summary: function.summary.clone(),
        deprecation_message: function.docs.deprecation.clone().unwrap_or_default(),
        return_type: JsonType(function.returns.clone()),
        parameters: function.parameters.iter().map(parameter).collect(),
        variadic_parameter: function.variadic.as_ref().map(parameter),
    }
}

fn parameter(parameter: &contract::Parameter) -> Parameter {
    Parameter {
        name: parameter.name.clone(),
        description: parameter.docs.description.clone(),
        is_nullable: parameter.allow_null,
        ty: JsonType(parameter.ty.clone()),
    }
}

fn docs(docs: &contract::Docs) -> Docs {
    Docs {
        description: docs.description.clone(),
        description_kind: if docs.markdown { "markdown" } else { "plain" },
        deprecated: docs.deprecation.is_some(),
        deprecation_message: docs.deprecation.clone().unwrap_or_default(),
    }
}

fn nesting(nesting: Nesting) -> &'static str {
    match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    }
}
