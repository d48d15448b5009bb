//! The `http` backend: one state behind a URL, and perhaps a lock behind another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use trueform_http::http::{HeaderName, HeaderValue, Method, Request, Uri};
use trueform_http::{ClientIdentity, Retries, Tls, basic_authorization};
use trueform_state::{LockInfo, Placement, StateStore, StoreError};
use trueform_value::Diagnostic;

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;
use crate::remote::{self, HeldLock};
use crate::web::{self, Connection, Reply};

pub(crate) const KIND: Kind = Kind {
    name: "http",
    settings: &[
        (Shape::Text, &["address", "update_method", "username", "password"]),
        (Shape::Text, &["lock_address", "lock_method", "unlock_address", "unlock_method"]),
        (
            Shape::Text,
            &["client_ca_certificate_pem", "client_certificate_pem", "client_private_key_pem"],
        ),
        (Shape::Number, &["retry_max", "retry_wait_min", "retry_wait_max"]),
        (Shape::Flag, &["skip_cert_verification"]),
        (Shape::Map, &["headers"]),
    ],
    only_in_opentofu: &["headers"],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Http::new(settings)?)),
};

#[derive(Clone)]
struct Http {
    connection: Connection,
    headers: BTreeMap<String, String>,
    address: Uri,
    update_method: Method,
    lock: Option<Endpoint>,
    unlock: Option<Endpoint>,
}

/// Where a lock is taken, or released.
#[derive(Clone)]
struct Endpoint {
    method: Method,
    url: Uri,
}

impl Endpoint {
    /// `purpose` is `lock` or `unlock`.
    fn read(settings: &Reader<'_>, purpose: &str) -> Result<Option<Self>, Diagnostic> {
        let name = format!("{purpose}_address");
        let Some(url) = text(settings, &name) else { return Ok(None) };
        let method = method(settings, &format!("{purpose}_method"), &purpose.to_uppercase())?;
        Ok(Some(Self { method, url: web::parse_url(settings, &name, &url)? }))
    }
}

/// The environment variable that stands in for a setting.
fn variable(name: &str) -> String {
    format!("TF_HTTP_{}", name.to_uppercase())
}

fn text(settings: &Reader<'_>, name: &str) -> Option<String> {
    settings.text(name, &[&variable(name)])
}

fn method(settings: &Reader<'_>, name: &str, default: &str) -> Result<Method, Diagnostic> {
    let method = text(settings, name).as_deref().unwrap_or(default).parse();
    method.map_err(|_| settings.invalid(format!("{name} is not an HTTP method")))
}

fn tls(settings: &Reader<'_>) -> Result<Tls, Diagnostic> {
    let mut tls = Tls::default();
    let chain = text(settings, "client_certificate_pem");
    let key = text(settings, "client_private_key_pem");
    if chain.is_some() != key.is_some() {
        return Err(settings.invalid("Set both client_certificate_pem and client_private_key_pem"));
    }
    if let Some(authorities) = text(settings, "client_ca_certificate_pem") {
        tls.trust(&authorities).map_err(|cause| settings.invalid(cause))?;
    }
    if let (Some(chain), Some(key)) = (chain, key) {
        tls.identify(&ClientIdentity { chain, key }).map_err(|cause| settings.invalid(cause))?;
    }
    if settings.is_on("skip_cert_verification") {
        tls.skip_verification();
    }
    Ok(tls)
}

fn retries(settings: &Reader<'_>) -> Result<Retries, Diagnostic> {
    let number = |name: &str| settings.parsed::<u32>(name, &[&variable(name)]);
    Ok(Retries {
        count: number("retry_max")?.unwrap_or(2),
        first_wait: Duration::from_secs(number("retry_wait_min")?.unwrap_or(1).into()),
        longest_wait: Duration::from_secs(number("retry_wait_max")?.unwrap_or(30).into()),
    })
}

