//! The `gcs` backend's logins, keys and limits. Terraform is held to the same wherever it can be.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};
use crate::messages::{Reply, Request};
use crate::stores::{Gcs, Service, Store};

const BOTH: [Cli; 2] = [Cli::Terraform, Cli::Trueform];
const ONE: &str = r#"resource "terraform_data" "one" {}"#;
const STATE: &str = "default.tfstate";

/// A project that has these `settings` and `NAME=VALUE` variables, and no credentials but those.
fn project(gcs: &Gcs, cli: Cli, settings: &str, variables: &str) -> Project {
    let mut project = Project::new(cli, ONE);
    let block = format!("backend \"gcs\" {{\nbucket = \"states\"\n{settings}\n}}");
    project.write("backend.tf", &format!("terraform {{\n{block}\n}}"));
    project.env = gcs.env();
    project.env.retain(|(name, _)| name != "GOOGLE_OAUTH_ACCESS_TOKEN");
    let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    project.env.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    for name in ["a", "b", "revoked"] {
        project.write(&format!("{name}.json"), &user(name).to_string());
    }
    project
}

fn user(name: &str) -> Json {
    json!({ "type": "authorized_user", "client_id": "i", "client_secret": "hunter2", "refresh_token": name })
}

/// Google's services that give out tokens. Each token tells how it was got.
fn sign_in(request: &Request) -> Option<Reply> {
    let form =
        Request { url: format!("?{}", String::from_utf8_lossy(&request.body)), ..request.clone() };
    let field =
        |name, in_json| form.query(name).or(request.json()[in_json].as_str().map(String::from));
    let path = request.path();
    let token = match request.host() {
        "oauth2.googleapis.com" => match field("refresh_token", "refresh_token") {
            Some(name) if name == "revoked" => {
                return Some(Reply::json(&json!({ "error": "invalid_grant" })).with_status(400));
            }
            Some(name) => format!("user-{name}"),
            None => field("assertion", "assertion")?,
        },
        "sts.googleapis.com" => format!("federated-{}", field("subject_token", "subjectToken")?),
        "iamcredentials.googleapis.com" => return Some(impersonate(request)),
        _ if path.ends_with("/default/token") => "machine".into(),
        _ if path.starts_with("/computeMetadata") => return Some(Reply::empty(404)),
        _ => return None,
    };
    let answer = json!({
        "access_token": token,
        "token_type": "Bearer",
        "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "expires_in": 3600,
    });
    Some(Reply::json(&answer).with_header("Metadata-Flavor", "Google"))
}

fn impersonate(request: &Request) -> Reply {
    const ACCOUNTS: &str = "projects/-/serviceAccounts/";
    let path = request.path().replace(&format!("/v1/{ACCOUNTS}"), "");
    let Some(target) = path.strip_suffix(":generateAccessToken") else { return Reply::empty(404) };
    let mut token = request.header("Authorization").unwrap().replace("Bearer ", "");
    for delegate in request.json()["delegates"].as_array().into_iter().flatten() {
        token += &format!("-via-{}", delegate.as_str().unwrap().strip_prefix(ACCOUNTS).unwrap());
    }
    let token = format!("{token}-as-{target}");
    Reply::json(&json!({ "accessToken": token, "expireTime": "2099-01-01T00:00:00Z" }))
}

fn start() -> Arc<Gcs> {
    let gcs = Store::gcs().server::<Gcs>();
    gcs.relay().intercept(|request, handler| sign_in(&request).or_else(|| Some(handler(&request))));
    gcs
}

/// The tokens that the bucket has seen since the last call.
fn tokens(gcs: &Gcs) -> Vec<String> {
    let mut tokens = std::mem::take(&mut gcs.bucket().tokens);
    tokens.dedup();
    tokens
}

