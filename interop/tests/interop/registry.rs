//! Provider and module registries, mirrors and file servers on loopback, for the length of one test.
//!
//! It is a proxy that forwards nothing and answers for every host itself, with a certificate from
//! its own authority. So a CLI that has [`Registry::env`] can be given real addresses, the default
//! registries' included, and still reaches nothing else.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Cursor, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::{fs, thread};

use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;

pub(crate) struct Registry {
    address: SocketAddr,
    authority: NamedTempFile,
    origins: Arc<Origins>,
}

struct Origins {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// By URL, without the query. Each reply is given once, but for the last.
    replies: Mutex<BTreeMap<String, VecDeque<Reply>>>,
    requests: Mutex<Vec<Request>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) url: String,
    pub(crate) authorization: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Vec<u8>,
    /// Only half of the promised body is sent. Then the server waits this long, and hangs up.
    pub(crate) cut_off: Option<std::time::Duration>,
}

impl Reply {
    pub(crate) fn bytes(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, body: body.into(), ..Self::default() }
    }

    pub(crate) fn json(body: &Json) -> Self {
        let headers = vec![("Content-Type", "application/json".into())];
        Self { headers, ..Self::bytes(body.to_string()) }
    }

    pub(crate) fn header(status: u16, name: &'static str, value: &str) -> Self {
        Self { status, headers: vec![(name, value.into())], ..Self::default() }
    }
}

/// What a provider's author uploads for one version.
#[derive(Clone)]
pub(crate) struct Release {
    /// By name: a zip for each platform, `*_SHA256SUMS` and `*_SHA256SUMS.sig`.
    pub(crate) files: BTreeMap<String, Vec<u8>>,
    /// In ASCII armour.
    pub(crate) public_key: String,
}

impl Release {
    /// These zips, by platform, signed with a new key.
    pub(crate) fn signed(name: &str, version: &str, zips: &[(&str, Vec<u8>)]) -> Self {
        let stem = format!("terraform-provider-{name}_{version}");
        let named = zips.iter().map(|(platform, zip)| (format!("{stem}_{platform}.zip"), zip));
        let mut files: BTreeMap<_, _> = named.map(|(name, zip)| (name, zip.clone())).collect();
        let sums: String =
            files.iter().map(|(name, zip)| format!("{}  {name}\n", sha256(zip))).collect();

        let mut wanted = SecretKeyParamsBuilder::default();
        wanted.key_type(KeyType::Ed25519Legacy).can_sign(true).can_certify(true);
        wanted.primary_user_id("Releases <releases@example.com>".into());
        let key = wanted.build().unwrap().generate(rand::thread_rng()).unwrap();
        let signature = DetachedSignature::sign_binary_data(
            rand::thread_rng(),
            &key.primary_key,
            &Password::empty(),
            HashAlgorithm::Sha256,
            sums.as_bytes(),
        );
        files.insert(format!("{stem}_SHA256SUMS.sig"), signature.unwrap().to_bytes().unwrap());
        files.insert(format!("{stem}_SHA256SUMS"), sums.into());
        let public_key = key.to_public_key().to_armored_string(Default::default()).unwrap();
        Self { files, public_key }
    }
}

impl Registry {
    pub(crate) fn start() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let authority = NamedTempFile::new().unwrap();
        fs::write(&authority, issuer.pem()).unwrap();

        let origins =
            Arc::new(Origins { issuer, replies: Mutex::default(), requests: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let weak = Arc::downgrade(&origins);
        thread::spawn(move || {
            while let (Ok((stream, _)), Some(origins)) = (listener.accept(), Weak::upgrade(&weak)) {
                thread::spawn(move || origins.converse(stream));
            }
        });
        Self { address, authority, origins }
    }

    /// Variables that send every request of a CLI here, and have it trust the answers.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let proxies = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"]
            .map(|name| (name.into(), format!("http://{}", self.address)));
        let trust = ("SSL_CERT_FILE".into(), self.authority.path().display().to_string());
        proxies.into_iter().chain([trust]).collect()
    }

    pub(crate) fn serve(&self, url: &str, reply: Reply) {
        self.origins.replies.lock().unwrap().insert(url.into(), [reply].into());
    }

    /// Answers the next request for `url` with `reply`, and later ones as before.
    pub(crate) fn serve_once(&self, url: &str, reply: Reply) {
        self.origins.replies.lock().unwrap().get_mut(url).unwrap().push_front(reply);
    }

    /// The lasting reply for `url`.
    pub(crate) fn served(&self, url: &str) -> Option<Reply> {
        self.origins.replies.lock().unwrap().get(url)?.back().cloned()
    }

