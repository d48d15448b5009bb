//! Packages that must not be installed, servers that fail, and where tokens go.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use crate::harness::{Cli, Output, Project};
use crate::provider_installs::{
    LOCK_FILE, SOURCE, configure, package, platform, project, registry, release,
};
use crate::registry::{Registry, Release, Reply, sha256, zip_of};

const SUMS: &str = "terraform-provider-sandbox_1.0.0_SHA256SUMS";
const DISCOVERY: &str = "https://registry.example.com/.well-known/terraform.json";
const VERSIONS: &str = "https://registry.example.com/v1/providers/acme/sandbox/versions";

fn zip_url() -> String {
    Registry::file_url(SOURCE, &format!("terraform-provider-sandbox_1.0.0_{}.zip", platform()))
}

/// Changes what the registry on `host` says of the package.
fn edit_listing(registry: &Registry, host: &str, change: impl FnOnce(&mut Json)) {
    let platform = platform().replace('_', "/");
    let url = format!("https://{host}/v1/providers/acme/sandbox/1.0.0/download/{platform}");
    let mut listing = serde_json::from_slice(&registry.served(&url).unwrap().body).unwrap();
    change(&mut listing);
    registry.serve(&url, Reply::json(&listing));
}

fn files_under(project: &Project, folder: &str) -> Vec<String> {
    let files = WalkDir::new(project.path(folder)).into_iter().flatten();
    let files = files.filter(|entry| !entry.file_type().is_dir());
    files.map(|entry| entry.path().display().to_string()).collect()
}

/// `init` fails, with the cache and without, and trueform's leaves no file in either place.
fn refused(cli: Cli, registry: &Registry, message: &str) {
    for settings in ["", r#"plugin_cache_dir = "cache""#] {
        let project = project(cli, registry, SOURCE, "1.0.0");
        fs::create_dir(project.path("cache")).unwrap();
        configure(&project, settings);
        let printed = project.run(&["init"], 1);
        if cli == Cli::Trueform {
            printed.has(message);
            assert_eq!(files_under(&project, ""), [project.path("main.tf").display().to_string()]);
        }
        assert!(!project.path(LOCK_FILE).exists());
    }
}

under!([terraform, tofu, trueform]: a_wrong_hash_is_refused, a_bad_signature_is_refused,
    an_expired_rsa_subkey_from_gnupg_is_accepted,
    an_entry_that_leaves_its_folder_is_refused, an_untrusted_certificate_is_refused,
    a_token_comes_from_the_environment_or_a_file_or_a_helper);

fn a_wrong_hash_is_refused(cli: Cli) {
    let registry = registry();
    registry.serve(&zip_url(), Reply::bytes(package("changed")));
    refused(cli, &registry, "does not have the checksum that registry.example.com lists");
    // The registry agrees with the changed zip, but the signed list does not.
    edit_listing(&registry, "registry.example.com", |it| {
        it["shasum"] = sha256(&package("changed")).into()
    });
    refused(cli, &registry, "is not the one in the release's own list");
}

fn a_bad_signature_is_refused(cli: Cli) {
    let good = release("1.0.0", "first");
    let other = release("1.0.0", "changed");
    let with_file = |name: &str, bytes: &[u8]| {
        let mut release = good.clone();
        release.files.insert(name.into(), bytes.into());
        release
    };
    let longer = [good.files[SUMS].clone(), format!("{}  more.zip\n", sha256(b"")).into()].concat();
    let releases = [
        Release { public_key: good.public_key.clone(), ..other },
        with_file(SUMS, &longer),
        with_file(&format!("{SUMS}.sig"), b"not a signature"),
    ];
    for release in releases {
        let registry = Registry::start();
        registry.publish(SOURCE, "1.0.0", &release);
        refused(cli, &registry, "none of the provider's keys has signed");
    }
}

/// The shape of HashiCorp's own key. GnuPG signed this release in 2020, with a key good for a year.
fn an_expired_rsa_subkey_from_gnupg_is_accepted(cli: Cli) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gnupg-release");
    let files = folder.read_dir().unwrap().map(Result::unwrap);
    let files =
        files.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()));
    let public_key = fs::read_to_string(folder.join("key.asc")).unwrap();
    let registry = Registry::start();
    registry.publish(SOURCE, "1.0.0", &Release { files: files.collect(), public_key });
    project(cli, &registry, SOURCE, "1.0.0")
        .run(&["providers", "lock", "-platform=linux_amd64"], 0)
        .has("signed");
}