/// Settings, variables, and the token that the bucket sees. If there is none, `init` fails.
#[rustfmt::skip]
const LOGINS: &[(&str, &str, Option<&str>)] = &[
    ("", "", Some("machine")),
    ("access_token = \"own\"\ncredentials = \"a.json\"", "GOOGLE_OAUTH_ACCESS_TOKEN=other", Some("own")),
    ("credentials = \"a.json\"", "GOOGLE_OAUTH_ACCESS_TOKEN=other", Some("other")),
    ("credentials = \"a.json\"", "GOOGLE_BACKEND_CREDENTIALS=b.json", Some("user-a")),
    ("", "GOOGLE_BACKEND_CREDENTIALS=a.json GOOGLE_CREDENTIALS=b.json", Some("user-a")),
    ("", "GOOGLE_CREDENTIALS=a.json GOOGLE_APPLICATION_CREDENTIALS=b.json", Some("user-a")),
    ("", r#"GOOGLE_CREDENTIALS={"type":"authorized_user","client_id":"i","client_secret":"s","refresh_token":"c"}"#, Some("user-c")),
    ("", "GOOGLE_APPLICATION_CREDENTIALS=b.json", Some("user-b")),
    ("credentials = \"federated.json\"", "", Some("federated-oidc")),
    ("impersonate_service_account = \"t@p\"", "GOOGLE_OAUTH_ACCESS_TOKEN=own", Some("own-as-t@p")),
    ("impersonate_service_account_delegates = [\"e@p\", \"d@p\"]", "GOOGLE_CREDENTIALS=a.json GOOGLE_IMPERSONATE_SERVICE_ACCOUNT=t@p", Some("user-a-via-e@p-via-d@p-as-t@p")),
    ("", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT=t@p GOOGLE_IMPERSONATE_SERVICE_ACCOUNT=u@p", Some("machine-as-t@p")),
    ("credentials = \"absent.json\"", "", None),
    ("", "GOOGLE_APPLICATION_CREDENTIALS=absent.json", None),
    ("", "GOOGLE_APPLICATION_CREDENTIALS=revoked.json", None),
];

#[test]
fn both_tools_choose_the_same_identity() {
    let gcs = start();
    let federated = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token",
        "credential_source": { "file": "subject" },
    });
    for cli in BOTH {
        for (settings, variables, token) in LOGINS {
            let project = project(&gcs, cli, settings, variables);
            project.write("federated.json", &federated.to_string());
            project.write("subject", "oidc");
            project.init_with(&[], i32::from(token.is_none())).lacks("hunter2");
            assert_eq!(tokens(&gcs), token.as_slice(), "{cli:?}: {settings} {variables}");
        }
        let project = project(&gcs, cli, "", "");
        let gcloud_file = "../.config/gcloud/application_default_credentials.json";
        project.write(gcloud_file, &user("gcloud").to_string());
        project.init();
        assert_eq!(tokens(&gcs), ["user-gcloud"], "{cli:?}");
    }
}

#[test]
fn a_service_accounts_key_signs_a_token() {
    let gcs = start();
    let key = Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap();
    let account = json!({
        "type": "service_account",
        "project_id": "p",
        "client_email": "ci@p",
        "private_key_id": "1",
        "private_key": String::from_utf8(key.stdout).unwrap(),
    });
    for cli in BOTH {
        let project = project(&gcs, cli, "credentials = \"~/key.json\"", "");
        project.write("../key.json", &account.to_string());
        project.init();
        assert_eq!(tokens(&gcs)[0].split('.').count(), 3, "{cli:?} sent no JWT");
    }
}

#[test]
fn a_token_that_is_called_expired_is_replaced() {
    let gcs = start();
    let project = project(&gcs, Cli::Trueform, "credentials = \"a.json\"", "");
    project.init();
    // Each token is good for two requests.
    let (issued, uses) = (AtomicUsize::new(0), AtomicUsize::new(0));
    gcs.relay().intercept(move |request, handler| {
        if sign_in(&request).is_some() {
            uses.store(0, Ordering::Relaxed);
            let token = issued.fetch_add(1, Ordering::Relaxed).to_string();
            let answer =
                json!({ "access_token": token, "token_type": "Bearer", "expires_in": 3600 });
            return Some(Reply::json(&answer));
        }
        let is_spent = uses.fetch_add(1, Ordering::Relaxed) >= 2;
        Some(if is_spent { Reply::empty(401) } else { handler(&request) })
    });
    project.apply();
    assert!(tokens(&gcs).len() > 3);
    assert_eq!(gcs.bucket().objects.keys().collect::<Vec<_>>(), [STATE]);
}

