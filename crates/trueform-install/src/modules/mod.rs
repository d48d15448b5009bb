//! Installing the modules whose sources are not relative paths.

mod address;
mod bucket;
mod download;
mod manifest;
mod oci;
mod resolve;
mod subdirectory;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use trueform_os::path::slashed;
use trueform_value::{Code, Diagnostic, Diagnostics, Span, file_error};

use self::address::Address;
use self::download::download;
pub use self::manifest::{ModuleManifest, ModuleRecord};
use self::resolve::{Resolved, resolve};
use self::subdirectory::find_subdirectory;
use crate::files::{Stage, copy_tree, link};
use crate::hosts::TERRAFORM_HOST;
use crate::{Constraints, Network, parallel};

/// A call of a module that has to be installed.
#[derive(Debug)]
pub struct ModuleRequest {
    /// The names of the calls that lead to it, joined by dots.
    pub key: String,
    /// The `source` argument.
    pub source: String,
    /// The `version` argument.
    pub constraints: Constraints,
    /// Where the source is written.
    pub span: Span,
}

/// Fills the data directory's `modules` folder.
pub struct ModuleInstaller<'a> {
    /// How packages are reached.
    pub network: &'a Network<'a>,
    /// The root module's folder. The manifest's paths start from it.
    pub folder: &'a Path,
    /// Where they go.
    pub data_directory: &'a Path,
    /// The registry to record for an address that names none.
    pub default_host: &'a str,
}

impl ModuleInstaller<'_> {
    /// Installs the newest module that each request allows, and forgets whatever the modules that
    /// they replace called. Each package is downloaded once. Nothing changes unless all arrive.
    pub fn install(&self, requests: &[ModuleRequest]) -> Result<(), Diagnostics> {
        let root = self.data_directory.join("modules");
        let mut manifest = ModuleManifest::read(self.data_directory)?;
        let resolved = parallel::try_map(requests, |request| {
            self.resolve(request, &manifest).map_err(|error| error.at(&request.span))
        })?;

        let mut wanted = BTreeMap::new();
        for (request, (_, found)) in requests.iter().zip(&resolved) {
            wanted.entry(&found.origin).or_insert(&request.span);
        }
        let downloads = parallel::try_map(wanted, |&(origin, span)| {
            // Wrappers take a `modules` folder for a finished `init`, so a stage does not make one.
            let stage = Stage::new(if root.is_dir() { &root } else { self.data_directory })?;
            let folder = download(self.network, origin, &stage).map_err(|error| error.at(span))?;
            Ok((origin, (stage, folder)))
        })?;
        let downloads: BTreeMap<_, _> = downloads.into_iter().collect();

        // The first call of a package gets the download itself, and each other call a copy.
        let mut taken = BTreeSet::new();
        let mut staged = Vec::new();
        for (number, (request, (source, found))) in requests.iter().zip(&resolved).enumerate() {
            let (stage, folder) = &downloads[&found.origin];
            let within = find_subdirectory(folder, &found.subdirectory)
                .map_err(|it| it.at(&request.span))?;
            let copy = stage.path(&number.to_string());
            let own = if taken.insert(&found.origin) {
                folder.clone()
            } else if folder.is_symlink() {
                link(folder, &copy)?;
                copy
            } else {
                copy_tree(folder, &copy)?;
                copy
            };
            let dir = root.join(&request.key).join(within);
            let dir = dir.strip_prefix(self.folder).unwrap_or(&dir);
            let dir: PathBuf = dir.components().filter(|step| *step != Component::CurDir).collect();
            let record = ModuleRecord {
                key: request.key.clone(),
                source: source.clone(),
                version: found.version.as_ref().map(ToString::to_string),
                dir: slashed(dir),
            };
            staged.push((stage, own, &found.origin.package, record));
        }

        // No record may describe a folder while it is being replaced.
        let replaced: BTreeSet<_> = requests.iter().map(|request| &*request.key).collect();
        manifest.retain(|key| !lineage(key).any(|key| replaced.contains(key)));
        manifest.write(self.data_directory)?;
        for (stage, own, package, record) in staged {
            stage.put(&own, &root.join(&record.key))?;
            let version = record.version.as_ref().map(|it| format!(" v{it}")).unwrap_or_default();
            self.network.report_step(&format!(
                "Installed the module {}{version} from {package}",
                record.key
            ));
            manifest.insert(record);
        }
        Ok(manifest.write(self.data_directory)?)
    }

    /// The normal form of the request's source, and where it leads.
    fn resolve(
        &self,
        request: &ModuleRequest,
        manifest: &ModuleManifest,
    ) -> Result<(String, Resolved), Diagnostic> {
        let address = Address::new(&request.source, self.default_host);
        let source = address.to_string();
        let found = resolve(self.network, &address, &request.constraints)?;
        let version = found.version.as_ref().map(ToString::to_string);
        let mut callers = lineage(&request.key).skip(1).filter_map(|key| manifest.get(key));
        match callers.find(|caller| caller.source == source && caller.version == version) {
            None => Ok((source, found)),
            Some(caller) => {
                let detail = format!("This is the source of {}, which calls it.", caller.key);
                Err(Diagnostic::error(Code::Cycle, "Endless module calls", detail))
            }
        }
    }
}

/// Copies the module at `source`, which may also be a relative path, into the folder `to`.
pub fn copy_module(network: &Network<'_>, source: &str, to: &Path) -> Result<(), Diagnostic> {
    if ["./", "../"].iter().any(|prefix| source.starts_with(prefix)) {
        let from = Path::new(source);
        from.read_dir().map_err(|cause| file_error(from, cause))?;
        return copy_tree(from, to);
    }
    let found = resolve(network, &Address::new(source, TERRAFORM_HOST), &Constraints::default())?;
    let stage = Stage::new(&std::env::temp_dir())?;
    let folder = download(network, &found.origin, &stage)?;
    copy_tree(&folder.join(find_subdirectory(&folder, &found.subdirectory)?), to)
}

/// `key`, and then the key of each call that leads to it.
fn lineage(key: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(key), |key| Some(key.rsplit_once('.')?.0))
}
