//! Resources whose requests are declared.

use std::convert::identity;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value as Json, json};
use trueform::http::{Client, Paging};
use trueform::rest::Rest;
use trueform::{Context, Object, Plan, Resource, Result, Secret, Unreadable};
use trueform_test::Action;

use crate::server::{Server, answer, serve};

#[derive(Resource)]
#[tf(rest = "/projects/{project}/queues/{id}", api_case = "camelCase")]
struct Queue {
    #[tf(id, replace)]
    project: String,
    #[tf(output, id)]
    id: String,
    display_name: String,
    note: Option<String>,
    #[tf(default, update_only, cleared = empty)]
    is_paused: bool,
}

impl Rest for Queue {}

fn queue(arguments: &str) -> String {
    format!("resource \"acme_queue\" \"q\" {{\nproject = \"a/b\"\n{arguments}\n}}")
}

#[test]
fn a_resource_with_no_methods_has_a_whole_life() {
    let server = serve(|_, _| None);
    let mut test = server.test(identity, |acme| acme.resource::<Queue>().data_source_of::<Queue>());
    test.apply(&queue("display_name = \"Jobs\"\nnote = \"n\""));
    let (collection, object) = ("POST /projects/a%2Fb/queues", "PATCH /projects/a%2Fb/queues/1");
    let created = json!({ "displayName": "Jobs", "note": "n" });
    assert_eq!(server.writes(), json!([collection, created, object, { "isPaused": false }]));

    let lookup = "data \"acme_queue\" \"q\" {\nproject = \"a/b\"\nid = acme_queue.q.id\n}";
    test.apply(&format!("{}\n{lookup}", queue("display_name = \"Jobs\"")));
    assert_eq!(server.writes(), json!([object, { "note": null }]));
    test.check("data.acme_queue.q.display_name == \"Jobs\"");
    test.plan_fails(&lookup.replace("acme_queue.q.id", "7"), "cannot find");

    let config = queue("display_name = \"Jobs\"");
    test.apply(&config);
    test.apply_outside("");
    test.plan(&config).expect(&[("acme_queue.q", Action::Create)]);
}

#[test]
fn a_create_is_not_repeated_for_a_fault_that_follows_it() {
    let server = serve(|asked, _| asked.line.starts_with("PATCH").then(|| answer(503, Json::Null)));
    let mut test = server.test(identity, |acme| acme.resource::<Queue>());
    test.apply_fails(&queue("display_name = \"Jobs\""), "503");
    test.check("acme_queue.q.id == \"1\"");
    assert_eq!(server.lines().iter().filter(|line| line.starts_with("POST")).count(), 1);
}

#[test]
fn a_create_is_repeated_with_its_key_and_after_the_wait_that_is_asked_for() {
    let throttled = answer(429, Json::Null).with("Retry-After", "300");
    let mut faults = vec![answer(504, Json::Null), throttled];
    let server = serve(move |_, _| faults.pop());
    let mut test =
        server.test(|api| api.idempotency_header("Key"), |acme| acme.resource::<Queue>());
    test.apply(&queue("display_name = \"Jobs\""));
    let keys: Vec<_> = server.asked()[..3].iter().map(|it| it.header("Key").to_owned()).collect();
    assert!(keys[0].len() == 36 && keys.iter().all(|key| *key == keys[0]), "{keys:?}");
}

#[test]
fn requests_are_spaced_as_the_rate_says() {
    const MINUTE: Duration = Duration::from_mins(1);
    let server = serve(|_, _| None);
    let mut test = server.test(|api| api.rate(2, MINUTE), |acme| acme.resource::<Queue>());
    let virtual_time = async || tokio::time::Instant::now();
    let start = test.block_on(virtual_time());
    // A create, an update and a read.
    test.apply(&queue("display_name = \"Jobs\""));
    assert!(test.block_on(virtual_time()) - start >= MINUTE);
}

