//! `module` blocks, and the repetition that they share with resources.

use std::collections::BTreeMap;

use trueform_lang::{Attribute, Block, Expr, Traversal};
use trueform_state::InstanceKey;
use trueform_value::{Diagnostics, Span, Step, Text};

use super::ProviderName;
use crate::reader::{Reader, Shape, duplicate, name_label, only_attributes};

const SHAPE: Shape = Shape {
    attributes: &[
        "source",
        "version",
        "count",
        "for_each",
        "depends_on",
        "providers",
        "ignore_nested_deprecations",
    ],
    blocks: &[("_", 0)],
};

/// Whether a `module` block could not set a variable of this name.
pub(super) fn is_reserved(variable: &str) -> bool {
    SHAPE.attributes.contains(&variable)
        || ["lifecycle", "locals", "provider", "_"].contains(&variable)
}

/// How many instances a block has.
#[derive(Debug)]
pub enum Repetition {
    /// One.
    Single,
    /// One for each index below `count`.
    Count(Expr),
    /// One for each key of `for_each`.
    ForEach(Expr),
}

impl Repetition {
    pub(crate) fn read(reader: &mut Reader<'_>) -> Repetition {
        match (reader.expr("count"), reader.expr("for_each")) {
            (None, None) => Repetition::Single,
            (Some(count), None) => Repetition::Count(count),
            (count, Some(for_each)) => {
                if let Some(count) = count {
                    let detail = "A block may have one of the two. Remove the other.";
                    reader.error("Both count and for_each", detail, count.span());
                }
                Repetition::ForEach(for_each)
            }
        }
    }

    /// The expression of `count` or `for_each`.
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Repetition::Single => None,
            Repetition::Count(expr) | Repetition::ForEach(expr) => Some(expr),
        }
    }

    /// The instance that the first of `steps` picks, and the steps after it. `None` unless that
    /// step is a key of the kind that this block's instances have.
    pub fn split_key<'s>(&self, steps: &'s [Step]) -> Option<(InstanceKey, &'s [Step])> {
        let [Step::Index(key), rest @ ..] = steps else { return None };
        match (self, InstanceKey::from_value(key)?) {
            (Repetition::Count(_), key @ InstanceKey::Index(_))
            | (Repetition::ForEach(_), key @ InstanceKey::Key(_)) => Some((key, rest)),
            _ => None,
        }
    }
}

/// A `module` block.
#[derive(Debug)]
pub struct ModuleCall {
    /// Its label.
    pub name: Text,
    /// Where the module comes from.
    pub source: Expr,
    /// The constraint on a registry module's version.
    pub version: Option<Expr>,
    /// How many instances it has.
    pub repetition: Repetition,
    /// What everything inside must wait for.
    pub depends_on: Vec<Traversal>,
    /// The caller's provider configuration for each of the module's own names.
    pub providers: BTreeMap<ProviderName, (ProviderName, Span)>,
    /// Whether the use of deprecated values inside the module draws no warning.
    pub ignores_nested_deprecations: bool,
    /// The values of the module's variables.
    pub arguments: BTreeMap<Text, Attribute>,
    /// Its header.
    pub span: Span,
}

impl ModuleCall {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<ModuleCall> {
        let name = name_label(block, 0, diagnostics)?;
        let (mut reader, rest) = Reader::partial(block, &SHAPE, diagnostics);
        let source = reader.required("source")?;
        let arguments = only_attributes(&rest, reader.diagnostics);
        Some(ModuleCall {
            name,
            source,
            version: reader.expr("version"),
            repetition: Repetition::read(&mut reader),
            depends_on: reader.traversals("depends_on"),
            providers: read_providers(&mut reader),
            ignores_nested_deprecations: reader.flag("ignore_nested_deprecations").unwrap_or(false),
            arguments: arguments.into_iter().map(|it| (it.name.clone(), it)).collect(),
            span: block.header.clone(),
        })
    }
}

fn read_providers(reader: &mut Reader<'_>) -> BTreeMap<ProviderName, (ProviderName, Span)> {
    let Some(expr) = reader.expr("providers") else { return BTreeMap::new() };
    let pairs = expr.as_map().unwrap_or_else(|| {
        let detail = "Write a map such as { aws = aws.west }.";
        reader.error("Invalid value for providers", detail, expr.span());
        Vec::new()
    });
    let mut providers = BTreeMap::new();
    for (key, value) in &pairs {
        let inner = ProviderName::read(key, reader);
        let outer = ProviderName::read(value, reader);
        let (Some(inner), Some(outer)) = (inner, outer) else { continue };
        let what = format!("entry for {inner}");
        if let Some((_, first)) = providers.insert(inner, (outer, value.span().clone())) {
            reader.diagnostics.push(duplicate(&what, &first, value.span()));
        }
    }
    providers
}
