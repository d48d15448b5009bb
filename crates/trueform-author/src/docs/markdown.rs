//! Writing Markdown.

/// The paragraphs that are not empty, with a blank line between each two.
pub(super) fn joined(paragraphs: &[String]) -> String {
    let paragraphs = paragraphs.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    Vec::from_iter(paragraphs).join("\n\n").replace("\r\n", "\n")
}

/// A block of code, whose fence nothing in `code` can close.
pub(super) fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
