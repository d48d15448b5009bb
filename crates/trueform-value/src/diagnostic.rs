//! Errors and warnings as data, from the parser to the provider.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::{Code, Path, Span, UsedValue};

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The work goes on.
    Warning,
    /// The work has failed.
    Error,
}

/// One error or warning. It dereferences to its [`Report`].
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Report>);

/// The contents of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Error or warning.
    pub severity: Severity,
    /// What kind of thing it reports.
    pub code: Code,
    /// A short heading, with no full stop.
    pub summary: String,
    /// Whole sentences: the cause and the remedy.
    pub detail: String,
    /// The source text at fault.
    pub span: Option<Span>,
    /// Other source text that has a part in it, such as the first of two declarations.
    pub related: Vec<Related>,
    /// The attribute at fault, which is all that a provider can know of the place.
    pub path: Option<Path>,
    /// The address of the object that was being worked on.
    pub address: Option<String>,
    /// What the expression at fault read, once that has been looked up.
    pub values: Option<Vec<UsedValue>>,
}

/// One more place that a [`Diagnostic`] points at.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    /// The source text.
    pub span: Span,
    /// What that text has to do with the fault, as a phrase with no full stop.
    pub label: String,
}

impl Diagnostic {
    /// A diagnostic with no place yet.
    pub fn new(
        severity: Severity,
        code: Code,
        summary: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        Self(Box::new(Report {
            severity,
            code,
            summary: summary.into(),
            detail: detail.into(),
            span: None,
            related: Vec::new(),
            path: None,
            address: None,
            values: None,
        }))
    }

    /// An error with no place yet.
    pub fn error(code: Code, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, summary, detail)
    }

    /// A warning with no place yet.
    pub fn warning(code: Code, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, summary, detail)
    }

    /// Points at source text.
    pub fn at(mut self, span: &Span) -> Self {
        self.span = Some(span.clone());
        self
    }

    /// Points at one more place, after the one that is at fault.
    pub fn also_at(mut self, span: &Span, label: impl Into<String>) -> Self {
        self.related.push(Related { span: span.clone(), label: label.into() });
        self
    }

    /// Points at an attribute.
    pub fn at_path(mut self, path: Path) -> Self {
        self.path = Some(path);
        self
    }

    /// Names the object concerned.
    pub fn about(mut self, address: impl fmt::Display) -> Self {
        self.address = Some(address.to_string());
        self
    }

    /// The values to show beside it.
    pub fn used_values(&self) -> &[UsedValue] {
        self.values.as_deref().unwrap_or_default()
    }

    /// Whether this is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The error for a file or a folder that cannot be read or written. `cause` has no full stop.
pub fn file_error(path: impl AsRef<std::path::Path>, cause: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(
        Code::File,
        "Cannot use a file",
        format!("{}: {cause}.", path.as_ref().display()),
    )
}

impl Deref for Diagnostic {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

/// A plain one-paragraph form, for logs and tests.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        if let Some(address) = &self.address {
            write!(f, "{address}: ")?;
        }
        if let Some(path) = &self.path {
            write!(f, "{path}: ")?;
        }
        f.write_str(&self.summary)?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

impl std::error::Error for Diagnostic {}

/// Diagnostics in the order in which they arose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// Whether any has this code.
    pub fn has_code(&self, code: Code) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.code == code)
    }

    /// The success of `result`; its failure is added here.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|failure| self.0.extend(failure.into())).ok()
    }

    /// The result of `work`, unless it adds an error. Errors from before do not count.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Diagnostics) -> T) -> Option<T> {
        let earlier = self.0.len();
        let result = work(self);
        if self.0.iter().skip(earlier).any(Diagnostic::is_error) { None } else { Some(result) }
    }

    /// `value`, unless there are errors. Use it only where no warning can arise.
    pub fn into_result<T>(self, value: T) -> Result<T, Diagnostics> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }
}

impl Deref for Diagnostics {
    type Target = Vec<Diagnostic>;

    fn deref(&self) -> &Vec<Diagnostic> {
        &self.0
    }
}

impl DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut Vec<Diagnostic> {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}"))
    }
}

impl std::error::Error for Diagnostics {}
