//! What waits for a later round, as a saved plan holds it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use trueform_state::{BlockAddress, Target};
use trueform_state::{InstanceAddress, ModuleAddress, ObjectAddress, ProviderAddress};
use trueform_value::Text;

use super::changes::{SavedCause, saved_enum};
use super::values::SavedValue;
use crate::plan::{OwedTrigger, Remainder, Round, Subject, WaitReason, Waiting};

saved_enum!(SavedWaitReason for WaitReason {
    Count,
    ForEach,
    Import,
    ProviderSettings,
    ProviderFailure,
    Deferred,
    UnreadData,
    Dependency,
    InUse,
    AfterDelete,
    Namesake,
    BeforeImport,
    LateDelete,
    SharedSecret,
});

#[derive(Serialize, Deserialize)]
pub(super) struct SavedRound {
    remainder: Option<SavedRemainder>,
    waiting: Vec<SavedWaiting>,
    targets: Vec<Target>,
    replace: Vec<InstanceAddress>,
    /// Each instance, and then its cause.
    triggers: Vec<[InstanceAddress; 2]>,
    skip_refresh: bool,
    #[serde(default)]
    skip_repeats: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedRemainder {
    after: usize,
    timestamp: SystemTime,
    subjects: Vec<SavedSubject>,
    created: Vec<InstanceAddress>,
    values: BTreeMap<String, SavedValue>,
}

#[derive(Serialize, Deserialize)]
struct SavedWaiting {
    subject: SavedSubject,
    reason: SavedWaitReason,
    awaits: Vec<SavedCause>,
    provider_error: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedSubject {
    Module(ModuleAddress),
    Block(BlockAddress, ProviderAddress),
    Delete(ObjectAddress),
    Output(Text),
}

impl SavedRound {
    /// `None` if there is nothing to save.
    pub(super) fn new(round: &Round, triggers: &[OwedTrigger]) -> Option<Self> {
        let Round { remainder, waiting, targets, replace, skip_refresh, skip_repeats } =
            round.clone();
        if remainder.is_none() && waiting.is_empty() && triggers.is_empty() && !skip_repeats {
            return None;
        }
        Some(Self {
            remainder: remainder.map(Into::into),
            waiting: waiting.into_iter().map(Into::into).collect(),
            targets,
            replace,
            triggers: triggers.iter().cloned().map(|it| [it.instance, it.cause]).collect(),
            skip_refresh,
            skip_repeats,
        })
    }

    pub(super) fn into_parts(self) -> (Round, Vec<OwedTrigger>) {
        let round = Round {
            remainder: self.remainder.map(Into::into),
            waiting: self.waiting.into_iter().map(Into::into).collect(),
            targets: self.targets,
            replace: self.replace,
            skip_refresh: self.skip_refresh,
            skip_repeats: self.skip_repeats,
        };
        let trigger = |[instance, cause]: [InstanceAddress; 2]| OwedTrigger { instance, cause };
        (round, self.triggers.into_iter().map(trigger).collect())
    }
}

impl From<Waiting> for SavedWaiting {
    fn from(waiting: Waiting) -> Self {
        Self {
            subject: waiting.subject.into(),
            reason: waiting.reason.into(),
            awaits: waiting.awaits.into_iter().map(Into::into).collect(),
            provider_error: waiting.provider_error,
        }
    }
}

impl From<SavedWaiting> for Waiting {
    fn from(saved: SavedWaiting) -> Self {
        Self {
            subject: saved.subject.into(),
            reason: saved.reason.into(),
            awaits: saved.awaits.into_iter().map(Into::into).collect(),
            provider_error: saved.provider_error,
        }
    }
}

impl From<Remainder> for SavedRemainder {
    fn from(Remainder { after, timestamp, subjects, created, values }: Remainder) -> Self {
        let subjects = subjects.into_iter().map(Into::into).collect();
        let values = values.into_iter().map(|(address, it)| (address, SavedValue(it))).collect();
        Self { after, timestamp, subjects, created, values }
    }
}

impl From<SavedRemainder> for Remainder {
    fn from(
        SavedRemainder { after, timestamp, subjects, created, values }: SavedRemainder,
    ) -> Self {
        let subjects = subjects.into_iter().map(Into::into).collect();
        let values = values.into_iter().map(|(address, SavedValue(it))| (address, it)).collect();
        Self { after, timestamp, subjects, created, values }
    }
}

impl From<Subject> for SavedSubject {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Module(module) => Self::Module(module),
            Subject::Block(block, provider) => Self::Block(block, provider),
            Subject::Delete(object) => Self::Delete(object),
            Subject::Output(name) => Self::Output(name),
        }
    }
}

impl From<SavedSubject> for Subject {
    fn from(saved: SavedSubject) -> Self {
        match saved {
            SavedSubject::Module(module) => Self::Module(module),
            SavedSubject::Block(block, provider) => Self::Block(block, provider),
            SavedSubject::Delete(object) => Self::Delete(object),
            SavedSubject::Output(name) => Self::Output(name),
        }
    }
}
