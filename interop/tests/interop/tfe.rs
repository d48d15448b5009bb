//! What only the `remote` backend and the `cloud` block have.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::json;

use crate::harness::{Cli, Project};
use crate::messages::{Reply, Request};
use crate::stores::tfe::{HOST, Role, TOKEN_VARIABLE, Tfe, Workspace};
use crate::stores::{Service, Store};

const ONE: &str = r#"
resource "terraform_data" "it" {}
output "workspace" { value = terraform.workspace }
"#;

fn set(project: &mut Project, name: &str, value: &str) {
    project.env.retain(|(other, _)| other != name);
    project.env.push((name.into(), value.into()));
}

fn edit_backend(project: &Project, from: &str, to: &str) {
    let text = project.read("backend.tf");
    assert!(text.contains(from), "{text}");
    project.write("backend.tf", &text.replace(from, to));
}

fn names(server: &Tfe) -> Vec<String> {
    server.organization().workspaces.keys().cloned().collect()
}

/// The first request that `is_wanted` is carried out. Then `meanwhile` runs, and its reply is lost.
fn lose_one_reply(
    server: &Tfe,
    is_wanted: fn(&Request) -> bool,
    meanwhile: impl Fn() + Send + Sync + 'static,
) -> Arc<AtomicBool> {
    let was_lost = Arc::new(AtomicBool::new(false));
    let flag = was_lost.clone();
    server.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        if !is_wanted(&request) || flag.swap(true, Ordering::Relaxed) {
            return Some(reply);
        }
        meanwhile();
        None
    });
    was_lost
}

on!([remote, cloud, remote_prefix, cloud_tags, cloud_project]: init_records_what_terraform_does);
on!([remote_prefix, cloud_tags, cloud_project]: named_workspaces_are_shared, workspaces_migrate_both_ways);

fn init_records_what_terraform_does(store: &Store) {
    let mut project = store.project(Cli::Trueform, ONE);
    let record = |project: &Project| {
        let file: serde_json::Value =
            serde_json::from_str(&project.read(".terraform/terraform.tfstate")).unwrap();
        (file["backend"]["hash"].clone(), file["backend"]["type"].clone())
    };
    let ours = record(&project);
    if !store.settings().1.contains("name = \"app\"") {
        project.run(&["workspace", "new", "blue"], 0);
    }
    project.apply();
    fs::remove_file(project.path(".terraform/terraform.tfstate")).unwrap();
    project.cli = Cli::Terraform;
    project.init();
    assert_eq!(record(&project), ours);
    project.run(&["output"], 0).has("workspace = ");
    project.plans_nothing();
    project.cli = Cli::Trueform;
    project.plans_nothing();
}

fn named_workspaces_are_shared(store: &Store) {
    let server = store.server::<Tfe>();
    server.organization().workspaces.insert("other-app-x".into(), Workspace::default());
    let mut project = Project::new(Cli::Trueform, ONE);
    store.configure(&mut project);
    project.init().has("No workspace is selected");
    project.run(&["plan"], 1).has("no default workspace");
    for (cli, name) in [(Cli::Trueform, "one"), (Cli::Terraform, "two"), (Cli::Trueform, "three")] {
        project.cli = cli;
        project.run(&["workspace", "new", name], 0);
        project.apply().has("1 added").has(&format!("workspace = {name:?}"));
    }
    assert_eq!(project.run(&["workspace", "list"], 0).0, "  one\n* three\n  two\n");
    project.run(&["workspace", "delete", "two"], 1).has("still manages 1 object");
    project.run(&["workspace", "delete", "-force", "two"], 0);
    project.cli = Cli::Terraform;
    project.run(&["workspace", "list"], 0).has("one * three").lacks("two");
    project.run(&["workspace", "new", "two"], 0);
    project.run(&["workspace", "select", "one"], 0);
    project.plans_nothing();

    // Someone who may not force a deletion can still delete an empty workspace.
    project.cli = Cli::Trueform;
    set(&mut project, TOKEN_VARIABLE, "writer");
    project.run(&["workspace", "delete", "two"], 0);
    project.run(&["workspace", "delete", "-force", "three"], 1).has("managing resources");
    assert_eq!(names(&server).len(), 3);
    set(&mut project, "TF_WORKSPACE", "typo");
    project.run(&["plan"], 1).has("has no workspace acme/");
}

