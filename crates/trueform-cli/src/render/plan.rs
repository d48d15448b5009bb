//! A plan. Its headings, summary lines and markers are worded as the tools that scrape them expect,
//! and so some name Terraform. `docs/tools.md` lists them.

use std::collections::{BTreeMap, BTreeSet};

use trueform_engine::{Action, Change, OutputChange, Plan, PlanMode, Tally};
use trueform_project::Session;
use trueform_state::InstanceKey;
use trueform_value::{Marks, Path, Value};

use super::Paint;
use super::diff::{ObjectDiff, OutputDiff, Unchanged, write_outputs};
use super::explanation::{headline, remarks, repeat_remark};
use super::rounds::write_waiting;
use super::state::header;

const LEGEND: [(Action, &str); 7] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy, then create a replacement"),
    (Action::CreateThenDelete, "create a replacement, then destroy"),
    (Action::Read, "read during the apply"),
    (Action::Forget, "forget, and leave in place"),
];

const DONE: [&str; 5] = ["imported", "added", "changed", "destroyed", "forgotten"];

/// `session` must have loaded the schemas of the plan's providers.
pub(crate) fn plan(plan: &Plan, session: &Session<'_>, paint: Paint) -> String {
    let mut out = String::new();
    if plan.round.number() > 1 {
        out += &format!("\n{}\n", paint.bold(&format!("Round {}:", plan.round.number())));
    }
    let changes: Vec<_> = plan.changes.iter().filter(|change| change.is_noteworthy()).collect();
    write_drift(&mut out, &relevant_drift(plan, &changes), session, paint);
    write_left_out(&mut out, plan, paint);
    if plan.errored && !plan.has_changes() {
        return out
            + &format!(
                "\n{} It found no changes before the error.\n",
                paint.red("Planning failed.")
            );
    }
    if !plan.has_changes() {
        let verdict = match plan.mode {
            PlanMode::Normal => "Your infrastructure matches the configuration.",
            PlanMode::RefreshOnly => "Your infrastructure still matches the configuration.",
            PlanMode::Destroy => "No objects need to be destroyed.",
        };
        return out + &format!("\n{} {}\n", paint.green("No changes."), paint.bold(verdict));
    }
    if !changes.is_empty() {
        out += &format!("\n{}", legend(&changes, paint));
        out += if plan.errored {
            "trueform planned the following actions, but then encountered a problem:\n"
        } else {
            "Terraform will perform the following actions:\n"
        };
        write_changes(&mut out, &changes, session, paint);
        out += &format!("\n{}\n", paint.bold(&summary(plan.tally())));
    }
    write_output_changes(&mut out, &plan.outputs, paint);
    write_waiting(&mut out, &plan.round, paint);
    if plan.mode == PlanMode::RefreshOnly && !plan.errored {
        out += "\nApplying this plan updates the state, and changes no object.\n";
    }
    out
}

/// Outside changes are noise unless they were asked for, or the plan changes the object or
/// something that reads the part that has drifted.
fn relevant_drift<'a>(plan: &'a Plan, changes: &[&Change]) -> Vec<&'a Change> {
    if plan.drift.is_empty() || plan.mode == PlanMode::RefreshOnly {
        return plan.drift.iter().collect();
    }
    let changing: BTreeSet<_> = changes.iter().map(|change| &change.address).collect();
    let mut read: BTreeMap<_, Vec<&Path>> = BTreeMap::new();
    for attribute in &plan.relevant_attributes {
        let resource = &attribute.resource;
        read.entry((resource.block(), &resource.key)).or_default().push(&attribute.path);
    }
    // Each instance of a module repeats the paths of the others.
    for paths in read.values_mut() {
        paths.sort_by(|a, b| a.order(b));
        paths.dedup();
    }
    let is_read = |drift: &Change| {
        let instance = &drift.address.instance;
        let has_drifted =
            |path: &&Path| drift.before.at(path.steps()) != drift.after.at(path.steps());
        [&instance.key, &InstanceKey::None]
            .into_iter()
            .filter_map(|key| read.get(&(instance.block(), key)))
            .any(|paths| paths.iter().any(has_drifted))
    };
    plan.drift.iter().filter(|drift| changing.contains(&drift.address) || is_read(drift)).collect()
}

fn write_drift(out: &mut String, drift: &[&Change], session: &Session<'_>, paint: Paint) {
    if drift.is_empty() {
        return;
    }
    *out += &format!("\n{}\n", paint.bold("Note: Objects have changed outside of Terraform"));
    for change in drift {
        let what = match (change.action, &change.previous_address) {
            (Action::Delete, _) => "has been deleted".into(),
            (Action::NoOp, Some(old)) => format!("has moved from {old}"),
            _ => "has changed".into(),
        };
        *out += &format!("\n  {}\n", paint.bold(&format!("# {} {what}", change.address)));
        write_body(out, change, session, paint);
    }
    // tfcmt ends the drift at these first words, and crashes if they are missing.
    *out += "\nUnless you have made equivalent changes to your configuration, it may no longer\n\
             describe these objects.\n";
}

