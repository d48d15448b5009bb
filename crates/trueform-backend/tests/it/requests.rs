//! What each setting puts in a request, and what each answer comes to.

use std::sync::Arc;

use trueform_backend::LocalFiles;
use trueform_state::{LockInfo, StateStore, StoreError};

use crate::open;

/// Runs `call` on a store whose settings have `URL` for a server that gives `status` once. Returns
/// the request's first line and headers, in lower case, and the result.
fn exchange(
    kind: &str,
    json: &str,
    status: u16,
    call: impl FnOnce(Arc<dyn StateStore>) -> Result<(), StoreError>,
) -> (String, Result<(), StoreError>) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let json = json.replace("URL", &format!("http://{}", server.server_addr()));
    let variables = "AWS_REGION=r AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret \
                     AWS_EC2_METADATA_DISABLED=true TF_HTTP_RETRY_MAX=0";
    let store =
        open(kind, &json, variables).unwrap().store("default", &LocalFiles::default()).unwrap();
    let answering = std::thread::spawn(move || {
        let request = server.recv().unwrap();
        let mut text = format!("{} {}\n", request.method(), request.url());
        text.extend(request.headers().iter().map(|header| format!("{header}\n")));
        request.respond(tiny_http::Response::empty(status)).unwrap();
        text.to_lowercase()
    });
    let result = call(store);
    (answering.join().unwrap(), result)
}

/// A backend, its settings, and lines that a write must have.
#[rustfmt::skip]
const WRITES: &[(&str, &str, &[&str])] = &[
    ("http", r#"{"address": "URL/s"}"#, &["post /s\n", "content-md5: "]),
    ("http", r#"{"address": "URL/s?a=[1]", "update_method": "PUT"}"#, &["put /s?a=[1]\n"]),
    ("http", r#"{"address": "URL", "username": "a", "password": "b"}"#, &["authorization: basic ytpi\n"]),
    ("http", r#"{"address": "URL", "headers": {"X-Team": "ops"}}"#, &["x-team: ops\n"]),
    ("s3", r#"{"bucket": "b", "key": "a b/k", "endpoints": {"s3": "URL"}}"#, &["put /b/a%20b/k\n", "credential=id/"]),
    ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "access_key": "own", "secret_key": "s", "token": "t"}"#, &["credential=own/", "x-amz-security-token: t\n"]),
    ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "region": "eu"}"#, &["/eu/s3/aws4_request"]),
    ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "acl": "private"}"#, &["x-amz-acl: private\n"]),
    ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "encrypt": true}"#, &["x-amz-server-side-encryption: aes256\n"]),
    ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "encrypt": true, "kms_key_id": "m"}"#, &["encryption: aws:kms\n", "kms-key-id: m\n"]),
];

#[test]
fn each_setting_reaches_the_request() {
    for (kind, json, lines) in WRITES {
        let (request, result) = exchange(kind, json, 200, |store| store.write(b"{}"));
        result.unwrap();
        assert!(lines.iter().all(|line| request.contains(line)), "{json}:\n{request}");
    }
}

#[test]
fn a_lock_goes_to_its_own_address_with_its_own_method() {
    for (json, line) in [
        (r#"{"address": "URL/s", "lock_address": "URL/l"}"#, "lock /l\n"),
        (r#"{"address": "URL/s", "lock_address": "URL/l", "lock_method": "PUT"}"#, "put /l\n"),
    ] {
        let (request, result) = exchange("http", json, 423, |it| it.lock(&LockInfo::default()));
        assert!(request.starts_with(line), "{request}");
        assert!(matches!(result, Err(StoreError::Locked(None))), "{result:?}");
    }
}

#[test]
fn a_denial_is_told_from_an_outage() {
    let http = ("http", r#"{"address": "URL"}"#);
    let s3 = ("s3", r#"{"bucket": "b", "key": "k", "endpoint": "URL", "max_retries": 0}"#);
    for (kind, json) in [http, s3] {
        let read = |status| exchange(kind, json, status, |store| store.read().map(drop)).1;
        assert!(matches!(read(403), Err(StoreError::Denied(_))), "{kind}");
        assert!(matches!(read(503), Err(StoreError::Unavailable(_))), "{kind}");
        assert!(matches!(read(400), Err(StoreError::Other(_))), "{kind}");
    }
}

#[test]
fn a_state_is_not_taken_for_absent_where_the_login_did_not_go() {
    let answering_once = |answer: tiny_http::Response<std::io::Empty>| {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let address = format!("http://{}", server.server_addr());
        std::thread::spawn(move || server.recv().unwrap().respond(answer).unwrap());
        address
    };
    let read = |login: &str| {
        let other =
            answering_once(tiny_http::Response::empty(404)).replace("127.0.0.1", "localhost");
        let location = tiny_http::Header::from_bytes("Location", other).unwrap();
        let own = answering_once(tiny_http::Response::empty(302).with_header(location));
        let backend = open("http", &format!(r#"{{"address": "{own}"{login}}}"#), "").unwrap();
        backend.store("default", &LocalFiles::default()).unwrap().read()
    };
    assert_eq!(read("").unwrap(), None);
    let error = read(r#", "username": "a""#).unwrap_err().to_string();
    assert!(error.contains("after a redirect"), "{error}");
}
