//! Modules and provider mirrors in a real OCI registry.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project, eventually, peers};
use crate::messages::{Reply, Request};
use crate::postgres::free_port;
use crate::provider_installs::{LOCK_FILE, clone_again, configure, package, platform};
use crate::registry::{sha256, zip_of};
use crate::relay::Relay;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MODULE: &str = "application/vnd.opentofu.modulepkg";
const TARGET: &str = "application/vnd.opentofu.provider-target";
/// `me:secret`, as a header and a Docker file have it.
const LOGIN: &str = "bWU6c2VjcmV0";

/// The Distribution project's registry, which answers for every host.
struct OciRegistry {
    relay: Relay,
    origin: String,
    server: Child,
    _folder: tempfile::TempDir,
}

impl OciRegistry {
    fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let settings = json!({
            "version": 0.1, "storage": { "inmemory": {} }, "validation": { "disabled": true },
            "http": { "addr": format!("127.0.0.1:{port}"), "relativeurls": true },
        });
        fs::write(folder.path().join("settings"), settings.to_string()).unwrap();
        let mut command = Command::new(peers().join("debian/usr/bin/docker-registry"));
        command.arg("serve").arg(folder.path().join("settings"));
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the registry starts", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let origin = format!("http://127.0.0.1:{port}");
        let target = origin.clone();
        let relay = Relay::start(move |request| request.forward(&target));
        Self { relay, origin, server, _folder: folder }
    }

    fn send(&self, method: &str, path: &str, media_type: &str, body: &[u8]) -> Reply {
        let headers = [("Content-Type", media_type), ("Content-Length", &body.len().to_string())];
        let headers = headers.map(|(name, value)| (name.into(), value.into())).into();
        let url = format!("{}{path}", self.origin);
        let reply = Request { method: method.into(), url, headers, body: body.into() }
            .forward(&self.origin);
        assert!(reply.status < 300, "{}", String::from_utf8_lossy(&reply.body));
        reply
    }

    /// Each `push` returns the descriptor of what it has pushed.
    fn push_blob(&self, name: &str, media_type: &str, bytes: &[u8]) -> Json {
        let begun = self.send("POST", &format!("/v2/{name}/blobs/uploads/"), media_type, &[]);
        let (_, place) = begun.headers.iter().find(|(name, _)| name == "location").unwrap();
        let digest = format!("sha256:{}", sha256(bytes));
        self.send("PUT", &format!("{place}&digest={digest}"), "application/octet-stream", bytes);
        json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() })
    }

    fn push_manifest(&self, name: &str, tag: &str, manifest: &Json) -> Json {
        let bytes = manifest.to_string().into_bytes();
        let media_type = manifest["mediaType"].as_str().unwrap();
        self.send("PUT", &format!("/v2/{name}/manifests/{tag}"), media_type, &bytes);
        json!({
            "mediaType": media_type, "artifactType": manifest["artifactType"],
            "digest": format!("sha256:{}", sha256(&bytes)), "size": bytes.len(),
        })
    }

    fn push_zip(&self, name: &str, tag: &str, artifact_type: &str, zip: &[u8]) -> Json {
        let manifest = json!({
            "schemaVersion": 2, "mediaType": MANIFEST, "artifactType": artifact_type,
            "config": self.push_blob(name, "application/vnd.oci.empty.v1+json", b"{}"),
            "layers": [self.push_blob(name, "archive/zip", zip)],
        });
        self.push_manifest(name, tag, &manifest)
    }

    /// Its output `name` is its tag, and in its folder `sub`, "sub".
    fn push_module(&self, tag: &str) -> Json {
        let output = |name: &str| format!("output \"name\" {{ value = {name:?} }}");
        let zip = zip_of(&[("main.tf", &output(tag)), ("sub/main.tf", &output("sub"))]);
        self.push_zip("acme/vpc", tag, MODULE, &zip)
    }

    fn push_provider(&self, version: &str) {
        let name = "providers/acme/sandbox";
        let manifests = ["plan9_386".into(), platform()].map(|platform| {
            let mut entry =
                self.push_zip(name, &platform, TARGET, &package(&format!("{version} {platform}")));
            let (os, architecture) = platform.split_once('_').unwrap();
            entry["platform"] = json!({ "os": os, "architecture": architecture });
            entry
        });
        let index = json!({
            "schemaVersion": 2, "mediaType": INDEX, "manifests": manifests,
            "artifactType": "application/vnd.opentofu.provider",
        });
        self.push_manifest(name, version, &index);
    }

    fn project(&self, cli: Cli, config: &str) -> Project {
        let mut project = Project::new(cli, config);
        project.env = self.relay.env();
        project
    }

    fn calling(&self, cli: Cli, source: &str) -> Project {
        let config = format!(
            "module \"m\" {{ source = {source:?} }}\noutput \"name\" {{ value = module.m.name }}"
        );
        self.project(cli, &config)
    }
}

