//! From members to attributes: their types, and what the document says of their lives.

mod types;

use serde_json::{Value as Json, json};

use super::Source;
use super::identity::IDS;
use super::members::{Member, Property};
use super::model::{Attribute, Declaration, Note, Type};
use super::payloads::Shared;
use super::rules::{Bounds, Rules};
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Schema, Search};
use crate::openapi::names::{Scope, snake};
pub(super) use types::is_secret;

/// How many objects and collections may lie inside each other.
const MAX_DEPTH: usize = 8;
/// Declaring and writing an attribute costs about as much as this many of the document's steps.
const ATTRIBUTE_COST: usize = 20;

/// Terraform keeps the first seven for itself, and Rust has no raw form of the others.
const RESERVED: [&str; 10] = [
    "connection",
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "provider",
    "provisioner",
    "crate",
    "self",
    "super",
];
/// Declares the attributes of one resource.
pub(super) struct Declarer<'s, 'a, 'd> {
    source: &'s Source<'a, 'd>,
    pub(super) notes: Vec<Note>,
    /// The resource has an update, which takes the whole object if this is `true`.
    update: Option<bool>,
    is_about_a_secret: bool,
    secrets: Search<'d>,
    /// The objects that the present one is inside, with a 0 for each collection.
    around: Vec<usize>,
    count: usize,
}

/// What the attributes of an object can declare.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// They are sent and read.
    Input,
    /// They are sent, and the SDK cannot hold outputs or defaults there.
    BareInput,
    Output,
}

/// The schemas of one value. `main` is the one that gives its type.
struct Views<'d> {
    main: Shared<'d>,
    update: Option<Shared<'d>>,
    read: Option<Shared<'d>>,
}

pub(super) fn attribute_name(key: &str) -> String {
    let name = snake(key, "field");
    if RESERVED.contains(&&*name) { format!("{name}_value") } else { name }
}

/// `key` as the SDK's path into JSON.
pub(super) fn json_path(key: &str) -> String {
    key.replace('.', "\\.")
}

/// Says what requests and replies call `attribute`, where that is not its own name.
pub(super) fn declare_keys(attribute: &mut Attribute, sent: Option<&str>, read: Option<&str>) {
    let keys = match (sent, read) {
        (Some(sent), Some(read)) if sent != read => vec![("send_as", sent), ("read_as", read)],
        _ => sent.or(read).map(|key| ("api", key)).into_iter().collect(),
    };
    for (option, key) in keys.into_iter().filter(|(_, key)| *key != attribute.name) {
        attribute.declarations.push(Declaration::Literal(option, json_path(key).into()));
    }
}

impl<'s, 'a, 'd> Declarer<'s, 'a, 'd> {
    pub(super) fn new(source: &'s Source<'a, 'd>, noun: &str, update: Option<bool>) -> Self {
        let is_about_a_secret = is_secret(noun);
        let secrets = Search::new(source.document, types::is_secret_schema);
        Self {
            source,
            notes: Vec::new(),
            update,
            is_about_a_secret,
            secrets,
            around: Vec::new(),
            count: 0,
        }
    }

    pub(super) fn note(&mut self, subject: impl ToString, text: impl Into<String>) {
        self.notes.push(Note::new(subject, text));
    }

    /// The resource's own attributes, besides the ids that `scope` already has.
    pub(super) fn declare(
        &mut self,
        members: Vec<Member<'d>>,
        scope: Scope,
    ) -> Result<Vec<Attribute>, Gap> {
        self.attributes(members, scope, Role::Input, "")
    }

