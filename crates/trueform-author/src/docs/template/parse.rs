//! A template's tokens as a tree.

use std::iter::Peekable;
use std::{slice, vec};

use super::tokens::{Piece, Token};
use super::{Datum, Fault, functions};

/// Blocks or brackets that nest deeper than this would risk the stack.
const DEEPEST: usize = 64;

pub(super) enum Node {
    Text(String),
    Print(Pipeline),
    /// `if`, `with` or `range`, and then each `else if` or `else with`.
    Block {
        branches: Vec<Branch>,
        otherwise: Vec<Node>,
    },
}

pub(super) struct Branch {
    pub(super) keyword: Keyword,
    pub(super) pipeline: Pipeline,
    pub(super) body: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    If,
    With,
    Range,
}

pub(super) struct Pipeline {
    pub(super) line: usize,
    /// The variables before `:=`.
    pub(super) declared: Vec<String>,
    pub(super) commands: Vec<Command>,
}

pub(super) enum Command {
    Value(Operand),
    /// In a pipeline, it is also given the result of the command before.
    Call(String, Vec<Operand>),
}

pub(super) enum Operand {
    Constant(Datum),
    /// A variable, or the dot if the name is empty, and perhaps a field of it.
    Path {
        variable: String,
        field: Option<String>,
    },
    Nested(Vec<Command>),
}

/// What ends a run of nodes.
enum End {
    Template,
    Block { line: usize },
    Else { line: usize, rest: Vec<Token> },
}

type Pieces = vec::IntoIter<Piece>;
type Tokens<'a> = Peekable<slice::Iter<'a, Token>>;

pub(super) fn nodes(pieces: Vec<Piece>) -> Result<Vec<Node>, Fault> {
    match until_end(&mut pieces.into_iter(), 0)? {
        (nodes, End::Template) => Ok(nodes),
        (_, End::Block { line } | End::Else { line, .. }) => {
            Err(Fault { line, why: "no `if`, `with` or `range` is open here".into() })
        }
    }
}

fn until_end(pieces: &mut Pieces, depth: usize) -> Result<(Vec<Node>, End), Fault> {
    let mut nodes = Vec::new();
    while let Some(piece) = pieces.next() {
        let (line, tokens) = match piece {
            Piece::Text(text) => {
                nodes.push(Node::Text(text));
                continue;
            }
            Piece::Action { line, tokens } => (line, tokens),
        };
        match &tokens[..] {
            [Token::Word(word)] if word == "end" => return Ok((nodes, End::Block { line })),
            [Token::Word(word), ..] if word == "else" => {
                return Ok((nodes, End::Else { line, rest: tokens.into_iter().skip(1).collect() }));
            }
            _ if keyword(&tokens).is_some() => nodes.push(block(pieces, line, tokens, depth + 1)?),
            _ => nodes.push(Node::Print(pipeline(line, &tokens, 1)?)),
        }
    }
    Ok((nodes, End::Template))
}

fn keyword(tokens: &[Token]) -> Option<Keyword> {
    let Some(Token::Word(word)) = tokens.first() else { return None };
    match word.as_str() {
        "if" => Some(Keyword::If),
        "with" => Some(Keyword::With),
        "range" => Some(Keyword::Range),
        _ => None,
    }
}

/// The block that the `tokens` on `first_line` open.
fn block(
    pieces: &mut Pieces,
    first_line: usize,
    mut tokens: Vec<Token>,
    depth: usize,
) -> Result<Node, Fault> {
    let fault = |line, why: &str| Err(Fault { line, why: why.into() });
    if depth > DEEPEST {
        return fault(first_line, "the blocks here are nested too deeply");
    }
    let mut branches = Vec::new();
    let mut line = first_line;
    loop {
        let keyword = keyword(&tokens);
        if keyword.is_none() && !tokens.is_empty() {
            return fault(line, "only `if` or `with` can follow `else`");
        }
        let (body, end) = until_end(pieces, depth)?;
        let mut otherwise = Vec::new();
        match keyword {
            Some(keyword) => {
                let most_variables = if keyword == Keyword::Range { 2 } else { 1 };
                let pipeline = pipeline(line, &tokens[1..], most_variables)?;
                branches.push(Branch { keyword, pipeline, body });
            }
            None => otherwise = body,
        }
        (line, tokens) = match end {
            End::Block { .. } => return Ok(Node::Block { branches, otherwise }),
            End::Else { line, rest } if keyword.is_some() => (line, rest),
            End::Else { line, .. } => return fault(line, "this block already has an `else`"),
            End::Template => return fault(first_line, "this block has no `{{ end }}`"),
        };
    }
}

