//! What every command is given, beside its own flags.

use std::sync::Arc;

use trueform_project::{Environment, Project};
use trueform_value::Diagnostic;

use crate::flags::Arguments;
use crate::frontend::Terminal;
use crate::shared_flags;
use crate::ui::Ui;

pub(crate) struct Context {
    pub(crate) ui: Arc<Ui>,
    pub(crate) terminal: Arc<Terminal>,
    pub(crate) environment: Environment,
    /// The working directory, with the options that the shared flags set.
    pub(crate) project: Project,
}

impl Context {
    pub(crate) fn new(
        ui: Arc<Ui>,
        environment: Environment,
        arguments: &Arguments,
    ) -> Result<Self, Diagnostic> {
        let options = shared_flags::project_options(arguments)?;
        let terminal = Arc::new(Terminal::new(ui.clone()));
        let project = Project::in_current_dir(environment.clone(), options, terminal.clone());
        Ok(Self { ui, terminal, environment, project })
    }
}
