//! The only way out of a proxy: a connection to the API's origin.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Uri, Version};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use trueform_tls::Tls;

use crate::{Error, Origin, Request, Response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A body is held whole, since a fault may have to keep it back.
const LARGEST_BODY: usize = 64 << 20;
/// The headers that are about one connection, and not about the message.
const HOP_HEADERS: [&str; 8] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Api {
    pub(crate) origin: Origin,
    /// Absent for plain HTTP.
    tls: Option<TlsConnector>,
}

impl Api {
    pub(crate) fn new(origin: Origin, trust: &Tls) -> io::Result<Self> {
        let mut tls = None;
        if origin.is_secure {
            tls = Some(Arc::new(trust.config().map_err(io::Error::other)?).into());
        }
        Ok(Self { origin, tls })
    }

    pub(crate) async fn connect(&self) -> Result<Box<dyn Stream>, Error> {
        let origin = || self.origin.to_string();
        let stream = in_time(async {
            let stream = TcpStream::connect((self.origin.name(), self.origin.port)).await?;
            stream.set_nodelay(true)?;
            Ok(stream)
        });
        let stream = stream.await.map_err(|cause| Error::Connect { origin: origin(), cause })?;
        let Some(tls) = &self.tls else { return Ok(Box::new(stream)) };
        let name = ServerName::try_from(self.origin.name().to_owned()).map_err(|_| Error::Url)?;
        match in_time(tls.connect(name, stream)).await {
            Ok(secured) => Ok(Box::new(secured)),
            Err(cause) => Err(Error::Handshake { origin: origin(), cause }),
        }
    }

    /// Sends `request` once, on a connection of its own, so that the proxy never repeats a write.
    pub(crate) async fn send(&self, request: &Request) -> io::Result<Response> {
        let mut outgoing = request.clone().map(Full::new);
        let target = request.uri().path_and_query().cloned();
        *outgoing.uri_mut() = target.map_or_else(Uri::default, Uri::from);
        *outgoing.version_mut() = Version::HTTP_11;
        let headers = outgoing.headers_mut();
        remove_hop_headers(headers);
        // Replies are read here, so they must not be compressed.
        headers.remove(header::ACCEPT_ENCODING);
        // A client that spells the origin in its own way may have signed that spelling.
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        if !host.is_some_and(|host| self.origin.is_server(host)) {
            let host = HeaderValue::try_from(self.origin.server()).map_err(io::Error::other)?;
            headers.insert(header::HOST, host);
        }

        let stream = TokioIo::new(self.connect().await.map_err(io::Error::other)?);
        let handshake = hyper::client::conn::http1::handshake(stream);
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        let reply = sender.send_request(outgoing).await.map_err(io::Error::other)?;
        let (mut head, body) = reply.into_parts();
        remove_hop_headers(&mut head.headers);
        if request.method() != Method::HEAD {
            head.headers.remove(header::CONTENT_LENGTH);
        }
        head.version = Version::HTTP_11;
        Ok(Response::from_parts(head, whole(body).await?))
    }
}

pub(crate) async fn whole(body: Incoming) -> io::Result<Bytes> {
    Ok(Limited::new(body, LARGEST_BODY).collect().await.map_err(io::Error::other)?.to_bytes())
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

async fn in_time<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(CONNECT_TIMEOUT, step).await?
}
