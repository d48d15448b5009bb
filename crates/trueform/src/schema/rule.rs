//! Rules for one value.
//!
//! No message repeats the value: a provider is not told which of its arguments are sensitive.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use trueform_contract::declared::{self, Measure, Test};

use super::Function;
use crate::{Error, Result, Value};

/// A rule that a configured value must obey. It runs as soon as the value is known, and never on
/// null.
#[derive(Clone)]
pub struct Rule {
    pub(crate) check: Function<Result<()>>,
    /// It can run on a collection whose elements are not all known.
    pub(crate) counts_only: bool,
    /// What documentation and other tools are told.
    pub(crate) declared: Option<declared::Rule>,
}

impl Rule {
    /// A rule of your own.
    pub fn custom(check: impl Fn(&Value) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { check: Arc::new(check), counts_only: false, declared: None }
    }

    /// What the documentation says of this rule: a Markdown clause such as "must be even".
    #[must_use]
    pub fn doc(self, text: impl Into<String>) -> Self {
        self.declare(text.into(), Test::Other)
    }

    fn declare(self, text: String, test: Test) -> Self {
        Self { declared: Some(declared::Rule { text, test }), ..self }
    }

    /// Says that this rule admits the whole numbers in `range`.
    pub(crate) fn whole(self, range: RangeInclusive<f64>) -> Self {
        let text = match range.clone().into_inner() {
            (least, most) if most <= f64::from(u16::MAX) => {
                format!("must be a whole number from {least} to {most}")
            }
            (0.0, _) => "must be a whole number, and not negative".to_owned(),
            _ => "must be a whole number".to_owned(),
        };
        self.declare(text, Test::Between(Measure::Value, range))
    }

    pub(crate) fn demand(
        what: String,
        test: Test,
        holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        let text = what.clone();
        Self::custom(move |value| if holds(value) { Ok(()) } else { Err(Error::new(&what)) })
            .declare(text, test)
    }

    /// The whole string matches a regular expression, in the syntax of the `regex` crate.
    pub fn pattern(pattern: impl Into<String>) -> Self {
        let pattern = pattern.into();
        let text = format!("must match `{pattern}`");
        let test = Test::Pattern(pattern.clone());
        let anchored = format!("^(?:{pattern})$");
        let regex = LazyLock::new(move || Regex::new(&anchored));
        let rule = Self::custom(move |value| match &*regex {
            Ok(regex) if value.as_str().is_some_and(|text| regex.is_match(text)) => Ok(()),
            Ok(_) => Err(Error::new(format!("must match the pattern {pattern}"))),
            Err(error) => Err(Error::new(format!("the provider's pattern is invalid: {error}"))),
        });
        rule.declare(text, test)
    }

    /// The value is one of these.
    pub fn one_of(allowed: impl IntoIterator<Item = Value>) -> Self {
        let allowed: Vec<_> = allowed.into_iter().collect();
        let list: Vec<_> = allowed.iter().map(Value::to_string).collect();
        let what = format!("must be one of {}", list.join(", "));
        Self::demand(what, Test::OneOf(list), move |value| allowed.contains(value))
    }
}
