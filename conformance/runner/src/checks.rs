//! What is wrong with a command's result, by the case's own checks.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value as Json;

use crate::case::Command;
use crate::meaning::text;
use crate::names::pattern;

static COLOURS_AND_FRAMES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[\d;]*m|[│╷╵]"));

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// `text` without colours, frames or line wrapping.
pub(crate) fn prose(text: &str) -> String {
    COLOURS_AND_FRAMES.replace_all(text, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A sentence on the exit status, if the case expects another.
fn wrong_status(command: &Command, output: &Output) -> Option<String> {
    if command.must_fail == (output.status != 0) {
        return None;
    }
    let wanted = if command.must_fail { "failure" } else { "success" };
    Some(format!("exit status {}, want {wanted}", output.status))
}

/// A sentence for each check on the words of the output that does not hold.
pub(crate) fn unmet_words(command: &Command, output: &Output) -> Vec<String> {
    if let Some(fault) = wrong_status(command, output) {
        return vec![fault];
    }
    let events = Events::read(&output.stdout);
    let errors = prose(&format!("{}{}", output.stderr, events.errors)).to_lowercase();
    let everything = prose(&format!("{}{}", output.stdout, output.stderr));
    let mut faults = Vec::new();
    for word in &command.checks.error {
        if !errors.contains(&word.to_lowercase()) {
            faults.push(format!("the error does not mention {word:?}"));
        }
    }
    for word in &command.checks.prints {
        if !everything.contains(word) {
            faults.push(format!("the output does not mention {word:?}"));
        }
    }
    for word in &command.checks.hides {
        if everything.contains(word) {
            faults.push(format!("the output reveals {word:?}"));
        }
    }
    faults
}

/// A sentence for each word to be hidden that a diagnostic in a stream of events holds.
pub(crate) fn revealed_in_diagnostics(command: &Command, output: &Output) -> Vec<String> {
    let is_diagnostic =
        |line: &&str| line.parse::<Json>().is_ok_and(|event| event["type"] == "diagnostic");
    let diagnostics: String = output.stdout.lines().filter(is_diagnostic).collect();
    let revealed = command.checks.hides.iter().filter(|word| diagnostics.contains(*word));
    revealed.map(|word| format!("a JSON diagnostic reveals {word:?}")).collect()
}

/// A sentence for each check on the order of operations that does not hold.
pub(crate) fn unmet_order(command: &Command, output: &Output, log: &[&str]) -> Vec<String> {
    if let Some(fault) = wrong_status(command, output) {
        return vec![fault];
    }
    let events = Events::read(&output.stdout);
    let mut faults = Vec::new();
    for (first, second) in &command.checks.order {
        if !is_before(events.last_end.get(first), events.first_start.get(second)) {
            let started = &events.first_start;
            faults
                .push(format!("want {first} to end before {second} starts; started: {started:?}"));
        }
    }
    let position = |wanted: &str| log.iter().position(|line| *line == wanted);
    for (first, second) in &command.checks.log {
        if !is_before(position(first), position(second)) {
            faults.push(format!("want {first:?} logged before {second:?}; logged: {log:?}"));
        }
    }
    faults
}

/// Whether both things happened, and in this order.
fn is_before<T: Ord>(first: Option<T>, second: Option<T>) -> bool {
    matches!((first, second), (Some(first), Some(second)) if first < second)
}

/// What a `-json` stream reports. Operations are keyed as `ACTION ADDRESS`, with a line number.
#[derive(Default)]
struct Events {
    errors: String,
    first_start: HashMap<String, usize>,
    last_end: HashMap<String, usize>,
}

impl Events {
    fn read(stdout: &str) -> Self {
        let mut events = Self::default();
        for (number, line) in stdout.lines().enumerate() {
            let Ok(event) = line.parse::<Json>() else { continue };
            let hook = &event["hook"];
            let operation =
                format!("{} {}", text(&hook["action"]), text(&hook["resource"]["addr"]));
            match text(&event["type"]) {
                "diagnostic" if event["diagnostic"]["severity"] == "error" => {
                    for (_, part) in event["diagnostic"].as_object().into_iter().flatten() {
                        let part = part.as_str().map_or_else(|| part.to_string(), str::to_owned);
                        events.errors += &format!(" {part}");
                    }
                }
                "apply_start" => {
                    events.first_start.entry(operation).or_insert(number);
                }
                "apply_complete" | "apply_errored" => {
                    events.last_end.insert(operation, number);
                }
                _ => {}
            }
        }
        events
    }
}
