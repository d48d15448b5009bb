//! `trueform compare`, against the real tools.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use walkdir::WalkDir;

use crate::harness::{Cli, Output, Project, eventually};
use crate::stores::Store;

under!([terraform, tofu]: plans_agree_through_a_life, an_interrupt_leaves_no_process_and_no_file);
on!([http, pg]: a_remote_state_stays_as_it_is);

const CONFIG: &str = r#"
variable "size" { default = 1 }
variable "secret" { sensitive = true }
resource "sandbox_volume_group" "it" { name = "group-${var.size}" }
resource "random_password" "it" { length = 8 + var.size }
resource "terraform_data" "secret" { input = var.secret }
resource "terraform_data" "each" {
  count = var.size
  input = [path.cwd, path.module, uuid(), timestamp()]
}
data "external" "varies" { program = ["sh", "-c", "printf '{\"pid\":\"%s\"}' $$"] }
resource "terraform_data" "varies" { input = data.external.varies.result.pid }
output "names" { value = toset([sandbox_volume_group.it.name]) }
"#;

/// The other tool initialises it, so that trueform has none of its caches there.
fn project(other: Cli, config: &str) -> Project {
    let mut project = Project::sandbox(other, config);
    project.cli = Cli::Trueform;
    project.env.push(("TF_VAR_secret".into(), "hunter2".into()));
    fs::create_dir(project.path("../tmp")).unwrap();
    let temporary = fs::canonicalize(project.path("../tmp")).unwrap();
    project.env.push(("TMPDIR".into(), temporary.display().to_string()));
    project
}

fn files(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = WalkDir::new(project.path("")).into_iter().map(|it| it.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

fn has_scratch_folder(project: &Project) -> bool {
    let mut names = fs::read_dir(project.path("../tmp")).unwrap().map(|it| it.unwrap().file_name());
    names.any(|name| name.to_string_lossy().starts_with("trueform-compare"))
}

#[track_caller]
fn compare(project: &Project, other: Cli, flags: &[&str], exit_code: i32) -> Output {
    let before = files(project);
    let program = other.program().display().to_string();
    let output = project.run(&[&["compare"], flags, &[&program]].concat(), exit_code);
    assert!(files(project) == before && !has_scratch_folder(project));
    output.lacks("hunter2");
    output
}

fn plans_agree_through_a_life(other: Cli) {
    let mut project = project(other, CONFIG);
    compare(&project, other, &[], 0)
        .has(
            "do not count: data.external.varies: result.pid (as read) terraform_data.varies: input",
        )
        .has("The plans are the same.");
    project.cli = other;
    project.apply();
    project.cli = Cli::Trueform;
    project.tamper("sandbox_volume_group", "name", "renamed");
    for flags in [&["-var", "size=2"][..], &["-destroy"], &["-refresh-only"]] {
        compare(&project, other, flags, 0);
    }
}

fn an_interrupt_leaves_no_process_and_no_file(other: Cli) {
    let config = r#"data "external" "slow" {
      program = ["sh", "-c", "touch ../started; exec sleep 600"]
    }"#;
    let project = project(other, config);
    let before = files(&project);
    for is_from_terminal in [true, false] {
        let mut running = project.spawn(&["compare", other.program().to_str().unwrap()]);
        running
            .wait_until("started to read", || fs::remove_file(project.path("../started")).is_ok());
        if is_from_terminal {
            running.signal_group(Signal::SIGINT);
        } else {
            running.signal(Signal::SIGTERM);
        }
        running.finish(1).has("Interrupted");
        eventually("every process has ended", || project.processes().is_empty());
        assert!(files(&project) == before && !has_scratch_folder(&project));
    }
}

fn a_remote_state_stays_as_it_is(store: &Store) {
    let project = store.project(Cli::Trueform, r#"resource "terraform_data" "a" {}"#);
    for other in [Cli::Terraform, Cli::Tofu] {
        let program = other.program();
        for _ in 0..2 {
            let before = project.pulled();
            project.run(&["compare", program.to_str().unwrap()], 0);
            assert_eq!(project.pulled(), before);
            project.apply();
        }
    }
}

/// Only trueform honours `ignore_changes` with this spelling of a key.
#[test]
fn a_deliberate_difference_is_found_and_its_concealed_value_is_not_shown() {
    let config = r#"
      variable "secret" { sensitive = true }
      variable "word" { default = "old" }
      resource "terraform_data" "secret" { input = var.secret }
      resource "random_id" "it" {
        byte_length = 4
        keepers     = { word = "${var.word} ${upper(terraform_data.secret.output)}" }
        lifecycle { ignore_changes = [keepers.word] }
      }
    "#;
    let project = project(Cli::Terraform, config);
    project.apply();
    compare(&project, Cli::Terraform, &["-var", "word=new"], 2)
        .has(r#"random_id.it (action) trueform "no-op" terraform "delete, create""#)
        .has("keepers trueform (sensitive value) terraform (sensitive value)")
        .lacks("HUNTER2");
}

#[test]
fn a_folder_that_terraform_refuses_is_a_difference() {
    let project = project(Cli::Terraform, r#"resource "terraform_data" "a" {}"#);
    compare(&project, Cli::Terraform, &["-exclude=terraform_data.a"], 2)
        .has("terraform refuses to");
    project.write("main.tf", r#"output "a" { value = file("absent") }"#);
    compare(&project, Cli::Terraform, &[], 1).has("terraform says: main.tf:1:");
}

#[test]
fn both_tools_see_the_same_directories_under_chdir() {
    let project = Project::new(Cli::Trueform, "");
    project.write("sub/main.tf", r#"output "a" { value = [path.cwd, abspath(path.root)] }"#);
    let program = Cli::Terraform.program();
    project.run(&["-chdir=sub", "compare", program.to_str().unwrap()], 0);
}
