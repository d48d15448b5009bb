//! `workloads/aws`, with the real AWS provider against moto.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use walkdir::WalkDir;

use crate::harness::{Cli, Output, Project, peers};

/// The provider waits for minutes on each change to a queue.
const PATIENCE: Duration = Duration::from_secs(1200);
const CHANGE: &str = "-var-file=change.tfvars";

#[test]
#[ignore = "it is slow, and needs the namespace and the moto of interop/run-aws"]
fn each_cli_plans_nothing_after_the_others_applies() {
    let [ours, theirs] = [Cli::Trueform, Cli::Terraform].map(life_under);
    assert_eq!(ours, theirs);
}

/// An initialised copy of a folder of `workloads`.
pub(crate) fn workload(cli: Cli, folder: &str) -> Project {
    let interfaces = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(interfaces.lines().count() <= 1, "this has a network: run it with interop/run-aws");
    let mut project = Project::new(cli, "");
    let workload = Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(folder);
    for file in
        WalkDir::new(&workload).into_iter().map(Result::unwrap).filter(|it| it.path().is_file())
    {
        let name = file.path().strip_prefix(&workload).unwrap().to_str().unwrap();
        project.write(name, &fs::read_to_string(file.path()).unwrap());
    }
    project.env.extend(
        std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name == "HTTP_PROXY"),
    );
    run(&project, &["init", &format!("-plugin-dir={}", peers().join("aws/plugins").display())]);
    project
}

/// The outputs after each apply.
fn life_under(cli: Cli) -> [Json; 2] {
    let mut project = workload(cli, "aws");
    run(&project, &["validate"]);

    let steps = [
        (&[][..], "46 added, 0 changed, 0 destroyed"),
        (&[CHANGE], "6 added, 7 changed, 6 destroyed"),
    ];
    let outputs = steps.map(|(flags, summary)| {
        run(&project, &[&["apply", "-auto-approve"], flags].concat()).has(summary);
        for planner in [Cli::Terraform, Cli::Trueform] {
            project.cli = planner;
            run(&project, &[&["plan", "-detailed-exitcode"], flags].concat()).has("No changes.");
        }
        project.cli = cli;
        run(&project, &["output", "-json"]).0.parse().unwrap()
    });
    run(&project, &["destroy", "-auto-approve", CHANGE]).has("46 destroyed");
    assert_eq!(project.state()["resources"].as_array().unwrap().len(), 0);
    outputs
}

#[track_caller]
pub(crate) fn run(project: &Project, args: &[&str]) -> Output {
    let mut running = project.spawn(args);
    let start = Instant::now();
    while running.is_running() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(100));
    }
    println!("{:?} {}: {:.0?}", project.cli, args.join(" "), start.elapsed());
    running.finish(0)
}
