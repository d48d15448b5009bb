//! The files of a release, as Terraform's and OpenTofu's registries expect them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf, is_separator};
use std::str::FromStr;

use semver::Version;
use serde_json::json;
use sha2::{Digest, Sha256};
use trueform_contract::wrapping::is_binary;
use trueform_os::platform;
use trueform_value::{Code, Diagnostic, file_error};
use zip::write::SimpleFileOptions;

use crate::wrapped::Wrapped;
use crate::{Name, SigningKey, executable, write_file};

const SYSTEMS: [&str; 6] = ["darwin", "freebsd", "linux", "openbsd", "solaris", "windows"];
const ARCHITECTURES: [&str; 4] = ["386", "amd64", "arm", "arm64"];

/// A binary, and the platform that it is for. As text it is `OS_ARCH=PATH`, or for this machine's
/// platform just `PATH`.
pub struct Build {
    platform: String,
    binary: PathBuf,
}

/// Text before a `=` that names no platform.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a platform. Write one of {systems}, then `_`, then one of {architectures}",
    systems = SYSTEMS.join(", "),
    architectures = ARCHITECTURES.join(", ")
)]
pub struct InvalidPlatform(String);

impl FromStr for Build {
    type Err = InvalidPlatform;

    fn from_str(text: &str) -> Result<Self, InvalidPlatform> {
        let (platform, binary) = match text.split_once('=') {
            // A `=` after a separator is part of a path.
            Some((platform, binary)) if !platform.contains(is_separator) => (platform, binary),
            _ => {
                let platform = format!("{}_{}", platform::os(), platform::arch());
                return Ok(Self { platform, binary: text.into() });
            }
        };
        match platform.split_once('_') {
            Some((os, arch)) if SYSTEMS.contains(&os) && ARCHITECTURES.contains(&arch) => {
                Ok(Self { platform: platform.to_owned(), binary: binary.into() })
            }
            _ => Err(InvalidPlatform(platform.into())),
        }
    }
}

impl Build {
    /// A zip that holds the binary as `stem`, with the extension that its platform needs, and any
    /// provider that it wraps. The name of that one's binary comes with it.
    fn zip(&self, stem: &str) -> Result<(Vec<u8>, Option<String>), Diagnostic> {
        let Self { platform, binary } = self;
        let program = fs::read(binary).map_err(|cause| file_error(binary, cause))?;
        if !executable::may_run_on(&program, platform) {
            let summary = format!("{} is not built for {platform}", binary.display());
            let detail = "Write it as OS_ARCH=PATH, with its own platform.";
            return Err(Diagnostic::error(Code::Authoring, summary, detail));
        }
        let extension = if platform.starts_with("windows") { ".exe" } else { "" };
        let wrapped = Wrapped::beside(binary, &program, platform)?;
        let (wrapped_name, mut files) = match wrapped {
            Some(Wrapped { name, files }) => (Some(name), files),
            None => (None, BTreeMap::new()),
        };
        files.insert(format!("{stem}{extension}"), program);
        Ok((zip_of(&files).map_err(|cause| file_error(binary, cause))?, wrapped_name))
    }
}

/// One version of a provider.
pub struct Release {
    /// A semantic version, with or without a `v`.
    pub version: String,
    /// The major version of the plugin protocol that it speaks.
    pub protocol: u8,
    /// One for each platform.
    pub builds: Vec<Build>,
}

impl Release {
    /// Writes the zips, the manifest, their checksums and the signature of those into `folder`, and
    /// returns their paths. The same binaries always give the same checksums.
    pub fn write(&self, key: &SigningKey, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let name = self.name()?;
        let version = self.version()?;
        let stem = format!("{}_{version}", name.binary());
        let mut files = BTreeMap::new();
        let mut wrapped_names = BTreeMap::new();
        for build in &self.builds {
            let platform = &build.platform;
            let (zip, wrapped_name) = build.zip(&format!("{}_v{version}", name.binary()))?;
            wrapped_names.insert(wrapped_name, platform);
            if files.insert(format!("{stem}_{platform}.zip"), zip).is_some() {
                let summary = format!("Two binaries are for {platform}");
                let detail = "Write each as OS_ARCH=PATH, with its own platform.";
                return Err(Diagnostic::error(Code::Authoring, summary, detail));
            }
        }
        if wrapped_names.len() > 1 {
            let each = wrapped_names.iter().map(|(name, platform)| {
                format!("{platform} wraps {}", name.as_deref().unwrap_or("nothing"))
            });
            let detail =
                format!("{}. Give each the same release.", Vec::from_iter(each).join(", "));
            let summary = "The binaries wrap different providers";
            return Err(Diagnostic::error(Code::Authoring, summary, detail));
        }
        let protocols = [format!("{}.0", self.protocol)];
        let manifest = json!({ "version": 1, "metadata": { "protocol_versions": protocols } });
        files.insert(format!("{stem}_manifest.json"), format!("{manifest}\n").into());

        let line = |(name, contents)| format!("{:x}  {name}\n", Sha256::digest(contents));
        let sums: String = files.iter().map(line).collect();
        files.insert(format!("{stem}_SHA256SUMS.sig"), key.sign(sums.as_bytes())?);
        files.insert(format!("{stem}_SHA256SUMS"), sums.into());
        let mut paths = Vec::new();
        for (name, contents) in files {
            let path = folder.join(name);
            write_file(&path, contents)?;
            paths.push(path);
        }
        Ok(paths)
    }

    fn name(&self) -> Result<Name, Diagnostic> {
        let names = self.builds.iter().map(|build| Name::of_binary(&build.binary));
        let mut names: Vec<_> = names.collect::<Result<_, _>>()?;
        names.dedup();
        let detail = "A release needs binaries, all of one provider.";
        let [name] = names
            .try_into()
            .map_err(|_| Diagnostic::error(Code::Authoring, "Cannot package", detail))?;
        Ok(name)
    }

    fn version(&self) -> Result<Version, Diagnostic> {
        self.version.strip_prefix('v').unwrap_or(&self.version).parse().map_err(|cause| {
            let detail = format!("{:?} is not a version such as 1.2.3: {cause}.", self.version);
            Diagnostic::error(Code::Authoring, "Cannot package", detail)
        })
    }
}

fn zip_of(files: &BTreeMap<String, Vec<u8>>) -> io::Result<Vec<u8>> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    for (path, contents) in files {
        let is_program = path.rsplit('/').next().is_some_and(is_binary);
        writer
            .start_file(path, options.unix_permissions(if is_program { 0o755 } else { 0o644 }))?;
        writer.write_all(contents)?;
    }
    Ok(writer.finish()?.into_inner())
}
