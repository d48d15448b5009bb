//! Provider schemas, as `providers schema -json` prints them.

use serde_json::{Map, Value as Json, json};
use trueform_contract::{
    Attribute, AttributeType, Block, Catalog, Docs, Function, Nesting, Parameter, Presence,
    ProviderSchema, Schema,
};
use trueform_value::Diagnostic;
use trueform_value::json::encode_type;

use super::{merged, sparse};

pub(crate) fn provider(all: &ProviderSchema) -> Result<Json, Diagnostic> {
    let schemas = |catalog| each(catalog, |entry| Some(schema(entry)));
    Ok(sparse(Json::from_iter([
        ("provider", schema(&all.provider)),
        ("resource_schemas", schemas(&all.resources)?),
        ("data_source_schemas", schemas(&all.data_sources)?),
        ("ephemeral_resource_schemas", schemas(&all.ephemeral_resources)?),
        ("resource_identity_schemas", each(&all.resources, identity)?),
        ("functions", each(&all.functions, |entry| Some(function(entry)))?),
    ])))
}

/// An object with a member for each entry of `catalog` that `describe` has something to say of.
fn each<T: Send + Sync + 'static>(
    catalog: &Catalog<T>,
    describe: impl Fn(&T) -> Option<Json>,
) -> Result<Json, Diagnostic> {
    let mut entries = Map::new();
    for name in catalog.names() {
        if let Some(entry) = catalog.get(name).transpose()?
            && let Some(described) = describe(&entry)
        {
            entries.insert(name.to_string(), described);
        }
    }
    Ok(entries.into())
}

fn schema(schema: &Schema) -> Json {
    Json::from_iter([("version", schema.version.into()), ("block", block(&schema.block))])
}

fn block(members: &Block) -> Json {
    let blocks = members.blocks().iter().map(|(name, nested)| {
        let mut entry = sparse(json!({
            "nesting_mode": nesting(nested.nesting),
            "max_items": nested.max_items,
        }));
        if nested.min_items > 0 {
            entry["min_items"] = nested.min_items.into();
        }
        entry["block"] = block(&nested.block);
        (&**name, entry)
    });
    let parts = [("attributes", attributes(members)), ("block_types", blocks.collect())];
    sparse(merged(docs(members.docs()), parts.into_iter().collect()))
}

fn attributes(members: &Block) -> Json {
    members.attributes().iter().map(|(name, member)| (&**name, attribute(member))).collect()
}

fn attribute(attribute: &Attribute) -> Json {
    let mut entry = json!({
        "required": attribute.presence == Presence::Required,
        "optional": matches!(attribute.presence, Presence::Optional | Presence::OptionalComputed),
        "computed": attribute.presence.is_computed(),
        "sensitive": attribute.sensitive,
        "write_only": attribute.write_only,
    });
    match &attribute.kind {
        AttributeType::Plain(ty) => entry["type"] = json!(encode_type(ty)),
        AttributeType::Nested(mode, members) => {
            entry["nested_type"] =
                json!({ "attributes": attributes(members), "nesting_mode": nesting(*mode) });
        }
    }
    sparse(merged(entry, docs(&attribute.docs)))
}

fn identity(schema: &Schema) -> Option<Json> {
    let identity = schema.identity.as_ref()?;
    let attributes = identity.block.attributes().iter().map(|(name, attribute)| {
        let entry = json!({
            "type": encode_type(&attribute.ty()),
            "description": attribute.docs.description,
            "required_for_import": attribute.presence == Presence::Required,
            "optional_for_import": attribute.presence != Presence::Required,
        });
        (&**name, sparse(entry))
    });
    Some(json!({ "version": identity.version, "attributes": attributes.collect::<Json>() }))
}

fn function(function: &Function) -> Json {
    let parameter = |parameter: &Parameter| {
        sparse(json!({
            "name": parameter.name,
            "description": parameter.docs.description,
            "is_nullable": parameter.allow_null,
            "type": encode_type(&parameter.ty),
        }))
    };
    sparse(json!({
        "summary": function.summary,
        "description": function.docs.description,
        "deprecation_message": function.docs.deprecation,
        "return_type": encode_type(&function.returns),
        "parameters": function.parameters.iter().map(parameter).collect::<Json>(),
        "variadic_parameter": function.variadic.as_ref().map(parameter),
    }))
}

fn docs(docs: &Docs) -> Json {
    json!({
        "description": docs.description,
        "description_kind": if docs.markdown { "markdown" } else { "plain" },
        "deprecated": docs.deprecation.is_some(),
        "deprecation_message": docs.deprecation,
    })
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
