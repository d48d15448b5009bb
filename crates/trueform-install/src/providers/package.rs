//! One build of a provider: where it is offered, and getting it onto this machine.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use semver::Version;
use trueform_http::{Credential, Url};
use trueform_os::file::make_executable;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, file_error};

use crate::archive::{self, Format};
use crate::files::{Stage, link};
use crate::hosts::OPENTOFU_HOST;
use crate::{LOCK_FILE, Network, Platform, hash};

/// One version of a provider, for one platform.
#[derive(Clone, Copy)]
pub(super) struct Build<'a> {
    pub(super) source: &'a ProviderSource,
    pub(super) version: &'a Version,
    pub(super) platform: &'a Platform,
}

impl Build<'_> {
    /// Its folder, relative to the data directory's `providers` or to a mirror.
    pub(super) fn folder(&self) -> PathBuf {
        self.folder_under(&self.source.host)
    }

    pub(super) fn folder_under(&self, host: &str) -> PathBuf {
        let Self { source: ProviderSource { namespace, name, .. }, version, platform } = self;
        format!("{host}/{namespace}/{name}/{version}/{platform}").into()
    }

    pub(super) fn archive_name(&self) -> String {
        format!("terraform-provider-{}_{}_{}.zip", self.source.name, self.version, self.platform)
    }
}

impl fmt::Display for Build<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{}", self.source, self.version)?;
        if *self.platform == Platform::current() {
            Ok(())
        } else {
            write!(f, " for {}", self.platform)
        }
    }
}

pub(super) enum Location {
    Unpacked(PathBuf),
    Packed(PathBuf),
    Remote(Url, Option<Credential>),
}

/// A package that a registry or a mirror has.
pub(super) struct Offer {
    pub(super) location: Location,
    /// It must have one of these checksums, unless there are none.
    pub(super) expected: BTreeSet<String>,
    /// Absent for a mirror's.
    pub(super) listing: Option<Listing>,
    /// What has `providers lock` find the same package, with a space after it.
    pub(super) lock_flag: &'static str,
}

/// What a registry says of a release.
pub(super) struct Listing {
    /// The registry that was asked.
    pub(super) host: String,
    /// The key that signed the checksums, if one did.
    pub(super) signer: Option<String>,
    /// OpenTofu's own key has signed it, as its build of this version of HashiCorp's provider.
    pub(super) is_opentofus_build: bool,
    /// The checksums of every platform's package.
    pub(super) checksums: BTreeSet<String>,
}

/// A package in a stage, which has the checksum that its offer promised.
pub(super) struct Fetched {
    pub(super) folder: PathBuf,
    /// Its `h1:` checksum.
    pub(super) contents: String,
    /// The zip that it came in, and that file's `zh:` checksum.
    pub(super) archive: Option<(PathBuf, String)>,
}

impl Fetched {
    pub(super) fn is_among(&self, checksums: &BTreeSet<String>) -> bool {
        checksums.contains(&self.contents)
            || self.archive.as_ref().is_some_and(|(_, checksum)| checksums.contains(checksum))
    }
}

impl Offer {
    /// Links or unpacks the package in `stage`. `checksum` gives the `h1:` checksum of a folder.
    pub(super) fn fetch(
        &self,
        network: &Network<'_>,
        build: Build<'_>,
        stage: &Stage,
        checksum: impl Fn(&Path) -> Result<String, Diagnostic>,
    ) -> Result<Fetched, Diagnostic> {
        let folder = stage.path("package");
        let archive = match &self.location {
            Location::Unpacked(path) => {
                link(path, &folder)?;
                None
            }
            Location::Packed(path) => Some(path.clone()),
            Location::Remote(url, credential) => {
                let path = stage.path("download");
                network.download(url, credential.as_ref(), &path, &build.to_string())?;
                Some(path)
            }
        };
        let archive = archive.map(|path| self.unpack(build, path, &folder)).transpose()?;
        program_in(&folder, build.source)?;
        let fetched = Fetched { contents: checksum(&folder)?, folder, archive };
        if self.expected.is_empty() || fetched.is_among(&self.expected) {
            return Ok(fetched);
        }
        Err(self.not_as_promised(build))
    }

    fn unpack(
        &self,
        build: Build<'_>,
        archive: PathBuf,
        folder: &Path,
    ) -> Result<(PathBuf, String), Diagnostic> {
        let checksum = hash::of_archive(&archive).map_err(|cause| file_error(&archive, cause))?;
        // What a registry has vouched for is not even opened unless it is that very file.
        if self.listing.is_some() && !self.expected.contains(&checksum) {
            return Err(self.not_as_promised(build));
        }
        archive::unpack(&archive, Format::Zip, folder, &self.place())?;
        // A zip made on Windows says nothing of permissions.
        let program = program_in(folder, build.source)?;
        make_executable(&program).map_err(|cause| file_error(&program, cause))?;
        Ok((archive, checksum))
    }

