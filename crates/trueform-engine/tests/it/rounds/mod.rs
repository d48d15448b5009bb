//! Applies that take several rounds.

mod existing;
mod providers;
mod repeats;
mod unread;

use crate::project::{Project, Run};

fn project() -> Project {
    let mut project = Project::default();
    project.plan_options.in_rounds = true;
    // So that every read is a refresh.
    project.apply_options.skip_read_back = true;
    project
}

/// A project in which `text` has been applied.
fn applied(text: &str) -> Project {
    let project = project();
    project.apply(text).ok();
    project
}

/// `terraform_data.keys`, whose output is unknown while its input changes.
fn keys(keys: &[&str]) -> String {
    format!("resource \"terraform_data\" \"keys\" {{ input = {keys:?} }}\n")
}

/// A `cloud_user.user` for each of those keys, named after it.
fn users(body: &str) -> String {
    format!(
        "resource \"cloud_user\" \"user\" {{
           for_each = toset(terraform_data.keys.output)
           name     = each.key
           {body}
         }}\n"
    )
}

/// `cloud_thing.NAME`, with that name.
fn thing(name: &str, body: &str) -> String {
    format!("resource \"cloud_thing\" \"{name}\" {{\nname = \"{name}\"\n{body}\n}}\n")
}

/// What the first round leaves, as `SUBJECT: REASON`.
fn waiting(run: &Run) -> Vec<String> {
    let waiting = run.plan.as_ref().unwrap().round.waiting.iter();
    waiting.map(|it| format!("{}: {:?}", it.subject, it.reason)).collect()
}
