//! Retries, redirects and credentials.

use std::io::{Read, Write};
use std::net::TcpListener;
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
                    if ["Authorization", "Proxy-Authorization", "X-Token"]
                        .iter()
                        .any(|it| field.equiv(it))
                    {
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

    /// Its URL under another host name.
    fn elsewhere(&self) -> String {
        self.url.replace("127.0.0.1", "localhost")
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn client() -> Client {
    client_with(ProxyRules::default(), Tls::default())
}

pub(crate) fn client_with(proxies: ProxyRules, tls: Tls) -> Client {
    Client::new(ClientOptions {
        proxies,
        tls,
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
fn secrets_follow_a_redirect_only_on_their_host() {
    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(302, "/moved"), (307, &format!("{}/away", other.elsewhere()))]);
    let credentials = &[Credential::token(&Url::parse(&own.url).unwrap(), "abc")];
    let exchange = Exchange { credentials, ..Exchange::default() };
    assert_eq!(send(exchange, "GET", &own.url).unwrap(), 200);
    assert_eq!(own.requests(), ["GET / [own] [Bearer abc]", "GET /moved [own] [Bearer abc]"]);
    assert_eq!(other.requests(), ["GET /away"]);
}

#[test]
fn a_login_in_the_url_is_decoded_and_follows_the_same_rule() {
    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(301, "/moved"), (307, &other.elsewhere())]);
    let url = own.url.replace("://", "://u:p%40w@");
    assert_eq!(send(Exchange::default(), "GET", &url).unwrap(), 200);
    let sent = "[own] [Basic dTpwQHc=]";
    assert_eq!(own.requests(), [format!("GET / {sent}"), format!("GET /moved {sent}")]);
    assert_eq!(other.requests(), ["GET /"]);
}

#[test]
fn on_another_port_the_headers_follow_but_not_a_token_for_one_origin() {
    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(302, &other.url)]);
    let credentials = &[Credential::token(&Url::parse(&own.url).unwrap(), "abc")];
    assert_eq!(
        send(Exchange { credentials, ..Exchange::default() }, "GET", &own.url).unwrap(),
        200
    );
    assert_eq!(other.requests(), ["GET / [own]"]);
}

#[test]
fn a_write_is_redirected_only_as_a_write_and_on_its_host() {
    let server = Server::answering(&[(308, "/a"), (307, "/b"), (302, "/c")]);
    assert_eq!(send(Exchange::default(), "PUT", &server.url).unwrap(), 302);
    assert_eq!(server.requests(), ["PUT / [own]", "PUT /a [own]", "PUT /b [own]"]);

    let other = Server::answering(&[(200, "")]);
    let own = Server::answering(&[(307, &other.elsewhere())]);
    assert_eq!(send(Exchange::default(), "PUT", &own.url).unwrap(), 307);
    assert!(other.requests().is_empty());
}

/// The status of a `GET` for a host that only the proxy at `url` can know.
fn get_through(url: &str) -> u16 {
    let client = client_with(ProxyRules::default().with_proxy("proxy", url), Tls::default());
    let request = || Ok(Request::get("http://state.invalid:81/a?b=/").body(&[][..])?);
    client.send(Exchange::default(), request, |it| Ok(it.status().as_u16())).unwrap()
}

#[test]
fn an_http_proxy_is_sent_the_whole_url_of_each_plain_request() {
    let proxy = Server::answering(&[(302, "/moved"), (200, "")]);
    assert_eq!(get_through(&proxy.url.replace("://", "://u:p%40w@")), 200);
    let urls = ["http://state.invalid:81/a?b=/", "http://state.invalid:81/moved"];
    assert_eq!(proxy.requests(), urls.map(|url| format!("GET {url} [Basic dTpwQHc=]")));
}

#[test]
fn a_socks_proxy_is_sent_the_host_name() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    let proxy = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut exchange = |length: usize, answer: &[u8]| {
            let mut asked = vec![0; length];
            stream.read_exact(&mut asked).unwrap();
            stream.write_all(answer).unwrap();
            asked
        };
        exchange(3, &[5, 0]);
        let target = exchange(20, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
        exchange(1, b"HTTP/1.1 204 -\r\n\r\n");
        let _ = stream.read_to_end(&mut Vec::new());
        target
    });
    assert_eq!(get_through(&url), 204);
    assert!(proxy.join().unwrap().ends_with(b"state.invalid\0\x51"));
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
