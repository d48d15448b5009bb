//! Planning one instance of a data source: read it now, or leave that to the apply.

use trueform_contract::propose_unknown_read;
use trueform_value::Value;

use super::Planner;
use crate::program::ResourceNode;
use crate::run::{Outcome, Site};
use crate::{Action, Change, PlanMode, Reason};

/// The changes that may put off the reads of one data block.
#[derive(Default)]
pub(super) struct Pending {
    is_in_another_module: bool,
    /// The nodes of the block's own module that have any.
    beside: Vec<usize>,
}

impl Planner<'_> {
    pub(super) async fn plan_data(
        &self,
        site: &Site<'_>,
        pending: &Pending,
    ) -> Outcome<Option<Value>> {
        let _permit = self.run.permit().await?;
        site.preconditions()?;
        let arguments = site.arguments()?;
        site.validate(&*site.provider()?, &arguments).await?;
        let delay = if !arguments.is_wholly_known() {
            Some(Reason::ReadBecauseConfigUnknown)
        } else {
            self.waits_for_change(site, pending).then_some(Reason::ReadBecauseDependencyPending)
        };
        let read = match delay {
            None => site.tolerate_in_check(site.read_data(&arguments).await)?,
            Some(_) => None,
        };
        if read.is_some() || self.options.mode == PlanMode::Normal {
            self.keep(
                &site.address,
                read.as_ref().map(|value| site.data_record(value)).transpose()?,
            );
        }
        let value = read.unwrap_or_else(|| {
            site.marked_like(
                &propose_unknown_read(&site.schema.block, &arguments.unmarked()),
                &arguments,
            )
        });
        let again = site.resource.config.check.as_ref().map(|_| Reason::ReadBecauseCheckNested);
        let (address, provider, null) =
            (site.address.clone(), site.provider_address.clone(), site.schema.block.null());
        if let (reason @ Some(_), PlanMode::Normal) = (delay.or(again), self.options.mode) {
            let change = Change::new(address, provider, Action::Read, null, value.clone());
            self.add_change(site.node, Change { reason, ..change });
        }
        site.postconditions(&value)?;
        Ok(Some(value))
    }

    /// A destroy does not count, since it comes after the read.
    pub(super) fn pending_before(&self, node: usize, resource: &ResourceNode<'_>) -> Pending {
        if self.options.mode != PlanMode::Normal {
            return Pending::default();
        }
        let (program, found) = (self.run.program, self.found.borrow());
        let module_of = |node: usize| program.block(node).map(|block| &block.module);
        let busy = resource.read_after.iter().filter(|other| found.busy.contains_key(other));
        let (beside, elsewhere): (Vec<usize>, _) =
            busy.partition(|other| module_of(**other) == module_of(node));
        Pending { is_in_another_module: !elsewhere.is_empty(), beside }
    }

    /// A resource in the same module counts only in the same instance of it.
    fn waits_for_change(&self, site: &Site<'_>, pending: &Pending) -> bool {
        let (found, module) = (self.found.borrow(), &site.address.instance.module);
        pending.is_in_another_module
            || pending.beside.iter().any(|other| found.busy[other].contains_key(module))
    }
}
