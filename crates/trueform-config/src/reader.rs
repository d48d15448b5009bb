//! Reading a block whose members the language fixes.

use std::collections::BTreeSet;
use std::fmt;

use trueform_lang::{Attribute, Block, Body, Constant, Expect, Expr, Traversal, evaluate};
use trueform_value::{
    Code, Diagnostic, Diagnostics, Source, Span, Text, Type, Value, convert, did_you_mean,
};

/// The members that one kind of block may have.
pub(crate) struct Shape {
    pub(crate) attributes: &'static [&'static str],
    /// Each block type, and how many labels it takes.
    pub(crate) blocks: &'static [(&'static str, usize)],
}

impl Shape {
    fn labels(&self, kind: &str) -> Option<usize> {
        self.blocks.iter().find(|(name, _)| *name == kind).map(|(_, labels)| *labels)
    }

    fn names(&self) -> Vec<&'static str> {
        self.attributes.iter().copied().chain(self.blocks.iter().map(|(name, _)| *name)).collect()
    }
}

/// The two kinds of thing that a body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    /// `name = value`.
    Argument,
    /// `name { ... }`.
    Block,
}

impl fmt::Display for MemberKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            MemberKind::Argument => "argument",
            MemberKind::Block => "block",
        })
    }
}

/// What a [`Reader`] does with the members that its shape does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Others {
    Report,
    Allow,
}

/// The members of one body that fit a [`Shape`].
pub(crate) struct Reader<'d> {
    attributes: Vec<Attribute>,
    blocks: Vec<Block>,
    header: Span,
    pub(crate) diagnostics: &'d mut Diagnostics,
}

impl<'d> Reader<'d> {
    /// Reads `block`, and reports every member that `shape` lacks.
    pub(crate) fn strict(block: &Block, shape: &Shape, diagnostics: &'d mut Diagnostics) -> Self {
        Self::read(&block.body, &block.header, shape, Others::Report, diagnostics)
    }

    /// Like [`Reader::strict`], for the top level of a file.
    pub(crate) fn file(body: &Body, shape: &Shape, diagnostics: &'d mut Diagnostics) -> Self {
        Self::read(body, body.span(), shape, Others::Report, diagnostics)
    }

    /// Reads the members that `shape` has, and gives back the others. Those include the members of
    /// a `_` block, which is the way to write one whose name `shape` has taken.
    pub(crate) fn partial(
        block: &Block,
        shape: &Shape,
        diagnostics: &'d mut Diagnostics,
    ) -> (Self, Body) {
        let mut reader = Self::read(&block.body, &block.header, shape, Others::Allow, diagnostics);
        let others = block.body.without(&shape.names());
        let Some(escaped) = reader.single("_") else { return (reader, others) };
        let outside = member_names(&others);
        for name in member_names(&escaped.body).intersection(&outside) {
            let detail = format!("{name:?} is both inside and outside it. Write it in one place.");
            reader.error("Invalid _ block", detail, &escaped.header);
        }
        (reader, others.overlay(&escaped.body))
    }

    fn read(
        body: &Body,
        header: &Span,
        shape: &Shape,
        others: Others,
        diagnostics: &'d mut Diagnostics,
    ) -> Self {
        let expect = |name: &str| match shape.labels(name) {
            Some(labels) => Expect::Block { labels },
            None => Expect::Attribute,
        };
        let mut content = body.content(&expect, diagnostics);
        content.attributes.retain(|Attribute { name, name_span, .. }| {
            let fits = shape.attributes.contains(&&**name);
            if !fits && (others == Others::Report || shape.labels(name).is_some()) {
                diagnostics.push(wrong_member(
                    MemberKind::Argument,
                    name,
                    name_span,
                    shape.names(),
                ));
            }
            fits
        });
        content.blocks.retain(|block| match shape.labels(&block.kind) {
            Some(labels) if labels == block.labels.len() => true,
            Some(labels) => {
                diagnostics.push(wrong_labels(block, labels));
                false
            }
            None => {
                if others == Others::Report || shape.attributes.contains(&&*block.kind) {
                    let Block { kind, header, .. } = block;
                    diagnostics.push(wrong_member(MemberKind::Block, kind, header, shape.names()));
                }
                false
            }
        });
        let header = header.clone();
        Self { attributes: content.attributes, blocks: content.blocks, header, diagnostics }
    }

    pub(crate) fn error(&mut self, summary: &str, detail: impl Into<String>, span: &Span) {
        let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
        self.diagnostics.push(error.at(span));
    }

