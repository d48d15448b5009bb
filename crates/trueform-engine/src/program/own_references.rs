//! Where a resource's provisioners name that resource, as well as saying `self`.

use std::collections::BTreeMap;

use trueform_config::Resolved;
use trueform_state::InstanceKey;
use trueform_value::Span;

use super::{NodeId, Program, Referent};

/// The instances of its own block that a provisioner reads.
#[derive(Default)]
pub(crate) struct OwnReferences {
    /// A reference that may reach any of them.
    pub(crate) whole: Option<Span>,
    /// Those that it names by a constant key. Each is applied before the others.
    pub(crate) keys: BTreeMap<InstanceKey, Span>,
}

impl OwnReferences {
    pub(super) fn of(program: &Program<'_>, node: NodeId) -> Self {
        let mut own = Self::default();
        let Some(resource) = program.resource(node) else { return own };
        let mut references = Vec::new();
        for provisioner in &resource.provisioners {
            provisioner.template.visit(&mut |expr, _| references.extend(expr.references()));
        }
        for reference in &references {
            if let Ok(Resolved { referent: Referent::Node(named), rest }) =
                program.resolve(program.nodes[node].module, reference)
                && named == node
            {
                let span = reference.span.clone();
                match resource.config.repetition.split_key(rest) {
                    Some((key, _)) => own.keys.entry(key).or_insert(span),
                    None => own.whole.get_or_insert(span),
                };
            }
        }
        own
    }
}
