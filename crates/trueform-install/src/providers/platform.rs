//! The machines that packages are built for.

use std::fmt;
use std::str::FromStr;

use trueform_os::platform;

/// A system and a processor as package names spell them, such as `linux_amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub(super) os: String,
    pub(super) arch: String,
}

impl Platform {
    /// This machine.
    pub fn current() -> Self {
        Self { os: platform::os().into(), arch: platform::arch().into() }
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric());
        let parts = text.split_once('_').filter(|(os, arch)| is_word(os) && is_word(arch));
        let (os, arch) = parts.ok_or(format!("{text:?} is not a platform such as linux_amd64"))?;
        Ok(Self { os: os.into(), arch: arch.into() })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}
