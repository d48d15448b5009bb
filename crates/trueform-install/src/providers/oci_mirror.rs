//! A mirror in an OCI registry: a repository for each provider, and a tag for each version.

use semver::Version;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic};

use super::package::{Build, Location, Offer};
use crate::Network;
use crate::oci::{Descriptor, Repository};

const RELEASE: &str = "application/vnd.opentofu.provider";
const TARGET: &str = "application/vnd.opentofu.provider-target";

fn repository(template: &str, source: &ProviderSource) -> Result<Repository, Diagnostic> {
    let address = template
        .replace("${hostname}", &source.host)
        .replace("${namespace}", &source.namespace)
        .replace("${type}", &source.name);
    Repository::parse(&address).ok_or_else(|| {
        let detail = format!(
            "For {source}, repository_template gives {address:?}, which is not HOST/NAME in lower \
             case. It may use ${{hostname}}, ${{namespace}} and ${{type}}, and no other expression."
        );
        Diagnostic::error(Code::Setting, "Invalid CLI configuration", detail)
    })
}

pub(super) fn versions(
    network: &Network<'_>,
    template: &str,
    source: &ProviderSource,
) -> Result<Vec<Version>, Diagnostic> {
    let tags = repository(template, source)?.open(network)?.tags()?;
    Ok(tags.iter().filter_map(|tag| tag.replace('_', "+").parse().ok()).collect())
}

pub(super) fn offer(
    network: &Network<'_>,
    template: &str,
    build: Build<'_>,
) -> Result<Option<Offer>, Diagnostic> {
    let repository = repository(template, build.source)?;
    let session = repository.open(network)?;
    let tag = build.version.to_string().replace('+', "_");
    let Some(index) = session.manifest(&tag, RELEASE)? else { return Ok(None) };
    let is_wanted = |entry: &&Descriptor| {
        let platform = entry.platform.as_ref().map(|it| format!("{}_{}", it.os, it.architecture));
        entry.artifact_type.as_deref() == Some(TARGET)
            && platform == Some(build.platform.to_string())
    };
    let Some(entry) = index.manifests.iter().find(is_wanted) else { return Ok(None) };
    let manifest = session.manifest(&entry.digest, TARGET)?;
    let manifest =
        manifest.ok_or_else(|| repository.invalid(format!("it lacks {}", entry.digest)))?;
    let zip = session.archive(&manifest)?;
    Ok(Some(Offer {
        location: Location::Remote(zip.url, session.credential),
        expected: [format!("zh:{}", zip.checksum)].into(),
        listing: None,
        // It must hold the very zip that the provider's registry has.
        lock_flag: "",
    }))
}
