//! SIGKILL at any moment loses no finished operation. `TRUEFORM_KILLS` sets how many each store gets.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value as Json;

use crate::harness::{Cli, Output, Project, eventually};
use crate::stores::Store;

/// 200 objects. Appliances checkpoint their creates, and groups cannot.
const FLEET: &str = r#"
variable "revision" { type = number }
locals { copies = var.revision % 3 == 2 ? 0 : 50 }
resource "terraform_data" "revision" { input = var.revision }
resource "sandbox_appliance" "plain" {
  count        = 2 * local.copies
  name         = "sandbox_appliance.plain[${count.index}]"
  boot_seconds = 0
  lifecycle { replace_triggered_by = [terraform_data.revision] }
}
resource "sandbox_appliance" "overlapping" {
  count        = local.copies
  name         = "sandbox_appliance.overlapping[${count.index}]"
  boot_seconds = count.index % 10 == 0 ? 0.02 : 0
  lifecycle {
    replace_triggered_by  = [terraform_data.other_revision]
    create_before_destroy = true
  }
}
resource "terraform_data" "other_revision" { input = var.revision }
resource "sandbox_volume_group" "plain" {
  count = local.copies
  name  = "sandbox_volume_group.plain[${count.index}] ${var.revision}"
}
"#;
const TYPES: [&str; 2] = ["sandbox_appliance", "sandbox_volume_group"];

on!([local, http, pg, s3, dynamodb, gcs, azurerm, kubernetes, remote, cloud]: random_kills_lose_nothing);
on!([http, pg, s3, dynamodb, gcs, azurerm, kubernetes, remote, cloud]: a_fresh_clone_resumes_a_cancelled_job);
on!([http]: terraforms_work_between_kill_and_recovery_is_kept);

fn random_kills_lose_nothing(store: &Store) {
    let wanted: usize = std::env::var("TRUEFORM_KILLS").map_or(6, |it| it.parse().unwrap());
    for (cli, seed) in [(Cli::BuiltIn, 1), (Cli::Trueform, 2)] {
        let project = store.project(cli, FLEET);
        let mut random = fastrand::Rng::with_seed(seed);
        // Revisions create, replace and destroy in turn. The last round leaves nothing.
        let mut kills = 0;
        let mut revision = 0;
        while kills < wanted.div_ceil(2) || revision % 3 != 0 {
            let variable = format!("-var=revision={revision}");
            let operations = if revision % 3 == 1 { 400 } else { 200 };
            let after = random.usize(..operations + 20).saturating_sub(10);
            let delay = random.u64(..20_000);
            let mut running = project.spawn(&["apply", "-auto-approve", &variable]);
            while running.is_running()
                && running.output().0.matches("complete after").count() < after.min(operations)
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            std::thread::sleep(Duration::from_micros(delay));
            if running.is_running() {
                running.kill();
                kills += 1;
            }
            check_recovery(store, &project, &running.output(), &variable);

            project.run(&["apply", "-auto-approve", &variable], 0);
            let appliances = ids(project.objects(TYPES[0]).iter());
            assert_eq!(
                appliances.len(),
                if revision % 3 == 2 { 0 } else { 150 },
                "{cli:?} {revision}"
            );
            assert!(appliances.is_subset(&stored_ids(&project.pulled())), "{cli:?} {revision}");
            revision += 1;
        }
    }
}

fn check_recovery(store: &Store, project: &Project, killed: &Output, variable: &str) {
    let printed = after_a_kill(store, project, &["plan", "-refresh=false", variable]);
    let unknown = printed.0.split_once("unknown outcome").map_or("", |it| it.1);
    let unknown = unknown.split_once("A refresh will show").map_or("", |it| it.0);
    let stored = stored_ids(&project.pulled());
    let id_in = |line: &str| Some(line.split_once("[id=")?.1.split_once(']')?.0.to_owned());
    let mut deleting = std::collections::HashMap::new();
    for (address, event) in killed.0.lines().filter_map(|line| line.split_once(": ")) {
        if event.starts_with("Creation complete") {
            assert!(id_in(event).is_none_or(|id| stored.contains(&id)), "lost {address}: {event}");
        } else if event.starts_with("Destroying") {
            deleting.insert(address, id_in(event));
        } else if event.starts_with("Destruction complete") {
            assert!(!stored.contains(deleting[address].as_ref().unwrap()), "kept {address}");
        }
    }
    for kind in TYPES {
        for object in project.objects(kind) {
            let id = object["id"].as_str().unwrap();
            let name = object["name"].as_str().unwrap();
            if !stored.contains(id) {
                let address = name.split(' ').next().unwrap();
                assert!(
                    unknown.contains(&format!("create {address}")),
                    "{name} is lost:\n{}",
                    printed.0
                );
                // As the warning advises. An appliance is adopted instead.
                if kind != TYPES[0] {
                    fs::remove_file(project.path(&format!(".sandbox/{kind}/{id}.json"))).unwrap();
                }
            }
        }
    }
}

