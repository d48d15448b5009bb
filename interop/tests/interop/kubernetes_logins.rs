//! The `kubernetes` backend finds its cluster and signs in as Terraform does.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};
use crate::messages::Reply;
use crate::stores::{Kubernetes, Service, Store};

const BOTH: &[Cli] = &[Cli::Trueform, Cli::Terraform];
/// Terraform 1.15 refuses these settings, though its documentation has them.
const OURS: &[Cli] = &[Cli::Trueform];
const ONE: &str = r#"resource "terraform_data" "one" {}"#;
const POD: &str = "KUBERNETES_SERVICE_HOST=pod.test; KUBERNETES_SERVICE_PORT=443";
const GATED: &str = r#"
resource "terraform_data" "gate" {
  provisioner "local-exec" {
    command = "touch held; while [ -e main.tf -a ! -e go ]; do sleep 0.05; done"
  }
}"#;
const EXEC: &str = r#"exec {
  api_version = "client.authentication.k8s.io/v1beta1"
  command     = "kube/plugin"
  args        = ["token"]
  env         = { FOLDER = "kube" }
}"#;

/// Prints the `status` in the file that its argument names, and counts its runs.
const PLUGIN: &str = r#"#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >> runs
printf '{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1beta1", "status": '
cat "$FOLDER/$1.json" || { echo hunter2; exit 3; }
echo }
"#;

