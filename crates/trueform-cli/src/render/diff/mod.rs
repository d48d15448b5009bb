//! The difference between two values, laid out as Terraform's users know it.
//!
//! `compare` builds a tree in which every secret is already hidden, and `layout` prints it.

mod align;
mod compare;
mod layout;

use trueform_contract::Block;
use trueform_value::{Path, Quoted, Value};

use self::compare::Pair;
use self::layout::Layout;
use super::Paint;

/// What happens to one part of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Op {
    Keep,
    Add,
    Remove,
    Change,
}

struct Node {
    op: Op,
    forces_replacement: bool,
    shape: Shape,
}

enum Shape {
    /// One line: a primitive, or what stands in for an unknown.
    Text(String),
    /// What stands in for a secret, on both sides.
    Hidden(&'static str),
    /// One value gives way to another that cannot be compared with it part by part.
    Swap(Box<Node>, Box<Node>),
    /// A string of several lines.
    Lines(Vec<(Op, String)>),
    /// A string that holds JSON.
    Json(Box<Node>),
    Sequence(Vec<Node>),
    Mapping {
        members: Vec<(String, Node)>,
        noun: &'static str,
    },
    Block {
        attributes: Vec<(String, Node)>,
        blocks: Vec<(String, Node)>,
    },
}

/// Whether an object's unchanged parts are printed or only counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unchanged {
    Shown,
    Folded,
}

/// One object before and after a change. Either side may be null.
pub(crate) struct ObjectDiff<'a> {
    pub(crate) schema: &'a Block,
    pub(crate) before: &'a Value,
    pub(crate) after: &'a Value,
    pub(crate) replace_paths: &'a [Path],
}

impl ObjectDiff<'_> {
    /// Appends the object from its opening brace to its closing one, which is `indent` columns in.
    pub(crate) fn write(
        &self,
        out: &mut String,
        indent: usize,
        unchanged: Unchanged,
        paint: Paint,
    ) {
        let paths = self.replace_paths.iter().map(Path::steps).collect();
        let pair = Pair::new(Some(self.before), Some(self.after), paths).without_nulls();
        Layout { out, paint, unchanged }.root(&pair.block(self.schema), indent);
    }
}

/// `text` in quotes. It is for reading, not for a configuration, so `${` and `%{` are not escaped.
pub(super) fn quoted(text: &str) -> String {
    Quoted(text).to_string().replace("$${", "${").replace("%%{", "%{")
}

/// One output before and after a change. A side is absent if the output is.
pub(crate) struct OutputDiff<'a> {
    pub(crate) name: &'a str,
    pub(crate) before: Option<Value>,
    pub(crate) after: Option<Value>,
}

/// Appends one `name = value` line for each of the changed `outputs`.
pub(crate) fn write_outputs(out: &mut String, outputs: &[OutputDiff<'_>], paint: Paint) {
    let mut nodes = Vec::new();
    for output in outputs {
        let mut node = Pair::new(output.before.as_ref(), output.after.as_ref(), Vec::new()).value();
        // An output whose values look alike has changed its type or its sensitivity.
        if node.op == Op::Keep {
            node.op = Op::Change;
        }
        nodes.push((output.name.to_owned(), node));
    }
    Layout { out, paint, unchanged: Unchanged::Folded }.outputs(&nodes);
}
