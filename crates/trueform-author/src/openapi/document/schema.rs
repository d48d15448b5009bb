//! Schemas, with their references followed and their `allOf`, `oneOf` and `anyOf` merged.
//!
//! Only one level is merged at a time, so a schema that contains itself needs no special care.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value as Json;

use super::{Document, entries, items, text};
use crate::openapi::Gap;

/// How deep references and combinations may go before they reach a type.
const MAX_DEPTH: usize = 64;

/// The keywords that mean the same wherever in a combination they are.
const KEYWORDS: [&str; 18] = [
    "default",
    "deprecated",
    "description",
    "example",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "multipleOf",
    "pattern",
    "readOnly",
    "title",
    "writeOnly",
];

/// Constraints that no rule of the SDK stands for.
const FOR_THE_API: [&str; 12] = [
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "maxProperties",
    "minProperties",
    "not",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "uniqueItems",
];

/// Each bound, and the sign of a step that narrows it.
const BOUNDS: [(&str, f64); 8] = [
    ("exclusiveMaximum", -1.0),
    ("exclusiveMinimum", 1.0),
    ("maxItems", -1.0),
    ("maxLength", -1.0),
    ("maximum", -1.0),
    ("minItems", 1.0),
    ("minLength", 1.0),
    ("minimum", 1.0),
];
/// Stands among a schema's keywords if its parts have constraints that were not merged.
const UNMERGED: &str = "allOf";

/// A schema that has not been looked into yet.
#[derive(Clone)]
pub(in crate::openapi) enum Node<'d> {
    One(&'d Json),
    All(Rc<[Node<'d>]>),
    Any(Rc<[Node<'d>]>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::openapi) enum Kind {
    #[default]
    Unstated,
    Null,
    Bool,
    Integer,
    Number,
    String,
    List,
    Object,
    /// It has alternatives of several kinds.
    Mixed,
}

#[derive(Default)]
pub(in crate::openapi) struct Schema<'d> {
    pub(in crate::openapi) kind: Kind,
    /// All references to one schema share this, which is how they are known to be the same.
    pub(in crate::openapi) properties: Rc<Properties<'d>>,
    /// What a list or a map holds.
    pub(in crate::openapi) element: Option<Node<'d>>,
    /// The values that are allowed, or none if any is.
    pub(in crate::openapi) choices: Vec<&'d Json>,
    pub(in crate::openapi) is_nullable: bool,
    /// Its properties come from several alternatives.
    pub(in crate::openapi) has_alternatives: bool,
    keywords: BTreeMap<&'static str, &'d Json>,
    depth: usize,
}

#[derive(Default)]
pub(in crate::openapi) struct Properties<'d> {
    pub(in crate::openapi) nodes: BTreeMap<&'d str, Node<'d>>,
    pub(in crate::openapi) required: BTreeSet<&'d str>,
}

impl<'d> Schema<'d> {
    /// The value of one of [`KEYWORDS`], or null.
    pub(in crate::openapi) fn get(&self, keyword: &str) -> &'d Json {
        self.keywords.get(keyword).copied().unwrap_or(&Json::Null)
    }

    pub(in crate::openapi) fn description(&self) -> &'d str {
        self.get("description").as_str().unwrap_or(text(self.get("title")))
    }

    /// Swagger 2 has no keyword for this, so its documents say it in words.
    pub(in crate::openapi) fn is_deprecated(&self) -> bool {
        let start = self.description().get(.."deprecated".len());
        self.get("deprecated") == true
            || start.is_some_and(|it| it.eq_ignore_ascii_case("deprecated"))
    }

    /// Those of its constraints that no rule of the SDK stands for.
    pub(in crate::openapi) fn left_to_the_api(&self) -> Vec<&'static str> {
        FOR_THE_API.into_iter().chain([UNMERGED]).filter(|keyword| self.has(keyword)).collect()
    }

    pub(in crate::openapi) fn has(&self, keyword: &str) -> bool {
        !matches!(self.get(keyword), Json::Null | Json::Bool(false))
    }

    pub(in crate::openapi) fn has_properties(&self) -> bool {
        self.kind == Kind::Object && !self.properties.nodes.is_empty()
    }

    /// The same for each use of one object's schema, for as long as any is kept.
    pub(in crate::openapi) fn identity(&self) -> usize {
        Rc::as_ptr(&self.properties).addr()
    }
}

/// Merges each schema once.
pub(in crate::openapi) struct Schemas<'d> {
    document: &'d Document,
    merged: RefCell<HashMap<*const Json, Result<Rc<Schema<'d>>, Gap>>>,
    under_way: RefCell<Vec<*const Json>>,
    /// How often a schema has turned out to be a part of itself.
    circles: Cell<usize>,
}

impl<'d> Schemas<'d> {
    pub(in crate::openapi) fn of(document: &'d Document) -> Self {
        let (merged, under_way, circles) = Default::default();
        Self { document, merged, under_way, circles }
    }

