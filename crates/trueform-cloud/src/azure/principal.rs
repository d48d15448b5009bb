//! Who we are to Entra ID, and getting tokens as them.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

use async_trait::async_trait;
use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::http::{ClientMethodOptions, ClientOptions, RetryOptions, Transport};
use azure_identity::{
    ClientAssertion, ClientAssertionCredential, ClientAssertionCredentialOptions,
    ClientSecretCredential, ClientSecretCredentialOptions,
};
use jiff::Timestamp;
use trueform_http::Client;
use trueform_os::Environment;

use super::cli::{self, Cli};
use super::cloud::Cloud;
use super::options::PrincipalOptions;
use super::web::{self, Web};
use super::{certificate, federation};
use crate::block_on;
use crate::sign_in::SignInError;

const INSTANCE_METADATA: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const INSTANCE_TIMEOUT: Duration = Duration::from_secs(10);

/// In the order of choice.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Certificate,
    Secret,
    Federation,
    ManagedIdentity,
    Cli,
}

pub(super) struct Principal {
    source: Source,
    options: PrincipalOptions,
    web: Web,
    cli: Cli,
}

pub(super) struct Token {
    pub(super) secret: String,
    /// In seconds since 1970.
    pub(super) expires: i64,
}

impl Principal {
    /// Chooses a source, and contacts nothing.
    pub(super) fn new(
        mut options: PrincipalOptions,
        environment: &Environment,
        web: Web,
    ) -> Result<Self, SignInError> {
        if options.use_aks_workload_identity {
            let token_file = environment.get_os("AZURE_FEDERATED_TOKEN_FILE");
            options.oidc_token.files.extend(token_file.map(Into::into));
            options.client_id.values.extend(environment.get("AZURE_CLIENT_ID"));
            options.tenant_id.values.extend(environment.get("AZURE_TENANT_ID"));
        }
        Ok(Self { source: choose(&options)?, options, web, cli: Cli(environment.clone()) })
    }

    /// The subscription to use if none is given.
    pub(super) fn default_subscription(&self) -> Result<Option<String>, SignInError> {
        if self.source != Source::Cli {
            return Ok(None);
        }
        Ok(Some(self.cli.subscription()?.id))
    }

