//! trueform, Terraform and OpenTofu share states and locks on real servers.

use serde_json::json;

use crate::harness::{Cli, Project, Running};
use crate::stores::Store;

const CLIS: [Cli; 3] = [Cli::Trueform, Cli::Terraform, Cli::Tofu];

const COUNTED: &str = r#"
variable "n" { default = 1 }
resource "terraform_data" "item" { count = var.n }
output "n" { value = length(terraform_data.item) }
"#;

/// The apply holds the lock from when `held` exists until `stop` does.
const HOLDING: &str = r#"
resource "terraform_data" "holder" {
  triggers_replace = uuid()
  provisioner "local-exec" {
    command = "touch held; while [ -e main.tf -a ! -e stop ]; do sleep 0.05; done; rm held stop"
  }
}
resource "terraform_data" "after" { input = terraform_data.holder.id }
"#;

fn hold(project: &Project) -> Running {
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("took the lock", || project.path("held").exists());
    running
}

on!([http, pg, s3, dynamodb, gcs, azurerm, kubernetes, remote, cloud]: states_and_locks_are_shared, a_lost_lock_stops_new_work, states_migrate);
on!([local, http, pg, s3, dynamodb, gcs, azurerm, kubernetes, remote, cloud]: twenty_racing_applies_never_overlap);
on!([pg, s3, dynamodb, gcs, azurerm, kubernetes]: workspaces_are_shared);

fn states_and_locks_are_shared(store: &Store) {
    // One folder, in which trueform's `init` serves them all.
    let mut project = store.project(Cli::Trueform, COUNTED);
    for (cli, n) in CLIS.into_iter().chain([Cli::Trueform]).zip(1..) {
        store.hand_over(&mut project, cli);
        project
            .run(&["apply", "-auto-approve", &format!("-var=n={n}")], 0)
            .has("1 added, 0 changed, 0 destroyed");
    }

    let (kind, settings) = store.settings();
    let settings = settings.replace("workspaces {", "workspaces = {");
    let reader = format!(
        "data \"terraform_remote_state\" \"it\" {{\nbackend = {kind:?}\nconfig = {{\n{settings}\n}}\n}}
         output \"n\" {{ value = data.terraform_remote_state.it.outputs.n }}"
    );
    let mut reader = Project::new(Cli::Trueform, &reader);
    reader.env = store.env();
    reader.apply();
    assert_eq!(reader.output("n"), 4);

    for (holder, other) in [(0, 1), (0, 2), (1, 0), (2, 0), (0, 0)] {
        let holder = store.project(CLIS[holder], HOLDING);
        let other = store.project(CLIS[other], HOLDING);
        let running = hold(&holder);
        let refusal = other.run(&["plan"], 1);
        refusal.has(if other.cli == Cli::Trueform {
            "it is locked by"
        } else {
            "acquiring the state lock"
        });
        holder.write("stop", "");
        running.finish(0);
        other.run(&["plan"], 0);
    }
}

fn workspaces_are_shared(store: &Store) {
    let mut project = store.project(Cli::Terraform, COUNTED);
    for (cli, name) in CLIS.into_iter().zip(["one", "two", "three"]) {
        store.hand_over(&mut project, cli);
        project.run(&["workspace", "new", name], 0);
        project.apply().has("1 added");
    }
    project.cli = Cli::Trueform;
    project.run(&["workspace", "list"], 0).has("default one * three two");
    project.run(&["workspace", "delete", "two"], 1).has("still manages 1 object");
    project.run(&["workspace", "delete", "-force", "two"], 0);
    store.hand_over(&mut project, Cli::Terraform);
    project.run(&["workspace", "list"], 0).has("default one * three").lacks("two");
    project.run(&["workspace", "new", "two"], 0);
    project.run(&["workspace", "select", "one"], 0);
    project.plans_nothing();
}

/// Each run adds its own instance by `-target`, and logs when it enters and leaves.
fn twenty_racing_applies_never_overlap(store: &Store) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let config = r#"
        resource "terraform_data" "racer" {
          count = 20
          provisioner "local-exec" { command = "echo in >> LOG; sleep 0.1; echo out >> LOG" }
        }"#;
    let config = config.replace("LOG", log.path().to_str().unwrap());
    // Terraform takes the lock in `init` too when it finds no state.
    store.project(Cli::Trueform, COUNTED).apply();
    let projects: Vec<_> = (0..20).map(|at| store.project(CLIS[at % 2], &config)).collect();
    let race = |at: usize| {
        let target = format!("-target=terraform_data.racer[{at}]");
        loop {
            let args = ["apply", "-auto-approve", "-lock-timeout=60s", &target];
            let (code, output) = projects[at].spawn(&args).wait();
            // Terraform also gives up if the lock is released just as it asks who holds it.
            let gave_up =
                output.contains("acquiring the state lock") || output.contains("it is locked by");
            if code == Some(0) {
                break;
            }
            assert!(gave_up, "{}", output.0);
        }
    };
    std::thread::scope(|scope| (0..20).for_each(|at| drop(scope.spawn(move || race(at)))));
    assert_eq!(std::fs::read_to_string(log.path()).unwrap(), "in\nout\n".repeat(20));
    let listed = projects[0].run(&["state", "list"], 0).0;
    assert_eq!(listed.matches("terraform_data.racer").count(), 20, "{listed}");
}

fn a_lost_lock_stops_new_work(store: &Store) {
    let project = store.project(Cli::Trueform, HOLDING);
    let other = store.project(Cli::Trueform, HOLDING);
    let mut running = hold(&project);
    match store {
        Store::Pg(server) => drop(server.query(
            "select pg_terminate_backend(pid, 9000) from pg_stat_activity where application_name = 'trueform'",
        )),
        _ => other.follow_unlock_advice(&other.run(&["plan"], 1).0),
    }
    // It looks once a second, and says nothing until an operation ends.
    let lost = std::time::Instant::now();
    running.wait_until("looked at its lock", || lost.elapsed().as_secs() >= 3);
    project.write("stop", "");
    let (code, output) = running.wait();
    // Over HTTP only a write can tell, and the one operation left may be done before the next.
    if !matches!(store, Store::Http(_)) {
        assert_eq!(code, Some(1));
        output.has("has lost its lock").lacks("terraform_data.after: Creating");
    }
    // Nobody else wanted the lock, so the run took it again to save its work.
    let state = other.pulled();
    let holder = state["resources"].as_array().unwrap().iter().find(|it| it["name"] == "holder");
    assert_eq!(holder.unwrap()["instances"][0]["status"], json!(null), "{state}");
}

fn states_migrate(store: &Store) {
    let mut project = Project::new(Cli::Trueform, COUNTED);
    project.apply();
    let original = project.state();
    store.configure(&mut project);
    project.run(&["plan"], 1).has("The backend is not initialised");
    project.init_with(&[], 1).has("Add -migrate-state");
    project.init_with(&["-migrate-state"], 0).has("Copied the workspace \"default\"");
    assert_eq!((project.pulled(), project.state()), (original.clone(), json!(null)));
    project.cli = Cli::Terraform;
    project.plans_nothing();

    let mut other = Project::new(Cli::Trueform, COUNTED);
    other.apply();
    store.configure(&mut other);
    other.init_with(&["-migrate-state"], 1).has("already holds a state with 1 object");
    other.init_with(&["-reconfigure"], 0);
    assert_eq!(other.pulled(), original);

    project.cli = Cli::Trueform;
    project.write("backend.tf", "");
    project.run(&["plan"], 1).has("The backend has changed");
    project.init_with(&["-migrate-state"], 0);
    assert_eq!(project.state(), original);
}
