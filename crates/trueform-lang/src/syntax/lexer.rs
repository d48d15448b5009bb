//! Splits native syntax into tokens. It never fails: the parser reports what is out of place.

use super::token::{Token, TokenKind};
use trueform_value::identifier_length;

const BOM: &str = "\u{feff}";

/// Longer spellings come before their prefixes.
const PUNCTUATION: &[(&str, TokenKind)] = &[
    ("\n", TokenKind::Newline),
    ("==", TokenKind::Equal),
    ("=>", TokenKind::Arrow),
    ("=", TokenKind::Assign),
    (",", TokenKind::Comma),
    ("...", TokenKind::Ellipsis),
    (".", TokenKind::Dot),
    ("[", TokenKind::OpenBracket),
    ("]", TokenKind::CloseBracket),
    ("(", TokenKind::OpenParen),
    (")", TokenKind::CloseParen),
    ("\r\n", TokenKind::Newline),
    ("::", TokenKind::DoubleColon),
    (":", TokenKind::Colon),
    ("?", TokenKind::Question),
    ("!=", TokenKind::NotEqual),
    ("!", TokenKind::Bang),
    ("+", TokenKind::Plus),
    ("-", TokenKind::Minus),
    ("*", TokenKind::Star),
    ("/", TokenKind::Slash),
    ("%", TokenKind::Percent),
    ("<=", TokenKind::LessOrEqual),
    ("<", TokenKind::Less),
    (">=", TokenKind::GreaterOrEqual),
    (">", TokenKind::Greater),
    ("&&", TokenKind::And),
    ("||", TokenKind::Or),
];

/// The tokens of a file or an expression. The last is [`TokenKind::End`].
pub(crate) fn lex_code(text: &str) -> Vec<Token> {
    Lexer::run(text, Vec::new())
}

