//! A provider's examples, where the registries' documentation has them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trueform_value::{Code, Diagnostic, file_error};
use walkdir::WalkDir;

const PROVIDER: &str = "examples/provider";
const RESOURCES: &str = "examples/resources";

/// Paths are relative to the provider's folder.
pub(crate) struct Examples {
    provider: Vec<PathBuf>,
    by_type: BTreeMap<String, Vec<PathBuf>>,
}

impl Examples {
    pub(crate) fn find(folder: &Path) -> Result<Self, Diagnostic> {
        let provider = files(folder, PROVIDER, 1, "provider")?;
        let mut by_type: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in files(folder, RESOURCES, 2, "resource")? {
            let type_name = file.parent().and_then(Path::file_name).unwrap_or_default();
            by_type.entry(type_name.to_string_lossy().into_owned()).or_default().push(file);
        }
        Ok(Self { provider, by_type })
    }

    pub(crate) fn types(&self) -> Vec<String> {
        self.by_type.keys().cloned().collect()
    }

    /// The provider's settings, and the example of one type.
    pub(crate) fn of_type(&self, type_name: &str) -> Vec<&Path> {
        let own = self.by_type.get(type_name).into_iter().flatten();
        self.provider.iter().chain(own).map(PathBuf::as_path).collect()
    }

    /// Every file, for examples that refer to each other's blocks.
    pub(crate) fn all(&self) -> Vec<&Path> {
        self.provider.iter().chain(self.by_type.values().flatten()).map(PathBuf::as_path).collect()
    }
}

/// The files called `STEM.tf` that are `depth` levels under `within`. Other files there are often
/// alternatives, which declare the same blocks.
fn files(
    folder: &Path,
    within: &str,
    depth: usize,
    stem: &str,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let root = folder.join(within);
    let mut found = Vec::new();
    if root.is_dir() {
        let walk = WalkDir::new(&root).min_depth(depth).max_depth(depth).follow_links(true);
        for entry in walk.sort_by_file_name() {
            let entry = entry.map_err(|cause| file_error(&root, cause))?;
            if *entry.file_name() == *format!("{stem}.tf") {
                found.push(entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned());
            }
        }
    }
    if found.is_empty() {
        let detail = format!(
            "Run this command in a provider's folder, with its settings in {PROVIDER}/provider.tf \
             and an example of each type in {RESOURCES}/TYPE/resource.tf."
        );
        return Err(Diagnostic::error(Code::Authoring, "Cannot find the examples", detail));
    }
    Ok(found)
}
