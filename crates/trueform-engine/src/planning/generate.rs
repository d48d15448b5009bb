//! Writing a resource block that describes an imported object.

use trueform_config::ProviderName;
use trueform_contract::{Attribute, Block, Nesting, Presence};
use trueform_lang::write;
use trueform_state::ResourceName;
use trueform_value::Value;

pub(super) fn resource_block(
    name: &ResourceName,
    provider: Option<&ProviderName>,
    schema: &Block,
    value: &Value,
) -> String {
    let provider = provider.map(|name| format!("  provider = {name}\n")).unwrap_or_default();
    let header = write::block_header("resource", [&*name.type_name, &*name.name]);
    format!("{header} {{\n{provider}{}}}\n", body(schema, value, 1))
}

fn body(schema: &Block, value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let mut text = String::new();
    for (name, attribute) in schema.attributes().iter() {
        let is_legacy_id = depth == 1 && &**name == "id" && attribute.presence.is_computed();
        let Some(member) = value.get(name) else { continue };
        let is_unset = member.is_null() && attribute.presence != Presence::Required;
        if is_legacy_id || is_unset || !attribute.presence.is_configurable() {
            continue;
        }
        if (value.marks() | member.deep_marks()).is_empty() {
            text += &format!("{indent}{name} = {}\n", write::value(&settable(attribute, member)));
        } else {
            text += &format!("{indent}{name} = null # sensitive\n");
        }
    }
    for (name, nested) in schema.blocks().iter() {
        let Some(member) = value.get(name).filter(|member| !member.is_null()) else { continue };
        let marks = value.marks() | member.marks();
        let mut write_block = |label: Option<&str>, block: &Value| {
            let header = write::block_header(name, label);
            let inside = body(&nested.block, &block.clone().with_marks(marks), depth + 1);
            text += &format!("{indent}{header} {{\n{inside}{indent}}}\n");
        };
        if nested.nesting.is_single() {
            write_block(None, member);
            continue;
        }
        for (step, block) in member.children() {
            let label = if nested.nesting == Nesting::Map { step.name() } else { None };
            write_block(label, block);
        }
    }
    text
}

/// `value` with null for each nested attribute that only the provider may set.
fn settable(attribute: &Attribute, value: &Value) -> Value {
    let clear = |block: &Block, object: &Value| {
        let is_computed_only = |member: &Attribute| !member.presence.is_configurable();
        block.map_attributes(object, &is_computed_only, &|member, _| Value::null(member.ty()))
    };
    match attribute.nested() {
        None => value.clone(),
        Some((nesting, block)) if nesting.is_single() => clear(block, value),
        Some((_, block)) => value.map_children(|_, object| clear(block, object)),
    }
}
