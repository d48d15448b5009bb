//! Reading a block whose members the language fixes.

use trueform_lang::{Attribute, Block, Body, Constant, Expect, Expr, Traversal, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Type, Value, convert};

use crate::suggest::did_you_mean;

/// The members that one kind of block may have.
pub(super) struct Shape {
    pub(super) attributes: &'static [&'static str],
    /// Each block type, and how many labels it takes.
    pub(super) blocks: &'static [(&'static str, usize)],
}

impl Shape {
    fn labels(&self, kind: &str) -> Option<usize> {
        self.blocks.iter().find(|(name, _)| *name == kind).map(|(_, labels)| *labels)
    }

    fn names(&self) -> Vec<&'static str> {
        self.attributes.iter().copied().chain(self.blocks.iter().map(|(name, _)| *name)).collect()
    }
}

/// The members of one body that fit a [`Shape`].
pub(super) struct Reader<'d> {
    attributes: Vec<Attribute>,
    blocks: Vec<Block>,
    header: Span,
    pub(super) diagnostics: &'d mut Diagnostics,
}

impl<'d> Reader<'d> {
    /// Reads `block`, and reports every member that `shape` lacks.
    pub(super) fn strict(block: &Block, shape: &Shape, diagnostics: &'d mut Diagnostics) -> Self {
        Self::read(&block.body, &block.header, shape, true, diagnostics)
    }

    /// Reads the members that `shape` has, and gives back the others.
    pub(super) fn partial(
        block: &Block,
        shape: &Shape,
        diagnostics: &'d mut Diagnostics,
    ) -> (Self, Body) {
        let reader = Self::read(&block.body, &block.header, shape, false, diagnostics);
        (reader, block.body.without(&shape.names()))
    }

    pub(super) fn read(
        body: &Body,
        header: &Span,
        shape: &Shape,
        is_strict: bool,
        diagnostics: &'d mut Diagnostics,
    ) -> Self {
        let expect = |name: &str| match shape.labels(name) {
            Some(labels) => Expect::Block { labels },
            None => Expect::Attribute,
        };
        let (mut content, said) = body.content(&expect);
        diagnostics.extend(said);
        content.attributes.retain(|Attribute { name, name_span, .. }| {
            let fits = shape.attributes.contains(&&**name);
            if !fits && (is_strict || shape.labels(name).is_some()) {
                diagnostics.push(wrong_member("argument", name, name_span, shape.names()));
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
                if is_strict || shape.attributes.contains(&&*block.kind) {
                    let Block { kind, header, .. } = block;
                    diagnostics.push(wrong_member("block", kind, header, shape.names()));
                }
                false
            }
        });
        let header = header.clone();
        Self { attributes: content.attributes, blocks: content.blocks, header, diagnostics }
    }

    pub(super) fn error(&mut self, summary: &str, detail: impl Into<String>, span: &Span) {
        self.diagnostics
            .push(Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(span));
    }

    pub(super) fn expr(&self, name: &str) -> Option<Expr> {
        self.attributes.iter().find(|found| &*found.name == name).map(|found| found.value.clone())
    }

    pub(super) fn required(&mut self, name: &str) -> Option<Expr> {
        let found = self.expr(name);
        if found.is_none() {
            let detail = format!("This block needs the argument {name:?}.");
            self.error("Missing required argument", detail, &self.header.clone());
        }
        found
    }

    /// A literal argument of type `ty`. Null counts as absent.
    fn constant(&mut self, name: &str, ty: &Type) -> Option<(Value, Span)> {
        let expr = self.expr(name)?;
        let value = self.diagnostics.take(evaluate(&expr, &Constant::default()))?;
        let value = convert(&value, ty).map_err(|error| {
            Diagnostic::error(
                Code::InvalidValue,
                format!("Invalid value for {name}"),
                format!("Here {error}."),
            )
            .at(expr.span())
        });
        Some((self.diagnostics.take(value)?, expr.span().clone()))
    }

    pub(super) fn flag(&mut self, name: &str) -> Option<bool> {
        self.constant(name, &Type::Bool)?.0.as_bool()
    }

    pub(super) fn text(&mut self, name: &str) -> Option<(String, Span)> {
        let (value, span) = self.constant(name, &Type::String)?;
        Some((value.as_str()?.into(), span))
    }

