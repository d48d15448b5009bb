//! JSON for programs, in the formats that Terraform documents.

mod configuration;
mod diagnostic;
pub(crate) mod events;
pub(crate) mod plan;
pub(crate) mod probe;
mod provider_keys;
pub(crate) mod schema;
pub(crate) mod state;
pub(crate) mod value;

use serde_json::Value as Json;

pub(crate) use diagnostic::diagnostic;

/// `object` without the members that are null, which these formats leave out.
fn without_nulls(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| !member.is_null());
    }
    object
}

/// `object` without the members that are null, false or empty.
fn sparse(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Json::Null | Json::Bool(false) => false,
            Json::String(text) => !text.is_empty(),
            Json::Array(items) => !items.is_empty(),
            Json::Object(members) => !members.is_empty(),
            Json::Bool(true) | Json::Number(_) => true,
        });
    }
    object
}

/// The members of two objects in one.
fn merged(mut object: Json, more: Json) -> Json {
    if let (Json::Object(members), Json::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}
