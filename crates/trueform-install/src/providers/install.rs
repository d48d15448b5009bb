//! What `init` does for providers: choose a version of each, and put it in place.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use semver::Version;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use super::package::{Build, Location, Offer};
use super::stand_ins::{stand_in_warning, widening_warning};
use super::{Catalog, Installation, Requirement, Requirements, check_allowed};
use crate::files::{Stage, copy_tree, link, make_parent};
use crate::hosts::{PUBLIC_HOSTS, under_public_hosts};
use crate::{LOCK_FILE, LockFile, Locked, parallel};

/// How [`Installation::install`] goes about it.
#[derive(Debug, Default)]
pub struct InstallOptions {
    /// Choose the newest versions allowed, whatever the lock file says.
    pub upgrade: bool,
    /// Never write the lock file, and fail if a choice of version would need that.
    pub read_only: bool,
    /// Providers that come from elsewhere for now. What the lock file says of them stays.
    pub skip: BTreeSet<ProviderSource>,
}

/// A package that is in place.
struct Placed {
    /// What to add to the lock file.
    checksums: BTreeSet<String>,
    /// It is the build of OpenTofu's registry, under Terraform's address.
    stands_in: bool,
    /// The lock file had none of its checksums, and OpenTofu's signature made up for that.
    widens_lock: bool,
    report: String,
}

impl Installation {
    /// Installs what is `required`, and leaves the lock file listing exactly that. After any
    /// error the lock file is as it was.
    pub fn install(
        &mut self,
        required: &Requirements,
        catalog: &Catalog<'_>,
        options: &InstallOptions,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let install = |source, requirement| -> Result<_, Diagnostic> {
            let Some(locked) = self.choose(source, requirement, catalog, options)? else {
                return Ok(None);
            };
            let build = Build { source, version: &locked.version, platform: &self.platform };
            let placed = self.put_in_place(build, &locked.hashes, requirement, catalog, options)?;
            Ok(Some((locked, placed)))
        };
        let outcomes = parallel::try_map(required, |(source, requirement)| {
            if options.skip.contains(source) {
                return Ok(None);
            }
            match install(source, requirement) {
                Err(cause) if requirement.is_optional => {
                    let summary = &cause.summary;
                    let step = format!(
                        "Going on without {source}, whose objects are to be forgotten: {summary}."
                    );
                    catalog.network.report_step(&step);
                    Ok(None)
                }
                outcome => outcome,
            }
        });
        let outcomes = diagnostics.take(outcomes)?;

        let mut next = LockFile::default();
        let mut stand_ins = Vec::new();
        let mut widened = Vec::new();
        for (source, outcome) in required.keys().zip(outcomes) {
            let Some((mut locked, placed)) = outcome else {
                if let Some(kept) = self.lock.providers.get(source) {
                    next.providers.insert(source.clone(), kept.clone());
                }
                continue;
            };
            catalog.network.report_step(&placed.report);
            if placed.stands_in && locked.hashes.is_empty() {
                stand_ins.push(source);
            }
            if placed.widens_lock {
                widened.push(source);
            }
            locked.hashes.extend(placed.checksums);
            next.providers.insert(source.clone(), locked);
        }
        if !options.read_only {
            diagnostics.take(self.save(next))?;
            diagnostics
                .extend(stand_in_warning(&stand_ins).into_iter().chain(widening_warning(&widened)));
        }
        Some(())
    }

    /// The provider's entry in the lock file, before any checksum is added. There is none for a
    /// built-in provider that no folder has.
    fn choose(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
        catalog: &Catalog<'_>,
        options: &InstallOptions,
    ) -> Result<Option<Locked>, Diagnostic> {
        let constraints = requirement.constraints.clone();
        let locked = self.lock.providers.get(source);
        let offered = || catalog.versions(source, requirement, &self.platform);
        if requirement.built_in && !self.has(source) && offered()?.is_empty() {
            return Ok(None);
        }
        if let Some(locked) = locked
            && !options.upgrade
        {
            check_allowed(source, locked, &constraints)?;
            return Ok(Some(Locked { constraints, ..locked.clone() }));
        }
        if options.read_only {
            let detail = format!(
                "{source} is not in {LOCK_FILE}. Run `trueform init` without -lockfile=readonly."
            );
            return Err(Diagnostic::error(Code::LockFile, "The lock file is out of date", detail));
        }
        let mut versions = offered()?;
        if let Some(locked) = locked
            && self.has(source)
        {
            versions.insert(locked.version.clone());
        }
        let pinned = self.locked_under_another_host(source).filter(|version| {
            !options.upgrade && versions.contains(version) && constraints.allows(version)
        });
        let version = match pinned {
            Some(version) => version.clone(),
            None => catalog.newest(source, requirement, &versions)?,
        };
        let hashes = locked.filter(|it| it.version == version).map(|it| it.hashes.clone());
        Ok(Some(Locked { version, constraints, hashes: hashes.unwrap_or_default() }))
    }

