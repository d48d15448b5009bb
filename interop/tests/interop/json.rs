//! The JSON documents that no recorded scenario covers, beside Terraform's.

use std::fs;

use serde_json::Value as Json;
use trueform_conformance::differences;

use crate::harness::{Cli, Project, peers};

/// It has blocks that are attributes in the schema, a write-only argument and identities.
const AWS: &str = r#"
provider "aws" {
  region                  = "eu-west-1"
  skip_metadata_api_check = true
  default_tags {
    tags = { Team = "web" }
  }
}
variable "port" { default = 443 }
resource "terraform_data" "wait" { input = "10m" }
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_security_group" "written" {
  vpc_id = aws_vpc.main.id
  ingress {
    from_port   = 22
    to_port     = "22"
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
  egress {
    from_port = var.port
    to_port   = 444
    protocol  = "tcp"
    self      = true
  }
  timeouts { create = terraform_data.wait.input }
}
resource "aws_security_group" "dynamic" {
  vpc_id = aws_vpc.main.id
  dynamic "ingress" {
    for_each = [var.port]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = [aws_vpc.main.cidr_block]
    }
  }
}
data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}
resource "aws_iam_role" "web" {
  name               = "web"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
resource "aws_ssm_parameter" "secret" {
  name             = "secret"
  type             = "SecureString"
  value_wo         = "hush"
  value_wo_version = 1
}"#;

const AWS_ADDITIONS: &str = r#"
output "wait" { value = aws_security_group.written.timeouts.create }
import {
  to       = aws_iam_role.again
  identity = { name = "web" }
}
resource "aws_iam_role" "again" {
  name               = "web"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}"#;

#[test]
fn schemas_and_versions_of_the_released_providers() {
    let folder = fs::read_dir(peers().join("plugins/registry.terraform.io/hashicorp")).unwrap();
    let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let config: String = names.map(|name| format!("provider \"{name}\" {{}}\n")).collect();
    let mut project = Project::new(Cli::Terraform, &config);
    project.init();

    let schemas = same_under_both(&mut project, &[], |it| json(it, &["providers", "schema"]));
    let local = &schemas["provider_schemas"]["registry.terraform.io/hashicorp/local"];
    assert!(local["action_schemas"]["local_command"].is_object());
    same_under_both(&mut project, &["trueform_version"], |it| json(it, &["version"]));
}

#[test]
fn a_failed_condition_has_the_same_place_and_values() {
    let config = r#"
variable "size" { default = "large" }
variable "zones" { default = ["a", "b"] }
variable "tags" { default = { team = "web" } }
variable "key" {
  default   = "hunter2"
  sensitive = true
}
resource "terraform_data" "disk" {
  lifecycle {
    precondition {
      condition     = contains([var.zones[0], var.key], var.size) && [var.zones, var.tags] != []
      error_message = "No such size."
    }
  }
}"#;
    let mut project = Project::new(Cli::Terraform, config);
    let diagnostic = same_under_both(&mut project, &["summary", "address"], |project| {
        let run = project.run(&["plan", "-json"], 1);
        let mut events = run.0.lines().filter_map(|line| line.parse::<Json>().ok());
        events.find(|event| event["type"] == "diagnostic").unwrap()["diagnostic"].take()
    });
    assert_eq!(diagnostic["snippet"]["values"].as_array().unwrap().len(), 4);
}

/// `docs/differences.md` describes this.
#[test]
fn a_deprecation_is_reported_where_a_reference_names_it() {
    // Each use, and the number of warnings from Terraform and from trueform.
    let uses = [
        ("random_string.a.number", [1, 1]),
        ("random_string.a", [1, 0]),
        ("try(random_string.many[0].number, null)", [0, 1]),
        ("data.null_data_source.old.outputs", [2, 1]),
    ];
    for (value, expected) in uses {
        let mut config = format!("output \"o\" {{ value = {value} }}\n");
        config += "resource \"random_string\" \"a\" { length = 1 }\n";
        config += "resource \"random_string\" \"many\" {\nlength = 1\ncount = 1\n}\n";
        if value.starts_with("data.") {
            config += "data \"null_data_source\" \"old\" {}\n";
        }
        let mut project = Project::new(Cli::Terraform, &config);
        project.init();
        let counts = [Cli::Terraform, Cli::Trueform].map(|cli| {
            project.cli = cli;
            json(&project, &["validate"])["warning_count"].take()
        });
        assert_eq!(counts, expected, "{value}");
    }
}

#[test]
#[ignore = "it is slow, and needs the namespace and the moto of interop/run-aws"]
fn aws_json_of_schemas_plans_and_state() {
    let interfaces = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(interfaces.lines().count() <= 1, "this has a network: run it with interop/run-aws");
    let mut project = Project::new(Cli::Terraform, AWS);
    project.env.extend(
        std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name == "HTTP_PROXY"),
    );
    project.run(&["init", &format!("-plugin-dir={}", peers().join("aws/plugins").display())], 0);

    let built_in = "provider_schemas > terraform.io/builtin/terraform";
    same_under_both(&mut project, &[built_in], |it| json(it, &["providers", "schema"]));
    same_under_both(&mut project, &["timestamp"], |it| plan(it, "-var=port=443"));
    project.apply();
    same_under_both(&mut project, &[], |it| json(it, &["show"]));
    project.write("more.tf", AWS_ADDITIONS);
    same_under_both(&mut project, &["timestamp"], |it| plan(it, "-var=port=444"));
}

/// The document that `make` gives under Terraform. It must give the same under trueform.
#[track_caller]
fn same_under_both(project: &mut Project, excused: &[&str], make: fn(&Project) -> Json) -> Json {
    let [theirs, ours] = [Cli::Terraform, Cli::Trueform].map(|cli| {
        project.cli = cli;
        make(project)
    });
    let excused: Vec<_> = excused.iter().map(ToString::to_string).collect();
    assert!(theirs.is_object());
    assert_eq!(differences(&theirs, &ours, &excused), [""; 0]);
    theirs
}

fn json(project: &Project, command: &[&str]) -> Json {
    project.run(&[command, &["-json"]].concat(), 0).json()
}

fn plan(project: &Project, flag: &str) -> Json {
    project.run(&["plan", "-out=saved", flag], 0);
    let mut plan = project.run(&["show", "-json", "saved"], 0).json();
    // Terraform lists these in a random order.
    plan["relevant_attributes"].as_array_mut().unwrap().sort_by_key(Json::to_string);
    plan
}