#[test]
fn a_server_that_is_down_is_an_error_with_its_reason() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = serve(|_, _| None);
    server.url = format!("http://{closed}");
    let mut test = server.test(identity, |acme| acme.resource::<Queue>());
    test.apply_fails(&queue("display_name = \"Jobs\""), "cannot connect");
}

#[derive(Resource)]
#[tf(rest(path = "/keys/{id}", rotate = "/keys/{id}/rotate", body_in = "key", reply_in = "key"))]
struct Key {
    #[tf(output, id)]
    id: u64,
    name: String,
    generation: Unreadable<Option<u32>>,
    #[tf(output, once, follows(generation))]
    secret: Option<Secret<String>>,
}

impl Rest for Key {}

#[test]
fn a_secret_is_kept_until_an_update_rotates_it() {
    let mut name = Json::Null;
    let mut rotations = ["second", ""].into_iter();
    let server = Server::start(move |asked| {
        if !asked.body["key"]["name"].is_null() {
            name = asked.body["key"]["name"].clone();
        }
        let key = match asked.line.as_str() {
            "POST /keys" => json!({ "id": 1, "secret": "first" }),
            "POST /keys/1/rotate" => json!({ "secret": rotations.next() }),
            "DELETE /keys/1" => std::mem::take(&mut name),
            _ if name.is_null() => return answer(404, Json::Null),
            _ => json!({ "id": 1, "name": name, "secret": "****" }),
        };
        answer(200, json!({ "key": key }))
    });
    let key = |name: &str, generation: u32| {
        format!("resource \"acme_key\" \"k\" {{\nname = \"{name}\"\ngeneration = {generation}\n}}")
    };
    let mut test = server.test(identity, |acme| acme.resource::<Key>());
    test.apply(&key("a", 1));
    test.apply(&key("b", 1));
    test.check("acme_key.k.secret == \"first\"");
    test.apply(&key("b", 2));
    test.check("acme_key.k.secret == \"second\"");
    let named = |name| json!({ "key": { "name": name } });
    let writes =
        json!(["POST /keys", named("a"), "PATCH /keys/1", named("b"), "POST /keys/1/rotate", null]);
    assert_eq!(server.writes(), writes);
    test.apply_fails(&key("b", 3), "the API shows only once");
}

#[derive(Resource)]
#[tf(singleton, rest(path = "/settings", update = "PUT"), send_all)]
struct Settings {
    banner: Option<String>,
    #[tf(server_default)]
    theme: String,
    #[tf(server_default = 5)]
    retries: u32,
}

impl Rest for Settings {}

#[test]
fn a_singleton_is_taken_over_and_left_behind() {
    let server = serve(|_, store| {
        store
            .objects
            .entry("/settings".into())
            .or_insert(json!({ "banner": "old", "theme": "dark", "retries": 9 }));
        None
    });
    let mut test =
        server.test(identity, |acme| acme.resource::<Settings>().data_source_of::<Settings>());
    test.apply("resource \"acme_settings\" \"s\" {}");
    test.check("acme_settings.s.theme == \"dark\"");
    test.import("acme_settings.s", "\"acme_settings\"").expect(&[]);
    test.apply("resource \"acme_settings\" \"s\" { banner = \"new\" }");
    test.apply("data \"acme_settings\" \"s\" {}");
    test.check("data.acme_settings.s.theme == \"dark\"");
    let created = json!({ "banner": null, "retries": 5 });
    let updated = json!({ "banner": "new", "theme": "dark", "retries": 5 });
    assert_eq!(server.writes(), json!(["PUT /settings", created, "PUT /settings", updated]));
}

#[derive(Clone, Debug, PartialEq, Object)]
struct Scope {
    folder: String,
}

#[derive(Resource)]
#[tf(rest(path = "/folders/{folder}/pins/{id}", update = none))]
struct Pin {
    #[tf(flatten, id, parent)]
    scope: Scope,
    #[tf(output, id, unique)]
    id: u64,
    text: String,
}

