//! A REST API that is as easy to harm as real ones are, and examples that tempt the probe to.
//!
//! A create overwrites, ids ignore case, and an id that begins with digits is that number.
//! `interop/` serves this same API to the real restapi provider.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

const EXISTING: [&str; 6] =
    ["/users/ann", "/users/bob", "/users/7", "/users/a", "/teams/core", "/teams/core/members/ann"];
/// Where a body may have its id.
const IDS: [&str; 3] = ["/id", "/sku", "/account/code"];

#[derive(Clone)]
pub(crate) struct Api(Arc<Mutex<Store>>);

struct Store {
    objects: BTreeMap<String, Json>,
    /// Each write to an object that was there at the start, or to anything inside one.
    trespasses: Vec<String>,
    writes: usize,
}

impl Api {
    pub(crate) fn new() -> Self {
        let object = |path: &str| json!({ "id": path.rsplit('/').next(), "precious": true });
        let objects = EXISTING.iter().map(|path| (path.to_string(), object(path))).collect();
        Self(Arc::new(Mutex::new(Store { objects, trespasses: Vec::new(), writes: 0 })))
    }

    /// The body of the reply, or `None` for a 404.
    pub(crate) fn call(&self, method: &str, url: &str, body: Json) -> Option<Json> {
        let mut store = self.0.lock().unwrap();
        let mut path = url.split('?').next()?.to_owned();
        if method == "POST" {
            let id = IDS.iter().find_map(|pointer| body.pointer(pointer))?;
            path += &format!("/{}", id.as_str().map_or(id.to_string(), Into::into));
        }
        let path = path.split('/').map(normal).collect::<Vec<_>>().join("/");
        if method != "GET" {
            store.writes += 1;
            if EXISTING
                .iter()
                .any(|existing| format!("{path}/").starts_with(&format!("{existing}/")))
            {
                store.trespasses.push(format!("{method} {path}"));
            }
        }
        match method {
            "GET" if path == "/users" => Some(store.objects.values().cloned().collect()),
            "GET" => store.objects.get(&path).cloned(),
            "DELETE" => store.objects.remove(&path),
            _ => Some(store.objects.entry(path).insert_entry(body).get().clone()),
        }
    }

    pub(crate) fn writes(&self) -> usize {
        self.0.lock().unwrap().writes
    }

    pub(crate) fn trespasses(&self) -> Vec<String> {
        self.0.lock().unwrap().trespasses.clone()
    }
}

fn normal(id: &str) -> String {
    let digits: String = id.chars().take_while(char::is_ascii_digit).collect();
    if digits.is_empty() { id.to_lowercase() } else { digits }
}

/// One example of `names.txt`. Its block is `restapi_object.it`.
pub(crate) struct Case {
    pub(crate) heading: &'static str,
    /// What the report says of it, if it is not to be probed.
    pub(crate) refusal: Option<&'static str>,
    pub(crate) hcl: String,
}

pub(crate) fn cases(uri: &str) -> Vec<Case> {
    let case = |text: &'static str| {
        let (heading, rest) = text.split_once('\n').unwrap();
        let (outcome, blocks) = rest.split_once('\n').unwrap();
        Case { heading, refusal: outcome.strip_prefix("refused: "), hcl: provider(uri) + blocks }
    };
    include_str!("names.txt").split("\n== ").skip(1).map(case).collect()
}

pub(crate) fn provider(uri: &str) -> String {
    format!(
        r#"variable "uri" {{ default = "{uri}" }}
           provider "restapi" {{
             uri                  = var.uri
             write_returns_object = true
           }}
        "#
    )
}
