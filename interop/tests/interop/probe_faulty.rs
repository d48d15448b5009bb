//! The probe against `interop/faulty`, a provider with one fault of each kind.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value as Json;

use crate::harness::{Cli, Project, Running, built};
use crate::probing::{Report, examples, probe, reproduce, start};

/// Each fault's switch, and the type, kind and attribute of its finding.
const FAULTS: [(&str, &str, &str, Option<&str>); 20] = [
    ("SpellingNormalised", "faulty_site", "spelling_normalised", Some("slogan")),
    ("ListReordered", "faulty_site", "list_reordered", Some("colours")),
    ("DocumentReformatted", "faulty_site", "document_reformatted", Some("document")),
    ("TimeRewritten", "faulty_site", "time_or_number_rewritten", Some("opens_at")),
    ("NullVersusEmpty", "faulty_site", "null_versus_empty", Some("notes")),
    ("ServerDefault", "faulty_site", "server_default", Some("weight")),
    ("SecretNotReturned", "faulty_site", "secret_not_returned", Some("password")),
    ("ComputedPlannedNull", "faulty_cluster", "computed_planned_null", Some("node.badge")),
    ("ComputedPlannedStale", "faulty_cluster", "computed_planned_stale", Some("revision")),
    ("NeedlessUnknown", "faulty_cluster", "needless_unknown", Some("id")),
    ("UnknownMishandled", "faulty_cluster", "unknown_mishandled", Some("replicas")),
    ("StickyAfterUnsetting", "faulty_queue", "sticky_after_unsetting", Some("priority")),
    ("ZeroValueNotSent", "faulty_queue", "zero_value_not_sent", Some("batch")),
    ("ImmutableFieldUpdated", "faulty_queue", "immutable_field_updated", Some("engine")),
    ("OutsideChangeMissed", "faulty_volume", "outside_change_missed", None),
    ("ImportDiffers", "faulty_volume", "import_differs", Some("format")),
    ("UpgradeBreaksState", "faulty_volume", "upgrade_breaks_state", None),
    ("IdLost", "faulty_volume", "id_lost", Some("capacity")),
    ("FailedWriteRecorded", "faulty_queue", "failed_write_recorded", Some("passphrase")),
    ("Crash", "faulty_queue", "crash", Some("shards")),
];

/// Each fault of `faulty_ticket`: its switch, its kind, and the operation that its summary names.
const FAULTS_OF_HTTP: [(&str, &str, &str); 9] = [
    ("LiveObjectForgotten", "live_object_forgotten", "during a read"),
    ("FailedDeleteIgnored", "live_object_forgotten", "during a delete"),
    ("ReplyPrecedesEffect", "reply_precedes_effect", "during a create"),
    ("ReplyPrecedesEffect", "reply_precedes_effect", "during an update"),
    ("IdLost", "id_lost", "during a create"),
    ("RetryDuplicates", "retry_duplicates", "during a create"),
    ("FailedWriteRecorded", "failed_write_recorded", "during an update"),
    ("Throttling", "throttling", "during a"),
    ("Crash", "crash", "during a create"),
];

/// What the provider sends in a header, a query and a cookie. No setting or variable has them.
const CREDENTIALS: [&str; 3] = ["hdr-9f31c07be2", "qry-51d8aa04c6", "cke-7e20b943fd"];

/// The examples, and the older release as `older`.
fn faulty(off: &str) -> Project {
    let mut project = examples("faulty");
    let binary = built("terraform-provider-faulty");
    project.write("older", &format!("#!/bin/sh\nFAULTY_RELEASE=old exec '{}'\n", binary.display()));
    fs::set_permissions(project.path("older"), Permissions::from_mode(0o755)).unwrap();
    project.env = vec![
        ("FAULTY_OFF".into(), off.into()),
        ("TF_VAR_dir".into(), project.path("cloud").to_str().unwrap().into()),
    ];
    project
}

