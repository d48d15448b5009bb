//! This machine, as the names of packages spell it.

use std::env::consts::{ARCH, OS};

/// Such as `linux`, `darwin` or `windows`.
pub fn os() -> &'static str {
    match OS {
        "macos" => "darwin",
        other => other,
    }
}

/// Such as `amd64` or `arm64`.
pub fn arch() -> &'static str {
    match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    }
}
