//! Stable names for the values that differ from run to run.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value as Json;

/// The attributes whose values a provider makes up, as `TYPE.ATTRIBUTE`.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^(
            (terraform_data|null_resource)\.id
            | random_\w+\.(id|result|hex|dec|b64_\w+|base64|bcrypt_hash)
            | tls_\w+\.(id|\w+_pem\w*|\w+_openssh|\w+_fingerprint_\w+)
            | local_\w+\.(id|content_(md5|sha\d+|base64sha\d+))
        )$",
    )
});

static UUID: LazyLock<Regex> =
    LazyLock::new(|| pattern("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));

/// Fixed dates in cases are before 2025, so anything later came from the clock.
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"20(2[5-9]|[3-9]\d)-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)"));

/// A shorter value could occur by chance inside another.
const SHORTEST_NAMED_VALUE: usize = 8;

#[expect(clippy::expect_used, reason = "the patterns are constants, which every run compiles")]
pub(crate) fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Names each value that differs from run to run after the place where it first appeared.
///
/// `<null_resource.a.id#2>` is the second id seen at that address. The name follows the value
/// into other attributes, outputs, files and later steps.
pub(crate) struct Names {
    /// The case's text. A value that is written there is the same in every run.
    source: String,
    /// Each value with its name, longest value first.
    known: Vec<(String, String)>,
    counts: HashMap<String, usize>,
}

impl Names {
    pub(crate) fn new(source: &str, folder: &Path) -> Self {
        // Configurations see paths with forward slashes on every system.
        let folder = folder.display().to_string().replace('\\', "/");
        Self {
            source: source.to_owned(),
            known: vec![(folder, "<dir>".to_owned())],
            counts: HashMap::new(),
        }
    }

    /// The name of `value`, which is made from `origin` if the value is new.
    pub(crate) fn name(&mut self, value: &str, origin: &str) -> String {
        if let Some((_, name)) = self.known.iter().find(|(known, _)| known == value) {
            return name.clone();
        }
        if self.source.contains(value) {
            return value.to_owned();
        }
        let count = self.counts.entry(origin.to_owned()).or_default();
        *count += 1;
        let name = format!("<{origin}#{count}>");
        self.known.push((value.to_owned(), name.clone()));
        self.known.sort_by_key(|(known, _)| Reverse(known.len()));
        name
    }

    /// Names the generated values among an object's attributes.
    pub(crate) fn learn(&mut self, address: &str, resource_type: &str, attributes: &Json) {
        for (key, value) in attributes.as_object().into_iter().flatten() {
            if let Some(text) = value.as_str()
                && text.len() >= SHORTEST_NAMED_VALUE
                && GENERATED.is_match(&format!("{resource_type}.{key}"))
            {
                self.name(text, &format!("{address}.{key}"));
            }
        }
    }

    /// `value`, with names in place of what differs from run to run.
    pub(crate) fn stable(&mut self, value: &Json) -> Json {
        match value {
            Json::Object(entries) => entries
                .iter()
                .map(|(key, entry)| (self.stable_text(key), self.stable(entry)))
                .collect(),
            Json::Array(items) => items.iter().map(|item| self.stable(item)).collect(),
            Json::String(text) => self.stable_text(text).into(),
            _ => value.clone(),
        }
    }

    pub(crate) fn stable_text(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        for (value, name) in &self.known {
            if text.contains(value) {
                text = text.replace(value, name);
            }
        }
        // Both patterns have hyphens, which most text lacks, and they are slow to search for.
        if !text.contains('-') {
            return text;
        }
        let text = UUID.replace_all(&text, |found: &Captures| self.name(&found[0], "uuid"));
        CLOCK.replace_all(&text, "<time>").into_owned()
    }
}
