//! The ways in which a person or a pipeline takes trueform through the rounds, or stops on the way.

use std::collections::BTreeSet;
use std::path::Path;

use nix::sys::signal::Signal;

use super::graph::{Name, block_of};
use super::site::Site;
use super::transcript::Transcript;
use crate::harness::eventually;

pub(super) const FAILURES: &str = "failures";
const REFUSAL: &str = "No round can go first";
/// More rounds than any graph needs.
const MOST_ROUNDS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Manner {
    AutoApprove,
    /// Approves so many rounds, and answers no to the next.
    Decline(usize),
    /// Approves so many rounds, and kills trueform when it asks about the next.
    Kill(usize),
    /// Applies at most so many saved plans, each saved by the apply before.
    SavedPlans(usize),
}

pub(super) enum End {
    Complete,
    /// Something is left, for the reason given.
    Interrupted(&'static str),
    Refused(Advice),
    /// A round's operations cannot be ordered.
    Cycle,
}

/// The ways forward that a refusal gives.
#[derive(Default)]
pub(super) struct Advice {
    /// The addresses for each `state mv` that must come before the targets.
    moves: BTreeSet<[String; 2]>,
    /// The `-target` flags.
    targets: Vec<String>,
    /// The blocks on which to set `create_before_destroy`.
    pub(super) create_first: BTreeSet<Name>,
}

impl Manner {
    pub(super) fn choose(random: &mut fastrand::Rng) -> Self {
        let rounds = [1, 1, 2, 3][random.usize(..4)];
        match random.u8(..10) {
            0..=2 => Self::AutoApprove,
            3..=5 => Self::Kill(rounds),
            6 => Self::Decline(rounds),
            7 => Self::SavedPlans(rounds),
            _ => Self::SavedPlans(MOST_ROUNDS),
        }
    }

    pub(super) fn apply(self, site: &Site) -> Transcript {
        match self {
            Self::AutoApprove => site.apply(&[]),
            Self::Decline(rounds) => answer(site, &format!("{}no\n", "yes\n".repeat(rounds))),
            Self::Kill(rounds) => answer(site, &"yes\n".repeat(rounds)),
            Self::SavedPlans(most) => apply_saved_plans(site, most),
        }
    }

    /// How a run in this manner ended. It fails on an end that nothing in the graph calls for.
    pub(super) fn end(self, transcript: &Transcript) -> End {
        let fails_by = |summary: &str| {
            let errors: Vec<_> = transcript.errors().collect();
            !errors.is_empty() && errors.iter().all(|error| error.contains(summary))
        };
        match (self, transcript.exit_code) {
            (_, Some(0)) => End::Complete,
            (_, Some(1)) if fails_by(REFUSAL) => End::Refused(Advice::read(transcript)),
            (_, Some(1)) if fails_by("Cycle") => End::Cycle,
            (_, Some(1)) if fails_by("Provisioner failed") => End::Interrupted(FAILURES),
            (Self::Decline(_), Some(1)) if fails_by("Cancelled") => {
                End::Interrupted("rounds declined")
            }
            (Self::Kill(_), None) => End::Interrupted("kills"),
            (Self::SavedPlans(most), Some(2)) if most < MOST_ROUNDS => {
                End::Interrupted("saved plans left unapplied")
            }
            _ => panic!("{self:?} ended unexpectedly:\n{transcript}"),
        }
    }
}

/// Gives the answers, and kills trueform and its providers if it asks for more.
fn answer(site: &Site, answers: &str) -> Transcript {
    // A pipe that its reader also has open for writing never ends.
    const SCRIPT: &str = r#"rm -f answers; mkfifo answers; exec <>answers; printf %s "$1" >answers
        exec env TF_INPUT=1 "$0" apply"#;
    let program = site.project.cli.program();
    let args = ["-c", SCRIPT, program.to_str().unwrap(), answers];
    let mut running = site.project.spawn_program(Path::new("sh"), &args);
    eventually("trueform ends or needs another answer", || {
        let questions = running.output().0.matches("Enter a value:").count();
        questions > answers.lines().count() || !running.is_running()
    });
    if running.is_running() {
        running.signal_group(Signal::SIGKILL);
    }
    site.finish(&format!("apply, with the answers {answers:?}"), running)
}

fn apply_saved_plans(site: &Site, most: usize) -> Transcript {
    let mut transcript = site.run("plan", &["-out=round0"]);
    if transcript.exit_code != Some(0) {
        return transcript;
    }
    for round in 0..most {
        let next = format!("-out=round{}", round + 1);
        transcript.extend(site.run("apply", &[&next, &format!("round{round}")]));
        if transcript.exit_code != Some(2) {
            break;
        }
    }
    transcript
}

impl Advice {
    fn read(transcript: &Transcript) -> Self {
        let words = transcript.words_from(REFUSAL).map(|word| word.replace('\'', ""));
        let words: Vec<_> = words.collect();
        let mut advice = Self::default();
        for (at, word) in words.iter().enumerate() {
            let rest = &words[at + 1..];
            if word.starts_with("-target=") {
                advice.targets.push(word.trim_end_matches('.').into());
            } else if word == "mv" {
                advice.moves.insert([rest[0].clone(), rest[1].clone()]);
            } else if word == "create_before_destroy" {
                let sentence = rest.split_inclusive(|word| word.ends_with('.')).next().unwrap();
                advice.create_first.extend(sentence.iter().filter_map(|word| block_of(word)));
            }
        }
        assert!(!advice.targets.is_empty(), "the refusal names no target:\n{transcript}");
        advice
    }

    pub(super) fn apply_targets(&self, site: &Site) -> Transcript {
        for [from, to] in &self.moves {
            site.project.run(&["state", "mv", from, to], 0);
        }
        site.apply(&self.targets.iter().map(String::as_str).collect::<Vec<_>>())
    }
}
