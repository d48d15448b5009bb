//! Why a delete was not made late, or failed even so.

use trueform_state::ObjectAddress;
use trueform_value::{Code, Diagnostic};

/// Each address is that of an object which stays, and may be the one that is to be deleted.
#[derive(Clone)]
pub(super) enum Doubt {
    SameId(String),
    /// This run creates or imports it, and no user will hold it.
    New(String),
    /// An earlier run left a note, and no user will hold it.
    Noted(String),
    /// Reads of the two differ only in their ids.
    Alike(String),
    Unreadable(String),
    /// It is a block that waits for a later round.
    Waiting(String),
    /// The delete failed although the users have moved, as it does if they moved to the same object.
    RefusedAgain(String),
    /// The updates cannot be put before the delete.
    Cycle,
    /// The plan leaves some resources out.
    Partial,
}

impl Doubt {
    /// What the next run must be told, since it will no longer know that the object is new.
    pub(super) fn suspect_to_note(&self) -> Option<&str> {
        match self {
            Doubt::SameId(other) | Doubt::New(other) => Some(other),
            _ => None,
        }
    }

    pub(super) fn explain(&self, old: &ObjectAddress) -> Diagnostic {
        match self {
            Doubt::SameId(other) => {
                may_be_one(old, other, "they have the same id, or ids that differ in case")
            }
            Doubt::New(other) => may_be_one(old, other, "it is new, and no user moves to it"),
            Doubt::Noted(other) => {
                may_be_one(old, other, "an earlier run could not, and no user will hold it")
            }
            Doubt::Alike(other) => {
                let reason = "as far as the API shows, they read the same apart from their ids";
                may_be_one(old, other, reason)
            }
            Doubt::Unreadable(other) => may_be_one(old, other, "one of them could not be read"),
            Doubt::Waiting(other) => {
                let detail = format!(
                    "{other} waits for a later round, and may have the same remote object as \
                     {old}. Apply again, now that this round has done what it could."
                );
                not_safe(old, detail)
            }
            Doubt::RefusedAgain(other) => refused_again(old, other),
            Doubt::Partial => {
                let detail = format!(
                    "A resource that the plan leaves out may be the same remote object as {old}. \
                     Apply without -target and -exclude."
                );
                not_safe(old, detail)
            }
            Doubt::Cycle => {
                let remedy = two_applies(old);
                let detail =
                    format!("Updating its users first would make a cycle. Instead, {remedy}");
                not_safe(old, detail)
            }
        }
    }
}

fn may_be_one(old: &ObjectAddress, other: &str, reason: &str) -> Diagnostic {
    let detail = format!(
        "Deleting {old} once its users have let go of it would delete {other} too, if the two are \
         one remote object. trueform cannot rule that out: {reason}.\nIf they are one object, run \
         `trueform state rm '{}'` and apply again.\nIf they are two, {}",
        old.instance,
        two_applies(old)
    );
    not_safe(old, detail)
}

fn refused_again(old: &ObjectAddress, other: &str) -> Diagnostic {
    let summary = "The delete failed although its users have moved";
    let detail = format!(
        "{old} may be the same remote object as {other}, which they use now.\nIf they are one \
         object, run `trueform state rm '{}'` and apply again.\nIf they are two, mend what the \
         provider reports, and apply again with trueform. Until then, Terraform and OpenTofu \
         refuse to plan {old}.",
        old.instance
    );
    Diagnostic::error(Code::DeleteInDoubt, summary, detail).about(old)
}

fn not_safe(old: &ObjectAddress, detail: String) -> Diagnostic {
    let summary = "The delete cannot safely come after its users' updates";
    Diagnostic::error(Code::DeleteInDoubt, summary, detail).about(old)
}

/// The remedy that works in Terraform's order.
fn two_applies(old: &ObjectAddress) -> String {
    format!(
        "put {old} back in the configuration and apply, which moves its users. Then take it out \
         and apply again."
    )
}
