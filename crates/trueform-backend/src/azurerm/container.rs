//! Requests to one container of the Blob service.

use serde::Deserialize;
use trueform_cloud::azure::Account;
use trueform_http::Tls;
use trueform_http::http::Request;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::account;
use crate::reader::Reader;
use crate::web::{self, Connection, Reply};

const API_VERSION: &str = "2023-11-03";

pub(super) type Headers = Vec<(String, String)>;

pub(super) struct Container {
    pub(super) account: Account,
    pub(super) name: String,
    connection: Connection,
}

impl Container {
    pub(super) fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let name = settings.required("container_name", &[])?;
        let connection = Connection::new(web::proxies(settings), Tls::default(), web::RETRIES);
        Ok(Self { account: account::read(settings, connection.client.clone())?, name, connection })
    }

    /// `target` is what follows the container in the URL. If the credential is refused, the request
    /// is sent once more with a new one.
    pub(super) fn call(
        &self,
        method: &str,
        target: &str,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        let send = || {
            let access = self.account.access().map_err(|cause| {
                StoreError::Denied(format!("signing in to Azure failed: {cause}"))
            })?;
            let url = format!("{}/{}{target}", access.endpoint, web::escaped(&self.name));
            self.connection.send(|| {
                let mut request = Request::builder().method(method).uri(&url);
                for (name, value) in headers {
                    request = request.header(name, value);
                }
                let mut request = request.header("x-ms-version", API_VERSION).body(body)?;
                access.authorize(&mut request)?;
                Ok(request)
            })
        };
        let reply = send()?;
        let is_refused = reply.status() == 401 || error_code(&reply) == "AuthenticationFailed";
        if is_refused && self.account.forget() { send() } else { Ok(reply) }
    }

    /// The name of every blob that starts with `prefix`.
    pub(super) fn list(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Page {
            blobs: Blobs,
            #[serde(default)]
            next_marker: String,
        }
        #[derive(Deserialize)]
        struct Blobs {
            #[serde(default, rename = "Blob")]
            all: Vec<Entry>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Entry {
            name: String,
        }
        let first = format!("?restype=container&comp=list&prefix={}", web::escaped(prefix));
        let mut target = first.clone();
        let mut names = Vec::new();
        loop {
            let reply = succeeded(self.call("GET", &target, &Headers::new(), &[])?)?;
            let page: Page = quick_xml::de::from_reader(&reply.body()[..]).map_err(|cause| {
                StoreError::Other(format!("the list of blobs is malformed: {cause}"))
            })?;
            names.extend(page.blobs.all.into_iter().map(|entry| entry.name));
            if page.next_marker.is_empty() {
                return Ok(names);
            }
            target = format!("{first}&marker={}", web::escaped(&page.next_marker));
        }
    }
}

/// Empty if the reply lacks it.
pub(super) fn header<'r>(reply: &'r Reply, name: &str) -> &'r str {
    reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(super) fn error_code(reply: &Reply) -> &str {
    header(reply, "x-ms-error-code")
}

/// The body of a refusal is left out, since it can quote a signature.
pub(super) fn succeeded(reply: Reply) -> Result<Reply, StoreError> {
    if reply.status().is_success() {
        return Ok(reply);
    }
    let code = error_code(&reply);
    let remedy = match code {
        "ContainerNotFound" => ". Check container_name, or create the container",
        "AuthenticationFailed" | "InvalidAuthenticationInfo" => {
            ". Check that the credentials are for this account and have not expired, and that \
             this machine's clock is right"
        }
        "AuthorizationPermissionMismatch" => {
            ". An identity needs the role Storage Blob Data Contributor, and a SAS token needs \
             the permissions to read, write and list"
        }
        "AuthorizationFailure" => ". Check the credentials, and the account's network rules",
        "KeyBasedAuthenticationNotPermitted" => ". Set use_azuread_auth, and no key",
        "SnapshotsPresent" => ". Delete the blob's snapshots first",
        "LeaseIdMissing" => ". Another run holds the lock",
        _ => "",
    };
    let account = format!("the Blob service answered {}: {code}{remedy}", reply.status());
    Err(web::refusal(reply.status(), account.trim_end_matches([' ', ':']).into()))
}
