//! From a tree of differences to text.
//!
//! An `indent` is the column in which a line's text starts. Its marker stands two columns earlier.

use unicode_width::UnicodeWidthStr;

use super::{Node, Op, Shape, Unchanged};
use crate::render::{Paint, count};

const STEP: usize = 4;
/// Unchanged lines kept on each side of a change in a string of several lines.
const CONTEXT_LINES: usize = 3;
/// Unchanged elements kept on each side of a change in a sequence.
const CONTEXT_ELEMENTS: usize = 1;
/// Attributes that tell a reader which object this is, and so are never folded.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

pub(super) struct Layout<'a> {
    pub(super) out: &'a mut String,
    pub(super) paint: Paint,
    pub(super) unchanged: Unchanged,
}

/// How a member that is removed is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removed {
    /// As `name = value -> null`.
    ToNull,
    /// As `name = value`, because all that holds it is removed too.
    Plain,
}

/// What is in a list of lines or of elements, and how much of it to show.
struct Items<'a> {
    ops: Vec<Op>,
    noun: &'a str,
    unchanged: Unchanged,
    /// How many unchanged items are kept on each side of a change, when the rest are folded.
    context: usize,
}

impl Items<'_> {
    fn is_shown(&self, index: usize) -> bool {
        let end = self.ops.len().min(index + self.context + 1);
        let nearby = &self.ops[index.saturating_sub(self.context)..end];
        self.unchanged == Unchanged::Shown || nearby.iter().any(|op| *op != Op::Keep)
    }
}

