//! Which source the credentials come from, in Terraform's order.
//!
//! The choice rests only on what is configured, and is made once. The default chain of `aws-config`
//! is not used, since it goes on to the next source when one fails.

use trueform_os::Environment;

use super::options::{Keys, Metadata, Options, Role, WebIdentity, WebToken};
use super::profiles::{Context, Section};
use crate::sign_in::SignInError;

/// Any one of these makes a profile one for IAM Identity Center.
const SSO_SETTINGS: [&str; 5] =
    ["sso_session", "sso_start_url", "sso_region", "sso_account_id", "sso_role_name"];

/// Where the first credentials come from, and the roles that are then assumed in turn.
pub(super) struct Chain {
    pub(super) source: Source,
    pub(super) roles: Vec<Role>,
}

pub(super) enum Source {
    Keys(Keys),
    /// The keys of the profile with this name, which a login tool may replace at any time.
    ProfileKeys(String),
    WebIdentity(Box<WebIdentity>),
    Process(String),
    Sso(Sso),
    Container,
    Instance(Metadata),
}

pub(super) struct Sso {
    pub(super) session: Option<String>,
    pub(super) start_url: String,
    pub(super) region: String,
    pub(super) account: String,
    pub(super) role: String,
}

impl Chain {
    pub(super) fn choose(options: &Options, context: &Context<'_>) -> Result<Self, SignInError> {
        let chooser = Chooser { options, context };
        let mut chain = match chooser.before_profile()? {
            Some(source) => Self { source, roles: Vec::new() },
            None => chooser.through_profiles()?,
        };
        chain.roles.extend(options.role.clone());
        Ok(chain)
    }
}

struct Chooser<'a> {
    options: &'a Options,
    context: &'a Context<'a>,
}

impl Chooser<'_> {
    /// A profile that is named in the settings comes before the environment. `AWS_PROFILE` does not.
    fn before_profile(&self) -> Result<Option<Source>, SignInError> {
        let environment = self.context.environment;
        if let Some(identity) = &self.options.web_identity {
            return Ok(Some(Source::WebIdentity(identity.clone().into())));
        }
        if let Some(keys) = &self.options.keys {
            return Ok(Some(Source::Keys(keys.clone())));
        }
        if self.options.profile.is_some() {
            return Ok(None);
        }
        if let Some(keys) = environment_keys(environment)? {
            return Ok(Some(Source::Keys(keys)));
        }
        let Some(file) = environment.get("AWS_WEB_IDENTITY_TOKEN_FILE") else { return Ok(None) };
        let Some(arn) = environment.get("AWS_ROLE_ARN") else {
            return Err(SignInError("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN".into()));
        };
        let session_name = environment.get("AWS_ROLE_SESSION_NAME");
        Ok(Some(web_identity(Role { arn, session_name, ..Role::default() }, file)))
    }

    /// Follows `source_profile` from the profile in force, and gathers the roles on the way.
    fn through_profiles(&self) -> Result<Chain, SignInError> {
        let mut roles = Vec::new();
        let Some(mut profile) = self.context.profile else {
            return Ok(Chain { source: self.machine(), roles });
        };
        let mut name = self.context.profile_name.clone();
        let mut visited = Vec::new();
        let own_source = loop {
            roles.extend(role_of(&name, profile)?);
            let next = profile.get("source_profile");
            let has_source = next.is_some() || profile.get("credential_source").is_some();
            if has_source && profile.get("role_arn").is_none() {
                return Err(wrong_profile(&name, "names a source for a role, but no role_arn"));
            }
            let Some(next) = next.filter(|next| *next != name) else {
                break self.own_source(&name, profile, &mut roles)?;
            };
            if profile.get("credential_source").is_some() {
                return Err(wrong_profile(&name, "has both source_profile and credential_source"));
            }
            // Keys end the chain, except in the profile that begins it.
            if !visited.is_empty() && profile_keys(&name, profile)?.is_some() {
                break Some(Source::ProfileKeys(name.clone()));
            }
            if visited.contains(&next) {
                return Err(wrong_profile(&name, "has a source_profile that leads back to it"));
            }
            profile = self.context.profiles.section("profile", &next)?;
            visited.push(std::mem::replace(&mut name, next));
        };
        let is_a_source = !visited.is_empty() || profile.get("source_profile").is_some();
        let source = match own_source {
            Some(source) => source,
            None if is_a_source => return Err(wrong_profile(&name, "has no credentials")),
            None => self.machine(),
        };
        roles.reverse();
        Ok(Chain { source, roles })
    }

    /// The source that a profile has in itself. A web identity takes the profile's role off `roles`.
    fn own_source(
        &self,
        name: &str,
        profile: &Section,
        roles: &mut Vec<Role>,
    ) -> Result<Option<Source>, SignInError> {
        if profile_keys(name, profile)?.is_some() {
            return Ok(Some(Source::ProfileKeys(name.into())));
        }
        if let Some(kind) = profile.get("credential_source") {
            return self.named_source(name, &kind).map(Some);
        }
        if let Some(file) = profile.get("web_identity_token_file") {
            let role = profile.get("role_arn").and_then(|_| roles.pop());
            let role = role.ok_or_else(|| wrong_profile(name, "has a token but no role_arn"))?;
            return Ok(Some(web_identity(role, file)));
        }
        if SSO_SETTINGS.iter().any(|setting| profile.get(setting).is_some()) {
            return self.sso(name, profile).map(|sso| Some(Source::Sso(sso)));
        }
        if let Some(command) = profile.get("credential_process") {
            return Ok(Some(Source::Process(command)));
        }
        if profile.get("login_session").is_some() {
            let fault = "has a login_session, which is not supported. Use a profile whose \
                         credential_process is `aws configure export-credentials`";
            return Err(wrong_profile(name, fault));
        }
        Ok(None)
    }

    fn named_source(&self, name: &str, kind: &str) -> Result<Source, SignInError> {
        match kind {
            "Environment" => match environment_keys(self.context.environment)? {
                Some(keys) => Ok(Source::Keys(keys)),
                None => Err(wrong_profile(name, "needs AWS_ACCESS_KEY_ID, which is not set")),
            },
            "EcsContainer" => Ok(Source::Container),
            "Ec2InstanceMetadata" => Ok(self.instance()),
            _ => Err(wrong_profile(name, &format!("has the unknown credential_source {kind:?}"))),
        }
    }

    fn sso(&self, name: &str, profile: &Section) -> Result<Sso, SignInError> {
        let session = profile.get("sso_session");
        let portal = match &session {
            Some(session) => self.context.profiles.section("sso-session", session)?,
            None => profile,
        };
        let required = |section: &Section, setting| {
            section.get(setting).ok_or_else(|| wrong_profile(name, &format!("has no {setting}")))
        };
        Ok(Sso {
            start_url: required(portal, "sso_start_url")?,
            region: required(portal, "sso_region")?,
            account: required(profile, "sso_account_id")?,
            role: required(profile, "sso_role_name")?,
            session,
        })
    }

    /// The role of the container or the instance that this runs in.
    fn machine(&self) -> Source {
        let variables =
            ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
        if variables.iter().any(|name| self.context.environment.get(name).is_some()) {
            Source::Container
        } else {
            self.instance()
        }
    }

    fn instance(&self) -> Source {
        let Metadata { is_skipped, endpoint, mode } = self.options.metadata.clone();
        Source::Instance(Metadata {
            is_skipped: is_skipped.or(Some(self.context.is_on("ec2_metadata_disabled"))),
            endpoint: endpoint.or_else(|| self.context.get("ec2_metadata_service_endpoint")),
            mode: mode.or_else(|| self.context.get("ec2_metadata_service_endpoint_mode")),
        })
    }
}

