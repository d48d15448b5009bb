//! A real Vault server on loopback, which keeps everything in memory, for the length of one test.

use std::process::{Child, Command, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::harness::{eventually, peers};
use crate::postgres::free_port;

const TOKEN: &str = "correct-horse-battery";

/// Where the objects that belong to no mount are listed.
const LISTS: [&str; 13] = [
    "auth/token/roles",
    "identity/entity/name",
    "identity/entity-alias/id",
    "identity/group/name",
    "identity/group-alias/id",
    "identity/oidc/assignment",
    "identity/oidc/client",
    "identity/oidc/key",
    "identity/oidc/role",
    "identity/oidc/scope",
    "sys/policies/acl",
    "sys/policies/password",
    "sys/quotas/rate-limit",
];

pub(crate) struct Vault {
    url: String,
    server: Child,
    _home: TempDir,
}

impl Vault {
    pub(crate) fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let server = Command::new(peers().join("vault/bin/vault"))
            .args(["server", "-dev", "-dev-no-store-token"])
            .args([format!("-dev-listen-address={address}"), format!("-dev-root-token-id={TOKEN}")])
            .env_clear()
            .env("HOME", home.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let this = Self { url: format!("http://{address}"), server, _home: home };
        // This mount is the last thing that it sets up.
        eventually("Vault starts", || this.get("sys/mounts/secret").is_ok());
        this
    }

    pub(crate) fn env(&self) -> Vec<(String, String)> {
        vec![("VAULT_ADDR".into(), self.url.clone()), ("VAULT_TOKEN".into(), TOKEN.into())]
    }

    /// The name of every mount, and of every object that is in none.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let maps = [
            ("sys/mounts", "/data"),
            ("sys/auth", "/data"),
            ("sys/config/auditing/request-headers", "/data/headers"),
        ];
        for (path, pointer) in maps {
            let reply = self.get(path).unwrap();
            let keys = reply.pointer(pointer).unwrap().as_object().unwrap().keys();
            names.extend(keys.map(|key| key.trim_end_matches('/').to_owned()));
        }
        for path in LISTS {
            let list = match self.get(&format!("{path}?list=true")) {
                Err(ureq::Error::StatusCode(404)) => continue,
                reply => reply.unwrap()["data"].take(),
            };
            for key in list["keys"].as_array().into_iter().flatten() {
                let key = key.as_str().unwrap();
                names.push(list["key_info"][key]["name"].as_str().unwrap_or(key).into());
            }
        }
        names
    }

    fn get(&self, path: &str) -> Result<Json, ureq::Error> {
        let request = ureq::get(format!("{}/v1/{path}", self.url)).header("X-Vault-Token", TOKEN);
        Ok(request.call()?.body_mut().read_to_string()?.parse().unwrap())
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}
