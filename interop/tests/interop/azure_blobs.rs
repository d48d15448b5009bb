//! What the `azurerm` backend does to its blobs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::harness::Cli;
use crate::messages::Reply;
use crate::stores::{Azure, Service, Store};

const ONE: &str = r#"resource "terraform_data" "one" { triggers_replace = uuid() }"#;
const BLOB: &str = "/states/a%20b/%C3%A9%2B.tfstate";
const ACQUIRE: [(&str, &str); 2] =
    [("x-ms-lease-action", "acquire"), ("x-ms-lease-duration", "-1")];

fn header<'r>(reply: &'r Reply, name: &str) -> Option<&'r str> {
    let found = reply.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}

#[test]
fn a_kill_after_any_request_leaves_a_lock_that_can_be_forced() {
    let store = Store::azurerm();
    let azure = store.server::<Azure>();
    let other = store.project(Cli::Trueform, ONE);
    let mut forced = 0;
    for allowed in 1.. {
        let project = store.project(Cli::Trueform, ONE);
        let count = Arc::new(AtomicUsize::new(0));
        let seen = count.clone();
        azure.relay().intercept(move |request, handler| {
            (seen.fetch_add(1, Ordering::SeqCst) < allowed).then(|| handler(&request))
        });
        let mut running = project.spawn(&["apply", "-auto-approve"]);
        while running.is_running() && count.load(Ordering::SeqCst) <= allowed {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        running.kill();
        azure.relay().stop_intercepting();
        if let (Some(1), refusal) = other.spawn(&["plan"]).wait() {
            other.follow_unlock_advice(&refusal.0);
            other.run(&["plan"], 0);
            forced += 1;
        }
        if count.load(Ordering::SeqCst) <= allowed {
            break;
        }
    }
    assert!(forced >= 3, "only {forced} kills left a lock");
    store.project(Cli::Terraform, ONE).apply().has("1 destroyed");
}

#[test]
fn metadata_is_kept_and_a_run_takes_one_snapshot() {
    let store = Store::azurerm();
    let azure = store.server::<Azure>();
    let mut project = store.project(Cli::Trueform, ONE);
    project.env.push(("ARM_SNAPSHOT".into(), "true".into()));
    project.apply();
    let own = [("x-ms-meta-a1", "first"), ("x-ms-meta-a_b", "second")];
    assert_eq!(azure.call("PUT", &format!("{BLOB}?comp=metadata"), &own).status, 200);
    project.apply();

    let blob = azure.call("GET", BLOB, &[]);
    assert_eq!(own.map(|(name, _)| header(&blob, name)), own.map(|(_, value)| Some(value)));
    assert_eq!(header(&blob, "x-ms-meta-terraformlockid"), None);
    assert_eq!(header(&blob, "Content-Type"), Some("application/json"));
    let listing = azure.call("GET", "/states?restype=container&comp=list&include=snapshots", &[]);
    assert_eq!(String::from_utf8_lossy(&listing.body).matches("<Snapshot>").count(), 1);
}

#[test]
fn a_lease_of_another_program_is_respected() {
    let store = Store::azurerm();
    let project = store.project(Cli::Trueform, ONE);
    project.apply();
    let reply = store.server::<Azure>().call("PUT", &format!("{BLOB}?comp=lease"), &ACQUIRE);
    assert_eq!(reply.status, 201);
    project.run(&["plan"], 1).has("locked by another process");
    project.run(&["force-unlock", "-force", "1"], 1).has("az storage blob lease break");
    project.run(&["state", "rm", "-lock=false", "terraform_data.one"], 1).has("holds the lock");
}

#[test]
fn a_missing_container_is_not_an_empty_state() {
    let store = Store::azurerm();
    let project = store.project(Cli::Trueform, ONE);
    let deleted = store.server::<Azure>().call("DELETE", "/states?restype=container", &[]);
    assert_eq!(deleted.status, 202);
    for command in [&["plan"][..], &["plan", "-lock=false"], &["workspace", "list"]] {
        project.run(command, 1).has("ContainerNotFound. Check container_name");
    }
}

#[test]
fn an_unlock_whose_reply_is_lost_leaves_the_next_lock_alone() {
    let store = Store::azurerm();
    let azure = store.server::<Azure>();
    let project = store.project(Cli::Trueform, ONE);
    let next = Mutex::new(Some(azure.clone()));
    azure.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        let is_release = request.header("x-ms-lease-action") == Some("release");
        let Some(azure) = next.lock().unwrap().take_if(|_| is_release) else { return Some(reply) };
        assert_eq!(azure.call("PUT", &format!("{BLOB}?comp=lease"), &ACQUIRE).status, 201);
        None
    });
    project.run(&["plan"], 0);
    azure.relay().stop_intercepting();
    // The first run's description is still there, and is not that of this lease.
    let refusal = project.run(&["plan"], 1);
    let id = refusal.0.split_once("force-unlock ").unwrap().1.trim();
    project.run(&["force-unlock", "-force", id], 1).has("az storage blob lease break");
}
