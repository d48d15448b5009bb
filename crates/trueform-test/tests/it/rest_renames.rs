//! Objects that change their names, and the namesakes that must not be taken for them.

use std::convert::identity;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use trueform::Resource;
use trueform::rest::Rest;

use crate::rest_hazards::block;
use crate::server::{Answer, Asked, Store, answer, serve};

/// Each project numbers its own.
#[derive(Resource)]
#[tf(rest = "/{project}/tickets/{id}")]
struct Ticket {
    #[tf(id, parent)]
    project: String,
    #[tf(output, id)]
    id: u64,
}

impl Rest for Ticket {}

#[derive(Resource)]
#[tf(rest(path = "/tags/{name}", create = "PUT"))]
struct Tag {
    #[tf(id, renamable)]
    name: String,
}

impl Rest for Tag {}

/// Answers the create of a tag, and its rename unless `is_slow`.
fn tags(asked: &Asked, store: &mut Store, is_slow: bool) -> Option<Answer> {
    match asked.line.split_once(' ')? {
        ("PUT", path) => _ = store.objects.insert(path.into(), json!({})),
        ("PATCH", _) if is_slow => {}
        ("PATCH", path) => {
            store.objects.remove(path);
            store.objects.insert(format!("/tags/{}", asked.body["name"].as_str()?), json!({}));
        }
        _ => return None,
    }
    Some(answer(204, Json::Null))
}

#[test]
fn a_namesake_under_another_parent_is_never_taken_over() {
    let is_missing = Arc::new(AtomicBool::new(false));
    let hides = is_missing.clone();
    let server = serve(move |asked, store| {
        store.objects.entry("/prod/tickets/1".into()).or_insert(json!({ "id": 1 }));
        if asked.line == "GET /dev/tickets/1" && hides.load(Ordering::Relaxed) {
            return Some(answer(404, Json::Null));
        }
        tags(asked, store, false)
    });
    let config = |tag: &str, project: &str| {
        let (name, project) = (format!("name = {tag:?}"), format!("project = {project:?}"));
        block("tag", &[&name]) + "\n" + &block("ticket", &[&project, "depends_on = [acme_tag.it]"])
    };
    let mut test = server.test(identity, |acme| acme.resource::<Tag>().resource::<Ticket>());
    test.apply(&config("dev", "dev"));
    test.apply_fails(&config("dev", "prod"), "only when the parent is renamed");

    // A tag, which is no parent of the ticket, goes from "dev" to "prod". Then the ticket is deleted.
    test.apply(&config("prod", "dev"));
    is_missing.store(true, Ordering::Relaxed);
    test.plan_fails(&config("prod", "dev"), "an object just like it");
    is_missing.store(false, Ordering::Relaxed);
    test.apply("");
    assert!(!server.lines().contains(&"DELETE /prod/tickets/1".to_owned()));
}

