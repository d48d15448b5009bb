//! Paths and file names.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::io;
use std::path::{Component, MAIN_SEPARATOR, MAIN_SEPARATOR_STR, Path, PathBuf};

/// On Windows these name devices, in any folder and with any extension.
const DEVICES: [&str; 6] = ["CON", "CONIN$", "CONOUT$", "PRN", "AUX", "NUL"];
/// So do these, with a digit after them.
const NUMBERED_DEVICES: [&str; 2] = ["COM", "LPT"];

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// The absolute path with no links. On Windows it has the usual form, `C:\...`, where it can:
/// other programs do not all take the standard library's `\\?\C:\...`.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// `path` with forward slashes, as checksums, manifests and configurations have it on every system.
pub fn slashed(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// `path` with this system's own separator.
pub fn native(path: &str) -> String {
    path.replace('/', MAIN_SEPARATOR_STR)
}

/// The drive or the network share that a path on Windows begins with, if any, and the rest.
pub fn split_volume(path: &str) -> (&str, &str) {
    let length = match Path::new(path).components().next() {
        Some(Component::Prefix(volume)) => volume.as_os_str().len(),
        _ => 0,
    };
    path.split_at_checked(length).unwrap_or(("", path))
}

/// The file name of a program: on Windows, `name` and `.exe`.
pub fn executable_name(name: &str) -> String {
    format!("{name}{EXE_SUFFIX}")
}

/// Whether this system stores a file under exactly this name. Windows takes some names for
/// devices or for hidden streams, and shortens others.
pub fn is_valid_name(name: &OsStr) -> bool {
    !cfg!(windows) || is_valid_on_windows(&name.to_string_lossy())
}

fn is_valid_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let numbered = stem.strip_suffix(|last: char| last.is_numeric());
    let is_device = DEVICES.contains(&stem.as_str())
        || numbered.is_some_and(|device| NUMBERED_DEVICES.contains(&device));
    let is_forbidden = |character: char| character < ' ' || r#"<>:"/\|?*"#.contains(character);
    !is_device && !name.contains(is_forbidden) && !name.ends_with(['.', ' '])
}

#[cfg(test)]
mod tests {
    use super::is_valid_on_windows;

    #[test]
    fn names_that_windows_would_take_for_something_else_are_invalid() {
        for name in ["nul", "Aux.tf", "con .txt", "COM1", "lpt².x", "a:b", "a?", "a\n", "a.", "a "]
        {
            assert!(!is_valid_on_windows(name), "{name:?}");
        }
        for name in ["main.tf", "null", "com", "com10", "console.tf", ".terraform", "a b", "é"] {
            assert!(is_valid_on_windows(name), "{name:?}");
        }
    }
}
