//! Typed access to a plan, for what no declaration can say.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Mutex;

use super::inputs;
use super::pairing::Elements;
use super::plan::Draft;
use crate::data::decode_known;
use crate::location::{Location, Step};
use crate::schema::meaning::same;
use crate::schema::{Field, Kind, Schema, Shape};
use crate::sync::lock;
use crate::{Data, Error, Input, Result, Value};

/// Names a field of `O` whose type is `T`, and `I` among the inputs.
///
/// The derives make a constant for each field: `Cluster::DISK_GB` for `disk_gb`.
pub struct Attr<O, T, I = Input<T>>(&'static str, Types<O, (T, I)>);

type Types<A, B> = PhantomData<fn() -> (A, B)>;

impl<O, T, I> Attr<O, T, I> {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }
}

impl<O, T, I> AsRef<str> for Attr<O, T, I> {
    fn as_ref(&self) -> &str {
        self.0
    }
}

/// A value during a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Planned<T> {
    /// All of it is known.
    Known(T),
    /// Some of it is not known until apply.
    Unknown,
}

/// A place in the plan of one resource, which holds a `T`. See [`Lifecycle::plan`] and
/// [`Lifecycle::review_plan`](crate::Lifecycle::review_plan).
///
/// ```
/// # use trueform::{Object, Plan, Planned, Result};
/// # #[derive(Object)] struct Host { zone: String, #[tf(output)] region: String }
/// # #[derive(Object)] struct Cluster { #[tf(block, key = zone)] host: Vec<Host> }
/// fn plan(plan: Plan<'_, Cluster>) -> Result<()> {
///     for host in plan.at(Cluster::HOST).elements() {
///         if let Planned::Known(zone) = host.at(Host::ZONE).wanted() {
///             host.at(Host::REGION).set(zone.trim_end_matches(char::is_alphabetic).into())?;
///         }
///     }
///     Ok(())
/// }
/// ```
///
/// [`Lifecycle::plan`]: crate::Lifecycle::plan
pub struct Plan<'a, T, I = Input<T>> {
    place: Place<'a>,
    types: Types<T, I>,
}

/// Which of the author's methods has the plan.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Plan,
    /// `may_lapse` says that the update has unknowns, and so may turn out to change nothing.
    Review {
        may_lapse: bool,
    },
}

#[derive(Clone)]
struct Place<'a> {
    draft: &'a Mutex<Draft>,
    hook: Hook,
    location: Location,
    /// The members, if this is an object.
    schema: Option<&'a Schema>,
    /// Absent at the root, and for a name that the schema lacks.
    shape: Option<&'a Shape>,
    /// Absent also for an element.
    field: Option<&'a Field>,
    config: &'a Value,
    prior: &'a Value,
    /// The provider, and not the user, decides this value.
    computed: bool,
    /// It is an output, or a part of one.
    is_output: bool,
    /// It is a flattened field, whose attributes are among those of the object at `location`.
    is_flattened: bool,
}

