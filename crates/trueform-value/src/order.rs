//! A total order on values, and the order in which sets iterate.

use std::cmp::Ordering;
use std::fmt::Write;

use crate::{Data, Value, write_go_quoted};

impl Value {
    /// A total order by content, for sorting and searching. Marks, refinements and the types of
    /// nulls and empty collections play no part, and all unknowns are equal.
    pub fn order(&self, other: &Value) -> Ordering {
        if self.is_same_collection(other) {
            return Ordering::Equal;
        }
        match (self.data(), other.data()) {
            (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
            (Data::Number(a), Data::Number(b)) => a.cmp(b),
            (Data::String(a), Data::String(b)) => a.cmp(b),
            (Data::List(a), Data::List(b))
            | (Data::Set(a), Data::Set(b))
            | (Data::Tuple(a), Data::Tuple(b)) => {
                first_difference(a.iter().zip(b.iter()).map(|(a, b)| a.order(b)))
                    .then(a.len().cmp(&b.len()))
            }
            (Data::Map(a), Data::Map(b)) | (Data::Object(a), Data::Object(b)) => {
                let pairs = a.iter().zip(b.iter());
                first_difference(pairs.map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.order(b.1))))
                    .then(a.len().cmp(&b.len()))
            }
            (a, b) => rank(a).cmp(&rank(b)),
        }
    }

    /// Whether both are wholly known and hold the same, by [`Value::order`].
    pub fn same_known(&self, other: &Value) -> bool {
        self.is_wholly_known() && other.is_wholly_known() && self.order(other).is_eq()
    }
}

pub(crate) fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

fn rank(data: &Data) -> u8 {
    match data {
        Data::Bool(_) => 0,
        Data::Number(_) => 1,
        Data::String(_) => 2,
        Data::List(_) => 3,
        Data::Set(_) => 4,
        Data::Tuple(_) => 5,
        Data::Map(_) => 6,
        Data::Object(_) => 7,
        Data::Unknown(_) => 8,
        Data::Null(_) => 9,
    }
}

/// Puts a set's elements in iteration order and merges those known to be equal.
pub(crate) fn sort_distinct(mut items: Vec<Value>) -> Vec<Value> {
    if items.len() > 1 && items.iter().any(|item| item.depth() > 0) {
        let mut keyed: Vec<_> = items
            .into_iter()
            .map(|item| {
                let mut key = String::with_capacity(64);
                write_sort_key(&item, &mut key);
                ((item.is_null(), item.is_unknown(), key), item)
            })
            .collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.order(&b.1)));
        items = keyed.into_iter().map(|(_, item)| item).collect();
    } else {
        items.sort_by(Value::order);
    }
    items.dedup_by(|a, b| a.same_known(b));
    items
}

/// Terraform orders compound elements by a text form of them, so `{n = 100}` comes before
/// `{n = 9}`. Configurations can see this order, so it must be matched.
fn write_sort_key(value: &Value, key: &mut String) {
    let mut enclose = |open, close, parts: &mut dyn Iterator<Item = (Option<&str>, &Value)>| {
        key.push(open);
        for (name, part) in parts {
            if let Some(name) = name {
                write_go_quoted(name, key);
                key.push(':');
            }
            write_sort_key(part, key);
            key.push(';');
        }
        key.push(close);
    };
    match value.data() {
        Data::List(items) | Data::Set(items) => {
            enclose('[', ']', &mut items.iter().map(|item| (None, item)));
        }
        Data::Tuple(items) => enclose('<', '>', &mut items.iter().map(|item| (None, item))),
        Data::Map(entries) => {
            enclose('{', '}', &mut entries.iter().map(|(name, item)| (Some(&**name), item)));
        }
        Data::Object(entries) => enclose('<', '>', &mut entries.values().map(|item| (None, item))),
        Data::Null(_) => key.push('~'),
        Data::Unknown(_) => key.push('?'),
        Data::Bool(value) => key.push(if *value { 'T' } else { 'F' }),
        Data::Number(number) => match number.to_i64() {
            // Ten digits hold these whole. Zero may have a sign.
            Some(integer) if (1..10_000_000_000).contains(&integer.unsigned_abs()) => {
                let _ = write!(key, "{integer}");
            }
            _ => key.push_str(&number.significant(10)),
        },
        Data::String(text) => write_go_quoted(text, key),
    }
}

impl Value {
    /// The text by which Terraform sorts and hashes a value. It shows marked parts.
    pub fn sort_key(&self) -> String {
        let mut key = String::new();
        write_sort_key(self, &mut key);
        key
    }
}
