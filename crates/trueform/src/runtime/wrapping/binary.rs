//! Finding the wrapped binary.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use trueform_contract::wrapping::{FOLDER, is_binary};
use trueform_os::path::canonicalize;
use trueform_plugin::Binary;
use trueform_value::{Code, Diagnostic};

/// Where the wrapped binary is.
#[derive(Clone)]
pub(crate) enum Whereabouts {
    /// In its folder beside the running executable.
    Packaged,
    At(PathBuf),
}

/// Where the wrapped binary's log goes.
#[derive(Clone, Copy)]
pub(crate) enum Logs {
    /// To the engine that started this process.
    Relayed,
    /// Where an engine in this process would write it.
    Written,
}

impl Whereabouts {
    /// The binary. A large schema of its is kept in `data_dir`, if there is such a folder, because
    /// an engine starts a provider several times in each command.
    pub(super) fn binary(&self, logs: Logs, data_dir: &Path) -> Result<Binary, Diagnostic> {
        let own = env::current_exe().and_then(canonicalize);
        let own = own.map_err(|cause| missing(format!("Its own place is not known: {cause}.")))?;
        let path = match self {
            Self::Packaged => find_in(&own.with_file_name(FOLDER))?,
            Self::At(path) => path.clone(),
        };
        let unreadable = |cause| missing(format!("{}: {cause}.", path.display()));
        let program = canonicalize(&path).map_err(unreadable)?;
        if program == own {
            return Err(missing(format!("{} is this provider itself.", path.display())));
        }
        let stamp = stamp(&program).map_err(unreadable)?;

        let file_name = path.file_name().unwrap_or_default();
        let mut binary = Binary::new(format!("{FOLDER}/{}", file_name.display()), program);
        if let Logs::Relayed = logs {
            binary = binary.wrapped();
        }
        if data_dir.is_dir() {
            let cache = data_dir.join("trueform-wrapped-schemas-1").join(file_name);
            binary = binary.with_schema_cache(cache, &stamp);
        }
        Ok(binary)
    }
}

/// The one provider in `folder`.
fn find_in(folder: &Path) -> Result<PathBuf, Diagnostic> {
    let place = folder.display();
    let remedy = "If you installed the provider, install it again. If you are building it, unpack \
                  the release that it wraps into that folder.";
    let entries =
        fs::read_dir(folder).map_err(|cause| missing(format!("{place}: {cause}. {remedy}")))?;
    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    names.retain(|name| is_binary(&name.to_string_lossy()));
    names.sort();
    match &names[..] {
        [name] => Ok(folder.join(name)),
        [] => Err(missing(format!("{place} has no file called terraform-provider-*. {remedy}"))),
        [first, second, ..] => Err(missing(format!(
            "{place} has both {} and {}. Leave only the binary that is to be wrapped.",
            first.display(),
            second.display()
        ))),
    }
}

/// Text that changes when `program` does. A checksum would cost as much as the schema.
fn stamp(program: &Path) -> io::Result<String> {
    let file = fs::metadata(program)?;
    Ok(format!("{program:?} {} {:?}", file.len(), file.modified()?))
}

fn missing(cause: impl Display) -> Diagnostic {
    let detail = format!("This provider passes some of its types to another binary. {cause}");
    Diagnostic::error(Code::ProviderUnavailable, "Cannot find the wrapped provider", detail)
}
