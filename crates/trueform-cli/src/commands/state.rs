//! The commands that read and edit the state directly.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use serde_json::Value as Json;
use trueform_project::state::{self, Transfer};
use trueform_project::{Approval, Edit, IfMissing, Project, Safety, Session};
use trueform_state::{InstanceAddress, ObjectAddress, ProviderSource, Record, State, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use super::common::{self, auto_approve, force};
use crate::context::Context;
use crate::flags::{flags, group, off, operand, operands, optional_operands, usage_error, value};
use crate::render;
use crate::shared_flags::{
    self, BACKUP, IGNORE_REMOTE_VERSION, INPUT, LOCKING, STATE, STATE_OUT, VARIABLES,
};

flags! {
    struct IdentitiesFlags {
        json: bool = common::json(),
        filter: ListFlags = group(),
    }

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
        destination: Option<PathBuf> =
            value("state-out", "FILE", "Move the objects into this other state"),
        destination_backup: Option<String> =
            value("backup-out", "FILE", "Keep that other state's old contents here"),
        editing: EditingFlags = group(),
    }

    struct ForgetFlags {
        targets: Vec<Target> = operands("ADDRESS"),
        editing: EditingFlags = group(),
    }

    struct EditingFlags {
        dry_run: bool = off("dry-run", "Only say what would change"),
        ..VARIABLES, ..LOCKING, ..STATE, ..BACKUP, ..IGNORE_REMOTE_VERSION,
    }

    struct TaintFlags {
        instance: InstanceAddress = operand("ADDRESS"),
        if_missing: IfMissing = off("allow-missing", "Succeed if there is no such instance")
            .choose(IfMissing::Ignore, IfMissing::Fail),
        ..VARIABLES, ..LOCKING, ..STATE, ..STATE_OUT, ..BACKUP, ..IGNORE_REMOTE_VERSION,
    }

    struct ReplaceProviderFlags {
        from: ProviderSource = operand("FROM"),
        to: ProviderSource = operand("TO"),
        approval: Approval = auto_approve(),
        ..VARIABLES, ..INPUT, ..LOCKING, ..STATE, ..BACKUP, ..IGNORE_REMOTE_VERSION,
    }

    struct PushFlags {
        file: String = operand("FILE"),
        safety: Safety = force(),
        ..VARIABLES, ..LOCKING, ..IGNORE_REMOTE_VERSION,
    }

    struct PullFlags {
        ..VARIABLES,
    }

    struct UnlockFlags {
        id: String = operand("ID"),
        safety: Safety = force(),
        ..INPUT,
    }
}

pub(super) fn list(context: &Context, flags: ListFlags) -> Result<(), Diagnostics> {
    let state = state::read(&context.project)?;
    let mut instances: Vec<_> =
        flags.select(&state)?.into_iter().map(|(address, _)| &address.instance).collect();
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

pub(super) fn identities(context: &Context, flags: IdentitiesFlags) -> Result<(), Diagnostics> {
    if !flags.json {
        return Err(usage_error("Identities are printed only as JSON, so add -json.").into());
    }
    let state = state::read(&context.project)?;
    if state == State::default() {
        let detail = "Run this where an apply has been made, or name a file with -state.";
        return Err(Diagnostic::error(Code::StateUnreadable, "There is no state", detail).into());
    }
    let mut identities = BTreeMap::new();
    for (address, record) in flags.filter.select(&state)? {
        if let (None, Some(identity)) = (&address.deposed, &record.identity) {
            let identity = identity.json.parse::<Json>();
            let identity = identity.map_err(|cause| file_error("the state", cause))?;
            identities.insert(address.instance.to_string(), identity);
        }
    }
    context.ui.print_json_indented(&Json::from_iter(identities));
    Ok(())
}

impl ListFlags {
    fn select<'a>(
        &self,
        state: &'a State,
    ) -> Result<Vec<(&'a ObjectAddress, &'a Record)>, Diagnostic> {
        let targeted = state.instances_in(&self.targets)?;
        let mut objects = Vec::new();
        for (address, record) in &state.objects {
            let is_targeted = self.targets.is_empty() || targeted.contains(&address.instance);
            let has_id = self.id.is_none() || record.id().as_deref() == self.id.as_deref();
            if is_targeted && has_id {
                objects.push((address, &**record));
            }
        }
        Ok(objects)
    }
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
    let MoveFlags { from, to, destination, destination_backup, editing } = flags;
    let Some(destination) = destination else {
        return editing.run(&context.project, &Edit::Move { from, to });
    };
    let backup = shared_flags::backup(destination_backup.as_deref());
    let transfer = Transfer { from, to, destination, backup, is_dry_run: editing.dry_run };
    state::transfer(&context.project, &transfer)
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

pub(super) fn pull(context: &Context, _: PullFlags) -> Result<(), Diagnostics> {
    let state = state::read(&context.project)?;
    if state != State::default() {
        let bytes = state.to_json().map_err(|cause| file_error("the state", cause))?;
        context.ui.print_line(String::from_utf8_lossy(&bytes).trim_end());
    }
    Ok(())
}

pub(super) fn push(context: &Context, flags: PushFlags) -> Result<(), Diagnostics> {
    state::push(&context.project, read_file(&flags.file)?, flags.safety)
}

/// The state in a file, or on standard input for `-`.
pub(super) fn read_file(path: &str) -> Result<State, Diagnostic> {
    State::from_json(&read_file_or_stdin(path)?).map_err(|cause| file_error(path, cause))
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
