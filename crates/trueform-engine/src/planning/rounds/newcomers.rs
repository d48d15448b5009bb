//! Refusing to delete what may be an object that an earlier round has created.
//!
//! A create that is waited for goes ahead while its names are unknown, or while an object like it
//! may well stay. Only a later round can see that the two are alike, and that the old one goes.

use trueform_state::{InstanceAddress, ObjectAddress};
use trueform_value::{Code, Diagnostic, Value};

use super::namesakes::{Likeness, Namesakes};
use crate::plan::Action;
use crate::planning::Planner;
use crate::selection::shell_word;

impl Planner<'_> {
    /// Reports each such delete of the draft.
    pub(in crate::planning) fn protect_newcomers(&self) {
        let Some(remainder) = &self.options.remainder else { return };
        let draft = self.draft.borrow();
        // Under `create_before_destroy`, one plan would delete it after the creates too.
        let deletes = draft.changes.iter().filter(|change| {
            matches!(change.action, Action::Delete | Action::DeleteThenCreate)
                && change.address.deposed.is_none()
        });
        let mut deletes = deletes.peekable();
        if deletes.peek().is_none() {
            return;
        }
        let created: Vec<_> =
            remainder.created.iter().filter_map(|it| Some((it, self.stored(it)?))).collect();
        let mut namesakes = Namesakes::created(self, created.iter().map(|(at, it)| (*at, it)));
        for address in deletes.map(|change| &change.address) {
            let Some(record) = self.state.objects.get(address) else { continue };
            for (node, likeness) in namesakes.of(address, record, true) {
                if likeness == Likeness::Close {
                    self.walk.reporter.report(refusal(address, &self.walk.program.describe(node)));
                }
            }
        }
    }

    fn stored(&self, instance: &InstanceAddress) -> Option<Value> {
        let record = self.state.objects.get(&instance.current())?;
        let (_, object) = self.decode_as_stored(&instance.resource, record)?;
        Some(object)
    }
}

fn refusal(old: &ObjectAddress, block: &str) -> Diagnostic {
    let detail = format!(
        "An earlier round has created an object of {block} with the name or id of {old}, which \
         this round would delete. If they are one, that would remove it, so forget the old \
         address first:\n  trueform state rm {}\nIf they are two, apply again.",
        shell_word(&old.instance)
    );
    Diagnostic::error(Code::Waiting, "A delete may remove a new object", detail)
}
