//! The part of a source after `//`, which picks one folder of a package.

use std::path::{Path, PathBuf};

use trueform_value::{Code, Diagnostic};

use super::address::invalid;
use crate::paths::names;

/// One subdirectory within another. Either may be empty.
pub(super) fn join(outer: &str, inner: &str) -> String {
    format!("{outer}/{inner}").trim_matches('/').into()
}

/// The folder within `package` that `subdirectory` names. A `*` in it must match just one folder.
pub(super) fn find_subdirectory(package: &Path, subdirectory: &str) -> Result<PathBuf, Diagnostic> {
    let leaves = || invalid("The subdirectory leads out of the module's package.");
    let mut found = PathBuf::new();
    for step in &names(Path::new(subdirectory).components()).ok_or_else(leaves)? {
        let step = step.to_string_lossy();
        let fits = |name: &str| match step.split_once('*') {
            Some((start, end)) => {
                name != ".git" && name.strip_prefix(start).is_some_and(|it| it.ends_with(end))
            }
            None => name == step,
        };
        let entries = package.join(&found).read_dir().into_iter().flatten().flatten();
        let matching =
            entries.filter(|it| fits(&it.file_name().to_string_lossy()) && it.path().is_dir());
        let [only] = &matching.collect::<Vec<_>>()[..] else {
            let detail =
                format!("{subdirectory:?} does not name one folder in the module's package.");
            let summary = "Module subdirectory not found";
            return Err(Diagnostic::error(Code::NotAvailable, summary, detail));
        };
        found.push(only.file_name());
    }
    Ok(found)
}
