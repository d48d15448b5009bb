//! gRPC over one connection, with messages as plain bytes.

use std::convert::Infallible;
use std::io;

use bytes::{Buf, BufMut, Bytes};
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::client::conn::http2::SendRequest;
use hyper::http::uri::{PathAndQuery, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::mpsc;
use tonic::body::Body;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Status, Streaming};
use trueform_os::socket::Stream;

/// The largest message that protobuf can represent. States of many megabytes are ordinary.
const MESSAGE_LIMIT: usize = i32::MAX as usize;

/// The calling end of a connection. It never reconnects: a new process would be unconfigured.
#[derive(Clone)]
pub(crate) struct Channel(SendRequest<Body>);

impl Channel {
    pub(crate) async fn open(stream: Box<dyn Stream>) -> io::Result<Self> {
        let (sender, connection) =
            hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream))
                .await
                .map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    /// Calls a method that has one reply.
    pub(crate) async fn call(&self, path: &'static str, request: Bytes) -> Result<Bytes, Status> {
        let mut replies = self.subscribe(path, request).await?;
        let reply = replies.message().await?.ok_or_else(|| Status::internal("no reply came"))?;
        replies.trailers().await?;
        Ok(reply)
    }

    /// Calls a method that has any number of replies.
    pub(crate) async fn subscribe(
        &self,
        path: &'static str,
        request: Bytes,
    ) -> Result<Streaming<Bytes>, Status> {
        let mut sender = self.0.clone();
        let service = tower::service_fn(move |request| sender.send_request(request));
        let origin = Uri::from_static("http://localhost");
        let path = PathAndQuery::from_static(path);
        let replies = tonic::client::Grpc::with_origin(service, origin)
            .max_decoding_message_size(MESSAGE_LIMIT)
            .server_streaming(tonic::Request::new(request), path, Verbatim)
            .await?;
        Ok(replies.into_inner())
    }
}

/// Where a call's replies go. The call ends when every clone is dropped.
pub(crate) type Replies = mpsc::UnboundedSender<Result<Bytes, Status>>;

/// Answers calls on `stream` until it closes. `route` is given each call's path as soon as it
/// arrives, and returns the handler of its message, or nothing for an unknown method.
pub(crate) async fn serve<H>(stream: Box<dyn Stream>, route: impl Fn(&str) -> Option<H>)
where
    H: Fn(Bytes, Replies) + Send + 'static,
{
    let service = hyper::service::service_fn(|request: hyper::Request<Incoming>| {
        let handler = route(request.uri().path());
        async move {
            let Some(handler) = handler else {
                return Ok::<_, Infallible>(Status::unimplemented("").into_http());
            };
            let method = tower::service_fn(move |request: tonic::Request<Bytes>| {
                let (sender, mut receiver) = mpsc::unbounded_channel();
                handler(request.into_inner(), sender);
                async move {
                    // The headers wait for the first reply, so that one write carries both.
                    let first = stream::iter(receiver.recv().await);
                    let rest = stream::poll_fn(move |cx| receiver.poll_recv(cx));
                    Ok(tonic::Response::new(first.chain(rest)))
                }
            });
            let grpc = tonic::server::Grpc::new(Verbatim);
            Ok(grpc
                .max_decoding_message_size(MESSAGE_LIMIT)
                .server_streaming(method, request)
                .await)
        }
    });
    // However the connection ends, there is nobody left to tell.
    let _ = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .max_concurrent_streams(None)
        .serve_connection(TokioIo::new(stream), service)
        .await;
}

/// Passes messages through unchanged, so that one instance of tonic serves every method.
struct Verbatim;

impl Codec for Verbatim {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
