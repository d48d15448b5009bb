//! Getting credentials from the source that was chosen, with the AWS SDK.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::identity::IdentityCache;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_config::{BehaviorVersion, Region, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_sts::error::ProvideErrorMetadata;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use trueform_http::{Client, ClientOptions, ProxyRules, Retries, Tls};

use super::endpoints::{Endpoints, Service};
use super::fault::first_paragraph;
use super::options::{Keys, Metadata, Role, WebIdentity, WebToken};
use super::profiles::Files;
use super::source::{Chain, Source, Sso, profile_keys};
use super::transport::Transport;
use crate::sign_in::{SignInError, with_causes};

/// Off EC2, nothing answers at the metadata address, and that must not take long to find out.
const METADATA_CONNECTS_WITHIN: Duration = Duration::from_secs(1);
const METADATA_ANSWERS_WITHIN: Duration = Duration::from_secs(10);
/// What the audit log calls a session that the user has not named.
const SESSION_NAME: &str = "trueform";

type Fetched<T = Credentials> = Result<T, Box<dyn Error + Send + Sync>>;

/// It keeps nothing from one fetch to the next.
pub(super) struct Fetcher {
    pub(super) chain: Chain,
    pub(super) files: Files,
    pub(super) endpoints: Endpoints,
    pub(super) client: Client,
    pub(super) retries: Retries,
}

impl Fetcher {
    pub(super) async fn credentials(&self) -> Result<Credentials, SignInError> {
        let source = &self.chain.source;
        let mut credentials = self.first().await.map_err(|cause| {
            let (origin, remedy) = origin_and_remedy(source);
            let cause = with_causes(&*cause);
            SignInError(format!("there are no usable AWS credentials {origin} ({cause}){remedy}"))
        })?;
        for role in &self.chain.roles {
            credentials = self.assume(role, credentials).await.map_err(|cause| {
                let cause = with_causes(&*cause);
                SignInError(format!("the role {} cannot be assumed ({cause})", role.arn))
            })?;
        }
        Ok(credentials)
    }

    /// Asks STS whose `credentials` are.
    pub(super) async fn account(&self, credentials: Credentials) -> Result<String, SignInError> {
        let answer = self.sts(Some(credentials)).get_caller_identity().send().await;
        let cause = match answer.map(|identity| identity.account) {
            Ok(Some(account)) => return Ok(account),
            Ok(None) => "its answer has none".into(),
            Err(cause) => sts_failure(cause),
        };
        Err(SignInError(format!("STS would not name the account ({cause})")))
    }

    async fn first(&self) -> Fetched {
        match &self.chain.source {
            Source::Keys(keys) => Ok(lasting(keys.clone())),
            Source::ProfileKeys(name) => {
                let keys = profile_keys(name, self.files.read()?.section("profile", name)?)?;
                Ok(lasting(keys.ok_or("it no longer has keys")?))
            }
            Source::WebIdentity(identity) => self.exchange(identity).await,
            Source::Process(command) => {
                Ok(CredentialProcessProvider::new(command.clone()).provide_credentials().await?)
            }
            Source::Sso(sso) => self.single_sign_on(sso).await,
            Source::Container => {
                let provider = EcsCredentialsProvider::builder().configure(&metadata_config());
                Ok(provider.build().provide_credentials().await?)
            }
            Source::Instance(metadata) => instance_role(metadata).await,
        }
    }

    async fn single_sign_on(&self, sso: &Sso) -> Fetched {
        let config = ProviderConfig::without_region()
            .with_http_client(self.transport())
            .with_retry_config(self.retry_config())
            .with_use_fips(Some(self.endpoints.uses_fips))
            .with_use_dual_stack(Some(self.endpoints.uses_dual_stack));
        let mut provider = SsoCredentialsProvider::builder()
            .configure(&config)
            .start_url(&sso.start_url)
            .region(Region::new(sso.region.clone()))
            .account_id(&sso.account)
            .role_name(&sso.role);
        provider.set_session_name(sso.session.clone());
        Ok(provider.build().provide_credentials().await?)
    }

