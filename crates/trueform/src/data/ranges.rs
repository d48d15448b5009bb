//! Rules that hold a value, its length or its size to a range.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use trueform_contract::declared::{Measure, Test};

use super::Data;
use crate::schema::Rule;

impl Rule {
    /// The value, as a `T`, is in `range`.
    pub fn range<T: Data + PartialOrd>(range: impl RangeBounds<T> + Send + Sync + 'static) -> Self {
        let what = format!("must be {}", describe(&range, |bound| bound.to_value()));
        let test = between(Measure::Value, &range);
        Self::demand(what, test, move |v| T::from_value(v).is_ok_and(|v| range.contains(&v)))
    }

    /// The number of characters in the string is in `range`.
    pub fn length(range: impl RangeBounds<usize> + Send + Sync + 'static) -> Self {
        let what = format!("must be {} characters long", describe(&range, |bound| *bound));
        Self::demand(what, between(Measure::Length, &range), move |value| {
            value.as_str().is_some_and(|text| range.contains(&text.chars().count()))
        })
    }

    /// The number of elements in the collection is in `range`.
    pub fn size(range: impl RangeBounds<usize> + Send + Sync + 'static) -> Self {
        let what = format!("the number of elements must be {}", describe(&range, |bound| *bound));
        let test = between(Measure::Size, &range);
        let rule = Self::demand(what, test, move |value| range.contains(&value.children().count()));
        Self { counts_only: true, ..rule }
    }
}

/// Only limits that are numbers can be told to another program.
fn between<T: Data>(measure: Measure, range: &impl RangeBounds<T>) -> Test {
    let number = |limit: &T| f64::from_value(&limit.to_value()).ok();
    let limit = |bound, absent, inwards: fn(f64) -> f64| match bound {
        Bound::Included(limit) => number(limit),
        Bound::Excluded(limit) => number(limit).map(inwards),
        Bound::Unbounded => Some(absent),
    };
    let least = limit(range.start_bound(), f64::NEG_INFINITY, f64::next_up);
    let most = limit(range.end_bound(), f64::INFINITY, f64::next_down);
    match (least, most) {
        (Some(least), Some(most)) => Test::Between(measure, least..=most),
        _ => Test::Other,
    }
}

fn describe<T, D: Display>(range: &impl RangeBounds<T>, show: impl Fn(&T) -> D) -> String {
    let limit = |bound, inclusive, exclusive| match bound {
        Bound::Included(limit) => Some(format!("{inclusive} {}", show(limit))),
        Bound::Excluded(limit) => Some(format!("{exclusive} {}", show(limit))),
        Bound::Unbounded => None,
    };
    let lower = limit(range.start_bound(), "at least", "more than");
    let upper = limit(range.end_bound(), "at most", "less than");
    lower.into_iter().chain(upper).collect::<Vec<_>>().join(" and ")
}
