//! Hosts' names, and which of the two public registries a source without a host means.

use std::collections::BTreeSet;

use trueform_http::Url;
use trueform_state::ProviderSource;

/// OpenTofu's public registry.
pub const OPENTOFU_HOST: &str = "registry.opentofu.org";
pub(crate) const TERRAFORM_HOST: &str = ProviderSource::DEFAULT_HOST;
pub(crate) const PUBLIC_HOSTS: [&str; 2] = [TERRAFORM_HOST, OPENTOFU_HOST];

/// Whether `source`, which was written without a host, has OpenTofu's. The first of `records`
/// (the lock file's providers, and then the state's) to know it under either public host decides.
///
/// One that knows it under both owes one of them to something else. If that is a module which
/// spells out Terraform's host, the other is ours.
pub fn belongs_to_opentofu(
    source: &ProviderSource,
    spelt_out: &BTreeSet<ProviderSource>,
    records: &[BTreeSet<&ProviderSource>],
) -> bool {
    let [terraform, opentofu] = under_public_hosts(source);
    for known in records {
        match (known.contains(&terraform), known.contains(&opentofu)) {
            (false, false) => {}
            (true, true) => {
                return spelt_out.contains(&terraform) && !spelt_out.contains(&opentofu);
            }
            (_, has_opentofu) => return has_opentofu,
        }
    }
    false
}

pub(crate) fn under_public_hosts(source: &ProviderSource) -> [ProviderSource; 2] {
    PUBLIC_HOSTS.map(|host| ProviderSource { host: host.into(), ..source.clone() })
}

/// The form in which names of hosts are compared.
pub(crate) fn normal_host(name: &str) -> String {
    name.to_lowercase().trim_end_matches(":443").into()
}

/// `text` in its normal form, if it is a host's name in ASCII, with or without a port.
pub fn parse_host(text: &str) -> Option<String> {
    let host = normal_host(text);
    Url::parse(&format!("https://{host}/")).map(|url| url.server()).filter(|it| *it == host)
}
