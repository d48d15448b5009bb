//! Directories of provider packages, packed or unpacked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use semver::Version;
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, file_error};

use super::package::{Location, Offer};
use crate::Platform;

/// The packages of `source` for `platform` in `mirror`.
pub(super) fn offers(
    mirror: &Path,
    source: &ProviderSource,
    platform: &Platform,
) -> Result<BTreeMap<Version, Offer>, Diagnostic> {
    let prefix = format!("terraform-provider-{}_", source.name);
    let suffix = format!("_{platform}.zip");
    let directory = mirror.join(source.to_string());
    let mut found = BTreeMap::new();
    let entries = match fs::read_dir(&directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(found),
        entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
    };
    let mut entries = entries.map_err(|cause| file_error(&directory, cause))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let unpacked = entry.path().join(platform.to_string());
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let (version, location) =
            match name.strip_prefix(&prefix).and_then(|it| it.strip_suffix(&suffix)) {
                Some(version) => (version, Location::Packed(entry.path())),
                None if unpacked.is_dir() => (&*name, Location::Unpacked(unpacked)),
                None => continue,
            };
        if let Ok(version) = version.parse() {
            let offer = Offer {
                location,
                expected: BTreeSet::new(),
                listing: None,
                lock_flag: "-fs-mirror=DIR ",
            };
            found.entry(version).or_insert(offer);
        }
    }
    Ok(found)
}
