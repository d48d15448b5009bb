//! TLS by our own rules, since ureq's takes no verifier.

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use trueform_tls::Tls;
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

/// Adds TLS to the connections for `https` URLs.
#[derive(Debug)]
pub(crate) struct SecureConnector {
    tls: Tls,
    /// Made for the first connection that needs it.
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl SecureConnector {
    pub(crate) fn new(tls: Tls) -> Self {
        Self { tls, config: OnceLock::new() }
    }

    fn start(&self, details: &ConnectionDetails<'_>) -> Result<ClientConnection, Error> {
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = self.tls.expected_name().cloned();
        let name = name.or_else(|| ServerName::try_from(host.to_owned()).ok());
        let name = name.ok_or(Error::Tls("no certificate could have this host name"))?;
        let config = self.config.get_or_init(|| self.tls.config().map(Arc::new));
        Ok(ClientConnection::new(config.clone()?, name)?)
    }
}

impl<In: Transport> Connector<In> for SecureConnector {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        below: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        let Some(below) = below else { return Ok(None) };
        let below: Box<dyn Transport> = Box::new(below);
        if !details.needs_tls() {
            return Ok(Some(below));
        }
        let socket = TransportAdapter::new(below, details.current_time.clone());
        let config = details.config;
        let mut secure = Secure {
            stream: Stream(StreamOwned::new(self.start(details)?, socket)),
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        };
        // This shakes hands, so that a silent server meets the limit on connecting.
        secure.stream.within(details.timeout).flush()?;
        Ok(Some(Box::new(secure)))
    }
}

#[derive(Debug)]
struct Secure {
    stream: Stream,
    buffers: LazyBuffers,
}

struct Stream(StreamOwned<ClientConnection, TransportAdapter>);

impl Stream {
    fn within(&mut self, timeout: NextTimeout) -> &mut (impl Read + Write) {
        self.0.sock.set_timeout(timeout);
        &mut self.0
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TLS")
    }
}

impl Transport for Secure {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let stream = self.stream.within(timeout);
        stream.write_all(&self.buffers.output()[..amount])?;
        Ok(stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let length = self.stream.within(timeout).read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.0.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
