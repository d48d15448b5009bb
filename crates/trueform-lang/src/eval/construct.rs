//! Objects, `for` expressions and templates.

use std::collections::{BTreeMap, HashSet};

use trueform_value::{Data, Marks, Span, Type, Value};

use super::Evaluator;
use crate::bounded_text::BoundedText;
use crate::limits::{self, Exceeded};
use crate::syntax::ast::{For, Loop, Part};
use crate::unknown::{dynamic, starting_with};
use crate::{Expr, Text};

/// Terraform keeps no more than this of the known start of a template.
const PREFIX_BYTES: usize = 128;

/// What decides the shape of a result: its keys, and which elements it has.
struct Shape {
    known: bool,
    marks: Marks,
}

impl Shape {
    fn new() -> Self {
        Self { known: true, marks: Marks::NONE }
    }

    fn finish(self, build: impl FnOnce() -> Value) -> Value {
        if self.known { build() } else { dynamic() }.with_marks(self.marks)
    }
}

/// An evaluated part of a template.
enum Piece<'a> {
    Literal(&'a str),
    Computed(Value),
}

impl Piece<'_> {
    fn text(&self) -> &str {
        match self {
            Piece::Literal(text) => text,
            Piece::Computed(value) => value.as_str().unwrap_or_default(),
        }
    }
}

/// What a key does that an object already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RepeatedKey {
    /// In native syntax.
    Replaces,
    /// In JSON syntax.
    IsAnError,
}