/// Runs a command once the killed run's providers have gone, forcing the lock if need be.
#[track_caller]
fn after_a_kill(store: &Store, project: &Project, args: &[&str]) -> Output {
    eventually("the providers exit", || project.processes().is_empty());
    let patience =
        if store.lock_outlives_holder() { "-lock-timeout=0s" } else { "-lock-timeout=30s" };
    let args = [args, &[patience]].concat();
    match project.spawn(&args).wait() {
        (Some(0), output) => output,
        (_, refusal) => {
            project.follow_unlock_advice(&refusal.0);
            project.run(&args, 0)
        }
    }
}

fn ids<'a>(objects: impl Iterator<Item = &'a Json>) -> BTreeSet<String> {
    objects.filter_map(|object| Some(object["id"].as_str()?.to_owned())).collect()
}

fn stored_ids(state: &Json) -> BTreeSet<String> {
    let resources = state["resources"].as_array().into_iter().flatten();
    let instances = resources.flat_map(|resource| resource["instances"].as_array().unwrap());
    ids(instances.map(|instance| &instance["attributes"]))
}

const SLOW: &str = r#"
resource "sandbox_queue" "quick" {
  count = 5
  name  = "quick"
}
resource "sandbox_appliance" "slow" {
  count        = 3
  name         = "slow"
  boot_seconds = 600
  depends_on   = [sandbox_queue.quick]
}
"#;

fn a_fresh_clone_resumes_a_cancelled_job(store: &Store) {
    let cloud = tempfile::tempdir().unwrap();
    let clone = || {
        let project = store.project(Cli::Trueform, SLOW);
        std::os::unix::fs::symlink(cloud.path(), project.path(".sandbox")).unwrap();
        project
    };
    let job = clone();
    let mut running = job.spawn(&["apply", "-auto-approve"]);
    running.wait_until("launched the appliances", || job.objects(TYPES[0]).len() == 3);
    std::thread::sleep(Duration::from_secs(2));
    running.kill();
    let launched = ids(job.objects(TYPES[0]).iter());
    eventually("the provider exits", || job.processes().is_empty());
    drop((running, job));

    let next = clone();
    next.tamper(TYPES[0], "status", "active");
    next.tamper(TYPES[0], "address", "10.0.0.1");
    after_a_kill(store, &next, &["apply", "-auto-approve"]).has("0 added, 0 changed, 0 destroyed");
    assert_eq!(ids(next.objects(TYPES[0]).iter()), launched);
    assert_eq!(next.objects("sandbox_queue").len(), 5);
}

fn terraforms_work_between_kill_and_recovery_is_kept(store: &Store) {
    // The run kills itself, well before its first snapshot.
    let config = r#"
        resource "terraform_data" "ours" { count = 2 }
        resource "terraform_data" "killer" {
          depends_on = [terraform_data.ours]
          provisioner "local-exec" { command = "kill -KILL $PPID" }
        }"#;
    let mut project = store.project(Cli::Trueform, config);
    let (_, killed) = project.spawn(&["apply", "-auto-approve"]).wait();
    let our_id = |index: usize| {
        let line =
            killed.0.lines().find(|it| it.contains(&format!("ours[{index}]: Creation complete")));
        line.unwrap().split_once("[id=").unwrap().1.trim_end_matches(']').to_owned()
    };
    if store.lock_outlives_holder() {
        project.follow_unlock_advice(&project.run(&["plan"], 1).0);
    }
    project.write("main.tf", "resource \"terraform_data\" \"ours\" {\ncount = 1\ntriggers_replace = 1\n}\nresource \"terraform_data\" \"theirs\" {}");
    project.cli = Cli::Terraform;
    project.apply();
    let theirs = stored_ids(&project.pulled());

    project.cli = Cli::Trueform;
    let refusal = project.run(&["plan"], 1);
    refusal.has(&format!("terraform_data.ours[0]: id \"{}\" in the journal, id \"", our_id(0)));
    assert!(theirs.iter().any(|id| refusal.contains(id)));
    project.run(&["recover", "-keep", "terraform_data.ours[0]"], 1).has("already has");
    project.run(&["recover", "-keep", "terraform_data.ours[1]"], 0);
    project.run(&["recover", "-discard"], 0).has(&our_id(0));
    project.cli = Cli::Terraform;
    let merged = stored_ids(&project.pulled());
    assert!(merged.is_superset(&theirs) && merged.contains(&our_id(1)), "{merged:?}");
}

#[test]
fn a_provider_that_crashes_fails_only_its_own_operations() {
    let bystander = r#"
        resource "terraform_data" "gate" {
          provisioner "local-exec" { command = "while [ -e main.tf -a ! -e open ]; do sleep 0.05; done" }
        }
        resource "random_pet" "later" { depends_on = [terraform_data.gate] }"#;
    let project = Project::sandbox(Cli::Trueform, &format!("{SLOW}{bystander}"));
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("saved the checkpoints", || {
        project.try_state().is_some_and(|it| stored_ids(&it).len() == 9)
    });
    let is_sandbox = |pid: &Pid| {
        fs::read_link(format!("/proc/{pid}/exe"))
            .is_ok_and(|it| it.ends_with("terraform-provider-sandbox"))
    };
    kill(project.processes().into_iter().find(is_sandbox).unwrap(), Signal::SIGKILL).unwrap();
    project.write("open", "");
    running.finish(1).has("SIGKILL").has("random_pet.later: Creation complete");
    assert_eq!(stored_ids(&project.state()).len(), 10);
}
