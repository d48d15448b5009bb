//! What the `kubernetes` backend does to its Secrets, above all when a state needs several.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project, Running};
use crate::messages::Reply;
use crate::stores::{Kubernetes, Service, Store};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const HEAD: &str = "tfstate-default-app";

/// A state that needs this many Secrets. Two of one size differ only at their start and their end,
/// so that a mixture of their parts may well be JSON.
fn state(serial: usize, parts: usize) -> Json {
    let mut random = fastrand::Rng::with_seed(1);
    let filler: String = (0..(parts - 1) * 1_450_000).map(|_| random.alphanumeric()).collect();
    let output = |value: String| json!({ "type": "string", "value": value });
    json!({
        "version": 4,
        "terraform_version": "1.15.0",
        "serial": serial,
        "lineage": "one",
        "outputs": { "a": output(serial.to_string()), "b": output(filler), "c": output(serial.to_string()) },
        "resources": [],
    })
}

fn push(project: &Project, state: &Json) -> Running {
    project.write("next.tfstate", &state.to_string());
    project.spawn(&["state", "push", "-force", "next.tfstate"])
}

/// The outputs that a CLI finds, or `None` if it stops at trueform's notice.
#[track_caller]
fn outputs(project: &Project) -> Option<Json> {
    let (code, output) = project.spawn(&["state", "pull"]).wait();
    if code != Some(0) {
        output.has("a trueform run is storing this state");
        return None;
    }
    Some(output.json()["outputs"].clone())
}

fn secret_names(cluster: &Kubernetes) -> Vec<String> {
    let list: Json =
        serde_json::from_slice(&cluster.call("GET", SECRETS, &Json::Null).body).unwrap();
    let secrets = list["items"].as_array().unwrap().iter();
    secrets.map(|secret| secret["metadata"]["name"].as_str().unwrap().into()).collect()
}

/// Runs `start`, and holds back the reply to each change of a Secret until `look` has returned. If
/// that gives false, the command is killed. Gives the number of changes.
fn step_through(
    cluster: &Kubernetes,
    start: impl FnOnce() -> Running,
    mut look: impl FnMut(usize) -> bool,
) -> usize {
    let (changed, changes) = mpsc::channel();
    cluster.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        if request.method != "GET" && request.path().starts_with(SECRETS) {
            let (resume, resumed) = mpsc::channel::<()>();
            changed.send(resume).unwrap();
            let _ = resumed.recv();
        }
        Some(reply)
    });
    let mut running = start();
    let mut count = 0;
    while running.is_running() {
        let Ok(_held_back) = changes.recv_timeout(Duration::from_millis(20)) else { continue };
        count += 1;
        if !look(count) {
            running.kill();
        }
    }
    cluster.relay().stop_intercepting();
    let (code, output) = running.wait();
    assert!(matches!(code, None | Some(0)), "{}", output.0);
    count
}

/// What a reader finds between two requests is what a kill there would leave.
#[test]
fn between_any_two_requests_readers_find_a_whole_state() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, ours, theirs] =
        [Cli::Trueform, Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    let mut old = json!({});
    for (serial, (parts, changes)) in (1..).zip([(2, 7), (3, 10), (2, 8), (1, 2), (1, 1)]) {
        let new = state(serial, parts);
        let mut is_committed = false;
        let count = step_through(
            &cluster,
            || push(&writer, &new),
            |step| {
                let found = outputs(&ours).unwrap();
                is_committed |= found == new["outputs"];
                let expected = if is_committed { &new["outputs"] } else { &old };
                assert!(found == *expected, "trueform, at step {step} of write {serial}");
                let found = outputs(&theirs);
                assert!(
                    found.map_or(is_committed, |it| it == *expected),
                    "Terraform, at step {step} of {serial}"
                );
                true
            },
        );
        assert!(is_committed && outputs(&theirs).unwrap() == new["outputs"]);
        assert_eq!((count, secret_names(&cluster).len()), (changes, parts));
        old = new["outputs"].clone();
    }
}

#[test]
fn after_a_kill_at_any_request_forcing_the_lock_lets_terraform_read() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, other, theirs] =
        [Cli::Trueform, Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    let mut expected = state(0, 2);
    push(&theirs, &expected).finish(0);
    for last in 1..=7 {
        let new = state(last, 2);
        let mut puts = 0;
        // Copies that the previous kill left are deleted first.
        let leftovers = secret_names(&cluster).len() - 2;
        step_through(
            &cluster,
            || push(&writer, &new),
            |step| {
                puts = step.saturating_sub(if last <= 3 { leftovers } else { 0 });
                puts < last
            },
        );
        if puts >= 3 {
            expected = new;
        }
        other.follow_unlock_advice(&other.run(&["plan"], 1).0);
        assert!(outputs(&theirs).unwrap() == expected["outputs"], "after step {last}");
    }
    push(&writer, &state(8, 1)).finish(0);
    assert_eq!(secret_names(&cluster), [HEAD]);
}

