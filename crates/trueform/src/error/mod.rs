//! The one error type, and what its kinds make the SDK do.

pub(crate) mod classify;
mod panic;

use std::error::Error as StdError;
use std::fmt;
use std::time::Duration;

use trueform_value::{Code, Diagnostic};

use crate::location::{Location, Step};
use classify::Classifiers;

pub(crate) use panic::{caught, panicked};

/// A result whose error is the SDK's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed.
///
/// `?` converts any standard error into one. Say once, with
/// [`Provider::classify`](crate::Provider::classify), what your client's errors mean. An
/// `anyhow::Error` or a `Box<dyn Error>` is not one, and needs `.map_err(Error::new)`.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    /// The provider's classifiers have been asked, so `kind` is final.
    is_classified: bool,
    /// The code of the diagnostic that this becomes.
    code: Code,
    message: String,
    location: Location,
    source: Option<Box<dyn StdError + Send + Sync>>,
    halt: Option<Halt>,
}

/// What the SDK does about an [`Error`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It is reported.
    #[default]
    Other,
    /// The call is safe to repeat, and is repeated with backoff until the timeout. For a create,
    /// that means that it had no effect or sent the
    /// [idempotency key](crate::Context::idempotency_key).
    Retryable,
    /// Like [`Retryable`](Self::Retryable), but the API said how long to wait.
    RetryAfter(Duration),
    /// There is no such object. A delete has then succeeded, and a new object is given time to
    /// appear. A refresh reports it, and the test kit fails a `read` that gives it for a deleted
    /// object: only [`Found::Gone`](crate::Found::Gone) forgets one.
    NotFound,
    /// A delete was refused because something still refers to the object.
    InUse,
}

/// Why the SDK gave up waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    Stopped,
    TimedOut,
}

impl Error {
    /// An error of kind [`Other`](ErrorKind::Other) with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            code: Code::Provider,
            kind: ErrorKind::Other,
            is_classified: false,
            message: message.to_string(),
            location: Location::default(),
            source: None,
            halt: None,
        }))
    }

    /// This error with another kind.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// This error, about one attribute: a constant such as `Self::NAME`, or a name.
    ///
    /// Give the innermost step first: `.at(Host::ZONE).at_index(1).at(Cluster::HOST)`.
    #[must_use]
    pub fn at(self, attribute: impl AsRef<str>) -> Self {
        match attribute.as_ref() {
            // The constant of a flattened field.
            "" => self,
            name => self.under(&[Step::Attr(name.to_owned())]),
        }
    }

    /// This error, about one element of a list.
    #[must_use]
    pub fn at_index(self, index: usize) -> Self {
        self.under(&[Step::Index(index)])
    }

    /// This error, about one entry of a map.
    #[must_use]
    pub fn at_key(self, key: impl Into<String>) -> Self {
        self.under(&[Step::Key(key.into())])
    }

    /// What the SDK does about this error: the kind that it was given, or else what
    /// [`Provider::classify`](crate::Provider::classify) says of its cause.
    pub fn kind(&self) -> ErrorKind {
        if self.has_final_kind() {
            self.0.kind
        } else {
            classify::kind_here(self).unwrap_or_default()
        }
    }

    /// The error of type `E` that this was converted from, or that caused that one.
    pub fn cause<E: StdError + 'static>(&self) -> Option<&E> {
        self.causes().find_map(|cause| cause.downcast_ref())
    }

    fn has_final_kind(&self) -> bool {
        self.0.is_classified || self.0.kind != ErrorKind::Other || self.0.source.is_none()
    }

    /// This error with the kind that it has for one provider, wherever it is asked from now on.
    pub(crate) fn classified(mut self, classifiers: &Classifiers) -> Self {
        if !self.has_final_kind() {
            self.0.kind = classifiers.kind_of(&self).unwrap_or_default();
        }
        self.0.is_classified = true;
        self
    }

    /// This error, of which no classifier is asked.
    #[cfg(feature = "http")]
    pub(crate) fn with_final_kind(mut self) -> Self {
        self.0.is_classified = true;
        self
    }

    pub(crate) fn halted(halt: Halt, message: String) -> Self {
        let mut error = Self::new(message);
        error.0.halt = Some(halt);
        error
    }

    pub(crate) fn halt(&self) -> Option<Halt> {
        self.0.halt
    }

    pub(crate) fn under(mut self, steps: &[Step]) -> Self {
        self.0.location.prepend(steps);
        self
    }

    pub(crate) fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    /// This error, as one that comes of a declaration which does not fit the API.
    pub(crate) fn mismatch(self) -> Self {
        self.with_code(Code::ApiMismatch)
    }

    pub(crate) fn is_located(&self) -> bool {
        !self.0.location.steps().is_empty()
    }

    pub(crate) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    pub(crate) fn causes(&self) -> impl Iterator<Item = &(dyn StdError + 'static)> {
        let first = self.0.source.as_deref().map(|error| error as &(dyn StdError + 'static));
        std::iter::successors(first, |&error| error.source())
    }

    pub(crate) fn to_diagnostic(&self, summary: impl Into<String>) -> Diagnostic {
        let diagnostic = Diagnostic::error(self.0.code, summary, self.to_string());
        if self.is_located() { diagnostic.at_path(self.0.location.to_path()) } else { diagnostic }
    }
}

impl<E: StdError + Send + Sync + 'static> From<E> for Error {
    fn from(source: E) -> Self {
        let mut message = source.to_string();
        for cause in std::iter::successors(source.source(), |&cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        let mut error = Self::new(message);
        error.0.source = Some(Box::new(source));
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_located() {
            write!(f, "{}: ", self.0.location)?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
