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
use crate::grpc::Replies;
use crate::wire::values::{decode_diagnostic, encode_object};
use crate::wire::{messages as pb, schema_out};

impl Service {
    pub(super) async fn describe(&self) -> Result<Bytes, Status> {
        let described =
            async { Ok::<_, Diagnostics>(schema_out::extensions(self.schema().await?)?) };
        let description = described.await.map_err(|errors| Status::internal(errors.to_string()))?;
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
            let tickets = Arc::clone(&self.tickets);
            let observer = Relay { events: replies.downgrade(), schema, tickets };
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

/// The checkpoints that await a receipt.
#[derive(Default)]
pub(super) struct Tickets {
    next: AtomicI64,
    waiting: Mutex<HashMap<i64, oneshot::Sender<pb::Receipt>>>,
}

impl Tickets {
    fn waiting(&self) -> MutexGuard<'_, HashMap<i64, oneshot::Sender<pb::Receipt>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn issue(&self) -> (i64, oneshot::Receiver<pb::Receipt>) {
        let ticket = self.next.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = oneshot::channel();
        self.waiting().insert(ticket, sender);
        (ticket, receiver)
    }

    pub(super) fn redeem(&self, receipt: pb::Receipt) {
        if let Some(waiter) = self.waiting().remove(&receipt.ticket) {
            // The provider may have given up waiting.
            let _ = waiter.send(receipt);
        }
    }
}

/// The engine's observer, as a provider in another process sees it.
struct Relay {
    /// Weak, so that a provider which keeps its observer does not keep the call open.
    events: mpsc::WeakUnboundedSender<Result<Bytes, Status>>,
    schema: Arc<Schema>,
    tickets: Arc<Tickets>,
}

impl Relay {
    fn send(&self, event: &pb::ApplyEvent) -> Option<Replies> {
        self.events.upgrade().filter(|events| events.send(Ok(event.encode_to_vec().into())).is_ok())
    }
}

#[async_trait]
impl Observer for Relay {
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
        let (ticket, receipt) = self.tickets.issue();
        let checkpoint = Some(pb::Checkpoint { ticket, state, private, identity });
        let events =
            self.send(&pb::ApplyEvent { checkpoint, ..Default::default() }).ok_or_else(lost)?;
        let receipt = tokio::select! {
            biased;
            receipt = receipt => receipt.map_err(|_| lost())?,
            () = events.closed() => return Err(lost()),
        };
        receipt.error.map_or(Ok(()), |error| Err(decode_diagnostic(error)))
    }
}
