//! The provider that a binary wraps, which must be shipped with it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use trueform_contract::wrapping::{FOLDER, MARK, is_binary};
use trueform_value::{Code, Diagnostic, file_error};
use walkdir::WalkDir;

use crate::executable;

pub(crate) struct Wrapped {
    /// The name of its binary, without `.exe`.
    pub(crate) name: String,
    /// Everything in its folder, since its licence must go with it, by the path in a package.
    pub(crate) files: BTreeMap<String, Vec<u8>>,
}

impl Wrapped {
    /// What `program`, which was read from `binary`, wraps. None if it wraps nothing.
    pub(crate) fn beside(
        binary: &Path,
        program: &[u8],
        platform: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        if memchr::memmem::find(program, MARK.as_bytes()).is_none() {
            return Ok(None);
        }
        let folder = binary.with_file_name(FOLDER);
        let files = if folder.is_dir() { read_all(&folder)? } else { BTreeMap::new() };
        let refusal = |summary: String| {
            let detail = format!(
                "{} wraps another provider. Unpack that one's release for {platform} into {}, and \
                 leave no other file there that is called terraform-provider-*.",
                binary.display(),
                folder.display()
            );
            Diagnostic::error(Code::Authoring, summary, detail)
        };
        let binaries = files.iter().filter(|(path, _)| is_binary(path) && !path.contains('/'));
        let name = match binaries.collect::<Vec<_>>()[..] {
            [] => return Err(refusal(format!("The wrapped provider for {platform} is missing"))),
            [(name, contents)] if executable::may_run_on(contents, platform) => name,
            [(name, _)] => {
                return Err(refusal(format!("The wrapped {name} is not built for {platform}")));
            }
            [(first, _), (second, _), ..] => {
                return Err(refusal(format!("Both {first} and {second} would be wrapped")));
            }
        };
        let name = name.strip_suffix(".exe").unwrap_or(name).to_owned();
        let files = files.into_iter().map(|(path, file)| (format!("{FOLDER}/{path}"), file));
        Ok(Some(Self { name, files: files.collect() }))
    }
}

/// Each file under `folder`, by its path from there, written with `/`.
fn read_all(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>, Diagnostic> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.map_err(|cause| file_error(folder, cause))?;
        if entry.file_type().is_file() {
            let path = entry.path();
            let steps = path.strip_prefix(folder).unwrap_or(path).iter();
            let steps: Vec<_> = steps.map(|step| step.to_string_lossy()).collect();
            files.insert(steps.join("/"), fs::read(path).map_err(|cause| file_error(path, cause))?);
        }
    }
    Ok(files)
}