#[test]
fn a_redirect_shows_that_a_child_has_moved() {
    let server = serve(|asked, store| {
        if asked.line == "GET /new%20name/tickets/1"
            && let Some(it) = store.objects.remove("/old/tickets/1")
        {
            store.objects.insert("/new%20name/tickets/1".into(), it);
        }
        let has_moved =
            asked.line == "GET /old/tickets/1" && !store.objects.contains_key("/old/tickets/1");
        has_moved.then(|| answer(301, Json::Null).with("Location", "/new%20name/tickets/1"))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Ticket>());
    test.apply(&block("ticket", &["project = \"old\""]));
    test.apply(&block("ticket", &["project = \"new name\""]));
}

#[test]
fn a_rename_that_shows_late_is_followed() {
    let has_shown = Arc::new(AtomicBool::new(false));
    let shows = has_shown.clone();
    let server = serve(move |asked, store| {
        if shows.load(Ordering::Relaxed) && store.objects.remove("/tags/old").is_some() {
            store.objects.insert("/tags/new".into(), json!({}));
        }
        tags(asked, store, true)
    });
    let mut test = server.test(identity, |acme| acme.resource::<Tag>());
    test.apply(&block("tag", &["name = \"old\""]));
    let renamed = block("tag", &["name = \"new\""]);
    test.apply_fails(&renamed, "did not rename");
    has_shown.store(true, Ordering::Relaxed);
    test.plan(&renamed).expect(&[]);
}

#[test]
fn a_rename_that_never_showed_leads_to_no_stranger() {
    let is_swapped = Arc::new(AtomicBool::new(false));
    let swaps = is_swapped.clone();
    let server = serve(move |asked, store| match &*asked.line {
        "GET /tags/old" if swaps.load(Ordering::Relaxed) => Some(answer(404, Json::Null)),
        "GET /tags/new" if swaps.load(Ordering::Relaxed) => Some(answer(200, json!({}))),
        _ => tags(asked, store, true),
    });
    let mut test = server.test(identity, |acme| acme.resource::<Tag>());
    let config = block("tag", &["name = \"old\""]);
    test.apply(&config);
    test.apply_fails(&block("tag", &["name = \"new\""]), "did not rename");
    test.apply(&config);
    is_swapped.store(true, Ordering::Relaxed);
    test.plan_fails(&config, "or has moved with a rename to \"new\"");
    is_swapped.store(false, Ordering::Relaxed);
}

#[derive(Resource)]
#[tf(rest = "/docs/{name}")]
struct Doc {
    #[tf(id, renamable)]
    name: String,
    #[tf(output, unique)]
    uid: u64,
}

impl Rest for Doc {}

/// The delete that destroys a doc whose rename from "a" to "b" has not shown, if "a" vanishes just
/// after it is refreshed, and "b" appears with this `uid`. Ours is 1.
fn delete_after_a_late_rename(uid: u64) -> Json {
    let reads_left = Arc::new(Mutex::new(u32::MAX));
    let countdown = reads_left.clone();
    let server = serve(move |asked, store| {
        let mut left = countdown.lock().unwrap();
        if *left == 0 && store.objects.remove("/docs/a").is_some() {
            store.objects.insert("/docs/b".into(), json!({ "uid": uid }));
        }
        *left = left.saturating_sub(1);
        if asked.line == "POST /docs" {
            store.objects.insert("/docs/a".into(), json!({ "uid": 1 }));
        }
        asked.body.is_object().then(|| answer(204, Json::Null))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Doc>());
    test.apply(&block("doc", &["name = \"a\""]));
    test.apply_fails(&block("doc", &["name = \"b\""]), "did not rename");
    server.asked();
    *reads_left.lock().unwrap() = 1;
    test.apply("");
    server.writes()[0].clone()
}

#[test]
fn a_delete_follows_a_late_rename_and_spares_a_stranger() {
    assert_eq!(delete_after_a_late_rename(1), "DELETE /docs/b");
    assert_eq!(delete_after_a_late_rename(99), "DELETE /docs/a");
}

#[test]
fn an_alias_is_no_rename() {
    let server = serve(|asked, _| {
        let (_, rest) = asked.line.split_once(" /default/")?;
        Some(answer(308, Json::Null).with("Location", &format!("/p-123/{rest}")))
    });
    let mut test = server.test(identity, |acme| acme.resource::<Ticket>());
    test.apply(&block("ticket", &["project = \"default\""]));
    test.check("acme_ticket.it.project == \"default\"");
}

#[derive(Resource)]
#[tf(rest(path = "/tags/{tag}/keys/{id}", update = none))]
struct Key {
    #[tf(id, parent)]
    tag: String,
    #[tf(output, id)]
    id: u64,
    text: String,
}

impl Rest for Key {}

#[test]
fn a_replacement_ends_though_the_old_object_cannot_be_told_for_sure() {
    let server = serve(|asked, store| {
        if asked.line == "PATCH /tags/a"
            && let Some(key) = store.objects.remove("/tags/a/keys/1")
        {
            store.objects.insert("/tags/b/keys/1".into(), key);
        }
        tags(asked, store, false)
    });
    let config = |name: &str| {
        let lifecycle = "lifecycle { create_before_destroy = true }";
        let key = block("key", &["tag = acme_tag.it.name", &format!("text = {name:?}"), lifecycle]);
        format!("{}\n{key}", block("tag", &[&format!("name = {name:?}")]))
    };
    let mut test = server.test(identity, |acme| acme.resource::<Tag>().resource::<Key>());
    test.apply(&config("a"));
    test.apply(&config("b"));
    assert!(!server.lines().contains(&"DELETE /tags/b/keys/1".to_owned()));
}

#[derive(Resource)]
#[tf(rest(path = "/tags/{tag}/notes/{id}", update = none))]
struct Note {
    #[tf(id, parent)]
    tag: String,
    #[tf(output, id)]
    id: u64,
    text: String,
    #[tf(output, stable)]
    author: Option<String>,
}

impl Rest for Note {}

#[test]
fn a_replacement_spares_a_stranger_that_has_taken_the_old_id() {
    let server = serve(|asked, store| {
        if let Some(ours) = store.objects.get_mut("/tags/a/notes/1")
            && ours["author"].is_null()
        {
            ours["author"] = "us".into();
        }
        if asked.line == "PATCH /tags/a" {
            let theirs = json!({ "id": 1, "text": "theirs", "author": "them" });
            let ours = store.objects.insert("/tags/a/notes/1".into(), theirs)?;
            store.objects.insert("/tags/b/notes/1".into(), ours);
        }
        tags(asked, store, false)
    });
    let config = |name: &str| {
        let lifecycle = "lifecycle { create_before_destroy = true }";
        let text = format!("text = {name:?}");
        let note = block("note", &["tag = acme_tag.it.name", &text, lifecycle]);
        format!("{}\n{note}", block("tag", &[&format!("name = {name:?}")]))
    };
    let mut test = server.test(identity, |acme| acme.resource::<Tag>().resource::<Note>());
    test.apply(&config("a"));
    test.apply(&config("b"));
    assert!(!server.lines().contains(&"DELETE /tags/a/notes/1".to_owned()));
}
