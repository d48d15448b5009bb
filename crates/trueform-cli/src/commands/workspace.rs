//! `workspace`: several states for one configuration.

use trueform_project::{Safety, workspace};
use trueform_value::Diagnostics;

use super::common::force;
use crate::context::Context;
use crate::flags::{flags, off, operand, value};
use crate::shared_flags::{COMPACT_WARNINGS, INPUT, LOCKING};

flags! {
    struct ShowFlags {
        ..INPUT, ..COMPACT_WARNINGS,
    }

    struct NewFlags {
        name: String = operand("NAME"),
        state: Option<String> = value("state", "FILE", "Start with a copy of this state"),
        ..LOCKING,
    }

    struct SelectFlags {
        name: String = operand("NAME"),
        or_create: bool = off("or-create", "Create the workspace if there is none"),
    }

    struct DeleteFlags {
        name: String = operand("NAME"),
        safety: Safety = force(),
        ..LOCKING,
    }
}

pub(super) fn show(context: &Context, _: ShowFlags) -> Result<(), Diagnostics> {
    context.ui.print_line(&workspace::current(&context.project)?);
    Ok(())
}

pub(super) fn list(context: &Context, (): ()) -> Result<(), Diagnostics> {
    let current = workspace::current(&context.project)?;
    for name in workspace::list(&context.project)? {
        let marker = if name == current { '*' } else { ' ' };
        context.ui.print_line(&format!("{marker} {name}"));
    }
    Ok(())
}

pub(super) fn new(context: &Context, flags: NewFlags) -> Result<(), Diagnostics> {
    let contents = flags.state.as_deref().map(super::state::read_file).transpose()?;
    workspace::create(&context.project, &flags.name, contents)?;
    print_switched(context, &flags.name);
    Ok(())
}

pub(super) fn select(context: &Context, flags: SelectFlags) -> Result<(), Diagnostics> {
    if flags.or_create {
        workspace::select_or_create(&context.project, &flags.name)?;
    } else {
        workspace::select(&context.project, &flags.name)?;
    }
    print_switched(context, &flags.name);
    Ok(())
}

pub(super) fn delete(context: &Context, flags: DeleteFlags) -> Result<(), Diagnostics> {
    workspace::delete(&context.project, &flags.name, flags.safety)
}

fn print_switched(context: &Context, name: &str) {
    context.ui.print_line(&format!("Switched to the workspace {name:?}."));
}
