//! The files of `terraform test` and `terraform query`, which trueform does not read.

use std::fs;
use std::path::Path;

use trueform_value::{Code, Diagnostic};

use crate::project::Project;

/// For a user who has asked that the tests in `folder` be covered: fails if there are any.
pub fn refuse_tests(project: &Project, folder: &Path) -> Result<(), Diagnostic> {
    let remedy = "Leave -test-directory out to cover only the configuration, or use Terraform.";
    refuse(project, folder, "tftest", remedy)
}

/// For a user who has asked that the queries be covered: fails if there are any.
pub fn refuse_queries(project: &Project) -> Result<(), Diagnostic> {
    let remedy = "Leave -query out to cover only the configuration, or use Terraform.";
    refuse(project, Path::new("."), "tfquery", remedy)
}

fn refuse(project: &Project, folder: &Path, kind: &str, remedy: &str) -> Result<(), Diagnostic> {
    // As in Terraform, a folder that is not there holds none.
    let entries = fs::read_dir(project.folder.join(folder)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let suffixes = [format!(".{kind}.hcl"), format!(".{kind}.json")];
    let is_of_kind = |name: &String| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let Some(name) = names.filter(is_of_kind).min() else { return Ok(()) };
    let detail = format!("{} would be passed over. {remedy}", folder.join(name).display());
    Err(Diagnostic::error(Code::Unsupported, format!("trueform reads no .{kind} files"), detail))
}
