//! Parses quoted strings, heredocs and template files.
//!
//! A template is first read as a flat run of pieces, because strip markers and a heredoc's
//! indentation act on neighbouring text whatever directives it is in. The pieces are nested after.

use std::vec;

use trueform_value::{Code, Span, Value};

use super::ast::{Expr, Kind, Loop, Part};
use super::lexer::Quoting;
use super::parser::LineEndings;
use super::parser::{Parsed, Parser};
use super::token::{Token, TokenKind};
use crate::{Text, error};

enum Piece {
    Text(String),
    Value(Expr),
    If(Expr, Span),
    For(Loop, Span),
    /// `else`, `endif` or `endfor`.
    Closer(&'static str, Span),
}

type Closer = Option<(&'static str, Span)>;

impl Parser<'_> {
    pub(super) fn string(&mut self) -> Parsed<Kind> {
        let open = self.take();
        let closer = match open.kind {
            TokenKind::OpenQuote => TokenKind::CloseQuote,
            _ => TokenKind::CloseHeredoc,
        };
        let mut pieces =
            self.bracketed(LineEndings::Significant, |parser| parser.pieces(open, closer))?;
        if self.text_of(open).starts_with("<<-") {
            remove_indentation(&mut pieces);
        }
        self.assemble(pieces)
    }

    pub(super) fn bare_template(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let pieces = self.pieces(first, TokenKind::End)?;
        Ok(Expr::new(self.assemble(pieces)?, self.span_from(first.start())))
    }

    pub(super) fn quoted_label(&mut self) -> Parsed<Text> {
        let open = self.take();
        match self.pieces(open, TokenKind::CloseQuote)?.as_slice() {
            [] => Ok("".into()),
            [Piece::Text(text)] => Ok(text.as_str().into()),
            _ => {
                let detail = "A label is plain text: it cannot hold `${` or `%{`.";
                Err(error(
                    Code::Syntax,
                    "Invalid block label",
                    detail,
                    &self.span_from(open.start()),
                ))
            }
        }
    }

    fn pieces(&mut self, open: Token, closer: TokenKind) -> Parsed<Vec<Piece>> {
        let mut pieces = Vec::new();
        let mut strip_next = false;
        while !self.accept(closer) {
            let token = self.peek();
            match token.kind {
                TokenKind::Text => {
                    self.take();
                    let quoting = if closer == TokenKind::CloseQuote {
                        Quoting::Quotes
                    } else {
                        Quoting::None
                    };
                    let text = unescape(self.text_of(token), quoting).map_err(|cause| {
                        self.fail("Invalid escape sequence", &cause.to_string(), token.range())
                    })?;
                    let strip = std::mem::take(&mut strip_next);
                    pieces.push(Piece::Text(if strip { text.trim_start().into() } else { text }));
                }
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                    if let (true, Some(Piece::Text(text))) =
                        (self.text_of(token).ends_with('~'), pieces.last_mut())
                    {
                        text.truncate(stripped_length(text));
                    }
                    let (piece, close) = self.bracketed(LineEndings::Ignored, Self::sequence)?;
                    strip_next = self.text_of(close).starts_with('~');
                    pieces.push(piece);
                }
                _ => {
                    let detail = match closer {
                        TokenKind::CloseQuote => {
                            "No `\"` ends this string on its line. Write a line break as `\\n`, or \
                             use a heredoc."
                        }
                        _ => "No line holds this heredoc's marker alone, followed by a line break.",
                    };
                    let opening = open.start()..open.start() + self.text_of(open).trim_end().len();
                    return Err(self.fail("Unclosed string", detail, opening));
                }
            }
        }
        Ok(pieces)
    }

    /// An interpolation or a directive, and the token that closes it.
    fn sequence(&mut self) -> Parsed<(Piece, Token)> {
        let open = self.take();
        let piece = if open.kind == TokenKind::OpenInterpolation {
            Piece::Value(self.expression()?)
        } else if self.accept_word("if") {
            Piece::If(self.expression()?, self.span_from(open.start()))
        } else if self.accept_word("for") {
            Piece::For(self.loop_header()?, self.span_from(open.start()))
        } else if let Some(word) = ["else", "endif", "endfor"].iter().find(|w| self.accept_word(w))
        {
            Piece::Closer(word, self.span_from(open.start()))
        } else {
            return Err(self.unexpected("`if`, `else`, `endif`, `for` or `endfor`"));
        };
        let wanted = "`}` (to write `${` or `%{` as text, double its first character)";
        Ok((piece, self.expect(TokenKind::CloseSequence, wanted)?))
    }

    fn assemble(&mut self, pieces: Vec<Piece>) -> Parsed<Kind> {
        if let [Piece::Value(only)] = pieces.as_slice() {
            return Ok(Kind::Interpolation(only.clone()));
        }
        match self.parts(&mut pieces.into_iter())? {
            (kind, None) => Ok(kind),
            (_, Some((word, span))) => {
                let detail = format!("This `{word}` has no directive to belong to.");
                Err(error(Code::Syntax, "Unbalanced template directive", detail, &span))
            }
        }
    }

