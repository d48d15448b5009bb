//! Random histories of a team that shares one state: edits, kills, outages, stale journals and turns
//! taken by Terraform. After each command, nothing that the configuration declares has been deleted,
//! and every live object is in the state or has been named.
//!
//! `TRUEFORM_HISTORIES` gives the seeds to play, such as `0..2000`.

mod audit;
mod configuration;
mod operator;
mod team;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use crate::cloud::Cloud;
use crate::stores::Store;
use team::Team;

const SEEDS_IN_CI: Range<u64> = 0..16;
/// A history spends much of its time waiting.
const WORKERS: usize = 6;
const STEPS: usize = 7;

#[test]
fn no_history_deletes_or_loses_a_live_object() {
    let seeds = std::env::var("TRUEFORM_HISTORIES").map_or(SEEDS_IN_CI, |range| {
        let (start, end) = range.split_once("..").expect("a range such as 0..2000");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let seeds = Mutex::new(seeds);
    let failed = Mutex::new(Vec::new());
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        let cloud = Cloud::start();
        let remote = Store::http();
        while let Some(seed) = next_seed() {
            if !passes(seed, &cloud, &remote) {
                failed.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "the histories with these seeds failed: {failed:?}");
}

/// Plays one history, and prints it. The seed fixes the choices, though not where each kill lands.
fn passes(seed: u64, cloud: &Cloud, remote: &Store) -> bool {
    let local = Store::local();
    let store = if seed % 4 == 3 { &local } else { remote };
    let mut team = Team::new(seed, cloud, store);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..STEPS {
            team.take_a_step();
        }
        team.finish();
    }));
    println!("seed {seed}: {}", team.events.join(", "));
    if outcome.is_err() {
        println!("seed {seed} failed after this:\n{}", team.transcript);
    }
    outcome.is_ok()
}
