//! Where a configuration's files come from.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use trueform_state::ModulePath;
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Span, Text, Value};

use crate::module::{Hosts, Module};
use crate::tofu_files;

/// The name of the root module's folder, to which all others are relative.
pub(crate) const ROOT_FOLDER: &str = ".";

/// Where one use of a module comes from.
#[derive(Debug)]
pub struct ModuleSource {
    /// The value of `source`.
    pub address: String,
    /// Where that is written.
    pub span: Span,
    /// The constraint on a registry module's version.
    pub version: Option<(String, Span)>,
}

impl ModuleSource {
    /// Whether it is a path relative to the caller.
    pub fn is_local(&self) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| self.address.starts_with(prefix))
    }
}

/// A supply of module folders. Their names are relative to the root module's, which is `.`.
pub trait Files {
    /// The configuration files in `folder`, in name order.
    fn sources(&self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics>;

    /// Where the root module is, for the one command that can read it from another folder.
    fn root_folder(&self) -> &str {
        ROOT_FOLDER
    }

    /// The folder that holds a module whose source is not a local path.
    fn installed(&self, _path: &ModulePath, source: &ModuleSource) -> Result<String, Diagnostic> {
        let detail = format!("{:?} is not a path that begins with ./ or ../", source.address);
        Err(Diagnostic::error(Code::NotInstalled, "Module is not installed", detail))
    }

    /// The values given to the `const` variables of `root`. It is asked only if there are any.
    fn constants(&self, _root: &Module) -> Result<BTreeMap<Text, Value>, Diagnostics> {
        Ok(BTreeMap::new())
    }

    /// The hosts of the provider sources that name none, where that is not Terraform's default.
    fn hosts(&self) -> Hosts {
        Hosts::new()
    }
}

/// The files under a root module's folder.
#[derive(Clone, Debug)]
pub struct Disk(pub PathBuf);

impl Files for Disk {
    fn sources(&self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        let failed = |error: std::io::Error| unreadable(format!("{folder}: {error}."));
        let mut paths = Vec::new();
        for entry in std::fs::read_dir(self.0.join(folder)).map_err(failed)? {
            paths.push(entry.map_err(failed)?.path());
        }
        paths.sort();
        let mut sources = Vec::new();
        let mut errors = Diagnostics::new();
        for path in paths.iter().filter(|path| !path.is_dir()) {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            if file.starts_with('.') {
                continue;
            }
            let name = join(folder, &file);
            let stem = file.trim_end_matches(".json");
            if stem.ends_with(".tf") {
                sources.extend(errors.take(trueform_lang::read_source(path, &name)));
            } else if stem.ends_with(".tofu") {
                errors.take(tofu_files::check_may_be_passed_over(path, &name));
            }
        }
        errors.into_result(sources)
    }
}

/// Files held in memory: those of a saved plan, or of a test.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The files of each folder.
    pub folders: BTreeMap<String, Vec<Arc<Source>>>,
    /// The folder of each module that is not local, by its path.
    pub installed: BTreeMap<String, String>,
    /// What [`Files::constants`] gave.
    pub constants: BTreeMap<Text, Value>,
    /// What [`Files::hosts`] gave.
    pub hosts: Hosts,
}

/// From relative file names and their texts.
impl<'a> FromIterator<(&'a str, &'a str)> for Snapshot {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(files: I) -> Self {
        let mut snapshot = Snapshot::default();
        for (name, text) in files.into_iter().collect::<BTreeMap<_, _>>() {
            snapshot.folders.entry(join(name, "..")).or_default().push(Source::new(name, text));
        }
        snapshot
    }
}

impl Files for Snapshot {
    fn sources(&self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        self.folders.get(folder).cloned().ok_or_else(|| missing(folder).into())
    }

    fn installed(&self, path: &ModulePath, _: &ModuleSource) -> Result<String, Diagnostic> {
        let key = path.to_string();
        self.installed.get(&key).cloned().ok_or_else(|| missing(&key))
    }

    fn constants(&self, _: &Module) -> Result<BTreeMap<Text, Value>, Diagnostics> {
        Ok(self.constants.clone())
    }

    fn hosts(&self) -> Hosts {
        self.hosts.clone()
    }
}

fn missing(name: &str) -> Diagnostic {
    unreadable(format!("There are no files for {name}."))
}

fn unreadable(detail: String) -> Diagnostic {
    Diagnostic::error(Code::File, "Cannot read a module's folder", detail)
}

/// `folder/relative` with `.` and `..` resolved as text, which is the form `path.module` has.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if folder.starts_with('/') { "/" } else { "" };
    if parts.is_empty() { ".".into() } else { format!("{root}{}", parts.join("/")) }
}
