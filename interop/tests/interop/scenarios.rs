//! The recorded scenarios of `conformance/` that `cargo test` cannot run.

use trueform_conformance::{Scenario, Setup};

use crate::harness::{built, peers};

fn replay(scenarios: &[Scenario], setup: &Setup) {
    assert!(!scenarios.is_empty());
    let mut failures = Vec::new();
    for scenario in scenarios {
        if let Err(error) = scenario.replay(setup) {
            failures.push(format!("{}: {error}", scenario.name()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn trueform_with_go_providers() -> Setup {
    Setup { clis: vec![built("trueform")], plugins: Some(peers().join("plugins")), verbose: false }
}

#[test]
fn those_that_need_go_providers() {
    let mut scenarios = Scenario::all().unwrap();
    scenarios.retain(Scenario::needs_go_providers);
    replay(&scenarios, &trueform_with_go_providers());
}

#[test]
fn taking_turns_with_terraform() {
    let mut setup = trueform_with_go_providers();
    setup.clis.push(peers().join("bin/terraform"));
    replay(&Scenario::all().unwrap(), &setup);
}
