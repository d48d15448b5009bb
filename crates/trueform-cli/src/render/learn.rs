//! What `learn` will do, each edit that it makes, and what is left.

use trueform_learn::{Edit, Event, Outcome, Settings, Step};

use super::{Paint, count, probe};

pub(crate) fn warning(settings: &Settings) -> String {
    let mut text =
        "It will edit the files in src, and probe again until nothing changes.".to_owned();
    text += &probe::risks(&settings.as_written, settings.aggressive);
    if let Some(time) = settings.time {
        text += &format!("\nEach round will end after about {time:?}.");
    }
    text
}

pub(crate) fn event(event: &Event<'_>, paint: Paint) -> String {
    match event {
        Event::Round(number, types) => {
            let types: Vec<_> = types.keys().map(String::as_str).collect();
            format!("\n{} {}", paint.bold(&format!("Round {number}:")), types.join(", "))
        }
        Event::Step(Step::Tried(edit)) => {
            format!("  {} {}: {}", paint.green("+"), edit.attribute, edit.declaration)
        }
        Event::Step(Step::Withdrawn(edit, why)) => {
            format!("  {} {}: {}, because {why}", paint.red("-"), edit.attribute, edit.declaration)
        }
    }
}

pub(crate) fn outcome(outcome: &Outcome, paint: Paint) -> String {
    let Outcome { edits, unexplained, coverage, leftovers, .. } = outcome;
    let mut text = String::new();
    if !edits.is_empty() {
        text += &format!("\n{}\n", paint.bold("Declared:"));
        text.extend(edits.iter().map(edit));
    }
    if !unexplained.is_empty() {
        text += &format!("\n{}\n", paint.bold("No declaration has been shown to explain these:"));
    }
    for left in unexplained {
        text += &probe::finding(&left.finding, paint);
        text.extend(left.notes.iter().map(|note| probe::row("Note", note)));
    }
    text += &probe::leftovers_and_coverage(leftovers, coverage, paint);
    let tally = format!(
        "{} made, {} left.",
        count(edits.len(), "edit"),
        count(unexplained.len(), "finding")
    );
    text += &format!("\n{}\n", paint.bold(&tally));
    for skipped in coverage.iter().filter(|coverage| coverage.skipped.is_some()) {
        text += &format!("{} was skipped, so nothing is known of it.\n", skipped.example);
    }
    text
}

fn edit(edit: &Edit) -> String {
    let Edit { location, attribute, declaration, evidence, is_confirmed } = edit;
    let doubt = if *is_confirmed { "" } else { " (no round could confirm this)" };
    format!("  {location}: {attribute}: {declaration}{doubt}\n    {evidence}\n")
}
