//! What every kind of work on a project starts from.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use trueform_os::Environment;
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::control::Control;
use crate::folder::Folder;
use crate::frontend::{Event, Frontend, Question};
use crate::options::Options;
use crate::runner::conclude;

/// A root module's folder, and how to work on it. Making one reads nothing.
pub struct Project {
    pub(crate) folder: Folder,
    pub(crate) environment: Environment,
    pub(crate) options: Options,
    pub(crate) frontend: Arc<dyn Frontend>,
    pub(crate) control: Control,
    runtime: OnceLock<io::Result<Runtime>>,
}

impl Project {
    /// The project in `folder`, which is absolute or relative to the environment's directory.
    pub fn new(
        folder: &Path,
        environment: Environment,
        options: Options,
        frontend: Arc<dyn Frontend>,
    ) -> Self {
        Self::with_base(environment.working_dir.join(folder), environment, options, frontend)
    }

    /// The project in the directory that the process is in. Messages then show paths as the user
    /// wrote them.
    pub fn in_current_dir(
        environment: Environment,
        options: Options,
        frontend: Arc<dyn Frontend>,
    ) -> Self {
        Self::with_base(PathBuf::new(), environment, options, frontend)
    }

    fn with_base(
        base: PathBuf,
        environment: Environment,
        options: Options,
        frontend: Arc<dyn Frontend>,
    ) -> Self {
        Self {
            folder: Folder::new(base, &environment),
            environment,
            options,
            frontend,
            control: Control::default(),
            runtime: OnceLock::new(),
        }
    }

    /// How it is worked on.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The same folder under the same control, with other options and another frontend.
    pub(crate) fn twin(&self, options: Options, frontend: Arc<dyn Frontend>) -> Self {
        Self {
            folder: self.folder.clone(),
            environment: self.environment.clone(),
            options,
            frontend,
            control: self.control.clone(),
            runtime: OnceLock::new(),
        }
    }

    /// Where `init` keeps what it installs.
    pub fn data_dir(&self) -> &Path {
        self.folder.data_dir()
    }

    /// The handle that stops this project's work.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// Fails unless the frontend approves. An interrupt counts as a refusal.
    pub fn confirm(&self, question: Question) -> Result<(), Diagnostics> {
        let runtime = self.runtime()?;
        let refusal = match question {
            Question::Apply { round: round @ 2.., .. } => round_cancelled(round),
            _ => cancelled(),
        };
        let frontend = self.frontend.clone();
        let (sender, answer) = oneshot::channel();
        // A read from a terminal cannot be cancelled, so it gets a thread that nobody waits for.
        std::thread::spawn(move || sender.send(frontend.confirm(&question)));
        let is_approved = runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.control.interrupt().triggered() => Ok(false),
                answer = answer => answer.unwrap_or(Ok(false)),
            }
        })?;
        if is_approved {
            return Ok(());
        }
        Err(refusal.into())
    }

    /// Whether the user has turned off each deliberate difference in what is planned, and in what
    /// order.
    pub(crate) fn acts_as_terraform(&self) -> Result<bool, Diagnostic> {
        match self.environment.get("TRUEFORM_AS_TERRAFORM").as_deref() {
            None | Some("0") => Ok(false),
            Some("1") => Ok(true),
            Some(_) => {
                let summary = "Invalid TRUEFORM_AS_TERRAFORM";
                Err(Diagnostic::error(Code::Setting, summary, "Set it to 1 or 0, or unset it."))
            }
        }
    }

    /// The first call starts the runtime, and has the frontend supervise the work.
    pub(crate) fn runtime(&self) -> Result<&Runtime, Diagnostic> {
        let runtime = self.runtime.get_or_init(|| {
            let runtime = Runtime::new()?;
            runtime.block_on(async { self.frontend.supervise(self.control.clone()) })?;
            Ok(runtime)
        });
        runtime
            .as_ref()
            .map_err(|cause| Diagnostic::error(Code::System, "Cannot start", format!("{cause}.")))
    }

    pub(crate) fn report(&self, event: Event<'_>) {
        self.frontend.report(event);
    }

    pub(crate) fn warn(&self, warnings: impl Into<Diagnostics>) {
        let warnings = warnings.into();
        if !warnings.is_empty() {
            self.frontend.warn(warnings);
        }
    }

    /// Runs a step that reports into a list of diagnostics, and passes its warnings on.
    pub(crate) fn attempt<T>(
        &self,
        step: impl FnOnce(&mut Diagnostics) -> Option<T>,
    ) -> Result<T, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let value = step(&mut diagnostics);
        conclude(value, diagnostics, &|warnings| self.warn(warnings))
    }
}

/// The error for options that do not go together, or do not apply to this project.
pub(crate) fn usage_error(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Usage, "Invalid command line", detail)
}

/// The error for a question that the user has declined.
pub(crate) fn cancelled() -> Diagnostic {
    Diagnostic::error(Code::NotApproved, "Cancelled", "Nothing has been changed.")
}

fn round_cancelled(round: usize) -> Diagnostic {
    let detail = format!(
        "Round {round} has not been applied. What the earlier rounds did is stored, so another \
         apply can go on from there. Give it any -replace that has not been carried out."
    );
    Diagnostic::error(Code::NotApproved, "Cancelled", detail)
}
