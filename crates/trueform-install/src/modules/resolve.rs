//! From a module's address to the package that holds it, by way of registries and web pages.

use regex_lite::Regex;
use semver::Version;
use serde::Deserialize;
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

use super::address::{Address, Package, RegistryModule, Target, invalid};
use super::subdirectory::join;
use crate::constraints::loose_version;
use crate::hosts::TERRAFORM_HOST;
use crate::network::Document;
use crate::settings::Credentials;
use crate::{Constraints, Network};

const MAX_REFERRALS: usize = 10;

/// What is installed for a call.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub(super) package: Package,
    /// The only folder of it to keep, if a web page named one. `path.module` shows the difference.
    pub(super) part: String,
}

pub(super) struct Resolved {
    pub(super) origin: Origin,
    pub(super) subdirectory: String,
    /// For a module from a registry.
    pub(super) version: Option<Version>,
}

#[derive(Deserialize)]
struct Modules {
    modules: Vec<Versions>,
}

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    location: String,
}

pub(super) fn resolve(
    network: &Network<'_>,
    address: &Address,
    wanted: &Constraints,
) -> Result<Resolved, Diagnostic> {
    let (subdirectory, mut next, version) = match address.in_registry() {
        Some(listed) => {
            let (version, location) = ask_registry(network, &listed, wanted)?;
            (join(&location.subdirectory, &address.subdirectory), location, Some(version))
        }
        None if wanted.is_empty() => (address.subdirectory.clone(), address.clone(), None),
        None => {
            return Err(invalid(
                "Only a module from a registry has a version. With git, use ?ref=.",
            ));
        }
    };
    let mut part = String::new();
    for _ in 0..MAX_REFERRALS {
        match next.target()? {
            Target::Package(package) => {
                return Ok(Resolved { origin: Origin { package, part }, subdirectory, version });
            }
            Target::Page(url) => next = ask_page(network, &url)?,
        }
        part = join(&next.subdirectory, &part);
    }
    Err(invalid(&format!("This source leads through more than {MAX_REFERRALS} web pages.")))
}

fn ask_registry(
    network: &Network<'_>,
    &RegistryModule { host, path }: &RegistryModule<'_>,
    wanted: &Constraints,
) -> Result<(Version, Address), Diagnostic> {
    let service = network.discover(host, "modules.v1")?;
    let registry = network.origin(host);
    let unavailable = |detail: String| {
        Diagnostic::error(Code::NotAvailable, "Module is not available", detail + &service.advice)
    };
    let listing = service.get(network, &format!("{path}/versions"))?.ok_or_else(|| {
        unavailable(format!("{registry} has no module {path}, or shows it only with a token."))
    })?;
    let releases = listing.json::<Modules>()?.modules.into_iter().next().and_then(|it| it.versions);
    let listed: Vec<_> = releases.into_iter().flatten().map(|release| release.version).collect();
    let versions = || listed.iter().filter_map(|text| Some((loose_version(text)?, text)));
    let Some((version, spelling)) = versions().filter(|(it, _)| wanted.allows(it)).max() else {
        let newest = versions().max().map_or("none".into(), |(it, _)| it.to_string());
        return Err(unavailable(format!(
            "{registry} has no version of {path} that matches \"{wanted}\". Its newest is {newest}."
        )));
    };
    if let Some(newer) = listed.iter().find(|text| is_longer_and_newer(text, &version, wanted)) {
        return Err(unavailable(format!(
            "{registry} has version {newer:?} of {path}, and trueform cannot install one of more \
             than three parts. Ask for {version} exactly, or use `terraform get`."
        )));
    }
    // Terraform asks by the full version, which a registry that lists `1.2` may not know.
    let mut answer = service.get(network, &format!("{path}/{version}/download"))?;
    if answer.is_none() && *spelling != version.to_string() {
        answer = service.get(network, &format!("{path}/{spelling}/download"))?;
    }
    let answer =
        answer.ok_or_else(|| unavailable(format!("{registry} lacks {path} {version}.")))?;
    let location = answer.json().map(|it: Download| it.location).ok();
    Ok((version, referral(&answer, location)?))
}

/// Whether `text` is a release such as `1.2.3.4`, which Terraform would prefer to `chosen`.
fn is_longer_and_newer(text: &str, chosen: &Version, wanted: &Constraints) -> bool {
    let Some((third_dot, _)) = text.match_indices('.').nth(2) else { return false };
    let (start, rest) = text.split_at(third_dot);
    let is_longer =
        rest.chars().all(|c| c == '.' || c.is_ascii_digit()) && loose_version(text).is_none();
    let is_newer = loose_version(start).is_some_and(|it| it >= *chosen && wanted.allows(&it));
    is_longer && is_newer && !wanted.is_exact()
}

fn ask_page(network: &Network<'_>, url: &Url) -> Result<Address, Diagnostic> {
    let page = network.require(url, login(network, url).as_ref())?;
    let tag = Regex::new(r#"(?i)<meta\s[^>]*name\s*=\s*["']?(terraform|tofu)-get\b[^>]*>"#).ok();
    let content = Regex::new(r#"(?i)\scontent\s*=\s*["']([^"']*)"#).ok();
    let html = String::from_utf8_lossy(&page.body);
    let in_html = || Some(content?.captures(tag?.find(&html)?.as_str())?[1].replace("&amp;", "&"));
    referral(&page, page.header("x-terraform-get").map(Into::into).or_else(in_html))
}

/// The address that an answer gives in its body, or else in its header.
fn referral(answer: &Document, in_body: Option<String>) -> Result<Address, Diagnostic> {
    let location = in_body.as_deref().or(answer.header("x-terraform-get")).ok_or_else(|| {
        answer.invalid("it names no source. If it is an archive, add ?archive=zip or the like")
    })?;
    let is_relative = ["/", "./", "../"].iter().any(|prefix| location.starts_with(prefix));
    let location = if is_relative { &answer.link(location)?.target() } else { location };
    let address = Address::new(location, TERRAFORM_HOST);
    if address.is_local() {
        return Err(invalid(&format!(
            "{} refers to a path on this machine. Only a source in the configuration may do that.",
            answer.url
        )));
    }
    Ok(address)
}

/// A registry's token is never sent for a module's package, which may be anywhere.
pub(super) fn login(network: &Network<'_>, url: &Url) -> Option<Credential> {
    let entry_for = |host: String| Credentials::login(&network.settings.environment, &host);
    let login = entry_for(url.server()).or_else(|| entry_for(url.host()));
    login.map(|login| Credential::login(url, &login))
}
