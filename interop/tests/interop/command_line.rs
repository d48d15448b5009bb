//! Terraform's flags and its commands that only report, under both tools.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};
use crate::registry::{Registry, Reply, zip_of};

/// The commands in Terraform's help that trueform lacks.
const COMMANDS_NOT_BUILT: [&str; 5] = ["login", "logout", "query", "stacks", "test"];
/// The flags in Terraform's help that trueform refuses. They are for its experiments.
const FLAGS_REFUSED: [&str; 2] =
    ["init -create-default-workspace", "init -enable-pluggable-state-storage-experiment"];
/// The flags that Terraform takes, and that its help names only in passing or not at all.
const FLAGS_NOT_LISTED: &[(&str, &str)] = &[
    ("init", "cloud"),
    ("plan", "state-out backup invoke"),
    ("apply", "destroy refresh-only refresh replace target invoke json"),
    ("destroy", "auto-approve refresh target var var-file state state-out backup lock json"),
    ("refresh", "state state-out backup json"),
    ("import", "state state-out backup parallelism"),
    ("graph", "verbose"),
    ("show", "var var-file"),
    ("taint", "state state-out backup"),
    ("untaint", "state state-out backup"),
    ("state mv", "state state-out backup backup-out"),
    ("state replace-provider", "state backup"),
    ("state identities", "json"),
    ("metadata functions", "json"),
    ("providers schema", "json"),
];

under!([terraform, trueform]:
    state_out_leaves_the_state_that_was_read,
    objects_move_between_state_files,
    a_workspace_starts_from_a_state_file,
    import_reads_the_configuration_from_another_folder,
    the_console_evaluates_against_a_plan,
    only_a_backend_that_terraform_lacks_fails_validation,
);

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// What each tool prints for one command line.
fn under_both(project: &mut Project, line: &str) -> [String; 2] {
    [Cli::Terraform, Cli::Trueform].map(|cli| {
        project.cli = cli;
        project.run(&words(line), 0).0
    })
}

/// The first word of each line of `help` that is indented as an entry of a list.
fn entries(help: &str) -> impl Iterator<Item = &str> {
    let is_entry = |line: &&str| (2..=4).contains(&(line.len() - line.trim_start().len()));
    help.lines().filter(is_entry).filter_map(|line| line.trim_start().split([' ', '=', ',']).next())
}

#[test]
fn every_flag_in_terraforms_help_is_taken() {
    let mut project = Project::new(Cli::Terraform, "");
    project.env.push(("TF_CLI_ARGS".into(), String::new()));
    let help = |command: &str| project.spawn(&words(&format!("{command} -help"))).wait().1.0;
    let overview = help("");
    let overview = overview.split_once("Global options").unwrap().0;
    let mut commands: Vec<String> = entries(overview).map(String::from).collect();
    commands.retain(|command| !COMMANDS_NOT_BUILT.contains(&command.as_str()));
    let mut flags = BTreeSet::new();
    while let Some(command) = commands.pop() {
        let help = help(&command);
        let (own, subcommands) = help.split_once("Subcommands:").unwrap_or((&help, ""));
        commands.extend(entries(subcommands).map(|name| format!("{command} {name}")));
        let named = entries(own).filter(|word| word.len() > 1 && word.starts_with('-'));
        flags.extend(named.map(|flag| (command.clone(), flag.to_owned())));
    }
    assert!(flags.len() > 170, "only {} flags were found", flags.len());

    // Both tools stop at the first flag that they lack, and name it.
    let lacks = |project: &Project, command: &str, flag: &str| {
        let line = format!("{command} {flag}=1 -no-such-flag");
        !project.spawn(&words(&line)).wait().1.contains("-no-such-flag")
    };
    for (command, names) in FLAGS_NOT_LISTED {
        for flag in words(names).iter().map(|name| format!("-{name}")) {
            assert!(!lacks(&project, command, &flag), "{command} {flag}");
            flags.insert((command.to_string(), flag));
        }
    }
    project.cli = Cli::Trueform;
    flags.retain(|(command, flag)| lacks(&project, command, flag));
    let refused: Vec<_> = flags.iter().map(|(command, flag)| format!("{command} {flag}")).collect();
    assert_eq!(refused, FLAGS_REFUSED);
}

