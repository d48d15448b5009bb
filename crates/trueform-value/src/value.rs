//! Values: how they are built and read.

use crate::compound::Summary;
use crate::derived::LARGE;
use crate::structure::Extent;
use crate::{
    Elements, Entries, Fields, Marks, Number, Refinements, Step, Text, Type, Unknown, normalize,
    order,
};

/// An immutable value. Cloning is O(1), and so is asking what is inside it.
///
/// `==` compares everything: types, marks and refinements, with an unknown equal to a like one.
/// The language's own `==` is the evaluator's business.
#[derive(Clone, PartialEq)]
pub struct Value {
    data: Data,
    marks: Marks,
}

impl Eq for Value {}

/// What a [`Value`] holds.
#[derive(Clone, PartialEq)]
pub enum Data {
    /// The absence of a value of some type.
    Null(Type),
    /// Not known until apply.
    Unknown(Unknown),
    /// A bool.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string in normal form C.
    String(Text),
    /// A list.
    List(Elements),
    /// A set, in iteration order. Its elements carry no marks: the set carries them all.
    Set(Elements),
    /// A tuple.
    Tuple(Elements),
    /// A map.
    Map(Entries),
    /// An object.
    Object(Entries),
}

/// Building values.
impl Value {
    fn new(data: Data) -> Value {
        Value { data, marks: Marks::NONE }
    }

    /// A null of type `ty`.
    pub fn null(ty: Type) -> Value {
        Value::new(Data::Null(ty))
    }

    /// An unknown of type `ty`, about which nothing is certain.
    pub fn unknown(ty: Type) -> Value {
        Value::refined(ty, Refinements::default())
    }

    /// An unknown within limits. One of dynamic type can have none.
    pub fn refined(ty: Type, refinements: Refinements) -> Value {
        let refinements = if ty == Type::Dynamic { Refinements::default() } else { refinements };
        Value::new(Data::Unknown(Unknown::new(ty, refinements)))
    }

    /// A bool.
    pub fn bool(value: bool) -> Value {
        Value::new(Data::Bool(value))
    }

    /// A number.
    pub fn number(value: impl Into<Number>) -> Value {
        Value::new(Data::Number(value.into()))
    }

    /// A string, normalised.
    pub fn string(value: impl Into<Text>) -> Value {
        Value::new(Data::String(normalize(value)))
    }

    /// A list. The items must share a type, which takes the place of `element` if there are any.
    pub fn list(element: &Type, items: impl IntoIterator<Item = Value>) -> Value {
        let items: Vec<_> = items.into_iter().collect();
        let ty = Type::list(element_type(element, items.iter()));
        Value::new(Data::List(Elements::new(items, Some(ty))))
    }

    /// A set, typed like a [list](Value::list). Equal items merge unless they hold unknowns.
    pub fn set(element: &Type, items: impl IntoIterator<Item = Value>) -> Value {
        let mut marks = Marks::NONE;
        let unmarked = items.into_iter().map(|item| {
            marks |= item.deep_marks();
            item.unmarked()
        });
        let items = order::sort_distinct(unmarked.collect());
        let ty = Type::set(element_type(element, items.iter()));
        Value { data: Data::Set(Elements::new(items, Some(ty))), marks }
    }

    /// A map, typed like a [list](Value::list).
    pub fn map<K: Into<Text>>(
        element: &Type,
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Value {
        let entries: Fields<_> = entries.into_iter().collect();
        let ty = Type::map(element_type(element, entries.values()));
        Value::new(Data::Map(Entries::new(entries, Some(ty))))
    }

    /// A tuple.
    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        Value::new(Data::Tuple(Elements::new(items.into_iter().collect(), None)))
    }

    /// An object.
    pub fn object<K: Into<Text>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Value {
        Value::new(Data::Object(Entries::new(attributes.into_iter().collect(), None)))
    }

    /// An object with no attributes.
    pub fn empty_object() -> Value {
        Value::object(Fields::default())
    }

    /// This value with `marks` added to its own.
    pub fn with_marks(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// This value with `marks` removed from its own. Its parts keep theirs.
    pub fn without_marks(mut self, marks: Marks) -> Value {
        self.marks = self.marks.without(marks);
        self
    }

    /// The same kind of value, with the same marks, and each direct part replaced.
    pub fn map_children(&self, mut f: impl FnMut(&Step, &Value) -> Value) -> Value {
        let parts = self.children().map(|(step, child)| f(&step, child));
        let element = || self.ty().element().unwrap_or(&Type::Dynamic);
        let rebuilt = match &self.data {
            Data::List(_) => Value::list(element(), parts),
            Data::Set(_) => Value::set(element(), parts),
            Data::Tuple(_) => Value::tuple(parts),
            Data::Map(entries) => Value::map(element(), entries.keys().cloned().zip(parts)),
            Data::Object(entries) => Value::object(entries.keys().cloned().zip(parts)),
            _ => return self.clone(),
        };
        rebuilt.with_marks(self.marks)
    }

    /// This value with each unknown in it made null.
    pub fn unknown_as_null(&self) -> Value {
        match &self.data {
            Data::Unknown(unknown) => Value::null(unknown.ty().clone()).with_marks(self.marks),
            _ if self.is_wholly_known() => self.clone(),
            _ => self.map_children(|_, child| child.unknown_as_null()),
        }
    }
}

fn element_type<'a>(fallback: &'a Type, items: impl Iterator<Item = &'a Value>) -> Type {
    items.map(Value::ty).find(|ty| **ty != Type::Dynamic).unwrap_or(fallback).clone()
}