/// A project with a kubeconfig in the folder `kube`. `settings` are lines with `;` between, and
/// each in capitals is a variable.
fn project(cluster: &Kubernetes, cli: Cli, config: &str, settings: &str) -> Project {
    let mut project = Project::new(cli, config);
    project.env = cluster.env();
    let mut block = String::from("secret_suffix = \"app\"");
    let settings = settings.replace("RELAY", &cluster.relay().url());
    for line in settings.split("; ") {
        match line.split_once('=') {
            Some((name, value)) if name.starts_with(char::is_uppercase) => {
                project.env.push((name.into(), value.into()));
            }
            _ => block += &format!("\n{}", line.replace("EXEC", EXEC)),
        }
    }
    project
        .write("backend.tf", &format!("terraform {{\nbackend \"kubernetes\" {{\n{block}\n}}\n}}"));

    let (chain, key) = client_certificate(cluster);
    let identity = json!({ "clientCertificateData": chain, "clientKeyData": key });
    for (name, text) in [
        ("config", &*kubeconfig(cluster, &chain).to_string()),
        ("other", "current-context: file\n"),
        ("broken", "users:\n- name: a\n  user: {token: hunter2, exec: 1}\n"),
        ("authority", &cluster.authority.pem()),
        ("chain", &chain),
        ("key", &key),
        ("token", "second\n"),
        ("token.json", r#"{"token": "second"}"#),
        ("newline.json", r#"{"token": "hunter2\n"}"#),
        ("certificate.json", &identity.to_string()),
        ("plugin", PLUGIN),
    ] {
        project.write(&format!("kube/{name}"), text);
    }
    fs::set_permissions(project.path("kube/plugin"), fs::Permissions::from_mode(0o755)).unwrap();
    project
}

fn client_certificate(cluster: &Kubernetes) -> (String, String) {
    let mut client = CertificateParams::default();
    client.distinguished_name.push(DnType::CommonName, "certified");
    client.distinguished_name.push(DnType::OrganizationName, "system:masters");
    let key = KeyPair::generate().unwrap();
    (client.signed_by(&key, &cluster.authority).unwrap().pem(), key.serialize_pem())
}

/// It has a context for each user, on the cluster `relayed`.
fn kubeconfig(cluster: &Kubernetes, chain: &str) -> Json {
    let plugin = |argument| {
        json!({ "exec": {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": "./plugin",
            "args": [argument],
            "env": [{ "name": "FOLDER", "value": "kube" }],
            "provideClusterInfo": true,
        } })
    };
    let users = json!({
        "token": { "token": "first" },
        "file": { "token": "first", "tokenFile": "token" },
        "acting": { "token": "first", "as": "boss", "as-groups": ["system:masters"] },
        "certificate": { "client-certificate-data": BASE64_STANDARD.encode(chain), "client-key": "key" },
        "plugin": plugin("token"),
        "certifying": plugin("certificate"),
        "failing": plugin("absent"),
        "newline": plugin("newline"),
        "oidc": { "auth-provider": { "name": "oidc", "config": { "id-token": "second" } } },
        "legacy": { "auth-provider": { "name": "gcp" } },
    });
    let origin = &cluster.origin;
    let authority = BASE64_STANDARD.encode(cluster.authority.pem());
    let by_name = origin.replace("127.0.0.1", "localhost");
    let clusters = json!({
        "relayed": { "server": "https://api.test" },
        "direct": { "server": origin, "certificate-authority": "authority" },
        "named": { "server": by_name, "certificate-authority-data": authority, "tls-server-name": "api.test" },
        "unknown": { "server": origin },
    });
    let list = |map: &Json, kind: &str| -> Vec<Json> {
        let entries = map.as_object().unwrap().iter();
        entries.map(|(name, entry)| json!({ "name": name, kind: entry })).collect()
    };
    let context = |user: &String| {
        let context = json!({ "cluster": "relayed", "user": user, "namespace": "kube-system" });
        json!({ "name": user, "context": context })
    };
    json!({
        "current-context": "token",
        "contexts": users.as_object().unwrap().keys().map(context).collect::<Vec<_>>(),
        "clusters": list(&clusters, "cluster"),
        "users": list(&users, "user"),
    })
}

/// Who runs them, settings, and what the relay then sees. A client with a certificate avoids it.
#[rustfmt::skip]
const LOGINS: &[(&[Cli], &str, &str)] = &[
    (BOTH, r#"config_path = "kube/config"; labels = { a = "b" }; load_config_file = true"#, "api.test Bearer first"),
    (BOTH, r#"config_path = "~/project/kube/config"; KUBE_TOKEN=second"#, "api.test Bearer second"),
    (BOTH, r#"config_paths = ["absent", "kube/other", "kube/config"]"#, "api.test Bearer second"),
    (BOTH, r#"config_paths = ["kube/other"]; KUBE_CONFIG_PATH=kube/config; host = "https://other.test""#, "other.test Bearer first"),
    (BOTH, "KUBE_CONFIG_PATHS=kube/other:kube/config; KUBE_CTX=acting", "api.test Bearer first as boss"),
    (BOTH, r#"config_path = "kube/config"; config_context_auth_info = "plugin""#, "api.test Bearer second"),
    (BOTH, r#"config_path = "kube/config"; config_context = "failing"; token = "first""#, "api.test Bearer first"),
    (BOTH, r#"config_path = "kube/config"; KUBE_CTX=certificate; config_context_cluster = "direct""#, ""),
    // The certificate counts, since these have no rights.
    (BOTH, r#"config_path = "kube/config"; KUBE_CTX=certificate; KUBE_CTX_CLUSTER=direct; token = "guest""#, ""),
    (BOTH, r#"config_path = "kube/config"; KUBE_CTX=certificate; KUBE_CTX_CLUSTER=direct; KUBE_USER=me; KUBE_PASSWORD=a"#, ""),
    (BOTH, r#"config_path = "kube/config"; KUBE_CTX_AUTH_INFO=certifying; KUBE_CTX_CLUSTER=named"#, ""),
    (BOTH, r#"config_path = "kube/config"; KUBE_CTX_CLUSTER=unknown; insecure = true"#, ""),
    (BOTH, r#"config_path = "kube/config"; proxy_url = "RELAY"; NO_PROXY=*"#, "api.test Bearer first"),
    (OURS, r#"config_path = "kube/config"; KUBE_CTX=oidc"#, "api.test Bearer second"),
    (OURS, r#"host = "other.test"; token = "second""#, "other.test Bearer second"),
    (OURS, r#"config_path = "kube/config"; EXEC"#, "api.test Bearer second"),
];

/// Notes the host and the identity of each request that is let in.
fn watch(cluster: &Kubernetes) -> impl Fn() -> String + use<> {
    let seen = Arc::<Mutex<BTreeSet<String>>>::default();
    let noted = seen.clone();
    cluster.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        let acting = request.header("Impersonate-User").map(|user| format!(" as {user}"));
        let who = request.header("Authorization").unwrap_or_default();
        if reply.status < 300 {
            let visitor = format!("{} {who}{}", request.host(), acting.unwrap_or_default());
            noted.lock().unwrap().insert(visitor);
        }
        Some(reply)
    });
    move || Vec::from_iter(std::mem::take(&mut *seen.lock().unwrap())).join(", ")
}

fn recorded_hash(project: &Project) -> u64 {
    let record: Json = serde_json::from_str(&project.read(".terraform/terraform.tfstate")).unwrap();
    record["backend"]["hash"].as_u64().unwrap()
}

#[test]
fn each_way_in_gives_terraforms_identity_and_hash() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    let take_visitors = watch(&cluster);
    project(&cluster, Cli::Trueform, ONE, LOGINS[0].1).init();
    for (clis, settings, visitor) in LOGINS {
        let hashes = clis.iter().map(|&cli| {
            let project = project(&cluster, cli, ONE, settings);
            take_visitors();
            project.init();
            project.apply();
            assert_eq!(take_visitors(), *visitor, "{cli:?} with {settings}");
            recorded_hash(&project)
        });
        assert_eq!(hashes.collect::<BTreeSet<_>>().len(), 1, "{settings}");
    }

    let mut project =
        project(&cluster, Cli::Trueform, ONE, &format!("KUBE_HOST={}", cluster.origin));
    for (variable, file) in
        [("CLUSTER_CA_CERT", "authority"), ("CLIENT_CERT", "chain"), ("CLIENT_KEY", "key")]
    {
        project.env.push((format!("KUBE_{variable}_DATA"), project.read(&format!("kube/{file}"))));
    }
    project.init();
    project.plans_nothing();
}

/// Runs `init` with the files of a service account.
fn init_in_pod(project: &Project, code: i32) {
    const IN_POD: &str = r#"
        mount -t tmpfs none /var/run/
        account=/var/run/secrets/kubernetes.io/serviceaccount
        mkdir -p $account
        printf second > $account/token
        printf kube-system > $account/namespace
        cp "$SSL_CERT_FILE" $account/ca.crt
        unset SSL_CERT_FILE
        exec "$@""#;
    let program = project.cli.program().display().to_string();
    let args = ["--mount", "--map-root-user", "sh", "-ec", IN_POD, "sh", &program, "init"];
    project.spawn_program(Path::new("unshare"), &args).finish(code);
}

#[test]
fn a_pod_uses_its_service_account() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    let take_visitors = watch(&cluster);
    for settings in ["", r#"in_cluster_config = true; config_path = "kube/config"; EXEC"#] {
        let settings = format!("{settings}; {POD}");
        let hashes = [Cli::Terraform, Cli::Trueform].map(|cli| {
            let project = project(&cluster, cli, ONE, &settings);
            init_in_pod(&project, 0);
            assert_eq!(take_visitors(), "pod.test Bearer second", "{cli:?} with {settings}");
            recorded_hash(&project)
        });
        assert_eq!(hashes[0], hashes[1], "{settings}");
    }
}

#[test]
fn a_pods_token_goes_only_to_its_own_cluster() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    let tokens = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = tokens.clone();
    cluster.relay().intercept(move |request, handler| {
        noted.lock().unwrap().insert(request.header("Authorization").unwrap_or("none").to_owned());
        Some(handler(&request))
    });
    for (host, code, token) in [
        ("https://pod.test:443/", 0, "Bearer second"),
        ("kubernetes.default.svc", 0, "Bearer second"),
        ("https://other.test", 1, "none"),
        ("https://pod.test:6443", 1, "none"),
    ] {
        let settings = format!("insecure = true; KUBE_HOST={host}; {POD}");
        init_in_pod(&project(&cluster, Cli::Trueform, ONE, &settings), code);
        let seen = std::mem::take(&mut *tokens.lock().unwrap());
        assert_eq!(Vec::from_iter(seen), [token], "{host}");
    }
}

#[rustfmt::skip]
const FAILURES: &[(&str, &str)] = &[
    ("KUBE_CTX=failing", "failed (exit status: 3)"),
    ("KUBE_CTX=newline", "has a character that is not allowed"),
    ("KUBE_CTX=legacy", r#"auth-provider "gcp" is not supported"#),
    ("KUBE_CTX=absent", r#"has no context named "absent""#),
    ("KUBE_CTX_AUTH_INFO=absent", r#"has no user named "absent""#),
    ("KUBE_CTX_CLUSTER=unknown", "there is no secure connection"),
    ("KUBE_TOKEN=hunter2", "401 Unauthorized"),
    ("KUBE_USER=me; KUBE_PASSWORD=hunter2", "403 Forbidden"),
    ("KUBE_HOST=http://api.test", "403 Forbidden"),
    ("KUBE_CONFIG_PATH=kube/broken", "line 3 is not valid"),
    ("KUBE_IN_CLUSTER_CONFIG=true", "This is not a pod"),
];

#[test]
fn a_source_that_fails_never_gives_way_to_another() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    let take_visitors = watch(&cluster);
    for (settings, error) in FAILURES {
        let settings = format!("KUBE_CONFIG_PATH=kube/config; {settings}");
        let project = project(&cluster, Cli::Trueform, ONE, &settings);
        project.init_with(&[], 1).has(error).lacks("hunter2");
        assert_eq!(take_visitors(), "", "{settings}");
    }
}

#[test]
fn a_refused_token_is_replaced_and_a_changed_kubeconfig_moves_nothing() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    for context in ["file", "plugin"] {
        let settings = format!("KUBE_CONFIG_PATH=kube/config; KUBE_CTX={context}");
        let project = project(&cluster, Cli::Trueform, GATED, &settings);
        project.init();
        project.write("runs", "");
        let running = project.spawn(&["apply", "-auto-approve", "-replace=terraform_data.gate"]);
        running.wait_until("reached the gate", || project.path("held").exists());
        project.write("kube/token", "first");
        project.write("kube/token.json", r#"{"token": "first"}"#);
        project.write("kube/config", "");
        cluster.relay().intercept(|request, handler| {
            Some(match request.header("Authorization") {
                Some("Bearer first") => handler(&request),
                _ => Reply::empty(401),
            })
        });
        project.write("go", "");
        running.finish(0).lacks("Warning");
        cluster.relay().stop_intercepting();
        let runs = project.read("runs").matches(r#""server":"https://api.test""#).count();
        assert_eq!(runs, if context == "plugin" { 2 } else { 0 });
    }
}

#[test]
fn a_plugin_runs_again_only_when_its_credential_has_expired() {
    let cluster = Store::kubernetes().server::<Kubernetes>();
    let project =
        project(&cluster, Cli::Trueform, ONE, "KUBE_CONFIG_PATH=kube/config; KUBE_CTX=plugin");
    project.init();
    let runs = [2001, 2099].map(|year| {
        let status =
            json!({ "token": "first", "expirationTimestamp": format!("{year}-01-01T00:00:00Z") });
        project.write("kube/token.json", &status.to_string());
        project.write("runs", "");
        project.plans_changes();
        project.read("runs").lines().count()
    });
    assert!(runs[0] > 1 && runs[1] == 1, "{runs:?}");
}
