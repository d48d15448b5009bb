//! Module packages in OCI registries: `oci://HOST/NAME`, with a `tag` or a `digest`.

use std::collections::BTreeMap;
use std::fmt;

use trueform_http::Credential;
use trueform_value::{Code, Diagnostic};

use super::address::invalid;
use crate::Network;
use crate::oci::{Blob, Repository, digest_digits, is_tag};

const ARTIFACT_TYPE: &str = "application/vnd.opentofu.modulepkg";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Artifact {
    repository: Repository,
    reference: String,
}

impl Artifact {
    pub(super) fn new(url: &str, arguments: &BTreeMap<String, String>) -> Result<Self, Diagnostic> {
        let repository =
            url.strip_prefix("oci://").and_then(Repository::parse).ok_or_else(|| {
                invalid("An OCI source is oci://HOST/NAME, with no login, and NAME in lower case.")
            })?;
        let arguments: Vec<_> = arguments.iter().map(|(name, value)| (&**name, &**value)).collect();
        let reference = match arguments[..] {
            [] => "latest",
            [("tag", tag)] if is_tag(tag) => tag,
            [("digest", digest)] if digest_digits(digest).is_some() => digest,
            _ => {
                return Err(invalid(
                    "An OCI source takes either ?tag=NAME or ?digest=sha256:DIGITS.",
                ));
            }
        };
        Ok(Self { repository, reference: reference.into() })
    }

    /// Its zip, and what a request for that needs.
    pub(super) fn locate(
        &self,
        network: &Network<'_>,
    ) -> Result<(Blob, Option<Credential>), Diagnostic> {
        let session = self.repository.open(network)?;
        let manifest = session.manifest(&self.reference, ARTIFACT_TYPE)?.ok_or_else(|| {
            let detail = format!("{} has no {}.", self.repository, self.reference);
            Diagnostic::error(Code::NotAvailable, "Module is not available", detail)
        })?;
        Ok((session.archive(&manifest)?, session.credential))
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}", self.repository)
    }
}
