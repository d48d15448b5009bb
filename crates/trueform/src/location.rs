//! Where a part of a value is.

use std::fmt;

use trueform_value::{Path, Value as Raw};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Attr(String),
    Index(usize),
    Key(String),
    /// An element of a set, by a position that means nothing to the engine.
    Member(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location(Vec<Step>);

impl Location {
    pub(crate) fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub(crate) fn attr(&self, name: &str) -> Self {
        self.join(Step::Attr(name.to_owned()))
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.0
    }

    pub(crate) fn prepend(&mut self, steps: &[Step]) {
        self.0.splice(..0, steps.iter().cloned());
    }

    /// The part of this that comes before any collection, and so means the same in every version
    /// of an object.
    pub(crate) fn outside_collections(&self) -> Self {
        Self(self.0.iter().take_while(|step| matches!(step, Step::Attr(_))).cloned().collect())
    }

    /// The names of the fields on the way here, without any index or key.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Attr(name) => Some(name.as_str()),
            Step::Index(_) | Step::Key(_) | Step::Member(_) => None,
        })
    }

    /// The [field names](Self::field_names) with dots between them, such as `host.password`.
    pub(crate) fn field_path(&self) -> String {
        self.field_names().collect::<Vec<_>>().join(".")
    }

    /// The path for an engine, which ends at the first set.
    pub(crate) fn to_path(&self) -> Path {
        use trueform_value::Step as To;
        let steps = self.0.iter().map_while(|step| match step {
            Step::Attr(name) => Some(To::Attr(name.as_str().into())),
            Step::Index(at) => Some(To::Index(Raw::number(*at))),
            Step::Key(key) => Some(To::Index(Raw::string(key.as_str()))),
            Step::Member(_) => None,
        });
        steps.collect()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Attr(name) if at == 0 => f.write_str(name),
            Step::Attr(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) => write!(f, "[{key:?}]"),
            Step::Member(_) => f.write_str("[*]"),
        })
    }
}
