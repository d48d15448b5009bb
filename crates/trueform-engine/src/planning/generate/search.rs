//! Finding the edits with which a provider accepts a block and plans no change.
//!
//! The search starts from a guess, and keeps each change of mind that leaves fewer faults. It only
//! validates and plans, so it changes nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use trueform_contract::{Mode, Object, PlanRequest, propose};
use trueform_value::{Code, Data, Diagnostics, Value};

use super::edits::{self, Choices, Edit, Kind, Member};
use crate::walk::{Outcome, RemoteObject, unmarked};

/// The search for one object gives up after this many trials.
const MAX_TRIALS: usize = 400;

/// One set of choices, and what the provider made of it.
#[derive(Clone)]
pub(super) struct Trial {
    choices: Choices,
    /// They have no marks, and hold the object's secrets, as they will once the user has set those.
    pub(super) arguments: Value,
    pub(super) faults: Faults,
    /// The members that the faults are about.
    pub(super) suspects: BTreeSet<Member>,
}

/// Fewer is better, and an earlier field outweighs the later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Faults {
    validation_errors: usize,
    planning_errors: usize,
    changes: usize,
}

impl Faults {
    pub(super) fn is_refused(self) -> bool {
        self.validation_errors + self.planning_errors > 0
    }

    pub(super) fn is_clean(self) -> bool {
        self == Self::default()
    }
}

/// The trial with the fewest faults that was found for `object`.
pub(super) async fn best_arguments(remote: &RemoteObject<'_>, object: &Object) -> Outcome<Trial> {
    let mut search = Search { remote, prior: unmarked(object), trials: 0 };
    let guess = search.attempt(Choices::new()).await?;
    let best = search.descend(guess, None).await?;
    let best = search.reconsider(best).await?;
    search.restore_losses(best).await
}

struct Search<'a> {
    remote: &'a RemoteObject<'a>,
    prior: Object,
    trials: usize,
}

impl Search<'_> {
    fn is_over(&self, best: &Trial) -> bool {
        best.faults.is_clean() || self.trials >= MAX_TRIALS
    }

    /// Reverses one choice at a time, other than `fixed`, for as long as that helps.
    async fn descend(&mut self, mut best: Trial, fixed: Option<&Edit>) -> Outcome<Trial> {
        let mut untried = best.edits_by_promise().into_iter();
        while let Some(edit) = untried.next() {
            if self.is_over(&best) {
                break;
            }
            if Some(&edit) == fixed {
                continue;
            }
            let trial = self.attempt(best.reversing(&edit)).await?;
            if trial.faults < best.faults {
                best = trial;
                untried = best.edits_by_promise().into_iter();
            }
        }
        Ok(best)
    }

    /// Of two arguments that exclude each other, the descent may have kept the wrong one. So each
    /// suspect that was left out is put back, and the descent starts again around it.
    async fn reconsider(&mut self, mut best: Trial) -> Outcome<Trial> {
        for edit in best.edits_by_promise() {
            if self.is_over(&best) {
                break;
            }
            if best.makes(&edit) && best.suspects(&edit) {
                let start = self.attempt(best.reversing(&edit)).await?;
                let trial = self.descend(start, Some(&edit)).await?;
                if trial.faults < best.faults {
                    best = trial;
                }
            }
        }
        Ok(best)
    }

    /// Puts back each value whose absence changes the object. A block that the provider refuses is
    /// safer than one that takes something away.
    async fn restore_losses(&mut self, best: Trial) -> Outcome<Trial> {
        let mut choices = best.choices.clone();
        for (edit, is_made) in &mut choices {
            let is_changed = best.suspects.iter().any(|member| member.starts_with(&edit.member));
            if edit.kind == Kind::Omit && is_changed && !best.faults.is_refused() {
                *is_made = false;
            }
        }
        if choices == best.choices { Ok(best) } else { self.attempt(choices).await }
    }

    async fn attempt(&mut self, mut choices: Choices) -> Outcome<Trial> {
        self.trials += 1;
        let Self { remote, prior, .. } = &*self;
        let schema = &remote.schema.block;
        let provider = remote.provider()?;
        let arguments = edits::arguments(schema, &prior.value, &mut choices);
        let mut trial =
            Trial { choices, arguments, faults: Faults::default(), suspects: BTreeSet::new() };

        let config = trial.arguments.clone();
        let reply = provider.validate(Mode::Managed, remote.type_name(), config.clone()).await;
        trial.faults.validation_errors = self.count_errors(reply.diagnostics, &mut trial)?;
        // A provider may rely on its validation, and crash on what that would have stopped.
        if trial.faults.is_refused() {
            return Ok(trial);
        }

        let request = PlanRequest {
            type_name: remote.type_name().clone(),
            proposed: propose(schema, &prior.value, &config),
            config,
            prior: prior.clone(),
        };
        let reply = provider.plan(request).await;
        trial.faults.planning_errors = self.count_errors(reply.diagnostics, &mut trial)?;
        match reply.value {
            _ if trial.faults.is_refused() => {}
            None => trial.faults.planning_errors = 1,
            Some(planned) if planned.object.value == prior.value => {}
            Some(planned) => {
                let changed = changed_members(&prior.value, &planned.object.value);
                trial.faults.changes = 1 + changed.len();
                trial.suspects.extend(changed);
            }
        }
        Ok(trial)
    }

    /// Notes in `trial` what the errors are about. It fails if the provider did not answer at all.
    fn count_errors(&self, diagnostics: Diagnostics, trial: &mut Trial) -> Outcome<usize> {
        let outages = [Code::ProviderCrashed, Code::ProviderCallFailed, Code::ProviderUnavailable];
        if outages.into_iter().any(|code| diagnostics.has_code(code)) {
            return Err(self.remote.errors_in(diagnostics, &trial.arguments));
        }
        let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).collect();
        let members = errors.iter().filter_map(|error| error.path.as_ref()).map(edits::member_at);
        trial.suspects.extend(members.filter(|member| !member.is_empty()));
        Ok(errors.len())
    }
}

