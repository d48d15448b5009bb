//! Work that a kill cuts short, with the restapi provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::Signal;
use tiny_http::Method;

use crate::harness::{Cli, Project, eventually};
use crate::rest_api::{Objects, serve_watched};

const DISK: &str = r#"
provider "restapi" { uri = "http://ADDRESS" }
resource "restapi_object" "disk" {
  for_each = toset(["big $${one}"])
  path     = "/disks"
  data     = jsonencode({ id = "7", size = "small" })
}
"#;

/// A server that holds up one request, until the apply that sent it has been killed.
struct Stalling {
    project: Project,
    objects: Objects,
    is_stalled: Arc<AtomicBool>,
}

impl Stalling {
    fn at(method: Method, config: &str) -> Self {
        let objects = Objects::default();
        let is_stalled = Arc::new(AtomicBool::new(false));
        let (stall, has_stalled) = (is_stalled.clone(), AtomicBool::new(false));
        let address = serve_watched(objects.clone(), move |request| {
            if *request.method() == method && !has_stalled.swap(true, Ordering::SeqCst) {
                stall.store(true, Ordering::SeqCst);
                eventually("the apply is killed", || !stall.load(Ordering::SeqCst));
            }
        });
        let project = Project::new(Cli::Trueform, &config.replace("ADDRESS", &address));
        project.init();
        Self { project, objects, is_stalled }
    }

    /// The request takes effect after the kill, and leaves `word` in an object.
    fn kill_apply(&self, flags: &[&str], word: &str) {
        let mut running = self.project.spawn(&[&["apply", "-auto-approve"], flags].concat());
        running.wait_until("sent the request", || self.is_stalled.load(Ordering::SeqCst));
        running.signal_group(Signal::SIGKILL);
        running.wait();
        self.is_stalled.store(false, Ordering::SeqCst);
        eventually("the request takes effect", || {
            self.objects.lock().unwrap().values().any(|it| it.to_string().contains(word))
        });
    }
}

#[test]
fn the_import_block_for_a_create_that_was_killed_works_once_it_has_an_id() {
    let stalling = Stalling::at(Method::Post, DISK);
    stalling.kill_apply(&[], "small");
    let project = &stalling.project;
    let warning = project.run(&["plan"], 0).0;
    let block = &warning[warning.find("import {").unwrap()..];
    let block = &block[..block.find("\n}").unwrap() + 2];
    project.write("import.tf", &block.replace(r#"id = """#, r#"id = "/disks/7""#));
    project.apply().has("1 imported, 0 added").has("0 destroyed");
}

#[test]
fn a_replacement_is_owed_for_an_update_that_was_killed_and_took_effect() {
    let follower = r#"
        resource "terraform_data" "format" {
          lifecycle { replace_triggered_by = [restapi_object.disk] }
        }"#;
    let stalling = Stalling::at(Method::Put, &format!("{DISK}{follower}"));
    let project = &stalling.project;
    project.apply();
    project.edit("small", "large");
    stalling.kill_apply(&["-target=restapi_object.disk"], "large");
    project.apply().has("owed since an earlier apply").has("1 added, 0 changed, 1 destroyed");
    project.plans_nothing();
}

#[test]
fn untaint_is_offered_for_an_object_that_reads_as_configured() {
    let config = r#"
        resource "local_file" "page" {
          filename = "page"
          content  = "hello"
        }"#;
    let project = Project::new(Cli::Trueform, config);
    project.init();
    project.apply();
    project.run(&["taint", "local_file.page"], 0);
    project.plans_changes().has("to keep it: trueform untaint local_file.page");
    project.run(&["untaint", "local_file.page"], 0);
    project.plans_nothing();
}
