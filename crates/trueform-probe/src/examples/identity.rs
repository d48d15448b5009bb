//! Which values of an example say which object it is.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use trueform_lang::write;
use trueform_value::{Text, Value};

use super::Example;
use crate::meaning::identity::{
    LABELS, LOCATION, NAMES, Role, is_file, is_id_of, is_id_pointer, is_identity_key, is_name,
    key_role,
};
use crate::meaning::is_document;
use crate::term::{Arguments, Member, Term};
use crate::words::{has_word, is_named, pattern};

/// Types whose objects go by a user name or a mailbox.
const PEOPLE: &str = "user account member person contact";
/// The keys and blocks whose members describe the object itself, and not a part of it.
const ENVELOPES: &str = "metadata data attributes";
/// A value by which an API may know the object.
pub(crate) struct Identity {
    pub(crate) argument: Text,
    /// The keys that lead to it, if the argument is a document or a block.
    pub(crate) keys: Vec<String>,
    pub(crate) text: String,
    pub(crate) role: Role,
}

impl Identity {
    /// The argument and keys, for a message.
    pub(crate) fn place(&self) -> String {
        let keys = self.keys.iter().rev().map(|key| format!("{key} in "));
        format!("{}{}", keys.collect::<String>(), self.argument)
    }

    /// An expression for its value in the object of `owner`, if one can be written.
    pub(crate) fn expression(&self, owner: &Example) -> Option<String> {
        let argument = format!("{}.{}", owner.name, self.argument);
        let keys: String =
            self.keys.iter().map(|key| format!("[{}]", write::string(key))).collect();
        match (self.role, owner.schema.block.nested_in(&self.argument)) {
            (Role::Alias, _) => None,
            _ if keys.is_empty() => Some(argument),
            (_, Some((nesting, _))) if nesting.is_single() => Some(format!("{argument}{keys}")),
            (_, Some(_)) => Some(format!("one({argument}){keys}")),
            (_, None) => Some(format!("jsondecode({argument}){keys}")),
        }
    }
}

impl Example {
    /// The identities that `arguments` give, of those that can be seen before anything is made.
    pub(crate) fn identities(&self, arguments: &Arguments) -> Vec<Identity> {
        let pointers = self.id_pointers(arguments);
        let mut all = Vec::new();
        for member in Member::inputs(&self.schema.block) {
            let Some(term) = arguments.get(member.name) else { continue };
            let mut add = |keys: Vec<String>, text: String, role| {
                if !text.is_empty() {
                    all.push(Identity { argument: member.name.clone(), keys, text, role });
                }
            };
            match (term, scalar(term)) {
                (Term::Reference(expression), _) => in_expression(expression, &pointers, &mut add),
                (_, Some(text)) if is_document(&text) => in_document(&text, &pointers, &mut add),
                (_, Some(text)) => match self.role(member, term, arguments) {
                    Some(role) => add(Vec::new(), text, role),
                    None if is_named(member.name, "query") => in_query(&text, &mut add),
                    None => {}
                },
                (_, None) => in_block(member, term, &mut add),
            }
        }
        // With no other name, an object goes by where it is put, as a mount does.
        if all.is_empty()
            && let Some((argument, term)) = arguments.get_key_value(LOCATION)
            && let Some(text) = term.as_str().filter(|text| is_location(text))
        {
            let (argument, text) = (argument.clone(), text.into());
            all.push(Identity { argument, keys: Vec::new(), text, role: Role::Name });
        }
        all
    }

    /// What an argument that is one string or number says of the object.
    fn role(&self, member: Member<'_>, term: &Term, arguments: &Arguments) -> Option<Role> {
        let type_name = &*self.name.type_name;
        let name = &**member.name;
        let is_id = name == "id" || is_id_of(type_name, name);
        let Some(text) = term.as_str() else {
            let is_name = is_id || has_word(NAMES, name) || name == "number";
            return if is_name { Some(Role::Name) } else { None };
        };
        let is_person = is_named(type_name.split_once('_')?.1, PEOPLE);
        if name == "name" || is_id || is_file(name) {
            return Some(Role::Name);
        }
        if has_word(LABELS, name) {
            return Some(Role::Label);
        }
        if member.is_secret() {
            return None;
        }
        if is_person && has_word("email login", name) {
            return Some(Role::Alias);
        }
        if !arguments.contains_key("name") {
            return if is_name(type_name, name) { Some(Role::Name) } else { None };
        }
        // Beside `name`, a user name is more likely an account to log in with, and a key with
        // spaces in it a public key.
        let is_second_name = match name {
            "username" | "user_name" => is_person,
            "identifier" | "slug" | "key" => !text.contains(char::is_whitespace),
            _ => false,
        };
        if is_second_name { Some(Role::Name) } else { None }
    }

    /// The keys that lead to a document's id, as the example and its provider give them.
    fn id_pointers(&self, arguments: &Arguments) -> Vec<Vec<String>> {
        let all = arguments.iter().chain(&self.settings);
        let pointers =
            all.filter(|(name, _)| is_id_pointer(name)).filter_map(|(_, term)| term.as_str());
        let mut found = Vec::new();
        for pointer in pointers {
            found.push(pointer.split('/').map(Into::into).collect());
            found.push(pointer.split('.').map(Into::into).collect());
        }
        found.dedup();
        found
    }
}

