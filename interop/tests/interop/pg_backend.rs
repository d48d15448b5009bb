//! The `pg` backend with the rights, connection strings and poolers that teams have.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::faults::GATED;
use crate::harness::{Cli, Project, eventually, peers};
use crate::postgres::{Postgres, free_port, unprivileged};

const ONE: &str = r#"resource "terraform_data" "it" {}"#;

/// It has the role `app`, which may use the schema for states and create no other.
fn server_with_a_guest() -> Postgres {
    let server = Postgres::start();
    server.query(
        r"SET scram_iterations = 4096; CREATE ROLE app LOGIN PASSWORD 'a:b\c';
          CREATE SCHEMA terraform_remote_state AUTHORIZATION app;
          GRANT CREATE ON SCHEMA public TO app",
    );
    server
}

/// Not yet initialised. The password is in a file.
fn guest(cli: Cli, config: &str, port: u16, parameters: &str) -> Project {
    let project = Project::new(cli, config);
    let conn_str = format!("postgres://app@127.0.0.1:{port}/postgres?sslmode=disable{parameters}");
    project.write(
        "backend.tf",
        &format!("terraform {{\nbackend \"pg\" {{ conn_str = {conn_str:?} }}\n}}"),
    );
    let lines = format!("# Passwords\n*:*:*:other:wrong\n127.0.0.1:{port}:*:app:a\\:b\\\\c\n");
    project.write("../.pgpass", &lines);
    fs::set_permissions(project.path("../.pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    project
}

under!([terraform, trueform]: a_guest_needs_only_its_schema, other_parameters_are_the_servers_settings, a_table_that_was_promised_must_exist);

fn a_guest_needs_only_its_schema(cli: Cli) {
    let server = server_with_a_guest();
    let project = guest(cli, ONE, server.port, "&binary_parameters=yes");
    project.init();
    project.apply();
    project.plans_nothing();
}

fn other_parameters_are_the_servers_settings(cli: Cli) {
    let server = server_with_a_guest();
    let project = guest(cli, ONE, server.port, "&search_path=public,+other&log_nothing=1");
    project.init_with(&[], 1).has("configuration parameter \"log_nothing\"");
    let project = guest(cli, ONE, server.port, "&default_transaction_read_only=on");
    // Terraform already fails here, since its `init` writes.
    project.spawn(&["init"]).wait();
    project.apply_fails();
    assert!(server.log().contains("in a read-only transaction"), "{}", server.log());
    let project = guest(cli, ONE, server.port, "&search_path=public,+other");
    project.init();
    project.apply();
}

fn a_table_that_was_promised_must_exist(cli: Cli) {
    let server = server_with_a_guest();
    let project = guest(cli, ONE, server.port, "");
    project.init_with(&["-backend-config=skip_table_creation=true"], 1).has("does not exist");
    let flags = ["-backend-config=skip_schema_creation=true", "-backend-config=schema_name=typo"];
    project.init_with(&flags, 1).has("does not exist");
}

struct PgBouncer {
    port: u16,
    process: Child,
    _folder: tempfile::TempDir,
}

impl PgBouncer {
    fn start(server: &Postgres, settings: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        fs::write(folder.path().join("users"), r#""app" "a:b\c""#).unwrap();
        let ini = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n{settings}\n",
            server.port
        );
        fs::write(folder.path().join("ini"), ini).unwrap();
        let libraries = format!("debian/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let mut command = unprivileged(&peers().join("debian/usr/sbin/pgbouncer"));
        command.arg("ini").current_dir(&folder).env("LD_LIBRARY_PATH", peers().join(libraries));
        let process = command.stderr(Stdio::null()).spawn().unwrap();
        eventually("PgBouncer starts", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { port, process, _folder: folder }
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
fn a_pooler_is_refused_unless_it_keeps_sessions() {
    let server = server_with_a_guest();
    let pooler = PgBouncer::start(&server, "pool_mode = session");
    let project = guest(Cli::Trueform, ONE, pooler.port, "");
    project.init();
    project.apply();

    for settings in [
        "pool_mode = transaction",
        "pool_mode = statement",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4",
    ] {
        let pooler = PgBouncer::start(&server, settings);
        let project = guest(Cli::Trueform, ONE, pooler.port, "");
        project.init();
        project.run(&["state", "list"], 0).has("terraform_data.it");
        project.apply_fails().has("a pool in session mode");
        assert_eq!(server.query("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), "0");
    }
}

/// Passes connections on to `port`. While `loses_a_reply`, it ends the next that writes a state,
/// once the server has answered.
fn tap(port: u16, loses_a_reply: Arc<AtomicBool>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let pass_on = move |client: TcpStream, loses_a_reply: &AtomicBool| -> io::Result<()> {
        let server = TcpStream::connect(("127.0.0.1", port))?;
        let is_doomed = AtomicBool::new(false);
        let copy = |mut from: &TcpStream, mut to: &TcpStream, passes: &dyn Fn(&[u8]) -> bool| {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && passes(&buffer[..length])
                && to.write_all(&buffer[..length]).is_ok()
            {}
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
        };
        thread::scope(|scope| {
            scope.spawn(|| copy(&server, &client, &|_| !is_doomed.load(Ordering::SeqCst)));
            copy(&client, &server, &|bytes| {
                if String::from_utf8_lossy(bytes).contains("DO UPDATE") {
                    is_doomed.store(loses_a_reply.swap(false, Ordering::SeqCst), Ordering::SeqCst);
                }
                true
            });
        });
        Ok(())
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let loses_a_reply = loses_a_reply.clone();
            thread::spawn(move || pass_on(client, &loses_a_reply));
        }
    });
    own_port
}

/// What `faults.rs` does to the backends that speak HTTP.
#[test]
fn faults_cost_nothing() {
    let server = server_with_a_guest();
    let loses_a_reply = Arc::new(AtomicBool::new(false));
    let project = guest(Cli::Trueform, GATED, tap(server.port, loses_a_reply.clone()), "");
    let witness = guest(Cli::Terraform, GATED, server.port, "");
    project.init();
    witness.init();
    let restrict = |restriction: &str| {
        server.query(&format!("ALTER ROLE app {restriction}"));
        server.restart();
    };
    let faults: [(&str, u64, &dyn Fn()); 4] = [
        ("too many connections", 3, &|| restrict("CONNECTION LIMIT 0")),
        ("an expired password", 3, &|| restrict("VALID UNTIL '2001-01-01'")),
        ("a lost reply", 3, &|| loses_a_reply.store(true, Ordering::SeqCst)),
        ("an outage", 10, &|| server.stop()),
    ];
    for (round, (name, seconds, begin)) in faults.into_iter().enumerate() {
        let variable = format!("-var=round={round}");
        let mut running = project.spawn(&["apply", "-auto-approve", &variable]);
        running.wait_until("reached the gate", || project.path("held").exists());
        begin();
        project.write("go", "");
        thread::sleep(Duration::from_secs(seconds));
        if name == "an outage" {
            server.restart();
        }
        server.query("ALTER ROLE app CONNECTION LIMIT -1 VALID UNTIL 'infinity'");
        let (code, output) = running.wait();
        assert_eq!(code, Some(0), "{name}:\n{}", output.0);
        output.has("The backend is back");
        witness.run(&["plan", "-detailed-exitcode", &variable], 0);
        for file in ["held", "go"] {
            fs::remove_file(project.path(file)).unwrap();
        }
    }
}
