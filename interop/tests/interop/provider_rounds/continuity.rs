//! Rounds lose nothing that one plan would keep: a renamed object, or an ephemeral value.

use crate::harness::{Cli, Project};

/// Its edit puts off the read of the data, so that `user` would be replaced for no reason.
const UNREAD: &str = r#"
resource "terraform_data" "revision" { input = "first" }
data "local_file" "constant" {
  filename   = "constant"
  depends_on = [terraform_data.revision]
}
"#;

const USES_THE_FILE: &str = r#"
resource "terraform_data" "user" {
  for_each = toset([terraform_data.revision.output])
  input    = local_file.old.filename
}
"#;

const WAITS_FOR_THE_FILE: &str =
    r#"resource "terraform_data" "user" { for_each = toset([local_file.old.id]) }"#;

fn applied(config: &str) -> Project {
    let project = Project::new(Cli::Trueform, config);
    project.write("constant", "1");
    project.init();
    project.apply();
    project
}

fn applied_with_a_file(user: &str) -> Project {
    applied(&format!(
        r#"resource "terraform_data" "revision" {{ input = "first" }}
           resource "local_file" "old" {{
             filename = "app.conf"
             content  = "text"
           }}
           {user}"#
    ))
}

fn rename_the_file(project: &Project) {
    project.edit("\"local_file\" \"old\"", "\"local_file\" \"new\"");
    project.edit("local_file.old", "local_file.new");
    project.edit("\"first\"", "\"second\"");
}

#[test]
fn a_file_that_is_renamed_with_no_move_is_not_written_a_round_before_its_delete() {
    let project = applied_with_a_file(USES_THE_FILE);
    rename_the_file(&project);
    project.plans_changes().has("local_file.new: its object may be one of local_file.old");
}

#[test]
fn such_a_file_is_refused_if_it_is_waited_for_and_waits_if_its_name_is_unknown() {
    let project = applied_with_a_file(WAITS_FOR_THE_FILE);
    rename_the_file(&project);
    project.apply_fails().has("add a moved block");
    assert_eq!(project.read("app.conf"), "text");

    project.edit("local_file.new.id", "terraform_data.revision.output");
    project.edit("\"app.conf\"", "terraform_data.revision.output");
    project.plans_changes().has("local_file.new: its object may be one of local_file.old");
}

#[test]
fn waiting_for_data_gives_way_to_terraforms_order_for_such_a_file() {
    let project = applied(&format!(
        r#"{UNREAD}
           resource "local_file" "old" {{
             filename   = "app.conf"
             content    = "text"
             depends_on = [terraform_data.revision]
           }}
           resource "terraform_data" "user" {{
             triggers_replace = data.local_file.constant.content
             input            = local_file.old.filename
           }}"#
    ));
    rename_the_file(&project);
    project.apply().took_rounds(1);
    assert_eq!(project.read("app.conf"), "text");
}

#[test]
fn it_also_gives_way_if_the_files_new_name_is_unknown() {
    let data = UNREAD.replace("[terraform_data.revision]", "[local_file.old]");
    let project = applied(&format!(
        r#"{data}
           resource "local_file" "old" {{
             filename = "app.conf"
             content  = "text"
           }}
           resource "terraform_data" "user" {{ triggers_replace = data.local_file.constant.content }}"#
    ));
    rename_the_file(&project);
    project.edit("\"app.conf\"", "terraform_data.revision.output");
    project.plans_changes().has("local_file.old will be destroyed").lacks("Waiting");
}

#[test]
fn a_file_that_an_earlier_round_wrote_is_not_deleted_under_its_old_address() {
    let project = applied_with_a_file(WAITS_FOR_THE_FILE);
    rename_the_file(&project);
    project.edit("\"app.conf\"", "terraform_data.revision.output");
    project.edit("\"second\"", "\"app.conf\"");
    project.apply_fails().has("trueform state rm local_file.old");
    project.run(&["state", "rm", "local_file.old"], 0);
    project.apply();
    assert_eq!(project.read("app.conf"), "text");
    project.has_converged();
}

#[test]
fn a_file_that_passes_to_a_kindred_type_waits_too() {
    let project = applied_with_a_file(USES_THE_FILE);
    rename_the_file(&project);
    project.edit("\"local_file\"", "\"local_sensitive_file\"");
    project.edit("local_file.new", "local_sensitive_file.new");
    let plan = project.plans_changes();
    plan.has("local_sensitive_file.new: its object may be one of local_file.old");
}

/// A block with `body`, whose create writes the ephemeral password to the file `name`.
fn given_the_password(name: &str, body: &str) -> String {
    format!(
        r#"resource "terraform_data" "{name}" {{
             {body}
             provisioner "local-exec" {{ command = "echo ${{local.password}} > {name}" }}
           }}
        "#
    )
}

const PASSWORD: &str = r#"
ephemeral "random_password" "shared" {
  length  = 20
  special = false
}
locals { password = ephemeral.random_password.shared.result }
"#;

#[test]
fn blocks_that_share_an_ephemeral_value_are_written_in_one_round() {
    let size = "resource \"terraform_data\" \"size\" { input = 1 }\n";
    let store = given_the_password("store", "count = terraform_data.size.output");
    let project = applied(&[PASSWORD, size, &given_the_password("database", ""), &store].concat());
    assert_eq!(project.read("database").trim().len(), 20);
    assert_eq!(project.read("database"), project.read("store"));
}

#[test]
fn where_they_cannot_be_nothing_is_done() {
    let database = given_the_password("database", "input = 1");
    let store = given_the_password("store", "count = terraform_data.database.output");
    let project = Project::new(Cli::Trueform, &[PASSWORD, &database, &store].concat());
    project.init();
    project.apply_fails().has("shares an ephemeral value");
    assert!(!project.path("database").exists());
}

#[test]
fn an_update_that_runs_no_provisioner_shares_nothing() {
    let database = given_the_password("database", "input = 1");
    let project = applied(&[PASSWORD, &database].concat());
    project
        .write("store.tf", &given_the_password("store", "count = terraform_data.database.output"));
    project.edit("input = 1", "input = 2");
    project.apply().took_rounds(2);
}

#[test]
fn a_wait_by_choice_gives_way_to_them_while_another_goes_on() {
    let database = given_the_password("database", "input = \"first\"");
    let store = given_the_password("store", "triggers_replace = data.local_file.constant.content");
    let data = UNREAD.replace("[terraform_data.revision]", "[terraform_data.database]");
    let project = applied(&[PASSWORD, &data, &database, &store].concat());
    let other = "resource \"terraform_data\" \"size\" { input = 1 }
                 resource \"terraform_data\" \"other\" { count = terraform_data.size.output }";
    project.write("other.tf", other);
    project.edit(
        "input = \"first\"\n",
        "triggers_replace = 2\nlifecycle { create_before_destroy = true }\n",
    );
    let plan = project.plans_changes();
    plan.has("terraform_data.store must be replaced").has("terraform_data.other: its count");
}

#[test]
fn a_random_value_is_replaced_while_its_user_waits() {
    let project = applied(
        r#"resource "random_pet" "head" { prefix = "first" }
           resource "random_pet" "tail" {
             for_each = toset([random_pet.head.id])
             prefix   = "second"
           }"#,
    );
    project.edit("\"first\"", "\"second\"");
    project.apply().took_rounds(2);
    project.has_converged();
}