impl Evaluator<'_> {
    pub(super) fn tuple(&mut self, items: &[Expr]) -> Value {
        let mut size = 0;
        Value::tuple(items.iter().map(|item| self.eval_part(item, &mut size)))
    }

    /// Evaluates one part of a collection, and adds it to `size`. The limit is checked after each
    /// part, since all of them together might not fit in memory.
    fn eval_part(&mut self, expr: &Expr, size: &mut u64) -> Value {
        let part = self.eval(expr);
        *size = size.saturating_add(part.size());
        if *size > limits::VALUE_SIZE { self.stop(Exceeded::Size, expr.span()) } else { part }
    }

    pub(super) fn object(&mut self, entries: &[(Expr, Expr)], repeated: RepeatedKey) -> Value {
        let mut shape = Shape::new();
        let mut attributes = Vec::with_capacity(entries.len());
        let mut seen = HashSet::new();
        let mut size = 0;
        for (key_expr, value) in entries {
            let known_errors = self.errors.len();
            let key = self.decide(key_expr, &Type::String, "object key", &mut shape);
            shape.known &= self.errors.len() == known_errors;
            let value = self.eval_part(value, &mut size);
            let Some(name) = key.as_ref().and_then(Value::as_text) else { continue };
            if repeated == RepeatedKey::IsAnError && !seen.insert(name.clone()) {
                self.fail("Duplicate object key", "This key is already set.", key_expr.span());
            }
            attributes.push((name.clone(), value));
        }
        // As in Terraform, the keys' marks arrive only once all keys are known.
        if shape.known { Value::object(attributes).with_marks(shape.marks) } else { dynamic() }
    }

    /// A key or a condition, if it is known and valid.
    fn decide(&mut self, expr: &Expr, ty: &Type, role: &str, shape: &mut Shape) -> Option<Value> {
        let value = self.eval(expr);
        shape.marks |= value.marks();
        let decided =
            self.require(&value, ty, role, expr.span()).filter(|value| !value.is_unknown());
        shape.known &= decided.is_some();
        decided
    }

    pub(super) fn for_expression(&mut self, expression: &For) -> Value {
        let mut shape = Shape::new();
        let mut items = Vec::new();
        let mut groups: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
        self.repeat(&expression.each, expression.condition.as_ref(), &mut shape, |this, shape| {
            let Some(key_expr) = &expression.key else {
                let item = this.eval(&expression.value);
                items.push(item.clone());
                return item.size();
            };
            let Some(key) = this.decide(key_expr, &Type::String, "object key", shape) else {
                return 0;
            };
            let item = this.eval(&expression.value);
            let group = groups.entry(key.as_text().cloned().unwrap_or_default()).or_default();
            if !expression.grouped && !group.is_empty() {
                let detail = format!(
                    "Two elements give the key {}. To gather their values in a list, put `...` \
                     after the value.",
                    key.clone().with_marks(shape.marks)
                );
                this.fail("Duplicate object key", detail, key_expr.span());
                return 0;
            }
            group.push(item.clone());
            item.size() + key.size()
        });
        shape.finish(|| match (&expression.key, expression.grouped) {
            (None, _) => Value::tuple(items),
            (_, true) => Value::object(groups.into_iter().map(|(k, all)| (k, Value::tuple(all)))),
            _ => Value::object(groups.into_iter().filter_map(|(k, mut one)| Some((k, one.pop()?)))),
        })
    }

    /// Runs `body` for each element that meets `condition`, with the loop's variables set. It
    /// returns the size of what it made.
    fn repeat(
        &mut self,
        each: &Loop,
        condition: Option<&Expr>,
        shape: &mut Shape,
        mut body: impl FnMut(&mut Self, &mut Shape) -> u64,
    ) {
        let collection = self.eval(&each.collection);
        if *collection.ty() != Type::Dynamic {
            shape.marks |= collection.marks();
        }
        let mut trial = Shape::new();
        if !self.is_iterable(&collection, each, condition, &mut trial) || collection.is_unknown() {
            shape.known = false;
            shape.marks |= trial.marks;
            return;
        }
        let span = each.collection.span();
        let outer = self.locals.len();
        let known_errors = self.errors.len();
        let mut size = 0u64;
        for (key, value) in keyed_elements(&collection) {
            if !self.count_iteration(span) || self.errors.len() > known_errors + limits::ERRORS {
                shape.known = false;
                break;
            }
            self.bind(each, key, value.clone());
            let mut test = |expr| self.decide(expr, &Type::Bool, "condition", shape)?.as_bool();
            match condition.map_or(Some(true), &mut test) {
                Some(true) => size = size.saturating_add(body(self, shape)),
                // The element may turn out to be wanted, and its files with it.
                None if self.scope.environment().is_looking_ahead() => {
                    let errors = self.errors.len();
                    size = size.saturating_add(body(self, &mut Shape::new()));
                    self.errors.truncate(errors);
                }
                Some(false) | None => {}
            }
            self.locals.truncate(outer);
            if size > limits::VALUE_SIZE {
                self.stop(Exceeded::Size, span);
            }
        }
        // Every element tends to fail in the same way.
        let mut reported = HashSet::new();
        let errors = self.errors.split_off(known_errors).into_iter();
        self.errors
            .extend(errors.filter(|error| reported.insert(error.span.as_ref().map(Span::range))));
        // The loop's variables do not carry the collection's marks, so an error may quote them.
        if !collection.marks().is_empty() {
            for error in &mut self.errors[known_errors..] {
                error.values = Some(Vec::new());
                error.detail =
                    "The details are hidden, because this is in a loop over a sensitive \
                                or ephemeral value."
                        .into();
            }
        }
    }

    /// Also checks that `condition` could be a bool, even if there will be no element to test.
    fn is_iterable(
        &mut self,
        collection: &Value,
        each: &Loop,
        condition: Option<&Expr>,
        trial: &mut Shape,
    ) -> bool {
        if collection.is_null() || collection.ty().is_primitive() {
            let found =
                if collection.is_null() { "null".into() } else { collection.ty().describe() };
            let detail = format!("`for` needs a list, set, tuple, map or object, not {found}.");
            self.fail("Invalid collection", detail, each.collection.span());
            return false;
        }
        let Some(condition) = condition else { return true };
        if *collection.ty() == Type::Dynamic {
            return true;
        }
        let outer = self.locals.len();
        let known_errors = self.errors.len();
        self.bind(each, dynamic(), dynamic());
        self.decide(condition, &Type::Bool, "condition", trial);
        self.locals.truncate(outer);
        self.errors.len() == known_errors
    }

    fn bind(&mut self, each: &Loop, key: Value, value: Value) {
        self.locals.extend(each.key.clone().map(|name| (name, key)));
        self.locals.push((each.value.clone(), value));
    }

    /// Whether evaluation may go on.
    pub(super) fn count_iteration(&mut self, span: &Span) -> bool {
        self.iterations += 1;
        self.work += 1;
        if self.iterations > limits::ITERATIONS {
            self.stop(Exceeded::Iterations, span);
        }
        !self.stopped
    }

    /// The parts are measured before they are joined, so that too long a string is never built.
    pub(super) fn template(&mut self, parts: &[Part], span: &Span) -> Value {
        let mut pieces = Vec::with_capacity(parts.len());
        let mut length = 0;
        let mut shape = Shape::new();
        for part in parts {
            let piece = match part {
                Part::Text(literal) => Piece::Literal(literal),
                Part::Value(expr) => Piece::Computed(self.interpolated(expr)),
                Part::Repeat(each, body) => Piece::Computed(self.repeated_text(each, body)),
            };
            if let Piece::Computed(value) = &piece {
                shape.marks |= value.marks();
                shape.known &= value.as_str().is_some();
            }
            if shape.known {
                length += piece.text().len();
                pieces.push(piece);
            }
            if let Err(limit) = limits::check_size(length) {
                return self.stop(limit, span);
            }
        }
        if shape.known
            && let [Piece::Computed(only)] = &pieces[..]
        {
            return only.clone();
        }
        let mut text = String::with_capacity(length);
        pieces.into_iter().for_each(|piece| text.push_str(piece.text()));
        let result = if shape.known {
            Value::string(text)
        } else {
            starting_with(&text[..text.floor_char_boundary(PREFIX_BYTES)])
        };
        self.work += result.weight();
        result.with_marks(shape.marks)
    }

    fn interpolated(&mut self, expr: &Expr) -> Value {
        let value = self.eval(expr);
        if value.is_unknown() {
            return value;
        }
        // The text around a part that fails still counts, in a branch that is not chosen.
        self.require(&value, &Type::String, "template value", expr.span())
            .unwrap_or_else(|| Value::string(""))
    }

    fn repeated_text(&mut self, each: &Loop, body: &Expr) -> Value {
        let mut text = BoundedText::default();
        let mut shape = Shape::new();
        let mut pieces = Shape::new();
        self.repeat(each, None, &mut shape, |this, _| {
            let piece = this.eval(body);
            pieces.marks |= piece.marks();
            pieces.known &= !piece.is_unknown();
            text.push_str(piece.as_str().unwrap_or_default());
            piece.size()
        });
        let text = match text.finish() {
            Ok(text) => text,
            Err(limit) => return self.stop(limit, each.collection.span()),
        };
        // As in Terraform, marks reach the text only from what is known.
        match (shape.known, pieces.known) {
            (true, true) => Value::string(text).with_marks(shape.marks | pieces.marks),
            (true, false) => dynamic().with_marks(shape.marks),
            (false, _) => dynamic(),
        }
    }
}

/// Each element with its index, its key, or in a set itself.
fn keyed_elements(collection: &Value) -> impl Iterator<Item = (Value, &Value)> {
    let is_set = matches!(collection.data(), Data::Set(_));
    let elements = collection.as_elements().into_iter().flatten().enumerate();
    let entries = collection.as_entries().into_iter().flat_map(|entries| entries.iter());
    elements
        .map(move |(at, item)| (if is_set { item.clone() } else { Value::number(at) }, item))
        .chain(entries.map(|(key, item)| (Value::string(key.clone()), item)))
}
