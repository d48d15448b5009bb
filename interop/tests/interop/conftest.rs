//! conftest, with the policies of `workloads/policies`, on the JSON plans of both tools.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::harness::{Cli, Project, peers};

const ON_CONFIGURATION: [&str; 4] = [
    "configuration failures: provider random has no version",
    "configuration failures: variable mode has no description",
    "provisioners failures: terraform_data.agent pipes into a shell",
    "provisioners warnings: terraform_data.bucket gives a command the password",
];

const ON_RISKY_CHANGES: [&str; 3] = [
    "changes failures: local_file.settings can be written by anyone",
    r#"changes failures: terraform_data.database is deleted: replace_because_cannot_update at [["triggers_replace"]]"#,
    r#"changes warnings: the new edition changes what uses ["id"]"#,
];

#[test]
fn verdicts_are_the_same_on_both_tools_plans() {
    let mut project = Project::new(Cli::Terraform, "");
    for name in ["main.tf", "store/main.tf"] {
        project.write(name, &fs::read_to_string(workload().join(name)).unwrap());
    }
    project.init();
    assert_eq!(shared_findings(&mut project, &[]), findings(&[&ON_CONFIGURATION]));

    project.apply();
    let found = shared_findings(&mut project, &["-var=edition=2", "-var=mode=0777"]);
    assert_eq!(found, findings(&[&ON_CONFIGURATION, &ON_RISKY_CHANGES]));
}

fn workload() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads/policies")
}

fn findings(lists: &[&[&str]]) -> BTreeSet<String> {
    lists.concat().into_iter().map(str::to_owned).collect()
}

/// What the policies find in a plan with these `flags`. It must be the same for both tools, and so
/// must the count of the rules that pass.
fn shared_findings(project: &mut Project, flags: &[&str]) -> BTreeSet<String> {
    let [theirs, ours] = [Cli::Terraform, Cli::Trueform].map(|cli| {
        project.cli = cli;
        project.run(&[&["plan", "-out=saved"], flags].concat(), 0);
        project.write("plan.json", &project.run(&["show", "-json", "saved"], 0).0);
        verdict(project)
    });
    assert_eq!(ours, theirs);
    assert!(ours.passed > 0);
    ours.findings
}

#[derive(Debug, Default, PartialEq)]
struct Verdict {
    passed: u64,
    findings: BTreeSet<String>,
}

fn verdict(project: &Project) -> Verdict {
    let policies = format!("--policy={}", workload().join("policy").display());
    let arguments = ["test", "--all-namespaces", "--output=json", &policies, "plan.json"];
    let conftest = peers().join("policies/bin/conftest");
    let output = project.spawn_program(&conftest, &arguments).finish(1);
    let mut verdict = Verdict::default();
    for result in serde_json::from_str::<Vec<Json>>(&output.0).unwrap() {
        verdict.passed += result["successes"].as_u64().unwrap();
        let namespace = result["namespace"].as_str().unwrap();
        for kind in ["failures", "warnings"] {
            for finding in result[kind].as_array().into_iter().flatten() {
                let message = finding["msg"].as_str().unwrap();
                verdict.findings.insert(format!("{namespace} {kind}: {message}"));
            }
        }
    }
    verdict
}
