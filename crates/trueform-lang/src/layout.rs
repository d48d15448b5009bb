//! The canonical spacing, indentation and alignment of native syntax.

use crate::graphemes::graphemes;
use crate::syntax::lexer::lex_code;
use crate::syntax::token::TokenKind::{self, *};

/// A token, and the spaces that go before it.
#[derive(Clone, Copy)]
struct Cell<'a> {
    kind: TokenKind,
    text: &'a str,
    spaces: usize,
}

/// The tokens up to a line ending. A heredoc is part of the line on which it opens.
struct Line<'a, 'b> {
    cells: &'b mut [Cell<'a>],
    /// Where the `=` that lines up with its neighbours' is.
    assign: Option<usize>,
    /// Where the comment that follows code is.
    comment: Option<usize>,
}

/// Changes only the white space between tokens.
pub(crate) fn lay_out(text: &str) -> String {
    let tokens = lex_code(text);
    let mut cells: Vec<_> = (tokens.iter().filter(|token| token.kind != End))
        .map(|token| Cell { kind: token.kind, text: &text[token.range()], spaces: 0 })
        .collect();
    let mut lines: Vec<_> = cells.split_inclusive_mut(Cell::ends_line).map(Line::new).collect();
    indent(&mut lines);
    lines.iter_mut().for_each(Line::space);
    align(&mut lines, |line| line.assign);
    align(&mut lines, |line| line.comment);

    let mut out = String::with_capacity(text.len());
    for cell in &cells {
        out.extend(std::iter::repeat_n(' ', cell.spaces));
        out.push_str(cell.text);
    }
    // Terraform keeps, as spaces, whatever blanks end a file that has no last line ending.
    let code_end = tokens.iter().rev().nth(1).map_or(text.len(), |token| token.end());
    out + &" ".repeat(text.len() - code_end)
}

impl Cell<'_> {
    fn ends_line(&self) -> bool {
        self.kind.ends_line() && self.text.ends_with('\n')
    }
}

fn net_brackets(cells: &[Cell]) -> isize {
    let before_heredoc = cells.iter().take_while(|cell| cell.kind != OpenHeredoc);
    before_heredoc.map(|cell| cell.kind.bracket_change()).sum()
}

impl<'a, 'b> Line<'a, 'b> {
    fn new(cells: &'b mut [Cell<'a>]) -> Self {
        let comment = match cells {
            [_, .., Cell { kind: LineComment | BlockComment, .. }] => Some(cells.len() - 1),
            _ => None,
        };
        // A value that goes on to later lines is not aligned.
        let is_whole = |&at: &usize| {
            cells[at..].iter().map(|cell| cell.kind.bracket_change()).sum::<isize>() == 0
        };
        let assign = (1..cells.len()).find(|&at| cells[at].kind == Assign).filter(is_whole);
        Self { cells, assign, comment }
    }

    fn space(&mut self) {
        for at in 1..self.cells.len() {
            let before = at.checked_sub(2).map(|at| self.cells[at].kind);
            self.cells[at].spaces =
                usize::from(is_spaced(before, self.cells[at - 1], self.cells[at]));
        }
    }

    fn width(&self, to: usize) -> usize {
        self.cells[..to].iter().map(|cell| cell.spaces + graphemes(cell.text).count()).sum()
    }
}

/// However many brackets a line opens, what follows is one level deeper until all are closed.
fn indent(lines: &mut [Line]) {
    let mut levels: Vec<isize> = Vec::new();
    for line in lines.iter_mut().filter(|line| line.cells[0].kind != Newline) {
        let net = net_brackets(&line.cells[..line.assign.unwrap_or(line.cells.len())]);
        let mut closing = -net;
        while let (1.., Some(open)) = (closing, levels.last_mut()) {
            let closed = closing.min(*open);
            closing -= closed;
            *open -= closed;
            levels.pop_if(|open| *open == 0);
        }
        line.cells[0].spaces = 2 * levels.len();
        if net > 0 {
            levels.push(net);
        }
    }
}

/// Lines up the chosen cell over each run of lines that have one.
fn align(lines: &mut [Line], cell: fn(&Line) -> Option<usize>) {
    for run in lines.split_mut(|line| cell(line).is_none()) {
        let widths: Vec<_> =
            run.iter().filter_map(|line| cell(line).map(|at| (at, line.width(at)))).collect();
        let widest = widths.iter().map(|(_, width)| *width).max().unwrap_or(0);
        for (line, (at, width)) in run.iter_mut().zip(widths) {
            line.cells[at].spaces = widest - width + 1;
        }
    }
}

/// Whether a space separates `left` from `right`. `before` is what comes before `left`.
fn is_spaced(before: Option<TokenKind>, left: Cell, right: Cell) -> bool {
    match (left.kind, right.kind) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Name, OpenParen | DoubleColon) | (DoubleColon, Name) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        (Name, _) if left.text == "in" && before == Some(Name) => true,
        (Name | Number, OpenBracket) => false,
        (closer, OpenBracket) if closer.bracket_change() < 0 => false,
        (Bang, _) => false,
        (Minus, _) => before.is_some_and(|kind| !awaits_operand(kind)),
        (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (left, right) => left.bracket_change() <= 0 && right.bracket_change() >= 0,
    }
}

/// Whether a `-` after this token negates.
fn awaits_operand(kind: TokenKind) -> bool {
    let opens = matches!(kind, OpenParen | OpenBrace | OpenBracket);
    let separates = matches!(kind, Assign | Colon | Comma | Question);
    let computes = matches!(kind, Plus | Minus | Star | Slash | Percent | And | Or | Bang);
    let compares = matches!(kind, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
    opens || separates || computes || compares
}
