//! The probe against released Go providers, with the plain examples of `interop/probe`.

use serde_json::Value as Json;

use crate::gitea::{Gitea, PASSWORD, USER};
use crate::harness::{Cli, Project};
use crate::postgres::Postgres;
use crate::postgres_provider;
use crate::probing::{Report, examples, probe, reproduce, start, start_script};
use crate::rest_api::{self, Objects};
use crate::stores::Kubernetes;
use crate::vault::Vault;

const PROVIDERS: [&str; 6] = ["random", "time", "tls", "local", "restapi", "postgresql"];

const POSTGRES_NAMES: &str = "
    select rolname from pg_roles union select datname from pg_database
    union select nspname from pg_namespace union select proname from pg_proc
    union select pubname from pg_publication union select slot_name from pg_replication_slots";

/// A provider's examples, and whatever holds its objects.
struct Fixture {
    project: Project,
    /// The name of every object that was not there at the start.
    objects: Box<dyn Fn() -> Vec<String>>,
}

impl Fixture {
    fn new(provider: &str) -> Self {
        let mut project = examples(provider);
        let objects: Box<dyn Fn() -> Vec<String>> = match provider {
            "postgresql" => {
                let server = Postgres::start();
                project.env = server.env();
                added_to(move || server.query(POSTGRES_NAMES).lines().map(Into::into).collect())
            }
            "vault" => {
                let server = Vault::start();
                project.env = server.env();
                added_to(move || server.names())
            }
            "kubernetes" => {
                let mut cluster = Kubernetes::start();
                cluster.start_controllers();
                project.env = cluster.provider_env();
                added_to(move || cluster.names())
            }
            "restapi_gitea" => {
                let server = Gitea::start();
                let variables = [("url", &*server.url), ("username", USER), ("password", PASSWORD)];
                project.env =
                    variables.map(|(name, it)| (format!("TF_VAR_{name}"), it.into())).into();
                added_to(move || organizations(&server))
            }
            "restapi" => {
                let objects = Objects::default();
                project.env = vec![("TF_VAR_address".into(), rest_api::serve(objects.clone()))];
                let id = |object: &Json| object["id"].as_str().unwrap().to_owned();
                Box::new(move || objects.lock().unwrap().values().map(id).collect())
            }
            // The others keep nothing outside a state, but for the files of `local` and `archive`.
            _ => {
                let folder = project.path("files");
                Box::new(move || {
                    let files = folder.read_dir().into_iter().flatten();
                    files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect()
                })
            }
        };
        Self { project, objects }
    }

    /// Nothing may be left that the report does not list.
    fn probe(&self, flags: &[&str]) -> Report {
        let report = probe(&self.project, flags);
        report.lists((self.objects)());
        report
    }

    /// Has Terraform show each finding of high or medium severity, and counts them.
    fn reproduce_the_serious(&self, report: &Report) -> usize {
        let serious = report.findings().into_iter().filter(|it| it["severity"] != "low");
        serious.map(|it| reproduce(&self.project, it, Cli::Terraform, 0)).count()
    }
}

/// Gives those of `names` that it does not give now.
fn added_to(names: impl Fn() -> Vec<String> + 'static) -> Box<dyn Fn() -> Vec<String>> {
    let before = names();
    Box::new(move || names().into_iter().filter(|name| !before.contains(name)).collect())
}

/// Their labels go with them.
fn organizations(server: &Gitea) -> Vec<String> {
    let page =
        |number| server.get(&format!("/admin/orgs?page={number}")).as_array().unwrap().clone();
    let all = (1..).map(page).take_while(|page| !page.is_empty()).flatten();
    all.map(|it| it["username"].as_str().unwrap().into()).collect()
}

#[test]
fn terraform_shows_what_is_found_in_a_go_provider() {
    let fixture = Fixture::new("postgresql");
    let report = fixture.probe(&["-type=postgresql_function", "-hold=postgresql_function.arg"]);
    // A dot in the name fails the create after the function has been made.
    let lost = "[high] postgresql_function (name): id_lost";
    assert!(report.headings().contains(&lost), "{:#?}", report.headings());
    fixture.reproduce_the_serious(&report);
}

#[test]
fn a_secret_is_probed_inside_a_mount_that_is_named_by_its_path() {
    let fixture = Fixture::new("vault");
    let report = fixture.probe(&["-type=vault_kv_secret", "-hold=vault_kv_secret.namespace"]);
    let coverage = report.events("coverage")[0];
    assert!(
        coverage["experiments"].as_u64() > Some(2) && coverage["gaps"][0].is_null(),
        "{coverage}"
    );
    assert_eq!((fixture.objects)(), [""; 0]);
}

#[test]
fn objects_that_a_delete_leaves_in_place_are_listed() {
    let fixture = Fixture::new("archive");
    fixture.probe(&[]);
    assert!((fixture.objects)().len() > 5);
}

#[test]
fn a_file_that_another_block_names_is_left_alone() {
    let config = r#"
        resource "terraform_data" "path" { input = "kept.txt" }
        data "local_file" "path" { filename = "path.txt" }
        resource "local_file" "by_resource" {
          filename = terraform_data.path.output
          content  = "new"
        }
        resource "local_file" "by_data" {
          filename = data.local_file.path.content
          content  = "new"
        }
        resource "local_sensitive_file" "own" {
          filename = "own.txt"
          content  = "new"
        }
        resource "local_file" "beside" {
          filename = "${dirname(local_sensitive_file.own.filename)}/kept.txt"
          content  = "new"
        }
        resource "local_file" "through" {
          filename = "${local_sensitive_file.own.filename}.d/../kept.txt"
          content  = "new"
        }
    "#;
    let project = Project::new(Cli::Trueform, config);
    project.write("path.txt", "kept.txt");
    project.write("kept.txt", "old");
    project.init();
    let report = probe(&project, &[]);
    assert_eq!(project.read("kept.txt"), "old");
    assert_eq!(report.events("coverage").iter().filter(|it| it["experiments"] == 0).count(), 4);

    let picked = start(&project, &["-type=local_file"]).finish(1);
    picked.has("Nothing was probed").has("-as-written=local_file");
    assert_eq!(project.read("kept.txt"), "old");
}

