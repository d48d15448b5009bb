//! What a configuration asks of this program's version, and of its providers' versions.

use trueform_config::Configuration;
use trueform_engine::optional_providers;
use trueform_install::{ConstraintError, Constraints, Requirement, Requirements, Version};
use trueform_state::{ProviderSource, State, TERRAFORM_VERSION};
use trueform_value::{Code, Diagnostic, Diagnostics, Span};

/// Checks every `required_version` against the Terraform version that trueform behaves as.
pub(crate) fn check_required(configuration: &Configuration) -> Result<(), Diagnostics> {
    let ours = TERRAFORM_VERSION.parse::<Version>().ok();
    let mut errors = Diagnostics::new();
    for used in configuration.modules() {
        for (text, span) in &used.module.required_versions {
            if let Some(constraints) = errors.take(module_constraints(text, span))
                && let Some(ours) = &ours
                && !constraints.allows(ours)
            {
                let detail = format!(
                    "trueform behaves as Terraform {TERRAFORM_VERSION}, which this \
                     required_version rules out."
                );
                let summary = "Unsupported Terraform version";
                errors.push(Diagnostic::error(Code::Version, summary, detail).at(span));
            }
        }
    }
    errors.into_result(())
}

pub(crate) fn module_constraints(text: &str, span: &Span) -> Result<Constraints, Diagnostic> {
    Constraints::of_module(text).map_err(|cause| invalid_constraint(&cause, span))
}

/// All the constraints that are written on one provider, as one.
pub fn provider_constraints(written: &[(String, Span)]) -> Result<Constraints, Diagnostics> {
    let mut merged = Constraints::default();
    let mut errors = Diagnostics::new();
    for (text, span) in written {
        match text.parse() {
            Ok(constraints) => merged.merge(constraints),
            Err(cause) => errors.push(invalid_constraint(&cause, span)),
        }
    }
    errors.into_result(merged)
}

/// The providers that the configuration or the state needs, but for Terraform's built-in one.
pub(crate) fn requirements(
    configuration: &Configuration,
    state: &State,
) -> Result<Requirements, Diagnostics> {
    let mut needed = configuration.providers();
    for source in state.objects.values().map(|record| &record.provider.source) {
        if !needed.contains_key(source) {
            needed.insert(source.clone(), Vec::new());
        }
    }
    needed.remove(&ProviderSource::builtin());
    let optional = optional_providers(configuration, state);
    let mut requirements = Requirements::new();
    let mut errors = Diagnostics::new();
    for (source, written) in needed {
        let constraints = errors.take(provider_constraints(&written)).unwrap_or_default();
        let built_in = source.to_string() == terraform_provider_sandbox::SOURCE;
        let is_optional = optional.contains(&source);
        requirements.insert(source, Requirement { constraints, built_in, is_optional });
    }
    errors.into_result(requirements)
}

fn invalid_constraint(cause: &ConstraintError, span: &Span) -> Diagnostic {
    Diagnostic::error(Code::Version, "Invalid version constraint", format!("{cause}.")).at(span)
}
