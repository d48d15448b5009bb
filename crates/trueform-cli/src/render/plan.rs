//! A plan. The summary lines and the markers are worded as the tools that scrape them expect.

use std::collections::BTreeSet;

use trueform_contract::ImportKey;
use trueform_engine::{Action, Change, OutputChange, Plan, PlanMode, Reason, Tally};
use trueform_project::Session;
use trueform_state::InstanceKey;
use trueform_value::{Marks, Quoted, Value};

use super::Paint;
use super::diff::{ObjectDiff, Unchanged, write_outputs};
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

/// `session` must have loaded the schemas of the plan's providers.
pub(crate) fn plan(plan: &Plan, session: &Session<'_>, paint: Paint) -> String {
    let mut out = String::new();
    let changes: Vec<&Change> = plan.changes.iter().filter(|it| it.is_noteworthy()).collect();

    // Outside changes that the plan does nothing about are noise, unless they were asked for.
    let changing: BTreeSet<_> = changes.iter().map(|change| &change.address).collect();
    let matters =
        |drift: &&Change| plan.mode == PlanMode::RefreshOnly || changing.contains(&drift.address);
    for (at, drift) in plan.drift.iter().filter(matters).enumerate() {
        if at == 0 {
            out +=
                &format!("\n{}\n", paint.bold("These objects have changed outside of trueform:"));
        }
        let what = match (drift.action, &drift.previous_address) {
            (Action::Delete, _) => "has been deleted".into(),
            (Action::NoOp, Some(old)) => format!("has moved from {old}"),
            _ => "has changed".into(),
        };
        out += &format!("\n  {}\n", paint.bold(&format!("# {} {what}", drift.address)));
        write_body(&mut out, drift, session, paint);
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
        out.push('\n');
        let used: Vec<_> =
            LEGEND.iter().filter(|(it, _)| changes.iter().any(|c| c.action == *it)).collect();
        for (at, (action, meaning)) in used.iter().enumerate() {
            let (before, after) = (
                if at == 0 { "Symbols:\n" } else { "" },
                if at + 1 == used.len() { "\n" } else { "" },
            );
            out += &format!("{before}{} {meaning}\n{after}", symbol(*action, paint));
        }
        out += "trueform will perform the following actions:\n";
        for change in changes {
            out += &format!("\n  {}\n", paint.bold(&format!("# {}", headline(change))));
            remarks(change).iter().for_each(|remark| out += &format!("  # ({remark})\n"));
            write_body(&mut out, change, session, paint);
        }
        out += &format!("\n{}\n", paint.bold(&summary(plan.tally())));
    }
    write_output_changes(&mut out, &plan.outputs, paint);
    if plan.mode == PlanMode::RefreshOnly {
        out += "\nApplying this plan updates the state, and changes no object.\n";
    }
    out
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
    let counts = counts(tally, ["imported", "added", "changed", "destroyed", "forgotten"]);
    format!("Apply complete! Resources: {counts}.")
}

