//! From a symptom to the kind of fault that usually causes it.

use serde_json::Value as Json;
use trueform_contract::{Block, Presence};
use trueform_value::{Data, Marks, Text, Type, Value};

use crate::compare::agrees;
use crate::mark::MARK;
use crate::meaning::{is_document, is_time};
use crate::report::Kind;
use crate::secrets::is_credential_name;
use crate::term::{Member, is_zero};

/// One place where an object is not as it should be.
pub(crate) struct Mismatch {
    pub(crate) member: Text,
    pub(crate) path: String,
    pub(crate) wanted: Value,
    pub(crate) got: Value,
    /// What was there before the write, if it was an update.
    pub(crate) before: Option<Value>,
    pub(crate) presence: Presence,
    pub(super) is_secret: bool,
}

/// Where `got` departs from what is known of `wanted`. All are objects of `schema`.
pub(crate) fn mismatches(
    schema: &Block,
    wanted: &Value,
    got: &Value,
    before: &Value,
) -> Vec<Mismatch> {
    let mut found = Vec::new();
    for (name, wanted) in wanted.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        let Some(member) = Member::find(schema, name) else { continue };
        let Some(got) = got.get(name) else { continue };
        if agrees(wanted, got) {
            continue;
        }
        let old = before.get(name);
        // What a server gives for `api_token` may be a secret that the probe has not met.
        let is_credential = is_credential_name(name) && *got.ty() == Type::String;
        let is_secret =
            member.is_secret() || is_credential || !(wanted.marks() | got.marks()).is_empty();
        let inner =
            if is_secret { Vec::new() } else { nested_mismatches(member, wanted, got, old) };
        if !inner.is_empty() {
            for mismatch in inner {
                let path = format!("{name}.{}", mismatch.path);
                found.push(Mismatch { member: name.clone(), path, ..mismatch });
            }
            continue;
        }
        let holds_secret = is_secret
            || member
                .nested()
                .is_some_and(|(_, block)| block.has_attribute(&|attribute| attribute.sensitive));
        let hide = |value: &Value| {
            if value.is_null() {
                value.unmarked()
            } else if holds_secret {
                value.clone().with_marks(Marks::SENSITIVE)
            } else {
                value.clone()
            }
        };
        found.push(Mismatch {
            member: name.clone(),
            path: name.to_string(),
            wanted: hide(wanted),
            got: hide(got),
            before: old.map(hide),
            presence: member.presence(),
            is_secret,
        });
    }
    found
}

/// The mismatches inside the objects of `member`, if those pair up one to one.
fn nested_mismatches(
    member: Member<'_>,
    wanted: &Value,
    got: &Value,
    before: Option<&Value>,
) -> Vec<Mismatch> {
    let Some((nesting, block)) = member.nested() else { return Vec::new() };
    let null = block.null();
    if nesting.is_single() {
        return mismatches(block, wanted, got, before.unwrap_or(&null));
    }
    if is_reordered(wanted, got) || wanted.children().count() != got.children().count() {
        return Vec::new();
    }
    let mut olds = before.into_iter().flat_map(Value::children).map(|(_, old)| old);
    let mut found = Vec::new();
    for ((_, wanted), (_, got)) in wanted.children().zip(got.children()) {
        found.extend(mismatches(block, wanted, got, olds.next().unwrap_or(&null)));
    }
    found
}

pub(super) fn is_reordered(wanted: &Value, got: &Value) -> bool {
    let (Data::List(wanted), Some(got)) = (wanted.data(), got.as_elements()) else { return false };
    if wanted.len() < 2 || wanted.len() != got.len() {
        return false;
    }
    let mut unmatched: Vec<_> = got.iter().collect();
    for item in wanted.iter() {
        let Some(at) = unmatched.iter().position(|got| agrees(item, got)) else { return false };
        unmatched.remove(at);
    }
    true
}

impl Mismatch {
    /// Whether it is only Go's zero value for null, or the other way round.
    pub(crate) fn is_trivial(&self) -> bool {
        is_zero(&self.wanted) && is_zero(&self.got)
    }