impl Trial {
    fn makes(&self, edit: &Edit) -> bool {
        self.choices.get(edit) == Some(&true)
    }

    fn reversing(&self, edit: &Edit) -> Choices {
        let mut choices = self.choices.clone();
        choices.insert(edit.clone(), !self.makes(edit));
        choices
    }

    /// Whether a fault is about the member of `edit`, a part of it, or what holds it.
    fn suspects(&self, edit: &Edit) -> bool {
        let overlaps = |it: &Member| it.starts_with(&edit.member) || edit.member.starts_with(it);
        self.suspects.iter().any(overlaps)
    }

    /// Suspects come first, and then whatever loses least. Of two names the later comes first, so
    /// that `zone_id` goes and `zone` stays.
    fn edits_by_promise(&self) -> Vec<Edit> {
        let mut edits: Vec<_> = self.choices.keys().rev().cloned().collect();
        edits.sort_by_cached_key(|edit| {
            let loses_value = edit.kind == Kind::Omit && !self.makes(edit);
            (!self.suspects(edit), loses_value, edit.kind, Reverse(edit.member.len()))
        });
        edits
    }
}

/// The member of each leaf that only one side has. Elements are not paired, so that a set whose
/// element is nearly right counts as nearly right.
fn changed_members(before: &Value, after: &Value) -> Vec<Member> {
    let mut balance = BTreeMap::new();
    weigh_leaves(before, &mut Vec::new(), -1, &mut balance);
    weigh_leaves(after, &mut Vec::new(), 1, &mut balance);
    balance.into_iter().filter(|(_, count)| *count != 0).map(|((member, _), _)| member).collect()
}

/// Adds `weight` to the count of each leaf in `value`, by its member and its text.
fn weigh_leaves(
    value: &Value,
    member: &mut Member,
    weight: isize,
    counts: &mut BTreeMap<(Member, String), isize>,
) {
    match value.data() {
        Data::Null(_) => {}
        Data::Object(attributes) => {
            for (name, attribute) in attributes.iter() {
                member.push(name.clone());
                weigh_leaves(attribute, member, weight, counts);
                member.pop();
            }
        }
        _ if value.children().next().is_some() => {
            value.children().for_each(|(_, element)| weigh_leaves(element, member, weight, counts));
        }
        _ => *counts.entry((member.clone(), value.to_string())).or_default() += weight,
    }
}
