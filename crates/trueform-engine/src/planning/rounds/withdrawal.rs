//! Taking what waits out of a draft, so that its objects are left alone.

use trueform_state::{Mode, ObjectAddress, Record};
use trueform_value::Value;

use super::holds::Held;
use crate::plan::{Action, Change};
use crate::planning::Planner;
use crate::program::NodeId;
use crate::record::{decode_or_unknown, decode_record};
use crate::walk::{Outcome, RemoteObject};

impl Planner<'_> {
    pub(super) async fn withdraw(&self, held: &Held) {
        self.withdraw_changes(held);
        let program = self.walk.program;
        let evaluator = &self.walk.evaluator;
        for &node in held.nodes.keys() {
            evaluator.checks.forget(node);
            if let Some(output) = program.root_output(node) {
                evaluator.outputs.borrow_mut().remove(&output.name);
            }
            for &(address, record) in self.scope.objects(node) {
                self.walk.reporter.take(self.leave_alone(node, address, record).await);
            }
        }
        self.imports.borrow_mut().retain(|address, _| !held.has(program, address));
    }

    fn withdraw_changes(&self, held: &Held) {
        let waits = |address: &ObjectAddress| held.has(self.walk.program, &address.instance);
        let mut draft = self.draft.borrow_mut();
        draft.records.retain(|(address, _)| !waits(address));
        draft.drift.retain(|change| !waits(&change.address));
        draft.changes.revise(|change| {
            if waits(&change.address) {
                None
            } else if held.deletes.contains_key(&change.address) {
                change.without_delete()
            } else {
                Some(change)
            }
        });
    }

    /// A move is stored whole, so it is made and shown even if its object waits.
    pub(in crate::planning) async fn leave_alone(
        &self,
        node: NodeId,
        address: &ObjectAddress,
        record: &Record,
    ) -> Outcome {
        let remote = self.remote_of_stored(node, address, record)?;
        let moved_from = self.moved_from.get(&address.instance);
        let changes_type =
            moved_from.is_some_and(|it| it.resource.type_name != *remote.type_name());
        if address.instance.resource.mode == Mode::Data {
            if decode_record(&remote.schema, record).is_err() {
                self.keep(address, None);
            }
            return Ok(());
        }
        let upgraded = if changes_type {
            Some(self.upgrade_in_state(&remote, record).await?)
        } else if decode_record(&remote.schema, record).is_err() {
            // Its provider may be unable to yet. The object's own round then tries again.
            self.upgrade_in_state(&remote, record).await.ok()
        } else {
            None
        };
        if moved_from.is_some() {
            let value = upgraded.unwrap_or_else(|| decode_or_unknown(&remote.schema, record));
            let provider = remote.provider_address.clone();
            let change = Change::new(address.clone(), provider, Action::NoOp, value.clone(), value);
            self.add_change(node, change);
        }
        Ok(())
    }

    /// Stores an object under its provider's present schema, without reading it.
    async fn upgrade_in_state(&self, remote: &RemoteObject<'_>, record: &Record) -> Outcome<Value> {
        let object = self.decode(remote, record).await.map_err(|it| remote.locate_all(it))?;
        self.keep_stored(remote, record, &object)?;
        Ok(object.value)
    }
}
