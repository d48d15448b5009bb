//! What an error says of its cause, and how to know it again.

use std::sync::LazyLock;

use regex::Regex;

use crate::secrets::HIDDEN;
use crate::trials::{Breach, ErrorPattern, Failure};
use crate::words::pattern;

/// How to know the same error again, and what stands for it when causes are compared.
pub(crate) fn error_pattern(failure: &Failure) -> (ErrorPattern, String) {
    /// Whatever may differ between runs: quoted text, and words with digits or slashes in them.
    static PARTICULAR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""[^"]*"|'[^' ]*'|\S*[\d/\\]\S*|\n"#));
    static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]+\.(go|rs):\d+"));
    let text = failure.text();
    if let Some(breach) = failure.breach()
        && breach != Breach::Mismatch
    {
        // Two crashes have one cause if their innermost frames agree.
        let depth = if breach == Breach::Crash { 2 } else { 0 };
        let frames = FRAME.find_iter(&text).take(depth).map(|frame| frame.as_str());
        return (
            ErrorPattern::Breach(breach),
            format!("{breach:?} {}", frames.collect::<String>()),
        );
    }
    let parts = failure
        .diagnostics
        .iter()
        .take(1)
        .flat_map(|diagnostic| [&diagnostic.summary, &diagnostic.detail]);
    // The real error has a secret there, so no word that touches one can be looked for.
    let parts: Vec<_> = parts.map(|part| part.replace(HIDDEN, "0")).collect();
    let steady: Vec<String> = (parts.iter().flat_map(|part| PARTICULAR.split(part)))
        .map(|piece| piece.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let longest = steady.iter().max_by_key(|piece| piece.len()).cloned().unwrap_or_default();
    (ErrorPattern::Phrase(longest.chars().take(120).collect()), steady.concat())
}

/// Whether an error reads as the provider's own mistake rather than as a refusal.
pub(crate) fn is_own_bug(error: &str) -> bool {
    static BUG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)syntax error|value conversion error|always an? (error|issue|bug) in the provider",
            r"|nil pointer|does not exist|not found|unterminated|cannot parse|error parsing"
        ))
    });
    BUG.is_match(error)
}

/// Whether an error says that a name is taken.
pub(crate) fn is_collision(error: &str) -> bool {
    static TAKEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)already ?(exist|been taken|taken|in use)|duplicate"));
    TAKEN.is_match(error)
}
