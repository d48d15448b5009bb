//! One scenario's temporary folder, and the commands that run in it.

use std::collections::BTreeMap;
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

const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Sandbox {
    /// Holds the working folder, and the files that the case must not see.
    root: TempDir,
    folder: PathBuf,
    plugins: PathBuf,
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
        let mut result = json!({ "command": command.line });
        let output = self.execute(command, &mut result)?;
        if let Some(file) = &command.redirect {
            fs::write(self.folder.join(file), &output.stdout)?;
        }
        result["exit"] = output.status.into();
        add_unless_blank(&mut result, "state", self.changed_states()?);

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
        Ok(Outcome { result, faults: checks::unmet(command, &output, &log) })
    }

    fn execute(&mut self, command: &Command, result: &mut Json) -> Result<Output, Error> {
        if self.needs_init {
            self.needs_init = false;
            let plugin_dir = format!("-plugin-dir={}", self.plugins.display());
            let output = self.call(&["init", &plugin_dir], &[])?;
            // A bad configuration may be refused either here or by the command.
            if output.status != 0 {
                return Ok(output);
            }
        }
        let arguments: Vec<&str> = command.arguments.iter().map(String::as_str).collect();
        match arguments[0] {
            "plan" | "plan+apply" => self.plan(command, arguments, result),
            _ => self.call(&arguments, &command.environment),
        }
    }

    /// Saves a plan and adds its meaning to `result`. For `plan+apply`, then applies it.
    fn plan(
        &mut self,
        command: &Command,
        arguments: Vec<&str>,
        result: &mut Json,
    ) -> Result<Output, Error> {
        let default_file = self.root.path().join("saved.plan");
        remove_if_present(&default_file)?;
        let default_flag = format!("-out={}", default_file.display());
        let mut plan = [&["plan"], &arguments[1..]].concat();
        let out_flag = match plan.iter().find(|flag| flag.starts_with("-out=")) {
            Some(flag) => *flag,
            None => {
                plan.push(&default_flag);
                &default_flag
            }
        };
        let file = out_flag.trim_start_matches("-out=");

        let planned = self.call(&plan, &command.environment)?;
        // With -detailed-exitcode, 2 means that there are changes.
        if !matches!(planned.status, 0 | 2) {
            return Ok(planned);
        }
        let shown = self.call(&["show", "-json", file], &command.environment)?;
        if shown.status != 0 {
            return Err(Error::ShowFailed(shown.status));
        }
        result["plan"] = meaning::of_plan(&shown.stdout.parse()?, &mut self.names)?;
        if arguments[0] == "plan" {
            return Ok(planned);
        }

        let mut apply = vec!["apply", file];
        if !command.checks.order.is_empty() {
            apply.insert(1, "-json");
        }
        let applied = self.call(&apply, &command.environment)?;
        Ok(Output {
            status: applied.status,
            stdout: planned.stdout + &applied.stdout,
            stderr: planned.stderr + &applied.stderr,
        })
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
            .env("PWD", &self.folder)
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

fn read_lossy(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
