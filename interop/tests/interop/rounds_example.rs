//! The commands of `examples/rounds`.

use serde_json::json;

use crate::harness::{Cli, Project};

under!([terraform, tofu]: a_stock_cli_needs_a_target);

#[test]
fn trueform_needs_one_apply() {
    let project = Project::example(Cli::Trueform, "rounds");
    project.apply().took_rounds(2).has("3 added, 0 changed, 0 destroyed");
    assert_eq!(project.output("subnets"), json!(["private-east", "private-west"]));
    project.has_converged();

    project.write("terraform.tfvars", r#"zones = ["east", "north"]"#);
    project.terraform_refuses().has("Invalid for_each argument");
    project.apply().took_rounds(2).has("1 added, 1 changed, 1 destroyed");
    assert_eq!(project.output("subnets"), json!(["private-east", "private-north"]));
    project.has_converged();
    project.destroy().has("3 destroyed");
}

fn a_stock_cli_needs_a_target(cli: Cli) {
    let project = Project::example(cli, "rounds");
    project.apply_fails().has("Invalid for_each argument");
    project.run(&["apply", "-auto-approve", "-target=terraform_data.cluster"], 0);
    project.apply().has("2 added");
    assert_eq!(project.output("subnets"), json!(["private-east", "private-west"]));
}
