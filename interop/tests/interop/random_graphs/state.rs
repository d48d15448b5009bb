//! The objects in a state, and names for their random ids by which two states can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use serde_json::Value as Json;

use super::graph::{Name, Provider, block_of};

/// The attributes in which a configuration puts something.
const VALUES: [&str; 7] = [
    "/input/value/holds",
    "/input/value/size",
    "/input/value/login",
    "/output/value/holds",
    "/triggers_replace/value",
    "/passphrase",
    "/engine",
];

pub(super) type Objects = BTreeSet<Object>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Object {
    pub(super) address: String,
    pub(super) id: String,
    pub(super) is_tainted: bool,
    pub(super) is_deposed: bool,
    pub(super) create_before_destroy: bool,
    pub(super) dependencies: BTreeSet<String>,
    /// The parts of each attribute. They are sorted, because ids that are keys come in any order.
    pub(super) values: Vec<Vec<String>>,
}

impl Object {
    pub(super) fn block(&self) -> Name {
        block_of(&self.address).unwrap()
    }

    /// A `terraform_data` has none.
    pub(super) fn provider(&self) -> Option<Provider> {
        Provider::ALL.into_iter().find(|provider| self.address.starts_with(provider.name()))
    }

    pub(super) fn is_of(&self, provider: Provider) -> bool {
        self.provider() == Some(provider)
    }

    /// Whether the other's id is among its values or its keys.
    pub(super) fn holds(&self, other: &Self) -> bool {
        self.address.contains(&other.id) || self.values.iter().flatten().any(|it| *it == other.id)
    }

    /// Whether the state lists the other's resource among its dependencies.
    pub(super) fn depends_on(&self, other: &Self) -> bool {
        let parts = other.address.split(['[', ']']);
        self.dependencies.contains(&parts.step_by(2).collect::<String>())
    }
}

pub(super) fn objects(state: &Json) -> Objects {
    let mut objects = Objects::new();
    for resource in items(&state["resources"]) {
        let parts = ["module", "type", "name"].map(|part| resource[part].as_str());
        let address = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
        for record in items(&resource["instances"]) {
            objects.insert(object(&address, record));
        }
    }
    objects
}

fn object(resource: &str, record: &Json) -> Object {
    let key = record.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
    let attributes = &record["attributes"];
    let name = resource.starts_with(Provider::Sandbox.name()).then_some("/name");
    let values = VALUES.into_iter().chain(name).filter_map(|path| attributes.pointer(path));
    Object {
        address: format!("{resource}{key}"),
        id: text(&attributes["id"]),
        is_tainted: record["status"] == "tainted",
        is_deposed: record["deposed"].is_string(),
        create_before_destroy: record["create_before_destroy"] == true,
        dependencies: items(&record["dependencies"]).map(text).collect(),
        values: values.map(|value| sorted(text(value).split(',').map(Into::into))).collect(),
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn sorted(parts: impl Iterator<Item = String>) -> Vec<String> {
    let mut parts: Vec<_> = parts.collect();
    parts.sort();
    parts
}

/// A name for each id: where and at which step it first appeared.
#[derive(Clone, Default)]
pub(super) struct Names(BTreeMap<String, String>);

impl Names {
    /// Names the ids that are new.
    pub(super) fn learn(&mut self, objects: &Objects, step: usize) {
        for Object { id, address, .. } in objects {
            self.0.entry(id.clone()).or_insert_with(|| format!("<{address}@{step}>"));
        }
    }

    /// Learns the objects' ids, and gives the objects with names in their place.
    pub(super) fn rename(&mut self, objects: &Objects, step: usize) -> Objects {
        self.learn(objects, step);
        let rename = |object: &Object| {
            let parts = |parts: &Vec<String>| sorted(parts.iter().map(|it| self.replace_in(it)));
            Object {
                address: self.replace_in(&object.address),
                id: self.replace_in(&object.id),
                values: object.values.iter().map(parts).collect(),
                ..object.clone()
            }
        };
        objects.iter().map(rename).collect()
    }

    /// A name holds an address, which may have another id for a key.
    fn replace_in(&self, text: &str) -> String {
        let mut text = text.to_owned();
        while let Some((id, name)) = self.0.iter().find(|(id, _)| text.contains(*id)) {
            text = text.replace(id, name);
        }
        text
    }
}

/// Fails with what each has that the other lacks.
#[track_caller]
pub(super) fn assert_same<T: Debug + Ord>(what: &str, wanted: &BTreeSet<T>, found: &BTreeSet<T>) {
    let only = |one: &BTreeSet<T>, other| -> String {
        one.difference(other).map(|it| format!("\n  {it:?}").replace(['"', '\\'], "")).collect()
    };
    assert!(
        wanted == found,
        "{what} differ\nonly wanted:{}\nonly found:{}",
        only(wanted, found),
        only(found, wanted)
    );
}