#[test]
fn only_opentofus_registry_may_list_no_key() {
    let registry = registry();
    registry.publish("registry.opentofu.org/acme/sandbox", "1.0.0", &release("1.0.0", "first"));
    for host in ["registry.example.com", "registry.opentofu.org"] {
        edit_listing(&registry, host, |it| it["signing_keys"] = json!({ "gpg_public_keys": null }));
    }
    refused(Cli::Trueform, &registry, "gives no signature or no key");
    for cli in [Cli::Tofu, Cli::Trueform] {
        let mut project = project(cli, &registry, "acme/sandbox", "1.0.0");
        project.env.push(("OPENTOFU_ENFORCE_GPG_VALIDATION".into(), "true".into()));
        project.run(&["init"], 1);
        project.env.pop();
        project.run(&["init"], 0).has(if cli == Cli::Tofu { "skipped" } else { "(not signed)" });
    }
}

fn an_entry_that_leaves_its_folder_is_refused(cli: Cli) {
    let zip = zip_of(&[("terraform-provider-sandbox", ""), ("../../escaped", "")]);
    let registry = Registry::start();
    registry.publish(SOURCE, "1.0.0", &Release::signed("sandbox", "1.0.0", &[(&platform(), zip)]));
    refused(cli, &registry, "the entry \"../../escaped\" leads out of the archive's folder");
}

fn an_untrusted_certificate_is_refused(cli: Cli) {
    let registry = registry();
    let stranger = Registry::start();
    let mut project = project(cli, &registry, SOURCE, "1.0.0");
    project.env.extend(stranger.env().into_iter().filter(|(name, _)| name == "SSL_CERT_FILE"));
    project.run(&["init"], 1).has("certificate");
    assert!(registry.take_requests().is_empty());
}

#[test]
fn a_mirrors_package_must_have_the_checksum_that_the_mirror_lists() {
    let registry = Registry::start();
    let serve =
        |file: &str, reply| registry.serve(&format!("https://example.com/{SOURCE}/{file}"), reply);
    let archive =
        json!({ "url": "a.zip", "hashes": [format!("zh:{}", sha256(&package("first")))] });
    serve("index.json", Reply::json(&json!({ "versions": { "1.0.0": {} } })));
    serve("1.0.0.json", Reply::json(&json!({ "archives": { platform(): archive } })));
    serve("a.zip", Reply::bytes(package("changed")));
    let project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
    configure(
        &project,
        r#"provider_installation { network_mirror { url = "https://example.com" } }"#,
    );
    project.run(&["init"], 1).has("does not have the checksum that the mirror lists");
    assert!(!project.path(".terraform/providers").exists());
    serve("a.zip", Reply::bytes(package("first")));
    project.run(&["init"], 0);
}

#[test]
fn a_socks4_proxy_is_refused_by_name() {
    let registry = registry();
    let mut project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
    project.env.iter_mut().for_each(|(_, value)| *value = value.replace("http://", "socks4://"));
    project.run(&["init"], 1).has("HTTPS_PROXY is not the URL of an HTTP or SOCKS5 proxy");
}

#[test]
fn a_cut_off_download_is_tried_again_and_then_refused() {
    let registry = registry();
    let cut_off = Reply { cut_off: Some(Duration::ZERO), ..registry.served(&zip_url()).unwrap() };
    registry.serve_once(&zip_url(), cut_off.clone());
    registry.serve_once(VERSIONS, Reply { status: 503, ..Reply::default() });
    let printed = project(Cli::Trueform, &registry, SOURCE, "1.0.0").run(&["init"], 0);
    printed
        .has("again, since it was cut off")
        .has("again, since registry.example.com answered 503");

    registry.serve(&zip_url(), cut_off);
    refused(Cli::Trueform, &registry, "it was cut off after");
}

