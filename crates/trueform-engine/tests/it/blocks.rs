//! A short way to write blocks of `cloud_thing`, and what tests ask of their plans.

use trueform_engine::{Action, Selection};

use crate::project::{Project, Run};

/// Expands each line of the form `NAME: ITEM; ITEM` to a resource block. An item is a line of the
/// block, `uses NAME`, `follows NAME` for a trigger, or `creates first`. Other lines stay as they are.
pub(crate) fn expand(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let Some((name, items)) = line.split_once(':') else {
            lines.push(line.to_owned());
            continue;
        };
        lines.push(format!("resource \"cloud_thing\" \"{name}\" {{"));
        if !items.contains("name = ") {
            lines.push(format!("name = \"{name}\""));
        }
        for item in items.split(';').map(str::trim) {
            lines.push(match item.split_once(' ') {
                Some(("uses", used)) => format!("depends_on = [cloud_thing.{used}]"),
                Some(("follows", source)) => {
                    format!("lifecycle {{ replace_triggered_by = [cloud_thing.{source}] }}")
                }
                Some(("creates", "first")) => "lifecycle { create_before_destroy = true }".into(),
                _ => item.to_owned(),
            });
        }
        lines.push("}".into());
    }
    lines.join("\n") + "\n"
}

/// A project in which `text` has been expanded and applied.
pub(crate) fn applied(text: &str) -> Project {
    let project = Project::default();
    project.apply(&expand(text)).ok();
    project
}

/// A `-target` for each of these things.
pub(crate) fn only(things: &[&str]) -> Selection {
    Selection::Only(things.iter().map(|it| format!("cloud_thing.{it}").parse().unwrap()).collect())
}

/// Each change that does something, as `ACTION ADDRESS` with no type in the address.
pub(crate) fn planned(run: &Run) -> Vec<String> {
    let changes = run.plan.as_ref().unwrap().changes.iter();
    let changes = changes.filter(|change| change.action != Action::NoOp);
    changes
        .map(|it| format!("{:?} {}", it.action, it.address.instance).replace("cloud_thing.", ""))
        .collect()
}