    /// Moving from one public registry to the other is no reason to change version.
    fn locked_under_another_host(&self, source: &ProviderSource) -> Option<&Version> {
        if !PUBLIC_HOSTS.contains(&&*source.host) {
            return None;
        }
        let twins = under_public_hosts(source);
        let locked = twins.iter().find_map(|twin| self.lock.providers.get(twin));
        locked.map(|locked| &locked.version)
    }

    /// Puts a package that has one of the `trusted` checksums in place. If there are none, it is
    /// the one that the catalog offers.
    fn put_in_place(
        &self,
        build: Build<'_>,
        trusted: &BTreeSet<String>,
        requirement: &Requirement,
        catalog: &Catalog<'_>,
        options: &InstallOptions,
    ) -> Result<Placed, Diagnostic> {
        let source = build.source;
        let place = self.place(source, build.version);
        let found = |checksum, report| Placed {
            checksums: [checksum].into(),
            stands_in: false,
            widens_lock: false,
            report,
        };
        if let Ok(seal) = self.seals.check(source, &place)
            && seal.is_among(trusted)
        {
            return Ok(found(seal.contents, format!("Kept {build}")));
        }
        let origin = catalog.network.origin(&source.host);
        let takes_any = trusted.is_empty() && catalog.network.settings.cache_may_break_lock;
        let cache = if takes_any || !trusted.is_empty() { catalog.cache } else { None };
        for host in [origin, &source.host] {
            if let Some(cached) = cache.map(|cache| cache.join(build.folder_under(host)))
                && let Ok(seal) = self.seals.check(source, &cached)
                && (takes_any || trusted.contains(&seal.contents))
            {
                self.link(&cached, &place)?;
                let report = format!("Installed {build} from the plugin cache");
                return Ok(Placed {
                    stands_in: *host != *source.host,
                    ..found(seal.contents, report)
                });
            }
        }
        self.fetch(build, trusted, &catalog.offer(build, requirement)?, catalog, options)
    }

    fn fetch(
        &self,
        build: Build<'_>,
        trusted: &BTreeSet<String>,
        offer: &Offer,
        catalog: &Catalog<'_>,
        options: &InstallOptions,
    ) -> Result<Placed, Diagnostic> {
        let source = build.source;
        let place = self.place(source, build.version);
        let checksum = |folder: &Path| Ok(self.seals.check(source, folder)?.contents);
        let cache = match offer.location {
            Location::Unpacked(_) => None,
            Location::Packed(_) | Location::Remote(..) => catalog.cache,
        };
        let stage = cache.map_or_else(|| self.stage(), Stage::new)?;
        let fetched = offer.fetch(catalog.network, build, &stage, checksum)?;
        let widens_lock = match offer.check_locked(build, &fetched, trusted) {
            Ok(()) => false,
            Err(_) if offer.is_signed_stand_in(source) && !options.read_only => true,
            Err(mismatch) => return Err(mismatch),
        };

        let mut report = format!("Installed {build}{}", offer.provenance());
        if let Some(cache) = cache {
            // Each registry's builds are kept under its own name, whatever their address.
            let host = offer.listing.as_ref().map_or(&*source.host, |listing| &listing.host);
            let cached = cache.join(build.folder_under(host));
            if add_to_cache(&fetched.folder, &cached)? || checksum(&cached)? == fetched.contents {
                self.link(&cached, &place)?;
            } else {
                report += &format!(", outside the cache: {} has other contents", cached.display());
                let own = self.stage()?;
                copy_tree(&fetched.folder, &own.path("package"))?;
                own.put(&own.path("package"), &place)?;
            }
        } else if !is_same_folder(&fetched.folder, &place) {
            stage.put(&fetched.folder, &place)?;
        }
        // With this, a lock file that lists only the zip can still vouch for what came out of it.
        let mut seal = self.seals.check(source, &place)?;
        seal.archive = fetched.archive.clone().map(|(_, checksum)| checksum);
        if seal.contents == fetched.contents {
            self.seals.keep(source, &seal);
        }
        Ok(Placed {
            checksums: offer.checksums(&fetched),
            stands_in: offer.stands_in(source),
            widens_lock,
            report,
        })
    }

    fn link(&self, target: &Path, place: &Path) -> Result<(), Diagnostic> {
        if is_same_folder(target, place) {
            return Ok(());
        }
        let stage = self.stage()?;
        link(target, &stage.path("link"))?;
        stage.put(&stage.path("link"), place)
    }

    /// Wrappers take a `providers` folder for a finished `init`, so a stage does not make one.
    pub(super) fn stage(&self) -> Result<Stage, Diagnostic> {
        let providers = self.data_directory.join("providers");
        Stage::new(if providers.is_dir() { &providers } else { &self.data_directory })
    }
}

/// Whether `staged` became `cached`. An entry is never replaced, since other runs may be using it.
fn add_to_cache(staged: &Path, cached: &Path) -> Result<bool, Diagnostic> {
    match make_parent(cached).and_then(|_| fs::rename(staged, cached)) {
        Ok(()) => Ok(true),
        Err(_) if cached.is_dir() => Ok(false),
        Err(cause) => Err(file_error(cached, cause)),
    }
}

/// A data directory can itself be a mirror or the cache, and must not become a link to itself.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}
