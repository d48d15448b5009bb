//! Starting and ending the proxies of one API.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use tokio::runtime;
use tokio::sync::oneshot;
use trueform_tls::Tls;

use crate::api::Api;
use crate::authority::Authority;
use crate::proxy::Shared;
use crate::{Error, Exchange, Origin, Proxy, server};

/// What the owner of the proxies lends them. The functions are called on the proxies' thread.
pub struct Hooks {
    /// Tells the time as the clients do, so that a wait in virtual time counts.
    pub clock: Box<dyn Fn() -> Instant + Send + Sync>,
    /// Shown each exchange before its client is answered.
    pub watch: Box<dyn Fn(&Exchange) + Send + Sync>,
    /// Who may vouch for the API's certificate.
    pub trust: Tls,
}

impl Default for Hooks {
    fn default() -> Self {
        Self { clock: Box::new(Instant::now), watch: Box::new(|_| {}), trust: Tls::default() }
    }
}

/// The proxies of one API. They have a thread of their own, and end when this is dropped.
pub struct Interceptor {
    proxies: Vec<Proxy>,
    shared: Arc<Shared>,
    /// Dropping the sender ends the thread.
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Interceptor {
    /// Starts `count` proxies. It fails unless the API takes a connection, and has a valid
    /// certificate. No request is made.
    pub fn start(origin: Origin, count: usize, hooks: Hooks) -> Result<Self, Error> {
        let authority = if origin.is_secure { Some(Authority::new(origin.name())?) } else { None };
        let Hooks { clock, watch, trust } = hooks;
        let api = Api::new(origin, &trust)?;
        let shared = Arc::new(Shared { api, authority, clock, watch, seen: Default::default() });
        let mut listeners = Vec::new();
        for _ in 0..count {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listeners.push((Proxy::new(shared.clone(), listener.local_addr()?), listener));
        }
        let proxies = listeners.iter().map(|(proxy, _)| proxy.clone()).collect();

        let (report, started) = std::sync::mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        let own = shared.clone();
        let thread = thread::Builder::new().name("intercept".into()).spawn(move || {
            let runtime = match runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(cause) => return drop(report.send(Err(cause.into()))),
            };
            runtime.block_on(async {
                drop(report.send(listen(&own.api, listeners).await));
                drop(stopped.await);
            });
        })?;
        let interceptor = Self { proxies, shared, thread: Some((stop, thread)) };
        started.recv().map_err(std::io::Error::other)??;
        Ok(interceptor)
    }

    /// The API's origin.
    pub fn origin(&self) -> &Origin {
        &self.shared.api.origin
    }

    /// The proxies, each on a port of its own.
    pub fn proxies(&self) -> &[Proxy] {
        &self.proxies
    }

    /// Whether any proxy has had a request for the API.
    pub fn has_had_requests(&self) -> bool {
        crate::lock(&self.shared.seen).has_requests
    }

    /// The other servers that clients have asked for, and been refused.
    pub fn refused(&self) -> Vec<String> {
        crate::lock(&self.shared.seen).refused.iter().cloned().collect()
    }
}

async fn listen(api: &Api, listeners: Vec<(Proxy, TcpListener)>) -> Result<(), Error> {
    api.connect().await?;
    for (proxy, listener) in listeners {
        listener.set_nonblocking(true)?;
        tokio::spawn(server::accept(proxy, tokio::net::TcpListener::from_std(listener)?));
    }
    Ok(())
}

impl Drop for Interceptor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}