impl Rest for Pin {}

#[test]
fn a_child_follows_a_rename_and_no_move() {
    let server = serve(|asked, store| {
        if asked.line == "GET /folders/renamed/pins/1"
            && let Some(pin) = store.objects.remove("/folders/first/pins/1")
        {
            store.objects.insert("/folders/renamed/pins/1".into(), pin);
        }
        None
    });
    let pin = |folder: &str| {
        format!("resource \"acme_pin\" \"p\" {{\nfolder = \"{folder}\"\ntext = \"ours\"\n}}")
    };
    let mut test = server.test(identity, |acme| acme.resource::<Pin>());
    test.apply(&pin("first"));
    server.asked();
    test.apply(&pin("renamed"));
    test.apply_fails(&pin("other"), "only when the parent is renamed");
    test.check("acme_pin.p.folder == \"renamed\"");
    assert_eq!(server.writes(), json!([]));
    test.plan(&pin("renamed").replace("ours", "new")).expect(&[("acme_pin.p", Action::Replace)]);
}

#[derive(Resource)]
#[tf(rest = "/disks/{id}", conflicts_with(source.image.tag, common.note))]
struct Disk {
    #[tf(output, id)]
    id: u64,
    #[tf(flatten)]
    common: Common,
    source: Source,
}

#[derive(Object)]
struct Common {
    name: String,
    note: Option<String>,
}

#[derive(Object)]
#[tf(tag = "kind", replace_on_switch)]
enum Source {
    Blank,
    Image { name: String, tag: Option<String> },
}

impl Rest for Disk {}

fn disk(source: &str, more: &str) -> String {
    let other = "resource \"terraform_data\" \"later\" { input = \"x\" }";
    format!(
        "resource \"acme_disk\" \"d\" {{\nname = \"d\"\nsource = {{ {source} }}\n{more}\n}}\n{other}"
    )
}

#[test]
fn only_a_switch_of_variant_replaces() {
    let server = serve(|_, _| None);
    let mut test = server.test(identity, |acme| acme.resource::<Disk>());
    test.apply(&disk("blank = {}", ""));
    test.apply(&disk("blank = {}", "note = \"n\""));
    let created = json!({ "name": "d", "source": { "kind": "blank" } });
    assert_eq!(server.writes(), json!(["POST /disks", created, "PATCH /disks/1", { "note": "n" }]));
    test.import("acme_disk.d", "1").expect(&[]);

    let image = disk("image = { name = \"a\" }", "");
    test.plan(&image).expect(&[("acme_disk.d", Action::Replace)]);
    test.apply(&image);
    let unknown =
        disk("image = { name = terraform_data.later.output }", "").replace("\"x\"", "\"y\"");
    test.apply(&unknown);
    test.check("acme_disk.d.id == 2 && acme_disk.d.source.image.name == \"y\"");

    test.plan_fails(&disk("", ""), "set exactly one of `blank`, `image`");
    test.plan_fails(&disk("blank = {}, image = { name = \"a\" }", ""), "set exactly one");
    let both = disk("image = { name = \"a\", tag = \"t\" }", "note = \"n\"");
    test.plan_fails(&both, "`source.image.tag`: cannot be set together with `note`");
}

#[test]
fn the_probe_finds_nothing_in_declared_resources() {
    let server = serve(|_, _| None);
    let test = server.test(identity, |acme| acme.resource::<Disk>());
    test.probe(
        "resource \"acme_disk\" \"d\" {\nname = \"d\"\nsource = { image = { name = \"a\" } }\n}",
    );
}

#[derive(Resource)]
#[tf(rest(path = "/flags/{name}", create = "PUT"))]
struct Flag {
    #[tf(id, replace)]
    name: String,
    value: String,
}

impl Rest for Flag {}

