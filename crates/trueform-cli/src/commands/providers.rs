//! `providers`, and its commands `lock`, `mirror` and `schema`.

use std::path::PathBuf;

use trueform_config::{Configuration, ModuleId, ModuleUse};
use trueform_project::Platform;
use trueform_project::configuration::provider_constraints;
use trueform_project::providers::{self, LockOptions, MirrorOptions, Origin};
use trueform_value::Diagnostics;

use super::common::{self, TestFlags};
use crate::context::Context;
use crate::flags::{
    Field, flags, group, off, on, operand, optional_operands, usage_error, value, values,
};
use crate::json;
use crate::render::tree::{Branch, tree};
use crate::shared_flags::VARIABLES;

flags! {
    struct ListFlags {
        tests: TestFlags = group(),
        ..VARIABLES,
    }

    struct LockFlags {
        providers: Vec<String> = optional_operands("PROVIDER"),
        platforms: Vec<Platform> = platforms(),
        fs_mirror: Option<PathBuf> =
            value("fs-mirror", "DIR", "Ask this filesystem mirror instead of the registries"),
        net_mirror: Option<String> =
            value("net-mirror", "URL", "Ask this network mirror instead of the registries"),
        use_plugin_cache: bool =
            off("enable-plugin-cache", "Download no package that the plugin cache may stand in for"),
        tests: TestFlags = group(),
        ..VARIABLES,
    }

    struct MirrorFlags {
        folder: PathBuf = operand("DIR"),
        platforms: Vec<Platform> = platforms(),
        lock_file: bool = on("lock-file", "Take the newest versions, whatever is locked"),
        ..VARIABLES,
    }

    struct SchemaFlags {
        json: bool = common::json(),
        ..VARIABLES,
    }
}

fn platforms() -> Field<Vec<Platform>> {
    values("platform", "OS_ARCH", "Cover this platform, not this machine's")
}

pub(super) fn list(context: &Context, flags: ListFlags) -> Result<(), Diagnostics> {
    flags.tests.check(&context.project)?;
    let needs = providers::needs(&context.project)?;
    let configuration = &needs.configuration;
    let mut text = "Providers required by configuration:\n".to_owned();
    text += &tree(&branches(configuration, &configuration.modules()[ModuleId::ROOT])?);
    if !needs.of_state.is_empty() {
        text += "\nProviders required by state:\n\n";
        text.extend(needs.of_state.iter().map(|source| format!("    provider[{source}]\n")));
    }
    context.ui.print(&text);
    Ok(())
}

/// Each provider and each call of one module, with what those calls need under them.
fn branches(configuration: &Configuration, used: &ModuleUse) -> Result<Vec<Branch>, Diagnostics> {
    let mut all = Vec::new();
    for (source, written) in used.module.needs() {
        let label = format!("provider[{source}] {}", provider_constraints(&written)?);
        all.push(Branch { label: label.trim_end().to_owned(), branches: Vec::new() });
    }
    for (name, &child) in &used.children {
        let branches = branches(configuration, &configuration.modules()[child])?;
        all.push(Branch { label: format!("module.{name}"), branches });
    }
    Ok(all)
}

pub(super) fn lock(context: &Context, flags: LockFlags) -> Result<(), Diagnostics> {
    flags.tests.check(&context.project)?;
    let origin = match (flags.fs_mirror, flags.net_mirror) {
        (None, None) => Origin::Registries,
        (Some(folder), None) => Origin::Folder(folder),
        (None, Some(url)) => Origin::NetworkMirror(url),
        (Some(_), Some(_)) => {
            return Err(usage_error("Choose one of -fs-mirror and -net-mirror.").into());
        }
    };
    let options = LockOptions {
        providers: flags.providers,
        platforms: flags.platforms,
        origin,
        use_plugin_cache: flags.use_plugin_cache,
    };
    providers::lock(&context.project, &options)
}

pub(super) fn mirror(context: &Context, flags: MirrorFlags) -> Result<(), Diagnostics> {
    let options = MirrorOptions { platforms: flags.platforms, ignore_lock_file: !flags.lock_file };
    providers::mirror(&context.project, &flags.folder, &options)
}

pub(super) fn schema(context: &Context, flags: SchemaFlags) -> Result<(), Diagnostics> {
    if !flags.json {
        return Err(usage_error("Schemas are printed only as JSON, so add -json.").into());
    }
    let schemas = providers::schemas(&context.project)?;
    context.ui.print_json(&json::schema::document(&schemas)?);
    Ok(())
}
