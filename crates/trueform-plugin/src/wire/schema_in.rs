//! Schemas as a provider sent them, decoded type by type on first use.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use trueform_contract::{
    Attribute, AttributeType, Block, Capabilities, Catalog, Docs, Function, IdentitySchema,
    NestedBlock, Nesting, Parameter, Presence, ProviderSchema, Schema,
};
use trueform_value::{Diagnostic, Fields, Type, json};

use super::values::malformed;
use super::{MARKDOWN, NESTINGS, declared, messages as pb};
use crate::handshake::Protocol;

type Decoded<T> = Result<T, Diagnostic>;
type Encoded = BTreeMap<String, Bytes>;

pub(crate) fn provider(
    reply: pb::SchemaReply,
    mut identities: Encoded,
    extensions: &pb::Description,
    protocol: Protocol,
) -> Decoded<ProviderSchema> {
    let described = move |wire, declarations: Option<Bytes>| {
        let declared = declared::decode(message(declarations.unwrap_or_default())?);
        Ok(Schema { declared, ..schema(wire, protocol)? })
    };
    let catalog = |schemas: Encoded, declared: &Encoded, open: fn(Bytes) -> Decoded<pb::Schema>| {
        let mut catalog = Catalog::default();
        for (name, bytes) in schemas {
            let declarations = declared.get(&name).cloned();
            catalog.insert_lazy(name, move || described(open(bytes)?, declarations));
        }
        catalog
    };
    let mut resources = Catalog::default();
    for (name, bytes) in reply.resources {
        let encoded_identity = identities.remove(&name);
        let declarations = extensions.resources.get(&name).cloned();
        let kept_while_referenced =
            extensions.kept_while_referenced.iter().any(|kept| *kept == name);
        resources.insert_lazy(name, move || {
            let identity = encoded_identity.map(|bytes| identity(message(bytes)?)).transpose()?;
            let plain = described(message(bytes)?, declarations)?;
            Ok(Schema { identity, kept_while_referenced, ..plain })
        });
    }
    let mut functions = Catalog::default();
    for (name, bytes) in reply.functions {
        functions.insert_lazy(name, move || function(message(bytes)?));
    }
    let capabilities = reply.capabilities.unwrap_or_default();
    let action = |bytes| Ok(message::<pb::ActionSchema>(bytes)?.schema.unwrap_or_default());
    let own = described(reply.provider.unwrap_or_default(), Some(extensions.provider.clone()))?;
    // Go providers with no such block send an empty schema for it.
    let meta = reply.meta.filter(|meta| meta.block.is_some());
    Ok(ProviderSchema {
        provider: Arc::new(own),
        resources,
        data_sources: catalog(reply.data_sources, &extensions.data_sources, message),
        ephemeral_resources: catalog(
            reply.ephemeral_resources,
            &extensions.ephemeral_resources,
            message,
        ),
        actions: catalog(reply.actions, &extensions.actions, action),
        lists: catalog(reply.lists, &extensions.lists, message),
        meta: meta.map(|meta| schema(meta, protocol).map(Arc::new)).transpose()?,
        functions,
        capabilities: Capabilities {
            plan_destroy: capabilities.plan_destroy,
            move_state: capabilities.move_state,
        },
    })
}

fn message<T: Message + Default>(bytes: Bytes) -> Decoded<T> {
    T::decode(bytes).map_err(malformed)
}

fn schema(wire: pb::Schema, protocol: Protocol) -> Decoded<Schema> {
    let block = block(wire.block.unwrap_or_default(), protocol)?;
    Ok(Schema { version: wire.version.cast_unsigned(), block, ..Schema::default() })
}

