//! Types, and type constraints.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::derived::Derived;
use crate::structure::Extent;
use crate::{Fields, ObjectType, Text, TupleType};

/// The type of a value, or a constraint on one. Cloning is O(1).
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// Not decided yet: `any` in a constraint. Only nulls and unknowns have it as their own type.
    Dynamic,
    /// `true` or `false`.
    Bool,
    /// A [`Number`](crate::Number).
    Number,
    /// Unicode text.
    String,
    /// Ordered elements of one type.
    List(Arc<Type>),
    /// Distinct elements of one type.
    Set(Arc<Type>),
    /// Elements of one type, by key.
    Map(Arc<Type>),
    /// A fixed number of elements, each with its own type.
    Tuple(Arc<TupleType>),
    /// Fixed attributes, each with its own type.
    Object(Arc<ObjectType>),
}

impl Type {
    /// `list(element)`.
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    /// `set(element)`.
    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    /// `map(element)`.
    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    /// `tuple([...])`.
    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(Arc::new(TupleType::new(elements.into_iter().collect())))
    }

    /// `object({...})` with every attribute required.
    pub fn object<K: Into<Text>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Type {
        Type::object_with_optional(attributes.into_iter().collect(), BTreeSet::new())
    }

    /// `object({...})` as a constraint, in which the `optional` attributes may be left out.
    pub fn object_with_optional(attributes: Fields<Type>, optional: BTreeSet<Text>) -> Type {
        Type::Object(Arc::new(ObjectType::new(attributes, optional)))
    }

    /// Whether this is bool, number or string.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The attributes of an object type.
    pub fn attributes(&self) -> Option<&Fields<Type>> {
        match self {
            Type::Object(object) => Some(&object.attributes),
            _ => None,
        }
    }

    /// Whether [`Type::Dynamic`] appears at any depth.
    pub fn has_dynamic(&self) -> bool {
        self.extent().has_dynamic
    }

    /// The type that a value converted to this constraint has.
    pub fn without_optional(&self) -> Type {
        #[derive(PartialEq)]
        struct WithoutOptional;
        if !self.extent().has_optional {
            return self.clone();
        }
        self.derive(WithoutOptional, || match self {
            Type::List(element) => Type::list(element.without_optional()),
            Type::Set(element) => Type::set(element.without_optional()),
            Type::Map(element) => Type::map(element.without_optional()),
            Type::Tuple(elements) => Type::tuple(elements.iter().map(Type::without_optional)),
            Type::Object(object) => {
                Type::object(object.attributes.map(|_, ty| ty.without_optional()))
            }
            Type::Dynamic | Type::Bool | Type::Number | Type::String => self.clone(),
        })
    }

    /// Whether this type is `constraint` with each dynamic part filled in.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        match (self, constraint) {
            (_, Type::Dynamic) => true,
            _ if self == constraint => true,
            (Type::List(a), Type::List(b))
            | (Type::Set(a), Type::Set(b))
            | (Type::Map(a), Type::Map(b)) => a.conforms_to(b),
            (Type::Tuple(a), Type::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.conforms_to(b))
            }
            (Type::Object(a), Type::Object(b)) => {
                let mut pairs = a.attributes.iter().zip(b.attributes.iter());
                a.attributes.len() == b.attributes.len()
                    && pairs.all(|(a, b)| a.0 == b.0 && a.1.conforms_to(b.1))
            }
            _ => false,
        }
    }

    /// A few words for a message, such as "list of string" or "object".
    pub fn describe(&self) -> String {
        match self {
            Type::Dynamic => "any type".into(),
            Type::Bool | Type::Number | Type::String => self.to_string(),
            Type::List(element) => format!("list of {}", element.describe()),
            Type::Set(element) => format!("set of {}", element.describe()),
            Type::Map(element) => format!("map of {}", element.describe()),
            Type::Tuple(_) => "tuple".into(),
            Type::Object(_) => "object".into(),
        }
    }

    pub(crate) fn is_deeper_than(&self, levels: u32) -> bool {
        let is_too_deep = |part: &Type| levels == 0 || part.is_deeper_than(levels - 1);
        match self {
            Type::Tuple(elements) => elements.iter().any(is_too_deep),
            Type::Object(object) => object.attributes.values().any(is_too_deep),
            _ => self.element().is_some_and(is_too_deep),
        }
    }

    pub(crate) fn extent(&self) -> Extent {
        match self {
            Type::Dynamic => Extent { has_dynamic: true, ..Extent::PRIMITIVE },
            Type::Bool | Type::Number | Type::String => Extent::PRIMITIVE,
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                Extent::EMPTY.with(element.extent())
            }
            Type::Tuple(elements) => elements.extent,
            Type::Object(object) => object.extent,
        }
    }

    /// The result of `compute`, which depends only on this type and `key`. A large tuple or object
    /// type that is asked the same thing again keeps the answer.
    pub(crate) fn derive<K, T>(&self, key: K, compute: impl Fn() -> T) -> T
    where
        K: PartialEq + Send + 'static,
        T: Clone + Send + 'static,
    {
        let kept = self.derived().and_then(|derived| derived.if_repeated(key, &compute));
        kept.unwrap_or_else(compute)
    }

    pub(crate) fn derived(&self) -> Option<&Derived> {
        match self {
            Type::Tuple(elements) => elements.derived(),
            Type::Object(object) => object.derived(),
            _ => None,
        }
    }
}

/// The type as it is written in a configuration.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |at: usize| if at == 0 { "" } else { ", " };
        match self {
            Type::Dynamic => f.write_str("any"),
            Type::Bool => f.write_str("bool"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "list({element})"),
            Type::Set(element) => write!(f, "set({element})"),
            Type::Map(element) => write!(f, "map({element})"),
            Type::Tuple(elements) => {
                f.write_str("tuple([")?;
                for (at, ty) in elements.iter().enumerate() {
                    write!(f, "{}{ty}", comma(at))?;
                }
                f.write_str("])")
            }
            Type::Object(object) => {
                f.write_str("object({")?;
                for (at, (name, ty)) in object.attributes.iter().enumerate() {
                    if object.optional.contains(name) {
                        write!(f, "{}{name} = optional({ty})", comma(at))?;
                    } else {
                        write!(f, "{}{name} = {ty}", comma(at))?;
                    }
                }
                f.write_str("})")
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
