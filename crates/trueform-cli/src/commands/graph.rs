//! `graph`: an arrow from each resource block to those that it depends on.
//!
//! A block's address is made of identifiers and dots, so it needs no escaping in either format.

use std::collections::BTreeMap;

use trueform_project::inspect;
use trueform_state::BlockAddress;
use trueform_value::Diagnostics;

use crate::context::Context;
use crate::flags::{flags, usage_error, value};
use crate::shared_flags::VARIABLES;

/// Each block, with the blocks that it depends on.
type Graph = [(BlockAddress, Vec<BlockAddress>)];

flags! {
    struct GraphFlags {
        format: Option<String> = value("format", "FORMAT", "dot (the default) or mermaid"),
        ..VARIABLES,
    }
}

pub(super) fn graph(context: &Context, flags: GraphFlags) -> Result<(), Diagnostics> {
    let render = match flags.format.as_deref() {
        None | Some("dot") => dot,
        Some("mermaid") => mermaid,
        Some(_) => return Err(usage_error("The format is dot or mermaid.").into()),
    };
    context.ui.print(&render(&inspect::graph(&context.project)?));
    Ok(())
}

fn dot(graph: &Graph) -> String {
    let mut text = "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect];\n".to_owned();
    text.extend(graph.iter().map(|(block, _)| format!("  \"{block}\";\n")));
    text.extend(edges(graph).map(|(from, to)| format!("  \"{from}\" -> \"{to}\";\n")));
    text + "}\n"
}

fn mermaid(graph: &Graph) -> String {
    let numbers: BTreeMap<_, _> =
        graph.iter().enumerate().map(|(number, (block, _))| (block, number)).collect();
    let mut text = "flowchart RL\n".to_owned();
    text.extend(numbers.iter().map(|(block, number)| format!("  n{number}[\"{block}\"]\n")));
    for (from, to) in edges(graph) {
        if let (Some(from), Some(to)) = (numbers.get(from), numbers.get(to)) {
            text += &format!("  n{from} --> n{to}\n");
        }
    }
    text
}

fn edges(graph: &Graph) -> impl Iterator<Item = (&BlockAddress, &BlockAddress)> {
    graph.iter().flat_map(|(from, dependencies)| dependencies.iter().map(move |to| (from, to)))
}