/// The objects that differ from their blocks, and that the plan has nothing else to say of.
fn write_left_out(out: &mut String, plan: &Plan, paint: Paint) {
    let mut lines = String::new();
    for change in plan.changes.iter().filter(|change| change.action == Action::NoOp) {
        for repeat in &change.repeats {
            lines += &format!("  {}: {}\n", change.address, repeat_remark(repeat));
        }
    }
    if !lines.is_empty() {
        *out += &format!("\n{}\n{lines}", paint.bold("These changes would only repeat:"));
    }
}

/// What each symbol in use means, if any is.
fn legend(changes: &[&Change], paint: Paint) -> String {
    let mut rows = String::new();
    for (action, meaning) in LEGEND {
        if changes.iter().any(|change| change.action == action) {
            rows += &format!("{} {meaning}\n", symbol(action, paint));
        }
    }
    if rows.is_empty() { rows } else { format!("Symbols:\n{rows}\n") }
}

fn write_changes(out: &mut String, changes: &[&Change], session: &Session<'_>, paint: Paint) {
    for change in changes {
        *out += &format!("\n  {}\n", paint.bold(&format!("# {}", headline(change))));
        for remark in remarks(change) {
            *out += &format!("  # ({remark})\n");
        }
        write_body(out, change, session, paint);
    }
}

pub(crate) fn summary(tally: Tally) -> String {
    format!(
        "Plan: {}.",
        counts(tally, ["to import", "to add", "to change", "to destroy", "to forget"])
    )
}

/// The last line of an apply that succeeded.
pub(crate) fn applied(mode: PlanMode, tally: Tally) -> String {
    if mode == PlanMode::Destroy {
        return format!("Destroy complete! Resources: {} destroyed.", tally.destroy);
    }
    format!("Apply complete! Resources: {}.", counts(tally, DONE))
}

/// The last line of a round that another follows.
pub(crate) fn round_applied(number: usize, tally: Tally) -> String {
    format!("Round {number} complete. Resources: {}.", counts(tally, DONE))
}

/// Imports and forgotten objects are mentioned only if there are any.
fn counts(tally: Tally, [import, add, change, destroy, forget]: [&str; 5]) -> String {
    let mut text =
        format!("{} {add}, {} {change}, {} {destroy}", tally.add, tally.change, tally.destroy);
    if tally.import > 0 {
        text = format!("{} {import}, {text}", tally.import);
    }
    if tally.forget > 0 {
        text += &format!(", {} {forget}", tally.forget);
    }
    text
}

fn symbol(action: Action, paint: Paint) -> String {
    match action {
        Action::NoOp => "   ".into(),
        Action::Create => paint.green("  +"),
        Action::Update => paint.yellow("  ~"),
        Action::Delete => paint.red("  -"),
        Action::Read => paint.cyan(" <="),
        Action::Forget => paint.red("  ."),
        Action::DeleteThenCreate => format!("{}/{}", paint.red("-"), paint.green("+")),
        Action::CreateThenDelete => format!("{}/{}", paint.green("+"), paint.red("-")),
    }
}

fn write_body(out: &mut String, change: &Change, session: &Session<'_>, paint: Paint) {
    let resource = &change.address.instance.resource;
    *out += &format!("{} {} ", symbol(change.action, paint), header(resource));
    let schema = session.schema(&change.provider.source, resource);
    let Some(schema) = schema.filter(|_| change.has_attributes()) else {
        *out += "{ ... }\n";
        return;
    };
    let null = schema.block.null();
    let before = if change.action == Action::Read { &null } else { &change.before };
    let after = if change.action == Action::Forget { before } else { &change.after };
    let unchanged = if change.importing.is_some() { Unchanged::Shown } else { Unchanged::Folded };
    let diff =
        ObjectDiff { schema: &schema.block, before, after, replace_paths: &change.replace_paths };
    diff.write(out, 4, unchanged, paint);
}

fn write_output_changes(out: &mut String, outputs: &[OutputChange], paint: Paint) {
    let changed: Vec<_> =
        outputs.iter().filter(|output| output.action != Action::NoOp).map(output_diff).collect();
    if !changed.is_empty() {
        *out += &format!("\n{}", paint.bold("Changes to Outputs:"));
        write_outputs(out, &changed, paint);
    }
}

fn output_diff(output: &OutputChange) -> OutputDiff<'_> {
    let is_secret = output.sensitive || output.is_concealed;
    let marks = if is_secret { Marks::SENSITIVE } else { Marks::NONE };
    let marked = |value: &Value| Some(value.clone().with_marks(marks));
    OutputDiff {
        name: &output.name,
        before: if output.action == Action::Create { None } else { marked(&output.before) },
        after: if output.action == Action::Delete { None } else { marked(&output.after) },
    }
}
