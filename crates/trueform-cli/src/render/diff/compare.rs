//! From two values to the tree of their differences.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use trueform_contract::{Attribute, Block, Nesting};
use trueform_lang::is_identifier;
use trueform_value::{Data, Marks, Step, Text, Value, json};

use super::align::{Position, Replaced, align, align_values};
use super::{Node, Op, Shape, quoted};

const SENSITIVE: &str = "(sensitive value)";

/// The same part of a value before and after. A side is absent if it has no such part.
#[derive(Clone)]
pub(super) struct Pair<'a> {
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    /// What is left, from here down, of each path that forces replacement. They are sorted.
    forcing: Vec<&'a [Step]>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(
        before: Option<&'a Value>,
        after: Option<&'a Value>,
        mut forcing: Vec<&'a [Step]>,
    ) -> Self {
        forcing.sort_by(|a, b| Step::order_all(a, b));
        Self { before, after, forcing }
    }

    /// To a schema, null means that the attribute or block is not there.
    pub(super) fn without_nulls(self) -> Self {
        let present = |side: Option<&'a Value>| side.filter(|value| !value.is_null());
        Self { before: present(self.before), after: present(self.after), ..self }
    }

    fn sides(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.before.into_iter().chain(self.after)
    }

    fn is_absent(&self) -> bool {
        self.before.is_none() && self.after.is_none()
    }

    fn all(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.sides().all(test)
    }

    fn op(&self) -> Op {
        let secrets = |value: &Value| value.marked_paths(Marks::SENSITIVE | Marks::EPHEMERAL);
        match (self.before, self.after) {
            (None, Some(_)) => Op::Add,
            (Some(_), None) => Op::Remove,
            (Some(before), Some(after))
                if !before.same_known(after) || secrets(before) != secrets(after) =>
            {
                Op::Change
            }
            _ => Op::Keep,
        }
    }

    /// A node whose parts say for themselves whether they force replacement.
    fn branch(&self, shape: Shape) -> Node {
        let op = self.op();
        let forces_replacement = op != Op::Keep && self.forcing.iter().any(|path| path.is_empty());
        Node { op, forces_replacement, shape }
    }

    /// A node that answers for everything inside it.
    fn leaf(&self, shape: Shape) -> Node {
        let op = self.op();
        Node { op, forces_replacement: op != Op::Keep && !self.forcing.is_empty(), shape }
    }

    /// What is left of the forcing paths that start with a step that `compare` finds equal.
    fn below(&self, compare: impl Fn(&Step) -> Ordering) -> Vec<&'a [Step]> {
        let is_before = |path: &&[Step]| path.first().is_none_or(|step| compare(step).is_lt());
        let later = self.forcing[self.forcing.partition_point(is_before)..].iter();
        later.take_while(|path| compare(&path[0]).is_eq()).map(|path| &path[1..]).collect()
    }

    fn member(&self, name: &str) -> Pair<'a> {
        let get = |side: Option<&'a Value>| side?.get(name);
        Pair::new(
            get(self.before),
            get(self.after),
            self.below(|step| step.name().cmp(&Some(name))),
        )
    }

    fn keys(&self) -> BTreeSet<&'a Text> {
        self.sides().filter_map(Value::as_entries).flat_map(|entries| entries.keys()).collect()
    }

    fn is_set(&self) -> bool {
        self.all(|value| matches!(value.data(), Data::Set(_)))
    }

    /// Objects with a `schema` are recognised by their arguments, since whatever the provider
    /// computes for them may be about to change.
    fn elements(&self, schema: Option<&Block>) -> Vec<Pair<'a>> {
        let items = |side: Option<&'a Value>| side.and_then(Value::as_elements).unwrap_or_default();
        let before = items(self.before);
        let after = items(self.after);
        let replaced = if self.is_set() { Replaced::Apart } else { Replaced::Paired };
        let positions =
            align_values(&arguments(before, schema), &arguments(after, schema), replaced);
        let pair = |position: Position| {
            let old = position.before().map(|index| &before[index]);
            let new = position.after().map(|index| &after[index]);
            Pair::new(old, new, self.forcing_at(position))
        };
        positions.into_iter().map(pair).collect()
    }

    /// What is left of the forcing paths that lead into one element, at its old or its new index.
    fn forcing_at(&self, position: Position) -> Vec<&'a [Step]> {
        if self.forcing.is_empty() || self.is_set() {
            return Vec::new();
        }
        let mut indices: Vec<usize> =
            position.before().into_iter().chain(position.after()).collect();
        indices.dedup();
        let below = |index| self.below(|step| step.order(&Step::Index(Value::number(index))));
        indices.into_iter().flat_map(below).collect()
    }

    /// A placeholder, if either side is secret as a whole.
    fn hidden(&self) -> Option<Node> {
        let marks = self.sides().fold(Marks::NONE, |marks, value| marks | value.marks());
        let placeholder = marks.placeholder()?;
        let is_same_value = match (self.before, self.after) {
            (Some(before), Some(after)) => before.same_known(after),
            _ => false,
        };
        let shows_unknown = !marks.restricts_use() && self.after.is_some_and(Value::is_unknown);
        let text = match self.op() {
            Op::Change if is_same_value && marks.is_sensitive() => {
                "(sensitive value) # only its sensitivity changes"
            }
            Op::Add if shows_unknown => "(known after apply)",
            Op::Change if shows_unknown => "(sensitive value) -> (known after apply)",
            _ => placeholder,
        };
        Some(self.leaf(Shape::Hidden(text)))
    }

    /// The difference between plain values.
    pub(super) fn value(&self) -> Node {
        self.compound(None, &Pair::value)
            .or_else(|| self.json())
            .or_else(|| self.lines())
            .unwrap_or_else(|| self.swap(&Pair::value))
    }

    /// The difference part by part, if the sides are secret or are compounds of one kind.
    fn compound(&self, schema: Option<&Block>, part: &dyn Fn(&Pair<'a>) -> Node) -> Option<Node> {
        if let Some(hidden) = self.hidden() {
            Some(hidden)
        } else if self.all(|value| value.as_elements().is_some()) {
            let shape = Shape::Sequence(self.elements(schema).iter().map(part).collect());
            Some(if self.is_set() { self.leaf(shape) } else { self.branch(shape) })
        } else if self.all(|value| value.as_entries().is_some()) {
            let is_map = self.all(|value| matches!(value.data(), Data::Map(_)));
            let members = self.keys().into_iter().map(|key| {
                let bare = !is_map && is_identifier(key);
                let label = if bare { key.to_string() } else { quoted(key) };
                (label, part(&self.member(key)))
            });
            let noun = if is_map { "element" } else { "attribute" };
            Some(self.branch(Shape::Mapping { members: members.collect(), noun }))
        } else {
            None
        }
    }

    /// Each side by itself, as `describe` has it.
    fn swap(&self, describe: &dyn Fn(&Pair<'a>) -> Node) -> Node {
        self.leaf(match (self.before, self.after) {
            (Some(before), Some(after)) if self.op() != Op::Keep => Shape::Swap(
                describe(&Pair::new(Some(before), None, Vec::new())).into(),
                describe(&Pair::new(None, Some(after), Vec::new())).into(),
            ),
            _ => Shape::Text(self.sides().next().map_or("null".into(), one_line)),
        })
    }

    /// The difference between the values in two strings, if each holds a JSON object or array.
    fn json(&self) -> Option<Node> {
        let before = match self.before {
            Some(text) => Some(parse_json(text)?),
            None => None,
        };
        let after = match self.after {
            Some(text) => Some(parse_json(text)?),
            None => None,
        };
        let inside = Pair::new(before.as_ref(), after.as_ref(), Vec::new()).value();
        Some(self.leaf(Shape::Json(inside.into())))
    }

    /// The difference line by line, if both sides are printable strings and one has several lines.
    fn lines(&self) -> Option<Node> {
        let is_printable =
            |text: &str| !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
        let is_multiline =
            |value: &Value| value.as_str().is_some_and(|text| text.trim_end().contains('\n'));
        if !self.all(|value| value.as_str().is_some_and(is_printable))
            || !self.sides().any(is_multiline)
        {
            return None;
        }
        // A final newline gets a line of its own only when it is part of the change.
        let all_end_in_newline =
            self.all(|value| value.as_str().is_some_and(|text| text.ends_with('\n')));
        let split = |side: Option<&'a Value>| -> Vec<&str> {
            match side.and_then(Value::as_str) {
                Some(text) if all_end_in_newline => text.split_terminator('\n').collect(),
                Some(text) => text.split('\n').collect(),
                None => Vec::new(),
            }
        };
        let before = split(self.before);
        let after = split(self.after);
        // The lines of a string that comes or goes as a whole have no markers of their own.
        let has_markers = self.op() == Op::Change;
        let mut lines = Vec::new();
        for position in align(&before, &after, Replaced::Apart) {
            let (op, text) = match position {
                Position::Both { before: index, .. } => (Op::Keep, before[index]),
                Position::Removed(index) => (Op::Remove, before[index]),
                Position::Added(index) => (Op::Add, after[index]),
            };
            lines.push((if has_markers { op } else { Op::Keep }, text.to_owned()));
        }
        Some(self.leaf(Shape::Lines(lines)))
    }

    /// A node for each attribute that either side has.
    fn attributes(&self, schema: &Block) -> Vec<(String, Node)> {
        let mut nodes = Vec::new();
        for (name, attribute) in schema.attributes().iter() {
            let pair = self.member(name).without_nulls();
            if !pair.is_absent() {
                nodes.push((name.to_string(), pair.attribute(attribute)));
            }
        }
        nodes
    }

    fn attribute(&self, attribute: &Attribute) -> Node {
        match attribute.nested() {
            _ if attribute.write_only => self.leaf(Shape::Hidden("(write-only attribute)")),
            _ if attribute.sensitive => self.leaf(Shape::Hidden(SENSITIVE)),
            None => self.value(),
            Some((nesting, schema)) if nesting.is_single() => self.object(schema),
            Some((_, schema)) => {
                let object = |pair: &Pair<'a>| pair.object(schema);
                let whole = |side: &Pair<'a>| side.attribute(attribute);
                self.compound(Some(schema), &object).unwrap_or_else(|| self.swap(&whole))
            }
        }
    }

    /// An object inside a nested attribute.
    fn object(&self, schema: &Block) -> Node {
        match self.hidden() {
            Some(hidden) => hidden,
            None if self.all(|value| value.as_entries().is_some()) => {
                self.branch(Shape::Mapping { members: self.attributes(schema), noun: "attribute" })
            }
            None => self.swap(&|side| side.object(schema)),
        }
    }

    /// A resource, or one of its nested blocks.
    pub(super) fn block(&self, schema: &Block) -> Node {
        if let Some(hidden) = self.hidden() {
            return hidden;
        }
        let mut blocks = Vec::new();
        for (name, nested) in schema.blocks().iter() {
            let pair = self.member(name).without_nulls();
            pair.collect_blocks(name, nested.nesting, &nested.block, &mut blocks);
        }
        self.branch(Shape::Block { attributes: self.attributes(schema), blocks })
    }

    /// Adds each block of one type to `out`, under its header.
    fn collect_blocks(
        &self,
        name: &str,
        nesting: Nesting,
        schema: &Block,
        out: &mut Vec<(String, Node)>,
    ) {
        if self.is_absent() {
            return;
        }
        if let Some(hidden) = self.hidden() {
            out.push((name.into(), hidden));
            return;
        }
        if self.after.is_some_and(Value::is_unknown) {
            Pair { after: None, ..self.clone() }.collect_blocks(name, nesting, schema, out);
            out.push((name.into(), Pair { before: None, ..self.clone() }.value()));
            return;
        }
        let members = match nesting {
            Nesting::Single | Nesting::Group => vec![(name.to_owned(), self.clone())],
            Nesting::List | Nesting::Set => {
                self.elements(Some(schema)).into_iter().map(|pair| (name.into(), pair)).collect()
            }
            Nesting::Map => self
                .keys()
                .into_iter()
                .map(|key| (format!("{name} {}", quoted(key)), self.member(key)))
                .collect(),
        };
        let all_force = self.forcing.iter().any(|path| path.is_empty() || nesting == Nesting::Set);
        for (header, pair) in members {
            let mut node = pair.block(schema);
            node.forces_replacement |= all_force && node.op != Op::Keep;
            out.push((header, node));
        }
    }
}

/// `objects` with null for whatever only the provider sets. With no schema they are as they are.
fn arguments(objects: &[Value], schema: Option<&Block>) -> Vec<Value> {
    let Some(schema) = schema else { return objects.to_vec() };
    let is_output = |attribute: &Attribute| !attribute.presence.is_configurable();
    let without_outputs = |object| {
        schema.map_attributes(object, &is_output, &|attribute, _| Value::null(attribute.ty()))
    };
    objects.iter().map(without_outputs).collect()
}

fn one_line(value: &Value) -> String {
    match value.as_str() {
        Some(text) if value.marks().is_empty() => quoted(text),
        _ => value.to_string(),
    }
}

/// The value in a string that holds a JSON object or array.
fn parse_json(string: &Value) -> Option<Value> {
    let text = string.as_str()?;
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    json::infer(&serde_json::from_str(text).ok()?).ok()
}
