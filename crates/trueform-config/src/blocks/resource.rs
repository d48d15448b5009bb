//! `resource`, `data` and `ephemeral` blocks.

use trueform_lang::{Block, Body, Expr, Traversal};
use trueform_state::{Mode, ResourceName};
use trueform_value::{Diagnostics, Path, Span, Step, Text};

use super::lifecycle_layers;
use super::{Condition, ProviderName, Repetition};
use crate::reader::{Reader, Shape, name_label};

const SHAPE: Shape = Shape {
    attributes: &["count", "for_each", "provider", "depends_on"],
    blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0), ("_", 0)],
};

/// A resource block of any mode.
#[derive(Debug)]
pub struct Resource {
    /// Its keyword and labels.
    pub name: ResourceName,
    /// The provider configuration that it uses.
    pub provider: ProviderName,
    /// Whether it has a `provider` argument.
    pub names_provider: bool,
    /// How many instances it has.
    pub repetition: Repetition,
    /// What it must also wait for.
    pub depends_on: Vec<Traversal>,
    /// Its `lifecycle` block.
    pub lifecycle: Lifecycle,
    /// Its `provisioner` blocks, in order.
    pub provisioners: Vec<Provisioner>,
    /// The check that it belongs to, and that alone may refer to it.
    pub check: Option<Text>,
    /// The arguments and blocks that its provider defines.
    pub body: Body,
    /// Its header.
    pub span: Span,
}

impl Resource {
    /// `block` is all the `layers` merged.
    pub(crate) fn read(
        mode: Mode,
        block: &Block,
        layers: &[Block],
        diagnostics: &mut Diagnostics,
    ) -> Option<Resource> {
        let type_name = name_label(block, 0, diagnostics);
        let name = name_label(block, 1, diagnostics);
        let name = ResourceName { mode, type_name: type_name?, name: name? };
        let (mut reader, body) = Reader::partial(block, &SHAPE, diagnostics);
        let mut lifecycle = reader.single("lifecycle");
        if layers.len() > 1 {
            lifecycle = merged_lifecycle(layers, reader.diagnostics);
        }
        let provider = reader.expr("provider").and_then(|it| ProviderName::read(&it, &mut reader));
        let provisioners = Provisioner::read_all(&mut reader);
        if let Some(first) = provisioners.first()
            && mode != Mode::Managed
        {
            let detail = "Only a resource block can have provisioners.";
            reader.error("Provisioner is not allowed here", detail, &first.span);
        }
        Some(Resource {
            names_provider: provider.is_some(),
            provider: provider.unwrap_or_else(|| ProviderName::implied_by(&name.type_name)),
            repetition: Repetition::read(&mut reader),
            depends_on: reader.traversals("depends_on"),
            lifecycle: match lifecycle {
                Some(block) => Lifecycle::read(mode, &block, diagnostics),
                None => Lifecycle::default(),
            },
            provisioners,
            check: None,
            name,
            body,
            span: block.header.clone(),
        })
    }
}

/// The `lifecycle` block of the first of `layers`, with those of the others laid over it.
fn merged_lifecycle(layers: &[Block], diagnostics: &mut Diagnostics) -> Option<Block> {
    let lifecycle_of = |layer: &Block| {
        // What is wrong with a layer is reported when the merged block is read.
        let mut ignored = Diagnostics::new();
        let (mut reader, _) = Reader::partial(layer, &SHAPE, &mut ignored);
        reader.single("lifecycle")
    };
    let (base, overrides) = layers.split_first()?;
    let mut merged = lifecycle_of(base);
    for over in overrides.iter().filter_map(lifecycle_of) {
        merged = Some(lifecycle_layers::merge(merged, over, diagnostics));
    }
    merged
}

