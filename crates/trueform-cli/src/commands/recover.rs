//! `recover`: finishing what a killed run left in its journal.

use trueform_project::recover;
use trueform_state::{Choice, InstanceAddress};
use trueform_value::{Diagnostic, Diagnostics};

use crate::context::Context;
use crate::flags::{flags, off, optional_operands, usage_error, value};
use crate::shared_flags::{BACKUP, LOCKING, STATE};

const UP_TO_DATE: &str = "The state is up to date.";

flags! {
    struct RecoverFlags {
        instances: Vec<InstanceAddress> = optional_operands("ADDRESS"),
        keep: bool = off("keep", "Add the objects that only the journal has to the state"),
        discard: bool = off("discard", "Leave them out of the state, without deleting them"),
        new_address: Option<InstanceAddress> =
            value("as", "ADDRESS", "With -keep and one object: give it this address"),
        ..LOCKING, ..STATE, ..BACKUP,
    }
}

pub(super) fn recover(context: &Context, flags: RecoverFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let Some(choice) = flags.choice()? else {
        recover::replay(project)?;
        ui.print_line(UP_TO_DATE);
        return Ok(());
    };
    let sentences = recover::decide(project, choice, flags.instances)?;
    for sentence in &sentences {
        ui.print_line(sentence);
    }
    if sentences.is_empty() {
        ui.print_line(UP_TO_DATE);
    } else if flags.keep {
        ui.print_line("\nThe next plan destroys any kept object that the configuration lacks.");
    }
    Ok(())
}

impl RecoverFlags {
    /// `None` if the flags ask only for what every command that locks does.
    fn choice(&self) -> Result<Option<Choice>, Diagnostic> {
        match (self.keep, self.discard, &self.new_address) {
            (false, false, None) if self.instances.is_empty() => Ok(None),
            (true, false, None) => Ok(Some(Choice::Keep)),
            (false, true, None) => Ok(Some(Choice::Discard)),
            (true, false, Some(address)) if self.instances.len() == 1 => {
                Ok(Some(Choice::KeepAs(address.clone())))
            }
            (_, _, Some(_)) => Err(usage_error("-as needs -keep and one address.")),
            (_, _, None) => Err(usage_error("Choose one of -keep and -discard.")),
        }
    }
}