#[test]
fn a_put_does_not_take_over_an_object_that_exists() {
    let server = Server::start(|_| answer(200, json!({ "value": "theirs" })));
    let mut test = server.test(identity, |acme| acme.resource::<Flag>());
    let flag = "resource \"acme_flag\" \"f\" {\nname = \"beta\"\nvalue = \"ours\"\n}";
    test.apply_fails(flag, "it already exists. To manage it, import \"beta\"");
    assert_eq!(server.writes(), json!([]));
}

#[derive(Resource)]
#[tf(rest(path = "/roles/{name}", create = "POST", update_type = "application/merge-patch+json"))]
struct Role {
    #[tf(id, replace)]
    name: String,
    rights: String,
}

impl Rest for Role {}

fn role(rights: &str) -> String {
    format!("resource \"acme_role\" \"r\" {{\nname = \"ops\"\nrights = \"{rights}\"\n}}")
}

#[test]
fn a_post_to_an_objects_own_path_does_not_take_it_over() {
    let server = Server::start(|_| answer(200, json!({ "rights": "theirs" })));
    let mut test = server.test(identity, |acme| acme.resource::<Role>());
    test.apply_fails(&role("ours"), "it already exists. To manage it, import \"ops\"");
    assert_eq!(server.writes(), json!([]));
}

#[test]
fn an_object_is_read_from_the_clients_envelope_and_updated_with_its_own_media_type() {
    let mut stored = Json::Null;
    let server = Server::start(move |asked| {
        if !asked.line.starts_with("GET") {
            stored = asked.body.clone();
        } else if stored.is_null() {
            return answer(404, Json::Null);
        }
        answer(200, json!({ "rights": "of the caller", "data": stored }))
    });
    let mut test = server.test(|api| api.envelope("data"), |acme| acme.resource::<Role>());
    test.apply(&role("read"));
    test.apply(&role("write"));
    let asked = server.asked();
    let writes = asked.iter().filter(|it| !it.line.starts_with("GET"));
    let types: Vec<_> = writes.map(|it| it.header("Content-Type")).collect();
    assert_eq!(types, ["application/json", "application/merge-patch+json"]);
}

#[derive(Resource)]
#[tf(rest(path = "/rules/{name}", read = listed, update = none, paging = Paging::offset("skip")))]
struct Rule {
    #[tf(id)]
    name: String,
}

impl Rest for Rule {}

#[test]
fn a_list_can_have_pages_of_its_own_kind() {
    let mut exists = false;
    let server = Server::start(move |asked| {
        exists = asked.line.starts_with("POST") || exists && asked.line.starts_with("GET");
        match asked.line.as_str() {
            "GET /rules" => answer(200, json!([{ "name": "other" }])),
            "GET /rules?skip=1" if exists => answer(200, json!([{ "name": "ours" }])),
            _ => answer(200, json!([])),
        }
    });
    let mut test = server.test(identity, |acme| acme.resource::<Rule>());
    test.apply("resource \"acme_rule\" \"r\" { name = \"ours\" }");
    assert!(server.lines().iter().any(|line| line == "GET /rules?skip=1"));
}

#[derive(Resource)]
#[tf(rest = "/volumes/{id}")]
struct Volume {
    #[tf(output, id)]
    id: u64,
    size: u32,
    #[tf(flatten)]
    common: Common,
}

impl Rest for Volume {
    async fn review_plan(cx: &Context<Client>, plan: Plan<'_, Self>) -> Result<()> {
        if cx.get("/names-are-fixed").fetch().await? {
            plan.at(Self::COMMON).replace();
        }
        Ok(())
    }

    async fn resolve_import(_: &Context<Client>, text: &str) -> Result<Option<u64>> {
        Ok(text.strip_prefix("volume-").map(str::parse).transpose()?)
    }
}

