//! The Gitea provider, and so the SDK's HTTP client and REST resources, against a real server.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::gitea::{Gitea, PASSWORD, USER};
use crate::harness::{Cli, Project};

under!([terraform, tofu, trueform]: every_resource_has_a_whole_life);
under!([terraform, trueform]: children_follow_a_rename_and_nothing_else, a_name_that_is_reused_is_not_taken_for_its_old_object);

/// One resource of each example, with the path of its object and how an import names it. Each
/// `{attribute}` is taken from the state.
const RESOURCES: [(&str, &str, &str); 9] = [
    ("gitea_label.bug", "/repos/support/tickets/labels/{id}", "support/tickets/{id}"),
    ("gitea_organization.acme", "/orgs/acme", "acme"),
    ("gitea_repository.site", "/repos/web/{name}", "web/{name}"),
    ("gitea_team.writers", "/teams/{id}", "{id}"),
    ("gitea_team_membership.me", "/teams/{team_id}/members/{user}", "{team_id}/{user}"),
    ("gitea_token.ci", "/users/{user}/tokens/{id}", "{user}/{id}"),
    ("gitea_user_settings.me", "/user/settings", "gitea_user_settings"),
    (
        "gitea_variable.region",
        "/repos/platform/deploy/actions/variables/{name}",
        "platform/deploy/{name}",
    ),
    ("gitea_webhook.chat", "/repos/builds/app/hooks/{id}", "builds/app/{id}"),
];

fn examples_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../providers/gitea/examples")
}

fn example(kind: &str) -> String {
    fs::read_to_string(examples_folder().join(format!("resources/{kind}/resource.tf"))).unwrap()
}

fn all_examples() -> String {
    RESOURCES.iter().map(|(address, ..)| example(address.split_once('.').unwrap().0)).collect()
}

fn project(cli: Cli, server: &Gitea, config: &str) -> Project {
    let mut project = Project::new(cli, config);
    let provider = fs::read_to_string(examples_folder().join("provider/provider.tf")).unwrap();
    project.write("provider.tf", &provider);
    project.env = server.env();
    project.init();
    project
}

fn fill(project: &Project, address: &str, template: &str) -> String {
    let instance = project.instance(address);
    instance["attributes"].as_object().unwrap().iter().fold(
        template.into(),
        |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), value.to_string().trim_matches('"'))
        },
    )
}

fn path_of(project: &Project, address: &str) -> String {
    let (_, path, _) = RESOURCES.iter().find(|(it, ..)| *it == address).unwrap();
    fill(project, address, path)
}

fn every_resource_has_a_whole_life(cli: Cli) {
    let server = Gitea::start();
    let mut project = project(cli, &server, &all_examples());
    project.env.push(("TF_LOG_PROVIDER".into(), "trace".into()));
    let created = project.apply();
    project.env.pop();
    let token = fill(&project, "gitea_token.ci", "{token}");
    assert_eq!(token.len(), 40);
    created.has("POST").has("config").lacks(PASSWORD).lacks(&token).lacks("change-me");
    assert_eq!(server.get("/repos/web/site")["has_wiki"], false);
    project.plans_nothing();

    update_each(&project, &server);
    import_each(&project);
    repair_drift(&project, &server);
    repair_deletes(&project, &server);

    project.destroy();
    assert_eq!(server.get("/orgs"), json!([]));
    assert_eq!(server.get(&format!("/users/{USER}/tokens")), json!([]));
}

