//! Recognising a value that has been met before, without walking a large one.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Bound, Data, Unknown, Value};

/// A number that no other call gives, and that is not zero.
pub(crate) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Value {
    /// Whether nothing can tell the two apart. It is stricter than `==`: numbers must have the same
    /// bits, and a [large](Value::is_large) collection is identical only to its own clones.
    pub fn is_identical(&self, other: &Value) -> bool {
        self.marks() == other.marks()
            && match (self.data(), other.data()) {
                (Data::Null(a), Data::Null(b)) => a == b,
                (Data::Unknown(a), Data::Unknown(b)) => unknowns_are_identical(a, b),
                (Data::Bool(a), Data::Bool(b)) => a == b,
                (Data::Number(a), Data::Number(b)) => a.is_identical(b),
                (Data::String(a), Data::String(b)) => std::ptr::eq(&**a, &**b) || a == b,
                _ if self.is_same_collection(other) => true,
                _ if self.is_large() || self.ty() != other.ty() => false,
                (Data::List(a), Data::List(b))
                | (Data::Set(a), Data::Set(b))
                | (Data::Tuple(a), Data::Tuple(b)) => {
                    a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_identical(b))
                }
                (Data::Map(a), Data::Map(b)) | (Data::Object(a), Data::Object(b)) => {
                    a.keys().eq(b.keys())
                        && a.values().zip(b.values()).all(|(a, b)| a.is_identical(b))
                }
                _ => false,
            }
    }

    /// A hash that [identical](Value::is_identical) values share.
    pub fn hash_identity(&self, state: &mut impl Hasher) {
        (self.marks(), std::mem::discriminant(self.data())).hash(state);
        match self.data() {
            Data::Null(_) => {}
            Data::Unknown(unknown) => unknown.refinements().prefix.hash(state),
            Data::Bool(flag) => flag.hash(state),
            Data::Number(number) => number.to_f64().to_bits().hash(state),
            Data::String(text) => hash_ends(text.as_bytes(), state),
            _ if self.is_large() => self.serial().hash(state),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| item.hash_identity(state));
            }
            Data::Map(entries) | Data::Object(entries) => {
                entries.keys().for_each(|key| key.hash(state));
                entries.values().for_each(|item| item.hash_identity(state));
            }
        }
    }

    /// Whether the two are clones of one collection, whatever their own marks.
    pub(crate) fn is_same_collection(&self, other: &Value) -> bool {
        self.serial().is_some() && self.serial() == other.serial()
    }

    fn serial(&self) -> Option<u64> {
        match self.data() {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items.serial()),
            Data::Map(entries) | Data::Object(entries) => Some(entries.serial()),
            _ => None,
        }
    }
}

/// Reads only the ends of a long text, so that hashing takes constant time.
fn hash_ends(bytes: &[u8], state: &mut impl Hasher) {
    let reach = bytes.len().min(1024);
    (bytes.len(), &bytes[..reach], &bytes[bytes.len() - reach..]).hash(state);
}

fn unknowns_are_identical(a: &Unknown, b: &Unknown) -> bool {
    let agree = |a: &Option<Bound>, b: &Option<Bound>| {
        a.iter().zip(b).all(|(a, b)| a.value.is_identical(&b.value))
    };
    let first = a.refinements();
    let second = b.refinements();
    a == b && agree(&first.lower, &second.lower) && agree(&first.upper, &second.upper)
}