    /// Warns of a reference or a keyword in quotes, which early releases of the language wanted.
    pub(crate) fn warn_of_quotes(&mut self, span: &Span) {
        let detail = "Take the quotes away. Only Terraform 0.11 and earlier needed them.";
        let warning = Diagnostic::warning(Code::Deprecated, "Needless quotes", detail);
        self.diagnostics.push(warning.at(span));
    }

    pub(crate) fn expr(&self, name: &str) -> Option<Expr> {
        let attribute = self.attributes.iter().find(|attribute| &*attribute.name == name)?;
        Some(attribute.value.clone())
    }

    pub(crate) fn required(&mut self, name: &str) -> Option<Expr> {
        let found = self.expr(name);
        if found.is_none() {
            self.diagnostics.push(missing_argument(name, &self.header));
        }
        found
    }

    /// A literal argument of type `ty`. Only a version constraint may be null.
    fn constant(&mut self, name: &str, ty: &Type) -> Option<(Value, Span)> {
        let expr = self.expr(name)?;
        let value = self.diagnostics.take(evaluate(&expr, &Constant::default()))?;
        if value.is_null() && !matches!(name, "version" | "required_version") {
            let detail = "It must not be null. To leave it unset, remove it.";
            self.error(&format!("Invalid value for {name}"), detail, expr.span());
        }
        let value = convert(&value, ty).map_err(|error| {
            let summary = format!("Invalid value for {name}");
            Diagnostic::error(Code::InvalidValue, summary, format!("Here {error}.")).at(expr.span())
        });
        Some((self.diagnostics.take(value)?, expr.span().clone()))
    }

    pub(crate) fn flag(&mut self, name: &str) -> Option<bool> {
        self.constant(name, &Type::Bool)?.0.as_bool()
    }

    pub(crate) fn text(&mut self, name: &str) -> Option<(String, Span)> {
        let (value, span) = self.constant(name, &Type::String)?;
        Some((value.as_str()?.into(), span))
    }

