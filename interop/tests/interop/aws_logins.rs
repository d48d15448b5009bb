//! Whom the `s3` backend signs as, and where it sends its requests, beside Terraform.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::harness::{Cli, Project};
use crate::messages::{Reply, Request};
use crate::relay::Relay;

const BOTH: [Cli; 2] = [Cli::Terraform, Cli::Trueform];
const NEVER: &str = "2099-01-01T00:00:00Z";

/// An empty bucket, and every service that gives out keys. The ID of a key tells how it was got.
struct Aws {
    relay: Relay,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Aws {
    fn start() -> Self {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let noted = requests.clone();
        let relay = Relay::start(move |request| {
            noted.lock().unwrap().push(request.clone());
            answer(request)
        });
        Self { relay, requests }
    }

    /// `variables` are `NAME=VALUE`, and `config` is the shared file. In all three, `@URL` is this
    /// server, and `@ROLE` begins the ARN of a role. `KEYS=X` in the file is the key whose ID is X.
    fn project(&self, cli: Cli, settings: &str, variables: &str, config: &str) -> Project {
        let fill = |text: &str| {
            let text = text.replace("@URL", &self.relay.url());
            let text = text.replace("@ROLE", "arn:aws:iam::123456789012:role/");
            text.replace("KEYS=", "aws_secret_access_key=hunter2\naws_access_key_id=")
        };
        let mut project = Project::new(cli, r#"resource "terraform_data" "one" {}"#);
        let block = format!(
            "bucket = \"states\"\nkey = \"k\"\nmax_retries = 2\nskip_credentials_validation = true\n\
             skip_requesting_account_id = true\n{}",
            fill(settings)
        );
        project.write("backend.tf", &format!("terraform {{\nbackend \"s3\" {{\n{block}\n}}\n}}"));
        project.write("../.aws/config", &fill(config));
        project.write("token", "oidc");
        project.write("other", &fill("[default]\nKEYS=other"));
        let keys = json!({ "Version": 1, "AccessKeyId": "process", "SecretAccessKey": "hunter2" });
        project.write("keys.json", &keys.to_string());
        // The name is the SHA-1 of `corp`.
        let sso = json!({ "accessToken": "portal", "expiresAt": NEVER });
        project.write(
            "../.aws/sso/cache/ee0bfd2552fbd840c02cc48b6e823320543c450f.json",
            &sso.to_string(),
        );
        project.env = self.relay.env();
        let all =
            format!("AWS_REGION=us-east-1 AWS_EC2_METADATA_SERVICE_ENDPOINT=@URL {variables}");
        for (name, value) in fill(&all).split_whitespace().map(|it| it.split_once('=').unwrap()) {
            project.env.push((name.into(), value.into()));
        }
        project
    }

    /// What `part` gives for the requests to the bucket since the last call.
    fn seen(&self, part: impl Fn(&Request) -> String) -> Vec<String> {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        let parts: BTreeSet<_> = requests.iter().filter(|it| is_for_s3(it)).map(part).collect();
        parts.into_iter().collect()
    }
}

fn is_for_s3(request: &Request) -> bool {
    request.header("Authorization").is_some_and(|it| it.contains("/s3/aws4_request"))
}

fn signer(request: &Request) -> String {
    let header = request.header("Authorization").unwrap_or_default();
    header.split(['=', '/']).nth(1).unwrap_or_default().into()
}

/// A request whose query is the form that `request` holds.
fn form(request: &Request) -> Request {
    Request { url: format!("?{}", String::from_utf8_lossy(&request.body)), ..request.clone() }
}

fn answer(request: &Request) -> Reply {
    let machine = |id: &str| {
        let keys = json!({ "Code": "Success", "AccessKeyId": id, "SecretAccessKey": "hunter2", "Token": "t", "Expiration": NEVER });
        Reply::json(&keys)
    };
    match &*request.path() {
        _ if request.query("list-type").is_some() => Reply::bytes("<ListBucketResult/>"),
        _ if is_for_s3(request) && request.method == "PUT" => Reply::empty(200),
        _ if is_for_s3(request) => {
            Reply::bytes("<Error><Code>NoSuchKey</Code></Error>").with_status(404)
        }
        "/container" => machine("container"),
        "/latest/api/token" => {
            Reply::bytes("t").with_header("x-aws-ec2-metadata-token-ttl-seconds", "21600")
        }
        "/latest/meta-data/iam/security-credentials/" => Reply::bytes("role"),
        "/latest/meta-data/iam/security-credentials/role" => machine("instance"),
        "/federation/credentials" => {
            let id = format!("{}-at-{}", request.query("role_name").unwrap(), request.host());
            let keys = json!({ "accessKeyId": id, "secretAccessKey": "hunter2", "sessionToken": "t", "expiration": 4_000_000_000_000u64 });
            Reply::json(&json!({ "roleCredentials": keys }))
        }
        "/" => assume(request, "", NEVER),
        _ => Reply::empty(404),
    }
}

fn assume(request: &Request, suffix: &str, expiry: &str) -> Reply {
    let form = form(request);
    let (action, arn) = (form.query("Action").unwrap(), form.query("RoleArn").unwrap());
    let role = arn.rsplit('/').next().unwrap();
    if role == "denied" {
        let refusal = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>";
        return Reply::bytes(refusal).with_status(403);
    }
    let holder = form.query("WebIdentityToken").unwrap_or(signer(request));
    Reply::bytes(format!(
        "<{action}Response><{action}Result><AssumedRoleUser><Arn>{arn}</Arn></AssumedRoleUser>\
         <Credentials><AccessKeyId>{holder}-as-{role}{suffix}</AccessKeyId>\
         <SecretAccessKey>hunter2</SecretAccessKey><SessionToken>t</SessionToken>\
         <Expiration>{expiry}</Expiration></Credentials></{action}Result></{action}Response>"
    ))
}

const KEYS: &str = "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=hunter2";
const CONTAINER: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI=@URL/container";
const WEB: &str = "AWS_ROLE_ARN=@ROLEweb AWS_WEB_IDENTITY_TOKEN_FILE=token";
const WORK: &str = "AWS_PROFILE=work";
const NAMED: &str = "profile = \"work\"";
const SSO: &str = "[default]\nsso_session=corp\nsso_account_id=1\nsso_role_name=admin\n\
                   [sso-session corp]\nsso_region=eu-west-1\nsso_start_url=https://corp.test";

/// Settings, variables, the shared file, and the key that signs. If there is none, `init` fails.
#[rustfmt::skip]
const LOGINS: &[(&str, &[&str], &str, Option<&str>)] = &[
    // The order of the sources.
    ("access_key = \"own\"\nsecret_key = \"s\"", &[KEYS], "", Some("own")),
    (NAMED, &[KEYS, WEB], "[profile work]\nKEYS=work", Some("work")),
    ("", &[KEYS, WEB, WORK], "[profile work]\nKEYS=work", Some("env")),
    ("", &[WEB, WORK], "[profile work]\nKEYS=work", Some("oidc-as-web")),
    ("", &["AWS_DEFAULT_PROFILE=work", CONTAINER], "[default]\nKEYS=default\n[profile work]\nKEYS=work", Some("work")),
    (NAMED, &[CONTAINER], "[profile work]\nregion=us-east-1", Some("container")),
    ("", &[], "", Some("instance")),
    ("shared_credentials_files = [\"absent\", \"other\"]", &[], "[default]\nKEYS=default", Some("other")),

    // Profiles.
    ("", &[], "[default] # mine\nstray\n  aws_access_key_id = \"indented\"\n  aws_secret_access_key: s # old\r\n", Some("indented")),
    ("", &[], "[default]\ncredential_process=cat keys.json", Some("process")),
    ("", &[], "[default]\ncredential_process=cat keys.json\nKEYS=default", Some("default")),
    ("", &[], SSO, Some("admin-at-portal.sso.eu-west-1.amazonaws.com")),
    ("endpoints = { sso = \"https://sso.test\" }", &[], SSO, Some("admin-at-sso.test")),

    // Roles.
    ("", &[], "[default]\nrole_arn=@ROLEa\nsource_profile=default\nKEYS=default", Some("default-as-a")),
    ("", &[CONTAINER], "[default]\nrole_arn=@ROLEa\ncredential_source=EcsContainer", Some("container-as-a")),
    ("", &[], "[default]\nrole_arn=@ROLEa\nweb_identity_token_file=token", Some("oidc-as-a")),
    ("assume_role = { role_arn = \"@ROLEc\" }", &[], "[default]\nrole_arn=@ROLEb\nsource_profile=one\nKEYS=default\n[profile one]\nrole_arn=@ROLEa\nsource_profile=two\n[profile two]\ncredential_process=cat keys.json", Some("process-as-a-as-b-as-c")),
    ("assume_role_with_web_identity = { role_arn = \"@ROLEa\", web_identity_token = \"given\" }", &[KEYS], "", Some("given-as-a")),

    // A source that is configured and fails gives way to no other.
    ("", &[WORK, CONTAINER], "[profile wrok]", None),
    ("", &[CONTAINER], "[default]\ncredential_process=false", None),
    ("", &[CONTAINER, WEB, "AWS_ROLE_ARN=@ROLEdenied"], "", None),
    ("", &["AWS_CONTAINER_CREDENTIALS_FULL_URI=@URL/absent"], "", None),
    ("", &[CONTAINER], "[default]\nrole_arn=@ROLEa\nsource_profile=one\n[profile one]\nregion=us-east-1", None),
    ("", &[CONTAINER], "[default]\nrole_arn=@ROLEa\nsource_profile=default\nmfa_serial=1\nKEYS=default", None),
    ("", &[], "[default]\nrole-arn=@ROLEa\nsource_profile=one\n[profile one]\nKEYS=one", None),
    ("", &[CONTAINER], "[default]\ncredential_source=EcsContainer", None),
    ("skip_metadata_api_check = true", &[], "", None),
];

#[test]
fn both_tools_choose_the_same_identity() {
    let aws = Aws::start();
    for cli in BOTH {
        for (settings, variables, config, key) in LOGINS {
            let project = aws.project(cli, settings, &variables.join(" "), config);
            project.init_with(&[], i32::from(key.is_none())).lacks("hunter2");
            assert_eq!(
                aws.seen(signer),
                key.as_slice(),
                "{cli:?}: {settings} {variables:?} {config}"
            );
        }
    }
}

/// Settings, variables, the shared file, and the host that the bucket is asked for at.
#[rustfmt::skip]
const HOSTS: &[(&str, &str, &str, &str)] = &[
    ("use_fips_endpoint = false", "AWS_USE_FIPS_ENDPOINT=true", "", "states.s3-fips.us-east-1.amazonaws.com"),
    ("use_fips_endpoint = true", "AWS_USE_DUALSTACK_ENDPOINT=true", "", "states.s3-fips.dualstack.us-east-1.amazonaws.com"),
    ("region = \"cn-north-1\"", "", "[default]\nuse_dualstack_endpoint=true", "states.s3.dualstack.cn-north-1.amazonaws.com.cn"),
    ("region = \"eusc-de-east-1\"", "", "", "states.s3.eusc-de-east-1.amazonaws.eu"),
    ("", "", "[default]\nendpoint_url=https://all.test\nservices=own\n[services own]\ns3 =\n  endpoint_url=https://own.test", "states.own.test"),
    ("", "AWS_ENDPOINT_URL=https://all.test AWS_ENDPOINT_URL_S3=https://own.test", "", "states.own.test"),
    ("retry_mode = \"adaptive\"", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true", "[default]\nendpoint_url=https://all.test", "states.s3.us-east-1.amazonaws.com"),
];

#[test]
fn both_tools_ask_the_same_host() {
    let aws = Aws::start();
    for cli in BOTH {
        for (settings, variables, config, host) in HOSTS {
            aws.project(cli, settings, &format!("{KEYS} {variables}"), config).init();
            assert_eq!(aws.seen(|it| it.host().into()), [*host], "{cli:?}: {settings} {variables}");
        }
    }
}

#[test]
fn both_tools_ask_for_the_same_role() {
    const ROLE: &str = r#"sts_region = "eu-west-1"
    assume_role = {
      role_arn = "@ROLEa", session_name = "ci", duration = "1h30m", external_id = "outside"
      policy = "{}", policy_arns = ["arn:aws:iam::aws:policy/p"], source_identity = "someone"
      tags = { team = "ops" }, transitive_tag_keys = ["team"]
    }"#;
    let aws = Aws::start();
    let [theirs, ours] = BOTH.map(|cli| {
        aws.project(cli, ROLE, KEYS, "").init();
        let request = std::mem::take(&mut *aws.requests.lock().unwrap()).remove(0);
        let body = String::from_utf8_lossy(&request.body);
        (request.host().to_owned(), body.split('&').map(String::from).collect::<BTreeSet<_>>())
    });
    assert_eq!(ours, theirs);
}

#[test]
fn credentials_are_renewed_when_they_run_out_or_are_called_expired() {
    for (expiry, is_refused) in [("2000-01-01T00:00:00Z", false), (NEVER, true)] {
        let aws = Aws::start();
        let project =
            aws.project(Cli::Trueform, "assume_role = { role_arn = \"@ROLEa\" }", KEYS, "");
        project.init();
        aws.seen(signer);
        let issued = AtomicUsize::new(0);
        aws.relay.intercept(move |request, handler| {
            if !is_for_s3(&request) {
                let count = issued.fetch_add(1, Ordering::Relaxed);
                return Some(assume(&request, &count.to_string(), expiry));
            }
            if is_refused && request.method == "PUT" && signer(&request) == "env-as-a0" {
                return Some(
                    Reply::bytes("<Error><Code>ExpiredToken</Code></Error>").with_status(400),
                );
            }
            Some(handler(&request))
        });
        project.apply();
        assert_eq!(aws.seen(signer)[..2], ["env-as-a0", "env-as-a1"]);
    }
}

#[test]
fn keys_that_a_login_tool_has_replaced_are_read_again() {
    let aws = Aws::start();
    let project = aws.project(Cli::Trueform, "", "", "[default]\nKEYS=old");
    let file = project.path("../.aws/config");
    aws.relay.intercept(move |request, handler| {
        if signer(&request) != "old" {
            return Some(handler(&request));
        }
        std::fs::write(&file, "[default]\naws_access_key_id=new\naws_secret_access_key=s").unwrap();
        Some(Reply::bytes("<Error><Code>ExpiredToken</Code></Error>").with_status(400))
    });
    project.init();
    assert_eq!(aws.seen(signer), ["new"]);
}
