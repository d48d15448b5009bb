//! `-target` and `-exclude`.

use std::fmt::Display;

use foldhash::HashSet;
use trueform_state::{BlockAddress, InstanceAddress, Target};

const MAX_FLAGS_SHOWN: usize = 20;

/// Which resources a plan covers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// All of them.
    #[default]
    All,
    /// These, and what must go with them.
    Only(Vec<Target>),
    /// All but these, and what must stay with them.
    Except(Vec<Target>),
}

/// A [`Selection`], indexed so that a question about one address does not read every target.
pub(crate) struct Selector<'s> {
    pub(crate) selection: &'s Selection,
    targets: HashSet<&'s Target>,
    without_keys: HashSet<Target>,
}

impl<'s> Selector<'s> {
    pub(crate) fn new(selection: &'s Selection) -> Self {
        let targets = match selection {
            Selection::All => &[][..],
            Selection::Only(targets) | Selection::Except(targets) => targets,
        };
        let without_keys = targets.iter().map(Target::without_keys).collect();
        Self { selection, targets: targets.iter().collect(), without_keys }
    }

    /// Whether the flags themselves choose `instance`, whatever else may need it.
    pub(crate) fn chooses(&self, instance: &InstanceAddress) -> bool {
        let is_named = || instance.enclosing().iter().any(|target| self.targets.contains(target));
        match self.selection {
            Selection::All => true,
            Selection::Only(_) => is_named(),
            Selection::Except(_) => !is_named(),
        }
    }

    /// Whether some instance of `block` could be in a target.
    pub(crate) fn touches(&self, block: &BlockAddress) -> bool {
        block.enclosing().iter().any(|target| self.without_keys.contains(target))
    }
}

/// A `-target` flag for each of `targets`, as a shell takes them.
pub fn target_flags(targets: &[Target]) -> String {
    flags_for("-target", targets)
}

/// `flag` with each of `addresses`, as a shell takes them.
pub(crate) fn flags_for(flag: &str, addresses: &[impl Display]) -> String {
    let shown = addresses.iter().take(MAX_FLAGS_SHOWN);
    let mut flags: Vec<_> = shown.map(|it| format!("{flag}={}", shell_word(it))).collect();
    if addresses.len() > MAX_FLAGS_SHOWN {
        flags.push(format!("and {} more", addresses.len() - MAX_FLAGS_SHOWN));
    }
    flags.join(" ")
}

/// An address, in quotes if a shell needs them.
pub fn shell_word(address: &impl Display) -> String {
    // Only a text with a NUL cannot be quoted, and an address escapes that.
    shlex::try_quote(&address.to_string()).unwrap_or_default().into()
}
