//! The syntax of CLI configuration files: the first version of HCL, which includes JSON.
//!
//! Unlike the language's own syntax it allows quoted and repeated names, and has no expressions.

const MAX_DEPTH: usize = 32;

pub(super) enum Node {
    /// A string, or a number or a word as it is written.
    Text(String),
    List(Vec<Node>),
    /// `a "b" {}` is read as `a = { b = {} }`.
    Object(Vec<Item>),
}

pub(super) struct Item {
    pub(super) name: String,
    pub(super) line: usize,
    pub(super) value: Node,
}

/// What is wrong at one line of a file.
pub(super) struct Fault {
    pub(super) line: usize,
    /// It never quotes a value, which may be a token.
    pub(super) cause: String,
}

pub(super) fn parse(text: &str) -> Result<Vec<Item>, Fault> {
    let mut parser = Parser { rest: text.trim_start_matches('\u{feff}'), line: 1 };
    let closer = if parser.eat("{") { Some("}") } else { None };
    let items = parser.items(closer, 0)?;
    if parser.is_done() { Ok(items) } else { Err(parser.expected("the end of the file")) }
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Parser<'a> {
    fn items(&mut self, closer: Option<&str>, depth: usize) -> Result<Vec<Item>, Fault> {
        let mut items = Vec::new();
        while !closer.map_or(self.is_done(), |closer| self.eat(closer)) {
            items.push(self.item(depth)?);
            self.eat(",");
        }
        Ok(items)
    }

    fn item(&mut self, depth: usize) -> Result<Item, Fault> {
        let name = self.text("a name")?;
        let line = self.line;
        self.check_depth(depth)?;
        let value = if self.eat("=") || self.eat(":") || self.rest.starts_with('{') {
            self.value(depth + 1)?
        } else {
            Node::Object(vec![self.item(depth + 1)?])
        };
        Ok(Item { name, line, value })
    }

    fn value(&mut self, depth: usize) -> Result<Node, Fault> {
        self.check_depth(depth)?;
        if self.eat("{") {
            return self.items(Some("}"), depth).map(Node::Object);
        }
        if !self.eat("[") {
            return self.text("a value").map(Node::Text);
        }
        let mut elements = Vec::new();
        while !self.eat("]") {
            elements.push(self.value(depth + 1)?);
            self.eat(",");
        }
        Ok(Node::List(elements))
    }

    fn text(&mut self, wanted: &str) -> Result<String, Fault> {
        self.skip_blanks();
        if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            let text = strings.next().and_then(Result::ok);
            let text = text.ok_or_else(|| self.expected("a string that ends on its line"))?;
            self.advance(strings.byte_offset());
            return Ok(text);
        }
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
        match self.advance(end.unwrap_or(self.rest.len())) {
            "" => Err(self.expected(wanted)),
            word => Ok(word.into()),
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(symbol) else { return false };
        self.rest = rest;
        true
    }

    fn is_done(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn skip_blanks(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let end = if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest.find('\n').or(Some(self.rest.len()))
            } else {
                // One that is never closed stays, and is refused, lest it hide the settings below.
                self.rest.strip_prefix("/*").and_then(|inside| inside.find("*/")).map(|at| at + 4)
            };
            let Some(end) = end else { return };
            self.advance(end);
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += passed.matches('\n').count();
        passed
    }

    fn check_depth(&self, depth: usize) -> Result<(), Fault> {
        if depth < MAX_DEPTH { Ok(()) } else { Err(self.expected("less nesting")) }
    }

    fn expected(&self, what: &str) -> Fault {
        let what = if self.rest.starts_with("/*") { "a comment that ends with */" } else { what };
        Fault { line: self.line, cause: format!("expected {what}") }
    }
}

impl Item {
    pub(super) fn fault(&self, cause: &str) -> Fault {
        Fault { line: self.line, cause: format!("{:?} {cause}", self.name) }
    }

    pub(super) fn text(&self) -> Result<&str, Fault> {
        match &self.value {
            Node::Text(text) => Ok(text),
            _ => Err(self.fault("must be a string")),
        }
    }

    pub(super) fn texts(&self) -> Result<Vec<String>, Fault> {
        let wrong = || self.fault("must be a list of strings");
        let Node::List(elements) = &self.value else { return Err(wrong()) };
        let text = |element: &Node| match element {
            Node::Text(text) => Ok(text.clone()),
            _ => Err(wrong()),
        };
        elements.iter().map(text).collect()
    }

    /// What a block holds. JSON may also write a block as a list of objects.
    pub(super) fn items(&self) -> Result<Vec<&Item>, Fault> {
        let objects = match &self.value {
            Node::List(elements) => elements,
            single => std::slice::from_ref(single),
        };
        let mut all = Vec::new();
        for object in objects {
            let Node::Object(items) = object else { return Err(self.fault("must be a block")) };
            all.extend(items);
        }
        Ok(all)
    }
}
