//! What an update is asked to do.

mod patch;
mod withheld;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::location::{Location, Step};
use crate::planning::inputs;
use crate::planning::pairing::{Elements, unpaired};
use crate::schema::meaning::same;
use crate::schema::{Arrangement, Kind, Schema, Shape};
use crate::{Attr, Data, Error, Input, Object, Result, Value};

pub use patch::Patch;

/// One input of an update: what it was, what is wanted, and whether the two differ in meaning.
///
/// `T` is the type of the field, and `I` its type in the resource's input struct.
#[derive(Clone, Debug)]
pub struct Change<T, I = Input<T>> {
    before: T,
    wanted: I,
    changed: bool,
    added: Option<I>,
    removed: Option<T>,
    /// Collections of one element each.
    altered: Vec<(T, I)>,
    /// The attributes of a nested or flattened object that have changed.
    members: BTreeSet<String>,
    /// The inputs in it that a request must leave out, from the resource's root.
    withheld: Vec<Location>,
}

impl<T, I> Change<T, I> {
    /// The new value, if it has to be sent. For an optional input, `None` is kept, `Some(Some(_))`
    /// is set and `Some(None)` is cleared.
    ///
    /// The inputs of a prediction also count as changed when the object has drifted from it. So does
    /// an input that the API never shows, after an import or after a write of it that failed.
    pub fn changed(&self) -> Option<&I> {
        if self.changed { Some(&self.wanted) } else { None }
    }

    /// Whether one field of a nested or flattened object has to be sent.
    pub fn is_changed_at<U, J>(&self, field: Attr<T, U, J>) -> bool {
        self.members.contains(field.as_ref())
    }

    /// The value in the state, with any outputs nested in it.
    pub fn before(&self) -> &T {
        &self.before
    }

    /// The configured value, changed or not. Under `ignore_changes` it is the state's, unless the
    /// input is required and the state has no record of it.
    pub fn wanted(&self) -> &I {
        &self.wanted
    }

    /// The configured value, changed or not.
    pub fn into_wanted(self) -> I {
        self.wanted
    }
}

