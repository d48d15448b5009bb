//! `moved`, `removed` and `import` blocks.

use trueform_lang::{Block, Expr, PathPart};
use trueform_state::{BlockAddress, Mode, Target};
use trueform_value::{Diagnostics, Span, Step, Text};

use super::{ProviderName, Provisioner};
use crate::reader::{Reader, Shape};

/// A `moved` block. Its addresses are relative to its module.
#[derive(Debug)]
pub struct Moved {
    /// The old address.
    pub from: Target,
    /// The new one.
    pub to: Target,
    /// Its header.
    pub span: Span,
}

impl Moved {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<Moved> {
        const SHAPE: Shape = Shape { attributes: &["from", "to"], blocks: &[] };
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        let from = read_target(&mut reader, "from");
        let to = read_target(&mut reader, "to");
        // Both are read first, so that a fault in each is reported.
        let (from, to) = from.zip(to)?;
        let mode = |target: &Target| target.resource.as_ref().map(|(name, _)| name.mode);
        if mode(&from) != mode(&to) {
            let detail =
                "A resource moves to a resource of the same mode, and a module to a module.";
            reader.error("Invalid move", detail, &block.header);
            return None;
        }
        Some(Moved { from, to, span: block.header.clone() })
    }
}

/// A `removed` block.
#[derive(Debug)]
pub struct Removed {
    /// The resource or module call that is gone, relative to this block's module.
    pub from: Target,
    /// Whether its objects are deleted, rather than forgotten.
    pub destroy: bool,
    /// What runs before each is deleted.
    pub provisioners: Vec<Provisioner>,
    /// Its header.
    pub span: Span,
}

impl Removed {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<Removed> {
        const SHAPE: Shape = Shape {
            attributes: &["from"],
            blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0)],
        };
        const LIFECYCLE: Shape = Shape { attributes: &["destroy"], blocks: &[] };
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        let from = read_target(&mut reader, "from")?;
        let is_managed = from.resource.as_ref().is_none_or(|(name, _)| name.mode == Mode::Managed);
        if from.has_keys() || !is_managed {
            let detail = "Name a whole managed resource or module call, with no instance keys.";
            reader.error("Invalid address for from", detail, &block.header);
        }
        let provisioners = Provisioner::read_all(&mut reader);
        for provisioner in &provisioners {
            if provisioner.on_destroy && from.resource.is_some() {
                continue;
            }
            let detail = "A removed block may have provisioners only for a resource, and only \
                          with when = destroy.";
            reader.error("Provisioner is not allowed here", detail, &provisioner.span);
        }
        let lifecycle = reader.single("lifecycle");
        let destroy = lifecycle
            .and_then(|block| Reader::strict(&block, &LIFECYCLE, diagnostics).flag("destroy"));
        let span = block.header.clone();
        Some(Removed { from, destroy: destroy.unwrap_or(true), provisioners, span })
    }
}

/// An `import` block.
#[derive(Debug)]
pub struct Import {
    /// The block that `to` is an instance of.
    pub block: BlockAddress,
    /// The address, whose keys may be computed.
    pub to: (Text, Vec<PathPart>),
    /// The address, if its keys are constants.
    pub(crate) fixed_address: Option<Target>,
    /// The object's `id`, or its `identity`.
    pub key: Expr,
    /// Whether `key` is an identity.
    pub is_identity: bool,
    /// One import for each element.
    pub for_each: Option<Expr>,
    /// Its `provider` argument.
    pub provider: Option<ProviderName>,
    /// The provider to use because the root module has no such resource block.
    pub own_provider: Option<ProviderName>,
    /// Its header.
    pub span: Span,
}

impl Import {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<Import> {
        const SHAPE: Shape =
            Shape { attributes: &["to", "id", "identity", "for_each", "provider"], blocks: &[] };
        let mut reader = Reader::strict(block, &SHAPE, diagnostics);
        let to = reader.required("to")?;
        let target = to.as_path().and_then(|path| Some((block_of(&path)?, path)));
        let Some((address, path)) = target else {
            let detail = "Name one instance of a managed resource. Only its keys may be computed, from for_each.";
            reader.error("Invalid address for to", detail, to.span());
            return None;
        };
        let (key, is_identity) = match (reader.expr("id"), reader.expr("identity")) {
            (Some(id), None) => (id, false),
            (None, Some(identity)) => (identity, true),
            _ => {
                reader.error("Invalid import", "Give either id or identity.", &block.header);
                return None;
            }
        };
        let for_each = reader.expr("for_each");
        let mut fixed_address = None;
        if to.as_traversal().is_some() {
            fixed_address = read_target(&mut reader, "to");
        } else if for_each.is_some() {
            check_import_keys(&path.1, &mut reader);
        } else {
            let detail = "A key here must be a constant. To work one out, use for_each.";
            reader.error("Invalid address for to", detail, to.span());
        }
        Some(Import {
            block: address,
            fixed_address,
            to: path,
            key,
            is_identity,
            for_each,
            provider: reader.expr("provider").and_then(|it| ProviderName::read(&it, &mut reader)),
            own_provider: None,
            span: block.header.clone(),
        })
    }
}

/// As in Terraform, a key is made of constants and `each`, with no function.
fn check_import_keys(parts: &[PathPart], reader: &mut Reader<'_>) {
    for part in parts {
        if let PathPart::Index(key) = part
            && (key.has_calls() || key.references().iter().any(|it| &*it.root != "each"))
        {
            let detail = "A key here may use only constants and `each`. Work it out in for_each.";
            reader.error("Invalid address for to", detail, key.span());
        }
    }
}

fn block_of((root, parts): &(Text, Vec<PathPart>)) -> Option<BlockAddress> {
    let names = parts.iter().filter_map(|part| match part {
        PathPart::Attr(name) => Some(name),
        PathPart::Index(_) => None,
    });
    let steps: Vec<_> = [root].into_iter().chain(names).cloned().map(Step::Attr).collect();
    let block = Target::from_steps(&steps).ok()?.instance()?.block();
    (block.resource.mode == Mode::Managed).then_some(block)
}

fn read_target(reader: &mut Reader<'_>, name: &str) -> Option<Target> {
    let expr = reader.required(name)?;
    let target = match expr.as_traversal() {
        Some(traversal) => {
            let root = Step::Attr(traversal.root);
            let steps: Vec<_> = [root].into_iter().chain(traversal.steps).collect();
            Target::from_steps(&steps).map_err(|fault| fault.to_string())
        }
        None => Err("nothing in it may be computed".into()),
    };
    let report = |rule| {
        let detail = format!("Name a resource or a module call: {rule}.");
        reader.error(&format!("Invalid address for {name}"), detail, expr.span());
    };
    target.map_err(report).ok()
}
