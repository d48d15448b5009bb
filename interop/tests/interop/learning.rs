//! `trueform learn`, on a provider whose server has a habit for each declaration.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value as Json, json};
use tiny_http::{Header, Method, Response, Server};

use crate::cargo::{self, repository};
use crate::harness::{Cli, Output, Project};

const AS_DOCUMENTED: &str = include_str!("../../learn/note.rs");
const AS_LEARNT: &str = include_str!("../../learn/note.learnt.rs");
const TOKEN: &str = "let-me-in";

type Notes = Arc<Mutex<BTreeMap<String, Json>>>;

/// Sets what `body` has on `note`. As in Go, a null changes nothing.
fn store(note: &mut Json, body: &Json, ignored: &[&str]) {
    for (key, value) in body.as_object().unwrap() {
        note[key] = match (key.as_str(), value) {
            _ if ignored.contains(&key.as_str()) || value.is_null() => continue,
            ("mood", Json::String(text)) => json!(text.to_lowercase()),
            ("priority", _) if *value == -1 => json!(5),
            ("tags", Json::Array(tags)) => {
                let mut tags = tags.clone();
                tags.sort_by_key(Json::to_string);
                tags.into()
            }
            _ => value.clone(),
        };
    }
}

fn answer(
    notes: &mut BTreeMap<String, Json>,
    method: &Method,
    url: &str,
    body: &Json,
) -> Option<Json> {
    match method {
        Method::Get if url == "/notes" => Some(json!([])),
        Method::Post => {
            let id = fastrand::u32(..);
            let mut note = json!({ "id": id, "priority": 5, "pinned": false, "footer": "" });
            store(&mut note, body, &["password", "footer", "pinned"]);
            notes.insert(format!("/notes/{id}"), note.clone());
            note["ticket"] = json!(format!("t-{id}"));
            Some(note)
        }
        Method::Patch => {
            let note = notes.get_mut(url)?;
            store(note, body, &["password", "footer", "flavour"]);
            Some(note.clone())
        }
        Method::Delete => notes.remove(url),
        _ => notes.get(url).cloned(),
    }
}

fn serve(notes: Notes) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let reply = answer(&mut notes.lock().unwrap(), request.method(), request.url(), &body);
            let status = if reply.is_some() { 200 } else { 404 };
            let response = Response::from_string(reply.unwrap_or(json!({})).to_string());
            let json: Header = "Content-Type: application/json".parse().unwrap();
            drop(request.respond(response.with_status_code(status).with_header(json)));
        }
    });
    url
}

/// Runs `learn` in a provider's folder. It may take longer than the harness has patience.
pub(crate) fn learn(project: &Project, folder: &str, flags: &[&str]) -> (Option<i32>, Output) {
    let chdir = format!("-chdir={folder}");
    let mut running = project.spawn(&[&[&*chdir, "learn", "-auto-approve"], flags].concat());
    while running.is_running() {
        std::thread::sleep(Duration::from_millis(100));
    }
    running.wait()
}

#[test]
fn each_habit_is_declared_and_a_lost_write_is_not_hidden() {
    let notes = Notes::default();
    let mut project = Project::new(Cli::Trueform, "");
    project.env = cargo::env();
    project.run(&["new", "habits"], 0);
    let folder = "terraform-provider-habits";
    let file = |name: &str| format!("{folder}/{name}");
    fs::copy(repository().join("Cargo.lock"), project.path(&file("Cargo.lock"))).unwrap();
    let settings = project.read(&file("examples/provider/provider.tf"));
    let settings = settings.replace("http://127.0.0.1:8642", &serve(notes.clone()));
    project.write(&file("examples/provider/provider.tf"), &settings);
    let example = "resource \"habits_note\" \"a\" {\n  name = \"milk\"\n}\n";
    project.write(&file("examples/resources/habits_note/resource.tf"), example);
    project.write(&file("src/note.rs"), AS_DOCUMENTED);

    project.run(&[&format!("-chdir={folder}"), "learn", "-type=habits_nose"], 1).has("habits_nose");
    let (status, output) = learn(&project, folder, &[]);
    assert_eq!(project.read(&file("src/note.rs")), AS_LEARNT, "{}", output.0);
    assert_eq!(status, Some(2));
    output
        .has("habits_note.mood: `ignore_case` On a create with mood =")
        .has("[medium] habits_note (footer)")
        .has("footer: `update_only` was tried, but the fault stayed.")
        .has("1 finding left.")
        .lacks("left behind")
        .lacks(TOKEN);

    project.write(&file("probe.waivers"), "habits_note * footer\n");
    let (status, output) = learn(&project, folder, &["-time=10s"]);
    output.has("0 edits made, 0 findings left.");
    assert_eq!(status, Some(0));
    assert!(notes.lock().unwrap().is_empty());
}
