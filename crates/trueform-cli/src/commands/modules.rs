//! `modules`: the calls that a configuration makes, and what is installed for each.

use serde::Serialize;
use trueform_project::inspect::{self, DeclaredModule};
use trueform_value::Diagnostics;

use super::common;
use crate::context::Context;
use crate::flags::flags;
use crate::render::tree::{Branch, tree};
use crate::shared_flags::{COMPACT_WARNINGS, VARIABLES};

flags! {
    struct ModulesFlags {
        json: bool = common::json(),
        ..VARIABLES, ..COMPACT_WARNINGS,
    }
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    /// Null if there are none.
    modules: Option<Vec<Entry<'a>>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    /// As in Terraform, the name of the call alone, without those of its callers.
    key: &'a str,
    source: &'a str,
    /// Empty unless it is from a registry.
    version: &'a str,
}

pub(super) fn modules(context: &Context, flags: ModulesFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let modules = inspect::modules(&context.project)?;
    if flags.json {
        let mut entries = Vec::new();
        add_entries(&modules, &mut entries);
        let modules = if entries.is_empty() { None } else { Some(entries) };
        ui.print_json(&serde_json::json!(Document { format_version: "1.0", modules }));
    } else if modules.is_empty() {
        ui.print_line("No modules found in configuration.");
    } else {
        let tree = tree(&branches(&modules));
        ui.print_line(&format!("\nModules declared by configuration:\n{tree}"));
    }
    Ok(())
}

fn add_entries<'a>(modules: &'a [DeclaredModule], entries: &mut Vec<Entry<'a>>) {
    for module in modules {
        let version = module.version.as_deref().unwrap_or_default();
        entries.push(Entry { key: &module.name, source: &module.source, version });
        add_entries(&module.calls, entries);
    }
}

fn branches(modules: &[DeclaredModule]) -> Vec<Branch> {
    let branch = |module: &DeclaredModule| {
        let mut label = format!("\"{}\"[{}]", module.name, module.source);
        if let Some(version) = &module.version {
            label += &format!(" {version}");
            if let Some(constraint) = &module.constraint
                && constraint != version
            {
                label += &format!(" ({constraint})");
            }
        }
        Branch { label, branches: branches(&module.calls) }
    };
    modules.iter().map(branch).collect()
}
