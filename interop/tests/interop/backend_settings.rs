//! Settings, credentials and failures that belong to one backend.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::harness::{Cli, Project};
use crate::postgres::{PASSWORD, Postgres};
use crate::stores::{S3, Store};

const ONE: &str = r#"resource "terraform_data" "one" {}"#;

/// A project whose backend block is empty.
fn partial(store: &Store) -> Project {
    let mut project = Project::new(Cli::Trueform, ONE);
    let (kind, settings) = store.settings();
    project.write("backend.tf", &format!("terraform {{\n backend {kind:?} {{}}\n}}"));
    project.write("shared.tfbackend", &settings);
    project.env = store.env();
    project
}

#[track_caller]
fn reconfigure(project: &Project, settings: &[&str], exit_code: i32) -> crate::harness::Output {
    let flags: Vec<_> = settings.iter().map(|it| format!("-backend-config={it}")).collect();
    let flags = flags.iter().map(String::as_str);
    let all = ["-reconfigure", "-backend-config=shared.tfbackend"].into_iter().chain(flags);
    project.init_with(&all.collect::<Vec<_>>(), exit_code)
}

on!([http, pg, s3, gcs, azurerm, kubernetes, remote]: settings_from_the_command_line_serve_both_tools);

fn settings_from_the_command_line_serve_both_tools(store: &Store) {
    let mut project = partial(store);
    for (first, second) in [(Cli::Trueform, Cli::Terraform), (Cli::Terraform, Cli::Trueform)] {
        project.cli = first;
        reconfigure(&project, &[], 0);
        project.apply();
        project.cli = second;
        project.plans_nothing();
    }
    reconfigure(&project, &["colour=hunter2"], 1).has("has no setting colour").lacks("hunter2");
}

