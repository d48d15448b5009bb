//! The engine that a provider's process works for, even from behind providers that wrap it.

use std::env;

use trueform_os::process::{Parent, Watched};

/// Set by a wrapping provider, to `WRAPPER:ENGINE`. Those are process ids.
pub(crate) const VARIABLE: &str = "TRUEFORM_WRAPPER";

/// The process that is to record this provider's replies.
pub struct Engine {
    parent: Parent,
    /// The engine itself, if the parent is only a wrapper.
    behind_parent: Option<Watched>,
}

impl Engine {
    /// Call this early, as for [`Parent::current`].
    pub fn current() -> Self {
        let parent = Parent::current();
        // The variable also reaches the providers of any engine that a wrapped provider runs.
        let named = env::var(VARIABLE).ok().and_then(|value| {
            let (wrapper, engine) = value.split_once(':')?;
            if wrapper.parse() == Ok(parent.id()) { engine.parse().ok() } else { None }
        });
        Self { parent, behind_parent: named.map(Watched::new) }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.behind_parent.as_ref().map_or(self.parent.id(), Watched::id)
    }

    /// Whether a reply can no longer reach it.
    pub fn has_ended(&self) -> bool {
        self.parent.has_ended() || self.behind_parent.as_ref().is_some_and(Watched::has_ended)
    }

    pub(crate) fn is_behind_wrapper(&self) -> bool {
        self.behind_parent.is_some()
    }

    /// The value of [`VARIABLE`] for a provider that this process wraps.
    pub(crate) fn for_wrapped(&self) -> String {
        format!("{}:{}", std::process::id(), self.id())
    }
}
