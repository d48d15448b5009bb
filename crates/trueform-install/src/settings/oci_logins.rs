//! Choosing the login for an OCI repository, from the CLI configuration and from Docker's files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use trueform_os::{Environment, user};
use trueform_value::{Code, Diagnostic, file_error};

/// It has no `Debug`, so that no secret is printed by accident.
#[derive(Clone)]
pub(crate) enum Login {
    /// `USER:PASSWORD`.
    Password(String),
    AccessToken(String),
    RefreshToken(String),
    /// The end of the name of a `docker-credential-` program, which gives one of the others.
    Helper(String),
}

/// What the CLI configuration says.
#[derive(Default)]
pub(crate) struct Logins {
    /// Each is for `HOST[/PATH]`, or for every repository if that is empty.
    pub(super) given: Vec<(String, Login)>,
    /// Docker's files to read in place of the usual ones.
    pub(super) files: Option<Vec<PathBuf>>,
}

impl Logins {
    /// The first of those that name the most of the repository `server/name`. It is never a helper.
    pub(crate) fn find(
        &self,
        environment: &Environment,
        server: &str,
        name: &str,
    ) -> Result<Option<Login>, Diagnostic> {
        let mut all = self.given.clone();
        for path in self.files.clone().unwrap_or_else(|| usual_files(environment)) {
            all.extend(read_docker_file(&environment.working_dir.join(path))?);
        }
        let address = format!("{server}/{name}/");
        all.retain(|(prefix, _)| prefix.is_empty() || address.starts_with(&format!("{prefix}/")));
        match all.into_iter().rev().max_by_key(|(prefix, _)| prefix.len()) {
            Some((_, Login::Helper(helper))) => ask_helper(&helper, server),
            found => Ok(found.map(|(_, login)| login)),
        }
    }
}

fn usual_files(environment: &Environment) -> Vec<PathBuf> {
    let folder = |variable: &str| environment.get_os(variable).map(PathBuf::from);
    let in_home = |name: &str| user::home(environment).map(|home| home.join(name));
    let containers = [folder("XDG_RUNTIME_DIR"), folder("XDG_CONFIG_HOME").or(in_home(".config"))];
    let containers = containers.into_iter().flatten().map(|it| it.join("containers/auth.json"));
    let docker = folder("DOCKER_CONFIG").or(in_home(".docker")).map(|it| it.join("config.json"));
    containers.chain(docker).collect()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerFile {
    auths: Option<BTreeMap<String, DockerEntry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerEntry {
    /// `USER:PASSWORD`, in base64.
    auth: String,
    identitytoken: String,
}

impl DockerEntry {
    /// An entry is empty if a helper holds its secret.
    fn login(self) -> Option<Login> {
        if !self.identitytoken.is_empty() {
            return Some(Login::RefreshToken(self.identitytoken));
        }
        let login = String::from_utf8(BASE64_STANDARD.decode(self.auth).ok()?).ok()?;
        login.contains(':').then_some(Login::Password(login))
    }
}

fn read_docker_file(path: &Path) -> Result<Vec<(String, Login)>, Diagnostic> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Ok(text) if text.trim().is_empty() => return Ok(Vec::new()),
        text => text.map_err(|cause| file_error(path, cause))?,
    };
    // The parser's own message may quote a secret.
    let file: DockerFile = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|it| file_error(path, format!("line {} is not as Docker writes it", it.line())))?;
    let store = file.creds_store.map(|name| (String::new(), name));
    let helpers = file.cred_helpers.into_iter().flatten().chain(store);
    let helpers = helpers.filter(|(_, name)| !name.is_empty());
    let helpers = helpers.map(|(key, name)| (prefix_of(&key), Login::Helper(name)));
    let entries = file.auths.into_iter().flatten();
    let entries = entries.filter_map(|(key, entry)| Some((prefix_of(&key), entry.login()?)));
    Ok(helpers.chain(entries).collect())
}

/// Older tools name a registry by the URL of its API.
fn prefix_of(key: &str) -> String {
    let prefix = match key.split_once("://") {
        Some((_, rest)) => rest.split('/').next().unwrap_or(rest),
        None => key,
    };
    if prefix == "index.docker.io" { "docker.io".into() } else { prefix.to_lowercase() }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperAnswer {
    username: String,
    secret: String,
}

fn ask_helper(name: &str, server: &str) -> Result<Option<Login>, Diagnostic> {
    let program = format!("docker-credential-{name}");
    let failed = |cause: &dyn Display| {
        let detail = format!("{program}, asked about {server}: {cause}.");
        Diagnostic::error(Code::Setting, "The credentials helper failed", detail)
    };
    let mut command = Command::new(&program);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|cause| failed(&cause))?;
    let key = if server == "docker.io" { "index.docker.io/v1/" } else { server };
    // A helper that ends without reading says why in its exit status.
    let _ = child.stdin.take().map(|mut input| write!(input, "https://{key}"));
    let output = child.wait_with_output().map_err(|cause| failed(&cause))?;
    if !output.status.success() {
        let account =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_none = account.contains("credentials not found");
        return if has_none { Ok(None) } else { Err(failed(&account.trim())) };
    }
    let HelperAnswer { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed(&"it printed no login"))?;
    Ok(Some(match username.as_str() {
        "<token>" => Login::RefreshToken(secret),
        _ => Login::Password(format!("{username}:{secret}")),
    }))
}
