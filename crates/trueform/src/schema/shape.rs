//! Types, with their rules and their meaning.

use std::sync::Arc;

use super::mapping::Spellings;
use super::{Field, Function, Rule, Schema, owned};
use crate::Value;
use crate::location::Step;

/// A Terraform type, the rules that its values obey, and what makes two of them the same.
#[derive(Clone)]
#[must_use]
pub struct Shape {
    pub(crate) kind: Kind,
    pub(crate) nullable: bool,
    pub(crate) sensitive: bool,
    /// Also true of the next two.
    pub(crate) unreadable: bool,
    pub(crate) write_only: bool,
    pub(crate) local: bool,
    /// Engines are not told that it is sensitive. They would record that in states, for nothing.
    pub(crate) masked_only: bool,
    pub(crate) distinct_empty: bool,
    /// A value that the API does not tell from null, besides the empty ones.
    pub(crate) nothing: Value,
    pub(crate) meaning: Option<Function<Value>>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) spellings: Spellings,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Bool,
    Number,
    String,
    Dynamic,
    List(Box<Shape>, Arrangement),
    Map(Box<Shape>),
    Object(Box<Schema>),
}

/// What the position of an element means, and what tells elements apart.
#[derive(Clone)]
pub(crate) struct Arrangement {
    pub(crate) ordered: bool,
    pub(crate) set: bool,
    pub(crate) key: Vec<String>,
}

impl Arrangement {
    /// Whether an element is known by nothing but its index.
    pub(crate) fn is_positional(&self) -> bool {
        self.ordered && self.key.is_empty()
    }

    pub(crate) fn step(&self, at: usize) -> Step {
        if self.set { Step::Member(at) } else { Step::Index(at) }
    }
}

