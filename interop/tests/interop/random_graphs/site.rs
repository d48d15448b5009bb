//! One CLI's copy of a project, with the folder `cloud`, in which the providers keep their objects.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use super::graph::{Graph, Provider};
use super::state::{self, Objects};
use super::transcript::Transcript;
use super::{hcl, only_seed};
use crate::harness::{Cli, Project, Running};

const STATE: &str = "terraform.tfstate";
/// All but the first only save time.
const ENVIRONMENT: [(&str, &str); 4] =
    [("FAULTY_OFF", "all"), ("TF_DISABLE_PLUGIN_TLS", "1"), ("GOGC", "off"), ("GOMAXPROCS", "1")];

pub(super) struct Site {
    pub(super) project: Project,
    /// The paths of the files that were there at the last `init`.
    initialised: BTreeSet<String>,
}

impl Site {
    pub(super) fn new(cli: Cli) -> Self {
        let mut project = Project::new(cli, "");
        project.env.extend(ENVIRONMENT.map(|(name, value)| (name.into(), value.into())));
        Self { project, initialised: BTreeSet::new() }
    }

    /// Writes the configuration, and revokes every login but those that it gives.
    pub(super) fn configure(&mut self, graph: &Graph) {
        let files = hcl::files(graph);
        for (path, text) in &files {
            self.project.write(path, text);
            if self.project.cli == Cli::Trueform {
                log(&format!("# {path}\n{text}"));
            }
        }
        let paths = files.into_iter().map(|(path, _)| path).collect();
        if !self.initialised.is_superset(&paths) {
            self.project.init();
            self.initialised = paths;
        }

        self.clear("logins");
        fs::create_dir_all(self.project.path("cloud")).unwrap();
        for (provider, source) in &graph.providers {
            // A source with no instances gives an empty login.
            for login in source.map(|it| graph.login(it)).into_iter().chain([String::new()]) {
                let link = self.project.path(&format!("logins/{}{login}", provider.name()));
                symlink("../cloud", link).unwrap();
            }
        }
    }

    fn clear(&self, folder: &str) {
        let folder = self.project.path(folder);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir(folder).unwrap();
    }

    /// Whether the provisioners fail from now on.
    pub(super) fn set_failing(&self, is_failing: bool) {
        let path = self.project.path("fail");
        if is_failing {
            fs::write(path, "").unwrap();
        } else if path.exists() {
            fs::remove_file(path).unwrap();
        }
    }

    /// Takes the other's state file and cloud in place of its own.
    pub(super) fn copy_from(&self, other: &Self) {
        self.project
            .write(STATE, &fs::read_to_string(other.project.path(STATE)).unwrap_or_default());
        self.clear("cloud");
        for path in Provider::ALL.into_iter().flat_map(|provider| other.cloud_files(provider)) {
            self.project.write(&path, &other.project.read(&path));
        }
    }

    fn cloud_files(&self, provider: Provider) -> Vec<String> {
        let folder = format!("cloud/{}", provider.resource_type());
        let files = fs::read_dir(self.project.path(&folder)).into_iter().flatten();
        files.map(|file| format!("{folder}/{}", file.unwrap().file_name().display())).collect()
    }

    /// The objects in the state file. It fails unless the cloud has just those that it should.
    #[track_caller]
    pub(super) fn objects(&self) -> Objects {
        let objects = state::objects(&self.project.state());
        for provider in Provider::ALL {
            let stored = objects.iter().filter(|it| it.is_of(provider)).map(|it| it.id.as_str());
            let files = self.cloud_files(provider);
            let live = files.iter().filter_map(|path| path.rsplit('/').next()?.split('.').next());
            let what = format!("the cloud and the state of {:?}", self.project.cli);
            state::assert_same(&what, &live.collect(), &stored.collect());
        }
        objects
    }

    /// Runs a command with `-json`.
    pub(super) fn run(&self, command: &str, args: &[&str]) -> Transcript {
        let args = [&[command, "-json"], args].concat();
        self.finish(&args.join(" "), self.project.spawn(&args))
    }

    pub(super) fn apply(&self, args: &[&str]) -> Transcript {
        self.run("apply", &[&["-auto-approve"], args].concat())
    }

    pub(super) fn finish(&self, command: &str, mut running: Running) -> Transcript {
        let (exit_code, output) = running.wait();
        let transcript = Transcript::new(exit_code, &output.0);
        log(&format!("$ {:?} {command}\n{transcript}", self.project.cli));
        transcript
    }
}

fn log(text: &str) {
    if only_seed().is_some() {
        println!("{text}");
    }
}
