//! One object's properties, lined up across its create, its update and its replies.

use std::collections::BTreeMap;

use super::Source;
use super::model::Note;
use super::payloads::{Shared, Shown};
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Node, Schema};
use crate::openapi::names::folded;

/// Names that a request and its reply use for one thing, if neither has both.
const SYNONYMS: [&[&str]; 2] = [&["value", "data", "content"], &["username", "login"]];

/// A property in one request or reply.
#[derive(Clone)]
pub(super) struct Property<'d> {
    pub(super) key: &'d str,
    pub(super) node: Node<'d>,
    pub(super) schema: Shared<'d>,
    pub(super) is_required: bool,
}

/// What is to be one attribute. It has at least one property.
#[derive(Default)]
pub(super) struct Member<'d> {
    pub(super) create: Option<Property<'d>>,
    pub(super) update: Option<Property<'d>>,
    pub(super) read: Option<Property<'d>>,
    /// In the reply to a create.
    pub(super) created: Option<Property<'d>>,
}

/// The schemas of one object.
pub(super) struct Sides<'d> {
    pub(super) create: Option<Shared<'d>>,
    pub(super) update: Option<Shared<'d>>,
    pub(super) read: Shown<'d>,
    pub(super) created: Option<Shared<'d>>,
}

impl<'d> Member<'d> {
    pub(super) fn sent(&self) -> Option<&Property<'d>> {
        self.create.as_ref().or(self.update.as_ref())
    }

    pub(super) fn shown(&self) -> Option<&Property<'d>> {
        self.read.as_ref().or(self.created.as_ref())
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = &Property<'d>> + Clone {
        [&self.create, &self.update, &self.read, &self.created].into_iter().flatten()
    }

    pub(super) fn key(&self) -> &'d str {
        self.properties().next().map_or("", |property| property.key)
    }

    /// Whether any of its keys is `name`, which is folded.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.properties().any(|property| folded(property.key) == name)
    }

    pub(super) fn description(&self) -> &'d str {
        let mut descriptions = self.properties().map(|property| property.schema.description());
        descriptions.find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub(super) fn is_required(&self) -> bool {
        [&self.create, &self.update].into_iter().flatten().any(|it| it.is_required)
    }
}

/// The members of the object at `place`. It is an error if one that a request needs is unusable.
pub(super) fn of<'d>(
    source: &Source<'_, 'd>,
    sides: &Sides<'d>,
    place: &str,
    notes: &mut Vec<Note>,
) -> Result<Vec<Member<'d>>, Gap> {
    let mut gaps = BTreeMap::new();
    let mut side = |schema: Option<&Shared<'d>>, hidden_by| match schema {
        Some(schema) => properties(source, schema, hidden_by, &mut gaps),
        None => Ok(Vec::new()),
    };
    let mut members: BTreeMap<&str, Member> = BTreeMap::new();
    for property in side(sides.create.as_ref(), "readOnly")? {
        let member = members.entry(property.key).or_default();
        member.create = Some(property);
    }
    for property in side(sides.update.as_ref(), "readOnly")? {
        let member = members.entry(property.key).or_default();
        member.update = Some(property);
    }
    let read = match &sides.read {
        Shown::As(schema) => side(Some(schema), "writeOnly")?,
        Shown::AsSent => {
            let mut all = Vec::new();
            for schema in [&sides.update, &sides.create, &sides.created] {
                all.extend(side(schema.as_ref(), "writeOnly")?);
            }
            all.into_iter().map(|it| Property { is_required: false, ..it }).collect()
        }
        Shown::Nothing => Vec::new(),
    };
    for property in read {
        let member = members.entry(property.key).or_default();
        member.read = Some(property);
    }
    for property in side(sides.created.as_ref(), "writeOnly")? {
        let member = members.entry(property.key).or_default();
        member.created = Some(property);
    }
    for (key, Gap(why)) in gaps {
        let what =
            if members.contains_key(key) { "not in every request or reply" } else { "left out" };
        notes.push(Note::new(format!("{place}{key}"), format!("{what}: {why}")));
    }
    Ok(join_synonyms(members.into_values().collect(), place, notes))
}

fn properties<'d>(
    source: &Source<'_, 'd>,
    schema: &Schema<'d>,
    hidden_by: &str,
    gaps: &mut BTreeMap<&'d str, Gap>,
) -> Result<Vec<Property<'d>>, Gap> {
    let mut properties = Vec::new();
    for (key, node) in &schema.properties.nodes {
        source.document.spend_on(key)?;
        let is_required = schema.properties.required.contains(key);
        match source.schemas.get(node).and_then(|schema| usable(key, schema)) {
            Ok(schema) if schema.get(hidden_by) == true => {}
            Ok(schema) => {
                properties.push(Property { key, node: node.clone(), schema, is_required })
            }
            Err(Gap(why)) if is_required && hidden_by == "readOnly" => {
                return Err(Gap(format!("a request needs {key}, but {why}")));
            }
            Err(gap) => {
                source.document.spend_on(&gap.0)?;
                gaps.insert(key, gap);
            }
        }
    }
    let is_request = hidden_by == "readOnly";
    for key in schema.properties.required.iter().filter(|_| is_request) {
        source.document.spend_on(key)?;
        if !schema.properties.nodes.contains_key(key) {
            gaps.insert(key, Gap::new("a request requires it, but does not describe it"));
        }
    }
    Ok(properties)
}

fn usable<'d>(key: &str, schema: Shared<'d>) -> Result<Shared<'d>, Gap> {
    if key.is_empty() || key.ends_with(['.', '\\']) || key.len() > 200 {
        return Err(Gap::new("the SDK cannot name such a key"));
    }
    if schema.get("format") == "binary" {
        return Err(Gap::new("it is a file, which JSON cannot hold"));
    }
    Ok(schema)
}

/// Joins each member that only requests have to one that only replies have, if the two are
/// evidently the same.
fn join_synonyms<'d>(
    members: Vec<Member<'d>>,
    place: &str,
    notes: &mut Vec<Note>,
) -> Vec<Member<'d>> {
    let mut groups: BTreeMap<String, Vec<Member>> = BTreeMap::new();
    for member in members {
        let key = member.key();
        let is_flag = member.properties().all(|it| it.schema.kind == Kind::Bool);
        let name = folded(key.strip_prefix("is_").filter(|_| is_flag).unwrap_or(key));
        let synonyms = SYNONYMS.iter().find(|synonyms| synonyms.contains(&&*name));
        groups.entry(synonyms.map_or(name, |it| it[0].to_owned())).or_default().push(member);
    }
    for group in groups.values_mut() {
        group.sort_by_key(|member| member.sent().is_none());
        if let [input, output] = &mut group[..]
            && let (Some(sent), None) = (input.sent(), input.shown())
            && let (None, Some(read)) = (output.sent(), &output.read)
            && sent.schema.kind == read.schema.kind
        {
            let text = format!("assumed to be what a reply calls {}", read.key);
            notes.push(Note::new(format!("{place}{}", sent.key), text));
            input.read = output.read.take();
            input.created = output.created.take();
            group.pop();
        }
    }
    let mut members: Vec<_> = groups.into_values().flatten().collect();
    members.sort_by_key(Member::key);
    members
}
