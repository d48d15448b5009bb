//! A plan as one round of an apply: what it leaves for a later round, and why.

use std::collections::BTreeSet;
use std::fmt;

use trueform_state::{BlockAddress, InstanceAddress, ModuleAddress, ObjectAddress};
use trueform_state::{CheckResult, ProviderAddress, ResourceName, State, Target};
use trueform_value::Text;

use super::Remainder;
use crate::cause::Cause;

/// Where a plan stands among the rounds of its apply.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// What the round before left to this one, unless this is the first.
    pub(crate) remainder: Option<Remainder>,
    /// What is left for a later round. The last round has none.
    pub waiting: Vec<Waiting>,
    /// What Terraform would have to be given as `-target`, to apply what is waited for.
    pub targets: Vec<Target>,
    /// The instances that `-replace` names, and that wait.
    pub replace: Vec<InstanceAddress>,
    pub(crate) skip_refresh: bool,
    /// It was planned with [`PlanOptions::skip_repeats`](super::PlanOptions), as the next will be.
    pub skip_repeats: bool,
}

impl Round {
    /// The first is 1.
    pub fn number(&self) -> usize {
        self.remainder.as_ref().map_or(1, |remainder| remainder.after.saturating_add(1))
    }

    /// The results of the conditions that earlier rounds have judged, and left in `state`.
    pub(crate) fn earlier_checks<'s>(&self, state: &'s State) -> &'s [CheckResult] {
        if self.remainder.is_some() { &state.checks } else { &[] }
    }

    /// What waits.
    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.waiting.iter().map(|waiting| &waiting.subject)
    }

    /// A test of whether an object waits: with its block, or because its delete is put off.
    pub(crate) fn waiting_objects(&self) -> impl Fn(&ObjectAddress) -> bool {
        let blocks: BTreeSet<_> = self.subjects().filter_map(Subject::block).collect();
        let put_off: BTreeSet<_> = self.subjects().filter_map(Subject::delete).collect();
        move |address| put_off.contains(address) || blocks.contains(&address.instance.block())
    }

    /// A block that waits, and may have objects of the same type as `resource`.
    pub(crate) fn block_like(&self, resource: &ResourceName) -> Option<&BlockAddress> {
        let mut blocks = self.subjects().filter_map(Subject::block);
        blocks.find(|it| {
            it.resource.mode == resource.mode && it.resource.type_name == resource.type_name
        })
    }
}

/// Something that is left for a later round.
#[derive(Clone, Debug)]
pub struct Waiting {
    /// What waits.
    pub subject: Subject,
    /// Why.
    pub reason: WaitReason,
    /// What for. Each reason says what these are.
    pub awaits: Vec<Cause>,
    /// The summary of the provider's error, if it gave one.
    pub provider_error: Option<String>,
}

/// The things that can wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// A module call. Each block inside it is listed too.
    Module(ModuleAddress),
    /// A resource block, in every instance of its module.
    Block(BlockAddress, ProviderAddress),
    /// The delete of one object, whose block goes ahead.
    Delete(ObjectAddress),
    /// A root output. It keeps its stored value.
    Output(Text),
}

impl Subject {
    pub(crate) fn block(&self) -> Option<&BlockAddress> {
        match self {
            Subject::Block(block, _) => Some(block),
            _ => None,
        }
    }

    /// The object whose delete is put off.
    pub(crate) fn delete(&self) -> Option<&ObjectAddress> {
        match self {
            Subject::Delete(object) => Some(object),
            _ => None,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Module(module) => module.fmt(f),
            Subject::Block(block, _) => block.fmt(f),
            Subject::Delete(object) => write!(f, "the delete of {object}"),
            Subject::Output(name) => write!(f, "output.{name}"),
        }
    }
}

/// Why something waits, and so what [`Waiting::awaits`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    /// Its `count` comes from these values.
    Count,
    /// Its `for_each` comes from these values.
    ForEach,
    /// An `import` block that is aimed at it needs these values.
    Import,
    /// Its provider's settings come from these values.
    ProviderSettings,
    /// Its provider fails, and has settings from these resources, which are about to change.
    ProviderFailure,
    /// Its provider has put it off. It depends on these changes, if on any.
    Deferred,
    /// It would be replaced only because these values come from data that has not been read.
    UnreadData,
    /// It depends on this, which waits.
    Dependency,
    /// It would delete an object that this block uses, and the block waits.
    InUse,
    /// It is read after a delete in this block, which is put off.
    AfterDelete,
    /// It would create, import or move what may be an object of this block, which waits.
    Namesake,
    /// It would delete an object that may be imported into this block, which waits.
    BeforeImport,
    /// It is a late delete, or releases one, of the same type as this block, which waits.
    LateDelete,
    /// It is given an ephemeral value that this block is given too, and the block waits.
    SharedSecret,
}

impl WaitReason {
    /// Whether it waits for a change of this round, and not for something else that waits.
    pub fn is_first_hand(self) -> bool {
        use WaitReason::{
            Count, Deferred, ForEach, Import, ProviderFailure, ProviderSettings, UnreadData,
        };
        matches!(
            self,
            Count | ForEach | Import | ProviderSettings | ProviderFailure | Deferred | UnreadData
        )
    }
}