impl Http {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let connection =
            Connection::new(web::proxies(settings), tls(settings)?, retries(settings)?);
        let mut headers = settings.map("headers");
        for (name, value) in &headers {
            if name.parse::<HeaderName>().is_err() || value.parse::<HeaderValue>().is_err() {
                let cause =
                    format!("headers has a character that HTTP does not allow, in {name:?}");
                return Err(settings.invalid(cause));
            }
        }
        if let Some(user) = text(settings, "username") {
            let password = text(settings, "password").unwrap_or_default();
            let login = basic_authorization(format!("{user}:{password}"));
            headers.insert("Authorization".into(), login);
        }
        let address = settings.required("address", &[&variable("address")])?;
        let address = web::parse_url(settings, "address", &address)?;
        connection.check_proxy(settings, &address)?;
        Ok(Self {
            connection,
            headers,
            address,
            update_method: method(settings, "update_method", "POST")?,
            lock: Endpoint::read(settings, "lock")?,
            unlock: Endpoint::read(settings, "unlock")?,
        })
    }

    fn send(&self, method: &Method, url: &str, body: &[u8]) -> Result<Reply, StoreError> {
        self.connection.send(|| {
            let mut request = Request::builder().method(method).uri(url);
            for (name, value) in &self.headers {
                request = request.header(name, value);
            }
            if !body.is_empty() {
                request = request.header("Content-Type", "application/json");
                request = request.header("Content-MD5", web::base64_md5(body));
            }
            Ok(request.body(body)?)
        })
    }
}

impl Backend for Http {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        if workspace != DEFAULT_WORKSPACE {
            return Err(no_workspaces());
        }
        // The query may be what tells two states apart.
        let identity =
            web::without_secrets(&self.address) + self.address.query().unwrap_or_default();
        let placement = remote::placement(&identity, files);
        Ok(Arc::new(HttpStore { server: self.clone(), placement, held: HeldLock::default() }))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    fn delete_workspace(&self, _: &str) -> Result<(), StoreError> {
        Err(no_workspaces())
    }
}

fn no_workspaces() -> StoreError {
    StoreError::Other("the http backend has only the default workspace".into())
}

struct HttpStore {
    server: Http,
    placement: Placement,
    held: HeldLock,
}

impl HttpStore {
    fn release(&self, info: &LockInfo) -> Result<(), StoreError> {
        let Some(Endpoint { method, url }) = &self.server.unlock else { return Ok(()) };
        let reply = self.server.send(method, &url.to_string(), &info.to_json())?;
        match holder(&reply) {
            _ if reply.status().is_success() => Ok(()),
            Some(holder) => Err(remote::wrong_id(&holder)),
            None => Err(unexpected(&reply)),
        }
    }
}

impl StateStore for HttpStore {
    fn location(&self) -> String {
        web::without_secrets(&self.server.address)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        let Some(Endpoint { method, url }) = &self.server.lock else { return Ok(()) };
        let reply = self.server.send(method, &url.to_string(), &info.to_json())?;
        match reply.status().as_u16() {
            200..300 => {}
            409 | 423 => remote::refused(info, holder(&reply))?,
            _ => return Err(unexpected(&reply)),
        }
        *self.held.get() = Some(info.clone());
        Ok(())
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let held = self.held.get().take();
        held.map_or(Ok(()), |info| self.release(&info))
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        if self.server.unlock.is_none() {
            return Err(StoreError::Other("the backend has no unlock_address".into()));
        }
        self.release(&LockInfo { id: id.into(), ..LockInfo::default() })
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let reply = self.server.send(&Method::GET, &self.server.address.to_string(), &[])?;
        let checksum = reply.headers().get("Content-MD5");
        match reply.status().as_u16() {
            200 if checksum.is_some_and(|sum| *sum != web::base64_md5(reply.body())) => {
                Err(StoreError::Other("the reply does not match its Content-MD5".into()))
            }
            200 if !reply.body().is_empty() => Ok(Some(reply.into_body())),
            200 | 204 | 404 => Ok(None),
            _ => Err(unexpected(&reply)),
        }
    }

    /// The protocol has no way to ask after a lock, so only a refused write shows that it is lost.
    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let address = &self.server.address;
        let held = self.held.get().clone();
        let url = match (&held, address.query()) {
            (None, _) => address.to_string(),
            (Some(lock), None) => format!("{address}?ID={}", web::escaped(&lock.id)),
            (Some(lock), Some(_)) => format!("{address}&ID={}", web::escaped(&lock.id)),
        };
        let reply = self.server.send(&self.server.update_method, &url, bytes)?;
        match reply.status().as_u16() {
            200..300 => Ok(()),
            409 | 423 if held.is_some() => Err(StoreError::LockLost),
            _ => Err(unexpected(&reply)),
        }
    }
}

fn holder(reply: &Reply) -> Option<LockInfo> {
    LockInfo::from_json(reply.body())
}

/// The body is left out, since a server may echo the state in it.
fn unexpected(reply: &Reply) -> StoreError {
    let is_denied = matches!(reply.status().as_u16(), 401 | 403);
    let advice = if is_denied { ". Check username and password" } else { "" };
    web::refusal(reply.status(), format!("the server answered {}{advice}", reply.status()))
}
