//! Whether a request goes to its server directly or through a proxy, by the rules of Go programs.

use std::net::IpAddr;

use ipnet::IpNet;
use trueform_os::Environment;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::error::Error;
use crate::origin::Origin;

/// A proxy for each scheme, and the hosts that need none. The default has no proxy.
#[derive(Clone, Default)]
pub struct ProxyRules {
    http: Option<Setting>,
    https: Option<Setting>,
    /// In the form of `NO_PROXY`, in lower case.
    exceptions: String,
}

/// One that cannot be used fails only the requests that are meant for it.
#[derive(Clone)]
struct Setting {
    name: &'static str,
    /// Absent if the setting is not the URL of a proxy that Go could use.
    proxy: Option<Proxy>,
}

impl Setting {
    fn new(name: &'static str, url: &str) -> Self {
        // Go leaves host names to a SOCKS proxy under either scheme.
        let proxy = Proxy::new(&url.replacen("socks5://", "socks5h://", 1)).ok();
        let is_usable = |proxy: &Proxy| {
            use ProxyProtocol::{Http, Https, Socks5h};
            matches!(proxy.protocol(), Http | Https | Socks5h)
        };
        Self { name, proxy: proxy.filter(is_usable) }
    }

    fn read(environment: &Environment, name: &'static str) -> Option<Self> {
        Some(Self::new(name, &in_either_case(environment, name)?))
    }
}

impl ProxyRules {
    /// From `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, or their names in lower case.
    pub fn from_environment(environment: &Environment) -> Self {
        Self {
            http: Setting::read(environment, "HTTP_PROXY"),
            https: Setting::read(environment, "HTTPS_PROXY"),
            exceptions: in_either_case(environment, "NO_PROXY").unwrap_or_default().to_lowercase(),
        }
    }

    /// Sends every request through `url`, which came from the setting `name`.
    pub fn with_proxy(self, name: &'static str, url: &str) -> Self {
        let setting = Some(Setting::new(name, url));
        Self { http: setting.clone(), https: setting, ..self }
    }

    /// Fails if a request for `uri` is meant for a proxy that cannot be used.
    pub fn check(&self, uri: &Uri) -> Result<(), Error> {
        self.proxy_for(&Origin::of(uri)).map(drop)
    }

    /// Whether a request for `uri` is meant for a proxy.
    pub fn is_proxied(&self, uri: &Uri) -> bool {
        !matches!(self.proxy_for(&Origin::of(uri)), Ok(None))
    }

    pub(crate) fn proxy_for(&self, origin: &Origin) -> Result<Option<Proxy>, Error> {
        let Some(setting) = self.setting_for(origin) else { return Ok(None) };
        if self.is_exempt(origin) {
            return Ok(None);
        }
        setting.proxy.clone().map(Some).ok_or(Error::Proxy(setting.name))
    }

    fn setting_for(&self, origin: &Origin) -> Option<&Setting> {
        if origin.is_secure { self.https.as_ref() } else { self.http.as_ref() }
    }

    /// Loopback always is.
    fn is_exempt(&self, origin: &Origin) -> bool {
        let is_loopback =
            origin.host == "localhost" || address(origin).is_some_and(|it| it.is_loopback());
        let mut entries = self.exceptions.split(',').map(str::trim);
        is_loopback || entries.any(|entry| covers(entry, origin))
    }
}

/// Whether one entry of `NO_PROXY` covers `origin`. A name covers its subdomains too, and with a
/// leading dot only those.
fn covers(entry: &str, origin: &Origin) -> bool {
    match entry {
        "" => return false,
        "*" => return true,
        _ => {}
    }
    let network = entry.parse::<IpNet>().or(entry.parse::<IpAddr>().map(IpNet::from));
    if let (Ok(network), Some(address)) = (network, address(origin)) {
        return network.contains(&address);
    }
    let suffix = format!(".{}", entry.trim_start_matches(['*', '.']));
    let with_port = format!("{}:{}", origin.host, origin.port);
    [&origin.host, &with_port].iter().any(|name| *name == entry || name.ends_with(&suffix))
}

fn address(origin: &Origin) -> Option<IpAddr> {
    origin.host.trim_matches(['[', ']']).parse().ok()
}

fn in_either_case(environment: &Environment, name: &str) -> Option<String> {
    environment.get(name).or_else(|| environment.get(&name.to_lowercase()))
}
