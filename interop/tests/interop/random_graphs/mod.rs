//! Random configurations and edits, applied by Terraform and by trueform.
//!
//! `TRUEFORM_GRAPHS=500` sets how many seeds run. `TRUEFORM_GRAPH=17` runs just one, and prints its
//! configurations and commands under `--nocapture`.

mod audit;
mod coverage;
mod deadlock;
mod generator;
mod graph;
mod hcl;
mod one_round;
mod operator;
mod rounds;
mod site;
mod state;
mod targeting;
mod transcript;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

/// How many configurations each seed goes through.
const STEPS: usize = 4;
/// More than CI has cores, since a command spends some of its time waiting.
const WORKERS: usize = 4;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

fn only_seed() -> Option<u64> {
    setting("TRUEFORM_GRAPH")
}

struct Played<T> {
    results: Vec<T>,
    /// The seeds that panicked.
    failed: BTreeSet<u64>,
}

fn play_seeds<T: Send>(seeds_in_ci: u64, play: impl Fn(u64) -> T + Sync) -> Played<T> {
    let seeds = Mutex::new(match only_seed() {
        Some(seed) => seed..seed + 1,
        None => 0..setting("TRUEFORM_GRAPHS").unwrap_or(seeds_in_ci),
    });
    let next_seed = || seeds.lock().unwrap().next();
    let played = Mutex::new(Played { results: Vec::new(), failed: BTreeSet::new() });
    let work = || {
        while let Some(seed) = next_seed() {
            if let Ok(result) = catch_unwind(AssertUnwindSafe(|| play(seed))) {
                played.lock().unwrap().results.push(result);
            } else {
                eprintln!("That was seed {seed}.");
                played.lock().unwrap().failed.insert(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
    played.into_inner().unwrap()
}
