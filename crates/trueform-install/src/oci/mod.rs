//! Reading from a registry of the OCI Distribution protocol, as OpenTofu lays out its packages.

mod challenge;

use std::fmt;

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

use crate::network::Document;
use crate::{Network, hash};

const MANIFEST_TYPES: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
const MOST_PAGES: usize = 1000;

/// `HOST[:PORT]/NAME`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Repository {
    server: String,
    name: String,
    /// What the paths of its requests follow.
    base: Url,
}

impl Repository {
    pub(crate) fn parse(address: &str) -> Option<Self> {
        let (server, name) = address.split_once('/')?;
        let is_segment = |segment: &str| {
            segment.starts_with(|c: char| c.is_ascii_alphanumeric())
                && segment.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        let is_server = server.chars().all(|c| c.is_ascii_alphanumeric() || "-.:[]".contains(c));
        if !is_server || !name.split('/').all(is_segment) {
            return None;
        }
        let host = if server == "docker.io" { "registry-1.docker.io" } else { server };
        let base = Url::parse(&format!("https://{host}/v2/{name}/"))?;
        Some(Self { server: server.to_lowercase(), name: name.into(), base })
    }

    /// Signs in, if the registry asks for that. A token may last only a minute.
    pub(crate) fn open<'a>(&'a self, network: &'a Network<'a>) -> Result<Session<'a>, Diagnostic> {
        Ok(Session { credential: challenge::sign_in(network, self)?, network, repository: self })
    }

    fn url(&self, path: &str) -> Result<Url, Diagnostic> {
        self.base.join(path).ok_or_else(|| self.invalid("it names a path that is not valid"))
    }

    pub(crate) fn invalid(&self, cause: impl fmt::Display) -> Diagnostic {
        let detail = format!("{self}: {cause}.");
        Diagnostic::error(Code::InvalidPackage, "Invalid OCI artifact", detail)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.server, self.name)
    }
}

/// Whether `text` is a tag, as the protocol spells them.
pub(crate) fn is_tag(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// The digits of `text`, if it is a SHA-256 digest.
pub(crate) fn digest_digits(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("sha256:")?;
    let is_valid = digits.len() == 64 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'));
    is_valid.then_some(digits)
}

/// An image's manifest, which has `layers`, or an index, which has `manifests`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    artifact_type: Option<String>,
    #[serde(default)]
    layers: Vec<Descriptor>,
    #[serde(default)]
    pub(crate) manifests: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    media_type: String,
    pub(crate) digest: String,
    pub(crate) artifact_type: Option<String>,
    pub(crate) platform: Option<Platform>,
}

#[derive(Deserialize)]
pub(crate) struct Platform {
    pub(crate) os: String,
    pub(crate) architecture: String,
}

/// A zip that a registry holds.
pub(crate) struct Blob {
    pub(crate) url: Url,
    /// Its SHA-256, in hex.
    pub(crate) checksum: String,
}

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

pub(crate) struct Session<'a> {
    network: &'a Network<'a>,
    repository: &'a Repository,
    pub(crate) credential: Option<Credential>,
}

impl Session<'_> {
    /// There are none if the repository does not exist.
    pub(crate) fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let credential = self.credential.as_ref();
        let mut page = self.network.get(&self.repository.url("tags/list")?, credential)?;
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let Some(document) = page else { return Ok(all) };
            all.extend(document.json::<Tags>()?.tags.unwrap_or_default());
            let next = next_page(&document).map(|link| document.link(link)).transpose()?;
            page = next.map(|url| self.network.require(&url, credential)).transpose()?;
        }
        Err(self.repository.invalid(format!("its tags take more than {MOST_PAGES} pages")))
    }

    /// The manifest that a tag or a digest names, if there is one. It must be of `artifact_type`.
    pub(crate) fn manifest(
        &self,
        reference: &str,
        artifact_type: &str,
    ) -> Result<Option<Manifest>, Diagnostic> {
        let invalid = |cause: &str| self.repository.invalid(format!("{reference} {cause}"));
        let digits = digest_digits(reference);
        if digits.is_none() && !is_tag(reference) {
            return Err(invalid("is neither a tag nor a SHA-256 digest"));
        }
        let url = self.repository.url(&format!("manifests/{reference}"))?;
        let document = self.network.get_as(MANIFEST_TYPES, &url, self.credential.as_ref())?;
        let Some(document) = document else { return Ok(None) };
        if digits.is_some_and(|digits| digits != hash::hex(digest(&SHA256, &document.body))) {
            return Err(invalid("is not the digest of the manifest that the registry gave"));
        }
        let manifest: Manifest = document.json()?;
        if manifest.artifact_type.as_deref() != Some(artifact_type) {
            return Err(invalid(&format!("does not have the artifactType {artifact_type}")));
        }
        Ok(Some(manifest))
    }

    /// The one zip among the layers of `manifest`.
    pub(crate) fn archive(&self, manifest: &Manifest) -> Result<Blob, Diagnostic> {
        let invalid = |cause| self.repository.invalid(cause);
        let zips: Vec<_> =
            manifest.layers.iter().filter(|it| it.media_type == "archive/zip").collect();
        let [zip] = zips[..] else {
            return Err(invalid("the manifest must have exactly one layer of type archive/zip"));
        };
        let digits = digest_digits(&zip.digest).ok_or(invalid("its zip has no SHA-256 digest"))?;
        let url = self.repository.url(&format!("blobs/{}", zip.digest))?;
        Ok(Blob { url, checksum: digits.into() })
    }
}

fn next_page(document: &Document) -> Option<&str> {
    let link = document.header("Link")?.split(',').find(|link| link.contains("next"))?;
    Some(link.split_once('<')?.1.split_once('>')?.0)
}
