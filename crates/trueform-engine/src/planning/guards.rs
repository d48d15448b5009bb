//! Warning of deletes that go ahead without what was written to guard them.

use trueform_state::Guard;
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::plan::{Action, Change, Plan};
use crate::program::{Program, Task};

/// A warning for each object that loses its `prevent_destroy` with its block, and for each whose
/// destroy provisioner will not run.
pub(super) fn lost_guards(program: &Program<'_>, plan: &Plan) -> Diagnostics {
    let mut warnings = Diagnostics::new();
    for change in plan.changes.iter().filter(|change| change.deletes_now()) {
        let node = program.node_of_instance(&change.address.instance);
        let (Some(node), Some(record)) = (node, plan.prior_record(change)) else { continue };
        let had = |guard| record.notes.guards.contains(&guard);
        let (provisioners, is_gone) = match &program.nodes[node].task {
            Task::Resource(resource) => (&resource.provisioners, false),
            Task::Orphans(orphans) => (&orphans.provisioners, true),
            _ => continue,
        };
        if is_gone && had(Guard::PreventDestroy) && change.address.deposed.is_none() {
            warnings.push(unprotected(change));
        }
        let written = provisioners.iter().find(|provisioner| provisioner.config.on_destroy);
        match (written, why_skipped(change, record.tainted)) {
            (Some(provisioner), Some(why)) => {
                warnings.push(skipped(change, why).at(&provisioner.config.span));
            }
            (None, why) if is_gone && had(Guard::DestroyProvisioner) => {
                let gone =
                    "It went with the object's block. To run it, write it in a removed block.";
                warnings.push(skipped(change, why.unwrap_or(gone)));
            }
            _ => {}
        }
    }
    warnings
}

/// Why a delete runs no provisioner even if it has one, as in Terraform.
fn why_skipped(change: &Change, is_tainted: bool) -> Option<&'static str> {
    if change.action == Action::CreateThenDelete || change.address.deposed.is_some() {
        Some("Provisioners do not run for the old object of a create_before_destroy replacement.")
    } else if is_tainted {
        Some(
            "Provisioners do not run for a tainted object. To run this one, use `trueform untaint` first.",
        )
    } else {
        None
    }
}

fn unprotected(change: &Change) -> Diagnostic {
    let detail = format!(
        "The block {} had prevent_destroy, which went with it. To keep its objects, put it back, or \
         add a moved block, or a removed block with destroy = false.",
        change.address.instance.block()
    );
    Diagnostic::warning(Code::Unguarded, "A protected object will be destroyed", detail)
        .about(&change.address)
}

fn skipped(change: &Change, why: &str) -> Diagnostic {
    Diagnostic::warning(Code::Unguarded, "A destroy provisioner will be skipped", why)
        .about(&change.address)
}
