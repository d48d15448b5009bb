//! `init` and `get`.

use std::path::{Path, PathBuf};

use trueform_engine::config::{Disk, Files};
use trueform_install::{Catalog, InstallOptions, Network, copy_module};
use trueform_state::State;
use trueform_value::{Code, Diagnostic};

use crate::backend::Backend;
use crate::downloads::with_network;
use crate::project::{self, data_dir, read_if_present, write_data_file};
use crate::{Invocation, Outcome, file_error, host, modules, usage_error};

pub(super) fn run(run: &Invocation) -> Outcome {
    let Invocation { args, ui, .. } = run;
    let upgrade = args.is_on("upgrade");
    let read_only = match args.text("lockfile") {
        None => false,
        Some("readonly") if !upgrade => true,
        Some(_) => {
            return Err(
                usage_error("-lockfile takes only `readonly`, and not with -upgrade.").into()
            );
        }
    };
    with_network(run, |network| {
        if let Some(source) = args.text("from-module").filter(|source| !source.is_empty()) {
            start_from(network, source)?;
        }
        let configuration = match args.is_on("get") {
            true => modules::install(run, network, upgrade)?,
            false => project::load(run)?,
        };
        if configuration.is_empty() {
            ui.defer(Diagnostic::warning(Code::Usage, "No configuration files", project::EMPTY));
        }
        let state = match args.is_on("backend") {
            true => Backend::initialise(run, &configuration)?.read(run)?,
            false => State::default(),
        };
        let required = project::requirements(&project::with_hosts(configuration, &state)?, &state)?;

        let catalog = match mirrors(run)? {
            none if none.is_empty() => Catalog::configured(network, &run.original_dir),
            mirrors => Catalog::folders(network, mirrors),
        };
        let overridden = host::overrides(network.settings(), &required, ui).into_keys();
        let skip = overridden.chain(host::attached()?.into_keys()).collect();
        let options = InstallOptions { upgrade, read_only, skip };
        ui.defer(project::installation()?.install(&required, &catalog, &options)?);
        ui.say(&ui.paint.green("trueform has been successfully initialized!"));
        Ok(())
    })
}

pub(super) fn get(run: &Invocation) -> Outcome {
    with_network(run, |network| modules::install(run, network, run.args.is_on("update")).map(drop))
}

fn start_from(network: &Network<'_>, source: &str) -> Outcome {
    if !Disk(".".into()).sources(".")?.is_empty() {
        let detail = "-from-module copies a module into a directory that has no configuration yet.";
        return Err(Diagnostic::error(Code::Usage, "The directory is not empty", detail).into());
    }
    Ok(copy_module(network, source, Path::new("."))?)
}

/// The mirrors named by `-plugin-dir`, which later runs remember as Terraform does.
fn mirrors(run: &Invocation) -> Outcome<Vec<PathBuf>> {
    let (memory, mut named) =
        (data_dir().join("plugin_path"), run.args.all::<String>("plugin-dir")?);
    if named.is_empty() {
        let remembered = read_if_present(&memory)?.unwrap_or("[]".into());
        return Ok(serde_json::from_str(&remembered).map_err(|cause| file_error(&memory, cause))?);
    }
    named.retain(|path| !path.is_empty());
    if let Some(absent) = named.iter().find(|path| !Path::new(path).is_dir()) {
        return Err(file_error(absent, "-plugin-dir must name a directory").into());
    }
    write_data_file(&memory, &format!("{:#}\n", serde_json::json!(named)))?;
    Ok(named.into_iter().map(PathBuf::from).collect())
}
