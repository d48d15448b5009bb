//! The SDK's HTTP client, by itself.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value as Json, json};
use trueform::http::{Client, HttpError, Paging, Reply};
use trueform::{Error, ErrorKind, Found, Result, Secret};

use crate::server::{Answer, Server, answer, text};

fn empty(status: u16) -> Answer {
    answer(status, Json::Null)
}

fn secret(text: &str) -> Secret<String> {
    Secret::new(text.to_owned())
}

#[track_caller]
fn refusal(reply: Result<Reply>, parts: &[&str]) -> Error {
    let error = reply.err().expect("it should have failed");
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
    error
}

#[tokio::test]
async fn an_argument_stays_one_segment() {
    let server = Server::start(|_| empty(204));
    let api = Client::builder(format!("{}/v1/", server.url)).build().unwrap();
    api.get("/a/{}/b").arg("x/../y?z#é %2F").query("q", "1&2").send().await.unwrap();
    assert_eq!(server.lines(), ["GET /v1/a/x%2F..%2Fy%3Fz%23%C3%A9%20%252F/b?q=1%262"]);
    for dots in ["", ".", ".."] {
        refusal(api.delete("/a/{}").arg(dots).send().await, &["cannot be a part of the path"]);
    }
    refusal(api.delete("/a/{}").send().await, &["a placeholder for each"]);
    assert!(server.lines().is_empty());
}

