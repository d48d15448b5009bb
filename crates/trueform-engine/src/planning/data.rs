//! Planning one instance of a data source: read it now, or leave that to the apply.

use trueform_contract::propose_unknown_read;
use trueform_value::Value;

use super::Planner;
use super::draft::change_of;
use crate::plan::{Action, Change, PlanMode, Reason};
use crate::program::{NodeId, ResourceNode};
use crate::walk::{Outcome, ResourceInstance};

/// The changes that may put off the reads of one data block.
#[derive(Default)]
pub(super) struct Pending {
    is_in_another_module: bool,
    /// The blocks of its own module that have any.
    beside: Vec<NodeId>,
}

impl Planner<'_> {
    pub(super) async fn plan_data(
        &self,
        instance: &ResourceInstance<'_>,
        pending: &Pending,
    ) -> Outcome<Option<Value>> {
        let remote = &instance.remote;
        let _permit = self.walk.permit().await?;
        instance.check_preconditions()?;
        let arguments = instance.arguments()?;
        instance.validate(&arguments).await?;

        let delay = self.reason_to_delay(instance, &arguments, pending);
        let read = match delay {
            None => instance.tolerate_in_check(instance.read_data(&arguments).await)?,
            Some(_) => None,
        };
        let value = match read {
            Some(value) => {
                self.keep(&remote.address, Some(instance.data_record(&value)?));
                value
            }
            None => {
                let expected = propose_unknown_read(&remote.schema.block, &arguments.unmarked());
                let expected = remote.marked_like(&expected, &arguments);
                if self.options.mode == PlanMode::Normal {
                    // A check's read that has failed leaves its arguments, as it does in an apply.
                    let record = match delay {
                        None => Some(instance.data_record(&expected)?),
                        Some(_) => None,
                    };
                    self.keep(&remote.address, record);
                }
                expected
            }
        };

        let reason = match (delay, &instance.resource.config.check) {
            (None, Some(_)) => Some(Reason::ReadBecauseCheckNested),
            _ => delay,
        };
        if reason.is_some() && self.options.mode == PlanMode::Normal {
            let change = change_of(remote, Action::Read, remote.schema.block.null(), value.clone());
            self.add_change(instance.node, Change { reason, ..change });
        }
        instance.check_postconditions(&value)?;
        Ok(Some(value))
    }

    /// A destroy's changes do not count, since they come after the read.
    pub(super) fn pending_before(&self, resource: &ResourceNode<'_>) -> Pending {
        let mut pending = Pending::default();
        if self.options.mode != PlanMode::Normal {
            return pending;
        }
        let work = &self.draft.borrow().work;
        for &other in resource.read_after.iter().filter(|&&other| work.has_any(other)) {
            match self.walk.program.block(other) {
                Some(block) if block.module == resource.address.module => {
                    pending.beside.push(other)
                }
                _ => pending.is_in_another_module = true,
            }
        }
        pending
    }

    /// Why the read must wait for the apply, if it must. A change in the data source's own module
    /// counts only in the same instance of that module.
    fn reason_to_delay(
        &self,
        instance: &ResourceInstance<'_>,
        arguments: &Value,
        pending: &Pending,
    ) -> Option<Reason> {
        if !arguments.is_wholly_known() {
            return Some(Reason::ReadBecauseConfigUnknown);
        }
        let work = &self.draft.borrow().work;
        let has_work = |&other: &NodeId| work.has_any_in(other, &instance.address().module);
        if pending.is_in_another_module || pending.beside.iter().any(has_work) {
            return Some(Reason::ReadBecauseDependencyPending);
        }
        None
    }
}
