//! The type of an attribute, and whether it is a secret.

use serde_json::Value as Json;

use super::{Declarer, MAX_DEPTH, Role, Views};
use crate::openapi::Gap;
use crate::openapi::design::members::{self, Member, Property, Sides};
use crate::openapi::design::model::{Attribute, Type};
use crate::openapi::design::payloads::{Shared, Shown};
use crate::openapi::document::{Kind, Node, Schema, Schemas};
use crate::openapi::names::{Scope, folded};

/// Once a resource has this many attributes at all depths, its further objects take any value.
const MAX_ATTRIBUTES: usize = 1000;
/// How the names of secrets end.
const SECRETS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "privatekey",
    "secretkey",
    "accesskey",
    "integrationkey",
    "authorization",
    "authorizationheader",
];
/// Where an object that is itself a secret has it.
const CONTENTS: [&str; 7] = ["value", "data", "content", "key", "hash", "sha1", "plaintext"];
/// The formats of a string that is a number.
const NUMERIC_FORMATS: [&str; 7] =
    ["int32", "int64", "uint32", "uint64", "float", "double", "decimal"];

impl<'d> Declarer<'_, '_, 'd> {
    /// An attribute with its name, its description and its type.
    pub(super) fn typed(
        &mut self,
        name: String,
        member: &Member<'d>,
        views: &Views<'d>,
        role: Role,
        place: &str,
    ) -> Result<Attribute, Gap> {
        let mut ty = self.type_of(views, role, place)?;
        let key = folded(member.key());
        let is_marked = |it: &Property| it.schema.get("format") == "password";
        let schemas = &self.source.schemas;
        let is_named = (is_secret(&key) || self.is_about_a_secret && CONTENTS.contains(&&*key))
            && member.properties().any(|it| may_hold_text(schemas, it.schema.clone()));
        let can_be_secret = !matches!(ty, Type::Plain("bool" | "i64" | "u64" | "f64"));
        let mut is_secret = can_be_secret && (is_named || member.properties().any(is_marked));
        if matches!(ty, Type::List(_) | Type::Map(_))
            && ty.contains(&|it| matches!(it, Type::Dynamic))
        {
            if self.notes.last().is_none_or(|last| last.subject != place) {
                self.note(
                    place,
                    "takes any value, since a collection cannot hold a part that does",
                );
            }
            is_secret |= ty.contains(
                &|it| matches!(it, Type::Object(all) if all.iter().any(|it| it.is_secret)),
            );
            ty = Type::Dynamic;
        }
        // Only an object has attributes of its own, which can be secret without the rest.
        if can_be_secret && !ty.contains(&|it| matches!(it, Type::Object(_))) {
            for property in member.properties() {
                is_secret =
                    is_secret || self.secrets.finds_in(&self.source.schemas, &property.node)?;
            }
        }
        Ok(Attribute { is_secret, ..Attribute::new(name, member.description(), ty) })
    }

    fn type_of(&mut self, views: &Views<'d>, role: Role, place: &str) -> Result<Type, Gap> {
        let schema = &views.main;
        if let Some(name) = plain_type(schema, role != Role::Output) {
            return Ok(Type::Plain(name));
        }
        if !schema.has_properties() && schema.element.is_none() || schema.kind == Kind::Mixed {
            return Ok(Type::Dynamic);
        }
        if role == Role::Output && self.source.addressable.contains(&schema.identity()) {
            return Err(Gap::new("it is a copy of an object that has a path of its own"));
        }
        let identity = if schema.has_properties() { schema.identity() } else { 0 };
        let why_any = match () {
            () if identity != 0 && self.around.contains(&identity) => "it contains itself",
            () if self.around.len() >= MAX_DEPTH => "it is nested too deep",
            () if identity != 0 && self.count > MAX_ATTRIBUTES => {
                "the resource has too many attributes"
            }
            () => "",
        };
        if !why_any.is_empty() {
            self.note(place, format!("takes any value, since {why_any}"));
            return Ok(Type::Dynamic);
        }
        self.around.push(identity);
        let ty = if identity == 0 {
            self.collection(views, role, place)
        } else {
            self.object(views, role, place)
        };
        self.around.pop();
        ty
    }

    fn collection(&mut self, views: &Views<'d>, role: Role, place: &str) -> Result<Type, Gap> {
        let schemas = &self.source.schemas;
        let element =
            |schema: &Shared<'d>| schema.element.as_ref().map(|it| schemas.get(it)).transpose();
        let Some(main) = element(&views.main)? else { return Ok(Type::Dynamic) };
        let other = |schema: &Option<Shared<'d>>| element(schema.as_ref()?).ok()?;
        let is_doubled = !main.has_properties() && role == Role::Input;
        let inner = Views { main, update: other(&views.update), read: other(&views.read) };
        let inner = self.type_of(&inner, if is_doubled { Role::BareInput } else { role }, place)?;
        let is_bare = |it: &Type| matches!(it, Type::Object(_));
        if is_doubled && inner.contains(&is_bare) {
            self.note(
                place,
                "is a collection of collections, so its objects have no outputs or defaults",
            );
        }
        Ok(if views.main.kind == Kind::List {
            Type::List(inner.into())
        } else {
            Type::Map(inner.into())
        })
    }

