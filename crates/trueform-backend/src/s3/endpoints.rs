//! Where each AWS service is, and how to reach it.

use std::time::Duration;

use reqsign_aws_v4::Profile;
use trueform_http::{ProxyRules, Retries, Tls};
use trueform_value::Diagnostic;

use crate::reader::Reader;
use crate::web::{self, Connection};

const DEFAULT_RETRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// One service.
pub(super) struct Endpoint {
    /// With no slash at the end.
    pub(super) url: String,
    /// The user chose it, so it need not be Amazon's.
    pub(super) is_custom: bool,
}

impl Endpoint {
    pub(super) fn of(
        settings: &Reader<'_>,
        profile: &Profile,
        service: &str,
        region: &str,
    ) -> Result<Self, Diagnostic> {
        if let Some(url) = custom_url(settings, profile, service)? {
            return Ok(Self { url, is_custom: true });
        }
        let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
        let url = format!("https://{service}.{region}.amazonaws.com{suffix}");
        Ok(Self { url, is_custom: false })
    }
}

fn custom_url(
    settings: &Reader<'_>,
    profile: &Profile,
    service: &str,
) -> Result<Option<String>, Diagnostic> {
    let name = format!("endpoints.{service}");
    let older_name =
        if service == "s3" { "endpoint".into() } else { format!("{service}_endpoint") };
    let upper = service.to_uppercase();
    let variables = [&*format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT")];
    let own = settings.text(&name, &[]).or_else(|| settings.text(&older_name, &variables));
    if own.is_none() && profile.get("services").is_some() {
        let cause = format!("The profile's `services` section is not supported. Set {name}");
        return Err(settings.invalid(cause));
    }
    let Some(url) = own.or(profile.endpoint_url().map(Into::into)) else { return Ok(None) };
    let url = if url.contains("://") { url } else { format!("https://{url}") };
    web::parse_url(settings, &name, &url)?;
    Ok(Some(url.trim_end_matches('/').into()))
}

pub(super) fn connection(settings: &Reader<'_>) -> Result<Connection, Diagnostic> {
    let proxies = proxies(settings)?;
    let mut tls = Tls::default();
    if let Some(path) = settings.text("custom_ca_bundle", &["AWS_CA_BUNDLE"]) {
        let bundle = std::fs::read_to_string(settings.folder.join(&path));
        let bundle = bundle.map_err(|cause| settings.invalid(format!("{path}: {cause}")))?;
        tls.trust(&bundle).map_err(|cause| settings.invalid(cause))?;
    }
    if settings.is_on("insecure") {
        tls.skip_verification();
    }
    let count = settings.parsed("max_retries", &[])?.unwrap_or(DEFAULT_RETRIES);
    let retries = Retries { count, first_wait: FIRST_WAIT, longest_wait: LONGEST_WAIT };
    Ok(Connection::new(proxies, tls, retries))
}

fn proxies(settings: &Reader<'_>) -> Result<ProxyRules, Diagnostic> {
    let rules = web::proxies(settings);
    let given = |name| Some((name, settings.text(name, &[])?));
    let proxy = given("https_proxy").or_else(|| given("http_proxy"));
    match (proxy, settings.text("no_proxy", &[])) {
        (Some((name, url)), Some(list)) => Ok(rules.with_proxy(name, &url).with_exceptions(&list)),
        (Some((name, url)), None) => Ok(rules.with_proxy(name, &url)),
        (None, Some(_)) => {
            Err(settings
                .invalid("no_proxy needs https_proxy or http_proxy. Otherwise use NO_PROXY"))
        }
        (None, None) => Ok(rules),
    }
}
