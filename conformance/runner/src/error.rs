//! Why a scenario failed.

/// Why a scenario failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error("no scenario was found")]
    NoScenarios,
    #[error("line {number} of the case is not understood: {line}")]
    Syntax { number: usize, line: String },
    #[error("the case has no command")]
    NoCommand,
    #[error("the recording is missing or out of date")]
    StaleRecording,
    #[error("step {step}: {command}\n  {}", faults.join("\n  "))]
    WrongResult { step: usize, command: String, faults: Vec<String> },
    #[error("it passes without TRUEFORM_AS_TERRAFORM, so take it out of need-as-terraform.txt")]
    NeedlesslyListed,
    #[error("need-as-terraform.txt: {fault}: {line}")]
    WrongEntry { line: &'static str, fault: &'static str },
    #[error("the command ran for over {seconds} s")]
    Timeout { seconds: u64 },
    #[error("show -json exited with status {0}")]
    ShowFailed(i32),
    #[error("{0} is listed twice")]
    DuplicateAddress(String),
    #[error("unreadable result: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