    /// Required inputs come first, and outputs last.
    fn attributes(
        &mut self,
        mut members: Vec<Member<'d>>,
        mut scope: Scope,
        role: Role,
        place: &str,
    ) -> Result<Vec<Attribute>, Gap> {
        self.count += members.len();
        // A key that is a name as it stands has the first claim to that.
        members.sort_by_cached_key(|member| attribute_name(member.key()) != member.key());
        let mut attributes = Vec::new();
        for mut member in members {
            self.source.document.spend(ATTRIBUTE_COST)?;
            let place = format!("{place}{}", member.key());
            self.settle(&mut member, role, &place);
            let name = scope.claim(&attribute_name(member.key()), "_");
            let attribute = match (member.sent(), member.shown()) {
                (Some(sent), _) => self.input(name, &member, sent, role, &place),
                (None, Some(shown)) => self.output(name, &member, shown, &place),
                (None, None) => continue,
            };
            match attribute {
                Ok(attribute) => attributes.push(attribute),
                Err(Gap(why)) if member.is_required() => {
                    return Err(Gap(format!("a request needs {place}, but {why}")));
                }
                Err(Gap(why)) => self.note(place, format!("left out: {why}")),
            }
        }
        attributes.sort_by_cached_key(|it| (it.has("output"), it.is_optional, it.name.clone()));
        Ok(attributes)
    }

    /// Takes from `member` each property that cannot be one attribute with the rest.
    fn settle(&mut self, member: &mut Member<'d>, role: Role, place: &str) {
        let is_own_id = self.around.is_empty() && IDS.contains(&member.key());
        if is_own_id && member.sent().is_some() && !member.is_required() {
            self.note(place, "is never sent, since an id in a request could name another object");
            (member.create, member.update) = (None, None);
        }
        if let (Some(create), Some(update)) = (&member.create, &member.update)
            && !self.agree(&create.schema, &update.schema, 0)
        {
            self.note(place, "an update takes another type than a create, so a change replaces");
            member.update = None;
        }
        if let (Some(sent), Some(read)) = (member.sent(), &member.read)
            && role == Role::Input
            && !self.agree(&sent.schema, &read.schema, 0)
        {
            self.note(place, "a reply has another type than a request, so it is not read back");
            member.read = None;
        }
    }

    /// Whether one type can hold both. The SDK reads a number and a string of it alike.
    fn agree(&self, one: &Schema<'d>, other: &Schema<'d>, depth: usize) -> bool {
        use Kind::{Integer, List, Mixed, Number, String, Unstated};
        let element = |it: &Schema<'d>| self.source.schemas.get(it.element.as_ref()?).ok();
        match (one.kind, other.kind) {
            (Unstated | Mixed, _) | (_, Unstated | Mixed) => true,
            (String | Integer | Number, String | Integer | Number) => true,
            (List, List) if depth < MAX_DEPTH => match (element(one), element(other)) {
                (Some(one), Some(other)) => self.agree(&one, &other, depth + 1),
                _ => true,
            },
            (one, other) => one == other,
        }
    }

    fn input(
        &mut self,
        name: String,
        member: &Member<'d>,
        sent: &Property<'d>,
        role: Role,
        place: &str,
    ) -> Result<Attribute, Gap> {
        let is_required = member.is_required();
        if sent.schema.is_deprecated() && !is_required {
            return Err(Gap::new("it is deprecated"));
        }
        let read = member.read.as_ref().filter(|_| role == Role::Input);
        let schema = |property: &Property<'d>| property.schema.clone();
        let update = member.update.as_ref().map(schema);
        let views = Views { main: schema(sent), update, read: read.map(schema) };
        let inner_role = if read.is_some() { Role::Input } else { Role::BareInput };
        let mut attribute = self.typed(name, member, &views, inner_role, place)?;
        attribute.is_optional = !is_required || sent.schema.is_nullable;
        attribute.is_unreadable = role == Role::Input && read.is_none();
        if role == Role::Input {
            self.declare_life(&mut attribute, member);
        }
        declare_keys(&mut attribute, Some(sent.key), read.map(|read| read.key));
        if attribute.ty.has_list() {
            attribute.declare("ordered");
        }
        let default = self.declare_rules(&mut attribute, views.main, place)?;
        if let Some(read) = read.filter(|_| !is_required) {
            declare_default(&mut attribute, default, &sent.schema, read);
        }
        if self.update == Some(true)
            && !attribute.is_unreadable
            && attribute.is_optional
            && member.update.as_ref().is_some_and(|it| it.is_required && it.schema.is_nullable)
        {
            attribute.declarations.push(Declaration::Expression("cleared", "null".into()));
        }
        Ok(attribute)
    }

