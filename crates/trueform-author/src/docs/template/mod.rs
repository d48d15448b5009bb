//! The part of Go's `text/template` that documentation uses, with tfplugindocs' functions.

mod functions;
mod parse;
mod plain;
mod render;
mod tokens;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

/// What a template can name with a dot, such as `.Name`.
pub(super) type Fields = BTreeMap<&'static str, Datum>;

/// A value in a template.
#[derive(Clone, PartialEq)]
pub(super) enum Datum {
    Text(String),
    Bool(bool),
    Number(i64),
    List(Vec<Datum>),
    /// What has the fields: `$`, and `.` outside any `range` or `with`.
    Page,
}

/// What is wrong with a template.
pub(super) struct Fault {
    pub(super) line: usize,
    pub(super) why: String,
}

/// A template that has been parsed.
pub(super) struct Template(Vec<parse::Node>);

impl Template {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        parse::nodes(tokens::pieces(text)?).map(Self)
    }

    /// A template that gives `text` as it is.
    pub(super) fn verbatim(text: String) -> Self {
        Self(vec![parse::Node::Text(text)])
    }

    /// The files that the template includes are found from `root`.
    pub(super) fn render(&self, fields: &Fields, root: &Path) -> Result<String, Fault> {
        render::text(&self.0, fields, root)
    }
}

impl Datum {
    fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::Bool(value) => *value,
            Self::Number(number) => *number != 0,
            Self::List(items) => !items.is_empty(),
            Self::Page => true,
        }
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<bool> for Datum {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::List(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(" "))
            }
            Self::Page => f.write_str("the page"),
        }
    }
}