#[test]
fn downloads_run_side_by_side_and_a_kill_leaves_nothing_that_looks_installed() {
    let registry = registry();
    let second = "registry.example.com/other/sandbox";
    registry.publish(second, "1.0.0", &release("1.0.0", "first"));
    for url in [zip_url(), zip_url().replace(SOURCE, second)] {
        let cut_off = Some(Duration::from_secs(600));
        registry.serve_once(&url, Reply { cut_off, ..registry.served(&url).unwrap() });
    }
    let mut project = project(Cli::Trueform, &registry, SOURCE, "1.0.0");
    project.edit(
        "required_providers {",
        &format!("required_providers {{\nb = {{ source = \"{second}\" }}"),
    );
    project.env.push(("TF_REGISTRY_CLIENT_TIMEOUT".into(), "600".into()));
    let mut init = project.spawn(&["init"]);
    init.wait_until("began both downloads", || files_under(&project, ".terraform").len() == 2);
    init.kill();
    assert!(!project.path(".terraform/providers").exists() && !project.path(LOCK_FILE).exists());
    project.run(&["plan"], 1).has("not installed");

    for stage in project.path(".terraform").read_dir().unwrap() {
        File::open(stage.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    project.run(&["init"], 0);
    assert!(files_under(&project, ".terraform").iter().all(|file| !file.contains("partial")));
}

fn a_token_comes_from_the_environment_or_a_file_or_a_helper(cli: Cli) {
    let registry = Registry::start();
    let source = "my-registry.example.com/acme/sandbox";
    registry.publish(source, "1.0.0", &release("1.0.0", "first"));
    let mut project = project(cli, &registry, source, "1.0.0");
    let sends = |project: &Project, token: &str| {
        project.run(&["providers", "lock"], 0).lacks(token);
        for request in registry.take_requests() {
            let is_own = request.url.starts_with("https://my-registry.example.com/");
            assert_eq!(
                request.header("Authorization"),
                is_own.then(|| format!("Bearer {token}")).as_deref(),
                "{}",
                request.url
            );
        }
    };
    let helper = "../.terraform.d/plugins/terraform-credentials-vault";
    project.write(helper, "#!/bin/sh\necho \"{\\\"token\\\": \\\"$1-$2-$3\\\"}\"\n");
    fs::set_permissions(project.path(helper), PermissionsExt::from_mode(0o755)).unwrap();
    configure(&project, r#"credentials_helper "vault" { args = ["team"] }"#);
    sends(&project, "team-get-my-registry.example.com");

    let stored =
        json!({ "credentials": { "my-registry.example.com": { "token": "from-a-file" } } });
    project.write("../.terraform.d/credentials.tfrc.json", &stored.to_string());
    sends(&project, "from-a-file");
    project.env.push(("TF_TOKEN_my__registry_example_com".into(), "from-a-variable".into()));
    sends(&project, "from-a-variable");
}

#[test]
fn a_token_goes_only_to_its_own_host() {
    let init = |registry: &Registry, exit_code| -> Output {
        let project = project(Cli::Trueform, registry, SOURCE, "1.0.0");
        configure(&project, r#"credentials "registry.example.com" { token = "secret" }"#);
        let printed = project.run(&["init"], exit_code);
        printed.lacks("secret");
        for request in registry.take_requests() {
            let is_own = request.url.starts_with("https://registry.example.com/");
            assert_eq!(request.header("Authorization").is_some(), is_own, "{}", request.url);
        }
        printed
    };
    let hops = [
        "https://registry.example.com/moved",
        "https://cdn.registry.example.com/a",
        "https://registry.example.com:8443/a",
        "https://example.com/a",
    ];
    let registry = registry();
    let mut from = VERSIONS;
    let listing = registry.served(VERSIONS).unwrap();
    for to in hops {
        registry.serve(std::mem::replace(&mut from, to), Reply::header(302, "Location", to));
    }
    registry.serve(from, listing);
    init(&registry, 0);

    registry.serve(VERSIONS, Reply::header(307, "Location", "http://registry.example.com/a"));
    init(&registry, 1).has("from HTTPS to plain HTTP");
    registry.serve(VERSIONS, Reply::header(307, "Location", VERSIONS));
    init(&registry, 1).has("redirected more than 10 times");
    registry.serve(VERSIONS, Reply { status: 401, ..Reply::default() });
    init(&registry, 1).has("Check its credentials");

    // Nor does discovery hand it on.
    registry.publish("api.example.com/acme/sandbox", "1.0.0", &release("1.0.0", "first"));
    let services = json!({ "providers.v1": "https://api.example.com/v1/providers/" });
    registry.serve(DISCOVERY, Reply::json(&services));
    init(&registry, 0);
    let project = project(Cli::Terraform, &registry, SOURCE, "1.0.0");
    configure(&project, r#"credentials "registry.example.com" { token = "secret" }"#);
    project.run(&["init"], 0);
    let mut requests = registry.take_requests().into_iter();
    assert!(
        requests.any(|it| it.url.contains("//api.") && it.header("Authorization").is_some()),
        "as Terraform does"
    );
}
