//! The connection to one provider process: calls, their failures, and the schema.

use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use prost::Message;
use tokio::sync::{Mutex, OnceCell};
use tonic::Status;
use trueform_contract::{Block, Mode, Schema, Terms};
use trueform_os::socket;
use trueform_value::{Code, Diagnostic, Diagnostics, Redaction, Value};

use super::Binary;
use super::offer::{Answers, Offer};
use super::process::Process;
use crate::Log;
use crate::grpc::Channel;
use crate::handshake::{Handshake, Protocol};
use crate::tls::{self, Credentials};
use crate::wire::messages as pb;
use crate::wire::method::{self, Method, extension};
use crate::wire::values::{lookup, malformed};

/// Clones share the process.
#[derive(Clone)]
pub(super) struct Connection {
    binary: Binary,
    /// Made by the first call that needs it.
    link: Arc<OnceCell<Result<Link, Diagnostic>>>,
    /// Set once this process has been asked for its schema, which some need before any other call.
    primed: Arc<OnceCell<()>>,
    /// The secrets of the provider's configuration, which its last words may hold.
    secrets: Arc<RwLock<Redaction>>,
    pub(super) terms: Terms,
}

/// The channel to a process that is listening.
pub(super) struct Link {
    pub(super) channel: Channel,
    pub(super) protocol: Protocol,
    /// Absent once closed, or if the process is not ours.
    pub(super) process: Mutex<Option<Process>>,
}

impl Connection {
    /// Without a `link`, the binary is started when a call first needs it.
    pub(super) fn new(binary: Binary, link: Option<Link>) -> Self {
        Self {
            binary,
            link: Arc::new(OnceCell::new_with(link.map(Ok))),
            primed: Arc::default(),
            secrets: Arc::default(),
            terms: Terms::default(),
        }
    }

    pub(super) fn learn_secrets(&self, block: &Block, config: &Value) {
        let mut secrets = self.secrets.write().unwrap_or_else(PoisonError::into_inner);
        secrets.add_marked(&block.mark_sensitive(config));
    }

    pub(super) async fn link(&self) -> Result<&Link, Diagnostic> {
        self.link.get_or_init(|| self.binary.start()).await.as_ref().map_err(Diagnostic::clone)
    }

    pub(super) fn is_started(&self) -> bool {
        self.link.initialized()
    }

    pub(super) async fn offer(&self) -> Result<&Offer, Diagnostics> {
        let offer = self.binary.offer.get_or_try_init(|| self.fetch_offer()).await?;
        if !offer.schema_optional {
            let prime =
                || async { self.send(Method::GetProviderSchema, Bytes::new()).await.map(drop) };
            self.primed.get_or_try_init(prime).await?;
        }
        Ok(offer)
    }

    async fn fetch_offer(&self) -> Result<Offer, Diagnostics> {
        let schema = self.send(Method::GetProviderSchema, Bytes::new()).await?;
        let protocol = self.link().await?.protocol;
        let (identities, extensions) = tokio::try_join!(
            self.ask_if_offered(Method::GetResourceIdentitySchemas.path(protocol)),
            self.ask_if_offered(extension::DESCRIBE),
        )?;
        let answers = Answers { protocol: protocol as u32, schema, identities, extensions };
        let offer = answers.clone().decode_offer()?;
        // Another call may have primed it meanwhile, which is as good.
        let _ = self.primed.set(());
        if let Some(cache) = &self.binary.cache
            && offer.schema_optional
        {
            // A folder that cannot be written to only makes the next command slower.
            let _ = cache.write(&answers);
        }
        Ok(offer)
    }

    async fn ask_if_offered(&self, path: &'static str) -> Result<Option<Bytes>, Diagnostic> {
        match self.link().await?.channel.call(path, Bytes::new()).await {
            Ok(reply) => Ok(Some(reply)),
            Err(status) if status.code() == tonic::Code::Unimplemented => Ok(None),
            Err(status) => Err(self.failure(path, &status).await),
        }
    }