impl<'a> Place<'a> {
    fn typed<T, I>(self) -> Plan<'a, T, I> {
        Plan { place: self, types: PhantomData }
    }

    fn member(&self, name: &str) -> Self {
        if name.is_empty() {
            return Self { is_flattened: true, ..self.clone() };
        }
        let field = self.schema.and_then(|schema| schema.get(name));
        let config = self.config.get(name);
        let is_computed = |f: &Field| f.is_output() || f.has_server_default() && config.is_null();
        Self {
            draft: self.draft,
            hook: self.hook,
            location: self.location.attr(name),
            schema: field.and_then(|field| field.shape.schema()),
            shape: field.map(|field| &field.shape),
            field,
            config,
            prior: self.prior.get(name),
            computed: self.computed || field.is_some_and(is_computed),
            is_output: self.is_output || field.is_some_and(Field::is_output),
            is_flattened: false,
        }
    }

    fn element(&self, step: Step, config: &'a Value, prior: &'a Value) -> Self {
        let shape = self.shape.and_then(Shape::element);
        let location = self.location.join(step);
        let schema = shape.and_then(Shape::schema);
        Self { location, schema, shape, field: None, config, prior, ..*self }
    }

    fn elements<T, I>(&self) -> Vec<Plan<'a, T, I>> {
        let Some(Kind::List(shape, arrangement)) = self.shape.map(|shape| &shape.kind) else {
            return Vec::new();
        };
        let config = self.config.items();
        let prior = self.prior.items();
        let pairings = Elements { shape, arrangement }.prior_positions(config, prior);
        let element = |(index, (item, prior_index)): (_, (_, Option<usize>))| {
            let before = prior_index.map_or(&Value::Null, |prior_index| &prior[prior_index]);
            self.element(arrangement.step(index), item, before).typed()
        };
        config.iter().zip(pairings).enumerate().map(element).collect()
    }

    fn entries<T, I>(&self) -> Vec<(&'a str, Plan<'a, T, I>)> {
        let entry = |(key, item): (&'a String, _)| {
            (key.as_str(), self.element(Step::Key(key.clone()), item, self.prior.get(key)).typed())
        };
        self.config.entries().iter().map(entry).collect()
    }

    fn planned(&self) -> Value {
        lock(self.draft).planned.at(&self.location).clone()
    }

    fn is_changed(&self) -> bool {
        lock(self.draft).changed.contains(&self.location)
    }

    fn replace(&self) {
        let moves = |shape| !same(shape, &self.planned(), self.prior);
        let is_edited = self.is_changed() && !lock(self.draft).unedited.contains(&self.location);
        if is_edited || self.computed && self.shape.is_some_and(moves) {
            lock(self.draft).replace.insert(self.location.outside_collections());
        }
    }

    fn write(&self, value: Value) -> Result<()> {
        let refuse = |why| Err(Error::new(why).under(self.location.steps()));
        let shape = match self.shape {
            Some(shape) if self.computed => shape,
            _ => {
                return refuse(
                    "a plan hook can set only an output, or a server default that is unset",
                );
            }
        };
        let is_in_set = self.location.steps().iter().any(|step| matches!(step, Step::Member(_)));
        let value = match self.hook {
            // An apply finds what `ignore_changes` did by planning again without the review. So the
            // review must move neither an input nor the place of an element in a set.
            Hook::Review { .. } if !self.is_output || is_in_set => {
                return refuse("`review_plan` can set only an output that is not inside a set");
            }
            // If the update lapses, no review runs at apply, and the output keeps its prior value.
            Hook::Review { may_lapse: true } if !same(shape, &value, self.prior) => Value::Unknown,
            _ => value,
        };
        let holds = same(shape, &value, self.prior);
        let mut draft = lock(self.draft);
        let Some(planned) = draft.planned.at_mut(&self.location) else {
            return refuse("a plan hook cannot set a part of something null or unknown");
        };
        *planned = value;
        draft.writes |= !holds;
        Ok(())
    }
}

impl<'a> Plan<'a, Value> {
    pub(crate) fn root(
        draft: &'a Mutex<Draft>,
        hook: Hook,
        schema: &'a Schema,
        config: &'a Value,
        prior: &'a Value,
    ) -> Self {
        let location = Location::default();
        let schema = Some(schema);
        Place {
            draft,
            hook,
            location,
            schema,
            shape: None,
            field: None,
            config,
            prior,
            computed: false,
            is_output: false,
            is_flattened: false,
        }
        .typed()
    }

    pub(crate) fn into_typed<T: Data>(self) -> Plan<'a, T> {
        self.place.typed()
    }

    /// The field called `name` of an untyped object.
    pub fn field(&self, name: &str) -> Self {
        self.place.member(name).typed()
    }

    /// The configured elements of an untyped list or set.
    pub fn elements(&self) -> Vec<Self> {
        self.place.elements()
    }

    /// The configured entries of an untyped map.
    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.place.entries()
    }
}