#[test]
fn a_failed_write_is_retried_and_then_kept_on_disk() {
    let store = Store::http();
    let Store::Http(server) = &store else { unreachable!() };
    server.contents().authorization = Some("Basic bWU6aHVudGVyMg==".into());
    let project = partial(&store);
    reconfigure(&project, &["username=me", "password=wrong"], 1).has("401").lacks("wrong");
    reconfigure(&project, &["username=me", "password=hunter2", "retry_wait_min=0"], 0);
    server.contents().failing_writes = 2;
    project.apply();

    project.edit("one", "two");
    server.contents().failing_writes = usize::MAX;
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("paused", || running.output().contains("New operations wait"));
    running.signal_group(Signal::SIGINT);
    running.finish(1).has("503").has("trueform state push errored.tfstate");
    server.contents().failing_writes = 0;
    assert!(project.read("errored.tfstate").contains("\"two\""));
    for secret in ["errored.tfstate", ".terraform/terraform.tfstate"] {
        assert_eq!(project.path(secret).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    project.plans_nothing().has("Recovered a run that did not finish");
}

#[test]
fn a_signal_while_the_state_is_being_read_releases_the_lock() {
    let store = Store::http();
    let Store::Http(server) = &store else { unreachable!() };
    let project = store.project(Cli::Trueform, ONE);
    server.contents().is_stalled = true;
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("took the lock", || server.contents().lock.is_some());
    running.signal_group(Signal::SIGINT);
    running.wait_until("noticed", || running.output().contains("Interrupted"));
    server.contents().is_stalled = false;
    running.finish(1).lacks("Creating");
    assert_eq!(server.contents().lock, None);
}

#[test]
fn s3_requests_are_signed_with_what_the_credential_chain_finds() {
    let store = Store::dynamodb();
    let moto = &store.server::<S3>().moto;
    let role = "arn:aws:iam::111122223333:role/deploy";
    let assumed = [&format!("assume_role={{role_arn={role:?}}}"), r#"allowed_account_ids=["1"]"#];
    reconfigure(&partial(&store), &assumed, 1).has("for account 111122223333");

    // From here on moto checks every signature, which it does wrongly if the URL has an escape.
    let keys = moto.python(
        "import json, os, urllib.request
iam, allow = client('iam'), {'Effect': 'Allow', 'Action': '*', 'Resource': '*'}
policy = json.dumps({'Version': '2012-10-17', 'Statement': [allow]})
iam.create_user(UserName='ci')
iam.put_user_policy(UserName='ci', PolicyName='all', PolicyDocument=policy)
iam.create_role(RoleName='own', AssumeRolePolicyDocument=policy)
iam.put_role_policy(RoleName='own', PolicyName='all', PolicyDocument=policy)
key = iam.create_access_key(UserName='ci')['AccessKey']
print(key['AccessKeyId'], key['SecretAccessKey'])
url = os.environ['AWS_ENDPOINT_URL'] + '/moto-api/reset-auth'
urllib.request.urlopen(urllib.request.Request(url, b'0', {'Content-Type': 'text/plain'}))",
    );
    let (id, secret) = keys.split_once(' ').unwrap();
    let mut project = partial(&store);
    project.env.retain(|(name, _)| !name.contains("ACCESS_KEY"));
    project.write(
        "keys.json",
        &format!(r#"{{"Version": 1, "AccessKeyId": "{id}", "SecretAccessKey": "{secret}"}}"#),
    );
    project.write(
        "../.aws/credentials",
        &format!("[keys]\naws_access_key_id={id}\naws_secret_access_key={secret}\n"),
    );
    project.write(
        "../.aws/config",
        "[profile role]\nrole_arn=arn:aws:iam::123456789012:role/own\nsource_profile=keys\n\
         [profile process]\ncredential_process=cat keys.json\n",
    );
    let with = |settings: &[&str], exit_code| {
        reconfigure(&project, &[&["key=plain"], settings].concat(), exit_code)
    };

    with(&[], 1).has("no usable AWS credentials");
    with(&[&format!("access_key={id}"), "secret_key=hunter2"], 1)
        .has("SignatureDoesNotMatch")
        .lacks("hunter2");
    with(&[&format!("access_key={id}"), &format!("secret_key={secret}")], 0);
    project.apply();
    for profile in ["profile=keys", "profile=process", "profile=role"] {
        with(&[profile], 0);
        project.plans_nothing();
    }
    with(&["profile=keys", r#"allowed_account_ids=["123456789012"]"#], 0);
    with(&["profile=keys", r#"allowed_account_ids=["1"]"#], 1).has("account 123456789012");
    with(&["profile=keys", "bucket=absent"], 1).has("NoSuchBucket");
}

#[test]
fn pg_checks_the_servers_certificate_as_sslmode_says() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| {
        fs::write(folder.path().join(name), text).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o600)).unwrap();
        folder.path().join(name).display().to_string()
    };
    let generate = || rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let ours = generate();
    let stranger = file("stranger", generate().cert.pem());
    let certificate = file("certificate", ours.cert.pem());
    let key = file("key", ours.signing_key.serialize_pem());
    let settings =
        ["ssl=on", &format!("ssl_cert_file={certificate}"), &format!("ssl_key_file={key}")];
    let store = Store::Pg(Postgres::with_settings(&settings));
    let mut project = partial(&store);
    project.env.retain(|(name, _)| name != "PGSSLMODE");
    for (conn_str, exit_code) in [
        ("postgres://127.0.0.1".into(), 0),
        (format!("postgres://localhost?sslmode=verify-full&sslrootcert={certificate}"), 0),
        (format!("host=127.0.0.1 sslmode=verify-full sslrootcert='{certificate}'"), 1),
        (format!("host=127.0.0.1 sslmode=verify-ca sslrootcert='{certificate}'"), 0),
        (format!("host=localhost sslmode=verify-ca sslrootcert={stranger}"), 1),
    ] {
        let printed = reconfigure(&project, &[&format!("conn_str={conn_str}")], exit_code);
        assert_eq!(
            printed.lacks(PASSWORD).contains("invalid peer certificate"),
            exit_code == 1,
            "{}",
            printed.0
        );
    }
    reconfigure(&project, &["schema_name=it's \"ours\"; --"], 0);
    project.apply();
    project.cli = Cli::Terraform;
    project.plans_nothing();
}