/// Whether `path` is made of plain names. One with a leading slash is more likely that of a
/// collection, and one with a dot that of a file to read.
fn is_location(path: &str) -> bool {
    static STEPS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^/.:?]+(/[^/.:?]+)*$"));
    STEPS.is_match(path)
}

/// Takes the keys that lead to an identity, its text and its role.
type Add<'a> = &'a mut dyn FnMut(Vec<String>, String, Role);

fn in_document(text: &str, pointers: &[Vec<String>], add: Add<'_>) {
    let Ok(document) = serde_json::from_str::<Json>(text) else { return };
    for keys in pointers {
        let step = |parent: &Json, key: &String| match parent {
            Json::Array(items) => items.get(key.parse::<usize>().ok()?).cloned(),
            other => other.get(key).cloned(),
        };
        let found = keys.iter().try_fold(document.clone(), |parent, key| step(&parent, key));
        if let Some(text) = found.as_ref().and_then(json_scalar) {
            add(keys.clone(), text, Role::Name);
        }
    }
    in_object(&document, &[], add);
}

fn in_object(object: &Json, path: &[String], add: Add<'_>) {
    let path_to = |key: &str| [path, &[key.to_owned()]].concat();
    if let Json::Array(items) = object {
        for (at, item) in items.iter().enumerate() {
            in_object(item, &path_to(&at.to_string()), add);
        }
    }
    let Json::Object(members) = object else { return };
    let mut named: Vec<_> =
        members.iter().filter_map(|(key, value)| Some((key_role(key)?, (key, value)))).collect();
    named.sort_by_key(|((rank, _), _)| *rank);
    for ((_, role), (key, value)) in named {
        let Some(text) = json_scalar(value) else { continue };
        // A nested object may be only a part, so its name is an alias and its label says nothing.
        if path.is_empty() {
            add(path_to(key), text, role);
        } else if role != Role::Label {
            add(path_to(key), text, Role::Alias);
        }
    }
    for (key, value) in members {
        if members.len() == 1 || has_word(ENVELOPES, key) {
            in_object(value, &path_to(key), add);
        }
    }
}

/// Finds `id = "ann"` and the like in the outermost braces of an expression that makes a document.
fn in_expression(expression: &str, pointers: &[Vec<String>], add: Add<'_>) {
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?<open>\{)|(?<close>\})|(?<key>\w+)\\?"?\s*[=:]\s*\(?\\?"(?<text>[^"\\{}]+)\\?""#,
        )
    });
    let mut depth = 0_usize;
    for found in MEMBER.captures_iter(expression) {
        if found.name("open").is_some() {
            depth += 1;
        } else if found.name("close").is_some() {
            depth = depth.saturating_sub(1);
        }
        if depth != 1 {
            continue;
        }
        let Some(key) = found.name("key") else { continue };
        let keys = vec![key.as_str().to_owned()];
        let role = if pointers.contains(&keys) {
            Some(Role::Name)
        } else {
            key_role(key.as_str()).map(|(_, role)| role)
        };
        if let Some(role) = role {
            add(keys, found["text"].into(), role);
        }
    }
}

fn in_query(query: &str, add: Add<'_>) {
    for (key, text) in query.split(['?', '&']).filter_map(|pair| pair.split_once('=')) {
        // The probe cannot tell an API key from the key of an object.
        if is_identity_key(key) && key != "key" && !is_placeholder(text) {
            add(vec![key.into()], text.into(), Role::Alias);
        }
    }
}

/// Finds the name in a block such as `metadata`, and the value that a search looks for.
fn in_block(member: Member<'_>, term: &Term, add: Add<'_>) {
    let objects = match term {
        Term::List(items) => &items[..],
        only => std::slice::from_ref(only),
    };
    for (key, value) in objects.iter().filter_map(Term::as_map).flatten() {
        let is_enveloped = member.nested().is_some() && has_word(ENVELOPES, member.name);
        let is_sought = is_named(member.name, "search lookup") && is_named(key, "value");
        let is_identity = is_sought || (is_enveloped && has_word("id name", key));
        if is_identity
            && let Some(text) = scalar(value)
            && !is_placeholder(&text)
        {
            let is_name = is_enveloped && &**member.name == "metadata" && &**key == "name";
            add(vec![key.to_string()], text, if is_name { Role::Name } else { Role::Alias });
        }
    }
}

fn scalar(term: &Term) -> Option<String> {
    if let Term::Later(inner) = term {
        return scalar(inner);
    }
    text_of(term.as_plain()?)
}

/// A string or a number, as text.
pub(super) fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(Into::into).or_else(|| Some(value.as_number()?.to_string()))
}

pub(super) fn json_scalar(value: &Json) -> Option<String> {
    value.as_str().map(Into::into).or_else(|| Some(value.as_number()?.to_string()))
}

/// Whether the provider puts the object's id in place of `text`, as it does for `{id}`.
pub(super) fn is_placeholder(text: &str) -> bool {
    text.strip_prefix('{').is_some_and(|rest| rest.ends_with("id}"))
}
