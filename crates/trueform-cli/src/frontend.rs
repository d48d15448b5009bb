//! The terminal, as a project sees it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};

use trueform_config::Variable;
use trueform_engine::{PlanMode, Tally};
use trueform_project::{Control, Event, Frontend, Question};
use trueform_state::Output;
use trueform_value::{Diagnostics, Text};

use crate::downloads::Downloads;
use crate::json::events::Ending;
use crate::progress::Progress;
use crate::render::Tense;
use crate::ui::Ui;
use crate::{json, questions, render, signals};

pub(crate) struct Terminal {
    ui: Arc<Ui>,
    progress: Progress,
    downloads: Downloads,
    ending: OnceLock<Ending>,
}

impl Terminal {
    pub(crate) fn new(ui: Arc<Ui>) -> Self {
        Self {
            progress: Progress::new(ui.clone()),
            downloads: Downloads::new(ui.clone()),
            ending: OnceLock::new(),
            ui,
        }
    }

    /// Chooses the events that end this command's apply.
    pub(crate) fn end_with(&self, ending: Ending) {
        self.ending.get_or_init(|| ending);
    }

    fn print_applied(&self, mode: PlanMode, tally: Tally, outputs: &BTreeMap<Text, Output>) {
        let ui = &self.ui;
        ui.flush();
        let ending = self.ending.get().copied().unwrap_or_default();
        if ui.streams_json() {
            ui.print(&json::events::applied(ending, tally, outputs));
            return;
        }
        // Tools wait for "Apply complete!" from `apply`, even if its plan is one to destroy.
        let mode = if matches!(ending, Ending::Destroy) { mode } else { PlanMode::Normal };
        ui.print_line(&format!("\n{}", ui.paint.green(&render::applied(mode, tally))));
        if !outputs.is_empty() {
            ui.print(&format!("\n{}\n\n{}", ui.paint.green("Outputs:"), render::outputs(outputs)));
        }
    }
}

impl Frontend for Terminal {
    fn report(&self, event: Event<'_>) {
        let ui = &self.ui;
        match event {
            Event::Install(event) => self.downloads.report(event),
            Event::StateOpened => ui.flush(),
            Event::EngineReady => self.progress.start(),
            Event::Engine(event) => self.progress.report(event),
            Event::EngineIdle => self.progress.clear(),
            Event::Applying(tally) => {
                self.progress.expect(tally.add + tally.change + tally.destroy)
            }
            Event::RoundApplied { number, tally } => {
                ui.flush();
                ui.print_line(&format!(
                    "\n{}",
                    ui.paint.bold(&render::round_applied(number, tally))
                ));
            }
            Event::Applied { mode, tally, outputs } => self.print_applied(mode, tally, outputs),
            Event::Imported(address) => {
                let success = ui.paint.green("Import successful!");
                ui.print_line(&format!("\n{success} {address} is now in the state."));
            }
            Event::Edited(edited) => ui.print(&render::edited(edited, Tense::Done)),
            Event::WouldEdit(edited) => ui.print(&render::edited(edited, Tense::Hypothetical)),
            Event::StateKept(path) => {
                ui.print_line(&format!("Kept the state that was there in {}.", path.display()));
            }
            Event::StateCopied { workspace, location } => {
                ui.print_line(&format!("Copied the workspace {workspace:?} to {location}."));
            }
            Event::WorkspaceDeleted(name) => {
                ui.print_line(&format!("Deleted the workspace {name:?}."));
            }
            Event::VisitPage(url) => questions::visit_page(ui, url),
        }
    }

    fn warn(&self, warnings: Diagnostics) {
        self.ui.defer(warnings);
    }

    fn ask_variable(&self, variable: &Variable) -> Option<String> {
        questions::ask_variable(&self.ui, variable)
    }

    fn ask_token(&self, host: &str) -> Option<String> {
        questions::ask_token(&self.ui, host)
    }

    fn confirm(&self, question: &Question) -> Result<bool, Diagnostics> {
        Ok(questions::confirm(&self.ui, question)?)
    }

    fn supervise(&self, control: Control) -> io::Result<()> {
        signals::catch(control, self.progress.clone())
    }
}