    /// A new token for `resource`. Nothing is cached, so that one which is refused can be replaced.
    pub(super) fn token(&self, cloud: &Cloud, resource: &str) -> Result<Token, SignInError> {
        let options = &self.options;
        let credential: Arc<dyn TokenCredential> = match self.source {
            Source::Certificate => {
                let (tenant, client) = self.application("a client certificate")?;
                let login = cloud.login.trim_end_matches('/');
                let audience = format!("{login}/{tenant}/oauth2/v2.0/token");
                let assertion = certificate::assertion(options, &client, &audience)?;
                self.asserting(cloud, tenant, client, assertion)?
            }
            Source::Secret => {
                let (tenant, client) = self.application("a client secret")?;
                let secret = options.client_secret.require("a client secret")?.into();
                let rest = ClientSecretCredentialOptions { client_options: self.client(cloud) };
                ClientSecretCredential::new(&tenant, client, secret, Some(rest))?
            }
            Source::Federation => {
                let (tenant, client) = self.application("OIDC")?;
                self.asserting(cloud, tenant, client, federation::id_token(options, &self.web)?)?
            }
            Source::ManagedIdentity => return self.instance_token(resource),
            Source::Cli => {
                self.check_cli_identity()?;
                self.cli.credential(options.tenant_id.read()?)?
            }
        };
        let scope = format!("{resource}/.default");
        let outcome = block_on(credential.get_token(&[&scope], None));
        match outcome.map_err(|cause| SignInError(cause.to_string()))? {
            Ok(token) => Ok(Token {
                secret: token.token.secret().into(),
                expires: token.expires_on.unix_timestamp(),
            }),
            Err(error) if self.source == Source::Cli => {
                Err(cli::failure(&SignInError::from(error).0))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// A client whose secret is missing must not give way to whoever is signed in to the CLI.
    fn check_cli_identity(&self) -> Result<(), SignInError> {
        let Some(client) = self.options.client_id.read()? else { return Ok(()) };
        if self.options.use_cli == Some(true) || self.cli.is_signed_in_as(&client)? {
            return Ok(());
        }
        Err(SignInError(
            "client_id is set with no credential, and the Azure CLI is signed in as someone else. \
             Set a client certificate, client_secret, use_oidc or use_msi. To use the CLI's \
             identity, set use_cli or ARM_USE_CLI to true"
                .into(),
        ))
    }

    /// The tenant and the client, which `way` needs.
    fn application(&self, way: &str) -> Result<(String, String), SignInError> {
        Ok((self.options.tenant_id.require(way)?, self.options.client_id.require(way)?))
    }

    fn asserting(
        &self,
        cloud: &Cloud,
        tenant: String,
        client: String,
        assertion: String,
    ) -> Result<Arc<dyn TokenCredential>, SignInError> {
        let rest = ClientAssertionCredentialOptions { client_options: self.client(cloud) };
        Ok(ClientAssertionCredential::new(tenant, client, Assertion(assertion), Some(rest))?)
    }

    fn client(&self, cloud: &Cloud) -> ClientOptions {
        let mut custom = CustomConfiguration::default();
        custom.authority_host.clone_from(&cloud.login);
        ClientOptions {
            cloud: Some(Arc::new(custom.into())),
            transport: Some(Transport::new(Arc::new(self.web.clone()))),
            retry: RetryOptions::none(),
            ..ClientOptions::default()
        }
    }

    /// The library cannot be given `msi_endpoint`, and would choose another by the environment.
    fn instance_token(&self, resource: &str) -> Result<Token, SignInError> {
        // An empty ID could be taken for none, and so for the machine's own identity.
        let id = &self.options.client_id;
        let client = id.is_given().then(|| id.require("a user-assigned identity")).transpose()?;
        let mut query = vec![("api-version", "2018-02-01"), ("resource", resource)];
        query.extend(client.as_deref().map(|client| ("client_id", client)));
        let endpoint = self.options.msi_endpoint.as_deref().unwrap_or(INSTANCE_METADATA);
        let url = web::url("msi_endpoint", endpoint, &query)?;
        // A proxy would ask for the identity of its own machine.
        let direct = Web(Client::new(trueform_http::ClientOptions {
            proxies: Default::default(),
            tls: Default::default(),
            connect_timeout: INSTANCE_TIMEOUT,
            idle_timeout: INSTANCE_TIMEOUT,
        }));
        let answer = direct.ask("GET", &url, &[("Metadata", "true")], &[])?;
        // It is a number or a string, by the kind of host.
        let expires = answer.json["expires_on"].to_string().trim_matches('"').parse();
        let expires = expires.unwrap_or_else(|_| Timestamp::now().as_second());
        Ok(Token { secret: answer.text("/access_token")?, expires })
    }
}

fn choose(options: &PrincipalOptions) -> Result<Source, SignInError> {
    let wants_oidc = options.use_oidc || options.use_aks_workload_identity;
    if options.client_certificate.is_some() || options.client_certificate_path.is_some() {
        Ok(Source::Certificate)
    } else if options.client_secret.is_given() {
        Ok(Source::Secret)
    } else if wants_oidc && (options.oidc_token.is_given() || options.oidc_request_url.is_some()) {
        Ok(Source::Federation)
    } else if options.use_msi {
        // After OIDC with no ID token, this is no other identity: it is asked for by `client_id`.
        Ok(Source::ManagedIdentity)
    } else if wants_oidc && options.client_id.is_given() {
        // With no client named, `use_oidc` is only for the pipeline that shares this configuration.
        Err(SignInError(
            "OIDC is turned on for client_id, but there is no ID token and nowhere to ask for one. \
             In GitHub Actions, grant `id-token: write`. To use the Azure CLI, turn off use_oidc \
             and use_aks_workload_identity"
                .into(),
        ))
    } else if options.use_cli != Some(false) {
        Ok(Source::Cli)
    } else {
        Err(SignInError(
            "There is no way to sign in to Entra ID. Set a client certificate, client_secret, \
             use_oidc, use_msi or use_cli"
                .into(),
        ))
    }
}

struct Assertion(String);

impl fmt::Debug for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assertion").finish_non_exhaustive()
    }
}

#[async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.0.clone())
    }
}

/// Only the first cause, since the library wraps it in advice for programmers.
impl From<azure_core::Error> for SignInError {
    fn from(error: azure_core::Error) -> Self {
        let outermost: &dyn Error = &error;
        let first = iter::successors(Some(outermost), |&error| error.source()).last();
        Self(first.unwrap_or(outermost).to_string().trim_end().trim_end_matches('.').into())
    }
}
