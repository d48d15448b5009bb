//! What the language refuses for its size. `docs/language.md` lists these limits.

use trueform_value::{Code, Diagnostic, NumberError, Span, Value};

use crate::error;

/// Bytes in a configuration, variables or template file.
pub(crate) const SOURCE_BYTES: u64 = 64 << 20;
/// Levels of blocks, brackets, operators and templates inside one another.
pub(crate) const NESTING: usize = 256;
/// Errors reported for one file or one expression.
pub(crate) const ERRORS: usize = 100;
/// Levels of collections inside one another, in a computed value or its type.
pub(crate) const VALUE_DEPTH: u32 = 256;
/// The most that [`Value::size`] may be for a computed value.
pub(crate) const VALUE_SIZE: u64 = 1 << 30;
/// Elements that one expression's loops may visit, or that one function may generate.
pub(crate) const ITERATIONS: u64 = 20_000_000;

/// A limit that evaluation ran into. Terraform might have given a value here, so `try` and `can`
/// must not treat this as an ordinary error.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exceeded {
    Depth,
    Size,
    Iterations,
    NumberRange,
    Template,
    Source,
}

impl Exceeded {
    const ALL: [Self; 6] = [
        Self::Depth,
        Self::Size,
        Self::Iterations,
        Self::NumberRange,
        Self::Template,
        Self::Source,
    ];

    /// The limit that `error` reports, if it reports one.
    pub(crate) fn behind(error: &Diagnostic) -> Option<Self> {
        Self::ALL.into_iter().find(|limit| limit.code() == error.code)
    }

    pub(crate) fn code(self) -> Code {
        match self {
            Self::Depth => Code::NestedTooDeeply,
            Self::Size => Code::ValueTooLarge,
            Self::Iterations => Code::TooManyElements,
            Self::NumberRange => Code::NumberOutOfRange,
            Self::Template => Code::TemplateTooLarge,
            Self::Source => Code::SourceTooLarge,
        }
    }

    pub(crate) fn at(self, span: &Span) -> Diagnostic {
        let detail = format!("This cannot be evaluated: {}.", self.describe());
        error(self.code(), "Limit exceeded", detail, span)
    }

    pub(crate) fn describe(self) -> String {
        match self {
            Self::Depth => format!("a value may be nested at most {VALUE_DEPTH} levels deep"),
            Self::Size => format!("a value may be at most {} GiB in size", VALUE_SIZE >> 30),
            Self::Iterations => {
                format!("one expression may loop over or generate at most {ITERATIONS} elements")
            }
            Self::Template => format!(
                "a template may be at most {} MiB, and {NESTING} levels deep",
                SOURCE_BYTES >> 20
            ),
            Self::Source => {
                format!("text in the language's syntax may be at most {} MiB", SOURCE_BYTES >> 20)
            }
            Self::NumberRange => NumberError::OutOfRange.to_string(),
        }
    }
}

/// Holds values that will be parts of one to the limit on size. `size` is the sum of theirs.
pub fn check_total_size(size: u64, span: &Span) -> Result<(), Diagnostic> {
    if size > VALUE_SIZE { Err(Exceeded::Size.at(span)) } else { Ok(()) }
}

pub(crate) fn check_built(value: &Value) -> Result<(), Exceeded> {
    if value.depth().max(value.type_depth()) > VALUE_DEPTH {
        return Err(Exceeded::Depth);
    }
    if value.size() > VALUE_SIZE { Err(Exceeded::Size) } else { Ok(()) }
}

/// Call this before building a string of `bytes` bytes, whose size is one more than that.
pub(crate) fn check_size(bytes: usize) -> Result<(), Exceeded> {
    if bytes as u64 >= VALUE_SIZE { Err(Exceeded::Size) } else { Ok(()) }
}

/// Call this before generating `count` elements.
pub(crate) fn check_count(count: usize) -> Result<(), Exceeded> {
    if count as u64 > ITERATIONS { Err(Exceeded::Iterations) } else { Ok(()) }
}

/// Runs one level of a recursive walk. The limits bound the depth; this makes that depth safe on
/// a thread with any size of stack.
pub(crate) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 8 << 20, level)
}
