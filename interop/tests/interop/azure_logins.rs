//! The `azurerm` backend signs in as Terraform does, and never as anyone else.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;
use serde_json::{Value as Json, json};

use crate::entra::{self, ACCOUNT, ACCOUNT_KEY, STORAGE};
use crate::harness::{Cli, Project};
use crate::messages::Reply;
use crate::stores::{Azure, Service, Store};

const ONE: &str = r#"resource "terraform_data" "one" {}"#;
const GATED: &str = r#"
resource "terraform_data" "gate" {
  provisioner "local-exec" {
    command = "touch held; while [ -e main.tf -a ! -e go ]; do sleep 0.05; done"
  }
}"#;

/// Words that stand for settings in the tables. `NAME=VALUE` is a setting, or in capitals a variable.
const SHORTHANDS: [(&str, &str); 6] = [
    ("entra", "use_azuread_auth=true"),
    ("app", "tenant_id=tenant client_id=client"),
    ("group", "resource_group_name=group subscription_id=sub"),
    ("machine", "use_msi=true msi_endpoint=RELAY/identity"),
    ("pfx", "client_certificate_path=new.pfx client_certificate_password=pfx-password"),
    (
        "github",
        "ACTIONS_ID_TOKEN_REQUEST_URL=https://ci.test/github?run=1 \
         ACTIONS_ID_TOKEN_REQUEST_TOKEN=request-token",
    ),
];

