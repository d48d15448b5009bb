//! Each place that can keep a state, with its server.

mod azurerm;
mod gcs;
mod http;
mod kubernetes;
mod s3;
pub(crate) mod tfe;

use std::any::Any;
use std::sync::Arc;

use serde_json::Value as Json;

pub(crate) use self::azurerm::Azure;
pub(crate) use self::gcs::{Gcs, Object as GcsObject};
pub(crate) use self::http::StateServer;
pub(crate) use self::kubernetes::Kubernetes;
pub(crate) use self::s3::S3;
use crate::harness::{Cli, Project, SANDBOX};
use crate::messages::{Reply, Request};
use crate::postgres::Postgres;
use crate::relay::Relay;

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
    Pg(Postgres),
    Http(Arc<StateServer>),
    /// Each has a file beside this one, with a function that starts it.
    Cloud(Arc<dyn Service>),
}

/// The server of a backend that speaks HTTP.
pub(crate) trait Service: Any + Send + Sync {
    /// What every request for it passes through.
    fn relay(&self) -> &Relay;

    /// The backend's type, and its settings as HCL.
    fn settings(&self) -> (&'static str, String);

    /// The variables with which a CLI finds it, and is let in.
    fn env(&self) -> Vec<(String, String)> {
        self.relay().env()
    }

    /// How it says that it has too many requests.
    fn throttled(&self, _: &Request) -> Reply {
        Reply::empty(429)
    }

    /// How it says that a credential has expired.
    fn expired(&self, _: &Request) -> Reply {
        Reply::empty(401)
    }

    /// Changes the URL of a request for a listing, so that a page has two items at most.
    fn shorten_pages(&self, request: &mut Request);
}

impl Store {
    pub(crate) fn local() -> Self {
        Self::Local(tempfile::tempdir().unwrap())
    }

    pub(crate) fn http() -> Self {
        Self::Http(Arc::new(StateServer::start()))
    }

    pub(crate) fn pg() -> Self {
        Self::Pg(Postgres::start())
    }

    pub(crate) fn service(&self) -> Arc<dyn Service> {
        match self {
            Self::Http(server) => server.clone(),
            Self::Cloud(service) => service.clone(),
            Self::Local(_) | Self::Pg(_) => panic!("this store does not speak HTTP"),
        }
    }

    /// The service, for a test that is about one kind.
    pub(crate) fn server<S: Service>(&self) -> Arc<S> {
        let service: Arc<dyn Any + Send + Sync> = self.service();
        service.downcast().unwrap()
    }

    /// The backend's type, and its settings as HCL.
    pub(crate) fn settings(&self) -> (&'static str, String) {
        match self {
            Self::Local(folder) => ("local", format!("path = {:?}", folder.path().join("state"))),
            Self::Pg(_) => ("pg", r#"conn_str = "postgres://127.0.0.1/postgres""#.into()),
            Self::Http(_) | Self::Cloud(_) => self.service().settings(),
        }
    }

    pub(crate) fn env(&self) -> Vec<(String, String)> {
        match self {
            Self::Pg(server) => server.env(),
            Self::Http(_) | Self::Cloud(_) => self.service().env(),
            Self::Local(_) => Vec::new(),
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
            Self::Local(_) | Self::Cloud(_) => panic!("this store has no outages"),
        }
    }

    pub(crate) fn lock_outlives_holder(&self) -> bool {
        matches!(self, Self::Http(_) | Self::Cloud(_))
    }

    /// Declares this backend in `project`.
    pub(crate) fn configure(&self, project: &mut Project) {
        let (kind, settings) = self.settings();
        let header = if kind == "cloud" { kind.into() } else { format!("backend {kind:?}") };
        project.write("backend.tf", &format!("terraform {{\n{header} {{\n{settings}\n}}\n}}\n"));
        project.env.extend(self.env());
    }

    /// Gives a project to another CLI. For some backends Terraform and OpenTofu have different
    /// settings, and then neither takes an `init` that the other, or trueform as the other, has run.
    pub(crate) fn hand_over(&self, project: &mut Project, cli: Cli) {
        project.cli = cli;
        if cli != Cli::Trueform && matches!(self.settings().0, "azurerm" | "kubernetes") {
            project.init_with(&["-reconfigure"], 0);
        }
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
