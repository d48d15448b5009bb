//! Taking requests from clients, which use the proxy either as the API or as an HTTP proxy.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::api::whole;
use crate::{Proxy, Request, Response, lock};

/// The wait after a failure to accept, such as for want of a file descriptor.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// An error closes the connection with no answer.
type Answer = io::Result<hyper::Response<Full<Bytes>>>;

pub(crate) async fn accept(proxy: Proxy, listener: TcpListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        drop(stream.set_nodelay(true));
        let proxy = proxy.clone();
        let service = service_fn(move |request| route(proxy.clone(), request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection.with_upgrades());
    }
}

async fn route(proxy: Proxy, request: hyper::Request<Incoming>) -> Answer {
    let origin = &proxy.shared.api.origin;
    let server = server_of(&request);
    let is_tunnel = request.method() == Method::CONNECT;
    let is_allowed = match request.uri().scheme_str() {
        _ if is_tunnel => origin.is_server(&server),
        _ if server == proxy.address() => true,
        Some(scheme) => origin.is_server(&server) && origin.is_secure == (scheme == "https"),
        None => false,
    };
    if !is_allowed {
        return Ok(refuse(&proxy, server));
    }
    if !is_tunnel {
        return relay(proxy, request).await;
    }
    tokio::spawn(tunnel(proxy, request));
    Ok(hyper::Response::default())
}

/// The client takes the tunnel for a connection to the API, but it ends here.
async fn tunnel(proxy: Proxy, request: hyper::Request<Incoming>) -> io::Result<()> {
    let stream = TokioIo::new(hyper::upgrade::on(request).await.map_err(io::Error::other)?);
    let stream: Box<dyn crate::api::Stream> = match &proxy.shared.authority {
        Some(authority) => Box::new(authority.acceptor.accept(stream).await?),
        None => Box::new(stream),
    };
    let service = service_fn(move |request| relay(proxy.clone(), request));
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}

async fn relay(proxy: Proxy, request: hyper::Request<Incoming>) -> Answer {
    let is_rewritten = server_of(&request) == proxy.address();
    let (head, body) = request.into_parts();
    let request = Request::from_parts(head, whole(body).await?);
    // In a task of its own, a write is seen to its end even if its client goes away.
    let answer = tokio::spawn(proxy.clone().answer(request)).await?;
    let mut reply = answer.ok_or(io::ErrorKind::ConnectionAborted)?;
    if is_rewritten {
        reply = proxy.lead_back(reply);
    }
    Ok(reply.map(Full::new))
}

/// The host and port that a request is for, without any user or password.
fn server_of(request: &hyper::Request<Incoming>) -> String {
    let in_header = || request.headers().get(HOST)?.to_str().ok();
    let authority = request.uri().authority().map(|it| it.as_str()).or_else(in_header);
    authority.and_then(|it| it.rsplit('@').next()).unwrap_or_default().to_owned()
}

fn refuse(proxy: &Proxy, server: String) -> hyper::Response<Full<Bytes>> {
    lock(&proxy.shared.seen).refused.insert(server);
    let why = format!("trueform's proxy forwards only to {}\n", proxy.shared.api.origin);
    let mut reply = Response::new(why.into());
    *reply.status_mut() = StatusCode::MISDIRECTED_REQUEST;
    reply.map(Full::new)
}
