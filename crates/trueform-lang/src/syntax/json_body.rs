//! Reads attributes and blocks out of JSON values.

use std::collections::HashMap;

use trueform_value::{Code, Diagnostics, Span};

use super::ast::{Expr, Kind};
use super::body::{Attribute, Block, Body, Content, Expect, Label, duplicate_attribute};
use crate::{Text, error};

/// In a body, a property of this name is a comment.
const COMMENT: &str = "//";

pub(super) fn json_content(
    body: &Expr,
    expect: &dyn Fn(&str) -> Expect,
    visible: &dyn Fn(&str) -> bool,
    errors: &mut Diagnostics,
) -> Content {
    let mut content = Content::default();
    let mut seen: HashMap<Text, Span> = HashMap::new();
    for (Label { text: name, span }, value) in properties(body, errors) {
        if &*name == COMMENT || !visible(&name) {
            continue;
        }
        match expect(&name) {
            Expect::Attribute => {
                let attribute = Attribute { name, name_span: span.clone(), value: value.clone() };
                match seen.insert(attribute.name.clone(), span) {
                    Some(first) => errors.push(duplicate_attribute(&attribute, &first)),
                    None => content.attributes.push(attribute),
                }
            }
            Expect::Block { labels } => {
                let kind = Label { text: name, span };
                blocks(&kind, &[], labels, value, &mut content.blocks, errors);
            }
        }
    }
    content
}

/// Each level of objects gives one label, and what is inside the last gives the bodies.
fn blocks(
    kind: &Label,
    labels: &[Label],
    wanted: usize,
    value: &Expr,
    found: &mut Vec<Block>,
    errors: &mut Diagnostics,
) {
    if labels.len() < wanted {
        let known_errors = errors.len();
        let properties = properties(value, errors);
        if properties.is_empty() && errors.len() == known_errors {
            let detail = format!("Name each {:?} block with a property of this object.", kind.text);
            errors.push(error(Code::Syntax, "Missing block label", detail, value.span()));
        }
        for (label, inner) in properties {
            blocks(kind, &[labels, &[label]].concat(), wanted, inner, found, errors);
        }
        return;
    }
    let bodies = match value.kind() {
        Kind::Literal(literal) if literal.is_null() => &[],
        Kind::Tuple(items) => items.as_slice(),
        _ => std::slice::from_ref(value),
    };
    found.extend(bodies.iter().map(|body| Block {
        kind: kind.text.clone(),
        labels: labels.to_vec(),
        header: labels.last().unwrap_or(kind).span.clone(),
        body: Body::json(body),
    }));
}

/// The properties of an object, or of each object in an array. Null has none.
fn properties<'a>(value: &'a Expr, errors: &mut Diagnostics) -> Vec<(Label, &'a Expr)> {
    let objects = match value.kind() {
        Kind::Literal(literal) if literal.is_null() => &[],
        Kind::Tuple(items) => items.as_slice(),
        _ => std::slice::from_ref(value),
    };
    let mut properties = Vec::new();
    for object in objects {
        let Kind::JsonObject(entries) = object.kind() else {
            let detail = "Blocks and their labels are written as objects, or arrays of objects.";
            errors.push(error(Code::Syntax, "A JSON object is required", detail, object.span()));
            continue;
        };
        properties.extend(entries.iter().filter_map(|(key, value)| match key.kind() {
            Kind::JsonString(name) => {
                Some((Label { text: name.text.as_str().into(), span: key.span().clone() }, value))
            }
            _ => None,
        }));
    }
    properties
}