/// Settings, and who then reaches the Blob service, at which host after the account's name.
#[rustfmt::skip]
const LOGINS: &[(&str, &str)] = &[
    ("entra app client_secret=s3cret+& access_key=ACCOUNT_KEY sas_token=SIGNATURE", "key blob.core.windows.net"),
    ("entra app client_secret=s3cret+& ARM_SAS_TOKEN=?SIGNATURE", "sas blob.core.windows.net"),
    ("entra app pfx client_secret=s3cret+& machine", "certificate blob.core.windows.net"),
    ("entra app ARM_CLIENT_CERTIFICATE=OLD_BUNDLE ARM_CLIENT_CERTIFICATE_PASSWORD=pfx-password", "certificate blob.core.windows.net"),
    ("entra app client_secret=s3cret+& use_oidc=true oidc_token=id-given machine", "secret blob.core.windows.net"),
    ("ARM_USE_AZUREAD=1 ARM_TENANT_ID=tenant client_id_file_path=client ARM_CLIENT_SECRET_FILE_PATH=secret", "secret blob.core.windows.net"),
    ("entra app use_oidc=true ARM_OIDC_TOKEN=id-given github machine", "id-given blob.core.windows.net"),
    ("entra app ARM_USE_OIDC=true oidc_token_file_path=id github", "id-file blob.core.windows.net"),
    ("entra app use_oidc=true github machine", "id-github blob.core.windows.net"),
    ("entra app use_oidc=true SYSTEM_OIDCREQUESTURI=https://ci.test/devops SYSTEM_ACCESSTOKEN=request-token ado_pipeline_service_connection_id=7", "id-devops-7 blob.core.windows.net"),
    ("entra use_aks_workload_identity=true AZURE_TENANT_ID=tenant AZURE_CLIENT_ID=client AZURE_FEDERATED_TOKEN_FILE=id", "id-file blob.core.windows.net"),
    ("entra machine", "machine blob.core.windows.net"),
    ("entra app machine github", "machine client blob.core.windows.net"),
    ("entra app use_oidc=true machine", "machine client blob.core.windows.net"),
    ("entra ARM_CLIENT_ID=client ARM_USE_CLI=true", "cli blob.core.windows.net"),
    (r#"entra app CLI_USER={"type":"servicePrincipal","name":"client"}"#, "cli blob.core.windows.net"),
    (r#"entra app CLI_USER={"type":"servicePrincipal","name":"userAssignedIdentity","assignedIdentityInfo":"MSIClient-client"}"#, "cli blob.core.windows.net"),
    ("entra", "cli blob.core.windows.net"),
    ("entra use_oidc=true tenant_id=tenant", "cli blob.core.windows.net"),
    ("entra tenant_id=other", "cli-other blob.core.windows.net"),
    ("resource_group_name=group", "key z1.blob.storage.azure.net"),
    ("group app use_oidc=true github", "key z1.blob.storage.azure.net"),
    ("entra group app client_secret=s3cret+& lookup_blob_endpoint=true", "secret z1.blob.storage.azure.net"),
    ("group machine sas_token=SIGNATURE ARM_USE_DNS_ZONE_ENDPOINT=true", "sas z1.blob.storage.azure.net"),
    ("entra app pfx environment=usgovernment", "certificate blob.core.usgovcloudapi.net"),
    ("group app client_secret=s3cret+& ARM_ENVIRONMENT=china", "key z1.blob.storage.azure.net"),
    ("entra app client_secret=s3cret+& metadata_host=metadata.test", "secret blob.private.test"),
];

/// Settings that fail while the Azure CLI would work, and words of the error.
#[rustfmt::skip]
const FAILURES: &[(&str, &str)] = &[
    ("entra app client_secret=hunter2 machine", "AADSTS7000215: Invalid credentials"),
    ("entra client_id=client client_secret=hunter2", "a client secret needs tenant_id"),
    ("entra app client_secret_file_path=absent", "client_secret cannot be read from"),
    ("entra app client_secret=hunter2 client_secret_file_path=secret", "the values differ"),
    ("entra app client_certificate_path=new.pfx client_certificate_password=hunter2 client_secret=s3cret+&", "client_certificate_password is wrong"),
    ("entra app use_oidc=true oidc_token=hunter2 github", "AADSTS7000215"),
    ("entra app use_oidc=true github oidc_request_token=hunter2 machine", "ci.test answered 403"),
    ("entra app use_oidc=true SYSTEM_OIDCREQUESTURI=https://ci.test/devops", "pass SYSTEM_ACCESSTOKEN"),
    ("entra app use_oidc=true", "id-token: write"),
    ("entra app use_aks_workload_identity=true AZURE_CLIENT_ID=other AZURE_FEDERATED_TOKEN_FILE=id", "client_id is given in more than one way"),
    ("entra use_msi=true msi_endpoint=RELAY/nothing", "127.0.0.1 answered 403"),
    ("entra machine client_id_file_path=/dev/null", "a user-assigned identity needs client_id"),
    ("entra ARM_CLIENT_ID=client", "signed in as someone else"),
    (r#"group app CLI_USER={"type":"servicePrincipal","name":"other"}"#, "signed in as someone else"),
    ("entra LOGGED_OUT=1", "Please run 'az login'"),
    ("resource_group_name=group app client_secret=s3cret+&", "needs subscription_id"),
    ("resource_group_name=other subscription_id=sub", "management.azure.com answered 403"),
    ("entra access_key=aHVudGVyMg==", "Check that the credentials are for this account"),
    ("entra sas_token=sv=2023-11-03&sig=hunter2", "answered 403"),
];

/// Azure, and a note of each identity that reaches its Blob service.
struct Account {
    store: Store,
    azure: Arc<Azure>,
    visitors: Arc<Mutex<BTreeSet<String>>>,
    /// The files that the tables name, and a stand-in for the Azure CLI.
    files: Project,
}

impl Account {
    fn start() -> Self {
        let store = Store::azurerm();
        let azure = store.server::<Azure>();
        let visitors = Arc::<Mutex<BTreeSet<_>>>::default();
        let noted = visitors.clone();
        azure.relay().intercept(move |request, handler| {
            let reply = handler(&request);
            if let Some(host) = request.host().strip_prefix(&format!("{ACCOUNT}."))
                && reply.status < 300
            {
                let claims = entra::claims_of(&request);
                let other = if request.query("sig").is_some() { "sas" } else { "key" };
                let who = claims["name"].as_str().unwrap_or(other);
                noted.lock().unwrap().insert(format!("{who} {host}"));
            }
            Some(reply)
        });
        let files = Project::new(Cli::Trueform, "");
        for (name, text) in [("client", "client\n"), ("secret", "s3cret+&\r\n"), ("id", "id-file")]
        {
            files.write(name, text);
        }
        files.write("az", &azure_cli());
        fs::set_permissions(files.path("az"), fs::Permissions::from_mode(0o755)).unwrap();
        *azure.entra.certified_key.lock().unwrap() = make_bundles(&files);
        Self { store, azure, visitors, files }
    }

    fn project(&self, cli: Cli, config: &str, words: &str) -> Project {
        let mut project = Project::new(cli, config);
        project.env = self.azure.relay().env();
        let path = format!("{}:{}", self.files.path("").display(), std::env::var("PATH").unwrap());
        project.env.push(("PATH".into(), path));
        for name in ["client", "secret", "id", "new.pfx"] {
            fs::copy(self.files.path(name), project.path(name)).unwrap();
        }
        let (_, mut settings) = self.store.settings();
        let words = words.split(' ').flat_map(|word| {
            let shorthand = SHORTHANDS.iter().find(|(name, _)| *name == word);
            shorthand.map_or(word, |(_, meaning)| meaning).split(' ')
        });
        for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
            let bundle = BASE64_STANDARD.encode(fs::read(self.files.path("old.pfx")).unwrap());
            let value = value
                .replace("RELAY", &self.azure.relay().url())
                .replace("ACCOUNT_KEY", ACCOUNT_KEY)
                .replace("SIGNATURE", &shared_access_signature())
                .replace("OLD_BUNDLE", &bundle);
            if name.starts_with(char::is_uppercase) {
                project.env.push((name.into(), value));
            } else {
                settings += &format!("\n{name} = {value:?}");
            }
        }
        project.write(
            "backend.tf",
            &format!("terraform {{\nbackend \"azurerm\" {{\n{settings}\n}}\n}}"),
        );
        project
    }

    fn take_visitors(&self) -> Vec<String> {
        std::mem::take(&mut *self.visitors.lock().unwrap()).into_iter().collect()
    }
}

/// A script that answers as `az` does for a user who is signed in to `tenant`, or for `CLI_USER`.
fn azure_cli() -> String {
    let token = |who, audience| {
        let token = entra::token(who, audience, 3600);
        let (local, seconds) = ("2099-01-01 00:00:00.000000", entra::now() + 3600);
        json!({ "accessToken": token, "expiresOn": local, "expires_on": seconds, "tokenType": "Bearer" })
    };
    format!(
        r#"#!/bin/sh
[ -z "$LOGGED_OUT" ] || {{ echo "Please run 'az login' to setup account." >&2; exit 1; }}
[ -n "$CLI_USER" ] || CLI_USER='{{"type": "user", "name": "someone"}}'
case "$*" in
  version*) echo '{{"azure-cli": "2.60.0"}}' ;;
  "account show"*) printf '{{"id": "sub", "tenantId": "tenant", "user": %s}}' "$CLI_USER" ;;
  *management*) echo '{}' ;;
  *"--tenant other"*) echo '{}' ;;
  *) echo '{}' ;;
