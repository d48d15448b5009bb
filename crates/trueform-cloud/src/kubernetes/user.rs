//! Who we are to a cluster.

use std::collections::HashMap;
use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecAuthCluster, ExecConfig};
use secrecy::{ExposeSecret, SecretString};
use trueform_http::{ClientIdentity, basic_authorization};
use trueform_os::Environment;

use super::kubeconfig::non_empty;
use super::options::{Exec, Options};
use super::plugin;
use crate::sign_in::SignInError;

/// How long a token from a file is used before the file is read again.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

pub(super) struct User {
    login: Login,
    certificate: Option<(Material, Material)>,
    /// The headers that ask to act as someone else.
    pub(super) impersonation: Vec<(&'static str, String)>,
}

enum Login {
    None,
    /// `USER:PASSWORD`.
    Basic(String),
    Token(Material),
    Plugin(Box<ExecConfig>),
}

/// A secret or a certificate. A file is read at each sign-in, since it may be renewed.
pub(super) enum Material {
    Text(String),
    File(String),
}

#[derive(Default)]
pub(super) struct Credentials {
    /// The value of the header.
    pub(super) authorization: Option<String>,
    pub(super) identity: Option<ClientIdentity>,
    pub(super) expires: Option<Timestamp>,
}

impl User {
    /// What `options` set takes the place of its like in `entry`. As in Terraform, a token or a
    /// password leaves a certificate in force. `cluster` is for a plugin that asks.
    pub(super) fn new(
        options: &Options,
        entry: AuthInfo,
        cluster: ExecAuthCluster,
    ) -> Result<Self, SignInError> {
        let impersonation = impersonation(&entry)?;
        let given = |text: &Option<String>| text.clone().map(Material::Text);
        let mut chain = given(&options.client_certificate);
        let mut key = given(&options.client_key);
        if options.exec.is_none() {
            let data = entry.client_certificate_data.clone();
            chain = chain.or(Material::of(data, entry.client_certificate.clone())?);
            key = key.or(Material::of(exposed(&entry.client_key_data), entry.client_key.clone())?);
        }
        if chain.is_some() != key.is_some() {
            return Err(SignInError("Set both client_certificate and client_key".into()));
        }
        let login = match Login::given(options)? {
            Some(login) => login,
            None => Login::of(entry, cluster)?,
        };
        // As with `kubectl`, a plugin is run only if there is no other credential.
        let is_needless = matches!(login, Login::Plugin(_)) && chain.is_some();
        let login = if is_needless { Login::None } else { login };
        Ok(Self { login, certificate: chain.zip(key), impersonation })
    }

    /// Whether signing in again could give other credentials.
    pub(super) fn is_renewable(&self) -> bool {
        matches!(self.login, Login::Token(Material::File(_)) | Login::Plugin(_))
            || matches!(self.certificate, Some((Material::File(_), _)))
    }

    pub(super) fn sign_in(&self, environment: &Environment) -> Result<Credentials, SignInError> {
        let mut credentials = Credentials::default();
        match &self.login {
            Login::Plugin(plugin) => return plugin::run(plugin, environment),
            Login::None => {}
            Login::Basic(login) => credentials.authorization = Some(basic_authorization(login)),
            Login::Token(token) => {
                credentials.authorization = Some(format!("Bearer {}", token.read()?.trim()));
                if let Material::File(_) = token {
                    credentials.expires = Timestamp::now().checked_add(TOKEN_FILE_LIFETIME).ok();
                }
            }
        }
        if let Some((chain, key)) = &self.certificate {
            credentials.identity = Some(ClientIdentity { chain: chain.read()?, key: key.read()? });
        }
        Ok(credentials)
    }
}

impl Login {
    fn given(options: &Options) -> Result<Option<Self>, SignInError> {
        let token = options.token.clone().map(Material::Text);
        let login =
            Self::token_or_basic(token, options.username.clone(), options.password.clone())?;
        Ok(login.or_else(|| options.exec.as_ref().map(Self::plugin)))
    }

