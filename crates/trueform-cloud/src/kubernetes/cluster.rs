//! One cluster, with a session that is renewed when need be.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use kube::config::{AuthInfo, ExecAuthCluster};
use trueform_http::http::Uri;
use trueform_http::{Client, ClientOptions, ProxyRules, Tls, TlsError};
use trueform_os::Environment;

use super::kubeconfig::{self, Entries, non_empty, server_url};
use super::options::Options;
use super::user::{Material, User};
use crate::sign_in::SignInError;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The extension of a kubeconfig's cluster that is meant for a plugin.
const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

/// A cluster. Its kubeconfig is read only once, so that a change of context cannot move a run.
pub struct Cluster {
    server: String,
    tls: Tls,
    proxies: ProxyRules,
    user: User,
    environment: Environment,
    current: Mutex<Option<Arc<Session>>>,
}

/// What a request to the API server needs.
pub struct Session {
    /// It trusts the server, and shows any client certificate.
    pub client: Client,
    /// Each request must have these. They hold secrets.
    pub headers: Vec<(&'static str, String)>,
    expires: Option<Timestamp>,
}

impl Cluster {
    /// Chooses the server and the credentials, and contacts nothing.
    pub fn new(options: &Options, environment: &Environment) -> Result<Self, SignInError> {
        let Entries { cluster, user } = kubeconfig::find(options, environment)?;
        let server = server(options.host.clone().or(non_empty(cluster.server)))?;
        let authority = match &options.cluster_ca_certificate {
            Some(pem) => Some(Material::Text(pem.clone())),
            None => {
                Material::of(cluster.certificate_authority_data, cluster.certificate_authority)?
            }
        };
        let mut extensions = cluster.extensions.into_iter().flatten();
        let chosen = ExecAuthCluster {
            server: Some(server.clone()),
            insecure_skip_tls_verify: Some(
                options.insecure || cluster.insecure_skip_tls_verify == Some(true),
            ),
            certificate_authority_data: authority.map(|it| it.read()).transpose()?.map(Into::into),
            proxy_url: options.proxy_url.clone().or(non_empty(cluster.proxy_url)),
            tls_server_name: non_empty(cluster.tls_server_name),
            config: extensions.find(|it| it.name == PLUGIN_EXTENSION).map(|it| it.extension),
        };
        // As with `kubectl`, a kubeconfig's credentials are never sent in the clear.
        let user = if server.starts_with("https:") { user } else { AuthInfo::default() };
        Ok(Self {
            tls: tls(&chosen)?,
            proxies: proxies(&server, chosen.proxy_url.as_deref(), environment)?,
            user: User::new(options, user, chosen)?,
            server,
            environment: environment.clone(),
            current: Mutex::default(),
        })
    }

    /// The API server's URL, with no slash at the end and no secret.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// Signs in, unless that has been done and still holds.
    pub fn session(&self) -> Result<Arc<Session>, SignInError> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(session) = &*current
            && session.expires.is_none_or(|end| end > Timestamp::now())
        {
            return Ok(session.clone());
        }
        let credentials = self.user.sign_in(&self.environment)?;
        let mut tls = self.tls.clone();
        if let Some(identity) = &credentials.identity {
            tls.identify(identity)?;
        }
        let client = Client::new(ClientOptions {
            proxies: self.proxies.clone(),
            tls,
            connect_timeout: TIMEOUT,
            idle_timeout: TIMEOUT,
        });
        let mut headers = self.user.impersonation.clone();
        headers.extend(credentials.authorization.map(|value| ("Authorization", value)));
        let session = Session { client, headers, expires: credentials.expires };
        Ok(current.insert(Arc::new(session)).clone())
    }

    /// Drops what the server has refused, and says whether signing in again could give another.
    pub fn forget(&self) -> bool {
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = None;
        self.user.is_renewable()
    }
}

fn server(host: Option<String>) -> Result<String, SignInError> {
    let Some(host) = host else {
        return Err(SignInError(
            "No cluster is chosen. Set config_path to a kubeconfig that has a current context, or \
             set in_cluster_config or host"
                .into(),
        ));
    };
    let url = server_url(&host).ok_or_else(|| SignInError("host is not a URL".into()))?;
    Ok(url.to_string().trim_end_matches('/').into())
}

fn tls(cluster: &ExecAuthCluster) -> Result<Tls, TlsError> {
    let mut tls = Tls::default();
    if let Some(pem) = &cluster.certificate_authority_data {
        tls.trust(&String::from_utf8_lossy(pem))?;
    }
    if let Some(name) = &cluster.tls_server_name {
        tls.expect_name(name)?;
    }
    if cluster.insecure_skip_tls_verify == Some(true) {
        tls.skip_verification();
    }
    Ok(tls)
}

fn proxies(
    server: &str,
    proxy_url: Option<&str>,
    environment: &Environment,
) -> Result<ProxyRules, SignInError> {
    let server: Uri = server.parse().map_err(|_| SignInError("host is not a URL".into()))?;
    let rules = match proxy_url {
        Some(url) => ProxyRules::default().with_proxy("proxy_url", url),
        None => ProxyRules::from_environment(environment),
    };
    rules.check(&server).map_err(|cause| SignInError(cause.to_string()))?;
    if proxy_url.is_some() && !rules.is_proxied(&server) {
        return Err(SignInError("proxy_url is not supported for a server on loopback".into()));
    }
    Ok(rules)
}

impl From<TlsError> for SignInError {
    fn from(error: TlsError) -> Self {
        Self(error.to_string())
    }
}