esac"#,
        token("cli", "https://management.azure.com"),
        token("cli-other", STORAGE),
        token("cli", STORAGE),
    )
}

/// One certificate, encrypted as OpenSSL does it and as Windows does. Gives its public key.
fn make_bundles(files: &Project) -> Vec<u8> {
    const SCRIPT: &str = "
        openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=client
        bundle='openssl pkcs12 -export -in cert -inkey key -passout pass:pfx-password'
        $bundle -out new.pfx
        $bundle -out old.pfx -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1
        openssl rsa -in key -RSAPublicKey_out -outform DER";
    let output = Command::new("sh").args(["-ec", SCRIPT]).current_dir(files.path("")).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// For the whole account.
fn shared_access_signature() -> String {
    let (rights, end, version) = ("rwdlc", "2099-01-01T00:00:00Z", "2019-12-12");
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(ACCOUNT_KEY).unwrap());
    let text = format!("{ACCOUNT}\n{rights}\nb\nsco\n\n{end}\n\n\n{version}\n");
    let signature = BASE64_STANDARD.encode(hmac::sign(&key, text.as_bytes()));
    let signature = signature.replace('+', "%2B").replace('=', "%3D");
    format!("sv={version}&ss=b&srt=sco&sp={rights}&se={end}&sig={signature}")
}