#[test]
fn the_examples_own_name_is_used_only_when_that_is_asked_for() {
    let server = Postgres::start();
    server.query("CREATE EXTENSION hstore");
    let config = r#"resource "postgresql_extension" "it" { name = "hstore" }"#;
    let project = postgres_provider::project(Cli::Trueform, &server, config);
    let picked = start(&project, &["-type=postgresql_extension"]).finish(1);
    picked.has("Nothing was probed").has("-as-written=postgresql_extension");
    assert_eq!(server.query("SELECT count(*) FROM pg_extension WHERE extname = 'hstore'"), "1");

    project.edit("hstore", "citext");
    let report = probe(&project, &["-as-written=postgresql_extension"]);
    assert!(report.events("coverage")[0]["experiments"].as_u64() > Some(3));
    // Many creates fail under that one name, which is listed once for each reason.
    report.lists(["citext".to_owned()]);
    let leftovers = report.events("leftover");
    for (at, left) in leftovers.iter().enumerate() {
        assert!(left["names"][0].is_string() && !leftovers[..at].contains(left), "{leftovers:#?}");
    }
}

#[test]
fn a_run_that_is_killed_leaves_nothing_unlisted() {
    let runs = [
        ("postgresql", 3, "physical_replication_slot"),
        ("restapi", 1, "object"),
        ("local", 1, "sensitive_file"),
    ];
    for (provider, at_once, next) in runs {
        let fixture = Fixture::new(provider);
        let mut running = start(&fixture.project, &[]);
        running.wait_until("made objects", || (fixture.objects)().len() >= at_once);
        running.kill();
        fixture.probe(&[&format!("-type={provider}_{next}")]);
    }
}

#[test]
#[ignore = "takes minutes: interop/run --ignored --nocapture two_minutes"]
fn two_minutes_each_find_twenty_faults() {
    let mut all = 0;
    let mut serious = 0;
    for provider in PROVIDERS {
        let fixture = Fixture::new(provider);
        let report = fixture.probe(&["-time=120s"]);
        println!("{provider}: {}", report.events("probe_summary")[0]["@message"]);
        for finding in report.findings() {
            println!("  {}\n    {}", finding["@message"], finding["summary"]);
        }
        for coverage in report.events("coverage") {
            // Every plain example can have a name of its own, or needs none.
            assert!(!coverage.to_string().contains("name of its own"), "{coverage}");
        }
        // One that began in the past has expired, and is meant to be made again.
        let expired = "[high] time_rotating (rfc3339): live_object_forgotten";
        assert!(!report.headings().contains(&expired));
        println!("  left, and listed: {:?}", (fixture.objects)());
        all += report.findings().len();
        serious += fixture.reproduce_the_serious(&report);
    }
    assert!(all >= 20 && serious >= 10, "{all} findings, {serious} of high or medium severity");
}

/// Long runs against Gitea, Vault and a Kubernetes API server.
mod real_servers {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    #[ignore = "is slow: interop/run --ignored --nocapture real_servers"]
    fn restapi() {
        probe_at_length("restapi_gitea", 1, &["-time=120s"]);
    }

    #[test]
    #[ignore = "is slow: interop/run --ignored --nocapture real_servers"]
    fn vault() {
        probe_at_length("vault", 26, &["-time=600s"]);
    }

    #[test]
    #[ignore = "is slow: interop/run --ignored --nocapture real_servers"]
    fn kubernetes() {
        // No node is there to run what these would wait for.
        let holds = [
            "-hold=kubernetes_deployment_v1.wait_for_rollout",
            "-hold=kubernetes_ingress_v1.wait_for_load_balancer",
            "-hold=kubernetes_namespace_v1.wait_for_default_service_account",
            "-hold=kubernetes_service_v1.spec.type",
        ];
        probe_at_length("kubernetes", 24, &[&["-time=600s"], &holds[..]].concat());
    }

    /// Prints what is found in the `types` of a provider, and has Terraform show all that is serious.
    fn probe_at_length(provider: &str, types: usize, flags: &[&str]) {
        let fixture = Fixture::new(provider);
        let report = probe(&fixture.project, flags);
        let left = (fixture.objects)();
        for kind in ["finding", "leftover", "coverage", "probe_summary"] {
            for event in report.events(kind) {
                println!("{provider}: {event}");
            }
        }
        println!("{provider}: the server still has {left:?}");

        let mut unshown = Vec::new();
        for finding in report.findings().into_iter().filter(|it| it["severity"] != "low") {
            let (status, output) = start_script(&fixture.project, finding, Cli::Terraform).wait();
            if status != Some(0) {
                println!(
                    "{provider}: Terraform does not show {}\n{}",
                    finding["@message"], output.0
                );
                unshown.push(&finding["@message"]);
            }
        }
        report.lists(left);
        assert!(unshown.is_empty(), "{unshown:#?}");

        let all = report.events("coverage").into_iter();
        let probed = all.filter(|it| it["experiments"].as_u64() > Some(1));
        let probed: BTreeSet<_> =
            probed.filter_map(|it| it["example"].as_str()?.split('.').next()).collect();
        assert_eq!(probed.len(), types, "{probed:#?}");
    }
}
