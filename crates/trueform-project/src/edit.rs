//! The changes that can be made to a state directly, with no provider.

use std::collections::{BTreeMap, BTreeSet};

use trueform_state::{InstanceAddress, ObjectAddress, OnMove, ProviderSource, State, Target};
use trueform_value::Diagnostic;

use crate::options::Approval;

/// A change to make to the state.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Give a module, a resource or an instance another address.
    Move {
        /// Its present address.
        from: Target,
        /// Its new one.
        to: Target,
    },
    /// Stop managing the objects at these addresses, without deleting them.
    Forget(Vec<Target>),
    /// Have the next apply replace an instance.
    Taint(InstanceAddress, IfMissing),
    /// Keep an instance that is marked for replacement.
    Untaint(InstanceAddress, IfMissing),
    /// Hand every object of one provider to another.
    ReplaceProvider {
        /// The provider that has them.
        from: ProviderSource,
        /// The provider that gets them.
        to: ProviderSource,
        /// Whether to ask first.
        approval: Approval,
    },
}

/// What to do if the state has no such instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMissing {
    /// Fail.
    Fail,
    /// Succeed, and change nothing.
    Ignore,
}

/// What an [`Edit`] did.
#[derive(Clone, Debug, PartialEq)]
pub enum Edited {
    /// The old and the new address of each instance that moved.
    Moved(BTreeMap<InstanceAddress, InstanceAddress>),
    /// These instances are no longer in the state.
    Forgotten(BTreeSet<InstanceAddress>),
    /// This instance is marked for replacement.
    Tainted(InstanceAddress),
    /// This instance is no longer marked for replacement.
    Untainted(InstanceAddress),
    /// The state has no such instance, so nothing changed.
    Missing(InstanceAddress),
    /// Objects have another provider.
    ProviderReplaced {
        /// The provider that had them.
        from: ProviderSource,
        /// The provider that has them now.
        to: ProviderSource,
        /// The objects, of which there may be none.
        objects: Vec<ObjectAddress>,
    },
}

impl Edit {
    /// What the state's lock tells others about its holder.
    pub(crate) fn operation(&self) -> &'static str {
        match self {
            Self::Move { .. } => "state-mv",
            Self::Forget(_) => "state-rm",
            Self::Taint(..) => "taint",
            Self::Untaint(..) => "untaint",
            Self::ReplaceProvider { .. } => "state-replace-provider",
        }
    }

    pub(crate) fn apply_to(
        &self,
        state: &mut State,
        on_move: OnMove,
    ) -> Result<Edited, Diagnostic> {
        match self {
            Self::Move { from, to } => Ok(Edited::Moved(state.rename(from, to, on_move)?)),
            Self::Forget(targets) => Ok(Edited::Forgotten(state.forget(targets)?)),
            Self::Taint(instance, IfMissing::Ignore)
            | Self::Untaint(instance, IfMissing::Ignore)
                if !state.objects.contains_key(&instance.current()) =>
            {
                Ok(Edited::Missing(instance.clone()))
            }
            Self::Taint(instance, _) => {
                state.taint(instance)?;
                Ok(Edited::Tainted(instance.clone()))
            }
            Self::Untaint(instance, _) => {
                state.untaint(instance)?;
                Ok(Edited::Untainted(instance.clone()))
            }
            Self::ReplaceProvider { from, to, .. } => {
                let objects = state.replace_provider(from, to);
                Ok(Edited::ProviderReplaced { from: from.clone(), to: to.clone(), objects })
            }
        }
    }
}
