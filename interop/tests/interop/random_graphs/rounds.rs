//! Graphs with unknown counts, keys and provider settings.
//!
//! At each step Terraform takes a copy of trueform's state, and converges with repeated `-target`.
//! trueform must reach the same state, however often it fails or is stopped on the way. Some steps
//! are left unfinished, so that the next edit meets tainted, deposed and waiting objects.

use super::audit::Run;
use super::coverage::Coverage;
use super::deadlock::Change;
use super::generator::{Generator, Unknowns};
use super::operator::{Advice, End, FAILURES, Manner};
use super::site::Site;
use super::state::{Names, Objects, assert_same};
use super::targeting::{Converged, converge, has_cycle_without_targets};
use super::transcript::Transcript;
use super::{STEPS, play_seeds};
use crate::harness::Cli;

const SEEDS_IN_CI: u64 = 32;
/// More applies than any step needs.
const MOST_APPLIES: usize = 12;

/// How often each thing must come up in a hundred graphs, at the least.
const LEAST_COVERAGE: [(&str, usize); 14] = [
    ("final states compared", 250),
    ("plans compared with Terraform's single plan", 40),
    ("applies of 2 rounds", 60),
    ("applies of 3 rounds", 20),
    ("applies of 4 or more rounds", 10),
    ("failures", 20),
    ("kills", 20),
    ("rounds declined", 3),
    ("saved plans left unapplied", 3),
    ("handovers to Terraform", 30),
    ("refusals in the first round", 6),
    ("deletes put off: of a removed block", 3),
    ("deletes put off: of a replaced object", 20),
    ("steps that start with a deposed object", 3),
];

#[test]
fn trueform_reaches_what_terraform_does_with_targets() {
    let played = play_seeds(SEEDS_IN_CI, play);
    let coverage: Coverage = played.results.into_iter().sum();
    println!("{coverage}");
    assert!(played.failed.is_empty(), "these seeds failed: {:?}", played.failed);
    let graphs = coverage.of("graphs");
    if graphs >= SEEDS_IN_CI as usize {
        for (what, least) in LEAST_COVERAGE {
            assert!(coverage.of(what) * 100 >= least * graphs, "too few {what}");
        }
    }
}

fn play(seed: u64) -> Coverage {
    let mut trial = Trial {
        generator: Generator::new(seed, Unknowns::Everything),
        random: fastrand::Rng::with_seed(!seed),
        theirs: Site::new(Cli::Terraform),
        ours: Site::new(Cli::Trueform),
        step: 0,
        names: Names::default(),
        coverage: Coverage::default(),
    };
    trial.coverage.count("graphs");
    for step in 1..=STEPS {
        trial.step = step;
        trial.take_step();
        trial.generator.edit();
    }
    trial.coverage
}

struct Trial {
    generator: Generator,
    /// Makes the operator's choices.
    random: fastrand::Rng,
    theirs: Site,
    ours: Site,
    step: usize,
    /// The names of the objects that were there before this step.
    names: Names,
    coverage: Coverage,
}

impl Trial {
    fn take_step(&mut self) {
        self.coverage.count("steps");
        self.theirs.configure(&self.generator.graph);
        self.ours.configure(&self.generator.graph);
        let start = self.ours.objects();
        self.names.learn(&start, self.step - 1);
        if start.iter().any(|object| object.is_deposed) {
            self.coverage.count("steps that start with a deposed object");
        }
        match self.converge_terraform() {
            Converged::AtOnce(theirs) => self.reach(Some(theirs)),
            Converged::WithTargets => self.reach(None),
            Converged::Never => self.coverage.count("steps skipped for a cycle in Terraform"),
        }
    }

    fn converge_terraform(&self) -> Converged {
        self.theirs.copy_from(&self.ours);
        converge(&self.theirs, &self.generator.graph)
    }

    fn named(&self, objects: &Objects) -> Objects {
        self.names.clone().rename(objects, self.step)
    }

    /// Takes trueform to where Terraform is. `single_plan` is Terraform's apply, if it needed one.
    fn reach(&mut self, mut single_plan: Option<Transcript>) {
        let wanted = self.named(&self.theirs.objects());
        let mut manner = Manner::choose(&mut self.random);
        if let Some(theirs) = &single_plan {
            manner = Manner::AutoApprove;
            // Terraform's own order must pass the audit, or the audit asks too much.
            let (before, after) = (&self.ours.objects(), &self.theirs.objects());
            Run { before, rounds: &theirs.rounds(), after }.assert_nothing_deleted_in_use();
        }
        self.ours.set_failing(self.random.u8(..4) > 0);
        for _ in 0..MOST_APPLIES {
            let (ours, end) = self.apply(manner, &wanted);
            if let Some(theirs) = single_plan.take() {
                self.coverage.count("plans compared with Terraform's single plan");
                assert_same("the plans", &theirs.planned(), &ours.planned());
                assert_eq!(ours.events("deferred_change").count(), 0, "something waits:\n{ours}");
            }
            self.ours.set_failing(false);
            match end {
                End::Complete => return self.compare(&wanted),
                End::Refused(advice) if !advice.create_first.is_empty() && self.random.bool() => {
                    return self.create_first(&advice);
                }
                End::Refused(advice) => self.follow_targets(&advice),
                End::Cycle => return self.check_cycle(&wanted),
                End::Interrupted(reason) => {
                    self.coverage.count(reason);
                    if self.step < STEPS && self.random.bool() {
                        return self.coverage.count("steps left unfinished");
                    }
                    // Only the state after a whole round has to be free of cycles for Terraform.
                    let is_finished = self.hand_over(&wanted);
                    assert!(is_finished || reason == FAILURES, "Terraform is left with a cycle");
                }
            }
            manner = Manner::AutoApprove;
        }
        panic!("trueform does not converge");
    }

