//! Sending a request: through its proxy, along its redirects, and again after a transient failure.

use std::time::Duration;

use trueform_tls::Tls;
use ureq::http::header::{AUTHORIZATION, LOCATION};
use ureq::http::{HeaderMap, HeaderValue, Method, Request, Uri};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, SocksConnector, TcpConnector,
};
use ureq::{Agent, ProxyProtocol};

use crate::credential::{Credential, login_in};
use crate::error::Error;
use crate::origin::Origin;
use crate::proxy::ProxyRules;
use crate::response::Response;
use crate::retry::Retries;
use crate::transport::{ForwardingConnector, SecureConnector, for_proxy};
use crate::url::Url;

const MAX_REDIRECTS: usize = 10;

/// How a [`Client`] reaches servers.
pub struct ClientOptions {
    /// Which requests go through which proxy.
    pub proxies: ProxyRules,
    /// Whom it trusts, and who it is.
    pub tls: Tls,
    /// How long making a connection may take.
    pub connect_timeout: Duration,
    /// How long a server may stay silent after that.
    pub idle_timeout: Duration,
}

/// What one request comes with.
#[derive(Clone, Copy, Default)]
pub struct Exchange<'a> {
    /// How it is tried again.
    pub retries: Retries,
    /// Each hop gets the first of these that is for its origin.
    pub credentials: &'a [Credential],
    /// Told of each failure that another try follows.
    pub on_retry: Option<&'a dyn Fn(&Error)>,
}

/// Clones share their connections.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    /// For plain HTTP through an HTTP proxy.
    forwarding_agent: Agent,
    proxies: ProxyRules,
}

impl Client {
    /// Nothing is contacted yet.
    pub fn new(options: ClientOptions) -> Self {
        let config = Agent::config_builder()
            .proxy(None)
            .user_agent(concat!("trueform/", env!("CARGO_PKG_VERSION")))
            .allow_non_standard_methods(true)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(options.connect_timeout))
            .timeout_per_read(Some(options.idle_timeout))
            .timeout_per_write(Some(options.idle_timeout))
            .build();
        let connector = || {
            SocksConnector::default()
                .chain(ConnectProxyConnector::default())
                .chain(TcpConnector::default())
                .chain(SecureConnector::new(options.tls.clone()))
        };
        let resolver = DefaultResolver::default;
        let forwarding = connector().chain(ForwardingConnector);
        Self {
            agent: Agent::with_parts(config.clone(), connector(), resolver()),
            forwarding_agent: Agent::with_parts(config, forwarding, resolver()),
            proxies: options.proxies,
        }
    }

    /// The rules that it was made with.
    pub fn proxies(&self) -> &ProxyRules {
        &self.proxies
    }

    /// Sends the request that `make` gives, and has `read` take the answer. After a transient
    /// failure of either, it starts again with a new request. `read` is given a transient status
    /// only when no try is left.
    ///
    /// The request's own headers follow a redirect only on the same host. A write follows one only
    /// there, and only if it keeps the method: it would otherwise come back as a successful read.
    pub fn send<'b, T>(
        &self,
        exchange: Exchange<'_>,
        make: impl Fn() -> Result<Request<&'b [u8]>, Error>,
        read: impl Fn(Response) -> Result<T, Error>,
    ) -> Result<T, Error> {
        for earlier in 0..exchange.retries.count {
            let mut headers = HeaderMap::new();
            let outcome = self.follow(make()?, exchange.credentials).and_then(|response| {
                if Error::is_transient_status(response.status()) {
                    headers.clone_from(response.headers());
                    return Err(response.status_error());
                }
                read(response)
            });
            match outcome {
                Err(error) if error.is_transient() => {
                    if let Some(on_retry) = exchange.on_retry {
                        on_retry(&error);
                    }
                    std::thread::sleep(exchange.retries.wait(earlier, &headers));
                }
                outcome => return outcome,
            }
        }
        read(self.follow(make()?, exchange.credentials)?)
    }

    /// Sends one request, and then one for each redirect.
    fn follow(
        &self,
        mut first: Request<&[u8]>,
        credentials: &[Credential],
    ) -> Result<Response, Error> {
        // As a header, a login in the URL follows redirects by the same rule as any other.
        if let Some(login) = login_in(first.uri()) {
            first.headers_mut().entry(AUTHORIZATION).or_insert(login);
        }
        let own_host = Origin::of(first.uri()).host;
        let mut request = first.clone();
        let mut redirected_to = None;
        for _ in 0..=MAX_REDIRECTS {
            let uri = request.uri().clone();
            let left_headers_behind = request.headers().len() < first.headers().len();
            let response = self.send_hop(request, credentials)?;
            let response = Response { redirected_to, left_headers_behind, ..response };
            let Some(next) = redirect_target(&uri, &response) else { return Ok(response) };
            if response.origin.is_secure && !next.is_secure() {
                return Err(response.error_with(", with a redirect from HTTPS to plain HTTP"));
            }
            request = first.clone();
            *request.uri_mut() = next.target().parse().map_err(|_| Error::Malformed)?;
            let is_same_host = Origin::of(request.uri()).host == own_host;
            let keeps_method = matches!(response.status().as_u16(), 307 | 308);
            if first.method() != Method::GET && !(is_same_host && keeps_method) {
                return Ok(response);
            }
            if !is_same_host {
                request.headers_mut().clear();
            }
            redirected_to = Some(next);
        }
        Err(Error::TooManyRedirects(MAX_REDIRECTS))
    }

    fn send_hop(
        &self,
        mut request: Request<&[u8]>,
        credentials: &[Credential],
    ) -> Result<Response, Error> {
        let origin = Origin::of(request.uri());
        if let Some(header) = credentials.iter().find_map(|it| it.header_for(&origin)) {
            let header = HeaderValue::from_str(header).map_err(|_| Error::Malformed)?;
            request.headers_mut().insert(AUTHORIZATION, header);
        }
        let had_credential = request.headers().contains_key(AUTHORIZATION);
        let (agent, proxy) = match self.proxies.proxy_for(&origin)? {
            Some(proxy) if !origin.is_secure && proxy.protocol() != ProxyProtocol::Socks5h => {
                for_proxy(&mut request, &proxy)?;
                (&self.forwarding_agent, None)
            }
            proxy => (&self.agent, proxy),
        };
        // With an empty body, a `GET` would have a `Content-Length`, which some servers refuse.
        let answer = if request.method() == Method::GET {
            agent.run(agent.configure_request(request.map(drop)).proxy(proxy).build())
        } else {
            agent.run(agent.configure_request(request).proxy(proxy).build())
        };
        let inner = answer.map_err(|error| Error::of_transport(origin.server(), error))?;
        Ok(Response {
            inner,
            origin,
            had_credential,
            redirected_to: None,
            left_headers_behind: false,
        })
    }
}

/// Where the answer to a request for `uri` sends it next, if it is a redirect to a valid place.
fn redirect_target(uri: &Uri, response: &Response) -> Option<Url> {
    if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    Url::parse(location).or_else(|| Url::parse(&uri.to_string())?.join(location))
}
