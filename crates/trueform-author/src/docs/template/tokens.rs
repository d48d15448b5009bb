//! Cutting a template into text, and the tokens of each action between `{{` and `}}`.

use super::Fault;

pub(super) enum Piece {
    Text(String),
    Action { line: usize, tokens: Vec<Token> },
}

#[derive(PartialEq)]
pub(super) enum Token {
    /// A keyword, a function, a number, a field or a variable.
    Word(String),
    Text(String),
    Pipe,
    Comma,
    Declare,
    Open,
    Close,
}

const UNCLOSED: &str = "this `{{` has no `}}`. To show the braces themselves, write {{ \"{{\" }}";

pub(super) fn pieces(text: &str) -> Result<Vec<Piece>, Fault> {
    let mut pieces = Vec::new();
    let mut rest = text;
    let mut line = 1;
    while let Some((before, opened)) = rest.split_once("{{") {
        line += before.matches('\n').count();
        let (before, inside) = match opened.strip_prefix('-') {
            Some(inside) if inside.starts_with(is_space) => {
                (before.trim_end_matches(is_space), inside)
            }
            _ => (before, opened),
        };
        pieces.push(Piece::Text(before.to_owned()));
        let (tokens, after) = action(inside).map_err(|why| Fault { line, why })?;
        pieces.extend(tokens.map(|tokens| Piece::Action { line, tokens }));
        line += opened[..opened.len() - after.len()].matches('\n').count();
        rest = after;
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

/// The tokens of the action that `text` begins with, or none for a comment, and the text after it.
fn action(text: &str) -> Result<(Option<Vec<Token>>, &str), String> {
    if let Some(comment) = text.trim_start_matches(is_space).strip_prefix("/*") {
        let after = comment.split_once("*/").and_then(|(_, after)| past_end(after));
        return Ok((None, after.ok_or("this comment does not end with `*/}}`")?));
    }
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        if let Some(after) = past_end(rest) {
            return Ok((Some(tokens), after));
        }
        let (next, after) = token(rest.trim_start_matches(is_space))?;
        tokens.push(next);
        rest = after;
    }
}

/// What follows, if `text` begins with the end of an action. `-}}` takes the space after it too.
fn past_end(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(is_space);
    match text.strip_prefix("-}}") {
        Some(after) => Some(after.trim_start_matches(is_space)),
        None => text.strip_prefix("}}"),
    }
}

fn token(text: &str) -> Result<(Token, &str), String> {
    let mut characters = text.chars();
    let first = characters.next().ok_or(UNCLOSED)?;
    let rest = characters.as_str();
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    Ok(match first {
        '|' => (Token::Pipe, rest),
        ',' => (Token::Comma, rest),
        '(' => (Token::Open, rest),
        ')' => (Token::Close, rest),
        ':' if rest.starts_with('=') => (Token::Declare, &rest[1..]),
        '"' => quoted(rest)?,
        '`' => {
            let (raw, after) =
                rest.split_once('`').ok_or("a string here has no closing backquote")?;
            (Token::Text(raw.to_owned()), after)
        }
        _ if is_word(first) => {
            let (word, after) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
            (Token::Word(word.to_owned()), after)
        }
        '=' => {
            return Err("assignment with `=` is not supported. Declare a variable with `:=`".into());
        }
        '{' | '}' => return Err(UNCLOSED.into()),
        _ => return Err(format!("{first:?} is not supported between `{{{{` and `}}}}`")),
    })
}

/// The string whose opening quote came before `text`, and what follows it.
fn quoted(text: &str) -> Result<(Token, &str), String> {
    let mut string = String::new();
    let mut characters = text.chars();
    loop {
        string.push(match characters.next() {
            None | Some('\n') => return Err("a string here has no closing quote".into()),
            Some('"') => return Ok((Token::Text(string), characters.as_str())),
            Some('\\') => match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some(c @ ('"' | '\\')) => c,
                _ => return Err(r#"the only escapes in a string are \n, \t, \" and \\"#.into()),
            },
            Some(c) => c,
        });
    }
}