impl<'a, T: Data, I: Data> Plan<'a, T, I> {
    /// One field of this object.
    pub fn at<U, J>(&self, field: Attr<T, U, J>) -> Plan<'a, U, J> {
        self.place.member(field.0).typed()
    }

    /// The configured value, as create would be given it. An output has none, and gives unknown.
    pub fn wanted(&self) -> Planned<I> {
        let Place { field, shape, schema, config, .. } = self.place;
        known(&match (field, shape, schema) {
            (Some(field), ..) if field.is_output() => Value::Unknown,
            (Some(field), ..) => inputs::wanted_of(field, config),
            (_, Some(shape), _) => shape.map_objects(config, &inputs::wanted),
            (.., Some(schema)) => inputs::wanted(schema, config),
            _ => Value::Unknown,
        })
    }

    /// The value that the plan holds so far, with its outputs.
    pub fn planned(&self) -> Planned<T> {
        known(&self.place.planned())
    }

    /// The value in the state; none if that is null or this is new. An element is compared with the
    /// one that it was matched with, wherever that was.
    pub fn prior(&self) -> Option<T> {
        let prior = self.place.prior;
        if prior.is_null() { None } else { T::from_value(prior).ok() }
    }

    /// Whether the inputs here differ in meaning from the state's, or may.
    pub fn is_changed(&self) -> bool {
        self.places().iter().any(Place::is_changed)
    }

    /// Says what this output will be. If that is not what it is now, the plan is an update.
    pub fn set(&self, value: T) -> Result<()> {
        self.place.write(value.to_value())
    }

    /// Says that this output will change to something not yet known. The plan is then an update.
    pub fn set_unknown(&self) -> Result<()> {
        self.place.write(Value::Unknown)
    }

    /// Replaces the resource if this value changes. An [`Unreadable`](crate::Unreadable) that the
    /// state has no record of, as after an import, does not count as a change here.
    pub fn replace(&self) {
        self.places().iter().for_each(Place::replace);
    }

    /// This place, or each attribute of a flattened field.
    fn places(&self) -> Vec<Place<'a>> {
        if !self.place.is_flattened {
            return vec![self.place.clone()];
        }
        let shape = T::shape();
        let fields = shape.schema().into_iter().flat_map(|schema| &schema.fields);
        fields.map(|field| self.place.member(&field.name)).collect()
    }

    /// Shows a warning about this value with the plan.
    pub fn warn(&self, message: impl fmt::Display) {
        lock(self.place.draft).warnings.push(self.error(message));
    }

    /// An error about this value, for the hook to return.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message).under(self.place.location.steps())
    }
}

impl<'a, T: Data, I> Plan<'a, Option<T>, I> {
    /// What is inside, unless the configuration leaves it out.
    pub fn present(&self) -> Option<Plan<'a, T>> {
        if self.place.config.is_null() { None } else { Some(self.place.clone().typed()) }
    }
}

impl<'a, T: Data, I> Plan<'a, Vec<T>, I> {
    /// The configured elements. There are none while the collection itself is unknown.
    pub fn elements(&self) -> Vec<Plan<'a, T>> {
        self.place.elements()
    }
}

impl<'a, T: Data, I> Plan<'a, BTreeMap<String, T>, I> {
    /// The configured entries. There are none while the map itself is unknown.
    pub fn entries(&self) -> Vec<(&'a str, Plan<'a, T>)> {
        self.place.entries()
    }
}

impl<'a, T: Data, I> Plan<'a, HashMap<String, T>, I> {
    /// The configured entries. There are none while the map itself is unknown.
    pub fn entries(&self) -> Vec<(&'a str, Plan<'a, T>)> {
        self.place.entries()
    }
}

fn known<T: Data>(value: &Value) -> Planned<T> {
    decode_known(value).map_or(Planned::Unknown, Planned::Known)
}