const TWO: &str = r#"
resource "terraform_data" "a" { input = 1 }
resource "terraform_data" "b" {
  count = 2
  input = terraform_data.a.id
}
"#;

#[track_caller]
fn listed(project: &Project, file: &str) -> String {
    words(&project.run(&["state", "list", &format!("-state={file}")], 0).0).join(" ")
}

fn state_out_leaves_the_state_that_was_read(cli: Cli) {
    let project = Project::new(cli, r#"resource "terraform_data" "a" {}"#);
    project.apply();
    let original = project.read("terraform.tfstate");
    project.write("more.tf", r#"resource "terraform_data" "b" {}"#);
    project.run(&words("plan -out=saved -state-out=unused"), 0);
    for (line, expected) in [
        ("apply -auto-approve -state-out=out", "terraform_data.a terraform_data.b"),
        ("refresh -state-out=out", "terraform_data.a"),
        ("apply -state-out=out saved", "terraform_data.a terraform_data.b"),
        ("taint -state-out=out terraform_data.a", "terraform_data.a"),
        ("import -state-out=out terraform_data.b id", "terraform_data.a terraform_data.b"),
        ("destroy -auto-approve -state-out=out", ""),
    ] {
        project.run(&words(line), 0);
        assert_eq!(listed(&project, "out"), expected, "{line}");
        assert_eq!(project.read("out").contains("tainted"), line.starts_with("taint"));
        assert_eq!(project.read("terraform.tfstate"), original, "{line}");
    }
    assert_eq!(listed(&project, "out.backup"), "terraform_data.a terraform_data.b");
    assert!(!project.path("unused").exists());
}

fn objects_move_between_state_files(cli: Cli) {
    let project = Project::new(cli, TWO);
    project.apply();
    let run = |rest: &str, exit_code| {
        project.run(&words(&format!("state mv -state-out=other {rest}")), exit_code);
    };
    run("terraform_data.a terraform_data.a", 0);
    run("terraform_data.b[0] terraform_data.a", 1);
    run("-dry-run terraform_data.b terraform_data.c", 0);
    run("-backup-out=kept terraform_data.b[1] module.m.terraform_data.b[0]", 0);
    assert_eq!(listed(&project, "terraform.tfstate"), "terraform_data.b[0]");
    assert_eq!(listed(&project, "other"), "terraform_data.a module.m.terraform_data.b[0]");
    assert_eq!(listed(&project, "kept"), "terraform_data.a");
}

fn a_workspace_starts_from_a_state_file(cli: Cli) {
    let project = Project::new(cli, TWO);
    project.apply();
    project.run(&words("workspace new -state=absent green"), 1);
    project.run(&words("workspace new -state=terraform.tfstate blue"), 0);
    project.run(&words("workspace show"), 0).has("blue");
    project.plans_nothing();
}

fn import_reads_the_configuration_from_another_folder(cli: Cli) {
    let project = Project::new(cli, "");
    let config = r#"
      variable "from" {}
      resource "terraform_data" "a" {}
      output "seen" { value = [path.module, path.root, var.from, fileexists("inner.tf")] }
    "#;
    project.write("other/inner.tf", config);
    project.write("other/terraform.tfvars", r#"from = "there""#);
    project.write("terraform.tfvars", r#"from = "here""#);
    project.run(&words("import -config=other terraform_data.a id"), 0);
    assert_eq!(project.output("seen"), json!(["other", "other", "here", false]));
    assert_eq!(project.instance("terraform_data.a")["attributes"]["id"], "id");
}

fn the_console_evaluates_against_a_plan(cli: Cli) {
    let project = Project::new(cli, TWO);
    project.apply();
    project.edit("input = 1", "input = 2");
    let state = project.read("terraform.tfstate");
    let evaluate = |flags: &str, expression: &str| {
        let script = format!("echo '{expression}' | '{}' console {flags}", cli.program().display());
        project.spawn_program("sh".as_ref(), &["-c", &script]).finish(0).0.trim().to_owned()
    };
    assert_eq!(evaluate("", "terraform_data.a.input"), "1");
    assert_eq!(evaluate("-plan", "terraform_data.a.input"), "2");
    assert_eq!(evaluate("-plan", "terraform_data.a.output"), "(known after apply)");
    assert_eq!(evaluate("-plan", "terraform_data.b[1].input == terraform_data.a.id"), "true");
    assert_eq!(evaluate("-plan", "timestamp()"), "(known after apply)");
    assert_eq!(evaluate("-plan", "type(terraform_data.a.input)"), "number");
    assert_eq!(project.read("terraform.tfstate"), state);
}

/// No backend is set up, so nothing is contacted.
fn only_a_backend_that_terraform_lacks_fails_validation(cli: Cli) {
    let known = "azurerm consul cos gcs http inmem kubernetes local oci oss pg remote s3";
    for (kinds, exit_code) in [(known, 0), ("locale azure etcdv3 swift", 1)] {
        for kind in words(kinds) {
            let project = Project::new(cli, &format!("terraform {{\nbackend {kind:?} {{}}\n}}"));
            project.run(&words("init -backend=false"), exit_code);
            project.run(&["validate"], exit_code);
            project.run(&["get"], 0);
        }
    }
}

/// Each pair of boxes in a graph of DOT of which the first waits for the second, however far.
fn order_of_boxes(dot: &str) -> BTreeSet<(&str, &str)> {
    let mut waits: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut boxes = BTreeSet::new();
    for line in dot.lines().map(str::trim) {
        if let Some((from, to)) = line.split_once(" -> ") {
            waits.entry(from).or_default().push(to.split(" [color").next().unwrap());
        } else if line.ends_with(r#"shape = "box"]"#) {
            boxes.insert(line.split(" [label").next().unwrap());
        }
    }
    let mut pairs = BTreeSet::new();
    for &start in &boxes {
        let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(node) = next.pop() {
            next.extend(waits.get(node).into_iter().flatten().filter(|to| reached.insert(**to)));
        }
        pairs.extend(reached.intersection(&boxes).map(|&end| (start, end)));
    }
    pairs
}

#[test]
fn the_graphs_of_a_plan_and_of_an_apply_order_resources_alike() {
    let config = r#"
      locals { id = terraform_data.a.id }
      resource "terraform_data" "a" {}
      resource "terraform_data" "apart" {}
      module "m" {
        source = "./m"
        input  = local.id
      }
      resource "terraform_data" "last" { triggers_replace = module.m.id }
    "#;
    let mut project = Project::new(Cli::Terraform, config);
    let module = r#"
      variable "input" {}
      resource "terraform_data" "inner" { input = var.input }
      output "id" { value = terraform_data.inner.output }
    "#;
    project.write("m/main.tf", module);
    project.init();
    project.apply();
    let is_operation = |name: &str| !name.ends_with("(expand)\"");
    for kind in ["plan", "plan-refresh-only", "apply", "plan-destroy"] {
        let [theirs, ours] = under_both(&mut project, &format!("graph -type={kind}"));
        assert_eq!(order_of_boxes(&ours), order_of_boxes(&theirs), "{kind}");
        assert_eq!(order_of_boxes(&ours).len(), 3);
    }
    let [theirs, ours] = [Cli::Terraform, Cli::Trueform].map(|cli| {
        project.cli = cli;
        project.run(&words("plan -out=saved -replace=terraform_data.a"), 0);
        let dot = project.run(&words("graph -plan=saved"), 0).0;
        let pairs = order_of_boxes(&dot).into_iter();
        let pairs = pairs.filter(|(from, to)| is_operation(from) && is_operation(to));
        pairs.map(|(from, to)| format!("{from} {to}")).collect::<Vec<_>>()
    });
    assert!(!ours.is_empty());
    assert_eq!(ours, theirs);

    project.edit(r#""a" {}"#, r#""a" { input = terraform_data.last.id }"#);
    project.edit("module.m.id", "terraform_data.a.id");
    for dot in under_both(&mut project, "graph -type=plan -draw-cycles") {
        let red = r#"a (expand)" -> "[root] terraform_data.last (expand)" [color = "red""#;
        assert!(dot.contains(red), "{dot}");
    }
    project.run(&words("graph -type=plan"), 1);
}

#[test]
fn the_functions_have_terraforms_signatures() {
    let mut project = Project::new(Cli::Terraform, "");
    project.env.push(("TF_CLI_ARGS".into(), String::new()));
    let [mut theirs, ours] =
        under_both(&mut project, "metadata functions -json").map(|it| it.parse::<Json>().unwrap());
    drop_descriptions(&mut theirs);
    for (name, signature) in theirs["function_signatures"].as_object().unwrap() {
        assert_eq!(&ours["function_signatures"][name], signature, "{name}");
    }
    assert_eq!(ours, theirs);
}

fn drop_descriptions(json: &mut Json) {
    match json {
        Json::Object(members) => {
            members.remove("description");
            members.values_mut().for_each(drop_descriptions);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_descriptions),
        _ => {}
    }
}

#[test]
fn modules_are_listed_as_terraform_lists_them() {
    let registry = Registry::start();
    let archive = "https://files.example.com/net.zip";
    let files = [("main.tf", r#"module "inner" { source = "./sub" }"#), ("sub/main.tf", "")];
    registry.serve(archive, Reply::bytes(zip_of(&files)));
    registry.publish_module("registry.example.com/acme/net/aws", "1.2.0", archive);
    let mut project = Project::new(Cli::Terraform, "");
    project.env = registry.env();
    for line in ["modules", "modules -json"] {
        let [theirs, ours] = under_both(&mut project, line);
        assert_eq!(ours, theirs);
    }

    let config = r#"
      module "ranged" {
        source  = "registry.example.com/acme/net/aws"
        version = "~> 1.0"
      }
      module "exact" {
        source  = "registry.example.com/acme/net/aws//sub"
        version = "1.2.0"
      }
      module "any" { source = "registry.example.com/acme/net/aws" }
      module "archive" { source = "https://files.example.com/net.zip" }
      module "local" { source = "./here/../here/" }
    "#;
    project.write("main.tf", config);
    project.write("here/main.tf", "");
    project.run(&["modules"], 1);
    project.run(&["init"], 0);
    let [theirs, ours] = under_both(&mut project, "modules");
    assert_eq!(ours, theirs);
    // Terraform's JSON has them in no order.
    let [theirs, ours] = under_both(&mut project, "modules -json").map(|text| {
        let mut json: Json = text.parse().unwrap();
        json["modules"].as_array_mut().unwrap().sort_by_key(Json::to_string);
        json
    });
    assert_eq!(ours, theirs);
}

#[test]
fn identities_are_listed_as_terraform_lists_them() {
    let config = r#"
      terraform {
        required_providers {
          lab = { source = "trueform.local/examples/lab" }
        }
      }
      resource "lab_record" "it" {
        for_each = toset(["one", "two"])
        name     = each.key
      }
      resource "terraform_data" "none" {}
    "#;
    let mut project = Project::new(Cli::Terraform, config);
    project.init();
    project.apply();
    for filter in ["", r#"lab_record.it["two"]"#, "terraform_data.none", "-id=absent"] {
        let [theirs, ours] = under_both(&mut project, &format!("state identities -json {filter}"));
        assert_eq!(ours, theirs);
        assert_eq!(ours.contains("two"), filter.is_empty() || filter.contains("two"));
    }
}
