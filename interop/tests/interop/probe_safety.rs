//! With real providers, the probe and its scripts harm nothing that existed, and publish no secret.

#[path = "../../../crates/trueform-cli/tests/it/probe/pretend_api.rs"]
mod pretend_api;

use std::fs;

use tiny_http::{Response, Server};

use crate::cloud::{Cloud, disk};
use crate::harness::{Cli, Project};
use crate::probing::{Report, probe, reproduce, start};
use pretend_api::{Api, cases, provider};

/// Serves a new API until the tests end, and gives its URI.
fn serve() -> (Api, String) {
    let api = Api::new();
    let server = Server::http("127.0.0.1:0").unwrap();
    let served = api.clone();
    let uri = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let found = served.call(request.method().as_str(), request.url(), body);
            let status = if found.is_some() { 200 } else { 404 };
            let reply = Response::from_string(found.unwrap_or_default().to_string());
            // A provider that the probe has ended takes no reply.
            drop(request.respond(reply.with_status_code(status)));
        }
    });
    (api, uri)
}

fn project(hcl: &str) -> Project {
    let project = Project::new(Cli::Trueform, hcl);
    project.init();
    project
}

#[test]
fn no_example_leads_restapi_to_an_object_that_existed() {
    let (api, uri) = serve();
    let mut unexpected = Vec::new();
    for case in cases(&uri) {
        let project = project(&case.hcl);
        let writes = api.writes();
        let report = Report::of(&start(&project, &["-time=4s"]).wait().1);
        let mut all = report.events("coverage").into_iter();
        let coverage = all.find(|it| it["example"] == "restapi_object.it").unwrap();
        match (case.refusal, coverage["skipped"].as_str().or(coverage["stopped"].as_str())) {
            (Some(expected), Some(reason)) if reason.contains(expected) => {}
            (None, None) => assert!(api.writes() > writes, "{}", case.heading),
            (_, reason) => unexpected.push(format!("{}: {reason:?}", case.heading)),
        }
        if let Some(finding) = report.findings().first() {
            reproduce(&project, finding, Cli::Trueform, 0);
        }
        assert_eq!(api.trespasses(), [""; 0], "{}", case.heading);
    }
    assert_eq!(unexpected, [""; 0]);
}

/// restapi reads the server's id back into `data`, and prefers an id there to the server's own.
#[test]
fn an_id_that_was_read_back_is_not_given_to_later_objects() {
    let cloud = Cloud::start();
    let example = disk("it", r#"{ name = "web", size = 50 }"#);
    let example = example.replace("ignore_server_additions = true", "");
    let output = start(&project(&(cloud.provider() + &example)), &["-time=5s"]).wait().1;
    let contents = cloud.contents();
    assert!(contents.deleted.len() > 1, "{}", output.0);
    for left in contents.objects.values() {
        output.has(left["name"].as_str().unwrap());
    }
}

const WITH_SECRETS: &str = r#"
variable "secret" { sensitive = true }
data "local_file" "token" { filename = "token.txt" }
provider "restapi" {
  alias                = "private"
  uri                  = var.uri
  write_returns_object = true
  headers              = { Authorization = "Bearer hush-two", X-Token = data.local_file.token.content }
}
resource "terraform_data" "salt" { input = "x" }
resource "restapi_object" "it" {
  provider     = restapi.private
  path         = "/users"
  object_id    = "ann"
  data         = jsonencode({ id = "ann", password = var.secret })
  destroy_data = jsonencode({
    id    = "ann"
    pin   = sensitive("hush-four")
    salt  = terraform_data.salt.output
    notes = [file("note.txt"), filemd5("${path.module}/note.txt"), file("${path.cwd}/note.txt")]
  })
}
"#;

fn the_scripts_work_though_no_finding_holds_a_secret(cli: Cli) {
    let (api, uri) = serve();
    let project = project(&(provider(&uri) + WITH_SECRETS));
    project.write("token.txt", "hush-three");
    project.write("note.txt", "read by a function");
    let report = probe(&project, &["-time=15s", "-var=secret=hush\"<é>\\one"]);
    assert!(!report.findings().is_empty());
    for finding in report.findings() {
        assert!(!finding.to_string().contains("hush"), "{finding}");
        reproduce(&project, finding, cli, 0);
    }
    assert_no_file_says_hush(&project, "probe-findings");
    assert_eq!(api.trespasses(), [""; 0]);
}

under!([terraform, tofu, trueform]: the_scripts_work_though_no_finding_holds_a_secret);

#[test]
fn a_secret_in_a_map_is_kept_out_of_the_folder_that_out_names() {
    let project = project(
        r#"variable "secret" { sensitive = true }
           resource "random_id" "example" {
             byte_length = 8
             keepers     = { password = var.secret }
           }"#,
    );
    let report = probe(&project, &["-time=20s", "-out=findings", "-var=secret=hush7"]);
    assert_no_file_says_hush(&project, "findings");
    reproduce(&project, report.findings()[0], Cli::Terraform, 0);
}

/// Every secret of these tests has `hush` in it.
#[track_caller]
fn assert_no_file_says_hush(project: &Project, folder: &str) {
    let entries = walkdir::WalkDir::new(project.path(folder)).into_iter().flatten();
    let files: Vec<_> = entries.filter(|it| it.file_type().is_file()).collect();
    assert!(!files.is_empty());
    for file in files {
        let text = fs::read_to_string(file.path()).unwrap();
        assert!(!text.to_lowercase().contains("hush"), "{}:\n{text}", file.path().display());
    }
}
