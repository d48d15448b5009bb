//! A real Gitea server on loopback, for the length of one test.

use std::fs::{self, File};
use std::process::{Child, Command};

use serde_json::Value as Json;
use tempfile::TempDir;
use trueform_http::basic_authorization;
use ureq::http::Request;

use crate::harness::{eventually, peers};
use crate::postgres::{free_port, unprivileged};

/// The administrator's name and password.
pub(crate) const USER: &str = "operator";
pub(crate) const PASSWORD: &str = "correct-horse-battery";

/// Lists come three items at a time, whatever is asked, so that every list has pages.
const SETTINGS: &str = "
[api]
MAX_RESPONSE_ITEMS = 3
[cron]
ENABLED = false
[database]
DB_TYPE = sqlite3
SQLITE_TIMEOUT = 30000
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$100$50
[server]
DISABLE_SSH = true
OFFLINE_MODE = true
HTTP_ADDR = 127.0.0.1
";

pub(crate) struct Gitea {
    pub(crate) url: String,
    server: Child,
    _folder: TempDir,
}

impl Gitea {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!("{SETTINGS}HTTP_PORT = {port}\nROOT_URL = {url}/\n");
        fs::write(folder.path().join("app.ini"), settings).unwrap();
        let user = ["--username", USER, "--password", PASSWORD, "--email", "operator@example.com"];
        let create = [&["admin", "user", "create", "--admin"], &user[..]].concat();
        for step in [&["migrate"], &create[..]] {
            let output = gitea(&folder).args(step).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        let log = File::create(folder.path().join("output")).unwrap();
        let server = gitea(&folder).arg("web").stdout(log).spawn().unwrap();
        let this = Self { url, server, _folder: folder };
        eventually("Gitea starts", || this.try_call("GET", "/user", &Json::Null).is_ok());
        this
    }

    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let all = [
            ("GITEA_BASE_URL", &*self.url),
            ("GITEA_USERNAME", USER),
            ("GITEA_PASSWORD", PASSWORD),
        ];
        all.map(|(name, value)| (name.into(), value.into())).into()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Json {
        self.call("GET", path, &Json::Null)
    }

    /// The reply to a request of the administrator's, which is null if it has no body.
    #[track_caller]
    pub(crate) fn call(&self, method: &str, path: &str, body: &Json) -> Json {
        self.try_call(method, path, body).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    fn try_call(&self, method: &str, path: &str, body: &Json) -> Result<Json, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}/api/v1{path}", self.url))
            .header("Authorization", basic_authorization(format!("{USER}:{PASSWORD}")))
            .header("Content-Type", "application/json");
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = ureq::run(request.body(body)?)?.body_mut().read_to_string()?;
        Ok(reply.parse().unwrap_or_default())
    }

    pub(crate) fn stop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.stop();
    }
}

fn gitea(folder: &TempDir) -> Command {
    let mut command = unprivileged(&peers().join("gitea/bin/gitea"));
    command
        .arg("--work-path")
        .arg(folder.path())
        .arg("--config")
        .arg(folder.path().join("app.ini"));
    command.env("HOME", folder.path()).current_dir(folder);
    command
}
