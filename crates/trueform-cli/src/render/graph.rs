//! Graphs, in the languages of Graphviz and Mermaid.

use std::collections::{BTreeMap, BTreeSet};

use trueform_engine::{Diagram, Shape};
use trueform_state::BlockAddress;

use super::printable;

/// Each block, with the blocks that it depends on.
type Resources = [(BlockAddress, Vec<BlockAddress>)];

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Dot,
    Mermaid,
}

/// An arrow from each resource block to those that it depends on.
pub(crate) fn resources(graph: &Resources, format: Format) -> String {
    let nodes: Vec<_> = graph.iter().map(|(block, _)| block.to_string()).collect();
    let edges = graph.iter().flat_map(|(from, dependencies)| {
        dependencies.iter().map(move |to| (from.to_string(), to.to_string(), false))
    });
    if let Format::Mermaid = format {
        return mermaid(&nodes, edges);
    }
    let mut text = "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect];\n".to_owned();
    text.extend(nodes.iter().map(|block| format!("  {};\n", quoted(block))));
    text.extend(edges.map(|(from, to, _)| format!("  {} -> {};\n", quoted(&from), quoted(&to))));
    text + "}\n"
}

/// An arrow from each node to those that it waits for. The DOT has Terraform's layout, which other
/// programs parse.
pub(crate) fn diagram(diagram: &Diagram, format: Format) -> String {
    if let Format::Mermaid = format {
        let edges = diagram.edges.iter();
        let edges = edges.map(|((from, to), is_in_cycle)| (from.clone(), to.clone(), *is_in_cycle));
        return mermaid(&Vec::from_iter(diagram.nodes.keys().cloned()), edges);
    }
    let id = |name: &str| quoted(&format!("[root] {name}"));
    let mut lines = Vec::new();
    for (name, shape) in &diagram.nodes {
        let (label, shape) = match shape {
            Shape::Resource(block) => (block, "box"),
            Shape::Provider => (name, "diamond"),
            Shape::Variable => (name, "note"),
            Shape::Hub => (name, "point"),
            Shape::Other => continue,
        };
        lines.push(format!("{} [label = {}, shape = \"{shape}\"]", id(name), quoted(label)));
    }
    for ((from, to), is_in_cycle) in &diagram.edges {
        let style = if *is_in_cycle { " [color = \"red\", penwidth = \"2.0\"]" } else { "" };
        lines.push(format!("{} -> {}{style}", id(from), id(to)));
    }
    let awaited: BTreeSet<_> = diagram.edges.keys().map(|(_, to)| to).collect();
    let last = diagram.nodes.keys().filter(|name| !awaited.contains(name));
    lines.extend(last.map(|name| format!("{} -> {}", id("root"), id(name))));

    let mut text = "digraph {\n\tcompound = \"true\"\n\tnewrank = \"true\"\n".to_owned();
    text += "\tsubgraph \"root\" {\n";
    text.extend(lines.iter().map(|line| format!("\t\t{line}\n")));
    text + "\t}\n}\n"
}

/// A string of DOT. An instance's key may hold any text.
fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// Each edge has the names of its ends, and whether to stress it.
fn mermaid(nodes: &[String], edges: impl Iterator<Item = (String, String, bool)>) -> String {
    let numbers: BTreeMap<_, _> =
        nodes.iter().enumerate().map(|(number, name)| (name, number)).collect();
    let mut text = "flowchart RL\n".to_owned();
    for (number, name) in nodes.iter().enumerate() {
        text += &format!("  n{number}[\"{}\"]\n", name.chars().map(entity).collect::<String>());
    }
    for (from, to, is_stressed) in edges {
        if let (Some(from), Some(to)) = (numbers.get(&from), numbers.get(&to)) {
            let arrow = if is_stressed { "==>" } else { "-->" };
            text += &format!("  n{from} {arrow} n{to}\n");
        }
    }
    text
}

/// A character of a label in Mermaid, which takes labels for HTML.
fn entity(character: char) -> String {
    if character.is_control() || "\"#&<>`".contains(character) {
        return format!("#{};", u32::from(character));
    }
    character.into()
}
