//! A temporary project, and the CLIs that can be run in it.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value as Json;
use tempfile::{NamedTempFile, TempDir};

/// Makes a module of tests from each function that takes a [`Cli`], one for each CLI that is named.
macro_rules! under {
    ($clis:tt: $($test:ident),+ $(,)?) => { $(under!(@one $test $clis);)+ };
    (@one $test:ident [$($cli:ident),+]) => {
        mod $test {
            $(#[test] fn $cli() { super::$test(under!(@cli $cli)) })+
        }
    };
    (@cli terraform) => { $crate::harness::Cli::Terraform };
    (@cli tofu) => { $crate::harness::Cli::Tofu };
    (@cli trueform) => { $crate::harness::Cli::Trueform };
    (@cli built_in) => { $crate::harness::Cli::BuiltIn };
}

/// The `terraform` block of a configuration that uses the sandbox.
pub(crate) const SANDBOX: &str = r#"
terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}
"#;

const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cli {
    Terraform,
    Tofu,
    /// trueform, with the sandbox provider's binary installed.
    Trueform,
    /// trueform, with the sandbox provider that is built into it.
    BuiltIn,
}

impl Cli {
    pub(crate) fn program(self) -> PathBuf {
        match self {
            Self::Terraform => peers().join("bin/terraform"),
            Self::Tofu => peers().join("bin/tofu"),
            Self::Trueform | Self::BuiltIn => built("trueform"),
        }
    }
}

pub(crate) fn peers() -> PathBuf {
    std::env::var_os("TRUEFORM_PEERS").expect("run these tests with interop/run").into()
}

/// One of the workspace's binaries, from `TRUEFORM_BINARIES` or from beside this test.
pub(crate) fn built(name: &str) -> PathBuf {
    let beside = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    std::env::var_os("TRUEFORM_BINARIES").map_or(beside, PathBuf::from).join(name)
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) struct Project {
    /// The CLI that commands run under. Change it to hand the project to another.
    pub(crate) cli: Cli,
    pub(crate) env: Vec<(String, String)>,
    root: TempDir,
}

impl Project {
    /// A project whose `main.tf` is `config`, not yet initialised.
    pub(crate) fn new(cli: Cli, config: &str) -> Self {
        let project = Self { cli, env: Vec::new(), root: tempfile::tempdir().unwrap() };
        project.write("main.tf", config);
        project.mirror_providers();
        project
    }

    /// An initialised project that uses the sandbox.
    pub(crate) fn sandbox(cli: Cli, config: &str) -> Self {
        let project = Self::new(cli, config);
        project.write("terraform.tf", SANDBOX);
        project.init();
        project
    }

    /// An initialised copy of one of the repository's examples.
    pub(crate) fn example(cli: Cli, name: &str) -> Self {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
        let project =
            Self::new(cli, &fs::read_to_string(examples.join(name).join("main.tf")).unwrap());
        project.init();
        project
    }