    pub(in crate::openapi) fn get(&self, node: &Node<'d>) -> Result<Rc<Schema<'d>>, Gap> {
        let schema = match node {
            Node::One(json) => self.one(json),
            Node::All(nodes) => self.all(self.each(nodes.iter().cloned())?),
            Node::Any(nodes) => self.any(self.each(nodes.iter().cloned())?),
        };
        // Whoever asks for a schema may go through its properties.
        self.document.spend(1 + schema.as_ref().map_or(0, |it| count(&it.properties) / 16))?;
        schema
    }

    fn each(&self, nodes: impl Iterator<Item = Node<'d>>) -> Result<Vec<Rc<Schema<'d>>>, Gap> {
        nodes.map(|node| self.get(&node)).collect()
    }

    fn one(&self, json: &'d Json) -> Result<Rc<Schema<'d>>, Gap> {
        self.document.within_budget()?;
        let place = std::ptr::from_ref(json);
        if let Some(known) = self.merged.borrow().get(&place) {
            return known.clone();
        }
        // As where a base lists its subtypes, each of which extends the base. It adds nothing again.
        if self.under_way.borrow().contains(&place) {
            self.circles.set(self.circles.get() + 1);
            return Ok(Rc::default());
        }
        if self.under_way.borrow().len() > MAX_DEPTH {
            return Err(too_deep());
        }
        let circles = self.circles.get();
        self.under_way.borrow_mut().push(place);
        let schema = self.merge(json);
        self.under_way.borrow_mut().pop();
        // What was cut short by a circle is whole only from where the circle was entered.
        if circles == self.circles.get() || self.under_way.borrow().is_empty() {
            self.merged.borrow_mut().insert(place, schema.clone());
        }
        schema
    }

    fn merge(&self, json: &'d Json) -> Result<Rc<Schema<'d>>, Gap> {
        let own = own_part(json);
        self.document.spend(count(&own.properties) + own.choices.len())?;
        let mut parts = vec![Rc::new(own)];
        if let Some(reference) = json["$ref"].as_str() {
            self.document.resolve(json)?;
            parts.push(self.one(self.document.target(reference)?)?);
        }
        parts.extend(self.each(items(&json["allOf"]).iter().map(Node::One))?);
        for alternatives in [items(&json["oneOf"]), items(&json["anyOf"])] {
            if !alternatives.is_empty() {
                parts.push(self.any(self.each(alternatives.iter().map(Node::One))?)?);
            }
        }
        self.all(parts)
    }

    /// What fits each of `parts`. Of two bounds the narrower counts, and of other keywords the first.
    fn all(&self, parts: Vec<Rc<Schema<'d>>>) -> Result<Rc<Schema<'d>>, Gap> {
        if let [only] = &parts[..] {
            return Ok(only.clone());
        }
        let mut all = self.combine(&parts, Node::All, |_, _| true)?;
        let mut kinds = parts.iter().map(|part| part.kind);
        all.kind = kinds.find(|kind| *kind != Kind::Unstated).unwrap_or_default();
        let with_choices = parts.iter().filter(|part| !part.choices.is_empty());
        let narrowest = with_choices.min_by_key(|part| part.choices.len());
        all.choices = narrowest.map(|part| part.choices.clone()).unwrap_or_default();
        all.keywords = parts.iter().rev().flat_map(|part| part.keywords.clone()).collect();
        narrow(&mut all, &parts);
        Ok(Rc::new(all))
    }

    /// The least that every one of `parts` fits.
    fn any(&self, mut parts: Vec<Rc<Schema<'d>>>) -> Result<Rc<Schema<'d>>, Gap> {
        let has_null = parts.iter().any(|part| part.kind == Kind::Null);
        parts.retain(|part| part.kind != Kind::Null);
        let mut any = self.combine(&parts, Node::Any, |some, all| some == all)?;
        any.is_nullable |= has_null;
        any.kind = parts.iter().map(|part| part.kind).reduce(either).unwrap_or(Kind::Null);
        any.has_alternatives |=
            parts.len() > 1 && matches!(any.kind, Kind::Object | Kind::Unstated);
        if parts.iter().all(|part| !part.choices.is_empty()) {
            any.choices = parts.iter().flat_map(|part| part.choices.clone()).collect();
        }
        any.keywords = parts.first().map(|part| part.keywords.clone()).unwrap_or_default();
        // Only scalars are compared, so that the cost of this is known.
        any.keywords.retain(|keyword, value| {
            let is_scalar = !value.is_object() && !value.is_array();
            parts.iter().skip(1).all(|part| is_scalar && part.get(keyword) == *value)
        });
        Ok(Rc::new(any))
    }

    /// The properties and elements of all `parts`. `is_required` is told how many of how many parts
    /// require a property.
    fn combine(
        &self,
        parts: &[Rc<Schema<'d>>],
        join: fn(Rc<[Node<'d>]>) -> Node<'d>,
        is_required: fn(usize, usize) -> bool,
    ) -> Result<Schema<'d>, Gap> {
        let depth = 1 + parts.iter().map(|part| part.depth).max().unwrap_or_default();
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.document.spend(parts.iter().map(|part| 1 + part.choices.len() / 8).sum())?;
        let join = |mut nodes: Vec<Node<'d>>| match nodes.len() {
            0 | 1 => nodes.pop(),
            _ => Some(join(nodes.into())),
        };
        let mut sources = parts.iter().filter(|part| count(&part.properties) > 0);
        let properties = match (sources.next(), sources.next()) {
            (None, _) => Rc::default(),
            (Some(only), None) if is_required(1, parts.len()) => only.properties.clone(),
            _ => {
                self.document.spend(parts.iter().map(|part| count(&part.properties)).sum())?;
                let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
                let mut counts: BTreeMap<_, usize> = BTreeMap::new();
                for Properties { nodes: own, required } in parts.iter().map(|it| &*it.properties) {
                    own.iter()
                        .for_each(|(key, it)| nodes.entry(*key).or_default().push(it.clone()));
                    required.iter().for_each(|key| *counts.entry(*key).or_default() += 1);
                }
                counts.retain(|_, some| is_required(*some, parts.len()));
                let nodes = nodes.into_iter().filter_map(|(key, it)| Some((key, join(it)?)));
                Rc::new(Properties {
                    nodes: nodes.collect(),
                    required: counts.into_keys().collect(),
                })
            }
        };
        Ok(Schema {
            properties,
            element: join(parts.iter().filter_map(|part| part.element.clone()).collect()),
            is_nullable: parts.iter().any(|part| part.is_nullable),
            has_alternatives: parts.iter().any(|part| part.has_alternatives),
            depth,
            ..Schema::default()
        })
    }
}

/// Gives `all` the narrowest of each bound that its `parts` have.
fn narrow<'d>(all: &mut Schema<'d>, parts: &[Rc<Schema<'d>>]) {
    for (keyword, inwards) in BOUNDS {
        let bounds = parts.iter().filter_map(|it| Some((it.get(keyword).as_f64()? * inwards, it)));
        let Some((_, part)) = bounds.max_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
        all.keywords.insert(keyword, part.get(keyword));
        // In OpenAPI 3.0, a mark makes only its own part's bound exclusive.
        let mark = match keyword {
            "maximum" => "exclusiveMaximum",
            "minimum" => "exclusiveMinimum",
            _ => continue,
        };
        if all.get(mark).is_boolean() {
            all.keywords.insert(mark, part.get(mark));
        }
    }
    let pattern = all.get("pattern").as_str();
    let has_other_pattern =
        parts.iter().any(|it| it.has("pattern") && it.get("pattern").as_str() != pattern);
    if has_other_pattern || parts.iter().filter(|it| !it.choices.is_empty()).count() > 1 {
        all.keywords.insert(UNMERGED, &Json::Bool(true));
    }
}

/// What `json` says itself, apart from what it refers to or combines.
fn own_part(json: &Json) -> Schema<'_> {
    let types = json["type"].as_array().map_or(std::slice::from_ref(&json["type"]), Vec::as_slice);
    let kinds = types.iter().map(|name| kind_named(text(name)));
    let mut choices: Vec<_> = items(&json["enum"]).iter().chain(json.get("const")).collect();
    choices.retain(|choice| !choice.is_null());
    let values = json.get("additionalProperties").filter(|it| it.is_object());
    let implied = match choices.first() {
        _ if json["properties"].is_object() || values.is_some() => Kind::Object,
        _ if json.get("items").is_some() => Kind::List,
        Some(Json::String(_)) => Kind::String,
        _ => Kind::Unstated,
    };
    let stated = kinds.clone().reduce(either).filter(|kind| *kind != Kind::Unstated);
    let properties = Properties {
        nodes: entries(&json["properties"]).map(|(key, it)| (key, Node::One(it))).collect(),
        required: items(&json["required"]).iter().filter_map(Json::as_str).collect(),
    };
    let is_marked = json["nullable"] == true || json["x-nullable"] == true;
    Schema {
        kind: stated.unwrap_or(implied),
        properties: Rc::new(properties),
        element: json.get("items").or(values).map(Node::One),
        choices,
        is_nullable: is_marked || kinds.into_iter().any(|kind| kind == Kind::Null),
        has_alternatives: false,
        keywords: KEYWORDS
            .into_iter()
            .chain(FOR_THE_API)
            .filter_map(|key| Some((key, json.get(key)?)))
            .collect(),
        depth: 0,
    }
}

fn kind_named(name: &str) -> Kind {
    match name {
        "null" => Kind::Null,
        "boolean" => Kind::Bool,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "string" => Kind::String,
        "array" => Kind::List,
        "object" => Kind::Object,
        _ => Kind::Unstated,
    }
}

fn either(one: Kind, other: Kind) -> Kind {
    match (one, other) {
        _ if one == other => one,
        (Kind::Null, kind) | (kind, Kind::Null) => kind,
        (Kind::Unstated, Kind::Object) | (Kind::Object, Kind::Unstated) => Kind::Object,
        (Kind::Integer, Kind::Number) | (Kind::Number, Kind::Integer) => Kind::Number,
        _ => Kind::Mixed,
    }
}

fn count(properties: &Properties) -> usize {
    properties.nodes.len() + properties.required.len()
}

fn too_deep() -> Gap {
    Gap(format!("its schemas are combined more than {MAX_DEPTH} deep"))
}
