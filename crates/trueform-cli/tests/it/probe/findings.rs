//! The folder of findings holds no secret, in any spelling.

use std::fs;
use std::process::Command;

use trueform_os::file::is_private;
use trueform_probe::Report;

use super::pretend_provider::FakeProvider;
use crate::Project;

/// Every secret has `hush` in it, and each gets into the examples by another way.
const EXAMPLES: &str = r#"
variable "marked" {
  default   = "hush\"é\\<&> 1"
  sensitive = true
}
variable "plain" { default = "hush-two" }
provider "restapi" {
  uri     = "http://admin:hush-three@api.invalid"
  headers = { Authorization = "Bearer hush-four" }
}
resource "terraform_data" "salt" { input = "x" }
resource "restapi_site" "marked" {
  name    = "marked"
  motto   = var.marked
  options = { (nonsensitive(var.marked)) = base64encode(nonsensitive(var.marked)) }
  mount {
    options = { (nonsensitive(var.marked)) = "on" }
  }
}
resource "restapi_site" "repeated" {
  name     = "repeated"
  password = var.plain
  motto    = "repeated:${var.plain}"
}
resource "restapi_site" "unmarked" {
  name    = "unmarked"
  motto   = jsonencode({ login = { apiKey = "hush-seven" } })
  options = { db_password = "hush-eight", home = "pg://me:hush-nine@db.invalid" }
}
resource "restapi_site" "computed" {
  name        = "computed"
  password    = "hush-five${terraform_data.salt.output}"
  motto       = "${sensitive("hush-six")}${terraform_data.salt.output}"
  source_file = "page.html"
}
"#;

/// `hush`, and how it begins in hexadecimal, in a URL and in base64.
const SPELLINGS: [&str; 4] = ["hush", "68757368", "%68%75", "ahvzac"];

/// The examples with only one of their sites, so that the findings are of that one.
fn with_site(name: &str) -> String {
    let mut blocks = EXAMPLES.split("resource \"restapi_site\" ");
    let common = blocks.next().unwrap();
    let site = blocks.find(|block| block.starts_with(&format!("\"{name}\""))).unwrap();
    format!("{common}resource \"restapi_site\" {site}")
}

fn probe_briefly(project: &Project, hcl: &str) -> Report {
    let held = ["slug", "owner", "motto", "options", "mount", "password", "source_file"];
    FakeProvider::holding(&held).probe(&project.path(""), hcl)
}

fn files(project: &Project, folder: &str) -> Vec<walkdir::DirEntry> {
    let entries = walkdir::WalkDir::new(project.path(folder)).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).collect()
}

#[test]
fn no_file_of_a_finding_and_no_summary_holds_a_secret() {
    for site in ["marked", "repeated", "unmarked", "computed"] {
        let project = Project::new();
        project.write("page.html", "");
        let report =
            FakeProvider::holding(&["slug", "owner"]).probe(&project.path(""), &with_site(site));
        let written = files(&project, "findings").into_iter();
        let texts = written.map(|file| fs::read_to_string(file.path()).unwrap());
        let printed = format!("{:?}{:?}{:?}", report.findings, report.coverage, report.leftovers);
        assert!(printed.contains("syntax error near"), "{site}: {printed}");
        for text in texts.chain([printed]) {
            let lower = text.to_lowercase();
            assert!(!SPELLINGS.iter().any(|spelling| lower.contains(spelling)), "{site}:\n{text}");
        }
        let stored = files(&project, ".terraform/probe-secrets");
        assert!(stored.iter().all(|file| is_private(file.path()).unwrap()));
        let text = fs::read_to_string(stored[0].path()).unwrap();
        assert!(text.contains("Bearer hush-four"), "{text}");
        assert_eq!(text.contains("/page.html"), site == "computed", "{text}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs sh")]
fn a_script_that_lacks_its_secrets_says_which_and_runs_nothing() {
    let project = Project::new();
    let report = probe_briefly(&project, &with_site("marked"));
    fs::remove_dir_all(project.path(".terraform")).unwrap();
    let script = report.findings[0].reproduction.as_ref().unwrap().join("reproduce");
    let output = Command::new("sh").arg(script).arg("true").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("Set TF_VAR_restapi_headers_"));
}

#[test]
fn a_later_run_leaves_the_secrets_that_a_kept_finding_needs() {
    let project = Project::new();
    let run = |hcl: &str| {
        probe_briefly(&project, hcl);
        files(&project, ".terraform/probe-secrets").len()
    };
    let first = run(&with_site("marked"));
    assert_eq!(run(&with_site("marked")), first);
    assert_eq!(run(&with_site("marked").replace("hush-four", "hush-other")), 2 * first);
}

#[test]
fn a_run_that_probes_nothing_leaves_the_findings_of_the_last() {
    let project = Project::new();
    let report = probe_briefly(&project, &with_site("marked"));
    FakeProvider::new().probe(&project.path(""), r#"resource "restapi_settings" "it" {}"#);
    assert!(report.findings[0].reproduction.as_ref().unwrap().join("reproduce").exists());
}
