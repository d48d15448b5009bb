//! Stored objects and outputs.

use std::collections::BTreeMap;

use trueform_contract::Block;
use trueform_lang::display_value;
use trueform_state::{Mode, ObjectAddress, Output, ResourceName};
use trueform_value::{Quoted, Text, Value};

use super::diff::{ObjectDiff, Unchanged};
use super::{Paint, printable};

pub(crate) fn object(
    address: &ObjectAddress,
    tainted: bool,
    schema: &Block,
    value: &Value,
    paint: Paint,
) -> String {
    let (resource, status) = (&address.instance.resource, if tainted { " (tainted)" } else { "" });
    let mut out = format!("# {address}:{status}\n{} ", header(resource));
    ObjectDiff { schema, before: value, after: value, replace_paths: &[] }.write(
        &mut out,
        0,
        Unchanged::Shown,
        paint,
    );
    out
}

/// `resource "TYPE" "NAME"`.
pub(super) fn header(resource: &ResourceName) -> String {
    let keyword = if resource.mode == Mode::Managed { "resource" } else { "data" };
    format!("{keyword} {} {}", Quoted(&resource.type_name), Quoted(&resource.name))
}

pub(crate) fn outputs(outputs: &BTreeMap<Text, Output>) -> String {
    let line = |(name, output): (&Text, &Output)| match output.is_secret() {
        true => format!("{name} = <sensitive>\n"),
        false => format!("{name} = {}\n", printable(&display_value(&output.value))),
    };
    outputs.iter().map(line).collect()
}
