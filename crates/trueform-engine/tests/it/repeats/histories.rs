//! Random histories of edits, drift and applies on one object, beside a record of what was sent.

use std::collections::BTreeMap;

use fastrand::Rng;
use trueform_engine::{Action, Change, Handling, PlanMode};

use crate::blocks::expand;
use crate::cloud::text;
use crate::project::Project;

const SEEDS: u64 = 40;
const STEPS: usize = 25;
/// The first two replace the object.
const ARGUMENTS: [&str; 4] = ["zone", "tier", "parent", "password"];
/// Few, so that edits and drift often come back to an earlier value.
const VALUES: [&str; 4] = ["a", "A", "b", "B"];

/// The last write that sent an argument to the present object.
struct Sent {
    value: &'static str,
    read_afterwards: String,
    by_update: bool,
}

struct History {
    project: Project,
    random: Rng,
    configured: BTreeMap<&'static str, &'static str>,
    sent: BTreeMap<&'static str, Sent>,
}

#[test]
fn nothing_is_held_back_or_skipped_after_an_edit_or_drift_or_before_an_update_has_tried_it() {
    let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
    for seed in 0..SEEDS {
        let mut history = History::new(seed);
        for step in 0..STEPS {
            history.disturb();
            for outcome in history.apply(&format!("seed {seed}, step {step}")) {
                *seen.entry(outcome).or_default() += 1;
            }
        }
    }
    for outcome in ["held_back", "planned", "skipped", "untried", "edited", "drifted"] {
        assert!(seen.get(outcome) > Some(&30), "too few are {outcome}: {seen:?}");
    }
}

impl History {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let project = Project::default();
        project.cloud.world().is_instant = true;
        let mut configured = BTreeMap::new();
        for argument in ARGUMENTS {
            configured.insert(argument, VALUES[random.usize(..VALUES.len())]);
            match random.u8(..4) {
                0 => {}
                1 => project.cloud.world().drops_on_create.push(argument),
                _ => project.cloud.world().upper_cases.push(argument),
            }
        }
        Self { project, random, configured, sent: BTreeMap::new() }
    }

    /// Perhaps edits an argument, changes one by hand, or refreshes the state.
    fn disturb(&mut self) {
        let argument = ARGUMENTS[self.random.usize(..ARGUMENTS.len())];
        let value = VALUES[self.random.usize(..VALUES.len())];
        match self.random.u8(..6) {
            0 | 1 => drop(self.configured.insert(argument, value)),
            2 | 3 => self.project.cloud.world().tamper(argument, value),
            _ => {}
        }
        if self.random.u8(..5) == 0 {
            self.project.plan_options.mode = PlanMode::RefreshOnly;
            self.project.apply(&self.configuration()).ok();
            self.project.plan_options.mode = PlanMode::Normal;
        }
    }

    /// Applies, judges the plan, and gives what became of each argument that differed.
    fn apply(&mut self, place: &str) -> Vec<&'static str> {
        self.project.plan_options.skip_repeats = self.random.bool();
        let before = ARGUMENTS.map(|argument| self.read(argument));
        let change = self.project.apply(&self.configuration()).ok().plan.unwrap().changes.remove(0);
        let mut outcomes = Vec::new();
        for (argument, read) in ARGUMENTS.into_iter().zip(before) {
            let differs = read != self.configured[argument];
            if differs && change.action != Action::Create {
                outcomes.extend(self.judge(&change, argument, &read, place));
            }
            let is_kept = change
                .repeats
                .iter()
                .any(|it| it.path.to_string() == argument && it.handling != Handling::Planned);
            if change.action.creates() || (differs && !is_kept) {
                let sent = Sent {
                    value: self.configured[argument],
                    read_afterwards: self.read(argument),
                    by_update: change.action == Action::Update,
                };
                self.sent.insert(argument, sent);
            }
        }
        outcomes
    }

    /// For an argument that reads otherwise than it is configured.
    fn judge(
        &self,
        change: &Change,
        argument: &str,
        read: &str,
        place: &str,
    ) -> Option<&'static str> {
        let wanted = self.configured[argument];
        let sent = &self.sent[argument];
        let replaces = ARGUMENTS[..2].contains(&argument);
        let repeat = change.repeats.iter().find(|repeat| repeat.path.to_string() == argument);
        let reason_to_plan = if sent.value != wanted {
            "edited"
        } else if sent.read_afterwards != read {
            "drifted"
        } else if !replaces && !sent.by_update {
            "untried"
        } else {
            let handling = repeat?.handling;
            assert_eq!(handling == Handling::HeldBack, replaces, "{place}: {argument}");
            let may_skip = self.project.plan_options.skip_repeats;
            assert!(handling != Handling::Skipped || may_skip, "{place}: {argument}");
            return Some(handling.name());
        };
        assert!(
            repeat.is_none(),
            "{place}: {argument} is {reason_to_plan}, and is taken to repeat"
        );
        assert_eq!(
            text(&change.after, argument),
            wanted,
            "{place}: {argument} is {reason_to_plan}"
        );
        assert!(
            change.action != Action::NoOp && (change.action.replaces() || !replaces),
            "{place}"
        );
        Some(reason_to_plan)
    }

    fn configuration(&self) -> String {
        let arguments = self.configured.iter().map(|(name, value)| format!("{name} = \"{value}\""));
        expand(&format!("a: {}", arguments.collect::<Vec<_>>().join("; ")))
    }

    /// Empty if it is null, or there is no object.
    fn read(&self, argument: &str) -> String {
        let world = self.project.cloud.world();
        world.things.values().next().map(|thing| text(thing, argument).into()).unwrap_or_default()
    }
}
