//! Making up a state for an object that its provider has lost, from the API's answer to its create.
//!
//! Each create that works shows how the provider's `id` is put together from the API's id and the
//! arguments. A state that is made up is only ever used to read the object, which must then be
//! shown to be the probe's.

use std::sync::Arc;

use trueform_intercept::{Exchange, Pattern};
use trueform_state::{Attributes, State};
use trueform_value::{Text, Type, Value, convert, json};

/// What the objects of one example have in common.
pub(crate) struct Likeness {
    /// The request that makes one.
    pub(super) request: Pattern,
    id: Vec<Part>,
    /// The state of an earlier one, for all but its attributes.
    state: State,
    /// Two objects have shown it, so it is no coincidence of the values of one.
    pub(super) is_confirmed: bool,
}

/// One part of a provider's id.
#[derive(Clone, PartialEq)]
enum Part {
    Fixed(char),
    /// The id that the API gave.
    Given,
    Attribute(Text),
}

impl Likeness {
    /// What is known once `create` has made `object`, which was `planned` and is now in `state`.
    pub(super) fn learn(
        known: Option<Self>,
        request: Pattern,
        create: &Exchange,
        (planned, object): (&Value, &Value),
        state: State,
    ) -> Self {
        if let Some(known) = known {
            let id = known.object(planned, create).map(|guess| id_of(&guess));
            if known.is_confirmed || (known.request == request && id == Some(id_of(object))) {
                return Self { is_confirmed: true, ..known };
            }
        }
        let id = parts(&id_of(object).unwrap_or_default(), create.id(), planned);
        Self { request, id, state, is_confirmed: false }
    }

    /// The object that `create` has made, as far as that can be told.
    pub(super) fn object(&self, planned: &Value, create: &Exchange) -> Option<Value> {
        let part = |part: &Part| match part {
            Part::Fixed(letter) => Some(letter.to_string()),
            Part::Given => create.id(),
            Part::Attribute(name) => text_of(planned.get(name)?),
        };
        let id = self.id.iter().map(part).collect::<Option<String>>()?;
        let filled = planned.map_children(|step, value| {
            let text = match step.name() {
                _ if !value.is_unknown() || !value.marks().is_empty() => None,
                Some("id") => Some(id.clone()),
                name => name.and_then(|name| create.answered(name)),
            };
            let answered = text.and_then(|text| convert(&Value::string(text), value.ty()).ok());
            answered.unwrap_or_else(|| value.clone())
        });
        Some(filled.unknown_as_null())
    }

    /// A state that holds `object`, which is of the type `ty`.
    pub(super) fn state_of(&self, object: &Value, ty: &Type) -> Option<State> {
        let attributes = serde_json::to_string(&json::encode(&object.unmarked(), ty).ok()?).ok()?;
        let mut state = self.state.clone();
        for record in state.objects.values_mut().map(Arc::make_mut) {
            record.attributes = Attributes::Json(attributes.as_str().into());
            record.identity = None;
            record.private.clear();
        }
        Some(state)
    }
}

pub(super) fn id_of(object: &Value) -> Option<String> {
    text_of(object.get("id")?)
}

/// A string or a number, as text.
pub(super) fn text_of(value: &Value) -> Option<String> {
    let text = value.as_str().map(Into::into).or_else(|| Some(value.as_number()?.to_string()));
    text.filter(|text: &String| !text.is_empty())
}

/// Takes `id` apart. `given` is the id that the API gave.
fn parts(id: &str, given: Option<String>, planned: &Value) -> Vec<Part> {
    let mut sources = Vec::from_iter(given.map(|given| (given, Part::Given)));
    for (name, value) in planned.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        sources.extend(text_of(value).map(|text| (text, Part::Attribute(name.clone()))));
    }
    sources.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
    let mut parts = Vec::new();
    let mut rest = id;
    while let Some(letter) = rest.chars().next() {
        let is_in_word = matches!(parts.last(), Some(Part::Fixed(last)) if last.is_alphanumeric());
        let take = |(text, part): &(String, Part)| {
            let after = rest.strip_prefix(text)?;
            let is_whole = !is_in_word && !after.starts_with(char::is_alphanumeric);
            if is_whole { Some((part.clone(), after)) } else { None }
        };
        let fixed = (Part::Fixed(letter), &rest[letter.len_utf8()..]);
        let (part, after) = sources.iter().find_map(take).unwrap_or(fixed);
        parts.push(part);
        rest = after;
    }
    parts
}
