//! Generated configuration for `workloads/aws-imports`, with the real AWS provider against moto.

use std::collections::BTreeSet;
use std::fs;

use crate::aws_workload::{run, workload};
use crate::harness::Cli;

const SECRET: &str = "a-secret-of-the-workload";

#[test]
#[ignore = "it is slow, and needs the namespace and the moto of interop/run-aws"]
fn generated_configuration_plans_only_the_imports() {
    let mut project = workload(Cli::Trueform, "aws-imports");
    run(&project, &["apply", "-auto-approve", &format!("-var=secret={SECRET}")]);
    let ids = project.output("import_ids");
    let ids = ids.as_object().unwrap();
    let types: BTreeSet<_> = ids.keys().map(|address| address.split('.').next()).collect();
    assert!(types.len() >= 20, "{types:?}");

    let import = |(address, id)| format!("import {{\n  to = {address}\n  id = {id}\n}}\n");
    project.write("main.tf", &ids.iter().map(import).collect::<String>());
    for name in ["objects.tf", "terraform.tfstate"] {
        fs::remove_file(project.path(name)).unwrap();
    }
    let output = run(&project, &["plan", "-generate-config-out=generated.tf"]);
    output.has("In the block for aws_ssm_parameter.token, set value.");
    assert_eq!(output.0.matches("Warning:").count(), 1, "{}", output.0);
    let generated = project.read("generated.tf");
    assert!(generated.contains("assume_role_policy = jsonencode({"));
    assert!(!generated.contains(SECRET));
    // The one edit is the one that the warning asks for.
    let completed = generated.replacen("null # sensitive", &format!("{SECRET:?}"), 1);

    let summary = format!("Plan: {} to import, 0 to add, 0 to change, 0 to destroy.", ids.len());
    for cli in [Cli::Trueform, Cli::Terraform] {
        project.cli = cli;
        project.write("generated.tf", &generated);
        run(&project, &["fmt", "-check"]);
        project.write("generated.tf", &completed);
        run(&project, &["plan"]).has(&summary);
    }
}