fn counts(tally: Tally, verbs: [&str; 5]) -> String {
    let rare = |number: usize| (number > 0).then_some(number);
    let numbers = [
        rare(tally.import),
        Some(tally.add),
        Some(tally.change),
        Some(tally.destroy),
        rare(tally.forget),
    ];
    let parts =
        numbers.into_iter().zip(verbs).filter_map(|(n, verb)| Some(format!("{} {verb}", n?)));
    parts.collect::<Vec<_>>().join(", ")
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

fn headline(change: &Change) -> String {
    let address = &change.address;
    let fate = match (change.action, change.reason) {
        (Action::NoOp, _) => match &change.previous_address {
            Some(old) => return format!("{old} has moved to {address}"),
            None => "will be imported",
        },
        (Action::Create, _) => "will be created",
        (Action::Read, _) => "will be read during apply",
        (Action::Update, _) => "will be updated in-place",
        (Action::Delete, _) => "will be destroyed",
        (Action::Forget, _) => "will be forgotten, and not destroyed",
        (_, Some(Reason::ReplaceBecauseTainted)) => "is tainted, so must be replaced",
        (_, Some(Reason::ReplaceByRequest)) => "will be replaced, as requested",
        (Action::DeleteThenCreate | Action::CreateThenDelete, _) => "must be replaced",
    };
    format!("{address} {fate}")
}

/// Whatever explains a change, beyond its values.
fn remarks(change: &Change) -> Vec<String> {
    let instance = &change.address.instance;
    let mut remarks = Vec::new();
    remarks.extend(change.reason.and_then(|reason| {
        Some(match reason {
            Reason::ReplaceBecauseTainted
            | Reason::ReplaceBecauseCannotUpdate
            | Reason::ReplaceByRequest => return None,
            Reason::ReplaceByTriggers => "because of replace_triggered_by".into(),
            Reason::DeleteBecauseNoResourceConfig | Reason::DeleteBecauseNoMoveTarget => {
                format!("because the configuration has no {}", instance.block())
            }
            Reason::DeleteBecauseNoModule => {
                format!("because the configuration has no {}", instance.module)
            }
            Reason::DeleteBecauseWrongRepetition if instance.key == InstanceKey::None => {
                "because its block now has count or for_each".into()
            }
            Reason::DeleteBecauseWrongRepetition => {
                format!("because its block no longer has keys like {}", instance.key)
            }
            Reason::DeleteBecauseCountIndex => {
                format!("because count no longer reaches {}", instance.key)
            }
            Reason::DeleteBecauseEachKey => {
                format!("because for_each no longer has {}", instance.key)
            }
            Reason::ReadBecauseConfigUnknown => {
                "because some of its arguments are not known yet".into()
            }
            Reason::ReadBecauseDependencyPending => {
                "because it depends on something that will change".into()
            }
            Reason::ReadBecauseCheckNested => "because a check uses it".into(),
        })
    }));
    remarks
        .extend(change.cause.iter().map(|cause| format!("first caused by the change to {cause}")));
    if change.address.deposed.is_some() {
        remarks.push("left behind by a replacement that did not finish".into());
    }
    if change.action != Action::NoOp {
        remarks.extend(change.previous_address.iter().map(|old| format!("moved from {old}")));
    }
    remarks.extend(change.importing.iter().map(|key| match key {
        ImportKey::Id(id) => format!("imported from {}", Quoted(id)),
        ImportKey::Identity(identity) => format!("imported from {identity}"),
    }));
    remarks.extend(
        change.released_by.iter().map(|user| format!("only after {user} has let go of it")),
    );
    remarks
}

fn write_body(out: &mut String, change: &Change, session: &Session<'_>, paint: Paint) {
    let resource = &change.address.instance.resource;
    *out += &format!("{} {} ", symbol(change.action, paint), header(resource));
    let Some(schema) = session.schema(&change.provider.source, resource) else {
        return *out += "{ ... }\n";
    };
    let (before, after) = (&change.before, &change.after);
    let (before, after) = match change.action {
        Action::Forget => (before, before),
        Action::Read => (&schema.block.null(), after),
        _ => (before, after),
    };
    let unchanged = if change.importing.is_some() { Unchanged::Shown } else { Unchanged::Folded };
    let diff =
        ObjectDiff { schema: &schema.block, before, after, replace_paths: &change.replace_paths };
    diff.write(out, 4, unchanged, paint);
}

fn write_output_changes(out: &mut String, outputs: &[OutputChange], paint: Paint) {
    let sides = |output: &OutputChange| {
        let is_secret = output.sensitive || output.is_concealed;
        let marks = if is_secret { Marks::SENSITIVE } else { Marks::NONE };
        let side = |value: &Value, absent| {
            (output.action != absent).then(|| value.clone().with_marks(marks))
        };
        (side(&output.before, Action::Create), side(&output.after, Action::Delete))
    };
    let changed: Vec<_> = outputs
        .iter()
        .filter(|it| it.action != Action::NoOp)
        .map(|it| (&it.name, sides(it)))
        .collect();
    if !changed.is_empty() {
        *out += &format!("\n{}", paint.bold("Changes to Outputs:"));
        write_outputs(
            out,
            changed.iter().map(|(name, (a, b))| (&***name, a.as_ref(), b.as_ref())),
            paint,
        );
    }
}
