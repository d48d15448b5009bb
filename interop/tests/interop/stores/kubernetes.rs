//! The `kubernetes` backend, on a real API server.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Service, Store};
use crate::harness::{eventually, peers};
use crate::messages::{Reply, Request};
use crate::postgres::free_port;
use crate::relay::Relay;

/// Each is a token, a user's name, an ID and a group. Only the last has no rights of its own.
const TOKENS: &str = "admin,admin,1,system:masters
first,first,2,system:masters
second,second,3,system:masters
guest,guest,4,guests
";

pub(crate) struct Kubernetes {
    /// The API server's own address. Its certificate is also for `api.test`.
    pub(crate) origin: String,
    /// It signs the server's certificate, and those of clients.
    pub(crate) authority: CertifiedIssuer<'static, KeyPair>,
    relay: Relay,
    servers: Vec<Child>,
    folder: TempDir,
}

impl Store {
    pub(crate) fn kubernetes() -> Self {
        Self::Cloud(Arc::new(Kubernetes::start()))
    }
}

impl Kubernetes {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let authority = write_files(&folder);
        let [port, etcd_port, peer_port] = [(); 3].map(|()| free_port());
        let etcd = format!("http://127.0.0.1:{etcd_port}");
        let etcd_flags = format!(
            "--listen-client-urls={etcd} --advertise-client-urls={etcd} --unsafe-no-fsync
             --listen-peer-urls=http://127.0.0.1:{peer_port}"
        );
        let server_flags = format!(
            "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
             --secure-port={port} --endpoint-reconciler-type=none --authorization-mode=RBAC
             --tls-cert-file=cert --tls-private-key-file=key --client-ca-file=authority
             --token-auth-file=tokens --service-cluster-ip-range=10.0.0.0/24
             --service-account-key-file=public --service-account-signing-key-file=key
             --service-account-issuer=https://api.test"
        );
        let servers = vec![
            spawn(&folder, "etcd", &etcd_flags),
            spawn(&folder, "kube-apiserver", &server_flags),
        ];
        let origin = format!("https://127.0.0.1:{port}");
        let relay = Relay::start({
            let origin = origin.clone();
            move |request| request.forward(&origin)
        });
        let this = Self { origin, authority, relay, servers, folder };
        let is_there = |target| this.call("GET", target, &Json::Null).status == 200;
        eventually("the API server starts", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
                && is_there("/readyz")
                && is_there("/api/v1/namespaces/default")
        });
        this
    }

    /// Starts the controllers that finish deletes and fill in a quota's status. No other is needed
    /// where nothing runs.
    pub(crate) fn start_controllers(&mut self) {
        let flags = format!(
            "--kubeconfig=controllers --master={} --leader-elect=false --secure-port=0
             --controllers=namespace,garbagecollector,resourcequota
             --kube-api-qps=500 --kube-api-burst=500",
            self.origin
        );
        let kubeconfig = fs::read_to_string(self.folder.path().join("kubeconfig")).unwrap();
        let mut kubeconfig: Json = kubeconfig.parse().unwrap();
        kubeconfig["clusters"][0]["cluster"] =
            json!({ "server": self.origin, "certificate-authority": "authority" });
        fs::write(self.folder.path().join("controllers"), kubeconfig.to_string()).unwrap();
        self.servers.push(spawn(&self.folder, "kube-controller-manager", &flags));
    }

    /// What lets the Kubernetes provider work here as the administrator.
    pub(crate) fn provider_env(&self) -> Vec<(String, String)> {
        vec![
            ("KUBE_HOST".into(), self.origin.clone()),
            ("KUBE_TOKEN".into(), "admin".into()),
            ("KUBE_CLUSTER_CA_CERT_DATA".into(), self.authority.pem()),
        ]
    }

    /// The name of every object of every kind, but for those that the server makes as it runs.
    pub(crate) fn names(&self) -> Vec<String> {
        const BY_THE_SERVER: [&str; 4] = ["componentstatuses", "events", "ipaddresses", "leases"];
        let list = |target: &str, key: &str| {
            let reply = self.call("GET", target, &Json::Null);
            let reply: Json = serde_json::from_slice(&reply.body).unwrap();
            reply[key].as_array().unwrap_or_else(|| panic!("{target}: {reply}")).clone()
        };
        let text = |value: &Json| value.as_str().unwrap().to_owned();
        let groups = list("/apis", "groups").into_iter();
        let groups =
            groups.map(|it| format!("/apis/{}", text(&it["preferredVersion"]["groupVersion"])));
        let mut names = Vec::new();
        for group in groups.chain(["/api/v1".into()]) {
            for kind in list(&group, "resources") {
                let name = text(&kind["name"]);
                let has_list = kind["verbs"].as_array().unwrap().contains(&"list".into());
                if has_list && !BY_THE_SERVER.contains(&&*name) {
                    let items = list(&format!("{group}/{name}"), "items");
                    names.extend(items.iter().map(|item| text(&item["metadata"]["name"])));
                }
            }
        }
        names
    }

    /// Asks the API server as its administrator.
    pub(crate) fn call(&self, method: &str, target: &str, body: &Json) -> Reply {
        let headers = [("Authorization", "Bearer admin"), ("Content-Type", "application/json")];
        let request = Request {
            method: method.into(),
            url: format!("{}{target}", self.origin),
            headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
            body: if body.is_null() { Vec::new() } else { body.to_string().into() },
        };
        request.forward(&self.origin)
    }
}

fn spawn(folder: &TempDir, program: &str, flags: &str) -> Child {
    let mut command = Command::new(peers().join("kubernetes/bin").join(program));
    command.args(flags.split_whitespace()).current_dir(folder).env_clear();
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn write_files(folder: &TempDir) -> CertifiedIssuer<'static, KeyPair> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Cluster authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let server = CertificateParams::new(["127.0.0.1".into(), "api.test".into()]).unwrap();
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": "https://api.test" } }],
        "users": [{ "name": "it", "user": { "token": "admin" } }],
    });
    for (name, text) in [
        ("authority", authority.pem()),
        ("cert", server.signed_by(&key, &authority).unwrap().pem()),
        ("key", key.serialize_pem()),
        ("public", key.public_key_pem()),
        ("tokens", TOKENS.into()),
        ("kubeconfig", kubeconfig.to_string()),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    authority
}

impl Service for Kubernetes {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        let kubeconfig = self.folder.path().join("kubeconfig");
        ("kubernetes", format!("secret_suffix = \"app\"\nconfig_path = {kubeconfig:?}"))
    }

    fn shorten_pages(&self, request: &mut Request) {
        request.url = request.url.replace("&limit=500", "&limit=2");
    }
}

impl Drop for Kubernetes {
    fn drop(&mut self) {
        for server in &mut self.servers {
            let _ = (server.kill(), server.wait());
        }
    }
}
