//! Who we are to AWS: the settings first, and then the usual chain, which `reqsign` follows.

use std::collections::HashMap;

use jiff::SignedDuration;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    DefaultCredentialProvider, Profile, RequestSigner, StaticCredentialProvider,
};
use reqsign_core::{Context, Signer, StaticEnv};
use trueform_value::Diagnostic;

use super::machine::Machine;
use crate::reader::Reader;
use crate::web::Connection;

/// The service that gives out roles.
pub(super) struct Sts {
    pub(super) url: String,
    pub(super) region: String,
}

/// The machine as `reqsign` sees it. Settings that have a variable of their own override it.
pub(super) fn context(
    settings: &Reader<'_>,
    connection: &Connection,
) -> Result<Context, Diagnostic> {
    let mut envs = HashMap::new();
    for (name, value) in &settings.environment.variables {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
            envs.insert(name.to_owned(), value.to_owned());
        }
    }
    let one_file = |name: &str| match &settings.list(name)[..] {
        [] => Ok(None),
        [file] => Ok(Some(file.clone())),
        _ => Err(settings.invalid(format!("{name} can name only one file"))),
    };
    let text = |name| settings.text(name, &[]);
    let overrides = [
        ("AWS_PROFILE", text("profile")),
        ("AWS_CONFIG_FILE", one_file("shared_config_files")?),
        (
            "AWS_SHARED_CREDENTIALS_FILE",
            one_file("shared_credentials_files")?.or(text("shared_credentials_file")),
        ),
        ("AWS_EC2_METADATA_DISABLED", text("skip_metadata_api_check")),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", text("ec2_metadata_service_endpoint")),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", text("ec2_metadata_service_endpoint_mode")),
        ("AWS_ENDPOINT_URL_STS", text("endpoints.sts").or(text("sts_endpoint"))),
        ("AWS_REGION", text("region")),
    ];
    envs.extend(overrides.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    let machine = Machine::new(settings.folder.into(), connection.clone());
    Ok(Context::new()
        .with_env(StaticEnv { home_dir: trueform_os::user::home(settings.environment), envs })
        .with_file_read(machine.clone())
        .with_command_execute(machine.clone())
        .with_http_send(machine.clone())
        .with_crypto(machine))
}

/// A signer for STS. Its clones can sign for other services, and share its credentials.
pub(super) fn signer(
    settings: &Reader<'_>,
    context: Context,
    sts: &Sts,
) -> Result<Signer<Credential>, Diagnostic> {
    let text = |name: &str| settings.text(name, &[]);
    let scope = || RequestSigner::new("sts", &sts.region);
    let base = match (text("access_key"), text("secret_key")) {
        _ if settings.get("assume_role_with_web_identity").is_object() => {
            Signer::new(context.clone(), web_identity(settings, sts)?, scope())
        }
        (Some(id), Some(secret)) => {
            let mut keys = StaticCredentialProvider::new(&id, &secret);
            if let Some(token) = text("token") {
                keys = keys.with_session_token(&token);
            }
            Signer::new(context.clone(), keys, scope())
        }
        (None, None) if text("profile").is_some() => {
            // A profile that is named must not quietly give way to another identity.
            let chain = DefaultCredentialProvider::builder().no_env().no_ecs().no_imds();
            Signer::new(context.clone(), chain.build(), scope())
        }
        (None, None) => Signer::new(context.clone(), DefaultCredentialProvider::new(), scope()),
        _ => return Err(settings.invalid("Set both access_key and secret_key, or neither")),
    };
    if !settings.get("assume_role").is_object() {
        return Ok(base);
    }
    let mut role =
        AssumeRoleCredentialProvider::new(settings.required("assume_role.role_arn", &[])?, base)
            .with_role_session_name(text("assume_role.session_name").unwrap_or("trueform".into()))
            .with_region(sts.region.clone())
            .with_sts_endpoint(&sts.url);
    if let Some(id) = text("assume_role.external_id") {
        role = role.with_external_id(id);
    }
    if let Some(policy) = text("assume_role.policy") {
        role = role.with_policy(policy);
    }
    if let Some(seconds) = seconds(settings, "assume_role.duration")? {
        role = role.with_duration_seconds(seconds);
    }
    if settings.get("assume_role.policy_arns").is_array() {
        role = role.with_policy_arns(settings.list("assume_role.policy_arns"));
    }
    if settings.get("assume_role.tags").is_object() {
        role = role.with_tags(settings.map("assume_role.tags").into_iter().collect());
    }
    Ok(Signer::new(context, role, scope()))
}

/// Whether `reqsign` would assume the profile's role, which it asks only Amazon's own STS for.
pub(super) fn follows_source_profile(settings: &Reader<'_>, profile: &Profile) -> bool {
    let variables: &[_] =
        if settings.get("profile").is_null() { &["AWS_ACCESS_KEY_ID"] } else { &[] };
    profile.get("source_profile").is_some()
        && settings.text("access_key", variables).is_none()
        && settings.get("assume_role_with_web_identity").is_null()
}

fn web_identity(
    settings: &Reader<'_>,
    sts: &Sts,
) -> Result<AssumeRoleWithWebIdentityCredentialProvider, Diagnostic> {
    let name = |member: &str| format!("assume_role_with_web_identity.{member}");
    let session = settings.text(&name("session_name"), &["AWS_ROLE_SESSION_NAME"]);
    let role = AssumeRoleWithWebIdentityCredentialProvider::new()
        .with_role_arn(settings.required(&name("role_arn"), &["AWS_ROLE_ARN"])?)
        .with_role_session_name(session.unwrap_or("trueform".into()))
        .with_region(sts.region.clone())
        .with_sts_endpoint(&sts.url);
    let mut role = match settings.text(&name("web_identity_token"), &[]) {
        Some(token) => role.with_subject_token(token),
        None => {
            let variables = ["AWS_WEB_IDENTITY_TOKEN_FILE"];
            let file = settings.required(&name("web_identity_token_file"), &variables)?;
            role.with_web_identity_token_file(file)
        }
    };
    if let Some(policy) = settings.text(&name("policy"), &[]) {
        role = role.with_policy(policy);
    }
    if let Some(seconds) = seconds(settings, &name("duration"))? {
        role = role.with_duration_seconds(seconds);
    }
    if settings.get(&name("policy_arns")).is_array() {
        role = role.with_policy_arns(settings.list(&name("policy_arns")));
    }
    Ok(role)
}

fn seconds(settings: &Reader<'_>, name: &str) -> Result<Option<u32>, Diagnostic> {
    let duration = settings.parsed::<SignedDuration>(name, &[])?;
    let Some(duration) = duration else { return Ok(None) };
    match duration.as_secs().try_into() {
        Ok(seconds) => Ok(Some(seconds)),
        Err(_) => Err(settings.invalid(format!("{name} is out of range"))),
    }
}
