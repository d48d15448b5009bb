//! Paths with placeholders, such as `/orgs/{org}/teams/{id}`.

use std::collections::HashSet;

use crate::openapi::Gap;

const MAX_LENGTH: usize = 1000;

#[derive(Clone)]
pub(in crate::openapi) struct Template {
    /// The path with each placeholder as `{}`, which is what tells it from another.
    pub(in crate::openapi) shape: String,
    pub(in crate::openapi) placeholders: Vec<String>,
}

impl Template {
    /// Refuses a path that could send a request anywhere but below the API's URL.
    pub(in crate::openapi) fn parse(path: &str) -> Result<Self, Gap> {
        let malformed = || Gap::new("it is not a plain path, with each placeholder in braces once");
        let mut pieces = path.split('{');
        let mut shape = pieces.next().unwrap_or_default().to_owned();
        let mut placeholders = Vec::new();
        for piece in pieces {
            let (name, after) = piece.split_once('}').ok_or_else(malformed)?;
            placeholders.push(name.to_owned());
            shape += "{}";
            shape += after;
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "/-._~!$&'()*+,;=:@%".contains(c);
        let is_dots = |segment: &str| matches!(&*segment.replace("%2e", "."), "." | "..");
        let is_plain = path.starts_with('/')
            && path.len() <= MAX_LENGTH
            && shape.replace("{}", "").chars().all(is_allowed)
            && !shape.to_lowercase().split('/').any(is_dots)
            && placeholders.iter().collect::<HashSet<_>>().len() == placeholders.len();
        if is_plain { Ok(Self { shape, placeholders }) } else { Err(malformed()) }
    }

    /// The path with `names` in its placeholders.
    pub(in crate::openapi) fn with(&self, names: &[String]) -> String {
        let mut pieces = self.shape.split("{}");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.zip(names).fold(start, |path, (after, name)| format!("{path}{{{name}}}{after}"))
    }

    pub(in crate::openapi) fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.shape.split('/').filter(|segment| !segment.is_empty())
    }

    /// The segments that have no placeholder.
    pub(in crate::openapi) fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.segments().filter(|segment| !segment.contains('{'))
    }

    /// Whether its last segment says which object of a collection it is about.
    pub(in crate::openapi) fn is_item(&self) -> bool {
        self.segments().next_back().is_some_and(|segment| segment.contains('{'))
    }

    /// The shape less its last segment, with no slash at the end.
    pub(in crate::openapi) fn collection(&self) -> &str {
        self.shape.trim_end_matches('/').rsplit_once('/').map_or("", |(start, _)| start)
    }

    /// The shape up to and including placeholder number `at`.
    pub(in crate::openapi) fn up_to(&self, at: usize) -> &str {
        let end = self.shape.match_indices("{}").nth(at).map_or(0, |(start, _)| start + 2);
        &self.shape[..end]
    }
}

impl std::fmt::Display for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.with(&self.placeholders))
    }
}
