//! The extension service: an apply that reports progress and checkpoints as it goes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tonic::Status;
use trueform_contract::{Mode, Object, Observer, Schema, Setback, async_trait};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::calls::Answer;
use super::service::Service;
use crate::Engine;
use crate::grpc::Replies;
use crate::wire::values::{decode_diagnostic, encode_object};
use crate::wire::{messages as pb, schema_out};

impl Service {
    pub(super) async fn describe(&self) -> Result<Bytes, Status> {
        let internal = |errors: Diagnostics| Status::internal(errors.to_string());
        let schema = self.schema().await.map_err(internal)?;
        let description = schema_out::extensions(schema, Engine::current().is_behind_wrapper());
        let description = description.map_err(|error| internal(error.into()))?;
        Ok(description.encode_to_vec().into())
    }

    /// Sends events to `replies`, and returns the last one.
    pub(super) async fn apply_observed(
        &self,
        request: pb::ApplyRequest,
        replies: &Replies,
    ) -> Result<Bytes, Status> {
        let applied = async {
            let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
            let checkpoints = Arc::clone(&self.checkpoints);
            let observer = RemoteObserver { events: replies.downgrade(), schema, checkpoints };
            self.apply(request, Some(Arc::new(observer))).await
        };
        let (reply, setback) =
            applied.await.unwrap_or_else(|errors| (Answer::failed(errors), None));
        let last = pb::ApplyEvent {
            reply: Some(reply),
            pending: setback == Some(Setback::Pending),
            in_use: setback == Some(Setback::InUse),
            ..pb::ApplyEvent::default()
        };
        Ok(last.encode_to_vec().into())
    }
}

/// The checkpoints that await an acknowledgement.
#[derive(Default)]
pub(super) struct PendingCheckpoints {
    next_id: AtomicI64,
    waiting: Mutex<HashMap<i64, oneshot::Sender<pb::Acknowledgement>>>,
}

impl PendingCheckpoints {
    fn waiting(&self) -> MutexGuard<'_, HashMap<i64, oneshot::Sender<pb::Acknowledgement>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self) -> (i64, oneshot::Receiver<pb::Acknowledgement>) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = oneshot::channel();
        self.waiting().insert(id, sender);
        (id, receiver)
    }

    pub(super) fn acknowledge(&self, acknowledgement: pb::Acknowledgement) {
        if let Some(waiter) = self.waiting().remove(&acknowledgement.id) {
            // The provider may have given up waiting.
            let _ = waiter.send(acknowledgement);
        }
    }
}

/// The engine's observer, as a provider in another process sees it.
struct RemoteObserver {
    /// Weak, so that a provider which keeps its observer does not keep the call open.
    events: mpsc::WeakUnboundedSender<Result<Bytes, Status>>,
    schema: Arc<Schema>,
    checkpoints: Arc<PendingCheckpoints>,
}

impl RemoteObserver {
    /// Sends `event`, and returns the call's stream. It is `None` if the caller has gone.
    fn send(&self, event: &pb::ApplyEvent) -> Option<Replies> {
        let events = self.events.upgrade()?;
        events.send(Ok(event.encode_to_vec().into())).ok()?;
        Some(events)
    }
}

#[async_trait]
impl Observer for RemoteObserver {
    fn progress(&self, message: &str) {
        self.send(&pb::ApplyEvent { progress: Some(message.into()), ..Default::default() });
    }

    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic> {
        let lost = || {
            Diagnostic::error(
                Code::StateNotSaved,
                "Checkpoint not saved",
                "The engine is no longer connected.",
            )
        };
        let (state, private, identity) = encode_object(object, &self.schema)?;
        let (id, acknowledgement) = self.checkpoints.add();
        let checkpoint = Some(pb::Checkpoint { id, state, private, identity });
        let events =
            self.send(&pb::ApplyEvent { checkpoint, ..Default::default() }).ok_or_else(lost)?;
        let acknowledgement = tokio::select! {
            biased;
            acknowledgement = acknowledgement => acknowledgement.map_err(|_| lost())?,
            () = events.closed() => return Err(lost()),
        };
        acknowledgement.error.map_or(Ok(()), |error| Err(decode_diagnostic(error)))
    }
}
