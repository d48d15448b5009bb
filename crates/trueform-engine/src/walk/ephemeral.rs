//! Ephemeral resources: opened when a walk reaches them, and closed when it ends.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::Notify;
use trueform_config::id_type;
use trueform_contract::{Lease, Provider};
use trueform_state::ObjectAddress;
use trueform_value::{Diagnostic, Marks, Value};
use typed_index_collections::TiVec;

use super::{Outcome, Providers, Reporter, ResourceInstance, ResourceInstances, Walk};
use crate::event::{Operation, Verb};
use crate::program::{NodeId, ResourceNode};

/// Opens every instance of an `ephemeral` block.
pub(super) async fn open_block(
    walk: &Walk<'_>,
    node: NodeId,
    resource: &ResourceNode<'_>,
) -> Outcome {
    let expand = || ResourceInstances::expand(walk, node, resource);
    let instances = walk.evaluator.reading_for(node, expand)?;
    instances.evaluate_each(async |instance| open(walk, instance).await.map(Some)).await
}

async fn open(walk: &Walk<'_>, instance: &ResourceInstance<'_>) -> Outcome<Value> {
    let remote = &instance.remote;
    walk.evaluator.reading_for(instance.node, || instance.check_preconditions())?;
    let arguments = instance.arguments()?;
    if !arguments.is_wholly_known() {
        return Ok(Value::unknown(remote.schema.block.ty().clone()).with_marks(Marks::EPHEMERAL));
    }

    let _permit = walk.permit().await?;
    let provider = remote.provider()?;
    instance.validate(&arguments).await?;
    let open = remote.ask(&arguments, async |provider| {
        provider.open_ephemeral(remote.type_name(), arguments.unmarked()).await
    });
    let (value, lease) = remote.announce(Verb::Open, None, open, |_| None).await?;
    walk.leases.add(OpenResource { address: remote.address.clone(), provider, lease });

    // As in Terraform, its schema makes nothing sensitive. Being ephemeral hides all of it.
    let value = remote.marked_like(&value, &arguments).without_marks_deep(Marks::SENSITIVE);
    let value = value.mark_paths(&arguments.marked_paths(Marks::SENSITIVE), Marks::SENSITIVE);
    let value = value.with_marks(Marks::EPHEMERAL);
    walk.evaluator.reading_for(instance.node, || instance.check_postconditions(&value))?;
    Ok(value)
}

id_type! {
    /// An ephemeral resource that is open.
    struct LeaseId;
}

/// The ephemeral resources that are open.
#[derive(Default)]
pub(super) struct Leases {
    open: RefCell<TiVec<LeaseId, OpenResource>>,
    /// When each lease that needs renewing is due.
    due: RefCell<BTreeSet<(SystemTime, LeaseId)>>,
    added: Notify,
}

#[derive(Clone)]
struct OpenResource {
    address: ObjectAddress,
    provider: Arc<dyn Provider>,
    lease: Lease,
}

impl OpenResource {
    fn type_name(&self) -> &str {
        &self.address.instance.resource.type_name
    }

    fn locate(&self, diagnostic: &mut Diagnostic) {
        diagnostic.address = Some(self.address.to_string());
    }
}

impl Leases {
    fn add(&self, resource: OpenResource) {
        let renew_at = resource.lease.renew_at;
        let id = self.open.borrow_mut().push_and_get_key(resource);
        self.schedule(id, renew_at);
        self.added.notify_one();
    }

    fn schedule(&self, id: LeaseId, renew_at: Option<SystemTime>) {
        if let Some(time) = renew_at {
            self.due.borrow_mut().insert((time, id));
        }
    }

    /// Renews each lease when it is due, and never ends.
    pub(super) async fn keep_renewing(&self, providers: &Providers<'_>, reporter: &Reporter) {
        loop {
            let Some((time, id)) = self.due.borrow().first().copied() else {
                self.added.notified().await;
                continue;
            };
            // A lease that is added meanwhile may be due sooner.
            let wait = time.duration_since(SystemTime::now()).unwrap_or_default();
            if tokio::time::timeout(wait, self.added.notified()).await.is_ok() {
                continue;
            }
            let open = self.open.borrow()[id].clone();
            let reply = open.provider.renew_ephemeral(open.type_name(), open.lease.clone()).await;
            let renewed = reporter.take(providers.accept(reply, |it| open.locate(it)));
            let lease = renewed.unwrap_or(Lease { renew_at: None, ..open.lease });
            self.due.borrow_mut().remove(&(time, id));
            self.schedule(id, lease.renew_at);
            self.open.borrow_mut()[id].lease = lease;
        }
    }

    /// Closes them in reverse, since a later one may have been opened with an earlier one.
    pub(super) async fn close_all(&self, providers: &Providers<'_>, reporter: &Reporter) {
        for open in self.open.take().into_iter().rev() {
            let close = async {
                let reply = open.provider.close_ephemeral(open.type_name(), open.lease.clone());
                providers.accept(reply.await, |it| open.locate(it))
            };
            let operation = Operation { verb: Verb::Close, address: &open.address, id: None };
            reporter.take(reporter.announce(operation, close, |()| None).await);
        }
    }
}
