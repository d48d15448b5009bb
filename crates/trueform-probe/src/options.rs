//! What the user has decided about a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use trueform_engine::Host;

use crate::examples::Example;
use crate::report::Waivers;

/// Where a probe runs, and what it may do.
pub struct Options {
    /// Starts the providers.
    pub host: Arc<dyn Host>,
    /// Starts the older release of a provider, whichever is asked for.
    pub previous: Option<Arc<dyn Host>>,
    /// That release's binary, for the scripts to run.
    pub previous_path: Option<PathBuf>,
    /// The API to put a proxy in front of, if any.
    pub intercept: Option<Intercept>,
    /// As in the engine.
    pub base_dir: PathBuf,
    /// As in the engine.
    pub original_dir: PathBuf,
    /// As in the engine.
    pub workspace: String,
    /// The journal's file. With none, a kill loses track of the objects.
    pub journal: Option<PathBuf>,
    /// Where the findings are written, if anywhere.
    pub out: Option<Output>,
    /// The providers' environment variables. A provider may quote a credential from there.
    pub environment: Vec<(String, String)>,
    /// The types to probe. With none, it is those of all the examples.
    pub types: Vec<String>,
    /// The types whose examples may be made as they are written, where they cannot have a name of
    /// their own or fail under it. That can change or destroy an object that the run did not make.
    pub as_written: Vec<String>,
    /// Each `TYPE.ATTRIBUTE` that stays as the example has it.
    pub held: Vec<String>,
    /// For a type that is listed here, only these of its arguments are varied.
    pub only_varied: BTreeMap<String, BTreeSet<String>>,
    /// Whether to try large values, guarded attributes and interrupts.
    pub aggressive: bool,
    /// Decides the order of the experiments, and how variations are combined.
    pub seed: u64,
    /// How long the run may take.
    pub time: Option<Duration>,
    /// How many examples are worked on at once. It is at least 1.
    pub parallelism: usize,
    /// The findings that are not to be reported.
    pub waivers: Waivers,
}

/// An API that the probe is to make misbehave.
pub struct Intercept {
    /// Any URL of the API. Only its origin counts.
    pub url: String,
    /// Starts the providers that are to use a proxy.
    pub host: HostWithVariables,
    /// The `trueform` command, for the scripts to run the proxy with.
    pub program: Option<PathBuf>,
}

/// Gives a host whose providers also have these environment variables.
pub type HostWithVariables = Box<dyn Fn(Vec<(String, String)>) -> Arc<dyn Host> + Send + Sync>;

/// Where the findings are written.
pub struct Output {
    /// Each finding gets a folder here. Nothing in it is secret.
    pub findings: PathBuf,
    /// The folder for the secrets that the findings' scripts need.
    pub secrets: PathBuf,
}

impl Options {
    /// A careful and unhurried run in `dir`, which writes no file.
    pub fn new(host: Arc<dyn Host>, dir: PathBuf) -> Self {
        Self {
            host,
            previous: None,
            previous_path: None,
            intercept: None,
            original_dir: dir.clone(),
            base_dir: dir,
            workspace: "default".into(),
            journal: None,
            out: None,
            environment: Vec::new(),
            types: Vec::new(),
            as_written: Vec::new(),
            held: Vec::new(),
            only_varied: BTreeMap::new(),
            aggressive: false,
            seed: 0,
            time: None,
            parallelism: 1,
            waivers: Waivers::default(),
        }
    }

    pub(crate) fn allows_as_written(&self, example: &Example) -> bool {
        self.as_written.iter().any(|type_name| *type_name == *example.name.type_name)
    }

    pub(crate) fn varies(&self, example: &Example, argument: &str) -> bool {
        self.only_varied.get(&*example.name.type_name).is_none_or(|only| only.contains(argument))
    }

    /// No call may take longer than this.
    pub(crate) fn longest_call(&self) -> Duration {
        self.time.map_or(Duration::from_secs(3600), |time| time.max(Duration::from_secs(10)))
    }

    /// No call is cut off sooner than this, until the run's time is up.
    pub(crate) fn shortest_limit(&self) -> Duration {
        let least = Duration::from_secs(5);
        let most = Duration::from_secs(60);
        self.time.map_or(most, |time| (time / 4).clamp(least, most))
    }
}