    fn of(entry: AuthInfo, cluster: ExecAuthCluster) -> Result<Self, SignInError> {
        let file = non_empty(entry.token_file).map(Material::File);
        let token = file.or(exposed(&entry.token).map(Material::Text));
        let username = non_empty(entry.username);
        if let Some(login) = Self::token_or_basic(token, username, exposed(&entry.password))? {
            return Ok(login);
        }
        if let Some(provider) = entry.auth_provider {
            return match provider.config.get("id-token") {
                Some(token) if provider.name == "oidc" => {
                    Ok(Self::Token(Material::Text(token.clone())))
                }
                _ => Err(SignInError(format!(
                    "The kubeconfig's auth-provider {:?} is not supported. Use an exec plugin",
                    provider.name
                ))),
            };
        }
        let Some(mut plugin) = entry.exec else { return Ok(Self::None) };
        if plugin.provide_cluster_info {
            plugin.cluster = Some(cluster);
        }
        Ok(Self::Plugin(Box::new(plugin)))
    }

    fn token_or_basic(
        token: Option<Material>,
        username: Option<String>,
        password: Option<String>,
    ) -> Result<Option<Self>, SignInError> {
        match (token, username, password) {
            (Some(_), Some(_), _) => Err(SignInError("Set only one of token and username".into())),
            (Some(token), None, _) => Ok(Some(Self::Token(token))),
            (None, Some(username), password) => {
                Ok(Some(Self::Basic(format!("{username}:{}", password.unwrap_or_default()))))
            }
            (None, None, Some(_)) => Err(SignInError("A password needs a username".into())),
            (None, None, None) => Ok(None),
        }
    }

    fn plugin(exec: &Exec) -> Self {
        let variable = |(name, value): (&String, &String)| {
            HashMap::from([("name".into(), name.clone()), ("value".into(), value.clone())])
        };
        Self::Plugin(Box::new(ExecConfig {
            api_version: Some(exec.api_version.clone()),
            command: Some(exec.command.clone()),
            args: Some(exec.args.clone()),
            env: Some(exec.env.iter().map(variable).collect()),
            ..ExecConfig::default()
        }))
    }
}

impl Material {
    /// From a kubeconfig, which has it either in base64 or in a file.
    pub(super) fn of(
        data: Option<String>,
        file: Option<String>,
    ) -> Result<Option<Self>, SignInError> {
        let Some(data) = non_empty(data) else { return Ok(non_empty(file).map(Self::File)) };
        match BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()) {
            Ok(bytes) => Ok(Some(Self::Text(String::from_utf8_lossy(&bytes).into()))),
            Err(_) => {
                Err(SignInError("A certificate or a key in the kubeconfig is not in base64".into()))
            }
        }
    }

    pub(super) fn read(&self) -> Result<String, SignInError> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => fs::read_to_string(path)
                .map_err(|cause| SignInError(format!("{path} cannot be read: {cause}"))),
        }
    }
}

fn impersonation(entry: &AuthInfo) -> Result<Vec<(&'static str, String)>, SignInError> {
    if entry.impersonate_user_extra.as_ref().is_some_and(|extra| !extra.is_empty()) {
        return Err(SignInError("The kubeconfig's as-user-extra is not supported".into()));
    }
    let mut headers = Vec::new();
    headers.extend(non_empty(entry.impersonate.clone()).map(|it| ("Impersonate-User", it)));
    headers.extend(non_empty(entry.impersonate_uid.clone()).map(|it| ("Impersonate-Uid", it)));
    let groups = entry.impersonate_groups.iter().flatten();
    headers.extend(groups.map(|group| ("Impersonate-Group", group.clone())));
    Ok(headers)
}

fn exposed(secret: &Option<SecretString>) -> Option<String> {
    non_empty(secret.as_ref().map(|secret| secret.expose_secret().into()))
}