    /// Says which requests have the input.
    fn declare_life(&self, attribute: &mut Attribute, member: &Member) {
        let Some(is_whole) = self.update else { return };
        let Some(update) = &member.update else { return attribute.declare("replace") };
        if member.create.is_none() {
            attribute.declare("update_only");
        }
        // `send_all` covers all but what is unreadable.
        let is_needed = if is_whole { attribute.is_unreadable } else { update.is_required };
        if is_needed && self.around.is_empty() {
            attribute.declare("always_send");
        }
    }

    /// Gives the document's default, if it keeps the rules.
    pub(super) fn declare_rules(
        &mut self,
        attribute: &mut Attribute,
        mut schema: Shared<'d>,
        place: &str,
    ) -> Result<Option<Json>, Gap> {
        let mut ty = &attribute.ty;
        let mut unchecked = schema.left_to_the_api();
        if matches!(ty, Type::List(_)) {
            attribute
                .declarations
                .extend(Bounds::counted(&schema, "minItems", "maxItems").declare("size"));
        }
        while let (Type::List(element) | Type::Map(element), Some(node)) = (ty, &schema.element) {
            (ty, schema) = (element, self.source.schemas.get(node)?);
            unchecked.extend(schema.left_to_the_api());
            unchecked.extend(["minItems", "maxItems"].into_iter().filter(|it| schema.has(it)));
        }
        let Type::Plain(ty) = *ty else {
            self.note_unchecked(&unchecked, place);
            return Ok(None);
        };

        for choice in &schema.choices {
            self.source.document.spend_on(choice.as_str().unwrap_or_default())?;
        }
        let rules = Rules::of(self.source.document, &schema, ty);
        attribute.declarations.extend(rules.declarations());
        attribute.sample = rules.sample(&schema, ty);
        unchecked.extend(&rules.unchecked);
        self.note_unchecked(&unchecked, place);
        // One with a format, such as a duration, may come back in another spelling.
        let is_exact = matches!(attribute.ty, Type::Plain(_))
            && (ty != "String" || schema.get("format").is_null() && !attribute.is_secret);
        let default = schema.get("default");
        Ok(if is_exact && rules.allow(default, ty) { Some(default.clone()) } else { None })
    }

    pub(super) fn note_unchecked(&mut self, keywords: &[&str], place: &str) {
        if !keywords.is_empty() {
            self.note(place, format!("only the API checks its {}", keywords.join(", ")));
        }
    }

    fn output(
        &mut self,
        name: String,
        member: &Member<'d>,
        shown: &Property<'d>,
        place: &str,
    ) -> Result<Attribute, Gap> {
        let views = Views { main: shown.schema.clone(), update: None, read: None };
        let mut attribute = self.typed(name, member, &views, Role::Output, place)?;
        attribute.is_optional = true;
        attribute.declare("output");
        if member.read.is_none() {
            attribute.declare("once");
        } else if self.around.is_empty() && IDS.contains(&shown.key) {
            attribute.declare("stable");
        }
        declare_keys(&mut attribute, None, Some(shown.key));
        Ok(attribute)
    }
}

/// The document says that the server chooses if it gives a default, or if every reply has a value.
fn declare_default(
    attribute: &mut Attribute,
    default: Option<Json>,
    sent: &Schema,
    read: &Property,
) {
    let is_always_shown = read.is_required && !read.schema.is_nullable;
    // Any other value that is always shown may be empty, which is the same as none.
    let cannot_be_empty =
        matches!(attribute.ty, Type::Plain(ty) if ty != "String") || !sent.choices.is_empty();
    let is_empty = |it: &Json| it.is_null() || it == "" || *it == json!([]) || *it == json!({});
    match default.filter(|it| !is_empty(it)) {
        Some(default) => {
            attribute.declarations.push(Declaration::Literal("server_default", default))
        }
        None if !is_empty(sent.get("default")) || is_always_shown && cannot_be_empty => {
            attribute.declare("server_default");
        }
        None => {}
    }
}
