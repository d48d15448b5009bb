//! Paths into values, and errors that carry one.

use std::cmp::Ordering;
use std::fmt;

use crate::order::first_difference;
use crate::{Data, NumberError, Text, Value};

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.name`, into an object.
    Attr(Text),
    /// `[key]`: a number for a list or tuple, a string for a map, the element itself for a set.
    Index(Value),
}

impl Step {
    /// The attribute name or string key.
    pub fn name(&self) -> Option<&str> {
        match self {
            Step::Attr(name) => Some(name),
            Step::Index(key) => key.as_str(),
        }
    }

    /// A total order in which `.a` equals `["a"]`.
    pub fn order(&self, other: &Step) -> Ordering {
        match (self, other, self.name(), other.name()) {
            (Step::Index(a), Step::Index(b), None, None) => a.order(b),
            (_, _, a, b) => a.cmp(&b),
        }
    }

    /// The same order on sequences of steps, in which each comes before those that extend it.
    pub fn order_all(first: &[Step], second: &[Step]) -> Ordering {
        first_difference(first.iter().zip(second).map(|(a, b)| a.order(b)))
            .then(first.len().cmp(&second.len()))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Attr(name) => write!(f, ".{name}"),
            // A set's element may hold an attribute that only the schema knows to be secret.
            Step::Index(key) if key.depth() > 0 => f.write_str("[...]"),
            Step::Index(key) => write!(f, "[{key}]"),
        }
    }
}

/// The steps from a value to one of its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<Step>);

impl Path {
    /// The path to the value itself.
    pub fn root() -> Path {
        Path::default()
    }

    /// This path and one more step.
    pub fn join(&self, step: Step) -> Path {
        self.0.iter().cloned().chain([step]).collect()
    }

    /// This path and `.name`.
    pub fn attr(&self, name: impl Into<Text>) -> Path {
        self.join(Step::Attr(name.into()))
    }

    /// This path and `[key]`.
    pub fn index(&self, key: Value) -> Path {
        self.join(Step::Index(key))
    }

    /// The steps.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this path is `prefix` or lies under it.
    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.len() >= prefix.0.len()
            && self.0.iter().zip(&prefix.0).all(|(a, b)| a.order(b).is_eq())
    }

    /// A total order, step by step.
    pub fn order(&self, other: &Path) -> Ordering {
        Step::order_all(&self.0, &other.0)
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Path {
        Path(steps.into_iter().collect())
    }
}

/// `host[0].name`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Attr(name) if at == 0 => f.write_str(name),
            _ => write!(f, "{step}"),
        })
    }
}

impl Value {
    /// The part that `steps` lead to, with only its own marks. `None` if they lead nowhere, or
    /// through a null or an unknown.
    pub fn at(&self, steps: &[Step]) -> Option<&Value> {
        steps.iter().try_fold(self, |value, step| match (value.data(), step) {
            (Data::Map(entries) | Data::Object(entries), _) => entries.get(step.name()?),
            (Data::List(items) | Data::Tuple(items), Step::Index(key)) => {
                items.get(usize::try_from(key.as_number()?.to_u64()?).ok()?)
            }
            (Data::Set(items), Step::Index(key)) => items.iter().find(|item| item.same_known(key)),
            _ => None,
        })
    }
}

/// What is wrong with one part of a value. The message never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    /// The part.
    pub path: Path,
    /// A lower-case phrase, such as "a number is required".
    pub message: String,
    /// Whether the part is valid in the language, and only past a limit of trueform's.
    pub is_past_limit: bool,
}

impl PathError {
    /// An error about the value itself.
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::root(), message: message.into(), is_past_limit: false }
    }

    /// The same error, seen from the value one `step` further out.
    pub fn under(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl From<NumberError> for PathError {
    fn from(cause: NumberError) -> Self {
        Self { is_past_limit: cause == NumberError::OutOfRange, ..Self::new(cause.to_string()) }
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "at {}: {}", self.path, self.message)
        }
    }
}

impl std::error::Error for PathError {}
