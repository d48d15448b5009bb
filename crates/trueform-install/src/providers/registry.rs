//! The provider registry protocol.

use std::collections::BTreeMap;

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::packet::SignatureType;
use pgp::types::KeyDetails;
use semver::Version;
use serde::Deserialize;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic};

use super::package::{Build, Listing, Location, Offer};
use crate::Network;
use crate::hosts::OPENTOFU_HOST;

const SERVICE: &str = "providers.v1";
/// The fingerprint of the key with which the OpenTofu project signs its releases, and its builds of
/// HashiCorp's providers.
const OPENTOFU_KEY: &str = "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80";

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Release>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Package {
    protocols: Option<Vec<String>>,
    filename: String,
    shasum: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

pub(super) fn versions(
    network: &Network<'_>,
    source: &ProviderSource,
) -> Result<Vec<Version>, Diagnostic> {
    let path = format!("{}/{}/versions", source.namespace, source.name);
    let document = network.discover(&source.host, SERVICE)?.get(network, &path)?;
    let Some(document) = document else { return Ok(Vec::new()) };
    let Versions { versions, warnings } = document.json()?;
    for warning in warnings.iter().flatten() {
        network.report_step(&format!("The registry says of {source}: {warning:?}"));
    }
    Ok(versions.iter().flatten().filter_map(|release| release.version.parse().ok()).collect())
}

/// The package, once the list of checksums is known to be signed and to hold its own.
pub(super) fn offer(network: &Network<'_>, build: Build<'_>) -> Result<Option<Offer>, Diagnostic> {
    let Build { source: ProviderSource { host, namespace, name }, version, platform } = build;
    let service = network.discover(host, SERVICE)?;
    let path = format!("{namespace}/{name}/{version}/download/{}/{}", platform.os, platform.arch);
    let Some(document) = service.get(network, &path)? else { return Ok(None) };
    let package: Package = document.json()?;
    check_protocols(build, &package.protocols.unwrap_or_default())?;

    let host = network.origin(host);
    let file = |url: &str| network.require(&document.link(url)?, service.credential.as_ref());
    let list = file(&package.shasums_url)?.body;
    let keys = package.signing_keys.and_then(|keys| keys.gpg_public_keys).unwrap_or_default();
    let unproven = |cause: &str| {
        let detail = format!("{host} {cause}, so {build} was not installed.");
        Diagnostic::error(Code::InvalidPackage, "Provider signature is not valid", detail)
    };
    let signer = match &package.shasums_signature_url {
        _ if keys.is_empty() && may_be_unsigned(network, host) => None,
        Some(url) if !keys.is_empty() => {
            let cause = "gives a list of checksums that none of the provider's keys has signed";
            Some(signer(&list, &file(url)?.body, &keys).ok_or_else(|| unproven(cause))?)
        }
        _ => return Err(unproven("gives no signature or no key for this provider")),
    };

    let listed = read_list(&list);
    let checksum = format!("zh:{}", package.shasum.to_lowercase());
    if listed.get(&package.filename) != Some(&checksum) {
        let detail = format!(
            "The checksum that {host} gives for {build} is not the one in the release's own list, \
             so it was not installed."
        );
        let summary = "Provider checksum does not match";
        return Err(Diagnostic::error(Code::InvalidPackage, summary, detail));
    }
    // That key signs many packages, and only the file's name says which one this is.
    let is_opentofus_build = namespace.as_ref() == "hashicorp"
        && package.filename == build.archive_name()
        && signer.as_ref().is_some_and(|key| format!("{:X}", key.fingerprint()) == OPENTOFU_KEY);
    let listing = Listing {
        host: host.into(),
        signer: signer.map(|key| key.legacy_key_id().to_string().to_uppercase()),
        is_opentofus_build,
        checksums: listed.into_values().collect(),
    };
    let location = Location::Remote(document.link(&package.download_url)?, service.credential);
    Ok(Some(Offer { location, expected: [checksum].into(), listing: Some(listing), lock_flag: "" }))
}

fn check_protocols(build: Build<'_>, protocols: &[String]) -> Result<(), Diagnostic> {
    let is_ours = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    if protocols.is_empty() || protocols.iter().any(is_ours) {
        return Ok(());
    }
    let detail = format!(
        "{build} speaks the plugin protocols {protocols:?}, and trueform only 5 and 6. Ask for \
         another version."
    );
    Err(Diagnostic::error(Code::NotAvailable, "Provider is not compatible", detail))
}

/// OpenTofu's registry has no key for many providers, and OpenTofu installs those all the same.
fn may_be_unsigned(network: &Network<'_>, host: &str) -> bool {
    host == OPENTOFU_HOST && !network.settings.tuning.demands_signatures
}

/// The `zh:` checksum of each file in the output of `sha256sum`.
fn read_list(list: &[u8]) -> BTreeMap<String, String> {
    let entry = |line: &str| {
        let (checksum, name) = line.split_once(' ')?;
        let is_valid = checksum.len() == 64 && checksum.chars().all(|c| c.is_ascii_hexdigit());
        if !is_valid {
            return None;
        }
        let name = name.trim().trim_start_matches('*');
        Some((name.into(), format!("zh:{}", checksum.to_lowercase())))
    };
    String::from_utf8_lossy(list).lines().filter_map(entry).collect()
}

/// The key that made `signature`, itself or through a subkey. A key's expiry is not
/// checked: releases outlive keys, and the registry still vouches for this one.
fn signer(list: &[u8], signature: &[u8], keys: &[Key]) -> Option<SignedPublicKey> {
    let (signature, _) = DetachedSignature::from_reader_single(signature).ok()?;
    if !matches!(signature.signature.typ()?, SignatureType::Binary | SignatureType::Text) {
        return None;
    }
    let has_signed = |key: &SignedPublicKey| {
        let by_subkey = |subkey: &SignedPublicSubKey| {
            let bindings = || subkey.signatures.iter();
            signature.verify(&subkey.key, list).is_ok()
                && subkey.verify_bindings(&key.primary_key).is_ok()
                && bindings().any(|binding| binding.key_flags().sign())
                && bindings().all(|binding| binding.typ() != Some(SignatureType::SubkeyRevocation))
        };
        key.details.revocation_signatures.is_empty()
            && (signature.verify(&key.primary_key, list).is_ok()
                || key.public_subkeys.iter().any(by_subkey))
    };
    let rings =
        keys.iter().filter_map(|it| SignedPublicKey::from_string_many(&it.ascii_armor).ok());
    rings.flat_map(|(ring, _)| ring.map_while(Result::ok)).find(has_signed)
}