    async fn exchange(&self, WebIdentity { role, token }: &WebIdentity) -> Fetched {
        let token = match token {
            WebToken::Text(token) => token.clone(),
            WebToken::File(path) => std::fs::read_to_string(path)
                .map_err(|cause| format!("{}: {cause}", path.display()))?,
        };
        let request = self
            .sts(None)
            .assume_role_with_web_identity()
            .web_identity_token(token.trim())
            .role_arn(&role.arn)
            .role_session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME))
            .set_duration_seconds(role.seconds)
            .set_policy(role.policy.clone())
            .set_policy_arns(policy_arns(role));
        temporary(request.send().await.map_err(sts_failure)?.credentials)
    }

    async fn assume(&self, role: &Role, credentials: Credentials) -> Fetched {
        let mut request = self
            .sts(Some(credentials))
            .assume_role()
            .role_arn(&role.arn)
            .role_session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME))
            .set_duration_seconds(role.seconds)
            .set_policy(role.policy.clone())
            .set_policy_arns(policy_arns(role))
            .set_external_id(role.external_id.clone())
            .set_source_identity(role.source_identity.clone());
        for (key, value) in &role.tags {
            request = request.tags(Tag::builder().key(key).value(value).build()?);
        }
        for key in &role.transitive_tag_keys {
            request = request.transitive_tag_keys(key);
        }
        temporary(request.send().await.map_err(sts_failure)?.credentials)
    }

    fn sts(&self, credentials: Option<Credentials>) -> aws_sdk_sts::Client {
        let endpoints = &self.endpoints;
        let mut config = aws_sdk_sts::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .http_client(self.transport())
            .retry_config(self.retry_config())
            .identity_cache(IdentityCache::no_cache())
            .region(Region::new(endpoints.sts_region.clone()));
        config = match endpoints.custom.get(&Service::Sts) {
            Some(url) => config.endpoint_url(url),
            None => config.use_fips(endpoints.uses_fips).use_dual_stack(endpoints.uses_dual_stack),
        };
        if let Some(credentials) = credentials {
            config = config.credentials_provider(credentials);
        }
        aws_sdk_sts::Client::from_conf(config.build())
    }

    fn transport(&self) -> Transport {
        let sso_url = self.endpoints.custom.get(&Service::Sso).cloned();
        Transport { client: self.client.clone(), sso_url }
    }

    fn retry_config(&self) -> RetryConfig {
        RetryConfig::standard()
            .with_max_attempts(self.retries.count.saturating_add(1))
            .with_initial_backoff(self.retries.first_wait)
    }
}

async fn instance_role(metadata: &Metadata) -> Fetched {
    if metadata.is_skipped == Some(true) {
        return Err("its metadata service is turned off".into());
    }
    let config = metadata_config();
    let mut client = imds::Client::builder().configure(&config).max_attempts(2);
    if let Some(url) = &metadata.endpoint {
        client = client.endpoint(url)?;
    }
    if let Some(mode) = &metadata.mode {
        client = client.endpoint_mode(mode.parse()?);
    }
    let provider = ImdsCredentialsProvider::builder().configure(&config);
    Ok(provider.imds_client(client.build()).build().provide_credentials().await?)
}

/// A metadata service is on this machine, and must not be asked through a proxy.
fn metadata_config() -> ProviderConfig {
    let client = Client::new(ClientOptions {
        proxies: ProxyRules::default(),
        tls: Tls::default(),
        connect_timeout: METADATA_CONNECTS_WITHIN,
        idle_timeout: METADATA_ANSWERS_WITHIN,
    });
    ProviderConfig::without_region()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(Transport { client, sso_url: None })
}

/// `None` if there are none, since STS refuses an empty list.
fn policy_arns(role: &Role) -> Option<Vec<PolicyDescriptorType>> {
    let arns = role.policy_arns.iter().map(|arn| PolicyDescriptorType::builder().arn(arn).build());
    if role.policy_arns.is_empty() { None } else { Some(arns.collect()) }
}

fn sts_failure(error: impl ProvideErrorMetadata + Error + 'static) -> String {
    let Some(code) = error.code() else { return with_causes(&error) };
    let message = first_paragraph(error.message().unwrap_or_default());
    format!("STS answered {code} {message}").trim_end_matches([' ', '.']).into()
}

fn lasting(Keys { id, secret, token }: Keys) -> Credentials {
    Credentials::new(id, secret, token, None, "keys")
}

fn temporary(given: Option<aws_sdk_sts::types::Credentials>) -> Fetched {
    let given = given.ok_or("STS gave no credentials")?;
    let expiry = SystemTime::try_from(given.expiration)?;
    let token = Some(given.session_token);
    Ok(Credentials::new(given.access_key_id, given.secret_access_key, token, Some(expiry), "STS"))
}

/// For the error when `source` fails.
fn origin_and_remedy(source: &Source) -> (String, &'static str) {
    match source {
        Source::Keys(_) => ("in the keys".into(), ""),
        Source::ProfileKeys(name) => (format!("in the profile {name:?}"), ""),
        Source::WebIdentity(it) => (format!("for the web identity of {}", it.role.arn), ""),
        Source::Process(_) => ("from the profile's credential_process".into(), ""),
        Source::Sso(_) => ("from IAM Identity Center".into(), ". Run `aws sso login`"),
        Source::Container => ("from the container's endpoint".into(), ""),
        Source::Instance(_) => (
            "in the settings, the environment or a profile, nor from an EC2 instance".into(),
            ". Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile",
        ),
    }
}