fn web_identity(role: Role, file: String) -> Source {
    Source::WebIdentity(WebIdentity { role, token: WebToken::File(file.into()) }.into())
}

fn role_of(name: &str, profile: &Section) -> Result<Option<Role>, SignInError> {
    let Some(arn) = profile.get("role_arn") else { return Ok(None) };
    if profile.get("mfa_serial").is_some() {
        let fault = "has an mfa_serial, and trueform cannot ask for a code. Export the keys of a \
                     session, or use credential_process";
        return Err(wrong_profile(name, fault));
    }
    let seconds = profile.get("duration_seconds").map(|text| text.parse()).transpose();
    Ok(Some(Role {
        arn,
        session_name: profile.get("role_session_name"),
        external_id: profile.get("external_id"),
        seconds: seconds.map_err(|_| wrong_profile(name, "has an invalid duration_seconds"))?,
        ..Role::default()
    }))
}

/// Half a key is an error here, though Terraform goes on to the next source.
fn environment_keys(environment: &Environment) -> Result<Option<Keys>, SignInError> {
    let either = |name, older| environment.get(name).or_else(|| environment.get(older));
    let id = either("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY");
    let token = environment.get("AWS_SESSION_TOKEN");
    match (id, either("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY")) {
        (Some(id), Some(secret)) => Ok(Some(Keys { id, secret, token })),
        (None, None) => Ok(None),
        _ => Err(SignInError(
            "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither".into(),
        )),
    }
}

pub(super) fn profile_keys(name: &str, profile: &Section) -> Result<Option<Keys>, SignInError> {
    let token = profile.get("aws_session_token");
    match (profile.get("aws_access_key_id"), profile.get("aws_secret_access_key")) {
        (Some(id), Some(secret)) => Ok(Some(Keys { id, secret, token })),
        (None, None) => Ok(None),
        _ => Err(wrong_profile(name, "needs both aws_access_key_id and aws_secret_access_key")),
    }
}

fn wrong_profile(name: &str, fault: &str) -> SignInError {
    SignInError(format!("The AWS profile {name:?} {fault}"))
}
