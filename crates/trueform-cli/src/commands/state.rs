//! The commands that read and edit the state directly.

use std::collections::BTreeSet;
use std::io::Read;

use trueform_state::{InstanceAddress, ProviderSource, State, StoreError, Target};
use trueform_value::{Code, Diagnostic};

use super::inspect::{describe_objects, session_for};
use super::plan::read_file;
use crate::backend::{self, Backend};
use crate::render::count;
use crate::{Invocation, Outcome, file_error};

pub(super) fn list(run: &Invocation) -> Outcome {
    let targets: Vec<Target> = run.args.all_operands()?;
    let state = Backend::here(run)?.read(run)?;
    let (chosen, id) = (state.instances_in(&targets)?, run.args.text("id"));
    let matching = state.objects.iter().filter(|(address, record)| {
        (targets.is_empty() || chosen.contains(&address.instance))
            && (id.is_none() || record.id().as_deref() == id)
    });
    let instances: BTreeSet<_> = matching.map(|(address, _)| &address.instance).collect();
    let mut instances = Vec::from_iter(instances);
    // Terraform's order: shallow modules first, and data sources before managed resources.
    instances.sort_by_key(|it| {
        (it.module.steps().len(), &it.module, std::cmp::Reverse(it.resource.mode))
    });
    run.ui.print(&instances.iter().map(|instance| format!("{instance}\n")).collect::<String>());
    Ok(())
}

pub(super) fn show(run: &Invocation) -> Outcome {
    let instance: InstanceAddress = run.args.required(0)?;
    let mut state = Backend::here(run)?.read(run)?;
    state.objects.retain(|address, _| address.instance == instance);
    state.instances_in(&[instance.into()])?;
    run.ui.print(&describe_objects(run, &session_for(run, &state)?, &state)?.join("\n"));
    Ok(())
}

/// Changes the state under its lock, and prints the lines that `change` returns once it is saved.
fn edit(
    run: &Invocation,
    operation: &str,
    change: impl FnOnce(&mut State) -> Outcome<Vec<String>>,
) -> Outcome {
    let mut ledger = Backend::here(run)?.open(run, operation)?;
    let mut state = ledger.state().clone();
    let lines = change(&mut state)?;
    if !run.args.is_on("dry-run") {
        ledger.save(state)?;
    }
    lines.iter().for_each(|line| run.ui.say(line));
    Ok(ledger.close()?)
}

pub(super) fn rename(run: &Invocation) -> Outcome {
    let (from, to) = (run.args.required(0)?, run.args.required(1)?);
    let verb = if run.args.is_on("dry-run") { "Would move" } else { "Moved" };
    edit(run, "state-mv", |state| {
        Ok(state
            .rename(&from, &to)?
            .iter()
            .map(|(old, new)| format!("{verb} {old} to {new}"))
            .collect())
    })
}

pub(super) fn forget(run: &Invocation) -> Outcome {
    let targets = run.args.all_operands()?;
    let verb = if run.args.is_on("dry-run") { "Would remove" } else { "Removed" };
    edit(run, "state-rm", |state| {
        Ok(state.forget(&targets)?.iter().map(|it| format!("{verb} {it}")).collect())
    })
}

pub(super) fn taint(run: &Invocation) -> Outcome {
    mark(run, "taint", true)
}

pub(super) fn untaint(run: &Invocation) -> Outcome {
    mark(run, "untaint", false)
}

fn mark(run: &Invocation, operation: &str, tainted: bool) -> Outcome {
    let instance: InstanceAddress = run.args.required(0)?;
    edit(run, operation, |state| {
        if run.args.is_on("allow-missing") && !state.objects.contains_key(&instance.current()) {
            return Ok(vec![format!("The state holds no {instance}, so nothing has changed.")]);
        }
        state.set_tainted(&instance, tainted)?;
        Ok(vec![format!("{instance} is {} tainted.", if tainted { "now" } else { "no longer" })])
    })
}

pub(super) fn replace_provider(run: &Invocation) -> Outcome {
    let (from, to): (ProviderSource, ProviderSource) =
        (run.args.required(0)?, run.args.required(1)?);
    edit(run, "state-replace-provider", |state| {
        let objects = state.replace_provider(&from, &to);
        if !objects.is_empty() && !run.args.is_on("auto-approve") {
            objects.iter().for_each(|address| run.ui.say(&format!("  {address}")));
            run.confirm(format!("Hand these objects from {from} to {to}?"))?;
        }
        Ok(vec![format!("Handed {} from {from} to {to}.", count(objects.len(), "object"))])
    })
}

pub(super) fn pull(run: &Invocation) -> Outcome {
    let state = Backend::here(run)?.read(run)?;
    if state != State::default() {
        let bytes = state.to_json().map_err(|cause| file_error("the state", cause))?;
        run.ui.say(String::from_utf8_lossy(&bytes).trim_end());
    }
    Ok(())
}

pub(super) fn push(run: &Invocation) -> Outcome {
    let (path, mut bytes) = (run.args.required::<String>(0)?, Vec::new());
    if path == "-" {
        std::io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|cause| file_error("standard input", cause))?;
    } else {
        bytes = read_file(&path)?;
    }
    let next = State::from_json(&bytes).map_err(|cause| file_error(&path, cause))?;
    let mut ledger = Backend::here(run)?.open_to_replace(run, "state-push")?;
    if !run.args.is_on("force") {
        ledger.state().check_successor(&next)?;
    }
    if next.lineage == ledger.state().lineage && next.serial == ledger.state().serial {
        // Other contents need another serial, or a plan saved earlier would not look stale.
        ledger.save(next)?;
    } else {
        ledger.overwrite(next)?;
    }
    Ok(ledger.close()?)
}

/// Leaves the journal for the next command to recover.
pub(super) fn force_unlock(run: &Invocation) -> Outcome {
    let (id, store) =
        (run.args.required::<String>(0)?, Backend::here(run)?.store(&backend::workspace()?)?);
    let refuse = |cause: String| {
        Diagnostic::error(
            Code::StateLock,
            "Cannot unlock the state",
            format!("{}: {cause}.", store.location()),
        )
    };
    if store.placement().is_some_and(|placement| placement.has_live_journal()) {
        return Err(refuse("a run on this machine is still applying to it".into()).into());
    }
    if store.lock_outlives_holder() && !run.args.is_on("force") {
        let question = "Release the lock? If its holder is still running, the two may clash.";
        run.confirm_or(question, "Add -force.")?;
    }
    store.force_unlock(&id).map_err(|cause| match cause {
        StoreError::Locked(_) => {
            refuse(format!("{cause}, and that lock ends only with its process"))
        }
        _ => refuse(cause.to_string()),
    })?;
    run.ui.say("The state is now unlocked.");
    Ok(())
}
