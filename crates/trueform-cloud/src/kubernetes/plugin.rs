//! Running a credential plugin.
//!
//! The library has a way to, but it runs the plugin twice, quotes its output in errors, and panics
//! on a token that cannot be a header.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use trueform_http::ClientIdentity;
use trueform_os::Environment;

use super::kubeconfig::non_empty;
use super::user::Credentials;
use crate::sign_in::SignInError;

#[derive(Deserialize)]
struct Output {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

/// The plugin's errors and questions go straight to the user.
pub(super) fn run(
    plugin: &ExecConfig,
    environment: &Environment,
) -> Result<Credentials, SignInError> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let failure = |cause: &str| SignInError(format!("the credential plugin {program:?} {cause}"));
    let is_interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err(failure("needs a terminal"));
    }
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": { "interactive": is_interactive },
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let own_variables = plugin.env.iter().flatten();
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .env_clear()
        .envs(environment.variables.iter().cloned())
        .envs(own_variables.filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let output = output.map_err(|cause| {
        let hint = plugin.install_hint.as_deref().unwrap_or("Check that it is installed");
        failure(&format!("cannot be run ({cause}). {}", hint.trim().trim_end_matches('.')))
    })?;
    if !output.status.success() {
        return Err(failure(&format!("failed ({})", output.status)));
    }
    credentials(&output.stdout)
        .ok_or_else(|| failure("did not print an ExecCredential with a token or a certificate"))
}

fn credentials(output: &[u8]) -> Option<Credentials> {
    let Output { status } = serde_json::from_slice(output).ok()?;
    let pair = non_empty(status.client_certificate_data).zip(non_empty(status.client_key_data));
    let identity = pair.map(|(chain, key)| ClientIdentity { chain, key });
    let authorization = non_empty(status.token).map(|token| format!("Bearer {token}"));
    if identity.is_none() && authorization.is_none() {
        return None;
    }
    let expires = status.expiration_timestamp.map(|text| text.parse::<Timestamp>());
    Some(Credentials { authorization, identity, expires: expires.transpose().ok()? })
}
