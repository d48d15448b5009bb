//! The real binary, in temporary directories, with `terraform_data` and the built-in sandbox.
#![allow(clippy::unwrap_used, clippy::panic)]

mod formats;
mod json;
mod json_provisioners;
mod probe;
mod secrets;
mod signals;
mod terminal;
mod transcripts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use walkdir::WalkDir;

/// Declares the sandbox provider.
const SANDBOX: &str = r#"terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}
"#;

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Copies in the files of a sample in `tests/formats`.
    fn copy_sample(&self, name: &str) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name);
        for entry in WalkDir::new(&folder).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
                self.write(name, &fs::read_to_string(entry.path()).unwrap());
            }
        }
    }

    /// `trueform` with none of the caller's settings.
    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trueform"));
        command.current_dir(self.0.path()).env_clear().stdin(Stdio::null());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// The standard output of a command that must succeed.
    fn run(&self, line: &str) -> String {
        let output = self.command().args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }
}
