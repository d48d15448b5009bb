//! Actions and queries, whose replies are streams.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use tokio::sync::mpsc::WeakUnboundedSender;
use tonic::Status;
use trueform_contract::{
    ListRequest, ListSink, Listed, Mode, Object, Observer, Schema, async_trait,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::calls::{Answer, DEFERRED, Outcome, respond};
use super::service::Service;
use crate::grpc::Replies;
use crate::wire::messages as pb;
use crate::wire::values::{decode, encode_diagnostics, encode_object, lookup};

impl Service {
    async fn action_config(&self, request: &mut pb::ConfigRequest) -> Outcome<Value> {
        let schema = lookup(&self.schema().await?.actions, &request.type_name)?;
        Ok(decode(request.config.take(), schema.block.ty())?)
    }

    pub(super) async fn validate_action(
        &self,
        mut request: pb::ConfigRequest,
    ) -> Outcome<pb::DiagnosticsReply> {
        let config = self.action_config(&mut request).await?;
        let reply = self.provider.validate_action(&request.type_name, config).await;
        respond(reply, |()| Ok(Default::default()))
    }

    pub(super) async fn plan_action(
        &self,
        mut request: pb::ConfigRequest,
    ) -> Outcome<pb::PlanActionReply> {
        let config = self.action_config(&mut request).await?;
        let provider = self.under(None, request.capabilities).await?;
        let reply = provider.plan_action(&request.type_name, config).await;
        if reply.deferred {
            return Ok(pb::PlanActionReply { deferred: DEFERRED, diagnostics: vec![] });
        }
        respond(reply, |()| Ok(Default::default()))
    }

    /// Sends progress to `replies`, and returns the last event.
    pub(super) async fn invoke(&self, mut request: pb::ConfigRequest, replies: &Replies) -> Bytes {
        let diagnostics = match self.action_config(&mut request).await {
            Ok(config) => {
                let progress = Arc::new(Progress(replies.downgrade()));
                self.provider.invoke(&request.type_name, config, progress).await.diagnostics
            }
            Err(errors) => errors,
        };
        let completed = Some(pb::DiagnosticsReply::default().with(diagnostics));
        pb::ActionEvent { progress: None, completed }.encode_to_vec().into()
    }

    async fn query(&self, type_name: &str, config: Option<pb::DynamicValue>) -> Outcome<Value> {
        Ok(decode(config, lookup(&self.schema().await?.lists, type_name)?.block.ty())?)
    }

    pub(super) async fn validate_list(
        &self,
        request: pb::ValidateListRequest,
    ) -> Outcome<pb::DiagnosticsReply> {
        let config = self.query(&request.type_name, request.config).await?;
        let reply = self.provider.validate_list(&request.type_name, config).await;
        respond(reply, |()| Ok(Default::default()))
    }

    /// Sends each object as it is found. A query changes nothing, so it ends when its caller does.
    pub(super) async fn list(&self, request: pb::ListRequest, replies: &Replies) {
        let diagnostics = tokio::select! {
            outcome = self.send_listed(request, replies) => outcome.unwrap_or_else(|errors| errors),
            () = replies.closed() => return,
        };
        if !diagnostics.is_empty() {
            let diagnostics = encode_diagnostics(diagnostics);
            let event = pb::ListEvent { diagnostics, ..Default::default() };
            // This fails only if the caller has gone.
            let _ = replies.send(Ok(event.encode_to_vec().into()));
        }
    }

    async fn send_listed(
        &self,
        request: pb::ListRequest,
        replies: &Replies,
    ) -> Outcome<Diagnostics> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let config = self.query(&request.type_name, request.config).await?;
        let limit = match request.limit.try_into() {
            Ok(0) | Err(_) => usize::MAX,
            Ok(limit) => limit,
        };
        let with_objects = request.with_objects;
        let results = Arc::new(Results { events: replies.downgrade(), schema, with_objects });
        let type_name = request.type_name.into();
        let request = ListRequest { type_name, config, limit, sink: Some(results.clone()) };
        let reply = self.provider.list(request).await;
        for listed in reply.value.unwrap_or_default() {
            results.send(listed)?;
        }
        Ok(reply.diagnostics)
    }
}

/// The stream of a query's objects.
struct Results {
    /// Weak, so that a provider which keeps its sink does not keep the call open.
    events: WeakUnboundedSender<Result<Bytes, Status>>,
    schema: Arc<Schema>,
    with_objects: bool,
}

impl ListSink for Results {
    fn send(&self, listed: Listed) -> Result<(), Diagnostic> {
        let (object, _, identity) = encode_object(listed.object, &self.schema)?;
        let object = if self.with_objects { object } else { None };
        let event = pb::ListEvent { identity, name: listed.name, object, diagnostics: vec![] };
        if let Some(events) = self.events.upgrade() {
            // This fails only if the caller has gone.
            let _ = events.send(Ok(event.encode_to_vec().into()));
        }
        Ok(())
    }
}

/// Weak, so that a provider which keeps its observer does not keep the call open.
struct Progress(WeakUnboundedSender<Result<Bytes, Status>>);

#[async_trait]
impl Observer for Progress {
    fn progress(&self, message: &str) {
        let progress = Some(pb::Progress { message: message.into() });
        let event = pb::ActionEvent { progress, completed: None }.encode_to_vec();
        if let Some(events) = self.0.upgrade() {
            // This fails only if the caller has gone.
            let _ = events.send(Ok(event.into()));
        }
    }

    async fn checkpoint(&self, _: Object) -> Result<(), Diagnostic> {
        Err(Diagnostic::error(
            Code::StateNotSaved,
            "Checkpoint not saved",
            "An action has no state.",
        ))
    }
}