fn workspaces_migrate_both_ways(store: &Store) {
    let mut project = Project::new(Cli::Trueform, r#"resource "terraform_data" "it" {}"#);
    project.apply();
    let default = project.pulled();
    project.run(&["workspace", "new", "blue"], 0);
    project.apply();
    let blue = project.pulled();

    store.configure(&mut project);
    project.init_with(&["-migrate-state"], 1).has("Set TF_WORKSPACE");
    set(&mut project, "TF_WORKSPACE", "blue");
    project.init_with(&["-migrate-state"], 1).has("would both become");
    assert!(names(&store.server()).is_empty());
    set(&mut project, "TF_WORKSPACE", "main");
    project.init_with(&["-migrate-state"], 0);
    assert_eq!(project.pulled(), default);
    project.cli = Cli::Terraform;
    project.plans_nothing();

    project.cli = Cli::Trueform;
    project.env.retain(|(name, _)| name != "TF_WORKSPACE");
    project.write("backend.tf", "");
    project.init_with(&["-migrate-state"], 0);
    assert_eq!(project.pulled(), blue);
    project.run(&["workspace", "select", "main"], 0);
    assert_eq!(project.pulled(), default);
}

#[test]
fn a_prefix_becomes_tags_with_no_state_copied() {
    let store = Store::remote_prefix();
    let server = store.server::<Tfe>();
    let mut project = store.project(Cli::Trueform, r#"resource "terraform_data" "it" {}"#);
    for name in ["blue", "green"] {
        project.run(&["workspace", "new", name], 0);
        project.apply();
    }
    let versions = server.organization().versions.len();
    edit_backend(&project, "backend \"remote\"", "cloud");
    edit_backend(&project, r#"prefix = "app-""#, r#"tags = { app = "mine" }"#);
    project.init_with(&["-migrate-state"], 0).lacks("Copied");
    project.cli = Cli::Terraform;
    project.run(&["workspace", "list"], 0).has("app-blue * app-green");
    project.plans_nothing();

    project.cli = Cli::Trueform;
    edit_backend(&project, r#"tags = { app = "mine" }"#, r#"name = "third""#);
    project.init_with(&["-migrate-state"], 1).has("would both become");
    edit_backend(&project, "third", "app-blue");
    project.init_with(&["-migrate-state"], 0).lacks("Copied");
    project.plans_nothing();
    assert_eq!(server.organization().versions.len(), versions);

    edit_backend(&project, r#"name = "app-blue""#, r#"tags = ["new"]"#);
    project.init_with(&["-reconfigure"], 0);
    project.run(&["workspace", "new", "app-green"], 1).has("already has a state");
}

#[test]
fn variables_fill_an_empty_cloud_block() {
    let store = Store::cloud();
    let mut project = Project::new(Cli::Trueform, ONE);
    project.write("backend.tf.json", r#"{"terraform": {"cloud": {}}}"#);
    project.env = store.env();
    for (name, value) in
        [("TF_CLOUD_HOSTNAME", HOST), ("TF_CLOUD_ORGANIZATION", "acme"), ("TF_WORKSPACE", "app")]
    {
        project.init_with(&[], 1).has(name);
        set(&mut project, name, value);
    }
    project.init_with(&[], 1).has("has no workspace acme/app");

    let mut creator = Project::new(Cli::Trueform, ONE);
    creator.env = project.env.clone();
    set(&mut creator, "TF_CLOUD_PROJECT", "Shop");
    creator
        .write("backend.tf.json", r#"{"terraform": {"cloud": {"workspaces": {"name": "app"}}}}"#);
    creator.init();
    assert_eq!(
        store.server::<Tfe>().organization().workspaces["app"].project.as_deref(),
        Some("prj-Shop")
    );
    set(&mut creator, "TF_WORKSPACE", "other");
    creator.run(&["plan"], 1).has("only the workspace \"app\"");

    project.init();
    project.apply().has("workspace = \"app\"");
    project.cli = Cli::Terraform;
    project.plans_nothing();
}

#[test]
fn a_workspace_that_runs_remotely_is_only_read() {
    let store = Store::remote();
    let server = store.server::<Tfe>();
    server.organization().execution_mode = "remote";
    let project = store.project(Cli::Trueform, ONE);
    project.apply();
    project.write("pulled", &project.pulled().to_string());
    project.run(&["plan", "-out=saved"], 0);
    for mode in ["remote", "agent"] {
        server.organization().workspaces.get_mut("app").unwrap().execution_mode = mode.into();
        for command in ["init", "plan", "plan -lock=false", "apply saved", "state push pulled"] {
            let words: Vec<_> = command.split(' ').collect();
            project.run(&words, 1).has(&format!("acme/app has the execution mode {mode:?}"));
        }
    }
    project.run(&["output"], 0).has("workspace = \"default\"");
    project.write("backend.tf", "");
    project.init_with(&["-migrate-state"], 0);
    project.plans_nothing();
}

#[test]
fn a_state_that_cannot_be_read_is_not_empty() {
    let store = Store::remote();
    let mut project = store.project(Cli::Trueform, ONE);
    project.apply();
    set(&mut project, TOKEN_VARIABLE, "guest");
    project.run(&["plan", "-lock=false"], 1).has("may not read its state");
    set(&mut project, TOKEN_VARIABLE, "hunter2");
    project.run(&["plan"], 1).has("401").has("trueform login tfe.example.com").lacks("hunter2");
    project.env.retain(|(name, _)| name != TOKEN_VARIABLE);
    project.run(&["plan"], 1).has(TOKEN_VARIABLE);

    project.init_with(&["-reconfigure", "-backend-config=token=owner"], 0);
    store.service().relay().intercept(|request, handler| {
        Some(if request.url.contains("secret-path") {
            Reply::empty(404)
        } else {
            handler(&request)
        })
    });
    project.run(&["plan"], 1).has("404").lacks("secret-path");
    edit_backend(&project, "acme", "typo");
    project.init_with(&["-reconfigure", "-backend-config=token=owner"], 1).has("typo/app");
}

#[test]
fn a_token_from_a_helper_is_renewed_in_an_apply() {
    let store = Store::cloud();
    let config = r#"resource "terraform_data" "it" {
      provisioner "local-exec" { command = "touch held; while [ -e main.tf -a ! -e go ]; do sleep 0.05; done" }
    }"#;
    let mut project = store.project(Cli::Trueform, config);
    project.env.retain(|(name, _)| name != TOKEN_VARIABLE);
    let helper = "../.terraform.d/plugins/terraform-credentials-vault";
    project.write(helper, "#!/bin/sh\ncat ~/project/token");
    fs::set_permissions(project.path(helper), PermissionsExt::from_mode(0o755)).unwrap();
    project.write("../.terraformrc", r#"credentials_helper "vault" {}"#);
    project.write("token", r#"{"token": "writer"}"#);
    let running = project.spawn(&["apply", "-auto-approve"]);
    running.wait_until("began", || project.path("held").exists());
    project.write("token", r#"{"token": "renewed"}"#);
    let server = store.server::<Tfe>();
    let mut organization = server.organization();
    organization.users = [("renewed".into(), Role::Writer)].into();
    organization.workspaces.get_mut("app").unwrap().lock.as_mut().unwrap().0 = "renewed".into();
    drop(organization);
    project.write("go", "");
    running.finish(0);
    project.plans_nothing();
}

#[test]
fn a_lost_reply_never_takes_or_ends_the_lock_of_a_run_with_the_same_token() {
    for hides_reasons in [false, true] {
        let store = Store::remote();
        let server = store.server::<Tfe>();
        server.organization().hides_lock_reasons = hides_reasons;
        let mut project = store.project(Cli::Trueform, ONE);
        let theirs = Some(("owner".to_owned(), "Locked by Terraform".to_owned()));
        let lock = || server.organization().workspaces["app"].lock.clone();
        let (rival, rivals_lock) = (server.clone(), theirs.clone());
        let was_lost = lose_one_reply(
            &server,
            |it| it.url.ends_with("/unlock"),
            move || {
                rival
                    .organization()
                    .workspaces
                    .get_mut("app")
                    .unwrap()
                    .lock
                    .clone_from(&rivals_lock);
            },
        );
        // With no reason to go by, it cannot tell that its own lock is gone.
        project.run(&["plan"], i32::from(hides_reasons));
        assert!(was_lost.load(Ordering::Relaxed));
        assert_eq!(lock(), theirs);

        lose_one_reply(&server, |it| it.url.ends_with("/lock"), || {});
        project.run(&["plan"], 1).has("trueform force-unlock acme/app");
        assert_eq!(lock(), theirs);
        project.run(&["force-unlock", "-force", "acme/other"], 1).has("another ID");
        project.run(&["force-unlock", "-force", "acme/app"], 0);
        project.run(&["force-unlock", "-force", "acme/app"], 1).has("not locked");

        // Without the right to force a lock, users can end only their own.
        set(&mut project, TOKEN_VARIABLE, "writer");
        for (holder, exit_code) in [("owner", 1), ("writer", 0)] {
            server.organization().workspaces.get_mut("app").unwrap().lock =
                Some((holder.into(), String::new()));
            project.run(&["force-unlock", "-force", "acme/app"], exit_code);
            assert_eq!(lock().is_some(), exit_code == 1);
        }
    }
}

#[test]
fn a_large_state_is_uploaded_by_itself() {
    let store = Store::cloud();
    let server = store.server::<Tfe>();
    let mut project = store.project(Cli::Trueform, ONE);
    project.apply();
    let mut state = project.pulled();
    state["resources"][0]["instances"][0]["private"] = "eHh4".repeat(1 << 20).into();
    state["outputs"] = json!({});
    let push = |project: &Project, state: &mut serde_json::Value, exit_code| {
        state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
        project.write("large", &state.to_string());
        project.run(&["state", "push", "large"], exit_code)
    };
    let was_lost = lose_one_reply(&server, |it| it.method == "PUT", || {});
    push(&project, &mut state, 0);
    assert!(was_lost.load(Ordering::Relaxed));

    // An upload that fails leaves a pending version, and so a lock that must be forced.
    server.relay().intercept(|request, handler| {
        Some(if request.method == "PUT" { Reply::empty(403) } else { handler(&request) })
    });
    let stored = state["serial"].clone();
    push(&project, &mut state, 1).has("errored.tfstate").lacks("secret-path");
    server.relay().stop_intercepting();
    project.follow_unlock_advice(&project.run(&["plan"], 1).0);
    project.cli = Cli::Terraform;
    assert_eq!(project.pulled()["serial"], stored);
}

#[test]
fn only_a_deliberate_overwrite_is_forced() {
    let store = Store::cloud();
    let server = store.server::<Tfe>();
    let project = store.project(Cli::Trueform, ONE);
    project.apply();
    let mut state = project.pulled();
    state["lineage"] = "another".into();
    project.write("other", &state.to_string());
    project.run(&["state", "push", "other"], 1);
    project.run(&["state", "push", "-force", "other"], 0);
    assert_eq!(project.pulled()["lineage"], "another");
    project.run(&["taint", "-lock=false", "terraform_data.it"], 0);
    assert_eq!(server.organization().workspaces["app"].lock, None);

    // While a run with no lock waits to write, another one writes.
    let rival = store.project(Cli::Trueform, ONE);
    let is_late = AtomicBool::new(false);
    server.relay().intercept(move |request, handler| {
        if request.url.ends_with("/lock") && !is_late.swap(true, Ordering::Relaxed) {
            rival.apply();
        }
        Some(handler(&request))
    });
    project
        .run(&["state", "rm", "-lock=false", "terraform_data.it"], 1)
        .has("another run has written it");
    server.relay().stop_intercepting();
    project.plans_nothing();
}

#[test]
fn an_apply_with_no_lock_never_replaces_what_another_run_stored() {
    let store = Store::remote();
    let server = store.server::<Tfe>();
    let project = store.project(Cli::Trueform, ONE);
    project.apply();
    let with = |name| format!("{ONE}resource \"terraform_data\" \"{name}\" {{}}");
    project.write("main.tf", &with("ours"));
    let rival = store.project(Cli::Trueform, &with("theirs"));
    let is_late = AtomicBool::new(false);
    server.relay().intercept(move |request, handler| {
        if request.url.ends_with("/lock") && !is_late.swap(true, Ordering::Relaxed) {
            rival.apply();
        }
        Some(handler(&request))
    });
    project.run(&["apply", "-auto-approve", "-lock=false"], 1).has("another run has written it");
    assert_eq!(server.organization().workspaces["app"].lock, None);
    let stored = server.organization().versions.last().unwrap().state.clone().unwrap();
    assert!(String::from_utf8(stored).unwrap().contains("theirs"));
}

#[test]
fn the_lock_of_one_write_is_released_or_reported() {
    let store = Store::remote();
    let server = store.server::<Tfe>();
    let project = store.project(Cli::Trueform, ONE);
    let refuse_unlocks = |count| {
        let seen = AtomicUsize::new(0);
        server.relay().intercept(move |request, handler| {
            let is_refused =
                request.url.ends_with("/unlock") && seen.fetch_add(1, Ordering::Relaxed) < count;
            Some(if is_refused { Reply::empty(403) } else { handler(&request) })
        });
    };
    refuse_unlocks(1);
    project.run(&["apply", "-auto-approve", "-lock=false"], 0);
    assert_eq!(server.organization().workspaces["app"].lock, None);

    refuse_unlocks(usize::MAX);
    let output = project.run(&["apply", "-destroy", "-auto-approve", "-lock=false"], 1);
    output.has("could not be released").has("force-unlock").lacks("errored.tfstate");
    server.relay().stop_intercepting();
    project.follow_unlock_advice(&project.run(&["plan"], 1).0);
    project.plans_changes().has("1 to add");
}

#[test]
fn the_token_of_the_block_stays_in_the_hosts_domain() {
    for (api_host, is_sent) in [("api.tfe.example.com", true), ("other.example.net", false)] {
        let store = Store::remote();
        let mut project = Project::new(Cli::Trueform, ONE);
        store.configure(&mut project);
        set(&mut project, TOKEN_VARIABLE, "stale");
        let was_sent = Arc::new(AtomicBool::new(false));
        let flag = was_sent.clone();
        store.service().relay().intercept(move |mut request, handler| {
            if request.url.ends_with("terraform.json") {
                return Some(Reply::json(
                    &json!({ "tfe.v2": format!("https://{api_host}/api/v2/") }),
                ));
            }
            flag.fetch_or(request.header("Authorization").is_some(), Ordering::Relaxed);
            request.url = request.url.replace(api_host, HOST);
            Some(handler(&request))
        });
        let output = project.init_with(&["-backend-config=token=owner"], i32::from(!is_sent));
        assert_eq!(was_sent.load(Ordering::Relaxed), is_sent);
        assert_eq!(output.contains("TF_TOKEN_other_example_net"), !is_sent);
    }
}

#[test]
fn another_teams_workspace_is_tagged_only_once_it_may_be_taken() {
    let store = Store::cloud_tags();
    let server = store.server::<Tfe>();
    let theirs = store.project(Cli::Trueform, ONE);
    theirs.run(&["workspace", "new", "blue"], 0);
    theirs.apply();
    let change = |change: &dyn Fn(&mut Workspace)| {
        change(server.organization().workspaces.get_mut("blue").unwrap());
    };
    let is_tagged = || !server.organization().workspaces["blue"].tags.is_empty();
    change(&|it| it.tags.clear());

    server.relay().intercept(|request, handler| {
        let is_hidden = request.url.ends_with("/current-state-version");
        Some(if is_hidden { Reply::empty(404) } else { handler(&request) })
    });
    theirs.run(&["workspace", "new", "blue"], 1).has("already exists").has("may not read");
    server.relay().stop_intercepting();
    assert!(!is_tagged());

    let mut project = Project::new(Cli::Trueform, ONE);
    for name in ["amber", "blue"] {
        project.run(&["workspace", "new", name], 0);
        project.apply();
    }
    store.configure(&mut project);
    project.init_with(&["-migrate-state"], 1).has("-force-copy");
    change(&|it| it.execution_mode = "remote".into());
    project.init_with(&["-force-copy"], 1).has("execution mode");
    assert!(!is_tagged());
    assert_eq!(names(&server), ["blue"]);

    change(&|it| it.execution_mode = "local".into());
    project.init_with(&["-force-copy"], 0);
    assert!(is_tagged());
    project.plans_nothing();
}

#[test]
fn a_server_that_names_an_interval_gets_fewer_states() {
    let config = r#"resource "terraform_data" "it" {
      count = 8
      provisioner "local-exec" { command = "sleep 0.8" }
    }"#;
    let written = |interval| {
        let store = Store::cloud();
        store.server::<Tfe>().organization().snapshot_interval = interval;
        store.project(Cli::Trueform, config).run(&["apply", "-auto-approve", "-parallelism=1"], 0);
        store.server::<Tfe>().organization().versions.len()
    };
    // The first, whose reply names the interval, and the last.
    assert_eq!(written(Some(300)), 2);
    assert!(written(None) > 2);
}
