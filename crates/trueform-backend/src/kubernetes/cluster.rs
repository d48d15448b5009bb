//! Reading the settings that say where the cluster is, and who we are.

use std::path::{PathBuf, is_separator};

use trueform_cloud::kubernetes::{Cluster, Exec, Options};
use trueform_cloud::user_path;
use trueform_value::Diagnostic;

use crate::reader::Reader;

pub(super) fn read(settings: &Reader<'_>) -> Result<Cluster, Diagnostic> {
    let text = |name, variable| settings.text(name, &[variable]);
    let flag = |name, variable| settings.flag(name, &[variable]);
    let options = Options {
        in_cluster_config: flag("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG")?.unwrap_or(false),
        config_paths: config_paths(settings),
        config_context: text("config_context", "KUBE_CTX"),
        config_context_auth_info: text("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
        config_context_cluster: text("config_context_cluster", "KUBE_CTX_CLUSTER"),
        host: text("host", "KUBE_HOST"),
        insecure: flag("insecure", "KUBE_INSECURE")?.unwrap_or(false),
        cluster_ca_certificate: text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
        proxy_url: text("proxy_url", "KUBE_PROXY_URL"),
        client_certificate: text("client_certificate", "KUBE_CLIENT_CERT_DATA"),
        client_key: text("client_key", "KUBE_CLIENT_KEY_DATA"),
        username: text("username", "KUBE_USER"),
        password: text("password", "KUBE_PASSWORD"),
        token: text("token", "KUBE_TOKEN"),
        exec: exec(settings)?,
    };
    Cluster::new(&options, settings.environment).map_err(|cause| settings.invalid(cause))
}

fn config_paths(settings: &Reader<'_>) -> Vec<PathBuf> {
    let mut paths = match settings.text("config_path", &["KUBE_CONFIG_PATH"]) {
        Some(only) => vec![only],
        None => settings.list("config_paths"),
    };
    if paths.is_empty()
        && let Some(list) = settings.environment.get("KUBE_CONFIG_PATHS")
    {
        paths.extend(std::env::split_paths(&list).map(|path| path.display().to_string()));
    }
    paths.retain(|path| !path.is_empty());
    paths.iter().map(|path| user_path(path, settings.folder, settings.environment)).collect()
}

fn exec(settings: &Reader<'_>) -> Result<Option<Exec>, Diagnostic> {
    if settings.get("exec").is_null() {
        return Ok(None);
    }
    let mut command = settings.required("exec.command", &[])?;
    if command.contains(is_separator) {
        command = settings.folder.join(command).display().to_string();
    }
    Ok(Some(Exec {
        api_version: settings.required("exec.api_version", &[])?,
        command,
        args: settings.list("exec.args"),
        env: settings.map("exec.env"),
    }))
}
