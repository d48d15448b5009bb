//! A real PostgreSQL server on loopback, for the length of one test.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Output};
use std::sync::Mutex;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use tempfile::TempDir;

use crate::harness::{eventually, peers};

/// The password of the superuser, `postgres`.
pub(crate) const PASSWORD: &str = "correct-horse";

pub(crate) struct Postgres {
    pub(crate) port: u16,
    settings: Vec<String>,
    server: Mutex<Option<Child>>,
    folder: TempDir,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        Self::with_settings(&[])
    }

    /// Each setting is `NAME=VALUE`.
    pub(crate) fn with_settings(settings: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let made = unprivileged(&peers().join("servers/bin/initdb"))
            .args(["-Ddata", "-Upostgres", "-EUTF8", "--no-locale", "--no-sync"])
            // Unoptimised, these rounds are most of a connection's time. Go's driver takes no fewer.
            .args(["--auth=scram-sha-256", "--pwfile=password", "--set=scram_iterations=1000"])
            .current_dir(&folder)
            .output();
        succeeded(made.unwrap());
        let basics = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
        let settings = basics.iter().chain(settings).map(|it| format!("-c{it}")).collect();
        let this = Self { port, settings, server: Mutex::default(), folder };
        this.restart();
        this
    }

    /// Starts it, on the same port and data, after stopping it if need be.
    pub(crate) fn restart(&self) {
        self.stop();
        let server = unprivileged(&peers().join("servers/bin/postgres"))
            .args(["-Ddata", &format!("-p{}", self.port)])
            .args(&self.settings)
            .current_dir(&self.folder)
            .stderr(File::create(self.folder.path().join("log")).unwrap())
            .spawn();
        *self.server.lock().unwrap() = Some(server.unwrap());
        eventually("PostgreSQL starts", || self.psql("postgres", "select 1").status.success());
    }

    /// Stops it at once, as a crash would.
    pub(crate) fn stop(&self) {
        if let Some(mut server) = self.server.lock().unwrap().take() {
            let _ = kill(Pid::from_raw(server.id().try_into().unwrap()), Signal::SIGQUIT);
            let _ = server.wait();
        }
    }

    /// The `PG*` variables that reach it as the superuser.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let port = self.port.to_string();
        let all = [
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &port),
            ("PGUSER", "postgres"),
            ("PGPASSWORD", PASSWORD),
            ("PGSSLMODE", "disable"),
        ];
        all.map(|(name, value)| (name.into(), value.into())).into()
    }

    /// The rows that `sql` gives in the database `postgres`, one a line, with `|` between columns.
    #[track_caller]
    pub(crate) fn query(&self, sql: &str) -> String {
        self.query_in("postgres", sql)
    }

    #[track_caller]
    pub(crate) fn query_in(&self, database: &str, sql: &str) -> String {
        succeeded(self.psql(database, sql))
    }

    pub(crate) fn lets_in(&self, user: &str, password: &str) -> bool {
        let mut psql = self.client("postgres", "select 1");
        psql.env("PGUSER", user).env("PGPASSWORD", password).output().unwrap().status.success()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    fn psql(&self, database: &str, sql: &str) -> Output {
        self.client(database, sql).output().unwrap()
    }

    fn client(&self, database: &str, sql: &str) -> Command {
        let mut psql = Command::new(peers().join("servers/bin/psql"));
        psql.args(["-XqAt", "-c", sql]).envs(self.env()).env("PGDATABASE", database);
        psql.env("PGCLIENTENCODING", "UTF8");
        psql
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Servers refuse to run as root, so root runs one under another name in a user namespace.
pub(crate) fn unprivileged(program: &Path) -> Command {
    if !Uid::effective().is_root() {
        return Command::new(program);
    }
    let mut command = Command::new("unshare");
    command.args(["--user", "--map-user=65534"]).arg(program);
    command
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
