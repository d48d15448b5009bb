//! The shared insides of lists, sets, tuples, maps and objects.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::derived::{Derived, LARGE};
use crate::identity::next_serial;
use crate::structure::Extent;
use crate::{Fields, Marks, Type, Value};

/// Reading this many bytes of text takes about as long as visiting one part of a value.
const BYTES_PER_PART: u64 = 64;

/// Facts about everything inside a value, gathered once when it is built.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub(crate) marks: Marks,
    pub(crate) has_unknown: bool,
    pub(crate) depth: u16,
    /// The value and the values inside it, shared ones counted each time.
    pub(crate) parts: u32,
    /// The bytes of its strings and keys, counted in the same way.
    pub(crate) bytes: u64,
    /// That of its type, which a null, an unknown or an empty collection has in full.
    pub(crate) extent: Extent,
}

impl Summary {
    pub(crate) fn leaf(extent: Extent) -> Self {
        Summary { marks: Marks::NONE, has_unknown: false, depth: 0, parts: 1, bytes: 0, extent }
    }

    pub(crate) fn weight(self) -> u64 {
        u64::from(self.parts) + self.bytes / BYTES_PER_PART
    }

    fn of<'a>(children: impl Iterator<Item = &'a Value>, collection_type: Option<&Type>) -> Self {
        let empty = Summary { depth: 1, ..Summary::leaf(Extent::EMPTY) };
        let all = children.map(Value::summary).fold(empty, |all, child| Summary {
            marks: all.marks | child.marks,
            has_unknown: all.has_unknown || child.has_unknown,
            depth: all.depth.max(child.depth.saturating_add(1)),
            parts: all.parts.saturating_add(child.parts),
            bytes: all.bytes.saturating_add(child.bytes),
            extent: all.extent.with(child.extent),
        });
        Summary { extent: collection_type.map_or(all.extent, Type::extent), ..all }
    }
}

struct Node<T> {
    items: T,
    /// Given for a collection; worked out on first use for a tuple or object.
    ty: OnceLock<Type>,
    summary: Summary,
    /// Unlike its address, this is never given to another node.
    serial: u64,
    derived: Derived,
}

/// The parts of a compound value. It dereferences to them.
pub struct Compound<T>(Arc<Node<T>>);

/// The elements of a list, set or tuple.
pub type Elements = Compound<Box<[Value]>>;

/// The entries of a map or object.
pub type Entries = Compound<Fields<Value>>;

impl<T> Compound<T> {
    fn build(items: T, ty: Option<Type>, summary: Summary) -> Self {
        let ty = ty.map(OnceLock::from).unwrap_or_default();
        Self(Arc::new(Node {
            items,
            ty,
            summary,
            serial: next_serial(),
            derived: Derived::default(),
        }))
    }

    pub(crate) fn summary(&self) -> Summary {
        self.0.summary
    }

    pub(crate) fn serial(&self) -> u64 {
        self.0.serial
    }

    /// Only a large value keeps what is derived from it.
    pub(crate) fn derived(&self) -> Option<&Derived> {
        (self.0.summary.weight() >= LARGE).then_some(&self.0.derived)
    }
}

impl Elements {
    pub(crate) fn new(items: Vec<Value>, collection_type: Option<Type>) -> Self {
        let summary = Summary::of(items.iter(), collection_type.as_ref());
        Self::build(items.into(), collection_type, summary)
    }

    pub(crate) fn ty(&self) -> &Type {
        self.0.ty.get_or_init(|| Type::tuple(self.iter().map(|item| item.ty().clone())))
    }
}

impl Entries {
    pub(crate) fn new(items: Fields<Value>, collection_type: Option<Type>) -> Self {
        let mut summary = Summary::of(items.values(), collection_type.as_ref());
        let key_bytes: usize = items.keys().map(|key| key.len()).sum();
        summary.bytes = summary.bytes.saturating_add(key_bytes as u64);
        Self::build(items, collection_type, summary)
    }

    pub(crate) fn ty(&self) -> &Type {
        self.0.ty.get_or_init(|| Type::object(self.map(|_, item| item.ty().clone())))
    }
}

impl Deref for Elements {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

impl Deref for Entries {
    type Target = Fields<Value>;

    fn deref(&self) -> &Fields<Value> {
        &self.0.items
    }
}

impl<T> Clone for Compound<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl PartialEq for Elements {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (**self == **other && (!self.is_empty() || self.ty() == other.ty()))
    }
}

impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (**self == **other && (!self.is_empty() || self.ty() == other.ty()))
    }
}
