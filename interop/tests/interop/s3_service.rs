//! The `s3` backend against a service that throttles, denies and redirects as AWS does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::harness::{Cli, Project};
use crate::messages::{Reply, Request};
use crate::stores::{S3, Store};

const ONE: &str = r#"resource "terraform_data" "one" {}"#;
/// Its second resource is begun only once the first is made, and never ends.
const UNENDING: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" { command = "sleep 60" }
}"#;

fn s3_error(status: u16, code: &str) -> Reply {
    Reply::bytes(format!("<Error><Code>{code}</Code></Error>")).with_status(status)
}

fn changes_table(request: &Request) -> bool {
    request.header("X-Amz-Target").is_some_and(|action| !action.ends_with("GetItem"))
}

fn is_for_digest(request: &Request) -> bool {
    request.header("X-Amz-Target").is_some() && request.json().to_string().contains("-md5")
}

/// Has `fault` answer in the service's place, wherever it gives a reply.
fn inject(store: &Store, fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
    let service = store.service();
    service.relay().intercept(move |it, handler| fault(&it).or_else(|| Some(handler(&it))));
}

fn terraform_finds_nothing_to_do(store: &Store, project: &mut Project) {
    store.service().relay().stop_intercepting();
    let cli = std::mem::replace(&mut project.cli, Cli::Terraform);
    project.plans_nothing();
    project.cli = cli;
}

#[test]
fn a_run_writes_to_the_table_once_more_than_terraform_does() {
    const SLOW: &str = r#"resource "terraform_data" "it" {
      count = 3
      provisioner "local-exec" { command = "sleep ${count.index * 1.5}" }
    }"#;
    let store = Store::dynamodb();
    let mut project = store.project(Cli::Trueform, SLOW);
    project.run(&["apply", "-auto-approve", "-target=terraform_data.it[0]", "-lock=false"], 0);
    let writes = Arc::new(AtomicUsize::new(0));
    let counted = writes.clone();
    inject(&store, move |request| {
        counted.fetch_add(changes_table(request).into(), Ordering::Relaxed);
        None
    });
    project.apply();
    // Terraform's three are the lock, the digest and the unlock. Ours first deletes the digest.
    assert_eq!(writes.load(Ordering::Relaxed), 4);
    terraform_finds_nothing_to_do(&store, &mut project);
}

#[test]
fn a_kill_leaves_no_digest_that_terraform_rejects() {
    let store = Store::dynamodb();
    let (project, witness) =
        (store.project(Cli::Trueform, ONE), store.project(Cli::Terraform, ONE));
    project.apply();
    project.write("more.tf", UNENDING);
    let mut running = project.spawn(&["apply", "-auto-approve"]);
    let is_stored = || witness.spawn(&["state", "list"]).wait().1.contains("first");
    running.wait_until("stored the first", is_stored);
    running.kill();
    witness.run(&["state", "list"], 0).has("first");
}

