//! The node that a reference leads to.

use trueform_config::{self as config, Builtin, ModuleId};
use trueform_state::InstanceKey;

use super::{NodeId, Program};

#[derive(Clone, Debug)]
pub(crate) enum Referent {
    /// The value of a node in the same module instance.
    Node(NodeId),
    /// One output of one instance of a called module. Naming it does not wait for the rest.
    Output {
        module: ModuleId,
        key: InstanceKey,
        node: NodeId,
    },
    Builtin(Builtin),
    /// A block that got no node, because of an error that has been reported.
    Broken,
}

impl Referent {
    /// `named` is what the configuration makes of a reference in `module`.
    pub(super) fn new(program: &Program<'_>, module: ModuleId, named: config::Referent) -> Self {
        let modules = &program.modules;
        let referent = match named {
            config::Referent::Symbol(symbol) => modules[module].symbols[symbol].map(Self::Node),
            config::Referent::Call(called) => modules[called].call.map(|it| Self::Node(it.gather)),
            config::Referent::Output { module, key, output } => {
                modules[module].symbols[output].map(|node| Self::Output { module, key, node })
            }
            config::Referent::Builtin(builtin) => Some(Self::Builtin(builtin)),
        };
        referent.unwrap_or(Self::Broken)
    }
}
