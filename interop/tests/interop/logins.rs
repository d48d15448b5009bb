//! `login` and `logout` store what Terraform's do.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::digest::{SHA256, digest};
use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project, Running};
use crate::messages::{Reply, Request};
use crate::relay::Relay;
use crate::stores::Store;
use crate::stores::tfe::{HOST, TOKEN_VARIABLE};

const FILE: &str = "../.terraform.d/credentials.tfrc.json";

under!([terraform, trueform]: oauth_stores_a_token_beside_the_others, a_helper_keeps_a_pasted_token);

/// Starts `login`, and gives it this answer. Its next line is the file `pasted`, once there is one.
fn login(project: &Project, answer: &str) -> Running {
    let next = "until [ -e pasted -o -e ended ]; do sleep 0.05; done; cat pasted 2>/dev/null";
    let run = format!("TF_INPUT=1 \"$0\" login {HOST}; status=$?; touch ended; exit $status");
    let script = format!("rm -f pasted ended; (echo {answer}; {next}) | ({run})");
    let program = project.cli.program();
    project.spawn_program(Path::new("sh"), &["-c", &script, program.to_str().unwrap()])
}

/// Terraform drops whatever is typed ahead of its question.
fn paste(project: &Project, token: &str) -> Running {
    let running = login(project, "yes");
    running.wait_until("showed the page", || running.output().contains("/app/settings/tokens"));
    project.write("draft", &format!("{token}\n"));
    fs::rename(project.path("draft"), project.path("pasted")).unwrap();
    running
}

fn stored(project: &Project) -> Json {
    serde_json::from_str(&project.read(FILE)).unwrap()
}

/// To read the fields of a query.
fn with_query(url: String) -> Request {
    Request { method: "GET".into(), url, headers: Vec::new(), body: Vec::new() }
}

/// A host with `login.v1`, and the page that the CLI has asked the user to visit.
struct OAuthHost {
    relay: Relay,
    page: Arc<Mutex<Option<Request>>>,
}

impl OAuthHost {
    fn start() -> Self {
        let page = Arc::<Mutex<Option<Request>>>::default();
        let visited = page.clone();
        let relay = Relay::start(move |request| {
            if request.method == "GET" {
                let offer = json!({
                    "client": "cli", "authz": "/authorize?tenant=1", "token": "/token",
                    "scopes": ["read", "write"], "ports": [10000, 10010],
                });
                return Reply::json(&json!({ "login.v1": offer }));
            }
            let form = with_query(format!("?{}", String::from_utf8_lossy(&request.body)));
            let page = visited.lock().unwrap().clone().unwrap();
            let verifier = form.query("code_verifier").unwrap();
            let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
            assert_eq!(page.query("code_challenge"), Some(challenge));
            assert_eq!(page.query("redirect_uri"), form.query("redirect_uri"));
            assert_eq!(form.query("grant_type").unwrap(), "authorization_code");
            if form.query("code").unwrap() != "a code" {
                return Reply::json(&json!({ "error": "invalid_grant" })).with_status(400);
            }
            Reply::json(&json!({ "access_token": "hunter2", "token_type": "bearer" }))
        });
        Self { relay, page }
    }

    /// Comes back to the CLI as a browser would. `STATE` in `query` stands for the CLI's own.
    fn come_back(&self, running: &Running, query: &str) -> String {
        running.wait_until("showed the page", || running.output().contains("state="));
        let output = running.output().0;
        let url = output.split_whitespace().find(|word| word.contains("/authorize?tenant=1&"));
        let page = with_query(url.unwrap().into());
        assert_eq!(page.query("scope").unwrap(), "read write");
        assert_eq!(page.query("code_challenge_method").unwrap(), "S256");
        let query = query.replace("STATE", &page.query("state").unwrap());
        let back = with_query(page.query("redirect_uri").unwrap());
        *self.page.lock().unwrap() = Some(page);
        let mut stream = TcpStream::connect(back.host().replace("localhost", "127.0.0.1")).unwrap();
        write!(stream, "GET {}?{query} HTTP/1.0\r\n\r\n", back.path()).unwrap();
        let mut answer = String::new();
        // Terraform may close its server before it has answered.
        let _ = stream.read_to_string(&mut answer);
        answer
    }
}