    /// The requests since the last call.
    pub(crate) fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.origins.requests.lock().unwrap())
    }

    /// Publishes a version of `HOST/NAMESPACE/NAME`, with its files at [`Registry::file_url`].
    pub(crate) fn publish(&self, source: &str, version: &str, release: &Release) {
        let base = self.service(source, "providers");
        let url = |file: &str| Self::file_url(source, file);
        let sums = release.files.keys().find(|name| name.ends_with("_SHA256SUMS")).unwrap();
        let mut platforms = Vec::new();
        for (name, bytes) in &release.files {
            self.serve(&url(name), Reply::bytes(bytes.clone()));
            let Some(stem) = name.strip_suffix(".zip") else { continue };
            let [arch, os, ..] = stem.rsplit('_').collect::<Vec<_>>()[..] else { continue };
            platforms.push(json!({ "os": os, "arch": arch }));
            let package = json!({
                "protocols": ["5.0", "6.0"], "os": os, "arch": arch,
                "filename": name, "shasum": sha256(bytes), "download_url": url(name),
                "shasums_url": url(sums), "shasums_signature_url": url(&format!("{sums}.sig")),
                "signing_keys": { "gpg_public_keys": [{ "ascii_armor": release.public_key }] },
            });
            self.serve(&format!("{base}/{version}/download/{os}/{arch}"), Reply::json(&package));
        }
        let entry =
            json!({ "version": version, "protocols": ["5.0", "6.0"], "platforms": platforms });
        self.append(&format!("{base}/versions"), json!({ "versions": [] }), "/versions", entry);
    }

    /// Where a file of a release is served: on another host than its registry, as is usual.
    pub(crate) fn file_url(source: &str, file: &str) -> String {
        format!("https://downloads.example.com/{source}/{file}")
    }

    /// Publishes a version of `HOST/NAMESPACE/NAME/SYSTEM`. `location` is another module source.
    pub(crate) fn publish_module(&self, address: &str, version: &str, location: &str) {
        let base = self.service(address, "modules");
        let download = Reply::header(204, "X-Terraform-Get", location);
        self.serve(&format!("{base}/{version}/download"), download);
        let none = json!({ "modules": [{ "versions": [] }] });
        let entry = json!({ "version": version });
        self.append(&format!("{base}/versions"), none, "/modules/0/versions", entry);
    }

    /// Makes the host of `address` a registry, and returns the URL of `address` in it.
    fn service(&self, address: &str, kind: &str) -> String {
        let (host, path) = address.split_once('/').unwrap();
        let services = json!({ "providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/" });
        self.serve(&format!("https://{host}/.well-known/terraform.json"), Reply::json(&services));
        format!("https://{host}/v1/{kind}/{path}")
    }

    fn append(&self, url: &str, empty: Json, list: &str, entry: Json) {
        let mut document =
            self.served(url).map_or(empty, |reply| serde_json::from_slice(&reply.body).unwrap());
        document.pointer_mut(list).unwrap().as_array_mut().unwrap().push(entry);
        self.serve(url, Reply::json(&document));
    }
}

impl Origins {
    fn converse(&self, mut stream: TcpStream) -> io::Result<()> {
        let head = read_head(&mut stream)?;
        let target = head.split(' ').nth(1).unwrap_or_default();
        if !head.starts_with("CONNECT ") {
            return self.answer("", &head, stream);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        if let Some(host) = target.strip_suffix(":80") {
            return self.answer(&format!("http://{host}"), &read_head(&mut stream)?, stream);
        }
        let mut secure = StreamOwned::new(self.tls(target.split(':').next().unwrap()), stream);
        let origin = format!("https://{}", target.trim_end_matches(":443"));
        self.answer(&origin, &read_head(&mut secure)?, &mut secure)?;
        secure.conn.send_close_notify();
        secure.flush()
    }

    fn tls(&self, host: &str) -> ServerConnection {
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &self.issuer);
        #[allow(deprecated, reason = "the workspace has no other provider")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(cryptography)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.unwrap().into()], key.serialize_der().try_into().unwrap());
        ServerConnection::new(Arc::new(config.unwrap())).unwrap()
    }

    fn answer(&self, origin: &str, head: &str, mut stream: impl Write) -> io::Result<()> {
        let url = format!("{origin}{}", head.split(' ').nth(1).unwrap_or_default());
        let mut headers = head.lines().filter_map(|line| line.split_once(": "));
        let authorization = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let reply = match self.replies.lock().unwrap().get_mut(url.split('?').next().unwrap()) {
            Some(replies) if replies.len() > 1 => replies.pop_front().unwrap(),
            Some(replies) => replies[0].clone(),
            None => Reply { status: 404, ..Reply::default() },
        };
        let authorization = authorization.map(|(_, value)| value.into());
        self.requests.lock().unwrap().push(Request { url, authorization });

        let Reply { status, headers, body, cut_off } = reply;
        let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let length = body.len();
        let lead = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}");
        stream.write_all(format!("{lead}\r\n{headers}\r\n").as_bytes())?;
        if !head.starts_with("HEAD ") {
            stream.write_all(&body[..if cut_off.is_some() { length / 2 } else { length }])?;
        }
        stream.flush()?;
        thread::sleep(cut_off.unwrap_or_default());
        Ok(())
    }
}

/// Reads byte by byte, since what follows a CONNECT belongs to the tunnel.
fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let mut head = Vec::new();
    let mut byte = [0];
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(String::from_utf8_lossy(&head).into_owned())
}

/// A zip of executable files.
pub(crate) fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        writer.start_file(*name, SimpleFileOptions::default().unix_permissions(0o755)).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