#[test]
fn each_way_in_gives_terraforms_identity_and_hash() {
    let account = Account::start();
    for (words, visitor) in LOGINS {
        let hashes = [Cli::Trueform, Cli::Terraform].map(|cli| {
            let project = account.project(cli, ONE, words);
            project.init();
            if cli == Cli::Trueform {
                project.run(&["apply", "-auto-approve", "-replace=terraform_data.one"], 0);
            }
            assert_eq!(account.take_visitors(), [*visitor], "{cli:?} with {words}");
            let record = project.read(".terraform/terraform.tfstate");
            serde_json::from_str::<Json>(&record).unwrap()["backend"]["hash"].as_u64().unwrap()
        });
        assert_eq!(hashes[0], hashes[1], "{words}");
    }
}

#[test]
fn a_source_that_fails_never_gives_way_to_another() {
    let account = Account::start();
    for (words, error) in FAILURES {
        account.project(Cli::Trueform, ONE, words).init_with(&[], 1).has(error).lacks("hunter2");
        assert_eq!(account.take_visitors(), [""; 0], "{words}");
    }
}

#[test]
fn terraform_passes_over_a_client_that_has_no_credential() {
    let account = Account::start();
    account.project(Cli::Terraform, ONE, "entra ARM_CLIENT_ID=client").init();
    assert_eq!(account.take_visitors(), ["cli blob.core.windows.net"]);
}

#[test]
fn a_token_is_replaced_before_it_ends_and_when_it_is_refused() {
    let account = Account::start();
    let entra = &account.azure.entra;
    for lifetime in [60, 3600] {
        *entra.lifetime.lock().unwrap() = Some(lifetime);
        let project = account.project(
            Cli::Trueform,
            GATED,
            "entra app use_oidc=true oidc_token_file_path=id",
        );
        project.init();
        entra.issued.lock().unwrap().clear();
        let running = project.spawn(&["apply", "-auto-approve", "-replace=terraform_data.gate"]);
        running.wait_until("reached the gate", || project.path("held").exists());
        project.write("next", "id-renewed");
        fs::rename(project.path("next"), project.path("id")).unwrap();
        if lifetime == 3600 {
            account.azure.relay().intercept(|request, handler| {
                Some(match entra::claims_of(&request)["name"].as_str() {
                    Some("id-file") => Reply::empty(401),
                    _ => handler(&request),
                })
            });
        }
        project.write("go", "");
        running.finish(0).lacks("Warning");
        let issued = entra.issued.lock().unwrap();
        assert_eq!(issued.last().unwrap(), "id-renewed");
        assert!(lifetime == 60 || issued.len() == 2, "{issued:?}");
    }
}

#[test]
fn a_key_that_has_been_rotated_is_looked_up_again() {
    let account = Account::start();
    let project = account.project(Cli::Trueform, ONE, "group app client_secret=s3cret+&");
    project.init();
    let lookups = Arc::new(AtomicUsize::new(0));
    let seen = lookups.clone();
    account.azure.relay().intercept(move |request, handler| {
        seen.fetch_add(usize::from(request.path().ends_with("/listKeys")), Ordering::SeqCst);
        let is_stale = request.header("Content-MD5").is_some() && seen.load(Ordering::SeqCst) < 2;
        let refusal = Reply::header(403, "x-ms-error-code", "AuthenticationFailed");
        Some(if is_stale { refusal } else { handler(&request) })
    });
    project.apply();
    assert_eq!(lookups.load(Ordering::SeqCst), 2);
}