fn oauth_stores_a_token_beside_the_others(cli: Cli) {
    let host = OAuthHost::start();
    let mut project = Project::new(cli, "");
    project.env = host.relay.env();
    let others =
        json!({ "note": 1, "credentials": { "a.example.com": { "token": "t", "more": 2 } } });
    project.write(FILE, &others.to_string());
    let running = login(&project, "yes");
    host.come_back(&running, "code=a+code&state=STATE");
    running.finish(0).lacks("hunter2");
    let mut expected = others.clone();
    expected["credentials"][HOST] = json!({ "token": "hunter2" });
    assert_eq!(stored(&project), expected);
    assert_eq!(project.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    project.run(&["logout", "TFE.example.com"], 0);
    assert_eq!(stored(&project), others);
    project.run(&["logout", HOST], 0).has("No ");

    project.write("../.terraformrc", &format!("credentials {HOST:?} {{ token = \"t\" }}"));
    login(&project, "yes").finish(1);
    project.run(&["logout", HOST], 1);
}

#[test]
fn a_login_that_fails_stores_nothing() {
    let host = OAuthHost::start();
    let mut project = Project::new(Cli::Trueform, "");
    project.env = host.relay.env();
    project.run(&["login"], 1).has("HOSTNAME");
    project.run(&["login", "https://example.com"], 1).has("not a URL");
    project.run(&["login", HOST], 1).has("TF_TOKEN_");
    login(&project, "no").finish(1).has("Cancelled");
    for (query, words) in [("error=access_denied", "access_denied"), ("code=old", "invalid_grant")]
    {
        let running = login(&project, "yes");
        assert!(host.come_back(&running, "code=a+code&state=another").contains(" 400 "));
        host.come_back(&running, &format!("{query}&state=STATE"));
        running.finish(1).has(words);
    }
    assert!(!project.path(FILE).exists());
}

#[test]
fn a_pasted_token_is_checked_and_then_serves_both_tools() {
    let store = Store::remote();
    let mut project = Project::new(Cli::Trueform, "");
    store.configure(&mut project);
    paste(&project, "hunter2").finish(1).has("401").has(TOKEN_VARIABLE).lacks("hunter2");
    assert!(!project.path(FILE).exists());
    project.env.retain(|(name, _)| name != TOKEN_VARIABLE);
    paste(&project, " writer ").finish(0);
    project.init();
    project.cli = Cli::Terraform;
    project.run(&["plan"], 0);
}

fn a_helper_keeps_a_pasted_token(cli: Cli) {
    let store = Store::remote();
    let mut project = Project::new(cli, "");
    project.env = store.service().relay().env();
    let script = "#!/bin/sh\ncase $2 in get) echo {};; *) echo $* $(cat) >> ~/project/log;; esac\n";
    for (name, script) in
        [("", "#!/bin/sh\nfalse"), ("_v1.9.0", "#!/bin/sh\nfalse"), ("_v1.10.0", script)]
    {
        let helper = format!("../.terraform.d/plugins/terraform-credentials-vault{name}");
        project.write(&helper, script);
        fs::set_permissions(project.path(&helper), PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.write("../.terraformrc", r#"credentials_helper "vault" { args = ["team"] }"#);
    paste(&project, "writer").finish(0);
    project.run(&["logout", HOST], 0);
    assert_eq!(
        project.read("log"),
        format!("team store {HOST} {{\"token\":\"writer\"}}\nteam forget {HOST}\n")
    );
    assert!(!project.path(FILE).exists());
}
