//! Fetching providers for any platform without installing them: `providers lock` and `mirror`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use trueform_value::{Diagnostic, Diagnostics, file_error};

use super::package::{Build, Fetched, Offer};
use super::stand_ins::stand_in_warning;
use super::{Catalog, Installation, Requirements, check_allowed, network_mirror};
use crate::files::{Stage, make_parent};
use crate::{LockFile, Locked, Platform, hash, parallel};

impl Installation {
    /// Adds the checksums of each provider's package for each platform to the lock file. Those
    /// that it already has stay. After any error the file is as it was.
    pub fn lock_platforms(
        &mut self,
        required: &Requirements,
        platforms: &[Platform],
        catalog: &Catalog<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let chosen = diagnostics.take(choose(&self.lock, required, platforms, catalog))?;
        let found = for_each_build(&chosen, platforms, |build, locked| {
            if let Some(checksum) = catalog.cached_checksum(build, locked) {
                let report = format!("Locked {build} from the plugin cache");
                return Ok(([checksum].into(), false, report));
            }
            let offer = catalog.offer(build, &required[build.source])?;
            let fetched = fetch(&offer, build, &self.stage()?, catalog)?;
            let checksums = offer.checksums(&fetched);
            let outcome = if checksums.is_subset(&locked.hashes) {
                "Already locked:"
            } else if locked.hashes.is_empty() || fetched.is_among(&locked.hashes) {
                "Locked"
            } else {
                "Locked a build that the file did not cover:"
            };
            let only_stands_in = offer.stands_in(build.source) && locked.hashes.is_empty();
            Ok((checksums, only_stands_in, format!("{outcome} {build}{}", offer.provenance())))
        });
        let found = diagnostics.take(found)?;

        let mut next = self.lock.clone();
        let mut stand_ins = BTreeSet::new();
        next.providers.extend(chosen.providers.clone());
        for (build, (checksums, only_stands_in, report)) in found {
            catalog.network.report_step(&report);
            if only_stands_in {
                stand_ins.insert(build.source);
            }
            next.providers.entry(build.source.clone()).and_modify(|it| it.hashes.extend(checksums));
        }
        diagnostics.take(self.save(next))?;
        diagnostics.extend(stand_in_warning(&Vec::from_iter(stand_ins)));
        Some(())
    }
}

impl Catalog<'_> {
    /// The checksum of a build in the plugin cache, if `init` would trust that copy too.
    fn cached_checksum(&self, build: Build<'_>, locked: &Locked) -> Option<String> {
        let cache = self.cache?;
        let hosts = [self.network.origin(&build.source.host), &build.source.host];
        let folders = hosts.into_iter().map(|host| cache.join(build.folder_under(host)));
        let takes_any = locked.hashes.is_empty() && self.network.settings.cache_may_break_lock;
        let mut checksums = folders.filter_map(|folder| hash::of_directory(&folder).ok());
        checksums.find(|checksum| takes_any || locked.hashes.contains(checksum))
    }

    /// Saves each provider's zip for each platform in the folder `mirror`, with the indexes that
    /// let a web server offer it as a network mirror. Whatever `lock` lists is held to it.
    pub fn mirror(
        &self,
        lock: &LockFile,
        required: &Requirements,
        platforms: &[Platform],
        mirror: &Path,
    ) -> Result<(), Diagnostics> {
        let chosen = choose(lock, required, platforms, self)?;
        let saved = for_each_build(&chosen, platforms, |build, locked| {
            let offer = self.offer(build, &required[build.source])?;
            let stage = Stage::new(mirror)?;
            let fetched = fetch(&offer, build, &stage, self)?;
            offer.check_locked(build, &fetched, &locked.hashes)?;
            let place = mirror.join(build.source.to_string()).join(build.archive_name());
            if let Some((archive, _)) = &fetched.archive {
                let moved = make_parent(&place).and_then(|_| fs::rename(archive, &place));
                moved.map_err(|cause| file_error(&place, cause))?;
            }
            Ok((fetched.contents, format!("Mirrored {build}{}", offer.provenance())))
        })?;
        for (build, (checksum, report)) in saved {
            network_mirror::list(mirror, build, checksum)?;
            self.network.report_step(&report);
        }
        Ok(())
    }
}

/// The entry of each provider: the one in `lock`, or else one for the newest version allowed.
fn choose(
    lock: &LockFile,
    required: &Requirements,
    platforms: &[Platform],
    catalog: &Catalog<'_>,
) -> Result<LockFile, Diagnostics> {
    let platform = platforms.first().cloned().unwrap_or_else(Platform::current);
    let choices = parallel::try_map(required, |&(source, requirement)| {
        let constraints = requirement.constraints.clone();
        let versions = || catalog.versions(source, requirement, &platform);
        if requirement.built_in && versions()?.is_empty() {
            return Ok(None);
        }
        let locked = match lock.providers.get(source) {
            Some(locked) => {
                check_allowed(source, locked, &constraints)?;
                Locked { constraints, ..locked.clone() }
            }
            None => {
                let version = catalog.newest(source, requirement, &versions()?)?;
                Locked { version, constraints, hashes: BTreeSet::new() }
            }
        };
        Ok(Some((source.clone(), locked)))
    })?;
    Ok(LockFile { providers: choices.into_iter().flatten().collect() })
}

fn for_each_build<'a, T: Send + Sync>(
    chosen: &'a LockFile,
    platforms: &'a [Platform],
    work: impl Fn(Build<'a>, &Locked) -> Result<T, Diagnostic> + Sync,
) -> Result<Vec<(Build<'a>, T)>, Diagnostics> {
    let builds = chosen.providers.iter().flat_map(|(source, locked)| {
        let version = &locked.version;
        platforms.iter().map(move |platform| (Build { source, version, platform }, locked))
    });
    parallel::try_map(builds, |&(build, locked)| Ok((build, work(build, locked)?)))
}

fn fetch(
    offer: &Offer,
    build: Build<'_>,
    stage: &Stage,
    catalog: &Catalog<'_>,
) -> Result<Fetched, Diagnostic> {
    let checksum = |folder: &Path| hash::of_directory(folder).map_err(|it| file_error(folder, it));
    offer.fetch(catalog.network, build, stage, checksum)
}
