//! All the places that a command may get providers from, as one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use semver::Version;
use trueform_os::user::plugin_folders;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic};

use super::package::{Build, Offer};
use super::{Requirement, filesystem_mirror, network_mirror, oci_mirror, registry};
use crate::hosts::{TERRAFORM_HOST, under_public_hosts};
use crate::settings::{Method, Rule};
use crate::{Network, Platform};

/// Registries and mirrors. The newest version in any of them is chosen, and comes from the first
/// that has it.
pub struct Catalog<'a> {
    pub(super) network: &'a Network<'a>,
    rules: Vec<Rule>,
    /// A provider that is in a mirror is not looked for in its registry.
    mirrors_hide_registry: bool,
    pub(super) cache: Option<&'a Path>,
}

impl<'a> Catalog<'a> {
    fn of(network: &'a Network<'a>, methods: impl IntoIterator<Item = Method>) -> Self {
        let rules = methods.into_iter().map(Rule::from).collect();
        Self { network, rules, mirrors_hide_registry: false, cache: None }
    }

    /// What the CLI configuration says. By default, that is the plugin folders of the user and of
    /// the directory that they are in, and then each provider's registry.
    pub fn configured(network: &'a Network<'a>) -> Self {
        let cache = network.settings.cache.as_deref();
        if let Some(rules) = network.settings.rules.clone() {
            return Self { network, rules, mirrors_hide_registry: false, cache };
        }
        let environment = &network.settings.environment;
        let own = environment.working_dir.join("terraform.d/plugins");
        let mirrors =
            [own].into_iter().chain(plugin_folders(environment)).filter(|folder| folder.is_dir());
        let methods = mirrors.map(Method::FilesystemMirror).chain([Method::Direct]);
        Self { mirrors_hide_registry: true, cache, ..Self::of(network, methods) }
    }

    /// Each provider's registry alone.
    pub fn registries(network: &'a Network<'a>) -> Self {
        Self::of(network, [Method::Direct])
    }

    /// These filesystem mirrors alone.
    pub fn folders(network: &'a Network<'a>, mirrors: Vec<PathBuf>) -> Self {
        Self::of(network, mirrors.into_iter().map(Method::FilesystemMirror))
    }

    /// This network mirror alone, unless `url` is not an HTTPS URL.
    pub fn network_mirror(network: &'a Network<'a>, url: &str) -> Option<Self> {
        Some(Self::of(network, [Method::network_mirror(url)?]))
    }

    /// Lets the plugin cache, if there is one, stand in for a download.
    pub fn with_plugin_cache(self) -> Self {
        Self { cache: self.network.settings.cache.as_deref(), ..self }
    }

    fn methods(&self, source: &ProviderSource, requirement: &Requirement) -> Vec<&Method> {
        let origin =
            ProviderSource { host: self.network.origin(&source.host).into(), ..source.clone() };
        let is_hidden = self.mirrors_hide_registry && self.is_in_a_folder(source);
        let applies = |rule: &&Rule| match rule.method {
            Method::FilesystemMirror(_) => true,
            _ if requirement.built_in => false,
            Method::NetworkMirror(_) | Method::OciMirror(_) => true,
            Method::Direct => !is_hidden && !rule.excludes(&origin),
        };
        let rules = self.rules.iter().filter(|rule| rule.covers(source)).filter(applies);
        rules.map(|rule| &rule.method).collect()
    }

    /// Filesystem mirrors count only the versions that they have for `platform`.
    pub(super) fn versions(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
        platform: &Platform,
    ) -> Result<BTreeSet<Version>, Diagnostic> {
        let mut all = BTreeSet::new();
        for method in self.methods(source, requirement) {
            all.extend(match method {
                Method::Direct => registry::versions(self.network, source)?,
                Method::NetworkMirror(url) => network_mirror::versions(self.network, url, source)?,
                Method::OciMirror(template) => {
                    oci_mirror::versions(self.network, template, source)?
                }
                Method::FilesystemMirror(path) => {
                    filesystem_mirror::offers(path, source, platform)?.into_keys().collect()
                }
            });
        }
        Ok(all)
    }

    /// The newest of `versions` that the requirement allows.
    pub(super) fn newest(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
        versions: &BTreeSet<Version>,
    ) -> Result<Version, Diagnostic> {
        let wanted = &requirement.constraints;
        let newest = versions.iter().rfind(|version| wanted.allows(version));
        newest.cloned().ok_or_else(|| {
            let latest: Vec<_> = versions.iter().rev().take(5).map(Version::to_string).collect();
            if latest.is_empty() {
                let advice = " Check the source in required_providers.";
                return self.unavailable(
                    source,
                    requirement,
                    &format!("package of {source}"),
                    advice,
                );
            }
            let missing = format!("version of {source} that matches \"{wanted}\"");
            let advice = format!(" The newest are: {}.", latest.join(", "));
            self.unavailable(source, requirement, &missing, &advice)
        })
    }

    pub(super) fn offer(
        &self,
        build: Build<'_>,
        requirement: &Requirement,
    ) -> Result<Offer, Diagnostic> {
        let Build { source, version, platform } = build;
        for method in self.methods(source, requirement) {
            let found = match method {
                Method::Direct => registry::offer(self.network, build)?,
                Method::NetworkMirror(url) => network_mirror::offer(self.network, url, build)?,
                Method::OciMirror(template) => oci_mirror::offer(self.network, template, build)?,
                Method::FilesystemMirror(path) => {
                    filesystem_mirror::offers(path, source, platform)?.remove(version)
                }
            };
            if let Some(offer) = found {
                return Ok(offer);
            }
        }
        let missing = format!("package of {source} v{version} for {platform}");
        Err(self.unavailable(source, requirement, &missing, ""))
    }

    fn unavailable(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
        missing: &str,
        advice: &str,
    ) -> Diagnostic {
        let methods = self.methods(source, requirement);
        let name = |method: &&Method| match method {
            Method::Direct => self.network.origin(&source.host).into(),
            mirror => mirror.to_string(),
        };
        let [_, twin] = under_public_hosts(source);
        let is_misplaced = *source.host == *TERRAFORM_HOST
            && !self.is_in_a_folder(source)
            && self.is_in_a_folder(&twin);
        let advice = if is_misplaced {
            &format!(" A mirror has {twin}: write that as the source to use it.")
        } else {
            advice
        };
        let detail = match methods.iter().map(name).collect::<Vec<_>>().join(", ") {
            _ if methods.is_empty() => format!(
                "No method of provider_installation in the CLI configuration covers {source}.{advice}"
            ),
            places => format!("There is no {missing} in {places}.{advice}"),
        };
        Diagnostic::error(Code::NotAvailable, "Provider is not available", detail)
    }

    fn is_in_a_folder(&self, source: &ProviderSource) -> bool {
        self.rules.iter().any(|rule| match &rule.method {
            Method::FilesystemMirror(path) => {
                rule.covers(source) && path.join(source.to_string()).is_dir()
            }
            _ => false,
        })
    }
}
