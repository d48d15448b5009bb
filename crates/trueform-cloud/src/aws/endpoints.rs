//! Where each AWS service is.

use std::collections::BTreeMap;

use trueform_http::Url;

use super::options::Options;
use super::profiles::Context;
use crate::sign_in::SignInError;

/// How a partition's regions begin, its domain, and the domain of its dual-stack addresses.
const PARTITIONS: [(&str, &str, &str); 6] = [
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];
const COMMERCIAL: (&str, &str, &str) = ("", "amazonaws.com", "api.aws");

/// A service that trueform calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    /// Objects.
    S3,
    /// Tables.
    DynamoDb,
    /// Roles.
    Sts,
    /// IAM Identity Center.
    Sso,
}

impl Service {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::S3, Self::DynamoDb, Self::Sts, Self::Sso];

    /// What settings, hosts and signatures call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::DynamoDb => "dynamodb",
            Self::Sts => "sts",
            Self::Sso => "sso",
        }
    }
}

/// Where one service is.
pub struct Endpoint {
    /// With no slash at the end.
    pub url: String,
    /// The user chose it, so it need not be Amazon's.
    pub is_custom: bool,
}

pub(super) struct Endpoints {
    pub(super) region: String,
    pub(super) sts_region: String,
    pub(super) uses_fips: bool,
    pub(super) uses_dual_stack: bool,
    pub(super) custom: BTreeMap<Service, String>,
}

impl Endpoints {
    pub(super) fn new(options: &Options, context: &Context<'_>) -> Result<Self, SignInError> {
        let variable = |name| context.environment.get(name);
        let region = options.region.clone().or_else(|| variable("AWS_REGION"));
        let region = region.or_else(|| variable("AWS_DEFAULT_REGION"));
        let Some(region) = region.or_else(|| context.get("region")) else {
            return Err(SignInError("region is required. Set it, or AWS_REGION".into()));
        };
        let mut custom = BTreeMap::new();
        for service in Service::ALL {
            let url = match options.endpoints.get(&service) {
                Some(url) => Some(url.clone()),
                None => configured_url(service, context)?,
            };
            if let Some(url) = url {
                custom.insert(service, checked_url(service, url)?);
            }
        }
        // A region becomes part of the host that a signed request goes to.
        let is_label = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !is_label && !custom.contains_key(&Service::S3) {
            return Err(SignInError(format!("{region:?} is not the name of a region")));
        }
        Ok(Self {
            sts_region: options.sts_region.clone().unwrap_or(region.clone()),
            region,
            uses_fips: options.uses_fips || context.is_on("use_fips_endpoint"),
            uses_dual_stack: options.uses_dual_stack || context.is_on("use_dualstack_endpoint"),
            custom,
        })
    }

    /// For S3 or DynamoDB. The SDK knows Amazon's addresses for the others.
    pub(super) fn of(&self, service: Service) -> Endpoint {
        if let Some(url) = self.custom.get(&service) {
            return Endpoint { url: url.clone(), is_custom: true };
        }
        let (name, region) = (service.name(), &self.region);
        let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start));
        let (_, domain, dual_stack_domain) = partition.unwrap_or(COMMERCIAL);
        let fips = if self.uses_fips { "-fips" } else { "" };
        let url = match (service, self.uses_dual_stack) {
            (_, false) => format!("https://{name}{fips}.{region}.{domain}"),
            (Service::S3, true) => format!("https://{name}{fips}.dualstack.{region}.{domain}"),
            (_, true) => format!("https://{name}{fips}.{region}.{dual_stack_domain}"),
        };
        Endpoint { url, is_custom: false }
    }
}

/// The environment comes before the profile, and in each a service's own URL before that for all.
fn configured_url(service: Service, context: &Context<'_>) -> Result<Option<String>, SignInError> {
    if context.is_on("ignore_configured_endpoint_urls") {
        return Ok(None);
    }
    let name = service.name();
    let own_variable = format!("AWS_ENDPOINT_URL_{}", name.to_uppercase());
    let variables = [&own_variable, "AWS_ENDPOINT_URL"];
    if let Some(url) = variables.into_iter().find_map(|it| context.environment.get(it)) {
        return Ok(Some(url));
    }
    let Some(profile) = context.profile else { return Ok(None) };
    let services = profile.get("services").map(|it| context.profiles.section("services", &it));
    let own = services.transpose()?.and_then(|it| it.get(&format!("{name}.endpoint_url")));
    Ok(own.or_else(|| profile.get("endpoint_url")))
}

fn checked_url(service: Service, url: String) -> Result<String, SignInError> {
    let url = if url.contains("://") { url } else { format!("https://{url}") };
    if Url::parse(&url).is_none() {
        let name = service.name();
        return Err(SignInError(format!("endpoints.{name} must be an http or https URL")));
    }
    Ok(url.trim_end_matches('/').into())
}
