//! A resource's example, which declares the parents that it needs, and its import command.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;
use trueform_value::Quoted;

use crate::Name;
use crate::openapi::design::{Attribute, Resource, Type};

pub(super) fn configuration<'r>(
    resource: &'r Resource,
    by_name: &HashMap<&str, &'r Resource>,
    provider: &Name,
) -> String {
    let mut example = Example { by_name, provider, begun: HashSet::new(), blocks: Vec::new() };
    example.add(resource);
    example.blocks.into_iter().map(|(_, block)| block).collect::<Vec<_>>().join("\n")
}

struct Example<'e, 'r> {
    by_name: &'e HashMap<&'e str, &'r Resource>,
    provider: &'e Name,
    begun: HashSet<&'r str>,
    /// Each resource's name and block, after those that it refers to.
    blocks: Vec<(&'r str, String)>,
}

impl<'r> Example<'_, 'r> {
    fn add(&mut self, resource: &'r Resource) {
        if !self.begun.insert(&resource.name) {
            return;
        }
        let provider = self.provider;
        let mut references = HashMap::new();
        for parent in &resource.parents {
            let Some((name, attribute)) = &parent.target else { continue };
            let Some(target) = self.by_name.get(name.as_str()) else { continue };
            self.add(target);
            // It has no block yet if it is also a child of this one.
            if self.blocks.iter().any(|(done, _)| done == name) {
                references
                    .insert(&parent.attribute, format!("{provider}_{name}.example.{attribute}"));
            }
        }
        let argument = |it: &'r Attribute| {
            (&*it.name, references.remove(&it.name).unwrap_or_else(|| value(it, 1)))
        };
        let body = body(needed(&resource.attributes).map(argument).collect(), 0);
        let block = format!("resource \"{provider}_{}\" \"example\" {body}\n", resource.name);
        self.blocks.push((&resource.name, block));
    }
}

/// The required inputs, and what an object is called even where the document lets that be left out.
fn needed(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    let is_needed = |it: &&Attribute| !it.is_optional || matches!(&*it.name, "name" | "title");
    attributes.iter().filter(|it| !it.has("output")).filter(is_needed)
}

/// Arguments in braces, laid out as `terraform fmt` does.
fn body(mut arguments: Vec<(&str, String)>, depth: usize) -> String {
    if arguments.is_empty() {
        return "{}".to_owned();
    }
    arguments.sort_by_key(|(_, value)| value.contains('\n'));
    let short = arguments.iter().filter(|(_, value)| !value.contains('\n'));
    let widest = short.map(|(name, _)| name.len()).max().unwrap_or_default();
    let indent = "  ".repeat(depth);
    let line = |(name, value): &(&str, String)| {
        let width = if value.contains('\n') { 0 } else { widest };
        format!("{indent}  {name:width$} = {value}\n")
    };
    format!("{{\n{}{indent}}}", arguments.iter().map(line).collect::<String>())
}

fn value(attribute: &Attribute, depth: usize) -> String {
    of_type(&attribute.ty, attribute.sample.as_ref(), depth)
}

fn of_type(ty: &Type, sample: Option<&Json>, depth: usize) -> String {
    match (ty, sample) {
        (Type::Plain(_), Some(Json::String(text))) => Quoted(text).printable().to_string(),
        (Type::Plain(_), Some(sample)) => sample.to_string(),
        (Type::Plain(name), None) => plain(name).to_owned(),
        (Type::Dynamic, _) => "{}".to_owned(),
        (Type::List(element), _) => format!("[{}]", of_type(element, sample, depth)),
        (Type::Map(element), _) => {
            body(vec![("example", of_type(element, sample, depth + 1))], depth)
        }
        (Type::Object(attributes), _) => {
            // An object whose first key is a bare `for` is read as a loop.
            let key = |name| if name == "for" { "\"for\"" } else { name };
            body(
                needed(attributes).map(|it| (key(&*it.name), value(it, depth + 1))).collect(),
                depth,
            )
        }
    }
}

/// Names and addresses are those that are set aside for examples, and reach nothing.
fn plain(ty: &str) -> &'static str {
    match ty {
        "bool" => "false",
        "i64" | "u64" | "f64" => "1",
        "SystemTime" => "\"2040-01-01T00:00:00Z\"",
        "Base64" => "\"ZXhhbXBsZQ==\"",
        "Email" => "\"someone@example.invalid\"",
        "Hostname" => "\"example.invalid\"",
        "Ipv4Addr" => "\"192.0.2.1\"",
        "Ipv6Addr" => "\"2001:db8::1\"",
        "Url" => "\"https://example.invalid/\"",
        "Uuid" => "\"00000000-0000-4000-8000-000000000000\"",
        _ => "\"example\"",
    }
}

pub(super) fn import(resource: &Resource, provider: &Name) -> String {
    let ids = resource.attributes.iter().filter(|it| it.has("id"));
    let parts: Vec<_> =
        ids.map(|it| if matches!(it.ty, Type::Plain("i64")) { "1" } else { "example" }).collect();
    let ty = format!("{provider}_{}", resource.name);
    let id = if parts.is_empty() { resource.name.clone() } else { parts.join("/") };
    format!("terraform import {ty}.example {id}\n")
}