/// Reading values. These look through marks: whoever derives a value must carry them over.
impl Value {
    /// What the value holds.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The value's type.
    pub fn ty(&self) -> &Type {
        match &self.data {
            Data::Null(ty) => ty,
            Data::Unknown(unknown) => unknown.ty(),
            Data::Bool(_) => &Type::Bool,
            Data::Number(_) => &Type::Number,
            Data::String(_) => &Type::String,
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.ty(),
            Data::Map(entries) | Data::Object(entries) => entries.ty(),
        }
    }

    /// The marks on the value itself.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on the value and on anything inside it.
    pub fn deep_marks(&self) -> Marks {
        self.summary().marks
    }

    /// Whether the value is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether the value itself is unknown. One that is not may still hold unknowns.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    /// Whether there is no unknown at any depth.
    pub fn is_wholly_known(&self) -> bool {
        !self.summary().has_unknown
    }

    /// The levels of nesting: 0 for a primitive.
    pub fn depth(&self) -> u32 {
        self.summary().depth.into()
    }

    /// The levels of nesting in the value's type, which may be more than [`Value::depth`].
    pub fn type_depth(&self) -> u32 {
        self.summary().extent.depth.into()
    }

    /// The parts and bytes of text that writing the value out would visit, shared ones each time;
    /// or the parts of its type, if those are more.
    pub fn size(&self) -> u64 {
        let Summary { parts, bytes, extent, .. } = self.summary();
        bytes.saturating_add(parts.into()).max(extent.parts.into())
    }

    /// Roughly the work of reading all of the value, counted in parts.
    pub fn weight(&self) -> u64 {
        self.summary().weight()
    }

    /// Whether reading all of the value costs more than remembering what came of it.
    pub fn is_large(&self) -> bool {
        self.weight() >= LARGE
    }

    /// What is certain about an unknown.
    pub fn refinements(&self) -> Option<&Refinements> {
        if let Data::Unknown(unknown) = &self.data { Some(unknown.refinements()) } else { None }
    }

    /// A known bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    /// A known number.
    pub fn as_number(&self) -> Option<&Number> {
        if let Data::Number(value) = &self.data { Some(value) } else { None }
    }

    /// A known string.
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(|text| &**text)
    }

    /// A known string, in its shared form.
    pub fn as_text(&self) -> Option<&Text> {
        if let Data::String(value) = &self.data { Some(value) } else { None }
    }

    /// The elements of a known list, set or tuple.
    pub fn as_elements(&self) -> Option<&[Value]> {
        match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a known map or object.
    pub fn as_entries(&self) -> Option<&Fields<Value>> {
        match &self.data {
            Data::Map(entries) | Data::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// One entry of a known map or object.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_entries()?.get(key)
    }

    /// Each direct part, with the step that leads to it. A set's elements are their own keys.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Value)> {
        let elements = self.as_elements().into_iter().flatten().enumerate().map(|(at, item)| {
            let is_set = matches!(self.data, Data::Set(_));
            (Step::Index(if is_set { item.clone() } else { Value::number(at) }), item)
        });
        let entries = self.as_entries().into_iter().flat_map(Fields::iter).map(|(key, item)| {
            let step = match self.data {
                Data::Map(_) => Step::Index(Value::new(Data::String(key.clone()))),
                _ => Step::Attr(key.clone()),
            };
            (step, item)
        });
        elements.chain(entries)
    }

    pub(crate) fn summary(&self) -> Summary {
        let inside = self.summary_inside();
        Summary { marks: inside.marks | self.marks, ..inside }
    }

    /// The summary, less the value's own marks.
    pub(crate) fn summary_inside(&self) -> Summary {
        let primitive = Summary::leaf(Extent::PRIMITIVE);
        match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.summary(),
            Data::Map(entries) | Data::Object(entries) => entries.summary(),
            Data::Null(ty) => Summary::leaf(ty.extent()),
            Data::Unknown(it) => Summary { has_unknown: true, ..Summary::leaf(it.ty().extent()) },
            Data::String(text) => Summary { bytes: text.len() as u64, ..primitive },
            Data::Number(number) => Summary { bytes: number.excess_digits(), ..primitive },
            Data::Bool(_) => primitive,
        }
    }
}

/// Sharing work among the users of one large collection.
impl Value {
    /// The result of `compute`, which must depend only on this value and `key`. A large collection
    /// that is asked the same thing again keeps the answer, and gives it to everyone who follows.
    ///
    /// A result that held the collection itself would keep it from ever being freed.
    pub fn derive<K, T>(&self, key: K, compute: impl Fn() -> T) -> T
    where
        K: PartialEq + Send + 'static,
        T: Clone + Send + 'static,
    {
        self.derive_if_repeated(key, &compute).unwrap_or_else(compute)
    }

    /// Like [`Value::derive`], for what is worth making only if it will be used again. It is `None`
    /// for a small value, and the first time that a large one is asked.
    pub fn derive_if_repeated<K, T>(&self, key: K, compute: impl FnOnce() -> T) -> Option<T>
    where
        K: PartialEq + Send + 'static,
        T: Clone + Send + 'static,
    {
        let derived = match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.derived(),
            Data::Map(entries) | Data::Object(entries) => entries.derived(),
            _ => None,
        };
        derived?.if_repeated((key, self.marks), compute)
    }
}
