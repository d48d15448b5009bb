//! Getting a module's package onto this machine.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};
use trueform_value::{Code, Diagnostic, file_error};

use super::address::{Package, invalid};
use super::resolve::{Origin, login};
use super::subdirectory::find_subdirectory;
use crate::files::{Stage, copy_tree, link};
use crate::paths::check_links;
use crate::{Network, archive, hash};

/// Set while a git hook runs, these would turn our commands on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

/// Returns the package's folder, which is in `stage`.
pub(super) fn download(
    network: &Network<'_>,
    Origin { package, part }: &Origin,
    stage: &Stage,
) -> Result<PathBuf, Diagnostic> {
    let folder = stage.path("package");
    let name = package.to_string();
    match package {
        Package::Folder(path) => link(path, &folder)?,
        Package::LocalArchive(path, format) => archive::unpack(path, *format, &folder, &name)?,
        Package::Archive { url, format, checksum } => {
            let file = stage.path("download");
            network.download(url, login(network, url).as_ref(), &file, &name)?;
            verify(&file, checksum.as_deref(), &name)?;
            archive::unpack(&file, *format, &folder, &name)?;
        }
        Package::Oci(artifact) => {
            let (zip, credential) = artifact.locate(network)?;
            let file = stage.path("download");
            network.download(&zip.url, credential.as_ref(), &file, &name)?;
            verify(&file, Some(&format!("sha256:{}", zip.checksum)), &name)?;
            archive::unpack(&file, archive::Format::Zip, &folder, &name)?;
        }
        Package::BucketArchive { source, format, checksum } => {
            let file = stage.path("download");
            source.save_object(network, &file)?;
            verify(&file, checksum.as_deref(), &name)?;
            archive::unpack(&file, *format, &folder, &name)?;
        }
        Package::BucketFolder(source) => source.save_folder(network, &folder)?,
        Package::Git { url, reference, depth } => {
            clone(url, reference.as_deref(), *depth, &folder).map_err(|error| {
                let account = without_login(&error.to_string(), url);
                let detail = format!("git could not fetch {name}:\n\n{account}");
                Diagnostic::error(Code::Download, "Download failed", detail)
            })?;
            check_links(&folder)?;
        }
    }
    if part.is_empty() {
        return Ok(folder);
    }
    let kept = stage.path("part");
    copy_tree(&folder.join(find_subdirectory(&folder, part)?), &kept)?;
    Ok(kept)
}

fn verify(file: &Path, checksum: Option<&str>, name: &str) -> Result<(), Diagnostic> {
    let Some(checksum) = checksum else { return Ok(()) };
    let (algorithm, expected) = match checksum.split_once(':') {
        Some(("sha1", digits)) => (&SHA1_FOR_LEGACY_USE_ONLY, digits),
        Some(("sha256", digits)) => (&SHA256, digits),
        Some(("sha512", digits)) => (&SHA512, digits),
        _ => return Err(invalid("A checksum is sha1:, sha256: or sha512:, and then its digits.")),
    };
    let actual = hash::of_file(file, algorithm).map_err(|cause| file_error(file, cause))?;
    if actual.eq_ignore_ascii_case(expected) {
        return Ok(());
    }
    let detail = format!("{name} has the checksum {actual}, so it was not installed.");
    Err(Diagnostic::error(Code::InvalidPackage, "Module checksum does not match", detail))
}

#[derive(Debug, thiserror::Error)]
enum GitError {
    #[error("git could not be run: {0}")]
    NotRun(std::io::Error),
    /// What git wrote to its standard error.
    #[error("{0}")]
    Failed(String),
}

/// Runs the user's own git, so that their keys, helpers and URL rewrites apply.
fn clone(
    url: &str,
    reference: Option<&str>,
    depth: Option<u32>,
    to: &Path,
) -> Result<(), GitError> {
    let mut clone = git(Path::new("."));
    clone.args(["clone", "--quiet"]);
    if let Some(depth) = depth {
        // A shallow clone can only start from a branch or a tag.
        clone.arg(format!("--depth={depth}")).args(reference.map(|it| format!("--branch={it}")));
    }
    run(clone.arg("--").arg(url).arg(to))?;
    if let (Some(reference), None) = (reference, depth) {
        run(git(to).args(["checkout", "--quiet", reference, "--"]))?;
    }
    if to.join(".gitmodules").exists() {
        run(git(to).args(["submodule", "--quiet", "update", "--init", "--recursive"]))?;
    }
    Ok(())
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

fn run(command: &mut Command) -> Result<(), GitError> {
    let output = command.output().map_err(GitError::NotRun)?;
    if output.status.success() {
        return Ok(());
    }
    Err(GitError::Failed(String::from_utf8_lossy(&output.stderr).trim().into()))
}

/// `text` without the user and password of a URL. Over HTTP, a user alone may be a token.
fn without_login(text: &str, url: &str) -> String {
    let server = url.split('/').nth(2).unwrap_or_default();
    let login = server.rsplit_once('@').map_or("", |(login, _)| login);
    if !url.starts_with("http") && !url.contains("::http") && !login.contains(':') {
        return text.into();
    }
    let secrets = [login].into_iter().chain(login.split(':')).filter(|secret| !secret.is_empty());
    secrets.fold(text.into(), |text: String, secret| text.replace(&format!("{secret}@"), ""))
}
