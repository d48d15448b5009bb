//! Plain HTTP through an HTTP proxy.
//!
//! ureq would ask for a tunnel, which most proxies allow only to port 443. So the proxy is sent the
//! whole URL, as Go sends it. ureq writes only a path, so the URL is handed to it after a slash,
//! which is taken out again on the way to the socket.

use ureq::http::header::{HOST, PROXY_AUTHORIZATION};
use ureq::http::{self, Request};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Proxy};

use crate::credential::basic_authorization;
use crate::origin::Origin;

/// Addresses `request` to `proxy`, for an agent that has a [`ForwardingConnector`].
pub(crate) fn for_proxy<B>(request: &mut Request<B>, proxy: &Proxy) -> Result<(), http::Error> {
    let origin = Origin::of(request.uri());
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    let scheme = proxy.uri().scheme_str().unwrap_or("http");
    let url = format!("{scheme}://{}:{}/{origin}{path}", proxy.host(), proxy.port());
    *request.uri_mut() = url.parse()?;
    request.headers_mut().entry(HOST).or_insert(origin.server().parse()?);
    if let Some(user) = proxy.username() {
        let login = basic_authorization(format!("{user}:{}", proxy.password().unwrap_or_default()));
        request.headers_mut().insert(PROXY_AUTHORIZATION, login.parse()?);
    }
    Ok(())
}

#[derive(Debug)]
pub(crate) struct ForwardingConnector;

impl<In: Transport> Connector<In> for ForwardingConnector {
    type Out = Forwarding<In>;

    fn connect(
        &self,
        _: &ConnectionDetails<'_>,
        below: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        Ok(below.map(|below| Forwarding { below, has_begun: false }))
    }
}

/// A connection for one request.
#[derive(Debug)]
pub(crate) struct Forwarding<T> {
    below: T,
    has_begun: bool,
}

impl<T: Transport> Transport for Forwarding<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.below.buffers()
    }

    fn transmit_output(&mut self, mut amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = &mut self.below.buffers().output()[..amount];
        if !self.has_begun
            && let Some(slash) = output.iter().position(|&byte| byte == b'/')
        {
            output.copy_within(slash + 1.., slash);
            amount -= 1;
            self.has_begun = true;
        }
        self.below.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.below.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        !self.has_begun && self.below.is_open()
    }

    fn is_tls(&self) -> bool {
        self.below.is_tls()
    }
}