    fn place(&self) -> String {
        match &self.location {
            Location::Unpacked(path) | Location::Packed(path) => path.display().to_string(),
            Location::Remote(url, _) => url.to_string(),
        }
    }

    /// Whether OpenTofu's registry offers it in place of Terraform's, whose build may differ.
    pub(super) fn stands_in(&self, source: &ProviderSource) -> bool {
        self.listing.as_ref().is_some_and(|listing| listing.host != *source.host)
    }

    /// Whether it may be trusted beside the build that Terraform has locked.
    pub(super) fn is_signed_stand_in(&self, source: &ProviderSource) -> bool {
        self.stands_in(source) && self.listing.as_ref().is_some_and(|it| it.is_opentofus_build)
    }

    /// Where it comes from, and who vouches for it, to end a line with.
    pub(super) fn provenance(&self) -> String {
        match (&self.listing, &self.location) {
            (Some(Listing { host, signer: Some(key), .. }), _) => {
                format!(" from {host} (signed with key {key})")
            }
            (Some(Listing { host, .. }), _) => format!(" from {host} (not signed)"),
            (None, Location::Remote(url, _)) => format!(" from {}", url.server()),
            (None, _) => String::new(),
        }
    }

    /// What a lock file lists for a package from this offer.
    pub(super) fn checksums(&self, fetched: &Fetched) -> BTreeSet<String> {
        let listed = self.listing.iter().flat_map(|listing| &listing.checksums);
        // OpenTofu holds the zip from an OCI mirror to the lock file before it unpacks it.
        let zip = fetched.archive.iter().map(|(_, checksum)| checksum);
        let promised = zip.filter(|checksum| self.expected.contains(*checksum));
        listed.chain(promised).chain([&fetched.contents]).cloned().collect()
    }

    /// Fails unless the package has one of the lock file's checksums, or that lists none.
    pub(super) fn check_locked(
        &self,
        build: Build<'_>,
        fetched: &Fetched,
        locked: &BTreeSet<String>,
    ) -> Result<(), Diagnostic> {
        if locked.is_empty() || fetched.is_among(locked) {
            return Ok(());
        }
        let platform = if *build.platform == Platform::current() {
            String::new()
        } else {
            format!("-platform={} ", build.platform)
        };
        let command =
            format!("trueform providers lock {}{platform}{}", self.lock_flag, build.source);
        Err(if self.stands_in(build.source) {
            let detail = format!(
                "trueform gets {build} from {OPENTOFU_HOST}, whose build has none of the \
                 checksums in {LOCK_FILE}. That is to be expected if Terraform wrote the file, \
                 since the two registries may build one version differently. To trust this build \
                 as well, run:\n\n  {command}"
            );
            Diagnostic::error(Code::LockFile, "The lock file does not cover this build", detail)
        } else {
            let detail = format!(
                "{} has none of the checksums that {LOCK_FILE} lists for {build}. It has been \
                 changed, or the list was made for another platform. If you trust the package, \
                 run:\n\n  {command}",
                self.place()
            );
            Diagnostic::error(Code::InvalidPackage, "Provider checksum does not match", detail)
        })
    }

    fn not_as_promised(&self, build: Build<'_>) -> Diagnostic {
        let lister = self.listing.as_ref().map_or("the mirror", |listing| &listing.host);
        let detail = format!(
            "{} does not have the checksum that {lister} lists for {build}. It is damaged or has \
             been changed, and was not installed.",
            self.place()
        );
        Diagnostic::error(Code::InvalidPackage, "Provider checksum does not match", detail)
    }
}

pub(super) fn program_in(package: &Path, source: &ProviderSource) -> Result<PathBuf, Diagnostic> {
    let stem = format!("terraform-provider-{}", source.name);
    let is_program = |path: &PathBuf| {
        let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(&stem));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    let entries = fs::read_dir(package).map_err(|cause| file_error(package, cause))?;
    let candidates = entries.filter_map(|entry| Some(entry.ok()?.path())).filter(is_program);
    // On Windows, a build folder has `NAME.d` beside `NAME.exe`, and the first sorts earlier.
    let lacks_suffix = |path: &PathBuf| !path.to_string_lossy().ends_with(EXE_SUFFIX);
    candidates.min_by_key(|path| (lacks_suffix(path), path.clone())).ok_or_else(|| {
        let detail = format!("The package of {source} holds no program named {stem}.");
        Diagnostic::error(Code::InvalidPackage, "Invalid provider package", detail)
    })
}
