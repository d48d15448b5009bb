//! Recognising an object's id in its other values. An API may ignore case and punctuation in a
//! name, so only the words of a text count.

use trueform_value::Value;

use crate::leaves::words;
use crate::record::id_of;

/// Whether one holds the other. Both are [`words`].
pub(super) fn repeats(text: &str, id: &str) -> bool {
    text.contains(id) || id.contains(text)
}

/// `object` with the id of `other`, and with each of its strings that is a part of that id, as a
/// name may be. `None` if either has no id that may be shown.
pub(super) fn with_id_of(object: &Value, other: &Value) -> Option<Value> {
    let own_id = words(id_of(object)?);
    let other_id = words(id_of(other)?);
    let is_part = |value: &Value, id: &str| {
        value.marks().is_empty() && value.as_str().is_some_and(|text| id.contains(&words(text)))
    };
    let renamed =
        object.map_children(|step, own| match step.name().and_then(|name| other.get(name)) {
            Some(others) if is_part(own, &own_id) && is_part(others, &other_id) => others.clone(),
            _ => own.clone(),
        });
    (id_of(&renamed) == id_of(other)).then_some(renamed)
}
