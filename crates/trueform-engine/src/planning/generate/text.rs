//! From arguments to the text of a block, which holds no secret.

use trueform_config::ProviderName;
use trueform_contract::{Attribute, Block, Nesting, Presence};
use trueform_lang::write::{self, Document};
use trueform_state::ResourceName;
use trueform_value::Value;

/// The block, as `fmt` would leave it. `arguments` have no marks: the schema says what is secret.
pub(super) fn resource(
    name: &ResourceName,
    provider: Option<&ProviderName>,
    schema: &Block,
    arguments: &Value,
) -> String {
    let header = write::block_header("resource", [&*name.type_name, &*name.name]);
    let provider = provider.map(|name| format!("provider = {name}\n\n")).unwrap_or_default();
    write::tidy(&block(&header, &(provider + &body(schema, arguments))))
}

fn block(header: &str, body: &str) -> String {
    match body.trim_end() {
        "" => format!("{header} {{}}\n"),
        body => format!("{header} {{\n{body}\n}}\n"),
    }
}

fn body(schema: &Block, object: &Value) -> String {
    let mut text = String::new();
    for (name, expression) in attributes(schema, object) {
        text += &format!("{name} = {expression}\n");
    }
    for (name, nested) in schema.blocks().iter() {
        let Some(member) = object.get(name).filter(|member| !member.is_null()) else { continue };
        let mut write_block = |label: Option<&str>, object: &Value| {
            if !text.is_empty() {
                text.push('\n');
            }
            text += &block(&write::block_header(name, label), &body(&nested.block, object));
        };
        if nested.nesting.is_single() {
            write_block(None, member);
            continue;
        }
        for (step, object) in member.children() {
            write_block(if nested.nesting == Nesting::Map { step.name() } else { None }, object);
        }
    }
    text
}

/// The name and the expression of each attribute that is set, or has to be.
fn attributes<'a>(schema: &'a Block, object: &Value) -> Vec<(&'a str, String)> {
    let mut written = Vec::new();
    for (name, attribute) in schema.attributes().iter() {
        if let Some(value) = object.get(name)
            && (!value.is_null() || attribute.presence == Presence::Required)
        {
            written.push((&**name, expression(attribute, value)));
        }
    }
    written
}

fn expression(attribute: &Attribute, value: &Value) -> String {
    if attribute.sensitive || attribute.write_only {
        return "null # sensitive".into();
    }
    let Some((nesting, schema)) = attribute.nested() else {
        return write::tall_value(value, &leaf);
    };
    let object = |object: &Value| {
        if object.is_null() {
            "null".into()
        } else {
            write::tall_object(attributes(schema, object))
        }
    };
    match value.as_entries() {
        _ if nesting.is_single() || value.is_null() => object(value),
        Some(entries) => write::tall_object(entries.iter().map(|(key, it)| (&**key, object(it)))),
        None => write::tall_tuple(value.children().map(|(_, element)| object(element))),
    }
}

/// A string is written with `jsonencode` if that gives the very same string.
fn leaf(value: &Value) -> String {
    match value.as_str().and_then(Document::parse) {
        Some(document) if value.as_str() == Some(&document.encoded) => document.expression(),
        _ => write::value(value),
    }
}
