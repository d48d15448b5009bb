//! Providers in other processes.

mod calls;
mod connection;
mod offer;
mod process;
mod streams;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::OnceCell;
use trueform_contract::Provider;
use trueform_value::{Code, Diagnostic};

use self::connection::{Connection, Link};
use self::offer::{Cache, Offer};
use self::process::Process;
use crate::Engine;
use crate::Log;
use crate::handshake::{Handshake, Protocol};
use crate::tls::Credentials;

/// A provider's executable. The processes launched from it share one copy of its schema.
#[derive(Clone)]
pub struct Binary {
    name: String,
    program: PathBuf,
    offer: Arc<OnceCell<Offer>>,
    cache: Option<Arc<Cache>>,
    /// The engine that started this process, if this process is itself a provider.
    engine: Option<Arc<Engine>>,
    /// What its processes have in their environment beyond this one's.
    variables: Arc<[(String, String)]>,
}

impl Binary {
    /// `name` is what messages call the provider.
    pub fn new(name: impl Into<String>, program: impl Into<PathBuf>) -> Self {
        Self {
            name: name.into(),
            program: program.into(),
            offer: Arc::default(),
            cache: None,
            engine: None,
            variables: Arc::default(),
        }
    }

    /// For a process that is itself a provider, and passes its engine's calls to the binary. That
    /// engine gets the binary's log, line for line.
    pub fn wrapped(self) -> Self {
        Self { engine: Some(Arc::new(Engine::current())), ..self }
    }

    /// The same binary, whose processes also have these environment variables.
    pub fn with_variables(&self, variables: &[(String, String)]) -> Self {
        Self { variables: variables.into(), ..self.clone() }
    }

    /// Keeps a large schema in `file`, for as long as the binary's package has this `checksum`.
    pub fn with_schema_cache(self, file: PathBuf, checksum: &str) -> Self {
        let cache = Cache::new(file, checksum).map(Arc::new);
        let offer = OnceCell::new_with(cache.as_ref().and_then(|cache| cache.read()));
        Self { offer: Arc::new(offer), cache, ..self }
    }

    /// A provider with a process of its own, which waits for the first call if the schema is
    /// already known. [`Provider::close`] ends the process, and dropping the provider kills it.
    pub async fn launch(&self) -> Result<Arc<dyn Provider>, Diagnostic> {
        let link = if self.offer.initialized() { None } else { Some(self.start().await?) };
        Ok(Arc::new(Connection::new(self.clone(), link)))
    }

    async fn start(&self) -> Result<Link, Diagnostic> {
        let failed = |cause: &dyn Display| {
            let name = &self.name;
            let program = self.program.display();
            let detail =
                format!("The provider {name} could not be started from {program}: {cause}");
            Diagnostic::error(Code::ProviderUnavailable, "Provider did not start", detail)
        };
        let began = Instant::now();
        tracing::debug!(provider = self.name, program = %self.program.display(), "starting a provider");
        let log = if self.engine.is_some() {
            Log::relay()
        } else {
            Log::from_environment(&self.name).map_err(|cause| failed(&cause))?
        };
        let credentials = Credentials::generate().map_err(|cause| failed(&cause))?;
        let certificate = credentials.certificate.pem();
        let mut command = Command::new(&self.program);
        command.envs(self.variables.iter().cloned());
        let (mut process, handshake) =
            Process::start(command, certificate, self.engine.as_deref(), log.clone())
                .await
                .map_err(|cause| failed(&cause))?;
        match connection::dial(&handshake, Some(credentials)).await {
            Ok(channel) => {
                tracing::info!(
                    provider = self.name,
                    protocol = handshake.protocol as u8,
                    tls = handshake.certificate.is_some(),
                    elapsed_ms = began.elapsed().as_micros() as f64 / 1000.0,
                    "started a provider",
                );
                tokio::spawn(connection::relay_output(channel.clone(), log));
                Ok(Link { channel, protocol: handshake.protocol, process: Some(process).into() })
            }
            Err(error) => {
                let cause = process.exit_report().await.unwrap_or_else(|| error.to_string());
                process.kill().await;
                Err(failed(&cause))
            }
        }
    }
}

/// A provider that is already running, usually under a debugger.
pub struct Reattach {
    name: String,
    handshake: Handshake,
}

impl Reattach {
    /// Reads a value of `TF_REATTACH_PROVIDERS`, and returns its providers by source address.
    pub fn parse(text: &str) -> Result<BTreeMap<String, Self>, Diagnostic> {
        let invalid = |cause: String| {
            Diagnostic::error(Code::Setting, "Invalid TF_REATTACH_PROVIDERS", cause)
        };
        let entries: BTreeMap<String, serde_json::Value> = serde_json::from_str(text)
            .map_err(|error| invalid(format!("It must be a JSON object: {error}.")))?;
        let provider = |(name, entry): (String, serde_json::Value)| {
            let field = |field: &str| {
                let text = entry["Addr"][field].as_str().map(str::to_owned);
                text.ok_or_else(|| invalid(format!("The entry for {name} has no Addr.{field}.")))
            };
            let version = match entry["ProtocolVersion"].as_u64() {
                Some(0) | None => Protocol::V5 as u64,
                Some(version) => version,
            };
            let protocol = version.to_string().parse();
            let handshake = Handshake {
                protocol: protocol.map_err(|cause| invalid(format!("{name}: {cause}.")))?,
                network: field("Network")?,
                address: field("String")?,
                certificate: None,
            };
            Ok((name.clone(), Self { name, handshake }))
        };
        entries.into_iter().map(provider).collect()
    }

    /// Connects, without TLS. [`Provider::close`] leaves the process running.
    pub async fn connect(&self) -> Result<Arc<dyn Provider>, Diagnostic> {
        let Self { name, handshake } = self;
        let channel = connection::dial(handshake, None).await.map_err(|error| {
            let address = &handshake.address;
            let detail = format!("TF_REATTACH_PROVIDERS puts {name} at {address}: {error}.");
            Diagnostic::error(Code::ProviderUnavailable, "Provider is not running", detail)
        })?;
        let link = Link { channel, protocol: handshake.protocol, process: None.into() };
        Ok(Arc::new(Connection::new(Binary::new(name, ""), Some(link))))
    }
}
