//! Declarations, as an engine sees them.

use trueform_contract::{
    self as contract, Attribute, AttributeType, Block, Docs, NestedBlock, Nesting, Presence,
};
use trueform_value::Type;

use crate::schema::{Fallback, Field, Kind, Schema, Shape, Use};

/// What encloses a field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Block,
    /// The protocol has no blocks inside attributes, so they become attributes too.
    Attribute,
    Output,
    WriteOnly,
}

pub(crate) fn describe(schema: &Schema, usage: Use) -> contract::Schema {
    contract::Schema {
        version: schema.version,
        block: block(schema, docs(&schema.doc, schema.deprecation.as_ref()), usage, Within::Block),
        kept_while_referenced: schema.kept_while_referenced,
        ..contract::Schema::default()
    }
}

fn block(schema: &Schema, own: Docs, usage: Use, within: Within) -> Block {
    let mut attributes = Vec::new();
    let mut blocks = Vec::new();
    for field in &schema.fields {
        let name = field.name.as_str();
        match field.shape.nested() {
            Some(members) if field.block && within == Within::Block => {
                let doc = if field.doc.is_empty() { &members.doc } else { &field.doc };
                let docs = docs(doc, field.deprecation.as_ref());
                let nesting = nesting(&field.shape);
                let block = block(members, docs, usage, within);
                blocks.push((name, NestedBlock { nesting, block, min_items: 0, max_items: None }));
            }
            _ => attributes.push((name, attribute(field, usage, within))),
        }
    }
    Block::new(attributes.into_iter().collect(), blocks.into_iter().collect(), own)
}

fn attribute(field: &Field, usage: Use, within: Within) -> Attribute {
    let is_output = field.is_output() || within == Within::Output;
    let write_only = field.shape.write_only || within == Within::WriteOnly;
    let presence = match field.fallback {
        _ if is_output => Presence::Computed,
        _ if field.is_required() && field.env.is_none() && !field.block => Presence::Required,
        Fallback::Constant(_) | Fallback::Server(_) if usage.has_outputs() && !write_only => {
            Presence::OptionalComputed
        }
        _ => Presence::Optional,
    };
    let mut attribute = Attribute::new(ty(&field.shape), presence);
    attribute.docs = docs(&field.doc, field.deprecation.as_ref());
    attribute.write_only = write_only;
    attribute.sensitive = field.shape.holds_secret();
    if let Some(members) = field.shape.nested() {
        let within = match (is_output, write_only) {
            (true, _) => Within::Output,
            (false, true) => Within::WriteOnly,
            (false, false) => Within::Attribute,
        };
        let members = block(members, docs("", None), usage, within);
        attribute.kind = AttributeType::Nested(nesting(&field.shape), members);
        attribute.sensitive = field.shape.leaf().sensitive;
    }
    attribute.sensitive &= !field.shape.masked_only && within != Within::WriteOnly;
    attribute
}

pub(crate) fn docs(doc: &str, deprecation: Option<&String>) -> Docs {
    Docs { description: doc.to_owned(), markdown: true, deprecation: deprecation.cloned() }
}

fn nesting(shape: &Shape) -> Nesting {
    match &shape.kind {
        Kind::List(_, arrangement) if arrangement.set => Nesting::Set,
        Kind::List(..) => Nesting::List,
        Kind::Map(_) => Nesting::Map,
        _ => Nesting::Single,
    }
}

pub(crate) fn ty(shape: &Shape) -> Type {
    match &shape.kind {
        Kind::Bool => Type::Bool,
        Kind::Number => Type::Number,
        Kind::String => Type::String,
        Kind::Dynamic => Type::Dynamic,
        Kind::List(element, _) | Kind::Map(element) => nesting(shape).wrap(ty(element)),
        Kind::Object(schema) => object_type(schema),
    }
}

pub(crate) fn object_type(schema: &Schema) -> Type {
    Type::object(schema.fields.iter().map(|field| (field.name.as_str(), ty(&field.shape))))
}
