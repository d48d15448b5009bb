//! Going through everything that an example spells out: in blocks, lists, maps and documents.

use serde_json::Value as Json;
use trueform_contract::Block;
use trueform_value::{Text, Type};

use crate::meaning::{Meaning, is_document, is_prose, is_time, leads_away};
use crate::term::{Arguments, Member, Term};

/// Where a value stands.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// The argument of the example's own block that holds it.
    pub(crate) argument: &'a Text,
    /// The innermost attribute or block that holds it.
    pub(crate) member: Member<'a>,
    /// The innermost key of a map or a document that it stands under.
    pub(crate) key: Option<&'a str>,
    pub(crate) form: Form,
    /// The schema calls it sensitive or write-only.
    pub(crate) is_secret: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Value,
    /// A key of a map or a document.
    Key,
    /// A block's label, or a number outside a document. No other text can take its place.
    Rigid,
}

impl Place<'_> {
    /// Whether it is a description, a tag or the like, which says nothing of where an object is.
    pub(crate) fn is_prose(self) -> bool {
        is_prose(self.member.name) || self.key.is_some_and(is_prose)
    }

    /// Whether it is a password or the like, which may resemble a name but is none.
    pub(crate) fn is_password(self, text: &str) -> bool {
        self.is_secret && self.key.is_none() && self.meaning(text) == Meaning::Text
    }

    /// Whether `text` says where something is, or which other object is meant.
    pub(crate) fn is_locator(self, text: &str) -> bool {
        let is_by_key = self.form == Form::Key || self.key.is_none();
        let is_by_member = matches!(self.meaning(text), Meaning::Reference | Meaning::Outward);
        (is_by_key && is_by_member) || self.key.is_some_and(|key| leads_away(key, text))
    }

    pub(crate) fn meaning(self, text: &str) -> Meaning {
        Meaning::guess(self.member, Some(text).filter(|text| !is_time(text)))
    }
}

/// Gives what is to stand in a place instead, if anything is.
type Edit<'e, T, U> = &'e mut dyn FnMut(Place<'_>, &T) -> Option<U>;

/// `arguments` with each leaf and each key of a map as `edit` has it.
pub(crate) fn edit_leaves(
    schema: &Block,
    arguments: &Arguments,
    edit: Edit<'_, Term, Term>,
) -> Arguments {
    let mut edited = arguments.clone();
    for (name, term) in &mut edited {
        let Some(member) = Member::find(schema, name) else { continue };
        let is_secret = member.is_secret();
        let place = Place { argument: name, member, key: None, form: Form::Value, is_secret };
        edit_member(place, term, edit);
    }
    edited
}

pub(crate) fn visit_leaves(
    schema: &Block,
    arguments: &Arguments,
    visit: &mut dyn FnMut(Place<'_>, &Term),
) {
    edit_leaves(schema, arguments, &mut |place, leaf| {
        visit(place, leaf);
        None
    });
}

/// Visits each string, number and key, with those in documents one by one.
pub(crate) fn visit_texts(
    schema: &Block,
    arguments: &Arguments,
    visit: &mut dyn FnMut(Place<'_>, &str),
) {
    visit_leaves(schema, arguments, &mut |place, leaf| {
        if let Some(text) = leaf.as_str() {
            edit_text(place, text, &mut |place, text| {
                visit(place, text);
                None
            });
        } else if let Some(number) = leaf.as_plain().and_then(|value| value.as_number()) {
            visit(Place { form: Form::Rigid, ..place }, &number.to_string());
        }
    });
}

/// `text` as `edit` has it. A document is edited part by part, and a number in it may become a
/// string: an API that takes an id as a number nearly always takes it as a string too.
pub(crate) fn edit_text(
    place: Place<'_>,
    text: &str,
    edit: Edit<'_, str, String>,
) -> Option<String> {
    if !is_document(text) {
        return edit(place, text);
    }
    let document: Json = serde_json::from_str(text).ok()?;
    let edited = edit_document(place, &document, edit);
    if edited == document { None } else { Some(edited.to_string()) }
}

fn edit_document(place: Place<'_>, document: &Json, edit: Edit<'_, str, String>) -> Json {
    let edited = match document {
        Json::Array(items) => {
            Some(items.iter().map(|item| edit_document(place, item, edit)).collect())
        }
        Json::Object(members) => {
            let member = |(key, value): (&String, &Json)| {
                let new_key = edit(Place { form: Form::Key, ..place }, key);
                let value = edit_document(Place { key: Some(key), ..place }, value, edit);
                (new_key.unwrap_or_else(|| key.clone()), value)
            };
            Some(Json::Object(members.iter().map(member).collect()))
        }
        Json::String(text) => edit_text(place, text, edit).map(Json::String),
        Json::Number(number) => edit(place, &number.to_string()).map(Json::String),
        Json::Bool(_) | Json::Null => None,
    };
    edited.unwrap_or_else(|| document.clone())
}

fn edit_member(place: Place<'_>, term: &mut Term, edit: Edit<'_, Term, Term>) {
    let Some((nesting, block)) = place.member.nested() else {
        let ty = place.member.attribute().map_or(Type::Dynamic, |attribute| attribute.ty());
        return edit_value(place, &ty, term, edit);
    };
    match term {
        Term::Later(inner) => edit_member(place, inner, edit),
        Term::List(objects) => {
            for object in objects {
                edit_object(place, block, object, edit);
            }
        }
        Term::Map(labelled) if !nesting.is_single() => {
            for (label, object) in labelled {
                edit(Place { form: Form::Rigid, ..place }, &Term::text(label));
                edit_object(place, block, object, edit);
            }
        }
        object => edit_object(place, block, object, edit),
    }
}

fn edit_object(place: Place<'_>, schema: &Block, object: &mut Term, edit: Edit<'_, Term, Term>) {
    let Term::Map(members) = object else {
        return edit_value(place, &Type::Dynamic, object, edit);
    };
    for (name, term) in members {
        let Some(member) = Member::find(schema, name) else { continue };
        let is_secret = place.is_secret || member.is_secret();
        edit_member(Place { member, is_secret, ..place }, term, edit);
    }
}

fn edit_value(place: Place<'_>, ty: &Type, term: &mut Term, edit: Edit<'_, Term, Term>) {
    let element = ty.element().unwrap_or(&Type::Dynamic);
    match term {
        Term::Later(inner) => edit_value(place, ty, inner, edit),
        Term::List(items) => {
            for item in items {
                edit_value(place, element, item, edit);
            }
        }
        Term::Map(entries) => {
            for (key, mut value) in std::mem::take(entries) {
                let field = ty.attributes().and_then(|fields| fields.get(&key));
                let inner = Place { key: Some(&key), ..place };
                edit_value(inner, field.unwrap_or(element), &mut value, edit);
                // The attributes of an object are named by the schema, and not by the example.
                let new_key = match field {
                    Some(_) => None,
                    None => edit(Place { form: Form::Key, ..place }, &Term::text(&key)),
                };
                entries
                    .insert(new_key.as_ref().and_then(Term::as_str).map_or(key, Text::from), value);
            }
        }
        leaf => {
            if let Some(new) = edit(place, leaf) {
                *leaf = new;
            }
        }
    }
}
