//! A pretend API for the restapi provider.
//!
//! Groups and users are made by an upsert, under names that ignore case and take `_` for `-`. A
//! group that a user names cannot be deleted. A disk gets its id from the server.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value as Json;
use tiny_http::{Method, Request, Response, Server};

pub(crate) struct Cloud {
    url: String,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// By canonical path.
    pub(crate) objects: BTreeMap<String, Json>,
    pub(crate) deleted: Vec<(String, Json)>,
    pub(crate) stall: Option<Stall>,
    /// The request that [`Contents::stall`] has left unanswered.
    pub(crate) stalled: Option<Request>,
    disks_made: usize,
}

/// A write that will get no reply, so that a run can be killed just there.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    pub(crate) writes_before: usize,
    pub(crate) takes_effect: bool,
}

pub(crate) fn canonical(path: &str) -> String {
    path.to_lowercase().replace('_', "-")
}

/// A resource that is made by an upsert. `data` is an expression.
pub(crate) fn named_object(label: &str, collection: &str, name: &str, data: &str) -> String {
    let naming = format!(
        "object_id = {name:?}\ncreate_method = \"PUT\"\ncreate_path = \"{collection}/{{id}}\"\n"
    );
    resource(label, collection, &naming, data)
}

/// A resource that gets its id from the server.
pub(crate) fn disk(label: &str, data: &str) -> String {
    resource(label, "/disks", "", data)
}

/// Without `ignore_server_additions`, the provider fails to read an object that is gone.
fn resource(label: &str, collection: &str, naming: &str, data: &str) -> String {
    format!(
        "resource \"restapi_object\" {label:?} {{\npath = {collection:?}\n{naming}\
         ignore_server_additions = true\ndata = jsonencode({data})\n}}\n"
    )
}

impl Cloud {
    /// It runs until the tests end.
    pub(crate) fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.server_addr());
        let contents = Arc::<Mutex<Contents>>::default();
        let served = contents.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                served.lock().unwrap().serve(request, body);
            }
        });
        Self { url, contents }
    }

    /// The `provider` block that reaches it. Connections are closed, because the server can leave
    /// a new one waiting behind those that are kept open.
    pub(crate) fn provider(&self) -> String {
        let settings = "create_returns_object = true\nheaders = { Connection = \"close\" }";
        format!("provider \"restapi\" {{\nuri = {:?}\n{settings}\n}}\n", self.url)
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }
}

impl Contents {
    fn serve(&mut self, request: Request, body: Json) {
        let (method, path) = (request.method().clone(), canonical(request.url()));
        // The client was killed part-way through its request.
        if matches!(method, Method::Put | Method::Post) && !body.is_object() {
            return;
        }
        if method != Method::Get
            && let Some(mut stall) = self.stall.take()
        {
            if stall.writes_before == 0 {
                if stall.takes_effect {
                    self.answer(&method, path, body);
                }
                self.stalled = Some(request);
                return;
            }
            stall.writes_before -= 1;
            self.stall = Some(stall);
        }
        let (status, reply) = self.answer(&method, path, body);
        let _ = request.respond(Response::from_string(reply).with_status_code(status));
    }

    fn answer(&mut self, method: &Method, mut path: String, mut body: Json) -> (u16, String) {
        if *method == Method::Post {
            self.disks_made += 1;
            path = format!("{path}/disk-{}", self.disks_made);
        }
        if matches!(method, Method::Put | Method::Post) {
            if let Some(id) = path.strip_prefix("/disks/") {
                body["id"] = id.into();
            }
            self.objects.insert(path.clone(), body);
        }
        let Some(object) = self.objects.get(&path).cloned() else { return (404, "{}".into()) };
        if *method == Method::Delete {
            if self.is_in_use(&path) {
                return (409, r#"{"error": "in use"}"#.into());
            }
            self.objects.remove(&path);
            self.deleted.push((path, object.clone()));
        }
        (200, object.to_string())
    }

    fn is_in_use(&self, path: &str) -> bool {
        let mut groups = self.objects.values().filter_map(|user| user["group"].as_str());
        groups.any(|group| canonical(&format!("/groups/{group}")) == path)
    }
}
