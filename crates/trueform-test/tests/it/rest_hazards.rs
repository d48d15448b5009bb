//! Declarations and APIs with which a declared request could lose an object or a value.

use std::collections::BTreeMap;
use std::convert::identity;

use serde_json::{Value as Json, json};
use trueform::http::HttpError;
use trueform::rest::Rest;
use trueform::{Enum, ErrorKind, Object, Resource, Secret, Unreadable, WriteOnly};

use crate::server::{Server, answer, serve};

pub(crate) fn block(kind: &str, arguments: &[&str]) -> String {
    format!("resource \"acme_{kind}\" \"it\" {{\n{}\n}}", arguments.join("\n"))
}

/// Neither of the inputs in its path can really be renamed.
#[derive(Resource)]
#[tf(rest = "/{kind}/{project}/{id}")]
struct Careless {
    #[tf(id, renamable, in_url)]
    kind: Kind,
    #[tf(id, renamable)]
    project: String,
    #[tf(output, id)]
    id: u64,
    note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Enum)]
#[tf(api_case = "kebab-case")]
enum Kind {
    LoadBalancer,
    Disk,
}

impl Rest for Careless {}

#[test]
fn an_id_that_the_api_did_not_change_stays_in_the_state() {
    let server = serve(|asked, store| {
        store.objects.insert("/load-balancer/taken/1".into(), json!({ "id": 1, "note": "theirs" }));
        asked.line.starts_with("PATCH").then(|| answer(204, Json::Null))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Careless>());
    let config = block("careless", &["kind = \"load_balancer\"", "project = \"ours\""]);
    test.apply(&config);
    assert_eq!(server.lines()[0], "POST /load-balancer/ours");
    test.apply_fails(&config.replace("load_balancer", "disk"), "no request can change this");
    for project in ["free", "taken"] {
        test.apply_fails(&config.replace("ours", project), "the update did not rename");
    }
    test.plan(&config).expect(&[]);
}

#[test]
fn no_classifier_repeats_a_create_that_may_have_worked() {
    let server = serve(|_, _| Some(answer(503, Json::Null)));
    let mut test = server.test(identity, |acme| {
        acme.classify(|_: &HttpError| ErrorKind::Retryable).resource::<Careless>()
    });
    let config = block("careless", &["kind = \"disk\"", "project = \"p\""]);
    test.apply_fails(&config, "may have carried this out");
    assert_eq!(server.lines(), ["POST /disk/p"]);
}

#[derive(Resource)]
#[tf(rest = "/groups/{name}")]
struct Group {
    #[tf(id, replace, ignore_case)]
    name: String,
}

impl Rest for Group {}

#[test]
fn a_path_has_the_apis_spelling_of_an_id() {
    let server = serve(|asked, store| {
        let name = asked.body["name"].as_str()?.to_lowercase();
        store.objects.insert(format!("/groups/{name}"), json!({ "name": name }));
        Some(answer(201, json!({ "name": name })))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Group>());
    test.apply(&block("group", &["name = \"Admins\""]));
    test.check("acme_group.it.name == \"Admins\"");
    test.apply("");
    assert_eq!(server.writes()[2], "DELETE /groups/admins");
}

#[derive(Resource)]
#[tf(rest = "/users/{id}", send_all, cleared = empty)]
struct User {
    #[tf(output, id)]
    id: u64,
    quota: Option<u32>,
    login: Login,
    #[tf(flatten)]
    contact: Contact,
    #[tf(output, once)]
    token: Option<Secret<String>>,
}

#[derive(Object)]
struct Login {
    #[tf(in_url)]
    version: Unreadable<u32>,
    #[tf(follows(version), update_only)]
    password: WriteOnly<String>,
}

#[derive(Object)]
enum Contact {
    Mail(String),
    Phone(String),
}

impl Rest for User {}

#[test]
fn each_value_is_sent_when_it_is_due_and_no_sooner() {
    let mut is_lagging = true;
    let server = serve(move |asked, store| match asked.line.as_str() {
        "POST /users" => {
            store.respond(asked);
            Some(answer(201, json!({ "id": 1, "token": "shown-once" })))
        }
        "PATCH /users/1" if std::mem::take(&mut is_lagging) => Some(answer(404, Json::Null)),
        _ => None,
    });
    let user = |rest: &[&str]| {
        block("user", &[&["login = { version = 1, password = \"hunter2\" }"], rest].concat())
    };
    let mut test = server.test(identity, |acme| acme.resource::<User>());
    test.apply(&user(&["quota = 5", "mail = \"m\""]));
    test.check("acme_user.it.token == \"shown-once\"");
    assert_eq!(server.writes()[5]["login"], json!({ "password": "hunter2" }));

    test.apply(&user(&["phone = \"p\""]));
    assert_eq!(server.writes()[1], json!({ "quota": 0, "login": {}, "mail": null, "phone": "p" }));
    test.apply(&user(&["phone = \"p\"", "quota = 0"]));
    assert_eq!(server.writes(), json!([]));
}

#[derive(Resource)]
#[tf(rest = "/tagged/{id}?project={project}", merge_patch)]
struct Tagged {
    #[tf(id, replace)]
    project: String,
    #[tf(output, id)]
    id: u64,
    tags: BTreeMap<String, String>,
}

impl Rest for Tagged {}

#[test]
fn a_merge_patch_removes_keys_and_every_path_has_the_query() {
    let server = serve(|asked, store| {
        let mut asked = asked.clone();
        asked.line = asked.line.strip_suffix("?project=p")?.to_owned();
        if let Some(tags) = asked.body.get_mut("tags").and_then(Json::as_object_mut) {
            tags.retain(|_, value| !value.is_null());
        }
        Some(store.respond(&asked))
    });
    let tagged = |tags| block("tagged", &["project = \"p\"", tags]);
    let mut test = server.test(identity, |acme| acme.resource::<Tagged>());
    test.apply(&tagged("tags = { a = \"1\", b = \"2\" }"));
    assert_eq!(server.lines()[0], "POST /tagged?project=p");
    test.apply(&tagged("tags = { a = \"1\" }"));
    assert_eq!(server.writes()[1], json!({ "tags": { "a": "1", "b": null } }));
}

#[test]
fn a_reply_gives_another_id_only_if_a_read_bears_it_out() {
    let mut is_lagging = true;
    let server = serve(move |asked, store| {
        if asked.line == "GET /groups/reserved-1" && std::mem::take(&mut is_lagging) {
            return Some(answer(404, Json::Null));
        }
        let sent = asked.body["name"].as_str()?;
        let stored = sent.replace("reserved", "reserved-1");
        store.objects.insert(format!("/groups/{stored}"), json!({ "name": stored }));
        Some(answer(202, json!({ "name": if sent == stored { "job-7" } else { &stored } })))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Group>());
    test.apply(&block("group", &["name = \"plain\""]));
    test.apply_fails(&block("group", &["name = \"reserved\""]), "the API returned \"reserved-1\"");
    test.check("acme_group.it.name == \"reserved-1\"");
}

/// An API whose `POST` overwrites a group. Until its first, `prod` is in use, `old` leads to that,
/// and `hidden` cannot be read. Its reply for `staging` has the name `prod`.
fn upserting_groups() -> Server {
    let mut is_written = false;
    serve(move |asked, store| {
        store.objects.entry("/groups/prod".into()).or_insert(json!({ "name": "prod" }));
        match &*asked.line {
            "GET /groups/old" if !is_written => {
                return Some(answer(301, Json::Null).with("Location", "/groups/prod"));
            }
            "GET /groups/hidden" if !is_written => return Some(answer(403, Json::Null)),
            _ => {}
        }
        let name = asked.body["name"].as_str()?;
        is_written = true;
        store.objects.insert(format!("/groups/{name}"), asked.body.clone());
        Some(answer(200, json!({ "name": name.replace("staging", "prod") })))
    })
}

#[test]
fn a_post_to_the_collection_takes_over_no_object() {
    let server = upserting_groups();
    let mut test = server.test(identity, |acme| acme.resource::<Group>());
    test.apply_fails(&block("group", &["name = \"prod\""]), "it already exists");
    assert_eq!(server.writes(), json!([]));

    test.apply(&block("group", &["name = \"staging\""]));
    test.apply("");
    assert_eq!(server.writes()[2], "DELETE /groups/staging");
}

#[test]
fn a_name_is_free_if_it_only_leads_to_another_or_cannot_be_read() {
    for name in ["old", "hidden"] {
        let server = upserting_groups();
        let mut test = server.test(identity, |acme| acme.resource::<Group>());
        test.apply(&block("group", &[&format!("name = {name:?}")]));
        assert_eq!(server.writes()[0], "POST /groups");
    }
}

#[test]
fn a_reply_gives_the_id_if_the_read_that_was_to_bear_it_out_is_denied() {
    let mut is_denied = true;
    let server = serve(move |asked, store| {
        if asked.line == "GET /groups/a-1" && std::mem::take(&mut is_denied) {
            return Some(answer(403, Json::Null));
        }
        asked.body["name"].as_str()?;
        store.objects.insert("/groups/a-1".into(), json!({ "name": "a-1" }));
        Some(answer(201, json!({ "name": "a-1" })))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Group>());
    test.apply_fails(&block("group", &["name = \"a\""]), "the API returned \"a-1\"");
    test.check("acme_group.it.name == \"a-1\"");
}

#[derive(Resource)]
#[tf(rest = "/hosts/{id}", send_all, merge_patch, cleared = empty)]
struct Host {
    #[tf(output, id)]
    id: u64,
    size: u32,
    #[tf(server_default, follows(size))]
    iops: u32,
    labels: Option<BTreeMap<String, String>>,
    #[tf(ordered)]
    accounts: Vec<Account>,
}

#[derive(Object)]
struct Account {
    name: String,
    #[tf(server_default)]
    shell: String,
    password: WriteOnly<String>,
}

impl Rest for Host {}

#[test]
fn an_update_says_what_the_server_is_to_choose_again() {
    let server = serve(|asked, store| {
        let mut asked = asked.clone();
        if let Some(body) = asked.body.as_object_mut() {
            body.insert("iops".into(), 100.into());
            body["labels"].as_object_mut()?.retain(|_, value| !value.is_null());
            body["accounts"].as_array_mut()?.iter_mut().for_each(|it| it["shell"] = "sh".into());
        }
        Some(store.respond(&asked))
    });
    let account =
        |name: &str, rest: &str| format!("{{ name = {name:?}, password = \"pw-{name}\" {rest} }}");
    let mut test = server.test(identity, |acme| acme.resource::<Host>());
    let accounts =
        format!("accounts = [{}, {}]", account("a", ""), account("b", ", shell = \"sh\""));
    test.apply(&block("host", &["size = 1", "labels = { k = \"v\" }", &accounts]));
    server.asked();
    let accounts = format!("accounts = [{}, {}]", account("a", ""), account("c", ""));
    test.apply(&block("host", &["size = 2", &accounts]));
    let accounts = json!([{ "name": "a" }, { "name": "c", "shell": null, "password": "pw-c" }]);
    assert_eq!(
        server.writes()[1],
        json!({ "size": 2, "labels": { "k": null }, "accounts": accounts })
    );
}
