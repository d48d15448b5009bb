//! Running `trueform probe`, and the scripts that it writes.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::Value as Json;

use crate::harness::{Cli, Output, Project, Running, peers};

/// An initialised folder with the examples of `interop/probe/NAME.tf`.
pub(crate) fn examples(name: &str) -> Project {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("probe/{name}.tf"));
    let project = Project::new(Cli::Trueform, &fs::read_to_string(path).unwrap());
    // These providers are large, so they are kept out of the mirror that every project has.
    let apart = [("vault", "vault", "5.9.0"), ("kubernetes", "kubernetes-provider", "3.1.0")];
    if let Some((_, folder, version)) = apart.iter().find(|(provider, ..)| *provider == name) {
        let files = walkdir::WalkDir::new(peers().join(folder).join("plugins")).min_depth(6);
        let binary = files.into_iter().next().unwrap().unwrap().into_path();
        let source = format!("registry.terraform.io/hashicorp/{name}");
        project.mirror(&source, version, &format!("'{}'", binary.display()));
    }
    project.init();
    project
}

pub(crate) fn start(project: &Project, flags: &[&str]) -> Running {
    project.spawn(&[&["probe", "-auto-approve", "-json"], flags].concat())
}

/// Runs the probe to its end, and checks that its exit status agrees with its report.
#[track_caller]
pub(crate) fn probe(project: &Project, flags: &[&str]) -> Report {
    let mut running = start(project, flags);
    // A run may be given more time than the harness has patience.
    for _ in 0..9000 {
        if running.is_running() {
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    let (status, output) = running.wait();
    let report = Report::of(&output);
    assert_eq!(status, Some(if report.findings().is_empty() { 0 } else { 2 }), "{}", output.0);
    report
}

pub(crate) struct Report(Vec<Json>);

impl Report {
    pub(crate) fn of(output: &Output) -> Self {
        let event = |line: &str| line.parse().unwrap_or_else(|_| panic!("{line}"));
        Self(output.0.lines().map(event).collect())
    }

    pub(crate) fn events(&self, kind: &str) -> Vec<&Json> {
        self.0.iter().filter(|event| event["type"] == kind).collect()
    }

    pub(crate) fn findings(&self) -> Vec<&Json> {
        self.events("finding")
    }

    pub(crate) fn headings(&self) -> Vec<&str> {
        self.findings().iter().map(|it| it["@message"].as_str().unwrap()).collect()
    }

    /// Checks that the report lists each of these as left behind, by a name or an id.
    #[track_caller]
    pub(crate) fn lists(&self, objects: impl IntoIterator<Item = String>) {
        let leftovers = self.events("leftover");
        let known = leftovers
            .iter()
            .flat_map(|it| it["names"].as_array().unwrap().iter().chain([&it["id"]]));
        let known: Vec<_> = known.filter_map(Json::as_str).collect();
        for object in objects {
            // A server may cut a long name short, and a file's name has no folder.
            let is_it = |name: &&str| name.contains(&object);
            assert!(known.iter().any(is_it), "{object:?} is left, but only {known:?} are listed");
        }
    }
}

/// Checks the exit status of a finding's script: 0 if the fault shows, and 1 if it does not.
#[track_caller]
pub(crate) fn reproduce(project: &Project, finding: &Json, cli: Cli, status: i32) {
    start_script(project, finding, cli).finish(status);
}

pub(crate) fn start_script(project: &Project, finding: &Json, cli: Cli) -> Running {
    let script = project.path(finding["reproduction"].as_str().unwrap()).join("reproduce");
    let cli = cli.program();
    project.spawn_program(&script, &[cli.to_str().unwrap(), &project.mirror_flag()])
}