    /// The template up to the next closer at this level, and that closer.
    fn parts(&mut self, pieces: &mut vec::IntoIter<Piece>) -> Parsed<(Kind, Closer)> {
        let mut parts = Vec::new();
        let closer = loop {
            match pieces.next() {
                None => break None,
                Some(Piece::Closer(word, span)) => break Some((word, span)),
                Some(Piece::Text(text)) => match parts.last_mut() {
                    Some(Part::Text(before)) => before.push_str(&text),
                    _ => parts.push(Part::Text(text)),
                },
                Some(Piece::Value(value)) => parts.push(Part::Value(value)),
                Some(Piece::For(each, span)) => {
                    let (body, _) = self.directive_body(pieces, &span, &["endfor"])?;
                    parts.push(Part::Repeat(each, body));
                }
                Some(Piece::If(condition, span)) => {
                    let (then, word) = self.directive_body(pieces, &span, &["endif", "else"])?;
                    let otherwise = match word {
                        "else" => self.directive_body(pieces, &span, &["endif"])?.0,
                        _ => Expr::new(Kind::Literal(Value::string("")), span.clone()),
                    };
                    let conditional = Kind::Conditional { condition, then, otherwise };
                    parts.push(Part::Value(Expr::new(conditional, span)));
                }
            }
        };
        let kind = match parts.as_slice() {
            [] => Kind::Literal(Value::string("")),
            [Part::Text(text)] => Kind::Literal(Value::string(text.as_str())),
            _ => Kind::Template(parts),
        };
        Ok((kind, closer))
    }

    fn directive_body(
        &mut self,
        pieces: &mut vec::IntoIter<Piece>,
        opening: &Span,
        closers: &[&str],
    ) -> Parsed<(Expr, &'static str)> {
        match self.nested(|parser| parser.parts(pieces))? {
            (kind, Some((word, span))) if closers.contains(&word) => {
                Ok((Expr::new(kind, opening.to(&span)), word))
            }
            _ => {
                let detail = format!("This directive needs a matching `%{{ {} }}`.", closers[0]);
                Err(error(Code::Syntax, "Unbalanced template directive", detail, opening))
            }
        }
    }
}

/// What a strip marker leaves of the text before it. Terraform keeps the one blank, or CR, between
/// a lone `$` or `%` and the end of its line.
fn stripped_length(text: &str) -> usize {
    let (kept, blanks) = text.split_at(text.trim_end().len());
    let ends_in_sign =
        kept.strip_suffix(['$', '%']).is_some_and(|before| !before.ends_with(['$', '%']));
    let has_one_blank = matches!(blanks.as_bytes(), [_, b'\n'] | [_, b'\r', b'\n']);
    kept.len() + usize::from(ends_in_sign && has_one_blank && blanks.is_ascii())
}

/// Removes from each line of a `<<-` heredoc the indentation that all share. Blank lines neither
/// count nor change, and a line that starts with a sequence has none.
fn remove_indentation(pieces: &mut [Piece]) {
    let mut shared = usize::MAX;
    let mut lines = Vec::new();
    let mut starts_line = true;
    for piece in pieces {
        let ends_line = matches!(piece, Piece::Text(text) if text.ends_with('\n'));
        match piece {
            _ if !starts_line => {}
            Piece::Text(text) if ends_line && text.trim_start().is_empty() => {}
            Piece::Text(text) => {
                shared = shared.min(text.chars().take_while(|c| c.is_whitespace()).count());
                lines.push(text);
            }
            _ => shared = 0,
        }
        starts_line = ends_line;
    }
    for line in lines {
        let bytes: usize = line.chars().take(shared).map(char::len_utf8).sum();
        line.drain(..bytes);
    }
}

#[derive(Debug, thiserror::Error)]
enum EscapeError {
    #[error(
        r#"The escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN. Write a backslash itself as \\."#
    )]
    Unknown,
    #[error(r"\u takes four hexadecimal digits and \U eight, which must name a character.")]
    NoCharacter,
}

/// Resolves `$${` and `%%{`, and in a quoted string the backslash escapes.
fn unescape(mut rest: &str, quoting: Quoting) -> Result<String, EscapeError> {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = rest.find(['\\', '$', '%']) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (character, length) = match rest.as_bytes() {
            [b'$', b'$', b'{', ..] => ('$', 2),
            [b'%', b'%', b'{', ..] => ('%', 2),
            [b'\\', ..] if quoting == Quoting::Quotes => backslash_escape(rest)?,
            other => (char::from(other[0]), 1),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Ok(text + rest)
}

fn backslash_escape(text: &str) -> Result<(char, usize), EscapeError> {
    let length = match text.as_bytes().get(1) {
        Some(b'n') => return Ok(('\n', 2)),
        Some(b'r') => return Ok(('\r', 2)),
        Some(b't') => return Ok(('\t', 2)),
        Some(b'"') => return Ok(('"', 2)),
        Some(b'\\') => return Ok(('\\', 2)),
        Some(b'u') => 6,
        Some(b'U') => 10,
        _ => return Err(EscapeError::Unknown),
    };
    text.get(2..length)
        .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?))
        .map(|character| (character, length))
        .ok_or(EscapeError::NoCharacter)
}
