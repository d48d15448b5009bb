//! From two values to the tree of their differences.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use trueform_contract::{Attribute, Block, Nesting};
use trueform_lang::is_identifier;
use trueform_value::{Data, Marks, Quoted, Step, Text, Value, json};

use super::align::{Replaced, align, align_values};
use super::{Node, Op, Shape};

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

    fn all(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.sides().all(test)
    }

    fn op(&self) -> Op {
        let secrets = |value: &Value| value.marked_paths(Marks::SENSITIVE | Marks::EPHEMERAL);
        match (self.before, self.after) {
            (None, Some(_)) => Op::Add,
            (Some(_), None) => Op::Remove,
            (Some(a), Some(b)) if !a.same_known(b) || secrets(a) != secrets(b) => Op::Change,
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
        let (before, after) = (items(self.before), items(self.after));
        let replaced = if self.is_set() { Replaced::Apart } else { Replaced::Paired };
        let pair = |(old, new): (Option<usize>, Option<usize>)| {
            let mut forcing = Vec::new();
            if !self.is_set() && !self.forcing.is_empty() {
                let moved = new.filter(|_| new != old);
                for at in old.into_iter().chain(moved) {
                    forcing.extend(self.below(|step| step.order(&Step::Index(Value::number(at)))));
                }
            }
            Pair::new(old.map(|at| &before[at]), new.map(|at| &after[at]), forcing)
        };
        let arguments = |object: &Value| match schema {
            None => object.clone(),
            Some(schema) => {
                schema.map_attributes(object, &|it| !it.presence.is_configurable(), &|it, _| {
                    Value::null(it.ty())
                })
            }
        };
        let [old, new] = [before, after].map(|side| side.iter().map(arguments).collect::<Vec<_>>());
        align_values(&old, &new, replaced).into_iter().map(pair).collect()
    }

    fn hidden(&self) -> Option<Node> {
        let marks = self.sides().fold(Marks::NONE, |marks, value| marks | value.marks());
        let placeholder = marks.placeholder()?;
        let unchanged = self.before.zip(self.after).is_some_and(|(a, b)| a.same_known(b));
        let is_awaited = !marks.restricts_use() && self.after.is_some_and(Value::is_unknown);
        Some(self.leaf(Shape::Hidden(match self.op() {
            Op::Change if unchanged && marks.is_sensitive() => {
                "(sensitive value) # only its sensitivity changes"
            }
            Op::Add if is_awaited => "(known after apply)",
            Op::Change if is_awaited => "(sensitive value) -> (known after apply)",
            _ => placeholder,
        })))
    }

    /// The difference between plain values.
    pub(super) fn value(&self) -> Node {
        self.compound(None, &Pair::value).unwrap_or_else(|| {
            self.json().or_else(|| self.lines()).unwrap_or_else(|| self.swap(&Pair::value))
        })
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
                let label = if bare { key.to_string() } else { Quoted(key).to_string() };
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
            _ => Shape::Text(self.sides().next().map_or("null".into(), Value::to_string)),
        })
    }

    fn json(&self) -> Option<Node> {
        let parse = |side: Option<&Value>| {
            let Some(value) = side else { return Some(None) };
            let text = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
            json::infer(&serde_json::from_str(text).ok()?).ok().map(Some)
        };
        let (before, after) = (parse(self.before)?, parse(self.after)?);
        let inside = Pair::new(before.as_ref(), after.as_ref(), Vec::new()).value();
        Some(self.leaf(Shape::Json(inside.into())))
    }

    fn lines(&self) -> Option<Node> {
        let printable =
            |text: &str| !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
        let several =
            |value: &Value| value.as_str().is_some_and(|text| text.trim_end().contains('\n'));
        if !self.all(|value| value.as_str().is_some_and(printable)) || !self.sides().any(several) {
            return None;
        }
        // A final newline gets a line of its own only when it is part of the change.
        let terminated = self.all(|value| value.as_str().is_some_and(|text| text.ends_with('\n')));
        let split = |side: Option<&'a Value>| -> Vec<&str> {
            let text = side.and_then(Value::as_str);
            text.map_or(Vec::new(), |text| {
                text[..text.len() - usize::from(terminated)].split('\n').collect()
            })
        };
        let (before, after) = (split(self.before), split(self.after));
        let marked = |op| if self.op() == Op::Change { op } else { Op::Keep };
        let (added, removed) = (marked(Op::Add), marked(Op::Remove));
        let line = |positions| match positions {
            (Some(at), Some(_)) => Some((Op::Keep, String::from(before[at]))),
            (Some(at), None) => Some((removed, String::from(before[at]))),
            (None, at) => Some((added, String::from(after[at?]))),
        };
        let lines = align(&before, &after, Replaced::Apart).into_iter().filter_map(line).collect();
        Some(self.leaf(Shape::Lines(lines)))
    }

    fn attributes(&self, schema: &Block) -> Vec<(String, Node)> {
        let nodes = schema.attributes().iter().filter_map(|(name, attribute)| {
            let pair = self.member(name).without_nulls();
            pair.sides().next()?;
            Some((name.to_string(), pair.attribute(attribute)))
        });
        nodes.collect()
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
            self.member(name).without_nulls().collect_blocks(
                name,
                nested.nesting,
                &nested.block,
                &mut blocks,
            );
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
        if self.sides().next().is_none() {
            return;
        }
        if let Some(hidden) = self.hidden() {
            return out.push((name.into(), hidden));
        }
        if self.after.is_some_and(Value::is_unknown) {
            Pair { after: None, ..self.clone() }.collect_blocks(name, nesting, schema, out);
            return out.push((name.into(), Pair { before: None, ..self.clone() }.value()));
        }
        let members = match nesting {
            Nesting::Single | Nesting::Group => vec![(name.to_owned(), self.clone())],
            Nesting::List | Nesting::Set => {
                self.elements(Some(schema)).into_iter().map(|it| (name.into(), it)).collect()
            }
            Nesting::Map => (self.keys().into_iter())
                .map(|key| (format!("{name} {}", Quoted(key)), self.member(key)))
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