/// The tokens of a template that has no quotes around it.
pub(crate) fn lex_template(text: &str) -> Vec<Token> {
    Lexer::run(text, vec![Mode::Bare])
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    Brace,
    Sequence,
    Quoted,
    Heredoc(&'a str),
    Bare,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    modes: Vec<Mode<'a>>,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn run(text: &'a str, modes: Vec<Mode<'a>>) -> Vec<Token> {
        let at = if text.starts_with(BOM) { BOM.len() } else { 0 };
        let mut lexer = Self { text, at, modes, tokens: Vec::new() };
        while lexer.at < text.len() {
            match lexer.modes.last().copied() {
                None | Some(Mode::Brace | Mode::Sequence) => lexer.code(),
                Some(Mode::Quoted) => lexer.quoted(),
                Some(Mode::Heredoc(marker)) => lexer.heredoc(marker),
                Some(Mode::Bare) => lexer.template_part(Quoting::None),
            }
        }
        lexer.emit(TokenKind::End, 0);
        lexer.tokens
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn emit(&mut self, kind: TokenKind, length: usize) {
        self.tokens.push(Token::new(kind, self.at..self.at + length));
        self.at += length;
    }

    fn open(&mut self, mode: Mode<'a>, kind: TokenKind, length: usize) {
        self.modes.push(mode);
        self.emit(kind, length);
    }

    fn close(&mut self, kind: TokenKind, length: usize) {
        self.modes.pop();
        self.emit(kind, length);
    }

    fn code(&mut self) {
        let rest = self.rest();
        let in_sequence = matches!(self.modes.last(), Some(Mode::Sequence));
        match rest.as_bytes() {
            [b' ' | b'\t', ..] => self.at += 1,
            [b'#', ..] | [b'/', b'/', ..] => {
                // Where lines end in CR alone, a comment must not silently take the rest of the file.
                let end = rest.find('\n').map(|at| at + 1).or_else(|| rest.trim_end().find('\r'));
                self.emit(TokenKind::LineComment, end.unwrap_or(rest.len()));
            }
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(at) => self.emit(TokenKind::BlockComment, at + 4),
                None => self.emit(TokenKind::Invalid, rest.len()),
            },
            [b'0'..=b'9', ..] => self.emit(TokenKind::Number, number_length(rest.as_bytes())),
            [b'"', ..] => self.open(Mode::Quoted, TokenKind::OpenQuote, 1),
            [b'{', ..] => self.open(Mode::Brace, TokenKind::OpenBrace, 1),
            [b'}', ..] if in_sequence => self.close(TokenKind::CloseSequence, 1),
            [b'~', b'}', ..] if in_sequence => self.close(TokenKind::CloseSequence, 2),
            [b'}', ..] => self.close(TokenKind::CloseBrace, 1),
            _ => self.word_or_punctuation(rest),
        }
    }

    fn word_or_punctuation(&mut self, rest: &'a str) {
        if let length @ 1.. = identifier_length(rest) {
            self.emit(TokenKind::Name, length);
        } else if let Some((marker, length)) = heredoc_opening(rest) {
            self.open(Mode::Heredoc(marker), TokenKind::OpenHeredoc, length);
        } else if let Some((text, kind)) = PUNCTUATION.iter().find(|(p, _)| rest.starts_with(p)) {
            self.emit(*kind, text.len());
        } else {
            self.emit(TokenKind::Invalid, rest.chars().next().map_or(1, char::len_utf8));
        }
    }

    fn quoted(&mut self) {
        match self.rest().as_bytes() {
            [b'"', ..] => self.close(TokenKind::CloseQuote, 1),
            // The string is unclosed. Reading on as code keeps the error to this line.
            [b'\r' | b'\n', ..] => drop(self.modes.pop()),
            _ => self.template_part(Quoting::Quotes),
        }
    }

    fn heredoc(&mut self, marker: &str) {
        if self.text[..self.at].ends_with('\n')
            && let Some((line, _)) = self.rest().split_once('\n')
            && line.trim() == marker
        {
            self.close(TokenKind::CloseHeredoc, line.strip_suffix('\r').unwrap_or(line).len());
        } else {
            self.template_part(Quoting::None);
        }
    }

    fn template_part(&mut self, quoting: Quoting) {
        let rest = self.rest().as_bytes();
        let opener = if rest.get(2) == Some(&b'~') { 3 } else { 2 };
        match rest {
            [b'$', b'{', ..] => self.open(Mode::Sequence, TokenKind::OpenInterpolation, opener),
            [b'%', b'{', ..] => self.open(Mode::Sequence, TokenKind::OpenDirective, opener),
            _ => self.emit(TokenKind::Text, text_length(rest, quoting)),
        }
    }
}

/// Takes in any run of digits, points and exponents that does not end in a point.
fn number_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    let mut length = 0;
    loop {
        at += match bytes[at..] {
            [b'.', ..] => {
                at += 1;
                continue;
            }
            [b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        length = at;
    }
}

/// The marker of a heredoc that opens here, and the length of the opening.
fn heredoc_opening(text: &str) -> Option<(&str, usize)> {
    let rest = text.strip_prefix("<<")?;
    let rest = rest.strip_prefix('-').unwrap_or(rest);
    let (marker, rest) = rest.split_at(identifier_length(rest));
    let rest = rest.strip_prefix('\n').or_else(|| rest.strip_prefix("\r\n"))?;
    if marker.is_empty() {
        return None;
    }
    Some((marker, text.len() - rest.len()))
}

/// Whether template text is in quotes, where a backslash escapes and a line cannot end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Quotes,
    None,
}

fn text_length(bytes: &[u8], quoting: Quoting) -> usize {
    let quoted = quoting == Quoting::Quotes;
    let mut at = 0;
    loop {
        at += match bytes[at..] {
            [] | [b'$' | b'%', b'{', ..] => return at,
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'"' | b'\r' | b'\n', ..] if quoted => return at,
            [b'\\', b'"' | b'\\', ..] if quoted => 2,
            [b'\n', ..] => return at + 1,
            _ => 1,
        };
    }
}
