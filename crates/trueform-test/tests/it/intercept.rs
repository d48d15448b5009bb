//! The probe with a proxy in front of the API, in virtual time.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use trueform::http::Client;
use trueform::rest::Rest;
use trueform::{Context, Created, Object, Provider, Resource, Result, Secret, Unreadable, Value};
use trueform_test::Test;

use crate::server::{Server, Store, answer};

#[derive(Object)]
struct Config {
    #[tf(env = "ACME_ENDPOINT")]
    endpoint: String,
}

#[derive(Resource)]
#[tf(rest = "/notes/{id}")]
struct Note {
    #[tf(output, id)]
    id: u64,
    name: String,
    #[tf(update_only)]
    topic: Option<String>,
    password: Unreadable<Option<Secret<String>>>,
}

impl Rest for Note {}

/// It sends a create again when the reply is lost.
#[derive(Resource)]
#[tf(rest = "/notes/{id}")]
struct Hasty {
    #[tf(output, id)]
    id: u64,
    name: String,
}

impl Rest for Hasty {
    async fn create(cx: &Context<Client>, want: HastyInput) -> Result<Created<Self>> {
        let body = Value::map([("name", want.name.into())]);
        let made: Self = cx.post("/notes").json(&body).repeatable(true).fetch().await?;
        Ok(Created::Done(made))
    }
}

#[derive(Resource)]
#[tf(rest = "/notes/{id}", lag = Duration::ZERO)]
struct Impatient {
    #[tf(output, id)]
    id: u64,
    name: String,
}

impl Rest for Impatient {}

/// It takes any failure of a delete for a success.
#[derive(Resource)]
#[tf(rest = "/notes/{id}", outlives_delete)]
struct Careless {
    #[tf(output, id)]
    id: u64,
    name: String,
}

impl Rest for Careless {
    async fn delete(cx: &Context<Client>, id: &u64) -> Result<()> {
        drop(cx.delete("/notes/{}").arg(id).send().await);
        Ok(())
    }
}

/// It quotes a token that only a reply's body has.
#[derive(Resource)]
#[tf(rest = "/notes/{id}")]
struct Talkative {
    #[tf(output, id)]
    id: u64,
    name: String,
}

impl Rest for Talkative {
    async fn create(cx: &Context<Client>, _: TalkativeInput) -> Result<Created<Self>> {
        let session: Value = cx.get("/session").fetch().await?;
        panic!("cannot use {} today", session.get("access_token").as_str().unwrap());
    }
}

async fn connect(config: Config) -> Result<Client> {
    Client::builder(config.endpoint).build()
}

fn provider() -> Provider<Client> {
    let provider = Provider::new("example.com/acme/acme", connect);
    let provider = provider.resource::<Note>().resource::<Hasty>().resource::<Impatient>();
    provider.resource::<Careless>().resource::<Talkative>()
}

/// Probes `example` through the proxy, and checks that no object stays.
fn probe(example: &str) {
    let store = Arc::new(Mutex::new(Store::default()));
    let shared = store.clone();
    let server = Server::start(move |asked| match &*asked.line {
        "GET /session" => answer(200, json!({ "access_token": "k7Qw2zLp9XvB4nRt" })),
        _ => shared.lock().unwrap().respond(asked),
    });
    let settings = format!(r#"provider "acme" {{ endpoint = "{}" }}"#, server.url);
    Test::new(provider).with(&settings).intercept(&server.url).probe(example);
    assert_eq!(store.lock().unwrap().objects.len(), 0);
}

#[test]
fn a_declared_resource_withstands_every_fault() {
    probe(
        r#"resource "acme_note" "a" {
          name  = "a"
          topic = "plans"
        }"#,
    );
}

#[test]
#[should_panic(expected = "[high] acme_hasty: retry_duplicates")]
fn a_create_that_is_sent_again_is_found() {
    probe(r#"resource "acme_hasty" "a" { name = "a" }"#);
}

#[test]
#[should_panic(expected = "[medium] acme_impatient: reply_precedes_effect")]
fn a_lag_that_is_too_short_is_found() {
    probe(r#"resource "acme_impatient" "a" { name = "a" }"#);
}

#[test]
#[should_panic(expected = "[high] acme_careless: live_object_forgotten")]
fn a_refused_delete_that_is_taken_for_done_is_found() {
    probe(r#"resource "acme_careless" "a" { name = "a" }"#);
}

#[test]
#[should_panic(expected = "cannot use (sensitive value) today")]
fn a_credential_in_a_reply_reaches_no_finding() {
    probe(r#"resource "acme_talkative" "a" { name = "a" }"#);
}

/// A process cannot safely change its own environment, so this runs itself again.
#[test]
fn a_url_in_the_environment_is_intercepted() {
    if let Ok(url) = std::env::var("ACME_ENDPOINT") {
        return Test::new(provider)
            .intercept(&url)
            .probe(r#"resource "acme_hasty" "a" { name = "a" }"#);
    }
    let server = crate::server::serve(|_, _| None);
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.arg("a_url_in_the_environment_is_intercepted").env("ACME_ENDPOINT", &server.url);
    let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(output.contains("[high] acme_hasty: retry_duplicates"), "{output}");
}

#[test]
#[should_panic(expected = "Nothing was intercepted")]
fn a_provider_that_goes_round_the_proxy_fails_the_test() {
    let server = crate::server::serve(|_, _| None);
    let test = server.test(|builder| builder, |provider| provider.resource::<Impatient>());
    test.intercept(&server.url).probe(r#"resource "acme_impatient" "a" { name = "a" }"#);
}