    /// Puts a shell `command` in the mirror as the provider `source`, in place of any of this version.
    /// A CLI would hash a real binary at every command.
    pub(crate) fn mirror(&self, source: &str, version: &str, command: &str) {
        let os = std::env::consts::OS.replace("macos", "darwin");
        let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        let folder = self.root.path().join(format!("plugins/{source}/{version}/{os}_{arch}"));
        let script =
            folder.join(format!("terraform-provider-{}", source.rsplit('/').next().unwrap()));
        fs::create_dir_all(&folder).unwrap();
        fs::write(&script, format!("#!/bin/sh\nexec {command} \"$@\"\n")).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn mirror_providers(&self) {
        let mirror = self.root.path().join("plugins");
        for name in ["sandbox", "faulty", "gitea", "lab", "postgresql"] {
            let command = format!("'{}'", built(&format!("terraform-provider-{name}")).display());
            self.mirror(&format!("trueform.local/examples/{name}"), "0.1.0", &command);
        }
        // Each CLI looks under its own registry's name, and follows a link only to a package.
        let released = peers().join("plugins/registry.terraform.io");
        for package in walkdir::WalkDir::new(&released).min_depth(4).max_depth(4) {
            let package = package.unwrap().into_path();
            for host in ["registry.terraform.io", "registry.opentofu.org"] {
                let link = mirror.join(host).join(package.strip_prefix(&released).unwrap());
                fs::create_dir_all(link.parent().unwrap()).unwrap();
                symlink(&package, link).unwrap();
            }
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Replaces text in `main.tf`.
    pub(crate) fn edit(&self, from: &str, to: &str) {
        let config = self.read("main.tf");
        assert!(config.contains(from), "main.tf has no {from:?}");
        self.write("main.tf", &config.replace(from, to));
    }

    /// Starts a command in a process group of its own, as a terminal would.
    pub(crate) fn spawn(&self, args: &[&str]) -> Running {
        self.spawn_program(&self.cli.program(), args)
    }

    /// As [`Project::spawn`], for a program that wraps the CLI.
    pub(crate) fn spawn_program(&self, program: &Path, args: &[&str]) -> Running {
        let log = NamedTempFile::new_in(self.root.path()).unwrap();
        let append = || File::options().append(true).open(log.path()).unwrap();
        let child = Command::new(program)
            .args(args)
            .current_dir(self.path(""))
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.root.path())
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0"), ("TF_CLI_ARGS", "-no-color")])
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(append())
            .stderr(append())
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("{}: {error}", program.display()));
        Running { child, log, command: format!("{} {}", program.display(), args.join(" ")) }
    }

    /// Starts one of the workspace's providers with `-debug`, and has later commands use it.
    pub(crate) fn attach_provider(&mut self, name: &str) -> Running {
        const VARIABLE: &str = "TF_REATTACH_PROVIDERS";
        let provider =
            self.spawn_program(&built(&format!("terraform-provider-{name}")), &["-debug"]);
        let setting = || {
            let output = provider.output().0;
            let (line, _) = output.split_once(&format!("{VARIABLE}="))?.1.split_once('\n')?;
            Some(line.trim().trim_matches('\'').to_owned())
        };
        provider.wait_until("said where it listens", || setting().is_some());
        self.env.push((VARIABLE.into(), setting().unwrap()));
        provider
    }

    /// The processes that work in its folder: those of its commands, and whatever they started.
    pub(crate) fn processes(&self) -> Vec<Pid> {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        let folder = self.path("");
        let here =
            all.filter(|it| fs::read_link(it.path().join("cwd")).is_ok_and(|it| it == folder));
        here.filter_map(|it| Some(Pid::from_raw(it.file_name().to_str()?.parse().ok()?))).collect()
    }

    #[track_caller]
    pub(crate) fn run(&self, args: &[&str], exit_code: i32) -> Output {
        self.spawn(args).finish(exit_code)
    }

    #[track_caller]
    pub(crate) fn init(&self) -> Output {
        self.init_with(&[], 0)
    }

    #[track_caller]
    pub(crate) fn init_with(&self, flags: &[&str], exit_code: i32) -> Output {
        self.run(&[&["init", &self.mirror_flag()], flags].concat(), exit_code)
    }

    pub(crate) fn mirror_flag(&self) -> String {
        let root = if self.cli == Cli::BuiltIn { peers() } else { self.root.path().into() };
        format!("-plugin-dir={}", root.join("plugins").display())
    }

    #[track_caller]
    pub(crate) fn apply(&self) -> Output {
        self.run(&["apply", "-auto-approve"], 0)
    }

    #[track_caller]
    pub(crate) fn apply_fails(&self) -> Output {
        self.run(&["apply", "-auto-approve"], 1)
    }

    #[track_caller]
    pub(crate) fn destroy(&self) -> Output {
        self.run(&["destroy", "-auto-approve"], 0)
    }

    #[track_caller]
    pub(crate) fn plans_changes(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"], 2)
    }

    #[track_caller]
    pub(crate) fn plans_nothing(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"], 0)
    }

    /// The state file; null if there is none.
    pub(crate) fn state(&self) -> Json {
        let text = fs::read_to_string(self.path("terraform.tfstate")).unwrap_or_default();
        if text.is_empty() { Json::Null } else { serde_json::from_str(&text).unwrap() }
    }

    /// The state file, unless a run that is still going has it half written.
    pub(crate) fn try_state(&self) -> Option<Json> {
        serde_json::from_slice(&fs::read(self.path("terraform.tfstate")).ok()?).ok()
    }

    /// What the state holds for a root resource such as `sandbox_queue.jobs`, deposed objects too.
    pub(crate) fn instances(&self, address: &str) -> Vec<Json> {
        let (kind, name) = address.split_once('.').unwrap();
        let state = self.state();
        let resources = state["resources"].as_array().into_iter().flatten();
        let matching =
            resources.filter(|resource| resource["type"] == kind && resource["name"] == name);
        matching
            .flat_map(|resource| resource["instances"].as_array().cloned().unwrap_or_default())
            .collect()
    }

    #[track_caller]
    pub(crate) fn instance(&self, address: &str) -> Json {
        let mut instances = self.instances(address);
        assert_eq!(instances.len(), 1, "instances of {address}: {instances:?}");
        instances.remove(0)
    }

    pub(crate) fn output(&self, name: &str) -> Json {
        self.state()["outputs"][name]["value"].clone()
    }

    /// The sandbox's objects of one type, by id.
    pub(crate) fn objects(&self, kind: &str) -> Vec<Json> {
        let files = fs::read_dir(self.path(".sandbox").join(kind)).into_iter().flatten();
        let texts = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok());
        let mut objects: Vec<Json> =
            texts.map(|text| serde_json::from_str(&text).unwrap()).collect();
        objects.sort_by_key(|object| object["id"].to_string());
        objects
    }

