//! The calls whose replies are streams: an observed apply, an action and a query.

use bytes::Bytes;
use prost::Message;
use tonic::{Status, Streaming};
use trueform_contract::{ListRequest, Listed, Observer, Reply, Schema, Setback};
use trueform_value::{Diagnostic, Diagnostics};

use super::connection::Connection;
use crate::wire::messages as pb;
use crate::wire::method::{Method, extension};
use crate::wire::values::{decode_diagnostics, decode_object, encode_diagnostic, malformed};

impl Connection {
    /// Applies through the extension service, passing on progress and checkpoints.
    pub(super) async fn apply_observed(
        &self,
        request: pb::ApplyRequest,
        schema: &Schema,
        observer: &dyn Observer,
    ) -> Result<(pb::ApplyReply, Option<Setback>), Diagnostic> {
        let mut events = self.subscribe(extension::APPLY, request).await?;
        loop {
            let event: pb::ApplyEvent = events.require_next().await?;
            if let Some(message) = event.progress {
                observer.progress(&message);
            }
            if let Some(checkpoint) = event.checkpoint {
                self.save_checkpoint(checkpoint, schema, observer).await?;
            }
            let Some(reply) = event.reply else { continue };
            events.finish().await?;
            let setback = match (event.pending, event.in_use) {
                (true, _) => Some(Setback::Pending),
                (false, true) => Some(Setback::InUse),
                (false, false) => None,
            };
            return Ok((reply, setback));
        }
    }

    /// Hands a checkpoint to `observer`, and tells the provider whether it was saved.
    async fn save_checkpoint(
        &self,
        checkpoint: pb::Checkpoint,
        schema: &Schema,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let pb::Checkpoint { id, state, private, identity } = checkpoint;
        let saved = match decode_object((state, private, identity), schema) {
            Ok(object) => observer.checkpoint(object).await,
            Err(error) => Err(error),
        };
        let error = saved.err().as_ref().map(encode_diagnostic);
        let acknowledgement = pb::Acknowledgement { id, error }.encode_to_vec().into();
        match self.link().await?.channel.call(extension::ACKNOWLEDGE, acknowledgement).await {
            Ok(_) => Ok(()),
            Err(status) => Err(self.failure(extension::APPLY, &status).await),
        }
    }

    /// Runs an action, passing on its progress.
    pub(super) async fn invoke_observed(
        &self,
        request: pb::ConfigRequest,
        observer: &dyn Observer,
    ) -> Result<pb::DiagnosticsReply, Diagnostic> {
        let path = Method::InvokeAction.path(self.link().await?.protocol);
        let mut events = self.subscribe(path, request).await?;
        loop {
            let event: pb::ActionEvent = events.require_next().await?;
            if let Some(progress) = event.progress {
                observer.progress(&progress.message);
            }
            if let Some(completed) = event.completed {
                events.finish().await?;
                return Ok(completed);
            }
        }
    }

    /// Runs a query. A provider that sends more objects than the limit is cut short.
    pub(super) async fn collect_listed(
        &self,
        wire: pb::ListRequest,
        schema: &Schema,
        request: &ListRequest,
    ) -> Result<Reply<Vec<Listed>>, Diagnostic> {
        let path = Method::ListResource.path(self.link().await?.protocol);
        let mut events = self.subscribe(path, wire).await?;
        let mut found = Vec::new();
        let mut count = 0;
        let mut diagnostics = Diagnostics::new();
        while let Some(event) = events.next::<pb::ListEvent>().await? {
            diagnostics.extend(decode_diagnostics(event.diagnostics));
            if event.identity.is_none() && event.object.is_none() {
                continue;
            }
            if count == request.limit {
                break;
            }
            let object = decode_object((event.object, Bytes::new(), event.identity), schema)?;
            let listed = Listed { name: event.name, object };
            match &request.sink {
                Some(sink) => sink.send(listed)?,
                None => found.push(listed),
            }
            count += 1;
        }
        Ok(Reply::with(found, diagnostics))
    }

    async fn subscribe(
        &self,
        path: &'static str,
        request: impl Message,
    ) -> Result<Events<'_>, Diagnostic> {
        let channel = &self.link().await?.channel;
        match channel.subscribe(path, request.encode_to_vec().into()).await {
            Ok(stream) => Ok(Events { connection: self, path, stream }),
            Err(status) => Err(self.failure(path, &status).await),
        }
    }
}

/// The replies to one call.
struct Events<'a> {
    connection: &'a Connection,
    path: &'static str,
    stream: Streaming<Bytes>,
}

impl Events<'_> {
    async fn next<T: Message + Default>(&mut self) -> Result<Option<T>, Diagnostic> {
        match self.stream.message().await {
            Ok(event) => event.map(T::decode).transpose().map_err(malformed),
            Err(status) => Err(self.connection.failure(self.path, &status).await),
        }
    }

    /// The next event, of a call that has yet to send its last one.
    async fn require_next<T: Message + Default>(&mut self) -> Result<T, Diagnostic> {
        if let Some(event) = self.next().await? {
            return Ok(event);
        }
        Err(self.connection.failure(self.path, &Status::internal("no reply came")).await)
    }

    /// Waits for the call's status, which follows its last event.
    async fn finish(mut self) -> Result<(), Diagnostic> {
        match self.stream.trailers().await {
            Ok(_) => Ok(()),
            Err(status) => Err(self.connection.failure(self.path, &status).await),
        }
    }
}
