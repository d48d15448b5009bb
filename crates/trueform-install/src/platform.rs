//! The machines that packages are built for.

use std::fmt;
use std::str::FromStr;

use trueform_os::platform;

/// A system and a processor as package names spell them, such as `linux_amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub(crate) os: String,
    pub(crate) arch: String,
}

impl Platform {
    /// This machine.
    pub fn current() -> Self {
        Self { os: platform::os().into(), arch: platform::arch().into() }
    }
}

/// Text that names no platform.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a platform such as linux_amd64")]
pub struct PlatformError(String);

impl FromStr for Platform {
    type Err = PlatformError;

    fn from_str(text: &str) -> Result<Self, PlatformError> {
        let is_word = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric());
        match text.split_once('_') {
            Some((os, arch)) if is_word(os) && is_word(arch) => {
                Ok(Self { os: os.into(), arch: arch.into() })
            }
            _ => Err(PlatformError(text.into())),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}