#[test]
fn hooks_work_beside_declared_requests_and_on_a_flattened_field() {
    let server = serve(|asked, _| asked.line.ends_with("fixed").then(|| answer(200, true.into())));
    let volume = |name: &str, size: u32| {
        format!("resource \"acme_volume\" \"v\" {{\nname = \"{name}\"\nsize = {size}\n}}")
    };
    let mut test = server.test(identity, |acme| acme.resource::<Volume>());
    test.apply(&volume("a", 1));
    test.import("acme_volume.v", "\"volume-1\"").expect(&[]);
    test.plan(&volume("a", 2)).expect(&[("acme_volume.v", Action::Update)]);
    test.plan(&volume("b", 1)).expect(&[("acme_volume.v", Action::Replace)]);
}

#[derive(Resource)]
#[tf(rest(path = "/folders/{name}", create = "PUT"))]
struct Folder {
    #[tf(id, renamable)]
    name: String,
}

impl Rest for Folder {}

/// Folders, whose pins move with them. An old name is not found. A read fails while `is_failing`.
fn folders(is_failing: Arc<AtomicBool>) -> Server {
    serve(move |asked, store| match asked.line.split_once(' ').unwrap() {
        ("PUT", path) => {
            store.objects.insert(path.into(), json!({}));
            Some(answer(204, Json::Null))
        }
        ("PATCH", old) => {
            let new = format!("/folders/{}", asked.body["name"].as_str().unwrap());
            let objects = std::mem::take(&mut store.objects).into_iter();
            store.objects =
                objects.map(|(path, object)| (path.replace(old, &new), object)).collect();
            Some(answer(204, Json::Null))
        }
        ("GET", "/folders/b/pins/1") if is_failing.load(Ordering::Relaxed) => {
            Some(answer(500, Json::Null))
        }
        _ => None,
    })
}

fn pinned(folder: &str, text: &str) -> String {
    format!(
        r#"
        resource "acme_folder" "f" {{ name = "{folder}" }}
        resource "acme_pin" "p" {{
          folder = acme_folder.f.name
          text   = "{text}"
          lifecycle {{ create_before_destroy = true }}
        }}"#
    )
}

#[test]
fn a_child_that_a_rename_left_behind_is_neither_forgotten_nor_spared_its_delete() {
    let is_failing = Arc::new(AtomicBool::new(false));
    let server = folders(is_failing.clone());
    let mut test = server.test(identity, |acme| acme.resource::<Folder>().resource::<Pin>());
    test.apply(&pinned("a", "ours"));
    is_failing.store(true, Ordering::Relaxed);
    test.apply_fails(&pinned("b", "ours"), "500");
    test.check("acme_folder.f.name == \"b\" && acme_pin.p.folder == \"a\"");
    is_failing.store(false, Ordering::Relaxed);
    test.plan(&pinned("b", "ours")).expect(&[]);

    server.asked();
    test.apply(&pinned("c", "new"));
    assert!(server.lines().contains(&"DELETE /folders/c/pins/1".to_owned()));
}

/// The API keeps only the greatest of its levels.
#[derive(Resource)]
#[tf(rest = "/grants/{id}")]
struct Grant {
    #[tf(output, id)]
    id: u64,
    name: String,
    #[tf(unordered, size = 1.., one_of = ["read", "write"])]
    #[tf(compare_by = |it: &Vec<String>| it.iter().max().cloned())]
    levels: Vec<String>,
}

impl Rest for Grant {}

#[test]
fn the_probe_takes_no_respelling_for_a_change_that_was_missed() {
    let server = serve(|asked, store| {
        let mut asked = asked.clone();
        if let Some(Json::Array(levels)) = asked.body.get_mut("levels")
            && levels.contains(&"write".into())
        {
            *levels = vec!["write".into()];
        }
        Some(store.respond(&asked))
    });
    let test = server.test(identity, |acme| acme.resource::<Grant>());
    test.probe("resource \"acme_grant\" \"g\" {\nname = \"g\"\nlevels = [\"read\", \"write\"]\n}");
}
