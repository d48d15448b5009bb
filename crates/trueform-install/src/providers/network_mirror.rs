//! The provider network mirror protocol: reading a mirror, and writing the files that make one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use trueform_http::Url;
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, file_error};

use super::package::{Build, Location, Offer};
use crate::Network;
use crate::files::replace_file;

/// `index.json`.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    versions: BTreeMap<String, Json>,
}

/// `VERSION.json`.
#[derive(Default, Serialize, Deserialize)]
struct Release {
    archives: BTreeMap<String, Archive>,
}

#[derive(Serialize, Deserialize)]
struct Archive {
    hashes: Option<BTreeSet<String>>,
    url: String,
}

pub(super) fn versions(
    network: &Network<'_>,
    mirror: &Url,
    source: &ProviderSource,
) -> Result<Vec<Version>, Diagnostic> {
    let document = network.mirror(mirror)?.get(network, &format!("{source}/index.json"))?;
    let index: Index = document.map(|it| it.json()).transpose()?.unwrap_or_default();
    Ok(index.versions.keys().filter_map(|version| version.parse().ok()).collect())
}

pub(super) fn offer(
    network: &Network<'_>,
    mirror: &Url,
    build: Build<'_>,
) -> Result<Option<Offer>, Diagnostic> {
    let service = network.mirror(mirror)?;
    let path = format!("{}/{}.json", build.source, build.version);
    let Some(document) = service.get(network, &path)? else { return Ok(None) };
    let archive = document.json::<Release>()?.archives.remove(&build.platform.to_string());
    let Some(Archive { hashes, url }) = archive else { return Ok(None) };
    let location = Location::Remote(document.link(&url)?, service.credential);
    Ok(Some(Offer {
        location,
        expected: hashes.unwrap_or_default(),
        listing: None,
        lock_flag: "-net-mirror=URL ",
    }))
}

/// Lists a zip that is in the folder `mirror`, beside those that are already listed.
pub(super) fn list(mirror: &Path, build: Build<'_>, checksum: String) -> Result<(), Diagnostic> {
    let folder = mirror.join(build.source.to_string());
    let url = build.archive_name().replace('+', "%2B");
    let archive = Archive { hashes: Some([checksum].into()), url };
    update(&folder.join(format!("{}.json", build.version)), |release: &mut Release| {
        release.archives.insert(build.platform.to_string(), archive);
    })?;
    update(&folder.join("index.json"), |index: &mut Index| {
        index.versions.insert(build.version.to_string(), json!({}));
    })
}

fn update<T: Default + Serialize + DeserializeOwned>(
    path: &Path,
    change: impl FnOnce(&mut T),
) -> Result<(), Diagnostic> {
    let mut document = match std::fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| file_error(path, cause))?,
        Err(error) if error.kind() == ErrorKind::NotFound => T::default(),
        Err(error) => return Err(file_error(path, error)),
    };
    change(&mut document);
    replace_file(path, &format!("{:#}\n", json!(document)))
}