    /// Sets one attribute of every sandbox object of a type, as a person would by hand.
    pub(crate) fn tamper(&self, kind: &str, attribute: &str, value: impl Into<Json>) {
        let value = value.into();
        for mut object in self.objects(kind) {
            object[attribute] = value.clone();
            let file =
                self.path(&format!(".sandbox/{kind}/{}.json", object["id"].as_str().unwrap()));
            self.write("draft.json", &object.to_string());
            fs::rename(self.path("draft.json"), file).unwrap();
        }
    }
}

/// A Go provider does not notice that its CLI has been killed, and would run for ever.
impl Drop for Project {
    fn drop(&mut self) {
        for orphan in self.processes() {
            let _ = kill(orphan, Signal::SIGKILL);
        }
    }
}

/// A command in progress. It is killed, with its providers, if it is dropped.
pub(crate) struct Running {
    child: Child,
    log: NamedTempFile,
    command: String,
}

impl Running {
    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().try_into().unwrap())
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Everything that it has written so far.
    pub(crate) fn output(&self) -> Output {
        Output(String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned())
    }

    #[track_caller]
    pub(crate) fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(
                start.elapsed() < PATIENCE,
                "{}: never {what}:\n{}",
                self.command,
                self.output().0
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Signals it and its providers, as Ctrl-C does with SIGINT.
    pub(crate) fn signal_group(&self, signal: Signal) {
        killpg(self.pid(), signal).unwrap();
    }

    /// Signals the CLI alone, if it is still running.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill(self.pid(), signal).unwrap();
        }
    }

    /// Kills the CLI alone, and leaves its providers to notice.
    pub(crate) fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.child.wait().unwrap();
    }

    /// Its exit code, which it lacks if it was killed or has hung, and its output.
    pub(crate) fn wait(&mut self) -> (Option<i32>, Output) {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        (self.child.try_wait().unwrap().and_then(|s| s.code()), self.output())
    }

    #[track_caller]
    pub(crate) fn finish(mut self, exit_code: i32) -> Output {
        let (code, output) = self.wait();
        assert_eq!(code, Some(exit_code), "{}:\n{}", self.command, output.0);
        output
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// A command's standard output and error, together.
pub(crate) struct Output(pub(crate) String);

impl Output {
    /// Ignores differences in spacing, since the CLIs wrap and align their text.
    pub(crate) fn contains(&self, text: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        squeeze(&self.0).contains(&squeeze(text))
    }

    /// The first JSON object in it; null if there is none.
    pub(crate) fn json(&self) -> Json {
        let document = &self.0[self.0.find('{').unwrap_or(self.0.len())..];
        let first = serde_json::Deserializer::from_str(document).into_iter().next();
        first.map_or(Json::Null, Result::unwrap)
    }

    #[track_caller]
    pub(crate) fn has(&self, text: &str) -> &Self {
        assert!(self.contains(text), "expected {text:?} in:\n{}", self.0);
        self
    }

    #[track_caller]
    pub(crate) fn lacks(&self, text: &str) -> &Self {
        assert!(!self.contains(text), "did not expect {text:?} in:\n{}", self.0);
        self
    }
}
