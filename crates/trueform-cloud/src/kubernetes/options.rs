//! What a user says about a cluster, and about who they are.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The fields are named for the settings of the `kubernetes` backend.
#[allow(missing_docs)]
pub struct Options {
    pub in_cluster_config: bool,
    pub config_paths: Vec<PathBuf>,
    pub config_context: Option<String>,
    pub config_context_auth_info: Option<String>,
    pub config_context_cluster: Option<String>,
    pub host: Option<String>,
    pub insecure: bool,
    pub cluster_ca_certificate: Option<String>,
    pub proxy_url: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub exec: Option<Exec>,
}

/// A program that gives credentials, as an `exec` block describes it.
#[allow(missing_docs)]
pub struct Exec {
    pub api_version: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}