    /// An argument that is one of a few bare words.
    pub(super) fn keyword(&mut self, name: &str, allowed: &[&'static str]) -> Option<&'static str> {
        let expr = self.expr(name)?;
        let word = expr.as_keyword().or_else(|| legacy_string(&expr).map(Into::into));
        let found = allowed.iter().find(|allowed| word.as_deref() == Some(allowed));
        if found.is_none() {
            let detail = format!("Write {}.", allowed.join(" or "));
            self.error(&format!("Invalid value for {name}"), detail, expr.span());
        }
        found.copied()
    }

    /// The elements of an argument that must be written as a list.
    pub(super) fn list(&mut self, name: &str) -> Vec<Expr> {
        let Some(expr) = self.expr(name) else { return Vec::new() };
        expr.as_list().unwrap_or_else(|| {
            let detail = "Write a list in brackets here. It cannot be computed.";
            self.error(&format!("Invalid value for {name}"), detail, expr.span());
            Vec::new()
        })
    }

    /// An argument that is a list of plain references.
    pub(super) fn traversals(&mut self, name: &str) -> Vec<Traversal> {
        let items = self.list(name).into_iter().filter_map(|item| {
            let found = item.as_traversal().or_else(|| quoted_traversal(&item));
            if found.is_none() {
                let detail = "Each element must be a plain reference, with nothing computed.";
                self.error(&format!("Invalid value for {name}"), detail, item.span());
            }
            found
        });
        items.collect()
    }

    pub(super) fn blocks(&self, kind: &str) -> Vec<Block> {
        self.blocks.iter().filter(|block| &*block.kind == kind).cloned().collect()
    }

    pub(super) fn into_blocks(self) -> Vec<Block> {
        self.blocks
    }

    /// A block type that may appear at most once.
    pub(super) fn single(&mut self, kind: &str) -> Option<Block> {
        let mut blocks = self.blocks(kind).into_iter();
        let first = blocks.next()?;
        for extra in blocks {
            self.diagnostics.push(duplicate(
                &format!("{kind} block"),
                &first.header,
                &extra.header,
            ));
        }
        Some(first)
    }

    /// Reports any use of a member that the language has and trueform does not.
    pub(super) fn refuse(&mut self, name: &str, detail: &str) {
        let attribute = self.expr(name).map(|expr| expr.span().clone());
        for span in attribute.into_iter().chain(self.blocks(name).into_iter().map(|b| b.header)) {
            self.error(&format!("trueform does not support {name:?}"), detail, &span);
        }
    }
}

/// The text of a quoted string, where early releases of the language wanted one.
pub(super) fn legacy_string(expr: &Expr) -> Option<String> {
    evaluate(expr, &Constant::default()).ok()?.as_str().map(Into::into)
}

/// A reference in quotes, which early releases wanted and Terraform still accepts.
pub(super) fn quoted_traversal(expr: &Expr) -> Option<Traversal> {
    let source = trueform_value::Source::new("", legacy_string(expr)?);
    let parsed = trueform_lang::parse_expression(&source).ok()?.as_traversal()?;
    Some(Traversal { span: expr.span().clone(), ..parsed })
}

pub(super) fn duplicate(what: &str, first: &Span, second: &Span) -> Diagnostic {
    let detail = format!("There is already one at {first}. Remove or rename one of the two.");
    Diagnostic::error(Code::Duplicate, format!("Duplicate {what}"), detail).at(second)
}

/// An argument or block (`form`) that has no place where it stands.
pub(crate) fn wrong_member(
    form: &str,
    name: &str,
    span: &Span,
    allowed: Vec<impl AsRef<str>>,
) -> Diagnostic {
    let hint = match (allowed.iter().any(|allowed| allowed.as_ref() == name), form) {
        (true, "argument") => format!(" It is a block: write {name} {{ ... }}, with no \"=\"."),
        (true, _) => format!(" It is an argument: write {name} = ..."),
        (false, _) => did_you_mean(name, allowed),
    };
    let detail = format!("No {form} named {name:?} belongs here.{hint}");
    Diagnostic::error(Code::InvalidConfiguration, format!("Unsupported {form}"), detail).at(span)
}

pub(crate) fn wrong_labels(block: &Block, wanted: usize) -> Diagnostic {
    let count = ["no labels", "one label", "two labels"].get(wanted).unwrap_or(&"more labels");
    let detail = format!("A {} block takes {count}.", block.kind);
    Diagnostic::error(Code::InvalidConfiguration, "Wrong number of labels", detail)
        .at(&block.header)
}

/// The label at `position`, which must be a valid name.
pub(super) fn name_label(
    block: &Block,
    position: usize,
    diagnostics: &mut Diagnostics,
) -> Option<trueform_value::Text> {
    let label = block.labels.get(position)?;
    if !trueform_lang::is_identifier(&label.text) {
        let detail = "A name starts with a letter or underscore, and goes on with letters, \
                      digits, underscores and dashes.";
        let summary = format!("Invalid name for a {} block", block.kind);
        diagnostics
            .push(Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(&label.span));
        return None;
    }
    Some(label.text.clone())
}
