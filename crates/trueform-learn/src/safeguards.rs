//! The unreadable inputs that a declaration would leave an update to clear.
//!
//! `send_all` leaves out what is `Unreadable`. Where to leave a field out is to clear it, such a
//! field needs `always_send`, whichever of those declarations came last.

use crate::declarations::Declaration;
use crate::source::{Change, Index, ItemId, Place};

/// The fields that need `always_send` along with `declaration`, which is on the field at `place`.
/// `index` has every declaration that is in force.
pub(crate) fn needed(index: &Index, place: Place, declaration: &Declaration) -> Vec<Place> {
    if declaration.changes.contains(&Change::SetOnResource("send_all")) {
        return at_risk(index, place.resource);
    }
    if !declaration.changes.contains(&Change::Wrap("Unreadable")) {
        return Vec::new();
    }
    let mut all = index.uses(place).into_iter().flat_map(|(user, _)| at_risk(index, user));
    all.find(|other| other.is_same_field(place)).into_iter().collect()
}

/// The inputs of `resource` that an update of any other would clear. A nested one is not among them,
/// since it is sent with the attribute that it is in.
fn at_risk(index: &Index, resource: ItemId) -> Vec<Place> {
    let options = &index.item(resource).options;
    let mut members = index.members(resource);
    let is_put = options.setting("rest", "update").is_some_and(|route| route.starts_with("PUT"));
    let mut all_options = members.iter().map(|it| &index.field(*it).options).chain([options]);
    let clears_by_omission =
        all_options.any(|it| it.get("cleared").is_some_and(|entry| entry.value == "omitted"));
    if !options.has("send_all") || !(is_put || clears_by_omission) {
        return Vec::new();
    }
    members.retain(|member| {
        let field = index.field(*member);
        field.has_layer("Unreadable")
            && !field.options.has_any(&["always_send", "in_url", "output", "replace"])
    });
    members
}
