//! From a mismatch to what the API must have done.

use trueform_contract::Presence;
use trueform_value::Value;

use super::diagnose::{Mismatch, is_reordered};
use crate::compare::is_withheld;
use crate::mark::RUN_WORD;
use crate::meaning::is_time;
use crate::report::{Behaviour, Kind};
use crate::term::{Term, is_zero};

/// What is known of the write that led to a mismatch.
pub(crate) struct Circumstances<'a> {
    pub(crate) is_update: bool,
    /// The configuration gives the attribute a value.
    pub(crate) is_written: bool,
    /// The provider has remarked that the API's reply has no place for the attribute.
    pub(crate) is_absent: bool,
    /// The argument that the experiment changes.
    pub(crate) varied: Option<&'a str>,
    /// Whether text may be published.
    pub(crate) is_public: &'a dyn Fn(&str) -> bool,
}

impl Mismatch {
    /// `declared` is the attribute's presence in the schema.
    pub(crate) fn behaviour(
        &self,
        declared: Presence,
        seen: &Circumstances<'_>,
    ) -> Option<Behaviour> {
        if declared == Presence::Computed {
            let varied = seen.varied.filter(|_| seen.is_update)?;
            return Some(Behaviour::ChangesWith(varied.into()));
        }
        let wanted = self.wanted.unmarked();
        let got = self.got.unmarked();
        if seen.is_update
            && let Some(before) = self.before.as_ref().map(Value::unmarked)
        {
            if before == wanted && !wanted.is_null() {
                return Some(Behaviour::ResetsUnsent);
            }
            // The state has the user's spelling of the old value, and a read has the server's.
            let has_stayed = before == got || respelling(&before, &got).is_some();
            if has_stayed && !got.is_null() && seen.is_written && !is_zero(&wanted) {
                return Some(Behaviour::IgnoresUpdate);
            }
            // What is left of a value that was removed is not the server's default.
            if has_stayed && !got.is_null() || !seen.is_written && !before.is_null() {
                return Some(Behaviour::ResistsClearing);
            }
        }
        if !seen.is_written {
            return Some(Behaviour::FillsIn(self.constant(seen)));
        }
        if let Some(respelling) = respelling(&wanted, &got) {
            return Some(respelling);
        }
        if is_zero(&wanted) && got.is_null() {
            return Some(Behaviour::OmitsZero);
        }
        if seen.is_absent || self.hides_secret() {
            return Some(Behaviour::Withholds);
        }
        let is_negative = wanted.as_number().is_some_and(|number| number.is_sign_negative());
        let is_zero_scalar = is_zero(&wanted) && wanted.ty().is_primitive();
        if (is_negative || is_zero_scalar) && wanted.as_bool().is_none() {
            return Some(Behaviour::TakesForDefault {
                sentinel: wanted,
                default: self.constant(seen),
            });
        }
        let is_rewritten =
            matches!(self.kind(), Kind::Spelling | Kind::Rewritten | Kind::Reformatted);
        if seen.is_update || is_rewritten { None } else { Some(Behaviour::IgnoresInCreate) }
    }

    fn hides_secret(&self) -> bool {
        is_withheld(&self.got) && (self.is_secret || !is_zero(&self.got))
    }

    /// What came back, if it is one plain value that any object might have got.
    fn constant(&self, seen: &Circumstances<'_>) -> Option<Value> {
        let got = &self.got;
        if self.is_secret || got.is_null() || !got.marks().is_empty() || !got.ty().is_primitive() {
            return None;
        }
        match got.as_str() {
            Some(text) if RUN_WORD.is_match(text) || is_time(text) || !(seen.is_public)(text) => {
                None
            }
            _ => Some(got.clone()),
        }
    }
}

/// How the API has respelled a value, if that is all that it has done.
fn respelling(wanted: &Value, got: &Value) -> Option<Behaviour> {
    if is_reordered(wanted, got) {
        return Some(Behaviour::Reorders);
    }
    let is_same_after = |edit: &dyn Fn(&str) -> String| {
        let [wanted, got] = [wanted, got].map(|value| {
            let edited = Term::of(value).with_strings(edit);
            let mut leaves: Vec<_> = edited.leaves().iter().map(ToString::to_string).collect();
            leaves.sort();
            leaves
        });
        wanted == got
    };
    if is_same_after(&str::to_owned) {
        None
    } else if is_same_after(&str::to_lowercase) {
        Some(Behaviour::ChangesCase)
    } else if is_same_after(&|text| text.trim().into()) {
        Some(Behaviour::Trims)
    } else if is_same_after(&|text| text.replace("\r\n", "\n")) {
        Some(Behaviour::DropsCarriageReturns)
    } else {
        None
    }
}
