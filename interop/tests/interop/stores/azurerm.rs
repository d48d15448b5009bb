//! The `azurerm` backend, on Azurite, with a mock of Entra ID and Resource Manager.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use super::{Service, Store};
use crate::entra::{self, ACCOUNT, ACCOUNT_KEY, Entra, STORAGE};
use crate::harness::{eventually, peers};
use crate::messages::{Reply, Request};
use crate::postgres::free_port;
use crate::relay::Relay;

pub(crate) struct Azure {
    pub(crate) entra: Arc<Entra>,
    relay: Relay,
    origin: String,
    azurite: Child,
}

impl Store {
    pub(crate) fn azurerm() -> Self {
        Self::Cloud(Arc::new(Azure::start()))
    }
}

impl Azure {
    /// It has the container `states`.
    fn start() -> Self {
        // Azurite takes tokens only over HTTPS.
        let folder = tempfile::tempdir().unwrap();
        let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        fs::write(folder.path().join("cert.pem"), identity.cert.pem()).unwrap();
        fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        let port = free_port();
        let azurite = Command::new(peers().join("azurite/node_modules/.bin/azurite-blob"))
            .args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string(), "--oauth", "basic"])
            .args(["--cert", &folder.path().join("cert.pem").display().to_string()])
            .args(["--key", &folder.path().join("key.pem").display().to_string()])
            .args(["--inMemoryPersistence", "--disableTelemetry", "--silent"])
            .env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{ACCOUNT_KEY}"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();

        let origin = format!("https://127.0.0.1:{port}");
        let entra = Arc::new(Entra::default());
        let relay = Relay::start({
            let (origin, entra) = (origin.clone(), entra.clone());
            move |request| match request.host().contains(".blob.") {
                true => request.forward(&origin),
                false => entra.answer(request),
            }
        });
        let this = Self { entra, relay, origin, azurite };
        eventually("Azurite starts", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        assert_eq!(this.call("PUT", "/states?restype=container", &[]).status, 201);
        this
    }

    /// Asks the Blob service as its administrator.
    pub(crate) fn call(&self, method: &str, target: &str, headers: &[(&str, &str)]) -> Reply {
        let host = format!("{ACCOUNT}.blob.core.windows.net");
        let authorization = administrator();
        let usual = [
            ("Host", &*host),
            ("Authorization", &authorization),
            ("Content-Length", "0"),
            ("x-ms-version", "2023-11-03"),
        ];
        let headers = usual.iter().chain(headers).map(|&(name, value)| (name.into(), value.into()));
        let url = format!("https://{host}{target}");
        Request { method: method.into(), url, headers: headers.collect(), body: Vec::new() }
            .forward(&self.origin)
    }
}

fn administrator() -> String {
    format!("Bearer {}", entra::token("administrator", STORAGE, 3600))
}

impl Service for Azure {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        let place = "container_name = \"states\"\nkey = \"a b/é+.tfstate\"";
        ("azurerm", format!("storage_account_name = {ACCOUNT:?}\n{place}"))
    }

    fn env(&self) -> Vec<(String, String)> {
        let mut env = self.relay.env();
        env.push(("ARM_ACCESS_KEY".into(), ACCOUNT_KEY.into()));
        // OpenTofu would try these even with a key.
        env.extend(["ARM_USE_MSI", "ARM_USE_CLI"].map(|name| (name.into(), "false".into())));
        env
    }

    fn throttled(&self, _: &Request) -> Reply {
        Reply::header(503, "x-ms-error-code", "ServerBusy")
    }

    fn expired(&self, _: &Request) -> Reply {
        Reply::header(403, "x-ms-error-code", "AuthenticationFailed")
    }

    fn shorten_pages(&self, request: &mut Request) {
        if request.query("comp").is_some_and(|it| it == "list") {
            request.url += "&maxresults=2";
            // The signature covered the query.
            request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("Authorization"));
            request.headers.push(("Authorization".into(), administrator()));
        }
    }
}

impl Drop for Azure {
    fn drop(&mut self) {
        let _ = (self.azurite.kill(), self.azurite.wait());
    }
}