    fn object(&mut self, views: &Views<'d>, role: Role, place: &str) -> Result<Type, Gap> {
        let main = Some(views.main.clone());
        let described = |it: &Option<Shared<'d>>| it.clone().filter(|it| it.has_properties());
        let update = described(&views.update).or(main.clone());
        let sides = match role {
            Role::Output => Sides {
                create: None,
                update: None,
                read: Shown::As(views.main.clone()),
                created: None,
            },
            Role::BareInput => Sides { create: main, update, read: Shown::Nothing, created: None },
            Role::Input => {
                let read = described(&views.read).map_or(Shown::AsSent, Shown::As);
                Sides { create: main, update, read, created: None }
            }
        };
        self.note_looseness(&views.main, role == Role::Output, place);
        let place = format!("{place}.");
        let members = members::of(self.source, &sides, &place, &mut self.notes)?;
        let attributes = self.attributes(members, Scope::default(), role, &place)?;
        if attributes.is_empty() {
            return Err(Gap::new("none of its properties can be declared"));
        }
        Ok(Type::Object(attributes))
    }

    /// Notes what `schema` allows that a struct does not, and the other way round.
    pub(in crate::openapi::design) fn note_looseness(
        &mut self,
        schema: &Schema,
        is_output: bool,
        place: &str,
    ) {
        if schema.has_alternatives && !is_output {
            self.note(
                place,
                "has the properties of all its alternatives; only the API checks which go together",
            );
        }
        if schema.element.is_some() {
            self.note(place, "its additionalProperties are left out");
        }
    }
}

/// Whether `name` is that of a secret, or of several.
pub(in crate::openapi::design) fn is_secret(name: &str) -> bool {
    let name = folded(name);
    let name = name.strip_suffix('s').unwrap_or(&name);
    SECRETS.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn is_secret_schema<'d>(schemas: &Schemas<'d>, key: &str, schema: &'d Json) -> bool {
    // What cannot be read may be anything.
    let can_be_secret =
        || schemas.get(&Node::One(schema)).ok().is_none_or(|it| may_hold_text(schemas, it));
    schema["format"] == "password" || is_secret(key) && can_be_secret()
}

/// Whether `schema` is anything but numbers or bools, alone or in collections. A name such as
/// `max_tokens` makes no secret of those.
fn may_hold_text<'d>(schemas: &Schemas<'d>, mut schema: Shared<'d>) -> bool {
    for _ in 0..MAX_DEPTH {
        let is_numeric = NUMERIC_FORMATS.iter().any(|format| schema.get("format") == format);
        let element = match (schema.kind, &schema.element) {
            (Kind::Bool | Kind::Integer | Kind::Number, _) => return false,
            (Kind::String | Kind::Mixed, None) => return !is_numeric,
            (Kind::List | Kind::Object, Some(element)) if !schema.has_properties() => element,
            _ => return true,
        };
        let Ok(inner) = schemas.get(element) else { return true };
        schema = inner;
    }
    true
}

/// The Rust type of a plain input, or of an output if `is_input` is false.
///
/// An output is given no format, since a reply that broke it would make the object unreadable.
fn plain_type(schema: &Schema, is_input: bool) -> Option<&'static str> {
    let format = schema.get("format").as_str().unwrap_or_default();
    let has_rules = !schema.choices.is_empty()
        || ["pattern", "minLength", "maxLength"].iter().any(|it| !schema.get(it).is_null());
    Some(match (schema.kind, format) {
        (Kind::Bool, _) => "bool",
        (Kind::Integer, "uint64") => "u64",
        (Kind::Integer, _) => "i64",
        (Kind::Number, _) => "f64",
        (Kind::String, _) if !is_input => "String",
        (Kind::String, "date-time") => "SystemTime",
        (Kind::String, _) if has_rules => "String",
        (Kind::String, "byte") => "Base64",
        (Kind::String, "email") => "Email",
        (Kind::String, "hostname") => "Hostname",
        (Kind::String, "ipv4") => "Ipv4Addr",
        (Kind::String, "ipv6") => "Ipv6Addr",
        (Kind::String, "uri") => "Url",
        (Kind::String, "uuid") => "Uuid",
        (Kind::String, _) => "String",
        _ => return None,
    })
}
