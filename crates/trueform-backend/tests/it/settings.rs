//! Which settings are refused, and which state the others lead to.

use std::path::Path;

use trueform_backend::{Declaration, LocalFiles};
use trueform_value::{Type, Value};

use crate::open;

const AZURE: &str = r#"{"storage_account_name": "a", "container_name": "c", "key": "k"}"#;
const SUFFIX: &str = r#"{"secret_suffix": "s"}"#;

/// A backend, its settings, the environment, and words of the error. No error may quote `hunter2`.
#[rustfmt::skip]
const REFUSALS: &[(&str, &str, &str, &str)] = &[
    ("consul", "{}", "", r#"and not "consul""#),
    ("local", r#"{"paths": "hunter2"}"#, "", "has no setting paths"),

    ("gcs", "{}", "", "bucket is required"),
    ("gcs", r#"{"bucket": "b", "credentials": "hunter2"}"#, "", "neither JSON nor the path of a file"),
    ("gcs", r#"{"bucket": "b"}"#, "GOOGLE_APPLICATION_CREDENTIALS=hunter2", "is not the path of a file"),
    ("gcs", r#"{"bucket": "b", "encryption_key": "hunter2"}"#, "", "32 bytes in base64"),
    ("gcs", r#"{"bucket": "b", "encryption_key": "hunter2"}"#, "GOOGLE_KMS_ENCRYPTION_KEY=k", "Set only one"),
    ("gcs", r#"{"bucket": "b"}"#, "GOOGLE_STORAGE_CUSTOM_ENDPOINT=a.test", "must be an http or https URL"),
    ("gcs", r#"{"bucket": "b"}"#, "STORAGE_EMULATOR_HOST=a.test", "STORAGE_EMULATOR_HOST is not supported"),

    ("azurerm", r#"{"container_name": "c", "key": "k"}"#, "", "storage_account_name is required"),
    ("azurerm", r#"{"storage_account_name": "a.test/", "container_name": "c", "key": "k"}"#, "", "only lower-case letters and digits"),
    ("azurerm", r#"{"endpoint": "https://a.test"}"#, "", "does not support endpoint"),
    ("azurerm", r#"{"key": "my%20app"}"#, "", "key may not hold %"),
    ("azurerm", r#"{"key": "a\\b"}"#, "", "key may not hold %"),
    ("azurerm", AZURE, "", "Set one of use_azuread_auth, access_key"),
    ("azurerm", AZURE, "ARM_ACCESS_KEY=hunter2!", "access_key is not in base64"),
    ("azurerm", AZURE, "ARM_USE_AZUREAD=yes", "use_azuread_auth must be true or false"),
    ("azurerm", AZURE, "ARM_USE_AZUREAD=1 ARM_USE_CLI=0", "no way to sign in"),
    ("azurerm", AZURE, "ARM_SAS_TOKEN=hunter2 ARM_ENVIRONMENT=german", "environment must be public"),
    ("azurerm", AZURE, "ARM_SAS_TOKEN=hunter2 ARM_USE_DNS_ZONE_ENDPOINT=true", "needs resource_group_name"),

    ("kubernetes", "{}", "", "secret_suffix is required"),
    ("kubernetes", r#"{"secret_suffix": "app-1"}"#, "", "must not end in a hyphen and a number"),
    ("kubernetes", r#"{"secret_suffix": "a,b"}"#, "", "secret_suffix may have only"),
    ("kubernetes", r#"{"secret_suffix": "s", "labels": {"tfstate": "no"}}"#, "", "labels must not set tfstate"),
    ("kubernetes", r#"{"secret_suffix": "s", "exec": {"command": "c"}}"#, "", "exec.api_version is required"),
    ("kubernetes", SUFFIX, "KUBE_NAMESPACE=../a", "namespace may have only"),
    ("kubernetes", SUFFIX, "KUBECONFIG=config", "No cluster is chosen"),
    ("kubernetes", SUFFIX, "KUBE_CONFIG_PATH=absent", "There is no kubeconfig at"),
    ("kubernetes", SUFFIX, "KUBE_HOST=a.test KUBE_TOKEN=hunter2 KUBE_USER=me", "only one of token and username"),
    ("kubernetes", SUFFIX, "KUBE_HOST=a.test KUBE_CLIENT_KEY_DATA=hunter2", "Set both client_certificate and client_key"),
    ("kubernetes", SUFFIX, "KUBE_HOST=a.test KUBE_CLUSTER_CA_CERT_DATA=hunter2", "not in PEM form"),
    ("kubernetes", SUFFIX, "KUBE_HOST=a.test KUBE_PROXY_URL=socks4://me:hunter2@p.test", "proxy_url is not"),
    ("kubernetes", SUFFIX, "KUBE_HOST=localhost KUBE_PROXY_URL=http://p.test", "a server on loopback"),

    ("http", "{}", "", "address is required"),
    ("http", r#"{"address": "ftp://me:hunter2@a.test"}"#, "", "address must be an http or https URL"),
    ("http", r#"{"address": "http://a.test", "lock_address": "lock"}"#, "", "lock_address must be"),
    ("http", r#"{"address": "http://a.test", "update_method": "P T"}"#, "", "update_method is not an HTTP method"),
    ("http", r#"{"address": "http://a.test", "retry_max": -1}"#, "", "retry_max is not valid"),
    ("http", r#"{"address": "http://a.test"}"#, "TF_HTTP_RETRY_WAIT_MIN=soon", "retry_wait_min is not valid"),
    ("http", r#"{"address": "http://a.test", "client_private_key_pem": "hunter2"}"#, "", "Set both"),
    ("http", r#"{"address": "http://a.test", "client_ca_certificate_pem": "hunter2"}"#, "", "not in PEM form"),
    ("http", r#"{"address": "http://a.test", "headers": {"X A": "b"}}"#, "", r#"does not allow, in "X A""#),
    ("http", r#"{"address": "http://a.test", "headers": {"A": "hunter2\n"}}"#, "", r#"does not allow, in "A""#),
    ("http", r#"{"address": "https://a.test"}"#, "HTTPS_PROXY=socks4://p.test", "SOCKS"),
    ("http", r#"{"address": "http://a.test"}"#, "http_proxy=socks4://p.test", "SOCKS"),

    ("pg", r#"{"conn_str": "password='hunter2"}"#, "", "conn_str is not a valid connection string"),
    ("pg", r#"{"conn_str": "password=hunter2 service=main"}"#, "", "service is not supported"),
    ("pg", r#"{"conn_str": "sslrootcert='-----BEGIN hunter2'"}"#, "", "needs sslinline=true"),
    ("pg", r#"{"conn_str": "postgres://a.test?sslmode=always"}"#, "", r#"no sslmode "always""#),
    ("pg", r#"{"conn_str": "sslmode=verify-ca sslrootcert=absent.pem"}"#, "", "absent.pem"),
    ("pg", "{}", "PGPORT=high", "PGPORT is not a port number"),
    ("pg", "{}", "PGSERVICE=main", "PGSERVICE is not supported"),

    ("remote", r#"{"organization": "o", "token": "hunter2"}"#, "", "hostname is required, and has no default"),
    ("remote", r#"{"hostname": "https://me:hunter2@a.test"}"#, "", "with no scheme or path"),
    ("remote", r#"{"hostname": "a.test"}"#, "TF_CLOUD_ORGANIZATION=o", "organization is required"),
    ("remote", r#"{"hostname": "a.test", "organization": "o"}"#, "", "either name or prefix"),
    ("remote", r#"{"hostname": "a.test", "organization": "o", "workspaces": {"name": "a", "prefix": "b"}}"#, "", "either name or prefix"),
    ("remote", r#"{"workspaces": {"tags": ["a"]}}"#, "", "has no setting workspaces.tags"),
    ("cloud", r#"{"organization": "o"}"#, "TF_CLOUD_HOSTNAME=a.test", "Set name or tags"),
    ("cloud", r#"{"organization": "o", "workspaces": {"name": "a", "tags": {"value": ["b"]}}}"#, "TF_CLOUD_HOSTNAME=a.test", "only one of name and tags"),
    ("cloud", r#"{"organization": "o", "workspaces": {"tags": {"value": "b"}}}"#, "TF_CLOUD_HOSTNAME=a.test", "a list or a map of strings"),

    ("s3", r#"{"key": "k"}"#, "", "bucket is required"),
    ("s3", r#"{"bucket": "b"}"#, "", "key is required"),
    ("s3", r#"{"bucket": "b", "key": "k"}"#, "", "region is required"),
    ("s3", r#"{"bucket": "b", "key": "/k"}"#, "", "must not start or end with /"),
    ("s3", r#"{"bucket": "b", "key": "k", "workspace_key_prefix": "env/"}"#, "", "must not start or end with /"),
    ("s3", r#"{"bucket": "b", "key": "k", "retry_mode": "legacy"}"#, "", "retry_mode must be"),
    ("s3", r#"{"bucket": "b", "key": "k", "region": "a.test/"}"#, "", "is not the name of a region"),
    ("s3", r#"{"bucket": "arn:aws:s3:r:1:accesspoint/a", "key": "k"}"#, "AWS_REGION=r", "cannot be an ARN"),
    ("s3", r#"{"bucket": "b", "key": "k", "profile": "work"}"#, "", r#"profile "work" is not in"#),
    ("s3", r#"{"assume_role": {"arn": "a"}}"#, "", "has no setting assume_role.arn"),
    ("s3", r#"{"bucket": "b", "key": "k"}"#, "AWS_REGION=r AWS_SECRET_ACCESS_KEY=hunter2", "Set both AWS_ACCESS_KEY_ID"),
    ("s3", r#"{"bucket": "b", "key": "k", "secret_key": "hunter2"}"#, "AWS_REGION=r", "Set both access_key and secret_key"),
    ("s3", r#"{"bucket": "b", "key": "k", "assume_role": {}}"#, "AWS_REGION=r", "assume_role.role_arn is required"),
    ("s3", r#"{"bucket": "b", "key": "k", "assume_role": {"role_arn": "a", "duration": "-1h"}}"#, "AWS_REGION=r", "duration is out of range"),
    ("s3", r#"{"bucket": "b", "key": "k", "https_proxy": "socks4://p.test"}"#, "AWS_REGION=r", "SOCKS"),
    ("s3", r#"{"bucket": "b", "key": "k", "encrypt": true, "sse_customer_key": "hunter2"}"#, "AWS_REGION=r", "32 bytes in base64"),
];

#[test]
fn wrong_settings_are_refused_by_name() {
    for (kind, json, variables, words) in REFUSALS {
        let Err(error) = open(kind, json, variables) else { panic!("{kind} took {json}") };
        let text = error.to_string();
        assert!(text.contains(words) && !text.contains("hunter2"), "{kind} {json}: {text}");
    }
}

/// A backend, its settings, the environment, a workspace, and the location of that state.
#[rustfmt::skip]
const LOCATIONS: &[(&str, &str, &str, &str, &str)] = &[
    ("gcs", r#"{"bucket": "b"}"#, "", "default", "gs://b/default.tfstate"),
    ("gcs", r#"{"bucket": "b", "prefix": "/a//b/./c/.."}"#, "", "w", "gs://b/a/b/w.tfstate"),

    ("azurerm", AZURE, "ARM_SAS_TOKEN=hunter2", "default", "a.blob.core.windows.net/c/k"),
    ("azurerm", AZURE, "ARM_USE_AZUREAD=1 ARM_ENVIRONMENT=china", "w", "a.blob.core.chinacloudapi.cn/c/kenv:w"),
    ("azurerm", AZURE, "ARM_USE_AZUREAD=1 ARM_METADATA_HOSTNAME=m.test", "w", "a@m.test/c/kenv:w"),

    ("kubernetes", SUFFIX, "KUBE_HOST=a.test:6443", "default", "https://a.test:6443 default/tfstate-default-s"),
    ("kubernetes", SUFFIX, "KUBE_HOST=https://me:hunter2@a.test/k/ KUBE_NAMESPACE=n", "w", "https://a.test/k n/tfstate-w-s"),

    ("http", r#"{"address": "https://me:hunter2@a.test/s?token=hunter2"}"#, "", "default", "https://a.test/s"),
    ("http", "{}", "TF_HTTP_ADDRESS=http://b.test/s", "default", "http://b.test/s"),
    ("http", r#"{"address": "http://a.test/s"}"#, "TF_HTTP_ADDRESS=http://b.test/s", "default", "http://a.test/s"),
    ("http", r#"{"address": ""}"#, "TF_HTTP_ADDRESS=http://b.test/s", "default", "http://b.test/s"),

    ("pg", r#"{"conn_str": "postgres://me:hunter2@a.test/db"}"#, "", "default", r#"postgres://a.test:5432/db "terraform_remote_state"."states" default"#),
    ("pg", r#"{"conn_str": "postgres://me@srv:P@ss@a.test"}"#, "PGPORT=1", "w", r#"postgres://a.test:1/me@srv "terraform_remote_state"."states" w"#),
    ("pg", r#"{"conn_str": "postgres://a.test/db"}"#, "PGPORT=1", "w", r#"postgres://a.test:1/db "terraform_remote_state"."states" w"#),
    ("pg", r#"{"conn_str": "postgres://a.test:2/db"}"#, "PGPORT=1", "w", r#"postgres://a.test:2/db "terraform_remote_state"."states" w"#),
    ("pg", r#"{"conn_str": "host=a.test user=me", "schema_name": "a\"b"}"#, "PGHOST=b.test", "w", r#"postgres://a.test:5432/me "a""b"."states" w"#),
    ("pg", r#"{"table_name": "t"}"#, "PGHOST=b.test PGDATABASE=db PG_SCHEMA_NAME=s", "w", r#"postgres://b.test:5432/db "s"."t" w"#),
    ("pg", "{}", "PG_CONN_STR=postgres://c.test/db", "w", r#"postgres://c.test:5432/db "terraform_remote_state"."states" w"#),

    ("remote", r#"{"hostname": "A.test:443", "organization": "o", "workspaces": {"name": "n"}}"#, "TF_CLOUD_HOSTNAME=b.test", "default", "a.test/o/n"),
    ("remote", r#"{"organization": "o", "workspaces": [{"prefix": "p-"}]}"#, "TF_CLOUD_HOSTNAME=b.test:8443", "w", "b.test:8443/o/p-w"),
    ("cloud", r#"{"hostname": "a.test", "organization": "o", "workspaces": {"tags": {"value": ["t"]}}}"#, "TF_CLOUD_ORGANIZATION=p", "w", "a.test/o/w"),
    ("cloud", "{}", "TF_CLOUD_HOSTNAME=a.test TF_CLOUD_ORGANIZATION=o TF_WORKSPACE=w", "w", "a.test/o/w"),

    ("s3", r#"{"bucket": "b", "key": "a/k", "region": "r"}"#, "", "default", "s3://b/a/k"),
    ("s3", r#"{"bucket": "b", "key": "a/k"}"#, "AWS_DEFAULT_REGION=r", "w", "s3://b/env:/w/a/k"),
    ("s3", r#"{"bucket": "b", "key": "k", "workspace_key_prefix": "p"}"#, "AWS_REGION=r", "w", "s3://b/p/w/k"),
    ("s3", r#"{"bucket": "b", "key": "k", "workspace_key_prefix": ""}"#, "AWS_REGION=r", "w", "s3://b/w/k"),
];

#[test]
fn settings_win_over_variables_and_lead_to_one_state() {
    for (kind, json, variables, workspace, location) in LOCATIONS {
        let store =
            open(kind, json, variables).unwrap().store(workspace, &LocalFiles::default()).unwrap();
        assert_eq!(store.location(), *location, "{kind} {json} {variables}");
    }
}

#[test]
fn local_paths_start_from_the_projects_folder() {
    for (json, workspace, path) in [
        ("{}", "default", "project/terraform.tfstate"),
        ("{}", "w", "project/terraform.tfstate.d/w/terraform.tfstate"),
        (r#"{"path": "a/s"}"#, "default", "project/a/s"),
        (r#"{"path": "a/s", "workspace_dir": "d"}"#, "w", "project/d/w/terraform.tfstate"),
    ] {
        let backend = open("local", json, "").unwrap();
        assert_eq!(backend.local_path(workspace).unwrap(), Path::new(path), "{json}");
    }
}

#[test]
fn two_remote_states_never_share_a_journal() {
    let journal = |(kind, json): (&str, &str)| {
        let backend = open(kind, json, "AWS_REGION=r").unwrap();
        backend.store("default", &LocalFiles::default()).unwrap().placement().unwrap().journal
    };
    let journals = [
        ("http", r#"{"address": "http://a.test/s?id=1"}"#),
        ("http", r#"{"address": "http://a.test/s?id=2"}"#),
        ("gcs", r#"{"bucket": "b"}"#),
        ("gcs", r#"{"bucket": "b", "storage_custom_endpoint": "https://a.test/storage/v1/"}"#),
        ("s3", r#"{"bucket": "b", "key": "k"}"#),
        ("s3", r#"{"bucket": "b", "key": "k", "endpoints": {"s3": "a.test"}}"#),
        ("s3", r#"{"bucket": "b", "key": "k", "endpoints": {"s3": "b.test"}}"#),
    ]
    .map(journal);
    assert_eq!(std::collections::BTreeSet::from(journals.clone()).len(), journals.len());
}

#[test]
fn a_declaration_converts_each_value_to_its_type() {
    let text = Value::string;
    for (name, value, outcome) in [
        ("encrypt", text("true"), Ok(r#"{"encrypt":true}"#)),
        ("max_retries", text("3"), Ok(r#"{"max_retries":3}"#)),
        ("bucket", Value::bool(true), Ok(r#"{"bucket":"true"}"#)),
        ("bucket", Value::null(Type::String), Ok("{}")),
        ("endpoints", Value::object([("s3", text("a"))]), Ok(r#"{"endpoints":{"s3":"a"}}"#)),
        ("encrypt", text("hunter2"), Err("encrypt must be of type bool.")),
        ("bucket", Value::unknown(Type::String), Err("Every setting must be known and finite.")),
    ] {
        let mut declaration = Declaration::new("s3").unwrap();
        let settings = declaration.set(name, &value).and_then(|()| declaration.settings());
        let found = settings.map(|it| it.as_json().to_string()).map_err(|it| it.detail.clone());
        assert_eq!(found.as_deref().map_err(String::as_str), outcome, "{name}");
    }
}

#[test]
fn an_s3_workspace_whose_key_has_two_readings_is_refused() {
    for json in [
        r#"{"bucket": "b", "key": "./k"}"#,
        r#"{"bucket": "b", "key": "k", "workspace_key_prefix": "./envs"}"#,
    ] {
        let backend = open("s3", json, "AWS_REGION=r").unwrap();
        let store = |workspace| backend.store(workspace, &LocalFiles::default()).map(drop);
        store("default").unwrap();
        assert!(store("w").unwrap_err().to_string().contains("where Terraform keeps it"));
    }
}
