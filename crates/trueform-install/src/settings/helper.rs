//! A credentials helper: a program that keeps tokens.

use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use semver::Version;
use serde_json::{Value as Json, json};
use trueform_os::Environment;
use trueform_os::user::plugin_folders;
use trueform_value::{Code, Diagnostic};

use crate::Platform;
use crate::constraints::loose_version;

pub(super) struct Helper {
    /// Its program's name, with no version.
    pub(super) name: String,
    arguments: Vec<String>,
    /// `None` if it is not installed.
    pub(super) program: Option<PathBuf>,
}

impl Helper {
    /// Of several that are installed, it takes the newest.
    pub(super) fn find(environment: &Environment, label: &str, arguments: Vec<String>) -> Self {
        let name = format!("terraform-credentials-{label}");
        let platform = Platform::current().to_string();
        let folders = plugin_folders(environment).into_iter();
        let folders = folders.flat_map(|folder| [folder.join(&platform), folder]);
        let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<_> =
            files.filter_map(|path| Some((version_of(&path, &name)?, path))).collect();
        // Among equals, the first folder wins.
        found.sort_by(|(first, _), (second, _)| second.cmp(first));
        Self { name, arguments, program: found.into_iter().next().map(|(_, path)| path) }
    }

    pub(super) fn get(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        let answer: Json = serde_json::from_slice(&self.run("get", host, "")?)
            .map_err(|_| self.failed(host, "it printed no JSON"))?;
        Ok(answer["token"].as_str().map(str::to_owned))
    }

    pub(super) fn store(&self, host: &str, token: &str) -> Result<(), Diagnostic> {
        self.run("store", host, &json!({ "token": token }).to_string()).map(drop)
    }

    pub(super) fn forget(&self, host: &str) -> Result<(), Diagnostic> {
        self.run("forget", host, "").map(drop)
    }

    /// Gives what the program prints.
    fn run(&self, verb: &str, host: &str, input: &str) -> Result<Vec<u8>, Diagnostic> {
        let program = self.program.as_ref();
        let mut command = Command::new(program.ok_or_else(|| self.failed(host, NOT_INSTALLED))?);
        command.args(&self.arguments).args([verb, host]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| self.failed(host, cause))?;
        // A helper that ends without reading says why in its exit status.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().map_err(|cause| self.failed(host, cause))?;
        if !output.status.success() {
            return Err(self.failed(host, String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }

    fn failed(&self, host: &str, cause: impl Display) -> Diagnostic {
        let detail = format!("{}, asked about {host}: {cause}.", self.name);
        Diagnostic::error(Code::Setting, "The credentials helper failed", detail)
    }
}

pub(super) const NOT_INSTALLED: &str = "it is not in ~/.terraform.d/plugins";

/// The version of a file named `NAME`, `NAME_vVERSION` or `NAME_vVERSION_xPROTOCOL`. The first
/// counts as the oldest.
fn version_of(path: &Path, name: &str) -> Option<Version> {
    let file = path.file_name()?.to_str()?.to_lowercase();
    let rest = file.trim_end_matches(".exe").strip_prefix(&name.to_lowercase())?;
    if !path.is_file() {
        return None;
    }
    if rest.is_empty() {
        return Some(Version::new(0, 0, 0));
    }
    loose_version(rest.strip_prefix("_v")?.split("_x").next()?)
}
