//! The other half of a comparison: running Terraform, or a program with its command line.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use serde_json::Value as Json;
use tokio::io::AsyncReadExt;
use trueform_engine::{PlanMode, PlanOptions, Selection};
use trueform_os::child::Child;
use trueform_value::{Code, Diagnostic, Diagnostics, Text, file_error};

use super::Attempt;
use super::outline::Outline;
use super::scratch::Scratch;
use crate::options::VariableSetting;
use crate::project::Project;

pub(super) struct OtherTool<'a> {
    project: &'a Project,
    scratch: &'a Scratch,
    program: PathBuf,
    /// `-chdir`, if the project is not where the user is. `path.cwd` tells the two apart.
    global_flags: Vec<OsString>,
    mode: PlanMode,
    plan_flags: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
}

impl<'a> OtherTool<'a> {
    pub(super) fn new(
        project: &'a Project,
        scratch: &'a Scratch,
        program: &Path,
        options: &PlanOptions,
        answers: &[(Text, String)],
    ) -> Result<Self, Diagnostic> {
        let working_dir = &project.environment.working_dir;
        let root = project.folder.root();
        let root = std::path::absolute(root).map_err(|cause| file_error(root, cause))?;
        let is_bare_name = program.components().count() == 1;
        Ok(Self {
            project,
            scratch,
            program: if is_bare_name { program.to_owned() } else { working_dir.join(program) },
            global_flags: if root == *working_dir { vec![] } else { vec![flag("chdir", root)] },
            mode: options.mode,
            plan_flags: plan_flags(project, options),
            environment: environment(project, answers),
        })
    }

    pub(super) fn plan(&self) -> Result<Attempt<Vec<String>>, Diagnostics> {
        let saved = self.scratch.join("plan");
        let mut plan = self.command("plan");
        plan.args(&self.plan_flags).arg(flag("out", &saved));
        let start = Instant::now();
        let planned = self.run(plan)?;
        let time = start.elapsed();
        if !planned.status.success() {
            let _ = std::fs::remove_file(&saved);
            return Ok(Attempt { time, result: Err(errors(&planned)) });
        }

        let mut show = self.command("show");
        show.arg(&saved);
        let shown = self.run(show)?;
        let _ = std::fs::remove_file(&saved);
        let name = self.program.display().to_string();
        if !shown.status.success() {
            let detail = format!("`{name} plan` succeeded, but `{name} show -json` did not.");
            return Err(Diagnostic::error(Code::PlanFile, "Cannot read the plan", detail).into());
        }
        Ok(Attempt { time, result: Ok(Outline::from_json(&shown.stdout, &name, self.mode)?) })
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.project.environment.working_dir);
        command.env_clear().envs(self.environment.iter().cloned());
        command.args(&self.global_flags).args([name, "-json", "-no-color"]);
        command
    }

    fn run(&self, command: Command) -> Result<Output, Diagnostic> {
        let finished = self.project.runtime()?.block_on(self.supervise(command));
        let finished = finished.map_err(|cause| {
            let detail = format!(
                "{}: {cause}. Name a program on the PATH, such as `terraform`, or give its path.",
                self.program.display()
            );
            Diagnostic::error(Code::System, "Cannot run the other tool", detail)
        })?;
        finished.ok_or_else(interrupted)
    }

    /// Gives `None` after an interrupt. The tool is then killed, and never learns of the interrupt,
    /// since OpenTofu would answer it by writing the state, even during a plan and with no lock.
    async fn supervise(&self, command: Command) -> io::Result<Option<Output>> {
        let (mut child, mut stdout_pipe, mut stderr_pipe) = Child::spawn_apart(command).await?;
        let finishing = async {
            let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
            let reading_stdout = stdout_pipe.read_to_end(&mut stdout);
            tokio::try_join!(reading_stdout, stderr_pipe.read_to_end(&mut stderr))?;
            Ok(Some(Output { status: child.wait().await?, stdout, stderr }))
        };
        tokio::select! {
            biased;
            () = self.project.control.interrupt().triggered() => {}
            finished = finishing => return finished,
        }
        child.kill_all().await?;
        Ok(None)
    }
}

pub(super) fn interrupted() -> Diagnostic {
    Diagnostic::error(Code::Interrupted, "Interrupted", "Nothing has been changed.")
}

fn flag(name: &str, value: impl Into<OsString>) -> OsString {
    let mut flag = OsString::from(format!("-{name}="));
    flag.push(value.into());
    flag
}

/// The flags that ask for the plan that trueform makes.
fn plan_flags(project: &Project, options: &PlanOptions) -> Vec<OsString> {
    let mut flags = vec![flag("input", "false"), flag("lock", "false")];
    match options.mode {
        PlanMode::Normal => {}
        PlanMode::Destroy => flags.push("-destroy".into()),
        PlanMode::RefreshOnly => flags.push("-refresh-only".into()),
    }
    if options.skip_refresh {
        flags.push(flag("refresh", "false"));
    }
    let (name, targets) = match &options.selection {
        Selection::All => ("target", &[][..]),
        Selection::Only(targets) => ("target", &targets[..]),
        Selection::Except(targets) => ("exclude", &targets[..]),
    };
    flags.extend(targets.iter().map(|target| flag(name, target.to_string())));
    flags.extend(options.replace.iter().map(|address| flag("replace", address.to_string())));
    flags.extend(project.options.variables.iter().map(|setting| match setting {
        VariableSetting::Value { name, value } => flag("var", format!("{name}={value}")),
        VariableSetting::File(path) => flag("var-file", path),
    }));
    flags.extend(project.options.state_file.iter().map(|path| flag("state", path)));
    flags.extend(project.options.parallelism.map(|count| flag("parallelism", count.to_string())));
    flags
}

fn environment(project: &Project, answers: &[(Text, String)]) -> Vec<(OsString, OsString)> {
    let mut variables = project.environment.variables.clone();
    // The options already hold those flags, and the tool must get no others.
    variables.retain(|(name, _)| !name.to_string_lossy().to_uppercase().starts_with("TF_CLI_ARGS"));
    // Its check for a newer release would write a file, and count in its time.
    variables.push(("CHECKPOINT_DISABLE".into(), "1".into()));
    // Other users can read a command line, but not an environment.
    for (name, answer) in answers {
        variables.push((format!("TF_VAR_{name}").into(), answer.into()));
    }
    variables
}

/// A line for each error of a failed `plan -json`. Details are left out, since they may quote a
/// secret that only trueform conceals.
fn errors(output: &Output) -> Vec<String> {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let events = stdout.lines().filter_map(|line| line.parse::<Json>().ok());
    let mut errors: Vec<String> = events.filter_map(|event| error(&event["diagnostic"])).collect();
    if errors.is_empty() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let summaries = stderr.lines().filter_map(|line| line.strip_prefix("Error: "));
        errors.extend(summaries.map(String::from));
    }
    if errors.is_empty() {
        errors.push(format!("It ended with {}", output.status));
    }
    errors.sort();
    errors.dedup();
    errors
}

fn error(diagnostic: &Json) -> Option<String> {
    if diagnostic["severity"] != "error" {
        return None;
    }
    let summary = diagnostic["summary"].as_str()?;
    let range = &diagnostic["range"];
    Some(match range["filename"].as_str() {
        Some(file) => format!("{file}:{}: {summary}", range["start"]["line"]),
        None => summary.to_owned(),
    })
}
