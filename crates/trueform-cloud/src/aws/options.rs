//! What a user's own settings say about AWS. The environment and the shared files fill in the rest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::endpoints::Service;

/// The default leaves everything to the environment and the shared files.
#[derive(Clone, Default)]
pub struct Options {
    /// Where the services are.
    pub region: Option<String>,
    /// Where STS is, if that is elsewhere.
    pub sts_region: Option<String>,
    /// The profile in the shared files.
    pub profile: Option<String>,
    /// Files to read in place of `~/.aws/config`. A later one wins.
    pub config_files: Vec<String>,
    /// Files to read in place of `~/.aws/credentials`. A later one wins.
    pub credentials_files: Vec<String>,
    /// Keys that come before the environment's and the profile's.
    pub keys: Option<Keys>,
    /// A token that comes before any keys.
    pub web_identity: Option<WebIdentity>,
    /// A role to assume with whatever credentials are found.
    pub role: Option<Role>,
    /// The URLs of services that are not at Amazon's own addresses.
    pub endpoints: BTreeMap<Service, String>,
    /// Whether to use Amazon's FIPS addresses, even if the environment does not say to.
    pub uses_fips: bool,
    /// The same, for its addresses that have IPv6 too.
    pub uses_dual_stack: bool,
    /// How to reach an EC2 instance's role.
    pub metadata: Metadata,
    /// If there are any, the credentials must be for one of these accounts.
    pub allowed_accounts: Vec<String>,
    /// The credentials must be for none of these accounts.
    pub forbidden_accounts: Vec<String>,
}

/// An access key. It has no `Debug`.
#[derive(Clone)]
pub struct Keys {
    /// Its ID.
    pub id: String,
    /// Its secret.
    pub secret: String,
    /// The session token, if it is temporary.
    pub token: Option<String>,
}

/// What to ask STS for.
#[derive(Clone, Default)]
pub struct Role {
    /// The role's ARN.
    pub arn: String,
    /// What the audit log calls the session.
    pub session_name: Option<String>,
    /// How long each set of credentials lasts.
    pub seconds: Option<i32>,
    /// A policy in JSON that narrows the role.
    pub policy: Option<String>,
    /// Managed policies that narrow it.
    pub policy_arns: Vec<String>,
    /// What the role's trust policy may ask for.
    pub external_id: Option<String>,
    /// Who is behind the session.
    pub source_identity: Option<String>,
    /// The session's tags.
    pub tags: BTreeMap<String, String>,
    /// The tags that pass on to later sessions.
    pub transitive_tag_keys: Vec<String>,
}

/// A role, and the OpenID Connect token that gives it.
#[derive(Clone)]
pub struct WebIdentity {
    /// STS takes no external ID, source identity or tags with a token.
    pub role: Role,
    /// The token.
    pub token: WebToken,
}

/// Where an OpenID Connect token is.
#[derive(Clone)]
pub enum WebToken {
    /// Here.
    Text(String),
    /// In a file, which is read again for each renewal.
    File(PathBuf),
}

/// The metadata service of an EC2 instance.
#[derive(Clone, Default)]
pub struct Metadata {
    /// Whether it must not be asked.
    pub is_skipped: Option<bool>,
    /// Its URL.
    pub endpoint: Option<String>,
    /// `IPv4` or `IPv6`, which chooses its usual address.
    pub mode: Option<String>,
}
