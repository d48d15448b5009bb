//! Every backend that speaks HTTP outlasts what services do on a bad day.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::harness::{Cli, Project};
use crate::messages::{Reply, Request};
use crate::relay::Handler;
use crate::stores::{Service, Store};

/// The apply makes `first`, and then waits from when `held` exists until `go` does.
pub(crate) const GATED: &str = r#"
variable "round" { default = 0 }
resource "terraform_data" "first" { triggers_replace = var.round }
resource "terraform_data" "gate" {
  triggers_replace = terraform_data.first.id
  provisioner "local-exec" {
    command = "touch held; while [ -e main.tf -a ! -e go ]; do sleep 0.05; done"
  }
}
resource "terraform_data" "last" { triggers_replace = terraform_data.gate.id }
"#;

on!([http, s3, dynamodb, gcs, azurerm, kubernetes, remote, cloud]: faults_cost_nothing);
on!([s3, gcs, azurerm, kubernetes, remote_prefix, cloud_tags]: listings_are_read_to_their_end);

fn faults_cost_nothing(store: &Store) {
    let service = store.service();
    let mut rounds = Rounds::new(store);
    rounds.each_call_fails_once("throttles", {
        let service = service.clone();
        move |request, _| Some(service.throttled(&request))
    });
    rounds.each_call_fails_once("errors", |_, _| Some(Reply::empty(503)));
    rounds.each_call_fails_once("lost replies", |request, handler| {
        handler(&request);
        None
    });
    rounds.every_call_fails_for(3, "expired credentials", {
        let service = service.clone();
        move |request, _| Some(service.expired(&request))
    });
    rounds.every_call_fails_for(10, "an outage", |_, _| None);
}

/// Applies that each replace everything, and after which Terraform must find nothing to do.
struct Rounds {
    service: Arc<dyn Service>,
    project: Project,
    witness: Project,
    round: usize,
    faults: Arc<AtomicUsize>,
}

trait Fault: Fn(Request, &Handler) -> Option<Reply> + Send + Sync + 'static {}
impl<F: Fn(Request, &Handler) -> Option<Reply> + Send + Sync + 'static> Fault for F {}

impl Rounds {
    fn new(store: &Store) -> Self {
        let mut project = store.project(Cli::Trueform, GATED);
        project.env.push(("TF_HTTP_RETRY_WAIT_MIN".into(), "0".into()));
        let witness = store.project(Cli::Terraform, GATED);
        Self { service: store.service(), project, witness, round: 0, faults: Arc::default() }
    }

    fn variable(&self) -> String {
        format!("-var=round={}", self.round)
    }

    /// A call is a method and a path. Its tries fail and pass in turn.
    fn each_call_fails_once(&mut self, name: &str, fault: impl Fault) {
        let just_failed = Mutex::new(HashSet::new());
        let faults = self.faults.clone();
        self.service.relay().intercept(move |request, handler| {
            let action = request.header("X-Amz-Target").map(String::from);
            let call = (request.method.clone(), request.path(), action);
            if just_failed.lock().unwrap().remove(&call) {
                return Some(handler(&request));
            }
            just_failed.lock().unwrap().insert(call);
            faults.fetch_add(1, Ordering::Relaxed);
            fault(request, handler)
        });
        self.project.write("go", "");
        let (code, output) =
            self.project.spawn(&["apply", "-auto-approve", &self.variable()]).wait();
        assert_eq!(code, Some(0), "{name}:\n{}", output.0);
        self.check(name);
    }

    /// From the middle of an apply.
    fn every_call_fails_for(&mut self, seconds: u64, name: &str, fault: impl Fault) {
        for file in ["held", "go"] {
            std::fs::remove_file(self.project.path(file)).unwrap();
        }
        let mut running = self.project.spawn(&["apply", "-auto-approve", &self.variable()]);
        running.wait_until("reached the gate", || self.project.path("held").exists());
        let faults = self.faults.clone();
        self.service.relay().intercept(move |request, handler| {
            faults.fetch_add(1, Ordering::Relaxed);
            fault(request, handler)
        });
        self.project.write("go", "");
        running.wait_until("met the fault", || self.faults.load(Ordering::Relaxed) > 0);
        std::thread::sleep(Duration::from_secs(seconds));
        self.service.relay().stop_intercepting();
        let (code, output) = running.wait();
        assert_eq!(code, Some(0), "{name}:\n{}", output.0);
        self.check(name);
    }

    /// The lock is free, and the backend has all of the work.
    fn check(&mut self, name: &str) {
        self.service.relay().stop_intercepting();
        assert!(self.faults.swap(0, Ordering::Relaxed) > 0, "no request met {name}");
        let (code, output) =
            self.witness.spawn(&["plan", "-detailed-exitcode", &self.variable()]).wait();
        assert_eq!(code, Some(0), "after {name}:\n{}", output.0);
        self.round += 1;
    }
}

fn listings_are_read_to_their_end(store: &Store) {
    const NAMES: [&str; 5] = ["w1", "w2", "w3", "w4", "w5"];
    let project = store.project(Cli::Trueform, r#"resource "terraform_data" "it" {}"#);
    for name in NAMES {
        project.run(&["workspace", "new", name], 0);
        project.apply();
    }
    let service = store.service();
    let shortened = Arc::new(AtomicUsize::new(0));
    let pages = shortened.clone();
    store.service().relay().intercept(move |mut request, handler| {
        let url = request.url.clone();
        service.shorten_pages(&mut request);
        pages.fetch_add(usize::from(request.url != url), Ordering::Relaxed);
        Some(handler(&request))
    });
    project.run(&["workspace", "list"], 0).has("w1 w2 w3 w4 * w5");
    // The interceptor holds the service, which would never end.
    store.service().relay().stop_intercepting();
    assert!(shortened.load(Ordering::Relaxed) >= 3, "the listing was not in pages");
}
