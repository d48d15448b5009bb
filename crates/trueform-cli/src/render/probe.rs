//! What the probe will do, and what it has found.

use std::collections::BTreeMap;

use trueform_probe::{
    Coverage, Finding, Intention, Leftover, Options, Probe, Progress, Report, Severity,
};

use super::{Paint, count};

pub(crate) fn intentions(probe: &Probe) -> String {
    let mut text = examples(probe.intentions());
    text += &format!("Each name that it gives holds {:?}.", probe.stem());
    if probe.earlier_objects() > 0 {
        let objects = count(probe.earlier_objects(), "object");
        text += &format!(" First it will clear up {objects} of an earlier run.");
    }
    if let Some(origin) = probe.intercepted() {
        text += &format!("\nA proxy will fail its requests to {origin}, and spoil the replies.");
    }
    text
}

pub(crate) fn examples(intentions: Vec<Intention>) -> String {
    let mut text =
        "The probe will create, change and destroy many objects like these:\n".to_owned();
    for intention in intentions {
        text += &format!("  {}", intention.example);
        if let Some(why) = intention.skipped {
            text += &format!(": skipped, because {why}\n");
            continue;
        }
        if !intention.needs.is_empty() {
            text += &format!(", after {}", intention.needs.join(", "));
        }
        if !intention.unnamed.is_empty() {
            text += &format!(
                " ({} as written: what exists there may be changed or destroyed)",
                intention.unnamed.join(", ")
            );
        }
        text += "\n";
    }
    text
}

pub(crate) fn risks(as_written: &[String], is_aggressive: bool) -> String {
    let mut text = String::new();
    if !as_written.is_empty() {
        text += &format!(
            "\nAn example of {} that fails under such a name is tried as written: what exists \
             there may be changed or destroyed.",
            as_written.join(" or ")
        );
    }
    if is_aggressive {
        text += "\nIt will try large values and attributes of protection, retention and privilege, \
                 and stop creates part-way.";
    }
    text
}

pub(crate) fn warning(options: &Options) -> String {
    let text = risks(&options.as_written, options.aggressive);
    text + &match options.time {
        Some(time) => format!("\nIt will end after about {time:?}."),
        None => "\nIt will go on until it has tried everything; -time sets a limit.".into(),
    }
}

pub(crate) fn progress(Progress { done, waiting, findings, elapsed }: Progress) -> String {
    let done = count(done, "experiment");
    let findings = count(findings, "finding");
    format!("{}s: {done} done, {waiting} waiting, {findings}", elapsed.as_secs())
}

pub(crate) fn report(report: &Report, paint: Paint) -> String {
    let mut text: String = report.findings.iter().map(|found| finding(found, paint)).collect();
    text += &format!("\n{}\n", paint.bold(&report.tally()));
    if let Some(page) = &report.page {
        text += &format!("The report to pass on is {}.\n", page.display());
    }
    text += &leftovers_and_coverage(&report.leftovers, &report.coverage, paint);
    if !report.is_intercepted {
        text += "  Not covered without -intercept: lag, lost replies, throttling and errors of the API.\n";
    }
    text
}

pub(crate) fn leftovers_and_coverage(
    left: &[Leftover],
    covered: &[Coverage],
    paint: Paint,
) -> String {
    let (certain, possible): (Vec<_>, Vec<_>) =
        left.iter().partition(|leftover| leftover.is_certain);
    let mut text = leftovers(&certain, paint) + &leftovers(&possible, paint);
    text += &format!("\n{}\n", paint.bold("Coverage:"));
    text.extend(covered.iter().map(coverage));
    text
}

/// A section for leftovers that share a heading, grouped by type and reason.
fn leftovers(leftovers: &[&Leftover], paint: Paint) -> String {
    let Some(first) = leftovers.first() else { return String::new() };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for leftover in leftovers {
        let key = (&leftover.resource_type, &leftover.reason);
        groups.entry(key).or_default().push(leftover.identity());
    }
    let mut text = format!("\n{}\n", paint.yellow(&format!("{}:", first.heading())));
    for ((resource_type, reason), objects) in groups {
        text += &format!("  {resource_type}, because {reason}\n");
        text.extend(objects.iter().map(|object| format!("    {object}\n")));
    }
    text
}

pub(crate) fn finding(finding: &Finding, paint: Paint) -> String {
    let heading = match finding.severity {
        Severity::High => paint.red(&finding.heading()),
        Severity::Medium => paint.yellow(&finding.heading()),
        Severity::Low => paint.bold(&finding.heading()),
    };
    let mut rows = String::new();
    for (label, text) in finding.explanation() {
        rows += &row(label, &text);
    }
    if let Some(folder) = &finding.reproduction {
        rows += &row("To see it", &format!("{}/reproduce terraform", folder.display()));
    }
    format!("\n{heading}\n{rows}")
}

pub(crate) fn row(label: &str, text: &str) -> String {
    format!("  {:17}{text}\n", format!("{label}:"))
}

fn coverage(coverage: &Coverage) -> String {
    let mut text = format!("  {}: {}\n", coverage.example, coverage.outline());
    text.extend(coverage.details().iter().map(|detail| format!("    {detail}\n")));
    text
}