#[test]
fn a_bad_setting_is_named_without_its_secret() {
    let builders = [
        (Client::builder("https://ann:hunter2@example.com"), "cannot hold a user"),
        (Client::builder("example.com:hunter2"), "must be of the form"),
        (Client::builder("http://127.0.0.1").bearer(&secret("hunter2\n")), "trim it"),
    ];
    for (builder, why) in builders {
        let error = builder.build().err().unwrap().to_string();
        assert!(error.contains(why) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn statuses_have_kinds_and_secrets_are_masked_in_them() {
    let long = format!("{}open-sesame", "x".repeat(595));
    let server = Server::scripted([empty(404), empty(409), empty(409), answer(422, long.into())]);
    let api = server.builder().basic("ann", &secret("open-sesame")).build().unwrap();
    assert!(matches!(api.get("/a").found::<Json>().await, Ok(Found::Gone)));
    assert_eq!(refusal(api.delete("/a").send().await, &["409"]).kind(), ErrorKind::InUse);
    assert_eq!(refusal(api.post("/a").send().await, &["409"]).kind(), ErrorKind::Other);
    let error = refusal(api.put("/a").send().await, &["PUT http://127.0.0.1", "422"]);
    assert!(!error.to_string().contains("open"), "{error}");
    assert_eq!(error.cause::<HttpError>().unwrap().status(), Some(422));
    assert_eq!(server.asked()[0].header("Authorization"), "Basic YW5uOm9wZW4tc2VzYW1l");
}

#[tokio::test]
async fn a_404_from_the_wrong_server_forgets_nothing() {
    let html = || empty(404).with("Content-Type", "text/html");
    let (json, me) = (|| answer(404, json!({})), || answer(200, json!({})));
    let is_gone = async |api: &Client| match api.get("/a").found::<Json>().await {
        Ok(found) => matches!(found, Found::Gone),
        Err(error) => !error.to_string().contains("Check the API's URL"),
    };
    let server = Server::scripted([html(), text(404, "not found"), json()]);
    let api = server.builder().build().unwrap();
    assert_eq!(
        [is_gone(&api).await, is_gone(&api).await, is_gone(&api).await],
        [false, false, true]
    );

    let answers = [json(), json(), json(), me(), json(), html(), empty(404), empty(404)];
    let server = Server::scripted(answers);
    let api = server.builder().confirm_with("/me").build().unwrap();
    for expected in [false, true, true, false, false] {
        assert_eq!(is_gone(&api).await, expected);
    }
    assert_eq!(server.lines().iter().filter(|line| *line == "GET /me").count(), 3);
}

#[tokio::test]
async fn only_what_is_safe_is_sent_again() {
    let throttled = || empty(429).with("Retry-After", "0");
    let server = Server::scripted([empty(503), empty(200), throttled(), empty(201), empty(503)]);
    let api = server.builder().idempotency_header("Key").build().unwrap();
    api.get("/a").send().await.unwrap();
    api.post("/b").send().await.unwrap();
    let error = refusal(api.post("/c").send().await, &["503", "may have carried this out"]);
    assert_eq!(error.kind(), ErrorKind::Other);
    assert_eq!(server.lines(), ["GET /a", "GET /a", "POST /b", "POST /b", "POST /c"]);

    let server = Server::scripted([empty(502), empty(201), empty(503).with("Retry-After", "600")]);
    let api = server.builder().idempotency_header("Key").build().unwrap();
    api.post("/d").header("key", "1").send().await.unwrap();
    refusal(api.get("/e").send().await, &["503"]);
    assert_eq!(server.lines(), ["POST /d", "POST /d", "GET /e"]);
}

#[tokio::test]
async fn a_create_whose_reply_is_lost_is_not_sent_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let api =
        Client::builder(format!("http://{}", listener.local_addr().unwrap())).build().unwrap();
    let hang_up = std::thread::spawn(move || listener.accept().unwrap().0.read(&mut [0; 4096]));
    refusal(api.post("/a").send().await, &["no answer came", "may have carried this out"]);
    assert!(hang_up.join().unwrap().unwrap() > 0);
}

#[tokio::test]
async fn redirects_keep_the_method_and_the_origin() {
    let elsewhere = Server::start(|_| empty(200));
    let moved = |status, to: &str| empty(status).with("Location", to);
    let answers = [moved(301, "/new"), empty(200), moved(302, "/list"), moved(307, &elsewhere.url)];
    let server = Server::scripted(answers);
    let api = server.builder().secret_header("X-Key", &secret("sesame")).build().unwrap();
    api.patch("/old").json(&json!({ "a": 1 })).send().await.unwrap();
    refusal(api.delete("/a").send().await, &["302"]);
    refusal(api.get("/b").send().await, &["where the credentials are not sent"]);
    let writes = json!(["PATCH /old", { "a": 1 }, "PATCH /new", { "a": 1 }, "DELETE /a", null]);
    assert_eq!(server.writes(), writes);
    assert!(elsewhere.lines().is_empty());

    let server = Server::scripted([moved(303, "/a/1"), empty(404)]);
    let reply = server.builder().build().unwrap().post("/a").send().await;
    assert_eq!(refusal(reply, &["/a was carried out"]).kind(), ErrorKind::Other);

    let server = Server::start(move |_| moved(307, "/a"));
    refusal(server.builder().build().unwrap().get("/a").send().await, &["in a circle"]);
}

#[tokio::test]
async fn an_expired_token_is_renewed_once() {
    let server = Server::scripted([empty(200), empty(401), empty(200), empty(401), empty(401)]);
    let issued = Arc::new(AtomicUsize::new(0));
    let fetch = move || {
        std::future::ready(Ok(secret(&format!("t{}", issued.fetch_add(1, Ordering::Relaxed)))))
    };
    let api = server.builder().bearer_from(fetch).build().unwrap();
    api.get("/a").send().await.unwrap();
    api.post("/a").send().await.unwrap();
    refusal(api.get("/a").send().await, &["401"]);
    let sent: Vec<_> =
        server.asked().iter().map(|it| it.header("Authorization")[7..].to_owned()).collect();
    assert_eq!(sent, ["t0", "t0", "t1", "t1", "t2"]);
}

#[tokio::test]
async fn no_more_requests_are_under_way_than_the_limit() {
    let socket = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let api = Client::builder(format!("http://{}", socket.server_addr())).concurrency(2);
    let api = api.build().unwrap();
    let serve = std::thread::spawn(move || {
        for _ in 0..2 {
            let pair = [socket.recv().unwrap(), socket.recv().unwrap()];
            assert!(socket.recv_timeout(std::time::Duration::from_millis(50)).unwrap().is_none());
            pair.into_iter().for_each(|it| it.respond(tiny_http::Response::empty(204)).unwrap());
        }
    });
    let get = || api.get("/a").send();
    tokio::try_join!(get(), get(), get(), get()).unwrap();
    serve.join().unwrap();
}

async fn listed<const N: usize>(
    paging: Paging,
    pages: [Answer; N],
) -> (Result<Vec<u32>>, Vec<String>) {
    let server = Server::scripted(pages);
    let api = server.builder().paging(paging).build().unwrap();
    (api.get("/all").query("q", "x").pages().all().await, server.lines())
}

#[tokio::test]
async fn each_kind_of_paging_reads_to_the_end() {
    let page = |body| answer(200, body);
    let link = r#"</all?p=0>; rel="prev", </all?p=a,b>; title="x"; rel="next last""#;
    let cases = [
        listed(Paging::links(), [page(json!([1, 2])).with("Link", link), page(json!([3]))]).await,
        listed(
            Paging::numbered("p").size("n", 9),
            [json!([1]), json!([2, 3]), json!([])].map(page),
        )
        .await,
        listed(Paging::offset("skip"), [page(json!([1, 2])), page(json!([3])), text(200, "null")])
            .await,
        listed(
            Paging::cursor("after", "meta.next").items_at("data").may_omit_items(),
            [json!({ "data": [1, 2, 3], "meta": { "next": "c=1" } }), json!({ "meta": {} })]
                .map(page),
        )
        .await,
        listed(
            Paging::link_at("next").items_at("data"),
            [json!({ "data": [], "next": "/more" }), json!({ "data": [1, 2, 3] })].map(page),
        )
        .await,
    ];
    let last =
        ["/all?p=a,b", "/all?q=x&n=9&p=3", "/all?q=x&skip=3", "/all?q=x&after=c%3D1", "/more"];
    for ((items, lines), last) in cases.into_iter().zip(last) {
        assert_eq!(items.unwrap(), [1, 2, 3]);
        assert_eq!(lines.last().unwrap(), &format!("GET {last}"));
    }
}

#[tokio::test]
async fn a_list_that_may_be_partial_is_an_error() {
    let page = || answer(200, json!([1]));
    let away = page().with("Link", "<http://127.0.0.2:9/all>; rel=next");
    let cases = [
        (listed(Paging::numbered("p"), [page(), page()]).await, "repeats an earlier page"),
        (listed(Paging::numbered("p"), [page(), empty(404)]).await, "broke off"),
        (listed(Paging::links(), [empty(200)]).await, "no list"),
        (listed(Paging::links(), [away]).await, "on another server"),
        (
            listed(Paging::links().items_at("data"), [answer(200, json!({ "data": null }))]).await,
            "no list",
        ),
    ];
    for ((items, _), why) in cases {
        let error = items.unwrap_err();
        assert!(error.to_string().contains(why) && error.kind() == ErrorKind::Other, "{error}");
    }
}
