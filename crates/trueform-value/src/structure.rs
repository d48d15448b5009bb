//! The shared insides of tuple and object types.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::derived::{Derived, LARGE};
use crate::identity::next_serial;
use crate::{Fields, Text, Type};

/// The element types of a tuple type. It dereferences to them.
pub type TupleType = Structure<Box<[Type]>>;

/// The attributes of an object type. It dereferences to them.
pub type ObjectType = Structure<Attributes>;

/// What an [`ObjectType`] holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attributes {
    /// Every attribute.
    pub attributes: Fields<Type>,
    /// Those that a conversion fills with null when absent. Empty in the type of a value.
    pub optional: BTreeSet<Text>,
}

/// Facts about everything inside a type, gathered once when it is built.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Extent {
    /// The type and the types inside it, shared ones counted each time.
    pub(crate) parts: u32,
    pub(crate) depth: u16,
    pub(crate) has_dynamic: bool,
    pub(crate) has_optional: bool,
}

impl Extent {
    pub(crate) const PRIMITIVE: Extent =
        Extent { parts: 1, depth: 0, has_dynamic: false, has_optional: false };
    /// That of a tuple or object with no parts.
    pub(crate) const EMPTY: Extent = Extent { depth: 1, ..Extent::PRIMITIVE };

    /// This with one more direct part.
    pub(crate) fn with(self, part: Extent) -> Extent {
        Extent {
            parts: self.parts.saturating_add(part.parts),
            depth: self.depth.max(part.depth.saturating_add(1)),
            has_dynamic: self.has_dynamic || part.has_dynamic,
            has_optional: self.has_optional || part.has_optional,
        }
    }
}

/// The parts of a tuple or object type.
pub struct Structure<T> {
    parts: T,
    pub(crate) extent: Extent,
    /// Large types that have been found equal share this, so they are compared only once. It is
    /// zero until then. A class starts as a new serial number, and passes only from a type to one
    /// that was compared with it in full, so two types of one class are always equal.
    class: AtomicU64,
    derived: Derived,
}

impl TupleType {
    pub(crate) fn new(elements: Box<[Type]>) -> Self {
        let extent = elements.iter().map(Type::extent).fold(Extent::EMPTY, Extent::with);
        Self::build(elements, extent)
    }
}

impl ObjectType {
    pub(crate) fn new(attributes: Fields<Type>, optional: BTreeSet<Text>) -> Self {
        let own = Extent { has_optional: !optional.is_empty(), ..Extent::EMPTY };
        let extent = attributes.values().map(Type::extent).fold(own, Extent::with);
        Self::build(Attributes { attributes, optional }, extent)
    }
}

impl<T> Structure<T> {
    fn build(parts: T, extent: Extent) -> Self {
        Self { parts, extent, class: AtomicU64::new(0), derived: Derived::default() }
    }

    fn is_large(&self) -> bool {
        u64::from(self.extent.parts) >= LARGE
    }

    /// Only a large type keeps what is derived from it.
    pub(crate) fn derived(&self) -> Option<&Derived> {
        self.is_large().then_some(&self.derived)
    }
}

impl<T> Deref for Structure<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.parts
    }
}

impl<T: Eq> PartialEq for Structure<T> {
    fn eq(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) {
            return true;
        }
        if self.extent != other.extent {
            return false;
        }
        if !self.is_large() {
            return self.parts == other.parts;
        }
        let own = self.class.load(Relaxed);
        let theirs = other.class.load(Relaxed);
        if own != 0 && own == theirs {
            return true;
        }
        if self.parts != other.parts {
            return false;
        }
        let oldest = [own, theirs].into_iter().filter(|class| *class != 0).min();
        let class = oldest.unwrap_or_else(next_serial);
        self.class.store(class, Relaxed);
        other.class.store(class, Relaxed);
        true
    }
}

impl<T: Eq> Eq for Structure<T> {}

impl<T: Ord> Ord for Structure<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.is_large() && self == other { Ordering::Equal } else { self.parts.cmp(other) }
    }
}

impl<T: Ord> PartialOrd for Structure<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Hash> Hash for Structure<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts.hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for Structure<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.fmt(f)
    }
}