    /// An argument that is one of a few bare words.
    pub(crate) fn keyword(&mut self, name: &str, allowed: &[&'static str]) -> Option<&'static str> {
        let expr = self.expr(name)?;
        let word = expr.as_keyword().or_else(|| legacy_string(&expr).map(Into::into));
        let found = allowed.iter().find(|allowed| word.as_deref() == Some(allowed));
        if found.is_none() {
            let detail = format!("Write {}.", allowed.join(" or "));
            self.error(&format!("Invalid value for {name}"), detail, expr.span());
        } else if expr.as_keyword().is_none() {
            self.warn_of_quotes(expr.span());
        }
        found.copied()
    }

    /// The elements of an argument that must be written as a list.
    pub(crate) fn list(&mut self, name: &str) -> Vec<Expr> {
        let Some(expr) = self.expr(name) else { return Vec::new() };
        expr.as_list().unwrap_or_else(|| {
            let detail = "Write a list in brackets here. It cannot be computed.";
            self.error(&format!("Invalid value for {name}"), detail, expr.span());
            Vec::new()
        })
    }

    /// An argument that is a list of plain references.
    pub(crate) fn traversals(&mut self, name: &str) -> Vec<Traversal> {
        let mut traversals = Vec::new();
        for item in self.list(name) {
            match self.traversal(&item) {
                Some(traversal) => traversals.push(traversal),
                None => {
                    let detail = "Each element must be a plain reference, with nothing computed.";
                    self.error(&format!("Invalid value for {name}"), detail, item.span());
                }
            }
        }
        traversals
    }

    /// `expr` as a plain reference. One in quotes is accepted, with a warning.
    pub(crate) fn traversal(&mut self, expr: &Expr) -> Option<Traversal> {
        if let Some(plain) = expr.as_traversal() {
            return Some(plain);
        }
        let source = Source::new("", legacy_string(expr)?);
        let parsed = trueform_lang::parse_expression(&source).ok()?.as_traversal()?;
        self.warn_of_quotes(expr.span());
        Some(Traversal { span: expr.span().clone(), ..parsed })
    }

    pub(crate) fn blocks(&self, kind: &str) -> Vec<Block> {
        self.blocks.iter().filter(|block| &*block.kind == kind).cloned().collect()
    }

    pub(crate) fn into_blocks(self) -> Vec<Block> {
        self.blocks
    }

    /// A block type that may appear at most once.
    pub(crate) fn single(&mut self, kind: &str) -> Option<Block> {
        let mut blocks = self.blocks(kind).into_iter();
        let first = blocks.next()?;
        for extra in blocks {
            let what = format!("{kind} block");
            self.diagnostics.push(duplicate(&what, &first.header, &extra.header));
        }
        Some(first)
    }

    /// Reports any use of a member that the language has and trueform does not.
    pub(crate) fn refuse(&mut self, name: &str, detail: &str) {
        let attribute = self.expr(name).map(|expr| expr.span().clone());
        let blocks = self.blocks(name).into_iter().map(|block| block.header);
        for span in attribute.into_iter().chain(blocks) {
            self.unsupported(format!("trueform does not support {name:?}"), detail, &span);
        }
    }

    pub(crate) fn unsupported(&mut self, summary: String, detail: &str, span: &Span) {
        self.diagnostics.push(Diagnostic::error(Code::Unsupported, summary, detail).at(span));
    }
}

/// The names of the arguments and the types of the blocks in `body`, `dynamic` ones included.
fn member_names(body: &Body) -> BTreeSet<Text> {
    // The body is read in full later, and its errors are reported then.
    let expect = |name: &str| {
        if name == "dynamic" { Expect::Block { labels: 1 } } else { Expect::Attribute }
    };
    let content = body.content(&expect, &mut Diagnostics::new());
    let blocks = content.blocks.iter().map(|block| match (&*block.kind, block.labels.first()) {
        ("dynamic", Some(label)) => label.text.clone(),
        _ => block.kind.clone(),
    });
    content.attributes.iter().map(|attribute| attribute.name.clone()).chain(blocks).collect()
}

/// The members of a body that may hold any argument, and no block.
pub(crate) fn only_attributes(body: &Body, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
    let content = body.content(&|_| Expect::Attribute, diagnostics);
    for Block { kind, header, .. } in &content.blocks {
        diagnostics.push(wrong_member(MemberKind::Block, kind, header, vec![kind]));
    }
    content.attributes
}

/// The text of a quoted string, where early releases of the language wanted one.
pub(crate) fn legacy_string(expr: &Expr) -> Option<String> {
    evaluate(expr, &Constant::default()).ok()?.as_str().map(Into::into)
}

pub(crate) fn duplicate(what: &str, first: &Span, second: &Span) -> Diagnostic {
    let detail = format!("There is already one at {first}. Remove or rename one of the two.");
    Diagnostic::error(Code::Duplicate, format!("Duplicate {what}"), detail)
        .at(second)
        .also_at(first, "The first one")
}

/// The error for a block that lacks a required argument.
pub fn missing_argument(name: &str, header: &Span) -> Diagnostic {
    let detail = format!("This block needs the argument {name:?}.");
    Diagnostic::error(Code::InvalidConfiguration, "Missing required argument", detail).at(header)
}

/// The error for an argument or a block that has no place where it stands. `allowed` names the
/// members that have.
pub fn wrong_member(
    kind: MemberKind,
    name: &str,
    span: &Span,
    allowed: Vec<impl AsRef<str>>,
) -> Diagnostic {
    let is_other_kind = allowed.iter().any(|allowed| allowed.as_ref() == name);
    let hint = match kind {
        _ if !is_other_kind => did_you_mean(name, allowed),
        MemberKind::Argument => format!(" It is a block: write {name} {{ ... }}, with no \"=\"."),
        MemberKind::Block => format!(" It is an argument: write {name} = ..."),
    };
    let detail = format!("No {kind} named {name:?} belongs here.{hint}");
    Diagnostic::error(Code::InvalidConfiguration, format!("Unsupported {kind}"), detail).at(span)
}

/// The error for a block that should have had `wanted` labels.
pub fn wrong_labels(block: &Block, wanted: usize) -> Diagnostic {
    let count = ["no labels", "one label", "two labels"].get(wanted).unwrap_or(&"more labels");
    let detail = format!("A {} block takes {count}.", block.kind);
    Diagnostic::error(Code::InvalidConfiguration, "Wrong number of labels", detail)
        .at(&block.header)
}

/// The label at `position`, which must be a valid name.
pub(crate) fn name_label(
    block: &Block,
    position: usize,
    diagnostics: &mut Diagnostics,
) -> Option<Text> {
    let label = block.labels.get(position)?;
    if !trueform_lang::is_identifier(&label.text) {
        let detail = "A name starts with a letter or underscore, and goes on with letters, \
                      digits, underscores and dashes.";
        let summary = format!("Invalid name for a {} block", block.kind);
        let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
        diagnostics.push(error.at(&label.span));
        return None;
    }
    Some(label.text.clone())
}