#[test]
fn a_digest_that_cannot_be_changed_keeps_no_state_out_and_is_reported() {
    let store = Store::dynamodb();
    let mut project = store.project(Cli::Trueform, ONE);
    project.apply();
    project.edit("one", "two");
    inject(&store, |request| {
        let denial = Reply::bytes(r#"{"__type": "AccessDeniedException"}"#).with_status(400);
        (changes_table(request) && is_for_digest(request)).then_some(denial)
    });
    let cure = r#"aws dynamodb delete-item --table-name locks --key '{"LockID":{"S":"states/a b/é.tfstate-md5"}}'"#;
    project.apply_fails().has("digest in DynamoDB is stale").has(cure);
    project.run(&["plan"], 1).has(cure);
    let key = "{'LockID': {'S': 'states/a b/é.tfstate-md5'}}";
    let moto = &store.server::<S3>().moto;
    moto.python(&format!("client('dynamodb').delete_item(TableName='locks', Key={key})"));
    terraform_finds_nothing_to_do(&store, &mut project);
}

#[test]
fn a_table_that_stops_answering_keeps_no_state_out() {
    let store = Store::dynamodb();
    let project = store.project(Cli::Trueform, UNENDING);
    let (path, is_written) = (project.path("held"), Arc::new(AtomicBool::new(false)));
    project.edit(
        r#""first" {}"#,
        "\"first\" {\nprovisioner \"local-exec\" { command = \"touch held\" }\n}",
    );
    let noted = is_written.clone();
    inject(&store, move |request| {
        let has_result = String::from_utf8_lossy(&request.body).contains("\"second\"");
        noted.fetch_or(request.method == "PUT" && has_result, Ordering::Relaxed);
        let throttle = Reply::bytes(r#"{"__type": "ThrottlingException"}"#).with_status(400);
        (path.exists() && request.header("X-Amz-Target").is_some()).then_some(throttle)
    });
    let mut running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("stored the state", || is_written.load(Ordering::Relaxed));
    running.kill();
}

on!([s3, dynamodb]: an_unlock_whose_reply_is_lost_leaves_the_next_lock_alone);

fn an_unlock_whose_reply_is_lost_leaves_the_next_lock_alone(store: &Store) {
    let project = store.project(Cli::Trueform, ONE);
    let taking = std::sync::Mutex::new(None);
    store.service().relay().intercept(move |request, handler| {
        let reply = handler(&request);
        let action = request.header("X-Amz-Target").unwrap_or_default();
        let mut taking = taking.lock().unwrap();
        if request.method == "PUT" || action.ends_with("PutItem") {
            *taking = Some(request);
        } else if (request.method == "DELETE" || action.ends_with("DeleteItem"))
            && let Some(mut another) = taking.take()
        {
            // The same lock with another ID, of the same length.
            let text = String::from_utf8(another.body).unwrap();
            another.body = text.replace('-', "_").into();
            another.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("Content-MD5"));
            assert_eq!(handler(&another).status, 200);
            return None;
        }
        Some(reply)
    });
    project.run(&["plan"], 0);
    store.service().relay().stop_intercepting();
    project.run(&["plan"], 1).has("it is locked by");
}

#[test]
fn a_wrong_clock_is_corrected_and_a_wrong_region_is_named() {
    let store = Store::s3();
    let project = store.project(Cli::Trueform, ONE);
    inject(&store, |request| {
        let is_skewed = !request.header("X-Amz-Date").unwrap().starts_with("20400101");
        let refusal = s3_error(403, "RequestTimeTooSkewed");
        is_skewed.then(|| refusal.with_header("Date", "Sun, 01 Jan 2040 12:00:00 GMT"))
    });
    project.apply();
    inject(&store, |_| {
        Some(s3_error(301, "PermanentRedirect").with_header("x-amz-bucket-region", "eu-west-1"))
    });
    project.run(&["plan"], 1).has("The bucket is in eu-west-1");
}

#[test]
fn a_request_that_a_refusal_quotes_is_not_shown() {
    let store = Store::dynamodb();
    let project = store.project(Cli::Trueform, ONE);
    inject(&store, |_| {
        let message = "It does not match.\n\nIt should have been x-amz-security-token:hunter2";
        let refusal =
            serde_json::json!({ "__type": "InvalidSignatureException", "message": message });
        Some(Reply::json(&refusal).with_status(400))
    });
    project.run(&["plan"], 1).has("It does not match").lacks("hunter2");
}

#[test]
fn a_denied_listing_is_tolerated_by_all_but_a_migration() {
    let store = Store::s3();
    let project = store.project(Cli::Trueform, ONE);
    project.run(&["workspace", "new", "hidden"], 0);
    project.apply();
    project.run(&["workspace", "select", "default"], 0);
    inject(&store, |request| request.query("list-type").map(|_| s3_error(403, "AccessDenied")));
    project.run(&["workspace", "list"], 0).has("* default").has("Cannot list the workspaces");
    project.run(&["workspace", "new", "hidden"], 1).has("already exists");
    project.run(&["workspace", "select", "hidden"], 0);
    project.plans_nothing();

    let backend = project.read("backend.tf");
    project.write("backend.tf", "");
    project.init_with(&["-migrate-state"], 1).has("must see every workspace");
    project.write("backend.tf", &backend);
    inject(&store, |_| Some(s3_error(403, "InvalidAccessKeyId")));
    project.run(&["workspace", "list"], 1).has("InvalidAccessKeyId");
}
