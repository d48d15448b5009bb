//! Each place that can keep a state, with its server.

use serde_json::Value as Json;

use crate::harness::{Cli, Project, SANDBOX};
use crate::moto::Moto;
use crate::postgres::Postgres;
use crate::state_server::StateServer;

/// Makes a module of tests from each function that takes a [`Store`], one for each that is named.
macro_rules! on {
    ($stores:tt: $($test:ident),+ $(,)?) => { $(on!(@one $test $stores);)+ };
    (@one $test:ident [$($store:ident),+]) => {
        mod $test {
            $(#[test] fn $store() { super::$test(&$crate::stores::Store::$store()) })+
        }
    };
}

pub(crate) enum Store {
    /// A file outside any one project.
    Local(tempfile::TempDir),
    Http(StateServer),
    Pg(Postgres),
    /// With the setting that chooses its lock.
    S3(Moto, &'static str),
}

impl Store {
    pub(crate) fn local() -> Self {
        Self::Local(tempfile::tempdir().unwrap())
    }

    pub(crate) fn http() -> Self {
        Self::Http(StateServer::start())
    }

    pub(crate) fn pg() -> Self {
        Self::Pg(Postgres::start())
    }

    pub(crate) fn s3() -> Self {
        Self::S3(Moto::start(), "use_lockfile = true")
    }

    pub(crate) fn dynamodb() -> Self {
        Self::S3(Moto::start(), r#"dynamodb_table = "locks""#)
    }

    /// The backend's type, and its settings as HCL.
    pub(crate) fn settings(&self) -> (&'static str, String) {
        match self {
            Self::Local(folder) => ("local", format!("path = {:?}", folder.path().join("state"))),
            Self::Http(StateServer { url, .. }) => (
                "http",
                format!("address = {url:?}\nlock_address = {url:?}\nunlock_address = {url:?}"),
            ),
            Self::Pg(_) => ("pg", r#"conn_str = "postgres://127.0.0.1/postgres""#.into()),
            Self::S3(_, lock) => (
                "s3",
                format!(
                    "bucket = \"states\"\nkey = \"a b/é.tfstate\"\nuse_path_style = true\n{lock}"
                ),
            ),
        }
    }

    pub(crate) fn env(&self) -> Vec<(String, String)> {
        match self {
            Self::Pg(server) => server.env(),
            Self::S3(server, _) => server.env(),
            Self::Local(_) | Self::Http(_) => Vec::new(),
        }
    }

    /// Begins or ends an outage. PostgreSQL's ends every session, as a restart does.
    pub(crate) fn set_available(&self, is_available: bool) {
        match self {
            Self::Http(server) => {
                server.contents().failing_writes = if is_available { 0 } else { usize::MAX };
            }
            Self::Pg(server) if is_available => server.restart(),
            Self::Pg(server) => server.stop(),
            Self::Local(_) | Self::S3(..) => panic!("this store has no outages"),
        }
    }

    pub(crate) fn lock_outlives_holder(&self) -> bool {
        matches!(self, Self::Http(_) | Self::S3(..))
    }

    /// Declares this backend in `project`.
    pub(crate) fn configure(&self, project: &mut Project) {
        let (kind, settings) = self.settings();
        project.write(
            "backend.tf",
            &format!("terraform {{\nbackend {kind:?} {{\n{settings}\n}}\n}}\n"),
        );
        project.env.extend(self.env());
    }

    /// A fresh, initialised clone of a project that keeps its state here.
    pub(crate) fn project(&self, cli: Cli, config: &str) -> Project {
        let mut project = Project::new(cli, config);
        if config.contains("sandbox") {
            project.write("terraform.tf", SANDBOX);
        }
        self.configure(&mut project);
        project.init();
        project
    }
}

impl Project {
    /// The state, wherever it is kept; null if there is none.
    #[track_caller]
    pub(crate) fn pulled(&self) -> Json {
        self.run(&["state", "pull"], 0).json()
    }

    /// Forces the lock that a killed run left, with the command that trueform's refusal gives.
    #[track_caller]
    pub(crate) fn follow_unlock_advice(&self, refusal: &str) {
        let advice = refusal.split_once("run: trueform force-unlock ").expect(refusal).1;
        self.run(&["force-unlock", "-force", advice.split_whitespace().next().unwrap()], 0);
    }
}
