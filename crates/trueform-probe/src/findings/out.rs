//! The folder of `-out`, which the probe shares with whatever its user keeps there.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use trueform_os::file::{self, Access};
use trueform_os::path::canonicalize;
use trueform_value::{Code, Diagnostic};

use super::reproduce::Files;
use super::{Fault, secrets_file};
use crate::options::{Options, Output};
use crate::report::Kind;
use crate::trials::Session;

const SCRIPT: &str = "reproduce";
/// Release 0.1.0 kept the secrets in this file, beside the findings' folders.
const STRAY_SECRETS: &str = "probe-secrets.tfvars.json";

/// Refuses a folder for the findings that has, or would get, secrets anywhere under it.
pub(crate) fn check_apart(out: &Output, options: &Options) -> Result<(), Diagnostic> {
    let findings = resolved(&out.findings);
    let mut private = [&options.base_dir, &out.secrets].into_iter().chain(&options.journal);
    if !private.any(|path| resolved(path).starts_with(&findings)) {
        return Ok(());
    }
    let detail = format!(
        "{} holds the configuration or the probe's own files, which may have secrets in them. \
         The findings are made to be published, so give -out a folder of their own.",
        out.findings.display()
    );
    Err(Diagnostic::error(Code::File, "Cannot write the findings there", detail))
}

/// Where `path` leads, though its last steps may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        if step == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(step);
        }
        resolved = canonicalize(&resolved).unwrap_or(resolved);
    }
    resolved
}

/// Writes a folder for each finding, in place of those of an earlier run.
pub(crate) fn write_all(
    faults: &[Fault],
    session: &Session<'_>,
    out: &Output,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let failed = |place: &Path, cause: io::Error| {
        Diagnostic::error(
            Code::File,
            "Cannot write the findings",
            format!("{}: {cause}.", place.display()),
        )
    };
    clear(&out.findings).map_err(|cause| failed(&out.findings, cause))?;
    let mut written = Vec::new();
    for (fault, number) in faults.iter().zip(1..) {
        let type_name = &fault.example.name.type_name;
        let kind = fault.first.kind.name();
        let dir = out.findings.join(format!("{number:02}-{type_name}-{kind}"));
        let files = Files::of(fault, session).map_err(|cause| failed(&dir, cause))?;
        let name = format!("{}-{number:02}", session.stem);
        let secrets = secrets_file::store(&out.secrets, &name, &files.variables);
        let secrets = secrets.map_err(|cause| failed(&out.secrets, cause))?;
        write(&dir, &files, secrets.as_deref()).map_err(|cause| failed(&dir, cause))?;
        written.push(dir);
    }
    Ok(written)
}

fn write(dir: &Path, files: &Files, secrets: Option<&Path>) -> io::Result<()> {
    create(&dir.join(SCRIPT), Access::Executable, &files.script(secrets))?;
    files.texts.iter().try_for_each(|(name, text)| create(&dir.join(name), Access::Shared, text))
}

/// Removes the files that the probe wrote there before, and the folders that this leaves empty.
fn clear(out: &Path) -> io::Result<()> {
    for entry in fs::read_dir(out).into_iter().flatten() {
        let dir = entry?.path();
        if !is_finding(&dir) {
            continue;
        }
        let steps = (1..).map(|number| dir.join(format!("step-{number}")));
        let steps = steps.take_while(|step| step.is_dir()).chain([dir.join("start")]);
        for step in steps.filter(|step| !step.is_symlink()) {
            remove(&step, &["main.tf"])?;
        }
        remove(&dir, &["README.md", "common.tf", SCRIPT])?;
    }
    ignore_missing_or_full(fs::remove_file(out.join(STRAY_SECRETS)))
}

/// A folder that has been renamed, or copied to another name, is the user's.
fn is_finding(dir: &Path) -> bool {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let is_usage = |line: &str| line == "# Usage: reproduce CLI [INIT-ARGS...]";
    name.starts_with(|c: char| c.is_ascii_digit())
        && Kind::ALL.iter().any(|kind| name.ends_with(&format!("-{}", kind.name())))
        && !dir.is_symlink()
        && fs::read_to_string(dir.join(SCRIPT)).is_ok_and(|script| script.lines().any(is_usage))
}

fn remove(dir: &Path, files: &[&str]) -> io::Result<()> {
    files.iter().try_for_each(|name| ignore_missing_or_full(fs::remove_file(dir.join(name))))?;
    ignore_missing_or_full(fs::remove_dir(dir))
}

/// It is no failure that a file is already gone, or that a folder holds other files.
fn ignore_missing_or_full(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|cause| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty => Ok(()),
        _ => Err(cause),
    })
}

fn create(path: &Path, access: Access, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    file::create(path, access)?.write_all(text.as_bytes())
}
