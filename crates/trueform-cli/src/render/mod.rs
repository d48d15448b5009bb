//! Text for people.

mod comparison;
mod diagnostic;
mod diff;
mod explanation;
pub(crate) mod graph;
pub(crate) mod learn;
mod paint;
mod plan;
pub(crate) mod probe;
mod rounds;
mod state;
mod step;
pub(crate) mod tree;

use std::time::Duration;

pub(crate) use comparison::comparison;
pub(crate) use diagnostic::{compact, diagnostics};
pub(crate) use paint::Paint;
pub(crate) use plan::{applied, plan, round_applied, summary};
pub(crate) use rounds::{not_finished, why_waiting};
pub(crate) use state::{Tense, edited, objects, outputs};
pub(crate) use step::{activity, step};

/// `1 block` or `2 blocks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whole seconds, as in `1m5s`.
pub(crate) fn duration(elapsed: Duration) -> String {
    let minutes = elapsed.as_secs() / 60;
    let seconds = elapsed.as_secs() % 60;
    if minutes == 0 { format!("{seconds}s") } else { format!("{minutes}m{seconds}s") }
}

/// `text` with the characters that could steer a terminal spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            _ if c.is_control() => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe
}
