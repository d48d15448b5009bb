//! Bodies: the attributes and blocks of a file or a block, whichever syntax they are written in.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Diagnostics, Span};

use super::ast::Expr;
use super::json_body::json_content;
use crate::{Text, error};

/// The inside of a file or a block. Clones share one tree.
#[derive(Clone)]
pub struct Body(Arc<(Repr, Span)>);

enum Repr {
    Native(Content),
    Json(Expr),
    Without(Body, Vec<Text>),
    Overlay { base: Body, over: Body },
}

/// What a name stands for. JSON syntax cannot tell by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// An attribute.
    Attribute,
    /// A type of block.
    Block {
        /// How many labels such a block has.
        labels: usize,
    },
}

/// What a [`Body`] holds, in the order it is written.
#[derive(Clone, Debug, Default)]
pub struct Content {
    /// No two have the same name.
    pub attributes: Vec<Attribute>,
    /// The blocks of every type.
    pub blocks: Vec<Block>,
}

/// `NAME = VALUE`.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// The name.
    pub name: Text,
    /// Where the name is written.
    pub name_span: Span,
    /// The value.
    pub value: Expr,
}

/// `KIND LABEL... { BODY }`.
#[derive(Clone, Debug)]
pub struct Block {
    /// The block's type.
    pub kind: Text,
    /// The labels.
    pub labels: Vec<Label>,
    /// Where the type and the labels are written.
    pub header: Span,
    /// What is between the braces.
    pub body: Body,
}

/// A label of a [`Block`].
#[derive(Clone, Debug)]
pub struct Label {
    /// Without quotes or escapes.
    pub text: Text,
    /// Where it is written.
    pub span: Span,
}

impl Body {
    /// A body that holds nothing.
    pub fn empty(span: Span) -> Self {
        Self::native(Content::default(), span)
    }

    pub(super) fn native(content: Content, span: Span) -> Self {
        Self(Arc::new((Repr::Native(content), span)))
    }

    pub(super) fn json(value: &Expr) -> Self {
        Self(Arc::new((Repr::Json(value.clone()), value.span().clone())))
    }

    /// Where the body is written. An overlaid body is where its base is.
    pub fn span(&self) -> &Span {
        &self.0.1
    }

    /// Everything the body holds; the caller rejects what it does not know. Only JSON syntax
    /// consults `expect`, so the caller also checks each item's kind and count of labels.
    pub fn content(
        &self,
        expect: &dyn Fn(&str) -> Expect,
        diagnostics: &mut Diagnostics,
    ) -> Content {
        self.visible_content(expect, &|_| true, diagnostics)
    }

    /// The body without the attributes and blocks of these names.
    pub fn without(&self, names: &[&str]) -> Self {
        let may_hold = |name: &str| match &self.0.0 {
            Repr::Native(Content { attributes, blocks }) => {
                attributes.iter().any(|attribute| &*attribute.name == name)
                    || blocks.iter().any(|block| &*block.kind == name)
            }
            _ => true,
        };
        let names: Vec<Text> =
            names.iter().filter(|name| may_hold(name)).map(|&name| name.into()).collect();
        if names.is_empty() {
            return self.clone();
        }
        Self(Arc::new((Repr::Without(self.clone(), names), self.span().clone())))
    }

    /// The body as an override file changes it: an attribute of `over` replaces the one of its
    /// name, and blocks of a type replace all of that type. A `dynamic` block has the type that
    /// its label names.
    pub fn overlay(&self, over: &Self) -> Self {
        let overlay = Repr::Overlay { base: self.clone(), over: over.clone() };
        Self(Arc::new((overlay, self.span().clone())))
    }

    fn visible_content(
        &self,
        expect: &dyn Fn(&str) -> Expect,
        visible: &dyn Fn(&str) -> bool,
        errors: &mut Diagnostics,
    ) -> Content {
        match &self.0.0 {
            Repr::Native(Content { attributes, blocks }) => Content {
                attributes: attributes
                    .iter()
                    .filter(|attribute| visible(&attribute.name))
                    .cloned()
                    .collect(),
                blocks: blocks.iter().filter(|block| visible(&block.kind)).cloned().collect(),
            },
            Repr::Json(value) => json_content(value, expect, visible, errors),
            Repr::Without(body, hidden) => {
                let visible =
                    |name: &str| !hidden.iter().any(|other| **other == *name) && visible(name);
                body.visible_content(expect, &visible, errors)
            }
            Repr::Overlay { base, over } => {
                let base = base.visible_content(expect, visible, errors);
                overlaid(base, over.visible_content(expect, visible, errors))
            }
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({:?})", self.span())
    }
}

fn overlaid(mut base: Content, over: Content) -> Content {
    fn effective_type(block: &Block) -> &str {
        match (&*block.kind, block.labels.as_slice()) {
            ("dynamic", [label]) => &label.text,
            (kind, _) => kind,
        }
    }
    let replaced: HashSet<&str> = over.blocks.iter().map(effective_type).collect();
    base.blocks.retain(|block| !replaced.contains(effective_type(block)));
    base.blocks.extend(over.blocks);

    let places: HashMap<Text, usize> =
        base.attributes.iter().map(|attribute| attribute.name.clone()).zip(0..).collect();
    for attribute in over.attributes {
        match places.get(&attribute.name) {
            Some(&place) => base.attributes[place] = attribute,
            None => base.attributes.push(attribute),
        }
    }
    base
}

pub(super) fn duplicate_attribute(attribute: &Attribute, first: &Span) -> Diagnostic {
    let detail = format!("{:?} is already set at {first}. Remove one of the two.", attribute.name);
    error(Code::Duplicate, "Duplicate argument", detail, &attribute.name_span)
}
