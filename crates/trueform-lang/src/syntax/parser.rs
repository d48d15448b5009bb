//! The parser's cursor, and the structure of a native file: attributes and blocks.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Diagnostics, NumberError, Source, Span, normalize};

use super::ast::Expr;
use super::body::{Attribute, Block, Body, Content, Label, duplicate_attribute};
use super::lexer::{lex_code, lex_template};
use super::token::{Token, TokenKind};

use crate::{Text, error, limits};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Where the text being parsed came from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// It is the whole of this source.
    Source(&'a Arc<Source>),
    /// It was decoded or computed from what is written here, so every span is this one.
    Within(&'a Span),
}

/// Whether a line ending is a token, as it is outside parentheses and square brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineEndings {
    Significant,
    Ignored,
}

pub(super) struct Parser<'a> {
    text: &'a str,
    origin: Origin<'a>,
    tokens: Vec<Token>,
    at: usize,
    /// Where the last token that was taken ends.
    taken_to: usize,

    pub(super) line_endings: LineEndings,
    depth: usize,
    errors: Vec<Diagnostic>,
}

pub(crate) fn parse_native_file(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Body {
    let text = source.text();
    let mut parser = Parser::new(text, Origin::Source(source), lex_code(text));
    let content = parser.content(TokenKind::End);
    diagnostics.append(&mut parser.errors);
    Body::native(content, parser.span(0..text.len()))
}

pub(crate) fn parse_expression_text(text: &str, origin: Origin<'_>) -> Result<Expr, Diagnostics> {
    let mut parser = Parser::new(text, origin, lex_code(text));
    parser.line_endings = LineEndings::Ignored;
    let expr = parser.expression()?;
    parser.expect(TokenKind::End, "the end of the expression")?;
    Ok(expr)
}

pub(crate) fn parse_template_text(text: &str, origin: Origin<'_>) -> Result<Expr, Diagnostics> {
    Ok(Parser::new(text, origin, lex_template(text)).bare_template()?)
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, origin: Origin<'a>, mut tokens: Vec<Token>) -> Self {
        tokens.retain(|token| token.kind != TokenKind::BlockComment);
        let errors = Vec::new();
        Self {
            text,
            origin,
            tokens,
            at: 0,
            taken_to: 0,
            line_endings: LineEndings::Significant,
            depth: 0,
            errors,
        }
    }

    fn next_index(&self, from: usize) -> usize {
        let skipped =
            |token: &&Token| self.line_endings == LineEndings::Ignored && token.kind.ends_line();
        from + self.tokens[from..].iter().take_while(skipped).count()
    }

    pub(super) fn peek(&mut self) -> Token {
        self.at = self.next_index(self.at);
        self.tokens[self.at]
    }

    /// Whether the next token, after any line endings, is the name `word`.
    pub(super) fn word_follows(&self, word: &str) -> bool {
        let next = self.tokens[self.at..].iter().find(|token| !token.kind.ends_line());
        next.is_some_and(|&token| token.kind == TokenKind::Name && self.text_of(token) == word)
    }

    pub(super) fn take(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != TokenKind::End);
        self.taken_to = token.end();
        token
    }

    pub(super) fn accept(&mut self, kind: TokenKind) -> bool {
        let found = self.peek().kind == kind;
        if found {
            self.take();
        }
        found
    }

    pub(super) fn accept_word(&mut self, word: &str) -> bool {
        let token = self.peek();
        self.text_of(token) == word && self.accept(TokenKind::Name)
    }

    pub(super) fn expect(&mut self, kind: TokenKind, wanted: &str) -> Parsed<Token> {
        if self.peek().kind == kind { Ok(self.take()) } else { Err(self.unexpected(wanted)) }
    }

    pub(super) fn name(&mut self, wanted: &str) -> Parsed<Text> {
        let token = self.expect(TokenKind::Name, wanted)?;
        Ok(normalize(self.text_of(token)))
    }

    pub(super) fn skip_line_endings(&mut self) {
        while self.peek().kind.ends_line() {
            self.take();
        }
    }

    pub(super) fn text_of(&self, token: Token) -> &'a str {
        &self.text[token.range()]
    }

    pub(super) fn span(&self, range: Range<usize>) -> Span {
        match self.origin {
            Origin::Source(source) => Span::new(source, range),
            Origin::Within(span) => span.clone(),
        }
    }

    /// From `start` to the end of the last token that was taken.
    pub(super) fn span_from(&self, start: usize) -> Span {
        self.span(start..self.taken_to.max(start))
    }

    pub(super) fn fail(&self, summary: &str, detail: &str, at: Range<usize>) -> Diagnostic {
        error(Code::Syntax, summary, detail, &self.span(at))
    }

    pub(super) fn unexpected(&mut self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let text = self.text_of(token);
        let found = match token.kind {
            TokenKind::Invalid => return self.invalid(token),
            TokenKind::End => "the end of the text".to_owned(),
            TokenKind::Newline | TokenKind::LineComment => "the end of the line".to_owned(),
            TokenKind::OpenQuote | TokenKind::OpenHeredoc | TokenKind::Text => "a string".into(),
            TokenKind::Number => "a number".to_owned(),
            TokenKind::Less if self.text[token.start()..].starts_with("<<") => {
                "`<<`. A heredoc opens with `<<NAME`, and nothing may follow on its line, not even \
                 a space"
                    .to_owned()
            }
            _ => format!("`{text}`"),
        };
        let end = if token.kind.ends_line() { token.start() } else { token.end() };
        self.fail(
            "Invalid syntax",
            &format!("Expected {wanted}, but found {found}."),
            token.start()..end,
        )
    }

    fn invalid(&self, token: Token) -> Diagnostic {
        let character = self.text_of(token).chars().next().unwrap_or_default();
        let detail = match character {
            '/' => {
                let opening = token.start()..token.start() + 2;
                return self.fail("Unclosed comment", "No `*/` ends this comment.", opening);
            }
            '\'' | '`' | '“' | '”' | '‘' | '’' => {
                "Write strings in straight double quotes.".into()
            }
            ';' => "Put each argument on a line of its own, with no semicolon.".into(),
            '$' => "`${` is for use inside strings. Here, write the expression alone.".into(),
            '&' | '|' | '^' | '~' => "The logical operators are `&&`, `||` and `!`.".into(),
            '\r' => "A line must end in LF or CRLF, not in CR alone.".into(),
            _ => format!("U+{:04X} can appear only in a string or a comment.", character as u32),
        };
        self.fail("Invalid character", &detail, token.range())
    }

    /// Parses something that can hold more of its own kind.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING {
            let token = self.peek();
            return Err(too_deep(&self.span(token.range())));
        }
        self.depth += 1;
        let result = limits::with_stack(|| parse(self));
        self.depth -= 1;
        result
    }

    /// Parses what is between brackets, the closing one included.
    pub(super) fn bracketed<T>(
        &mut self,
        line_endings: LineEndings,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.line_endings, line_endings);
        let result = parse(self);
        self.line_endings = outer;
        result
    }

    /// Reads attributes and blocks up to `closer`. An item with an error is reported and left out.
    fn content(&mut self, closer: TokenKind) -> Content {
        let mut content = Content::default();
        loop {
            self.skip_line_endings();
            if [closer, TokenKind::End].contains(&self.peek().kind) {
                self.drop_duplicates(&mut content.attributes);
                return content;
            }
            let start = self.at;
            if let Err(error) = self.item(&mut content) {
                self.errors.push(error);
                self.skip_item(start);
            }
        }
    }

    fn drop_duplicates(&mut self, attributes: &mut Vec<Attribute>) {
        let mut seen = HashMap::with_capacity(attributes.len());
        attributes.retain(|attribute| {
            let first = seen.insert(attribute.name.clone(), attribute.name_span.clone());
            if self.errors.len() < limits::ERRORS {
                self.errors.extend(first.iter().map(|first| duplicate_attribute(attribute, first)));
            }
            first.is_none()
        });
    }

    /// Moves past the item that begins at token `start`: to the end of a line outside its brackets.
    fn skip_item(&mut self, start: usize) {
        let last = self.tokens.len() - 1;
        if self.errors.len() >= limits::ERRORS || self.at == last {
            self.at = last;
            return;
        }
        let mut open = 0;
        let ends_item = |(at, token): &(usize, &Token)| {
            let closes_parent = open == 0 && token.kind == TokenKind::CloseBrace && *at > start;
            open = (open + token.kind.bracket_change()).max(0);
            *at >= self.at && (closes_parent || (open == 0 && token.kind.ends_line()))
        };
        self.at =
            self.tokens.iter().enumerate().skip(start).find(ends_item).map_or(last, |at| at.0);
    }

    fn item(&mut self, content: &mut Content) -> Parsed<()> {
        let start = self.peek().start();
        let name = self.name("an argument or a block")?;
        let name_span = self.span_from(start);
        if self.accept(TokenKind::Assign) {
            let value = self.expression()?;
            self.end_of_line("a new line after the argument")?;
            content.attributes.push(Attribute { name, name_span, value });
            return Ok(());
        }
        let labels = self.labels()?;
        let header = self.span_from(start);
        let wanted = if labels.is_empty() { "`=` or `{`" } else { "`{` on the same line" };
        let open = self.expect(TokenKind::OpenBrace, wanted)?;
        let inner = self.nested(|parser| parser.block_content(open))?;
        let body = Body::native(inner, self.span_from(open.start()));
        content.blocks.push(Block { kind: name, labels, header, body });
        self.end_of_line("a new line after the block")
    }

    fn labels(&mut self) -> Parsed<Vec<Label>> {
        let mut labels = Vec::new();
        loop {
            let token = self.peek();
            let text = match token.kind {
                TokenKind::Name => self.name("a label")?,
                TokenKind::OpenQuote => self.quoted_label()?,
                _ => return Ok(labels),
            };
            labels.push(Label { text, span: self.span_from(token.start()) });
        }
    }

    fn block_content(&mut self, open: Token) -> Parsed<Content> {
        let next = self.peek();
        if next.kind == TokenKind::Name {
            let name = self.name("a name")?;
            let name_span = self.span(next.range());
            self.expect(TokenKind::Assign, "`=` (a block on one line holds only one argument)")?;
            let attributes = vec![Attribute { name, name_span, value: self.expression()? }];
            self.expect(
                TokenKind::CloseBrace,
                "`}` (a block on one line holds only one argument)",
            )?;
            return Ok(Content { attributes, blocks: Vec::new() });
        }
        let known_errors = self.errors.len();
        let content = self.content(TokenKind::CloseBrace);
        // An error inside may have swallowed the brace, and is then the only one worth showing.
        if !self.accept(TokenKind::CloseBrace) && self.errors.len() == known_errors {
            return Err(self.fail("Unclosed block", "No `}` closes this block.", open.range()));
        }
        Ok(content)
    }

    fn end_of_line(&mut self, wanted: &str) -> Parsed<()> {
        let kind = self.peek().kind;
        if kind.ends_line() || kind == TokenKind::End {
            Ok(())
        } else {
            Err(self.unexpected(wanted))
        }
    }
}

pub(super) fn too_many(span: &Span) -> Diagnostic {
    let detail = format!("One JSON text may hold at most {} values.", limits::ITERATIONS);
    error(Code::TooManyElements, "Too many elements", detail, span)
}

pub(super) fn unreadable_number(cause: NumberError, span: &Span) -> Diagnostic {
    let (code, summary) = match cause {
        NumberError::OutOfRange => (Code::NumberOutOfRange, "Number out of range"),
        _ => (Code::Syntax, "Invalid number"),
    };
    error(code, summary, format!("This cannot be read: {cause}."), span)
}

pub(super) fn too_deep(span: &Span) -> Diagnostic {
    let detail = format!(
        "The limit is {} levels of nesting. Move an inner part to a local value.",
        limits::NESTING
    );
    error(Code::NestedTooDeeply, "Nested too deeply", detail, span)
}