#[test]
fn each_tool_reads_what_the_other_encrypted() {
    const KEY: &str = "a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2s=";
    const KMS_KEY: &str = "projects/p/locations/l/keyRings/r/cryptoKeys/k";
    for [first, second] in [BOTH, [Cli::Trueform, Cli::Terraform]] {
        let gcs = start();
        let writer = project(&gcs, first, &format!("encryption_key = {KEY:?}"), "");
        writer.init();
        writer.apply();
        assert!(gcs.bucket().objects[STATE].key_hash.is_some());
        let reader = project(&gcs, second, "", "GOOGLE_ENCRYPTION_KEY=key");
        reader.write("key", KEY);
        reader.init();
        reader.plans_nothing();
        project(&gcs, second, "", "").init_with(&[], 1).has("encryption key");

        gcs.bucket().objects.clear();
        let writer = project(&gcs, first, &format!("kms_encryption_key = {KMS_KEY:?}"), "");
        writer.init();
        writer.apply();
        assert_eq!(gcs.bucket().objects[STATE].kms_key.as_deref(), Some(KMS_KEY));
    }
}

#[test]
fn a_custom_endpoint_takes_every_request() {
    let gcs = start();
    gcs.relay().intercept(|request, handler| {
        Some(if request.host() == "psc.test" { handler(&request) } else { Reply::empty(403) })
    });
    for (cli, path) in BOTH.into_iter().flat_map(|cli| [(cli, "v1/"), (cli, "v1/b")]) {
        gcs.bucket().objects.clear();
        let setting = format!("storage_custom_endpoint = \"https://psc.test/storage/{path}\"");
        let project = project(&gcs, cli, &setting, "GOOGLE_OAUTH_ACCESS_TOKEN=own");
        project.init();
        project.apply().has("1 added");
    }
}

#[test]
fn a_system_with_no_authorities_is_told_so() {
    let project = project(&start(), Cli::Trueform, "", "SSL_CERT_FILE=main.tf SSL_CERT_DIR=absent");
    project.init_with(&[], 1).has("no certificate authorities");
}

#[test]
fn a_missing_bucket_is_not_an_empty_state() {
    let gcs = start();
    let project = project(&gcs, Cli::Trueform, "", "");
    project.init_with(&["-backend-config=bucket=absent"], 1).has("bucket does not exist");
}

#[test]
fn each_tool_forces_the_others_lock_by_its_generation() {
    const KILLED: &str = r#"resource "terraform_data" "it" {
      provisioner "local-exec" { command = "touch held; sleep 60" }
    }"#;
    let store = Store::gcs();
    let gcs = store.server::<Gcs>();
    for [holder, other] in [BOTH, [Cli::Trueform, Cli::Terraform]] {
        gcs.bucket().objects.clear();
        let (holder, other) = (store.project(holder, KILLED), store.project(other, ONE));
        let mut running = holder.spawn(&["apply", "-auto-approve"]);
        running.wait_until("took the lock", || holder.path("held").exists());
        running.kill();
        let id = gcs.bucket().objects["a b/é/default.tflock"].generation.to_string();
        other.run(&["plan"], 1).has(&id);
        other.run(&["force-unlock", "-force", "1"], 1);
        other.run(&["force-unlock", "-force", &id], 0);
        other.run(&["plan"], 0);
    }
}

#[test]
fn an_apply_outlasts_the_limit_on_changes_to_one_object() {
    let store = Store::gcs();
    let gcs = store.server::<Gcs>();
    let mut project = store.project(Cli::Terraform, ONE);
    project.cli = Cli::Trueform;
    gcs.bucket().limits_rate = true;
    for _ in 0..2 {
        project.run(&["apply", "-auto-approve", "-replace=terraform_data.one"], 0);
    }
    assert!(gcs.bucket().throttles > 0);
    gcs.bucket().limits_rate = false;
    project.cli = Cli::Terraform;
    project.plans_nothing();
}

#[test]
fn a_write_that_arrives_late_undoes_nothing() {
    let store = Store::gcs();
    let gcs = store.server::<Gcs>();
    let project = store.project(Cli::Trueform, ONE);
    let changes = Arc::new(Mutex::new(Vec::new()));
    let noted = changes.clone();
    gcs.relay().intercept(move |request, handler| {
        // Each write of the state, and each unlock, comes again after every later request.
        let reply = handler(&request);
        let mut changes = noted.lock().unwrap();
        changes.iter().for_each(|earlier| drop(handler(earlier)));
        if request.method == "DELETE" || request.query("name").is_some_and(|it| it.ends_with(STATE))
        {
            changes.push(request);
        }
        Some(reply)
    });
    project.apply();
    project.edit("one", "two");
    project.apply();
    project.plans_nothing();
    assert!(changes.lock().unwrap().len() >= 4);
}
