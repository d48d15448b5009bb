//! The settings that only the environment gives.

use std::num::NonZeroU32;
use std::time::Duration;

use trueform_os::Environment;
use trueform_value::{Code, Diagnostic, Diagnostics};

pub(crate) struct Tuning {
    /// How many more times a request is tried after a transient failure.
    pub(crate) request_retries: u32,
    pub(crate) download_retries: u32,
    /// How long a server may stay silent.
    pub(crate) timeout: Duration,
    /// Even OpenTofu's registry must give a key.
    pub(crate) demands_signatures: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        let timeout = Duration::from_secs(30);
        Self { request_retries: 2, download_retries: 2, timeout, demands_signatures: false }
    }
}

impl Tuning {
    /// A variable that cannot be read adds to `errors`.
    pub(super) fn from_environment(environment: &Environment, errors: &mut Diagnostics) -> Self {
        let usual = Self::default();
        let mut retries = |name| variable(environment, name, "a whole number", errors);
        let request_retries = retries("TF_REGISTRY_DISCOVERY_RETRY");
        let download_retries = retries("TF_PROVIDER_DOWNLOAD_RETRY");
        let seconds: Option<NonZeroU32> = variable(
            environment,
            "TF_REGISTRY_CLIENT_TIMEOUT",
            "a whole number of seconds above 0",
            errors,
        );
        let demands =
            variable(environment, "OPENTOFU_ENFORCE_GPG_VALIDATION", "true or false", errors);
        Self {
            request_retries: request_retries.unwrap_or(usual.request_retries),
            download_retries: download_retries.unwrap_or(usual.download_retries),
            timeout: seconds.map_or(usual.timeout, |it| Duration::from_secs(it.get().into())),
            demands_signatures: demands.unwrap_or(usual.demands_signatures),
        }
    }
}

fn variable<T: std::str::FromStr>(
    environment: &Environment,
    name: &str,
    wanted: &str,
    errors: &mut Diagnostics,
) -> Option<T> {
    let text = environment.get(name)?;
    errors.take(text.parse().map_err(|_| {
        let detail = format!("{name} must be {wanted}, and is {text:?}.");
        Diagnostic::error(Code::Setting, "Invalid environment variable", detail)
    }))
}
