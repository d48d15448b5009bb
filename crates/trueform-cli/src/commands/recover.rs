//! `recover`: finishing what a killed run left in its journal.

use std::collections::BTreeSet;

use trueform_state::{BlockAddress, Choice, Decision};

use crate::backend::Backend;
use crate::flags::Flag;
use crate::{Invocation, Outcome, project, usage_error};

pub(super) const FLAGS: &[Flag] = &[
    Flag::off("keep", "Add the objects that only the journal has to the state"),
    Flag::off("discard", "Leave them out of the state, without deleting them"),
    Flag::value("as", "ADDRESS", "With -keep and one object: give it this address"),
];

const OPERATION: &str = "recover";
const DONE: &str = "The state is up to date.";

pub(super) fn run(run: &Invocation) -> Outcome {
    let Some(decision) = decision(run)? else {
        Backend::here(run)?.open(run, OPERATION)?.close()?;
        run.ui.say(DONE);
        return Ok(());
    };
    let report = Backend::here(run)?.decide(run, OPERATION, &decision)?;
    report.iter().for_each(|line| run.ui.say(line));
    if report.is_empty() {
        run.ui.say(DONE);
    } else if !matches!(decision.choice, Choice::Discard) {
        run.ui.say("\nThe next plan destroys any kept object that the configuration lacks.");
    }
    Ok(())
}

/// `None` if the flags ask only for what every command that locks does.
fn decision(run: &Invocation) -> Outcome<Option<Decision>> {
    let args = &run.args;
    let instances = args.all_operands()?;
    let choice = match (args.is_on("keep"), args.is_on("discard"), args.last("as")?) {
        (false, false, None) if instances.is_empty() => return Ok(None),
        (true, false, None) => Choice::Keep,
        (false, true, None) => Choice::Discard,
        (true, false, Some(address)) if instances.len() == 1 => Choice::KeepAs(address),
        (_, _, Some(_)) => return Err(usage_error("-as needs -keep and one address.").into()),
        (_, _, None) => return Err(usage_error("Choose one of -keep and -discard.").into()),
    };
    let keeps_all = matches!(choice, Choice::Keep) && instances.is_empty();
    let declared = if keeps_all { declared(run)? } else { BTreeSet::new() };
    Ok(Some(Decision { choice, instances, declared }))
}

fn declared(run: &Invocation) -> Outcome<BTreeSet<BlockAddress>> {
    let configuration = project::load(run)?;
    let blocks = configuration.modules().iter().flat_map(|used| {
        let names = used.module.resources.keys();
        names.map(|name| BlockAddress { module: used.path.clone(), resource: name.clone() })
    });
    Ok(blocks.collect())
}
