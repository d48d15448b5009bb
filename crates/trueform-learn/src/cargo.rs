//! Building the provider.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value as Json;
use trueform_value::{Code, Diagnostic};

const BINARY_PREFIX: &str = "terraform-provider-";
/// So much of the compiler's output is shown, from its end.
const SHOWN_LINES: usize = 60;

/// A provider's binary.
pub(crate) struct Built {
    /// The provider's name, which begins those of its types.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

/// Runs `cargo build` in `folder`. The inner error is that the source does not compile.
pub(crate) fn build(folder: &Path) -> Result<Result<Built, Diagnostic>, Diagnostic> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--bins", "--message-format=json-render-diagnostics"]);
    let output = cargo.current_dir(folder).stdin(Stdio::null()).output().map_err(|cause| {
        let detail = format!("{cause}. The provider is built from its source, so install Rust.");
        Diagnostic::error(Code::System, "Cannot run cargo", detail)
    })?;
    if !output.status.success() {
        let printed = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = printed.lines().collect();
        let detail = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
        return Ok(Err(Diagnostic::error(Code::Authoring, "The provider does not build", detail)));
    }
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Json>();
    let mut providers: Vec<_> = messages.flatten().filter_map(|it| provider_in(&it)).collect();
    match (providers.pop(), providers.is_empty()) {
        (Some(only), true) => Ok(Ok(only)),
        _ => {
            let detail = format!(
                "`cargo build` must make exactly one binary called {BINARY_PREFIX}NAME. Run this \
                 command in the folder of the provider's own package."
            );
            Err(Diagnostic::error(Code::Authoring, "Cannot find the provider's binary", detail))
        }
    }
}

fn provider_in(message: &Json) -> Option<Built> {
    let name = message["target"]["name"].as_str()?.strip_prefix(BINARY_PREFIX)?;
    Some(Built { name: name.into(), path: message["executable"].as_str()?.into() })
}