    /// Runs trueform once, and audits what it did.
    fn apply(&mut self, manner: Manner, wanted: &Objects) -> (Transcript, End) {
        let before = &self.ours.objects();
        let transcript = manner.apply(&self.ours);
        let end = manner.end(&transcript);
        let run = Run { before, rounds: &transcript.rounds(), after: &self.ours.objects() };
        run.assert_nothing_lost_or_repeated();
        run.assert_nothing_deleted_in_use();
        self.count_run(&run);

        let change = Change { graph: &self.generator.graph, before: &self.named(before), wanted };
        if transcript.contains("was not refreshed") {
            assert!(change.has_deadlock(), "a login was not waited for:\n{transcript}");
            self.coverage.count("logins that could not be waited for");
        }
        if let End::Refused(_) = end {
            assert!(change.has_deadlock(), "there was a way forward:\n{transcript}");
            if run.rounds.is_empty() {
                assert_same("the states before and after a refusal", run.before, run.after);
                self.coverage.count("refusals in the first round");
            } else {
                self.coverage.count("refusals in a later round");
            }
        }
        (transcript, end)
    }

    fn count_run(&mut self, run: &Run<'_>) {
        self.coverage.count("applies");
        match run.rounds.len() {
            0 | 1 => {}
            2 => self.coverage.count("applies of 2 rounds"),
            3 => self.coverage.count("applies of 3 rounds"),
            _ => self.coverage.count("applies of 4 or more rounds"),
        }
        for object in run.deleted_late() {
            self.coverage.count(if run.was_deposed_across_rounds(object) {
                "deletes put off: of a replaced object"
            } else if self.generator.graph.blocks.contains_key(&object.block()) {
                "deletes put off: of an instance"
            } else {
                "deletes put off: of a removed block"
            });
        }
    }

    /// Sets `create_before_destroy` as a refusal advised, and takes the step again.
    fn create_first(&mut self, advice: &Advice) {
        self.coverage.count("refusals answered with create_before_destroy");
        for name in &advice.create_first {
            let block = self.generator.graph.blocks.get_mut(name).unwrap();
            assert!(!block.create_before_destroy, "b{name} already has what the refusal advises");
            block.create_before_destroy = true;
        }
        self.take_step();
    }

    /// The targets delete what is in use, as the refusal says, so that is not audited.
    fn follow_targets(&mut self, advice: &Advice) {
        self.coverage.count("refusals answered with -target");
        let before = &self.ours.objects();
        let transcript = advice.apply_targets(&self.ours);
        let run = Run { before, rounds: &transcript.rounds(), after: &self.ours.objects() };
        let goes_on = transcript.exit_code == Some(0) && !run.rounds.is_empty();
        assert!(goes_on, "the advised targets did not go on:\n{transcript}");
        run.assert_nothing_lost_or_repeated();
    }

    /// trueform may meet a cycle only where Terraform does, and must leave Terraform a way on.
    fn check_cycle(&mut self, wanted: &Objects) {
        self.coverage.count("steps ended by a cycle that Terraform has without -target");
        assert!(self.hand_over(wanted), "Terraform is left with a cycle");
        self.theirs.copy_from(&self.ours);
        let is_shared = has_cycle_without_targets(&mut self.theirs, &self.generator.graph);
        assert!(is_shared, "only trueform meets a cycle");
    }

    /// Has Terraform finish what trueform began. Gives false if it meets a cycle.
    fn hand_over(&mut self, wanted: &Objects) -> bool {
        if let Converged::Never = self.converge_terraform() {
            self.coverage.count("handovers that met a cycle");
            return false;
        }
        assert_same("the states after a handover", wanted, &self.named(&self.theirs.objects()));
        self.coverage.count("handovers to Terraform");
        true
    }

    fn compare(&mut self, wanted: &Objects) {
        assert_same("the final states", wanted, &self.named(&self.ours.objects()));
        self.coverage.count("final states compared");
        // After any other step, Terraform goes on from this state anyway.
        if self.step == STEPS {
            self.theirs.copy_from(&self.ours);
            self.theirs.project.plans_nothing();
        }
    }
}
