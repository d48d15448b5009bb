//! What a command planned and did, read from its output, with or without `-json`.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value as Json;

use super::graph::block_of;

pub(super) struct Transcript {
    /// It has none if it was killed.
    pub(super) exit_code: Option<i32>,
    /// The lines of text, or the message of each event.
    lines: Vec<String>,
    events: Vec<Json>,
}

#[derive(Default)]
pub(super) struct Round {
    /// Each address for which it planned a change, and whether that is an update in place.
    pub(super) planned: Vec<(String, bool)>,
    pub(super) operations: Vec<Operation>,
}

pub(super) struct Operation {
    pub(super) address: String,
    pub(super) kind: OperationKind,
    /// It is empty for [`OperationKind::Deleted`].
    pub(super) id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OperationKind {
    Created,
    Updated,
    Deleting,
    Deleted,
}

const OPERATIONS: [(&str, OperationKind); 4] = [
    (": Creation complete", OperationKind::Created),
    (": Modifications complete", OperationKind::Updated),
    (": Destroying...", OperationKind::Deleting),
    (": Destruction complete", OperationKind::Deleted),
];

impl Transcript {
    pub(super) fn new(exit_code: Option<i32>, output: &str) -> Self {
        let mut transcript = Self { exit_code, lines: Vec::new(), events: Vec::new() };
        for line in output.lines() {
            let Ok(event @ Json::Object(_)) = serde_json::from_str(line) else {
                transcript.lines.push(line.trim().into());
                continue;
            };
            let texts = [&event["@message"], &event["diagnostic"]["detail"]];
            transcript.lines.extend(texts.into_iter().filter_map(Json::as_str).map(Into::into));
            transcript.events.push(event);
        }
        transcript
    }

    /// Adds the command that came next.
    pub(super) fn extend(&mut self, next: Self) {
        self.exit_code = next.exit_code;
        self.lines.extend(next.lines);
        self.events.extend(next.events);
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.contains(text))
    }

    /// The words from the first line with `text` on.
    pub(super) fn words_from(&self, text: &str) -> impl Iterator<Item = &str> {
        let lines = self.lines.iter().skip_while(move |line| !line.contains(text));
        lines.flat_map(|line| line.split_whitespace())
    }

    /// The first line of each error.
    pub(super) fn errors(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| line.strip_prefix("Error: "))
    }

    pub(super) fn events(&self, kind: &str) -> impl Iterator<Item = &Json> {
        self.events.iter().filter(move |event| event["type"] == kind)
    }

    /// Each address that has a change, with the action. It needs `-json`.
    pub(super) fn planned(&self) -> BTreeSet<(String, String)> {
        let text = |value: &Json| value.as_str().unwrap().to_owned();
        let changes = self.events("planned_change").map(|event| &event["change"]);
        changes.map(|change| (text(&change["resource"]["addr"]), text(&change["action"]))).collect()
    }

    /// The rounds that did something.
    pub(super) fn rounds(&self) -> Vec<Round> {
        let mut rounds = Vec::new();
        let mut round = Round::default();
        for line in &self.lines {
            let change = planned_change(line);
            if (change.is_some() || line.starts_with("Plan: ")) && !round.operations.is_empty() {
                rounds.push(std::mem::take(&mut round));
            }
            round.planned.extend(change);
            round.operations.extend(operation(line));
        }
        if !round.operations.is_empty() {
            rounds.push(round);
        }
        rounds
    }
}

fn planned_change(line: &str) -> Option<(String, bool)> {
    let on_screen = || line.strip_prefix("# ")?.split_once(' ');
    let (address, action) = line.split_once(": Plan to ").or_else(on_screen)?;
    block_of(address)?;
    Some((address.into(), action.contains("update")))
}

fn operation(line: &str) -> Option<Operation> {
    let (kind, (subject, rest)) =
        OPERATIONS.iter().find_map(|(words, kind)| Some((*kind, line.split_once(words)?)))?;
    // The key of a deposed object may follow the address.
    let address = subject.split(' ').next()?.into();
    let id = rest.split_once("[id=").map_or("", |(_, id)| id.trim_end_matches(']')).into();
    Some(Operation { address, kind, id })
}

impl fmt::Display for Transcript {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}\nexit code {:?}", self.lines.join("\n"), self.exit_code)
    }
}