fn block(wire: pb::Block, protocol: Protocol) -> Decoded<Block> {
    let attributes = wire.attributes.into_iter().map(|bytes| match protocol {
        Protocol::V5 => attribute(from_protocol_5(message(bytes)?)),
        Protocol::V6 => attribute(message(bytes)?),
    });
    let blocks = wire.blocks.into_iter().map(|wire| {
        let nested = NestedBlock {
            nesting: nesting(wire.nesting)?,
            block: block(wire.block.unwrap_or_default(), protocol)?,
            min_items: wire.min_items.try_into().unwrap_or(0),
            max_items: wire.max_items.try_into().ok().filter(|&max| max > 0),
        };
        Ok((wire.name, nested))
    });
    let deprecation = if wire.deprecated { Some(wire.deprecation_message) } else { None };
    Ok(Block::new(
        attributes.collect::<Decoded<_>>()?,
        blocks.collect::<Decoded<_>>()?,
        docs(wire.description, wire.description_kind, deprecation),
    ))
}

fn from_protocol_5(old: pb::Attribute5) -> pb::Attribute {
    pb::Attribute {
        name: old.name,
        ty: old.ty,
        description: old.description,
        required: old.required,
        optional: old.optional,
        computed: old.computed,
        sensitive: old.sensitive,
        description_kind: old.description_kind,
        deprecated: old.deprecated,
        nested: None,
        write_only: old.write_only,
        deprecation_message: old.deprecation_message,
    }
}

fn attribute(wire: pb::Attribute) -> Decoded<(String, Attribute)> {
    let kind = match wire.nested {
        None => AttributeType::Plain(ty(&wire.ty)?),
        Some(nested) => {
            let members = nested.attributes.into_iter().map(attribute);
            let members: Fields<_> = members.collect::<Decoded<_>>()?;
            AttributeType::Nested(nesting(nested.nesting)?, Block::of(members))
        }
    };
    let presence = match (wire.required, wire.optional, wire.computed) {
        (true, _, _) => Presence::Required,
        (false, _, false) => Presence::Optional,
        (false, true, true) => Presence::OptionalComputed,
        (false, false, true) => Presence::Computed,
    };
    let deprecation = if wire.deprecated { Some(wire.deprecation_message) } else { None };
    let docs = docs(wire.description, wire.description_kind, deprecation);
    let attribute =
        Attribute { kind, presence, sensitive: wire.sensitive, write_only: wire.write_only, docs };
    Ok((wire.name, attribute))
}

fn identity(wire: pb::IdentitySchema) -> Decoded<IdentitySchema> {
    let attributes = wire.attributes.into_iter().map(|wire| {
        let presence =
            if wire.required_for_import { Presence::Required } else { Presence::Optional };
        let docs = Docs { description: wire.description, ..Docs::default() };
        Ok((wire.name, Attribute { docs, ..Attribute::new(ty(&wire.ty)?, presence) }))
    });
    let block = Block::of(attributes.collect::<Decoded<Vec<_>>>()?);
    Ok(IdentitySchema { version: wire.version.cast_unsigned(), block })
}

fn function(wire: pb::Function) -> Decoded<Function> {
    let parameter = |wire: pb::Parameter| {
        Ok(Parameter {
            ty: ty(&wire.ty)?,
            name: wire.name,
            allow_null: wire.allow_null,
            allow_unknown: wire.allow_unknown,
            docs: Docs { description: wire.description, ..Docs::default() },
        })
    };
    let deprecation = Some(wire.deprecation_message).filter(|message| !message.is_empty());
    Ok(Function {
        parameters: wire.parameters.into_iter().map(parameter).collect::<Decoded<_>>()?,
        variadic: wire.variadic.map(parameter).transpose()?,
        returns: ty(&wire.result.unwrap_or_default().ty)?,
        summary: wire.summary,
        docs: docs(wire.description, wire.description_kind, deprecation),
    })
}

fn ty(text: &[u8]) -> Decoded<Type> {
    json::decode_type(&serde_json::from_slice(text).map_err(malformed)?).map_err(malformed)
}

fn nesting(mode: i32) -> Decoded<Nesting> {
    let known = (1..).zip(NESTINGS).find(|&(number, _)| number == mode);
    known.map(|(_, nesting)| nesting).ok_or_else(|| malformed(format!("nesting mode {mode}")))
}

fn docs(description: String, kind: i32, deprecation: Option<String>) -> Docs {
    Docs { description, markdown: kind == MARKDOWN, deprecation }
}
