//! What the probe will do, and what it has found.

use std::collections::BTreeMap;

use trueform_probe::{Coverage, Finding, Leftover, Options, Probe, Progress, Report, Severity};

use super::{Paint, count};

pub(crate) fn intentions(probe: &Probe) -> String {
    let mut text =
        "The probe will create, change and destroy many objects like these:\n".to_owned();
    for intention in probe.intentions() {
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
    text += &format!("Each name that it gives holds {:?}.", probe.stem());
    if probe.earlier_objects() > 0 {
        let objects = count(probe.earlier_objects(), "object");
        text += &format!(" First it will clear up {objects} of an earlier run.");
    }
    text
}

pub(crate) fn warning(options: &Options) -> String {
    let mut text = String::new();
    if !options.as_written.is_empty() {
        text += &format!(
            "\nAn example of {} that fails under such a name is tried as written: what exists \
             there may be changed or destroyed.",
            options.as_written.join(" or ")
        );
    }
    if options.aggressive {
        text += "\nIt will try large values and attributes of protection, retention and privilege, \
                 and stop creates part-way.";
    }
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
    text += &format!("\n{}\n", paint.bold(&tally(report)));
    let (certain, possible): (Vec<_>, Vec<_>) =
        report.leftovers.iter().partition(|leftover| leftover.is_certain);
    text += &leftovers(&certain, paint);
    text += &leftovers(&possible, paint);
    text += &format!("\n{}\n", paint.bold("Coverage:"));
    text.extend(report.coverage.iter().map(coverage));
    text + "  Never covered: what needs control of the API, such as lag, lost replies and throttling.\n"
}

pub(crate) fn tally(report: &Report) -> String {
    let experiments = report.coverage.iter().map(|coverage| coverage.experiments).sum();
    let experiments = count(experiments, "experiment");
    if report.findings.is_empty() {
        return format!("No findings in {experiments}.");
    }
    let with = |severity| report.findings.iter().filter(|found| found.severity == severity).count();
    format!(
        "{} in {experiments}: {} high, {} medium, {} low.",
        count(report.findings.len(), "finding"),
        with(Severity::High),
        with(Severity::Medium),
        with(Severity::Low),
    )
}

/// A section for leftovers that share a heading, grouped by type and reason.
fn leftovers(leftovers: &[&Leftover], paint: Paint) -> String {
    let Some(first) = leftovers.first() else { return String::new() };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for leftover in leftovers {
        let key = (&leftover.resource_type, &leftover.reason);
        groups.entry(key).or_default().push(identity(leftover));
    }
    let mut text = format!("\n{}\n", paint.yellow(&format!("{}:", leftover_heading(first))));
    for ((resource_type, reason), objects) in groups {
        text += &format!("  {resource_type}, because {reason}\n");
        text.extend(objects.iter().map(|object| format!("    {object}\n")));
    }
    text
}

pub(crate) fn leftover_heading(leftover: &Leftover) -> &'static str {
    if leftover.is_certain { "Left behind" } else { "Possibly left behind" }
}

/// The names and the id that a person could find a leftover by.
pub(crate) fn identity(leftover: &Leftover) -> String {
    let mut known: Vec<_> = leftover.names.iter().map(|name| format!("{name:?}")).collect();
    if let Some(id) = &leftover.id
        && !leftover.names.contains(id)
    {
        known.push(format!("id {id:?}"));
    }
    if known.is_empty() {
        return "an object as its example has it, with no name or id".into();
    }
    known.join(", ")
}

fn finding(finding: &Finding, paint: Paint) -> String {
    let heading = match finding.severity {
        Severity::High => paint.red(&finding.heading()),
        Severity::Medium => paint.yellow(&finding.heading()),
        Severity::Low => paint.bold(&finding.heading()),
    };
    let row = |label: &str, text: &str| format!("  {:17}{text}\n", format!("{label}:"));
    let mut rows = String::new();
    for (label, text) in finding.explanation() {
        rows += &row(label, &text);
    }
    if let Some(folder) = &finding.reproduction {
        rows += &row("To see it", &format!("{}/reproduce terraform", folder.display()));
    }
    format!("\n{heading}\n{rows}")
}

fn coverage(coverage: &Coverage) -> String {
    if let Some(why) = &coverage.skipped {
        return format!("  {}: skipped, because {why}\n", coverage.example);
    }
    let mut text = format!("  {}: {}", coverage.example, count(coverage.experiments, "experiment"));
    if coverage.untried > 0 {
        text += &format!(", and no time for {} more", coverage.untried);
    }
    text += "\n";
    let mut list = |label: &str, items: Vec<&String>| {
        if !items.is_empty() {
            let items: Vec<_> = items.into_iter().map(String::as_str).collect();
            text += &format!("    {label}: {}\n", items.join(", "));
        }
    };
    list("stopped", coverage.failure.iter().collect());
    list("varied", coverage.varied.iter().collect());
    list("every other value refused", coverage.always_refused().collect());
    for (why, attributes) in &coverage.restrained {
        list(&format!("not freely varied ({why})"), attributes.iter().collect());
    }
    for gap in &coverage.gaps {
        list("not covered", vec![gap]);
    }
    list("seen once, but not again", coverage.unconfirmed.iter().collect());
    list("waived", coverage.waived.iter().collect());
    text
}
