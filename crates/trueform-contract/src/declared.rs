//! Extension: what a provider's author declared, and the protocol's schemas cannot carry.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

/// What was declared about one type. It is empty for a provider without the extensions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declarations {
    /// How an import names an object, such as `{database}/{role}`.
    pub import: Option<String>,
    /// What else an import accepts, in Markdown sentences.
    pub import_note: Option<String>,
    /// By the names that lead to each attribute or block, joined with dots.
    pub members: BTreeMap<String, Declared>,
    /// The older versions of the schema whose states the provider converts.
    pub upgrades: Vec<u64>,
    /// The types that a `moved` block can turn into this one.
    pub moves: Vec<String>,
    /// How long the provider waits for a write to show.
    pub lag: Duration,
    /// A read may find the object after a delete that has worked.
    pub outlives_delete: bool,
}

/// What was declared about one attribute or block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// The value when it is unset, as JSON.
    pub default: Option<String>,
    /// The environment variable that sets it.
    pub env: Option<String>,
    /// What a change to it does.
    pub replaces: Replaces,
    /// Removing it is meant to leave the object as it is.
    pub is_sticky: bool,
    /// The API never returns it.
    pub is_unreadable: bool,
    /// What a configured value must obey.
    pub rules: Vec<Rule>,
    /// Anything else that users should know, in Markdown sentences.
    pub notes: Vec<String>,
}

/// Whether a change needs a new object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replaces {
    /// It is made in place, unless a plan hook says otherwise.
    #[default]
    Never,
    /// It depends on the values.
    Sometimes,
    /// Every change does.
    Always,
}

/// One rule for a configured value. But for [`Measure::Size`], those of a collection are about each
/// of its elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// A Markdown clause, such as "must be at least 1".
    pub text: String,
    /// The same, for programs.
    pub test: Test,
}

/// What a [`Rule`] checks.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// A limit that is absent is infinite.
    Between(Measure, RangeInclusive<f64>),
    /// A regular expression for the whole string.
    Pattern(String),
    /// The allowed values, each as JSON.
    OneOf(Vec<String>),
    /// Something that only the text can say.
    Other,
}

/// What [`Test::Between`] limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A number itself.
    Value,
    /// The characters in a string.
    Length,
    /// The elements in a collection.
    Size,
}
