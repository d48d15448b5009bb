//! What the user lets the probe vary.

/// What the user allows.
#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) aggressive: bool,
    /// Each is `TYPE.ATTRIBUTE`, perhaps with more steps into nested blocks.
    pub(crate) held: Vec<String>,
}

impl Policy {
    pub(crate) fn is_held(&self, type_name: &str, path: &str) -> bool {
        self.held.contains(&format!("{type_name}.{path}"))
    }

    /// Whether anything inside the attribute at `path` is held.
    pub(crate) fn holds_within(&self, type_name: &str, path: &str) -> bool {
        self.held.iter().any(|held| held.starts_with(&format!("{type_name}.{path}.")))
    }
}