impl Drop for OciRegistry {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

under!([tofu, trueform]: a_module_is_chosen_by_tag_or_digest, a_mirror_gives_the_newest_version, logins_are_found);

fn a_module_is_chosen_by_tag_or_digest(cli: Cli) {
    let registry = OciRegistry::start();
    registry.push_module("latest");
    let digest = registry.push_module("v1")["digest"].as_str().unwrap().to_owned();
    for (ending, name) in [
        ("", "latest"),
        ("?tag=v1", "v1"),
        (&format!("?digest={digest}"), "v1"),
        ("//sub?tag=v1", "sub"),
    ] {
        let mut project = registry.calling(cli, &format!("oci://oci.example.com/acme/vpc{ending}"));
        project.run(&["init"], 0);
        project.cli = if cli == Cli::Tofu { Cli::Trueform } else { Cli::Tofu };
        project.apply();
        assert_eq!(project.output("name"), name);
    }
    registry.push_zip("acme/vpc", "image", TARGET, &zip_of(&[("main.tf", "")]));
    for ending in ["?tag=absent", "?tag=image", "?tag=../x", "?tag=v1&colour=red", "/../vpc"] {
        let project = registry.calling(cli, &format!("oci://oci.example.com/acme/vpc{ending}"));
        project.run(&["init"], 1);
    }
}

#[test]
fn what_does_not_have_its_digest_is_refused() {
    let registry = OciRegistry::start();
    let digest = registry.push_module("v1")["digest"].as_str().unwrap().to_owned();
    for (part, message) in [("/manifests/", "is not the digest"), ("/blobs/", "has the checksum")] {
        registry.relay.intercept(move |request, handler| {
            let mut reply = handler(&request);
            if request.url.contains(part) {
                reply = Reply::bytes([&reply.body[..], b" "].concat());
            }
            Some(reply)
        });
        let source = format!("oci://oci.example.com/acme/vpc?digest={digest}");
        registry.calling(Cli::Trueform, &source).run(&["init"], 1).has(message);
    }
}

const MIRROR: &str = r#"provider_installation {
  oci_mirror {
    repository_template = "oci.example.com/providers/${namespace}/${type}"
    include             = ["registry.example.com/*/*"]
  }
}"#;

fn a_mirror_gives_the_newest_version(cli: Cli) {
    let registry = OciRegistry::start();
    for version in ["1.0.0", "1.2.0", "2.0.0"] {
        registry.push_provider(version);
    }
    // This release of the registry gives every tag at once, and others give them in pages.
    registry.relay.intercept(|request, handler| {
        if !request.url.contains("/tags/list") || request.query("last").is_some() {
            return Some(handler(&request));
        }
        let next = format!("<{}?last=1.0.0>; rel=\"next\"", request.path());
        Some(Reply::json(&json!({ "tags": ["1.0.0"] })).with_header("Link", &next))
    });
    let config = r#"terraform {
        required_providers {
          sandbox = { source = "registry.example.com/acme/sandbox", version = "~> 1.0" }
        }
      }
      resource "sandbox_queue" "jobs" { name = "jobs" }"#;
    let mut project = registry.project(cli, config);
    configure(&project, &MIRROR.replace("/${type}", ""));
    project.run(&["init"], 1);
    configure(&project, MIRROR);
    project.run(&["init"], 0).has("v1.2.0");
    project.apply();

    let lock = project.read(LOCK_FILE);
    clone_again(&project);
    project.cli = if cli == Cli::Tofu { Cli::Trueform } else { Cli::Tofu };
    project.run(&["init", "-lockfile=readonly"], 0);
    assert_eq!(project.read(LOCK_FILE), lock);
}

