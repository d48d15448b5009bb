//! Text in a shell script.

/// `text` as one word that the shell leaves alone.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
