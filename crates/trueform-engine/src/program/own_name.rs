//! Where a resource's provisioners name that resource, as well as saying `self`.

use std::collections::BTreeMap;

use trueform_lang::Traversal;
use trueform_state::InstanceKey;
use trueform_value::{Span, Step};

use super::{Program, Referent, ResourceNode};
use crate::config::Repetition;

/// The instances of its own block that a provisioner reads.
#[derive(Default)]
pub(crate) struct OwnReferences {
    /// A reference that may reach any of them.
    pub(crate) whole: Option<Span>,
    /// Those that it names by a constant key. Each is applied before the others.
    pub(crate) keys: BTreeMap<InstanceKey, Span>,
}

impl ResourceNode<'_> {
    /// The instance that a reference picks, where `steps` are those after the block's name.
    pub(crate) fn key_in(&self, steps: &[Step]) -> Option<InstanceKey> {
        let [Step::Index(key), ..] = steps else { return None };
        match (&self.config.repetition, InstanceKey::from_value(key)?) {
            (Repetition::Count(_), key @ InstanceKey::Index(_))
            | (Repetition::ForEach(_), key @ InstanceKey::Key(_)) => Some(key),
            _ => None,
        }
    }
}

impl Program<'_> {
    pub(super) fn own_references(&self, node: usize) -> OwnReferences {
        let mut own = OwnReferences::default();
        let Some(resource) = self.resource(node) else { return own };
        let mut note = |reference: Traversal| {
            if let Ok((Referent::Node(named), used)) =
                self.lookup(self.nodes[node].module, &reference)
                && named == node
            {
                match resource.key_in(&reference.steps[used..]) {
                    Some(key) => own.keys.entry(key).or_insert(reference.span),
                    None => own.whole.get_or_insert(reference.span),
                };
            }
        };
        for (_, template) in &resource.provisioners {
            template.visit(&mut Vec::new(), &mut |expr, _| {
                expr.references().into_iter().for_each(&mut note);
            });
        }
        own
    }
}