/// The name of every object that the API holds.
fn held(project: &Project) -> Vec<String> {
    let files = walkdir::WalkDir::new(project.path("cloud")).min_depth(2).into_iter().flatten();
    let objects = files.filter_map(|it| serde_json::from_slice(&fs::read(it.path()).ok()?).ok());
    objects.map(|it: Json| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn each_fault_is_found_and_its_script_tells_whether_it_is_there() {
    let mut project = faulty("");
    let report = probe(&project, &["-previous=older"]);
    report.lists(held(&project));
    for (switch, resource_type, kind, attribute) in FAULTS {
        let is_it = |it: &&Json| {
            (it["resource_type"] == resource_type && it["kind"] == kind)
                && it["attributes"][0].as_str() == attribute
        };
        let finding = report.findings().into_iter().find(is_it);
        let finding = finding.unwrap_or_else(|| panic!("no {kind} in {:#?}", report.headings()));
        project.env[0].1.clear();
        reproduce(&project, finding, Cli::Terraform, 0);
        project.env[0].1 = switch.into();
        reproduce(&project, finding, Cli::Trueform, 1);
    }
    assert_eq!(report.findings().len(), FAULTS.len(), "{:#?}", report.headings());
}

#[test]
fn with_every_fault_off_nothing_is_found() {
    let project = faulty("all");
    let report = probe(&project, &["-previous=older", "-aggressive"]);
    assert_eq!(report.headings(), [""; 0]);
    assert_eq!(held(&project), [""; 0]);
    for coverage in report.events("coverage") {
        assert!(coverage["experiments"].as_u64() > Some(20), "{coverage}");
    }
}

#[test]
fn an_interrupted_create_is_found_and_listed() {
    let project = faulty("");
    project.edit("capacity = 10", "capacity = 10\nwarmup_ms = 1000");
    let holds = ["capacity", "format", "warmup_ms"].map(|it| format!("-hold=faulty_volume.{it}"));
    let flags = ["-type=faulty_volume", "-aggressive"];
    let flags: Vec<_> = holds.iter().map(String::as_str).chain(flags).collect();
    let report = probe(&project, &flags);
    assert!(
        report.headings().contains(&"[high] faulty_volume: id_lost"),
        "{:#?}",
        report.headings()
    );
    assert!(!held(&project).is_empty());
    report.lists(held(&project));
    let finding = report.findings().into_iter().find(|it| it["kind"] == "id_lost");
    reproduce(&project, finding.unwrap(), Cli::Terraform, 0);
}

#[test]
fn a_run_that_is_killed_is_cleared_up_by_the_next() {
    let project = faulty("all");
    let mut running = start(&project, &[]);
    running.wait_until("made objects", || held(&project).len() >= 3);
    running.kill();
    probe(&project, &["-type=faulty_volume"]).lists(held(&project));
}

#[test]
fn a_seed_makes_a_run_repeatable() {
    let project = faulty("");
    let run = || {
        let flags =
            "-type=faulty_cluster -as-written=faulty_cluster -hold=faulty_cluster.name -seed=7";
        let report = probe(&project, &Vec::from_iter(flags.split(' ')));
        let summaries = report.findings().into_iter().map(|it| it["summary"].clone());
        (summaries.collect::<Vec<_>>(), report.events("coverage")[0]["experiments"].clone())
    };
    let first = run();
    assert_eq!(first.0.len(), 4, "{first:#?}");
    assert_eq!(first, run());
}

/// The example of `faulty_ticket`, and its API. The provider is not yet told where that is.
struct Tickets {
    url: String,
    _api: Running,
    project: Project,
}

impl Tickets {
    fn new(off: &str) -> Self {
        let mut project = examples("faulty_ticket");
        let api = project.spawn_program(&built("terraform-provider-faulty"), &["api"]);
        api.wait_until("said where it listens", || api.output().0.ends_with('\n'));
        project.write("cloud/credentials", &CREDENTIALS.join(" "));
        project.env = vec![
            ("FAULTY_OFF".into(), off.into()),
            ("TF_VAR_dir".into(), project.path("cloud").to_str().unwrap().into()),
        ];
        Self { url: api.output().0.trim().into(), _api: api, project }
    }

    fn with_url_in_settings(self) -> Self {
        self.project.edit("dir = var.dir", &format!("dir = var.dir\nurl = {:?}", self.url));
        self
    }

    fn flag(&self) -> String {
        format!("-intercept={}", self.url)
    }

    /// The id of every ticket that the API holds.
    fn held(&self) -> Vec<String> {
        let reply = ureq::get(format!("{}/tickets", self.url)).call();
        let all: Json = reply.unwrap().body_mut().read_to_string().unwrap().parse().unwrap();
        all.as_array().unwrap().iter().map(|ticket| ticket["id"].to_string()).collect()
    }

    /// Checks that no credential is in the report, or in any file that the probe has written.
    fn keeps_credentials(&self, report: &Report) {
        let folders = ["probe-findings", ".terraform"].map(|name| self.project.path(name));
        let files = folders.iter().flat_map(walkdir::WalkDir::new).flatten();
        let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        let events = ["finding", "leftover", "coverage"].map(|kind| report.events(kind));
        for text in texts.chain(events.iter().flatten().map(ToString::to_string)) {
            assert!(!CREDENTIALS.iter().any(|credential| text.contains(credential)), "{text}");
        }
    }
}

#[test]
fn each_fault_that_needs_the_proxy_is_found_and_its_script_tells_whether_it_is_there() {
    let mut tickets = Tickets::new("").with_url_in_settings();
    let report = probe(&tickets.project, &[&tickets.flag()]);
    // The provider has lost many, and cannot import.
    assert_eq!(tickets.held(), [""; 0]);
    assert_eq!(report.events("leftover"), [&Json::Null; 0]);
    tickets.keeps_credentials(&report);
    for (switch, kind, operation) in FAULTS_OF_HTTP {
        let is_it =
            |it: &&Json| it["kind"] == kind && it["summary"].as_str().unwrap().contains(operation);
        let finding = report.findings().into_iter().find(is_it);
        let finding = finding.unwrap_or_else(|| panic!("no {kind} in {:#?}", report.findings()));
        tickets.project.env[0].1.clear();
        reproduce(&tickets.project, finding, Cli::Terraform, 0);
        tickets.project.env[0].1 = switch.into();
        reproduce(&tickets.project, finding, Cli::Trueform, 1);
    }
    assert_eq!(report.findings().len(), FAULTS_OF_HTTP.len(), "{:#?}", report.findings());
}

#[test]
fn with_every_fault_off_the_proxy_finds_nothing_in_several_workers() {
    let mut tickets = Tickets::new("all");
    tickets.project.env.push(("FAULTY_URL".into(), tickets.url.clone()));
    let second = r#"resource "faulty_ticket" "lift" {
      name    = "lift"
      subject = "Stuck"
    }"#;
    tickets.project.write("second.tf", second);
    let report = probe(&tickets.project, &[&tickets.flag()]);
    assert_eq!(report.findings(), [&Json::Null; 0]);
    assert_eq!(tickets.held(), [""; 0]);
    assert_eq!(report.events("leftover"), [&Json::Null; 0]);
    for coverage in report.events("coverage") {
        assert!(coverage["experiments"].as_u64() > Some(60), "{coverage}");
        assert!(!coverage["gaps"].to_string().contains("fault"), "{coverage}");
        assert_eq!(coverage["unconfirmed"].to_string(), "[]");
    }
}

#[test]
fn a_url_that_no_setting_has_is_reached_through_the_proxy_variables() {
    let mut tickets = Tickets::new("");
    tickets.project.write("cloud/url", &tickets.url);
    let report = probe(
        &tickets.project,
        &[&tickets.flag(), "-hold=faulty_ticket.pin", "-hold=faulty_ticket.subject"],
    );
    let finding = report.findings().into_iter().find(|it| it["kind"] == "retry_duplicates");
    reproduce(&tickets.project, finding.unwrap(), Cli::Terraform, 0);

    tickets.project.env.push(("NO_PROXY".into(), "127.0.0.1".into()));
    let output = start(&tickets.project, &[&tickets.flag(), "-time=5s"]).finish(1);
    output.has("Nothing was intercepted").has("did not use the proxy variables");
}

#[test]
fn an_id_that_only_the_proxy_has_seen_outlasts_a_kill() {
    let tickets = Tickets::new("").with_url_in_settings();
    tickets.project.write("cloud/hang", "");
    let mut running = start(&tickets.project, &[&tickets.flag()]);
    running.wait_until("made the create hang", || tickets.project.path("cloud/hung").exists());
    let id = tickets.project.read("cloud/hung");
    let journalled = format!(r#""id":"{id}""#);
    let journal = || tickets.project.read(".terraform/probe-journal");
    running.wait_until("journalled the id", || journal().contains(&journalled));
    running.kill();
    assert!(!CREDENTIALS.iter().any(|credential| journal().contains(credential)));
    assert_eq!(tickets.held(), [id]);

    fs::remove_file(tickets.project.path("cloud/hang")).unwrap();
    start(&tickets.project, &["-hold=faulty_ticket.pin", "-hold=faulty_ticket.subject"]).finish(0);
    assert_eq!(tickets.held(), [""; 0]);
}
