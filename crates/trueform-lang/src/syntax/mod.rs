//! The native and JSON syntaxes, from files to trees.

mod analysis;
pub(crate) mod ast;
mod body;
mod expression;
pub(crate) mod json;
mod json_body;
pub(crate) mod lexer;
pub(crate) mod parser;
mod source_file;
mod template;
pub(crate) mod token;

use std::path::Path;
use std::sync::Arc;

pub use analysis::PathPart;
pub use ast::{Expr, Traversal};
pub use body::{Attribute, Block, Body, Content, Expect, Label};
use parser::Origin;
pub use source_file::SourceFile;
pub use trueform_value::is_identifier;
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Span};

use crate::{error, limits};

/// Reads a configuration or variables file. Messages call it `name`.
pub fn read_source(path: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    Ok(SourceFile::read(path, name)?.source)
}

/// Parses a file: as JSON if its name ends in `.json`, and otherwise as native syntax. After an
/// error the body holds whatever could still be read.
pub fn parse_file(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Body {
    let parsed = match check_size(source) {
        Ok(()) if source.name().ends_with(".json") => parse_json_file(source),
        Ok(()) => Ok(parser::parse_native_file(source, diagnostics)),
        Err(too_large) => Err(too_large),
    };
    diagnostics.take(parsed).unwrap_or_else(|| Body::empty(Span::new(source, 0..0)))
}

/// [`parse_file`], for a file that is of no use unless all of it parses.
pub fn parse_valid_file(source: &Arc<Source>) -> Result<Body, Diagnostics> {
    let mut errors = Diagnostics::new();
    let body = parse_file(source, &mut errors);
    errors.into_result(body)
}

fn parse_json_file(source: &Arc<Source>) -> Result<Body, Diagnostic> {
    let text = source.text();
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let root = json::parse_json(source, start)?;
    if !matches!(root.kind(), ast::Kind::JsonObject(_) | ast::Kind::Tuple(_)) {
        let detail = "The file must hold an object.";
        return Err(error(Code::Syntax, "A JSON object is required", detail, root.span()));
    }
    Ok(Body::json(&root))
}

/// Parses one expression in native syntax. It may span lines.
pub fn parse_expression(source: &Arc<Source>) -> Result<Expr, Diagnostics> {
    check_size(source)?;
    parser::parse_expression_text(source.text(), Origin::Source(source))
}

pub(crate) fn check_size(source: &Source) -> Result<(), Diagnostic> {
    match source.text().len() as u64 {
        ..=limits::SOURCE_BYTES => Ok(()),
        _ => Err(too_large(source.name())),
    }
}

fn too_large(name: &str) -> Diagnostic {
    let limit = limits::SOURCE_BYTES >> 20;
    let detail = format!("{name} is over the limit of {limit} MiB. Split it into several files.");
    Diagnostic::error(Code::SourceTooLarge, "File too large", detail)
}
