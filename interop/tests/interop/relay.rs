//! A server on loopback that stands in for every host, for the length of one test.
//!
//! It is a proxy that answers by itself, with certificates from its own authority. So a CLI that
//! has [`Relay::env`] can be given real addresses and still reaches nothing else. It also answers
//! plain requests for [`Relay::url`].

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::{fs, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::NamedTempFile;

use crate::messages::{Reply, Request};

/// What a server does with a request.
pub(crate) type Handler = dyn Fn(&Request) -> Reply + Send + Sync;
/// Stands before a handler. It gives `None` to hang up without a reply.
type Interceptor = dyn Fn(Request, &Handler) -> Option<Reply> + Send + Sync;

pub(crate) struct Relay {
    address: SocketAddr,
    authority: NamedTempFile,
    hosts: Arc<Hosts>,
}

struct Hosts {
    issuer: CertifiedIssuer<'static, KeyPair>,
    certified: Mutex<HashMap<String, Arc<ServerConfig>>>,
    handler: Box<Handler>,
    interceptor: Mutex<Option<Arc<Interceptor>>>,
}

impl Relay {
    /// `handler` may be called for several requests at once.
    pub(crate) fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let authority = NamedTempFile::new().unwrap();
        fs::write(&authority, issuer.pem()).unwrap();

        let hosts = Arc::new(Hosts {
            issuer,
            certified: Mutex::default(),
            handler: Box::new(handler),
            interceptor: Mutex::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let weak = Arc::downgrade(&hosts);
        thread::spawn(move || {
            while let (Ok((stream, _)), Some(hosts)) = (listener.accept(), Weak::upgrade(&weak)) {
                thread::spawn(move || hosts.accept(stream));
            }
        });
        Self { address, authority, hosts }
    }

    /// Its own address, over plain HTTP.
    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The file that holds its authority's certificate.
    pub(crate) fn authority(&self) -> String {
        self.authority.path().display().to_string()
    }

    /// Variables that send every request of a CLI here, and have it trust the answers.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let proxies = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];
        let proxies = proxies.map(|name| (name.into(), self.url()));
        proxies.into_iter().chain([("SSL_CERT_FILE".into(), self.authority())]).collect()
    }

    /// Hands each request to `interceptor`, with the handler, which it may call or not.
    pub(crate) fn intercept(
        &self,
        interceptor: impl Fn(Request, &Handler) -> Option<Reply> + Send + Sync + 'static,
    ) {
        *self.hosts.interceptor.lock().unwrap() = Some(Arc::new(interceptor));
    }

    pub(crate) fn stop_intercepting(&self) {
        *self.hosts.interceptor.lock().unwrap() = None;
    }
}

impl Hosts {
    fn accept(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut stream = BufReader::new(stream);
        if !stream.fill_buf()?.starts_with(b"CONNECT ") {
            return self.converse("http", stream);
        }
        let target = Request::read("http", &mut stream)?.url;
        let mut stream = stream.into_inner();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        match target.rsplit_once(':') {
            Some((_, "80")) | None => self.converse("http", BufReader::new(stream)),
            Some((host, _)) => {
                let tls = ServerConnection::new(self.certify(host)).unwrap();
                self.converse("https", BufReader::new(StreamOwned::new(tls, stream)))
            }
        }
    }

    fn certify(&self, host: &str) -> Arc<ServerConfig> {
        let issue = || {
            let key = KeyPair::generate().unwrap();
            let leaf = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &self.issuer);
            let config = ServerConfig::builder_with_provider(trueform_http::cryptography())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![leaf.unwrap().into()], key.into());
            Arc::new(config.unwrap())
        };
        self.certified.lock().unwrap().entry(host.into()).or_insert_with(issue).clone()
    }

    /// Answers requests until either side hangs up.
    fn converse(&self, scheme: &str, mut stream: BufReader<impl Read + Write>) -> io::Result<()> {
        loop {
            let request = Request::read(scheme, &mut stream)?;
            let is_head = request.method == "HEAD";
            let interceptor = self.interceptor.lock().unwrap().clone();
            let reply = match interceptor {
                Some(interceptor) => interceptor(request, &self.handler),
                None => Some((self.handler)(&request)),
            };
            let Some(reply) = reply else { return Ok(()) };
            reply.write(is_head, stream.get_mut())?;
            if let Some(pause) = reply.cut_off {
                thread::sleep(pause);
                return Ok(());
            }
        }
    }
}
