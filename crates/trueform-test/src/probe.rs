//! The probe, on the provider under test.

use std::ffi::OsString;
use std::sync::Arc;

use trueform_engine::Interrupt;
use trueform_probe::{HostWithVariables, Intercept, Options, Probe, Report, Waivers};
use trueform_project::memory::Loaded;
use trueform_state::Mode;
use trueform_value::Diagnostics;

use crate::host::TestHost;

/// Probes with each resource and data block of `examples`, through a proxy if an API is `intercepted`.
pub(crate) async fn run(
    host: &Arc<TestHost>,
    examples: &Loaded,
    waivers: Waivers,
    intercepted: Option<&str>,
) -> Result<Report, Diagnostics> {
    let (configuration, variables) = examples.parts();
    let resources = configuration.root().resources.keys();
    let mut types: Vec<String> = resources
        .filter(|resource| resource.mode != Mode::Ephemeral)
        .map(|resource| resource.type_name.to_string())
        .collect();
    let mut options = Options::new(host.clone(), host.dir.clone());
    options.waivers = waivers;
    if let Some(url) = intercepted {
        let host = host.clone();
        let host: HostWithVariables = Box::new(move |variables| host.with_variables(variables));
        options.intercept = Some(Intercept { url: url.into(), host, program: None });
        let as_text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        options.environment = std::env::vars_os().filter_map(as_text).collect();
    }
    // Any other step of a test makes its objects under the names that are written, too.
    options.as_written = types.clone();
    types.retain(|name| name != "terraform_data");
    options.types = types;
    let probe = Probe::prepare(options, configuration, variables).await?;
    Ok(probe.run(&Interrupt::default(), &|_| {}).await)
}

/// What in `report` fails a test. Each fault begins with a newline.
pub(crate) fn faults(report: &Report) -> String {
    let mut faults = String::new();
    for finding in &report.findings {
        faults += &format!("\n{}\n  {}", finding.heading(), finding.summary);
        faults += &format!("\n  {}", finding.advice().in_trueform);
    }
    for coverage in &report.coverage {
        for reason in coverage.skipped.iter().chain(&coverage.failure) {
            faults += &format!("\n{} was not probed: {reason}", coverage.example);
        }
    }
    for left in report.leftovers.iter().filter(|leftover| leftover.is_certain) {
        faults += &format!("\n{} {:?} is left: {}", left.resource_type, left.names, left.reason);
    }
    for error in report.errors.iter() {
        faults += &format!("\n{}: {}", error.summary, error.detail);
    }
    faults
}
