//! The notebook, given reports such as the probe makes. The interop suite runs the whole command.

#![allow(clippy::unwrap_used)]

mod choices;
mod layout;
mod safeguards;
mod trials;

use std::collections::BTreeMap;
use std::fs;

use tempfile::TempDir;
use trueform_learn::{Notebook, Step};
use trueform_probe::{Behaviour, Clue, Coverage, Finding, Kind, Report, Severity};

/// A provider called `acme`, whose source is one file.
struct Provider {
    folder: TempDir,
    notebook: Notebook,
}

impl Provider {
    fn new(source: &str, types: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("src")).unwrap();
        fs::write(folder.path().join("src/lib.rs"), source).unwrap();
        let types: Vec<_> = types.iter().map(|name| format!("acme_{name}")).collect();
        let notebook = Notebook::open(folder.path(), "acme", &types).unwrap();
        Self { folder, notebook }
    }

    /// One whose only resource is a REST `Thing` with `fields`.
    fn thing(fields: &str) -> Self {
        Self::new(&thing(fields), &["thing"])
    }

    fn source(&self) -> String {
        fs::read_to_string(self.folder.path().join("src/lib.rs")).unwrap()
    }

    /// A round in which the example of `acme_thing` works, and the probe has these clues.
    fn round(&mut self, clues: &[(&str, Behaviour)]) -> Vec<Step> {
        self.take([("thing", report("thing", clues))])
    }

    fn take<const N: usize>(&mut self, reports: [(&str, Report); N]) -> Vec<Step> {
        let reports = reports.map(|(name, report)| (format!("acme_{name}"), report));
        self.notebook.take(&BTreeMap::from(reports)).unwrap()
    }

    /// Repeats a round until the learning ends, and gives the notes on what is left.
    fn finish(&mut self, report: impl Fn() -> Report) -> Vec<String> {
        for _ in 0..10 {
            if self.notebook.next_round().is_empty() {
                return self
                    .notebook
                    .unexplained()
                    .unwrap()
                    .into_iter()
                    .flat_map(|it| it.notes)
                    .collect();
            }
            self.take([("thing", report())]);
        }
        unreachable!("the learning does not end")
    }
}

fn thing(fields: &str) -> String {
    format!(
        "#[derive(Resource)]\n#[tf(rest = \"/things/{{id}}\")]\nstruct Thing {{\n    {fields}\n}}\n"
    )
}

fn report(name: &str, clues: &[(&str, Behaviour)]) -> Report {
    let resource_type = format!("acme_{name}");
    let finding = |(attribute, behaviour): &(&str, Behaviour)| Finding {
        resource_type: resource_type.clone(),
        also_in: Vec::new(),
        attributes: vec![attribute.to_string()],
        kind: Kind::NeverSettles,
        severity: Severity::Medium,
        summary: "It differs.".into(),
        clues: vec![Clue {
            resource_type: resource_type.clone(),
            attribute: attribute.to_string(),
            behaviour: behaviour.clone(),
            evidence: "It differs.".into(),
        }],
        reproduction: None,
    };
    Report {
        findings: clues.iter().map(finding).collect(),
        coverage: vec![Coverage { experiments: 1, ..Coverage::default() }],
        ..Report::default()
    }
}