impl Shape {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            nullable: false,
            sensitive: false,
            unreadable: false,
            write_only: false,
            local: false,
            masked_only: false,
            distinct_empty: false,
            nothing: Value::Null,
            meaning: None,
            rules: Vec::new(),
            spellings: Spellings::default(),
        }
    }

    /// A bool.
    pub fn bool() -> Self {
        Self::new(Kind::Bool)
    }

    /// Any number.
    pub fn number() -> Self {
        Self::new(Kind::Number)
    }

    /// A string.
    pub fn string() -> Self {
        Self::new(Kind::String)
    }

    /// A value of any type. It cannot be inside a list, a set or a map.
    pub fn dynamic() -> Self {
        Self::new(Kind::Dynamic)
    }

    /// A list whose order matters.
    pub fn list(element: Shape) -> Self {
        let arrangement = Arrangement { ordered: true, set: false, key: Vec::new() };
        Self::new(Kind::List(Box::new(element), arrangement))
    }

    /// A set.
    pub fn set(element: Shape) -> Self {
        Self::list(element).into_set()
    }

    /// A map.
    pub fn map(element: Shape) -> Self {
        Self::new(Kind::Map(Box::new(element)))
    }

    /// An object.
    pub fn object(schema: Schema) -> Self {
        Self::new(Kind::Object(Box::new(schema)))
    }

    /// Allows null, which makes an input optional.
    pub fn nullable(mut self) -> Self {
        self.nullable = true;
        self
    }

    /// See [`Secret`](crate::Secret).
    pub fn sensitive(mut self) -> Self {
        self.mark_sensitive();
        self
    }

    fn mark_sensitive(&mut self) {
        self.sensitive = true;
        match &mut self.kind {
            Kind::List(element, _) | Kind::Map(element) => element.mark_sensitive(),
            Kind::Object(schema) => schema.fields.iter_mut().for_each(|f| f.shape.mark_sensitive()),
            _ => {}
        }
    }

    /// See [`Unreadable`](crate::Unreadable). Only for the whole shape of an input.
    pub fn unreadable(mut self) -> Self {
        self.unreadable = true;
        self
    }

    /// See [`WriteOnly`](crate::WriteOnly). Only for the whole shape of an input.
    pub fn write_only(self) -> Self {
        Self {
            write_only: true,
            masked_only: !self.leaf().sensitive,
            ..self.unreadable().sensitive()
        }
    }

    /// See [`Local`](crate::Local). Only for the whole shape of a resource's own input.
    pub fn local(self) -> Self {
        Self { local: true, ..self.unreadable() }
    }

    /// The API tells null from an empty string or collection, which are otherwise the same.
    pub fn distinct_empty(mut self) -> Self {
        self.distinct_empty = true;
        self
    }

    /// The API ignores the order of these lists.
    pub fn unordered(self) -> Self {
        self.arrange(&|arrangement| arrangement.ordered = false)
    }

    /// Makes these lists sets.
    pub fn into_set(self) -> Self {
        self.unordered().arrange(&|arrangement| arrangement.set = true)
    }

    /// The elements of this list or set are objects, known by these inputs. Elements with equal
    /// keys pair up in order.
    pub fn keyed(self, key: &[&str]) -> Self {
        self.arrange(&|arrangement| arrangement.key = owned(key))
    }

    fn arrange(mut self, change: &impl Fn(&mut Arrangement)) -> Self {
        let mut shape = &mut self;
        loop {
            shape = match &mut shape.kind {
                Kind::List(element, arrangement) => {
                    change(arrangement);
                    element
                }
                Kind::Map(element) => element,
                _ => return self,
            };
        }
    }

    /// Two values are the same if `meaning` makes the same of them. It is given neither null nor
    /// an unknown. Not for a shape with objects in it.
    pub fn compare_by(mut self, meaning: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        self.meaning = Some(Arc::new(meaning));
        self
    }

    /// Case makes no difference to this string, or to the strings in this collection.
    pub fn ignore_case(mut self) -> Self {
        let leaf = self.leaf_mut();
        let first = leaf.meaning.take();
        leaf.meaning = Some(Arc::new(move |value| {
            match first.as_ref().map_or_else(|| value.clone(), |first| first(value)) {
                Value::String(text) => text.to_lowercase().into(),
                other => other,
            }
        }));
        self
    }

    /// Adds a rule for the whole value.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds a rule for the value, or for each innermost element if it is a collection.
    pub fn each(mut self, rule: Rule) -> Self {
        self.leaf_mut().rules.push(rule);
        self
    }

    fn leaf_mut(&mut self) -> &mut Shape {
        match self.kind {
            Kind::List(ref mut element, _) | Kind::Map(ref mut element) => element.leaf_mut(),
            _ => self,
        }
    }

    pub(crate) fn leaf_schema_mut(&mut self) -> Option<&mut Schema> {
        if let Kind::Object(schema) = &mut self.leaf_mut().kind { Some(schema) } else { None }
    }

    pub(crate) fn element(&self) -> Option<&Shape> {
        match &self.kind {
            Kind::List(element, _) | Kind::Map(element) => Some(element),
            _ => None,
        }
    }

    /// What is left when every collection is opened.
    pub(crate) fn leaf(&self) -> &Shape {
        self.element().map_or(self, Shape::leaf)
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        if let Kind::Object(schema) = &self.kind { Some(schema) } else { None }
    }

    /// The schema of an object or of one collection of objects, which is all that the protocol
    /// can describe attribute by attribute.
    pub(crate) fn nested(&self) -> Option<&Schema> {
        self.element().unwrap_or(self).schema()
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Number | Kind::String)
    }

    pub(crate) fn has_field(&self, test: &impl Fn(&Field) -> bool) -> bool {
        self.leaf().schema().is_some_and(|schema| schema.has_field(test))
    }

    pub(crate) fn holds_secret(&self) -> bool {
        self.leaf().sensitive || self.has_field(&|field| field.shape.leaf().sensitive)
    }

    /// The emptiest value of this shape that is not null.
    pub(crate) fn zero(&self) -> Value {
        match &self.kind {
            Kind::Bool => false.into(),
            Kind::Number => 0.into(),
            Kind::String => "".into(),
            Kind::Dynamic => Value::Null,
            Kind::List(..) => Value::List(Vec::new()),
            Kind::Map(_) => Value::Map(Default::default()),
            Kind::Object(schema) => Value::map(schema.fields.iter().map(|field| {
                let value = if field.shape.nullable { Value::Null } else { field.shape.zero() };
                (&field.name, value)
            })),
        }
    }

    /// The outermost objects in `value`, each with its schema.
    pub(crate) fn objects<'a>(&'a self, value: &'a Value) -> Vec<(&'a Schema, &'a Value)> {
        match (&self.kind, value) {
            (Kind::Object(schema), Value::Map(_)) => vec![(schema, value)],
            (Kind::List(element, _) | Kind::Map(element), _) => {
                value.children().flat_map(|item| element.objects(item)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// `value` with `change` applied to the outermost objects in it.
    pub(crate) fn map_objects(
        &self,
        value: &Value,
        change: &impl Fn(&Schema, &Value) -> Value,
    ) -> Value {
        match (&self.kind, value) {
            (Kind::Object(schema), Value::Map(_)) => change(schema, value),
            (Kind::List(element, _), Value::List(items)) => {
                Value::List(items.iter().map(|item| element.map_objects(item, change)).collect())
            }
            (Kind::Map(element), Value::Map(entries)) => Value::map(
                entries.iter().map(|(key, item)| (key, element.map_objects(item, change))),
            ),
            _ => value.clone(),
        }
    }

    /// Likewise, in place.
    pub(crate) fn edit_objects(&self, value: &mut Value, edit: &impl Fn(&Schema, &mut Value)) {
        match (&self.kind, value) {
            (Kind::Object(schema), object @ Value::Map(_)) => edit(schema, object),
            (Kind::List(element, _), Value::List(items)) => {
                items.iter_mut().for_each(|item| element.edit_objects(item, edit));
            }
            (Kind::Map(element), Value::Map(entries)) => {
                entries.values_mut().for_each(|item| element.edit_objects(item, edit));
            }
            _ => {}
        }
    }
}