/// For a list, a set or a map. Elements are matched as they were in the plan.
impl<'a, T: 'a, I: 'a> Change<T, I>
where
    &'a T: IntoIterator,
    &'a I: IntoIterator,
{
    /// The elements that are new.
    pub fn added(&'a self) -> impl Iterator<Item = <&'a I as IntoIterator>::Item> {
        self.added.iter().flatten()
    }

    /// The elements that are no longer wanted, with their outputs.
    pub fn removed(&'a self) -> impl Iterator<Item = <&'a T as IntoIterator>::Item> {
        self.removed.iter().flatten()
    }

    /// The elements that stay but differ, each as it was and as it is wanted.
    pub fn altered(
        &'a self,
    ) -> impl Iterator<Item = (<&'a T as IntoIterator>::Item, <&'a I as IntoIterator>::Item)> {
        self.altered.iter().flat_map(|(before, wanted)| before.into_iter().zip(wanted))
    }
}

/// Every input of an update.
pub struct Changes {
    pub(crate) schema: Arc<Schema>,
    pub(crate) prior: Value,
    pub(crate) config: Value,
    pub(crate) changed: BTreeSet<Location>,
}

/// The parts of a collection, each as a collection of the same kind.
struct Parts {
    added: Value,
    removed: Value,
    altered: Vec<(Value, Value)>,
}

impl Changes {
    /// The change to the input called `name`. Ask for `Change<Value>` to have it untyped.
    pub fn field<T: Data, I: Data>(&self, name: &str) -> Result<Change<T, I>> {
        let field = self.schema.get(name).filter(|field| !field.is_output());
        let field = field.ok_or_else(|| Error::new("there is no such input").at(name))?;
        let before = self.prior.get(name);
        let config = self.config.get(name);
        let at = Location::default().attr(name);
        let old = |value: &Value| T::from_value(value).map_err(|error| error.at(name));
        let new = |value: &Value| {
            I::from_value(&inputs::wanted_of(field, value)).map_err(|error| error.at(name))
        };
        let changed = self.changed.contains(&at);
        let mut change = Change {
            before: old(before)?,
            wanted: new(config)?,
            changed,
            added: None,
            removed: None,
            altered: Vec::new(),
            members: field.shape.schema().map(|s| self.members(s, &at)).unwrap_or_default(),
            withheld: self.withheld(field, &self.config, &Location::default()),
        };
        if changed && let Some(parts) = self.parts(&field.shape, before, config, &at) {
            change.added = Some(new(&parts.added)?);
            change.removed = Some(old(&parts.removed)?);
            let pairs =
                parts.altered.iter().map(|(before, config)| Ok((old(before)?, new(config)?)));
            change.altered = pairs.collect::<Result<_>>()?;
        }
        Ok(change)
    }

    /// The change to the inputs that were flattened from a `T`.
    #[doc(hidden)]
    pub fn flattened<T: Object, I: Data>(&self) -> Result<Change<T, I>> {
        let (schema, root) = (T::schema(), Location::default());
        let members = self.members(&schema, &root);
        let withheld = schema.fields.iter().flat_map(|it| self.withheld(it, &self.config, &root));
        Ok(Change {
            before: T::from_value(&self.prior)?,
            wanted: I::from_value(&self.wanted())?,
            changed: !members.is_empty(),
            added: None,
            removed: None,
            altered: Vec::new(),
            members,
            withheld: withheld.collect(),
        })
    }

    /// The inputs of the object at `at` that have changed.
    fn members(&self, schema: &Schema, at: &Location) -> BTreeSet<String> {
        let inputs = schema.fields.iter().filter(|field| !field.is_output());
        let changed = inputs.filter(|field| self.changed.contains(&at.attr(&field.name)));
        changed.map(|field| field.name.clone()).collect()
    }

    /// All the inputs, as create would be given them.
    pub fn wanted(&self) -> Value {
        inputs::wanted(&self.schema, &self.config)
    }

    fn parts(&self, shape: &Shape, before: &Value, config: &Value, at: &Location) -> Option<Parts> {
        match &shape.kind {
            Kind::List(shape, arrangement) => {
                let elements = Elements { shape, arrangement };
                Some(self.list_parts(elements, before.items(), config.items(), at))
            }
            Kind::Map(element) => Some(self.map_parts(element, before, config, at)),
            _ => None,
        }
    }

    fn list_parts(
        &self,
        elements: Elements,
        before: &[Value],
        config: &[Value],
        at: &Location,
    ) -> Parts {
        // A plain value has no identity but itself, even where its position matters.
        let by_value = Arrangement { ordered: false, set: true, key: Vec::new() };
        let is_plain = elements.shape.leaf().schema().is_none();
        let matching =
            if is_plain { Elements { arrangement: &by_value, ..elements } } else { elements };
        let pairings = matching.prior_positions(config, before);
        let removed =
            unpaired(&pairings, before.len()).into_iter().map(|index| before[index].clone());
        let mut added = Vec::new();
        let mut altered = Vec::new();
        for (index, (item, prior_index)) in config.iter().zip(&pairings).enumerate() {
            let only = |item: &Value| Value::List(vec![item.clone()]);
            match prior_index {
                None => added.push(item.clone()),
                Some(prior_index)
                    if self.changed.contains(&at.join(elements.arrangement.step(index))) =>
                {
                    altered.push((only(&before[*prior_index]), only(item)));
                }
                Some(_) => {}
            }
        }
        Parts { added: Value::List(added), removed: Value::List(removed.collect()), altered }
    }

    fn map_parts(&self, element: &Shape, before: &Value, config: &Value, at: &Location) -> Parts {
        let only_in = |this: &Value, other: &Value| {
            let entries =
                this.entries().iter().filter(|(key, _)| !other.entries().contains_key(*key));
            Value::map(entries.map(|(key, item)| (key, item.clone())))
        };
        let mut altered = Vec::new();
        for (key, item) in config.entries() {
            let Some(old) = before.entries().get(key) else { continue };
            let differs = match element.leaf().schema() {
                Some(_) => self.changed.contains(&at.join(Step::Key(key.clone()))),
                None => !same(element, item, old),
            };
            if differs {
                altered.push((Value::map([(key, old.clone())]), Value::map([(key, item.clone())])));
            }
        }
        Parts { added: only_in(config, before), removed: only_in(before, config), altered }
    }
}