    pub(super) async fn schema_of(
        &self,
        mode: Mode,
        name: &str,
    ) -> Result<Arc<Schema>, Diagnostics> {
        Ok(lookup(self.offer().await?.schema.types(mode), name)?)
    }

    pub(super) async fn request<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
    ) -> Result<R, Diagnostic> {
        R::decode(self.send(method, request.encode_to_vec().into()).await?).map_err(malformed)
    }

    async fn send(&self, method: Method, request: Bytes) -> Result<Bytes, Diagnostic> {
        let link = self.link().await?;
        let path = method.path(link.protocol);
        match link.channel.call(path, request).await {
            Ok(reply) => Ok(reply),
            Err(status) => Err(self.failure(path, &status).await),
        }
    }

    /// Explains a call that brought no reply.
    pub(super) async fn failure(&self, path: &str, status: &Status) -> Diagnostic {
        let name = &self.binary.name;
        let call = path.rsplit('/').next().unwrap_or(path);
        let connection_failed = std::error::Error::source(status).is_some();
        if connection_failed
            && let Some(Ok(link)) = self.link.get()
            && let Some(process) = link.process.lock().await.as_mut()
            && let Some(exit_report) = process.exit_report().await
        {
            let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);
            let exit_report = secrets.mask(&exit_report);
            let detail = format!("The provider {name} did not answer {call}: {exit_report}");
            return Diagnostic::error(Code::ProviderCrashed, "Provider crashed", detail);
        }
        let code = status.code();
        let message = status.message();
        let detail = format!("The provider {name} did not answer {call} ({code:?}): {message}");
        Diagnostic::error(Code::ProviderCallFailed, "Provider call failed", detail)
    }

    /// Whether the provider is on our SDK, and cannot tell that its replies no longer reach an
    /// engine. Asked to stop, it would take its unfinished creates for recorded, and delete their
    /// checkpoints.
    pub(super) fn would_forget_objects(&self) -> bool {
        self.binary.engine.as_ref().is_some_and(|engine| engine.has_ended())
            && self
                .binary
                .offer
                .get()
                .is_some_and(|offer| offer.has_extensions && !offer.watches_engine)
    }

    pub(super) async fn kill(&self) {
        if let Some(Ok(link)) = self.link.get()
            && let Some(process) = link.process.lock().await.take()
        {
            process.kill().await;
        }
    }

    pub(super) async fn shut_down(&self) {
        let closed = || async {
            Err(Diagnostic::error(
                Code::ProviderUnavailable,
                "Provider was closed",
                self.binary.name.clone(),
            ))
        };
        let Ok(link) = self.link.get_or_init(closed).await else { return };
        let mut slot = link.process.lock().await;
        if let Some(process) = slot.take() {
            // Go providers exit without replying, so an error here is the usual outcome.
            process
                .end(async { drop(link.channel.call(method::SHUTDOWN, Bytes::new()).await) })
                .await;
        }
    }
}

/// Connects to where a provider listens, with TLS if it announced a certificate.
pub(super) async fn dial(to: &Handshake, credentials: Option<Credentials>) -> io::Result<Channel> {
    let mut stream = socket::connect(&to.network, &to.address).await?;
    if let Some(credentials) = credentials
        && let Some(server) = to.certificate.clone()
    {
        let host = tls::HOST.try_into().map_err(io::Error::other)?;
        stream = Box::new(credentials.connector(server)?.connect(host, stream).await?);
    }
    Channel::open(stream).await
}

/// A Go provider's standard streams are redirected into a gRPC stream, and it would block on a
/// full pipe if nobody read that.
pub(super) async fn relay_output(channel: Channel, log: Log) {
    let Ok(mut output) = channel.subscribe(method::STDIO, Bytes::new()).await else { return };
    while let Ok(Some(message)) = output.message().await {
        let printed = pb::Printed::decode(message).unwrap_or_default();
        String::from_utf8_lossy(&printed.text).lines().for_each(|line| log.write(line));
    }
}
