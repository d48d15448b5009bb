//! Providers that serve some types themselves, and pass the rest to another binary.

mod halves;
mod packaging;
mod passing;
mod postgresql;
mod processes;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::harness::{Cli, Project, built, peers};

/// The binary of a released Go provider.
fn go_provider(name: &str) -> PathBuf {
    let prefix = format!("terraform-provider-{name}_");
    let mut files = WalkDir::new(peers().join("plugins")).into_iter().map(Result::unwrap);
    files.find(|it| it.file_name().to_string_lossy().starts_with(&prefix)).unwrap().into_path()
}

/// The shell command of a provider that passes every call to `binary`.
fn wrapper_of(binary: &Path) -> String {
    format!("'{}' '{}'", built("terraform-provider-wrapper").display(), binary.display())
}

/// An initialised project in which each of these binaries is wrapped, under its name.
fn project(cli: Cli, binaries: &[(&str, PathBuf)], config: &str) -> Project {
    let project = Project::new(cli, config);
    let mut required = String::new();
    for (name, binary) in binaries {
        let source = format!("trueform.local/wrapped/{name}");
        project.mirror(&source, "1.0.0", &wrapper_of(binary));
        required += &format!("{name} = {{ source = {source:?} }}\n");
    }
    project
        .write("terraform.tf", &format!("terraform {{\nrequired_providers {{\n{required}}}\n}}"));
    project.init();
    project
}
