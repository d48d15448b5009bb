//! A search of a schema and all that is inside it, however deep and in whichever alternative.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::{Document, Node, Schemas, entries, items};
use crate::openapi::Gap;

/// Is given a schema as it is written, and its key if it is a property.
type Test<'d> = fn(&Schemas<'d>, &str, &'d Json) -> bool;

/// Looks for one kind of schema, and remembers where there is none.
pub(in crate::openapi) struct Search<'d> {
    document: &'d Document,
    is_wanted: Test<'d>,
    without: HashSet<*const Json>,
}

impl<'d> Search<'d> {
    pub(in crate::openapi) fn new(document: &'d Document, is_wanted: Test<'d>) -> Self {
        Self { document, is_wanted, without: HashSet::new() }
    }

    pub(in crate::openapi) fn finds_in(
        &mut self,
        schemas: &Schemas<'d>,
        node: &Node<'d>,
    ) -> Result<bool, Gap> {
        let mut seen = HashSet::new();
        let mut waiting = vec![("", node.clone())];
        while let Some((key, node)) = waiting.pop() {
            let before = waiting.len();
            match node {
                Node::All(nodes) | Node::Any(nodes) => {
                    waiting.extend(nodes.iter().map(|it| (key, it.clone())));
                }
                Node::One(json) => {
                    let target = self.document.resolve(json).unwrap_or(json);
                    if (self.is_wanted)(schemas, key, target) || (self.is_wanted)(schemas, "", json)
                    {
                        return Ok(true);
                    }
                    let place = std::ptr::from_ref(json);
                    if !self.without.contains(&place) && seen.insert(place) {
                        waiting.extend(self.parts(json).map(|(key, it)| (key, Node::One(it))));
                    }
                }
            }
            self.document.spend(1 + key.len() / 64 + waiting.len() - before)?;
        }
        self.without.extend(seen);
        Ok(false)
    }

    fn parts(&self, json: &'d Json) -> impl Iterator<Item = (&'d str, &'d Json)> + use<'d> {
        let target = json["$ref"].as_str().and_then(|it| self.document.target(it).ok());
        let elements = ["items", "additionalProperties"].into_iter().filter_map(|it| json.get(it));
        let lists = ["allOf", "oneOf", "anyOf", "prefixItems"].into_iter();
        let patterned = entries(&json["patternProperties"]).map(|(_, it)| it);
        let unnamed = elements.chain(lists.flat_map(|it| items(&json[it]))).chain(patterned);
        unnamed.chain(target).map(|it| ("", it)).chain(entries(&json["properties"]))
    }
}
