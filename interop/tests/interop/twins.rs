//! A delete that runs after its users have moved away never removes an object that stays, even if
//! the API takes two names for one.

use crate::cloud::{Cloud, named_object};
use crate::harness::{Cli, Project};

/// Groups, each labelled by its name, and a user in one of them or in none.
fn groups(cloud: &Cloud, names: &[&str], used: Option<&str>) -> String {
    let group = |name: &&str| named_object(name, "/groups", name, "{ size = 1 }");
    let used = used.map_or("\"\"".into(), |name| format!("restapi_object.{name}.id"));
    let user = named_object("user", "/users", "deploy", &format!("{{ group = {used} }}"));
    cloud.provider() + &names.iter().map(group).collect::<String>() + &user
}

/// A project that has applied the first of `names`, with its user.
fn applied(cloud: &Cloud, names: &[&str]) -> Project {
    let project = Project::new(Cli::Trueform, &groups(cloud, names, Some(names[0])));
    project.init();
    project.apply();
    project
}

#[test]
fn a_respelled_group_outlives_every_apply() {
    for (old, new) in [("web", "Web"), ("web-1", "web_1")] {
        for first in [Cli::Trueform, Cli::Terraform] {
            let cloud = Cloud::start();
            let mut project = applied(&cloud, &[old]);
            // The provider keeps the reply to each create, so the two records differ.
            project.write("main.tf", &groups(&cloud, &[new], None).replace("size = 1", "size = 2"));
            project.cli = first;
            project.apply_fails().has("in use");
            project.cli = Cli::Trueform;
            let old = format!("restapi_object.{old}");
            project.apply_fails().has(&format!("trueform state rm '{old}'"));

            project.run(&["state", "rm", &old], 0);
            project.apply();
            assert_eq!(cloud.contents().deleted, []);
        }
    }
}

#[test]
fn a_user_moves_to_a_new_group_in_one_apply() {
    let cloud = Cloud::start();
    let project = applied(&cloud, &["blue"]);
    project.write("main.tf", &groups(&cloud, &["green"], Some("green")));
    project.apply().has("1 added, 1 changed, 1 destroyed");
    assert!(cloud.contents().objects.keys().eq(["/groups/green", "/users/deploy"]));
}

#[test]
fn objects_under_other_paths_are_other_objects() {
    let cloud = Cloud::start();
    let database = named_object("database", "/databases", "orders", "{ size = 1 }");
    let project = applied(&cloud, &["blue"]);
    project.write("database.tf", &database);
    project.apply();
    project.write("main.tf", &groups(&cloud, &["green"], Some("green")));
    project.apply().has("1 added, 1 changed, 1 destroyed").lacks("Refresh failed");
}

/// The new address reads as it was written, and the old one as the object now is.
#[test]
fn a_difference_that_one_address_ignores_shows_nothing() {
    let cloud = Cloud::start();
    let mut project = applied(&cloud, &["web-eu"]);
    let ignoring = groups(&cloud, &["web_eu"], None);
    let ignoring = ignoring.replacen("object_id", "ignore_changes_to = [\"size\"]\nobject_id", 1);
    project.write("main.tf", &ignoring);
    project.cli = Cli::Terraform;
    project.apply_fails().has("in use");
    cloud.contents().objects.get_mut("/groups/web-eu").unwrap()["size"] = 5.into();
    project.cli = Cli::Trueform;
    project.apply_fails().has("they read the same");
    assert_eq!(cloud.contents().deleted, []);
}

#[test]
fn a_user_moves_to_a_group_that_exists_in_one_apply() {
    let cloud = Cloud::start();
    let project = applied(&cloud, &["blue", "green"]);
    project.write("main.tf", &groups(&cloud, &["green"], Some("green")));
    project.apply().has("0 added, 1 changed, 1 destroyed");
    assert!(cloud.contents().objects.keys().eq(["/groups/green", "/users/deploy"]));
}

#[test]
fn a_plan_that_imports_what_it_destroys_is_refused() {
    let cloud = Cloud::start();
    let project = applied(&cloud, &["web"]);
    let import = "import {\nto = restapi_object.again\nid = \"/groups/web\"\n}";
    let again = named_object("again", "/groups", "web", "{ size = 1 }");
    project.write("main.tf", &(groups(&cloud, &[], None) + &again + import));
    project.apply_fails().has("The plan would destroy an object that it imports");
    assert_eq!(cloud.contents().deleted, []);
}

#[test]
fn passwords_that_share_an_id_are_not_one_object() {
    let project = Project::new(Cli::Trueform, r#"resource "random_password" "old" { length = 8 }"#);
    project.init();
    project.apply();
    project.edit("old", "new");
    project.write("import.tf", "import {\nto = random_password.new\nid = \"imported\"\n}");
    project.plans_changes().has("1 to import");
}