#[test]
fn a_write_with_no_lock_fails_unless_it_is_finished() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, theirs] = [Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    push(&writer, &state(1, 2)).finish(0);
    for (serial, refusals, code) in [(2, 1, 0), (3, usize::MAX, 1)] {
        let tries = AtomicUsize::new(0);
        cluster.relay().intercept(move |request, handler| {
            let is_part = request.method == "PUT" && request.path().ends_with("-part-1");
            let is_refused = is_part && tries.fetch_add(1, Ordering::SeqCst) < refusals;
            Some(if is_refused { Reply::empty(403) } else { handler(&request) })
        });
        let new = state(serial, 2);
        writer.write("next.tfstate", &new.to_string());
        writer.run(&["state", "push", "-lock=false", "next.tfstate"], code);
        assert!(outputs(&theirs).as_ref() == (code == 0).then_some(&new["outputs"]));
    }

    // A state of one part needs nothing that is refused.
    let small = state(4, 1);
    writer.write("next.tfstate", &small.to_string());
    writer.run(&["state", "push", "-lock=false", "next.tfstate"], 0);
    assert!(outputs(&theirs).unwrap() == small["outputs"]);
}

/// A real quota needs a controller to count deletions, so the relay keeps this one.
fn limit_secrets(cluster: &Arc<Kubernetes>, most: usize) {
    let counted = Arc::downgrade(cluster);
    cluster.relay().intercept(move |request, handler| {
        let is_new = request.method == "POST" && request.path() == SECRETS;
        if is_new && secret_names(&*counted.upgrade()?).len() >= most {
            return Some(Reply::json(&json!({ "message": "exceeded quota" })).with_status(403));
        }
        Some(handler(&request))
    });
}

#[test]
fn a_state_that_exceeds_a_quota_leaves_the_old_one() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, theirs] = [Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    let (small, large) = (state(1, 1), state(2, 2));
    for most in 1..=3 {
        limit_secrets(&cluster, most);
        push(&writer, &small).finish(0);
        push(&writer, &large).finish(1).has("exceeded quota");
        assert!(outputs(&theirs).unwrap() == small["outputs"], "with room for {most}");
        assert_eq!(secret_names(&cluster), [HEAD]);
    }
    limit_secrets(&cluster, 4);
    push(&writer, &large).finish(0);
    assert!(outputs(&theirs).unwrap() == large["outputs"]);
}

#[test]
fn a_first_write_that_is_killed_among_its_parts_leaves_no_state() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, other, theirs] =
        [Cli::Trueform, Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    cluster.call("DELETE", &format!("{SECRETS}/{HEAD}"), &Json::Null);
    step_through(&cluster, || push(&writer, &state(1, 2)), |step| step < 2);
    assert_eq!(secret_names(&cluster), [HEAD.into(), format!("{HEAD}-part-1")]);
    other.follow_unlock_advice(&other.run(&["plan"], 1).0);
    other.plans_nothing();
    theirs.plans_nothing();
}

#[test]
fn a_writer_that_lost_its_lock_does_not_spoil_the_next_state() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [writer, other, theirs] =
        [Cli::Trueform, Cli::Trueform, Cli::Terraform].map(|cli| store.project(cli, ""));
    push(&writer, &state(1, 2)).finish(0);

    let (resume, resumed) = mpsc::channel::<()>();
    let resumed = Mutex::new(resumed);
    let parts = Arc::new(AtomicUsize::new(0));
    let seen = parts.clone();
    cluster.relay().intercept(move |request, handler| {
        let is_part = request.method == "PUT" && request.path().ends_with("-part-1");
        if is_part && seen.fetch_add(1, Ordering::SeqCst) == 0 {
            let _ = resumed.lock().unwrap().recv();
        }
        Some(handler(&request))
    });
    let running = push(&writer, &state(2, 2));
    running.wait_until("began a part", || parts.load(Ordering::SeqCst) > 0);
    other.follow_unlock_advice(&other.run(&["plan"], 1).0);
    let newest = state(3, 2);
    push(&other, &newest).finish(0);
    drop(resume);
    running.finish(1).has("another program changed the Secret");
    assert!(outputs(&theirs).unwrap() == newest["outputs"]);
}

