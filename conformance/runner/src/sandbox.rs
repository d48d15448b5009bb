//! One scenario's temporary folder, and the commands that run in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use wait_timeout::ChildExt;
use walkdir::WalkDir;

use crate::Setup;
use crate::case::{Command, remove_if_present};
use crate::checks::{self, Output};
use crate::error::Error;
use crate::meaning::{self, add_unless_blank};
use crate::names::Names;
use crate::snapshot::Snapshot;
use crate::{shown, stream};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Sandbox {
    /// Holds the working folder, and the files that the case must not see.
    root: TempDir,
    folder: PathBuf,
    plugins: PathBuf,
    as_terraform: bool,
    verbose: bool,
    cli: PathBuf,
    needs_init: bool,
    names: Names,
    /// The state files as they were last seen, by relative path.
    states: BTreeMap<String, SeenState>,
    last_stderr: String,
}

struct SeenState {
    meaning: Json,
    serial: Option<u64>,
}

pub(crate) struct Outcome {
    /// A line of the recording.
    pub(crate) result: Json,
    /// The case's checks that did not hold.
    pub(crate) faults: Vec<String>,
}

/// How a command that can stream events is run.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    AsWritten,
    /// With `-json`, and with `show -json` of any plan.
    Json,
}

/// What the programs that ran for one command of a case have printed.
#[derive(Default)]
struct Printed {
    /// That of the command itself. For `plan+apply`, that of both parts.
    output: Output,
    /// What each part streamed, by its key in the recording.
    streams: Vec<(&'static str, String)>,
    plan: Option<Json>,
}

impl Sandbox {
    pub(crate) fn new(source: &str, setup: &Setup) -> io::Result<Self> {
        let root = TempDir::with_prefix("scenario-")?;
        let mut folder = root.path().join("work");
        let no_plugins = root.path().join("plugins");
        fs::create_dir(&folder)?;
        fs::create_dir(&no_plugins)?;
        fs::write(root.path().join("empty.tfrc"), "")?;
        // The temporary folder is behind a link on macOS, and a CLI sees where that leads.
        if !cfg!(windows) {
            folder = folder.canonicalize()?;
        }
        Ok(Self {
            names: Names::new(source, &folder),
            root,
            folder,
            plugins: setup.plugins.clone().unwrap_or(no_plugins),
            as_terraform: setup.as_terraform,
            verbose: setup.verbose,
            cli: PathBuf::new(),
            needs_init: true,
            states: BTreeMap::new(),
            last_stderr: String::new(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn last_stderr(&self) -> &str {
        &self.last_stderr
    }

    /// Runs the commands that follow with `cli`, and `init` before the first of them.
    pub(crate) fn start_step(&mut self, cli: &Path) {
        self.cli = cli.to_owned();
        self.needs_init = true;
    }

    pub(crate) fn run(&mut self, command: &Command) -> Result<Outcome, Error> {
        let (Printed { output, streams, plan }, mut faults) = self.execute(command)?;
        if let Some(file) = &command.redirect {
            fs::write(self.folder.join(file), &output.stdout)?;
        }
        let mut result = json!({ "command": command.line, "exit": output.status });
        if let Some(plan) = plan {
            result["plan"] = shown::document(plan, &mut self.names);
        }
        let crowded: BTreeSet<_> = self.with_deposed().map(str::to_owned).collect();
        add_unless_blank(&mut result, "state", self.changed_states()?);
        for (key, stdout) in streams {
            let events = stream::events(&stdout, &crowded, &mut self.names)?;
            add_unless_blank(&mut result, key, events);
        }
        if command.shows_state && output.status == 0 {
            result["shown"] = shown::document(self.show(&[], command)?, &mut self.names);
        }

        let log = self.read("log").unwrap_or_default();
        let log: Vec<&str> = log.lines().collect();
        remove_if_present(&self.folder.join("log"))?;
        let mut stable_log: Vec<_> = log.iter().map(|line| self.names.stable_text(line)).collect();
        stable_log.sort();
        add_unless_blank(&mut result, "log", stable_log.into());

        let files: Json = command.checks.files.iter().map(|name| (name, self.read(name))).collect();
        add_unless_blank(&mut result, "files", self.names.stable(&files));
        if output.status == 0 {
            let stdout = meaning::of_stdout(&command.arguments, &output.stdout, &mut self.names)?;
            add_unless_blank(&mut result, "stdout", stdout);
        }
        faults.extend(checks::unmet_order(command, &output, &log));
        faults.dedup();
        Ok(Outcome { result, faults })
    }

    /// Runs a command, and gives the checks on its words that do not hold. Those are about the
    /// text for people, so a command that has any and can stream runs twice, from the same files.
    fn execute(&mut self, command: &Command) -> Result<(Printed, Vec<String>), Error> {
        if let Some(output) = self.failed_init()? {
            let faults = checks::unmet_words(command, &output);
            return Ok((Printed { output, ..Printed::default() }, faults));
        }
        let form = if command.streams() { Form::Json } else { Form::AsWritten };
        if form == Form::AsWritten || command.has_flag("-json") || !command.checks.are_on_words() {
            let printed = self.execute_in(form, command)?;
            let faults = checks::unmet_words(command, &printed.output);
            return Ok((printed, faults));
        }
        let files = Snapshot::take(&self.folder)?;
        let text = self.execute_in(Form::AsWritten, command)?.output;
        let text_stderr = std::mem::take(&mut self.last_stderr);
        files.restore(&self.folder)?;
        let printed = self.execute_in(Form::Json, command)?;
        self.last_stderr = text_stderr;
        let mut faults = checks::unmet_words(command, &text);
        faults.extend(checks::revealed_in_diagnostics(command, &printed.output));
        Ok((printed, faults))
    }

    /// Runs `init` if it is due. A bad configuration may be refused either here or by the command.
    fn failed_init(&mut self) -> Result<Option<Output>, Error> {
        if !std::mem::take(&mut self.needs_init) {
            return Ok(None);
        }
        let plugin_dir = format!("-plugin-dir={}", self.plugins.display());
        let output = self.call(&["init", &plugin_dir], &[])?;
        Ok(if output.status == 0 { None } else { Some(output) })
    }

    fn execute_in(&mut self, form: Form, command: &Command) -> Result<Printed, Error> {
        let mut arguments: Vec<&str> = command.arguments.iter().map(String::as_str).collect();
        if form == Form::Json && !command.has_flag("-json") {
            arguments.insert(command.name_position() + 1, "-json");
        }
        if matches!(arguments[0], "plan" | "plan+apply") {
            return self.plan(form, command, &arguments);
        }
        let mut printed = Printed::default();
        printed.add("events", form, self.call(&arguments, &command.environment)?);
        Ok(printed)
    }

    /// Saves a plan, and shows it. For `plan+apply`, then applies it.
    fn plan(
        &mut self,
        form: Form,
        command: &Command,
        arguments: &[&str],
    ) -> Result<Printed, Error> {
        let default_flag = format!("-out={}", self.root.path().join("saved.plan").display());
        let mut plan = [&["plan"], &arguments[1..]].concat();
        let out_flag = match plan.iter().find(|flag| flag.starts_with("-out=")) {
            Some(flag) => *flag,
            None => {
                plan.push(&default_flag);
                &default_flag
            }
        };
        let file = out_flag.trim_start_matches("-out=");
        let path = self.folder.join(file);
        let earlier_contents = fs::read(&path).ok();

        let mut printed = Printed::default();
        printed.add("plan_events", form, self.call(&plan, &command.environment)?);
        // With -detailed-exitcode, 2 means that there are changes.
        let succeeded = matches!(printed.output.status, 0 | 2);
        // A plan that fails part of the way is saved too.
        if form == Form::Json && (succeeded || fs::read(&path).ok() != earlier_contents) {
            printed.plan = Some(self.show(&[file], command)?);
        }
        if succeeded && arguments[0] == "plan+apply" {
            let apply: &[&str] =
                if form == Form::Json { &["apply", "-json", file] } else { &["apply", file] };
            printed.add("events", form, self.call(apply, &command.environment)?);
        }
        remove_if_present(&self.root.path().join("saved.plan"))?;
        Ok(printed)
    }

    /// `show -json` of a file, or of the state if `operands` is empty.
    fn show(&mut self, operands: &[&str], command: &Command) -> Result<Json, Error> {
        let shown = self.call(&[&["show", "-json"], operands].concat(), &command.environment)?;
        if shown.status != 0 {
            return Err(Error::ShowFailed(shown.status));
        }
        Ok(shown.stdout.parse()?)
    }

    /// The instances that had deposed objects when the states were last seen.
    fn with_deposed(&self) -> impl Iterator<Item = &str> {
        self.states.values().flat_map(|state| meaning::with_deposed(&state.meaning))
    }

    /// Terraform may count two objects of one instance as one, if it deletes them at once. These
    /// variables have it do one thing at a time, where that could happen.
    fn against_miscounts(&self) -> Vec<(&str, &str)> {
        let is_terraform = self.cli.file_stem().is_some_and(|name| name == "terraform");
        if !is_terraform || self.with_deposed().next().is_none() {
            return Vec::new();
        }
        vec![("TF_CLI_ARGS_apply", "-parallelism=1"), ("TF_CLI_ARGS_destroy", "-parallelism=1")]
    }

    fn call(
        &mut self,
        arguments: &[&str],
        environment: &[(String, String)],
    ) -> Result<Output, Error> {
        let stdout = self.root.path().join("stdout");
        let stderr = self.root.path().join("stderr");
        let inherited =
            env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("TF_"));
        let mut child = process::Command::new(&self.cli)
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited)
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0"), ("TZ", "UTC")])
            .env("TF_CLI_CONFIG_FILE", self.root.path().join("empty.tfrc"))
            .env("TRUEFORM_AS_TERRAFORM", if self.as_terraform { "1" } else { "0" })
            .env("PWD", &self.folder)
            .envs(self.against_miscounts())
            .envs(environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(fs::File::create(&stdout)?)
            .stderr(fs::File::create(&stderr)?)
            .spawn()?;
        let Some(status) = child.wait_timeout(TIMEOUT)? else {
            child.kill()?;
            child.wait()?;
            return Err(Error::Timeout { seconds: TIMEOUT.as_secs() });
        };
        let output = Output {
            status: status.code().unwrap_or(-1),
            stdout: read_lossy(&stdout)?,
            stderr: read_lossy(&stderr)?,
        };
        self.last_stderr = checks::prose(&output.stderr);
        if self.verbose {
            let cli = self.cli.display();
            println!("$ {cli} {}\n{}{}", arguments.join(" "), output.stdout, output.stderr);
        }
        Ok(output)
    }

    /// The state files whose meaning has changed since the last look.
    fn changed_states(&mut self) -> Result<Json, Error> {
        let mut changed = json!({});
        let mut earlier_states = std::mem::take(&mut self.states);
        for name in self.state_files()? {
            let state = meaning::parse_state(&read_lossy(&self.folder.join(&name))?)?;
            let meaning = meaning::of_state(&state, &mut self.names)?;
            if meaning::is_blank(&meaning) {
                continue;
            }
            let serial = state["serial"].as_u64();
            match earlier_states.remove(&name) {
                Some(earlier) if earlier.meaning == meaning => {}
                Some(earlier) => {
                    changed[&name] = meaning.clone();
                    let serial_rose = serial > earlier.serial;
                    add_unless_blank(&mut changed[&name], "serial_rose", serial_rose.into());
                }
                None => changed[&name] = meaning.clone(),
            }
            self.states.insert(name, SeenState { meaning, serial });
        }
        for name in earlier_states.keys() {
            changed[name] = "emptied".into();
        }
        Ok(changed)
    }

    /// The relative path of every `*.tfstate` outside `.terraform`, with forward slashes.
    fn state_files(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        let walk = WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".terraform") {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "tfstate") {
                let relative = path.strip_prefix(&self.folder).map_err(io::Error::other)?;
                names.push(relative.display().to_string().replace('\\', "/"));
            }
        }
        Ok(names)
    }

    fn read(&self, name: &str) -> Option<String> {
        read_lossy(&self.folder.join(name)).ok()
    }
}

impl Printed {
    /// Adds the output of one more program, whose events are recorded under `key`.
    fn add(&mut self, key: &'static str, form: Form, output: Output) {
        self.output.status = output.status;
        self.output.stdout += &output.stdout;
        self.output.stderr += &output.stderr;
        if form == Form::Json {
            self.streams.push((key, output.stdout));
        }
    }
}

fn read_lossy(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
