//! Records scenarios from Terraform, or replays them with any CLI.

use std::env;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use trueform_conformance::{Scenario, Setup};

const USAGE: &str = "Usage: scenarios --cli PATH [--plugins DIR] [--cases DIR] [-v] \
    [--record | --with PATH] [FILTER ...]";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("{error}\n{USAGE}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let absolute = |text: &str| path::absolute(text);
    let mut arguments = pico_args::Arguments::from_env();
    let mut setup = Setup {
        clis: vec![arguments.value_from_fn("--cli", absolute)?],
        plugins: arguments.opt_value_from_fn("--plugins", absolute)?,
        as_terraform: env::var_os("TRUEFORM_AS_TERRAFORM").is_some_and(|value| value == "1"),
        verbose: arguments.contains("-v"),
    };
    let record = arguments.contains("--record");
    if !record {
        setup.clis.extend(arguments.opt_value_from_fn("--with", absolute)?);
    }
    let mut scenarios = match arguments.opt_value_from_str::<_, PathBuf>("--cases")? {
        Some(folder) => Scenario::in_folder(&folder)?,
        None => Scenario::all()?,
    };
    let filters: Vec<String> =
        arguments.finish().iter().map(|filter| filter.to_string_lossy().into_owned()).collect();
    if let Some(flag) = filters.iter().find(|filter| filter.starts_with('-')) {
        return Err(format!("{flag} is not expected here").into());
    }
    if !filters.is_empty() {
        scenarios.retain(|scenario| filters.iter().any(|filter| scenario.name().contains(filter)));
    }

    let mut failed = 0;
    for scenario in &scenarios {
        let result = if record { scenario.record(&setup) } else { scenario.replay(&setup) };
        if let Err(error) = result {
            println!("FAIL {}: {error}", scenario.name());
            failed += 1;
        }
    }
    let passed = scenarios.len() - failed;
    println!("{passed} passed, {failed} failed");
    Ok(if passed > 0 && failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
