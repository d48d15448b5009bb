//! Retries, redirects and credentials.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tiny_http::Header;
use trueform_http::http::Request;
use trueform_http::{
    Client, ClientOptions, Credential, Error, Exchange, ProxyRules, Retries, Tls, Url,
};

/// A server that gives its answers in order, and notes each request.
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Each answer is a status, and the `Location` of a redirect.
    fn answering(answers: &[(u16, &str)]) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.server_addr());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let answers: Vec<_> =
            answers.iter().map(|(status, to)| (*status, to.to_string())).collect();
        std::thread::spawn(move || {
            for (status, location) in answers {
                let request = server.recv().unwrap();
                let mut line = format!("{} {}", request.method(), request.url());
                for Header { field, value } in request.headers() {
                    if field.equiv("Authorization") || field.equiv("X-Token") {
                        line += &format!(" [{value}]");
                    }
                }
                log.lock().unwrap().push(line);
                let location = Header::from_bytes("Location", location).unwrap();
                let answer = tiny_http::Response::from_string("body").with_status_code(status);
                request.respond(answer.with_header(location)).unwrap();
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn client() -> Client {
    Client::new(ClientOptions {
        proxies: ProxyRules::default(),
        tls: Tls::default(),
        connect_timeout: Duration::from_secs(60),
        idle_timeout: Duration::from_secs(60),
    })
}

/// The status that a request with a secret header ends with.
fn send(exchange: Exchange<'_>, method: &str, url: &str) -> Result<u16, Error> {
    let request = || Request::builder().method(method).uri(url).header("X-Token", "own");
    client().send(exchange, || Ok(request().body(&[][..])?), |it| Ok(it.status().as_u16()))
}

#[test]
fn only_a_transient_failure_is_tried_again() {
    let cases: [(&[u16], u16); 4] =
        [(&[503, 429, 200], 200), (&[500, 502, 504], 504), (&[408, 403], 403), (&[501], 501)];
    for (statuses, last) in cases {
        let answers: Vec<_> = statuses.iter().map(|&status| (status, "")).collect();
        let server = Server::answering(&answers);
        let retries = Retries { count: 2, ..Retries::default() };
        let exchange = Exchange { retries, ..Exchange::default() };
        assert_eq!(send(exchange, "POST", &server.url).unwrap(), last);
        assert_eq!(server.requests().len(), statuses.len());
    }
}

#[test]
fn secrets_follow_a_redirect_only_within_their_origin() {
    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(302, "/moved"), (307, &format!("{}/away", other.url))]);
    let credentials = &[Credential::token(&Url::parse(&own.url).unwrap(), "abc")];
    let exchange = Exchange { credentials, ..Exchange::default() };
    assert_eq!(send(exchange, "GET", &own.url).unwrap(), 200);
    assert_eq!(own.requests(), ["GET / [own] [Bearer abc]", "GET /moved [own] [Bearer abc]"]);
    assert_eq!(other.requests(), ["GET /away"]);
}

#[test]
fn a_login_in_the_url_is_decoded_and_follows_the_same_rule() {
    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(301, "/moved"), (307, &other.url)]);
    let url = own.url.replace("://", "://u:p%40w@");
    assert_eq!(send(Exchange::default(), "GET", &url).unwrap(), 200);
    let sent = "[own] [Basic dTpwQHc=]";
    assert_eq!(own.requests(), [format!("GET / {sent}"), format!("GET /moved {sent}")]);
    assert_eq!(other.requests(), ["GET /"]);
}

#[test]
fn a_write_is_not_redirected() {
    let server = Server::answering(&[(302, "/moved")]);
    assert_eq!(send(Exchange::default(), "PUT", &server.url).unwrap(), 302);
    assert_eq!(server.requests(), ["PUT / [own]"]);
}

#[test]
fn endless_redirects_are_refused() {
    let server = Server::answering(&[(302, "/again"); 11]);
    let error = send(Exchange::default(), "GET", &server.url).unwrap_err();
    assert!(matches!(error, Error::TooManyRedirects(10)), "{error}");
}

#[test]
fn a_body_past_the_limit_is_refused() {
    let server = Server::answering(&[(200, ""), (200, "")]);
    let request = || Ok(Request::get(&server.url).body(&[][..])?);
    let read = |limit| client().send(Exchange::default(), request, |it| it.read(limit));
    assert_eq!(read(4).unwrap().body(), b"body");
    assert!(matches!(read(3), Err(Error::TooLarge(3))));
}
