//! Reads the cases recorded from Terraform. `conformance/expressions.md` gives their format.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Case {
    /// The file and the line.
    pub(crate) label: String,
    /// The body of `var.it`.
    pub(crate) variable: String,
    pub(crate) expression: String,
    pub(crate) expected: String,
}

/// Every case in `directory`.
pub(crate) fn load(directory: &Path) -> Vec<Case> {
    list(directory).iter().flat_map(|path| read(path)).collect()
}

/// The case files in `directory`, by name.
pub(crate) fn list(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cases"));
    paths.sort();
    assert!(!paths.is_empty(), "{} has no case files", directory.display());
    paths
}

pub(crate) fn read(path: &Path) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut case = Case::default();
    for (index, line) in std::fs::read_to_string(path).unwrap().split('\n').enumerate() {
        let is_comment = line.trim().is_empty() || line.starts_with('#');
        if let Some(expected) = line.strip_prefix("=>") {
            case.label = format!("{}:{}", path.file_stem().unwrap().display(), index + 1);
            case.expected = expected.trim().to_owned();
            cases.push(std::mem::take(&mut case));
        } else if let Some(line) = line.strip_prefix("@ ") {
            case.variable += &format!("{line}\n");
        } else if !case.expression.is_empty() || !is_comment {
            case.expression += &format!("{line}\n");
        }
    }
    cases
}
