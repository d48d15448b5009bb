//! The engine's log.

use std::fs;

use serde_json::Value as Json;

use crate::{Project, SANDBOX};

const CONFIGURATION: &str = r#"
variable "token" {}
resource "sandbox_queue" "jobs" { name = "plain-value" }
resource "terraform_data" "login" {
  count = 1
  input = var.token
}
"#;

type Variables = [(&'static str, &'static str)];

/// What an apply with these variables writes to standard error, and to the file `log`.
fn logs(variables: &Variables) -> (String, String) {
    let project = Project::new();
    project.write("main.tf", &format!("{SANDBOX}{CONFIGURATION}"));
    project.run("init");
    let mut command = project.command();
    command.args(["apply", "-auto-approve", "-var", "token=hunter2"]);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    (stderr, fs::read_to_string(project.path("log")).unwrap_or_default())
}

#[test]
fn it_has_the_steps_and_each_call_with_its_address_and_time_but_no_value() {
    let (log, _) = logs(&[("TF_LOG_CORE", "trace")]);
    for expected in [
        "[INFO]  trueform: running: command=apply ",
        "step began: step=validate\n",
        "step ended: step=plan elapsed_ms=",
        "step ended: step=apply elapsed_ms=",
        "[TRACE] trueform: provider call began: call=plan address=sandbox_queue.jobs\n",
        "[DEBUG] trueform: provider call ended: call=apply address=sandbox_queue.jobs elapsed_ms=",
        "call=apply address=terraform_data.login[0] elapsed_ms=",
        "call=configure address=provider[",
    ] {
        assert!(log.contains(expected), "wanted {expected:?} in:\n{log}");
    }
    assert!(!log.contains("hunter2") && !log.contains("plain-value"), "{log}");
}

#[test]
fn each_variable_chooses_whose_records_are_written() {
    // The variables, and whether the log has the engine's steps, its calls and the provider's own.
    let cases: [(&Variables, [bool; 3]); 8] = [
        (&[], [false, false, false]),
        (&[("TF_LOG", "info")], [true, false, true]),
        (&[("TF_LOG", "DEBUG")], [true, true, true]),
        (&[("TF_LOG", "1")], [true, true, true]),
        (&[("TF_LOG_CORE", "debug")], [true, true, false]),
        (&[("TF_LOG_PROVIDER", "trace")], [false, false, true]),
        (&[("TF_LOG", "info"), ("TF_LOG_PROVIDER", "off")], [true, false, false]),
        (&[("TF_LOG", "off"), ("TF_LOG_CORE", "info")], [false, false, false]),
    ];
    for (variables, expected) in cases {
        let (log, _) = logs(variables);
        let found = ["step began", "provider call", "created"].map(|words| log.contains(words));
        assert_eq!(found, expected, "{variables:?}:\n{log}");
    }
}

#[test]
fn json_gives_a_file_in_which_each_line_is_a_record() {
    let (stderr, log) = logs(&[("TF_LOG", "json"), ("TF_LOG_PATH", "log")]);
    assert_eq!(stderr, "");
    let records: Vec<Json> = log.lines().map(|line| line.parse().unwrap()).collect();
    for record in &records {
        let fields = ["@level", "@message", "@module", "@timestamp"];
        assert!(fields.iter().all(|field| record[field].is_string()), "{record}");
    }
    assert!(records.iter().any(|it| it["call"] == "apply" && it["elapsed_ms"].is_number()));
    assert!(records.iter().any(|it| it["@message"] == "created"));
}

#[test]
fn a_file_that_cannot_be_opened_is_an_error() {
    let project = Project::new();
    let variables = [("TF_LOG", "info"), ("TF_LOG_PATH", "missing/log")];
    let output = project.command().arg("validate").envs(variables).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("TF_LOG_PATH names missing/log"));
}
