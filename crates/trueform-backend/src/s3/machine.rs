//! What `reqsign` asks of this machine: files, programs, the network and hashes.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Error, FileRead, HttpSend};
use ring::{digest, hmac};
use trueform_http::http::{Request, Response};
use trueform_http::{Client, ClientOptions, ProxyRules, Retries, Tls};

use crate::web::{self, Connection};

/// Off EC2, nothing answers at the metadata address, and that must not take long to find out.
const METADATA_WITHIN: Duration = Duration::from_secs(2);

/// It does everything on the calling thread.
#[derive(Clone, Debug)]
pub(super) struct Machine {
    /// What a relative path starts from.
    folder: PathBuf,
    aws: Connection,
    /// Metadata services are plain HTTP, and must not be asked through a proxy.
    metadata: Connection,
}

impl Machine {
    pub(super) fn new(folder: PathBuf, aws: Connection) -> Self {
        let client = Client::new(ClientOptions {
            proxies: ProxyRules::default(),
            tls: Tls::default(),
            connect_timeout: METADATA_WITHIN,
            idle_timeout: web::TIMEOUT,
        });
        Self { folder, aws, metadata: Connection { client, retries: Retries::default() } }
    }
}

impl FileRead for Machine {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        std::fs::read(self.folder.join(path))
            .map_err(|cause| Error::unexpected(format!("{path}: {cause}")).with_source(cause))
    }
}

impl CommandExecute for Machine {
    async fn command_execute(
        &self,
        program: &str,
        args: &[&str],
    ) -> reqsign_core::Result<CommandOutput> {
        let output = Command::new(program).args(args).stderr(Stdio::inherit()).output();
        let output = output.map_err(|cause| Error::unexpected(format!("{program}: {cause}")))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

impl HttpSend for Machine {
    async fn http_send(&self, request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, &body[..]);
        let connection = match request.uri().scheme_str() {
            Some("http") => &self.metadata,
            _ => &self.aws,
        };
        let reply = connection.send(|| Ok(request.clone()));
        Ok(reply.map_err(|cause| Error::unexpected(cause.to_string()))?.map(Bytes::from))
    }
}

impl CryptoProvider for Machine {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn sized<const N: usize>(hash: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}
