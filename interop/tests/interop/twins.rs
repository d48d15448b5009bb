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
fn the_server_that_happens_to_answer_shows_nothing() {
    let cloud = Cloud::start();
    cloud.contents().servers = vec!["north", "south"];
    let mut project = applied(&cloud, &["web-eu"]);
    project.write("main.tf", &groups(&cloud, &["web_eu"], None));
    project.cli = Cli::Terraform;
    project.apply_fails().has("in use");
    project.cli = Cli::Trueform;
    for _ in 0..3 {
        project.apply_fails().has("would delete restapi_object.web_eu too");
    }
    assert_eq!(cloud.contents().deleted, []);
}

/// The API alone protected the group, and only while the user's update came after the delete.
#[test]
fn the_peers_do_not_finish_a_late_delete() {
    for peer in [Cli::Terraform, Cli::Tofu] {
        let cloud = Cloud::start();
        let mut project = Project::new(peer, &groups(&cloud, &["web-eu"], Some("web-eu")));
        project.init();
        project.apply();
        project.cli = Cli::Trueform;
        project.write("main.tf", &groups(&cloud, &["web_eu"], Some("web_eu")));
        project
            .apply_fails()
            .has("as restapi_object.web_eu, which they use now")
            .has("state rm 'restapi_object.web-eu'");

        project.write("main.tf", &groups(&cloud, &["web_eu"], None));
        project.cli = peer;
        project.apply_fails().has("newer provider version");
        // This writes the state, and drops the note.
        project.run(&["taint", "restapi_object.user"], 0);
        project.run(&["untaint", "restapi_object.user"], 0);
        project.apply_fails().has("newer provider version");
        project.cli = Cli::Trueform;
        project.apply_fails().has("state rm 'restapi_object.web-eu'");

        project.cli = peer;
        project.run(&["state", "rm", "restapi_object.web-eu"], 0);
        project.apply();
        assert_eq!(cloud.contents().deleted, []);
    }
}

/// The database's way of reading would overwrite a group.
#[test]
fn no_read_mixes_the_settings_of_two_objects() {
    let cloud = Cloud::start();
    let database = named_object("database", "/databases", "orders", "{ engine = \"pg\" }");
    let settings = "read_method = \"PUT\"\nread_data = jsonencode({ engine = \"pg\" })\n\
                    read_path = \"/databases/orders\"\nobject_id";
    let project = applied(&cloud, &["blue"]);
    project.write("database.tf", &database.replacen("object_id", settings, 1));
    project.apply();
    project.write("main.tf", &groups(&cloud, &["green"], Some("green")));
    project.apply().has("1 destroyed");
    let paths = ["/databases/orders", "/groups/green", "/users/deploy"];
    assert!(cloud.contents().objects.keys().eq(paths));
    assert_eq!(cloud.contents().deleted[0].1["size"], 1);
}

#[test]
fn objects_with_other_fields_are_other_objects() {
    let cloud = Cloud::start();
    let database = named_object("database", "/databases", "orders", "{ engine = \"pg\" }");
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
