//! Projects in temporary folders, driven through the library alone. The tests' own directory and
//! environment are elsewhere, so these also show that the library does not use them.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod support;

use std::fs;
use std::path::Path;

use trueform_engine::{ApplyOptions, PlanOptions};
use trueform_project::init::{self, BackendOptions, IfChanged, InitOptions};
use trueform_project::saved_plan::{self, PlanFile};
use trueform_project::{
    Approval, Edit, Options, Question, Safety, VariableSetting, plan, state, workspace,
};
use trueform_value::Code;

use crate::support::{Fixture, apply, output};

const ONE_OBJECT: &str = r#"
    variable "word" { default = "default" }
    resource "terraform_data" "a" { input = var.word }
    output "word" { value = terraform_data.a.output }
"#;

const LOCAL_BACKEND: &str = r#"terraform {
  backend "local" { path = "moved.tfstate" }
}"#;

#[test]
fn files_are_read_from_the_folder_and_the_state_is_kept_there() {
    let fixture = Fixture::new(
        r#"module "child" { source = "./child" }
        output "word" { value = module.child.word }"#,
    );
    fixture.write("child/main.tf", r#"output "word" { value = file("word.txt") }"#);
    fixture.write("word.txt", "from a file");
    let project = fixture.project();
    init::init(&project, &InitOptions::default()).unwrap();
    apply(&project);
    assert_eq!(output(&project, "word"), "from a file");
    assert!(fixture.path("terraform.tfstate").is_file());
    assert!(fixture.path(".terraform/modules/modules.json").is_file());
}

#[test]
fn an_installed_module_is_recorded_relative_to_the_folder() {
    let fixture = Fixture::new("");
    fixture.write("package/main.tf", r#"output "word" { value = path.module }"#);
    let source = format!("{:?}", fixture.path("package"));
    let root = format!(
        "module \"m\" {{ source = {source} }}\noutput \"word\" {{ value = module.m.word }}"
    );
    fixture.write("main.tf", &root);
    let project = fixture.project();
    init::init(&project, &InitOptions::default()).unwrap();
    apply(&project);
    assert_eq!(output(&project, "word"), ".terraform/modules/m");
}

#[test]
fn options_win_over_files_and_files_over_the_environment() {
    let mut fixture = Fixture::new(ONE_OBJECT);
    let applied_word = |fixture: &Fixture| {
        let project = fixture.project();
        apply(&project);
        output(&project, "word")
    };
    fixture.set_variable("TF_VAR_word", "environment");
    assert_eq!(applied_word(&fixture), "environment");

    fixture.write("terraform.tfvars", r#"word = "automatic""#);
    assert_eq!(applied_word(&fixture), "automatic");

    fixture.write("named.tfvars", r#"word = "named""#);
    let variables = vec![VariableSetting::File("named.tfvars".into())];
    fixture.options = Options { variables, ..Options::default() };
    assert_eq!(applied_word(&fixture), "named");
}

#[test]
fn the_frontend_is_asked_for_a_variable_that_has_no_value() {
    let fixture = Fixture::new("variable \"word\" {}\noutput \"word\" { value = var.word }");
    let project = fixture.project();
    apply(&project);
    assert_eq!(output(&project, "word"), "an answer for word");
}

#[test]
fn a_saved_plan_is_applied_once_even_after_its_folder_has_moved() {
    let mut fixture = Fixture::new(ONE_OBJECT);
    let file = Path::new("saved.plan");
    {
        let project = fixture.project();
        let (plan, _) = plan::preview(&project, &PlanOptions::default()).unwrap();
        PlanFile::new(&project, file).unwrap().write(&plan).unwrap();
    }
    fixture.move_folder();
    let project = fixture.project();
    let apply_saved = || {
        let pending = plan::prepare_saved(&project, saved_plan::read(&project, file)?)?;
        pending.apply(&ApplyOptions::default())
    };
    apply_saved().unwrap();
    assert_eq!(output(&project, "word"), "default");
    assert!(apply_saved().err().unwrap().diagnostics.has_code(Code::StalePlan));
}

#[test]
fn the_state_stays_locked_until_a_pending_apply_is_dropped() {
    let fixture = Fixture::new(ONE_OBJECT);
    let first = fixture.project();
    let second = fixture.project();
    let pending = plan::prepare(&first, &PlanOptions::default()).unwrap();
    let refused = plan::prepare(&second, &PlanOptions::default());
    assert!(refused.is_err_and(|error| error.diagnostics.has_code(Code::StateLock)));
    drop(pending);
    apply(&second);
}

#[test]
fn workspaces_are_kept_in_the_folder_and_selected_in_the_data_directory() {
    let mut fixture = Fixture::new(ONE_OBJECT);
    fixture.set_variable("TF_DATA_DIR", "data");
    let project = fixture.project();
    workspace::create(&project, "blue", None).unwrap();
    apply(&project);
    assert_eq!(fs::read_to_string(fixture.path("data/environment")).unwrap(), "blue");
    assert!(fixture.path("terraform.tfstate.d/blue/terraform.tfstate").is_file());
    assert_eq!(workspace::list(&project).unwrap(), ["default", "blue"]);

    workspace::select(&project, "default").unwrap();
    assert!(workspace::delete(&project, "blue", Safety::Checked).is_err());
    workspace::delete(&project, "blue", Safety::Forced).unwrap();
    assert_eq!(workspace::list(&project).unwrap(), ["default"]);
}

#[test]
fn a_local_state_is_migrated_only_with_approval() {
    let fixture = Fixture::new(ONE_OBJECT);
    let project = fixture.project();
    apply(&project);
    fixture.write("backend.tf", LOCAL_BACKEND);

    let refused = init::init(&project, &InitOptions::default()).unwrap_err();
    assert!(refused.has_code(Code::NotApproved));
    assert_eq!(fixture.questions(), [Question::CopyLocalState { backend: "local" }]);
    assert!(!fixture.path("moved.tfstate").exists());

    let if_changed = IfChanged::Migrate { overwrite: Approval::Ask };
    let backend = Some(BackendOptions { if_changed, ..BackendOptions::default() });
    init::init(&project, &InitOptions { backend, ..InitOptions::default() }).unwrap();
    assert!(fixture.path("moved.tfstate").is_file());
    assert_eq!(output(&project, "word"), "default");
}

#[test]
fn a_dry_run_of_an_edit_stores_nothing() {
    let fixture = Fixture::new(ONE_OBJECT);
    let project = fixture.project();
    apply(&project);
    let edit = Edit::Forget(vec!["terraform_data.a".parse().unwrap()]);
    state::dry_run(&project, &edit).unwrap();
    assert_eq!(state::read(&project).unwrap().objects.len(), 1);
    state::edit(&project, &edit).unwrap();
    assert!(state::read(&project).unwrap().objects.is_empty());
}

#[test]
fn an_older_state_is_pushed_only_by_force() {
    let fixture = Fixture::new(ONE_OBJECT);
    let project = fixture.project();
    apply(&project);
    let older = state::read(&project).unwrap();
    fixture.write("terraform.tfvars", r#"word = "newer""#);
    apply(&project);

    assert!(state::push(&project, older.clone(), Safety::Checked).is_err());
    assert_eq!(output(&project, "word"), "newer");
    state::push(&project, older, Safety::Forced).unwrap();
    assert_eq!(output(&project, "word"), "default");
}
