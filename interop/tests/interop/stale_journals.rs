//! Recovery brings back what a run lost, and never an address that has since gone.

use std::fs;

use nix::sys::signal::Signal;

use crate::cloud::{Cloud, named_object};
use crate::harness::{Cli, Project, Running};
use crate::stores::StateServer;
use crate::stores::Store;

const RENAMED: &str = "moved {\nfrom = restapi_object.old\nto = restapi_object.new\n}";

/// Two clones of a project whose one object is `restapi_object.old`.
struct Clones {
    cloud: Cloud,
    store: Store,
    first: Project,
    second: Project,
}

fn database(label: &str) -> String {
    named_object(label, "/databases", "orders-db", "{ size = 1 }")
}

impl Clones {
    fn new() -> Self {
        let cloud = Cloud::start();
        let store = Store::http();
        let clone = || store.project(Cli::Trueform, &(cloud.provider() + &database("old")));
        Self { first: clone(), second: clone(), cloud, store }
    }

    fn server(&self) -> &StateServer {
        let Store::Http(server) = &self.store else { unreachable!() };
        server
    }

    /// An apply in the first clone that has made its object, and cannot save it.
    fn start_unsaved(&self) -> Running {
        self.server().contents().failing_writes = usize::MAX;
        let running = self.first.spawn(&["apply", "-auto-approve"]);
        running.wait_until("failed to save", || {
            running.output().contains("Creation complete")
                && self.server().contents().failing_writes < usize::MAX
        });
        running
    }

    fn kill_before_saving(&self) {
        self.start_unsaved().kill();
        let mut contents = self.server().contents();
        (contents.failing_writes, contents.lock) = (0, None);
    }

    fn configure_both(&self, resources: &str) {
        for clone in [&self.first, &self.second] {
            clone.write("main.tf", &(self.cloud.provider() + resources));
        }
    }

    #[track_caller]
    fn assert_goes_quietly(&self) {
        self.first.plans_nothing().lacks("Warning");
        self.first.apply();
        assert_eq!(self.second.run(&["state", "list"], 0).0, "restapi_object.new\n");
        assert_eq!(self.cloud.contents().deleted, []);
    }
}

#[test]
fn a_journal_is_replayed_if_nothing_else_has_written() {
    let clones = Clones::new();
    clones.kill_before_saving();
    clones.first.plans_nothing().has("Recovered a run");
    clones.second.plans_nothing();
}

#[test]
fn another_clone_finishes_the_work_and_renames_it() {
    for cli in [Cli::Trueform, Cli::Terraform] {
        let mut clones = Clones::new();
        clones.kill_before_saving();
        clones.second.cli = cli;
        clones.second.apply();
        clones.configure_both(&(database("new") + RENAMED));
        clones.second.apply();
        clones.assert_goes_quietly();
    }
}

#[test]
fn another_clone_pushes_the_rescued_state_and_renames() {
    let clones = Clones::new();
    let mut running = clones.start_unsaved();
    running.signal(Signal::SIGINT);
    running.finish(1).has("errored.tfstate");
    clones.server().contents().failing_writes = 0;
    let [from, to] = [&clones.first, &clones.second].map(|it| it.path("errored.tfstate"));
    fs::rename(from, to).unwrap();
    clones.second.run(&["state", "push", "errored.tfstate"], 0);
    clones.configure_both(&(database("new") + RENAMED));
    clones.second.apply();
    clones.assert_goes_quietly();
}

#[test]
fn an_object_that_only_the_journal_has_waits_for_a_decision() {
    let note = "resource \"terraform_data\" \"note\" {}\n";
    let clones = Clones::new();
    clones.kill_before_saving();
    clones.configure_both(note);
    clones.second.apply();
    clones.configure_both(&(database("old") + note));
    clones.first.apply_fails().has("restapi_object.old: id \"orders-db\" in the journal");
    clones.first.run(&["recover", "-keep"], 0);
    clones.second.plans_nothing();
}

#[test]
fn a_journal_that_waits_does_not_stop_a_push_and_outlives_it() {
    let clones = Clones::new();
    clones.kill_before_saving();
    clones.configure_both("resource \"terraform_data\" \"note\" {}\n");
    clones.second.apply();
    clones.first.write("good.tfstate", &clones.second.pulled().to_string());
    clones.first.run(&["state", "push", "-force", "good.tfstate"], 0);
    clones.first.apply_fails().has("id \"orders-db\" in the journal");
}

#[test]
fn a_journal_that_new_backend_settings_leave_behind_is_named() {
    let clones = Clones::new();
    clones.kill_before_saving();
    let settings = clones.first.read("backend.tf");
    clones.first.write("backend.tf", &settings.replace("/state", "/moved"));
    clones.first.init_with(&["-reconfigure"], 0).has("A run on another state did not finish");
}
