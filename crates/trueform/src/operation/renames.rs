//! The names that objects used to have, by which a child finds its renamed parent.
//!
//! A run can end after a parent's rename and before its children have followed. The parent keeps its
//! former names in its private state. An engine reads it before whatever refers to it, so those
//! names are known by the time that a child is found missing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use crate::Value;
use crate::planning::memo::FormerNames;
use crate::schema::Schema;
use crate::sync::lock;

/// The most former names that are kept of one id field.
const MOST_NAMES: usize = 4;

/// The present names of the objects that one provider has seen, by each former name in lower case.
#[derive(Default)]
pub(crate) struct Renames(Mutex<BTreeMap<String, BTreeSet<String>>>);

impl Renames {
    /// The former names of an object that had `former` when it was `before`, and is now `after`.
    pub(super) fn note(
        &self,
        schema: &Schema,
        former: &FormerNames,
        before: &Value,
        after: &Value,
    ) -> FormerNames {
        let mut all = FormerNames::new();
        for field in schema.ids().filter(|field| !field.parent) {
            let Some(present) = after.get(&field.name).as_str() else { continue };
            let older = former.get(&field.name).into_iter().flatten().map(String::as_str);
            let names = before.get(&field.name).as_str().into_iter().chain(older);
            let names = names.filter(|name| *name != present).take(MOST_NAMES);
            let names: Vec<_> = names.map(str::to_owned).collect();
            for name in &names {
                lock(&self.0).entry(name.to_lowercase()).or_default().insert(present.to_owned());
            }
            if !names.is_empty() {
                all.insert(field.name.clone(), names);
            }
        }
        all
    }

    /// The present names of the objects, of any type, that were once called `former`.
    pub(crate) fn of(&self, former: &str) -> BTreeSet<String> {
        lock(&self.0).get(&former.to_lowercase()).cloned().unwrap_or_default()
    }
}
