//! `.tofu` files, which OpenTofu reads in place of the `.tf` files of the same names.

use std::path::Path;

use trueform_lang::{parse_valid_file, read_source};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::reader::{Reader, Shape};

const FILE: Shape = Shape { attributes: &[], blocks: &[("terraform", 0)] };
const VERSIONS: Shape = Shape {
    attributes: &["required_version"],
    blocks: &[("required_providers", 0), ("provider_meta", 1)],
};

/// Fails unless the plan is the same whichever of the file and its `.tf` twin is read. That is
/// taken to hold if both only name versions, as libraries that serve both tools have them do.
pub(crate) fn check_may_be_passed_over(path: &Path, name: &str) -> Result<(), Diagnostic> {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let twin = file.rsplit_once(".tofu").map(|(stem, json)| format!("{stem}.tf{json}"));
    let twin = path.with_file_name(twin.unwrap_or_default());
    if only_names_versions(path, name) && only_names_versions(&twin, name) {
        return Ok(());
    }
    let detail = format!(
        "{name} is read only by OpenTofu. Leaving it out could plan to destroy what it declares, \
         so rename it to .tf or move it away."
    );
    Err(Diagnostic::error(Code::Unsupported, "Unsupported .tofu file", detail))
}

/// The end of `name` says whether the file is JSON.
fn only_names_versions(path: &Path, name: &str) -> bool {
    let Ok(source) = read_source(path, name) else { return false };
    let Ok(body) = parse_valid_file(&source) else { return false };
    let mut others = Diagnostics::new();
    for settings in Reader::file(&body, &FILE, &mut others).into_blocks() {
        Reader::strict(&settings, &VERSIONS, &mut others);
    }
    others.is_empty()
}
