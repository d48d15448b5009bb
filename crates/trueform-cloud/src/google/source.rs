//! Which source the credentials come from, in Terraform's order.

use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};

use google_cloud_auth::credentials::{
    CacheableResource, Credentials, CredentialsProvider, EntityTag, external_account,
    external_account_authorized_user, impersonated, mds, service_account, user_account,
};
use google_cloud_auth::errors::CredentialsError;
use serde_json::Value as Json;
use trueform_http::http::header::AUTHORIZATION;
use trueform_http::http::{Extensions, HeaderMap, HeaderValue};
use trueform_os::Environment;

use crate::sign_in::{SignInError, user_path};

const STORAGE_SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_write";
const GCLOUD_FILE: &str = "gcloud/application_default_credentials.json";

/// What a user's own settings say. The default is Application Default Credentials.
#[derive(Clone, Default)]
pub struct Options {
    /// A token that comes before any other source.
    pub access_token: Option<String>,
    /// The path of a credentials file, or its contents.
    pub credentials: Option<String>,
    /// A service account to act as, with whatever credentials are found.
    pub impersonated: Option<String>,
    /// The service accounts through which to reach that one, in order.
    pub delegates: Vec<String>,
}

pub(super) enum Source {
    Token(String),
    Contents(String),
    /// It is read again whenever the credentials are dropped.
    File(PathBuf),
    /// The metadata server, at this host if not at its usual one.
    Machine(Option<String>),
}

impl Source {
    /// It rests only on what is configured.
    pub(super) fn choose(
        options: &Options,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Self, SignInError> {
        let token = options.access_token.clone();
        if let Some(token) = token.or_else(|| environment.get("GOOGLE_OAUTH_ACCESS_TOKEN")) {
            return Ok(Self::Token(token));
        }
        if let Some(given) = &options.credentials {
            let text = given.trim_start_matches('\u{feff}').trim_start();
            return match user_path(given, folder, environment) {
                _ if text.starts_with('{') => Ok(Self::Contents(text.into())),
                path if path.exists() => Ok(Self::File(path)),
                // It is not quoted, since it may be a key in some other form.
                _ => Err(SignInError("credentials is neither JSON nor the path of a file".into())),
            };
        }
        if let Some(path) = environment.get("GOOGLE_APPLICATION_CREDENTIALS") {
            let path = folder.join(path);
            if !path.exists() {
                let cause = "GOOGLE_APPLICATION_CREDENTIALS is not the path of a file";
                return Err(SignInError(cause.into()));
            }
            return Ok(Self::File(path));
        }
        Ok(match gcloud_file(environment) {
            Some(path) if path.exists() => Self::File(path),
            _ => Self::Machine(environment.get("GCE_METADATA_HOST")),
        })
    }

    /// For the error when it fails: where it is, and the remedy.
    pub(super) fn origin_and_remedy(&self) -> (String, &'static str) {
        match self {
            Self::Token(_) => ("from the access token".into(), ""),
            Self::Contents(_) => ("from the setting credentials".into(), ""),
            Self::File(path) => (format!("from {}", path.display()), ""),
            Self::Machine(_) => (
                "in the settings or the environment, nor from a metadata server".into(),
                ". Run `gcloud auth application-default login`, or set \
                 GOOGLE_APPLICATION_CREDENTIALS",
            ),
        }
    }

    /// Credentials that renew themselves. It must be called in the runtime.
    pub(super) fn open(&self, options: &Options) -> Opened {
        let own = match self {
            Self::Token(token) => FixedToken(format!("Bearer {}", token.trim()).parse()?).into(),
            Self::Contents(text) => from_json(text)?,
            Self::File(path) => from_json(&std::fs::read_to_string(path)?)?,
            Self::Machine(host) => from_metadata_server(host.as_deref())?,
        };
        let Some(account) = &options.impersonated else { return Ok(own) };
        let mut builder = impersonated::Builder::from_source_credentials(own)
            .with_target_principal(account)
            .with_scopes([STORAGE_SCOPE]);
        if !options.delegates.is_empty() {
            builder = builder.with_delegates(options.delegates.iter().map(|it| full_name(it)));
        }
        Ok(builder.build()?)
    }
}

type Opened = Result<Credentials, Box<dyn Error + Send + Sync>>;

/// Where `gcloud auth application-default login` writes.
fn gcloud_file(environment: &Environment) -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(Path::new(environment.get_os("APPDATA")?).join(GCLOUD_FILE));
    }
    Some(trueform_os::user::home(environment)?.join(".config").join(GCLOUD_FILE))
}

fn from_metadata_server(host: Option<&str>) -> Opened {
    // The library would panic.
    if cfg!(target_os = "linux") && rustls_native_certs::load_native_certs().certs.is_empty() {
        return Err("this system has no certificate authorities, so set SSL_CERT_FILE".into());
    }
    let mut builder = mds::Builder::default();
    if let Some(host) = host {
        builder = builder.with_endpoint(format!("http://{host}"));
    }
    Ok(builder.build()?)
}

fn from_json(text: &str) -> Opened {
    let json: Json = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    if json["universe_domain"].as_str().is_some_and(|it| !["", "googleapis.com"].contains(&it)) {
        return Err("only the universe_domain googleapis.com is supported".into());
    }
    let kind = json["type"].as_str().unwrap_or_default().to_owned();
    Ok(match &*kind {
        "service_account" => service_account::Builder::new(json).build()?,
        "authorized_user" => user_account::Builder::new(json).build()?,
        "impersonated_service_account" => impersonated::Builder::new(json).build()?,
        "external_account" => external_account::Builder::new(json).build()?,
        "external_account_authorized_user" => {
            external_account_authorized_user::Builder::new(json).build()?
        }
        _ => return Err(format!("the type {kind:?} is not supported").into()),
    })
}

/// The API wants a delegate by its resource name, and users give an email address.
fn full_name(account: &str) -> String {
    let prefix = "projects/-/serviceAccounts/";
    format!("{prefix}{}", account.trim_start_matches(prefix))
}

/// The `Authorization` header for a token that cannot be renewed.
struct FixedToken(HeaderValue);

impl fmt::Debug for FixedToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FixedToken").finish_non_exhaustive()
    }
}

impl CredentialsProvider for FixedToken {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let data = HeaderMap::from_iter([(AUTHORIZATION, self.0.clone())]);
        Ok(CacheableResource::New { entity_tag: EntityTag::new(), data })
    }
}
