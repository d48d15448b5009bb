//! Keeping the paths and links of a package inside its folder.

use std::fs;
use std::path::{Component, Path, PathBuf};

use trueform_value::{Code, Diagnostic, file_error};
use walkdir::WalkDir;

/// The path that `steps` spell, if it only descends.
pub(crate) fn names<'a>(steps: impl Iterator<Item = Component<'a>>) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for step in steps {
        match step {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(path)
}

/// Whether a link to `target`, whose own path has `depth` steps, climbs no higher than the root and
/// then only descends. If its parents are real folders, no chain of such links leads outside.
pub(crate) fn stays_inside(depth: usize, target: &Path) -> bool {
    let steps = || target.components().filter(|step| *step != Component::CurDir);
    let climbs = steps().take_while(|step| *step == Component::ParentDir).count();
    climbs < depth && names(steps().skip(climbs)).is_some()
}

/// Fails unless every link in the folder `root` stays inside it. Git's own files are passed over.
pub(crate) fn check_links(root: &Path) -> Result<(), Diagnostic> {
    let entries = WalkDir::new(root).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|cause| file_error(root, cause))?;
        if !entry.path_is_symlink() {
            continue;
        }
        let target =
            fs::read_link(entry.path()).map_err(|cause| file_error(entry.path(), cause))?;
        if !stays_inside(entry.depth(), &target) {
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let detail = format!(
                "{name:?} is a link to {target:?}, so nothing was installed. A link must be relative, \
                 with any `..` at its start, and stay within the folder that is fetched or copied."
            );
            let summary = "A link leads out of the package";
            return Err(Diagnostic::error(Code::InvalidPackage, summary, detail));
        }
    }
    Ok(())
}
