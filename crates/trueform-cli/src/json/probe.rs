//! The events that end `probe -json`.

use serde_json::json;
use trueform_probe::{Coverage, Finding, Leftover, Report};

use super::events::{Level, line, line_at};

pub(crate) fn report(report: &Report) -> String {
    let mut lines: String = report.findings.iter().map(finding).collect();
    lines.extend(report.leftovers.iter().map(leftover));
    lines.extend(report.coverage.iter().map(coverage));
    let members = json!({
        "findings": report.findings.len(),
        "report": report.page.as_ref().map(|page| page.to_string_lossy()),
    });
    lines + &line("probe_summary", &report.tally(), members)
}

fn finding(finding: &Finding) -> String {
    let advice = finding.advice();
    let members = json!({
        "resource_type": finding.resource_type,
        "also_in": finding.also_in,
        "attributes": finding.attributes,
        "kind": finding.kind.name(),
        "severity": finding.severity.name(),
        "summary": finding.summary,
        "harm": advice.harm,
        "fix": { "go": advice.in_go, "trueform": advice.in_trueform },
        "reproduction": finding.reproduction.as_ref().map(|folder| folder.to_string_lossy()),
    });
    line("finding", &finding.heading(), members)
}

fn leftover(leftover: &Leftover) -> String {
    let members = json!({
        "resource_type": leftover.resource_type,
        "names": leftover.names,
        "id": leftover.id,
        "certain": leftover.is_certain,
        "reason": leftover.reason,
    });
    let heading = leftover.heading();
    let identity = leftover.identity();
    let message = format!("{heading}: {} {identity}", leftover.resource_type);
    line_at(Level::Warn, "leftover", &message, members)
}

fn coverage(coverage: &Coverage) -> String {
    let members = json!({
        "example": coverage.example,
        "skipped": coverage.skipped,
        "stopped": coverage.failure,
        "experiments": coverage.experiments,
        "untried": coverage.untried,
        "varied": coverage.varied,
        "refused": coverage.always_refused().collect::<Vec<_>>(),
        "restrained": coverage.restrained.values().flatten().collect::<Vec<_>>(),
        "gaps": coverage.gaps,
        "unconfirmed": coverage.unconfirmed,
        "waived": coverage.waived,
    });
    line("coverage", &format!("Coverage of {}", coverage.example), members)
}
