//! The whole report as one Markdown page, to pass on.

use std::path::{Path, PathBuf};

use trueform_os::file::{self, Access};
use trueform_value::{Diagnostic, file_error};

use crate::report::{Coverage, Finding, Leftover, Report, Severity};

const TITLE: &str = "# What trueform's probe found\n";

/// Each severity's heading, and what it means.
const HARMS: [(Severity, &str, &str); 3] = [
    (
        Severity::High,
        "High",
        "An object or a write is lost, an object is replaced on every apply, no plan can be made, or \
         the provider crashes.",
    ),
    (
        Severity::Medium,
        "Medium",
        "An apply fails, a plan never settles, or an import ends in a replacement.",
    ),
    (Severity::Low, "Low", "Terraform carries on, but a plan says less or more than it should."),
];

/// Writes `report.md` in `folder`, and gives its path. A file of the user's under that name stays,
/// and the page is then `report-2.md`, or the next that is free.
pub(crate) fn write_page(report: &Report, folder: &Path) -> Result<PathBuf, Diagnostic> {
    let mut path = folder.join("report.md");
    for number in 2.. {
        let old = file::read_if_present(&path).map_err(|cause| file_error(&path, cause))?;
        if old.is_none_or(|old| old.starts_with(TITLE.as_bytes())) {
            break;
        }
        path = folder.join(format!("report-{number}.md"));
    }
    let written = trueform_os::atomic::write(&path, page(report).as_bytes(), Access::Shared);
    written.map_err(|cause| file_error(&path, cause))?;
    Ok(path)
}

fn page(report: &Report) -> String {
    let mut page = format!("{TITLE}\n{}\n", report.tally());
    for error in report.errors.iter() {
        page += &format!("\n**{}.** {}\n", escaped(&error.summary), escaped(&error.detail));
    }
    for (severity, heading, meaning) in HARMS {
        let mut findings = report.findings.iter().filter(|it| it.severity == severity).peekable();
        if findings.peek().is_some() {
            page += &format!("\n## {heading}\n\n{meaning}\n");
            page.extend(findings.map(finding));
        }
    }
    if !report.leftovers.is_empty() {
        page += "\n## Objects that may be left\n\n";
        page.extend(report.leftovers.iter().map(leftover));
    }
    page += "\n## Coverage\n\n";
    page.extend(report.coverage.iter().map(coverage));
    page
}

fn finding(finding: &Finding) -> String {
    let mut text = format!("\n### {}\n\n", escaped(&finding.title()));
    for (label, words) in finding.explanation() {
        // The summary quotes values and errors. The rest is the probe's own, and is Markdown.
        let words = if words == finding.summary { escaped(&words) } else { words };
        text += &format!("- **{label}:** {words}\n");
    }
    if let Some(folder) = finding.reproduction.as_deref().and_then(Path::file_name) {
        let script = format!("{}/reproduce terraform", folder.to_string_lossy());
        text += &format!("- **To see it:** run {}\n", escaped(&script));
    }
    text
}

fn leftover(leftover: &Leftover) -> String {
    let Leftover { resource_type, reason, .. } = leftover;
    let what = format!("{resource_type} {}, because {reason}", leftover.identity());
    format!("- **{}:** {}\n", leftover.heading(), escaped(&what))
}

fn coverage(coverage: &Coverage) -> String {
    let mut text =
        format!("- **{}:** {}\n", escaped(&coverage.example), escaped(&coverage.outline()));
    text.extend(coverage.details().iter().map(|detail| format!("  - {}\n", escaped(detail))));
    text
}

/// `text` on one line, such that nothing in it is markup, a link or a mention.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let is_in_word = |at: usize| {
        let neighbours = [at.checked_sub(1), Some(at + 1)];
        neighbours
            .into_iter()
            .all(|at| at.and_then(|at| characters.get(at)).is_some_and(|it| it.is_alphanumeric()))
    };
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        match character {
            '_' if is_in_word(at) => escaped.push('_'),
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' | '$' | '#' | '@' => {
                escaped.extend(['\\', character]);
            }
            ':' if characters.get(at + 1) == Some(&'/') => escaped += "\\:",
            _ if character.is_control() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}
