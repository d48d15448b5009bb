//! Several working folders on one state, and what happens in them.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use serde_json::Value as Json;
use walkdir::WalkDir;

use super::audit::paths_in;
use super::configuration::{Configuration, tag_of};
use crate::cloud::{Cloud, Stall};
use crate::harness::{Cli, Output, Project, Running, eventually};
use crate::stores::StateServer;
use crate::stores::Store;

pub(super) const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const ERRORED: &str = "errored.tfstate";
/// Enough to follow every kind of advice in turn.
const APPLIES_TO_CONVERGE: usize = 16;

pub(super) struct Team<'a> {
    pub(super) random: Rng,
    pub(super) cloud: &'a Cloud,
    store: &'a Store,
    pub(super) folders: Vec<Project>,
    pub(super) configuration: Configuration,
    /// The last apply succeeded, and nothing has been edited since.
    is_applied: bool,
    /// Journals as a CI cache would keep them.
    cache: Vec<(usize, PathBuf, Vec<u8>)>,
    /// The paths of live objects that the state lacks, and that a command has named.
    pub(super) named: BTreeSet<String>,
    pub(super) events: Vec<&'static str>,
    pub(super) transcript: String,
}

impl<'a> Team<'a> {
    /// Empties `cloud` and `store`, which serve one history after another.
    pub(super) fn new(seed: u64, cloud: &'a Cloud, store: &'a Store) -> Self {
        *cloud.contents() = Default::default();
        if let Store::Http(server) = store {
            *server.contents() = Default::default();
        }
        let mut random = Rng::with_seed(seed);
        let configuration = Configuration::new();
        let clone = |_| {
            let mut folder = store.project(Cli::Trueform, &configuration.text(cloud, &[]));
            folder.env.push(("TF_HTTP_RETRY_MAX".into(), "0".into()));
            folder
        };
        Self {
            folders: (0..random.usize(2..=3)).map(clone).collect(),
            random,
            cloud,
            store,
            configuration,
            is_applied: false,
            cache: Vec::new(),
            named: BTreeSet::new(),
            events: Vec::new(),
            transcript: String::new(),
        }
    }

    /// Perhaps edits the configuration, and then applies it in one folder, for better or worse.
    pub(super) fn take_a_step(&mut self) {
        for _ in 0..self.random.usize(..3) {
            self.edit();
        }
        if self.random.u32(..4) == 0 {
            self.restore_a_journal();
        }
        let folder = self.random.usize(..self.folders.len());
        let slip = self.configuration.slip.as_ref();
        let suits_terraform = slip.is_none_or(|slip| slip.is_safe_under_terraform);
        match (self.random.u32(..16), self.store) {
            (0..=1, _) if suits_terraform => self.apply_with_terraform(folder),
            (2..=4, _) | (5..=8, Store::Local(_)) => self.kill_during_a_call(folder),
            (5..=6, Store::Http(server)) => self.kill_before_saving(folder, server),
            (7, Store::Http(server)) => self.outlast_an_outage(folder, server),
            (8, Store::Http(server)) => self.give_up_on_an_outage(folder, server),
            _ => self.apply(folder),
        }
    }

    /// Settles every journal. The cloud and the state must then be as the configuration says.
    pub(super) fn finish(&mut self) {
        for folder in 0..self.folders.len() {
            for attempt in 0.. {
                if self.is_applied && self.journals(folder).is_empty() {
                    break;
                }
                assert!(attempt < APPLIES_TO_CONVERGE, "STUCK: no apply succeeds");
                self.apply(folder);
            }
        }
        let stored = paths_in(&self.stored_state());
        let objects = &self.cloud.contents().objects;
        let addresses = self.configuration.declared.values().map(|it| &it.address);
        assert_eq!(BTreeSet::from_iter(addresses), stored.keys().collect(), "WRONG: the state");
        for (address, path) in &stored {
            let object = objects.get(path).unwrap_or_else(|| panic!("WRONG: {path} is gone"));
            let is_own = tag_of(object) == self.configuration.by_address[address].tag;
            assert!(is_own && self.configuration.describes(object), "WRONG: {address}: {object}");
        }
    }

    /// Until a slip is mended, further edits could have Terraform itself delete the object.
    fn edit(&mut self) {
        if let Some(slip) = &self.configuration.slip
            && paths_in(&self.stored_state()).contains_key(&slip.old_address)
        {
            return;
        }
        self.configuration.slip = None;
        if let Some(edit) = self.configuration.edit(&mut self.random, self.cloud, self.is_applied) {
            self.note(edit);
            self.is_applied = false;
        }
    }

    fn apply(&mut self, folder: usize) {
        let running = self.start("apply", folder, Cli::Trueform);
        self.see_through(folder, running);
    }

    fn see_through(&mut self, folder: usize, running: Running) {
        let (code, output) = self.conclude(running);
        self.is_applied = code == Some(0);
        if !self.is_applied {
            self.follow_advice(folder, &output);
        }
    }

    fn apply_with_terraform(&mut self, folder: usize) {
        let running = self.start("Terraform", folder, Cli::Terraform);
        let (code, output) = self.conclude(running);
        self.is_applied = code == Some(0);
        let refusals = ["in use", "trueform recover", "newer provider version"];
        let is_expected = refusals.iter().any(|refusal| output.contains(refusal));
        assert!(self.is_applied || is_expected, "UNEXPECTED: Terraform failed");
    }

