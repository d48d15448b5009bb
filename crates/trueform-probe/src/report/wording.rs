//! The words for a report's parts, which the terminal and the Markdown page share.

use super::{Coverage, Leftover, Report, Severity};

impl Report {
    /// How many findings there are, of each severity and in how many experiments.
    pub fn tally(&self) -> String {
        let experiments = self.coverage.iter().map(|coverage| coverage.experiments).sum();
        let experiments = count(experiments, "experiment");
        if self.findings.is_empty() {
            return format!("No findings in {experiments}.");
        }
        let with =
            |severity| self.findings.iter().filter(|found| found.severity == severity).count();
        format!(
            "{} in {experiments}: {} high, {} medium, {} low.",
            count(self.findings.len(), "finding"),
            with(Severity::High),
            with(Severity::Medium),
            with(Severity::Low),
        )
    }
}

impl Leftover {
    /// How sure it is that the object exists.
    pub fn heading(&self) -> &'static str {
        if self.is_certain { "Left behind" } else { "Possibly left behind" }
    }

    /// The names and the id that a person could find it by.
    pub fn identity(&self) -> String {
        let mut known: Vec<_> = self.names.iter().map(|name| format!("{name:?}")).collect();
        if let Some(id) = &self.id
            && !self.names.contains(id)
        {
            known.push(format!("id {id:?}"));
        }
        if known.is_empty() {
            return "an object as its example has it, with no name or id".into();
        }
        known.join(", ")
    }
}

impl Coverage {
    /// How much was tried.
    pub fn outline(&self) -> String {
        let experiments = count(self.experiments, "experiment");
        match (&self.skipped, self.untried) {
            (Some(why), _) => format!("skipped, because {why}"),
            (None, 0) => experiments,
            (None, untried) => format!("{experiments}, and no time for {untried} more"),
        }
    }

    /// What was and was not tried, each as a label and a list.
    pub fn details(&self) -> Vec<String> {
        let mut details = Vec::new();
        let mut list = |label: &str, items: Vec<&String>| {
            if !items.is_empty() {
                let items: Vec<_> = items.into_iter().map(String::as_str).collect();
                details.push(format!("{label}: {}", items.join(", ")));
            }
        };
        list("stopped", self.failure.iter().collect());
        list("varied", self.varied.iter().collect());
        list("every other value refused", self.always_refused().collect());
        for (why, attributes) in &self.restrained {
            list(&format!("not freely varied ({why})"), attributes.iter().collect());
        }
        for gap in &self.gaps {
            list("not covered", vec![gap]);
        }
        list("seen once, but not again", self.unconfirmed.iter().collect());
        list("waived", self.waived.iter().collect());
        details
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
