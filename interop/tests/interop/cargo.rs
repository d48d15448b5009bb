//! Building providers outside the workspace, with its build folder so that few crates are built again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

pub(crate) fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().into()
}

/// What cargo needs, where a project's commands otherwise get a bare environment.
pub(crate) fn env() -> Vec<(String, String)> {
    let home = std::env::var("HOME").unwrap();
    let or_in_home = |name: &str, folder| {
        (name.into(), std::env::var(name).unwrap_or(format!("{home}/{folder}")))
    };
    vec![
        or_in_home("CARGO_HOME", ".cargo"),
        or_in_home("RUSTUP_HOME", ".rustup"),
        ("CARGO_TARGET_DIR".into(), build_folder().display().to_string()),
        ("CARGO_PROFILE_DEV_DEBUG".into(), "false".into()),
        ("CARGO_NET_OFFLINE".into(), "true".into()),
    ]
}

/// Builds the package in `folder`, and gives the path of `binary`, or else the compiler's errors.
pub(crate) fn build(folder: &Path, binary: &str) -> Result<PathBuf, String> {
    let output =
        Command::new("cargo").arg("build").current_dir(folder).envs(env()).output().unwrap();
    if output.status.success() {
        Ok(build_folder().join("debug").join(binary))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

/// Makes `to` a workspace with one of our providers in `provider`, whose binary is `copy-of-NAME`.
pub(crate) fn copy_provider(name: &str, to: &Path) {
    let from = repository().join("providers").join(name);
    for file in
        WalkDir::new(&from).into_iter().map(|it| it.unwrap().into_path()).filter(|it| it.is_file())
    {
        let copy = to.join("provider").join(file.strip_prefix(&from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read(&file).unwrap()).unwrap();
    }
    let manifest = fs::read_to_string(from.join("Cargo.toml")).unwrap();
    let binary = format!("[[bin]]\nname = \"terraform-provider-{name}\"");
    let renamed = format!("[[bin]]\nname = \"copy-of-{name}\"\npath = \"src/main.rs\"");
    fs::write(to.join("provider/Cargo.toml"), manifest.replace(&binary, &renamed)).unwrap();

    let root = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    let shared = &root[root.find("resolver").unwrap()..];
    let shared = shared.replace("path = \"", &format!("path = \"{}/", repository().display()));
    fs::write(to.join("Cargo.toml"), format!("[workspace]\nmembers = [\"provider\"]\n{shared}"))
        .unwrap();
    if !to.join("Cargo.lock").exists() {
        fs::copy(repository().join("Cargo.lock"), to.join("Cargo.lock")).unwrap();
    }
}
