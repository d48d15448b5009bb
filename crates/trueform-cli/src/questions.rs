//! The words of each question, and of the flag that answers it in advance.

use std::io::{self, IsTerminal};

use trueform_config::Variable;
use trueform_engine::PlanMode;
use trueform_project::{DEFAULT_WORKSPACE, Question};
use trueform_value::{Code, Diagnostic};

use crate::render::count;
use crate::ui::Ui;

/// Gives `None` if no answer can be had. The error that names the variable is then the useful one.
pub(crate) fn ask_variable(ui: &Ui, variable: &Variable) -> Option<String> {
    if !ui.options.may_ask {
        return None;
    }
    let mut question = ui.paint.bold(&format!("var.{}", variable.name));
    if let Some(description) = &variable.description {
        question += &format!("\n  {}", description.trim());
    }
    let is_secret = variable.sensitive || variable.ephemeral;
    let answer = if is_secret { ui.ask_secret(&question) } else { ui.ask(&question) };
    answer.ok().flatten()
}

/// Shows where a login goes on, and opens a browser there if a person is at the terminal.
pub(crate) fn visit_page(ui: &Ui, url: &str) {
    ui.print_line(&format!("Go on in a browser on this machine, at:\n\n  {url}\n"));
    if io::stdin().is_terminal() {
        // If there is no browser to start, the user still has the URL.
        let _ = open::that_detached(url);
    }
}

pub(crate) fn ask_token(ui: &Ui, host: &str) -> Option<String> {
    let question = ui.paint.bold(&format!("Make a token for {host} there, and paste it here."));
    ui.ask_secret(&question).ok().flatten()
}

/// Whether the user answers `yes`.
pub(crate) fn confirm(ui: &Ui, question: &Question) -> Result<bool, Diagnostic> {
    if let Question::ReplaceProvider { objects, .. } = question {
        for address in objects {
            ui.print_line(&format!("  {address}"));
        }
    }
    let text = wording(question);
    let remedy = remedy(question);
    if !ui.options.may_ask {
        let reason = match question {
            // Nothing on the screen would say what there was to approve.
            Question::CopyLocalState { .. } | Question::OverwriteState { .. } => &text,
            _ => "Input is turned off, so nobody can approve this.",
        };
        let detail = format!("{reason} {remedy}");
        return Err(Diagnostic::error(Code::NotApproved, "Approval is needed", detail));
    }
    ui.flush();
    let prompt = format!("\n{}\n  Only 'yes' goes ahead.", ui.paint.bold(&text));
    let Some(answer) = ui.ask(&prompt)? else {
        let detail = format!("Standard input ended before an answer came. {remedy}");
        return Err(Diagnostic::error(Code::NotApproved, "No answer", detail));
    };
    Ok(answer.trim() == "yes")
}

fn wording(question: &Question) -> String {
    match question {
        Question::Apply { mode, workspace, .. } => {
            let action = match mode {
                PlanMode::Normal => "Perform these actions",
                PlanMode::Destroy => "Destroy these objects for good",
                PlanMode::RefreshOnly => "Record these changes in the state",
            };
            match workspace.as_str() {
                DEFAULT_WORKSPACE => format!("{action}?"),
                workspace => format!("{action} in the workspace {workspace:?}?"),
            }
        }
        Question::CopyLocalState { backend } => {
            format!("Copy the local state to the {backend} backend?")
        }
        Question::OverwriteState { location, objects } => {
            let objects = count(*objects, "object");
            format!("{location} already holds a state with {objects}. Overwrite it?")
        }
        Question::ReplaceProvider { from, to, .. } => {
            format!("Hand these objects from {from} to {to}?")
        }
        Question::ForceUnlock => {
            "Release the lock? If its holder is still running, the two may clash.".into()
        }
        Question::Probe => "Create, change and destroy these objects?".into(),
        Question::Login { host, place } => {
            format!("Get a token from {host} with a browser, and store it in {place}?")
        }
    }
}

/// How to go ahead without being asked.
fn remedy(question: &Question) -> &'static str {
    match question {
        Question::Apply { .. } | Question::ReplaceProvider { .. } | Question::Probe => {
            "Add -auto-approve."
        }
        Question::CopyLocalState { .. } => {
            "Add -migrate-state to copy it, or -reconfigure to leave it."
        }
        Question::OverwriteState { .. } => {
            "Add -force-copy to overwrite it, or -reconfigure to use it."
        }
        Question::ForceUnlock => "Add -force.",
        Question::Login { .. } => "Without a person, give the token in a TF_TOKEN_ variable.",
    }
}
