//! The settings that say who we are to AWS, and where its services are.

use jiff::SignedDuration;
use trueform_cloud::aws::{Keys, Metadata, Options, Role, Service, WebIdentity, WebToken};
use trueform_cloud::user_path;
use trueform_value::Diagnostic;

use crate::reader::Reader;

const ROLE: &str = "assume_role";
const WEB_IDENTITY: &str = "assume_role_with_web_identity";

pub(super) fn read(settings: &Reader<'_>) -> Result<Options, Diagnostic> {
    let text = |name| settings.text(name, &[]);
    let mut credentials_files = settings.list("shared_credentials_files");
    if credentials_files.is_empty() {
        credentials_files.extend(text("shared_credentials_file"));
    }
    let endpoints = Service::ALL.into_iter().filter_map(|it| Some((it, endpoint(settings, it)?)));
    Ok(Options {
        region: text("region"),
        sts_region: text("sts_region"),
        profile: text("profile"),
        config_files: settings.list("shared_config_files"),
        credentials_files,
        keys: keys(settings)?,
        web_identity: web_identity(settings)?,
        role: role(settings, ROLE, &[])?,
        endpoints: endpoints.collect(),
        uses_fips: settings.is_on("use_fips_endpoint"),
        uses_dual_stack: settings.is_on("use_dualstack_endpoint"),
        metadata: Metadata {
            is_skipped: settings.get("skip_metadata_api_check").as_bool(),
            endpoint: text("ec2_metadata_service_endpoint"),
            mode: text("ec2_metadata_service_endpoint_mode"),
        },
        allowed_accounts: settings.list("allowed_account_ids"),
        forbidden_accounts: settings.list("forbidden_account_ids"),
    })
}

/// Each has an older setting and an older variable, which come after the newer.
fn endpoint(settings: &Reader<'_>, service: Service) -> Option<String> {
    let name = service.name();
    let older_name = if name == "s3" { "endpoint".into() } else { format!("{name}_endpoint") };
    let own = settings.text(&format!("endpoints.{name}"), &[]);
    let upper = name.to_uppercase();
    match settings.environment.get(&format!("AWS_ENDPOINT_URL_{upper}")) {
        Some(_) => own.or_else(|| settings.text(&older_name, &[])),
        None => own.or_else(|| settings.text(&older_name, &[&format!("AWS_{upper}_ENDPOINT")])),
    }
}

fn keys(settings: &Reader<'_>) -> Result<Option<Keys>, Diagnostic> {
    let text = |name| settings.text(name, &[]);
    match (text("access_key"), text("secret_key")) {
        (Some(id), Some(secret)) => Ok(Some(Keys { id, secret, token: text("token") })),
        (None, None) => Ok(None),
        _ => Err(settings.invalid("Set both access_key and secret_key, or neither")),
    }
}

fn web_identity(settings: &Reader<'_>) -> Result<Option<WebIdentity>, Diagnostic> {
    let Some(mut role) = role(settings, WEB_IDENTITY, &["AWS_ROLE_ARN"])? else { return Ok(None) };
    role.session_name =
        settings.text(&format!("{WEB_IDENTITY}.session_name"), &["AWS_ROLE_SESSION_NAME"]);
    let token = match settings.text(&format!("{WEB_IDENTITY}.web_identity_token"), &[]) {
        Some(token) => WebToken::Text(token),
        None => {
            let name = format!("{WEB_IDENTITY}.web_identity_token_file");
            let file = settings.required(&name, &["AWS_WEB_IDENTITY_TOKEN_FILE"])?;
            WebToken::File(user_path(&file, settings.folder, settings.environment))
        }
    };
    Ok(Some(WebIdentity { role, token }))
}

/// The role in the setting `object`, if that is set.
fn role(
    settings: &Reader<'_>,
    object: &str,
    arn_variables: &[&str],
) -> Result<Option<Role>, Diagnostic> {
    if !settings.get(object).is_object() {
        return Ok(None);
    }
    let name = |member| format!("{object}.{member}");
    let text = |member| settings.text(&name(member), &[]);
    Ok(Some(Role {
        arn: settings.required(&name("role_arn"), arn_variables)?,
        session_name: text("session_name"),
        seconds: seconds(settings, &name("duration"))?,
        policy: text("policy"),
        policy_arns: settings.list(&name("policy_arns")),
        external_id: text("external_id"),
        source_identity: text("source_identity"),
        tags: settings.map(&name("tags")),
        transitive_tag_keys: settings.list(&name("transitive_tag_keys")),
    }))
}

fn seconds(settings: &Reader<'_>, name: &str) -> Result<Option<i32>, Diagnostic> {
    let Some(duration) = settings.parsed::<SignedDuration>(name, &[])? else { return Ok(None) };
    match duration.as_secs().try_into() {
        Ok(seconds @ 900..=43_200) => Ok(Some(seconds)),
        _ => Err(settings.invalid(format!("{name} is out of range. It must be from 15m to 12h"))),
    }
}
