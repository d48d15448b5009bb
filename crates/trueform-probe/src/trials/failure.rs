//! A command that failed, and whether that was the provider's fault.

use trueform_value::{Code, Diagnostic, Diagnostics};

/// The errors of a command that failed.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) stage: Stage,
    pub(crate) diagnostics: Diagnostics,
}

/// Whether a command failed before or while it changed anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Plan,
    Apply,
}

/// The ways of failing that are never a clean refusal. Where a failure shows several, the first
/// of them counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Breach {
    Crash,
    InvalidPlan,
    ChangedPlan,
    InconsistentResult,
    LeftUnknown,
    NoObject,
    InvalidReply,
    /// The SDK reports that the API does not fit a declaration. No CLI has words of its own for it.
    Mismatch,
}

impl Failure {
    pub(crate) fn planning(diagnostics: impl Into<Diagnostics>) -> Self {
        Self { stage: Stage::Plan, diagnostics: diagnostics.into() }
    }

    pub(crate) fn applying(diagnostics: Diagnostics) -> Self {
        Self { stage: Stage::Apply, diagnostics }
    }

    /// The run's time was up, or a call took too long, so this says nothing of the provider.
    pub(crate) fn cut_off(why: &str) -> Self {
        Self::planning(cut_off_error(why))
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.diagnostics.has_code(Code::CutOff)
    }

    /// Whether a write or a delete was cut off, once the provider had been asked for it.
    pub(crate) fn is_hung(&self) -> bool {
        self.is_cut_off() && self.stage == Stage::Apply
    }

    pub(crate) fn breach(&self) -> Option<Breach> {
        self.diagnostics.iter().filter_map(Breach::of).min()
    }

    /// Whether the provider's process is dead or stopped, or cannot be trusted with another call.
    pub(crate) fn needs_restart(&self) -> bool {
        self.is_cut_off()
            || self.breach() == Some(Breach::Crash)
            || self.diagnostics.has_code(Code::ProviderCallFailed)
    }

    /// Every error, on one line and with no places.
    pub(crate) fn text(&self) -> String {
        let lines: Vec<_> = self.diagnostics.iter().map(one_line).collect();
        lines.join("; ")
    }
}

impl Breach {
    const ALL: [Self; 8] = [
        Self::Crash,
        Self::InvalidPlan,
        Self::ChangedPlan,
        Self::InconsistentResult,
        Self::LeftUnknown,
        Self::NoObject,
        Self::InvalidReply,
        Self::Mismatch,
    ];

    fn of(error: &Diagnostic) -> Option<Self> {
        match error.code {
            Code::ProviderCrashed => Some(Self::Crash),
            Code::InvalidPlan => Some(Self::InvalidPlan),
            Code::InconsistentPlan | Code::ArgumentChanged => Some(Self::ChangedPlan),
            Code::InconsistentResult => Some(Self::InconsistentResult),
            Code::UnknownResult => Some(Self::LeftUnknown),
            Code::MissingResult => Some(Self::NoObject),
            Code::InvalidReply => Some(Self::InvalidReply),
            Code::ApiMismatch | Code::NotUpdated => Some(Self::Mismatch),
            Code::Provider => Self::reported_by_go_sdk(&one_line(error)),
            _ => None,
        }
    }

    /// The Go SDKs catch some breaches themselves, and report them in Terraform's words.
    fn reported_by_go_sdk(error: &str) -> Option<Self> {
        let is_reported =
            |breach: &Self| breach.terraform_phrases().iter().any(|phrase| error.contains(phrase));
        Self::ALL.into_iter().find(is_reported)
    }

    /// What Terraform and OpenTofu say of this breach.
    pub(crate) fn terraform_phrases(self) -> &'static [&'static str] {
        match self {
            Self::Crash => &["Plugin did not respond", "plugin crashed"],
            Self::InvalidPlan => &["produced invalid plan"],
            Self::ChangedPlan => &["inconsistent final plan"],
            Self::InconsistentResult => &["inconsistent result after apply"],
            Self::LeftUnknown => &["invalid result object after apply"],
            Self::NoObject => &["was present, but now absent"],
            Self::InvalidReply => {
                &["produced invalid object", "produced null object", "object after delete"]
            }
            Self::Mismatch => &[],
        }
    }
}

pub(super) fn cut_off_error(why: &str) -> Diagnostic {
    Diagnostic::error(Code::CutOff, "Call cut off", why)
}

fn one_line(error: &Diagnostic) -> String {
    let mut text = error.summary.clone();
    if !error.detail.is_empty() {
        text += &format!(": {}", error.detail);
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
