//! Planning an object that has not taken some of its arguments as they were sent.
//!
//! A replacement for such arguments alone is held back, since its successor would be no different.
//! An update is planned all the same, unless repeats are to be skipped.

use trueform_contract::Object;
use trueform_state::RepeatNote;
use trueform_value::{Code, Diagnostic, Marks, Path, Type, Value};

use super::Planner;
use crate::plan::{Handling, Repeat};
use crate::secrets::part_at;
use crate::walk::{Difference, Outcome, Proposal, ResourceInstance};
use crate::walk::{differences, hold_back, propose_keeping};

/// The most characters of a value that a warning shows.
const MAX_SHOWN: usize = 300;
/// How many of those come before the first in which two long values differ.
const LEAD: usize = 60;

impl Planner<'_> {
    /// What is left of `proposal` without its repeats, and those repeats. If something else still
    /// replaces the object, there are none.
    pub(super) async fn without_repeats(
        &self,
        instance: &ResourceInstance<'_>,
        prior: &Object,
        notes: &[RepeatNote],
        arguments: &Value,
        proposal: Proposal,
    ) -> Outcome<(Proposal, Vec<Repeat>)> {
        if notes.is_empty() || self.walk.context.as_terraform {
            return Ok((proposal, Vec::new()));
        }
        let is_noted = |it: &Difference| it.find_in(notes).is_some();
        let (mut proposal, held) =
            hold_back(instance, prior, arguments, proposal, is_noted).await?;
        if proposal.replaces(&prior.value) {
            return Ok((proposal, Vec::new()));
        }

        let mut updates = differences(&instance.remote.schema.block, &prior.value, &proposal);
        updates.retain(|it| it.find_in(notes).is_some_and(|note| note.updated));
        let mut handling = Handling::Planned;
        if self.options.skip_repeats && !updates.is_empty() {
            let paths: Vec<_> = held.iter().chain(&updates).map(|it| it.path.clone()).collect();
            let without = propose_keeping(instance, prior, arguments, &paths).await?;
            // An update that is made anyway sends what is configured. The server's own value might
            // be a mask in place of a password.
            if without.is_same_as(&prior.value) {
                proposal = without;
                handling = Handling::Skipped;
            }
        }

        let held = held.into_iter().map(|it| (it, Handling::HeldBack));
        let mut repeats = Vec::new();
        for (difference, handling) in held.chain(updates.into_iter().map(|it| (it, handling))) {
            let warning =
                warning(instance, &difference, self.wording(handling), arguments, &prior.value);
            self.walk.reporter.report(instance.remote.locate_all(warning.into()));
            repeats.push(Repeat { path: difference.path, handling });
        }
        Ok((proposal, repeats))
    }

    /// The summary of a warning, and its last sentence.
    fn wording(&self, handling: Handling) -> (&'static str, &'static str) {
        match handling {
            Handling::HeldBack => (
                "A replacement is held back, since it would only repeat",
                "To replace the object anyway, use -replace.",
            ),
            Handling::Planned if self.options.skip_repeats => {
                ("An update only repeats", "It is sent again, since the object is updated anyway.")
            }
            Handling::Planned => {
                ("An update only repeats", "To leave the update out, use -skip-repeats.")
            }
            Handling::Skipped => ("An update is left out, since it would only repeat", ""),
        }
    }
}

fn warning(
    instance: &ResourceInstance<'_>,
    difference: &Difference,
    (summary, otherwise): (&str, &str),
    arguments: &Value,
    object: &Value,
) -> Diagnostic {
    let path = &difference.path;
    let arguments = instance.remote.schema.block.mark_sensitive(arguments);
    let is_secret = has_secret(&arguments, path) || has_secret(object, path);
    let marks = if is_secret { Marks::SENSITIVE } else { Marks::NONE };
    let whole =
        [difference.sent(), difference.found()].map(|it| it.clone().with_marks(marks).to_string());
    let [sent, found] = excerpts(&whole);

    let edit = if is_secret || found != whole[1] || holds_objects(difference.found()) {
        format!("write {path} as it reads")
    } else if difference.found().is_null() {
        format!("take {path} out")
    } else {
        format!("set {path} to {found}")
    };
    let detail = format!(
        "This value of {path} has been sent before, and the object reads as it did afterwards.\n  \
         sent:  {sent}\n  reads: {found}\n\
         To end this, {edit}, or add it to ignore_changes. {otherwise}"
    );
    Diagnostic::warning(Code::Repeat, summary, detail.trim_end()).at_path(path.clone())
}

fn has_secret(object: &Value, path: &Path) -> bool {
    part_at(object, path.steps()).is_some_and(|part| !part.deep_marks().is_empty())
}

/// Objects may have to be written as blocks, and may have attributes that cannot be written at all.
fn holds_objects(value: &Value) -> bool {
    value.depth() > 1 || matches!(value.ty(), Type::Object(_))
}

/// Two texts, each cut down to where they begin to differ if it is long.
fn excerpts(texts: &[String; 2]) -> [String; 2] {
    let [one, other] = texts;
    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    texts.each_ref().map(|text| {
        let length = text.chars().count();
        if length <= MAX_SHOWN {
            return text.clone();
        }
        let start = shared.saturating_sub(LEAD);
        let before = if start > 0 { "..." } else { "" };
        let after = if start + MAX_SHOWN < length { "..." } else { "" };
        format!("{before}{}{after}", text.chars().skip(start).take(MAX_SHOWN).collect::<String>())
    })
}
