//! Stored objects and outputs, and edits to them.

use std::collections::BTreeMap;

use trueform_lang::display_value;
use trueform_project::{Edited, Session};
use trueform_state::{Mode, Output, ResourceName, State};
use trueform_value::{Diagnostic, Quoted, Text};

use super::diff::{ObjectDiff, Unchanged};
use super::{Paint, count, printable};

/// A paragraph for each object. `session` must have the schemas of the state's providers.
pub(crate) fn objects(
    state: &State,
    session: &Session<'_>,
    paint: Paint,
) -> Result<Vec<String>, Diagnostic> {
    let mut paragraphs = Vec::new();
    for (address, record) in &state.objects {
        let (schema, value) = session.decode(address, record)?;
        let status = if record.tainted { " (tainted)" } else { "" };
        let mut text = format!("# {address}:{status}\n{} ", header(&address.instance.resource));
        let diff =
            ObjectDiff { schema: &schema.block, before: &value, after: &value, replace_paths: &[] };
        diff.write(&mut text, 0, Unchanged::Shown, paint);
        paragraphs.push(text);
    }
    Ok(paragraphs)
}

/// `resource "TYPE" "NAME"`.
pub(super) fn header(resource: &ResourceName) -> String {
    let keyword = if resource.mode == Mode::Managed { "resource" } else { "data" };
    format!("{keyword} {} {}", Quoted(&resource.type_name), Quoted(&resource.name))
}

pub(crate) fn outputs(outputs: &BTreeMap<Text, Output>) -> String {
    let mut text = String::new();
    for (name, output) in outputs {
        if output.is_secret() {
            text += &format!("{name} = <sensitive>\n");
        } else {
            text += &format!("{name} = {}\n", printable(&display_value(&output.value)));
        }
    }
    text
}

/// Whether an edit was made, or was only tried in a dry run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tense {
    Done,
    Hypothetical,
}

/// A line for each thing that an edit did. Only moves and removals have a dry run.
pub(crate) fn edited(edited: &Edited, tense: Tense) -> String {
    match edited {
        Edited::Moved(moves) => {
            let verb = if tense == Tense::Done { "Moved" } else { "Would move" };
            moves.iter().map(|(old, new)| format!("{verb} {old} to {new}\n")).collect()
        }
        Edited::Forgotten(instances) => {
            let verb = if tense == Tense::Done { "Removed" } else { "Would remove" };
            instances.iter().map(|instance| format!("{verb} {instance}\n")).collect()
        }
        Edited::Tainted(instance) => format!("{instance} is now tainted.\n"),
        Edited::Untainted(instance) => format!("{instance} is no longer tainted.\n"),
        Edited::Missing(instance) => {
            format!("The state holds no {instance}, so nothing has changed.\n")
        }
        Edited::ProviderReplaced { from, to, objects } => {
            format!("Handed {} from {from} to {to}.\n", count(objects.len(), "object"))
        }
    }
}
