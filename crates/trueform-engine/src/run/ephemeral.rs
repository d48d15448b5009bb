//! Ephemeral resources: opened when a walk reaches them, and closed when it ends.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::Notify;
use trueform_contract::{Lease, Provider};
use trueform_state::ObjectAddress;
use trueform_value::{Diagnostic, Marks, Value};

use super::{Outcome, Run, Site, Sites};
use crate::Verb;
use crate::program::ResourceNode;

#[derive(Default)]
pub(super) struct Leases {
    open: RefCell<Vec<Open>>,
    /// When each lease that needs renewing is due, with its place in `open`.
    due: RefCell<BTreeSet<(SystemTime, usize)>>,
    added: Notify,
}

#[derive(Clone)]
struct Open {
    address: ObjectAddress,
    provider: Arc<dyn Provider>,
    lease: Lease,
}

impl Open {
    fn locate(&self, diagnostic: &mut Diagnostic) {
        diagnostic.address = Some(self.address.to_string());
    }
}

impl Run<'_> {
    pub(super) async fn open_ephemeral(&self, node: usize, resource: &ResourceNode<'_>) -> Outcome {
        let sites = self.reading_for(node, || Sites::expand(self, node, resource))?;
        sites
            .settle(async |site| Ok(Some(self.open(site).await?.with_marks(Marks::EPHEMERAL))))
            .await
    }

    async fn open(&self, site: &Site<'_>) -> Outcome<Value> {
        self.reading_for(site.node, || site.preconditions())?;
        let arguments = site.arguments()?;
        if !arguments.is_wholly_known() {
            return Ok(Value::unknown(site.resource.schema.block.ty().clone()));
        }
        let (_permit, provider) = (self.permit().await?, site.provider()?);
        site.validate(&*provider, &arguments).await?;
        let open = async {
            site.accept(
                provider.open_ephemeral(site.type_name(), arguments.unmarked()).await,
                &arguments,
            )
        };
        let (value, lease) = self.announce(Verb::Open, &site.address, None, open, |_| None).await?;
        let at = self.leases.open.borrow().len();
        self.leases.due.borrow_mut().extend(lease.renew_at.map(|time| (time, at)));
        self.leases.open.borrow_mut().push(Open { address: site.address.clone(), provider, lease });
        self.leases.added.notify_one();
        let value = site.marked_like(&value, &arguments).with_marks(Marks::EPHEMERAL);
        self.reading_for(site.node, || site.postconditions(&value))?;
        Ok(value)
    }

    /// Renews each lease when it is due, and never ends.
    pub(super) async fn renew_leases(&self) {
        let Leases { open, due, added } = &self.leases;
        loop {
            let Some((time, at)) = due.borrow().first().copied() else {
                added.notified().await;
                continue;
            };
            let wait = time.duration_since(SystemTime::now()).unwrap_or_default();
            if tokio::time::timeout(wait, added.notified()).await.is_err() {
                let held = open.borrow()[at].clone();
                let type_name = &held.address.instance.resource.type_name;
                let reply = held.provider.renew_ephemeral(type_name, held.lease.clone()).await;
                let renewed = self.accept(reply, |said| held.locate(said));
                let lease = renewed.unwrap_or_else(|errors| {
                    self.report(errors);
                    Lease { renew_at: None, ..held.lease }
                });
                due.borrow_mut().remove(&(time, at));
                due.borrow_mut().extend(lease.renew_at.map(|next| (next, at)));
                open.borrow_mut()[at].lease = lease;
            }
        }
    }

    /// In reverse, since a later one may have been opened with an earlier one.
    pub(super) async fn close_leases(&self) {
        for held in self.leases.open.take().into_iter().rev() {
            let close = async {
                let type_name = &held.address.instance.resource.type_name;
                let reply = held.provider.close_ephemeral(type_name, held.lease.clone()).await;
                self.accept(reply, |said| held.locate(said))
            };
            if let Err(errors) =
                self.announce(Verb::Close, &held.address, None, close, |()| None).await
            {
                self.report(errors);
            }
        }
    }
}
