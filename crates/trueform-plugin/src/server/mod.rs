//! Serving a provider: the socket, the handshake, and the end of the process.

mod calls;
mod observed;
mod service;
mod streams;

use std::env;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use trueform_contract::Provider;
use trueform_os::process::Parent;
use trueform_os::signal::{Signal, Signals};
use trueform_os::socket::{Address, Listener, Stream};

use self::service::Service;
use crate::grpc;
use crate::handshake::{self, Handshake, Protocol};
use crate::tls::Credentials;

/// A parent kills its provider two seconds after asking it to exit.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(1500);
/// How long stopped calls may run on when no parent is about to kill the process.
const STOP_GRACE: Duration = Duration::from_secs(30);
const PARENT_POLL: Duration = Duration::from_millis(100);

/// Serves `provider` to the program that launched this one, until it is time to exit.
///
/// SIGINT is ignored, since it reaches the parent too, which then asks for a stop. A request to
/// shut down, SIGTERM and the death of the parent each stop the provider, let the calls in flight
/// end, and close it.
///
/// The connections run on `transport`. So do small calls that reach no API, which saves waking
/// another thread, until one of them is slow. All other calls run on the current runtime, so that
/// they cannot hold up a request to stop.
pub async fn serve(provider: Arc<dyn Provider>, transport: &Handle) -> io::Result<()> {
    let parent = Parent::current();
    if env::var(handshake::COOKIE.0).as_deref() != Ok(handshake::COOKIE.1) {
        return Err(io::Error::other(
            "this program is a provider: trueform, Terraform or OpenTofu starts it when needed",
        ));
    }
    let versions = env::var(handshake::VERSIONS_VARIABLE).unwrap_or("6".into());
    if !versions.split(',').any(|version| version.trim() == "6") {
        return Err(io::Error::other(
            "this provider needs plugin protocol 6 (Terraform 1.0 or later)",
        ));
    }
    let mut signals = Signals::catch()?;

    let (certificate, tls) = match env::var(handshake::CERTIFICATE_VARIABLE) {
        Ok(client) if !client.is_empty() => {
            let (certificate, acceptor) = secure(&client)?;
            (Some(certificate), Some(acceptor))
        }
        _ => (None, None),
    };
    let server = Server::listen(provider, tls, transport)?;
    let handshake = Handshake {
        protocol: Protocol::V6,
        network: Listener::NETWORK.into(),
        address: server.address.as_str().into(),
        certificate,
    };
    writeln!(io::stdout(), "{handshake}")?;

    let orphaned = async {
        while !parent.has_ended() {
            sleep(PARENT_POLL).await;
        }
    };
    let terminated = async { while signals.next().await != Signal::Terminate {} };
    let grace = tokio::select! {
        () = server.service.shutdown.notified() => SHUTDOWN_GRACE,
        () = orphaned => STOP_GRACE,
        () = terminated => {
            // The signal may have reached the parent too, which then still wants its replies.
            server.service.stop(STOP_GRACE).await;
            let _ = timeout(SHUTDOWN_GRACE, server.service.shutdown.notified()).await;
            SHUTDOWN_GRACE
        }
    };
    server.end(grace).await;
    Ok(())
}

/// A new certificate for this side, and what accepts only the holder of the `client` certificate.
fn secure(client: &str) -> io::Result<(CertificateDer<'static>, TlsAcceptor)> {
    let client = CertificateDer::from_pem_slice(client.as_bytes()).map_err(io::Error::other)?;
    let credentials = Credentials::generate()?;
    Ok((credentials.certificate.der().clone(), credentials.acceptor(client)?))
}

/// Serves `provider` for debugging, under the source address `source`: prints the value of
/// `TF_REATTACH_PROVIDERS` that makes a CLI use this process, and runs until SIGINT or SIGTERM.
pub async fn serve_debug(provider: Arc<dyn Provider>, source: &str) -> io::Result<()> {
    let mut signals = Signals::catch()?;
    let server = DebugServer::start(provider, &Handle::current())?;
    let value = server.reattach_value(source).replace('\'', r"'\''");
    writeln!(io::stdout(), "export TF_REATTACH_PROVIDERS='{value}'")?;
    signals.next().await;
    server.end().await;
    Ok(())
}

/// A provider that any number of CLI runs can attach to. Only this user can open its socket, except
/// on Windows, where it is a port that anyone on the machine can open.
pub struct DebugServer(Server);

impl DebugServer {
    /// Starts listening. `transport` is used as in [`serve`].
    pub fn start(provider: Arc<dyn Provider>, transport: &Handle) -> io::Result<Self> {
        Server::listen(provider, None, transport).map(Self)
    }

    /// The value of `TF_REATTACH_PROVIDERS` that sends the provider `source` here.
    pub fn reattach_value(&self, source: &str) -> String {
        let entry = serde_json::json!({
            "Protocol": "grpc",
            "ProtocolVersion": Protocol::V6 as u8,
            "Pid": std::process::id(),
            "Test": true,
            "Addr": { "Network": Listener::NETWORK, "String": self.0.address.as_str() },
        });
        serde_json::json!({ source: entry }).to_string()
    }

    /// Stops the provider, lets the calls in flight end, and closes it.
    pub async fn end(self) {
        self.0.end(STOP_GRACE).await;
    }
}

struct Server {
    service: Arc<Service>,
    address: Address,
    /// Dropping this ends every connection.
    _accepting: JoinSet<()>,
}

impl Server {
    fn listen(
        provider: Arc<dyn Provider>,
        tls: Option<TlsAcceptor>,
        transport: &Handle,
    ) -> io::Result<Self> {
        let service = Arc::new(Service::new(provider, Handle::current()));
        let _on_transport = transport.enter();
        let (listener, address) = Listener::bind(&handshake::socket_folder())?;
        let mut accepting = JoinSet::new();
        accepting.spawn(accept(listener, tls, Arc::clone(&service)));
        Ok(Self { service, address, _accepting: accepting })
    }

    async fn end(self, grace: Duration) {
        self.service.stop(grace).await;
        self.service.provider.close().await;
    }
}

async fn accept(listener: Listener, tls: Option<TlsAcceptor>, service: Arc<Service>) {
    let mut connections = JoinSet::new();
    while let Ok(stream) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let tls = tls.clone();
        let service = Arc::clone(&service);
        connections.spawn(async move {
            let stream: Box<dyn Stream> = match tls {
                None => stream,
                Some(tls) => Box::new(tls.accept(stream).await.ok()?),
            };
            grpc::serve(stream, |path| service.route(path)).await;
            Some(())
        });
    }
    connections.join_all().await;
}
