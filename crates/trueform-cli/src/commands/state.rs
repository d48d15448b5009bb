//! The commands that read and edit the state directly.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Read};

use trueform_project::{Approval, Edit, IfMissing, Project, Safety, Session, state};
use trueform_state::{InstanceAddress, ProviderSource, State, Target};
use trueform_value::{Diagnostic, Diagnostics, file_error};

use super::common::{auto_approve, force};
use crate::context::Context;
use crate::flags::{flags, group, off, operand, operands, optional_operands, value};
use crate::render;
use crate::shared_flags::{BACKUP, INPUT, LOCKING, STATE};

flags! {
    struct ListFlags {
        targets: Vec<Target> = optional_operands("ADDRESS"),
        id: Option<String> = value("id", "ID", "List only the objects with this id"),
        ..STATE,
    }

    struct ShowFlags {
        instance: InstanceAddress = operand("ADDRESS"),
        ..STATE,
    }

    struct MoveFlags {
        from: Target = operand("FROM"),
        to: Target = operand("TO"),
        editing: EditingFlags = group(),
    }

    struct ForgetFlags {
        targets: Vec<Target> = operands("ADDRESS"),
        editing: EditingFlags = group(),
    }

    struct EditingFlags {
        dry_run: bool = off("dry-run", "Only say what would change"),
        ..LOCKING, ..STATE, ..BACKUP,
    }

    struct TaintFlags {
        instance: InstanceAddress = operand("ADDRESS"),
        if_missing: IfMissing = off("allow-missing", "Succeed if there is no such instance")
            .choose(IfMissing::Ignore, IfMissing::Fail),
        ..LOCKING, ..STATE, ..BACKUP,
    }

    struct ReplaceProviderFlags {
        from: ProviderSource = operand("FROM"),
        to: ProviderSource = operand("TO"),
        approval: Approval = auto_approve(),
        ..INPUT, ..LOCKING, ..STATE, ..BACKUP,
    }

    struct PushFlags {
        file: String = operand("FILE"),
        safety: Safety = force(),
        ..LOCKING,
    }

    struct UnlockFlags {
        id: String = operand("ID"),
        safety: Safety = force(),
        ..INPUT,
    }
}

pub(super) fn list(context: &Context, flags: ListFlags) -> Result<(), Diagnostics> {
    let state = state::read(&context.project)?;
    let targeted = state.instances_in(&flags.targets)?;
    let mut instances = Vec::new();
    for (address, record) in &state.objects {
        let is_targeted = flags.targets.is_empty() || targeted.contains(&address.instance);
        let has_id = flags.id.is_none() || record.id().as_deref() == flags.id.as_deref();
        if is_targeted && has_id {
            instances.push(&address.instance);
        }
    }
    // An instance with deposed objects is listed once.
    instances.sort();
    instances.dedup();
    // Terraform's order: shallow modules first, and data sources before managed resources.
    instances.sort_by_key(|instance| {
        (instance.module.steps().len(), &instance.module, Reverse(instance.resource.mode))
    });
    context.ui.print(&instances.iter().map(|instance| format!("{instance}\n")).collect::<String>());
    Ok(())
}

pub(super) fn show(context: &Context, flags: ShowFlags) -> Result<(), Diagnostics> {
    let mut state = state::read(&context.project)?;
    state.objects.retain(|address, _| address.instance == flags.instance);
    // This fails if nothing is left.
    state.instances_in(&[flags.instance.into()])?;
    let session = Session::for_state(&context.project, &state)?;
    context.ui.print(&render::objects(&state, &session, context.ui.paint)?.join("\n"));
    Ok(())
}

pub(super) fn rename(context: &Context, flags: MoveFlags) -> Result<(), Diagnostics> {
    flags.editing.run(&context.project, &Edit::Move { from: flags.from, to: flags.to })
}

pub(super) fn forget(context: &Context, flags: ForgetFlags) -> Result<(), Diagnostics> {
    flags.editing.run(&context.project, &Edit::Forget(flags.targets))
}

impl EditingFlags {
    fn run(&self, project: &Project, edit: &Edit) -> Result<(), Diagnostics> {
        if self.dry_run { state::dry_run(project, edit) } else { state::edit(project, edit) }
    }
}

pub(super) fn taint(context: &Context, flags: TaintFlags) -> Result<(), Diagnostics> {
    state::edit(&context.project, &Edit::Taint(flags.instance, flags.if_missing))
}

pub(super) fn untaint(context: &Context, flags: TaintFlags) -> Result<(), Diagnostics> {
    state::edit(&context.project, &Edit::Untaint(flags.instance, flags.if_missing))
}

pub(super) fn replace_provider(
    context: &Context,
    ReplaceProviderFlags { from, to, approval }: ReplaceProviderFlags,
) -> Result<(), Diagnostics> {
    state::edit(&context.project, &Edit::ReplaceProvider { from, to, approval })
}

pub(super) fn pull(context: &Context, (): ()) -> Result<(), Diagnostics> {
    let state = state::read(&context.project)?;
    if state != State::default() {
        let bytes = state.to_json().map_err(|cause| file_error("the state", cause))?;
        context.ui.print_line(String::from_utf8_lossy(&bytes).trim_end());
    }
    Ok(())
}

pub(super) fn push(context: &Context, flags: PushFlags) -> Result<(), Diagnostics> {
    let bytes = read_file_or_stdin(&flags.file)?;
    let next = State::from_json(&bytes).map_err(|cause| file_error(&flags.file, cause))?;
    state::push(&context.project, next, flags.safety)
}

fn read_file_or_stdin(path: &str) -> Result<Vec<u8>, Diagnostic> {
    if path != "-" {
        return fs::read(path).map_err(|cause| file_error(path, cause));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(|cause| file_error("standard input", cause))?;
    Ok(bytes)
}

pub(super) fn force_unlock(context: &Context, flags: UnlockFlags) -> Result<(), Diagnostics> {
    let approval = match flags.safety {
        Safety::Checked => Approval::Ask,
        Safety::Forced => Approval::Given,
    };
    state::force_unlock(&context.project, &flags.id, approval)?;
    context.ui.print_line("The state is now unlocked.");
    Ok(())
}
