//! Graphs that need one round, applied by Terraform and by trueform in Terraform's order. After each
//! step the two must have planned the same actions and reached the same state, also by failing.

use super::generator::{Generator, Unknowns};
use super::site::Site;
use super::state::{Names, assert_same};
use super::{Played, STEPS, play_seeds};
use crate::harness::Cli;

#[test]
fn terraform_and_trueform_agree() {
    let Played { results: steps, failed } = play_seeds(30, compare);
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let compared: usize = steps.iter().sum();
    println!("{compared} applies compared over {} seeds", steps.len());
    assert!(compared * 2 > steps.len() * STEPS, "Terraform refused most of the steps");
}

/// Gives how many steps were compared.
fn compare(seed: u64) -> usize {
    let mut generator = Generator::new(seed, Unknowns::Arguments);
    let mut theirs = Site::new(Cli::Terraform);
    let mut ours = Site::new(Cli::Trueform);
    let mut their_names = Names::default();
    let mut our_names = Names::default();
    for step in 0..STEPS {
        for site in [&mut theirs, &mut ours] {
            site.configure(&generator.graph);
            site.set_failing(true);
        }
        let wanted = theirs.apply(&[]);
        let found = ours.apply(&["-terraform-order"]);
        for transcript in [&wanted, &found] {
            assert!(matches!(transcript.exit_code, Some(0 | 1)), "{transcript}");
        }
        if wanted.contains("Cycle") {
            // Terraform has given up, so there is nothing more to compare with.
            return step;
        }
        assert!(found.exit_code == wanted.exit_code && !found.contains("Cycle"), "{found}");
        assert_same("the plans", &wanted.planned(), &found.planned());
        assert_same(
            "the states",
            &their_names.rename(&theirs.objects(), step),
            &our_names.rename(&ours.objects(), step),
        );
        generator.edit();
    }
    STEPS
}