/// A `lifecycle` block.
#[derive(Debug, Default)]
pub struct Lifecycle {
    /// A replacement makes the new object first.
    pub create_before_destroy: bool,
    /// A plan that deletes an instance is an error.
    pub prevent_destroy: bool,
    /// What keeps its stored value when the configuration changes.
    pub ignore_changes: IgnoreChanges,
    /// Resources, or their attributes, whose change replaces this one.
    pub replace_triggered_by: Vec<Expr>,
    /// Checked before each instance's arguments are evaluated.
    pub preconditions: Vec<Condition>,
    /// Checked afterwards, with `self`.
    pub postconditions: Vec<Condition>,
}

/// The value of `ignore_changes`.
#[derive(Debug)]
pub enum IgnoreChanges {
    /// Every argument.
    All,
    /// These parts.
    Paths(Vec<(Path, Span)>),
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        IgnoreChanges::Paths(Vec::new())
    }
}

impl Lifecycle {
    fn read(mode: Mode, block: &Block, diagnostics: &mut Diagnostics) -> Lifecycle {
        const MANAGED: Shape = Shape {
            attributes: &[
                "create_before_destroy",
                "prevent_destroy",
                "ignore_changes",
                "replace_triggered_by",
                "destroy",
                "enabled",
            ],
            blocks: &[("precondition", 0), ("postcondition", 0), ("action_trigger", 0)],
        };
        const OTHER: Shape =
            Shape { attributes: &[], blocks: &[("precondition", 0), ("postcondition", 0)] };
        let shape = if mode == Mode::Managed { &MANAGED } else { &OTHER };
        let mut reader = Reader::strict(block, shape, diagnostics);
        for name in ["destroy", "enabled", "action_trigger"] {
            reader.refuse(name, "Passing over it would give a plan that you did not ask for.");
        }
        let keyword = reader.expr("ignore_changes").and_then(|expr| expr.as_keyword());
        let ignore_changes = if keyword.as_deref() == Some("all") {
            IgnoreChanges::All
        } else {
            let paths = reader.traversals("ignore_changes").into_iter().map(|traversal| {
                let steps = [Step::Attr(traversal.root)].into_iter().chain(traversal.steps);
                (steps.collect(), traversal.span)
            });
            IgnoreChanges::Paths(paths.collect())
        };
        // In JSON syntax each is a string that spells a reference.
        let triggers = reader.list("replace_triggered_by").into_iter();
        Lifecycle {
            create_before_destroy: reader.flag("create_before_destroy").unwrap_or(false),
            prevent_destroy: reader.flag("prevent_destroy").unwrap_or(false),
            ignore_changes,
            replace_triggered_by: triggers.map(|it| it.as_code().unwrap_or(it)).collect(),
            preconditions: Condition::read_all(&mut reader, "precondition"),
            postconditions: Condition::read_all(&mut reader, "postcondition"),
        }
    }
}

/// A `local-exec` provisioner.
#[derive(Debug)]
pub struct Provisioner {
    /// It runs before a delete, rather than after a create.
    pub on_destroy: bool,
    /// Its failure is only a warning.
    pub may_fail: bool,
    /// Its command and settings.
    pub body: Body,
    /// Its header.
    pub span: Span,
}

impl Provisioner {
    pub(crate) fn read_all(parent: &mut Reader<'_>) -> Vec<Provisioner> {
        const SHAPE: Shape = Shape { attributes: &["when", "on_failure"], blocks: &[("_", 0)] };
        parent.refuse("connection", "The only provisioner is local-exec, which needs none.");
        let provisioners = parent.blocks("provisioner").into_iter().filter_map(|block| {
            let (mut reader, body) = Reader::partial(&block, &SHAPE, parent.diagnostics);
            let kind = &block.labels.first()?.text;
            if &**kind != "local-exec" {
                let summary = format!("trueform does not support the {kind:?} provisioner");
                reader.unsupported(summary, "The only provisioner is local-exec.", &block.header);
                return None;
            }
            Some(Provisioner {
                on_destroy: reader.keyword("when", &["create", "destroy"]) == Some("destroy"),
                may_fail: reader.keyword("on_failure", &["fail", "continue"]) == Some("continue"),
                body,
                span: block.header.clone(),
            })
        });
        provisioners.collect()
    }
}
