//! Findings that the user already knows of.

use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Source, Span};

use super::Kind;

/// Each is a line `TYPE KIND [ATTRIBUTE]`, in which `*` stands for any.
#[derive(Clone, Default)]
pub struct Waivers(Vec<[String; 3]>);

impl Waivers {
    /// Reads a waiver file. `#` begins a comment.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut all = Vec::new();
        let mut start = 0;
        for line in source.text().split_inclusive('\n') {
            let span = Span::new(source, start..start + line.trim_end().len());
            start += line.len();
            let invalid =
                |detail: String| Diagnostic::error(Code::Probe, "Invalid waiver", detail).at(&span);
            let text = line.trim_start_matches('\u{feff}').split('#').next().unwrap_or_default();
            let waiver = match text.split_whitespace().collect::<Vec<_>>()[..] {
                [] => continue,
                [type_name, kind] => [type_name, kind, "*"],
                [type_name, kind, attribute] => [type_name, kind, attribute],
                _ => return Err(invalid("Write it as TYPE KIND or TYPE KIND ATTRIBUTE.".into())),
            };
            let kinds: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
            if waiver[1] != "*" && !kinds.contains(&waiver[1]) {
                return Err(invalid(format!("The kind is * or one of {}.", kinds.join(", "))));
            }
            all.push(waiver.map(Into::into));
        }
        Ok(Self(all))
    }

    pub(crate) fn cover(&self, type_name: &str, kind: Kind, attribute: Option<&str>) -> bool {
        let found = [type_name, kind.name(), attribute.unwrap_or_default()];
        let matches = |(pattern, part): (&String, &str)| pattern == "*" || pattern == part;
        self.0.iter().any(|waiver| waiver.iter().zip(found).all(matches))
    }
}