impl Layout<'_> {
    pub(super) fn root(&mut self, node: &Node, indent: usize) {
        match &node.shape {
            Shape::Block { attributes, blocks } => {
                self.out.push('{');
                self.block(attributes, blocks, indent, self.unchanged);
            }
            _ => self.node(node, indent, ""),
        }
        self.out.push('\n');
    }

    pub(super) fn outputs(&mut self, outputs: &[(String, Node)]) {
        self.members(outputs, STEP, Unchanged::Shown, Removed::ToNull, "output");
        self.out.push('\n');
    }

    fn start_line(&mut self, indent: usize, op: Op) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', indent.saturating_sub(2)));
        match op {
            Op::Keep => self.out.push_str(&"  "[..indent.min(2)]),
            Op::Add => *self.out += &self.paint.green("+ "),
            Op::Remove => *self.out += &self.paint.red("- "),
            Op::Change => *self.out += &self.paint.yellow("~ "),
        }
    }

    fn line(&mut self, indent: usize, op: Op, text: &str) {
        self.start_line(indent, op);
        self.out.push_str(text);
        if text.is_empty() {
            self.out.truncate(self.out.trim_end_matches(' ').len());
        }
    }

    fn folded(&mut self, indent: usize, number: usize, noun: &str) {
        if number > 0 {
            let text = format!("# ({} hidden)", count(number, &format!("unchanged {noun}")));
            self.line(indent, Op::Keep, &self.paint.dim(&text));
        }
    }

    /// Writes a value that starts on the current line, and `suffix` after its end. A remark goes
    /// at the end of its first line.
    fn node(&mut self, node: &Node, indent: usize, suffix: &str) {
        let start = self.out.len();
        self.shape(node, indent);
        self.out.push_str(suffix);
        if node.forces_replacement {
            let first_line = self.out[start..].split('\n').next().unwrap_or_default();
            let end = start + first_line.len();
            self.out.insert_str(end, &self.paint.red(" # forces replacement"));
        }
    }

    fn shape(&mut self, node: &Node, indent: usize) {
        // Only a value that changes has parts to fold: one that comes, goes or stays is shown whole.
        let unchanged = if node.op == Op::Change { self.unchanged } else { Unchanged::Shown };
        let inner = indent + STEP;
        match &node.shape {
            Shape::Text(text) => self.out.push_str(text),
            Shape::Hidden(text) => self.out.push_str(text),
            Shape::Swap(before, after) => {
                self.shape(before, indent);
                *self.out += &self.paint.yellow(" -> ");
                self.shape(after, indent);
            }
            Shape::Lines(lines) => {
                self.out.push_str("<<-EOT");
                let ops = lines.iter().map(|(op, _)| *op).collect();
                let items = Items { ops, noun: "line", unchanged, context: CONTEXT_LINES };
                self.items(&items, inner, |layout, index| {
                    let (op, text) = &lines[index];
                    layout.line(inner, *op, text);
                });
                self.line(indent, Op::Keep, "EOT");
            }
            Shape::Json(inside) => {
                self.out.push_str("jsonencode(");
                if node.op == Op::Change && inside.op == Op::Keep {
                    *self.out += &self.paint.dim(" # only the formatting changes");
                }
                self.start_line(inner, if inside.op == Op::Change { Op::Change } else { Op::Keep });
                self.shape(inside, inner);
                self.line(indent, Op::Keep, ")");
            }
            Shape::Sequence(elements) if elements.is_empty() => self.out.push_str("[]"),
            Shape::Sequence(elements) => {
                self.out.push('[');
                let ops = elements.iter().map(|element| element.op).collect();
                let items = Items { ops, noun: "element", unchanged, context: CONTEXT_ELEMENTS };
                self.items(&items, inner, |layout, index| {
                    layout.start_line(inner, elements[index].op);
                    layout.node(&elements[index], inner, ",");
                });
                self.line(indent, Op::Keep, "]");
            }
            Shape::Mapping { members, .. } if members.is_empty() => self.out.push_str("{}"),
            Shape::Mapping { members, noun } => {
                self.out.push('{');
                let removed = if node.op == Op::Remove { Removed::Plain } else { Removed::ToNull };
                self.members(members, inner, unchanged, removed, noun);
                self.line(indent, Op::Keep, "}");
            }
            Shape::Block { attributes, blocks } => {
                self.out.push('{');
                self.block(attributes, blocks, indent, unchanged);
            }
        }
    }

    /// Has `write` write each item that is shown, by its index, and counts the rest.
    fn items(&mut self, items: &Items<'_>, indent: usize, write: impl Fn(&mut Self, usize)) {
        let mut skipped = 0;
        for index in 0..items.ops.len() {
            if items.is_shown(index) {
                self.folded(indent, skipped, items.noun);
                skipped = 0;
                write(self, index);
            } else {
                skipped += 1;
            }
        }
        self.folded(indent, skipped, items.noun);
    }

    /// Writes `name = value` lines, with the equals signs in one column.
    fn members(
        &mut self,
        members: &[(String, Node)],
        indent: usize,
        unchanged: Unchanged,
        removed: Removed,
        noun: &str,
    ) {
        let shown: Vec<_> = members
            .iter()
            .filter(|(name, node)| {
                is_shown(node, unchanged) || IDENTIFYING.contains(&name.as_str())
            })
            .collect();
        let width = shown.iter().map(|(name, _)| name.width()).max().unwrap_or(0);
        for (name, node) in &shown {
            self.line(indent, node.op, name);
            self.out.extend(std::iter::repeat_n(' ', width - name.width()));
            self.out.push_str(" = ");
            let becomes_null = node.op == Op::Remove && removed == Removed::ToNull;
            let suffix = if becomes_null { self.paint.dim(" -> null") } else { String::new() };
            self.node(node, indent, &suffix);
        }
        self.folded(indent, members.len() - shown.len(), noun);
    }

    /// Writes what follows a block's opening brace.
    fn block(
        &mut self,
        attributes: &[(String, Node)],
        blocks: &[(String, Node)],
        indent: usize,
        unchanged: Unchanged,
    ) {
        if attributes.is_empty() && blocks.is_empty() {
            self.out.push('}');
            return;
        }
        let inner = indent + STEP;
        self.members(attributes, inner, unchanged, Removed::ToNull, "attribute");
        let shown: Vec<_> = blocks.iter().filter(|(_, node)| is_shown(node, unchanged)).collect();
        // A blank line sets off the attributes, each run of blocks with one header, and the count.
        let mut previous_header = None;
        for (header, node) in &shown {
            let starts_run = match previous_header {
                Some(previous) => previous != header,
                None => !attributes.is_empty(),
            };
            if starts_run {
                self.out.push('\n');
            }
            previous_header = Some(header);
            self.line(inner, node.op, header);
            self.out.push(' ');
            self.node(node, inner, "");
        }
        let hidden = blocks.len() - shown.len();
        if hidden > 0 && (!attributes.is_empty() || !shown.is_empty()) {
            self.out.push('\n');
        }
        self.folded(inner, hidden, "block");
        self.line(indent, Op::Keep, "}");
    }
}

fn is_shown(node: &Node, unchanged: Unchanged) -> bool {
    unchanged == Unchanged::Shown || node.op != Op::Keep
}
