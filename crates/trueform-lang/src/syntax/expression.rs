//! Parses the expressions of the native syntax.

use trueform_value::{Number, Step, Type, Value};

use super::ast::{Accessor, Call, Expr, For, Kind, Loop, Operator, Traversal};
use super::parser::LineEndings;
use super::parser::{Parsed, Parser, unreadable_number};
use super::token::TokenKind;

/// An operator and its precedence. Higher binds tighter.
fn operator(kind: TokenKind) -> Option<(Operator, u8)> {
    Some(match kind {
        TokenKind::Or => (Operator::Or, 0),
        TokenKind::And => (Operator::And, 1),
        TokenKind::Equal => (Operator::Equal, 2),
        TokenKind::NotEqual => (Operator::NotEqual, 2),
        TokenKind::Less => (Operator::Less, 3),
        TokenKind::LessOrEqual => (Operator::LessOrEqual, 3),
        TokenKind::Greater => (Operator::Greater, 3),
        TokenKind::GreaterOrEqual => (Operator::GreaterOrEqual, 3),
        TokenKind::Plus => (Operator::Add, 4),
        TokenKind::Minus => (Operator::Subtract, 4),
        TokenKind::Star => (Operator::Multiply, 5),
        TokenKind::Slash => (Operator::Divide, 5),
        TokenKind::Percent => (Operator::Remainder, 5),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.accept(TokenKind::Question) {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(TokenKind::Colon, "`:` and the result for a false condition")?;
            let otherwise = parser.expression()?;
            let span = condition.span().to(otherwise.span());
            Ok(Expr::new(Kind::Conditional { condition, then, otherwise }, span))
        })
    }

    /// Operands joined by operators of precedence `lowest` or higher.
    fn binary(&mut self, lowest: u8) -> Parsed<Expr> {
        let start = self.peek().start();
        let mut left = self.unary()?;
        while let Some((_, level)) = operator(self.peek().kind).filter(|next| next.1 >= lowest) {
            let mut rest = Vec::new();
            while let Some((operator, _)) =
                operator(self.peek().kind).filter(|next| next.1 == level)
            {
                self.take();
                rest.push((operator, self.binary(level + 1)?));
            }
            left = Expr::new(Kind::Binary(left, rest), self.span_from(start));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let wrap = match token.kind {
            TokenKind::Minus => Kind::Negate,
            TokenKind::Bang => Kind::Not,
            _ => return self.accessed_term(),
        };
        self.take();
        let operand = self.nested(Self::unary)?;
        Ok(Expr::new(wrap(operand), self.span_from(token.start())))
    }

    fn accessed_term(&mut self) -> Parsed<Expr> {
        let start = self.peek().start();
        let mut term = self.term()?;
        let mut span = self.span_from(start);
        let mut accessors = self.accessors()?.into_iter().peekable();
        if let Kind::Reference(reference) = &mut term {
            let is_step = |accessor: &Accessor| matches!(accessor, Accessor::Step(..));
            while let Some(Accessor::Step(step, step_span)) = accessors.next_if(is_step) {
                reference.steps.push(step);
                span = span.to(&step_span);
            }
            reference.span = span.clone();
        }
        let base = Expr::new(term, span);
        Ok(match accessors.peek() {
            None => base,
            Some(_) => Expr::new(Kind::Access(base, accessors.collect()), self.span_from(start)),
        })
    }

    fn accessors(&mut self) -> Parsed<Vec<Accessor>> {
        let mut accessors = Vec::new();
        loop {
            let start = self.peek().start();
            accessors.push(if self.accept(TokenKind::OpenBracket) {
                self.index(start)?
            } else if !self.accept(TokenKind::Dot) {
                return Ok(accessors);
            } else if self.accept(TokenKind::Star) {
                self.attribute_splat(start)?
            } else {
                self.dotted_step(start)?
            });
        }
    }

    /// `[KEY]`, or `[*]` with every accessor after it.
    fn index(&mut self, start: usize) -> Parsed<Accessor> {
        let key = self.bracketed(LineEndings::Ignored, |parser| {
            let key =
                if parser.accept(TokenKind::Star) { None } else { Some(parser.expression()?) };
            parser.expect(TokenKind::CloseBracket, "`]`")?;
            Ok(key)
        })?;
        let span = self.span_from(start);
        let Some(key) = key else {
            return Ok(Accessor::Splat(self.nested(Self::accessors)?, span));
        };
        Ok(match key.kind() {
            Kind::Literal(value) => Accessor::Step(Step::Index(value.clone()), span),
            _ => Accessor::Index(key, span),
        })
    }

    /// `.*`, which takes only the dotted steps after it.
    fn attribute_splat(&mut self, start: usize) -> Parsed<Accessor> {
        let span = self.span_from(start);
        let mut steps = Vec::new();
        while self.peek().kind == TokenKind::Dot {
            let start = self.take().start();
            steps.push(self.dotted_step(start)?);
        }
        Ok(Accessor::Splat(steps, span))
    }

    fn dotted_step(&mut self, start: usize) -> Parsed<Accessor> {
        let token = self.peek();
        let step = match token.kind {
            TokenKind::Number if self.text_of(token).contains('.') => {
                let detail = "Two indexes in a row need brackets, as in `[0][1]`.";
                return Err(self.fail("Invalid index", detail, token.range()));
            }
            TokenKind::Number => Step::Index(self.number()?),
            _ => Step::Attr(self.name("an attribute name after the dot")?),
        };
        Ok(Accessor::Step(step, self.span_from(start)))
    }

    fn term(&mut self) -> Parsed<Kind> {
        let (line_endings, parse): (LineEndings, fn(&mut Self) -> Parsed<Kind>) =
            match self.peek().kind {
                TokenKind::Number => return Ok(Kind::Literal(self.number()?)),
                TokenKind::Name => return self.named_term(),
                TokenKind::OpenQuote | TokenKind::OpenHeredoc => return self.string(),
                TokenKind::OpenParen => (LineEndings::Ignored, Self::parenthesized),
                TokenKind::OpenBracket => (LineEndings::Ignored, Self::tuple),
                TokenKind::OpenBrace => (LineEndings::Significant, Self::object),
                _ => return Err(self.unexpected("an expression")),
            };
        self.take();
        self.bracketed(line_endings, parse)
    }

    fn number(&mut self) -> Parsed<Value> {
        let token = self.take();
        let number = self.text_of(token).parse::<Number>();
        number
            .map(Value::number)
            .map_err(|cause| unreadable_number(cause, &self.span(token.range())))
    }

    fn named_term(&mut self) -> Parsed<Kind> {
        let start = self.peek().start();
        let root = self.name("a name")?;
        if matches!(self.peek().kind, TokenKind::OpenParen | TokenKind::DoubleColon) {
            return self.call(root.to_string(), start);
        }
        Ok(match &*root {
            "true" => Kind::Literal(Value::bool(true)),
            "false" => Kind::Literal(Value::bool(false)),
            "null" => Kind::Literal(Value::null(Type::Dynamic)),
            _ => {
                Kind::Reference(Traversal { root, steps: Vec::new(), span: self.span_from(start) })
            }
        })
    }

    fn call(&mut self, mut name: String, start: usize) -> Parsed<Kind> {
        while self.accept(TokenKind::DoubleColon) {
            name += "::";
            name += &self.name("a function name after `::`")?;
        }
        let name_span = self.span_from(start);
        self.expect(TokenKind::OpenParen, "`(` and the function's arguments")?;
        self.bracketed(LineEndings::Ignored, |parser| {
            let mut call =
                Call { name: name.into(), name_span, arguments: Vec::new(), expand_last: false };
            while parser.peek().kind != TokenKind::CloseParen {
                call.arguments.push(parser.expression()?);
                call.expand_last = parser.accept(TokenKind::Ellipsis);
                if call.expand_last || !parser.accept(TokenKind::Comma) {
                    break;
                }
            }
            let wanted = if call.expand_last { "`)` after `...`" } else { "`,` or `)`" };
            parser.expect(TokenKind::CloseParen, wanted)?;
            Ok(Kind::Call(Box::new(call)))
        })
    }

    fn parenthesized(&mut self) -> Parsed<Kind> {
        let inner = self.expression()?;
        self.expect(TokenKind::CloseParen, "`)`")?;
        Ok(Kind::Parenthesized(inner))
    }

    fn tuple(&mut self) -> Parsed<Kind> {
        if self.word_follows("for") {
            return self.for_expression(TokenKind::CloseBracket);
        }
        let mut items = Vec::new();
        while self.peek().kind != TokenKind::CloseBracket {
            items.push(self.expression()?);
            if !self.accept(TokenKind::Comma) {
                break;
            }
        }
        self.expect(TokenKind::CloseBracket, "`,` or `]`")?;
        Ok(Kind::Tuple(items))
    }

    fn object(&mut self) -> Parsed<Kind> {
        if self.word_follows("for") {
            self.line_endings = LineEndings::Ignored;
            return self.for_expression(TokenKind::CloseBrace);
        }
        let mut entries = Vec::new();
        loop {
            self.skip_line_endings();
            if self.accept(TokenKind::CloseBrace) {
                return Ok(Kind::Object(entries));
            }
            let key = self.expression()?;
            let key = match key.as_traversal() {
                Some(traversal) => Expr::new(Kind::BareKey(traversal), key.span().clone()),
                None => key,
            };
            if !self.accept(TokenKind::Colon) {
                self.expect(TokenKind::Assign, "`=` after the key")?;
            }
            entries.push((key, self.expression()?));
            let next = self.peek().kind;
            if !next.ends_line() && next != TokenKind::CloseBrace {
                self.expect(TokenKind::Comma, "`,`, `}` or a new line")?;
            }
        }
    }

    fn for_expression(&mut self, closer: TokenKind) -> Parsed<Kind> {
        self.take();
        let each = self.loop_header()?;
        self.expect(TokenKind::Colon, "`:` after the collection")?;
        let (key, wanted) = if closer == TokenKind::CloseBrace {
            let key = self.expression()?;
            self.expect(TokenKind::Arrow, "`=>` (a `for` in braces needs a key and a value)")?;
            (Some(key), "`if` or `}`")
        } else {
            (None, "`if` or `]`")
        };
        let value = self.expression()?;
        let grouped = key.is_some() && self.accept(TokenKind::Ellipsis);
        let condition = if self.accept_word("if") { Some(self.expression()?) } else { None };
        self.expect(closer, wanted)?;
        Ok(Kind::For(Box::new(For { each, key, value, grouped, condition })))
    }

    /// What follows the word `for`.
    pub(super) fn loop_header(&mut self) -> Parsed<Loop> {
        let first = self.name("a variable name after `for`")?;
        let (key, value) = if self.accept(TokenKind::Comma) {
            (Some(first), self.name("a second variable name")?)
        } else {
            (None, first)
        };
        if !self.accept_word("in") {
            return Err(self.unexpected("`in`"));
        }
        Ok(Loop { key, value, collection: self.expression()? })
    }
}
