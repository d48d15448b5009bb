//! Why a block cannot serve as an example. Each message reads on from the block's address.

use trueform_state::ResourceName;
use trueform_value::{Diagnostics, Span, Text};

/// Locals may lead to locals this many times over.
pub(super) const MAX_LOCAL_DEPTH: usize = 100;

/// Why the probe cannot write a block, or one that it needs.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("it needs {0}, and {1}")]
    Needs(ResourceName, Box<Unusable>),
    #[error("it needs {0}, which is not declared")]
    NeedsUndeclared(ResourceName),
    #[error("the probe cannot create a module that it needs")]
    NeedsModule,
    #[error("it needs an object of its own type")]
    NeedsOwnType,
    #[error("it has no schema")]
    NoSchema,
    #[error("it has no instances")]
    NoInstances,
    #[error("the probe cannot make up its {0}: write an example")]
    NoValueFor(Text),
    #[error(transparent)]
    Evaluation(#[from] Diagnostics),
    #[error("the expression at {0} is not known until apply")]
    UnknownExpression(Span),
    #[error("the probe cannot rewrite the expression at {0}")]
    ComplexExpression(Span),
    #[error("it uses an undeclared local")]
    UndeclaredLocal,
    #[error("its locals nest more than {MAX_LOCAL_DEPTH} deep")]
    DeepLocals,
    #[error("its {0} block is written in a form that the probe lacks")]
    UnsupportedBlock(Text),
    #[error("its dynamic {0} block is incomplete")]
    IncompleteDynamicBlock(Text),
    #[error("the labels of its dynamic {0} block are secret")]
    SecretLabels(Text),
}

/// Why the object may be one that exists already. It quotes no value, which could be a secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Risk {
    #[error("its {place} would not be one of this run's own")]
    ForeignIdentity { place: String },
    #[error("nothing in it would be one of this run's own")]
    NothingOwn,
    #[error("the {setting} of its provider is not known")]
    UnknownIdPointer { setting: Text },
    #[error("its {argument} spells out the name of {block}")]
    OtherName { argument: Text, block: ResourceName },
    #[error("its {argument} repeats its name where that cannot be changed")]
    RepeatedName { argument: Text },
    #[error("its {argument} does not lead to its name")]
    StrayRoute { argument: Text },
}
