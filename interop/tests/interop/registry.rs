//! Provider and module registries, mirrors and file servers on loopback, for the length of one test.

use std::collections::{BTreeMap, VecDeque};
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use serde_json::{Value as Json, json};
use zip::write::SimpleFileOptions;

pub(crate) use crate::messages::{Reply, Request};
use crate::relay::Relay;

pub(crate) struct Registry {
    relay: Relay,
    origins: Arc<Origins>,
}

#[derive(Default)]
struct Origins {
    /// By URL, without the query. Each reply is given once, but for the last.
    replies: Mutex<BTreeMap<String, VecDeque<Reply>>>,
    requests: Mutex<Vec<Request>>,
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
        let origins = Arc::<Origins>::default();
        let served = origins.clone();
        Self { relay: Relay::start(move |request| served.answer(request)), origins }
    }

    /// Variables that send every request of a CLI here, and have it trust the answers.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        self.relay.env()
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
    fn answer(&self, request: &Request) -> Reply {
        self.requests.lock().unwrap().push(request.clone());
        match self.replies.lock().unwrap().get_mut(request.url.split('?').next().unwrap()) {
            Some(replies) if replies.len() > 1 => replies.pop_front().unwrap(),
            Some(replies) => replies[0].clone(),
            None => Reply::empty(404),
        }
    }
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
