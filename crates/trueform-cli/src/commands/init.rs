//! `init` and `get`.

use trueform_project::Approval;
use trueform_project::init::{self, BackendOptions, Fetch, IfChanged, InitOptions, LockFileUse};
use trueform_value::{Diagnostic, Diagnostics};

use super::common::TestFlags;
use crate::context::Context;
use crate::flags::{flags, group, off, on, usage_error, value, values};
use crate::shared_flags::{
    COMPACT_WARNINGS, IGNORE_REMOTE_VERSION, INPUT, JSON_EVENTS, LOCKING, VARIABLES,
};

flags! {
    struct InitFlags {
        plugin_dirs: Vec<String> =
            values("plugin-dir", "DIR", "Install providers from this filesystem mirror"),
        upgrade: bool = off("upgrade", "Choose the newest versions allowed, whatever is locked"),
        lock_file: Option<String> = value("lockfile", "readonly", "Never change the lock file"),
        backend: bool = on("backend", "Leave the backend and the state alone"),
        cloud: bool = on("cloud", "As -backend=false"),
        get: bool = on("get", "Install no modules"),
        from_module: Option<String> =
            value("from-module", "SOURCE", "First copy this module into the empty directory"),
        ..JSON_EVENTS,
        backend_config: Vec<String> =
            values("backend-config", "NAME=VALUE|FILE", "Add to the backend block's settings"),
        reconfigure: bool = off("reconfigure", "Accept changed backend settings, and move no state"),
        migrate_state: bool =
            off("migrate-state", "Copy the states to the backend that is now configured"),
        force_copy: bool = off("force-copy", "As -migrate-state, and overwrite states without asking"),
        tests: TestFlags = group(),
        ..VARIABLES, ..INPUT, ..LOCKING, ..COMPACT_WARNINGS, ..IGNORE_REMOTE_VERSION,
    }

    struct GetFlags {
        fetch: Fetch = off("update", "Fetch every module again, at its newest version")
            .choose(Fetch::All, Fetch::Missing),
        tests: TestFlags = group(),
        ..VARIABLES,
    }
}

pub(super) fn init(context: &Context, flags: InitFlags) -> Result<(), Diagnostics> {
    flags.tests.check(&context.project)?;
    let options = InitOptions {
        lock_file: flags.lock_file_use()?,
        backend: flags.backend_options()?,
        modules: flags.modules(),
        plugin_dirs: flags.mirrors(),
        from_module: flags.from_module.filter(|source| !source.is_empty()),
    };
    init::init(&context.project, &options)?;
    let ui = &context.ui;
    ui.print_line(&ui.paint.green("trueform has been successfully initialized!"));
    Ok(())
}

pub(super) fn get(context: &Context, flags: GetFlags) -> Result<(), Diagnostics> {
    flags.tests.check(&context.project)?;
    init::get(&context.project, flags.fetch)
}

impl InitFlags {
    fn lock_file_use(&self) -> Result<LockFileUse, Diagnostic> {
        match self.lock_file.as_deref() {
            None if self.upgrade => Ok(LockFileUse::Upgrade),
            None => Ok(LockFileUse::Extend),
            Some("readonly") if !self.upgrade => Ok(LockFileUse::ReadOnly),
            Some(_) => Err(usage_error("-lockfile takes only `readonly`, and not with -upgrade.")),
        }
    }

    fn backend_options(&self) -> Result<Option<BackendOptions>, Diagnostic> {
        if !self.backend || !self.cloud {
            return Ok(None);
        }
        if self.reconfigure && (self.migrate_state || self.force_copy) {
            return Err(usage_error("Choose one of -reconfigure and -migrate-state."));
        }
        let if_changed = if self.reconfigure {
            IfChanged::Reconfigure
        } else if self.force_copy {
            IfChanged::Migrate { overwrite: Approval::Given }
        } else if self.migrate_state {
            IfChanged::Migrate { overwrite: Approval::Ask }
        } else {
            IfChanged::Refuse
        };
        Ok(Some(BackendOptions { overrides: self.backend_config.clone(), if_changed }))
    }

    fn modules(&self) -> Option<Fetch> {
        if !self.get {
            return None;
        }
        Some(if self.upgrade { Fetch::All } else { Fetch::Missing })
    }

    /// An empty `-plugin-dir=` names no mirror, and so forgets those that were remembered.
    fn mirrors(&self) -> Option<Vec<String>> {
        if self.plugin_dirs.is_empty() {
            return None;
        }
        Some(self.plugin_dirs.iter().filter(|dir| !dir.is_empty()).cloned().collect())
    }
}
