//! The tests that are files: each transcript, and each scenario recorded from Terraform.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

#[path = "../support/mod.rs"]
mod support;
mod transcripts;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use trueform_conformance::{Scenario, Setup, check_list};

fn main() -> ExitCode {
    let mut trials = transcripts::trials();
    trials.push(Trial::test("scenarios::need-as-terraform.txt", || Ok(check_list()?)));
    for scenario in Scenario::all().unwrap() {
        trials.push(scenario_trial(scenario.clone(), false));
        trials.push(scenario_trial(scenario, true));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A scenario that cannot run here is listed as ignored, with the reason.
fn scenario_trial(scenario: Scenario, as_terraform: bool) -> Trial {
    let obstacle = if scenario.needs_go_providers() {
        Some("interop/run: needs Go providers")
    } else if cfg!(windows) && scenario.needs_unix_shell() {
        Some("needs sh")
    } else {
        None
    };
    let group = if as_terraform { "as_terraform" } else { "default" };
    let name = format!("scenarios::{group}::{}", scenario.name());
    let clis = vec![env!("CARGO_BIN_EXE_trueform").into()];
    let setup = Setup { clis, as_terraform, ..Setup::default() };
    let trial = Trial::test(name, move || Ok(scenario.replay(&setup)?));
    match obstacle {
        Some(reason) => trial.with_kind(reason).with_ignored_flag(true),
        None => trial,
    }
}
