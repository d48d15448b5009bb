//! Routes each call to the provider, in a task of its own.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell, watch};
use tonic::Status;
use trueform_contract::{Mode, Provider, ProviderSchema, Schema, Terms};
use trueform_value::Diagnostics;

use super::observed::PendingCheckpoints;
use crate::grpc::Replies;
use crate::wire::messages as pb;
use crate::wire::method::{self, Method, extension};
use crate::wire::values::{decode, lookup};

/// A request of this many bytes takes longer to answer than another thread takes to wake.
const LARGE_REQUEST: usize = 8 << 10;
/// A computation that takes this long shows that the provider's own functions may block.
const SLOW_COMPUTATION: Duration = Duration::from_millis(25);

pub(super) struct Service {
    pub(super) provider: Arc<dyn Provider>,
    pub(super) shutdown: Notify,
    pub(super) checkpoints: Arc<PendingCheckpoints>,
    schema: OnceCell<Arc<ProviderSchema>>,
    /// Each call in flight holds a receiver.
    calls: watch::Sender<()>,
    /// Where the calls run that may take long.
    workers: Handle,
    /// A computation has been slow, so the rest go to the workers.
    has_been_slow: AtomicBool,
}

#[derive(Clone, Copy)]
enum Route {
    Provider(Method),
    Shutdown,
    Describe,
    ObservedApply,
    Acknowledge,
}

impl Service {
    pub(super) fn new(provider: Arc<dyn Provider>, workers: Handle) -> Self {
        Self {
            provider,
            shutdown: Notify::new(),
            checkpoints: Arc::default(),
            schema: OnceCell::new(),
            calls: watch::Sender::default(),
            workers,
            has_been_slow: AtomicBool::new(false),
        }
    }

    /// A call runs to its end even if its connection drops, because cancelling a create halfway
    /// would lose the object.
    pub(super) fn route(self: &Arc<Self>, path: &str) -> Option<impl Fn(Bytes, Replies) + use<>> {
        let route = match path {
            method::SHUTDOWN => Route::Shutdown,
            extension::DESCRIBE => Route::Describe,
            extension::APPLY => Route::ObservedApply,
            extension::ACKNOWLEDGE => Route::Acknowledge,
            _ => Route::Provider(Method::at(path)?),
        };
        let service = Arc::clone(self);
        Some(move |request: Bytes, replies: Replies| {
            let is_small = request.len() < LARGE_REQUEST;
            let answering = Arc::clone(&service);
            let in_flight = service.calls.subscribe();
            let call = Box::pin(async move {
                let answer = AssertUnwindSafe(answering.answer(route, request, &replies));
                let reply = answer.catch_unwind().await;
                let reply =
                    reply.unwrap_or_else(|_| Err(Status::internal("the provider panicked")));
                if let Some(reply) = reply.transpose() {
                    // This fails only if the caller has gone.
                    let _ = replies.send(reply);
                }
                drop(in_flight);
            });
            match route {
                Route::Provider(Method::StopProvider) | Route::Shutdown | Route::Acknowledge => {
                    tokio::spawn(call)
                }
                Route::Provider(
                    Method::ValidateResourceConfig
                    | Method::UpgradeResourceState
                    | Method::PlanResourceChange,
                ) if is_small => tokio::spawn(Arc::clone(&service).compute(call)),
                _ => service.workers.spawn(call),
            };
        })
    }

    /// Runs a call that mostly reaches no API on the connection's thread, until one such call is
    /// slow. A call that waits, as a plan does before it asks an API, carries on among the workers.
    async fn compute(self: Arc<Self>, mut call: impl Future<Output = ()> + Send + Unpin + 'static) {
        if self.has_been_slow.load(Ordering::Relaxed) {
            self.workers.spawn(call);
            return;
        }
        let began = Instant::now();
        if (&mut call).now_or_never().is_none() {
            self.workers.spawn(call);
        }
        if began.elapsed() > SLOW_COMPUTATION {
            self.has_been_slow.store(true, Ordering::Relaxed);
        }
    }

    /// The last reply, unless the call has sent them all.
    async fn answer(
        &self,
        route: Route,
        request: Bytes,
        replies: &Replies,
    ) -> Result<Option<Bytes>, Status> {
        Ok(Some(match route {
            Route::Provider(method) => return self.dispatch(method, request, replies).await,
            Route::Describe => self.describe().await?,
            Route::ObservedApply => self.apply_observed(parse(request)?, replies).await?,
            Route::Acknowledge => {
                self.checkpoints.acknowledge(parse(request)?);
                Bytes::new()
            }
            Route::Shutdown => {
                self.shutdown.notify_one();
                Bytes::new()
            }
        }))
    }

    /// The provider, with a request's `provider_meta` and the caller's capabilities as its terms.
    pub(super) async fn under(
        &self,
        meta: Option<pb::DynamicValue>,
        capabilities: Option<pb::ClientCapabilities>,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        let declared = self.schema().await?.meta.as_ref();
        let meta = declared.map(|schema| decode(meta, schema.block.ty())).transpose()?;
        let terms = Terms {
            meta: meta.filter(|meta| !meta.is_null()),
            may_defer: capabilities.is_some_and(|capabilities| capabilities.deferral),
        };
        Ok(self.provider.under(terms).unwrap_or_else(|| Arc::clone(&self.provider)))
    }

    /// Asks the provider to stop, and waits up to `grace` for the calls in flight.
    pub(super) async fn stop(&self, grace: Duration) {
        self.provider.stop().await;
        let _ = tokio::time::timeout(grace, self.calls.closed()).await;
    }

    pub(super) async fn schema(&self) -> Result<&ProviderSchema, Diagnostics> {
        let load = || async {
            let mut diagnostics = Diagnostics::new();
            self.provider.schema().await.report(&mut diagnostics).ok_or(diagnostics)
        };
        Ok(self.schema.get_or_try_init(load).await?)
    }

    pub(super) async fn schema_of(
        &self,
        mode: Mode,
        name: &str,
    ) -> Result<Arc<Schema>, Diagnostics> {
        Ok(lookup(self.schema().await?.types(mode), name)?)
    }
}

pub(super) fn parse<T: Message + Default>(request: Bytes) -> Result<T, Status> {
    T::decode(request).map_err(|error| Status::invalid_argument(error.to_string()))
}
