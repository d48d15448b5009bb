//! A small API to develop against. `cargo run --example fake_api` serves it.
//!
//! Each path such as `/notes` is a collection of JSON objects, which it keeps in memory.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

const AUTHORIZATION: &str = "Bearer let-me-in";
const PAGE_SIZE: usize = 2;

#[derive(Default)]
struct Api {
    collections: BTreeMap<String, BTreeMap<u64, Value>>,
    last_id: u64,
}

impl Api {
    fn answer(&mut self, method: &str, url: &str, mut body: Value) -> Option<Value> {
        let (path, page) = url.split_once("?page=").unwrap_or((url, "1"));
        let mut segments = path.split('/').skip(1);
        let name = segments.next()?;
        let objects = self.collections.entry(name.to_owned()).or_default();
        let id = segments.next().map(str::parse).transpose().ok()?;
        match (method, id) {
            ("POST", None) if body.is_object() => {
                self.last_id += 1;
                body["id"] = self.last_id.into();
                objects.insert(self.last_id, body.clone());
                if name == "keys" {
                    // No later reply has this.
                    body["secret"] = format!("secret-{}", self.last_id).into();
                }
                Some(body)
            }
            ("GET", None) => {
                let earlier = page.parse::<usize>().ok()?.checked_sub(1)?;
                let rest = objects.values().skip(earlier.saturating_mul(PAGE_SIZE));
                Some(rest.take(PAGE_SIZE).cloned().collect())
            }
            ("GET", Some(id)) => objects.get(&id).cloned(),
            ("PATCH", Some(id)) => {
                let object = objects.get_mut(&id)?;
                object.as_object_mut()?.append(body.as_object_mut()?);
                Some(object.clone())
            }
            ("DELETE", Some(id)) => objects.remove(&id),
            _ => None,
        }
    }

    fn handle(&mut self, request: &mut Request) -> (u16, Value) {
        let mut headers = request.headers().iter();
        if !headers.any(|it| it.field.equiv("Authorization") && it.value == AUTHORIZATION) {
            return (401, json!({ "message": "wrong token" }));
        }
        let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        match self.answer(request.method().as_str(), request.url(), body) {
            Some(reply) => (200, reply),
            None => (404, json!({ "message": "not found" })),
        }
    }
}

/// Serves on `address`, in a thread of its own, and returns the API's URL.
pub fn start(address: &str) -> String {
    let server = Server::http(address).expect("cannot listen on that address");
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        let mut api = Api::default();
        for mut request in server.incoming_requests() {
            let (status, reply) = api.handle(&mut request);
            let response = Response::from_string(reply.to_string());
            let _ = request.respond(response.with_status_code(status));
        }
    });
    url
}

#[cfg_attr(test, allow(dead_code))]
fn main() {
    let address = std::env::args().nth(1);
    println!("{}", start(address.as_deref().unwrap_or("127.0.0.1:8642")));
    loop {
        std::thread::park();
    }
}