fn update_each(project: &Project, server: &Gitea) {
    project.edit("\"Anvils and more\"", "null");
    project.edit("name        = \"site\"", "name = \"home\"");
    project.edit("\"https://www.example.com\"", "null");
    project.edit("\"repo.wiki\" = \"write\"", "\"repo.pulls\" = \"admin\"");
    project.edit("\"They keep the wiki\"", "null\nincludes_all_repositories = true");
    project.edit("units        = { \"repo.code\" = \"read\" }", "admin = {}");
    project.edit("#E33", "0A0b0C");
    project.edit("name        = \"region\"", "name = \"zone\"");
    project.edit("\"eu-west\"", r#""eu\r\nwest""#);
    project.edit("\"#builds\" }", "\" #releases \", username = \"bot\" }");
    project.edit("\"The build farm\"", "null");
    // A token and a membership cannot change in place.
    project.edit("\"read:user\"", "\"all\"");
    project.apply().has("1 added, 8 changed, 1 destroyed");
    project.plans_nothing();
    let get = |address| server.get(&path_of(project, address));
    let organization = get("gitea_organization.acme");
    assert_eq!([&organization["full_name"], &organization["description"]], ["Acme Tools", ""]);
    assert_eq!(get("gitea_repository.site")["website"], "");
    assert_eq!(get("gitea_team.writers")["units_map"]["repo.pulls"], "admin");
    assert_eq!(get("gitea_team.writers")["includes_all_repositories"], true);
    assert_eq!(get("gitea_label.bug")["color"], "0a0b0c");
    assert_eq!(get("gitea_variable.region")["description"], "Where the workflows deploy");
    assert_eq!(get("gitea_webhook.chat")["events"].as_array().unwrap().len(), 2);
    assert_eq!(get("gitea_user_settings.me")["location"], "");
}

fn import_each(project: &Project) {
    let block = |(address, _, id): &(&str, &str, &str)| {
        format!("import {{\n  to = {address}\n  id = \"{}\"\n}}\n", fill(project, address, id))
    };
    project.write("imports.tf", &RESOURCES.iter().map(block).collect::<String>());
    let addresses = RESOURCES.map(|(address, ..)| address);
    project.run(&[&["state", "rm"], &addresses[..]].concat(), 0);
    project.apply().has("9 imported, 0 added, 0 changed, 0 destroyed");
    project.write("imports.tf", "");
    project.edit("admin = {}", "units = { \"repo.wiki\" = \"read\" }");
    project.apply().has("0 added, 1 changed");
}

fn repair_drift(project: &Project, server: &Gitea) {
    let drift = [
        ("PATCH", "gitea_organization.acme", json!({ "location": "Elsewhere" })),
        ("PATCH", "gitea_repository.site", json!({ "private": false, "name": "moved" })),
        ("PATCH", "gitea_team.writers", json!({ "units_map": { "repo.code": "write" } })),
        ("PATCH", "gitea_label.bug", json!({ "color": "ffffff" })),
        ("PUT", "gitea_variable.region", json!({ "value": "mars" })),
        ("PATCH", "gitea_webhook.chat", json!({ "events": ["issues", "release"] })),
        ("PATCH", "gitea_user_settings.me", json!({ "hide_email": false })),
    ];
    for (method, address, body) in drift {
        server.call(method, &path_of(project, address), &body);
    }
    project.apply().has("0 added, 7 changed, 0 destroyed");
    project.plans_nothing();
    assert_eq!(server.get("/repos/web/home")["name"], "home");
}

fn repair_deletes(project: &Project, server: &Gitea) {
    for (address, ..) in RESOURCES.iter().filter(|(it, ..)| *it != "gitea_user_settings.me") {
        server.call("DELETE", &path_of(project, address), &Json::Null);
    }
    project.apply().has("8 added, 0 changed, 0 destroyed");
    project.plans_nothing();
}

const FAMILY: &str = r#"
resource "gitea_organization" "first" { name = "first" }
resource "gitea_organization" "second" { name = "second" }

resource "gitea_team" "child" {
  organization = gitea_organization.first.name
  name         = "crew"
  units        = { "repo.code" = "read" }
}
resource "gitea_repository" "one" {
  owner = gitea_organization.first.name
  name  = "one"
}
resource "gitea_repository" "other" {
  owner = gitea_organization.second.name
  name  = "other"
}
locals { parent = gitea_repository.one }

resource "gitea_label" "child" {
  owner      = local.parent.owner
  repository = local.parent.name
  name       = "bug"
  color      = "fff"
}
resource "gitea_variable" "child" {
  owner      = local.parent.owner
  repository = local.parent.name
  name       = "A"
  value      = "1"
}
resource "gitea_webhook" "child" {
  owner      = local.parent.owner
  repository = local.parent.name
  url        = "https://ci.example.com/hook"
  events     = ["push"]
  secret     = "kept"
  gitea      = {}
}
"#;

fn children_follow_a_rename_and_nothing_else(cli: Cli) {
    let server = Gitea::start();
    let project = project(cli, &server, FAMILY);
    project.apply();
    project.edit("name = \"first\"", "name = \"renamed\"");
    project.edit("name  = \"one\"", "name = \"uno\"");
    project.edit("\"fff\"", "\"000\"");
    project.apply().has("0 added, 6 changed, 0 destroyed");
    project.plans_nothing();
    assert_eq!(server.get("/repos/renamed/uno/labels")[0]["color"], "000000");

    // The other repository has a variable that is just like ours.
    server.call("POST", "/repos/second/other/actions/variables/A", &json!({ "value": "1" }));
    let before = project.instance("gitea_variable.child");
    project.edit("parent = gitea_repository.one", "parent = gitea_repository.other");
    project.apply_fails().has("only when the parent is renamed").has("-replace");
    assert_eq!(project.instance("gitea_variable.child")["attributes"], before["attributes"]);
    project.edit("parent = gitea_repository.other", "parent = gitea_repository.one");
    project.plans_nothing();

    project.edit("gitea      = {}", "discord = {}");
    project.apply().has("1 added, 0 changed, 1 destroyed");
    assert_eq!(server.get("/repos/renamed/uno/hooks")[0]["type"], "discord");
}

/// The repository `old` has children, and `new` is to take its name.
const SUCCESSION: &str = r#"
resource "gitea_organization" "o" { name = "o" }
resource "gitea_repository" "old" {
  owner = gitea_organization.o.name
  name  = "app"
}
resource "gitea_repository" "new" {
  owner      = gitea_organization.o.name
  name       = "next"
  depends_on = [gitea_repository.old]
}
resource "gitea_label" "old" {
  owner      = "o"
  repository = gitea_repository.old.name
  name       = "bug"
  color      = "fff"
}
resource "gitea_variable" "each" {
  for_each   = { old = gitea_repository.old, new = gitea_repository.new }
  owner      = "o"
  repository = each.value.name
  name       = "V"
  value      = each.key
}
"#;

fn a_name_that_is_reused_is_not_taken_for_its_old_object(cli: Cli) {
    let server = Gitea::start();
    let project = project(cli, &server, SUCCESSION);
    project.apply();
    project.edit("\"app\"", "\"retired\"");
    project.edit("\"next\"", "\"app\"");
    project.apply().has("0 added, 5 changed, 0 destroyed");

    // This time the run ends before the children have followed.
    project.edit("\"retired\"", "\"archived\"");
    project.edit("\"app\"", "\"retired\"");
    project.run(&["apply", "-auto-approve", "-target=gitea_repository.new"], 0);
    project.apply().has("0 added").has("0 destroyed");
    project.plans_nothing();
    assert_eq!(server.get("/repos/o/archived/labels").as_array().unwrap().len(), 1);
    assert_eq!(server.get("/repos/o/archived/actions/variables/V")["data"], "old");
    assert_eq!(server.get("/repos/o/retired/actions/variables/V")["data"], "new");

    server.call("PATCH", "/repos/o/retired", &json!({ "name": "elsewhere" }));
    server.call("POST", "/orgs/o/repos", &json!({ "name": "retired", "private": true }));
    project.run(&["plan"], 1).has("is now another object");
    server.call("POST", "/user/repos", &json!({ "name": "own" }));
    project.run(&["state", "rm", "gitea_repository.new"], 0);
    project
        .run(&["import", "gitea_repository.new", &format!("{USER}/own")], 1)
        .has("no organisation");
}

#[test]
fn each_event_is_stored_as_itself() {
    let events = "create delete fork issue_assign issue_comment issue_label issue_milestone issues \
                  package pull_request pull_request_assign pull_request_comment pull_request_label \
                  pull_request_milestone pull_request_review pull_request_review_request \
                  pull_request_sync push release repository status wiki workflow_job workflow_run";
    let config = format!(
        r#"{}
        resource "gitea_webhook" "each" {{
          for_each   = toset(split(" ", "{events}"))
          owner      = gitea_repository.site.owner
          repository = gitea_repository.site.name
          url        = "https://ci.example.com/hook"
          events     = [each.key]
          gitea      = {{}}
        }}"#,
        example("gitea_repository")
    );
    let server = Gitea::start();
    let project = project(Cli::Trueform, &server, &config);
    project.apply();
    project.edit("ci.example.com", "cd.example.com");
    project.apply().has("24 changed");
    project.plans_nothing();
}

#[test]
fn lists_are_read_to_their_end_and_no_fault_passes_for_a_delete() {
    let config = format!(
        r#"
        resource "gitea_organization" "many" {{ name = "many" }}
        resource "gitea_repository" "each" {{
          count = 8
          owner = gitea_organization.many.name
          name  = "r${{count.index}}"
        }}
        resource "gitea_token" "each" {{
          count  = 8
          user   = "{USER}"
          name   = "t${{count.index}}"
          scopes = ["read:user"]
        }}
        data "gitea_repositories" "all" {{
          owner      = "many"
          depends_on = [gitea_repository.each]
        }}
        data "gitea_repository" "one" {{
          owner = "MANY"
          name  = gitea_repository.each[7].name
        }}
        output "names" {{ value = join("", sort(data.gitea_repositories.all.repositories[*].name)) }}
        output "url" {{ value = data.gitea_repository.one.clone_url }}"#
    );
    let mut server = Gitea::start();
    let mut project = project(Cli::Terraform, &server, &config);
    project.apply();
    project.plans_nothing();
    assert_eq!(project.output("names"), "r0r1r2r3r4r5r6r7");
    assert_eq!(project.output("url"), format!("{}/many/r7.git", server.url));

    let mut plan_with = |name: &str, value: &str| {
        project.env = server.env();
        project.env.push((name.into(), value.into()));
        project.run(&["plan"], 1)
    };
    plan_with("GITEA_BASE_URL", &format!("{}/git", server.url)).has("Check the API's URL");
    plan_with("GITEA_PASSWORD", "mistyped").has("401").has("Check the provider's credentials");
    project.env = server.env();
    server.stop();
    project.run(&["plan"], 1).has("cannot connect: Connection refused");
}

#[test]
fn the_probe_finds_nothing() {
    let server = Gitea::start();
    let project = project(Cli::Trueform, &server, &all_examples());
    project.run(&["probe", "-auto-approve", "-time=20s"], 0).has("No findings");
}

/// A token's secret is shown once, its read is a list, and its id is the server's.
#[test]
fn a_token_withstands_the_proxy_and_those_whose_reply_is_lost_are_destroyed() {
    let server = Gitea::start();
    let project = project(Cli::Trueform, &server, &example("gitea_token"));
    let flag = format!("-intercept={}", server.url);
    project.run(&["probe", "-auto-approve", "-time=15s", &flag], 0).has("No findings");
    assert_eq!(server.get(&format!("/users/{USER}/tokens")), json!([]));
}

#[test]
#[ignore = "takes minutes: interop/run --ignored --nocapture whole_probe_through_the_proxy"]
fn the_whole_probe_through_the_proxy_finds_nothing() {
    let server = Gitea::start();
    let project = project(Cli::Trueform, &server, &all_examples());
    let flag = format!("-intercept={}", server.url);
    let mut running =
        project.spawn(&["probe", "-auto-approve", &flag, "-as-written=gitea_user_settings"]);
    // The run takes longer than the harness has patience.
    while running.is_running() {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    println!("{}", running.finish(0).0);
    assert_eq!(server.get("/orgs"), json!([]));
    assert_eq!(server.get(&format!("/users/{USER}/tokens")), json!([]));
}

#[test]
fn the_probe_finds_the_ids_of_a_link_and_of_a_singleton() {
    let server = Gitea::start();
    let project = project(Cli::Trueform, &server, &all_examples());
    let types = ["-type=gitea_team_membership", "-type=gitea_user_settings"];
    let flags = ["probe", "-auto-approve", "-as-written=gitea_user_settings"];
    project.run(&[&flags[..], &types].concat(), 0).lacks("no id that was tried").has("No findings");
}