/// As the hosted registries do: a token comes from one other host, and a blob from another.
fn demand_a_token(relay: &Relay) {
    relay.intercept(|request, handler| {
        let authorization = request.header("Authorization").unwrap_or_default();
        Some(match request.host() {
            "auth.example.com" => {
                let is_known = authorization == format!("Basic {LOGIN}")
                    || String::from_utf8_lossy(&request.body).contains("refresh_token=lasting");
                let grant = json!({ "access_token": "granted" });
                if is_known { Reply::json(&grant) } else { Reply::empty(401) }
            }
            "blobs.example.com" if authorization.is_empty() => handler(&request),
            "blobs.example.com" => Reply::empty(400),
            _ if authorization != "Bearer granted" => {
                let challenge = r#"Bearer realm="https://auth.example.com/token",service="oci""#;
                Reply::header(401, "WWW-Authenticate", challenge)
            }
            _ if request.url.contains("/blobs/") => {
                Reply::header(307, "Location", &request.url.replacen("oci.", "blobs.", 1))
            }
            _ => handler(&request),
        })
    });
}

fn logins_are_found(cli: Cli) {
    let registry = OciRegistry::start();
    registry.push_module("latest");
    let docker = |contents: Json| ("../.docker/config.json", contents.to_string());
    let block = |label: &str, settings: &str| {
        ("../.terraformrc", format!("oci_credentials {label:?} {{\n{settings}\n}}"))
    };
    let right = || {
        docker(json!({ "auths": { "oci.example.com": { "auth": LOGIN } }, "credHelpers": null }))
    };
    let wrong = "username = \"me\"\npassword = \"hunter2\"";
    let init = |files: &[(&str, String)], exit_code| {
        let mut project = registry.calling(cli, "oci://oci.example.com/acme/vpc");
        let helper = project.path("bin/docker-credential-vault");
        project.write(
            "bin/docker-credential-vault",
            "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"secret\"}'",
        );
        fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
        project.env.push(("PATH".into(), project.path("bin").display().to_string()));
        for (name, text) in files {
            project.write(name, text);
        }
        project.run(&["init"], exit_code).lacks("hunter2");
    };

    demand_a_token(&registry.relay);
    init(&[], 1);
    init(&[right()], 0);
    init(&[docker(json!({ "credHelpers": { "oci.example.com": "vault" } }))], 0);
    init(&[docker(json!({ "auths": { "oci.example.com": {} }, "credsStore": "vault" }))], 0);
    init(&[block("oci.example.com/acme", "username = \"me\"\npassword = \"secret\"")], 0);
    init(&[block("oci.example.com", "access_token = \"granted\"\nrefresh_token = \"lasting\"")], 0);
    if cli == Cli::Trueform {
        let entry = json!({ "identitytoken": "lasting" });
        init(&[docker(json!({ "auths": { "oci.example.com": entry } }))], 0);
    }
    init(&[right(), block("oci.example.com", wrong)], 1);
    init(&[right(), block("oci.example.com/ac", wrong)], 0);
    let off = "oci_default_credentials {\ndiscover_ambient_credentials = false\n}";
    init(&[right(), ("../.terraformrc", off.into())], 1);

    registry.relay.intercept(|request, handler| {
        let is_known = request.header("Authorization") == Some(&format!("Basic {LOGIN}"));
        let refusal = Reply::header(401, "WWW-Authenticate", "Basic realm=\"oci\"");
        Some(if is_known { handler(&request) } else { refusal })
    });
    init(&[], 1);
    init(&[right()], 0);
}
