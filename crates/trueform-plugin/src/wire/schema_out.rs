//! Schemas as protocol 6 carries them.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use trueform_contract::{
    Attribute, AttributeType, Block, Catalog, Docs, Function, Nesting, Parameter, Presence,
    ProviderSchema, Schema,
};
use trueform_value::{Diagnostic, Text, Type, json};

use super::values::lookup;
use super::{MARKDOWN, NESTINGS, declared, messages as pb};

type Encoded = Result<BTreeMap<String, Bytes>, Diagnostic>;

pub(crate) fn provider(offered: &ProviderSchema) -> Result<pb::SchemaReply, Diagnostic> {
    let schemas = |catalog| each(catalog, |entry| Some(schema(entry)));
    Ok(pb::SchemaReply {
        provider: Some(schema(&offered.provider)),
        resources: schemas(&offered.resources)?,
        data_sources: schemas(&offered.data_sources)?,
        ephemeral_resources: schemas(&offered.ephemeral_resources)?,
        functions: functions(offered)?,
        lists: schemas(&offered.lists)?,
        actions: each(&offered.actions, |entry| {
            Some(pb::ActionSchema { schema: Some(schema(entry)) })
        })?,
        meta: offered.meta.as_deref().map(schema),
        capabilities: Some(pb::ServerCapabilities {
            plan_destroy: offered.capabilities.plan_destroy,
            schema_optional: true,
            move_state: offered.capabilities.move_state,
        }),
        diagnostics: Vec::new(),
    })
}

pub(crate) fn identities(offered: &ProviderSchema) -> Encoded {
    each(&offered.resources, |schema| {
        let identity = schema.identity.as_ref()?;
        let attributes = identity.block.attributes().iter().map(|(name, attribute)| {
            let required = attribute.presence == Presence::Required;
            pb::IdentityAttribute {
                name: name.to_string(),
                ty: ty(&attribute.ty()),
                required_for_import: required,
                optional_for_import: !required,
                description: attribute.docs.description.clone(),
            }
        });
        let version = identity.version.cast_signed();
        Some(pb::IdentitySchema { version, attributes: attributes.collect() })
    })
}

pub(crate) fn functions(offered: &ProviderSchema) -> Encoded {
    let parameter = |parameter: &Parameter| pb::Parameter {
        name: parameter.name.clone(),
        ty: ty(&parameter.ty),
        allow_null: parameter.allow_null,
        allow_unknown: parameter.allow_unknown,
        description: parameter.docs.description.clone(),
    };
    each(&offered.functions, |function: &Function| {
        Some(pb::Function {
            parameters: function.parameters.iter().map(parameter).collect(),
            variadic: function.variadic.as_ref().map(parameter),
            result: Some(pb::FunctionResult { ty: ty(&function.returns) }),
            summary: function.summary.clone(),
            description: function.docs.description.clone(),
            description_kind: kind(&function.docs),
            deprecation_message: function.docs.deprecation.clone().unwrap_or_default(),
        })
    })
}

pub(crate) fn extensions(
    offered: &ProviderSchema,
    watches_engine: bool,
) -> Result<pb::Description, Diagnostic> {
    let mut kept_while_referenced = Vec::new();
    for name in offered.resources.names() {
        if lookup(&offered.resources, name)?.kept_while_referenced {
            kept_while_referenced.push(Bytes::from(name.to_string()));
        }
    }
    let declared =
        |catalog| each(catalog, |schema: &Schema| Some(declared::encode(&schema.declared)));
    Ok(pb::Description {
        kept_while_referenced,
        provider: declared::encode(&offered.provider.declared).encode_to_vec().into(),
        resources: declared(&offered.resources)?,
        data_sources: declared(&offered.data_sources)?,
        ephemeral_resources: declared(&offered.ephemeral_resources)?,
        actions: declared(&offered.actions)?,
        lists: declared(&offered.lists)?,
        watches_engine,
    })
}

/// Encodes, by name, the entries that `convert` gives a message for.
fn each<T: Send + Sync + 'static, M: Message>(
    catalog: &Catalog<T>,
    convert: impl Fn(&T) -> Option<M>,
) -> Encoded {
    let mut encoded = BTreeMap::new();
    for name in catalog.names() {
        if let Some(message) = convert(&*lookup(catalog, name)?) {
            encoded.insert(name.to_string(), message.encode_to_vec().into());
        }
    }
    Ok(encoded)
}

fn schema(schema: &Schema) -> pb::Schema {
    pb::Schema { version: schema.version.cast_signed(), block: Some(block(&schema.block)) }
}

fn block(members: &Block) -> pb::Block {
    let count = |items: usize| items.try_into().unwrap_or(i64::MAX);
    let blocks = members.blocks().iter().map(|(name, nested)| pb::NestedBlock {
        name: name.to_string(),
        block: Some(block(&nested.block)),
        nesting: nesting(nested.nesting),
        min_items: count(nested.min_items),
        max_items: nested.max_items.map_or(0, count),
    });
    let attributes = members.attributes().iter().map(attribute);
    let docs = members.docs();
    pb::Block {
        attributes: attributes.map(|wire| wire.encode_to_vec().into()).collect(),
        blocks: blocks.collect(),
        description: docs.description.clone(),
        description_kind: kind(docs),
        deprecated: docs.deprecation.is_some(),
        deprecation_message: docs.deprecation.clone().unwrap_or_default(),
    }
}

fn attribute((name, member): (&Text, &Attribute)) -> pb::Attribute {
    let (ty, nested) = match &member.kind {
        AttributeType::Plain(plain) => (ty(plain), None),
        AttributeType::Nested(mode, block) => {
            let attributes = block.attributes().iter().map(attribute).collect();
            (Bytes::new(), Some(pb::NestedAttributes { attributes, nesting: nesting(*mode) }))
        }
    };
    pb::Attribute {
        name: name.to_string(),
        ty,
        nested,
        required: member.presence == Presence::Required,
        optional: matches!(member.presence, Presence::Optional | Presence::OptionalComputed),
        computed: member.presence.is_computed(),
        sensitive: member.sensitive,
        write_only: member.write_only,
        description: member.docs.description.clone(),
        description_kind: kind(&member.docs),
        deprecated: member.docs.deprecation.is_some(),
        deprecation_message: member.docs.deprecation.clone().unwrap_or_default(),
    }
}

fn ty(ty: &Type) -> Bytes {
    serde_json::to_vec(&json::encode_type(ty)).unwrap_or_default().into()
}

fn nesting(nesting: Nesting) -> i32 {
    (1..).zip(NESTINGS).find(|&(_, known)| known == nesting).map_or(0, |(number, _)| number)
}

fn kind(docs: &Docs) -> i32 {
    if docs.markdown { MARKDOWN } else { 0 }
}
