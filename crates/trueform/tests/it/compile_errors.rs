//! An author's likely mistakes, and what the compiler tells them.
//!
//! In `tests/mistakes`, `//~ TEXT` says that the line above it gets an error that contains TEXT. No
//! other line may get one. rustc is run directly, on the SDK that this test was built with.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value as Json;

fn newest_sdk(deps: &Path) -> PathBuf {
    let is_sdk = |name: &str| name.starts_with("libtrueform-") && name.ends_with(".rlib");
    let builds = fs::read_dir(deps).unwrap().map(Result::unwrap);
    let builds = builds.filter(|entry| is_sdk(&entry.file_name().to_string_lossy()));
    builds.max_by_key(|entry| entry.metadata().unwrap().modified().unwrap()).unwrap().path()
}

/// The line and the text of each error, less the source that it quotes.
fn errors(file: &Path) -> Vec<(u64, String)> {
    let deps = env::current_exe().unwrap().with_file_name("");
    let out = tempfile::tempdir().unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=json"])
        .arg(format!("--extern=trueform={}", newest_sdk(&deps).display()))
        .arg(format!("-Ldependency={}", deps.display()))
        .arg(format!("--out-dir={}", out.path().display()))
        .arg(file)
        .output()
        .unwrap();
    let messages = serde_json::Deserializer::from_slice(&output.stderr)
        .into_iter::<Json>()
        .map(Result::unwrap);
    let error = |message: Json| {
        let primary =
            message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let notes = message["children"].as_array()?.iter().map(|child| &child["message"]);
        let parts = [&message["message"], &primary["label"]].into_iter().chain(notes);
        let text: Vec<_> = parts.filter_map(Json::as_str).collect();
        Some((primary["line_start"].as_u64()?, text.join(" | ")))
    };
    messages.filter(|message| message["level"] == "error").filter_map(error).collect()
}

fn check(name: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mistakes").join(name);
    let source = fs::read_to_string(&file).unwrap();
    let errors = errors(&file);
    let mut expected = Vec::new();
    let mut code_line = 0;
    for (line, text) in (1..).zip(source.lines()) {
        match text.trim().strip_prefix("//~ ") {
            Some(message) => expected.push((code_line, message)),
            None => code_line = line,
        }
    }
    let missing = expected
        .iter()
        .filter(|(at, part)| !errors.iter().any(|(line, text)| line == at && text.contains(part)));
    let stray = errors.iter().filter(|(line, _)| !expected.iter().any(|(at, _)| at == line));
    let missing: Vec<_> = missing.collect();
    let stray: Vec<_> = stray.collect();
    assert!(!expected.is_empty());
    assert!(
        missing.is_empty() && stray.is_empty(),
        "missing {missing:#?}\nstray {stray:#?}\nall {errors:#?}"
    );
}

#[test]
fn mistakes_in_options() {
    check("options.rs");
}

#[test]
fn mistakes_in_types() {
    check("types.rs");
}

#[test]
fn mistakes_in_shapes_and_routes() {
    check("shapes.rs");
}
