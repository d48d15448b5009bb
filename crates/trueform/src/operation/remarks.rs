//! What an operation tells the probe about the API, beyond what its result shows.

use std::time::Duration;

use trueform_contract::Scrutiny;
use trueform_value::Code;

use super::Operation;
use crate::location::Location;
use crate::schema::meaning::is_empty;
use crate::sync::lock;
use crate::{Error, Value};

const NOT_RETURNED: &str = "the API's reply has no place for this.";
const SHOWN_ONCE: &str = "the reply to the create had this, and a read does not. Declare `once`.";
const OUTPUT_MISSING: &str = "no reply has this. Give its name there with `api`.";
const REFUSED: &str = "the API refused the create, so it has made nothing.";

/// Kept only for an operation that is one of the probe's experiments.
#[derive(Default)]
pub(super) struct Remarks {
    scrutiny: Scrutiny,
    /// The attributes that the latest read had no key for. A key with an empty value is not one.
    not_returned: Vec<Location>,
    /// The outputs that the reply to a create had.
    first_shown: Value,
    is_refused: bool,
}

impl Operation {
    pub(crate) fn set_scrutiny(&self, scrutiny: Option<Scrutiny>) {
        *lock(&self.remarks) = scrutiny.map(|scrutiny| Remarks { scrutiny, ..Remarks::default() });
    }

    /// How long a write is given to show.
    pub(crate) fn patience(&self) -> Duration {
        let asked = lock(&self.remarks).as_ref().and_then(|remarks| remarks.scrutiny.patience);
        asked.map_or(self.schema.lag, |asked| asked.min(self.schema.lag))
    }

    #[cfg(feature = "http")]
    pub(crate) fn remark_not_returned(&self, find: impl FnOnce() -> Vec<Location>) {
        if let Some(remarks) = &mut *lock(&self.remarks) {
            remarks.not_returned = find();
        }
    }

    #[cfg(feature = "http")]
    pub(crate) fn remark_first_shown(&self, find: impl FnOnce() -> Value) {
        if let Some(remarks) = &mut *lock(&self.remarks) {
            remarks.first_shown = find();
        }
    }

    #[cfg(feature = "http")]
    pub(crate) fn remark_refused(&self) {
        if let Some(remarks) = &mut *lock(&self.remarks) {
            remarks.is_refused = true;
        }
    }

    /// Reports the remarks on an operation that has ended with `state`.
    pub(crate) fn report_remarks(&self, state: &Value) {
        let Some(remarks) = lock(&self.remarks).take() else { return };
        let remark = |code, message, at: &Location| {
            let about = Error::new(message).with_code(code).under(at.steps());
            self.warn_at("A remark for the probe", &about);
        };
        if remarks.is_refused {
            remark(Code::CreateRefused, REFUSED, &Location::default());
        }
        for at in &remarks.not_returned {
            remark(Code::NotReturned, NOT_RETURNED, at);
        }
        for output in self.schema.fields.iter().filter(|field| field.is_output()) {
            let at = Location::default().attr(&output.name);
            let first_shown = remarks.first_shown.get(&output.name);
            let is_withheld = |value: &Value| {
                is_empty(&output.shape, value)
                    || value.as_str().is_some_and(|it| it.contains("***"))
            };
            let is_missing = if output.once {
                matches!(&remarks.first_shown, Value::Map(shown) if !shown.contains_key(&output.name))
            } else {
                output.unique && remarks.not_returned.contains(&at)
            };
            if is_missing {
                remark(Code::OutputMissing, OUTPUT_MISSING, &at);
            } else if !output.once
                && !is_withheld(first_shown)
                && is_withheld(state.get(&output.name))
            {
                remark(Code::ShownOnce, SHOWN_ONCE, &at);
            }
        }
    }
}