#[test]
fn lost_replies_and_deletes_leave_no_part_behind() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let [mut project, reader] = [(); 2].map(|()| store.project(Cli::Trueform, ""));
    project.run(&["workspace", "new", "big"], 0);
    let changes = AtomicUsize::new(0);
    cluster.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        let is_secret = request.method != "GET" && request.path().starts_with(SECRETS);
        (!is_secret || changes.fetch_add(1, Ordering::SeqCst) % 2 == 1).then_some(reply)
    });
    let big = state(1, 2);
    push(&project, &big).finish(0);
    cluster.relay().stop_intercepting();
    assert_eq!(secret_names(&cluster), ["tfstate-big-app", "tfstate-big-app-part-1"]);
    project.cli = Cli::Terraform;
    assert!(outputs(&project).unwrap() == big["outputs"]);

    reader.run(&["workspace", "select", "big"], 0);
    project.cli = Cli::Trueform;
    project.run(&["workspace", "select", "default"], 0);
    let delete = || project.spawn(&["workspace", "delete", "big"]);
    step_through(&cluster, delete, |_| {
        reader.spawn(&["state", "pull"]).wait().1.lacks("do not make a whole state");
        true
    });
    assert_eq!(secret_names(&cluster), [""; 0]);
    let lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/lock-tfstate-big-app";
    assert_eq!(cluster.call("GET", lease, &Json::Null).status, 404);
}

#[test]
fn a_state_that_cannot_be_read_is_never_taken_for_empty() {
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let mut project = store.project(Cli::Trueform, "");
    push(&project, &state(1, 2)).finish(0);
    let (head, part) = (format!("{SECRETS}/{HEAD}"), format!("{SECRETS}/{HEAD}-part-1"));

    // Terraform would not find a state that lacks a label which is new in the settings.
    project.init_with(&["-reconfigure", r#"-backend-config=labels={team="a"}"#], 0);
    assert_eq!(outputs(&project).unwrap()["a"]["value"], "1");
    push(&project, &state(2, 2)).finish(0);
    project.cli = Cli::Terraform;
    assert_eq!(outputs(&project).unwrap()["a"]["value"], "2");
    project.cli = Cli::Trueform;

    cluster.call("DELETE", &part, &Json::Null);
    project.run(&["plan"], 1).has("do not make a whole state");
    cluster.call("PUT", &head, &json!({ "metadata": { "name": HEAD } }));
    project.run(&["plan"], 1).has("lacks the labels");
    cluster.call("DELETE", &head, &Json::Null);

    project.env.push(("KUBE_TOKEN".into(), "guest".into()));
    project.run(&["plan", "-lock=false"], 1).has("403 Forbidden").has("cannot list");
    grant_only_states(&cluster);
    project.run(&["plan", "-lock=false"], 0);
    project.env.push(("KUBE_NAMESPACE".into(), "absent".into()));
    for token in ["guest", "admin"] {
        project.env.push(("KUBE_TOKEN".into(), token.into()));
        for command in [&["plan"][..], &["plan", "-lock=false"], &["workspace", "list"]] {
            project.run(command, 1).has(r#"namespaces "absent" not found"#);
        }
    }
}

/// Gives `guest` the rights that Terraform needs, in every namespace, and no others.
fn grant_only_states(cluster: &Kubernetes) {
    const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
    let rule = json!({
        "apiGroups": ["", "coordination.k8s.io"],
        "resources": ["secrets", "leases"],
        "verbs": ["get", "list", "create", "update", "delete"],
    });
    let metadata = json!({ "name": "states" });
    let role = json!({ "metadata": metadata, "rules": [rule] });
    let binding = json!({
        "metadata": metadata,
        "roleRef": { "kind": "ClusterRole", "name": "states" },
        "subjects": [{ "kind": "User", "name": "guest" }],
    });
    for (kind, object) in [("clusterroles", role), ("clusterrolebindings", binding)] {
        assert_eq!(cluster.call("POST", &format!("{RBAC}/{kind}"), &object).status, 201);
    }
}

#[test]
fn an_unlock_whose_reply_is_lost_leaves_the_next_lock_alone() {
    const LEASE: &str =
        "/apis/coordination.k8s.io/v1/namespaces/default/leases/lock-tfstate-default-app";
    let store = Store::kubernetes();
    let cluster = store.server::<Kubernetes>();
    let project = store.project(Cli::Trueform, "");
    let next = Mutex::new(Some(cluster.clone()));
    cluster.relay().intercept(move |request, handler| {
        let reply = handler(&request);
        let is_release =
            request.method == "PUT" && request.json()["spec"]["holderIdentity"].is_null();
        let Some(cluster) = next.lock().unwrap().take_if(|_| is_release) else {
            return Some(reply);
        };
        let mut lease: Json = serde_json::from_slice(&reply.body).unwrap();
        lease["spec"] = json!({ "holderIdentity": "another" });
        assert_eq!(cluster.call("PUT", LEASE, &lease).status, 200);
        None
    });
    project.run(&["plan"], 0);
    cluster.relay().stop_intercepting();
    project.run(&["plan"], 1).has("trueform force-unlock another");
    project.run(&["force-unlock", "-force", "mine"], 1).has("its lock has another ID");
}
