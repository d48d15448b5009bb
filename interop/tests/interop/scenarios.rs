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

fn trueform_with_go_providers(as_terraform: bool) -> Setup {
    let plugins = Some(peers().join("plugins"));
    Setup { clis: vec![built("trueform")], plugins, as_terraform, verbose: false }
}

fn needing_go_providers() -> Vec<Scenario> {
    Scenario::all().unwrap().into_iter().filter(Scenario::needs_go_providers).collect()
}

#[test]
fn those_that_need_go_providers() {
    replay(&needing_go_providers(), &trueform_with_go_providers(false));
}

#[test]
fn those_that_need_go_providers_as_terraform() {
    replay(&needing_go_providers(), &trueform_with_go_providers(true));
}

/// This is the slowest way to run a scenario, so the switch is set only for those that need it.
#[test]
fn taking_turns_with_terraform() {
    for as_terraform in [false, true] {
        let mut setup = trueform_with_go_providers(as_terraform);
        setup.clis.push(peers().join("bin/terraform"));
        let mut scenarios = Scenario::all().unwrap();
        scenarios.retain(|scenario| scenario.needs_as_terraform() == as_terraform);
        replay(&scenarios, &setup);
    }
}
