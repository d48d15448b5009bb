//! Remembering a package's checksum for as long as none of its files changes, since reading a
//! large provider takes longer than most commands do.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::json;
use trueform_os::file;
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, file_error};

use crate::files::replace_file;
use crate::hash;

/// Two writes that are closer than this may leave a file with the same times.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same, on a file system that keeps whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// The checksums that a package had when its files were as `files` describes.
#[derive(Serialize, Deserialize)]
pub(super) struct Seal {
    files: Vec<Stamp>,
    /// The `h1:` checksum.
    pub(super) contents: String,
    /// The `zh:` checksum of the zip that was unpacked, if we did that.
    pub(super) archive: Option<String>,
}

impl Seal {
    pub(super) fn is_among(&self, checksums: &BTreeSet<String>) -> bool {
        self.archive.iter().chain([&self.contents]).any(|checksum| checksums.contains(checksum))
    }
}

/// No program can set the time of a file's last change, so none can alter a file unnoticed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    name: String,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

/// The seal of each provider of one working directory. One that is lost is only made again.
#[derive(Debug)]
pub(super) struct Seals(PathBuf);

impl Seals {
    pub(super) fn new(cache_directory: &Path) -> Self {
        Self(cache_directory.join("seals-1"))
    }

    /// The checksums of the package of `source` in `folder`, which is read only if it has changed.
    pub(super) fn check(&self, source: &ProviderSource, folder: &Path) -> Result<Seal, Diagnostic> {
        let unreadable = |cause| file_error(folder, cause);
        let files = stamps(folder).map_err(unreadable)?;
        let known = std::fs::read(self.path(source)).ok();
        let known = known.and_then(|bytes| serde_json::from_slice::<Seal>(&bytes).ok());
        if let Some(seal) = known.filter(|seal| seal.files == files) {
            return Ok(seal);
        }
        std::thread::sleep(files.iter().map(Stamp::time_to_settle).max().unwrap_or_default());
        let contents = hash::of_directory(folder).map_err(unreadable)?;
        let seal = Seal { files, contents, archive: None };
        self.keep(source, &seal);
        Ok(seal)
    }

    pub(super) fn keep(&self, source: &ProviderSource, seal: &Seal) {
        // A data directory that cannot be written to still works, more slowly.
        let _ = replace_file(&self.path(source), &json!(seal).to_string());
    }

    fn path(&self, source: &ProviderSource) -> PathBuf {
        self.0.join(format!("{source}.json"))
    }
}

fn stamps(folder: &Path) -> io::Result<Vec<Stamp>> {
    let stamp = |(name, path): (String, PathBuf)| {
        let file::Stamp { id, size, changed } = file::stamp(&path)?;
        Ok(Stamp { name, inode: id, size, changed })
    };
    hash::files_in(folder)?.into_iter().map(stamp).collect()
}

impl Stamp {
    /// How long it is until another write would give the file another stamp.
    fn time_to_settle(&self) -> Duration {
        let (seconds, nanos) = self.changed;
        let tick = if nanos == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        let changed = Duration::from_secs(seconds.unsigned_abs())
            + Duration::from_nanos(nanos.unsigned_abs());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        tick.saturating_sub(now.abs_diff(changed))
    }
}