    pub(crate) fn kind(&self) -> Kind {
        let wanted = self.wanted.unmarked();
        let got = self.got.unmarked();
        let before = self.before.as_ref().map(Value::unmarked);
        let is_output = self.presence == Presence::Computed;
        if is_output && wanted.is_null() {
            Kind::PlannedNull
        } else if is_output || (self.path == "id" && self.presence.is_computed()) {
            Kind::PlannedStale
        } else if self.is_trivial() {
            Kind::NullOrEmpty
        } else if let Some(kind) = rewriting(&wanted, &got) {
            kind
        } else if before.as_ref() == Some(&got) && !got.is_null() {
            if is_zero(&wanted) { Kind::ZeroNotSent } else { Kind::UpdateIgnored }
        } else if self.is_secret && !is_zero(&wanted) {
            Kind::SecretLost
        } else if is_zero(&wanted)
            || wanted.as_number().is_some_and(|number| number.is_sign_negative())
        {
            Kind::ServerDefault
        } else {
            Kind::NeverSettles
        }
    }
}

/// How the server has rewritten a value, if what came back is recognisably what was sent.
fn rewriting(wanted: &Value, got: &Value) -> Option<Kind> {
    if is_reordered(wanted, got) {
        return Some(Kind::Reordered);
    }
    if let (Some(wanted), Some(got)) = (wanted.as_number(), got.as_number()) {
        let is_near = (wanted.to_f64() - got.to_f64()).abs() < 1.0;
        let needs_precision = !wanted.is_integer() || wanted.to_f64().abs() > 1e15;
        return if is_near && needs_precision { Some(Kind::Rewritten) } else { None };
    }
    if let (Some(wanted), Some(got)) = (wanted.as_str(), got.as_str()) {
        return text_rewriting(wanted, got);
    }
    if wanted.children().count() != got.children().count() {
        return None;
    }
    let mut pairs = wanted.children().zip(got.children());
    let ((wanted_step, wanted), (got_step, got)) = pairs.find(|(wanted, got)| wanted != got)?;
    match (wanted_step.name(), got_step.name()) {
        (Some(wanted_key), Some(got_key)) if wanted_key != got_key => {
            text_rewriting(wanted_key, got_key)
        }
        _ if is_zero(wanted) && is_zero(got) => Some(Kind::NullOrEmpty),
        _ => rewriting(wanted, got),
    }
}

fn text_rewriting(wanted: &str, got: &str) -> Option<Kind> {
    if is_document(wanted) && is_document(got) {
        return document_rewriting(wanted, got);
    }
    let duration = |text: &str| text.parse::<jiff::SignedDuration>().ok();
    let is_same_duration = duration(wanted).is_some() && duration(wanted) == duration(got);
    if is_same_duration || (is_time(wanted) && is_time(got)) {
        return Some(Kind::Rewritten);
    }
    let letters =
        |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let sent = letters(wanted);
    let returned = letters(got);
    let is_cut = returned.len() > 2 * MARK.len() && sent.starts_with(&returned);
    if !got.is_empty() && (sent == returned || is_cut) { Some(Kind::Spelling) } else { None }
}

fn document_rewriting(wanted: &str, got: &str) -> Option<Kind> {
    /// With each number as the nearest 64-bit float, as many servers hold it.
    fn rounded(json: &Json) -> Json {
        match json {
            Json::Number(number) => number.as_f64().into(),
            Json::Array(items) => items.iter().map(rounded).collect(),
            Json::Object(members) => {
                members.iter().map(|(key, it)| (key.clone(), rounded(it))).collect()
            }
            other => other.clone(),
        }
    }
    let [wanted, got] = [wanted, got].map(|text| serde_json::from_str::<Json>(text).ok());
    if wanted == got {
        Some(Kind::Reformatted)
    } else if wanted.as_ref().map(rounded) == got.as_ref().map(rounded) {
        Some(Kind::Rewritten)
    } else {
        None
    }
}
