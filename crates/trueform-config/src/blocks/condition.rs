//! Conditions, and `check` blocks.

use trueform_lang::{Block, Expr, Traversal};
use trueform_state::Mode;
use trueform_value::{Diagnostics, Span, Step, Text};

use super::Resource;
use crate::reader::{Reader, Shape, name_label};

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Debug)]
pub struct Condition {
    /// What must be true.
    pub condition: Expr,
    /// What to say if it is not.
    pub message: Expr,
}

impl Condition {
    /// The blocks of one kind. Each must refer to something, or its result could never vary.
    pub(crate) fn read_all(parent: &mut Reader<'_>, kind: &str) -> Vec<Condition> {
        let all = Self::read_blocks(parent, kind);
        for Condition { condition, .. } in &all {
            if condition.references().is_empty() {
                let detail = "It refers to no variable, resource or other value, so it guards \
                              nothing. If a name in it is in quotes, take them away.";
                parent.error("Condition tests nothing", detail, condition.span());
            }
        }
        all
    }

    /// The `validation` blocks of a variable. Each must refer to it.
    pub(crate) fn read_validations(parent: &mut Reader<'_>, variable: &str) -> Vec<Condition> {
        let all = Self::read_blocks(parent, "validation");
        let is_own = |reference: &Traversal| {
            &*reference.root == "var"
                && matches!(reference.steps.first(), Some(Step::Attr(name)) if **name == *variable)
        };
        for Condition { condition, .. } in &all {
            if !condition.references().iter().any(is_own) {
                let detail = format!("It must refer to var.{variable}, or it accepts any value.");
                parent.error("Validation does not test its variable", detail, condition.span());
            }
        }
        all
    }

    fn read_blocks(parent: &mut Reader<'_>, kind: &str) -> Vec<Condition> {
        const SHAPE: Shape = Shape { attributes: &["condition", "error_message"], blocks: &[] };
        let conditions = parent.blocks(kind).into_iter().filter_map(|block| {
            let mut reader = Reader::strict(&block, &SHAPE, parent.diagnostics);
            let condition = reader.required("condition");
            let message = reader.required("error_message");
            Some(Condition { condition: condition?, message: message? })
        });
        conditions.collect()
    }
}

/// Assertions that only warn when they fail.
#[derive(Debug)]
pub struct Check {
    /// Its label.
    pub name: Text,
    /// Its `assert` blocks.
    pub assertions: Vec<Condition>,
    /// Its header.
    pub span: Span,
}

impl Check {
    /// The check, and its own data source if it has one.
    pub(crate) fn read(
        block: &Block,
        diagnostics: &mut Diagnostics,
    ) -> Option<(Check, Option<Resource>)> {
        const SHAPE: Shape = Shape { attributes: &[], blocks: &[("assert", 0), ("data", 2)] };
        let name = name_label(block, 0, diagnostics)?;
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        if reader.blocks("assert").is_empty() {
            reader.error("Empty check", "A check needs at least one assert block.", &block.header);
        }
        let data = reader.single("data").and_then(|data| {
            Resource::read(Mode::Data, &data, std::slice::from_ref(&data), reader.diagnostics)
        });
        if let Some(expr) = data.as_ref().and_then(|data| data.repetition.expr()) {
            let detail = "A check's own data source has exactly one instance.";
            reader.error("Repetition is not allowed here", detail, expr.span());
        }
        let data = data.map(|data| Resource { check: Some(name.clone()), ..data });
        let assertions = Condition::read_all(&mut reader, "assert");
        Some((Check { name, assertions, span: block.header.clone() }, data))
    }
}
