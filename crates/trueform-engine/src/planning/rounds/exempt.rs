//! The objects that may be deleted although one that waits depends on them.

use crate::program::{NodeId, Program};

/// Whether the objects of `node` are only values in the state, such as a generated password or key.
/// Deleting one removes nothing that another object could be using.
pub(super) fn is_only_in_state(program: &Program<'_>, node: NodeId) -> bool {
    let Some(resource) = program.resource(node) else { return false };
    let source = &resource.provider.source;
    matches!(&*source.namespace, "hashicorp" | "opentofu")
        && matches!(&*source.name, "random" | "tls")
        && !resource.provisioners.iter().any(|provisioner| provisioner.config.on_destroy)
}
