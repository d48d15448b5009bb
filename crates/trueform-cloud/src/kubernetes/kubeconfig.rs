//! The cluster and the user that settings start from: a kubeconfig's, or a pod's own.

use std::path::PathBuf;

use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError};
use trueform_http::Url;
use trueform_os::Environment;

use super::options::Options;
use crate::sign_in::SignInError;

/// What every cluster's DNS calls that cluster's own API server.
const OWN_SERVERS: [&str; 3] = [
    "https://kubernetes.default",
    "https://kubernetes.default.svc",
    "https://kubernetes.default.svc.cluster.local",
];

#[derive(Default)]
pub(super) struct Entries {
    pub(super) cluster: Cluster,
    pub(super) user: AuthInfo,
}

pub(super) fn find(options: &Options, environment: &Environment) -> Result<Entries, SignInError> {
    if options.in_cluster_config {
        return of_pod();
    }
    if !options.config_paths.is_empty() {
        return choose(merge(options)?, options);
    }
    match (environment.get("KUBERNETES_SERVICE_HOST"), &options.host) {
        (Some(_), None) => of_pod(),
        // A pod need not have a service account, if it is told where to go. If it has one, its
        // token is not for another cluster.
        (Some(_), Some(host)) => {
            Ok(of_pod().ok().filter(|pod| is_own_server(pod, host)).unwrap_or_default())
        }
        (None, _) => Ok(Entries::default()),
    }
}

fn is_own_server(pod: &Entries, host: &str) -> bool {
    let origin = |host| server_url(host).map(|url| url.origin());
    let mut own = OWN_SERVERS.into_iter().chain(pod.cluster.server.as_deref());
    origin(host).is_some_and(|wanted| own.any(|server| origin(server).as_ref() == Some(&wanted)))
}

/// A host that has no scheme is reached by HTTPS.
pub(super) fn server_url(host: &str) -> Option<Url> {
    if host.contains("://") { Url::parse(host) } else { Url::parse(&format!("https://{host}")) }
}

fn of_pod() -> Result<Entries, SignInError> {
    let config = Config::incluster_env().map_err(|cause| {
        SignInError(format!("This is not a pod with a service account ({cause}). Set config_path"))
    })?;
    let cluster = Cluster {
        server: Some(config.cluster_url.to_string()),
        certificate_authority: config.root_cert_file.map(|path| path.display().to_string()),
        ..Cluster::default()
    };
    Ok(Entries { cluster, user: config.auth_info })
}

/// As with `kubectl`, the first file to define a name wins, and one that is absent is passed over.
fn merge(options: &Options) -> Result<Kubeconfig, SignInError> {
    let is_absent = |path: &&PathBuf| matches!(path.try_exists(), Ok(false));
    let present: Vec<_> = options.config_paths.iter().filter(|path| !is_absent(path)).collect();
    if let ([], [first, ..], None) = (&present[..], &options.config_paths[..], &options.host) {
        return Err(SignInError(format!("There is no kubeconfig at {}", first.display())));
    }
    present.into_iter().try_fold(Kubeconfig::default(), |merged, path| {
        let outcome = Kubeconfig::read_from(path).and_then(|mut next| {
            next.current_context.take_if(|name| name.is_empty());
            merged.merge(next)
        });
        outcome.map_err(|error| {
            let cause = match error {
                // Its own message quotes the file, with any secret in it.
                KubeconfigError::Parse(cause) => match cause.location() {
                    Some(place) => format!("line {} is not valid", place.line()),
                    None => "it is not valid".into(),
                },
                KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
                other => other.to_string(),
            };
            SignInError(format!("The kubeconfig {} cannot be used: {cause}", path.display()))
        })
    })
}

/// The library's own choice would take a user that is missing for an anonymous one.
fn choose(config: Kubeconfig, options: &Options) -> Result<Entries, SignInError> {
    let contexts = config.contexts.into_iter().map(|it| (it.name, it.context));
    let clusters = config.clusters.into_iter().map(|it| (it.name, it.cluster));
    let users = config.auth_infos.into_iter().map(|it| (it.name, it.auth_info));
    let context = options.config_context.clone().or(config.current_context);
    let Context { cluster, user, .. } = named("context", context, contexts)?;
    Ok(Entries {
        cluster: named(
            "cluster",
            options.config_context_cluster.clone().or(Some(cluster)),
            clusters,
        )?,
        user: named("user", options.config_context_auth_info.clone().or(user), users)?,
    })
}

/// The entry that has `name`, or an empty one if there is no name.
fn named<T: Default>(
    kind: &str,
    name: Option<String>,
    mut entries: impl Iterator<Item = (String, Option<T>)>,
) -> Result<T, SignInError> {
    let Some(name) = non_empty(name) else { return Ok(T::default()) };
    match entries.find(|(other, _)| *other == name) {
        Some((_, entry)) => Ok(entry.unwrap_or_default()),
        None => Err(SignInError(format!("The kubeconfig has no {kind} named {name:?}"))),
    }
}

/// A kubeconfig may have an empty string for what it does not set.
pub(super) fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
