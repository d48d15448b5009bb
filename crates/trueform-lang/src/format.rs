//! `fmt`: a few rewrites of old idioms, and then the canonical layout.

use std::ops::Range;
use std::sync::Arc;

use trueform_value::{Diagnostics, Quoted, Source};

use crate::layout::lay_out;
use crate::syntax::ast::Kind;
use crate::syntax::lexer::lex_code;
use crate::syntax::token::{Token, TokenKind};
use crate::syntax::{check_size, parser};
use crate::{Block, Body, Expect, Expr, limits};

type Edit = (Range<usize>, String);

/// The text of a file in native syntax, byte for byte as `terraform fmt` leaves it.
pub fn format_source(source: &Arc<Source>) -> Result<String, Diagnostics> {
    check_size(source)?;
    let mut errors = Diagnostics::new();
    let body = parser::parse_native_file(source, &mut errors);
    let mut edits = Vec::new();
    rewrite(&errors.into_result(body)?, None, &mut edits);
    edits.sort_by_key(|(range, _)| range.start);

    let mut text = String::new();
    let mut copied = 0;
    for (range, replacement) in edits {
        text.push_str(&source.text()[copied..range.start]);
        text.push_str(&replacement);
        copied = range.end;
    }
    Ok(lay_out(&(text + &source.text()[copied..])))
}

/// `within` is the path of block types, if there is one block or none: `Some("")` is any deeper.
fn rewrite(body: &Body, within: Option<&str>, edits: &mut Vec<Edit>) {
    let content = body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
    for attribute in &content.attributes {
        let replacement = match (within, &*attribute.name) {
            (Some("variable"), "type") => modern_type(&attribute.value),
            _ => unwrapped(&attribute.value),
        };
        edits.extend(replacement.map(|text| (attribute.value.span().range(), text)));
    }
    for block in &content.blocks {
        edits.extend(quoted_labels(block));
        let within = if within.is_none() { &block.kind } else { "" };
        limits::with_stack(|| rewrite(&block.body, Some(within), edits));
    }
}

fn quoted_labels(block: &Block) -> Option<Edit> {
    let range = block.labels.first()?.span.range().start..block.header.range().end;
    let quoted = |label: &crate::Label| format!(" {}", Quoted(&label.text));
    Some((range, block.labels.iter().map(quoted).collect()))
}

/// The types of Terraform 0.11, as they are written now.
fn modern_type(expr: &Expr) -> Option<String> {
    Some(match expr.span().text() {
        bare @ ("list" | "map" | "set") => format!("{bare}(any)"),
        "\"string\"" => "string".into(),
        "\"list\"" => "list(string)".into(),
        "\"map\"" => "map(string)".into(),
        _ => return None,
    })
}

/// `"${x}"` as `x`.
fn unwrapped(expr: &Expr) -> Option<String> {
    let text = expr.span().text();
    if !matches!(expr.kind(), Kind::Interpolation(_)) || !text.starts_with('"') {
        return None;
    }
    let tokens = lex_code(text);
    let inside = tokens.get(2..tokens.len().checked_sub(3)?)?;
    let is_code = |token: &Token| token.kind != TokenKind::Newline;
    let inside = &inside[inside.iter().position(is_code)?..=inside.iter().rposition(is_code)?];
    let first = inside.first()?;
    let last = inside.last()?;
    let code = &text[first.start()..last.end()];
    let in_parentheses = first.kind == TokenKind::OpenParen && last.kind == TokenKind::CloseParen;
    let spans_lines = inside.iter().any(|token| token.kind.ends_line());
    Some(match last.kind {
        TokenKind::CloseHeredoc => return None,
        _ if spans_lines && !in_parentheses => format!("({code})"),
        _ => code.to_owned(),
    })
}
