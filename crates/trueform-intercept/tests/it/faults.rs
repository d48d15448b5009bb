//! What each fault does, and to which requests.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use trueform_intercept::{Fault, Hooks, Interceptor, Proxy};

use crate::server::{Server, ask, connect, exchange};

/// Two proxies for `server`, and a function that moves their clock on by a second.
fn proxies(server: &Server) -> (Interceptor, impl Fn() + use<>) {
    let now = Arc::new(Mutex::new(Instant::now()));
    let shared = now.clone();
    let hooks = Hooks { clock: Box::new(move || *shared.lock().unwrap()), ..Hooks::default() };
    let interceptor = Interceptor::start(server.url().parse().unwrap(), 2, hooks).unwrap();
    (interceptor, move || *now.lock().unwrap() += Duration::from_secs(1))
}

fn arm(proxy: &Proxy, kind: &str, after: &[&str], at: &str) {
    let after = after.iter().map(|request| request.parse().unwrap()).collect();
    proxy.reset(Some(Fault { kind: kind.parse().unwrap(), after, at: at.parse().unwrap() }));
}

#[test]
fn a_refusal_keeps_a_write_from_the_api_and_a_spoiled_reply_does_not() {
    let cases = [
        ("403", r#"403 {"message":"Forbidden"}"#, 0),
        ("429", r#"429 {"message":"Too Many Requests"}"#, 0),
        ("500", r#"500 {"message":"Internal Server Error"}"#, 0),
        ("502", r#"502 {"message":"Bad Gateway"}"#, 1),
        ("drop", "", 1),
        ("garble", r#"200 {"garbled"#, 1),
        ("empty", "200 {}", 1),
    ];
    for (kind, told, written) in cases {
        let server = Server::saying(r#"{"id":7}"#);
        let (interceptor, _) = proxies(&server);
        let proxy = &interceptor.proxies()[0];
        arm(proxy, kind, &[], "POST /things");
        assert_eq!(ask(proxy, "POST /things"), told);
        assert_eq!((server.heads().len(), proxy.tally().written), (written, written), "{kind}");
    }
}

#[test]
fn a_fault_hits_only_its_own_request_on_its_own_proxy() {
    let server = Server::saying("ok");
    let (interceptor, _) = proxies(&server);
    let [ours, theirs] = interceptor.proxies() else { unreachable!() };
    arm(ours, "500", &["POST /things"], "GET /things/*");
    let passing = [(ours, "GET /things/1"), (ours, "POST /things"), (ours, "GET /things/1/tags")];
    for (proxy, line) in passing.into_iter().chain([(theirs, "GET /things/1")]) {
        assert_eq!(ask(proxy, line), "200 ok");
    }
    assert!(ask(ours, "GET /things/1?full=true").starts_with("500"));
    assert_eq!(ask(ours, "GET /things/1"), "200 ok");
}

#[test]
fn a_throttle_lasts_for_as_long_as_it_says() {
    let server = Server::saying("ok");
    let (interceptor, wait) = proxies(&server);
    let proxy = &interceptor.proxies()[0];
    arm(proxy, "429", &[], "GET /things");
    for _ in 0..2 {
        let reply = exchange(&mut connect(proxy), "GET /things", proxy.address());
        assert!(reply.contains("retry-after: 1\r\n"), "{reply}");
    }
    wait();
    assert_eq!(ask(proxy, "GET /things"), "200 ok");
}

#[test]
fn a_stale_read_is_the_one_from_before_the_write() {
    let mut version = 0;
    let server = Server::start(None, move |line| {
        version += u8::from(line.starts_with("PUT"));
        (200, String::new(), version.to_string())
    });
    let (interceptor, wait) = proxies(&server);
    let proxy = &interceptor.proxies()[0];
    arm(proxy, "stale", &["PUT /it"], "GET /it");
    assert_eq!(
        ["GET /it", "PUT /it", "GET /it"].map(|it| ask(proxy, it)),
        ["200 0", "200 1", "200 0"]
    );
    wait();
    assert_eq!(ask(proxy, "GET /it"), "200 1");
}

#[test]
fn a_new_object_is_missing_in_the_apis_own_words_and_from_its_list() {
    let server = Server::start(None, |line| {
        let (status, body) = match line {
            "POST /things" | "GET /things/7" => (200, r#"{"id":7}"#),
            "GET /things/6" => (200, r#"{"id":6}"#),
            "GET /things" => (200, r#"{"items":[{"id":6},{"id":7}]}"#),
            _ => (404, "no such thing"),
        };
        (status, String::new(), body.into())
    });
    let (interceptor, wait) = proxies(&server);
    let proxy = &interceptor.proxies()[0];
    arm(proxy, "missing", &["POST /things"], "GET /things/*");
    ask(proxy, "POST /things");
    assert_eq!(ask(proxy, "GET /things/7"), "404 no such thing");
    assert_eq!(ask(proxy, "GET /things/6"), r#"200 {"id":6}"#);
    assert_eq!(ask(proxy, "GET /things"), r#"200 {"items":[{"id":6}]}"#);
    wait();
    assert_eq!(ask(proxy, "GET /things/7"), r#"200 {"id":7}"#);
}
