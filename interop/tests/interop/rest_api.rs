//! trueform with a Go provider that speaks protocol 6, against a server in this process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use tiny_http::{Method, Request, Response, Server};

use crate::harness::{Cli, Project};

const CONFIG: &str = r#"
provider "restapi" {
  uri                  = "http://ADDRESS"
  write_returns_object = true
}
resource "restapi_object" "user" {
  path = "/users"
  data = jsonencode({ id = "7", name = "Ann", team = "storage" })
}
"#;

pub(crate) type Objects = Arc<Mutex<BTreeMap<String, Json>>>;

/// Keeps JSON objects by path until the tests end, and returns its address.
pub(crate) fn serve(objects: Objects) -> String {
    serve_watched(objects, |_| {})
}

/// As [`serve`], and shows each request to `watch` before answering it.
pub(crate) fn serve_watched(objects: Objects, watch: impl Fn(&Request) + Send + 'static) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            watch(&request);
            let body: Json = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let mut objects = objects.lock().unwrap();
            let mut path = request.url().to_owned();
            if *request.method() == Method::Post {
                path = format!("{path}/{}", body["id"].as_str().unwrap_or_default());
            }
            if matches!(request.method(), Method::Post | Method::Put) {
                objects.insert(path.clone(), body);
            }
            let found = match request.method() {
                Method::Delete => objects.remove(&path),
                _ => objects.get(&path).cloned(),
            };
            let status = if found.is_some() { 200 } else { 404 };
            let reply = Response::from_string(found.unwrap_or_default().to_string());
            // The client may have been killed.
            let _ = request.respond(reply.with_status_code(status));
        }
    });
    address
}

#[test]
fn an_object_is_created_updated_and_deleted() {
    let objects = Objects::default();
    let stored = || json!(*objects.lock().unwrap());
    let mut project =
        Project::new(Cli::Trueform, &CONFIG.replace("ADDRESS", &serve(objects.clone())));
    project.init();
    project.apply().has("1 added");
    assert_eq!(stored(), json!({ "/users/7": { "id": "7", "name": "Ann", "team": "storage" } }));

    project.edit("storage", "network");
    project.apply().has(r#"~ team = "storage" -> "network""#).has("0 added, 1 changed");
    assert_eq!(stored()["/users/7"]["team"], "network");
    for cli in [Cli::Terraform, Cli::Trueform] {
        project.cli = cli;
        project.plans_nothing();
    }

    project.destroy().has("1 destroyed");
    assert_eq!(stored(), json!({}));
}
