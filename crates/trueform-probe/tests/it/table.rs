//! The format of the tables: `== HEADING`, then lines of `KEY: VALUE`, and lines of HCL.

use std::collections::{BTreeMap, BTreeSet};

const KEYS: [&str; 13] = [
    "attribute",
    "beside",
    "description",
    "flag",
    "hold",
    "keeps",
    "made",
    "needs",
    "never",
    "only",
    "refusal",
    "refused",
    "tries",
];

pub(crate) struct Row {
    pub(crate) heading: &'static str,
    pub(crate) hcl: String,
    fields: BTreeMap<&'static str, &'static str>,
}

impl Row {
    pub(crate) fn get(&self, key: &str) -> Option<&'static str> {
        self.fields.get(key).copied()
    }

    /// Values with ` | ` between them, or `nothing`.
    pub(crate) fn list(&self, key: &str) -> Option<BTreeSet<String>> {
        let values = self.get(key)?.split(" | ");
        Some(values.filter(|value| *value != "nothing").map(String::from).collect())
    }
}

/// The text before the first heading is for the reader.
pub(crate) fn rows(table: &'static str) -> Vec<Row> {
    let rows: Vec<_> = table.split("\n== ").skip(1).map(row).collect();
    assert!(!rows.is_empty());
    rows
}

fn row(text: &'static str) -> Row {
    let mut lines = text.lines();
    let heading = lines.next().unwrap();
    let mut row = Row { heading, hcl: String::new(), fields: BTreeMap::new() };
    for line in lines {
        match line.split_once(": ") {
            Some((key, value)) if KEYS.contains(&key) => {
                row.fields.insert(key, value);
            }
            _ => row.hcl += &format!("{line}\n"),
        }
    }
    row
}