    fn kill_during_a_call(&mut self, folder: usize) {
        let stall =
            Stall { writes_before: self.random.usize(..3), takes_effect: self.random.bool() };
        self.cloud.contents().stall = Some(stall);
        let mut running = self.start("apply", folder, Cli::Trueform);
        eventually("a call stalls", || {
            self.cloud.contents().stalled.is_some() || !running.is_running()
        });
        // The longest wait lets a remote state be saved meanwhile.
        let wait = self.random.choice([0, 0, 20, 20, 200, 1300]).unwrap();
        if running.is_running() {
            std::thread::sleep(Duration::from_millis(wait));
            self.kill(folder, running);
        } else {
            self.cloud.contents().stall = None;
            self.see_through(folder, running);
        }
    }

    /// Starts an apply whose writes all fail, and returns it unless it ends before it tries one.
    fn meet_an_outage(&mut self, folder: usize, server: &StateServer) -> Option<Running> {
        server.contents().failing_writes = usize::MAX;
        let mut running = self.start("apply", folder, Cli::Trueform);
        let has_tried = || server.contents().failing_writes < usize::MAX;
        eventually("a write fails", || has_tried() || !running.is_running());
        if has_tried() {
            return Some(running);
        }
        server.contents().failing_writes = 0;
        self.see_through(folder, running);
        None
    }

    fn kill_before_saving(&mut self, folder: usize, server: &StateServer) {
        if let Some(running) = self.meet_an_outage(folder, server) {
            self.kill(folder, running);
        }
    }

    fn outlast_an_outage(&mut self, folder: usize, server: &StateServer) {
        let Some(running) = self.meet_an_outage(folder, server) else { return };
        self.note("outage");
        server.contents().failing_writes = 0;
        self.is_applied = self.conclude(running).0 == Some(0);
        self.discard_rescue_file(folder);
    }

    fn give_up_on_an_outage(&mut self, folder: usize, server: &StateServer) {
        let Some(mut running) = self.meet_an_outage(folder, server) else { return };
        self.note("outage and interrupt");
        running.signal(Signal::SIGINT);
        self.conclude(running);
        server.contents().failing_writes = 0;
        self.is_applied = false;
        self.cache_journals(folder);

        // A folder with a journal of its own would have to settle that first.
        let clean = (0..self.folders.len()).find(|&other| self.journals(other).is_empty());
        let rescued = self.folders[folder].path(ERRORED);
        if let Some(other) = clean
            && rescued.exists()
            && self.random.bool()
        {
            self.note("push errored.tfstate");
            self.run(other, &["state", "push", rescued.to_str().unwrap()]);
        }
        self.discard_rescue_file(folder);
    }

    fn discard_rescue_file(&self, folder: usize) {
        let _absent = fs::remove_file(self.folders[folder].path(ERRORED));
    }

    /// Ends the run and its providers at once, as a cancelled job ends, and frees its lock.
    fn kill(&mut self, folder: usize, mut running: Running) {
        self.note("kill");
        running.kill();
        eventually("the providers exit", || {
            let left = self.folders[folder].processes();
            for &provider in &left {
                let _already_gone = kill(provider, Signal::SIGKILL);
            }
            left.is_empty()
        });
        let mut cloud = self.cloud.contents();
        (cloud.stall, cloud.stalled) = (None, None);
        drop(cloud);
        if let Store::Http(server) = self.store {
            let mut contents = server.contents();
            (contents.lock, contents.failing_writes) = (None, 0);
        }
        self.is_applied = false;
        self.cache_journals(folder);
        self.conclude(running);
    }

    fn cache_journals(&mut self, folder: usize) {
        for path in self.journals(folder) {
            self.cache.push((folder, path.clone(), fs::read(path).unwrap()));
        }
    }

    fn restore_a_journal(&mut self) {
        let Some((folder, path, bytes)) = self.random.choice(&self.cache) else { return };
        if self.journals(*folder).is_empty() {
            fs::write(path, bytes).unwrap();
            self.note("restore a journal");
        }
    }

    /// The journals that a command in `folder` would find.
    pub(super) fn journals(&self, folder: usize) -> Vec<PathBuf> {
        let place = match self.store {
            Store::Local(shared) => shared.path().to_owned(),
            _ => self.folders[folder].path(".terraform/trueform/journals"),
        };
        let files = WalkDir::new(place).into_iter().flatten().map(|entry| entry.into_path());
        files.filter(|path| path.extension().is_some_and(|it| it == "journal")).collect()
    }

    /// What the store holds, without any journal; null if that is nothing whole.
    pub(super) fn stored_state(&self) -> Json {
        let bytes = match self.store {
            Store::Local(shared) => fs::read(shared.path().join("state")).unwrap_or_default(),
            Store::Http(server) => server.contents().state.clone(),
            Store::Pg(_) | Store::Cloud(_) => unreachable!("no history uses these"),
        };
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Starts an apply of the current configuration.
    fn start(&mut self, event: &'static str, folder: usize, cli: Cli) -> Running {
        self.note(event);
        let text = self.configuration.text(self.cloud, &[]);
        self.transcript += &format!("in folder {folder}, of:\n{text}");
        self.folders[folder].write("main.tf", &text);
        self.folders[folder].spawn_program(&cli.program(), &APPLY)
    }

    /// Runs a command of trueform's that must succeed.
    pub(super) fn run(&mut self, folder: usize, args: &[&str]) {
        self.transcript += &format!("\n## {}\n", args.join(" "));
        let running = self.folders[folder].spawn(args);
        assert_eq!(self.conclude(running).0, Some(0), "UNEXPECTED: {args:?} failed");
    }

    pub(super) fn conclude(&mut self, mut running: Running) -> (Option<i32>, Output) {
        let (code, output) = running.wait();
        self.transcript += &output.0;
        self.audit(&output);
        (code, output)
    }

    pub(super) fn note(&mut self, event: &'static str) {
        self.events.push(event);
        self.transcript += &format!("\n## {event}\n");
    }
}