fn pipeline(line: usize, tokens: &[Token], most_variables: usize) -> Result<Pipeline, Fault> {
    let (declared, rest) = match tokens {
        [Token::Word(name), Token::Declare, rest @ ..] => (vec![name.clone()], rest),
        [Token::Word(index), Token::Comma, Token::Word(name), Token::Declare, rest @ ..] => {
            (vec![index.clone(), name.clone()], rest)
        }
        _ => (Vec::new(), tokens),
    };
    let fault = |why| Fault { line, why };
    let is_variable = |name: &String| name.starts_with('$') && !name.contains('.');
    if declared.len() > most_variables || !declared.iter().all(is_variable) {
        return Err(fault(
            "`:=` declares one variable, such as `$name`, or two in a `range`".into(),
        ));
    }
    let mut tokens = rest.iter().peekable();
    let commands = commands(&mut tokens, 0).map_err(fault)?;
    if tokens.next().is_some() {
        return Err(fault("a `)` here has no `(`".into()));
    }
    Ok(Pipeline { line, declared, commands })
}

/// The commands up to the end of `tokens`, or a closing bracket.
fn commands(tokens: &mut Tokens, depth: usize) -> Result<Vec<Command>, String> {
    if depth > DEEPEST {
        return Err("the brackets here are nested too deeply".into());
    }
    let mut commands = Vec::new();
    loop {
        let function = match tokens.peek() {
            Some(Token::Word(word)) if functions::NAMES.contains(&word.as_str()) => {
                Some(word.clone())
            }
            _ => None,
        };
        if function.is_some() {
            tokens.next();
        }
        let mut operands = Vec::new();
        while let Some(token) = tokens.next_if(|token| !matches!(token, Token::Pipe | Token::Close))
        {
            operands.push(operand(token, tokens, depth)?);
        }
        commands.push(match function {
            Some(function) => Command::Call(function, operands),
            None if operands.len() > 1 || !commands.is_empty() => {
                return Err("only a function can take arguments, or follow a `|`".into());
            }
            None => Command::Value(operands.pop().ok_or("a value is missing here")?),
        });
        if tokens.next_if_eq(&&Token::Pipe).is_none() {
            return Ok(commands);
        }
    }
}

fn operand(first: &Token, rest: &mut Tokens, depth: usize) -> Result<Operand, String> {
    match first {
        Token::Text(text) => Ok(Operand::Constant(text.as_str().into())),
        Token::Word(word) => word_operand(word),
        Token::Open => {
            let commands = commands(rest, depth + 1)?;
            rest.next().ok_or("a `(` here has no `)`")?;
            Ok(Operand::Nested(commands))
        }
        _ => Err("a `,` or `:=` here is out of place".into()),
    }
}

fn word_operand(word: &str) -> Result<Operand, String> {
    if word.starts_with(['.', '$']) {
        let (variable, field) = word.split_once('.').unwrap_or((word, ""));
        let field = if field.is_empty() { None } else { Some(field.to_owned()) };
        return Ok(Operand::Path { variable: variable.to_owned(), field });
    }
    if let Ok(value) = word.parse() {
        return Ok(Operand::Constant(Datum::Bool(value)));
    }
    if let Ok(number) = word.parse() {
        return Ok(Operand::Constant(Datum::Number(number)));
    }
    if functions::NAMES.contains(&word) {
        return Err(format!("put the call of `{word}` in brackets"));
    }
    Err(format!(
        "`{word}` is not supported. The blocks are if, with and range, and the functions are {}",
        functions::NAMES.join(", ")
    ))
}
