//! Internal to trueform: the syntax, evaluation and functions of the Terraform language.
//!
//! Nothing here knows about resources or providers.

mod bounded_text;
mod console;
mod constraint;
mod eval;
mod format;
mod functions;
mod graphemes;
mod layout;
mod limits;
mod memo;
mod reads;
mod scope;
mod syntax;
mod unknown;
pub mod write;

pub use console::{console_answer, display_value};
pub use constraint::TypeConstraint;
pub use eval::{evaluate, note_later_reads, traverse, used_values};
pub use format::format_source;
pub use functions::{
    NamedParameter, Signature, TerraformFunctionError, call_terraform_function, signatures,
};
pub use limits::check_total_size;
pub use reads::{FileAnswer, FileRead, Origin};
pub use scope::{Constant, Environment, Phase, Scope};
pub use syntax::{
    Attribute, Block, Body, Content, Expect, Expr, Label, PathPart, SourceFile, Traversal,
    is_identifier, parse_expression, parse_file, parse_valid_file, read_source,
};
pub use trueform_value::Text;
use trueform_value::{Code, Diagnostic, Span};

fn error(code: Code, summary: &str, detail: impl Into<String>, span: &Span) -> Diagnostic {
    Diagnostic::error(code, summary, detail).at(span)
}
