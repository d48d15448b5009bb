//! How clients reach the proxy, and what it can reach.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConnection, ServerConfig, StreamOwned};
use trueform_intercept::{Error, Hooks, Interceptor, Origin, Route, Tls};

use crate::server::{Server, ask, connect, exchange, read_head};

fn start(url: &str, trust: Tls) -> Result<Interceptor, Error> {
    Interceptor::start(url.parse()?, 1, Hooks { trust, ..Hooks::default() })
}

fn trusting(pem: &str) -> Tls {
    let mut tls = Tls::default();
    tls.trust(pem).unwrap();
    tls
}

/// A server with a certificate of its own for `name`, and that certificate.
fn secure_server(name: &str) -> (Server, String) {
    let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(trueform_tls::cryptography())
        .with_safe_default_protocol_versions()
        .and_then(|it| {
            it.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key)
        });
    let tls = Some(Arc::new(config.unwrap()));
    (Server::start(tls, |_| (200, String::new(), "ok".into())), made.cert.pem())
}

#[test]
fn an_origin_is_found_in_any_spelling_and_in_no_other_url() {
    let origin: Origin = "https://ann:secret@API.example.test/v1?key=1".parse().unwrap();
    assert_eq!(origin.to_string(), "https://api.example.test");
    for text in ["HTTPS://api.example.TEST:443/v2", "url=https://bob:pw@api.example.test;x"] {
        assert!(origin.is_in(text), "{text}");
    }
    let others = [
        "http://api.example.test",
        "https://api.example.test:8443",
        "https://api.example.test.other.test",
        "https://api.example.test@other.test/",
    ];
    for text in others {
        assert!(!origin.is_in(text), "{text}");
    }
    for text in ["api.example.test", "ftp://api.example.test", "https://", "https://a:99999"] {
        assert!(text.parse::<Origin>().is_err(), "{text}");
    }
}

#[test]
fn a_rewritten_url_leads_to_the_api_and_so_do_the_links_in_its_replies() {
    let own = Arc::new(OnceLock::<String>::new());
    let shared = own.clone();
    let server = Server::start(None, move |_| {
        let url = shared.get().unwrap();
        let body = format!(r#"{{"self":"{url}/1","next":"{url}/2"}}"#);
        (200, format!("link: <{url}/2>\r\n"), body)
    });
    let api = own.get_or_init(|| server.url());
    let interceptor = start(api, Tls::default()).unwrap();
    let proxy = &interceptor.proxies()[0];
    let ours = format!("http://{}", proxy.address());
    assert!(ours.starts_with("http://127.0.0.1:"));
    let inherited = [("URL".into(), format!("{api}/v1")), ("HOME".into(), "/home".into())];
    let variables = proxy.variables(Route::Rewriting, &inherited);
    assert_eq!(variables, [("URL".to_owned(), format!("{ours}/v1"))]);

    let reply = exchange(&mut connect(proxy), "GET /a/../b%2Fc?d", proxy.address());
    assert!(reply.contains(&format!("link: <{ours}/2>")), "{reply}");
    assert!(reply.ends_with(&format!(r#"{{"self":"{api}/1","next":"{ours}/2"}}"#)), "{reply}");
    assert_eq!(server.heads(), [format!("GET /a/../b%2Fc?d HTTP/1.1\nhost: {}", server.address)]);
}

#[test]
fn a_request_for_another_server_goes_nowhere() {
    let (api, other) = (Server::saying("api"), Server::saying("other"));
    let interceptor = start(&api.url(), Tls::default()).unwrap();
    let proxy = &interceptor.proxies()[0];
    let lines = [format!("GET {}/", other.url()), format!("CONNECT {}", other.address)];
    for line in lines.into_iter().chain(["GET /".into()]) {
        let reply = exchange(&mut connect(proxy), &line, &other.address);
        assert!(reply.starts_with("HTTP/1.1 421"), "{line}: {reply}");
    }
    assert_eq!(api.heads().len() + other.heads().len(), 0);
    assert_eq!(interceptor.refused(), [other.address.as_str()]);
    assert!(!interceptor.has_had_requests());

    let reply = exchange(&mut connect(proxy), &format!("GET {}/", api.url()), &api.address);
    assert!(reply.ends_with("api"), "{reply}");
}

#[test]
fn a_secure_api_is_reached_through_a_tunnel_or_a_plain_url() {
    let (server, certificate) = secure_server("127.0.0.1");
    let interceptor =
        start(&format!("https://{}", server.address), trusting(&certificate)).unwrap();
    let proxy = &interceptor.proxies()[0];
    assert_eq!(ask(proxy, "GET /"), "200 ok");

    let variables = proxy.variables(Route::ProxyVariables, &[]);
    let variable = |name| &variables.iter().find(|(known, _)| known == name).unwrap().1;
    assert_eq!(*variable("HTTPS_PROXY"), format!("http://{}", proxy.address()));
    let bundle = std::fs::read_to_string(variable("SSL_CERT_FILE")).unwrap();
    assert!(!bundle.contains("PRIVATE KEY"));
    let mut stream = connect(proxy);
    write!(stream, "CONNECT {} HTTP/1.1\r\n\r\n", server.address).unwrap();
    assert!(read_head(&mut stream).starts_with("HTTP/1.1 200"));
    let config = Arc::new(trusting(&bundle).config().unwrap());
    let client = ClientConnection::new(config, "127.0.0.1".try_into().unwrap()).unwrap();
    let reply = exchange(&mut StreamOwned::new(client, stream), "GET /", &server.address);
    assert!(reply.ends_with("ok"), "{reply}");
    assert_eq!(proxy.count(), 2);
}

#[test]
fn an_api_whose_certificate_is_not_trusted_or_not_its_own_is_refused() {
    let (server, _) = secure_server("127.0.0.1");
    let (misnamed, certificate) = secure_server("api.example.test");
    for server in [server, misnamed] {
        let started = start(&format!("https://{}", server.address), trusting(&certificate));
        assert!(matches!(started, Err(Error::Handshake { .. })));
    }
}
